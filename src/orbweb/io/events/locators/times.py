"""When events happened: on a timeline, within a day, a week or a year, or on a line of plain numbers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.naming import COLUMNS, Naming
from orbweb.io.cells import is_numeric
from orbweb.io.events import choosing
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.meanings import NUMBER, TIME
from orbweb.io.events.moments import NO_DATE, Moments, holds_dates, instants
from orbweb.io.events.rows import Column, Rows
from orbweb.io.events.survey import Survey, listed
from orbweb.spaces.dates import PERIODS, Cycle, Dates, cycle
from orbweb.spaces.flat.spaces import Box, Circle
from orbweb.spaces.periods import telling
from orbweb.spaces.timeline import Timeline

DATE = "date"  # the meaning of a timeline's columns. That of a cycle's is the cycle's name
ENOUGH = 20  # dates at midnight, from which a column has no times of day


def is_dated(survey: Survey, text: str) -> bool:
    names = survey.listing(text)
    return len(names) > 1 or holds_dates(survey, names[0])


def time_space(survey: Survey, text: str) -> Space:
    """The line or the circle on which the columns of `time` lie."""
    length = survey.settings.cycle
    if is_dated(survey, text):
        return Circle(PERIODS[length]) if length else Timeline()
    name = survey.named(text)
    if length == "day":
        return Circle(PERIODS[length])
    if length or not is_numeric(survey.table.head[name]):
        advice = "For times of day, give --cycle day" if survey.suits(name, TIME) else "Write them as 2021-12-31 23:59"
        raise ValueError(f"{survey.table.path}: column {name.strip()!r} holds no dates. {advice}")
    column = Column.of(survey, name, NUMBER, survey.decimal([name]))
    values = np.concatenate(_of_chosen(survey, [name], lambda rows: rows.numbers([column])[:, 0]))
    if not len(values) or not np.ptp(values):
        raise ValueError(f"{survey.table.path}: column {name.strip()!r} spans no time")
    margin = 0.0 if (values % 1).any() else 0.5  # whole days or years each stand for a span
    survey.assume(f"{name.strip()} holds plain numbers, and the record runs from {values.min():g} to {values.max():g}")
    return Box([(values.min() - margin, values.max() + margin)])


def _of_chosen(survey: Survey, names: list[str], read: Callable[[Rows], Any]) -> list[Any]:
    """What a function makes of the rows of each chunk that meet the user's conditions."""
    conditions = {condition: survey.named(condition.column) for condition in survey.settings.conditions}
    decimal = survey.decimal([name for condition, name in conditions.items() if condition.on_numbers])
    found = []
    for chunk in survey.table.chunks(list(dict.fromkeys([*names, *conditions.values()]))):
        rows = Rows(chunk)
        with rows.explaining(survey.table.path, survey.table.noun):
            for condition, name in conditions.items():
                rows.leave_out(~condition.holds(rows.cells(name), decimal), "")
            found.append(read(rows))
    return found


def _locating(survey: Survey) -> tuple[str, ...]:
    if survey.settings.listed:
        return tuple(choosing.stated_names(survey))
    if survey.model.meanings and all(map(survey.alike, survey.model.columns[0].split(","))):
        return survey.listing(survey.model.columns[0])
    names = [name for name in survey.free if holds_dates(survey, name)]
    if len(names) > 1:
        raise ValueError(f"{survey.table.path}: any of {listed(names)} could be meant. Choose with --columns")
    if not names:
        raise choosing.unclear(survey, "a column of dates")
    return (names[0],)


class Dating[S: Space](Locator[S]):
    """Rows with no date are left out."""

    meaning = DATE

    def __init__(self, survey: Survey, space: S) -> None:
        super().__init__(survey, space)
        self.moments = Moments.of(survey, _locating(survey))
        self.consulted = list(self.moments.names)
        self.takes = {"dayfirst"}

    def dates(self, rows: Rows) -> Dates:
        rows.leave_out(self.moments.lacking(rows.chunk)[rows.kept], NO_DATE)
        return self.moments.of_rows(rows)

    @property
    def naming(self) -> Naming:
        return Naming((self.moments.label,), meanings=(self.meaning,), units=("",))


class OnTimeline(Dating[Timeline]):
    """Open ends close at the first and the last of the rows that are chosen, so that all categories share them."""

    def __init__(self, survey: Survey, space: Timeline) -> None:
        super().__init__(survey, space)
        if survey.scoring:
            return
        parts = [dates for dates in _of_chosen(survey, self.consulted, self._ends) if len(dates.clock)]
        if len({dates.utc is None for dates in parts}) > 1:
            raise ValueError(f"{survey.table.path}: some dates in {self.moments.label} have a time zone, and some none")
        if parts:
            ends = replace(parts[0], clock=np.concatenate([dates.clock for dates in parts]))
            if ends.utc is not None:
                ends = replace(ends, utc=np.concatenate([dates.utc for dates in parts]))
            self.space = space.taking(ends)

    def _ends(self, rows: Rows) -> Dates:
        """The first, the last, and some that show whether the dates are whole days or months."""
        dates = self.dates(rows)
        times = instants(dates)
        ends = [times.argmin(), times.argmax(), *telling(dates.clock)] if len(times) else []
        return replace(dates, clock=dates.clock[ends], utc=None if dates.utc is None else dates.utc[ends])

    def points(self, rows: Rows) -> Array:
        dates = self.dates(rows)
        if not len(dates.clock):
            return np.zeros((0, 1))
        return self.space.check(dates)

    def placed(self, points: Array, tally: object) -> Array:
        return points

    @property
    def naming(self) -> Naming:
        return replace(super().naming, frame=COLUMNS if len(self.moments.names) == 1 else "")


class InCycle(Dating[Circle]):
    def __init__(self, survey: Survey, space: Circle, length: Cycle) -> None:
        super().__init__(survey, space)
        self.meaning = self.length = length
        if space.periods.tolist() != [PERIODS[length]]:
            raise ValueError(f"a cycle of a {length} lies on Circle({PERIODS[length]:g}), not on {space!r}")
        head = Rows(survey.table.head)
        head.leave_out(np.isnat(self.moments.instants(head.chunk)), "")
        dates = self.moments.of_rows(head)
        hours = cycle(dates, "day")
        if length == "day" and len(hours) >= ENOUGH and not hours.any():
            raise ValueError(
                f"{survey.table.path}: {self.moments.label} holds dates with no time of day. "
                "If another column has that, name both, as in --time DATE,TIME"
            )
        if dates.zone == "UTC" and np.array_equal(dates.clock, instants(dates)):
            survey.assume(f"{self.moments.label} is in UTC, so the {length} follows that clock, not a local one")
        start = {"day": "hours since midnight", "week": "days since Monday began", "year": "days since New Year"}
        survey.assume(f"times are {start[length]}")

    def points(self, rows: Rows) -> Array:
        return cycle(self.dates(rows), self.length)
