"""Balls in a graph, by shortest paths."""

import heapq

import numpy as np

from orbweb.answers.hotspots.windows import Size, Windows
from orbweb.arrays import Array, Sparse, unsigned
from orbweb.calculus.compiled import compiled

OVERLAP = 12  # windows of one size that hold a site; a walk visits every site, so more cost in proportion
SAME = 1 + 1e-9  # paths whose lengths differ by less than this factor are equally long


class Walker:
    """Walks a graph some of whose nodes are sites.

    Args:
        lengths: A symmetric matrix of the edges' lengths.
        nodes: The node of each site.
        slots: Those of each site.
    """

    def __init__(self, lengths: Sparse, nodes: Array, slots: Array) -> None:
        self.nodes = nodes
        self.slots = slots
        self.site = np.full(lengths.shape[0], -1, np.int32)
        self.site[nodes] = np.arange(len(nodes))
        held = np.bincount(nodes, slots, len(self.site))
        self._graph = (*unsigned(lengths), lengths.data, held)
        self._distance = np.full(len(self.site), np.inf)
        self._reached = np.empty(len(self.site), np.int64)

    def windows(self, size: Size, radius: float) -> Windows:
        centres = np.unique(size.marks(self.slots))
        scratch = self._distance, self._reached
        counts, runs, reach = _balls(self._graph, self.site, self.nodes[centres], size.slots, radius, *scratch)
        return Windows.of(counts, runs, centres, reach)

    def ball(self, node: int, radius: float) -> tuple[Array, Array]:
        """The nodes within a distance of one, and their distances."""
        count = _walk(self._graph, int(node), np.inf, radius, self._distance, self._reached)
        nodes = self._reached[:count].copy()
        distance = self._distance[nodes]
        self._distance[nodes] = np.inf
        return nodes, distance


@compiled()
def _walk(graph: tuple[Array, ...], start: int, wanted: float, radius: float, distance: Array, reached: Array) -> int:
    """Dijkstra's search, until it has met `wanted` slots and all nodes as near. Returns how many it `reached`."""
    starts, neighbours, lengths, slots = graph
    heap = [(0.0, np.int64(start))]
    distance[start] = 0
    count = 0
    while heap and heap[0][0] <= radius * SAME:
        far, node = heapq.heappop(heap)
        if far > distance[node]:
            continue
        reached[count] = node
        count += 1
        wanted -= slots[node]
        if wanted <= 0:
            radius = min(radius, far)
            continue
        for edge in range(starts[node], starts[node + 1]):
            other = neighbours[edge]
            if far + lengths[edge] < distance[other]:
                distance[other] = far + lengths[edge]
                heapq.heappush(heap, (distance[other], np.int64(other)))
    for far, node in heap:
        if far == distance[node]:
            distance[node] = np.inf
    return count


@compiled()
def _balls(
    graph: tuple[Array, ...], site: Array, centres: Array, wanted: float, radius: float, distance: Array, reached: Array
) -> tuple[Array, Array, Array]:
    counts = np.empty(len(centres), np.int64)
    reach = np.empty(len(centres))
    inside = np.full(len(site) + 2, -1, np.int32)  # the last ball that held each site, with one spare at each end
    runs: list[np.uint32] = []
    for ball in range(len(centres)):
        count = _walk(graph, centres[ball], wanted, radius, distance, reached)
        reach[ball] = distance[reached[count - 1]]
        for node in reached[:count]:
            distance[node] = np.inf
            if site[node] >= 0:
                inside[site[node] + 1] = ball
        before = len(runs)
        for node in reached[:count]:
            first = site[node]
            if first >= 0 and inside[first] != ball:
                last = first + 1
                while inside[last + 1] == ball:
                    last += 1
                runs.append(np.uint32(first))
                runs.append(np.uint32(last))
        counts[ball] = (len(runs) - before) // 2
    return counts, np.array(runs), reach
