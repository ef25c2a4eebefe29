"""Maps of spaces that are flat already."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Summary
from orbweb.core.space import Space
from orbweb.spaces import crs as systems
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.ground import BEYOND, Ground, diagonal
from orbweb.spaces.maps.sheet import Sheet

if TYPE_CHECKING:
    from shapely import Geometry

NUDGE = 1e-5  # of the diameter
STEPS = 200  # along the diagonal: a side that is straight in one CRS bends in another
ASTRAY = 1e-3  # of the diameter: a place that comes back further off than this was not on the map


class PlainSheet(Sheet):
    """The two axes of a flat space."""

    space: Flat

    def __init__(self, space: Flat) -> None:
        self.space = space
        self.nudge = NUDGE * float(np.ptp(space.chart.box(), axis=0).max())
        (west, south), (east, north) = space.chart.low, space.chart.high
        self.limits = west, south, east, north

    def to_xy(self, points: Array) -> Array:
        return self.space.chart.to_axes(points)

    def to_points(self, xy: Array) -> Array:
        return xy

    def embedded(self, points: Array) -> Array:
        return points / self.space.chart.stretch

    def metric(self, xy: Array) -> tuple[Array, Array]:
        return np.tile(1 / self.space.chart.stretch, (len(xy), 1)), np.ones(len(xy))

    def near(self, sources: Array, points: Array, reach: Array) -> Array:
        return np.ones(len(points), bool) if self.space.chart.periodic else super().near(sources, points, reach)

    def particles(self, field: Field, count: int) -> Summary:
        return self.space.chart.dust(field, count)


class GroundSheet(Sheet):
    """A region, whose points lie on the plane of its `ground`, in its own CRS or in another."""

    land: "Geometry"

    def __init__(self, space: Space, ground: Ground, whole: "Geometry", crs: str | None = None) -> None:
        """`whole` is the region in its own CRS."""
        import shapely

        self.space = space
        self.ground = ground
        self.crs = ground.crs
        self.world = ground.world
        self._other = None
        if crs is not None and not (ground.crs and systems.parsed(crs) == systems.parsed(ground.crs)):
            if ground.crs is None:
                raise ValueError("the region has no CRS, so it cannot be placed in another. Set its CRS")
            self._other = systems.parsed(crs)
            self.crs = self._other.to_wkt()
            self.world = systems.world_map(self._other)
            step = diagonal(np.reshape(whole.bounds, (2, 2))) / STEPS
            whole = self._moved(shapely.segmentize(whole, step), lambda xy: systems.moved(xy, ground.crs, crs))
        self.land = whole
        shapely.prepare(whole)
        if self.world:
            west, _, east, _ = whole.bounds
            if west < self.world.west or east > self.world.east:  # longitudes that run from 0 to 360, say
                self.world = replace(self.world, west=(west + east - self.world.turn) / 2)
            pole = min(self.world.pole, self.world.turn / 2)
            self.limits = -np.inf, -pole, np.inf, pole
        size = 1.0
        if self.crs is not None:
            system = systems.parsed(self.crs)
            size = system.axis_info[0].unit_conversion_factor / (ground.metres or 1)
            size *= systems.radius(system) if system.is_geographic else 1
            self.unit = 0.0 if system.is_geographic else size
        self.nudge = NUDGE * space.diameter / size

    def _moved(self, shape: "Geometry", move: Callable[[Array], Array]) -> "Geometry":
        import shapely

        moved = shapely.transform(shape, move)
        if not np.isfinite(moved.bounds).all():
            raise ValueError("that CRS cannot hold the whole region. Use another")
        moved = self.world.cut(np.array([moved]))[0] if self.world else moved
        return shapely.make_valid(moved, method="structure")

    def to_xy(self, points: Array) -> Array:
        xy = self.ground.from_plane(points)
        return xy if self._other is None else systems.moved(xy, self.ground.crs, self._other)

    def to_points(self, xy: Array) -> Array:
        own = xy if self._other is None else systems.moved(xy, self._other, self.ground.crs)
        return self.ground.to_plane(np.where(np.isfinite(own), own, BEYOND))

    def embedded(self, points: Array) -> Array:
        return points

    def metric(self, xy: Array) -> tuple[Array, Array]:
        if self.ground.local is None and self._other is None:
            return np.ones(xy.shape), np.ones(len(xy))
        return super().metric(xy)

    def holds(self, xy: Array) -> Array:
        if self.world:
            return np.abs(xy[:, 1]) <= self.limits[3]
        if self.ground.local is None and self._other is None:
            return super().holds(xy)
        return np.abs(self.to_xy(self.to_points(xy)) - xy).max(axis=1) < ASTRAY / NUDGE * self.nudge
