"""Grids with a sparse Laplacian, and smaller ones made by merging their nodes."""

from collections.abc import Callable
from functools import cached_property, reduce
from operator import matmul

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.calculus.eigenpairs import DENSE
from orbweb.calculus.laplacian import TINY, Laplacian
from orbweb.core.grid import Elements, Focus, Grid, Grids, Operator
from orbweb.core.records import Entries
from orbweb.filters import TOLERANCE, Filter

LARGE = 30_000  # nodes; on a larger grid, wide filters that need not be exact are applied to merged nodes
OVERRUN = 1.3  # of its budget, which a grid may take
CLUSTER = 4.5  # events that are resolved down to their own width, where nodes are plenty


def crowd_for(focus: Focus, nodes: float, dim: float) -> float:
    """The most events that the simplices around one node may hold, for a grid of about that many nodes."""
    mean = (
        1.9 * (dim + 1) * max(dim / 2, 1) * focus.counts.sum() / nodes
    )  # refining stops between one and two times the aim
    return float(max(CLUSTER, mean + 2 * mean**0.5))  # and a crowd that is there by chance must not prolong it


class SparseGrid(Grid):
    """Conductances `links` join nodes whose masses are `weights`."""

    links: Sparse
    linear = True
    headroom = 1.3
    fewest_to_coarsen = 100

    @cached_property
    def laplacian(self) -> Laplacian:
        return Laplacian(self.links, self.weights)

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Callable[[Array], Array]:
        return self.laplacian.operator(g, uses, tolerance)

    def rough_operator(self, g: Filter, uses: int, tolerance: float) -> Operator:
        from orbweb.calculus.graded import split_heat

        found = split_heat(self.laplacian, g.scale, tolerance) if g.shape.gaussian else None
        return found or self.operator(g, uses, tolerance)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """On uneven nodes, that of a space which is everywhere as it is at the nodes that resolve each frequency."""
        if len(self.weights) <= TINY and self.even:
            return self.laplacian.eigenpairs.below(np.inf)[0], np.ones(len(self.weights))
        from orbweb.calculus.spectrum import outline

        return outline(self._stand_in)

    def _stand_in(self, scale: float) -> tuple[Laplacian, Array]:
        level = self._level(scale)
        return level.laplacian, level.sizes <= max(scale, 2 * level.sizes.min())

    def _level(self, scale: float) -> SparseGrid:
        grid = self.pyramid.grids[self.pyramid.level_for(scale)]
        assert isinstance(grid, SparseGrid)
        return grid

    def rough(self, scale: float) -> SparseGrid:
        """If this grid is large, a smaller one that resolves that scale well."""
        return self._level(scale / 2) if len(self.weights) > LARGE else self

    def coarsened(self, scale: float) -> tuple[MergedGrid, list[Sparse]] | None:
        grid = self.merged(scale)
        return None if grid is None else (grid, grid.lifts)

    def merged(self, scale: Array | float) -> MergedGrid | None:
        """With the nodes merged that are finer than the scale at each. None if few are."""
        from orbweb.calculus.aggregation import aggregate

        found = aggregate(self.laplacian.links, self.weights, self.labels, scale)
        return found and MergedGrid(self, scale, *found)

    def thinned(self, focus: Focus, nodes: float, widest: float) -> SparseGrid:
        """With its nodes merged where events are rare, if it has more than that many, and where they are tiny."""
        from orbweb.calculus.crowding import local_scales

        if len(self.weights) <= max(OVERRUN * nodes, DENSE):
            return self.merged(self.scale / 2) or self  # a few tiny nodes would make every filter stiff
        counts = self.spread(focus.points, focus.counts[:, None])[:, 0] * self.weights
        wanted = local_scales(self.laplacian.links, self.weights, counts, crowd_for(focus, nodes, 2), CLUSTER)
        return self.merged(np.clip(wanted, self.scale, max(widest, self.scale))) or self


class MergedGrid(SparseGrid):
    """Each node stands for one or more of a `fine` grid's, and the product of `lifts` interpolates to those."""

    def __init__(
        self, fine: SparseGrid, scale: Array | float, lifts: list[Sparse], links: Sparse, weights: Array, roots: Array
    ) -> None:
        self.fine = fine
        self.lifts = lifts
        self.links = links
        self.weights = weights
        self.roots = roots
        self.labels = fine.labels[roots]
        self.headroom = fine.headroom
        self.sizes = np.maximum(fine.sizes, scale)[roots]
        self.scale = float(self.sizes.min())

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self.fine.points[self.roots]

    def stencil(self, points: Array) -> Sparse:
        return reduce(matmul, self.lifts, self.fine.stencil(points))

    def spread(self, points: Array, weights: Array) -> Array:
        """Without the blurs among the lifts, which data do not need."""
        masses = self.fine.spread(points, weights) * self.fine.weights[:, None]
        merges = [lift for lift in self.lifts if lift.shape[0] > lift.shape[1]]
        return reduce(lambda x, merge: merge.T @ x, merges, masses) / self.weights[:, None]

    def gather(self, values: Array, points: Array, column: Array | None = None) -> Array:
        return self.fine.gather(self._lifted(values), points, column)

    def deposit(self, points: Array, weights: Array) -> Array:
        return reduce(lambda masses, lift: lift.T @ masses, self.lifts, self.fine.deposit(points, weights))

    def covers(self, points: Array) -> Array:
        return self.fine.covers(points)

    def elements(self, values: Array) -> tuple[Elements, Array] | None:
        return self.fine.elements(self._lifted(values))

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
