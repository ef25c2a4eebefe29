"""Fields on a network: exact smoothing, and integrals along chains."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, blocks, ranges
from orbweb.core.fields import Field, Summary
from orbweb.core.space import Space
from orbweb.core.terms import Smoothed
from orbweb.filters import Filter
from orbweb.spaces.network.streets import Streets

if TYPE_CHECKING:
    from orbweb.calculus.metric_graph import Solution


class NetworkSmoothed(Smoothed):
    def __init__(self, space: Space, streets: Streets, source: Summary, g: Filter) -> None:
        super().__init__(space, source, g)
        self.streets = streets

    @cached_property
    def solution(self) -> "Solution":
        from orbweb.calculus.metric_graph import Solution

        chain, offset = self.source.points.T
        return Solution(self.streets.metric_graph, chain.astype(int), offset, self.source.weights, self.g)

    def _at(self, points: Array, column: Array | None) -> Array:
        chain, offset, count = points[:, 0].astype(int), points[:, 1], self.source.weights.shape[1]
        if column is not None:
            return self.solution.at(chain, offset, column)
        every = np.tile(np.arange(count), len(points))
        return self.solution.at(np.repeat(chain, count), np.repeat(offset, count), every).reshape(-1, count)


def integrals(field: Field, chain: Array, offset: Array, start: Array) -> Array:
    """The integral of a field from each place in `start` to the next place, which is on the same chain."""
    if isinstance(field, NetworkSmoothed):
        total = field.solution.at(chain, offset, np.zeros(len(chain), int), integral=True)
        mass = (total[start + 1] - total[start]) * np.sign(offset[start + 1] - offset[start])
        return np.maximum(mass, 0) if field.diffusion else mass
    mass = np.empty(len(start))
    for rows in blocks(len(start), 250_000):
        low, span = offset[start[rows]], offset[start[rows] + 1] - offset[start[rows]]
        count = np.ceil(4 * np.abs(span) / field.scale).astype(int) + 1
        owner, rank = ranges(count)
        points = np.column_stack([chain[start[rows]][owner], low[owner] + (rank + 0.5) * (span / count)[owner]])
        mass[rows] = np.bincount(owner, field(points), len(count)) * np.abs(span) / count
    return mass
