"""What meshes and regions share: a ladder of triangulations, and points projected on them."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from orbweb.arrays import Array, Random, blocks
from orbweb.core.fields import Field, Gridded, Reference, Summary
from orbweb.core.space import Cells, Space, limit_cells
from orbweb.errors import OutOfReach, positive, rounded_up
from orbweb.filters import Filter
from orbweb.spaces.ground import diagonal, refuse_far
from orbweb.spaces.surface.triangulation import Triangulation

MOST_VERTICES = 1_500_000  # that refinement may make


class Surface(Space):
    """Level 0 is the coarsest triangulation, and each level has `growth` times the vertices of the last."""

    dim = 2
    effort = 7.0
    mergeable = True
    base: Triangulation
    max_distance: float
    growth: int

    @property
    def measure(self) -> str:
        return "unit area" if self.unit == "unit" else f"square {self.unit}"

    @abstractmethod
    def _refine(self, level: int) -> Triangulation: ...

    @property
    @abstractmethod
    def _spacing(self) -> float:
        """The edge length at level 0."""

    @abstractmethod
    def _wanted(self, scale: float, rough: bool) -> float:
        """The edge length at which to smooth at that scale."""

    @abstractmethod
    def frame(self, level: int) -> Any:
        """A DataFrame with a row for each face of a level."""

    @cached_property
    def _levels(self) -> dict[int, Triangulation]:
        return {0: self.base}

    def level(self, level: int) -> Triangulation:
        if level not in self._levels:
            self._levels[level] = self._refine(level)
        return self._levels[level]

    def _level_for(self, spacing: float) -> int:
        return max(
            0, int(np.ceil(2 * np.log(self._spacing / min(spacing, self._spacing)) / np.log(self.growth) - 1e-9))
        )

    def _count(self, level: int) -> float:
        return len(self.base.points) * float(self.growth) ** level

    @cached_property
    def _deepest(self) -> int:
        return next(level for level in range(99) if self._count(level + 1) > MOST_VERTICES)

    @cached_property
    def diameter(self) -> float:
        return diagonal(self.base.points)

    def scales(self) -> tuple[float, float]:
        deepest = next(level for level in range(99) if self._count(level + 1) > 200_000)
        return min(self._spacing / self.growth ** (deepest / 2), self.diameter / 4), self.diameter / 2

    def _limit(self, max_distance: float | None, usual: float) -> float:
        if max_distance is not None and max_distance != np.inf:
            positive(max_distance, "max_distance", zero=True)
        return float(usual if max_distance is None else max_distance)

    def _project(self, points: Array, what: str) -> Array:
        face, weights, gap = self.base.nearest.query(points)
        refuse_far(gap, self.max_distance + 1e-9 * self.diameter, what, self.unit, "raise max_distance")
        return self.base.place(face, weights)

    def between(self, a: Array, b: Array) -> Array:
        return self.level(next(level for level in range(99) if self._count(level) > 1000)).between(a, b)

    def _grid_for(self, scale: float, rough: bool) -> Triangulation:
        finest = self._spacing / self.growth ** (self._deepest / 2)
        if scale < finest * (1 - 1e-9):
            raise OutOfReach(
                f"a bandwidth of {scale:g} is finer than the triangles of {self!r}, even refined to "
                f"{MOST_VERTICES:,} vertices. Use a bandwidth of {rounded_up(finest)} or more"
            )
        return self.level(min(self._level_for(self._wanted(scale, rough)), self._deepest))

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        triangles = self._grid_for(g.scale, rough or not g.shape.smooth)
        grid = triangles.rough(g.scale) if rough else triangles
        field = Gridded.smoothing(grid, summary, g)
        if g.shape.gaussian:  # obtuse triangles make a narrow kernel dip below zero, and cutting that off adds mass
            field.values[:] *= summary.weights.sum(axis=0) / np.maximum(grid.integral(field.values), 1e-300)
        return field

    def summarise(self, summary: Summary, finest: float) -> Summary:
        grid = self._grid_for(finest, rough=False)
        masses = grid.spread(summary.points, summary.weights) * grid.weights[:, None]
        return Summary(grid.points, masses)[masses.any(axis=1)]

    def bin(self, points: Array, size: float) -> Array:
        """The cells are the base's triangles, each cut into smaller ones of its own shape."""
        face, weights, _ = self.base.nearest.query(points)
        cuts = np.ceil(self.base.sides[face] / size)[:, None]
        corner = np.floor(weights * cuts * (1 - 1e-12))
        return self.base.place(face, (corner + (cuts - corner.sum(axis=1, keepdims=True)) / 3) / cuts)

    def node_count(self, scale: float) -> float:
        return self._count(min(self._level_for(scale / 2), 60))

    @property
    def most_nodes(self) -> int:
        return max(MOST_VERTICES, len(self.base.points))

    def _nodes(self, scale: float) -> Triangulation:
        return self.level(self._level_for(scale / 2))

    def _resolving(self, field: Field) -> Triangulation:
        return self.level(min(self._level_for(field.scale / 1.8), self._deepest))

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        grid = self._resolving(field)
        return grid.points, grid.weights

    def probes(self, rng: Random) -> Summary:
        return Summary(self.draw_reference(10_000, rng), np.full(10_000, self.volume / 10_000))

    def _usual_level(self, field: Field) -> int:
        return 0

    def cells(self, field: Field, resolution: float | None) -> "Faces":
        if resolution is None:
            return Faces(self, self._usual_level(field))
        level = self._level_for(resolution)
        limit_cells(2 * self.growth * self.volume / (0.87 * resolution**2) * (level > 0), resolution, 2)
        return Faces(self, level)

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        if isinstance(field, Gridded) and isinstance(field.grid, Triangulation):
            return field.grid.draw(field.values[:, 0], n, rng)
        grid = self._resolving(field)
        return grid.draw(field(grid.points), n, rng)

    def draw_reference(self, n: int, rng: Random) -> Array:
        return self.base.draw(np.ones(len(self.base.points)), n, rng)


