"""How far one must go along a graph to meet a given number of events."""

import heapq

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, unsigned
from orbweb.calculus.compiled import compiled

GRADE = 0.6  # the scale grows by this much for each unit of distance, so it doubles over about three nodes
PATIENCE = 8  # times the links that an even spread would need, after which a search gives up
TIGHT = 2.0  # a cluster counts once it is this much narrower than the crowd around it explains


def local_scales(links: Sparse, mass: Array, counts: Array, crowd: float, cluster: float) -> Array:
    """At events, the radius that holds a crowd of them, or less in a tight cluster. Elsewhere it grows steadily."""
    edges = sparse.csr_array(abs(links))
    edges.eliminate_zeros()
    own = np.repeat(mass, np.diff(edges.indptr))
    lengths = np.sqrt((own + mass[edges.indices]) / 2 / edges.data)
    patience = PATIENCE * crowd * edges.nnz / max(counts.sum(), crowd) + 100
    radii = _radii(*unsigned(edges), lengths, counts, crowd, cluster, patience)
    return _envelope(*unsigned(edges), GRADE * lengths, radii)


@compiled()
def _radii(
    starts: Array, columns: Array, lengths: Array, counts: Array, crowd: float, cluster: float, patience: float
) -> Array:
    radii = np.full(len(counts), np.inf)
    reached = np.zeros(len(counts))
    visitor = np.full(len(counts), -1)
    for source in np.flatnonzero(counts > 0):
        heap = [(0.0, source)]
        visitor[source] = source
        reached[source] = 0
        met = 0.0
        work = 0
        while heap:
            distance, i = heapq.heappop(heap)
            if distance > reached[i]:
                continue
            if met < cluster <= met + counts[i]:
                radii[source] = TIGHT * crowd / cluster * distance
            met += counts[i]
            work += starts[i + 1] - starts[i]
            if met >= crowd or work > patience:
                radii[source] = min(radii[source], distance * crowd / min(met, crowd))
                break
            for p in range(starts[i], starts[i + 1]):
                j = np.int64(columns[p])
                if visitor[j] != source or distance + lengths[p] < reached[j]:
                    visitor[j] = source
                    reached[j] = distance + lengths[p]
                    heapq.heappush(heap, (reached[j], j))
    return radii


@compiled()
def _envelope(starts: Array, columns: Array, lengths: Array, values: Array) -> Array:
    """The least of each value and, for every other node, its value plus the distance from it."""
    heap = [(values[i], i) for i in np.flatnonzero(values < np.inf)]
    heapq.heapify(heap)
    while heap:
        value, i = heapq.heappop(heap)
        if value <= values[i]:
            for p in range(starts[i], starts[i + 1]):
                j = np.int64(columns[p])
                if value + lengths[p] < values[j]:
                    values[j] = value + lengths[p]
                    heapq.heappush(heap, (values[j], j))
    return values
