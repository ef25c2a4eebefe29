"""Triangles as cells."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Gridded
from orbweb.core.terms import Reference
from orbweb.spaces.surface.levels import Levels
from orbweb.spaces.surface.triangulation import Triangulation

if TYPE_CHECKING:
    from pandas import DataFrame

EVALUATIONS = 2e6  # the most points at which cells evaluate a field
FLAT = 20  # edges; a field this wide is as good as linear across one triangle


class Faces(Cells):
    """The faces of one level. `label` makes their table from the level's number."""

    def __init__(self, levels: Levels, level: int, label: Callable[[int], "DataFrame"]) -> None:
        self.level = level
        self.grid = levels[level]
        self.size = self.grid.areas
        self._label = label

    def mass(self, field: Field) -> Array:
        """The mean over the centres of smaller triangles, as many as resolve the field."""
        grid = self.grid
        if isinstance(field, Reference):
            return self.size / self.size.sum()
        if isinstance(field, Gridded) and isinstance(field.grid, Triangulation) and field.grid.same_as(grid):
            return field.values[grid.faces, 0].mean(axis=1) * self.size
        wanted = 2 ** np.ceil(np.log2(max(2 * grid.spacing / field.scale, 1)) - 1e-6)
        wanted = max(wanted, 1 if field.scale >= FLAT * grid.spacing else 2)
        cuts = int(min(wanted, max(1, (EVALUATIONS / len(self.size)) ** 0.5)))
        i, j = np.indices((cuts, cuts)).reshape(2, -1)
        flipped = i + j >= cuts  # the triangles that point the other way
        u, v = (np.where(flipped, cuts - k - 1 / 3, k + 1 / 3) / cuts for k in (i, j))
        mean = np.empty(len(self.size))
        for rows in blocks(len(mean), EVALUATIONS / 2 / cuts**2):
            points = np.column_stack([1 - u - v, u, v]) @ grid.points[grid.faces[rows]]
            mean[rows] = field(points.reshape(-1, points.shape[2])).reshape(-1, cuts**2).mean(axis=1)
        return mean * self.size

    def centres(self) -> Array:
        return self.grid.centres

    def count(self, points: Array, weights: Array) -> Array:
        return np.bincount(self.grid.nearest.query(points)[0], weights, len(self.size))

    def frame(self) -> "DataFrame":
        return self._label(self.level)
