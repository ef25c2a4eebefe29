"""From the rows of a user's table to events on a space, with an account of every row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import orbweb as ow
from orbweb.arrays import Array
from orbweb.cli import columns as names
from orbweb.cli import points as convert
from orbweb.cli.options import Options
from orbweb.cli.spaces import kind_of
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.errors import FarError, RowsError, reject
from orbweb.io.cells import decimal_mark, labels, numeric
from orbweb.io.layout import plain
from orbweb.io.tables import Table

TOTALS = ("total", "totals", "grandtotal")
UNINDEXED = ["0", "-1", "notindexed", "not indexed", "unindexed", "zero solutions", ""]


@dataclass
class Tally:
    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    moved: float = 0.0  # the furthest that an event was snapped

    def __add__(self, other: "Tally") -> "Tally":
        counters = self.left_out + other.left_out, self.categories + other.categories
        return Tally(self.rows + other.rows, *counters, max(self.moved, other.moved))


@dataclass(frozen=True)
class Batch:
    """The events of one chunk. `rows` are their positions in it."""

    events: Events
    rows: Array
    category: Array | None
    tally: Tally

    def of(self, category: str | None) -> Events:
        return self.events if category is None else self.events[self.category == category]


class Reader:
    def __init__(self, table: Table, space: Space, options: Options, one_phase: bool = True) -> None:
        self.space, self.options, self.kind = space, options, kind_of(space)
        self.path, self.noun = table.path, table.noun
        self.columns = names.locating(table, self.kind, options)
        self.extras = {
            role: names.named(table, name)
            for role in ("weights", "counts", "groups", "by")
            if (name := getattr(options, role))
        }
        amounts = [name for role, name in self.extras.items() if role in ("weights", "counts")]
        if options.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , but got {options.decimal!r}")
        self.decimal = options.decimal or decimal_mark(table, amounts + self.columns * (self.kind != "nodes"))
        self.phases = names.matching(table, names.PHASE)[:1] if self.kind == "rotations" else []
        self.needed = list(dict.fromkeys([*self.columns, *self.extras.values(), *self.phases]))
        self.degrees = self.kind == "rotations" and self._in_degrees(table)
        self.phase = options.phase
        if self.phase is not None and not self.phases:
            raise ValueError(f"--phase needs a column named phase, and {self.path} has none")
        if self.phases and self.phase is None and one_phase and self.extras.get("by") != self.phases[0]:
            seen: Counter[str] = Counter()
            for chunk in table.chunks(self.needed):
                seen.update(
                    labels(chunk[self.phases[0]])[~self._unindexed(chunk, table.explained(self._values, chunk))]
                )
            self.phase = max(sorted(seen), key=seen.__getitem__, default=None)

    def _in_degrees(self, table: Table) -> bool:
        unit = self.options.angles or names.unit_of(self.columns[0])
        if unit not in (None, "degrees", "radians"):
            raise ValueError(f"--angles must be degrees or radians, got {unit!r}")
        beyond = lambda chunk: (np.abs(table.explained(self._values, chunk)) > 4 * np.pi + 0.01).any()
        return unit == "degrees" if unit else any(map(beyond, table.chunks(self.columns)))

    def _values(self, chunk: Any) -> Array:
        return np.column_stack([numeric(chunk[name], self.decimal) for name in self.columns])

    def _unindexed(self, chunk: Any, values: Array) -> Array:
        phase = pd.Series(labels(chunk[self.phases[0]])).str.lower()
        return (values == 0).all(axis=1) & phase.isin(UNINDEXED).to_numpy()

    def read(self, chunk: Any) -> Batch:
        """Errors name the file's own lines."""
        tally, rows = Tally(len(chunk)), np.arange(len(chunk))

        values: Any = rows

        def leave_out(bad: Array, reason: str) -> None:
            nonlocal rows, values
            if bad.any():
                tally.left_out[reason] += int(bad.sum())
                rows, values = rows[~bad], values[~bad]

        column = lambda name: chunk[name] if len(rows) == len(chunk) else chunk[name].iloc[rows]
        try:
            if len(chunk) > 2 and plain(chunk.iat[-1, 0]) in TOTALS and self.kind != "nodes":
                leave_out(rows == rows[-1], "of totals")
                chunk = chunk.iloc[:-1]
            if not self.columns:
                values = chunk.geometry.reset_index(drop=True)
                leave_out((values.isna() | values.is_empty).to_numpy(), "with empty geometry")
            elif self.kind == "nodes":
                values = labels(chunk[self.columns[0]])
                leave_out(values == "", "with no vertex")
            else:
                values = self._values(chunk)
                leave_out(
                    np.isnan(values.sum(axis=1) if values.shape[1] > 3 else sum(values.T)), "with an empty coordinate"
                )
            if self.phases:
                leave_out(self._unindexed(chunk.iloc[rows], values), "unindexed")
            if self.phase is not None:
                leave_out(
                    labels(column(self.phases[0])) != self.phase, f"of phases other than {self.phase} (see --phase)"
                )
            try:
                points = self._checked(values, tally)
            except FarError as error:
                if not self.options.drop_far:
                    advice = "Check --crs and the order of --columns, or use --drop-far or --max-distance"
                    raise RowsError(error.rows, error.cause, error.values, advice) from None
                leave_out(np.isin(np.arange(len(rows)), error.rows), "too far from the space")
                points = self._checked(values, tally)
            extras = {}
            for role, name in self.extras.items():
                extras[role] = (
                    numeric(column(name), self.decimal) if role in ("weights", "counts") else labels(column(name))
                )
                if role != "by":
                    reject(pd.isna(extras[role]) | (extras[role] == ""), f"column {name!r} has empty cells")
            category = extras.pop("by", None)
            events = Events.validated(points, **extras)
        except RowsError as error:
            raise ValueError(f"{self.path}: {error.describe(chunk.index[rows], self.noun)}") from None
        counted = events.mass > 0
        if not counted.all():
            leave_out(~counted, "with a weight or count of zero")
            events, category = events[counted], None if category is None else category[counted]
        tally.categories.update({} if category is None else pd.Series(category).value_counts().to_dict())
        return Batch(events, rows, category, tally)

    def _checked(self, values: Any, tally: Tally) -> Array:
        points = self._points(values)
        if isinstance(self.space, ow.Network):
            points = self.space.snap(points)
            tally.moved = float(points.moved.max(initial=0))
        return self.space.check(points)

    def _points(self, values: Any) -> Any:
        """The values in the form that the space takes."""
        if not self.columns:
            return convert.shapes(self.space, values, self.options)
        if self.kind == "nodes":
            return convert.nodes(self.space, values, self.columns[0])
        if self.kind == "rotations":
            return convert.rotations(values, self.degrees)
        if self.kind in ("ground", "plane"):
            return convert.on_ground(self.space, values, self.columns[0], self.options)
        if self.kind == "sphere" and len(self.columns) == 2:
            return convert.on_sphere(values, self.columns[0], self.options)
        return values

    @property
    def sky(self) -> str | None:
        """HEALPix's letter for the frame, if the columns are celestial."""
        first = plain(self.columns[0]) if self.columns else ""
        return "C" if first in names.RA else "G" if first in names.GLON else None