class Faces(Cells):
    def __init__(self, space: Surface, level: int) -> None:
        self.space, self.level, self.grid = space, level, space.level(level)
        self.size = self.grid.areas

    def mass(self, field: Field) -> Array:
        """The mean over the centres of smaller triangles, as many as resolve the field."""
        if isinstance(field, Reference):
            return self.size / self.space.volume
        if isinstance(field, Gridded) and np.array_equal(getattr(field.grid, "faces", ()), self.grid.faces):
            return field.values[self.grid.faces, 0].mean(axis=1) * self.size
        wanted = 2 ** np.ceil(np.log2(max(2 * self.grid.spacing / field.scale, 1)) - 1e-6)
        wanted *= 1 if self.space.growth == 4 else 2  # only then do the field's triangles nest within the cells
        cuts = int(min(max(wanted, 1 + (field.scale < 20 * self.grid.spacing)), max(1, (2e6 / len(self.size)) ** 0.5)))
        i, j = np.indices((cuts, cuts)).reshape(2, -1)
        flipped = i + j >= cuts  # the triangles that point the other way
        u, v = (np.where(flipped, cuts - k - 1 / 3, k + 1 / 3) / cuts for k in (i, j))
        mean = np.empty(len(self.size))
        for rows in blocks(len(mean), 1e6 / cuts**2):
            points = np.column_stack([1 - u - v, u, v]) @ self.grid.points[self.grid.faces[rows]]
            mean[rows] = field(points.reshape(-1, points.shape[2])).reshape(-1, cuts**2).mean(axis=1)
        return mean * self.size

    def centres(self) -> Array:
        return self.grid.centres

    def frame(self) -> Any:
        return self.space.frame(self.level)
