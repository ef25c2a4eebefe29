"""Boxes on a map, each as its low and its high corner. A `turn` is the width of a map that goes right round."""

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import numbers

MISREAD = 10  # an extent this many times as long as the map, which is sound when read as bounds, was meant as those
EDGE_STEPS = 32  # in which a box's side is carried to another projection
MARGIN = 0.02  # of the longer side, around streets or a region; three times that leaves room for the scale bar


def wrapped(xy: Array, middle: float, turn: float) -> Array:
    """Places moved by whole turns to within half a turn of a meridian."""
    return xy - np.outer(np.round((xy[:, 0] - middle) / turn), (turn, 0))


def padded(box: Array, share: float) -> Array:
    return box + share * np.max(box[1] - box[0]) * np.array([[-1], [1]])


def with_margins(xy: Array) -> Array:
    """A box around some places, with room for a scale bar below."""
    box = np.array([xy.min(axis=0), xy.max(axis=0)])
    return box + MARGIN * np.max(box[1] - box[0]) * np.array([[-1, -3.5], [1, 1]])


def overlap(a: Array, b: Array) -> bool:
    return bool((a[0] < b[1]).all() and (b[0] < a[1]).all())


def rim(box: Array) -> Array:
    """Places round a box, from its low corner and against the clock."""
    steps = np.linspace(0, 4, 4 * EDGE_STEPS + 1)
    corners = box[[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], [0, 1]]
    return np.column_stack([np.interp(steps, range(5), side) for side in corners.T])


def far_from_edge(x: Array, turn: float) -> float:
    """The middle of a map whose edge lies in the widest gap between some meridians."""
    ordered = np.sort((x[np.isfinite(x)] + turn / 2) % turn) - turn / 2
    gaps = np.diff(ordered, append=ordered[0] + turn)
    return float((ordered[gaps.argmax()] + gaps.max() / 2) % turn - turn / 2)


def around(xy: Array, turn: float | None) -> Array:
    """The least box that holds some places."""
    xy = xy[np.isfinite(xy).all(axis=1)]
    xy = wrapped(xy, far_from_edge(xy[:, 0], turn), turn) if turn else xy
    return np.array([xy.min(axis=0), xy.max(axis=0)])


def spaced(ends: Array, count: int) -> Array:
    return np.linspace(ends[0], ends[1], count)


def from_limits(extent: object, whole: Array | None, turn: float | None) -> Array:
    """From a user's (left, right, bottom, top). Beside the `whole` map, bounds in another order can be told."""
    limits = numbers(extent, "extent").ravel()
    if len(limits) != 4:
        raise ValueError(f"extent must be (left, right, bottom, top), got {len(limits)} numbers")
    box = limits.reshape(2, 2).T.copy()
    if turn and turn / 2 < box[0, 0] - box[1, 0] < turn:  # across the date line
        box[1, 0] += turn
    misread = False
    if whole is not None:
        as_bounds = limits.reshape(2, 2)
        askew = np.max(box[1] - box[0]) > MISREAD * np.max(whole[1] - whole[0]) or not overlap(box, whole)
        misread = bool(askew and (as_bounds[0] < as_bounds[1]).all() and overlap(as_bounds, whole))
    if misread or (box[0] >= box[1]).any():
        raise ValueError(
            f"extent must be (left, right, bottom, top), got {tuple(limits.tolist())}. "
            "A shape's bounds have another order, so pass the shape itself"
        )
    return box
