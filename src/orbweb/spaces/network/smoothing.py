"""Fields on a network: exact smoothing, a grid for the adaptive methods, and integrals along chains."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, blocks, ranges
from orbweb.core.fields import Field, Smoothed
from orbweb.grids.sparse import SparseGrid, even_stencil

if TYPE_CHECKING:
    from orbweb.calculus.metric_graph import Solution
    from orbweb.spaces.network.space import Network


class NetworkSmoothed(Smoothed):
    space: "Network"

    @cached_property
    def solution(self) -> "Solution":
        from orbweb.calculus.metric_graph import Solution

        chain, offset = self.source.points.T
        return Solution(self.space.metric_graph, chain.astype(int), offset, self.source.weights, self.g)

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


def divisions(length: Array, spacing: float) -> Array:
    return np.maximum(np.ceil(length / spacing - 1e-9), 1)


class NetworkGrid(SparseGrid):
    """Linear finite elements with lumped masses: the junctions first, then each chain's inner nodes."""

    width = 2

    def __init__(self, ends: Array, length: Array, scale: float) -> None:
        self.ends, self.length, self.scale = ends, length, scale
        self.count = divisions(length, scale / 2).astype(int)

    @cached_property
    def _first(self) -> Array:
        """The number of each chain's first inner node, and last the number of nodes."""
        return self.ends.max() + 1 + np.append(0, np.cumsum(self.count - 1))

    def _node(self, chain: Array, rank: Array) -> Array:
        inner = np.where(rank == self.count[chain], self.ends[chain, 1], self._first[chain] + rank - 1)
        return np.where(rank == 0, self.ends[chain, 0], inner)

    @cached_property
    def _elements(self) -> tuple[Array, Array, Array]:
        chain, rank = ranges(self.count)
        return self._node(chain, rank), self._node(chain, rank + 1), (self.length / self.count)[chain]

    @cached_property
    def links(self) -> Sparse:  # type: ignore[override]
        a, b, step = self._elements
        half = sparse.csr_array((1 / step[a != b], (a[a != b], b[a != b])), (self._first[-1],) * 2)
        return half + half.T

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        a, b, step = self._elements
        return (np.bincount(a, step, self._first[-1]) + np.bincount(b, step, self._first[-1])) / 2

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        chain, rank = ranges(self.count + 1)
        points = np.empty((self._first[-1], 2))
        points[self._node(chain, rank)] = np.column_stack([chain, rank / self.count[chain] * self.length[chain]])
        return points

    def stencil(self, points: Array) -> Sparse:
        chain = points[:, 0].astype(int)
        place = points[:, 1] / self.length[chain] * self.count[chain]
        rank = np.minimum(place.astype(int), self.count[chain] - 1)
        index = np.column_stack([self._node(chain, rank), self._node(chain, rank + 1)])
        return even_stencil(index, np.column_stack([rank + 1 - place, place - rank]), self._first[-1])
