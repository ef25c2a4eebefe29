"""Dates and times as people write them, and their places in a day, a week or a year."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.spaces.periods import middles

if TYPE_CHECKING:
    from pandas import Series

type Cycle = Literal["day", "week", "year"]
PERIODS: dict[Cycle, float] = {"day": 24.0, "week": 7.0, "year": 365.0}  # in hours, days and days
DAY = np.timedelta64(86_400_000_000, "us")
EPOCH = np.datetime64("1970-01-01", "us")
PIVOT = 69  # two-digit years from here on are of the 1900s, as in POSIX
MONTHS = 12

CLOCK = (
    r"(?:(?:T|,?\s+(?:at\s+)?)(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\s*(?:(?P<half>[AP])\.?\s?M\.?)?)?"
)
OFFSET = r"(?:\s*(?P<utc>Z|UTC|GMT))?(?(hour)\s*(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?)"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
DAY_OF_MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
FORMS = [
    re.compile(WEEKDAY + date + CLOCK + OFFSET, re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?|[a-z]{3,9})(?:[-/.](?P<day>\d\d?))?",
        r"(?P<first>\d\d?)[-/.]\s?(?P<next>\d\d?)[-/.]\s?(?P<year>\d{4}|\d\d)",
        r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",
        DAY_OF_MONTH + r"[-/. ]*(?:of )?(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})[-/. ]+(?:" + DAY_OF_MONTH + r"[-/, ]+)?(?P<year>\d{4})",
    )
]
NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905


class DayOrMonth(ValueError):
    """Some dates can be read with the day first or with the month first. `example` is one of them."""

    def __init__(self, example: str) -> None:
        super().__init__(example)
        self.example = example

    def __str__(self) -> str:
        return (
            f"dates such as {self.example!r} may have the day or the month first. "
            "Give dayfirst=True or dayfirst=False, or write them as 2021-12-31"
        )


@dataclass(frozen=True, eq=False)
class Dates:
    """Moments, both by the local clock and as instants.

    Attributes:
        clock: What the local clock showed, as `datetime64[us]`.
        utc: The same moments in UTC. None if the dates name no zone.
        zone: The name of their zone, "UTC" if they have several offsets, or "" if they have none.
        dayfirst: Whether numeric dates had the day first. None if there were none that tell.
    """

    clock: Array
    utc: Array | None = None
    zone: str = ""
    dayfirst: bool | None = None


def read_dates(values: Any, dayfirst: bool | None = None) -> Dates:
    """Read datetimes of NumPy, pandas or Python, or text such as `2021-12-31T23:59Z` or `31 Dec 2021 11:59 pm`.

    Args:
        values: One date, or a column of them.
        dayfirst: How to read `01/02/2021`. By default the whole column must leave only one way.

    Raises:
        DayOrMonth: If it leaves both.
        RowsError: For rows that hold no date.

    Examples:
        >>> read_dates(["01/02/2021 8:30 pm", "13/02/2021"]).clock.astype("datetime64[m]")
        array(['2021-02-01T20:30', '2021-02-13T00:00'], dtype='datetime64[m]')
    """
    import pandas as pd

    if isinstance(values, pd.DataFrame) or np.ndim(values) == 2:
        if np.shape(values)[1] != 1:
            raise ValueError(f"dates must be one column, got shape {np.shape(values)}")
        values = pd.DataFrame(values).iloc[:, 0]
    column = pd.Series(values if np.ndim(values) else [np.asarray(values)[()]])
    reject(column.isna().to_numpy(), "dates must not be missing")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind != "M":
        return _from_text(column, dayfirst)
    stamps = pd.DatetimeIndex(column.to_numpy() if isinstance(column.dtype, pd.ArrowDtype) else column)
    clock = stamps.tz_localize(None).to_numpy("datetime64[us]")
    if stamps.tz is None:
        return Dates(clock, dayfirst=dayfirst)
    return Dates(clock, stamps.tz_convert(None).to_numpy("datetime64[us]"), _zone_name(stamps.tz), dayfirst)


def _zone_name(zone: Any) -> str:
    named = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = zone.utcoffset(None)
    return named or ("UTC" if offset is None else str(timezone(offset)))


def _from_text(column: "Series", dayfirst: bool | None) -> Dates:
    import pandas as pd

    index, texts = pd.factorize(column.astype(str).str.strip())
    fields = [_fields(text) for text in texts]
    advice = "Write them as 2021-12-31 23:59. For plain numbers, use a Box in place of a Timeline"
    reject(np.array([not found for found in fields], bool)[index], "these are not dates", column, advice)
    dayfirst = _order(fields, list(texts), index) if dayfirst is None else dayfirst
    moments = [_moment(found, bool(dayfirst)) for found in fields]
    reject(np.array([moment is None for moment in moments], bool)[index], "there are no such dates", column)
    clock = pd.DatetimeIndex(moments).to_numpy("datetime64[us]")[index]
    offsets = np.array([_offset(found) for found in fields], float)[index]
    if np.isnan(offsets).all():
        return Dates(clock, dayfirst=dayfirst)
    reject(np.isnan(offsets), "these dates have no time zone, though others do", column)
    zone = "UTC" if np.ptp(offsets) else str(timezone(timedelta(minutes=offsets[0])))
    return Dates(clock, clock - offsets.astype("timedelta64[m]"), zone, dayfirst)


def _fields(text: str) -> dict[str, str]:
    for form in FORMS:
        if match := form.fullmatch(text):
            return match.groupdict("")
    return {}


def _order(fields: list[dict[str, str]], texts: list[str], index: Array) -> bool | None:
    """Whether the day comes first, from all the dates that leave it open."""
    first, then = (np.array([int(found.get(name, 0)) for found in fields]) for name in ("first", "next"))
    short = [(found["first"], found["year"]) for found in fields if "first" in found and len(found["year"]) == 2]
    if short and len({last for _, last in short}) > max(len({start for start, _ in short}), MONTHS):
        raise ValueError(f"dates such as {texts[first.argmax()]!r} may have the year first. Write it with four digits")
    if (first == then).all():
        return None
    by_day = (first > MONTHS)[index]
    by_month = (then > MONTHS)[index]
    if not by_day.any() and not by_month.any():
        raise DayOrMonth(texts[int(np.argmax(first != then))])
    dayfirst = bool(by_day.sum() >= by_month.sum())
    cause = f"most dates have the {'day' if dayfirst else 'month'} first, but these cannot"
    reject(by_month if dayfirst else by_day, cause, np.array(texts)[index])
    return dayfirst


def _moment(found: dict[str, str], dayfirst: bool) -> datetime | None:
    if "first" in found:
        day, month = (found["first"], found["next"]) if dayfirst else (found["next"], found["first"])
    else:
        day, month = found["day"] or "1", found["month"].lower()
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 1900 if year >= PIVOT else 2000
    hour = int(found["hour"] or 0)
    minute = int(found["minute"] or 0)
    second = float(found["second"].replace(",", ".") or 0)
    if hour * 60 + minute > 24 * 60 or minute >= 60 or second >= 61 or found["half"] and hour > 12:
        return None
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] in "Pp")
    number = (
        int(month) if month.isdigit() else next((n for n, name in enumerate(NAMES, 1) if name.startswith(month)), 0)
    )
    try:
        return datetime(year, number, int(day)) + timedelta(hours=hour, minutes=minute, seconds=second)
    except ValueError, OverflowError:
        return None


def _offset(found: dict[str, str]) -> float:
    """Minutes ahead of UTC, or NaN."""
    if not found["sign"]:
        return 0.0 if found["utc"] else np.nan
    return (60 * int(found["hours"]) + int(found["minutes"] or 0)) * (1 if found["sign"] == "+" else -1)


def cycle(dates: Any, length: Cycle, *, dayfirst: bool | None = None) -> Array:
    """Where dates fall in the day, the week or the year, by their local clock.

    In a week or a year, dates with no time fall in the middle of the day, week or month that they stand for.

    Args:
        dates: As a `Timeline` takes them.
        length: "day" gives hours, for `Circle(24)`. "week" gives days since Monday began, for `Circle(7)`.
            "year" gives days since 1 January began, for `Circle(365)`; a leap year is squeezed to fit.
        dayfirst: How to read `01/02/2021`, where the column allows both ways.

    Examples:
        >>> import orbweb as ow
        >>> ow.cycle(["2021-07-01T17:30+02:00", "2021-12-01T17:30+01:00"], "day")
        array([17.5, 17.5])
    """
    if length not in PERIODS:
        raise ValueError(f'a cycle is "day", "week" or "year", got {length!r}')
    clock = (dates if isinstance(dates, Dates) else read_dates(dates, dayfirst)).clock
    if length == "day":
        return (clock - EPOCH) % DAY / np.timedelta64(1, "h")
    clock = middles(clock, PERIODS[length] / 2)
    if length == "week":
        return (clock - np.datetime64("1970-01-05")) % (7 * DAY) / DAY  # a Monday
    year = clock.astype("datetime64[Y]")
    start = year.astype(clock.dtype)
    return PERIODS["year"] * ((clock - start) / ((year + np.timedelta64(1, "Y")).astype(clock.dtype) - start))
