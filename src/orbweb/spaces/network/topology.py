"""From line segments to a metric graph: join ends, find junctions, and merge runs into chains."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from orbweb.arrays import Array, distinct


def labels(size: int, a: Array, b: Array) -> Array:
    """The connected component of each of `size` items, under the links `(a, b)`."""
    links = sparse.csr_array((np.ones(len(a), bool), (a, b)), (size, size))
    return csgraph.connected_components(links, directed=False)[1]


def join(points: Array, tolerance: float) -> Array:
    """A vertex number for each point, shared by points within `tolerance` of each other."""
    from scipy.spatial import cKDTree

    first, place = distinct(points)
    close = cKDTree(points[first], balanced_tree=False).query_pairs(tolerance, output_type="ndarray")
    return labels(len(first), *close.T)[place]


def _along(segments: Array, points: Array) -> Array:
    side = segments[:, 1] - segments[:, 0]
    return ((points - segments[:, 0]) * side).sum(axis=1) / np.maximum((side * side).sum(axis=1), 1e-300)


def touches(segments: Array, ends: Array, tolerance: float) -> tuple[Array, Array]:
    """Where line ends lie on the middle of a segment: that segment, and the fraction along it."""
    import shapely

    ends = ends[distinct(ends)[0]]
    low, high = segments.min(axis=1) - tolerance, segments.max(axis=1) + tolerance
    segment, end = shapely.STRtree(shapely.points(ends)).query(shapely.box(*low.T, *high.T))
    near, points = segments[segment], ends[end]
    fraction = _along(near, points)
    gap = np.linalg.norm(near[:, 0] + fraction[:, None] * (near[:, 1] - near[:, 0]) - points, axis=1)
    clear = np.linalg.norm(near - points[:, None], axis=2).min(axis=1) > tolerance
    hit = clear & (gap <= tolerance) & (fraction > 0) & (fraction < 1)
    return segment[hit], fraction[hit]


def crossings(segments: Array, tolerance: float) -> tuple[Array, Array]:
    """Pairs of segments that cross away from their ends, and the fraction along each: both (n, 2)."""
    import shapely

    lines = shapely.linestrings(segments)
    pairs = shapely.STRtree(lines).query(lines).T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    (a, b), (c, d) = segments[pairs].transpose(1, 2, 0, 3)
    cross = lambda u, v: u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
    length, turn = np.column_stack([np.hypot(*(b - a).T), np.hypot(*(d - c).T)]), cross(b - a, d - c)
    oblique = np.abs(turn) > 1e-9 * length.prod(axis=1)
    fraction = np.column_stack([cross(c - a, d - c), cross(c - a, b - a)]) / np.where(oblique, turn, 1)[:, None]
    hit = oblique & (np.minimum(fraction, 1 - fraction) * length > tolerance).all(axis=1)
    return pairs[hit], fraction[hit]


def cut(count: int, segment: Array, fraction: Array) -> tuple[Array, Array]:
    """Cut `count` segments at the given places. Returns each piece's segment and its (n, 2) fractions."""
    segment, fraction = np.append(np.arange(count), segment), np.append(np.zeros(count), fraction)
    order = np.lexsort((fraction, segment))
    segment, fraction = segment[order], fraction[order]
    last = np.append(segment[1:] != segment[:-1], True)
    return segment, np.column_stack([fraction, np.where(last, 1, np.roll(fraction, -1))])


def interpolate(segments: Array, fraction: Array) -> Array:
    """Points along segments. A fraction of 0 or 1 gives the end exactly."""
    fraction = fraction.reshape(-1, *[1] * (segments.ndim - 2))
    return segments[:, 0] * (1 - fraction) + segments[:, 1] * fraction


def once(ends: Array) -> Array:
    """Which segments to keep: not those of no length, nor later copies in either direction."""
    low, high = np.sort(ends, axis=1).T.astype(np.int64)
    kept = np.zeros(len(ends), bool)
    kept[np.unique(low * (high.max() + 1) + high, return_index=True)[1]] = True
    return kept & (low != high)


@dataclass(frozen=True)
class Chains:
    ends: Array  # each chain's two junctions
    length: Array
    chain: Array  # each segment's chain
    offsets: Array  # where each segment's two ends lie along its chain


def chains(ends: Array, length: Array) -> Chains:
    """Merge segments through the vertices where exactly two meet, which the Laplacian cannot see."""
    size = ends.max() + 1
    junction = np.bincount(ends.ravel(), minlength=size) != 2
    component = labels(size, *ends.T)
    anchored = np.bincount(component, junction) > 0
    junction[np.unique(component, return_index=True)[1][~anchored]] = True  # a closed loop needs one

    # Half-edge 2s + e runs along segment s toward its end e. Pointer jumping follows each to a junction.
    head = ends.ravel()
    inner = np.flatnonzero(~junction[head])
    through = inner[np.argsort(head[inner], kind="stable")].reshape(-1, 2)
    last: Array = np.arange(len(head))
    beyond: Array = np.zeros(len(head))
    last[through] = through[:, ::-1] ^ 1
    beyond[through] = length[through[:, ::-1] // 2]
    while (last[last] != last).any():
        beyond, last = beyond + beyond[last], last[last]

    last, beyond, rows = last.reshape(-1, 2), beyond.reshape(-1, 2), np.arange(len(length))
    back = (last[:, 1] < last[:, 0]).astype(int)  # the end that faces the chain's start
    _, first, chain = np.unique(last[rows, back], return_index=True, return_inverse=True)
    offsets = np.empty((len(length), 2))
    offsets[rows, back], offsets[rows, 1 - back] = beyond[rows, back], beyond[rows, back] + length
    total = np.bincount(chain, length)
    vertices = np.unique(head[np.sort(last[first], axis=1)], return_inverse=True)[1].reshape(-1, 2)
    return Chains(vertices, total, chain, np.minimum(offsets, total[chain, None]))
