"""The order of rows that may depend on those before them: as the user gave it, or as a table's dates show it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orbweb.arrays import Array, digest
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.order import is_dependent
from orbweb.errors import reject
from orbweb.io.cells import is_numeric, labels, numeric
from orbweb.io.events.meanings import TIME, bare_name
from orbweb.io.events.moments import Moments, holds_dates, instants
from orbweb.io.events.rows import Rows
from orbweb.io.events.survey import Survey

PART_NAMES = (
    ("year", "yr", "yy", "yyyy"),
    ("month", "mo", "mon", "mm"),
    ("day", "dy", "dd"),
    ("hour", "hr", "hh"),
    ("minute", "min", "mn", "mm"),
)
# Of the column that tells one animal's or vehicle's track from another's. The first two are Movebank's.
TRACK_NAMES = """
    individuallocalidentifier taglocalidentifier individual individualid animal animalid track trackid tag tagid
    collar collarid device deviceid vehicleid trip tripid mmsi station stationid id name
    """.split()  # noqa: SIM905
FEWEST_FIXES = 10  # in the average track; a column with fewer rows to a value names incidents
MOSTLY_DISTINCT = 0.8  # of a track's moments. A series has one row at a time, where incidents share their dates
MOST_TRIED = 3  # columns of dates


class Order(ABC):
    """`names` are the columns that it reads."""

    names: tuple[str, ...]

    @abstractmethod
    def values(self, rows: Rows) -> Array:
        """For the rows in play."""

    def tracks(self, rows: Rows) -> Array | None:
        """Labels of separate tracks, where it found them by itself."""
        return None


@dataclass(frozen=True)
class Numbered(Order):
    names: tuple[str, ...]
    decimal: str

    def values(self, rows: Rows) -> Array:
        return numeric(rows.cells(self.names[0]), self.decimal)


class Timed(Order):
    """By a column of durations."""

    def __init__(self, name: str) -> None:
        self.names = (name,)

    def values(self, rows: Rows) -> Array:
        return rows.cells(self.names[0]).to_numpy()


class Dated(Order):
    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        self.names = moments.names

    def values(self, rows: Rows) -> Array:
        reject(self.moments.lacking(rows.chunk)[rows.kept], f"column {self.moments.label!r} has empty cells")
        return instants(self.moments.of_rows(rows))


class Noticed(Order):
    """Dates that nobody named. A row without one is kept, at the time of the row above it."""

    def __init__(self, moments: Moments, track: str | None) -> None:
        self.moments = moments
        self.track = track
        self.names = (*moments.names, *filter(None, [track]))

    def values(self, rows: Rows) -> Array:
        times = pd.Series(self.moments.instants(rows.chunk)).ffill().bfill().fillna(pd.Timestamp(0))
        return times.to_numpy()[rows.kept]

    def tracks(self, rows: Rows) -> Array | None:
        return None if self.track is None else labels(rows.cells(self.track))

    @property
    def statement(self) -> str:
        tracks = f", with a track for each {self.track.strip()}" if self.track else ""
        return f"rows depend on each other in time, so {self.moments.label} is their order{tracks} (see --no-order)"


def stated_order(survey: Survey, text: str, beside: list[str]) -> Order:
    """`beside` are columns of numbers that may show the decimal mark."""
    names = survey.listing(text)
    if len(names) == 1 and survey.table.head[names[0]].dtype.kind == "m":
        return Timed(names[0])
    if len(names) == 1 and is_numeric(survey.table.head[names[0]]) and not holds_dates(survey, names[0]):
        return Numbered(names, survey.decimal([*beside, *names]))
    return Dated(Moments.of(survey, names))


def possible_orders(survey: Survey, located: list[str]) -> list[Noticed]:
    """The table's dates, each with and then without a column that may tell tracks apart."""
    free = [name for name in survey.free if name not in located]
    dates: list[tuple[str, ...]] = [(name,) for name in free if holds_dates(survey, name)]
    clocks = [name for name in free if TIME.is_in(name) and (name,) not in dates and survey.suits(name, TIME)]
    if len(dates) == 1 and len(clocks) == 1 and not any(TIME.spelled(cell) > 0 for cell in survey.cells(*dates[0])):
        dates = [(*dates[0], *clocks)]
    named = {bare_name(name): name for name in reversed(free)}
    tracks = [named[name] for name in TRACK_NAMES if name in named and _repeats(survey, named[name])]
    tracks = [] if "groups" in survey.roles else tracks[:1]
    found = [_either_way(survey, names) for names in dates[:MOST_TRIED] or _in_parts(free)]
    return [Noticed(moments, track) for moments in found for track in (*tracks, None)]


def _repeats(survey: Survey, name: str) -> bool:
    cells = survey.table.head[name]
    return cells.astype(str).nunique() * FEWEST_FIXES <= len(cells)


def _in_parts(free: list[str]) -> list[tuple[str, ...]]:
    """Year, month, day and whatever follows them. Of MM and mm, the first is the month."""
    parts: list[str] = []
    for names in PART_NAMES:
        found = [name for name in free if bare_name(name) in names and name not in parts]
        if not found:
            break
        parts.append(found[0])
    return [tuple(parts)] if len(parts) >= 3 else []


def _either_way(survey: Survey, names: tuple[str, ...]) -> Moments:
    """Swapping day and month would scatter a series over the year, so the right way has the shorter span."""
    moments = Moments(names, survey.settings.dayfirst, survey.settings.codes)
    if moments.dayfirst is not None or not moments.may_swap(survey):
        return moments

    def misfit(way: Moments) -> tuple[int, pd.Timedelta]:
        times = pd.Series(way.instants(survey.table.head))
        return int(times.isna().sum()), times.max() - times.min()

    return min((replace(moments, dayfirst=first) for first in (True, False)), key=misfit)


def is_series(space: Space, events: Events, category: Array | None, seconds: float = 0.0) -> bool:
    """Whether ordered events are readings that depend on each other for that long, and not dated incidents."""
    assert events.order is not None
    tracks = np.zeros(len(events), np.uint64) if events.groups is None else events.groups
    if category is not None:
        tracks = digest(np.column_stack([tracks, pd.factorize(category)[0].astype(np.uint64)]))
    moments = pd.DataFrame({"track": tracks, "time": events.order})
    once = ~moments.join(pd.DataFrame(events.points)).duplicated().to_numpy()  # one incident may take several rows
    if not once.any() or moments[once].duplicated().mean() > 1 - MOSTLY_DISTINCT:
        return False
    return is_dependent(space, events._with(groups=tracks)[once], least=seconds)
