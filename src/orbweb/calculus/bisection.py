"""Simplices cut in two along their longest edges, again and again where events crowd.

This is Rivara's refinement. The mesh stays conforming, and so does what is left when every cut of an edge below some
length is undone. A cut is a row (simplex, i, j, vertex): the edge between those two corners gets that vertex at its
middle. Cut number k makes simplex `tiles + 2k`, which keeps corner i, and the next one, which keeps corner j.
"""

from typing import NamedTuple

import numpy as np

from orbweb.arrays import Array
from orbweb.calculus.compiled import compiled

TIE = 1e-7  # squared lengths this close are equal, and the edges' vertex numbers decide between them
SHORTER = 0.8  # of the longest squared edge around a crowded vertex: what the simplices near it must get below
ODD_TILES = 0.05  # of the events, which may lie in tiles far smaller than the rest
ABREAST = 64  # points that are located together
MIXER = 0x2545F4914F6CDD1D  # the odd multiplier of xorshift*, which scatters the bits of a key
SURPRISE = 4.0  # standard deviations by which a cluster stands above its surroundings


class Rule(NamedTuple):
    """Where to cut. A vertex's star is the simplices that touch it."""

    crowd: float  # events in a star that call for a cut
    cluster: float  # fewer do too, down to this many, if they are far more than their surroundings explain
    rings: int  # of simplices around such a star that are cut with it, so that sizes change gently
    shortest: float  # no edge is cut for its own sake at this length or below
    aim: int  # vertices; while the mesh has under half of this, every simplex is cut
    most: int  # simplices, at which the work is given up


class Mesh(NamedTuple):
    """The simplices so far. A cut leaves one half in the simplex's slot, and gives the other a new one."""

    corners: Array
    vertices: Array
    number: Array
    longest: Array  # the squared length of the longest edge
    ends: Array  # its two corners
    events: Array  # the range of rows of `shares` that lie within
    load: Array  # the volume, the events within, and those that the surroundings lead one to expect
    shares: Array  # each event's barycentric coordinates, and then its count
    cuts: Array
    keys: Array  # with `middles`, a hash table of the edges that have been cut
    middles: Array
    stamp: Array  # for each vertex, the last pass in which an edge at it was cut
    totals: Array  # of simplices, vertices, cuts and passes


def bisect(
    corners: Array, vertices: Array, volume: Array, tile: Array, shares: Array, rule: Rule
) -> tuple[Array, float] | None:
    """The cuts that the rule asks for, and the longest edge of the finest simplices. None if the cuts are too many.

    The events are given by their `tile`, and by `shares` as in `Mesh`.
    """
    tiles, width = vertices.shape
    room = tiles + rule.most

    def roomy(start: Array) -> Array:
        result = np.empty((room, *start.shape[1:]), start.dtype)
        result[:tiles] = start
        return result

    held = np.bincount(tile, shares[:, -1], tiles)
    last = np.cumsum(np.bincount(tile, minlength=tiles))
    table = 2 ** int(np.log2(4 * rule.most)) if width > 2 else 1
    mesh = Mesh(
        corners=roomy(np.asarray(corners, float)),
        vertices=roomy(vertices.astype(np.int64)),
        number=roomy(np.arange(tiles)),
        longest=np.empty(room),
        ends=np.empty((room, 2), np.int64),
        events=roomy(np.column_stack([np.append(0, last[:-1]), last])),
        load=roomy(np.column_stack([volume, held, volume * (held.sum() / volume.sum())])),
        shares=shares[np.argsort(tile, kind="stable")],
        cuts=np.empty((rule.most, 4), np.int32),
        keys=np.zeros(table, np.int64),
        middles=np.empty(table, np.int32),
        stamp=np.zeros(vertices.max() + 1 + rule.most, np.int32),
        totals=np.array([tiles, vertices.max() + 1, 0, 0]),
    )
    _measure(mesh.corners, mesh.vertices, mesh.longest, mesh.ends, 0, tiles)
    floor = rule.shortest**2
    spare = False
    while True:
        count, nodes, before, _ = mesh.totals
        if spare:
            wanted = np.full(nodes, floor)
        else:
            wanted = _wanted(
                mesh.vertices[:count], mesh.longest, mesh.load, nodes, rule.crowd, rule.cluster, rule.rings
            )
        if not _sweep(*mesh, np.maximum(wanted, floor)):
            return None
        stalled = mesh.totals[2] == before
        if spare and stalled or (spare or stalled) and 2 * mesh.totals[1] > rule.aim:
            return mesh.cuts[: mesh.totals[2]].copy(), _finest(mesh, tiles, tile)
        spare |= stalled


def _finest(mesh: Mesh, tiles: int, tile: Array) -> float:
    """A few tiles that were tiny from the start do not count."""
    made = mesh.longest[tiles : mesh.totals[0]].min(initial=np.inf)
    return float(min(made, np.quantile(mesh.longest[tile], ODD_TILES)) ** 0.5)


