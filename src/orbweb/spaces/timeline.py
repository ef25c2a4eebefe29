"""The `Timeline` space."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Summary
from orbweb.core.records import Entries, Record
from orbweb.errors import reject
from orbweb.spaces.dates import DAY, EPOCH, Dates, read_dates
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.coordinates import FlatCoordinates
from orbweb.spaces.periods import Period, period_begun

if TYPE_CHECKING:
    from pandas import DataFrame, DatetimeIndex

SLACK = 1e-10  # days, or nine microseconds: more than a date moves on its way to a number and back
SECONDS = 86_400  # in a day


class _Coordinates(FlatCoordinates):
    def __init__(self, line: Timeline) -> None:
        super().__init__(line.chart)
        self.line = line

    def lag(self, points: Array) -> float:
        period = self.line.period_of(points)
        return 0.0 if period is None else period.days / 2


class Timeline(Flat):
    """Dates and times, between reflecting ends. Densities are per day, and a length is a timedelta or days.

    Points are datetimes of NumPy, pandas or Python, or text. Those with a time zone are placed by their instant.
    Once the events or the ends have given a zone, dates without one are taken to be in it.

    Args:
        start: When observation began. By default, at the first event.
        end: When it ended. By default, at the last event, or at the end of the day or month that it stands for.
        dayfirst: How to read `01/02/2021`. By default the dates must leave only one way.

    Examples:
        >>> import orbweb as ow
        >>> from datetime import timedelta
        >>> year = ow.Timeline("2021-01-01", "2022-01-01")
        >>> ow.estimate(year, ["2021-06-01"], ow.Heat(timedelta(weeks=1))).pdf(["1 June 2021"]).round(3)
        array([0.057])
    """

    unit = "day"

    def __init__(self, start: Any = None, end: Any = None, *, dayfirst: bool | None = None) -> None:
        if np.ndim(start) or np.ndim(end):
            raise ValueError("start and end must each be one date. The events go to estimate")
        given = [read_dates(date, dayfirst) for date in (start, end) if date is not None]
        self.zone = next((dates.zone for dates in given if dates.zone), "")
        self.dayfirst = dayfirst
        low = -np.inf if start is None else self._days(given[0])[0]
        high = np.inf if end is None else self._days(given[-1])[0]
        if low >= high:
            raise ValueError(f"start must come before end, got {start!r} and {end!r}")
        super().__init__(np.array([low]), np.array([high]), periodic=False)

    @property
    def start(self) -> Any:
        """A pandas Timestamp, or None while it is open."""
        return self.export(self.chart.low[:, None])[0] if np.isfinite(self.chart.low[0]) else None

    @property
    def end(self) -> Any:
        """Likewise."""
        return self.export(self.chart.high[:, None])[0] if np.isfinite(self.chart.high[0]) else None

    def _days(self, dates: Dates) -> Array:
        """Since 1970. A clock time that occurs twice is the first, and one that is skipped moves forward."""
        import pandas as pd

        instants = dates.clock if dates.utc is None else dates.utc
        if dates.utc is None and self.zone:
            first = np.ones(len(instants), bool)
            local = pd.DatetimeIndex(instants).tz_localize(self.zone, ambiguous=first, nonexistent="shift_forward")
            instants = local.tz_convert(None).to_numpy("datetime64[us]")
        return (instants - EPOCH) / DAY

    def check(self, points: Any) -> Array:
        days = self._days(points if isinstance(points, Dates) else read_dates(points, self.dayfirst))[:, None]
        beyond = ((days < self.chart.low - SLACK) | (days > self.chart.high + SLACK))[:, 0]
        if beyond.any():
            advice = "Give the Timeline a start and an end that hold them"
            reject(beyond, f"dates lie outside {self!r}", self.export(days).astype(str), advice)
        return np.clip(days, self.chart.low, self.chart.high)

    def export(self, points: Array) -> "DatetimeIndex":  # type: ignore[override]
        import pandas as pd

        dates = pd.DatetimeIndex(EPOCH + np.rint(points[:, 0] * (SECONDS * 1e6)).astype("timedelta64[us]"))
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates

    def period_of(self, days: Array) -> Period | None:
        """The day, week, month or year that each of these stands for, if they have no times."""
        return period_begun(self._clock(days[:, 0]))

    @cached_property
    def coordinates(self) -> FlatCoordinates:
        return _Coordinates(self)

    def taking(self, points: Any) -> Self:
        """With the events' zone and order of day and month, and with any open end at theirs."""
        if not isinstance(points, Dates) and (hasattr(points, "dask") or not hasattr(points, "__len__")):
            return self
        dates = points if isinstance(points, Dates) else read_dates(points, self.dayfirst)
        line = self._with(dayfirst=dates.dayfirst, zone=self.zone or dates.zone)
        if line.zone != self.zone:
            low = self.chart.low if self.start is None else line._days(read_dates(self.start))
            high = self.chart.high if self.end is None else line._days(read_dates(self.end))
            line = line._between(low, high)
        return line._closed(line.check(dates))

    def _between(self, low: Array, high: Array) -> Self:
        return self._with(chart=FlatChart(low, high, periodic=False), volume=float((high - low)[0]))

    def _closed(self, days: Array) -> Self:
        if self.chart.bounded.all() or not len(days):
            return self
        low = np.where(np.isfinite(self.chart.low), self.chart.low, days.min())
        high = np.where(np.isfinite(self.chart.high), self.chart.high, days.max())
        if low >= high:
            raise ValueError("all events are at one moment, so they span no time. Give the Timeline a start and an end")
        if self.end is None and (period := self.period_of(days)):
            high = self._days(Dates(period.after(self._clock(high))))
        return self._between(low, high)

    def _clock(self, days: Array) -> Array:
        return self.export(days[:, None]).tz_localize(None).to_numpy("datetime64[us]")

    def domain_for(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        return Flat.domain_for(self._closed(summary.points), summary, stretch, reach)

    def _edges(self, field: Field, resolution: float | None) -> list[Array]:
        """Cells of a given length are just that long, and begin at midnight or divide the day. The ends cut them."""
        even = super()._edges(field, resolution)
        if resolution is None:
            return even
        low, high = even[0][[0, -1]]
        first = self._clock(np.array([low]))[0]
        midnight = first.astype("datetime64[D]").astype(first.dtype)
        skipped = (first - midnight) / DAY // resolution
        steps = (skipped + np.arange(1, len(even[0]) + 2)) * resolution
        inner = self._days(Dates(midnight + np.rint(steps * (SECONDS * 1e6)).astype("timedelta64[us]")))
        return [np.unique([low, *inner[(inner > low + SLACK) & (inner < high - SLACK)], high])]

    def _label(self, low: Array, high: Array) -> "DataFrame":
        import pandas as pd

        moments = {"time": (low + high) / 2, "start": low, "end": high}
        return pd.DataFrame({name: self.export(days) for name, days in moments.items()})

    def record(self) -> Entries:
        return super().record() | {"zone": self.zone, "dayfirst": self.dayfirst}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        import pandas as pd

        line = cls._restored(record, periodic=False)
        record.require(line.dim == 1, "low", "one number")
        try:
            pd.Timestamp(0, tz=record.text("zone") or None)
        except KeyError, ValueError, OSError:
            record.require(False, "zone", "a known time zone")
        return line._with(zone=record.text("zone"), dayfirst=record.optional(record.value, "dayfirst", bool))

    def __repr__(self) -> str:
        ends = {"start": self.start, "end": self.end}
        told = [f"{name}='{str(date).removesuffix(' 00:00:00')}'" for name, date in ends.items() if date is not None]
        return f"Timeline({', '.join(told)})"
