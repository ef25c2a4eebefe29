"""Coordinate reference systems: from a user's coordinates to true lengths on the ground."""

from functools import cached_property
from typing import Any

import numpy as np

from orbweb.arrays import Array, extent
from orbweb.errors import FarError, numbers, plural, reject
from orbweb.saved import Saved

DISTORTION = 0.005  # a projection whose lengths are further off than this is not trusted


def coordinates(points: Any, crs: str | None) -> Array:
    """x and y from an array, shapely points or a GeoSeries, moved to `crs` if they carry another."""
    import shapely

    if hasattr(points, "geometry"):
        series = points.geometry
        points = (series.to_crs(crs) if crs and getattr(series, "crs", None) else series).to_numpy()
    elif isinstance(points, shapely.Geometry):
        points = shapely.get_parts(points)
    first: Any = points.flat[:1] if isinstance(points, np.ndarray) else points[:1] if isinstance(points, list) else ()
    if len(first) and (first[0] is None or isinstance(first[0], shapely.Geometry)):
        shapes = np.asarray(points, object)
        reject(shapely.is_missing(shapes) | shapely.is_empty(shapes), "events must not have empty geometry")
        single = (shapely.get_dimensions(shapes) == 0) & (shapely.get_num_geometries(shapes) == 1)
        if not single.all():
            reject(~single, "each event must be one point", [shape.geom_type for shape in shapes])
        points = shapely.get_coordinates(shapes)
    return numbers(points, "points", 2)


def shapes_and_table(source: Any) -> tuple[Array, Any, str | None]:
    """The geometries, the other columns and the CRS of a GeoDataFrame, a GeoSeries or shapely objects."""
    import geopandas
    import pandas as pd
    import shapely

    if isinstance(source, shapely.Geometry):
        source = [source]
    if not hasattr(source, "geometry"):
        try:
            shapes = [s if s is None or isinstance(s, shapely.Geometry) else shapely.LineString(s) for s in source]
        except (TypeError, ValueError, shapely.errors.GEOSException):
            raise ValueError(
                f"expected a GeoDataFrame, a GeoSeries or shapely geometries, got {type(source).__name__}. "
                "For a file, use from_file"
            ) from None
        source = geopandas.GeoSeries(shapes)
    series = source.geometry
    table = (
        pd.DataFrame(source.select_dtypes(exclude="geometry")) if source.ndim == 2 else pd.DataFrame(index=series.index)
    )
    return series.to_numpy(), table.copy(), series.crs.to_wkt() if getattr(series, "crs", None) else None


def _to_degrees(crs: Any) -> Any:
    import pyproj

    return pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform


class Ground(Saved):
    """A CRS, and a local equal-area plane in metres if that CRS does not keep lengths."""

    crs: str | None
    local: str | None
    metres: float | None  # in one unit of length

    def __init__(self, crs: Any, xy: Array) -> None:
        self.crs, self.local, self.unit, self.metres = self._survey(crs, xy) if crs else (None, None, "unit", None)

    @staticmethod
    def _survey(name: Any, xy: Array) -> tuple[str, str | None, str, float]:
        import pyproj

        try:
            crs: Any = pyproj.CRS.from_user_input(name)
        except pyproj.exceptions.CRSError:
            raise ValueError(f"{name!r} is not a known CRS") from None
        unit, metres = crs.axis_info[0].unit_name, crs.axis_info[0].unit_conversion_factor
        if crs.geodetic_crs is None:
            return crs.to_wkt(), None, unit, metres
        if crs.is_geographic and (np.abs(xy[:, 1]).max() > 90 or np.abs(xy[:, 0]).max() > 360):
            raise ValueError(
                f"the CRS ({crs.name}) says longitude and latitude, but the coordinates reach "
                f"{np.abs(xy).max():g}. Set the right CRS, or swap x and y"
            )
        to_degrees = _to_degrees(crs)
        some = xy[:: max(1, len(xy) // 200)]
        lon, lat = to_degrees(*some.T)
        if not np.isfinite([lon, lat]).all():
            raise ValueError(f"the coordinates lie outside their CRS ({crs.name}). Set the right CRS")
        if not crs.is_geographic:
            steps = [crs.get_geod().inv(lon, lat, *to_degrees(*(some + step).T))[2] for step in np.eye(2)]
            if np.abs(np.array(steps) / metres - 1).max() < DISTORTION:
                return crs.to_wkt(), None, unit, metres
        middle = np.degrees(np.angle(np.exp(1j * np.radians(lon)).mean())), np.mean(lat)
        from pyproj.crs.coordinate_operation import LambertAzimuthalEqualAreaConversion as Azimuthal

        local = pyproj.crs.ProjectedCRS(Azimuthal(*np.round(middle[::-1], 4)), geodetic_crs=crs.geodetic_crs)
        return crs.to_wkt(), local.to_wkt(), "metre", 1.0

    @cached_property
    def _transformer(self) -> Any:
        import pyproj

        return pyproj.Transformer.from_crs(self.crs, self.local, always_xy=True)

    def to_plane(self, xy: Array) -> Array:
        """Coordinates in which lengths are true. Those that the CRS cannot hold land very far away."""
        if self.local is None:
            return xy
        plane = np.column_stack(self._transformer.transform(*xy.reshape(-1, 2).T))
        return np.where(np.isfinite(plane), plane, 4e7).reshape(xy.shape)

    def from_plane(self, xy: Array) -> Array:
        if self.local is None:
            return xy
        return np.column_stack(self._transformer.transform(*xy.reshape(-1, 2).T, direction="INVERSE")).reshape(xy.shape)

    def lengths(self, segments: Array) -> Array:
        """The true length of segments with shape (n, 2, 2) in the CRS."""
        if self.local is None:
            return np.hypot(*(segments[:, 1] - segments[:, 0]).T)
        import pyproj

        crs: Any = pyproj.CRS(self.crs)
        to_degrees = _to_degrees(crs)
        return np.atleast_1d(crs.get_geod().inv(*to_degrees(*segments[:, 0].T), *to_degrees(*segments[:, 1].T))[2])


def diagonal(points: Array) -> float:
    least, most = extent(points)
    return float(np.linalg.norm(most - least))


def refuse_far(distance: Array, limit: float, what: str, unit: str, remedy: str = "") -> None:
    """Refuse points that lie further than `limit` from `what`, naming their rows and distances."""
    rows = np.flatnonzero(distance > limit)
    if len(rows):
        raise FarError(
            rows,
            f"{len(rows):,} of {len(distance):,} points lie more than {limit:.4g} {plural(unit)} {what}",
            [f"{gap:.4g} away" for gap in distance[rows[:5]]],
            f"Check their units and the order of their coordinates{remedy and ', or '}{remedy}",
        )