@compiled()
def _wanted(
    vertices: Array, longest: Array, load: Array, nodes: int, crowd: float, cluster: float, rings: int
) -> Array:
    """At each vertex, the squared length that the edges around it should not pass."""
    count, width = vertices.shape
    star = np.zeros((nodes, 4))
    for s in range(count):
        for c in range(width):
            v = vertices[s, c]
            for k in range(3):
                star[v, k] += load[s, k]
            star[v, 3] = max(star[v, 3], longest[s])
    wanted = np.full(nodes, np.inf)
    for v in range(nodes):
        seen = star[v, 1]
        expected = star[v, 2]
        if seen >= min(crowd, max(cluster, expected + SURPRISE * np.sqrt(expected))):
            wanted[v] = SHORTER * star[v, 3]
    for s in range(count):
        for c in range(width):
            v = vertices[s, c]
            if star[v, 1] >= crowd and star[v, 0] > 0:
                load[s, 2] = max(load[s, 2], load[s, 0] * star[v, 1] / star[v, 0])
    for _ in range(rings):
        inner = wanted.copy()
        for s in range(count):
            least = np.inf
            for c in range(width):
                least = min(least, inner[vertices[s, c]])
            if least < np.inf:
                for c in range(width):
                    wanted[vertices[s, c]] = min(wanted[vertices[s, c]], least)
    return wanted


@compiled(inline="always")
def _key(a: int, b: int) -> int:
    return (min(a, b) << 32) + max(a, b) + 1


@compiled(inline="always")
def _slot(keys: Array, key: int) -> int:
    """Where the table holds that key, or would."""
    slot = (key * MIXER >> 29) & (len(keys) - 1)
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@compiled()
def _measure(corners: Array, vertices: Array, longest: Array, ends: Array, start: int, stop: int) -> None:
    for s in range(start, stop):
        best = -1.0
        best_key = 0
        for i in range(vertices.shape[1]):
            for j in range(i):
                square = 0.0
                for x in range(corners.shape[2]):
                    square += (corners[s, i, x] - corners[s, j, x]) ** 2
                key = _key(vertices[s, i], vertices[s, j])
                if square > best * (1 + TIE) or square > best * (1 - TIE) and key < best_key:
                    best = square
                    best_key = key
                    ends[s, 0] = i
                    ends[s, 1] = j
        longest[s] = best


@compiled()
def _deal(shares: Array, start: int, stop: int, i: int, j: int) -> tuple[int, float]:
    """Put the events that are nearer corner i first. Returns where the others begin, and the count of the first."""
    held = 0.0
    middle = start
    for row in range(start, stop):
        if shares[row, i] >= shares[row, j]:
            shares[row, i] -= shares[row, j]
            shares[row, j] *= 2
            held += shares[row, -1]
            for c in range(shares.shape[1]):
                shares[row, c], shares[middle, c] = shares[middle, c], shares[row, c]
            middle += 1
        else:
            shares[row, j] -= shares[row, i]
            shares[row, i] *= 2
    return middle, held


@compiled()
def _sweep(
    corners: Array,
    vertices: Array,
    number: Array,
    longest: Array,
    ends: Array,
    events: Array,
    load: Array,
    shares: Array,
    cuts: Array,
    keys: Array,
    middles: Array,
    stamp: Array,
    totals: Array,
    wanted: Array,
) -> bool:
    """Cut once each simplex that is longer than wanted, then all that are left with a vertex on an edge."""
    count, nodes, made, turn = totals
    width = vertices.shape[1]
    tiles = count - made
    due = np.zeros(len(longest), np.bool_)
    fresh = np.zeros(len(longest), np.bool_)
    for s in range(count):
        for c in range(width):
            due[s] |= longest[s] > wanted[vertices[s, c]]
    began = turn
    before = -1
    while made > before:
        before = made
        turn += 1
        s = 0
        while s < count:
            if width > 2 and not due[s]:
                touched = 0
                for c in range(width):
                    touched += stamp[vertices[s, c]] >= turn - 1
                if fresh[s] or touched > 1:
                    for i in range(width):
                        for j in range(i):
                            a = vertices[s, i]
                            b = vertices[s, j]
                            if min(stamp[a], stamp[b]) > began and not due[s]:  # spares most reads of the table
                                due[s] = keys[_slot(keys, _key(a, b))] != 0
                fresh[s] = False
            if not due[s]:
                s += 1
                continue
            if made == len(cuts):
                return False
            i = ends[s, 0]
            j = ends[s, 1]
            middle = nodes
            if width > 2:  # two segments may have the same ends, and never share a middle
                key = _key(vertices[s, i], vertices[s, j])
                slot = _slot(keys, key)
                if keys[slot] == 0:
                    keys[slot] = key
                    middles[slot] = nodes
                    stamp[vertices[s, i]] = stamp[vertices[s, j]] = turn
                middle = middles[slot]
            nodes += middle == nodes
            cuts[made, 0] = number[s]
            cuts[made, 1] = i
            cuts[made, 2] = j
            cuts[made, 3] = middle
            _halve(corners, vertices, s, count, i, j, middle)
            number[s] = tiles + 2 * made
            number[count] = number[s] + 1
            border, held = _deal(shares, events[s, 0], events[s, 1], i, j)
            events[count, 1] = events[s, 1]
            events[count, 0] = events[s, 1] = border
            load[count, 0] = load[s, 0] = load[s, 0] / 2
            load[count, 2] = load[s, 2] = load[s, 2] / 2
            load[count, 1] = load[s, 1] - held
            load[s, 1] = held
            _measure(corners, vertices, longest, ends, s, s + 1)
            _measure(corners, vertices, longest, ends, count, count + 1)
            due[s] = False
            fresh[s] = fresh[count] = True
            count += 1
            made += 1
    totals[0] = count
    totals[1] = nodes
    totals[2] = made
    totals[3] = turn + 1
    return True


