"""Where events would fall if the risk were even."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose
from orbweb.core.measure import Measure
from orbweb.errors import OutOfReach

MOST_HULL_DIMENSIONS = 6  # above, a hull has millions of facets and nearly every event is on one
PROBES = 100_000  # from which the mean exposure in a hull is measured
MOST_ROUNDS = 200  # of draws that the exposure may reject
THIN = 1e-9  # a hull whose thickness is less than this share of its width has none
WIDEST = 0.02  # the least cosine of the angle from the events' middle, for them to have a hull on a sphere


class Baseline:
    """The measure, on all of a space of finite volume."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def draw(self, n: int, rng: Random) -> Array:
        return self.measure.draw(n, rng)

    def density(self, points: Array) -> Array:
        return self.measure.at(points) / self.measure.space.volume


class Hull(Baseline, ABC):
    """The measure within the convex hull of the events, which is taken in some flat coordinates."""

    def __init__(self, measure: Measure, events: Array) -> None:
        super().__init__(measure)
        flat = self._flat(events)
        dim = flat.shape[1]
        if dim > MOST_HULL_DIMENSIONS:
            raise OutOfReach(
                f"hotspots on an unbounded space need the events' convex hull, in at most {MOST_HULL_DIMENSIONS} "
                f"dimensions, and there are {dim}. Use a Box, or fewer columns"
            )
        self._middle = flat.mean(axis=0)
        self._widths = np.maximum(np.ptp(flat, axis=0), 1e-300)
        scaled = (flat - self._middle) / self._widths
        if len(scaled) <= dim or np.linalg.svd(scaled, compute_uv=False).min() <= THIN * np.sqrt(len(scaled)):
            raise ValueError(
                "the events lie at one place or along one line, so their convex hull has no room for an even risk. "
                "Fit them on the region in which they could have happened"
            )
        self._walls, self._facets = _facets(scaled)
        self._volumes = np.abs(np.linalg.det(self._facets)) / np.prod(np.arange(1, dim + 1)) * self._widths.prod()

    @abstractmethod
    def _flat(self, points: Array) -> Array: ...

    @abstractmethod
    def _lifted(self, flat: Array) -> tuple[Array, Array]:
        """The points with those coordinates, and the space's volume for a unit of the coordinates' there."""

    def _proposed(self, n: int, rng: Random) -> tuple[Array, Array]:
        """Points that are even in the coordinates, and the measure's weight at them."""
        shares = rng.exponential(size=(n, len(self._widths) + 1))
        shares = shares[:, 1:] / shares.sum(axis=1, keepdims=True)
        scaled = np.einsum("ni,nij->nj", shares, self._facets[choose(self._volumes, n, rng)])
        points, stretch = self._lifted(self._middle + scaled * self._widths)
        return points, stretch * self.measure.at(points)

    @cached_property
    def _weights(self) -> Array:
        return self._proposed(PROBES, np.random.default_rng(0))[1]

    def draw(self, n: int, rng: Random) -> Array:
        highest = self._weights.max()
        found: list[Array] = []
        for _ in range(MOST_ROUNDS):
            points, weights = self._proposed(max(n, PROBES * (self._weights.mean() < highest / 2)), rng)
            found.append(points[rng.random(len(points)) * highest < weights])
            if sum(map(len, found)) >= n:
                break
        return np.vstack(found)[:n]

    def density(self, points: Array) -> Array:
        scaled = (self._flat(points) - self._middle) / self._widths
        inside = np.empty(len(points), bool)
        for rows in blocks(len(points), 1e6 / len(self._walls)):
            inside[rows] = (scaled[rows] @ self._walls[:, :-1].T + self._walls[:, -1] <= THIN).all(axis=1)
        return inside * self.measure.at(points) / (self._weights.mean() * self._volumes.sum())


def _facets(points: Array) -> tuple[Array, Array]:
    """The equations of a hull's facets, and their corners."""
    from scipy.spatial import ConvexHull

    if points.shape[1] == 1:
        ends = np.array([points.min(), points.max()])
        return np.column_stack([np.sign(ends), -np.abs(ends)]), ends.reshape(2, 1, 1)
    hull = ConvexHull(points)
    return hull.equations, points[hull.simplices]


class FlatHull(Hull):
    def _flat(self, points: Array) -> Array:
        return points

    def _lifted(self, flat: Array) -> tuple[Array, Array]:
        return flat, np.ones(len(flat))
