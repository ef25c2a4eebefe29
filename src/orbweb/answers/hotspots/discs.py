"""Hotspots on a map: discs, less what lies outside the region or in a stronger hotspot."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.hotspots.balls import Ball, Balls, Extent
from orbweb.answers.hotspots.labels import labels, mapped
from orbweb.answers.hotspots.places import Place
from orbweb.answers.hotspots.solids import RoundBalls, SurfaceBalls
from orbweb.arrays import Array
from orbweb.data.naming import Naming
from orbweb.spaces.crs import moved
from orbweb.spaces.dateline import WorldMap
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.maps.globe import GlobeSheet
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.surface import outline
from orbweb.spaces.surface.region import Region

if TYPE_CHECKING:
    from pandas import DataFrame
    from shapely import Geometry

SIDES = 256  # of a disc's polygon, whose area is then the disc's within 0.01%
TORN = 20  # a side this many times the usual one has jumped across the edge of the map
TURN = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
CIRCLE = np.column_stack([np.cos(TURN), np.sin(TURN)])


@dataclass(kw_only=True)
class Disc(Ball):
    """Events are counted by its `polygon`, which is in the coordinates that `flat` gives."""

    polygon: "Geometry"
    flat: Callable[[Array], Array]

    def holds(self, points: Array) -> Array:
        import shapely

        return shapely.intersects_xy(self.polygon, self.flat(points))


class Discs(Balls):
    @abstractmethod
    def flat(self, points: Array) -> Array:
        """Points on the plane in which polygons are made."""

    @abstractmethod
    def polygon(self, disc: Extent) -> "Geometry": ...

    def place(self, centre: Array, own: Extent, earlier: list[Extent]) -> Disc:
        import shapely

        polygon = shapely.difference(self.polygon(own), shapely.union_all([self.polygon(disc) for disc in earlier]))
        shapely.prepare(polygon)
        ball = super().place(centre, own, earlier)
        return Disc(**vars(ball) | {"geometry": _areas(polygon)}, polygon=polygon, flat=self.flat)


class RegionDiscs(Discs, SurfaceBalls):
    space: Region

    def flat(self, points: Array) -> Array:
        return points

    def polygon(self, disc: Extent) -> "Geometry":
        import shapely

        return shapely.polygons(disc.centres + disc.reach * CIRCLE)

    def place(self, centre: Array, own: Extent, earlier: list[Extent]) -> Disc:
        import shapely

        region = self.space
        disc = super().place(centre, own, earlier)
        inside = _areas(shapely.intersection(disc.polygon, region.outline))
        shape = inside
        if region.ground.local is not None:
            shape = shapely.segmentize(inside, own.reach * TURN[1])
            shape = shapely.transform(shape, lambda xy: outline.mapped(xy, region.shapes, region.ground))
            if (world := region.ground.world) is not None:
                west, _, east, _ = shapely.total_bounds(region.shapes)
                shape = replace(world, west=(west + east - world.turn) / 2).cut(np.array([shape]))[0]
        return replace(disc, size=float(inside.area), geometry=_areas(shape))

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        import shapely

        region = self.space
        tree = shapely.STRtree(region.shapes)
        covered = []
        for place in places:
            rows = np.sort(tree.query(place.geometry, "intersects"))
            rows = rows if len(rows) else tree.query_nearest(place.geometry)
            covered.append((rows, shapely.area(shapely.intersection(region.shapes[rows], place.geometry))))
        xy = outline.mapped(peaks, region.shapes, region.ground) if len(peaks) else peaks
        return mapped(labels(region.table, covered), xy, places, region.ground.crs)


class GlobeDiscs(Discs, RoundBalls):
    """Caps of a sphere, on a map of it."""

    def __init__(
        self, space: Manifold, points: Array, slots: Array, radius: float, chart: RoundChart, sheet: GlobeSheet
    ) -> None:
        self.sheet = sheet
        super().__init__(space, points, slots, radius, chart)

    def flat(self, points: Array) -> Array:
        xy = self.sheet.to_xy(points)
        return np.column_stack([xy[:, 0], xy[:, 1].clip(*self.sheet.limits[1::2])])

    def polygon(self, disc: Extent) -> "Geometry":
        import shapely
        from scipy.linalg import null_space

        angle = self.radii(np.array([disc.reach]))[0, 0] / self.chart.radius
        centres = disc.centres / self.chart.radius
        rims = [np.cos(angle) * centre + np.sin(angle) * CIRCLE @ null_space(centre[None]).T for centre in centres]
        return shapely.union_all([_areas(self._within(rim)) for rim in rims])

    def _within(self, rim: Array) -> "Geometry":
        import shapely

        sheet = self.sheet
        xy = self.flat(rim)
        if sheet.world is not None:
            return replace(sheet.world, pole=sheet.limits[3]).cut_one(shapely.polygons(xy))
        steps = np.linalg.norm(xy - np.roll(xy, 1, axis=0), axis=1)
        if steps.max() < TORN * np.median(steps):
            return shapely.polygons(xy)
        parts = shapely.segmentize(WorldMap().cut_one(shapely.polygons(sheet.body.degrees(rim))), 1)
        return shapely.transform(parts, lambda degrees: moved(degrees, sheet.datum, sheet.crs))

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        import pandas as pd

        xy = self.flat(self.chart.canonical(peaks))
        return naming.labelled(mapped(pd.DataFrame(index=pd.RangeIndex(len(places))), xy, places, self.sheet.crs))


def _areas(shape: "Geometry") -> "Geometry":
    """A valid multipolygon, without the lines and points that cutting leaves."""
    import shapely

    valid = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(valid))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
