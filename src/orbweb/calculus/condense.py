"""Replace the many points in a box by a few that integrate polynomials alike."""

import numpy as np

from orbweb.arrays import Array, gathered, product
from orbweb.calculus.compiled import compiled

ORDER = 8  # Chebyshev nodes along each side of a box
WIDTH = 2.0  # the side of a box, in bandwidths, at which they are good to about 2e-5 of the peak


def condense(box: Array, local: Array, weights: Array, order: int = ORDER) -> tuple[Array, Array, Array, Array]:
    """Condense the boxes that hold more points than nodes.

    `box` labels each point's box by a row of integers, and `local` is its place in the unit cube.
    Returns which points stay as they are, and the box, place and weight of each new node.
    """
    dim = local.shape[1]
    first, label = gathered(box)
    crowded = np.bincount(label) > order**dim
    if not crowded.any():
        return np.ones(len(box), bool), box[:0], local[:0], weights[:0]
    slot = np.where(crowded, np.cumsum(crowded) - 1, -1)[label]
    moments = _moments(slot, np.ascontiguousarray(local), np.ascontiguousarray(weights), crowded.sum(), order)
    angles = np.pi * (np.arange(order) + 0.5) / order
    to_nodes = np.cos(np.outer(np.arange(order), angles)) * np.append(1, np.full(order - 1, 2))[:, None] / order
    moments = moments.reshape(-1, *[order] * dim)
    for _ in range(dim):
        moments = np.tensordot(moments, to_nodes, (1, 0))
    nodes = product([(1 + np.cos(angles)) / 2] * dim)
    boxes = np.repeat(box[first[crowded]], len(nodes), axis=0)
    return slot < 0, boxes, np.tile(nodes, (crowded.sum(), 1)), moments.ravel()


@compiled(fastmath=True)
def _moments(slot: Array, local: Array, weights: Array, count: int, order: int) -> Array:
    dim = local.shape[1]
    moments, terms, basis = np.zeros((count, order**dim)), np.empty(order**dim), np.ones(order)
    for i in range(len(slot)):
        if slot[i] < 0:
            continue
        terms[0], size = weights[i], 1
        for axis in range(dim):
            basis[1] = 2 * local[i, axis] - 1
            for n in range(2, order):
                basis[n] = 2 * basis[1] * basis[n - 1] - basis[n - 2]
            for j in range(size - 1, -1, -1):
                term = terms[j]
                for n in range(order):
                    terms[j * order + n] = term * basis[n]
            size *= order
        for j in range(size):
            moments[slot[i], j] += terms[j]
    return moments
