"""Maps whose left and right edges are one meridian: cutting shapes there, and joining a region across it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array

if TYPE_CHECKING:
    from shapely import Geometry

SLACK = 6e-7  # of a turn: files end at 179.9999 as well as at 180, which leaves a gap of 0.0002°
AT_POLE = 1e-8  # of a turn, or 40 cm: projections are no more exact than this at a pole
ROUNDING = 1e-12  # of a turn: to stray this far past an edge is not to cross it
SLIVER = 1e-9  # of a shape: a smaller piece comes from rounding, and may be invalid once written as text


@dataclass(frozen=True)
class WorldMap:
    """By default, in degrees.

    Attributes:
        west: The x of its left edge.
        turn: Its width.
        pole: The y of the north pole.
    """

    west: float = -180.0
    turn: float = 360.0
    pole: float = 90.0

    @property
    def east(self) -> float:
        return self.west + self.turn

    def spanned(self, west: float, east: float) -> bool:
        """Whether these are one meridian, a turn apart."""
        return abs(east - west - self.turn) < SLACK * self.turn

    def cut(self, shapes: Array) -> Array:
        """The shapes within the map. One that leaves it, or steps from one edge to the other, comes in pieces."""
        import shapely

        xy, owner = shapely.get_coordinates(shapes, return_index=True)
        polar = self._at_pole(xy)
        jumps = (np.abs(np.diff(xy[:, 0])) > self.turn / 2) & (np.diff(owner) == 0) & ~(polar[1:] & polar[:-1])
        outside = (xy[:, 0] < self.west) | (xy[:, 0] > self.east)
        shapes = shapes.copy()
        for row in np.union1d(owner[1:][jumps], owner[outside]):
            shapes[row] = self.cut_one(shapes[row])
        return shapes

    def cut_one(self, shape: Geometry) -> Geometry:
        """One shape within the map. A ring that passes through a pole, or goes round one, is closed along it."""
        import shapely.affinity

        dimension = shapely.get_dimensions(shape)
        pieces = []
        for part in shapely.get_parts(shape):
            whole = self._unwrapped(part)
            left, bottom, right, top = shapely.bounds(whole)
            first = np.floor((left - self.west) / self.turn + ROUNDING)
            last = max(np.floor((right - self.west) / self.turn - ROUNDING), first)
            for shift in self.turn * np.arange(first, last + 1):
                piece = shapely.affinity.translate(whole, -shift)
                if last > first:
                    piece = piece.intersection(shapely.box(self.west, bottom - 1, self.east, top + 1))
                pieces += [one for one in shapely.get_parts(piece) if shapely.get_dimensions(one) == dimension]
        sizes = shapely.area(pieces) if dimension == 2 else shapely.length(pieces)
        pieces = [piece for piece, size in zip(pieces, sizes, strict=True) if size >= SLIVER * sizes.max()]
        if len(pieces) == 1:
            return pieces[0]
        return (shapely.multipoints, shapely.multilinestrings, shapely.union_all)[dimension](pieces)

    def _at_pole(self, xy: Array) -> Array:
        return np.abs(np.abs(xy[:, 1]) - self.pole) < AT_POLE * self.turn

    def _unwrapped(self, part: Geometry) -> Geometry:
        import shapely.affinity

        if shapely.get_dimensions(part) < 2:
            xy = shapely.get_coordinates(part, include_z=part.has_z)
            xy[:, 0] = np.unwrap(xy[:, 0], period=self.turn)
            return shapely.set_coordinates(part, xy)
        shell, *holes = (self._enclosed(shapely.get_coordinates(ring)) for ring in shapely.get_rings(part))
        for hole in holes:
            for shift in (-self.turn, 0, self.turn):
                shell = shapely.difference(shell, shapely.affinity.translate(hole, shift))
        return shell

    def _enclosed(self, ring: Array) -> Geometry:
        import shapely

        polar = self._at_pole(ring[:-1])
        if polar.any():  # a pole has no longitude, so open the ring there
            ring = np.roll(ring[:-1], -polar.argmax(), axis=0)[~np.roll(polar, -polar.argmax())]
        x = np.unwrap(ring[:, 0], period=self.turn)
        ring = np.column_stack([x, ring[:, 1]])
        if polar.any() or abs(x[-1] - x[0]) > self.turn / 2:
            pole = np.copysign(self.pole, ring[:, 1].mean())
            ring = np.vstack([ring, [(x[-1], pole), (x[0], pole)]])
        return shapely.make_valid(shapely.polygons(ring), method="structure")

    def projected(self, area: Geometry, step: float, to_plane: Callable[[Array], Array]) -> Geometry:
        """An area on the plane, joined wherever it meets itself a turn further on, or at a pole.

        Args:
            area: A polygon or a multipolygon on the map.
            step: How finely to follow its sides, which are straight on the map and bend on the plane.
            to_plane: The projection.
        """
        import shapely

        west, _, east, _ = shapely.bounds(area)
        joined = self.spanned(west, east)
        if not (joined or self._at_pole(shapely.get_coordinates(area)).any()):
            return shapely.transform(shapely.segmentize(area, step), to_plane)

        def onto_plane(xy: Array) -> Array:
            """One place gets one x, so that the lines meet exactly."""
            polar = self._at_pole(xy)
            x = np.where(polar | joined & (xy[:, 0] == east), west, xy[:, 0])
            return to_plane(np.column_stack([x, np.where(polar, np.copysign(self.pole, xy[:, 1]), xy[:, 1])]))

        border = _without_seam(shapely.boundary(area)) if joined else shapely.boundary(area)
        return shapely.build_area(shapely.union_all(shapely.transform(shapely.segmentize(border, step), onto_plane)))


def _without_seam(border: Geometry) -> Geometry:
    """Less the stretches that it has on both its left and its right edge."""
    import shapely

    west, south, east, north = shapely.bounds(border)

    def onto_edges(xy: Array) -> Array:
        near = SLACK * (east - west)
        x = np.select([xy[:, 0] < west + near, xy[:, 0] > east - near], [west, east], xy[:, 0])
        return np.column_stack([x, xy[:, 1]])

    def moved(lines: Geometry, x: float) -> Geometry:
        return shapely.transform(lines, lambda xy: np.column_stack([np.full(len(xy), x), xy[:, 1]]))

    border = shapely.transform(border, onto_edges)
    left, right = (shapely.intersection(border, shapely.LineString([(x, south), (x, north)])) for x in (west, east))
    shared = shapely.get_parts(shapely.intersection(left, moved(right, west)))
    seam = shapely.MultiLineString(list(shared[shapely.length(shared) > 0]))
    return shapely.difference(border, shapely.union(seam, moved(seam, east)))
