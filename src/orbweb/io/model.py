"""Saved models: a ZIP of JSON, NumPy arrays and Parquet tables. docs/format.md describes it."""

import io
import json
import zipfile
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

import orbweb
from orbweb.core.fields import Known
from orbweb.density import Density
from orbweb.io.staging import PathLike, existing, staged
from orbweb.saved import Saved

FORMAT, VERSION, HEADER = "orbweb-density", 2, "model.json"


def save(density: Density, path: PathLike) -> None:
    with staged() as stage, zipfile.ZipFile(stage(path), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        writer = _Writer(archive)
        root = writer.encode(density)
        header = {"format": FORMAT, "version": VERSION, "written_by": orbweb.__version__}
        archive.writestr(HEADER, json.dumps(header | {"objects": writer.objects, "root": root}, allow_nan=False))


def load(path: PathLike) -> Density:
    """Read a density that `Density.save` wrote. The file holds no code, and none is run."""
    try:
        with zipfile.ZipFile(existing(path)) as archive:
            header = json.loads(archive.read(HEADER)) if HEADER in archive.namelist() else {}
            if header.get("format") != FORMAT:
                raise ValueError(f"{path} is not an orbweb model")
            if header["version"] > VERSION:
                raise ValueError(
                    f"{path} has format version {header['version']}, which is newer than this orbweb's {VERSION}. "
                    "Upgrade orbweb"
                )
            density = _Reader(archive, header["objects"]).decode(header["root"])
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        if str(path) in str(error) and isinstance(error, ValueError):
            raise
        raise ValueError(f"{path} is not an orbweb model, or is truncated or damaged ({error!r})") from None
    if not isinstance(density, Density):
        raise ValueError(f"{path} is damaged: it holds no density")
    return density


class _Writer:
    """Objects and arrays are stored once, in a list in which each refers only to earlier ones."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.objects: list[Any] = []
        self.seen: dict[int, tuple[Any, int]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            items = [self.encode(item) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": {name: self.encode(item) for name, item in value.items()}}
        if id(value) not in self.seen:
            self.objects.append(self._describe(value))
            self.seen[id(value)] = value, len(self.objects) - 1
        return {"ref": self.seen[id(value)][1]}

    def _store(self, suffix: str, data: bytes) -> str:
        name = f"{len(self.archive.filelist)}.{suffix}"
        self.archive.writestr(name, data, zipfile.ZIP_STORED if len(data) > 2**20 else None)
        return name

    def _describe(self, value: Any) -> Any:
        if isinstance(value, Known):
            raise ValueError("a density made by from_function holds code, so it cannot be saved")
        if isinstance(value, Saved) and Saved.classes.get(type(value).__name__) is type(value):
            return {"class": type(value).__name__, "state": self.encode(value.__getstate__())}
        if sparse.issparse(value):
            matrix = sparse.csr_array(value)
            return {
                "sparse": self.encode([matrix.data, matrix.indices, matrix.indptr]),
                "shape": self.encode(matrix.shape),
            }
        if isinstance(value, np.ndarray) and value.dtype != object:
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"array": self._store("npy", buffer.getvalue())}
        if hasattr(value, "to_parquet"):
            from orbweb.io.output import storable

            index = storable(value.index.to_frame(index=False)).rename(columns=str)
            table = storable(value.reset_index(drop=True).set_axis(range(value.shape[1]), axis=1)).rename(columns=str)
            files = [self._store("parquet", part.to_parquet(index=False)) for part in (index, table)]
            return {"table": files, "names": self.encode([list(value.index.names), list(value.columns)])}
        if isinstance(value, np.ndarray) or hasattr(value, "wkb"):
            import shapely

            shapes = shapely.to_wkb(value, hex=True)
            return {"wkb": shapes if isinstance(shapes, str) else shapes.tolist()}
        raise ValueError(f"{value!r} cannot be saved. Labels must be numbers, text, or tuples of those")


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, objects: list[Any]) -> None:
        for name in orbweb.__all__:  # so that every class that may be named is known
            getattr(orbweb, name)
        self.archive = archive
        self.objects: list[Any] = []
        for description in objects:
            self.objects.append(self._build(description))

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind == "dict":
            return {name: self.decode(item) for name, item in content.items()}
        if kind == "ref":
            return self.objects[content]
        return float(content) if kind == "float" else tuple(self.decode(content))

    def _build(self, description: dict[str, Any]) -> Any:
        if "class" in description:
            made = object.__new__(Saved.classes[description["class"]])
            made.__setstate__(self.decode(description["state"]))
            return made
        if "sparse" in description:
            matrix = sparse.csr_array(tuple(self.decode(description["sparse"])), self.decode(description["shape"]))
            matrix.check_format()
            return matrix
        if "array" in description:
            return np.load(io.BytesIO(self.archive.read(description["array"])), allow_pickle=False)
        if "wkb" in description:
            return import_module("shapely").from_wkb(description["wkb"])
        import pandas as pd

        index, table = (pd.read_parquet(io.BytesIO(self.archive.read(name))) for name in description["table"])
        levels, columns = self.decode(description["names"])
        rows = (
            pd.MultiIndex.from_frame(index, names=levels)
            if len(levels) > 1
            else pd.Index(index.iloc[:, 0]).rename(levels[0])
        )
        return table.set_axis(columns, axis=1).set_axis(rows) if columns else pd.DataFrame(index=rows)
