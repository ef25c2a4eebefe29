"""The fields that an estimate with an exposure is made of."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.fields import Field, Integrator, Sampler, Summary

FEWEST_PROPOSALS, MOST_PROPOSALS = 20_000, 2_000_000  # at once: enough to see the highest weight, and to fit in memory


class Weight(Protocol):
    """What a weighted field needs of its measure."""

    @property
    def jumps(self) -> bool: ...

    def at(self, points: Array) -> Array: ...

    def means(self, cells: Any) -> Array: ...

    def quadrature(self, field: Field) -> tuple[Summary, Array]: ...


class Ratio(Field):
    """Smoothed events over the weight smoothed alike. `floor` keeps that from noise, where all nearby is masked."""

    def __init__(self, events: Field, weight: Field, floor: float) -> None:
        self.events = events
        self.weight = weight
        self.floor = floor
        self.scale = events.scale

    def gain(self, points: Array) -> Array:
        return 1 / np.maximum(self.weight(points), self.floor)

    def at(self, points: Array, column: Array | None = None) -> Array:
        gain = self.gain(points)
        return self.events.at(points, column) * (gain[:, None] if column is None else gain)


class Weighted(Field):
    """One part of a relative density, times the weight of its measure and a constant `factor`.

    The weight has jumps, so it is kept apart from the `smooth` field, which its space knows how to integrate.
    """

    def __init__(self, relative: Field, weight: Weight, factor: float) -> None:
        self.relative = relative
        self.weight = weight
        self.factor = factor
        self.smooth = relative.events if isinstance(relative, Ratio) else relative
        self.scale = relative.scale
        self.source = self.smooth.source

    def _gain(self, points: Array, weight: Array) -> Array:
        gain = self.factor * weight
        return gain * self.relative.gain(points) if isinstance(self.relative, Ratio) else gain

    def gain(self, points: Array) -> Array:
        """This field over the smooth one."""
        return self._gain(points, self.weight.at(points))

    def at(self, points: Array, column: Array | None = None) -> Array:
        gain = self.gain(points)
        return self.smooth.at(points, column) * (gain[:, None] if column is None else gain)

    def integrals(self, cells: Integrator) -> Array:
        """The smooth field's mass in each cell, times the mean gain where that mass lies."""
        nodes, weight = self.weight.quadrature(self.smooth)
        mass = np.abs(self.smooth(nodes.points)) * nodes.weights[:, 0]
        gain = mean_in(cells, nodes.points, mass, self._gain(nodes.points, weight), self.gain)
        if self.weight.jumps:  # the nodes may miss a sliver of a row, so take the weight as the rate's divisor does
            found = mean_in(cells, nodes.points, nodes.weights[:, 0], weight, self.weight.at)
            gain = np.divide(gain, found, out=gain, where=found > 0)
            if (found <= 0).any():
                gain[found <= 0] = self._gain(cells.centres()[found <= 0], np.ones(1))
            gain *= self.weight.means(cells)
        return self.smooth.integrals(cells) * gain

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        return thinned(lambda count: self.smooth.draw(space, count, rng), self.gain, n, rng)


def mean_in(cells: Integrator, points: Array, mass: Array, values: Array, function: Callable[[Array], Array]) -> Array:
    """The mean of a function's `values` over the point masses in each cell, or at its centre if it holds none."""
    held = cells.count(points, mass)
    means = cells.count(points, mass * values) / np.where(held > 0, held, 1)
    if (held <= 0).any():
        means[held <= 0] = function(cells.centres()[held <= 0])
    return means


def thinned(propose: Callable[[int], Array], weight: Callable[[Array], Array], n: int, rng: Random) -> Array:
    """Proposals, each kept with a chance in proportion to its weight, until there are `n`."""
    kept: list[Array] = []
    count = int(np.clip(2 * n, FEWEST_PROPOSALS, MOST_PROPOSALS))
    highest = 0.0
    while sum(map(len, kept)) < max(n, 1):
        points = propose(count)
        values = weight(points)
        highest = max(highest, float(values.max()))
        if not highest and count == MOST_PROPOSALS:
            raise ValueError("the exposure is zero almost everywhere, so no points can be drawn. Use a smaller space")
        kept.append(points[highest * rng.random(count) < values])
        count = min(2 * count, MOST_PROPOSALS)
    return np.vstack(kept)[:n]
