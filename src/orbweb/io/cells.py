"""From a table's cells to numbers and labels."""

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.io.layout import is_number
from orbweb.io.tables import Table

# What publishers and spreadsheets write for no value. MM is that of NOAA's buoys, and M that of airports' reports.
MISSING = [
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "nd", "n.d.", "no data"),
    *("missing", "unknown", "mm", "m", "-", "--", "---", "–", "—", ".", "?", "\\n"),
    *("#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!", "99:99"),
]
GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"
GLANCE = 500  # cells from which a column's kind is judged


def stored_as_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iufb"


def text_of(column: pd.Series) -> pd.Series:
    """A column as trimmed text, with "" for empty cells."""
    return column.astype("string[pyarrow]").fillna("").str.strip()


def filled(column: pd.Series) -> list[str]:
    """The first few cells that hold a value."""
    text = text_of(column)
    return text[~text.str.lower().isin(MISSING)].head(GLANCE).tolist()


def is_numeric(column: pd.Series) -> bool:
    """Whether most of a column's filled cells are numbers."""
    cells = filled(column.head(10 * GLANCE))
    return len(cells) > 0 and 2 * sum(map(is_number, cells)) >= len(cells)


def decimal_mark(table: Table, columns: list[str]) -> str:
    """The decimal mark of these columns. Only values such as 1,234 leave it open."""
    text = [text_of(table.head[name]) for name in columns if not stored_as_numbers(table.head[name])]
    if not text:
        return "."
    cells = pd.concat(text).str.replace("−", "-").str.replace(r"[^-+\d.,]", "", regex=True)
    cells = cells[cells.str.contains(r"\d")]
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


def bare_numbers(column: pd.Series, decimal: str) -> Array:
    """A column as floats, with NaN for every cell that is not simply a number."""
    if stored_as_numbers(column):
        return column.to_numpy(float, na_value=np.nan)
    text = text_of(column)
    if decimal == ".":
        try:
            return text.replace("", None).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        except ValueError:
            pass  # some cells are spelled another way
    thousands = "," if decimal == "." else "."
    clean = text.str.replace("−", "-").str.removesuffix("°").str.strip()
    for _ in range(2):  # a match takes the digit that the next one starts with
        clean = clean.str.replace("(\\d)[ '’\xa0\u202f](\\d{3})", r"\1\2", regex=True)
    grouped = clean.str.fullmatch(GROUPED.format(rf"\{thousands}", rf"\{decimal}"))
    clean = clean.mask(grouped, clean.str.replace(thousands, ""))
    stray = clean.str.contains(thousands, regex=False).to_numpy(bool)
    values = pd.to_numeric(clean.str.replace(decimal, "."), errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(stray, np.nan, values)


def numeric(column: pd.Series, decimal: str) -> Array:
    """A column as floats, with NaN for empty cells. Any other cell that is not a number is an error."""
    values = bare_numbers(column, decimal)
    if np.isnan(values).any():
        text = text_of(column)
        bad = np.isnan(values) & ~text.str.lower().isin(MISSING).to_numpy(bool)
        if bad.any():
            reject(bad, f"column {str(column.name).strip()!r} must hold numbers", [repr(cell) for cell in text])
    return values


def labels(column: pd.Series) -> Array:
    """A column as trimmed text, in which 7 and 7.0 are the same, with "" for empty cells."""
    return text_of(column).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True).to_numpy(object)
