"""The nearest point on a set of segments or triangles, through a tree of bounding boxes."""

import numpy as np
from scipy.spatial import cKDTree

from orbweb.arrays import Array, blocks
from orbweb.calculus.compiled import compiled
from orbweb.calculus.threads import parallel

LEAF = 4
Vector = tuple[float, float, float]


class Nearest:
    """`corners` has shape (n, 2, d) for segments or (n, 3, d) for triangles, with d 2 or 3."""

    def __init__(self, corners: Array) -> None:
        centres = (corners - corners[0, 0]).mean(axis=1)
        # The tree sorts them by median splits. Ties would move its splits off the halves that `_build` takes.
        centres += 1e-9 * np.abs(centres).max() * np.random.default_rng(0).random(centres.shape)
        self.order = cKDTree(centres, leafsize=2).indices
        self.corners = _in_space(corners[self.order])
        self.boxes, self.spans = _build(self.corners)

    def query(self, points: Array) -> tuple[Array, Array, Array]:
        """Each point's nearest piece, the weights of that piece's corners at the foot, and the distance."""
        count = len(points)
        piece, weights, distance = np.empty(count, np.int64), np.empty((count, 3)), np.empty(count)
        low, high = self.boxes[1]
        touch = (1e-15 * np.abs(self.boxes[1]).max()) ** 2  # no piece can be nearer, but for rounding

        def run(rows: slice) -> None:
            xyz = _in_space(points[rows])
            # Neighbours in turn take the same path down the tree, which the processor then foresees.
            cell = np.clip((xyz - low) * (64 / (high - low).max()), 0, 63).astype(np.int32)
            order = np.argsort(cell[:, 0] * 4096 + cell[:, 1] * 64 + cell[:, 2])
            _query(self.corners, self.boxes, self.spans, touch, xyz, order, piece[rows], weights[rows], distance[rows])

        parallel(run, blocks(count, np.clip(count / 4, 10_000, 2**17)), 2 * count)
        return self.order[piece], weights[:, : self.corners.shape[1]], distance


def _in_space(xy: Array) -> Array:
    xyz = np.zeros((*xy.shape[:-1], 3))
    xyz[..., : xy.shape[-1]] = xy
    return xyz


@compiled()
def _build(corners: Array) -> tuple[Array, Array]:
    """Node i has the children 2i and 2i + 1, each with half of its pieces."""
    size = 2
    while size * LEAF < 2 * len(corners):
        size *= 2
    spans, boxes = np.zeros((size, 2), np.int64), np.empty((size, 2, 3))
    spans[1, 1] = len(corners)
    for i in range(1, size // 2):
        middle = (spans[i, 0] + spans[i, 1]) // 2
        spans[2 * i, 0], spans[2 * i, 1] = spans[i, 0], middle
        spans[2 * i + 1, 0], spans[2 * i + 1, 1] = middle, spans[i, 1]
    for i in range(size - 1, 0, -1):
        for axis in range(3):
            low, high = np.inf, -np.inf
            if 2 * i < size:
                low = min(boxes[2 * i, 0, axis], boxes[2 * i + 1, 0, axis])
                high = max(boxes[2 * i, 1, axis], boxes[2 * i + 1, 1, axis])
            else:
                for piece in range(spans[i, 0], spans[i, 1]):
                    for value in corners[piece, :, axis]:
                        low, high = min(low, value), max(high, value)
            boxes[i, 0, axis], boxes[i, 1, axis] = low, high
    return boxes, spans


@compiled(inline="always")
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled(inline="always")
def _less(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] - times * b[0], a[1] - times * b[1], a[2] - times * b[2]


@compiled(inline="always")
def _on_segment(p: Vector, side: Vector) -> tuple[float, float]:
    size = _dot(side, side)
    t = min(max(_dot(p, side) / size, 0.0), 1.0) if size > 0 else 0.0
    gap = _less(p, side, t)
    return _dot(gap, gap), t


@compiled(inline="always")
def _foot(corners: Array, piece: int, point: Vector) -> Vector:
    """The squared distance to a piece, and the weights of its second and third corners."""
    a = corners[piece, 0, 0], corners[piece, 0, 1], corners[piece, 0, 2]
    p, u = (_less(point, a, 1.0), _less((corners[piece, 1, 0], corners[piece, 1, 1], corners[piece, 1, 2]), a, 1.0))
    if corners.shape[1] == 2:
        gap, t = _on_segment(p, u)
        return gap, t, 0.0
    v = _less((corners[piece, 2, 0], corners[piece, 2, 1], corners[piece, 2, 2]), a, 1.0)
    uu, uv, vv, pu, pv = _dot(u, u), _dot(u, v), _dot(v, v), _dot(p, u), _dot(p, v)
    area = uu * vv - uv * uv
    if area > 1e-14 * uu * vv:
        s, t = (vv * pu - uv * pv) / area, (uu * pv - uv * pu) / area
        if s >= 0 and t >= 0 and s + t <= 1:
            rest = _less(_less(p, u, s), v, t)
            return _dot(rest, rest), s, t
    gap, t = _on_segment(p, u)
    best = gap, t, 0.0
    gap, t = _on_segment(p, v)
    if gap < best[0]:
        best = gap, 0.0, t
    gap, t = _on_segment(_less(p, u, 1.0), _less(v, u, 1.0))
    return (gap, 1 - t, t) if gap < best[0] else best


@compiled(inline="always")
def _to_box(boxes: Array, node: int, point: Vector) -> float:
    total = 0.0
    for axis in range(3):
        total += max(boxes[node, 0, axis] - point[axis], point[axis] - boxes[node, 1, axis], 0.0) ** 2
    return total


@compiled(error_model="numpy")
def _query(
    corners: Array,
    boxes: Array,
    spans: Array,
    touch: float,
    points: Array,
    order: Array,
    piece: Array,
    weights: Array,
    distance: Array,
) -> None:
    stack, bound = np.empty(128, np.int64), np.empty(128)
    for i in order:
        point = points[i, 0], points[i, 1], points[i, 2]
        best, found = (np.inf, 0.0, 0.0), 0
        stack[0], bound[0], depth = 1, 0.0, 1
        while depth and best[0] > touch:
            depth -= 1
            node = stack[depth]
            if bound[depth] >= best[0]:
                continue
            if 2 * node >= len(spans):
                for candidate in range(spans[node, 0], spans[node, 1]):
                    foot = _foot(corners, candidate, point)
                    if foot[0] < best[0]:
                        best, found = foot, candidate
                continue
            left, right = _to_box(boxes, 2 * node, point), _to_box(boxes, 2 * node + 1, point)
            closer = int(right < left)
            stack[depth], bound[depth] = 2 * node + 1 - closer, max(left, right)
            stack[depth + 1], bound[depth + 1] = 2 * node + closer, min(left, right)
            depth += 2
        piece[i], distance[i] = found, np.sqrt(best[0])
        weights[i, 0], weights[i, 1], weights[i, 2] = max(1 - best[1] - best[2], 0.0), best[1], best[2]
