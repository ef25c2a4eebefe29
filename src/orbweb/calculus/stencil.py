"""Cubic interpolation on a product of axes, as a sparse matrix."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse


@dataclass(frozen=True)
class Axis:
    """Nodes and quadrature weights. Past its ends an even axis wraps or mirrors; an open one just stops."""

    nodes: Array
    weights: Array
    ends: Literal["wrap", "mirror", "open"]

    def stencil(self, x: Array) -> tuple[Array, Array]:
        count = len(self.nodes)
        if self.ends == "open":
            index = np.clip(np.searchsorted(self.nodes, x) - 2, 0, count - 4)[:, None] + np.arange(4)
            near = self.nodes[index].T
        else:
            x = (x - self.nodes[0]) / (self.nodes[1] - self.nodes[0])
            below = np.floor(x)
            x, near = x - below, np.arange(-1.0, 3)
            index = (below.astype(np.int64)[:, None] + np.arange(-1, 3)) % (count * (1 + (self.ends == "mirror")))
            index = np.minimum(index, 2 * count - 1 - index)
        weights = np.ones((4, len(x)))
        for i in range(4):
            for j in range(4):
                if i != j:
                    weights[i] *= (x - near[j]) / (near[i] - near[j])
        return index.astype(np.int32), weights.T


def even_axis(low: float, high: float, count: int, ends: Literal["wrap", "mirror"]) -> Axis:
    step = (high - low) / count
    return Axis(low + step * (np.arange(count) + 0.5 * (ends == "mirror")), np.full(count, step), ends)


def interpolation(axes: list[Axis], coordinates: Array) -> Sparse:
    """The matrix from values at the nodes, in C order, to values at `coordinates`."""
    count = len(coordinates)
    index, weights, size = np.zeros((count, 1), np.int32), np.ones((count, 1)), 1
    for axis, x in zip(axes, coordinates.T, strict=True):
        own_index, own_weights = axis.stencil(x)
        width = 4 * index.shape[1]
        index = (index[:, :, None] * len(axis.nodes) + own_index[:, None, :]).reshape(count, width)
        weights = (weights[:, :, None] * own_weights[:, None, :]).reshape(count, width)
        size *= len(axis.nodes)
    starts = np.arange(count + 1, dtype=np.int32) * index.shape[1]
    return sparse.csr_array((weights.ravel(), index.ravel(), starts), (count, size))
