"""Coordinate reference systems: from a user's coordinates to true lengths on the ground."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array, extent
from orbweb.errors import FarError, numbers, plural, reject
from orbweb.frozen import Frozen
from orbweb.spaces import crs as systems
from orbweb.spaces.dateline import AT_POLE, WorldMap

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

DISTORTION = 0.005  # a projection whose lengths are further off than this is not trusted
BEYOND = 1e12  # stands for a coordinate that a CRS cannot hold, so that the point is simply too far
OFF_PLANE = 4e7  # metres: the same on a local plane, whose rim is 13,000 km from its middle
SURVEYED = 200  # about how many places a projection is tried at


def coordinates(points: Any, crs: str | None) -> Array:
    """x and y from an array, shapely points or a GeoSeries, moved to `crs` if they carry another."""
    import shapely

    own = None
    if hasattr(points, "geometry"):
        own = getattr(points.geometry, "crs", None)
        points = points.geometry.to_numpy()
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
    xy = numbers(points, "points", 2)
    if not (crs and own):
        return xy
    xy = systems.moved(xy, own, crs)
    return np.where(np.isfinite(xy), xy, BEYOND)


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
        except TypeError, ValueError, shapely.errors.GEOSException:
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


class Ground(Frozen):
    """A CRS, and a local equal-area plane in metres if that CRS does not keep lengths."""

    crs: str | None
    local: str | None
    metres: float | None  # in one unit of length

    def __init__(self, crs: Any, xy: Array) -> None:
        self.crs, self.local, self.unit, self.metres = _survey(crs, xy) if crs else (None, None, "unit", None)

    @cached_property
    def _system(self) -> "CRS":
        return systems.parsed(self.crs)

    @cached_property
    def _projection(self) -> "Transformer":
        return systems.transformer(systems.geographic(self._system), self.local)

    @cached_property
    def world(self) -> WorldMap | None:
        """The whole map in the CRS, if its two edges are one meridian and that could matter."""
        return systems.world_map(self._system) if self.local else None

    def to_plane(self, xy: Array) -> Array:
        """Coordinates in which lengths are true. Those that the CRS cannot hold land very far away."""
        if self.local is None:
            return xy
        plane = np.column_stack(self._projection.transform(*systems.to_degrees(xy.reshape(-1, 2), self._system).T))
        return np.where(np.isfinite(plane), plane, OFF_PLANE).reshape(xy.shape)

    def from_plane(self, xy: Array) -> Array:
        if self.local is None:
            return xy
        x, y = xy.reshape(-1, 2).T
        degrees = np.column_stack(self._projection.transform(x, y, direction="INVERSE"))
        return systems.from_degrees(degrees, self._system).reshape(xy.shape)

    def centred(self, xy: Array) -> Ground:
        """With its local plane around these points of the CRS."""
        return self._with(local=_plane_around(systems.to_degrees(xy, self._system), self._system))

    def sheet(self, points: Array) -> Ground:
        """The ground in whose CRS to draw these points of the plane: the plane's own, if the map would tear them."""
        torn = self.world is not None and np.ptp(self.from_plane(points)[:, 0]) > self.world.turn / 2
        return self._with(crs=self.local, local=None) if torn else self

    def lengths(self, segments: Array) -> Array:
        """The true length of segments with shape (n, 2, 2) in the CRS."""
        if self.local is None:
            return np.hypot(*(segments[:, 1] - segments[:, 0]).T)
        return _geodesics(segments[:, 0], segments[:, 1], self._system)

    def continuous(self, segments: Array) -> Array:
        """Segments with no jump at the date line: what lies before it is moved one turn back, off the map."""
        x = segments[..., 0]
        if self.world is None or not x.size or np.ptp(x) <= (half := self.world.turn / 2):
            return segments
        ordered = np.sort(x, axis=None)
        widest = np.diff(ordered).argmax()
        # Lines that go most of the way round cannot all be kept together, but each segment can.
        back = x > ordered[widest] if ordered[widest + 1] - ordered[widest] > half else x - x[:, ::-1] > half
        return np.stack([x - self.world.turn * back, segments[..., 1]], axis=-1)

    def on_map(self, xy: Array) -> Array:
        """Points of `continuous` segments, back on the map."""
        if self.world is None:
            return xy
        return np.column_stack([xy[:, 0] + self.world.turn * (xy[:, 0] < self.world.west), xy[:, 1]])

    def cut(self, lines: Array) -> Array:
        """Shapely lines along `continuous` segments, back on the map, and in pieces if they cross its edge."""
        import shapely

        if self.world is None or shapely.total_bounds(lines)[0] >= self.world.west:
            return lines
        return self.world.cut(lines)


def _geodesics(start: Array, end: Array, crs: "CRS") -> Array:
    geod = crs.get_geod()
    assert geod is not None
    return np.atleast_1d(geod.inv(*systems.to_degrees(start, crs).T, *systems.to_degrees(end, crs).T)[2])


def _survey(name: object, xy: Array) -> tuple[str, str | None, str, float]:
    """The CRS, the local plane if one is needed, the unit of length, and the metres in that unit."""
    crs = systems.parsed(name)
    metres = crs.axis_info[0].unit_conversion_factor
    unit = "metre" if metres == 1 else crs.axis_info[0].unit_name
    if crs.geodetic_crs is None:
        return crs.to_wkt(), None, unit, metres
    if crs.is_geocentric:
        raise ValueError(f"the CRS ({crs.name}) has three axes from the body's centre. Project the data to a map")
    scale = systems.degrees_per_unit(crs)
    if scale is not None and (np.abs(xy * scale).max(axis=0) > np.array([360, 90]) + 360 * AT_POLE).any():
        raise ValueError(
            f"the CRS ({crs.name}) says longitude and latitude, but the coordinates reach "
            f"{np.abs(xy).max():g}. Set the right CRS, or swap x and y"
        )
    some = xy[:: max(1, len(xy) // SURVEYED)]
    degrees = systems.to_degrees(some, crs)
    if not np.isfinite(degrees).all():
        raise ValueError(f"the coordinates lie outside their CRS ({crs.name}). Set the right CRS")
    if crs.is_projected:
        steps = np.array([_geodesics(some, some + step, crs) for step in np.eye(2)])
        world = systems.world_map(crs)
        across_edge = world is not None and np.ptp(xy[:, 0]) > world.turn / 2
        if np.abs(steps / metres - 1).max() < DISTORTION and not across_edge:
            return crs.to_wkt(), None, unit, metres
    return crs.to_wkt(), _plane_around(degrees, crs), "metre", 1.0


def _plane_around(degrees: Array, crs: "CRS") -> str:
    from pyproj.crs import ProjectedCRS
    from pyproj.crs.coordinate_operation import LambertAzimuthalEqualAreaConversion

    lon, lat = np.radians(degrees.T)
    outward = (np.cos(lat) * np.exp(1j * lon)).mean()
    middle = np.degrees([np.arctan2(np.sin(lat).mean(), abs(outward)), np.angle(outward)])
    plane = LambertAzimuthalEqualAreaConversion(*np.round(middle, 4))
    return ProjectedCRS(plane, geodetic_crs=systems.geographic(crs)).to_wkt()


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
