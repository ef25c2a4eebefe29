"""The `Mesh` space."""

from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np

from orbweb.arrays import Array, distinct
from orbweb.errors import indices, numbers, plural
from orbweb.spaces.surface.base import Surface
from orbweb.spaces.surface.triangulation import Triangulation


class Mesh(Surface):
    """A surface of triangles, with or without a boundary. Densities are per unit area.

    Points have shape `(n, 3)` and are projected on the surface. Repeated vertices are joined. Slivers,
    non-manifold edges and separate pieces are fine. A bandwidth finer than the triangles subdivides them.

    Args:
        vertices: Shape `(v, 3)`.
        faces: Shape `(f, 3)`, vertex numbers from 0.
        max_distance: How far a point may be from the surface. The default is 5% of the mesh's diagonal.
    """

    growth = 4

    def __init__(self, vertices: Any, faces: Any, *, max_distance: float | None = None) -> None:
        vertices = numbers(vertices, "vertices", 3)
        faces = indices(faces, "faces", len(vertices), 3)
        if not len(faces):
            raise ValueError("the mesh has no faces")
        self.vertices, self.faces = vertices.copy(), faces
        if not len(self._rows) or not self.base.areas.any():
            raise ValueError("the mesh has no area")
        self.volume = float(self.base.areas.sum())
        self.max_distance = self._limit(max_distance, 0.05 * self.diameter)

    @classmethod
    def from_file(cls, path: str | PathLike[str], **options: Any) -> Self:
        """Read an OBJ, PLY, STL or OFF file."""
        from orbweb.io.geometry import read_mesh

        return cls(*read_mesh(path), **options)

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
    def base(self) -> Triangulation:  # type: ignore[override]
        used, faces = np.unique(self._joined[self._rows], return_inverse=True)
        return Triangulation(self.vertices[used], faces.reshape(-1, 3))

    @property
    def _spacing(self) -> float:
        return self.base.spacing

    def _refine(self, level: int) -> Triangulation:
        return self.level(level - 1).subdivided()

    def _count(self, level: int) -> float:
        return len(self.base.points) + len(self.base.faces) * (4.0**level - 1) / 2

    def _wanted(self, scale: float, rough: bool) -> float:
        fine_enough = scale >= self._spacing and len(self.base.faces) >= 200
        return np.inf if fine_enough else scale / (1 if rough else 3)

    def check(self, points: Any) -> Array:
        return self._project(numbers(points, "points", 3), "from the surface")

    def export(self, points: Array) -> Array:
        return points

    def frame(self, level: int) -> Any:
        import pandas as pd

        index = pd.Index(np.repeat(self._rows, 4**level), name="face")
        return pd.DataFrame(self.level(level).centres, index, columns=["x", "y", "z"])

    def notes(self) -> list[str]:
        pieces, skipped = self.base.laplacian.component.max() + 1, len(self.faces) - len(self._rows)
        merged = f"; {skipped:,} repeated or collapsed {plural('face', skipped)} left out" if skipped else ""
        return [f"{pieces:,} {plural('piece', pieces)}{merged}"]

    def __repr__(self) -> str:
        return f"Mesh({len(self.base.points):,} vertices, {len(self.base.faces):,} faces)"
