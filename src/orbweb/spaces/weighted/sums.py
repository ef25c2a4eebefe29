"""The compiled sum of a weight's von Mises-Fisher kernel over neighbours."""

import numpy as np

from orbweb.arrays import Array
from orbweb.calculus.compiled import compiled


@compiled(fastmath=True)
def add_kernels(
    targets: tuple[Array, Array, Array],
    sources: tuple[Array, Array, Array],
    kernel: tuple[float, float, float],
    tables: Array,
    result: Array,
) -> None:
    """Add each source's kernel to the rows of `result`.

    Args:
        targets: Unit vectors; for each walled coordinate, their part of a place in its table; and the first and
            the last source, plus one, that may be within reach.
        sources: Unit vectors, their part of those places, and columns of weights.
        kernel: Its concentration, the square of its reach, and the logarithm of its constant factor.
        tables: For each walled coordinate, the logarithm of its factor at whole places. It is level before the
            first, and straight after the last.
        result: A row for each target.
    """
    points, places, spans = targets
    centres, offsets, weights = sources
    concentration, farthest, constant = kernel
    last = tables.shape[1] - 2
    for i in range(len(points)):
        for j in range(spans[i, 0], spans[i, 1]):
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[i, axis] - centres[j, axis]) ** 2
            if square > farthest:
                continue
            log = constant - 0.5 * concentration * square
            for axis in range(len(tables)):
                place = max(places[i, axis] + offsets[j, axis], 0.0)
                k = min(int(place), last)
                log += tables[axis, k] + (place - k) * (tables[axis, k + 1] - tables[axis, k])
            value = np.exp(log)
            for column in range(weights.shape[1]):
                result[i, column] += value * weights[j, column]
