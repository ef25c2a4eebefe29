"""Writing GIS layers, and reading them back: GDAL can stop short without a word."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from orbweb.columns import making_room
from orbweb.io.storable import converted, simple
from orbweb.io.tables import is_spatial
from orbweb.spaces.crs import on_earth
from orbweb.spaces.dateline import WorldMap

INT64_DIGITS = 19
JSON_DIGITS = 18  # GDAL reads a longer number back as a float
CUT_SHORT = "it was cut short. Is the disk full?"


@contextmanager
def _gdal() -> Iterator[None]:
    import pyogrio.errors

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided|Column names longer|Normalized/laundered")
            warnings.filterwarnings("ignore", "Non-conformant content for record|NaN of Infinity")
            warnings.filterwarnings("ignore", "Field .* created as String field|Value .* not successfully written")
            yield
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error)) from None


def as_layer(
    chunks: Iterator[pd.DataFrame], reserved: tuple[str, ...] = (), digits: int = INT64_DIGITS
) -> pd.DataFrame:
    """One table with one geometry, simple types, and names that differ in more than their case."""
    first = next(chunks)
    if not is_spatial(first):
        raise ValueError("a GIS layer needs geometry, and this table has none. Write .csv, .tsv, .parquet or .xlsx")
    frame = pd.concat([first, *chunks], ignore_index=True)
    shapes = frame.geometry.array
    table = pd.DataFrame(frame.drop(columns=frame.geometry.name))
    for name in table.columns[table.dtypes == "geometry"]:
        table[name] = frame[name].to_wkt(rounding_precision=-1)
    table = converted(making_room(table, ("geometry", *reserved), among_themselves=True), lambda x: simple(x, digits))
    return type(frame)(table, geometry=shapes)


def _layer_name(path: Path) -> str:
    """The file's stem, but for those few that a GeoPackage refuses."""
    refused = path.suffix.lower() == ".gpkg" and re.match(r"gpkg|\W", path.stem)
    return f"layer_{path.stem}" if refused else path.stem


def write_layer(frame: pd.DataFrame, path: Path, driver: str, **options: str) -> None:
    with _gdal():
        frame.to_file(path, driver=driver, layer=_layer_name(path), index=False, layer_options=options)


def count_features(path: Path) -> int:
    """By reading each one."""
    import pyogrio

    try:
        with _gdal():
            rows = pyogrio.read_dataframe(
                path, layer=_layer_name(path), read_geometry=False, columns=[], fid_as_index=True
            )
    except OSError as error:
        raise OSError(CUT_SHORT) from error
    return len(rows)


def write_geopackage(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    write_layer(as_layer(chunks, reserved=("fid", "geom")), path, "GPKG", OVERWRITE="YES")


def count_geopackage(path: Path) -> int:
    """GDAL builds the spatial index last, and does not say if that fails."""
    import pyogrio

    with _gdal():
        if not pyogrio.read_info(path, layer=_layer_name(path))["capabilities"]["fast_spatial_filter"]:
            raise OSError(CUT_SHORT)
    return count_features(path)


def write_flatgeobuf(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    write_layer(as_layer(chunks), path, "FlatGeobuf", SPATIAL_INDEX="NO")  # the index would sort the rows by place


def why_no_geojson(crs: object) -> str | None:
    if crs and on_earth(crs):
        return None
    cause = "are in a CRS that is not tied to the Earth" if crs else "have no CRS"
    return f"GeoJSON holds longitude and latitude on Earth, and these coordinates {cause}. Write .gpkg or .fgb"


def write_geojson(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    """As RFC 7946 has it: in WGS 84, cut at the date line, with outer rings anticlockwise and no `crs` member."""
    import shapely

    frame = as_layer(chunks, digits=JSON_DIGITS)
    if reason := why_no_geojson(frame.crs):
        raise ValueError(reason)
    shapes = frame.geometry.to_crs("OGC:CRS84").to_numpy()
    if not np.isfinite(shapely.get_coordinates(shapes)).all():
        raise ValueError(f"some coordinates lie outside their CRS ({frame.crs.name}), so GeoJSON cannot hold them")
    table = pd.DataFrame(frame.drop(columns="geometry"))
    write_layer(type(frame)(table, geometry=shapely.orient_polygons(WorldMap().cut(shapes))), path, "GeoJSON")


def count_geojson(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 16))
        if not re.search(rb"\]\s*\}\s*$", file.read()):
            raise OSError(CUT_SHORT)
    return count_features(path)
