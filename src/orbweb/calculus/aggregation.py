"""A smaller Laplacian that diffuses about as a given one does at wide scales, by merging nodes.

A node's time is its mass over its conductance. Nodes with the time t resolve a heat kernel of scale 3.3√t.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, digest, signs, unsigned
from orbweb.calculus.compiled import compiled
from orbweb.calculus.laplacian import Laplacian
from orbweb.filters import heat

RESOLVED = 3.3
GROWTH = 2.5  # about how much longer an aggregate's time is than its nodes'
PROBES = 5
PROBED_GROWTH = 4.0  # of the typical scale, after which new probes are cheaper than smoother ones would have been
FEWEST = 30  # aggregates
WORTHWHILE = 0.04  # the least share of the nodes that a round of merging must remove
BLURS = 2  # steps of diffusion that hide the edges of the aggregates
BLUR_STEP = 0.7  # of the longest step that stays positive
SOFTEST = 0.1  # the least factor on a link between aggregates
STRONG = 0.3  # of a node's strongest link: a weaker one does not tie it to an aggregate
TIE = 1 + 1e-6  # links within this factor are equal, so that rounding and the unit of length never decide


class Aggregated(NamedTuple):
    """The product of `lifts` takes values from the aggregates to the nodes. It keeps constants, signs and mass."""

    lifts: list[Sparse]
    links: Sparse
    mass: Array
    roots: Array


def resolved(links: Sparse, mass: Array) -> Array:
    """The finest scale that each node resolves."""
    return RESOLVED * np.sqrt(mass / np.maximum(links @ np.ones(len(mass)), 1e-200 * mass))


def aggregate(links: Sparse, mass: Array, labels: Array, scale: Array | float) -> Aggregated | None:
    """Merge the nodes that are finer than the `scale` at each needs. None if that would save little.

    Chance enters only through the nodes' `labels`, so a change in one place leaves the others as they were.
    """
    found = Aggregated([], links, mass, np.arange(len(mass)))
    wanted = np.broadcast_to(scale, len(mass))
    probes = np.zeros((0, PROBES))
    probed = 0.0
    while True:
        _, links, mass, roots = found
        ties = links if links.data.min(initial=0) >= 0 else sparse.csr_array(links.maximum(0))
        own = resolved(ties, mass) * GROWTH**0.5
        small = own < wanted[roots]
        if small.mean() <= WORTHWHILE:
            break
        typical = np.median(own[small])
        if typical > probed / 2:
            probed = PROBED_GROWTH * 2 ** (np.round(2 * np.log2(typical / wanted.min())) / 2) * wanted.min()
            probes = np.zeros((0, PROBES))
        reach = np.minimum(wanted[roots], probed)
        order = np.argsort(digest(labels[roots, None], len(found.lifts) + 1))
        label, heads = _group(*unsigned(ties), ties.data, own < reach, order)
        if not FEWEST <= len(heads) <= (1 - WORTHWHILE) * len(mass):
            break
        if not len(probes):
            probes = _probes(links, mass / reach**2, labels[roots])
        starts, columns, data, merged_mass, probes = _contract(*unsigned(links), links.data, mass, probes, label)
        member = sparse.csr_array((np.ones(len(label)), label, np.arange(len(label) + 1)))
        step = blur(ties, mass, np.bincount(label)[label] > 1, BLUR_STEP)
        merged_links = sparse.csr_array((data, columns, starts), (len(heads), len(heads)))
        found = Aggregated([*found.lifts, *[step] * BLURS, member], merged_links, merged_mass, roots[heads])
    return found if found.lifts else None


def _probes(links: Sparse, pace: Array, labels: Array) -> Array:
    """Random functions, each smooth at every node's own scale. `pace` is the mass over the square of that."""
    noise = signs(labels, PROBES) / np.sqrt(pace)[:, None]
    return np.ascontiguousarray(Laplacian(links, pace).operator(heat(1), PROBES, 1e-3)(noise))


def blur(links: Sparse, mass: Array, moved: Array, share: float) -> Sparse:
    """One explicit step of diffusion around the `moved` nodes, for a share of the time that keeps it positive."""
    return sparse.csr_array(_blur(*unsigned(links), links.data, mass, moved, share), links.shape)


