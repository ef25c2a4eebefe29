"""From the rows of a table to events on a space, chunk by chunk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.errors import FarError, RowsError, plural, reject
from orbweb.io.cells import labels, numeric, stored_as_numbers
from orbweb.io.events.locators.calms import CALMS
from orbweb.io.events.locators.registry import locator_for
from orbweb.io.events.locators.times import DATE
from orbweb.io.events.meanings import NUMBER, TIME, VERTEX
from orbweb.io.events.ordering import Dated, Noticed, Numbered, is_series, possible_orders, stated_order
from orbweb.io.events.rows import CODED, Column, Rows, Tally
from orbweb.io.events.settings import PARTICULAR
from orbweb.io.events.survey import Survey
from orbweb.io.layout import plain
from orbweb.io.tables import JUDGED

TOTALS = ("total", "totals", "grandtotal")
Screen = Callable[[Rows, Array], Array]  # given the points of the rows in play, it leaves out or refuses some
SECONDS = {"day": 86_400, "week": 7 * 86_400, "year": 365 * 86_400}  # in each cycle


@dataclass(frozen=True)
class Batch:
    """The events of one chunk. `rows` are their positions in it, and `lines` their places in the file."""

    events: Events
    rows: Array
    lines: Array
    category: Array | None
    tally: Tally

    def split(self) -> Iterator[tuple[str, Array]]:
        """Each value of `by`, with the positions of its events."""
        assert self.category is not None
        yield from pd.Series(self.category).groupby(self.category, sort=False).indices.items()


class Reader:
    """Decides from a survey how a table is read, and refuses any setting that would have no effect."""

    def __init__(self, survey: Survey, space: Space, screen: Screen | None = None) -> None:
        self.asked = space
        self.screen = screen
        self.path = survey.table.path
        self.noun = survey.table.noun
        self.drop_far = survey.settings.drop_far
        self.roles = survey.roles
        self.conditions = {condition: survey.named(condition.column) for condition in survey.settings.conditions}
        self.locator = locator_for(survey, space)
        self.space = self.locator.space
        if survey.settings.time is not None and space.factors is None:
            raise ValueError("--time has no effect here: the model was fitted without one")
        self.assumed = survey.assumed
        located = [column.name for column in self.locator.columns]
        compared = [name for condition, name in self.conditions.items() if condition.on_numbers]
        numbers = [column.name for column in self.locator.columns if column.meaning is not VERTEX]
        self.order = stated_order(survey, survey.settings.order, numbers) if survey.settings.order else None
        if isinstance(self.order, Numbered):
            compared += self.order.names
        self.decimal = survey.decimal([*numbers, *compared])
        self.amounts = {
            role: Column.of(survey, name, NUMBER, self.decimal)
            for role, name in self.roles.items()
            if role in ("weights", "counts")
        }
        companions = [name for column in self.locator.columns for name in column.companions]
        self._used = [*located, *companions, *self.locator.consulted, *self.roles.values(), *self.conditions.values()]
        # Where cells are names, a row that starts with "Total" may well be an event.
        self.may_have_totals = len(numbers) == len(located)
        for name in survey.settings.particular:
            if name not in self.locator.takes:
                raise ValueError(f"--{name.replace('_', '-')} has no effect here. It goes with {PARTICULAR[name]}")
        written = [*numbers, *compared, *(column.name for column in self.amounts.values())]
        if survey.settings.decimal and all(stored_as_numbers(survey.table.head[name]) for name in written):
            raise ValueError(f"--decimal has no effect here: no numbers that are read from {self.path} are text")
        if survey.settings.order is None and not survey.scoring and not self._is_timed(survey):
            self._notice_order(survey, [*located, *companions])
        dated = "dayfirst" in self.locator.takes or isinstance(self.order, Dated | Noticed)
        if survey.settings.dayfirst is not None and not dated:
            raise ValueError("--day-first and --month-first have no effect here. They go with --time or --order")

    @property
    def needed(self) -> list[str]:
        """The columns that `read` looks at."""
        return list(dict.fromkeys([*self._used, *(self.order.names if self.order else ())]))

    def _is_timed(self, survey: Survey) -> bool:
        """Times would always seem to depend on each other in the order of time. In a cycle, places are judged."""
        if survey.settings.time is not None:
            return not survey.settings.cycle
        meanings = self.locator.naming.meanings
        return TIME.key in meanings or DATE in meanings

    def _notice_order(self, survey: Survey, located: list[str]) -> None:
        """Take the table's dates as the order, if its first events depend on each other in time."""
        orders = possible_orders(survey, located)
        try:
            first = self._first_chosen(survey) if orders else None
            for self.order in orders:  # noqa: B020 (`read` uses it)
                batch = self.read(first)
                space, events, seconds = self.space, batch.events, 0.0
                if survey.settings.cycle and (factors := space.factors):
                    seconds = SECONDS[survey.settings.cycle]  # a shorter dependence may be the cycle's own pattern
                    space, events = factors.spaces[0], events._with(points=factors.split(events.points)[0])
                if is_series(space, events, batch.category, seconds):
                    survey.assume(self.order.statement)
                    return
        except ValueError:
            pass  # reading the whole table says what is wrong, and in how many rows
        self.order = None

    def _first_chosen(self, survey: Survey) -> pd.DataFrame:
        for chunk in survey.table.chunks() if self.conditions else ():
            rows = Rows(chunk)
            self._choose(rows)
            if len(rows.kept):
                return chunk.iloc[rows.kept[:JUDGED]]
        return survey.table.head

    def read(self, chunk: pd.DataFrame) -> Batch:
        """Errors name the file's own lines."""
        rows = Rows(chunk)
        with rows.explaining(self.path, self.noun):
            self._choose(rows)
            points = self._placed(rows)
            points = self.screen(rows, points) if self.screen else points
            events = Events.validated(points, **self._extras(rows, points))
        if not (counted := events.mass > 0).all():
            events = events[rows.leave_out(~counted, "with a weight or count of zero")]
        category = labels(rows.cells(self.roles["by"])) if "by" in self.roles else None
        if category is not None:
            rows.tally.categories.update(pd.Series(category).value_counts().to_dict())
            for positions in rows.gone.get(CALMS, ()):
                rows.tally.calms.update(labels(chunk[self.roles["by"]].iloc[positions]))
        return Batch(events, rows.kept, chunk.index.to_numpy()[rows.kept], category, rows.tally)

    def _choose(self, rows: Rows) -> None:
        chunk = rows.chunk
        if self.may_have_totals and len(chunk) > 2 and plain(chunk.iat[-1, 0]) in TOTALS:
            rows.leave_out(rows.kept == rows.kept[-1], "of totals")
        for condition, name in self.conditions.items():
            rows.leave_out(~condition.holds(rows.cells(name), self.decimal), f"that do not meet {condition.text}")
        for column in self.amounts.values():
            if column.words:
                rows.leave_out(column.parse(rows.cells(column.name))[1], CODED)

    def _placed(self, rows: Rows) -> Array:
        points = self.locator.points(rows)
        try:
            return self.locator.placed(points, rows.tally)
        except FarError as error:
            if not self.drop_far:
                advice = "Check --crs and the order of --columns, or use --drop-far or --max-distance"
                raise RowsError(error.rows, error.cause, error.values, advice) from None
            far = np.isin(np.arange(len(rows.kept)), error.rows)
            return self.locator.placed(points[rows.leave_out(far, "too far from the space")], rows.tally)

    def _extras(self, rows: Rows, points: Array) -> dict[str, Array | pd.Series | None]:
        extras: dict[str, Array | pd.Series | None] = {}
        for role, column in self.amounts.items():
            extras[role] = amounts = numeric(rows.cells(column.name), self.decimal)
            reject(np.isnan(amounts), f"column {column.name!r} has empty cells")
        if self.order:
            extras["order"] = self.order.values(rows)
        if "groups" not in self.roles:
            tracks = self.order.tracks(rows) if self.order else None
            return extras | {"groups": self.locator.groups(rows, points) if tracks is None else tracks}
        groups = labels(rows.cells(self.roles["groups"]))
        reject(groups == "", f"column {self.roles['groups']!r} has empty cells")
        return extras | {"groups": groups}

    def facts(self, tally: Tally) -> dict[str, Any]:
        """What became of the rows, for scripts."""
        facts = {
            "rows": tally.rows,
            "used": tally.used,
            "left_out": dict(tally.left_out),
            "columns": [name.strip() for name in self.locator.located],
            "meanings": list(self.locator.naming.meanings),
            "assumed": self.assumed + tally.remarks,
        }
        return facts if tally.moved is None else facts | {"furthest_snap": tally.moved}

    def summary(self, tally: Tally, omitted: str = "left out") -> list[str]:
        """What became of the rows, for people."""
        columns = ", ".join(name.strip() for name in self.locator.located) or "geometry"
        lines = [f"Read {tally.rows:,} {plural('row', tally.rows)} from {self.path} ({columns})"]
        lines += [f"  assumed    {statement}" for statement in self.assumed + tally.remarks]
        lines += [f"  {omitted:<11}{count:,} {reason}" for reason, count in tally.left_out.items()]
        if tally.moved is not None:
            furthest = f"{tally.moved:,.0f}" if tally.moved >= 100 else f"{round(tally.moved, 6):.3g}"
            lines.append(f"  snapped    {tally.used:,} to the lines, by at most {furthest} {plural(self.space.unit)}")
        return lines
