"""Sums of a radial kernel over pairs of points: all of them, or only neighbours."""

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from orbweb.arrays import Array, blocks

# Rough nanoseconds. They only rank routes, so the choice depends on sizes and never on the clock.
DENSE_PAIR, TREE_PAIR, TREE_POINT = 8.0, 60.0, 700.0
CROWDED = 2000  # sources; a sum over fewer pairs costs less than loading the compiled code of a lattice


class Kernel(Protocol):
    @property
    def reach(self) -> float: ...

    def __call__(self, distance: Array, /) -> Array: ...


def weighted(matrix: Array, weights: Array, column: Array | None) -> Array:
    """`matrix @ weights`, keeping only each row's own column where one is given."""
    result = matrix @ weights
    return result if column is None else result[np.arange(len(result)), column]


class PairSum:
    """Σ_j weights[j] · kernel(‖x − sources[j]‖)."""

    def __init__(self, sources: Array, weights: Array, kernel: Kernel) -> None:
        self.sources, self.weights, self.kernel = sources, weights, kernel

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.sources, balanced_tree=False)

    def _share(self, targets: Array) -> float:
        """The share of pairs within reach, from a sample of them."""
        if not np.isfinite(self.kernel.reach):
            return 1.0
        rng = np.random.default_rng(0)
        a, b = (x[rng.integers(len(x), size=min(len(x), 300))] for x in (targets, self.sources))
        return float((cdist(a, b) < self.kernel.reach).mean())

    def _costs(self, targets: Array) -> tuple[float, float]:
        pairs = float(len(targets)) * len(self.sources)
        dense = pairs * (DENSE_PAIR + self.sources.shape[1] / 3)
        if pairs < 1e5:
            return dense, np.inf
        growth = max(1.0, self.sources.shape[1] / 4) ** 2
        near = TREE_PAIR * pairs * self._share(targets) + TREE_POINT * (len(targets) + len(self.sources))
        return dense, growth * near

    def cost(self, targets: Array) -> float:
        return min(self._costs(targets))

    def at(self, targets: Array, column: Array | None) -> Array:
        dense, near = self._costs(targets)
        result = np.empty((len(targets), self.weights.shape[1]) if column is None else len(targets))
        if dense <= near:
            for rows in blocks(len(targets), 1e5 / len(self.sources)):
                matrix = self.kernel(cdist(targets[rows], self.sources))
                result[rows] = weighted(matrix, self.weights, None if column is None else column[rows])
            return result
        order = cKDTree(targets, leafsize=64, balanced_tree=False).indices  # so that a block is compact
        for part in blocks(len(targets), len(targets) * min(1, 1e8 / near)):
            rows = order[part]
            tree = cKDTree(targets[rows], balanced_tree=False)
            pairs = tree.sparse_distance_matrix(self._tree, self.kernel.reach, output_type="ndarray")
            i, j, values = pairs["i"], pairs["j"], self.kernel(pairs["v"])
            if column is None:
                for c, weights in enumerate(self.weights.T):
                    result[rows, c] = np.bincount(i, values * weights[j], len(rows))
            else:
                result[rows] = np.bincount(i, values * self.weights[j, column[rows][i]], len(rows))
        return result
