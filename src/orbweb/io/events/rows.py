"""The rows of one chunk on their way to being events, with an account of those that are left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.errors import RowsError, reject
from orbweb.io.cells import MISSING, bare_numbers, numeric, text_of
from orbweb.io.events import units
from orbweb.io.events.meanings import Meaning
from orbweb.io.events.survey import Survey

EMPTY = "with an empty coordinate"
CODED = "with a code for a missing value"


@dataclass
class Tally:
    """What became of some rows. `moved` is the furthest that an event was snapped, on a space that snaps."""

    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    moved: float | None = None
    remarks: list[str] = field(default_factory=list)
    calms: Counter[str] = field(default_factory=Counter)  # for each category

    @property
    def used(self) -> int:
        return self.rows - self.left_out.total()

    def __add__(self, other: Tally) -> Tally:
        moved = max((gap for gap in (self.moved, other.moved) if gap is not None), default=None)
        return Tally(
            self.rows + other.rows,
            self.left_out + other.left_out,
            self.categories + other.categories,
            moved,
            self.remarks + other.remarks,
            self.calms + other.calms,
        )


@dataclass(frozen=True)
class Column:
    """How the cells of one column become numbers.

    Attributes:
        words: Cells, in lower case, that are codes for a missing value.
        codes: Numbers that are.
        unit: That of its bare numbers, or "" if they are taken as they are.
        turn: A whole turn, in the unit of the result.
        parts: The columns with its minutes and its seconds.
        hemisphere: The column with its N or S, or its E or W.
    """

    name: str
    meaning: Meaning
    decimal: str
    words: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    unit: str = ""
    turn: float = 360
    parts: tuple[str, ...] = ()
    hemisphere: str | None = None

    @property
    def companions(self) -> list[str]:
        return [*self.parts, *filter(None, [self.hemisphere])]

    @classmethod
    def of(
        cls,
        survey: Survey,
        name: str,
        meaning: Meaning,
        decimal: str,
        codes: Sequence[float] = (),
        unit: str = "",
        turn: float = 360,
    ) -> Column:
        """With the user's codes as well as those that are given."""
        return cls(name, meaning, decimal, survey.settings.codes, (*survey.numeric_codes, *codes), unit, turn)

    def parse(self, cells: pd.Series) -> tuple[Array, Array]:
        """The values, which are NaN where there is none, and which of those cells hold a code."""
        bare = bare_numbers(cells, self.decimal)
        reject(np.isinf(bare), f"column {self.name.strip()!r} must hold finite numbers", bare)
        coded = pd.Series(bare).isin(self.codes).to_numpy(copy=True)
        values = units.converted(np.where(coded, np.nan, bare), self.unit, self.turn)
        others = np.flatnonzero(np.isnan(bare))
        if len(others):
            kind, distinct = pd.factorize(text_of(cells.iloc[others]))
            spelled = np.array([self.meaning.spelled(cell) for cell in distinct], float)
            is_code = distinct.str.lower().isin(self.words)
            bad = np.zeros(len(cells), bool)
            bad[others] = (np.isnan(spelled) & ~is_code & ~distinct.str.lower().isin(MISSING))[kind]
            if bad.any():
                cause = f"column {self.name.strip()!r} must hold {self.meaning.example}"
                advice = "If that is a code for no value, give it with --missing"
                reject(bad, cause, [repr(cell) for cell in text_of(cells)], advice)
            values[others] = np.where(is_code, np.nan, spelled * (self.turn / self.meaning.turn))[kind]
            coded[others] = is_code[kind]
        return values, coded


class Rows:
    """A chunk. `kept` holds the positions in it of the rows that are still in play."""

    def __init__(self, chunk: pd.DataFrame) -> None:
        self.chunk = chunk
        self.kept = np.arange(len(chunk))
        self.tally = Tally(len(chunk))
        self.gone: dict[str, list[Array]] = {}  # the positions of the others, by reason

    def cells(self, name: str) -> pd.Series:
        return self.chunk[name] if len(self.kept) == len(self.chunk) else self.chunk[name].iloc[self.kept]

    @contextmanager
    def explaining(self, path: Path, noun: str) -> Iterator[None]:
        """Within it, errors about the rows in play name the file's own lines."""
        try:
            yield
        except RowsError as error:
            raise ValueError(f"{path}: {error.describe(self.chunk.index[self.kept], noun)}") from None

    def leave_out(self, bad: Array, reason: str) -> Array:
        """Count and drop some of the rows in play. Returns which stay, to select from what was read of them."""
        if bad.any():
            self.tally.left_out[reason] += int(bad.sum())
            self.gone.setdefault(reason, []).append(self.kept[bad])
            self.kept = self.kept[~bad]
        return ~bad

    def _whole(self, column: Column) -> tuple[Array, Array]:
        """`Column.parse`, with what its companions add."""
        values, coded = column.parse(self.cells(column.name))
        for place, name in enumerate(column.parts, 1):
            part = np.abs(numeric(self.cells(name), column.decimal))
            coded |= (part > 60) & np.isin(part, units.CODES)
            reject((part > 60) & ~coded, f"column {name.strip()!r} must stay under 60", part)
            values = np.where(coded, np.nan, values + np.copysign(part / 60**place, values))
        if column.hemisphere:
            letters = text_of(self.cells(column.hemisphere)).str.lower()
            values = np.where(letters.isin(["s", "w"]), -np.abs(values), values)
            values = np.where(letters.isin(["n", "s", "e", "w"]), values, np.nan)
        return values, coded

    def numbers(self, columns: Sequence[Column]) -> Array:
        """The values of some columns, side by side. Rows that lack one are left out."""
        parsed = [self._whole(column) for column in columns]
        values = np.column_stack([values for values, _ in parsed])
        lacking = np.any([np.isnan(values) for values, _ in parsed], axis=0)
        if not lacking.any():
            return values
        stay = self.leave_out(np.any([coded for _, coded in parsed], axis=0), CODED)
        return values[stay][self.leave_out(lacking[stay], EMPTY)]
