"""The heat kernel on a product: functions of one factor, as columns of weights for the other's own smoothing."""

from collections.abc import Iterator

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Sampler, Summary
from orbweb.core.space import Space
from orbweb.core.terms import Smoothed
from orbweb.filters import Filter, heat
from orbweb.spaces.product.kernels import LineHalves, halves_on, is_line
from orbweb.spaces.product.pairs import pairs_of

MOST_COLUMNS = 40  # that a factor smooths at once; a day at a bandwidth of one hour takes that many
MOST_VALUES = 4e6  # in those columns, at the events, the targets or the space's own vertices
AT_ONCE = 500_000  # events or targets, each of which has a dozen functions of time


def minor_axis(factors: Factors[Space]) -> int:
    """The factor that is gone through piece by piece: a line, or else the one with fewer nodes."""
    lines = [is_line(space) for space in factors.spaces]
    if any(lines):
        return int(lines[1])
    first, second = (space.grids.count(space.diameter / 10) for space in factors.spaces)
    return int(second <= first)


class ProductSmoothed(Smoothed):
    """It holds only the events. Each call smooths those that are near the moments that it asks about."""

    def __init__(self, space: Space, factors: Factors[Space], source: Summary, g: Filter, rough: bool) -> None:
        super().__init__(space, source, g)
        self.factors = factors
        self.rough = rough

    def on_factor(self, axis: int, masses: Summary) -> Field:
        """That factor's share of the kernel, applied to masses on it."""
        return self.factors.spaces[axis].smooth(masses, heat(self.scale * self.factors.stretch[axis]), self.rough)

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        minor = minor_axis(self.factors)
        halves = halves_on(self.factors.spaces[minor], self.scale * self.factors.stretch[minor])
        if not isinstance(halves, LineHalves) or self.source.weights.min() < 0:
            return super().draw(space, n, rng)
        parts = [self.source[events] for events in blocks(len(self.source.points), AT_ONCE)]
        counts = np.bincount(choose(np.array([part.weights[:, 0].sum() for part in parts]), n, rng)).tolist()
        drawn = [
            points
            for part, count in zip(parts, counts, strict=False)
            if count
            for points in self._drawn(part, minor, halves, count, rng)
        ]
        return rng.permutation(np.vstack(drawn))

    def _drawn(self, source: Summary, minor: int, halves: LineHalves, n: int, rng: Random) -> Iterator[Array]:
        """The kernel is a mixture over the nodes, in each part of which the place is independent of the moment."""
        sides = self.factors.split(source.points)
        line, other = self.factors.spaces[minor], self.factors.spaces[1 - minor]
        nodes, functions = halves.nodes(sides[minor])
        counts = np.bincount(choose(source.weights[:, 0] @ functions, n, rng))
        for node in np.flatnonzero(counts):
            own = functions[:, [node]]
            masses = Summary(sides[1 - minor][own.indices], own.data * source.weights[own.indices, 0])
            places = self.on_factor(1 - minor, masses).draw(other, counts[node], rng)
            around = line.smooth(Summary(nodes[[node]], np.ones(1)), heat(halves.sigma / 2**0.5))
            yield self.factors.join(around.draw(line, counts[node], rng), places, minor)

    def _at(self, points: Array, column: Array | None) -> Array:
        result = np.zeros((len(points), self.source.weights.shape[1]))
        for events in blocks(len(self.source.points), AT_ONCE):
            for rows in blocks(len(points), AT_ONCE):
                self._add(self.source[events], points[rows], None if column is None else column[rows], result[rows])
        return result if column is None else result[np.arange(len(points)), column]

    def _add(self, source: Summary, points: Array, column: Array | None, result: Array) -> None:
        minor = minor_axis(self.factors)
        major = 1 - minor
        sides = map(self.factors.split, (source.points, points))
        sources, targets = (pairs_of(own[major], own[minor]) for own in sides)
        largest = max(sources.size, targets.size / 4, 4 * self.factors.spaces[major].grids.fewest)
        size = int(np.clip(min(MOST_COLUMNS, MOST_VALUES / largest) / source.weights.shape[1], 1, None))
        halves = halves_on(self.factors.spaces[minor], self.scale * self.factors.stretch[minor])
        weights, sums = sources.laid_out(source.weights), targets.laid_out(np.zeros_like(result))
        for before, after in halves.blocks(sources.moments, targets.moments, size):
            if before.nnz and after.nnz:
                targets.add(self.on_factor(major, sources.columns(before, weights)), after, column, sums)
        result += targets.at_points(sums)
