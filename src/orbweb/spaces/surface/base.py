"""What meshes and regions share: points projected on triangles, and finite elements on those."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.space import Space
from orbweb.errors import positive
from orbweb.filters import Filter
from orbweb.grids.budget import Budget
from orbweb.spaces.ground import refuse_far
from orbweb.spaces.surface.coordinates import SurfaceCoordinates
from orbweb.spaces.surface.levels import Levels
from orbweb.spaces.surface.triangulation import Triangulation

FINEST_SHARE = 1e-5  # of the diameter: a street's width in a large country. Each halving costs vertices at every peak
PATH_VERTICES = 1000  # that a level needs for its shortest paths to be within about 1%
EQUILATERAL = 0.866  # the area of two such triangles with sides of 1, which is that around one vertex


class Surface(Space):
    dim = 2
    max_distance: float

    @property
    @abstractmethod
    def grids(self) -> Levels: ...

    @property
    def measure(self) -> str:
        return "unit area" if self.unit == "unit" else f"square {self.unit}"

    @cached_property
    def coordinates(self) -> SurfaceCoordinates:
        return SurfaceCoordinates(self.grids)

    def scales(self) -> tuple[float, float]:
        return FINEST_SHARE * self.diameter, self.diameter / 2

    def _limit(self, max_distance: float | None, usual: float) -> float:
        if max_distance is not None and max_distance != np.inf:
            positive(max_distance, "max_distance", zero=True)
        return float(usual if max_distance is None else max_distance)

    def _project(self, points: Array, what: str) -> Array:
        base = self.grids[0]
        face, weights, gap = base.nearest.query(points)
        refuse_far(gap, self.max_distance + 1e-9 * self.diameter, what, self.unit, "raise max_distance")
        return base.place(face, weights)

    def between(self, a: Array, b: Array) -> Array:
        levels = self.grids
        return levels[0 if levels.vertices(0) > PATH_VERTICES else levels.last_within(PATH_VERTICES) + 1].between(a, b)

    def islands(self, points: Array) -> tuple[Array, Array]:
        base = self.grids[0]
        piece = base.component
        if not piece.any():
            return super().islands(points)
        return piece[base.faces[base.nearest.query(points)[0], 0]], np.bincount(piece, base.weights)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return self._on_triangles(summary, g, rough)

    def _on_triangles(self, summary: Summary, g: Filter, rough: bool) -> Gridded:
        near = self.grids.around(summary.points, g.scale, rough) if g.shape.gaussian else None
        triangles = near or self.grids.smoothing(g.scale, rough or not g.shape.smooth)
        grid = triangles.rough(g.scale) if rough and not near else triangles
        field = Gridded.smoothing(grid, summary, g)
        if g.shape.gaussian:  # obtuse triangles make a narrow kernel dip below zero, and cutting that off adds mass
            field.values[:] *= summary.weights.sum(axis=0) / np.maximum(grid.integral(field.values), 1e-300)
        return field

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        if own := field.quadrature(Budget.INTEGRATED):
            return own
        grid = self.grids.resolving(field.scale)
        return grid.points, grid.weights

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        if isinstance(field, Gridded) and isinstance(field.grid, Triangulation):
            return field.grid.draw(field.values[:, 0], n, rng)
        grid = self.grids.resolving(field.scale)
        return grid.draw(field(grid.points), n, rng)

    def draw_reference(self, n: int, rng: Random) -> Array:
        base = self.grids[0]
        return base.draw(np.ones(len(base.points)), n, rng)
