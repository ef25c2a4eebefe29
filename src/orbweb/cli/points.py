"""From the numbers or geometry in a table's columns to points in the form that a space takes."""

from typing import Any

import numpy as np
import pandas as pd

import orbweb as ow
from orbweb.arrays import Array
from orbweb.cli import columns as names
from orbweb.cli.options import Options
from orbweb.errors import reject
from orbweb.io.cells import numeric
from orbweb.io.layout import plain


def nodes(space: Any, values: Array, column: str) -> Any:
    if getattr(space, "labels", None) is None:
        return numeric(pd.Series(values, name=column), ".")
    spelled = {str(label): label for label in space.labels}
    return [spelled.get(value, value) for value in values]


def rotations(angles: Any, degrees: bool) -> Any:
    from scipy.spatial.transform import Rotation

    reject(~np.isfinite(angles).all(axis=1), "angles must be finite")
    return Rotation.from_euler("ZXZ", angles, degrees=degrees) if len(angles) else np.zeros((0, 3, 3))


def shapes(space: Any, geometry: Any, options: Options) -> Any:
    crs = _given_crs(options)
    if isinstance(space, ow.Sphere) and not (crs or geometry.crs):
        raise ValueError(f"{options.events} has no CRS. Give it with --crs")
    return geometry.set_crs(crs, allow_override=True) if crs else geometry


def on_sphere(pairs: Array, first: str, options: Options) -> Array:
    """`first` is the name of the first column."""
    if (crs := _given_crs(options)) is not None:
        lon, lat = _transformed(pairs, crs, "EPSG:4326").T
        return ow.lonlat(lon=lon, lat=lat)
    lon, lat = np.degrees(pairs.T) if names.unit_of(first) == "radians" else pairs.T
    return ow.lonlat(lon=90 - lon, lat=-lat) if plain(first) in names.TREND else ow.lonlat(lon=lon, lat=lat)


def on_ground(space: Any, pairs: Array, first: str, options: Options) -> Array:
    crs, target = _given_crs(options), space.ground.crs
    if crs is None and plain(first) in names.LON:
        if target is None:
            raise ValueError(
                f"the events are in longitude and latitude, but {options.on or 'the space'} has no CRS, "
                "so true lengths are unknown. Give that file a CRS"
            )
        latitude, crs = pairs[:, 1], "EPSG:4326"
        reject(np.abs(latitude) > 90, "latitudes must lie between -90 and 90", latitude, "Are the columns swapped?")
    if crs is None or target is None:
        return pairs
    moved = _transformed(pairs, crs, target)
    return np.where(np.isfinite(moved), moved, 1e12)  # a place outside the projection is simply too far


def _transformed(pairs: Array, source: Any, target: Any) -> Array:
    import pyproj

    return np.column_stack(pyproj.Transformer.from_crs(source, target, always_xy=True).transform(*pairs.T))


def _given_crs(options: Options) -> Any:
    if options.crs is None:
        return None
    import pyproj

    try:
        return pyproj.CRS.from_user_input(options.crs)
    except pyproj.exceptions.CRSError:
        raise ValueError(f"--crs {options.crs!r} is not a known CRS. Try one like EPSG:4326") from None