@compiled(inline="always")
def _halve(corners: Array, vertices: Array, own: int, other: int, i: int, j: int, middle: int) -> None:
    for c in range(vertices.shape[1]):
        vertices[other, c] = vertices[own, c]
        for x in range(corners.shape[2]):
            corners[other, c, x] = corners[own, c, x]
    vertices[own, j] = vertices[other, i] = middle
    for x in range(corners.shape[2]):
        corners[own, j, x] = corners[other, i, x] = (corners[own, i, x] + corners[own, j, x]) / 2


@compiled()
def replay(first_corners: Array, first_vertices: Array, cuts: Array, nodes: int) -> tuple[Array, ...]:
    """The final simplices' corners, vertices, tiles and shares of those; and each vertex's edge and its length."""
    tiles, width = first_vertices.shape
    count = tiles + len(cuts)
    corners = np.empty((count, width, first_corners.shape[2]))
    vertices = np.empty((count, width), np.int64)
    corners[:tiles] = first_corners
    vertices[:tiles] = first_vertices
    tile = np.arange(count)
    share = np.ones(count)
    slot = np.arange(tiles + 2 * len(cuts))
    parents = np.zeros((nodes, 2), np.int64)
    born = np.full(nodes, np.inf)
    for k in range(len(cuts)):
        own = slot[cuts[k, 0]]
        i = cuts[k, 1]
        j = cuts[k, 2]
        middle = cuts[k, 3]
        square = 0.0
        for x in range(corners.shape[2]):
            square += (corners[own, i, x] - corners[own, j, x]) ** 2
        parents[middle, 0] = vertices[own, i]
        parents[middle, 1] = vertices[own, j]
        born[middle] = min(np.sqrt(square), born[vertices[own, i]], born[vertices[own, j]])
        _halve(corners, vertices, own, tiles + k, i, j, middle)
        slot[tiles + 2 * k] = own
        slot[tiles + 2 * k + 1] = tiles + k
        tile[tiles + k] = tile[own]
        share[tiles + k] = share[own] = share[own] / 2
    return corners, vertices, tile, share, parents, born


@compiled()
def descend(cuts: Array, cut_of: Array, tiles: int, tile: Array, vertices: Array, shares: Array) -> None:
    """Turn each point's vertices and barycentric coordinates in its tile into those in its final simplex.

    Each cut waits for the last, so a block of points goes down together and the processor overlaps their steps.
    """
    waiting = np.empty((ABREAST, 2), np.int64)
    for start in range(0, len(tile), ABREAST):
        count = 0
        for point in range(start, min(start + ABREAST, len(tile))):
            waiting[count, 0] = point
            waiting[count, 1] = cut_of[tile[point]]
            count += waiting[count, 1] >= 0
        while count:
            left = 0
            for place in range(count):
                row, k = np.uint64(waiting[place, 0]), np.uint64(waiting[place, 1])  # unsigned indices are quicker
                far = np.int64(shares[row, np.uint8(cuts[k, 1])] < shares[row, np.uint8(cuts[k, 2])])
                kept = np.uint8(cuts[k, np.uint8(1 + far)])
                moved = np.uint8(cuts[k, np.uint8(2 - far)])
                shares[row, kept] -= shares[row, moved]
                shares[row, moved] *= 2
                vertices[row, moved] = cuts[k, 3]
                onward = cut_of[np.uint64(tiles + 2 * np.int64(k) + far)]
                waiting[left, 0] = row
                waiting[left, 1] = onward
                left += onward >= 0
            count = left


@compiled()
def lineage(parents: Array, born: Array) -> Array:
    """A hash for each vertex, of its number if it is a tile's, and otherwise of its parents' hashes."""
    hashes = np.arange(len(born)).astype(np.uint64)
    for v in range(len(born)):
        if born[v] < np.inf:
            hashes[v] = hashes[parents[v, 0]] + hashes[parents[v, 1]]
        mixed = (hashes[v] + np.uint64(1)) * np.uint64(MIXER)
        hashes[v] = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(MIXER)
        hashes[v] ^= hashes[v] >> np.uint64(29)
    return hashes
