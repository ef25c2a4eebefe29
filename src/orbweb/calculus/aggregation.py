"""A smaller Laplacian that diffuses about as a given one does at wide scales, by merging nodes.

A node's time is its mass over its conductance. Nodes with the time t resolve a heat kernel of scale 3.3√t.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, unsigned
from orbweb.calculus.compiled import compiled
from orbweb.calculus.laplacian import Laplacian
from orbweb.filters import heat

GROWTH = 2.5  # about how much longer an aggregate's time is than its nodes'
PROBES = 6
FEWEST = 50  # aggregates
BLURS = 3  # steps of diffusion that hide the edges of the aggregates


class Aggregated(NamedTuple):
    """The product of `lifts` takes values from the aggregates to the nodes. It keeps constants, signs and mass."""

    lifts: list[Sparse]
    links: Sparse
    mass: Array
    roots: Array


def resolved(laplacian: Laplacian) -> Array:
    """The finest scale that each node resolves."""
    return 3.3 * np.sqrt(laplacian.mass / np.maximum(laplacian.degree, 1e-200 * laplacian.mass))


def aggregate(laplacian: Laplacian, scale: Array | float) -> Aggregated | None:
    """Merge the nodes that are finer than the `scale` at each needs. None if that would save little."""
    links, mass = sparse.csr_array(laplacian.links.maximum(0)), laplacian.mass
    time, rng = np.broadcast_to((scale / 3.3) ** 2 / GROWTH, len(mass)), np.random.default_rng(0)
    lifts: list[Sparse] = []
    roots, probes = np.arange(len(mass)), None
    while (small := mass < time * links.sum(axis=1)).mean() > (0.03 if lifts else 0.3):
        label, own = _group(*unsigned(links), links.data, small, rng.permutation(len(mass)))
        if not FEWEST <= len(own) <= 0.97 * len(label):
            break
        if probes is None:
            noise = rng.standard_normal((len(mass), PROBES)) / np.sqrt(mass)[:, None]
            probes = laplacian.operator(heat(np.max(scale)), PROBES, 1e-3)(noise)
        member = sparse.csr_array((np.ones(len(label)), label, np.arange(len(label) + 1)))
        lifts += [*[_blur(links, mass, np.bincount(label)[label] > 1)] * BLURS, member]
        energy = member.T @ _energy(links, probes)
        probes, mass = member.T @ (probes * mass[:, None]), member.T @ mass
        probes /= mass[:, None]
        links = sparse.csr_array(member.T @ links @ member)
        links = sparse.csr_array(links - sparse.diags_array(links.diagonal()))
        # Steps between aggregates are too stiff, so soften them until smooth functions keep their energy.
        both, near = np.column_stack([energy, _energy(links, probes)]), (links != 0) + sparse.eye_array(len(own))
        wanted, found = (near @ (near @ both)).T
        softer = sparse.diags_array(np.sqrt(np.clip(wanted / np.maximum(found, 1e-300), 0.1, 1)))
        links, roots, time = sparse.csr_array(softer @ links @ softer), roots[own], time[own]
    return Aggregated(lifts, links, mass, roots) if len(roots) < 0.6 * laplacian.size else None


def _energy(links: Sparse, values: Array) -> Array:
    """Each node's share of the Dirichlet energy of the columns."""
    edges = links.tocoo()
    return np.bincount(edges.row, edges.data * sum((x[edges.row] - x[edges.col]) ** 2 for x in values.T), len(values))


def _blur(links: Sparse, mass: Array, merged: Array) -> Sparse:
    """One explicit step of diffusion around the merged nodes, as long as keeps it positive."""
    edges, time = links.tocoo(), mass / np.maximum(links.sum(axis=1), 1e-200 * mass)
    moved = 0.8 * edges.data * np.minimum(time[edges.row], time[edges.col]) / mass[edges.row]
    moved *= merged[edges.row] | merged[edges.col]
    step = sparse.csr_array((moved, (edges.row, edges.col)), links.shape)
    return sparse.csr_array(step + sparse.diags_array(1 - step.sum(axis=1)))


@compiled()
def _group(starts: Array, columns: Array, data: Array, small: Array, order: Array) -> tuple[Array, Array]:
    """A node with no root among its strong neighbours becomes one. The others join their strongest root.

    A regular `order` would stretch all aggregates one way.
    """
    label, roots, found = np.full(len(small), -1), [0][:0], 0
    for choosing in (True, False):
        for i in order[label[order] < 0]:
            strongest = best = 0.0
            for p in range(starts[i], starts[i + 1]):
                strongest, j = max(strongest, data[p]), columns[p]
                if small[j] and data[p] > best and label[j] >= 0 and roots[label[j]] == j:
                    best, found = data[p], label[j]
            if not choosing:
                label[i] = found
            elif not small[i] or best <= 0.3 * strongest:
                label[i] = len(roots)
                roots.append(i)
    return label, np.array(roots)
