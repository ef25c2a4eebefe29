"""Chebyshev series in a sparse operator."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.fft import dct

from orbweb.arrays import Array, Sparse, unsigned
from orbweb.calculus.compiled import compiled
from orbweb.calculus.threads import parallel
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


def shifted_matrix(links: Sparse, diagonal: Array, factors: Array, order: Array) -> Sparse:
    """diag(factors) (diag(diagonal) − links) − I, with its rows and columns in that order."""
    result = sparse.csr_array(_shifted(*unsigned(links), links.data, diagonal, factors, order), links.shape)
    result.indices, result.indptr = sparse.safely_cast_index_arrays(result)
    return result


@compiled()
def _shifted(
    starts: Array, columns: Array, data: Array, diagonal: Array, factors: Array, order: Array
) -> tuple[Array, Array, Array]:
    rank = np.empty(len(order), np.int32)
    for row, node in enumerate(order):
        rank[node] = row
    values = np.empty(len(data) + len(order))
    places = np.empty(len(values), np.int32)
    firsts = np.zeros(len(order) + 1, np.int64)
    used = 0
    for row, node in enumerate(order):
        values[used] = factors[node] * diagonal[node] - 1
        places[used] = row
        used += 1
        for p in range(starts[node], starts[node + 1]):
            values[used] = -factors[node] * data[p]
            places[used] = rank[columns[p]]
            used += 1
        firsts[row + 1] = used
    return values[:used], places[:used], firsts


def apply(shifted: Sparse, terms: Array, rest: Array, values: Array, tolerance: float) -> Array:
    """Sum the series in `shifted` = 2L/top − I until the rest is within `tolerance` of each column's peak."""
    rows = np.array(values.T, float, order="C")
    task = lambda row: _sum(*unsigned(shifted), shifted.data, terms, rest, row, tolerance)
    return np.array(parallel(task, rows, (len(rows) > 1) * shifted.nnz * (rest > tolerance).sum() / 30)).T


@compiled(fastmath=True)
def _sum(
    starts: Array, columns: Array, data: Array, terms: Array, rest: Array, current: Array, tolerance: float
) -> Array:
    """One column at a time is quickest, since a sum then stays in a register."""
    previous, total, at_zero, look = np.zeros_like(current), terms[0] * current, terms[0], 0
    for n in range(1, len(terms)):
        twice, term = min(n, 2.0), terms[n]
        for i in range(len(total)):
            value = 0.0
            for p in range(starts[i], starts[i + 1]):
                value += data[p] * current[columns[p]]
            previous[i] = twice * value - previous[i]
            total[i] += term * previous[i]
        previous, current = current, previous
        at_zero += term * (1 - 2 * (n % 2))
        if look <= n < len(terms) - 1 and rest[n + 1] <= 10 * tolerance:
            look, size, peak = n + 2 + n // 16, 0.0, 0.0
            for i in range(len(total)):
                size, peak = max(size, abs(current[i]), abs(previous[i])), max(peak, abs(total[i]))
            if rest[n + 1] * size <= tolerance * peak:
                break
    # Scale away what the cut did to g(0), so that mass is exact.
    whole = terms[::2].sum() - terms[1::2].sum()
    return total * (whole / at_zero) if whole > 0.5 else total
