"""Records as a ZIP archive of one JSON document, NumPy arrays and Parquet tables."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.core.records import Entries

if TYPE_CHECKING:
    from pandas import DataFrame

HEADER = "model.json"
DEFLATED = 2**20  # bytes; a larger member is stored as it is, since measured values hardly shrink
# What a file may unpack to: a fixed amount, and a multiple of its own size. Real models stay far below.
ALLOWANCE, EXPANSION = 2**28, 100
CELL = 8  # bytes that a table's cell is taken to need


def write(path: Path, entries: Entries) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr(HEADER, json.dumps(_Encoder(file).encode(entries), allow_nan=False))


class _Encoder:
    """An array that several records share is stored once."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self.file = file
        self.arrays: dict[int, tuple[Array, str]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"$tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {name: self.encode(item) for name, item in value.items()}
        if isinstance(value, np.ndarray):
            return {"$array": self._array(value)}
        if sparse.issparse(value):
            matrix = sparse.csr_array(value)
            return {"$matrix": self.encode([matrix.data, matrix.indices, matrix.indptr, list(matrix.shape)])}
        if hasattr(value, "to_parquet"):
            return {"$table": self._table(value)}
        if hasattr(value, "wkb_hex"):
            return {"$wkb": value.wkb_hex}
        raise ValueError(f"{value!r} cannot be saved. Labels must be numbers, text, or tuples of those")

    def _store(self, suffix: str, data: bytes) -> str:
        name = f"{len(self.file.filelist)}.{suffix}"
        self.file.writestr(name, data, zipfile.ZIP_STORED if len(data) > DEFLATED else None)
        return name

    def _array(self, array: Array) -> str:
        if id(array) not in self.arrays:
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            self.arrays[id(array)] = array, self._store("npy", buffer.getvalue())
        return self.arrays[id(array)][1]

    def _table(self, table: "DataFrame") -> list[Any]:
        from orbweb.io.storable import storable

        index = table.index.to_frame(index=False)
        parts = (part.set_axis(range(part.shape[1]), axis=1) for part in (index, table.reset_index(drop=True)))
        files = [self._store("parquet", storable(part).rename(columns=str).to_parquet(index=False)) for part in parts]
        return [*files, self.encode(list(table.index.names)), self.encode(list(table.columns))]


class Members:
    """Reads the members of an archive of `size` bytes. Every use of one is charged against what it may unpack to."""

    def __init__(self, file: zipfile.ZipFile, size: int) -> None:
        self.file = file
        self.left = float(ALLOWANCE + EXPANSION * size)
        self._arrays: dict[str, Array] = {}

    def charge(self, size: float) -> None:
        self.left -= size
        if self.left < 0:
            raise ValueError("it claims far more data than a file of its size can hold")

    def _read(self, name: str) -> bytes:
        size = self.file.getinfo(name).file_size
        self.charge(size)
        with self.file.open(name) as member:
            return member.read(size)

    def header(self) -> Entries:
        header = json.loads(self._read(HEADER)) if HEADER in self.file.namelist() else {}
        return header if isinstance(header, dict) else {}

    def array(self, name: str) -> Array:
        if name in self._arrays:
            self.charge(self._arrays[name].nbytes)
            return self._arrays[name]
        data = self._read(name)
        stream = io.BytesIO(data)
        if np.lib.format.read_magic(stream) != (1, 0):
            raise ValueError(f"{name} is not a plain array")
        shape, _, kind = np.lib.format.read_array_header_1_0(stream)
        if kind.kind not in "biuf" or math.prod(shape) * kind.itemsize != len(data) - stream.tell():
            raise ValueError(f"{name} does not hold the numbers that it claims")
        self.charge(CELL * max(shape, default=0))  # an empty array may still claim very many rows
        self._arrays[name] = np.load(io.BytesIO(data), allow_pickle=False)
        return self._arrays[name]

    def matrix(self, data: Array, indices: Array, starts: Array, shape: list[int]) -> Sparse:
        self.charge(CELL * sum(shape))
        matrix = sparse.csr_array((data, indices, starts), tuple(shape))
        matrix.check_format()
        return matrix

    def _frame(self, name: str) -> "DataFrame":
        import pyarrow.compute
        import pyarrow.parquet

        data = self._read(name)
        layout = pyarrow.parquet.read_metadata(io.BytesIO(data))
        for group in map(layout.row_group, range(layout.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                self.charge(column.total_uncompressed_size + CELL * column.num_values)
        # A text that is stored once may stand in every row.
        paths = [layout.schema.column(i).path for i in range(layout.num_columns)]
        for column in pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=paths).read().columns:
            for chunk in column.chunks:
                if isinstance(chunk, pyarrow.DictionaryArray):
                    lengths = pyarrow.compute.binary_length(chunk.dictionary).take(chunk.indices)
                    self.charge(pyarrow.compute.sum(lengths).as_py() or 0)
        return pyarrow.parquet.ParquetFile(io.BytesIO(data)).read().to_pandas()

    def table(self, index: str, columns: str, levels: list[Any], names: list[Any]) -> "DataFrame":
        import pandas as pd

        labels = self._frame(index)
        if len(levels) > 1:
            rows = pd.MultiIndex.from_frame(labels, names=levels)
        else:
            rows = pd.Index(labels.iloc[:, 0]).rename(levels[0])
        return self._frame(columns).set_axis(names, axis=1).set_axis(rows) if names else pd.DataFrame(index=rows)

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        match value:
            case {"$float": text}:
                return float(text)
            case {"$tuple": items}:
                return tuple(self.decode(items))
            case {"$array": name}:
                return self.array(name)
            case {"$matrix": parts}:
                return self.matrix(*self.decode(parts))
            case {"$table": parts}:
                return self.table(*self.decode(parts))
            case {"$wkb": text}:
                import shapely

                return shapely.from_wkb(text)
        return {name: self.decode(item) for name, item in value.items()}
