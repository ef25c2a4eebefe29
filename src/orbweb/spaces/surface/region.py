"""The `Region` space."""

from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from orbweb.arrays import Array, blocks, distinct, product
from orbweb.core.fields import Field
from orbweb.errors import OutOfReach, plural, reject
from orbweb.spaces.ground import Ground, coordinates, diagonal, shapes_and_table
from orbweb.spaces.surface.base import MOST_VERTICES, Surface
from orbweb.spaces.surface.triangulation import Triangulation

COARSEST = 300  # about how many inner vertices level 0 has


class Region(Surface):
    """Polygons, which may have holes. Mass flows around lakes and stays inside the border.

    Polygons that share a border form one region. Points and units are as for `Network`.

    Args:
        polygon: A shapely polygon or multipolygon, a GeoSeries or a GeoDataFrame.
        max_distance: How far outside an event may lie, to be moved to the border. The default is 0.1% of
            the region's diagonal.
    """

    growth = 2

    def __init__(self, polygon: Any, *, max_distance: float | None = None) -> None:
        import shapely

        shapes, self.table, crs = shapes_and_table(polygon)
        present = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
        if not present.any():
            raise ValueError("there are no polygons")
        kinds = [getattr(shape, "geom_type", None) for shape in shapes]
        reject(
            present & (shapely.get_dimensions(shapes) != 2), "a region needs polygons", kinds, "For lines use Network"
        )
        advice = "shapely.make_valid repairs most"
        reject(present & ~shapely.is_valid(shapes), "polygons must be valid", shapely.is_valid_reason(shapes), advice)
        shapes = shapely.force_2d(shapes)
        xy = shapely.get_coordinates(shapes)
        if len(xy) > MOST_VERTICES:
            raise OutOfReach(f"the border has {len(xy):,} vertices, and the limit is {MOST_VERTICES:,}. Simplify it")
        self.ground = Ground(crs, xy)
        whole = shapely.union_all(shapes)
        if self.ground.local:  # a side that is straight in the CRS bends on the ground
            whole = shapely.segmentize(whole, diagonal(xy) / 200)
        self.shapes, self.outline = shapes, shapely.transform(whole, self.ground.to_plane)
        self.volume = float(self.outline.area)
        self.max_distance = self._limit(max_distance, 1e-3 * self.diameter)

    @classmethod
    def from_file(cls, path: str | PathLike[str], layer: str | None = None, **options: Any) -> Self:
        """Read polygons from a GeoPackage, Shapefile, GeoJSON or GeoParquet file."""
        from orbweb.io.geometry import read_shapes

        return cls(read_shapes(path, layer, dimension=2), **options)

    @property
    def unit(self) -> str:  # type: ignore[override]
        return self.ground.unit

    @property
    def _spacing(self) -> float:
        return float(np.sqrt(self.volume / (0.866 * COARSEST)))

    @cached_property
    def base(self) -> Triangulation:  # type: ignore[override]
        return self._refine(0)

    @cached_property
    def diameter(self) -> float:
        return diagonal(np.reshape(self.outline.bounds, (2, 2)))

    def _count(self, level: int) -> float:
        import shapely

        border = shapely.get_num_coordinates(self.outline) + self.outline.length / self._spacing * 2 ** (level / 2)
        return float(COARSEST * 2.0**level + border)

    def _wanted(self, scale: float, rough: bool) -> float:
        return scale / 1.5 if rough else min(scale / 7, self._spacing / 3)

    def _refine(self, level: int) -> Triangulation:
        import shapely

        points, faces, count = [], [], 0
        for part in shapely.get_parts(self.outline):
            if part.area > 0:
                own_points, own_faces = _triangulate(part, self._spacing / 2 ** (level / 2))
                points.append(own_points)
                faces.append(own_faces + count)
                count += len(own_points)
        return Triangulation(np.vstack(points), np.vstack(faces))

    def check(self, points: Any) -> Array:
        return self._project(self.ground.to_plane(coordinates(points, self.ground.crs)), "outside the region")

    def export(self, points: Array) -> Array:
        return self.ground.from_plane(points)

    def key(self, points: Array) -> Array:
        return np.round((points - self.outline.bounds[:2]) / self.diameter, 10)

    def readings(self, points: Array) -> Array:
        return self.export(points)

    def from_readings(self, readings: Array) -> Array:
        return self.base.place(*self.base.nearest.query(self.ground.to_plane(readings))[:2])

    def cell_length(self, steps: Array) -> float:
        middle = self.export(self.base.centres[:1])
        return float(np.linalg.norm(self.ground.to_plane(middle + np.diag(steps)) - self.base.centres[0], axis=1).max())

    def between(self, a: Array, b: Array) -> Array:
        import shapely

        result = super().between(a, b)
        roomy = self.outline.buffer(1e-9 * self.diameter, join_style="mitre")
        shapely.prepare(roomy)
        for start, row in zip(a, result, strict=True):
            straight = np.linalg.norm(b - start, axis=1)
            maybe = np.flatnonzero(row < 1.05 * straight + self._spacing)
            sight = shapely.linestrings(np.stack([np.broadcast_to(start, (len(maybe), 2)), b[maybe]], axis=1))
            seen = maybe[shapely.covers(roomy, sight)]
            row[seen] = straight[seen]
        return result

    def _usual_level(self, field: Field) -> int:
        return int(np.clip(self._level_for(field.scale / 2), 3, 7))

    def frame(self, level: int) -> Any:
        import geopandas
        import shapely

        grid = self.level(level)
        corners = self.ground.from_plane(grid.points)[grid.faces]
        row = np.zeros(len(corners), int)
        if len(self.shapes) > 1:
            centres, tree = shapely.points(corners.mean(axis=1)), shapely.STRtree(self.shapes)
            face, owner = tree.query(centres, "intersects")
            row[face] = owner
            rest = np.delete(np.arange(len(row)), face)
            row[rest] = tree.nearest(centres[rest])
        return geopandas.GeoDataFrame(self.table.take(row), geometry=shapely.polygons(corners), crs=self.ground.crs)

    def notes(self) -> list[str]:
        import shapely

        parts, empty = shapely.get_num_geometries(self.outline), int((~(shapely.area(self.shapes) > 0)).sum())
        skipped = f", {empty:,} empty {plural('row', empty)}" if empty else ""
        return [f"{parts:,} {plural('piece', parts)}{skipped}; lengths are in {plural(self.unit)}"]

    def __repr__(self) -> str:
        return f"Region(area {self.volume:,.6g})"


