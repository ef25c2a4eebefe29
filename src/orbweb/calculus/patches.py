"""Narrow heat kernels, summed over crowds of points in linear time.

Heat for a time is heat for half of it, twice. So the sources are spread on a lattice by the kernel of σ/√2, and the
targets gather from it by the same kernel. The integral over the lattice is the trapezoid rule for a Gaussian, whose
error falls faster than any power of the step. Each crowd has its own lattice.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from orbweb.arrays import Array, gathered
from orbweb.calculus.compiled import compiled
from orbweb.calculus.pairs import TREE_POINT, Kernel, PairSum
from orbweb.calculus.radial import FlatKernel, SphereKernel
from orbweb.filters import heat

# The step of a lattice and the reach of a kernel, in bandwidths. Each costs about 1e-5 of the peak, or else 2e-3.
PRECISE, ROUGH = (0.62, 3.6), (0.85, 2.75)
BOX, CROWD = 4.0, 12  # a box of this side with more sources than this is crowded; pairs serve the others
RADIUS = {2: 100.0, 3: 20.0}  # of a patch, by dimension, so that its lattice has some 100,000 nodes
WIDEST_PATCH, WIDEST_KERNEL = 0.3, 0.06  # radians; beyond, the tangent plane would shrink the lattice too much
TABLE = 4096  # entries of the kernel, even in the squared chord
NODE = {2: 7.0, 3: 15.0}  # rough nanoseconds for one point at one node, with the overlap of patches


class Lattice(NamedTuple):
    """It starts at `low`, and has three axes even in the plane. `heights` are its nodes' along a fourth."""

    low: Array
    step: float
    heights: Array
    values: Array


class PatchSum:
    """Σ_j weights[j] · heat kernel(x, sources[j]), in flat space."""

    def __init__(self, sources: Array, weights: Array, scale: float, rough: bool = False) -> None:
        self.sources = sources
        self.weights = weights
        self.scale = scale
        self.step, self.reach = scale * np.array(ROUGH if rough else PRECISE)

    @property
    def dim(self) -> int:
        return int(self.sources.shape[1])

    @property
    def _radius(self) -> float:
        """Of a patch. Zero if there can be none."""
        return RADIUS.get(self.dim, 0) * self.scale

    def _kernel(self, scale: float) -> Kernel:
        return FlatKernel(heat(scale), self.dim)

    def _placed(self, points: Array, middle: Array) -> Array:
        """Three coordinates along the lattice around that middle, and a height."""
        return np.pad(points - middle, ((0, 0), (3 - self.dim, 1)))

    def _heights(self, squares: Array) -> tuple[Array, Array]:
        """At these squared distances along the lattice: the height of the space, and the cosine of its slope."""
        return np.zeros_like(squares), np.ones_like(squares)

    @cached_property
    def _crowding(self) -> Array:
        """The sources in each one's box."""
        box = gathered(np.floor(self.sources / (BOX * self.scale)))[1]
        return np.bincount(box)[box]

    @cached_property
    def _sparse(self) -> PairSum | None:
        rows = self._crowding <= CROWD
        kernel = self._kernel(self.scale)
        return PairSum(self.sources[rows], self.weights[rows], kernel) if rows.any() else None

    def cost(self, targets: Array) -> float:
        if not self._radius or self._crowding.max() <= CROWD:
            return np.inf
        points = len(targets) + np.count_nonzero(self._crowding > CROWD)
        each = TREE_POINT + NODE[self.dim] * (1.7 * self.reach / self.step) ** self.dim
        return points * each + (self._sparse.cost(targets) if self._sparse else 0)

    @cached_property
    def _table(self) -> Array:
        chord = self.reach * np.sqrt(np.arange(TABLE + 2) / TABLE)
        return self._kernel(self.scale / 2**0.5)(chord)

    @cached_property
    def _groups(self) -> list[tuple[Array, Array]]:
        """The middle and the sources of each patch, starting with the most crowded."""
        rows = np.flatnonzero(self._crowding > CROWD)
        rows = rows[np.argsort(-self._crowding[rows], kind="stable")]
        tree = cKDTree(self.sources[rows], balanced_tree=False)
        free = np.ones(len(rows), bool)
        groups = []
        first = 0
        while free[first]:
            near = np.array(tree.query_ball_point(tree.data[first], self._radius, return_sorted=False))
            groups.append((tree.data[first], rows[near[free[near]]]))
            free[near] = False
            first += int(np.argmax(free[first:]))
        return groups

    def _lattice(self, middle: Array, rows: Array) -> Lattice:
        """With those sources spread on it, and each node's value multiplied by its volume."""
        places = self._placed(self.sources[rows], middle)
        margin = self.reach * (np.arange(3) >= 3 - self.dim)
        low = places[:, :3].min(axis=0) - margin
        high = places[:, :3].max(axis=0) + margin
        farthest = np.linalg.norm(places[:, :3], axis=1).max(keepdims=True) + self.reach
        step = self.step * float(self._heights(farthest**2)[1][0])  # steps are longer than their shadows
        axes = np.ix_(*[a + step * np.arange(int((b - a) / step) + 1) for a, b in zip(low, high, strict=True)])
        heights, cosines = self._heights(np.asarray(sum(np.square(axis) for axis in axes)))
        lattice = Lattice(low, step, heights, np.zeros((*heights.shape, self.weights.shape[1])))
        weights = np.ascontiguousarray(self.weights[rows])
        _exchange(places, weights, np.zeros(len(rows), int), *lattice, self._table, self.reach, True)
        lattice.values[:] *= (step**self.dim / cosines)[..., None]
        return lattice

    def at(self, targets: Array, column: Array | None) -> Array:
        count = self.weights.shape[1]
        result = np.zeros((len(targets), count) if column is None else len(targets))
        if self._sparse:
            result += self._sparse.at(targets, column)
        tree = cKDTree(targets, balanced_tree=False)
        for middle, rows in self._groups:
            radius = np.linalg.norm(self.sources[rows] - middle, axis=1).max() + 2 * self.reach
            near = np.array(tree.query_ball_point(middle, radius, return_sorted=False), int)
            if len(near):
                lattice = self._lattice(middle, rows)
                found = np.zeros((len(near), count if column is None else 1))
                first = np.zeros(len(near), int) if column is None else column[near].astype(int)
                _exchange(self._placed(targets[near], middle), found, first, *lattice, self._table, self.reach, False)
                result[near] += found if column is None else found[:, 0]
        return result


