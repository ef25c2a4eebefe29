"""Writing a Shapefile, whose parts must agree and whose table holds less than other formats do."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from orbweb.io.storable import storable
from orbweb.io.writers.layers import CUT_SHORT, as_layer, count_features, write_layer

SIDECARS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx", ".idm", ".ind", ".shp.xml")
DIGITS = 17  # of a whole number: GDAL reads a field wider than 18 as floats, and a sign takes one place
TEXT_BYTES = 254
PLAIN = (1e-3, 1e22)  # the sizes of which GDAL's 24 places, 15 of them decimals, keep at least 12 digits
BLOCK = 32  # bytes in the head of a .dbf, and in each field's description after it
WIDTH_AT = 16  # the byte of that description that gives the field's width


def why_no_shapefile(table: pd.DataFrame) -> str | None:
    for name, column in storable(table).items():
        texts = column.dropna().unique() if pd.api.types.infer_dtype(column) == "string" else ()
        if any(len(text.encode()) > TEXT_BYTES for text in texts):
            return f"a Shapefile holds {TEXT_BYTES} bytes in a cell, and column {name!r} has longer text"
    return None


def write_shapefile(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    frame = as_layer(chunks, digits=DIGITS)
    table = frame.drop(columns="geometry")
    if reason := why_no_shapefile(table):
        raise ValueError(f"{reason}. Write .gpkg")
    write_layer(frame, path.with_suffix(".shp"), "ESRI Shapefile")
    path.with_suffix(".shp").replace(path)  # GDAL spells the suffix in lower case, whatever it is given
    if frame.crs and not _text(path.with_suffix(".prj")).endswith("]") or _text(path.with_suffix(".cpg")) != "UTF-8":
        raise OSError(f"its CRS or its encoding is missing, or {CUT_SHORT}")
    _keep_digits(table, path.with_suffix(".dbf"))


def _text(path: Path) -> str:
    return path.read_text("latin-1").strip() if path.exists() else ""


def _keep_digits(table: pd.DataFrame, dbf: Path) -> None:
    """Respell small and huge numbers with an exponent. A density per square metre of sea would round to 0."""
    content = bytearray(dbf.read_bytes())
    rows, start, width = struct.unpack("<4xIHH", content[:12].ljust(12, b"\xff"))
    fields = max(len(table.columns), 1)  # GDAL adds one to a table that has none
    if rows != len(table) or start != BLOCK * (fields + 1) + 1 or len(content) < start + rows * width:
        raise OSError(CUT_SHORT)
    records = np.frombuffer(content, "S1", rows * width, start).reshape(rows, width)
    offset = 1  # after the mark of a deleted row
    for place, (_, column) in enumerate(table.items(), 1):
        size = content[BLOCK * place + WIDTH_AT]
        if column.dtype.kind == "f":
            values = column.to_numpy()
            lossy = np.isfinite(values) & (values != 0) & ((abs(values) < PLAIN[0]) | (abs(values) > PLAIN[1]))
            spelled = np.array([b"%*.16e" % (size, value) for value in values[lossy].tolist()], f"S{size}")
            records[lossy, offset : offset + size] = spelled.view("S1").reshape(-1, size)
        offset += size
    dbf.write_bytes(content)


def count_shapefile(path: Path) -> int:
    for part in (path, path.with_suffix(".shx")):
        with part.open("rb") as file:
            file.seek(24)  # to the file's own size, in words of two bytes
            if 2 * int.from_bytes(file.read(4), "big") != part.stat().st_size:
                raise OSError(CUT_SHORT)
    return count_features(path)
