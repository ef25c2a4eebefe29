"""Tables in files, read in chunks whose index says where each row stands in the file."""

import csv
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pandas as pd

from orbweb.arrays import Array
from orbweb.data.partitions import ROWS
from orbweb.errors import RowsError
from orbweb.io import ebsd
from orbweb.io.geometry import GIS, is_parquet, read_shapes
from orbweb.io.layout import HEAD, find_header, find_separator, is_number, plain
from orbweb.io.parquet import nullable, partitions, with_keys
from orbweb.io.sheets import EXCEL, read_sheet
from orbweb.io.staging import PathLike, existing, reading
from orbweb.io.text import encoding_of, open_text

JUDGED = 5000  # rows that are enough to tell what a column holds
REMARK = r"#+(?:\s*$|\s+[^\W\d]+\b)"  # a # and then a word, where an id would have a number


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
        """The first rows, from which the columns are judged. They may span many small files."""
        parts = []
        wanted = JUDGED
        for chunk in self.chunks():
            parts.append(chunk.head(wanted))
            wanted -= len(parts[-1])
            if not wanted:
                break
        return pd.concat(parts) if parts else pd.DataFrame()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.head.columns if not (self.spatial and name == self.head.geometry.name)]


class Loaded(Table):
    def __init__(self, path: Path, frame: Any, noun: str) -> None:
        self.path = path
        self.frame = frame
        self.noun = noun
        self.spatial = is_spatial(frame)

    def chunks(self, columns: list[str] | None = None) -> Iterator[Any]:
        yield self.frame


class Parquet(Table):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.path = path
        with reading(path, "Parquet"):
            self.keys = partitions(path)
            self.files = self.keys.index.tolist()
            schemas = [pyarrow.parquet.read_schema(file) for file in self.files]
        self.spatial = b"geo" in (schemas[0].metadata or {})
        self.names = list(dict.fromkeys([*(name for schema in schemas for name in schema.names), *self.keys]))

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

    def shared(self) -> Parquet:
        """The same table by its full path and with nothing loaded, to send to workers."""
        return Parquet(self.path.resolve())

    def read(self, piece: tuple[str, list[int], int], columns: list[str] | None) -> Iterator[Any]:
        import pyarrow.parquet

        file, groups, row = piece
        with reading(file, "Parquet"):
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(ROWS, groups, columns):
                frame = batch.to_pandas(ignore_metadata=True, types_mapper=nullable)
                frame = with_keys(frame.set_axis(pd.RangeIndex(row, row + len(batch))), self.keys, file)
                yield frame.reindex(columns=columns or self.names)  # files may differ in their columns
                row += len(batch)

    def chunks(self, columns: list[str] | None = None) -> Iterator[Any]:
        for piece in self.pieces:
            yield from self.read(piece, columns)


class Text(Table):
    """Delimited text. Every cell is read as the text that it is."""

    noun = "line"

    def __init__(self, path: Path, known: Collection[str], encoding: str | None, headless: bool) -> None:
        self.path = path
        with reading(path, "a table"):
            self.encoding = encoding or encoding_of(path)
            with open_text(path, self.encoding) as file:
                lines = [line.lstrip("\ufeff").rstrip("\n") for line in islice(file, HEAD)]
        if any("\0" in line for line in lines):
            raise ValueError("it is not text, or is UTF-16 with no byte-order mark. Name its encoding with --encoding")
        comments = [line.lstrip().startswith("#") for line in lines]
        if all(comment or not line.strip() for line, comment in zip(lines, comments, strict=True)):
            comments = [False] * len(lines)  # every id starts with #
        body = [line for line, comment in zip(lines, comments, strict=True) if line.strip() and not comment]
        self.separator = find_separator(body)
        rows = [self._cells(line) for line in lines]
        header = find_header(rows, known, headless, comments)
        self.skip = header.skip
        self.names = header.names
        self.units = header.units
        above = [row for row in rows[: self.skip] if any(row)]
        if self.separator == "," and self.names == ["1", "2"] and above and plain(above[-1][0]) in known:
            self.separator = ";"  # one column, with decimal commas
            self.names = above[-1][:1]
        self.decimal = "," if self.separator == ";" else None
        self.has_numbers = any(is_number(cell) for row in rows[self.skip :] for cell in row[1:])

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
                chunk = self._without_comments(chunk)
                if (over := chunk[spare].ne("").any(axis=1)).any():
                    raise ValueError(f"line {over.idxmax()} has more cells than the header")
                yield without_empty_rows(chunk.drop(columns=spare))

    def _without_comments(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """Below the header, a line that starts with # is data unless it reads as a remark."""
        marked = chunk[chunk.iloc[:, 0].str.startswith("#")]
        if not len(marked):
            return chunk
        first = marked.iloc[:, 0]
        if self.separator == " ":
            return chunk.drop(marked.index[first.str.fullmatch("#+")])
        value = r"\d" if self.has_numbers else r"\S"
        has_values = marked.iloc[:, 1:].apply(lambda column: column.str.contains(value)).any(axis=1)
        return chunk.drop(marked.index[first.astype(object).str.match(REMARK) & ~has_values])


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
    if is_parquet(found):
        table = Parquet(found)
        if not table.spatial:
            return table
    if suffix in GIS or is_parquet(found):
        frame = read_shapes(found, layer, 0)
        return Loaded(found, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), "feature")
    if suffix in ebsd.READERS:
        return _scan(found, encoding)
    try:
        return _sheet(found, known, layer, headless) if suffix in EXCEL else Text(found, known, encoding, headless)
    except ValueError as error:
        raise ValueError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _scan(path: Path, encoding: str | None) -> Table:
    with reading(path, "an EBSD map"):
        scan = ebsd.READERS[path.suffix.lower()](path, encoding or encoding_of(path))
    table = Loaded(path, scan.pixels, "line")
    table.units = scan.units
    table.phases = scan.phases
    return table


def _sheet(path: Path, known: Collection[str], name: str | None, headless: bool) -> Table:
    frame, units = read_sheet(path, known, name, headless)
    table = Loaded(path, frame, "row")
    table.units = units
    return table
