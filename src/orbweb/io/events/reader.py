"""From the rows of a table to events on a space, chunk by chunk."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.errors import FarError, RowsError, plural, reject
from orbweb.io.cells import is_numeric, labels, numeric, stored_as_numbers
from orbweb.io.events.locators.registry import locator_for
from orbweb.io.events.meanings import NUMBER, VERTEX
from orbweb.io.events.rows import CODED, Column, Rows, Tally
from orbweb.io.events.settings import PARTICULAR
from orbweb.io.events.survey import Survey
from orbweb.io.layout import plain

TOTALS = ("total", "totals", "grandtotal")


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

    def __init__(self, survey: Survey, space: Space) -> None:
        self.space = space
        self.path = survey.table.path
        self.noun = survey.table.noun
        self.drop_far = survey.settings.drop_far
        self.roles = survey.roles
        self.conditions = {condition: survey.named(condition.column) for condition in survey.settings.conditions}
        self.locator = locator_for(survey, space)
        self.assumed = survey.assumed
        located = [column.name for column in self.locator.columns]
        self.located = located or [name for name in self.locator.consulted if not survey.table.spatial]
        compared = [name for condition, name in self.conditions.items() if condition.on_numbers]
        numbers = [column.name for column in self.locator.columns if column.meaning is not VERTEX]
        self.numbered = "order" in self.roles and _counts_up(survey, self.roles["order"])
        if self.numbered:
            compared.append(self.roles["order"])
        self.decimal = survey.decimal([*numbers, *compared])
        self.amounts = {
            role: Column.of(survey, name, NUMBER, self.decimal)
            for role, name in self.roles.items()
            if role in ("weights", "counts")
        }
        companions = [name for column in self.locator.columns for name in column.companions]
        self.needed = list(
            dict.fromkeys(
                [*located, *companions, *self.locator.consulted, *self.roles.values(), *self.conditions.values()]
            )
        )
        # Where cells are names, a row that starts with "Total" may well be an event.
        self.may_have_totals = len(numbers) == len(located)
        for name in survey.settings.particular:
            if name not in self.locator.takes:
                raise ValueError(f"--{name.replace('_', '-')} has no effect here. It goes with {PARTICULAR[name]}")
        written = [*numbers, *compared, *(column.name for column in self.amounts.values())]
        if survey.settings.decimal and all(stored_as_numbers(survey.table.head[name]) for name in written):
            raise ValueError(f"--decimal has no effect here: no numbers that are read from {self.path} are text")

    def read(self, chunk: pd.DataFrame) -> Batch:
        """Errors name the file's own lines."""
        rows = Rows(chunk)
        try:
            self._choose(rows)
            points = self._placed(rows)
            events = Events.validated(points, **self._extras(rows, points))
        except RowsError as error:
            raise ValueError(f"{self.path}: {error.describe(chunk.index[rows.kept], self.noun)}") from None
        if not (counted := events.mass > 0).all():
            events = events[rows.leave_out(~counted, "with a weight or count of zero")]
        category = labels(rows.cells(self.roles["by"])) if "by" in self.roles else None
        if category is not None:
            rows.tally.categories.update(pd.Series(category).value_counts().to_dict())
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
        if "order" in self.roles:
            cells = rows.cells(self.roles["order"])
            extras["order"] = numeric(cells, self.decimal) if self.numbered else cells
        if "groups" not in self.roles:
            return extras | {"groups": self.locator.groups(rows, points)}
        groups = labels(rows.cells(self.roles["groups"]))
        reject(groups == "", f"column {self.roles['groups']!r} has empty cells")
        return extras | {"groups": groups}

    def facts(self, tally: Tally) -> dict[str, Any]:
        """What became of the rows, for scripts."""
        facts = {
            "rows": tally.rows,
            "used": tally.used,
            "left_out": dict(tally.left_out),
            "columns": [name.strip() for name in self.located],
            "meanings": list(self.locator.naming.meanings),
            "assumed": self.assumed + tally.remarks,
        }
        return facts if tally.moved is None else facts | {"furthest_snap": tally.moved}

    def summary(self, tally: Tally, omitted: str = "left out") -> list[str]:
        """What became of the rows, for people."""
        columns = ", ".join(name.strip() for name in self.located) or "geometry"
        lines = [f"Read {tally.rows:,} {plural('row', tally.rows)} from {self.path} ({columns})"]
        lines += [f"  assumed    {statement}" for statement in self.assumed + tally.remarks]
        lines += [f"  {omitted:<11}{count:,} {reason}" for reason, count in tally.left_out.items()]
        if tally.moved is not None:
            lines.append(
                f"  snapped    {tally.used:,} to the lines, by at most {tally.moved:.3g} {plural(self.space.unit)}"
            )
        return lines


def _counts_up(survey: Survey, name: str) -> bool:
    """Whether a column that orders the rows holds numbers, and not dates such as 01.03.2024."""
    return is_numeric(survey.table.head[name]) and all(cell.count(".") < 2 for cell in survey.cells(name))
