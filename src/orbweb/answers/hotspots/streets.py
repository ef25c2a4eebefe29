"""Hotspots on a network: junctions and districts, which are balls along the lines, and corridors."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy import sparse

from orbweb.answers.hotspots.labels import labels, mapped
from orbweb.answers.hotspots.paths import OVERLAP, Walker
from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.stretches import Axis, Stretch
from orbweb.answers.hotspots.strokes import Strokes
from orbweb.answers.hotspots.windows import Size, Windows, ladder
from orbweb.arrays import Array, ranges, unique
from orbweb.columns import with_columns
from orbweb.data.naming import Naming
from orbweb.spaces.network.space import Network
from orbweb.spaces.network.topology import once

if TYPE_CHECKING:
    from pandas import DataFrame

LARGEST = 0.2  # share of the baseline in one window; more is no place that anybody could treat
CORRIDOR_OVERLAP = 8  # so a corridor's ends are tried at every eighth of its length
AT_JUNCTION = 1e-3  # of the finest scale: a point this near to a junction is on it
SMALL = 0.4  # of the median chain: a place of twice this length does not reach the next junction


class StreetWindows(Neighbourhoods):
    """A route passes along every stroke. Its stops are the junctions and the pool's points, which are the nodes.

    A ball's anchor is the site at its centre. A corridor's is its first stop, after the numbers of the sites,
    and its reach is its length.
    """

    def __init__(self, space: Network, points: Array, slots: Array, radius: float) -> None:
        self.space = space
        self.streets = space.streets
        self.radius = radius
        self.axis = Axis(self.streets)
        self.margin = min(space.scales()[0], radius)
        node, inner = self._nodes(points)
        self._lay_route(inner)
        held = np.bincount(node, slots, self.junctions + len(inner))
        stops = np.sort(np.unique(self.node, return_index=True)[1])
        stops = stops[held[self.node[stops]] > 0]
        self.points = np.column_stack([self.strokes.chain[self.leg[stops]], self.offset[stops]])
        self.slots = held[self.node[stops]]
        self.walker = Walker(self._lengths(len(held)), self.node[stops], self.slots)
        self.site = self.walker.site[node]
        balls = ladder(self.slots, LARGEST, OVERLAP, partial(self.walker.windows, radius=radius))
        self.windows = Windows.joined([balls, ladder(self.slots, LARGEST, CORRIDOR_OVERLAP, self._corridors)])

    def _nodes(self, points: Array) -> tuple[Array, Array]:
        """Each point's node, and the places of the nodes that are not junctions."""
        self.junctions = int(self.streets.ends.max()) + 1
        chain = points[:, 0].astype(int)
        gaps = np.column_stack([points[:, 1], self.streets.length[chain] - points[:, 1]])
        node = self.streets.ends[chain, gaps.argmin(axis=1)].astype(np.int64)
        inner = np.flatnonzero(np.minimum(*gaps.T) > AT_JUNCTION * self.space.scales()[0])
        _, first, place = np.unique(self.axis.position(points[inner]), return_index=True, return_inverse=True)
        node[inner] = self.junctions + place
        return node, points[inner[first]]

    def _lay_route(self, inner: Array) -> None:
        """Each stop's leg (a chain, as the strokes pass it), offset, node, and distance from the route's start."""
        streets = self.streets
        self.strokes = Strokes.of(streets)
        chain = self.strokes.chain
        backward = self.strokes.backward
        counts = np.bincount(inner[:, 0].astype(int), minlength=len(chain))
        self.leg, rank = ranges(counts[chain] + 2)
        own = chain[self.leg]
        rank = np.where(backward[self.leg], counts[own] + 1 - rank, rank)
        row = (np.cumsum(counts) - counts)[own] + rank - 1
        at_ends = [rank == 0, rank > counts[own]]
        self.node = np.select(at_ends, list(streets.ends[own].T), self.junctions + row)
        self.offset = np.select(at_ends, [0, streets.length[own]], np.append(inner[:, 1], 0)[row])
        self.along = np.append(0, np.cumsum(np.abs(np.diff(self.offset)) * (np.diff(self.leg) == 0)))

    def _lengths(self, count: int) -> sparse.csr_array:
        step = np.flatnonzero(np.diff(self.leg) == 0)
        length = np.abs(np.diff(self.offset))[step]
        ends = np.column_stack([self.node[step], self.node[step + 1]])
        order = np.argsort(length, kind="stable")
        kept = order[once(ends[order])]  # the shortest step between each pair of nodes
        half = sparse.csr_array((length[kept], tuple(ends[kept].T)), (count, count))
        return half + half.T

    @cached_property
    def _visits(self) -> tuple[Array, Array, Array, Array]:
        """The stops at which a stroke first meets a site; those sites; each stroke's end; and breaks in the order."""
        stroke = self.strokes.stroke[self.leg]
        site = self.walker.site[self.node]
        stops = np.flatnonzero(site >= 0)
        stops = np.sort(stops[np.unique(stroke[stops] * len(self.slots) + site[stops], return_index=True)[1]])
        end = np.searchsorted(stroke[stops], stroke[stops], "right")
        return stops, site[stops], end, np.flatnonzero(np.diff(site[stops], prepend=-2, append=-2) != 1)

    def _corridors(self, size: Size) -> Windows:
        stops, site, end, breaks = self._visits
        along = self.along[stops]
        slots = self.slots[site]
        reached = np.append(0, np.cumsum(slots))
        first = unique(size.marks(slots))
        last = np.minimum(np.searchsorted(reached, reached[first] + size.slots), end[first])
        last = np.minimum(last, np.searchsorted(along, along[first] + 2 * self.radius, "right"))
        kept = (last > first + 1) & (reached[last] - reached[first] > size.slots / 2)
        first = first[kept]
        last = last[kept]
        start = np.searchsorted(breaks, first, "right") - 1
        counts = np.searchsorted(breaks, last) - start
        owner, rank = ranges(counts)
        low = np.maximum(breaks[start[owner] + rank], first[owner])
        high = np.minimum(breaks[start[owner] + rank + 1], last[owner])
        runs = np.column_stack([site[low], site[high - 1] + 1])
        return Windows.of(counts, runs, len(self.slots) + first, along[last - 1] - along[first])

    def exclusive(self, held: Array) -> Array:
        """Two corridors may cross where there are no events."""
        return held

    def places(self, windows: Windows, held: Array) -> list[Place]:
        taken = np.zeros((0, 2))
        places: list[Place] = []
        others = np.zeros(len(self.walker.site), bool)  # nodes with events that are not the window's
        others[self.walker.nodes[held]] = True
        for window, anchor in enumerate(windows.anchor):
            sites = windows.sites(window)
            own = self.walker.nodes[sites[held[sites]]]
            others[own] = False
            if anchor < len(self.slots):
                wanted, kind = self._ball(anchor, windows.reach[window], own, others)
            else:
                stops = self._visits[0][anchor - len(self.slots) :][: len(sites)]
                stops = stops[held[sites]]
                wanted, kind = self._corridor(stops[0], stops[-1], others)
            others[own] = True
            near = taken[(taken[:, 1] >= wanted.min()) & (taken[:, 0] <= wanted.max())]
            intervals = self.axis.remainder(wanted, near)
            taken = np.vstack([taken, intervals])
            places.append(self.axis.stretch(intervals, kind))
        return places

    def _room(self, node: int, reach: float, margin: float, others: Array) -> float:
        """How far past `reach` a place may go from a node: the margin, or half the way to another's event."""
        nodes, distance = self.walker.ball(node, reach + 2 * margin)
        room = (distance[others[nodes]].min(initial=reach + 2 * margin) - reach) / 2
        return float(max(room, AT_JUNCTION * self.margin / 2))

    def _ball(self, centre: int, reach: float, own: Array, others: Array) -> tuple[Array, str]:
        node = self.walker.nodes[centre]
        nodes, distance = self.walker.ball(node, reach)
        reach = distance[np.isin(nodes, own)].max()
        reach += self._room(node, reach, min(self.margin, self.radius - reach), others)
        nodes, distance = self.walker.ball(node, reach)
        junction = nodes < self.junctions
        chain, offset = self.points[centre : centre + 1].T
        along = self.axis.intervals(chain.astype(int), offset - reach, offset + reach)
        wanted = np.vstack([along, self._arms(nodes[junction], reach - distance[junction])])
        if not junction.any():
            return wanted, self._kind(reach, False, "corridor")
        return wanted, self._kind(reach / 2, True, "district")

    def _corridor(self, start: int, end: int, others: Array) -> tuple[Array, str]:
        """From one stop to another, with a little of each side street, since a junction is wider than a point."""
        length = self.along[end] - self.along[start]
        margin = min(self.margin, self.radius - length / 2)
        passed = np.arange(start, end + 1)
        opens = np.flatnonzero(np.diff(self.leg[passed], prepend=-1))
        low = np.minimum.reduceat(self.offset[passed], opens)
        high = np.maximum.reduceat(self.offset[passed], opens)
        chain = self.strokes.chain[self.leg[[*passed[opens], start, end]]]
        offset = self.offset[[start, end]]
        room = np.array([self._room(node, 0, margin, others) for node in self.node[[start, end]]])
        along = self.axis.intervals(chain, np.append(low, offset - room), np.append(high, offset + room))
        junctions = np.unique(self.node[passed][self.node[passed] < self.junctions])
        arms = self._arms(junctions, np.array([self._room(node, 0, margin, others) for node in junctions]))
        return np.vstack([along, arms]), self._kind(length / 2, len(junctions) > 0, "corridor")

    def _kind(self, half: float, at_junction: bool, otherwise: str) -> str:
        """What to call a place that runs twice that far along any one street, or from a junction."""
        if half > SMALL * self._block:
            return otherwise
        return "junction" if at_junction else "spot"

    @cached_property
    def _block(self) -> float:
        return float(np.median(self.streets.length))

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The chains' ends in the order of their junctions, and where each junction's begin."""
        junction = self.streets.ends.ravel()
        return np.argsort(junction, kind="stable"), np.append(0, np.cumsum(np.bincount(junction)))

    def _arms(self, junctions: Array, reach: Array) -> Array:
        """Intervals that go that far along every chain from some junctions."""
        ends, starts = self._ends
        owner, rank = ranges(starts[junctions + 1] - starts[junctions])
        chain, far = np.divmod(ends[starts[junctions[owner]] + rank], 2)
        offset = far * self.streets.length[chain]
        return self.axis.intervals(chain, offset - reach[owner], offset + reach[owner])

    def members(self, places: list[Place], points: Array) -> list[Array]:
        position = self.axis.position(points)
        order = np.argsort(position)
        position = position[order]
        found = []
        for place in cast(list[Stretch], places):
            first, last = np.searchsorted(position, place.bounds).T
            owner, rank = ranges(last - first)
            found.append(order[first[owner] + rank])
        return found

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        ground = self.space.ground
        table = labels(self.space.table, [place.covered for place in cast(list[Stretch], places)])
        table = with_columns(table, {"kind": np.array([place.columns["kind"] for place in places], object)})
        return mapped(table, ground.on_map(self.streets.xy(peaks)), places, ground.crs)
