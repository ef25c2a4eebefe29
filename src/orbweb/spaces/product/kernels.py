"""A factor's heat kernel as a sum of products: K(s, t) = Σ B_k(s) B_k(t).

Heat for some time is heat for half of it, twice. So B_k is the kernel for half the time, from the node k of a rule
that integrates products of two such kernels.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, blocks, unique
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.filters import heat
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.spaces.flat.base import Flat

SPACING = 0.6  # of the nodes, in bandwidths; the midpoint rule is then right within 2e-6
REACH = 3.6  # bandwidths, at which half the kernel has fallen to 2e-6 of its peak
FLAT = 3.0  # lengths of a bounded line; a wider kernel is even within rounding


class Halves(ABC):
    @abstractmethod
    def blocks(self, sources: Array, targets: Array, size: int) -> Iterator[tuple[Sparse, Sparse]]:
        """At most `size` of the functions at a time, as columns, at both sets of points."""


class LineHalves(Halves):
    """On one flat axis. Only the nodes near some source are ever made, so the line may be of any length."""

    def __init__(self, line: Flat, sigma: float) -> None:
        self.chart = line.chart
        self.low = float(line.chart.low[0])
        self.high = float(line.chart.high[0])
        self.sigma = min(sigma, FLAT * line.volume)
        self.count = np.ceil(line.volume / (SPACING * self.sigma))
        self.step = line.volume / self.count if self.count < np.inf else SPACING * sigma
        self.origin = next(x for x in (self.low, self.high, line.chart.span[0, 0]) if np.isfinite(x))

    def _folded(self, node: Array) -> Array:
        if self.chart.periodic:
            return node % self.count
        if self.count < np.inf:
            node = node % (2 * self.count)
            return np.minimum(node, 2 * self.count - 1 - node)
        return np.maximum(node, -1 - node) if np.isfinite([self.low, self.high]).any() else node

    def _near(self, points: Array) -> tuple[Array, Array]:
        """For each point, the nodes around it and their functions there."""
        side = int(np.ceil(REACH * self.sigma / self.step - 1e-9))
        place = (points - self.origin) / self.step - 0.5
        node = np.floor(place) + np.arange(1 - side, side + 1)
        values = np.exp(-np.square((node - place) * (self.step / self.sigma)))
        return self._folded(node), values * (self.step / np.pi) ** 0.5 / self.sigma

    def nodes(self, sources: Array) -> tuple[Array, Sparse]:
        """The nodes near some sources, and as columns their functions there, which all have one integral."""
        node, values = self._near(sources)
        used, column = np.unique(node, return_inverse=True)
        rows = np.repeat(np.arange(len(node)), node.shape[1])
        functions = sparse.csc_array((values.ravel(), (rows, column.ravel())))
        return self.origin + (used[:, None] + 0.5) * self.step, functions

    def blocks(self, sources: Array, targets: Array, size: int) -> Iterator[tuple[Sparse, Sparse]]:
        distinct = [np.unique(points, return_inverse=True) for points in (sources, targets)]
        near = [self._near(moments[:, None]) for moments, _ in distinct]
        shared = np.intersect1d(unique(near[0][0]), unique(near[1][0]), assume_unique=True)
        if not len(shared):
            return
        matrices = []
        for (node, values), (_, moment) in zip(near, distinct, strict=True):
            column = np.minimum(np.searchsorted(shared, node), len(shared) - 1)
            row, entry = np.nonzero(shared[column] == node)
            matrix = sparse.csr_array((values[row, entry], (row, column[row, entry])), (len(node), len(shared)))
            matrices.append(matrix[moment.ravel()].tocsc())
        for columns in blocks(len(shared), size):
            yield matrices[0][:, columns], matrices[1][:, columns]


class GridHalves(Halves):
    """On any space, from the nodes of one of its grids."""

    def __init__(self, space: Space, sigma: float) -> None:
        self.space = space
        self.half = heat(sigma / 2**0.5)
        self.grid = budget.exact_grid(
            space.grids, min(sigma, budget.affordable(space.grids, sigma / 4, Budget.EIGENPAIRS / 4))
        )

    def blocks(self, sources: Array, targets: Array, size: int) -> Iterator[tuple[Sparse, Sparse]]:
        for nodes in blocks(len(self.grid.weights), size):
            field = self.space.smooth(
                Summary(self.grid.points[nodes], np.diag(self.grid.weights[nodes] ** 0.5)), self.half
            )
            yield sparse.csc_array(field.at(sources)), sparse.csc_array(field.at(targets))


def is_line(space: Space) -> bool:
    return isinstance(space, Flat) and space.dim == 1


def halves_on(space: Space, sigma: float) -> Halves:
    return LineHalves(space, sigma) if isinstance(space, Flat) and space.dim == 1 else GridHalves(space, sigma)
