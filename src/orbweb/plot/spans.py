"""Spans of a line or a cycle that people count in, such as hours and months, and their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import ticker
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.errors import whole
from orbweb.plot.boxes import spaced
from orbweb.spaces.dates import PERIODS
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.timeline import Timeline

if TYPE_CHECKING:
    from pandas import DatetimeIndex

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
MONTH_STARTS = np.cumsum([0.0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
# Steps of the calendar as pandas spells them, with about how many days each has.
CALENDAR = {
    **{f"{count}min": count / 1440 for count in (1, 5, 15, 30)},
    **{f"{count}h": count / 24 for count in (1, 2, 3, 6, 12)},
    **{"D": 1, "2D": 2, "W-MON": 7, "2W-MON": 14, "MS": 30.5, "QS": 91.5},
    **{f"{count}YS": 365.25 * count for count in (1, 2, 5, 10, 20, 50, 100, 1000)},
}
SLIVER = 0.02  # of a step: a shorter span at an end of the line joins its neighbour
MOST_SPANS = 400
HOURS = 24  # or steps of 15°, in which a cycle is shown if so many are wanted; otherwise, in eight


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    name: str


def landmarks(space: Space) -> tuple[Array, Sequence[str]] | None:
    """Where the days of a week or the months of a year begin, with the end of the last, and their names."""
    period = space.volume if isinstance(space, Flat) and space.chart.periodic and space.chart.low[0] == 0 else None
    if period == PERIODS["week"]:
        return np.arange(len(DAYS) + 1.0), DAYS
    return (MONTH_STARTS, MONTHS) if period == PERIODS["year"] else None


def spans(space: Flat, ends: Array, asked: ArrayLike | None, about: int) -> list[Span]:
    """Those that were asked for, as a count or as their edges, or else at most about that many round ones."""
    if asked is None:
        edges = _round_edges(space, ends, about)
    elif isinstance(asked, Integral):
        edges = spaced(ends, min(whole(asked, "slices", 1), MOST_SPANS + 1) + 1)
    else:
        edges = space.check(asked)[:, 0]
    if space.chart.periodic:
        edges = edges + space.volume * np.cumsum(np.diff(edges, prepend=edges[:1]) < 0)  # past midnight
    if not 1 < len(edges) <= MOST_SPANS + 1 or (np.diff(edges) <= 0).any():
        raise ValueError(f"slices must be a count of at most {MOST_SPANS}, or as many spans' edges in rising order")
    names = _dated(space.export(edges[:, None])) if isinstance(space, Timeline) else _named(space, edges)
    return [Span(low, high, name) for (low, high), name in zip(pairwise(edges), names, strict=True)]


def _round_edges(space: Flat, ends: Array, about: int) -> Array:
    if marks := landmarks(space):
        return marks[0]
    if space.chart.periodic:
        return spaced(ends, 1 + (HOURS if about >= HOURS else 8))
    if isinstance(space, Timeline):
        import pandas as pd

        step = next((step for step, days in CALENDAR.items() if np.ptp(ends) / days <= about * 1.05), "1000YS")
        first, last = space.export(ends[:, None]).tz_localize(None)
        dates = pd.date_range(first.normalize(), last, freq=step)
        inner = space.check(dates[dates > first])[:, 0] if (dates > first).any() else np.zeros(0)
        length = CALENDAR[step]
    else:
        inner = np.asarray(ticker.MaxNLocator(about, steps=[1, 2, 2.5, 5, 10]).tick_values(*ends))
        length = inner[1] - inner[0]
        ends = np.clip(inner[[0, -1]], space.chart.low, space.chart.high)
    return np.unique([*ends, *inner[(inner > ends[0] + SLIVER * length) & (inner < ends[1] - SLIVER * length)]])


def _named(space: Flat, edges: Array) -> list[str]:
    marks = landmarks(space)
    if marks and np.array_equal(edges, marks[0]):
        return list(marks[1])
    names = [place_name(space, edge) for edge in edges]
    return [f"{low} to {high}" for low, high in pairwise(names)]


def place_name(space: Flat, x: float) -> str:
    marks = landmarks(space)
    if space.chart.periodic and x > space.chart.high[0]:
        x -= space.volume
    if space.unit == "hour":
        return _clock(x)
    if marks is None:
        return f"{x:.6g}{'°' * (space.unit == 'degree')}"
    starts, names = marks
    x %= space.volume
    index = int(np.searchsorted(starts, x, "right")) - 1
    return f"{names[index]} {_clock(x % 1 * 24)}" if names is DAYS else f"{int(x - starts[index]) + 1} {names[index]}"


def _clock(hours: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(60 * hours), 60))


def _dated(edges: "DatetimeIndex") -> list[str]:
    """As briefly as the inner edges allow. The outer ones may cut a year or a month short."""
    import pandas as pd

    inner = edges[1:-1] if len(edges) > 2 else edges
    if not (inner == inner.normalize()).all():
        return [
            f"{low:%Y-%m-%d %H:%M} to {high:{'%H:%M' if (high - low).days < 1 else '%Y-%m-%d %H:%M'}}"
            for low, high in pairwise(edges)
        ]
    form = "%Y" if inner.is_year_start.all() else "%Y-%m" if inner.is_month_start.all() else "%Y-%m-%d"
    lasts = (edges[1:] - pd.Timedelta(seconds=1)).strftime(form)
    return [
        low if low == last else f"{low} to {last}" for low, last in zip(edges[:-1].strftime(form), lasts, strict=True)
    ]
