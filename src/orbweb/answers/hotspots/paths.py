"""Balls in a graph, by shortest paths."""

import numpy as np

from orbweb.answers.hotspots.windows import Size, Windows
from orbweb.arrays import Array, Sparse, unique, unsigned
from orbweb.calculus.compiled import compiled

OVERLAP = 12  # windows of one size that hold a site; a walk visits every site, so more cost in proportion
SAME = 1 + 1e-9  # paths whose lengths differ by less than this factor are equally long
WIDER = 1.5  # the most by which a shell is thicker than the last, so that whole steps are taken one at a time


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
        self._scratch = _scratch(len(self.site))

    def windows(self, size: Size, radius: float) -> Windows:
        """Several threads may ask at once."""
        centres = unique(size.marks(self.slots))
        scratch = _scratch(len(self.site))
        counts, runs, reach = _balls(self._graph, self.site, self.nodes[centres], size.slots, radius, *scratch)
        return Windows.of(counts, runs, centres, reach)

    def ball(self, node: int, radius: float) -> tuple[Array, Array]:
        """The nodes within a distance of one, and their distances."""
        distance, lists = self._scratch
        count = _walk(self._graph, int(node), np.inf, float(radius), distance, lists)
        nodes = lists[0, :count].astype(np.int64)
        found = distance[nodes]
        distance[nodes] = np.inf
        return nodes, found


def _scratch(nodes: int) -> tuple[Array, Array]:
    """Distances, and room for a walk's lists: nodes reached, waiting and queued, and which are queued."""
    return np.full(nodes, np.inf), np.zeros((4, nodes + 1), np.uint32)


@compiled()
def _walk(graph: tuple[Array, ...], start: int, wanted: float, radius: float, distance: Array, lists: Array) -> int:
    """Outward until it has met `wanted` slots and all nodes as near. Returns how many it reached, in `lists[0]`.

    It takes a shell of distances at a time, as in Meyer and Sanders's Δ-stepping, and cuts the last one to size.
    """
    slots = graph[3]
    reached, waiting = lists[0], lists[1]
    distance[start] = 0
    waiting[0] = start
    waits = 1
    count = 0
    nearest = farthest = step = 0.0
    while waits and nearest <= radius * SAME:
        limit = min(max(nearest * SAME, farthest + step), radius * SAME)
        first = count
        kept = 0
        tied = 0.0
        for node in waiting[:waits]:
            if distance[node] <= limit:
                reached[count] = node
                count += 1
                tied += slots[node] * (distance[node] <= nearest * SAME)
            else:
                waiting[kept] = node
                kept += 1
        waits = kept
        if tied < wanted:
            count, waits = _fill(graph, limit, distance, lists, first, count, waits)
        gained = 0.0
        before = farthest
        for node in reached[first:count]:
            gained += slots[node]
            farthest = max(farthest, distance[node])
        kept = 0
        nearest = np.inf
        for node in waiting[:waits]:
            if distance[node] > limit:  # or a shorter way has been found to it
                nearest = min(nearest, distance[node])
                waiting[kept] = node
                kept += 1
        waits = kept
        if gained >= wanted:
            count = first + _trim(reached[first:count], distance, slots, wanted, before, farthest)
            break
        wanted -= gained
        step = (farthest - before) * (min(WIDER, wanted / gained) if gained else WIDER)
    for node in waiting[:waits]:
        distance[node] = np.inf
    return count


@compiled(inline="always")
def _fill(
    graph: tuple[Array, ...], limit: float, distance: Array, lists: Array, first: int, count: int, waits: int
) -> tuple[int, int]:
    """From the nodes reached since `first`, reach all within the limit, and let those beside them wait."""
    starts, neighbours, lengths, _ = graph
    reached, waiting, queue, queued = lists[0], lists[1], lists[2], lists[3]
    head = 0
    tail = count - first
    for index in range(tail):
        queue[index] = reached[first + index]
        queued[queue[index]] = 1
    while head != tail:
        node = queue[head]
        head = head + 1 if head + 1 < len(queue) else 0
        queued[node] = 0
        for edge in range(starts[node], starts[node + 1]):
            other = neighbours[edge]
            far = distance[node] + lengths[edge]
            old = distance[other]
            if far >= old:
                continue
            distance[other] = far
            if far > limit:
                waiting[waits] = other
                waits += old == np.inf
                continue
            reached[count] = other
            count += old > limit
            if not queued[other]:
                queued[other] = 1
                queue[tail] = other
                tail = tail + 1 if tail + 1 < len(queue) else 0
    return count, waits


@compiled(inline="always")
def _trim(shell: Array, distance: Array, slots: Array, wanted: float, low: float, high: float) -> int:
    """Put first the nearest nodes that hold `wanted` slots, with all as near, and forget the rest."""
    while low < high:
        held = 0.0
        below, above = low, high
        for node in shell:
            if distance[node] - low <= (high - low) / 2:
                held += slots[node]
                below = max(below, distance[node])
            else:
                above = min(above, distance[node])
        low, high = (low, below) if held >= wanted else (above, high)
    count = 0
    for node in shell:
        if distance[node] <= high * SAME:
            shell[count] = node
            count += 1
        else:
            distance[node] = np.inf
    return count


@compiled()
def _balls(
    graph: tuple[Array, ...], site: Array, centres: Array, wanted: float, radius: float, distance: Array, lists: Array
) -> tuple[Array, Array, Array]:
    reached = lists[0]
    counts = np.empty(len(centres), np.int64)
    reach = np.zeros(len(centres))
    inside = np.full(len(site) + 2, -1, np.int32)  # the last ball that held each site, with one spare at each end
    runs: list[np.uint32] = []
    for ball in range(len(centres)):
        count = _walk(graph, centres[ball], wanted, radius, distance, lists)
        for node in reached[:count]:
            reach[ball] = max(reach[ball], distance[node])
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
