"""Workbooks, whose cells store numbers, dates and times as well as text."""

import datetime
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path

import pandas as pd

from orbweb.io.layout import HEAD, find_header, is_number, plain
from orbweb.io.staging import reading

EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
EXACT = 2**53  # a cell stores whole numbers exactly up to this


def read_sheet(
    path: Path, known: Collection[str], name: str | None, headless: bool
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows of the sheet with data, indexed by their numbers, and the columns' units."""
    with reading(path, "a workbook"):
        book = pd.read_excel(path, None, header=None, engine="calamine", dtype=object, na_filter=False)
    sheets = [title for title, sheet in book.items() if sheet.size and name in (None, title)]
    marked = [title for title in sheets if book[title].head(HEAD).map(plain).isin(list(known)).any(axis=None)]
    if len(marked or sheets) != 1:
        raise ValueError(f"it has the sheets {', '.join(map(str, book))}. Choose one with data, with --events-layer")
    sheet = book[(marked or sheets)[0]]
    rows = [[str(cell).strip() for cell in row] for row in sheet.head(HEAD).to_numpy().tolist()]
    header = find_header(rows, known, headless, [False] * len(rows))
    cells = sheet.set_axis(header.names, axis=1).set_axis(sheet.index + 1).iloc[header.skip :]
    cells = cells[~cells.map(_is_blank).all(axis=1)]
    typed = any(isinstance(cell, str) and is_number(cell) and not cell.isdigit() for cell in cells.to_numpy().flat)
    return pd.DataFrame({name: _column(cells[name], typed) for name in cells}), header.units


def _is_blank(cell: object) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _column(cells: pd.Series, typed: bool) -> pd.Series:
    """Numbers if every filled cell stores one, and otherwise text.

    `typed` says that the sheet has numbers typed as text, so that its decimal mark may be a comma.
    """
    filled = [cell for cell in cells if not _is_blank(cell)]
    if filled and all(type(cell) in (int, float) for cell in filled):
        whole = all(type(cell) is int and abs(cell) <= EXACT for cell in filled)
        values = [None if isinstance(cell, str) else cell for cell in cells]
        return pd.Series(values, cells.index, dtype="Int64" if whole else float)
    timed = any(isinstance(cell, datetime.datetime) and cell.time() != datetime.time() for cell in filled)
    return pd.Series([_spelled(cell, typed, timed) for cell in cells], cells.index, dtype=str)


def _spelled(cell: object, typed: bool, timed: bool) -> str:
    """A cell as text that has one reading. In a column that is not `timed`, a date has no midnight added."""
    if isinstance(cell, float) and typed:  # 1.234 becomes 1234e-3, which is the same under either decimal mark
        sign, digits, exponent = Decimal(repr(cell)).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    if isinstance(cell, datetime.date):
        moment = pd.Timestamp(cell)
        return str(moment if timed else moment.date())
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
