"""Polygons cut along the lines of a raster, as cells."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, blocks, ranges
from orbweb.core.cells import Cells
from orbweb.core.fields import Field
from orbweb.spaces.maps import integrals
from orbweb.spaces.maps.raster import Raster
from orbweb.spaces.maps.tracing import polygons_of

if TYPE_CHECKING:
    from pandas import DataFrame

ROUNDING = 1e-9  # of a box's area: a piece with less is nothing, and one that lacks less is the whole box
GENTLE = 1e6  # nudges: three points measure a triangle this wide, however the map's scale varies
THREE_POINTS = np.array([(1, 1), (4, 1), (1, 4)]) / 6  # of a triangle, which integrate a quadratic exactly


def diced(raster: Raster, shapes: Array) -> tuple[Array, Array, Array]:
    """Each piece's shape, its pixel, and its polygon, which is None where it is the whole pixel.

    Shapes are halved again and again, so that each cut works on few vertices.
    """
    import shapely

    rows, columns = raster.shape
    owner = np.flatnonzero(shapely.area(shapes) > 0)
    pieces = shapes[owner]
    corners = shapely.bounds(pieces).reshape(-1, 2, 2)
    place = (corners - raster.bounds[:2]) / raster.step
    start = np.clip(np.floor(place[:, 0]), 0, (columns, rows)).astype(np.int64)  # in pixels from the south-west
    stop = np.clip(np.ceil(place[:, 1]), 0, (columns, rows)).astype(np.int64)
    found = [(owner[:0], start[:0], pieces[:0])]
    while len(owner):
        boxes = shapely.box(*raster.lines(start).T, *raster.lines(stop).T)
        pieces = shapely.intersection(pieces, boxes)
        for row in np.flatnonzero(shapely.get_type_id(pieces) == shapely.GeometryType.GEOMETRYCOLLECTION):
            pieces[row] = polygons_of(pieces[row])
        sides = stop - start
        count = sides.prod(axis=1)
        area = shapely.area(pieces) / raster.step.prod()
        some = area > ROUNDING
        full = some & (shapely.area(boxes) - shapely.area(pieces) < ROUNDING * raster.step.prod() * count**0.5)
        block, rank = ranges(count * full)
        within = np.column_stack(np.divmod(rank, sides[block, 1]))
        found.append((owner[block], start[block] + within, np.full(len(block), None)))
        single = some & ~full & (count == 1)
        found.append((owner[single], start[single], pieces[single]))
        rest = some & ~full & (count > 1)
        half = sides[rest] // 2 * np.eye(2, dtype=int)[sides[rest].argmax(axis=1)]
        start, stop = np.vstack([start[rest], start[rest] + half]), np.vstack([stop[rest], stop[rest]])
        stop[: len(half)] = np.where(half > 0, start[len(half) :], stop[: len(half)])
        owner = np.tile(owner[rest], 2)
        pieces = np.tile(pieces[rest], 2)
    owner, start, pieces = (np.concatenate(parts) for parts in zip(*found, strict=True))
    pixel = (rows - 1 - start[:, 1]) * columns + start[:, 0]
    order = np.lexsort([pixel, owner])
    return owner[order], pixel[order], pieces[order]


class Patches(Cells):
    """The part of each shape in each pixel. Shapes may overlap. `owner` says which shape each cell is of."""

    whole = False

    def __init__(self, raster: Raster, shapes: Array) -> None:
        import shapely

        self.raster = raster
        self.sheet = raster.sheet
        self.owner, self.pixel, self._pieces = diced(raster, shapes)
        self._cut = np.flatnonzero(~shapely.is_missing(self._pieces))
        self._full = np.flatnonzero(shapely.is_missing(self._pieces))
        self._squares, self._square = np.unique(self.pixel[self._full], return_inverse=True)

    @cached_property
    def shapes(self) -> Array:
        import shapely

        shapes = self._pieces.copy()
        low, high = self.raster.corners(self.pixel[self._full])
        shapes[self._full] = shapely.box(*low.T, *high.T)
        return shapes

    @cached_property
    def _triangles(self) -> tuple[Array, Array]:
        """The corners of triangles that fill the cut cells, and the cell of each."""
        import shapely

        triangles = shapely.constrained_delaunay_triangles(self._pieces[self._cut])
        triangles, cell = shapely.get_parts(triangles, return_index=True)
        return shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], self._cut[cell]

    def _on_triangles(self, field: Field | None, cuts: Array) -> Array:
        """The integral over each cut cell, with each triangle's sides cut in that many."""
        corners, cell = self._triangles
        mass = np.zeros(len(cell))
        for count in np.unique(cuts[cuts > 0]):
            i, j = np.indices((count, count)).reshape(2, -1)
            nodes = (np.column_stack([i, j])[:, None] + THREE_POINTS) / count
            nodes = np.where((i + j >= count)[:, None, None], 1 - nodes, nodes).reshape(-1, 2)
            alike = np.flatnonzero(cuts == count)
            for part in blocks(len(alike), integrals.AT_ONCE / len(nodes)):
                rows = alike[part]
                sides = corners[rows, 1:] - corners[rows, :1]
                xy = (corners[rows, :1] + nodes @ sides).reshape(-1, 2)
                values = self.sheet.metric(xy)[1] * (1 if field is None else field(self.sheet.to_points(xy)))
                mass[rows] = values.reshape(len(rows), -1).mean(axis=1) * np.abs(np.linalg.det(sides)) / 2
        return np.bincount(cell, mass, len(self.owner)).astype(float)

    @cached_property
    def size(self) -> Array:  # type: ignore[override]
        span = np.ptp(self._triangles[0], axis=1).max(axis=1) / (GENTLE * self.sheet.nudge)
        size = self._on_triangles(None, span.astype(int) + 1)
        low, high = self.raster.corners(self._squares)
        size[self._full] = integrals.gauss(self.sheet, None, low, high, np.full(len(low), 3))[self._square]
        return size

    def mass(self, field: Field) -> Array:
        corners = self._triangles[0]
        low, high = corners.min(axis=1), corners.max(axis=1)
        cuts = np.minimum(integrals.widths(self.sheet, low, high) / field.scale, integrals.AT_ONCE).astype(int) + 1
        if field.source is not None:
            cuts *= integrals.reached(self.sheet, field, low, high)
        work = len(THREE_POINTS) * np.square(cuts - (cuts > 0), dtype=float).sum() / integrals.EVALUATIONS
        if work > 1 and field.source is not None:
            return integrals.dusted(self.sheet, field, self.count)
        mass = self._on_triangles(field, np.ceil(cuts / max(work, 1) ** 0.5).astype(int))
        squares = integrals.box_masses(self.sheet, field, *self.raster.corners(self._squares), self._count_squares)
        mass[self._full] = squares[self._square]
        return mass

    def centres(self) -> Array:
        import shapely

        xy = np.mean(self.raster.corners(self.pixel), axis=0)
        xy[self._cut] = shapely.get_coordinates(shapely.point_on_surface(self._pieces[self._cut]))
        return self.sheet.to_points(xy)

    def _placed(self, points: Array, weights: Array) -> tuple[Array, Array, Array]:
        """The places, pixels and weights of the points that lie on the raster."""
        copies = self.sheet.copies(points)
        inside, xy, pixel = self.raster.locate(self.sheet.to_xy(np.vstack(copies)))
        return xy, pixel, weights[inside % len(points)] / len(copies)

    def _in_squares(self, pixel: Array, weights: Array) -> Array:
        held = np.isin(pixel, self._squares)
        return np.bincount(np.searchsorted(self._squares, pixel[held]), weights[held], len(self._squares))

    def _count_squares(self, points: Array, weights: Array) -> Array:
        return self._in_squares(*self._placed(points, weights)[1:])

    def _pairs(self, xy: Array, pixel: Array) -> tuple[Array, Array]:
        """Each place that is in a cut cell, with that cell."""
        import shapely

        cut = self._cut[np.argsort(self.pixel[self._cut], kind="stable")]
        first, last = (np.searchsorted(self.pixel[cut], pixel, side) for side in ("left", "right"))
        place, rank = ranges(last - first)
        cell = cut[first[place] + rank]
        shapely.prepare(self._pieces[self._cut])
        held = shapely.intersects_xy(self._pieces[cell], xy[place])
        return place[held], cell[held]

    def count(self, points: Array, weights: Array) -> Array:
        xy, pixel, weights = self._placed(points, weights)
        place, cell = self._pairs(xy, pixel)
        total = np.bincount(cell, weights[place], len(self.owner)).astype(float)
        total[self._full] = self._in_squares(pixel, weights)[self._square]
        return total

    def frame(self) -> "DataFrame":
        import geopandas

        return geopandas.GeoDataFrame(geometry=self.shapes, crs=self.sheet.crs)
