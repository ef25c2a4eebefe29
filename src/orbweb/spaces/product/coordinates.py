"""The coordinates of a product."""

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.coordinates import Coordinates
from orbweb.core.factors import Factors
from orbweb.core.fields import Summary
from orbweb.core.space import Space


class ProductCoordinates(Coordinates):
    """Those of both factors, side by side."""

    def __init__(self, factors: Factors[Space], own: tuple[Coordinates, Coordinates]) -> None:
        self.factors = factors
        self.own = own

    def _each(self, points: Array) -> list[tuple[Coordinates, Array, float]]:
        return list(zip(self.own, self.factors.split(points), self.factors.stretch, strict=True))

    def key(self, points: Array) -> Array:
        return np.hstack([own.key(x) for own, x, _ in self._each(points)])

    def embed(self, points: Array) -> Array:
        return np.hstack([own.embed(x) / length for own, x, length in self._each(points)])

    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        return np.hstack([own.scatter(x, sigma * length, rng) for own, x, length in self._each(points)])

    def bin(self, points: Array, size: float) -> Array:
        return np.hstack([own.bin(x, size * length) for own, x, length in self._each(points)])

    def summarise(self, summary: Summary, finest: float) -> Summary:
        """A box of a product would need more nodes than it holds events, so only equal points are joined."""
        return summary.merged()
