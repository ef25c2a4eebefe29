"""How places in a continuous space are written down, and so how they can be rounded, repeated or binned."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.fields import Summary

MOST_CONDENSED = 3  # dimensions; above, a box would need more Chebyshev nodes than it holds points


class Coordinates(ABC):
    def key(self, points: Array) -> Array:
        """Rows that are equal for equal points, and whose order does not depend on how the space was given."""
        return points

    def read(self, points: Array) -> Array | None:
        """The readings in which a user may have rounded the points. None where rounding makes no lattice."""
        return None

    def place(self, readings: Array) -> Array:
        """The inverse of `read`. Readings beyond the space are brought into it."""
        return readings

    def lag(self, points: Array) -> float:
        """How far the middle of what these readings stand for lies beyond them, as noon does beyond a date."""
        return 0.0

    def cell_length(self, steps: Array) -> float:
        """The width of a cell of the lattice with these steps in the readings."""
        return float(steps.max())

    def landmarks(self) -> Array | None:
        """The points to which a geocoder would move events, such as junctions, if the space has any."""
        return None

    @abstractmethod
    def embed(self, points: Array) -> Array:
        """Euclidean rows whose short distances are about the space's."""

    @abstractmethod
    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        """Move each point at random within the space, by about its own `sigma` along each axis."""

    @abstractmethod
    def bin(self, points: Array, size: float) -> Array:
        """Move each point to the centre of its cell, for cells about `size` wide."""

    @abstractmethod
    def summarise(self, summary: Summary, finest: float) -> Summary:
        """Fewer point masses that give the same result under every filter of scale `finest` or more."""


class BoxedCoordinates(Coordinates):
    """Of a space that can be tiled by boxes of any size."""

    dim: int

    @abstractmethod
    def boxes(self, points: Array, size: float) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        """Each point's box, its place in the unit cube, and the map from those two back to points.

        No box may cross a wall or a junction, so that every kernel is smooth within it.
        """

    def bin(self, points: Array, size: float) -> Array:
        box, local, back = self.boxes(points, size)
        return back(box, np.full_like(local, 0.5))

    def summarise(self, summary: Summary, finest: float) -> Summary:
        from orbweb.calculus.condense import WIDTH, condense

        if self.dim > MOST_CONDENSED:
            return summary.merged()
        box, local, back = self.boxes(summary.points, WIDTH * finest)
        kept, box, local, weights = condense(box, local, summary.weights[:, 0])
        return summary[kept] + Summary(back(box, local), weights)
