"""Chebyshev series in a sparse operator."""

from functools import lru_cache

import numpy as np
from numba import njit
from scipy.fft import dct

from orbweb.arrays import Array, Sparse
from orbweb.filters import Filter

MOST_TERMS = 2**18


@lru_cache(maxsize=32)
def series(g: Filter, top: float) -> tuple[Array, Array] | None:
    """The coefficients of g(√λ) on [0, top], and the size of what is left out after each.

    None if the series would be too long to be of use.
    """
    count = 64
    while count < 40 * np.sqrt(top) / g.cutoff(1) and count <= MOST_TERMS:
        count *= 2
    while count <= MOST_TERMS:
        frequency = np.sqrt(top) * np.cos(np.pi * (np.arange(count) + 0.5) / (2 * count))
        terms = dct(g(frequency)) / count
        terms[0] /= 2
        if np.abs(terms[-count // 8 :]).max() < 1e-12:
            return terms, np.sqrt(np.cumsum(terms[::-1] ** 2)[::-1])
        count *= 2
    return None


def degree(g: Filter, top: float, tolerance: float) -> float:
    """About how many products the series takes."""
    found = series(g, top)
    return np.inf if found is None else float(np.count_nonzero(found[1] > tolerance / 10))


def apply(shifted: Sparse, terms: Array, rest: Array, values: Array, tolerance: float) -> Array:
    """Sum the series in `shifted` = 2L/top − I until the rest is within `tolerance` of each column's peak."""
    matrix = shifted.indptr.astype(np.uint32), shifted.indices.astype(np.uint32), shifted.data
    previous, current = np.array(values, float, order="C"), np.ascontiguousarray(shifted @ values)
    total = terms[0] * previous + terms[1] * current
    at_zero = terms * (-1.0) ** np.arange(len(terms))
    done = 2
    while done < len(terms):
        step = 2 * max(2, done // 32)
        _advance(*matrix, terms[done : done + step], previous, current, total)
        done += step
        if done >= len(terms) or rest[done] > 10 * tolerance:
            continue
        size = np.maximum(np.abs(current).max(axis=0), np.abs(previous).max(axis=0))
        if (rest[done] * size <= tolerance * np.abs(total).max(axis=0)).all():
            break
    # Scale away what the cut did to g(0), so that mass is exact.
    return total * (at_zero.sum() / at_zero[:done].sum()) if at_zero.sum() > 0.5 else total


@njit(cache=True, nogil=True, fastmath=True)
def _advance(
    starts: Array, columns: Array, data: Array, terms: Array, previous: Array, current: Array, total: Array
) -> None:
    size, width = total.shape
    for term in terms:
        if width == 1:
            source, target, out = current.ravel(), previous.ravel(), total.ravel()
            for i in range(size):
                value = 0.0
                for p in range(starts[i], starts[i + 1]):
                    value += data[p] * source[columns[p]]
                target[i] = 2 * value - target[i]
                out[i] += term * target[i]
        else:
            for i in range(size):
                for c in range(width):
                    previous[i, c] = -previous[i, c]
                for p in range(starts[i], starts[i + 1]):
                    for c in range(width):
                        previous[i, c] += 2 * data[p] * current[columns[p], c]
                for c in range(width):
                    total[i, c] += term * previous[i, c]
        previous, current = current, previous
