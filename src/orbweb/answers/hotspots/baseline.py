"""Where events would fall if the risk were even."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import factorial

import numpy as np

from orbweb.answers.hotspots.solids import quartered
from orbweb.arrays import Array, Random, blocks, choose
from orbweb.core.measure import Measure
from orbweb.errors import OutOfReach

MOST_HULL_DIMENSIONS = 6  # above, a hull has millions of facets and nearly every event is on one
PROBES = 100_000  # from which the mean exposure in a hull is measured
MOST_ROUNDS = 200  # of draws that the exposure may reject
THIN = 1e-9  # a hull whose thickness is less than this share of its width has none
HALVINGS = 3  # of a hull's triangles on a sphere, after which none spans more than about 20°
WIDEST = 1e-3  # the least cosine of the angle from the events' middle, for them to have a hull on a sphere


class Baseline:
    """The measure, on all of a space of finite volume."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def draw(self, n: int, rng: Random) -> Array:
        return self.measure.draw(n, rng)

    def density(self, points: Array) -> Array:
        return self.measure.at(points) / self.measure.space.volume


class Thinned(Baseline, ABC):
    """Draws even points, and keeps each with a chance in proportion to the measure's weight."""

    @abstractmethod
    def _proposed(self, n: int, rng: Random) -> tuple[Array, Array]:
        """The points and the weights."""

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


class Ordinary(Thinned):
    """On a space whose Laplacian has a weight. An even risk is still even in ordinary volume."""

    def _proposed(self, n: int, rng: Random) -> tuple[Array, Array]:
        space = self.measure.space
        points = space.check(space.uniform(n, int(rng.integers(2**32))))
        return points, self.measure.at(points)

    def density(self, points: Array) -> Array:
        return super().density(points) / self._weights.mean()


class Hull(Thinned):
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
        self._walls, facets = _facets(scaled)
        fan = np.concatenate([np.zeros_like(facets[:, :1]), facets], axis=1)
        self._simplices, self._volumes = self._tiles(self._middle + fan * self._widths)

    @abstractmethod
    def _flat(self, points: Array) -> Array: ...

    @abstractmethod
    def _tiles(self, fan: Array) -> tuple[Array, Array]:
        """From simplices that fill the hull in the coordinates, those to draw from and their volumes."""

    @abstractmethod
    def _lifted(self, drawn: Array) -> tuple[Array, Array]:
        """The points of the space for those of a tile, and the space's volume for a unit of the tile's there."""

    def _proposed(self, n: int, rng: Random) -> tuple[Array, Array]:
        """Points that are even in the tiles, and the measure's weight at them."""
        shares = rng.exponential(size=(n, self._simplices.shape[1]))
        shares /= shares.sum(axis=1, keepdims=True)
        points, stretch = self._lifted(np.einsum("ni,nij->nj", shares, self._simplices[choose(self._volumes, n, rng)]))
        return points, stretch * self.measure.at(points)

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

    def _tiles(self, fan: Array) -> tuple[Array, Array]:
        return fan, np.abs(np.linalg.det(fan[:, 1:] - fan[:, :1])) / factorial(fan.shape[2])

    def _lifted(self, drawn: Array) -> tuple[Array, Array]:
        return drawn, np.ones(len(drawn))


class GlobeHull(Hull):
    """Of unit vectors within a hemisphere about a `pole`. Their gnomonic projection keeps great circles straight."""

    def __init__(self, measure: Measure, events: Array, pole: Array, radius: float) -> None:
        from scipy.linalg import null_space

        self.pole = pole
        self.radius = radius
        self._axes = null_space(pole[None])
        super().__init__(measure, events)

    def _flat(self, points: Array) -> Array:
        return points @ self._axes / np.maximum(points @ self.pole, THIN)[:, None]

    def _tiles(self, fan: Array) -> tuple[Array, Array]:
        """Flat triangles with their corners on the sphere, so small that they are nearly on it."""
        corners = _unit(self.pole + fan @ self._axes.T)
        for _ in range(HALVINGS):
            corners = _unit(quartered(corners))
        sides = np.concatenate([corners[:, :1], corners[:, 1:] - corners[:, :1]], axis=1)
        return corners, self.radius**2 * np.abs(np.linalg.det(sides)) / 2

    def _lifted(self, drawn: Array) -> tuple[Array, Array]:
        return _unit(drawn), np.linalg.norm(drawn, axis=1) ** -3


def on_globe(measure: Measure, events: Array, radius: float) -> Baseline:
    """Events that no hemisphere holds have all of the globe as their hull."""
    from scipy.optimize import nnls

    shares = nnls(np.vstack([events.T, np.ones(len(events))]), np.array([0, 0, 0, 1.0]))[0]
    nearest = shares @ events / shares.sum()  # to the globe's centre, of the points in their solid hull
    if np.linalg.norm(nearest) < WIDEST:
        return Baseline(measure)
    return GlobeHull(measure, events, _unit(nearest), radius)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
