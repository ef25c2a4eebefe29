"""Measures: what events would be proportional to if the risk were even."""

from abc import ABC, abstractmethod

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Summary
from orbweb.core.grid import Grid
from orbweb.core.space import Space
from orbweb.filters import Filter
from orbweb.saved import Saved


class Measure(Saved, ABC):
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
    def relative(self, smoothed: Field, g: Filter) -> Field:
        """Events that were smoothed by `g`, over the weight smoothed alike."""

    @abstractmethod
    def mass(self, relative: Field) -> float:
        """The mean mass of the columns of what `relative` returned."""

    @abstractmethod
    def square(self, masses: Summary, g: Filter) -> float:
        """The integral of the square of the `relative` estimate from one column of masses."""

    @abstractmethod
    def absolute(self, relative: Field) -> Field:
        """From a density relative to this measure to one with mass 1 in the space's own."""


class Volume(Measure):
    """The space's own measure."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def at(self, points: Array) -> Array:
        return np.ones(len(points))

    def on(self, grid: Grid) -> Array:
        return np.ones(len(grid.weights))

    def means(self, cells: Cells) -> Array:
        return np.ones(len(cells.size))

    def draw(self, n: int, rng: Random) -> Array:
        return self.space.draw_reference(n, rng)

    def relative(self, smoothed: Field, g: Filter) -> Field:
        return smoothed

    def mass(self, relative: Field) -> float:
        return 1.0

    def square(self, masses: Summary, g: Filter) -> float:
        """It is g² summed over pairs."""
        return float(masses.weights[:, 0] @ self.space.smooth(masses, g.squared(), rough=True)(masses.points))

    def absolute(self, relative: Field) -> Field:
        return relative