@compiled()
def _blur(starts: Array, columns: Array, data: Array, mass: Array, moved: Array, share: float) -> tuple[Array, ...]:
    count = len(mass)
    time = np.empty(count)
    for i in range(count):
        degree = 1e-200 * mass[i]
        for p in range(starts[i], starts[i + 1]):
            degree += max(data[p], 0.0)
        time[i] = share * mass[i] / degree
    values = np.empty(len(data) + count)
    places = np.empty(len(values), np.int32)
    firsts = np.zeros(count + 1, np.int32)
    used = 0
    for i in range(count):
        rest = 1.0
        for p in range(starts[i], starts[i + 1]):
            j = columns[p]
            if data[p] > 0 and (moved[i] or moved[j]):
                values[used] = data[p] * min(time[i], time[j]) / mass[i]
                places[used] = j
                rest -= values[used]
                used += 1
        values[used] = rest
        places[used] = i
        used += 1
        firsts[i + 1] = used
    return values[:used].copy(), places[:used].copy(), firsts


@compiled()
def _energy(starts: Array, columns: Array, data: Array, values: Array) -> Array:
    """Each node's share of the Dirichlet energy of the columns."""
    energy = np.zeros(len(values))
    for i in range(len(values)):
        for p in range(starts[i], starts[i + 1]):
            for c in range(values.shape[1]):
                energy[i] += data[p] * (values[i, c] - values[columns[p], c]) ** 2
    return energy


@compiled()
def _nearby(starts: Array, columns: Array, values: Array) -> Array:
    """The sum over each node and its neighbours."""
    total = values.copy()
    for i in range(len(values)):
        for p in range(starts[i], starts[i + 1]):
            total[i] += values[columns[p]]
    return total


@compiled()
def _contract(
    starts: Array, columns: Array, data: Array, mass: Array, probes: Array, label: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """The aggregates' links in compressed rows, their masses and their probes.

    Summed links are too stiff, so they are softened until the probes keep their energy.
    """
    count = label.max() + 1
    energy = _energy(starts, columns, data, probes)
    merged_mass = np.zeros(count)
    wanted = np.zeros(count)
    means = np.zeros((count, probes.shape[1]))
    head = np.full(count, -1)
    following = np.empty(len(label), np.int64)
    for i in range(len(label)):
        merged_mass[label[i]] += mass[i]
        wanted[label[i]] += energy[i]
        following[i] = head[label[i]]
        head[label[i]] = i
    firsts = np.zeros(count + 1, np.uint32)
    places = np.empty(len(data), np.uint32)
    values = np.zeros(len(data))
    slot = np.full(count, -1)
    used = 0
    for a in range(count):
        i = head[a]
        while i >= 0:
            for c in range(probes.shape[1]):
                means[a, c] += probes[i, c] * (mass[i] / merged_mass[a])
            for p in range(starts[i], starts[i + 1]):
                b = label[columns[p]]
                if b != a:
                    if slot[b] < firsts[a]:
                        slot[b] = used
                        places[used] = b
                        used += 1
                    values[slot[b]] += data[p]
            i = following[i]
        firsts[a + 1] = used
    for p in range(used):
        values[p] = max(values[p], 0.0)
    found = _energy(firsts, places, values, means)
    for _ in range(2):
        wanted = _nearby(firsts, places, wanted)
        found = _nearby(firsts, places, found)
    softer = np.empty(count)
    for a in range(count):
        softer[a] = np.sqrt(min(max(wanted[a] / max(found[a], 1e-300), SOFTEST), 1.0))
    for a in range(count):
        for p in range(firsts[a], firsts[a + 1]):
            values[p] *= softer[a] * softer[places[p]]
    return firsts.view(np.int32), places[:used].copy().view(np.int32), values[:used].copy(), merged_mass, means


@compiled()
def _group(starts: Array, columns: Array, data: Array, small: Array, order: Array) -> tuple[Array, Array]:
    """A node with no root among its strong neighbours becomes one. The others join their strongest root.

    A regular `order` would stretch all aggregates one way. They are numbered in the order of their roots.
    """
    root = np.full(len(small), -1)
    for choosing in (True, False):
        for i in order:
            if root[i] >= 0:
                continue
            strongest = best = 0.0
            found = i
            for p in range(starts[i], starts[i + 1]):
                strongest = max(strongest, data[p])
                j = columns[p]
                if small[j] and data[p] > best * TIE and root[j] == j:
                    best = data[p]
                    found = j
            if not choosing:
                root[i] = found
            elif not small[i] or best <= STRONG * strongest:
                root[i] = i
    is_root = root == np.arange(len(root))
    return (np.cumsum(is_root) - 1)[root], np.flatnonzero(is_root)
