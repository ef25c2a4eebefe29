"""Giving a user's columns types that a format can hold, without changing their values."""

from collections.abc import Callable

import pandas as pd

from orbweb.io.layout import NUMBER

Conversion = Callable[[pd.Series], pd.Series]


def converted(frame: pd.DataFrame, convert: Conversion) -> pd.DataFrame:
    """The frame with each column but the geometry converted."""
    frame = frame.copy(deep=False)
    for place, (_, column) in enumerate(list(frame.items())):
        if column.dtype.name != "geometry" and (new := convert(column)) is not column:
            frame.isetitem(place, new)
    return frame


def _spelled(column: pd.Series, spell: Callable[..., object] = str) -> pd.Series:
    """Cell by cell, since `Series.map` would pass whole numbers with gaps through floats."""
    cells = zip(column.astype(object), column.isna(), strict=True)
    return pd.Series([None if missing else spell(cell) for cell, missing in cells], column.index, object)


def _unmixed(column: pd.Series) -> pd.Series:
    mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith(("mixed", "unknown"))
    return _spelled(column) if mixed else column


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """With columns that mix types, as OSMnx's do, turned into text."""
    return converted(frame, _unmixed)


def as_text(value: object) -> object:
    """Keep a spreadsheet from running a cell as a formula, by the leading apostrophe that OWASP advises."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return value if NUMBER.fullmatch(value.strip()) else f"'{value}"
    return value


def defused(column: pd.Series) -> pd.Series:
    """With `as_text` applied to any text."""
    return _spelled(column, as_text) if column.dtype.kind in "OU" else column


def simple(column: pd.Series, digits: int, kept: tuple[str, ...] = ()) -> pd.Series:
    """As numbers, truth values, times or text, which is all that sheets and GIS layers have.

    Args:
        column: Of any type, Arrow's and pandas' own among them.
        digits: The most that the format keeps of a whole number. A column with a longer one becomes text.
        kept: Other kinds that the format has, as `pandas.api.types.infer_dtype` names them.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column)
    if kind == "integer":
        known = column.dropna()
        largest = max(-int(known.min()), int(known.max())) if len(known) else 0
        return column.astype("Int64") if largest < min(10**digits, 2**63) else _spelled(column)
    if kind == "floating":
        return column.astype(float)
    if kind == "boolean":
        return column.astype("boolean")
    if column.dtype.kind == "M" and kind != "date":
        return pd.to_datetime(column.astype(object)) if isinstance(column.dtype, pd.ArrowDtype) else column
    if kind == "string" or kind in kept:
        return column.astype(object).where(column.notna(), None)
    return _spelled(column, bytes.hex if kind == "bytes" else str)


def without_zone(column: pd.Series) -> pd.Series:
    """Times that have a zone as ISO 8601 text, which keeps both the clock and the offset."""
    return _spelled(column, pd.Timestamp.isoformat) if isinstance(column.dtype, pd.DatetimeTZDtype) else column
