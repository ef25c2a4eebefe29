"""A first look at a table, from which its columns get their meanings."""

import copy
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.data.naming import Naming
from orbweb.io.cells import bare_numbers, decimal_mark, filled, is_numeric, stored_as_numbers
from orbweb.io.events.meanings import KNOWN, Meaning, bare_name
from orbweb.io.events.settings import Settings
from orbweb.io.geometry import GIS, is_parquet
from orbweb.io.layout import is_number, plain
from orbweb.io.staging import PathLike
from orbweb.io.tables import EXCEL, Loaded, Table, open_table

MOST_LISTED = 20  # names in one message


class Survey:
    """A table, what the user said of it, and what has been assumed about it so far.

    `model` is how the events of a fitted model were read, if the table holds points for that model.
    """

    def __init__(self, table: Table, settings: Settings, model: Naming | None = None) -> None:
        self.table = table
        self.settings = settings
        self.model = model or Naming()
        self.scoring = model is not None
        self.assumed: list[str] = []
        self.hidden: tuple[str, ...] = ()
        self._cells: dict[str, list[str]] = {}
        self._marks: dict[frozenset[str], str] = {}

    @classmethod
    def open(cls, source: PathLike | pd.DataFrame, settings: Settings, model: Naming | None = None) -> Survey:
        if isinstance(source, pd.DataFrame):
            if settings.layer is not None or settings.encoding is not None:
                raise ValueError("layer and encoding go with a file, not with a DataFrame")
            frame = source.rename(columns=str).reset_index(drop=True)
            return cls(Loaded(Path("the table"), frame, "row"), settings, model)
        asked = [entry.rpartition("=")[2] for entry in settings.listed]
        asked += [*settings.roles.values(), *(condition.column for condition in settings.conditions)]
        for text in (settings.time, settings.order, *(model.columns if model else ())):
            asked += [text, *text.split(",")] if text else []
        known = KNOWN | {plain(name) for name in asked if not name.strip().isdigit()}
        table = open_table(source, known, settings.layer, settings.encoding)
        suffix = table.path.suffix.lower()
        if settings.layer is not None and suffix not in (*GIS, *EXCEL):
            raise ValueError(f"--events-layer has no effect here: {table.path} has no layers or sheets")
        if settings.encoding is not None and (suffix in (*GIS, *EXCEL) or is_parquet(table.path)):
            raise ValueError(f"--encoding has no effect here: {table.path} states its own")
        return cls(table, settings, model)

    def narrowed(self, settings: Settings, model: Naming | None = None, without: Sequence[str] = ()) -> Survey:
        """A look at the same table with other settings, in which some columns locate nothing. It shares `assumed`."""
        other = copy.copy(self)
        other.settings = settings
        other.model = model or self.model
        other.hidden = (*self.hidden, *without)
        return other

    def assume(self, statement: str) -> None:
        if statement not in self.assumed:
            self.assumed.append(statement)

    def alike(self, name: str) -> list[str]:
        """The columns that a user may mean by a name, in any letter case."""
        for same in (str.strip, str.casefold, plain, bare_name):
            if found := [column for column in self.table.columns if same(column.strip()) == same(name.strip())]:
                return found
        return []

    def named(self, name: str) -> str:
        found = self.alike(name)
        if len(found) > 1:
            raise ValueError(f"{self.table.path} has several columns named {name!r}. Rename all but one")
        if not found:
            raise ValueError(f"{self.table.path} has no column {name!r}. It has {listed(self.table.columns)}")
        return found[0]

    @cached_property
    def roles(self) -> dict[str, str]:
        return {role: self.named(name) for role, name in self.settings.roles.items()}

    @property
    def free(self) -> list[str]:
        """The columns that have no other role."""
        taken = [*self.roles.values(), *self.hidden, *self._ordering]
        return [name for name in self.table.columns if name not in taken]

    @cached_property
    def _ordering(self) -> tuple[str, ...]:
        return self.listing(self.settings.order) if self.settings.order else ()

    def listing(self, text: str) -> tuple[str, ...]:
        """The one column of that name, or else those that it lists."""
        return (self.named(text),) if self.alike(text) else tuple(map(self.named, text.split(",")))

    def cells(self, name: str) -> list[str]:
        """The first few cells that hold a value."""
        if name not in self._cells:
            self._cells[name] = [x for x in filled(self.table.head[name]) if x.lower() not in self.settings.codes]
        return self._cells[name]

    def is_spelled(self, name: str, meaning: Meaning) -> bool:
        """Whether most cells are in one of that meaning's spellings, and not bare numbers."""
        cells = self.cells(name)
        spelled = [cell for cell in cells if not re.fullmatch(r"[-+−]?[\d.,]+", cell)]
        return 2 * sum(np.isfinite(meaning.spelled(cell)) for cell in spelled) > len(cells)

    def suits(self, name: str, meaning: Meaning) -> bool:
        """Whether most cells can be read with that meaning."""
        cells = self.cells(name)
        return 2 * sum(is_number(cell) or np.isfinite(meaning.spelled(cell)) for cell in cells) > len(cells)

    def decimal(self, names: Sequence[str]) -> str:
        """The decimal mark, judged from these columns together with the weights and counts."""
        if (key := frozenset(names)) not in self._marks:
            amounts = [name for role, name in self.roles.items() if role in ("weights", "counts")]
            numeric = [name for name in dict.fromkeys([*names, *amounts]) if is_numeric(self.table.head[name])]
            self._marks[key] = self.settings.decimal or decimal_mark(self.table, numeric)
        return self._marks[key]

    def numbers(self, name: str, beside: Sequence[str] = ()) -> Array:
        """The bare numbers at the head of a column, less the user's codes. `beside` may show the decimal mark."""
        cells = self.table.head[name]
        values = bare_numbers(cells, "." if stored_as_numbers(cells) else self.decimal([name, *beside]))
        return values[np.isfinite(values) & ~np.isin(values, self.numeric_codes)]

    @cached_property
    def numeric_codes(self) -> tuple[float, ...]:
        values = bare_numbers(pd.Series(self.settings.codes, dtype=str), ".")
        return tuple(values[np.isfinite(values)].tolist())


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name.strip()) for name in names[:MOST_LISTED])
    return shown + ", …" * (len(names) > MOST_LISTED) or "no columns"
