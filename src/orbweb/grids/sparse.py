"""Grids with a sparse Laplacian, and smaller ones made by merging their nodes."""

from collections.abc import Callable
from functools import cached_property, reduce
from operator import matmul

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.calculus.eigenpairs import DENSE
from orbweb.calculus.laplacian import TINY, Laplacian
from orbweb.core.grid import Grid, Grids
from orbweb.core.records import Entries
from orbweb.filters import TOLERANCE, Filter

SMALL = 3000  # nodes; merging would gain little on a smaller grid
LARGE = 30_000  # nodes; on a larger grid, wide filters that need not be exact are applied to merged nodes
WIDEST = 5.0  # the scale of a focused grid where events are rare, over that where they are dense


class SparseGrid(Grid):
    """Conductances `links` join nodes whose masses are `weights`."""

    links: Sparse
    linear = True
    headroom = 1.3

    @cached_property
    def laplacian(self) -> Laplacian:
        return Laplacian(self.links, self.weights)

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Callable[[Array], Array]:
        return self.laplacian.operator(g, uses, tolerance)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        if len(self.weights) <= TINY:
            return self.laplacian.eigenpairs.below(np.inf)[0], np.ones(len(self.weights))
        from orbweb.calculus.spectrum import outline

        return outline(self.laplacian, lambda scale: self._level(scale).laplacian)

    def _level(self, scale: float) -> "SparseGrid":
        grid = self.pyramid.grids[self.pyramid.level_for(scale)]
        assert isinstance(grid, SparseGrid)
        return grid

    @property
    def bulk(self) -> float:
        """The number of nodes, or more if they have unusually many links."""
        return float(max(len(self.weights), self.links.nnz / 10))

    def rough(self, scale: float) -> "SparseGrid":
        """If this grid is large, a smaller one that resolves that scale well."""
        return self._level(scale / 2) if len(self.weights) > LARGE else self

    def coarsened(self, scale: Array | float) -> "tuple[MergedGrid, list[Sparse]] | None":
        from orbweb.calculus.aggregation import aggregate

        found = aggregate(self.laplacian, scale)
        return found and (MergedGrid(self, float(np.min(scale)), *found), found.lifts)

    def focused(
        self, density: Callable[[Grid], Array], scales: tuple[float, float], nodes: float, dim: float
    ) -> Grid | None:
        """A grid of about that many nodes at most, spent where the density is high.

        `density` gives values on any grid. The scale at its peaks lies within `scales`, or the result is None.
        """
        if self.bulk <= min(SMALL, nodes) or len(self.weights) <= DENSE:
            return self
        finest, coarsest = scales
        if self._count(WIDEST * coarsest, dim) > nodes:
            return None
        start = self.rough(2 * finest)
        values = density(start)
        relative = np.maximum(values / (start.weights @ values**2), 1e-9) ** (-1 / max(dim, 2))
        typical = finest / WIDEST  # the scale where the density is as high as around a typical event
        while typical <= coarsest:
            wanted = np.clip(typical * relative, finest, WIDEST * max(typical, finest))
            if start._count(wanted, dim) <= nodes:
                grid = (start.coarsened(wanted) or (start,))[0]
                if grid.bulk <= 1.5 * nodes:
                    return grid
                typical = 1.3 * max(typical, finest)
            typical *= 2**0.25
        return None

    def _count(self, scale: Array | float, dim: float) -> float:
        """About how many nodes `coarsened` would leave."""
        from orbweb.calculus.aggregation import resolved

        return float(np.sum(np.minimum(1.3 * resolved(self.laplacian) / scale, 1) ** dim))


class MergedGrid(SparseGrid):
    """Each node stands for one or more of a `fine` grid's, and the product of `lifts` interpolates to those."""

    def __init__(
        self, fine: SparseGrid, scale: float, lifts: list[Sparse], links: Sparse, weights: Array, roots: Array
    ) -> None:
        self.fine, self.scale, self.lifts = fine, scale, lifts
        self.links, self.weights, self.points = links, weights, fine.points[roots]

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The fine grid's, which holds where the nodes are as fine as the data need."""
        return self.fine.spectrum

    def stencil(self, points: Array) -> Sparse:
        return reduce(matmul, self.lifts, self.fine.stencil(points))

    def spread(self, points: Array, weights: Array) -> Array:
        """Without the blurs among the lifts, which data do not need."""
        masses = self.fine.spread(points, weights) * self.fine.weights[:, None]
        merges = [lift for lift in self.lifts if lift.shape[0] > lift.shape[1]]
        return reduce(lambda x, merge: merge.T @ x, merges, masses) / self.weights[:, None]

    def gather(self, values: Array, points: Array, column: Array | None = None) -> Array:
        return self.fine.gather(self._lifted(values), points, column)

    def record(self, values: Array) -> Entries:
        return self.fine.record(self._lifted(values))

    def _lifted(self, values: Array) -> Array:
        for lift in reversed(self.lifts):
            values = lift @ values
        return values


class SparseGrids(Grids):
    """Grids whose nodes can be merged where events are rare."""

    cost = 7.0  # a Chebyshev series or a few solves, in place of one transform


def even_stencil(index: Array, weights: Array, size: int) -> Sparse:
    """A sparse matrix with the same number of entries in every row."""
    starts = np.arange(len(index) + 1) * index.shape[1]
    return sparse.csr_array((weights.ravel(), index.ravel(), starts), (len(index), size))
