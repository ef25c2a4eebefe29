"""Shortest paths between places on chains."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from orbweb.arrays import Array, blocks
from orbweb.spaces.network.topology import once


class Paths:
    def __init__(self, ends: Array, length: Array) -> None:
        self.ends, self.length = ends, length
        order = np.argsort(length)
        order = order[once(ends[order])]  # the shortest chain between each pair of junctions
        half = sparse.csr_array((length[order], tuple(ends[order].T)), (ends.max() + 1,) * 2)
        self.roads = half + half.T

    def _exits(self, points: Array) -> tuple[Array, Array]:
        chain = points[:, 0].astype(int)
        return self.ends[chain], np.column_stack([points[:, 1], self.length[chain] - points[:, 1]])

    def _to_junctions(self, points: Array, limit: float = np.inf) -> Array:
        sources, lead = self._exits(points)
        unique, place = np.unique(sources, return_inverse=True)
        reach = csgraph.dijkstra(self.roads, indices=unique, limit=limit)
        return (reach[place.reshape(-1, 2)] + lead[..., None]).min(axis=1)

    def between(self, a: Array, b: Array) -> Array:
        result, (targets, rest) = np.empty((len(a), len(b))), self._exits(b)
        for rows in blocks(len(a), 5e6 / (self.roads.shape[0] + len(b))):
            reach = self._to_junctions(a[rows])
            around = np.minimum(reach[:, targets[:, 0]] + rest[:, 0], reach[:, targets[:, 1]] + rest[:, 1])
            direct = np.where(a[rows, :1] == b[:, 0], np.abs(a[rows, 1:] - b[:, 1]), np.inf)
            result[rows] = np.minimum(around, direct)
        return result

    def ball_volumes(self, centre: Array, radii: Array) -> Array:
        """Exactly: each chain is entered from both ends, and the centre's own is cut in two."""
        own, offset = int(centre[0]), centre[1]
        entry = self._to_junctions(centre[None], radii.max())[0][self.ends]
        a, b = np.append(entry[:, 0], 0), np.append(entry[:, 1], entry[own, 1])
        length = np.append(self.length, self.length[own] - offset)
        b[own], length[own] = 0, offset
        near = np.minimum(a, b) < radii.max()
        a, b, length = a[near], b[near], length[near]
        return np.array([np.minimum(np.maximum(r - a, 0) + np.maximum(r - b, 0), length).sum() for r in radii])
