"""Measures: what events would be proportional to if the risk were even."""

from abc import ABC, abstractmethod

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Integrator, Mixture, Sampler, Summary
from orbweb.core.grid import Grid
from orbweb.core.space import Space
from orbweb.core.terms import Reference
from orbweb.filters import Filter
from orbweb.frozen import Frozen


class Measure(Frozen, ABC):
    """The space's own measure times a weight, whose mean is 1. A method estimates a density relative to it."""

    space: Space

    @abstractmethod
    def at(self, points: Array) -> Array:
        """The weight at points. It is zero where a place is masked."""

    @abstractmethod
    def on(self, grid: Grid) -> Array:
        """The mean weight around each node of a grid."""

    @abstractmethod
    def means(self, cells: Cells) -> Array:
        """The mean weight in each cell."""

    @abstractmethod
    def draw(self, n: int, rng: Random) -> Array:
        """Points from the weight times the space's reference density."""

    @abstractmethod
    def relative(self, smoothed: Field, g: Filter, rough: bool) -> Field:
        """Events that were smoothed by `g`, over the weight smoothed alike, and as roughly."""

    @abstractmethod
    def mass(self, relative: Field) -> float:
        """The mean mass of the columns of what `relative` returned, well enough to tune by."""

    @abstractmethod
    def square(self, masses: Summary, g: Filter) -> float:
        """The integral of the square of the `relative` estimate from one column of masses."""

    @abstractmethod
    def absolute(self, relative: Field) -> Field:
        """From a density relative to this measure to one with mass 1 in the space's own."""

    def on_factors(self) -> tuple[Measure, Measure] | None:
        """On a product, the two measures of which this is the product, if there are such."""
        return None


def own_weight(space: Space, points: Array) -> Array:
    """The weight of a space's Laplacian, which is 1 on most."""
    return space.weight(points) if space.weight else np.ones(len(points))


class TimesWeight(Field):
    """One part of a density that is relative to the weight of a space's Laplacian, in ordinary volume."""

    def __init__(self, space: Space, relative: Field) -> None:
        assert space.weight is not None
        self.space = space
        self.weight = space.weight
        self.relative = relative
        self.scale = relative.scale

    def at(self, points: Array, column: Array | None = None) -> Array:
        weight = self.weight(points)
        return self.relative.at(points, column) * (weight[:, None] if column is None else weight)

    def integrals(self, cells: Integrator) -> Array:
        return self.relative.integrals(cells)

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        return self.relative.draw(space, n, rng)


class Volume(Measure):
    """The space's own measure, which has the weight of its Laplacian if there is one."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def at(self, points: Array) -> Array:
        return np.ones(len(points))

    def on(self, grid: Grid) -> Array:
        return np.ones(len(grid.weights))

    def means(self, cells: Cells) -> Array:
        if self.space.weight is None:
            return np.ones(len(cells.size))
        return cells.integrate(Reference(self.space)) * self.space.volume / cells.size

    def draw(self, n: int, rng: Random) -> Array:
        return self.space.draw_reference(n, rng)

    def relative(self, smoothed: Field, g: Filter, rough: bool) -> Field:
        return smoothed

    def mass(self, relative: Field) -> float:
        return 1.0

    def square(self, masses: Summary, g: Filter) -> float:
        """It is g² summed over pairs."""
        return float(masses.weights[:, 0] @ self.space.smooth(masses, g.squared(), rough=True)(masses.points))

    def absolute(self, relative: Field) -> Field:
        if self.space.weight is None:
            return relative
        return Mixture([(share, TimesWeight(self.space, part)) for share, part in relative.parts()])

    def on_factors(self) -> tuple[Measure, Measure] | None:
        factors = self.space.factors
        return None if factors is None else (Volume(factors.spaces[0]), Volume(factors.spaces[1]))
