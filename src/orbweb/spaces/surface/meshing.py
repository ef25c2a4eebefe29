"""Triangulations of polygons."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array, blocks, distinct, product
from orbweb.core.grid import Focus
from orbweb.spaces.surface.base import EQUILATERAL
from orbweb.spaces.surface.levels import Levels
from orbweb.spaces.surface.triangulation import Sketch, Triangulation

if TYPE_CHECKING:
    from shapely import Geometry, Polygon

COARSEST = 300  # about how many inner vertices level 0 has
EDGES_PER_KERNEL = 7  # for an error of 1% of the peak
EDGES_PER_TRIAL = 1.5  # enough to compare bandwidths
INTRICATE = 2000  # vertices of a border, past which filters work on a simpler one
STRAYING = 0.1  # in edges: how far that may stray from the true one. The areas on its two sides nearly cancel
FIRST_STRAYING = 0.005  # in edges of level 0, for the outline from which the coarser ones are made
NEIGHBOURS = 5  # events, about as many as make a node crowded
STEPS = 2.0**36  # across a polygon: far finer than any survey, and far coarser than rounding errors
CLEARANCE = 0.55  # in edges, between the lattice and the border, so that no sliver lies between them


class Meshes(Levels):
    growth = 2

    def __init__(self, outline: "Geometry", name: str, widest: float) -> None:
        super().__init__(name, widest)
        self.outline = outline
        self._outlines: dict[int, Geometry] = {}
        self._sketches: dict[tuple[int, int], Sketch] = {}

    @cached_property
    def spacing(self) -> float:
        return float(np.sqrt(self.outline.area / (EQUILATERAL * COARSEST)))

    @cached_property
    def _border(self) -> tuple[int, float]:
        """Its vertices, and its length."""
        import shapely

        return shapely.get_num_coordinates(self.outline), self.outline.length

    def vertices(self, level: int) -> float:
        corners, length = self._border
        return float(COARSEST * 2.0**level + corners + length / self.spacing_at(level))

    def _wanted(self, scale: float, rough: bool) -> float:
        return scale / EDGES_PER_TRIAL if rough else min(scale / EDGES_PER_KERNEL, self.spacing / 3)

    def _refine(self, level: int) -> Triangulation:
        return Triangulation(*_mesh(self.outline, self.spacing_at(level)))

    @property
    def _intricate(self) -> bool:
        return self._border[0] > INTRICATE

    def _sketch(self, level: int, spacing: float) -> Triangulation:
        """That level, with only the detail of the border that edges of that length can see."""
        octave = int(np.floor(np.log2(STRAYING * min(spacing, self.spacing / 4))))
        outline = self._simplified(octave) if self._intricate else self.outline
        if outline is self.outline:
            return self[level]
        if (level, octave) not in self._sketches:
            self._sketches[level, octave] = Sketch(*_mesh(outline, self.spacing_at(level)), self[0])
        return self._sketches[level, octave]

    def _simplified(self, octave: int) -> "Geometry":
        """Within about 2^octave of the outline. Each is made from a finer one, so the long border is read only once."""
        import shapely

        if octave not in self._outlines:
            first = int(np.log2(FIRST_STRAYING * self.spacing))
            simple = shapely.simplify(self._simplified(first) if octave > first else self.outline, 2.0**octave)
            worthwhile = shapely.get_num_coordinates(simple) < self._border[0] / 2 and simple.is_valid
            self._outlines[octave] = simple if worthwhile else self.outline
        return self._outlines[octave]

    def _working(self, level: int) -> Triangulation:
        return self._sketch(level, self.spacing_at(level))

    def _base_for(self, spacing: float) -> Triangulation:
        return self._sketch(0, spacing)

    def _border_spacing(self, focus: Focus) -> float:
        """A grid's spacing at a place is about the distance to the nearest few events."""
        import shapely
        from scipy.spatial import KDTree

        if not self._intricate:
            return focus.finest
        border = shapely.get_coordinates(self.outline)[:: self._border[0] // INTRICATE]
        distance = KDTree(focus.points).query(border, [min(NEIGHBOURS, len(focus.points))])[0]
        return max(float(distance.min()) / 2, focus.finest)

    def _adopted(self, points: Array, faces: Array) -> Triangulation:
        return Sketch(points, faces, self[0]) if self._intricate else Triangulation(points, faces)


def _mesh(outline: "Geometry", spacing: float) -> tuple[Array, Array]:
    import shapely

    points: list[Array] = []
    faces: list[Array] = []
    count = 0
    for part in shapely.get_parts(outline):
        if part.area > 0:
            own_points, own_faces = _triangulate(part, spacing)
            points.append(own_points)
            faces.append(own_faces + count)
            count += len(own_points)
    return np.vstack(points), np.vstack(faces)


def _triangulate(polygon: "Polygon", spacing: float) -> tuple[Array, Array]:
    """A constrained Delaunay triangulation of the border and a lattice of equilateral triangles."""
    import pythoncdt as cdt
    import shapely

    border, ring = shapely.get_coordinates(shapely.get_rings(shapely.segmentize(polygon, spacing)), return_index=True)
    first, vertex = distinct(_snapped(border, polygon))
    edges = np.column_stack([vertex[:-1], vertex[1:]])[(ring[1:] == ring[:-1]) & (vertex[1:] != vertex[:-1])]

    # The time of a buffer grows much faster than the vertices within its width.
    plain = shapely.simplify(polygon, STRAYING * spacing / 2) if len(border) > INTRICATE else polygon
    inner = plain.buffer(-CLEARANCE * spacing)
    west, south, east, north = polygon.bounds
    shapely.prepare(inner)
    columns, rows = np.arange((east - west) / spacing), np.arange((north - south) / (EQUILATERAL * spacing))
    points = [border[first]]
    for block in blocks(len(rows), 1e6 / len(columns)):
        j, i = product([rows[block], columns]).T
        lattice = np.column_stack([west + spacing * (i + j % 2 / 2), south + EQUILATERAL * spacing * j])
        points.append(lattice[shapely.contains_xy(inner, lattice)])
    mesh: Any = cdt.Triangulation(cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.TRY_RESOLVE, 0.0)
    given = np.vstack(points)
    mesh.insert_vertices(_snapped(given, polygon))
    mesh.insert_edges(edges.astype(np.uintc))
    mesh.erase_outer_triangles_and_holes()
    used, faces = np.unique(mesh.triangles_array()["vertices"], return_inverse=True)
    added = mesh.vertices_array()[len(given) :]  # where edges crossed
    crossings = (west, south) + np.column_stack([added["x"], added["y"]]) * _step(polygon)
    return np.vstack([given, crossings])[used], faces.reshape(-1, 3)


def _step(polygon: "Polygon") -> float:
    west, south, east, north = polygon.bounds
    return float(max(east - west, north - south) / STEPS)


def _snapped(points: Array, polygon: "Polygon") -> Array:
    """Whole steps from the polygon's corner. A lattice is full of ties, which the unit of length must not decide."""
    return np.rint((points - polygon.bounds[:2]) / _step(polygon))
