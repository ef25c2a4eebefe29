"""Tables in files, read in chunks whose index says where each row stands in the file."""

import codecs
import csv
import gzip
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd

from orbweb.arrays import Array
from orbweb.data.partitions import ROWS
from orbweb.errors import RowsError
from orbweb.io.geometry import GIS, PARQUET, read_shapes
from orbweb.io.layout import find_header, find_separator, plain
from orbweb.io.staging import PathLike, existing, reading

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
HEAD = 300  # rows from which a layout is judged


def is_spatial(frame: Any) -> bool:
    return hasattr(type(frame), "crs")


class Table(ABC):
    path: Path
    noun = "row"  # what the index counts
    decimal: str | None = None  # the decimal mark to assume where the values leave it open
    spatial = False
    units: Mapping[str, str] = MappingProxyType({})  # each column's unit, where the file states one
    phases: Mapping[str, str] = MappingProxyType({})  # of an EBSD map: each phase's Laue group

    @abstractmethod
    def chunks(self, columns: list[str] | None = None) -> Iterator[Any]:
        """DataFrames with at least those columns."""

    def explained(self, convert: Callable[..., Array], rows: Any, *arguments: Any) -> Array:
        """Call a function of some rows, so that its errors name their place in the file."""
        try:
            return convert(rows, *arguments)
        except RowsError as error:
            raise ValueError(f"{self.path}: {error.describe(rows.index, self.noun)}") from None

    @cached_property
    def head(self) -> Any:
        return next(self.chunks(), pd.DataFrame()).head(5000)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.head.columns if not (self.spatial and name == self.head.geometry.name)]


class Loaded(Table):
    def __init__(self, path: Path, frame: Any, noun: str) -> None:
        self.path, self.frame, self.noun, self.spatial = path, frame, noun, is_spatial(frame)

    def chunks(self, columns: list[str] | None = None) -> Iterator[Any]:
        yield self.frame


class Parquet(Table):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.path = path
        with reading(path, "Parquet"):
            self.files = sorted(pyarrow.parquet.ParquetDataset(path).files)
            self.spatial = b"geo" in (pyarrow.parquet.read_schema(self.files[0]).metadata or {})

    @cached_property
    def pieces(self) -> list[tuple[str, list[int], int]]:
        """Runs of row groups that can be read apart: the file, the groups, and the first row's number."""
        import pyarrow.parquet

        pieces: list[tuple[str, list[int], int]] = []
        row = 1
        for file in self.files:
            layout = pyarrow.parquet.read_metadata(file)
            for group in range(layout.num_row_groups):
                if not group or row + layout.row_group(group).num_rows - pieces[-1][2] > ROWS:
                    pieces.append((file, [], row))
                pieces[-1][1].append(group)
                row += layout.row_group(group).num_rows
        return pieces

    def shared(self) -> "Parquet":
        """The same table by its full path and with nothing loaded, to send to workers."""
        return Parquet(self.path.resolve())

    def read(self, piece: tuple[str, list[int], int], columns: list[str] | None) -> Iterator[Any]:
        import pyarrow.parquet

        file, groups, row = piece
        with reading(file, "Parquet"):
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(ROWS, groups, columns):
                yield batch.to_pandas(ignore_metadata=True).set_axis(pd.RangeIndex(row, row + len(batch)))
                row += len(batch)

    def chunks(self, columns: list[str] | None = None) -> Iterator[Any]:
        for piece in self.pieces:
            yield from self.read(piece, columns)


