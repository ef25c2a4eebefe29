"""Smoothing on a manifold, by a fast transform or by a sum over pairs: whichever is cheaper."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Protocol

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.calculus.transforms import MOST_MODES, Transform
from orbweb.calculus.vicinity import Vicinity
from orbweb.core.terms import Smoothed
from orbweb.errors import OutOfReach

MOST_WORK = 3e11  # in the rough nanoseconds that rank routes
MAPPED = 20_000  # points, beyond as many as the sources, that repay finding which are within reach
COVER = 5  # times that squares of a kernel's reach may cover the map, since events are clustered
SPARSE = 0.02  # of the extent of the sources; a kernel that reaches further leaves few points out


class Route(Protocol):
    def cost(self, targets: Array) -> float: ...

    def at(self, targets: Array, column: Array | None) -> Array: ...


class Expansion:
    """The transform route: coefficients are found once, on first use."""

    def __init__(self, transform: Transform, field: Spectral) -> None:
        self.transform, self.field, self.weights = transform, field, field.source.weights
        # Points in one call: few enough for the buffers to be reused, yet enough to dwarf the set-up.
        self.chunk = float(np.clip(4 * transform.setup / transform.per_point, 2**17, 2**21))

    def cost(self, targets: Array) -> float:
        transform, columns = self.transform, self.weights.shape[1]
        if transform.modes > MOST_MODES:
            return np.inf
        # Coefficients are kept, so they count for half. What was asked before must not change the answer.
        once = columns * (transform.setup + len(self.weights) * self.field.images * transform.per_point)
        return once / 2 + columns * transform.setup + len(targets) * transform.per_point

    def _analyse(self, column: int) -> Array:
        parts = blocks(len(self.weights), self.chunk / self.field.images)
        return reduce(np.add, (self.transform.analyse(*self.field.masses(rows, column)) for rows in parts))

    def _expand(self) -> Iterator[Array]:
        for columns in blocks(self.weights.shape[1], MOST_MODES / 2 / self.transform.modes):
            yield from self.transform.filtered(np.array(list(map(self._analyse, range(columns.start, columns.stop)))))

    @cached_property
    def coefficients(self) -> list[Array]:
        return list(self._expand())

    def _columns(self) -> Iterator[Array]:
        count = self.weights.shape[1]
        return iter(self.coefficients) if count == 1 or count * self.transform.modes < MOST_MODES else self._expand()

    def _synthesise(self, coefficients: Array, targets: Array) -> Array:
        values = np.empty(len(targets))
        for rows in blocks(len(targets), self.chunk):
            values[rows] = self.field.synthesise(coefficients, targets[rows])
        return values

    def at(self, targets: Array, column: Array | None) -> Array:
        if column is None:
            values = [self._synthesise(c, targets) for c in self._columns()]
            return values[0][:, None] if len(values) == 1 else np.stack(values, axis=1)
        result = np.empty(len(targets))
        for index, coefficients in enumerate(self._columns()):
            result[column == index] = self._synthesise(coefficients, targets[column == index])
        return result


class Spectral(Smoothed):
    """Routes agree within the tolerance, so each call takes the cheapest for its number of points."""

    images = 1  # copies of each source that the transform sees

    @property
    @abstractmethod
    def transform(self) -> Transform | None: ...

    @abstractmethod
    def masses(self, rows: slice, column: int) -> tuple[Array, Array]:
        """Some sources in the transform's coordinates, with their weights."""

    @abstractmethod
    def synthesise(self, coefficients: Array, points: Array) -> Array: ...

    @abstractmethod
    def pair_routes(self) -> list[Route]: ...

    @cached_property
    def _expansion(self) -> Route | None:
        return None if self.transform is None else Expansion(self.transform, self)

    @cached_property
    def _pairs(self) -> list[Route]:
        return self.pair_routes()

    @property
    def reach(self) -> float:
        """The straight distance from its sources past which it is zero, if it has no images and is narrow."""
        return np.inf

    def if_sparse(self, reach: float, extent: float) -> float:
        """The reach, if kernels leave most of a map of that width empty. Otherwise infinity."""
        return reach if reach < extent * min(SPARSE, (COVER / len(self.source.points)) ** 0.5) else np.inf

    @cached_property
    def _vicinity(self) -> Vicinity:
        return Vicinity(self.source.points, self.reach)

    def at(self, points: Array, column: Array | None = None) -> Array:
        """A map reads a narrow kernel at millions of points, nearly all of them out of its reach."""
        if len(points) > MAPPED + len(self.source.points) and self.reach < np.inf:
            return self._vicinity.read(super().at, points, column)
        return super().at(points, column)

    def cheapest(self, points: Array) -> tuple[float, Route | None]:
        cost = np.inf if self._expansion is None else self._expansion.cost(points)
        count = len(self.source.points) * self.images
        if cost < 1e6 + min(8.0 * count * len(points), 700.0 * (count + len(points))):
            return cost, self._expansion  # no sum over pairs can beat it
        offers = [(cost, self._expansion), *((route.cost(points), route) for route in self._pairs)]
        return min(offers, key=lambda offer: offer[0])

    def _at(self, points: Array, column: Array | None) -> Array:
        cost, route = self.cheapest(points)
        if route is None or cost > MOST_WORK:
            raise self.refusal(points)
        return route.at(points, column)

    def refusal(self, points: Array) -> OutOfReach:
        other = "" if self.diffusion else "Heat, "
        return OutOfReach(
            f"a bandwidth of {self.scale:g} on {self.space!r}, from {len(self.source.points):,} points to "
            f"{len(points):,}, is beyond both the fast transform and a sum over neighbours. "
            f"Use {other}fewer points at a time, or another bandwidth"
        )
