"""Writing plain tables: delimited text, Excel and Parquet."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from orbweb.errors import OutOfReach
from orbweb.io.storable import as_text, converted, defused, simple, without_zone
from orbweb.io.tables import is_spatial

EXCEL_ROWS = 2**20 - 1  # under the header
EXCEL_DIGITS = 15
EXCEL_CHARACTERS = 32_767  # in one cell


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.to_wkt(rounding_precision=-1) if is_spatial(frame) else frame


def write_text(chunks: Iterator[pd.DataFrame], path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(chunks):
            safe = _flat(converted(chunk, defused)).rename(columns=as_text)
            safe.to_csv(file, sep=separator, index=False, header=not number)


def write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow.parquet

    first = next(chunks)
    if is_spatial(first):
        pd.concat([first, *chunks]).to_parquet(path, index=False)
        return
    schema = pyarrow.Schema.from_pandas(first, preserve_index=False)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for chunk in chain([first], chunks):
            writer.write_table(pyarrow.Table.from_pandas(chunk, schema, preserve_index=False))


def count_parquet(path: Path) -> int:
    import pyarrow.parquet

    return pyarrow.parquet.read_metadata(path).num_rows


def _for_excel(column: pd.Series) -> pd.Series:
    column = without_zone(simple(column, EXCEL_DIGITS, kept=("date",)))
    if pd.api.types.infer_dtype(column) == "string" and column.str.len().max() > EXCEL_CHARACTERS:
        raise OutOfReach(f"a sheet's cell holds {EXCEL_CHARACTERS:,} characters, and some have more. Write CSV")
    return column


def write_excel(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    frames = []
    for chunk in chunks:
        frames.append(chunk)
        if sum(map(len, frames)) > EXCEL_ROWS:
            raise OutOfReach(f"a sheet holds {EXCEL_ROWS:,} rows, and there are more. Write CSV or Parquet")
    frame = converted(_flat(pd.concat(frames, ignore_index=True)), _for_excel)
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter", engine_kwargs={"options": options}) as book:
        sheet = book.book.add_worksheet("density")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None)
        frame.to_excel(book, sheet_name="density", index=False)
    path.write_bytes(content.getbuffer())