class Text(Table):
    """Delimited text. Every cell is read as the text that it is."""

    noun = "line"

    def __init__(self, path: Path, known: Collection[str], encoding: str | None, headless: bool) -> None:
        from bs4 import UnicodeDammit

        self.path = path
        with reading(path, "a table"), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            start = file.read(2**20) + file.readline(2**20)
            start += file.read(len(start) % 2 * start.startswith(codecs.BOM_UTF16_LE))  # the rest of its newline
            self.encoding = (
                encoding or UnicodeDammit(start, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"
            )
            lines = re.split(r"\r\n|\r|\n", start.decode(self.encoding).lstrip("\ufeff"), maxsplit=HEAD)[:HEAD]
        self.separator = find_separator([line for line in lines if line.strip() and not line.lstrip().startswith("#")])
        rows = [self._cells(line) for line in lines]
        self.skip, self.names = find_header(rows, known, headless, [line.lstrip().startswith("#") for line in lines])
        above = [row for row in rows[: self.skip] if any(row)]
        if self.separator == "," and self.names == ["1", "2"] and above and plain(above[-1][0]) in known:
            self.separator, self.names = ";", above[-1][:1]  # one column, with decimal commas
        self.decimal = "," if self.separator == ";" else None

    def _cells(self, line: str) -> list[str]:
        line = line.strip(" ").lstrip("#").strip(" ")
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])]

    def chunks(self, columns: list[str] | None = None) -> Iterator[Any]:
        spare = [f"\0{i}" for i in range(2)]  # so that a row with too many cells is seen, not cut short
        with reading(self.path, "a table"), warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            reader = pd.read_csv(
                self.path,
                sep=r"\s+" if self.separator == " " else self.separator,
                encoding=self.encoding,
                compression="gzip" if self.path.suffix.lower() == ".gz" else None,
                skiprows=self.skip,
                names=self.names + spare,
                index_col=False,
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=ROWS,
            )
            for chunk in reader:
                chunk.index += self.skip + 1
                chunk = chunk[~chunk.iloc[:, 0].str.startswith("# ")]
                if (over := chunk[spare].ne("").any(axis=1)).any():
                    raise ValueError(f"line {over.idxmax()} has more cells than the header")
                yield without_empty_rows(chunk.drop(columns=spare))


def without_empty_rows(frame: Any) -> Any:
    suspects = frame.index[frame.iloc[:, 0].str.strip() == ""]
    if not len(suspects):
        return frame
    blank = frame.loc[suspects].apply(lambda column: column.str.strip() == "").all(axis=1)
    return frame.drop(suspects[blank])


def open_table(
    path: PathLike,
    known: Collection[str],
    layer: str | None = None,
    encoding: str | None = None,
    headless: bool = False,
) -> Table:
    """Open a table by its suffix. `layer` picks a GIS layer or a sheet."""
    found = existing(path)
    suffix = found.suffix.lower()
    if suffix in PARQUET or found.is_dir() and suffix not in GIS:
        table = Parquet(found)
        if not table.spatial:
            return table
    if suffix in GIS + PARQUET:
        frame = read_shapes(found, layer, 0)
        return Loaded(found, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), "feature")
    try:
        return _sheet(found, known, layer, headless) if suffix in EXCEL else Text(found, known, encoding, headless)
    except ValueError as error:
        raise ValueError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _sheet(path: Path, known: Collection[str], name: str | None, headless: bool) -> Table:
    with reading(path, "a workbook"):
        book = pd.read_excel(path, None, header=None, engine="calamine", dtype=str, na_filter=False)
    sheets = [title for title, sheet in book.items() if sheet.size and name in (None, title)]
    marked = [title for title in sheets if book[title].head(HEAD).map(plain).isin(list(known)).any(axis=None)]
    if len(marked or sheets) != 1:
        raise ValueError(f"it has the sheets {', '.join(map(str, book))}. Choose one with data, with --events-layer")
    sheet = book[(marked or sheets)[0]]
    rows = [[cell.strip() for cell in row] for row in sheet.head(HEAD).to_numpy().tolist()]
    skip, names = find_header(rows, known, headless, [False] * len(rows))
    frame = sheet.set_axis(names, axis=1).set_axis(sheet.index + 1).iloc[skip:]
    return Loaded(path, without_empty_rows(frame), "row")
