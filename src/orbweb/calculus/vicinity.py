"""A quick way to tell that most points lie beyond the reach of every source."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array, blocks, product, unique

BITS = 22  # of a cell's hash
ODD = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)  # a multiplier for each axis
CACHED = 2**14  # points at once
FARTHEST = 2.0**62  # cells, which still fit in an integer


class Vicinity:
    """The cells around some sources, in up to three dimensions, as marks in a table of hashes."""

    def __init__(self, sources: Array, reach: float) -> None:
        self.origin = sources[0]
        self.reach = reach
        self.marked = np.zeros(2**BITS, bool)
        keys = unique(self._keys(sources))
        for step in product([np.arange(-1, 2)] * sources.shape[1]).astype(np.int64):
            self.marked[(keys + step.view(np.uint64) @ ODD[: len(step)]) >> np.uint64(64 - BITS)] = True

    def _keys(self, points: Array) -> Array:
        keys = np.zeros(len(points), np.uint64)
        for x, origin, odd in zip(points.T, self.origin, ODD, strict=False):
            keys += np.floor((x - origin) / self.reach).clip(-FARTHEST, FARTHEST).astype(np.int64).view(np.uint64) * odd
        return keys

    def near(self, points: Array) -> Array:
        """The rows of all the points within reach of a source, and of a few others."""
        marked = np.empty(len(points), bool)
        for rows in blocks(len(points), CACHED):
            marked[rows] = self.marked[self._keys(points[rows]) >> np.uint64(64 - BITS)]
        return np.flatnonzero(marked)

    def read(self, at: Callable[[Array, Array | None], Array], points: Array, column: Array | None) -> Array:
        """A field's `at`, for a field that is zero beyond the reach."""
        rows = self.near(points)
        values = at(points[rows], None if column is None else column[rows])
        result = np.zeros((len(points), *values.shape[1:]))
        result[rows] = values
        return result
