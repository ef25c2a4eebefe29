"""Spheres: the globe, the sky, and directions or axes in any dimension."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.cells import MOST_CELLS, Cells
from orbweb.core.fields import Field, Summary
from orbweb.core.records import Entries, Record
from orbweb.errors import OutOfReach, numbers, reject, whole
from orbweb.filters import Filter
from orbweb.spaces.crs import to_lonlat
from orbweb.spaces.ground import coordinates
from orbweb.spaces.maps.extents import WHOLE, extents_of
from orbweb.spaces.maps.globe import LONLAT, Body, GlobeSheet
from orbweb.spaces.maps.mosaic import Mosaic
from orbweb.spaces.maps.raster import Raster
from orbweb.spaces.round.base import Round
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.round.coordinates import RoundCoordinates
from orbweb.spaces.round.plane import GlobeSmoothed

if TYPE_CHECKING:
    from pandas import DataFrame

WORLD = (-180.0, -90.0, 180.0, 90.0), (180, 360)  # the bounds and the shape of cells of one degree
MOST_DIMENSIONS = 400  # a little above, the area of the unit sphere is too small for a float


def lonlat(*, lon: ArrayLike, lat: ArrayLike) -> Array:
    """Unit vectors from longitudes and latitudes in degrees.

    Examples:
        >>> import orbweb as ow
        >>> ow.lonlat(lon=[90], lat=[0]).round(3)
        array([[0., 1., 0.]])
    """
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


class LonLat(RoundCoordinates):
    def read(self, points: Array) -> Array:
        return np.column_stack(degrees(points))

    def place(self, readings: Array) -> Array:
        return self.chart.to_points(np.radians(np.column_stack([90 - readings[:, 1], readings[:, 0]])))


class Sphere(Round):
    """The unit sphere of dimension `dim`. Points are unit vectors with shape `(n, dim + 1)`.

    If `axial`, a vector and its opposite are the same point, as for fractures and fibres.

    Examples:
        >>> import orbweb as ow
        >>> quakes = ow.lonlat(lon=[142, 143, -72], lat=[38, 39, -35])
        >>> density = ow.estimate(ow.Sphere(), quakes, ow.Heat(0.1))
        >>> density.pdf(quakes).round(1)
        array([10.5, 10.5,  5.3])
    """

    def __init__(self, dim: int = 2, axial: bool = False) -> None:
        if dim == 1:
            raise ValueError("a sphere needs dim of at least 2. For dimension 1, use Circle")
        if whole(dim, "dim", 2) > MOST_DIMENSIONS:
            raise OutOfReach(f"a sphere may have at most {MOST_DIMENSIONS} dimensions, got {dim:,}. Reduce them first")
        identity = np.eye(dim + 1)
        self.axial = bool(axial)
        super().__init__(RoundChart(dim, np.array([identity, -identity] if axial else [identity])))

    def record(self) -> Entries:
        return {"dim": self.dim, "axial": self.axial}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record.whole("dim"), record.value("axial", bool))

    def check(self, points: Any) -> Array:
        if hasattr(points, "geometry") and self.dim == 2:
            xy = coordinates(points, None)
            crs = getattr(points.geometry, "crs", None)
            lon, lat = (to_lonlat(xy, crs) if crs else xy).T
            return lonlat(lon=lon, lat=lat)
        return self._unit_vectors(points, "Give unit vectors; orbweb.lonlat(lon=, lat=) makes them from degrees")

    @cached_property
    def coordinates(self) -> RoundCoordinates:
        return LonLat(self.chart) if self.dim == 2 else RoundCoordinates(self.chart)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        if self.dim == 2 and not self.axial:
            return GlobeSmoothed(self, self.chart, summary, g)
        return super().smooth(summary, g, rough)

    def sheet(self, crs: str | None = None) -> GlobeSheet | None:
        """The 2-sphere as a map, by default in longitude and latitude."""
        return GlobeSheet(self, Body(1, 1), LONLAT, crs or LONLAT) if self.dim == 2 else None

    def cells(self, field: Field, resolution: float | None) -> Cells:
        """By default, split where a degree is too wide. If too fine for the whole sphere, only where the mass is."""
        sheet = self.sheet()
        if sheet and resolution is None and field.scale < np.radians(1):
            return Mosaic(sheet, [Raster(sheet, *WORLD)], field)
        if sheet and resolution is not None and 2 * (np.pi / resolution) ** 2 > MOST_CELLS:
            return Mosaic.over(sheet, [each.bounds for each in extents_of(sheet, field, WHOLE)], field, resolution)
        return super().cells(field, resolution)

    def _edges(self, field: Field, resolution: float | None) -> list[Array]:
        edges = super()._edges(field, resolution)
        if self.dim == 2:  # an even count puts an edge on the date line
            edges[1] = np.linspace(0, 2 * np.pi, len(edges[1]) // 2 * 2 + 1)
        return edges

    def _label(self, low: Array, high: Array) -> "DataFrame":
        if self.dim != 2:
            return super()._label(low, high)
        import geopandas
        import shapely

        (north, west), (south, east) = (np.round(np.degrees(corner.T), 10) for corner in (low, high))
        west, east = (side - 360 * (west >= 180) for side in (west, east))
        table = {"lon": (west + east) / 2, "lat": 90 - (north + south) / 2}
        return geopandas.GeoDataFrame(table, geometry=shapely.box(west, 90 - south, east, 90 - north), crs=4326)

    def __repr__(self) -> str:
        return f"Sphere({self.dim}{', axial=True' if self.axial else ''})"
