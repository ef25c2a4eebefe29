"""Small array helpers that several layers share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]
type Sparse = Any  # a scipy.sparse array
type Random = np.random.Generator


def blocks(count: int, size: float) -> Iterator[slice]:
    """Slices of at most `size` items that cover `count` items."""
    step = max(int(size), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def ranges(counts: Array) -> tuple[Array, Array]:
    """For counts (2, 3): the owners (0, 0, 1, 1, 1) and the ranks (0, 1, 0, 1, 2)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def unsigned(matrix: Sparse) -> tuple[Array, Array]:
    """A compressed matrix's starts and indices, as types with which Numba skips its check for negative ones."""
    starts, indices = (x.astype(np.int32, copy=False).view(np.uint32) for x in (matrix.indptr, matrix.indices))
    return starts, indices


def product(axes: list[Array]) -> Array:
    """Every combination of one value from each axis, as rows in C order."""
    return np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))


def outer(factors: list[Array]) -> Array:
    """The products of one value from each factor, in the order of `product`."""
    result = np.ones(1)
    for factor in factors:
        result = np.multiply.outer(result, factor).ravel()
    return result


def extent(points: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value. Far quicker than reducing a tall array along its rows."""
    return np.array([c.min() for c in points.T]), np.array([c.max() for c in points.T])


def outside(points: Array, low: Array, high: Array) -> Array:
    """Which points lie outside a box."""
    result = np.zeros(len(points), bool)
    for x, least, most in zip(points.T, low, high, strict=True):
        result |= (x < least) | (x > most)
    return result


def unique(values: Array) -> Array:
    """`np.unique` by sorting. NumPy hashes integers, which for a million different ones is fifty times as slow."""
    values = np.sort(values, axis=None)
    new = np.ones(len(values), bool)
    new[1:] = values[1:] != values[:-1]
    return values[new]


def distinct(rows: Array) -> tuple[Array, Array]:
    """One row number for each distinct row, in lexical order, and each row's place in that list."""
    order = np.argsort(rows[:, 0])
    lead = rows[order, 0]
    if rows.shape[1] > 1 and (lead[1:] == lead[:-1]).any():
        order = np.lexsort(rows.T[::-1])
    new = np.ones(len(rows), bool)
    new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    place = np.empty(len(rows), np.intp)
    place[order] = np.cumsum(new) - 1
    return order[new], place


def digest(rows: Array, seed: int = 0) -> Array:
    """A 64-bit hash of each row of 8-byte numbers, mixed as in SplitMix64."""
    state = np.full(len(rows), (seed + 1) * 0x9E3779B97F4A7C15 % 2**64, np.uint64)
    for column in rows.T:
        state += (column + 0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
    return state


def signs(labels: Array, columns: int, seed: int = 0) -> Array:
    """Columns of ±1 that depend only on each row's 64-bit label."""
    words = np.column_stack([digest(labels[:, None], seed + (first << 16)) for first in range(0, columns, 64)])
    return 2.0 * np.unpackbits(words.astype("<u8").view(np.uint8), axis=1, count=columns) - 1


def gathered(rows: Array) -> tuple[Array, Array]:
    """Like `distinct`, but in no meaningful order and several times quicker on large input."""
    return distinct(digest(rows)[:, None])


def half_octaves(least: float, most: float) -> Array:
    return least * 2 ** (np.arange(max(2 * np.log2(most / least), 3) + 1) / 2)


def choose(weights: Array, count: int, rng: Random) -> Array:
    """Row numbers drawn in proportion to the positive part of `weights`."""
    total = np.cumsum(np.maximum(weights, 0))
    return np.minimum(np.searchsorted(total, rng.random(count) * total[-1], side="right"), len(total) - 1)


def quantiles(values: Array, weights: Array, levels: Any) -> Array:
    """Weighted quantiles. Equal values may be merged or split without changing them."""
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    place = np.searchsorted(total, np.asarray(levels) * total[-1] * (1 - 1e-12))
    return values[order[np.minimum(place, len(order) - 1)]]
