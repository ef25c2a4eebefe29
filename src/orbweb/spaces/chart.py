"""Charts: one system of axes or angles that covers a flat or round space."""

from abc import ABC, abstractmethod

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.fields import Field, Summary
from orbweb.frozen import Frozen

PARTICLES = 2**20  # that stand for a narrow field, so that a cell with 1% of its mass is right within 1%
CORE = 0.8  # of a Littlewood-Paley kernel's scale: the σ of the Gaussian that is like its middle


class Chart(Frozen, ABC):
    dim: int

    @abstractmethod
    def to_axes(self, points: Array) -> Array:
        """Coordinates, one column for each dimension."""

    @abstractmethod
    def to_points(self, coordinates: Array) -> Array:
        """The inverse of `to_axes`."""

    @abstractmethod
    def box(self) -> tuple[Array, Array]:
        """The bounds of the coordinates. On an unbounded space, a roomy window around the data."""

    @abstractmethod
    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        """Move each point by a draw from the heat kernel."""

    @property
    def pace(self) -> Array:
        """The least change in each coordinate that can cover a unit of distance."""
        return np.ones(self.dim)

    def jacobian(self, axis: int, x: Array) -> Array:
        """The measure is the product of these factors, one for each axis."""
        return np.ones_like(x)

    def canonical(self, points: Array) -> Array:
        """One copy of each point, where the chart covers the space several times."""
        return points

    def copies(self, points: Array) -> list[Array]:
        """Every copy of the points."""
        return [points]

    def outliers(self, points: Array) -> Array:
        """Which points lie outside the window of an unbounded space."""
        return np.zeros(len(points), bool)

    def misses(self, field: Field) -> bool:
        """Whether the window leaves out some of a field's sources."""
        return field.source is not None and bool(self.outliers(field.source.points).any())

    def particles(self, field: Field, rng: Random, widen: float = 1, count: int = PARTICLES) -> Summary:
        """Equally many draws around each of a field's sources."""
        assert field.source is not None
        points = field.source.points
        copies = max(1, count // len(points))
        moved = self.diffuse(np.repeat(points, copies, axis=0), widen * field.scale, rng)
        return Summary(moved, np.repeat(field.source.weights.mean(axis=1), copies) / copies)

    def dust(self, field: Field, count: int = PARTICLES) -> Summary:
        """Particles that stand for a sum of kernels."""
        return self.particles(field, np.random.default_rng(0), 1 if field.diffusion else CORE, count)
