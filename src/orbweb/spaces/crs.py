"""What a coordinate reference system says about its coordinates, on the Earth or on any other body."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.spaces.dateline import WorldMap

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

EARTH_RADIUS = 6_371_008.8  # metres, the IUGG mean
SAME_BODY = 0.01  # the Earth's ellipsoids are within 0.2% of that radius, and Venus is 5% smaller


def parsed(name: object) -> CRS:
    import pyproj

    try:
        return pyproj.CRS.from_user_input(name)
    except pyproj.exceptions.CRSError:
        raise ValueError(f"{name!r} is not a known CRS") from None


def on_earth(name: object) -> bool:
    crs = parsed(name)
    if crs.geodetic_crs is None or crs.ellipsoid is None:
        return False
    return abs(crs.ellipsoid.semi_major_metre / EARTH_RADIUS - 1) < SAME_BODY


def radius(name: object) -> float:
    """The mean radius in metres of the body that a CRS is on."""
    ellipsoid = _tied(parsed(name)).ellipsoid
    assert ellipsoid is not None
    return EARTH_RADIUS if on_earth(name) else (2 * ellipsoid.semi_major_metre + ellipsoid.semi_minor_metre) / 3


def _tied(crs: CRS) -> CRS:
    if crs.geodetic_crs is None:
        raise ValueError(f"the CRS ({crs.name}) is a local grid, so its points have no longitude and latitude")
    return crs.geodetic_crs


def degrees_per_unit(crs: CRS) -> Array | None:
    """For x and for y, if they are longitude and latitude. It is negative for longitudes that grow westward."""
    if crs.geodetic_crs is None or crs.is_projected or crs.is_geocentric or crs.is_derived:
        return None
    westward = any(axis.direction == "west" for axis in crs.axis_info)
    return np.round(np.degrees(crs.axis_info[0].unit_conversion_factor), 12) * np.array([-1 if westward else 1, 1])


@lru_cache(maxsize=32)
def geographic(crs: CRS) -> CRS:
    """Degrees east and north on the same datum. A CRS's own geodetic CRS may count in grads, or westward."""
    import pyproj

    return pyproj.crs.GeographicCRS(datum=_tied(crs).datum)


@lru_cache(maxsize=32)
def transformer(source: CRS | str, target: CRS | str) -> Transformer:
    import pyproj

    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise ValueError(
            f"points in the CRS {parsed(source).name!r} cannot be placed in {parsed(target).name!r}, "
            "since the two are not tied to the same body. Set the right CRS"
        ) from None


def to_degrees(xy: Array, crs: CRS) -> Array:
    """Longitude and latitude on the CRS's own datum."""
    if (scale := degrees_per_unit(crs)) is not None:
        return xy * scale
    return np.column_stack(transformer(crs, geographic(crs)).transform(*xy.T))


def from_degrees(degrees: Array, crs: CRS) -> Array:
    if (scale := degrees_per_unit(crs)) is not None:
        return degrees / scale
    return np.column_stack(transformer(geographic(crs), crs).transform(*degrees.T))


def to_lonlat(xy: Array, name: object) -> Array:
    """Degrees east and north: in WGS 84 on the Earth, and elsewhere on the CRS's own body."""
    return moved(xy, name, "EPSG:4326") if on_earth(name) else to_degrees(xy, parsed(name))


def moved(xy: Array, source: object, target: object) -> Array:
    """Coordinates in another CRS. Those that it cannot hold become infinite."""
    source, target = parsed(source), parsed(target)
    if source.equals(target, ignore_axis_order=True) and not source.is_projected or source == target:
        return xy
    if source.geodetic_crs is None and target.geodetic_crs is None:  # formats respell the names of local grids
        return xy * (source.axis_info[0].unit_conversion_factor / target.axis_info[0].unit_conversion_factor)
    elsewhere = source.geodetic_crs and target.geodetic_crs and not on_earth(source)
    if elsewhere and abs(radius(source) / radius(target) - 1) < SAME_BODY:
        return from_degrees(to_degrees(xy, source), target)
    return np.column_stack(transformer(source, target).transform(*xy.T))


def world_map(crs: CRS) -> WorldMap | None:
    """The map of the whole body, if x depends on longitude alone, as in degrees or in Mercator."""
    if (scale := degrees_per_unit(crs)) is not None:
        return WorldMap(-180 / scale[1], 360 / scale[1], 90 / scale[1])
    longitudes = np.arange(-175.0, 180, 10)
    low, high, polar = (
        from_degrees(np.column_stack(np.broadcast_arrays(longitudes, lat)), crs) for lat in (0.0, 50.0, 90.0)
    )
    if not (np.isfinite([low, high]).all() and np.allclose(low[:, 0], high[:, 0])):
        return None
    turn = float(len(longitudes) * np.median(np.abs(np.diff(low[:, 0]))))
    return WorldMap(-turn / 2, turn, float(abs(polar[0, 1])))
