"""The files of a Parquet data set, and the columns that their folders' names hold."""

import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
INTEGER = r"0|-?[1-9]\d{0,17}"  # fits 64 bits, and is written back as it was read


def nullable(kind: object) -> pd.api.extensions.ExtensionDtype | None:
    """The pandas type that holds an Arrow integer or boolean exactly, with its nulls. For `types_mapper`."""
    import pyarrow

    if pyarrow.types.is_integer(kind):
        return pd.api.types.pandas_dtype(str(kind).replace("u", "U").replace("int", "Int"))
    return pd.BooleanDtype() if pyarrow.types.is_boolean(kind) else None


def partitions(path: Path) -> pd.DataFrame:
    """One row for each file, indexed by its path, with a column for each `key=value` in the folders below `path`."""
    import pyarrow.dataset

    files = sorted(pyarrow.dataset.dataset(path, format="parquet").files, key=_in_counting_order)
    if not files:
        raise ValueError("the folder is empty")
    keys = pd.DataFrame([_keys(Path(file).relative_to(path)) for file in files], index=files, dtype="string")
    keys = keys.replace(HIVE_NULL, pd.NA)
    return keys.astype({name: "Int64" for name in keys if keys[name].dropna().str.fullmatch(INTEGER).all()})


def with_keys(frame: pd.DataFrame, keys: pd.DataFrame, file: str) -> pd.DataFrame:
    """Some rows of a file, with the columns that its folders hold."""
    row = np.full(len(frame), keys.index.get_loc(file))
    return frame.assign(**{name: keys[name].array.take(row) for name in keys if name not in frame})


def _keys(file: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    return {unquote(key): unquote(value) for key, value in pairs}


def _in_counting_order(file: str) -> list[str | int]:
    """So that part-2 comes before part-10."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"(\d+)", file))]
