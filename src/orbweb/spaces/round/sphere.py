"""Spheres: the globe, the sky, and directions or axes in any dimension."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import numbers, reject, whole
from orbweb.spaces.round.base import Round

EARTH_RADIUS = 6_371_008.8  # metres, the IUGG mean


def lonlat(*, lon: Any, lat: Any) -> Array:
    """Unit vectors from longitudes and latitudes in degrees."""
    lon, lat = numbers(lon, "lon", 1)[:, 0], numbers(lat, "lat", 1)[:, 0]
    if len(lon) != len(lat):
        raise ValueError(f"lon has {len(lon)} values and lat has {len(lat)}")
    reject(np.abs(lat) > 90, "latitudes must lie between -90 and 90", lat, "Are lon and lat swapped?")
    reject(np.abs(lon) > 720, "longitudes must be in degrees", lon)
    lon, lat = np.radians(lon), np.radians(lat)
    ring = np.cos(lat)
    return np.column_stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)])


def degrees(points: Array) -> tuple[Array, Array]:
    """The longitude, from -180 to 180, and the latitude of unit vectors."""
    x, y, z = points.T
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


class Sphere(Round):
    """The unit sphere of dimension `dim`. Points are unit vectors with shape `(n, dim + 1)`.

    If `axial`, a vector and its opposite are the same point, as for fractures and fibres.
    """

    def __init__(self, dim: int = 2, axial: bool = False) -> None:
        if dim == 1:
            raise ValueError("a sphere needs dim of at least 2. For dimension 1, use Circle")
        identity = np.eye(whole(dim, "dim", 2) + 1)
        self.axial = bool(axial)
        super().__init__(dim, np.array([identity, -identity] if axial else [identity]))

    def check(self, points: Any) -> Array:
        if hasattr(points, "geometry") and self.dim == 2:
            from orbweb.spaces.ground import coordinates

            lon, lat = coordinates(points, "EPSG:4326").T
            return lonlat(lon=lon, lat=lat)
        return self.unit_vectors(points, "Give unit vectors; orbweb.lonlat(lon=, lat=) makes them from degrees")

    def readings(self, points: Array) -> Array | None:
        return np.column_stack(degrees(points)) if self.dim == 2 else None

    def from_readings(self, readings: Array) -> Array:
        return self.unchart(np.radians(np.column_stack([90 - readings[:, 1], readings[:, 0]])))

    def _edges(self, field: Any, resolution: float | None) -> list[Array]:
        edges = super()._edges(field, resolution)
        if self.dim == 2:  # an even count puts an edge on the date line
            edges[1] = np.linspace(0, 2 * np.pi, len(edges[1]) // 2 * 2 + 1)
        return edges

    def label(self, low: Array, high: Array) -> Any:
        if self.dim != 2:
            return super().label(low, high)
        import geopandas
        import shapely

        (north, west), (south, east) = (np.round(np.degrees(corner.T), 10) for corner in (low, high))
        west, east = (side - 360 * (west >= 180) for side in (west, east))
        table = {"lon": (west + east) / 2, "lat": 90 - (north + south) / 2}
        return geopandas.GeoDataFrame(table, geometry=shapely.box(west, 90 - south, east, 90 - north), crs=4326)

    def __repr__(self) -> str:
        return f"Sphere({self.dim}{', axial=True' if self.axial else ''})"