class RoundPatchSum(PatchSum):
    """On the unit sphere, where a lattice lies on the tangent plane at its middle."""

    @property
    def dim(self) -> int:
        return int(self.sources.shape[1]) - 1

    @property
    def _radius(self) -> float:
        return min(super()._radius, WIDEST_PATCH) if self.scale <= WIDEST_KERNEL else 0

    def _kernel(self, scale: float) -> Kernel:
        return SphereKernel(heat(scale), self.dim)

    def _placed(self, points: Array, middle: Array) -> Array:
        frame = np.vstack([np.linalg.svd(middle[None])[2][1:], middle])
        return np.pad(points @ frame.T, ((0, 0), (3 - self.dim, 0)))

    def _heights(self, squares: Array) -> tuple[Array, Array]:
        heights = np.sqrt(np.maximum(1 - squares, 1e-3))
        return heights, heights


@compiled(inline="always")
def _within(place: float, square: float, low: float, step: float, count: int) -> tuple[int, int]:
    """The range of the nodes on an axis whose squared distance from a place is below that."""
    reach = np.sqrt(max(square, 0.0))
    first = int(np.ceil((place - reach - low) / step))
    last = int(np.floor((place + reach - low) / step))
    return max(first, 0), min(last + 1, count)


@compiled(fastmath=True)
def _exchange(
    places: Array,
    own: Array,
    first: Array,
    low: Array,
    step: float,
    heights: Array,
    values: Array,
    table: Array,
    reach: float,
    outward: bool,
) -> None:
    """Add each point's `own` row to the `values` at the nodes around it, times the kernel; or those to that row.

    A row of one entry is gathered from the point's `first` column.
    """
    limit = reach * reach
    entries = (len(table) - 2) / limit
    for p in range(len(places)):
        x, y, z, height = places[p, 0], places[p, 1], places[p, 2], places[p, 3]
        start = np.uint32(first[p])
        total = 0.0
        first_i, last_i = _within(x, limit, low[0], step, heights.shape[0])
        for i in range(first_i, last_i):
            across = (low[0] + i * step - x) ** 2
            first_j, last_j = _within(y, limit - across, low[1], step, heights.shape[1])
            for j in range(first_j, last_j):
                aside = across + (low[1] + j * step - y) ** 2
                first_k, last_k = _within(z, limit - aside, low[2], step, heights.shape[2])
                for k in range(np.uint32(first_k), np.uint32(max(last_k, 0))):
                    square = aside + (low[2] + k * step - z) ** 2 + (heights[i, j, k] - height) ** 2
                    place = min(square, limit) * entries
                    entry = np.uint32(place)
                    gain = table[entry] + (place - entry) * (table[entry + 1] - table[entry])
                    if not outward and own.shape[1] == 1:
                        total += gain * values[i, j, k, start]
                    elif outward:
                        for c in range(own.shape[1]):
                            values[i, j, k, c] += gain * own[p, c]
                    else:
                        for c in range(own.shape[1]):
                            own[p, c] += gain * values[i, j, k, c]
        own[p, 0] += total
