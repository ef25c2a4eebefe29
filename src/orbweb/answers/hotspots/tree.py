"""Balls among points in Euclidean space, by a k-d tree."""

from collections.abc import Callable

import numpy as np

from orbweb.answers.hotspots.windows import Size, Windows
from orbweb.arrays import Array, unique
from orbweb.calculus.compiled import compiled

LEAF = 8  # points that are quicker to test than to split
GAUGE = 8  # evenly spaced slots that a ball takes in, which set its radius within about a tenth
SAME = 1 + 1e-7  # distances within this factor are equal, as those on a lattice are


class Tree:
    """Points in the order of the tree's leaves, so that each node is a run of them.

    Args:
        xy: Distinct points.
    """

    def __init__(self, xy: Array) -> None:
        from scipy.spatial import KDTree

        self.order = KDTree(xy, LEAF // 2, compact_nodes=False).indices
        self.xy = xy[self.order]
        edges = [np.array([0, len(xy)])]
        while np.diff(edges[-1]).max() > LEAF:
            last = edges[-1]
            edges.append(np.insert(last, np.arange(1, len(last)), (last[:-1] + last[1:]) // 2))
        # Node k has the children 2k + 1 and 2k + 2.
        self._spans = np.concatenate([np.column_stack([level[:-1], level[1:]]) for level in edges])
        self._low = np.concatenate([np.minimum.reduceat(self.xy, level[:-1]) for level in edges])
        self._high = np.concatenate([np.maximum.reduceat(self.xy, level[:-1]) for level in edges])

    def windows(
        self, size: Size, slots: Array, limits: tuple[float, float], images: Callable[[Array], Array]
    ) -> Windows:
        """Balls with about that many slots, and a radius within the limits.

        `images` takes rows of `xy`, and gives each one's copies, with shape `(n, copies, dim)`.
        """
        from scipy.spatial import KDTree

        centres = unique(size.marks(slots))
        count = min(size.overlap, GAUGE)
        sites, repeats = np.unique(Size(size.slots, count).marks(slots), return_counts=True)
        marks = np.repeat(sites, np.minimum(repeats, count + 1))
        nearest = KDTree(self.xy[marks], balanced_tree=False, compact_nodes=False)
        reach = nearest.query(self.xy[centres], [min(count + 1, len(marks))])[0][:, 0]
        reach = np.clip(reach * SAME, *limits)
        counts, runs = _balls(self.xy, self._spans, self._low, self._high, images(self.xy[centres]), reach)
        return Windows.of(counts, runs, centres, reach)


@compiled(inline="always", fastmath=True)
def _gaps(centres: Array, ball: int, copy: int, low: Array, high: Array, node: int) -> tuple[float, float]:
    """The squared distances from one copy of a centre to the nearest and the furthest point of a box."""
    near = far = 0.0
    for axis in range(centres.shape[2]):
        below = low[node, axis] - centres[ball, copy, axis]
        above = centres[ball, copy, axis] - high[node, axis]
        near += max(below, above, 0.0) ** 2
        far += min(below, above) ** 2
    return near, far


@compiled(fastmath=True)
def _balls(xy: Array, spans: Array, low: Array, high: Array, centres: Array, reach: Array) -> tuple[Array, Array]:
    """A node tries only the copies of the centre that reached its parent, which stand first among `copies`."""
    counts = np.empty(len(reach), np.int64)
    stack = np.empty((64, 2), np.int64)  # nodes, and how many copies each has to try
    copies = np.arange(centres.shape[1])
    own = np.empty(len(xy) + 1, np.uint32)  # the ends of one ball's runs
    runs = []
    for ball in range(len(reach)):
        square = reach[ball] ** 2
        stack[0, 0], stack[0, 1] = 0, len(copies)
        depth = 1
        ends = 0
        while depth:
            depth -= 1
            node = stack[depth, 0]
            reaching = 0
            whole = False
            for rank in range(stack[depth, 1]):
                near, far = _gaps(centres, ball, copies[rank], low, high, node)
                whole |= far <= square
                if near <= square:
                    copies[reaching], copies[rank] = copies[rank], copies[reaching]
                    reaching += 1
            if whole:
                ends = _extend(own, ends, spans[node, 0], spans[node, 1])
            elif reaching and 2 * node + 1 < len(spans):
                stack[depth, 0], stack[depth, 1] = 2 * node + 2, reaching
                stack[depth + 1, 0], stack[depth + 1, 1] = 2 * node + 1, reaching
                depth += 2
            elif reaching:
                for point in range(spans[node, 0], spans[node, 1]):
                    for rank in range(reaching):
                        if _gaps(centres, ball, copies[rank], xy, xy, point)[0] <= square:
                            ends = _extend(own, ends, point, point + 1)
                            break
        for end in range(ends):
            runs.append(own[end])
        counts[ball] = ends // 2
    return counts, np.array(runs)


@compiled(inline="always")
def _extend(runs: Array, ends: int, first: int, last: int) -> int:
    if ends and runs[ends - 1] == first:
        runs[ends - 1] = last
        return ends
    runs[ends] = first
    runs[ends + 1] = last
    return ends + 2
