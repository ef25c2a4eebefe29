"""Choosing rows, by conditions such as species=tiger or year>=2020."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.io.cells import MISSING, bare_numbers, labels, numeric, text_of
from orbweb.io.events import spellings

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
FORM = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==|=|<|>)\s*(.*?)\s*")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
DATE = r"\d{4}-\d\d(?:-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?)?"  # in this form, the order of text is that of time
EXACT_DIGITS = 15  # a longer number is an id, which a float would round


@dataclass(frozen=True)
class Condition:
    """A comparison of a column with some values, any of which may match."""

    text: str
    column: str
    relation: str
    values: tuple[str, ...]

    @property
    def on_numbers(self) -> bool:
        return self.relation in ORDERS and bool(NUMBER.fullmatch(self.values[0]))

    def holds(self, cells: pd.Series, decimal: str) -> Array:
        """For each cell. An empty one is neither more nor less than anything."""
        if self.relation not in ORDERS:
            return self._equal(cells, decimal) != (self.relation == "!=")
        compare = ORDERS[self.relation]
        limit = self.values[0]
        if self.on_numbers:
            return compare(numeric(cells, decimal), float(limit))
        text = text_of(cells)
        empty = text.str.lower().isin(MISSING).to_numpy(bool)
        if re.fullmatch(DATE, limit):
            self._refuse(~text.str.match(DATE).to_numpy(bool) & ~empty, text, "dates such as 2024-03-01")
            starts = text.str.slice(0, len(limit)).str.replace("T", " ")
            return compare(starts, limit.replace("T", " ")).to_numpy(bool) & ~empty
        hours = text.map(spellings.clock).to_numpy(float)
        self._refuse(np.isnan(hours) & ~empty, text, "times of day such as 8:15")
        return compare(hours, spellings.clock(limit))

    def _equal(self, cells: pd.Series, decimal: str) -> Array:
        same = pd.Series(labels(cells)).isin(self.values).to_numpy()
        wanted = [float(value) for value in self.values if NUMBER.fullmatch(value) and len(value) <= EXACT_DIGITS]
        return same | np.isin(bare_numbers(cells, decimal), wanted) if wanted else same

    def _refuse(self, bad: Array, text: pd.Series, expected: str) -> None:
        reject(bad, f"for {self.text}, column {self.column!r} must hold {expected}", text)


def conditions(texts: Iterable[str]) -> list[Condition]:
    return [_condition(text) for text in texts]


def _condition(text: str) -> Condition:
    found = FORM.fullmatch(text)
    if not found:
        raise ValueError(f"--where must look like species=tiger, kind!=a,b or year>=2020, got {text!r}")
    column, relation, value = found.groups()
    if re.search(r"\s(and|or|&&?|\|\|?)\s.*[<>=]", value, re.IGNORECASE):
        raise ValueError(f"--where takes one condition, got {text!r}. Repeat it for more, or list values as kind=a,b")
    parts = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*))\s*(?:,|$)""", value)
    values = tuple("".join(part).strip() for part in (parts[:-1] or parts))
    ordered = NUMBER.fullmatch(values[0]) or re.fullmatch(DATE, values[0]) or spellings.clock(values[0]) >= 0
    if relation in ORDERS and not (ordered and len(values) == 1):
        raise ValueError(f"--where {text!r} must compare with a number, a date such as 2024-03-01, or a time of day")
    return Condition(text.strip(), column.strip("\"'`"), relation, values)