def _triangulate(polygon: Any, spacing: float) -> tuple[Array, Array]:
    """A constrained Delaunay triangulation of the border and a lattice of equilateral triangles."""
    import pythoncdt as cdt
    import shapely

    border, ring = shapely.get_coordinates(shapely.get_rings(shapely.segmentize(polygon, spacing)), return_index=True)
    first, vertex = distinct(border)
    edges = np.column_stack([vertex[:-1], vertex[1:]])[(ring[1:] == ring[:-1]) & (vertex[1:] != vertex[:-1])]

    inner, (west, south, east, north) = polygon.buffer(-0.55 * spacing), polygon.bounds
    shapely.prepare(inner)
    columns, rows = np.arange((east - west) / spacing), np.arange((north - south) / (0.866 * spacing))
    points = [border[first]]
    for block in blocks(len(rows), 1e6 / len(columns)):
        j, i = product([rows[block], columns]).T
        lattice = np.column_stack([west + spacing * (i + j % 2 / 2), south + 0.866 * spacing * j])
        points.append(lattice[shapely.contains_xy(inner, lattice)])
    mesh: Any = cdt.Triangulation(cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.TRY_RESOLVE, 0.0)
    mesh.insert_vertices(np.vstack(points))
    mesh.insert_edges(edges.astype(np.uintc))
    mesh.erase_outer_triangles_and_holes()
    used, faces = np.unique(mesh.triangles_array()["vertices"], return_inverse=True)
    vertices = mesh.vertices_array()
    return np.column_stack([vertices["x"], vertices["y"]])[used], faces.reshape(-1, 3)
