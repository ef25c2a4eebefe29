"""A rough heat kernel on nodes of very different sizes, at a cost that follows only those that resolve it.

Links between slow nodes take one explicit half step before, and one after, the exact kernel of the other links. That is
Strang's splitting. The result is symmetric, keeps mass and constants, and spreads as far as the kernel should.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy.special import ive

from orbweb.arrays import Array, blocks, unsigned
from orbweb.calculus.compiled import compiled
from orbweb.calculus.laplacian import Laplacian
from orbweb.calculus.threads import parallel, threads_for

SLOW = 0.7  # the time of the kernel over a node's own, below which little of its mass leaves it
MOST_TERMS = 60  # past which partial fractions are cheaper than a series
FEWEST_ABREAST, MOST_ABREAST = 8, 64  # columns that are stepped side by side, in single precision
STEPS = 16  # to an octave, to which the bound on the spectrum is rounded up so that series can be kept


def split_heat(laplacian: Laplacian, scale: float, tolerance: float) -> Callable[[Array], Array] | None:
    """None if some nodes are so small that the series would be long."""
    links = laplacian.links
    order, slow, fast, top = _split(*unsigned(links), links.data, laplacian.mass, scale**2 / 2)
    top = 2 ** (np.ceil(STEPS * np.log2(max(top, SLOW))) / STEPS)
    terms = _series(top, tolerance)
    if terms is None:
        return None
    fast[2][:] *= 2 / top

    def abreast(values: Array) -> Array:
        table = np.array(values, np.float32, order="C")
        _apply_abreast(order, *slow, *fast, terms, table)
        return table

    def apply(values: Array) -> Array:
        count = values.shape[1]
        work = (count > 1) * len(terms) * len(fast[2]) / 10
        if count >= FEWEST_ABREAST:
            parts = [values[:, columns] for columns in blocks(count, MOST_ABREAST)]
            return np.hstack(parallel(abreast, parts, (len(parts) > 1) * count * work / 10), dtype=float)
        rows = np.array(values.T, float, order="C")
        parallel(partial(_apply, order, *slow, *fast, terms), np.array_split(rows, threads_for(work)), work)
        return rows.T

    return apply


@lru_cache(maxsize=256)
def _series(top: float, tolerance: float) -> Array | None:
    """Of exp(−x) on [0, top], in Chebyshev polynomials of 1 − 2x/top, scaled to be exact at 0."""
    terms = 2 * ive(np.arange(MOST_TERMS), top / 2)
    terms[0] /= 2
    enough = np.flatnonzero(np.cumsum(terms) > 1 - tolerance)
    if not len(enough):
        return None
    terms = terms[: max(enough[0] + 1, 2)]
    return terms / terms.sum()


@compiled()
def _split(
    starts: Array, columns: Array, data: Array, mass: Array, time: float
) -> tuple[Array, tuple[Array, Array, Array], tuple[Array, Array, Array], float]:
    """The nodes that have a fast link; the slow links as half steps; the fast ones among those nodes; and their top."""
    count = len(mass)
    rate = np.zeros(count)
    for i in range(count):
        for p in range(starts[i], starts[i + 1]):
            rate[i] += abs(data[p]) * time / mass[i]
    fast_links = np.zeros(count, np.int64)
    for i in range(count):
        for p in range(starts[i], starts[i + 1]):
            fast_links[i] += max(rate[i], rate[columns[p]]) > SLOW
    # Rows of equal length lie side by side, so that the processor can predict where each ends.
    order = np.flatnonzero(fast_links)
    order = order[np.argsort(fast_links[order], kind="mergesort")]
    rank = np.zeros(count, np.int64)
    rank[order] = np.arange(len(order))
    total = fast_links.sum()
    slow_starts = np.zeros(count + 1, np.uint32)
    slow_columns = np.empty(len(data) - total, np.uint32)
    slow_data = np.empty(len(data) - total)
    fast_starts = np.zeros(len(order) + 1, np.uint32)
    fast_starts[1:] = np.cumsum(fast_links[order])
    fast_columns = np.empty(total, np.uint32)
    fast_data = np.empty(total)
    slow = 0
    top = 0.0
    for i in range(count):
        bound = rate[i]  # Gershgorin's, with each node weighted by the root of its rate
        fast = np.int64(fast_starts[rank[i]])
        for p in range(starts[i], starts[i + 1]):
            j = columns[p]
            if max(rate[i], rate[j]) > SLOW:
                fast_columns[fast] = rank[j]
                fast_data[fast] = data[p] * time / mass[i]
                bound += abs(fast_data[fast]) * np.sqrt((rate[j] + SLOW) / (rate[i] + SLOW))
                fast += 1
            else:
                slow_columns[slow] = j
                slow_data[slow] = data[p] * time / mass[i] / 2
                slow += 1
        slow_starts[i + 1] = slow
        if fast_links[i]:
            top = max(top, bound)
    return order, (slow_starts, slow_columns, slow_data), (fast_starts, fast_columns, fast_data), top


@compiled(fastmath=True, inline="always")
def _stepped(starts: Array, columns: Array, data: Array, values: Array, i: int) -> float:
    own = values[i]
    total = own
    for p in range(starts[i], starts[i + 1]):
        total += data[p] * (values[columns[p]] - own)
    return total


@compiled(fastmath=True)
def _apply(
    order: Array,
    slow_starts: Array,
    slow_columns: Array,
    slow_data: Array,
    starts: Array,
    columns: Array,
    data: Array,
    terms: Array,
    rows: Array,
) -> None:
    middle = np.empty(rows.shape[1])
    previous = np.empty(len(order))
    current = np.empty(len(order))
    total = np.empty(len(order))
    for r in range(len(rows)):
        row = rows[r]
        for i in range(len(row)):
            middle[i] = _stepped(slow_starts, slow_columns, slow_data, row, i)
        for i in range(len(order)):
            current[i] = middle[order[i]]
            previous[i] = 0
            total[i] = terms[0] * current[i]
        for n in range(1, len(terms)):
            twice = min(n, 2.0)
            term = terms[n]
            for i in range(len(order)):
                previous[i] = twice * _stepped(starts, columns, data, current, i) - previous[i]
                total[i] += term * previous[i]
            previous, current = current, previous
        for i in range(len(order)):
            middle[order[i]] = total[i]
        for i in range(len(row)):
            row[i] = _stepped(slow_starts, slow_columns, slow_data, middle, i)


@compiled(fastmath=True, inline="always")
def _step_abreast(starts: Array, columns: Array, data: Array, values: Array, i: int, total: Array) -> None:
    for k in range(len(total)):
        total[k] = values[i, k]
    for p in range(starts[i], starts[i + 1]):
        j, link = columns[p], np.float32(data[p])
        for k in range(len(total)):
            total[k] += link * (values[j, k] - values[i, k])


@compiled(fastmath=True)
def _apply_abreast(
    order: Array,
    slow_starts: Array,
    slow_columns: Array,
    slow_data: Array,
    starts: Array,
    columns: Array,
    data: Array,
    terms: Array,
    table: Array,
) -> None:
    """`_apply` for a table with a row for each node. The processor steps several of its columns at once."""
    count, width = table.shape
    middle = np.empty_like(table)
    previous = np.zeros((len(order), width), np.float32)
    current = np.empty_like(previous)
    total = np.empty_like(previous)
    stepped = np.empty(width, np.float32)
    for i in range(count):
        _step_abreast(slow_starts, slow_columns, slow_data, table, i, middle[i])
    for i in range(len(order)):
        for k in range(width):
            current[i, k] = middle[order[i], k]
            total[i, k] = terms[0] * current[i, k]
    for n in range(1, len(terms)):
        twice, term = np.float32(min(n, 2)), np.float32(terms[n])
        for i in range(len(order)):
            _step_abreast(starts, columns, data, current, i, stepped)
            for k in range(width):
                previous[i, k] = twice * stepped[k] - previous[i, k]
                total[i, k] += term * previous[i, k]
        previous, current = current, previous
    for i in range(len(order)):
        for k in range(width):
            middle[order[i], k] = total[i, k]
    for i in range(count):
        _step_abreast(slow_starts, slow_columns, slow_data, middle, i, table[i])
