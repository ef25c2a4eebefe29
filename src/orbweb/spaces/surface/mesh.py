"""The `Mesh` space."""

from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, distinct
from orbweb.core.cells import limit_cells
from orbweb.core.fields import Field
from orbweb.core.records import Entries, Record
from orbweb.errors import indices, numbers, plural
from orbweb.grids.bisected import refined
from orbweb.grids.sparse import SparseGrid
from orbweb.spaces.ground import diagonal
from orbweb.spaces.surface.base import EQUILATERAL, Surface
from orbweb.spaces.surface.cells import Faces
from orbweb.spaces.surface.levels import Levels
from orbweb.spaces.surface.triangulation import Triangles, Triangulation

if TYPE_CHECKING:
    from pandas import DataFrame

FAR = 0.05  # of the diagonal: how far a point may be from the surface by default, as a coarse mesh cuts corners
FEW_FACES = 200  # a mesh with fewer is a sketch, and is subdivided at any bandwidth
NEEDLE = 0.05  # the height of a face over its longest side, below which it is bisected instead
EDGES_PER_KERNEL = 3  # to which it is subdivided, for an error of about 1%


class Subdivisions(Levels):
    growth = 4

    def __init__(self, base: Triangulation, name: str, widest: float) -> None:
        super().__init__(name, widest)
        self._base = base
        self._bisected: dict[int, SparseGrid] = {}

    def _working(self, level: int) -> SparseGrid:
        """Subdividing a needle cuts its short side as often as its long ones, which makes filters far too stiff."""
        if not level or self._base.thinnest > NEEDLE:
            return self[level]
        if level not in self._bisected:
            found = refined(Triangles(self._base), self.spacing_at(level) * EQUILATERAL, 4 * int(self.vertices(level)))
            self._bisected[level] = found or self[level]
        return self._bisected[level]

    def _refine(self, level: int) -> Triangulation:
        return self[level - 1].subdivided() if level else self._base

    @property
    def spacing(self) -> float:
        return self._base.spacing

    def vertices(self, level: int) -> float:
        return len(self._base.points) + len(self._base.faces) * (4.0**level - 1) / 2

    def _wanted(self, scale: float, rough: bool) -> float:
        if scale >= self.spacing and len(self._base.faces) >= FEW_FACES:
            return np.inf
        return scale if rough else scale / EDGES_PER_KERNEL


class Mesh(Surface):
    """A surface of triangles, with or without a boundary. Densities are per unit area.

    Points have shape `(n, 3)` and are projected on the surface. Repeated vertices are joined. Slivers,
    non-manifold edges and separate pieces are fine. A bandwidth finer than the triangles subdivides them.

    Args:
        vertices: Shape `(v, 3)`.
        faces: Shape `(f, 3)`, vertex numbers from 0.
        max_distance: How far a point may be from the surface. The default is 5% of the mesh's diagonal.

    Examples:
        >>> import orbweb as ow
        >>> ow.Mesh([(0, 0, 0), (2, 0, 0), (0, 2, 0), (0, 0, 2)], [(0, 1, 2), (0, 1, 3)]).volume
        4.0
    """

    def __init__(self, vertices: ArrayLike, faces: ArrayLike, *, max_distance: float | None = None) -> None:
        self.vertices = numbers(vertices, "vertices", 3).copy()
        self.faces = indices(faces, "faces", len(self.vertices), 3)
        if not len(self.faces):
            raise ValueError("the mesh has no faces")
        if not len(self._rows) or not self._base.areas.any():
            raise ValueError("the mesh has no area")
        self.volume = float(self._base.areas.sum())
        self.max_distance = self._limit(max_distance, FAR * self.diameter)

    @classmethod
    def from_file(cls, path: str | PathLike[str], **options: Any) -> Self:
        """Read an OBJ, PLY, STL or OFF file. `options` are those of `Mesh`.

        Examples:
            >>> import trimesh
            >>> import orbweb as ow
            >>> _ = trimesh.creation.box().export("cube.ply")
            >>> ow.Mesh.from_file("cube.ply")
            Mesh(8 vertices, 12 faces)
        """
        from orbweb.io.geometry import read_mesh

        return cls(*read_mesh(path), **options)

    def record(self) -> Entries:
        return {"vertices": self.vertices, "faces": self.faces, "max_distance": self.max_distance}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        vertices = record.array("vertices", (None, 3))
        faces = record.indices("faces", (None, 3), len(vertices))
        return cls(vertices, faces, max_distance=record.number("max_distance", 0, np.inf))

    @cached_property
    def _joined(self) -> Array:
        """The faces, with each vertex replaced by the first one at its place."""
        place = distinct(self.vertices + 0.0)[1]
        return np.unique(place, return_index=True)[1][place][self.faces]

    @cached_property
    def _rows(self) -> Array:
        """The input's faces that count: those with three distinct corners, and each only once."""
        corners = np.sort(self._joined, axis=1)
        rows = np.sort(np.unique(distinct(corners)[1], return_index=True)[1])
        return rows[(np.diff(corners[rows], axis=1) > 0).all(axis=1)]

    @cached_property
    def _base(self) -> Triangulation:
        used, faces = np.unique(self._joined[self._rows], return_inverse=True)
        return Triangulation(self.vertices[used], faces.reshape(-1, 3))

    @cached_property
    def grids(self) -> Subdivisions:
        return Subdivisions(self._base, repr(self), self.diameter / 2)

    @cached_property
    def diameter(self) -> float:
        return diagonal(self._base.points)

    def check(self, points: ArrayLike) -> Array:
        return self._project(numbers(points, "points", 3), "from the surface")

    def export(self, points: Array) -> Array:
        return points

    def cells(self, field: Field, resolution: float | None) -> Faces:
        return self.faces_for(field, resolution)

    def faces_for(self, field: Field, resolution: float | None) -> Faces:
        """Triangles about that wide, or the mesh's own."""
        level = 0 if resolution is None else self.grids.level_for(resolution)
        if level and resolution:
            limit_cells(2 * self.grids.growth * self.volume / (EQUILATERAL * resolution**2), resolution, 2)
        return Faces(self.grids, level, self._label)

    def _label(self, level: int) -> "DataFrame":
        import pandas as pd

        index = pd.Index(np.repeat(self._rows, 4**level), name="face")
        return pd.DataFrame(self.grids[level].centres, index, columns=["x", "y", "z"])

    def notes(self) -> list[str]:
        pieces = self._base.component.max() + 1
        skipped = len(self.faces) - len(self._rows)
        merged = f"; {skipped:,} repeated or collapsed {plural('face', skipped)} left out" if skipped else ""
        return [f"{pieces:,} {plural('piece', pieces)}{merged}"]

    def __repr__(self) -> str:
        return f"Mesh({len(self._base.points):,} vertices, {len(self._base.faces):,} faces)"
