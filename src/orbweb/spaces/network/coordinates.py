"""The coordinates of a network."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.coordinates import BoxedCoordinates
from orbweb.spaces.ground import diagonal
from orbweb.spaces.network.streets import Streets, divisions

KEY_DIGITS = 10  # of the network's width, to which two places must agree to be the same
LEGS = 3  # of a random walk; with one, too little would pass a junction near the start
MOST_TURNS = 30  # in one leg


class StreetCoordinates(BoxedCoordinates):
    dim = 1

    def __init__(self, streets: Streets) -> None:
        self.streets = streets

    def key(self, points: Array) -> Array:
        corners = self.streets.lines.segments.reshape(-1, 2)
        return np.round((self.streets.xy(points) - corners.min(axis=0)) / diagonal(corners), KEY_DIGITS)

    def boxes(self, points: Array, size: float) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        count = divisions(self.streets.length, size)
        step = self.streets.length / count
        chain = points[:, 0].astype(np.int64)
        place = points[:, 1] / step[chain]
        rank = np.minimum(np.floor(place), count[chain] - 1)

        def back(box: Array, local: Array) -> Array:
            return np.column_stack([box[:, 0], (box[:, 1] + np.ravel(local)) * step[box[:, 0]]])

        return np.column_stack([chain, rank.astype(np.int64)]), (place - rank)[:, None], back

    def embed(self, points: Array) -> Array:
        return self.streets.lines.ground.to_plane(self.streets.xy(points))

    def landmarks(self) -> Array:
        chain, end = np.divmod(np.unique(self.streets.ends, return_index=True)[1], 2)
        return np.column_stack([chain, end * self.streets.length[chain]])

    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        """A walk that leaves each junction by any of its chains, and so favours no place."""
        ends = self.streets.ends
        length = self.streets.length
        exits = np.argsort(ends.ravel(), kind="stable")
        degree = np.bincount(ends.ravel())
        first = np.cumsum(degree) - degree
        chain = points[:, 0].astype(int)
        offset = points[:, 1]
        for _ in range(LEGS):
            offset = offset + sigma / LEGS**0.5 * rng.standard_normal(len(points))
            rows = np.arange(len(points))
            for _ in range(MOST_TURNS):
                rows = rows[(offset[rows] < 0) | (offset[rows] > length[chain[rows]])]
                if not len(rows):
                    break
                forward = offset[rows] > 0
                left = np.where(forward, offset[rows] - length[chain[rows]], -offset[rows])
                junction = ends[chain[rows], forward.astype(int)]
                chain[rows], end = np.divmod(exits[first[junction] + rng.integers(degree[junction])], 2)
                offset[rows] = np.where(end, length[chain[rows]] - left, left)
            offset = np.clip(offset, 0, length[chain])
        return np.column_stack([chain, offset])
