"""Triangulations of polygons."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array, blocks, distinct, product
from orbweb.spaces.surface.base import EQUILATERAL
from orbweb.spaces.surface.levels import Levels
from orbweb.spaces.surface.triangulation import Triangulation

if TYPE_CHECKING:
    from shapely import Geometry, Polygon

COARSEST = 300  # about how many inner vertices level 0 has
EDGES_PER_KERNEL = 7  # for an error of 1% of the peak
EDGES_PER_TRIAL = 1.5  # enough to compare bandwidths
CLEARANCE = 0.55  # in edges, between the lattice and the border, so that no sliver lies between them


class Meshes(Levels):
    growth = 2

    def __init__(self, outline: "Geometry", name: str, widest: float) -> None:
        super().__init__(name, widest)
        self.outline = outline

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
        import shapely

        points: list[Array] = []
        faces: list[Array] = []
        count = 0
        for part in shapely.get_parts(self.outline):
            if part.area > 0:
                own_points, own_faces = _triangulate(part, self.spacing_at(level))
                points.append(own_points)
                faces.append(own_faces + count)
                count += len(own_points)
        return Triangulation(np.vstack(points), np.vstack(faces))


def _triangulate(polygon: "Polygon", spacing: float) -> tuple[Array, Array]:
    """A constrained Delaunay triangulation of the border and a lattice of equilateral triangles."""
    import pythoncdt as cdt
    import shapely

    border, ring = shapely.get_coordinates(shapely.get_rings(shapely.segmentize(polygon, spacing)), return_index=True)
    first, vertex = distinct(border)
    edges = np.column_stack([vertex[:-1], vertex[1:]])[(ring[1:] == ring[:-1]) & (vertex[1:] != vertex[:-1])]

    inner, (west, south, east, north) = polygon.buffer(-CLEARANCE * spacing), polygon.bounds
    shapely.prepare(inner)
    columns, rows = np.arange((east - west) / spacing), np.arange((north - south) / (EQUILATERAL * spacing))
    points = [border[first]]
    for block in blocks(len(rows), 1e6 / len(columns)):
        j, i = product([rows[block], columns]).T
        lattice = np.column_stack([west + spacing * (i + j % 2 / 2), south + EQUILATERAL * spacing * j])
        points.append(lattice[shapely.contains_xy(inner, lattice)])
    mesh: Any = cdt.Triangulation(cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.TRY_RESOLVE, 0.0)
    mesh.insert_vertices(np.vstack(points))
    mesh.insert_edges(edges.astype(np.uintc))
    mesh.erase_outer_triangles_and_holes()
    used, faces = np.unique(mesh.triangles_array()["vertices"], return_inverse=True)
    vertices = mesh.vertices_array()
    return np.column_stack([vertices["x"], vertices["y"]])[used], faces.reshape(-1, 3)
