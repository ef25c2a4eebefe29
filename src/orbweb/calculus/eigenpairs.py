"""The lowest eigenpairs of a sparse Laplacian, for tiny spaces and for filters with a jump."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.errors import OutOfReach, rounded_up
from orbweb.filters import Filter

DENSE = 1500  # components up to this size are decomposed whole
MOST_PAIRS = 512  # in each larger component
MOST_ENTRIES = 3e7  # nodes × eigenpairs
MOST_NODES = 300_000


class Eigenpairs:
    """Works one component at a time, so that the many zero eigenvalues are exact, and keeps what it found."""

    def __init__(self, stiffness: Sparse, mass: Array, component: Array) -> None:
        self.root = np.sqrt(mass)
        scaling = sparse.diags_array(1 / self.root)
        self.matrix = sparse.csr_array(scaling @ stiffness @ scaling)
        sizes = np.bincount(component)
        self.alone = np.flatnonzero(sizes[component] == 1)
        members = np.split(np.argsort(component, kind="stable"), np.cumsum(sizes)[:-1])
        self.members = [nodes for nodes in members if len(nodes) > 1]
        self.found = [(np.zeros(1), np.zeros((0, 1)))] * len(self.members)

    def below(self, cutoff: float) -> tuple[Array, list[tuple[Array, Array]]]:
        """At least every frequency up to `cutoff`; and each component's frequencies and vectors."""
        for index, nodes in enumerate(self.members):
            while self.found[index][0][-1] <= cutoff and len(self.found[index][0]) < len(nodes):
                self.found[index] = self._more(nodes, self.found[index][0], cutoff)
        return np.concatenate([np.zeros(len(self.alone)), *(f for f, _ in self.found)]), self.found

    def _more(self, nodes: Array, known: Array, cutoff: float) -> tuple[Array, Array]:
        from scipy.sparse.linalg import eigsh

        block = self.matrix[nodes][:, nodes]
        most = min(MOST_PAIRS, int(MOST_ENTRIES / len(nodes)))
        if len(nodes) > MOST_NODES:
            raise OutOfReach(f"Series needs eigenpairs, up to {MOST_NODES:,} nodes. Use LittlewoodPaley")
        if len(nodes) <= DENSE:
            values, vectors = np.linalg.eigh(block.toarray())
        elif len(known) > 1 and len(known) * cutoff / known[-1] > most:  # counts grow at least linearly
            raise OutOfReach(
                f"Series needs more than {most} eigenpairs at this bandwidth. "
                f"Use LittlewoodPaley, or a bandwidth of {rounded_up(1 / known[-1])} or more"
            )
        else:
            count = min(most, 32 if len(known) == 1 else 4 * len(known))
            start = np.random.default_rng(0).standard_normal(len(nodes))
            shift = -1e-9 * np.median(block.diagonal())
            values, vectors = eigsh(block.tocsc(), count, sigma=shift, v0=start, tol=1e-10)
            values, vectors = np.sort(values), vectors[:, np.argsort(values)]
        values[0] = 0
        return np.sqrt(np.maximum(values, 0)), np.asfortranarray(vectors)

    def operator(self, g: Filter) -> Callable[[Array], Array]:
        pieces = []
        for nodes, (frequency, vectors) in zip(self.members, self.below(g.cutoff(1))[1], strict=True):
            count = np.searchsorted(frequency, 1.3 * g.cutoff(1), "right")
            pieces.append((nodes, self.root[nodes, None], g(frequency[:count])[:, None], vectors[:, :count]))
        at_zero = g(np.zeros(1))

        def apply(values: Array) -> Array:
            result = values * at_zero
            for nodes, root, gain, vectors in pieces:
                result[nodes] = vectors @ (gain * (vectors.T @ (values[nodes] * root))) / root
            return result

        return apply
