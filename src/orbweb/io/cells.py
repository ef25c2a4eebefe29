"""From a table's cells to numbers and labels."""

from typing import Any

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.io.layout import is_number
from orbweb.io.tables import Table

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
CLOCK = r"(?:^|[ T])(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([AaPp])\.?[Mm]\.?)?(?:Z|[-+]\d\d:?\d\d)?$"
GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"


def _text(column: Any) -> Any:
    return column.astype("string[pyarrow]").fillna("").str.strip()


def is_numeric(column: Any) -> bool:
    """Whether most of a column's filled cells are numbers."""
    text = _text(column.head(500))
    filled = text[~text.str.lower().isin(MISSING)]
    return len(filled) > 0 and 2 * sum(map(is_number, filled)) >= len(filled)


def is_clock(column: Any) -> bool:
    return bool(_text(column.head(500)).str.extract(CLOCK)[0].notna().mean() > 0.5)


def decimal_mark(table: Table, columns: list[str]) -> str:
    """The decimal mark of these columns. Only values such as 1,234 leave it open."""
    text = [_text(table.head[name]) for name in columns if table.head[name].dtype.kind not in "iufb"]
    if not text:
        return "."
    cells = pd.concat(text).str.replace("−", "-").str.replace(r"[^-+\d.,]", "", regex=True)
    proof = {
        mark: (cells.str.contains(rf"\{mark}\d*$") & ~cells.str.fullmatch(GROUPED.format(rf"\{mark}", "x"))).sum()
        for mark in ".,"
    }
    commas = cells[cells.str.contains(",", regex=False)]
    if any(proof.values()) or not len(commas):
        return max(proof, key=proof.__getitem__)
    if table.decimal is None and not commas.str.contains(",.*,").any():
        raise ValueError(
            f"{table.path}, {table.noun} {commas.index[0]}: {commas.iloc[0]!r} could have a decimal comma or a "
            "thousands separator. Say which with --decimal , or --decimal ."
        )
    return "." if commas.str.contains(",.*,").any() else ","


def numeric(column: Any, decimal: str) -> Array:
    """A column as floats, with NaN for empty cells. Times of day become hours."""
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan)
    text = _text(column)
    if decimal == ".":
        try:
            return text.replace("", None).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        except ValueError:
            pass  # some cells are spelled another way
    thousands = "," if decimal == "." else "."
    clean = text.str.replace("−", "-").str.replace("°", "").str.strip()
    for _ in range(2):  # a match takes the digit that the next one starts with
        clean = clean.str.replace("(\\d)[ '\xa0\u202f](\\d{3})", r"\1\2", regex=True)
    grouped = clean.str.fullmatch(GROUPED.format(rf"\{thousands}", rf"\{decimal}"))
    clean = clean.mask(grouped, clean.str.replace(thousands, ""))
    stray = clean.str.contains(thousands, regex=False).to_numpy(bool)
    values = pd.to_numeric(clean.str.replace(decimal, "."), errors="coerce").to_numpy(float, na_value=np.nan).copy()
    values[stray] = np.nan
    if is_clock(column):
        parts = text.str.extract(CLOCK)
        hour, minute, second = (parts[i].astype(float).to_numpy() for i in range(3))
        hour = np.where(parts[3].isna(), hour, hour % 12 + 12 * parts[3].isin(["p", "P"]))
        values = np.where((hour <= 24) & (minute < 60), hour + minute / 60 + np.nan_to_num(second) / 3600, np.nan)
    bad = np.isnan(values) & ~text.str.lower().isin(MISSING).to_numpy(bool)
    if bad.any():
        reject(bad, f"column {str(column.name).strip()!r} must hold numbers", [repr(cell) for cell in text])
    return values


def labels(column: Any) -> Array:
    """A column as trimmed text, in which 7 and 7.0 are the same, with "" for empty cells."""
    return _text(column).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True).to_numpy(object)
