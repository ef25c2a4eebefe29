"""Functions of a sparse Laplacian L = M⁻¹S, by whichever route costs least."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from orbweb.arrays import Array, Sparse
from orbweb.calculus.eigenpairs import DENSE, Eigenpairs
from orbweb.calculus.rational import fractions
from orbweb.calculus.threads import parallel
from orbweb.filters import TOLERANCE, Filter

if TYPE_CHECKING:
    from orbweb.calculus.elimination import Pattern

Apply = Callable[[Array], Array]
TINY = 400  # up to this many nodes, a dense eigendecomposition is quickest
ORDERING = 3500  # multiply-adds of a series that take as long as ordering one node, measured on a road network
WIDEST_FRONT = 6000  # a wider separator would fill the factor in


class Laplacian:
    """`links` is a symmetric sparse array of conductances with an empty diagonal."""

    def __init__(self, links: Sparse, mass: Array) -> None:
        self.links, self.mass, self.size = sparse.csr_array(links), mass, len(mass)
        self.degree = np.asarray(self.links.sum(axis=1), float).ravel()

    @cached_property
    def stiffness(self) -> Sparse:
        return sparse.csr_array(sparse.diags_array(self.degree) - self.links)

    @cached_property
    def component(self) -> Array:
        return csgraph.connected_components(self.links, connection="strong")[1]

    @cached_property
    def top(self) -> float:
        """An upper bound on the spectrum: the Collatz-Wielandt bound for |L|."""
        absolute, vector = abs(self.stiffness), np.ones(self.size)
        for _ in range(6):
            image = absolute @ vector / self.mass
            bound = float((image / vector).max())
            vector = image / (bound or 1) + 1e-9 * vector
        return bound or 1.0

    @cached_property
    def eigenpairs(self) -> Eigenpairs:
        return Eigenpairs(self.stiffness, self.mass, self.component)

    @cached_property
    def front(self) -> float:
        """A bound on the largest separator: the widest breadth-first level, or the number of cycles."""
        cycles = self.links.nnz // 2 - self.size + self.component.max() + 1
        if cycles < 500:
            return float(cycles)
        root = int(np.argmax(self.component == np.bincount(self.component).argmax()))
        order, parent = csgraph.breadth_first_order(self.links, root)
        place = np.empty(self.size, int)
        place[order] = np.arange(len(order))
        return float(min(cycles, (np.arange(1, len(order)) - place[parent[order[1:]]]).max(initial=1)))

    @cached_property
    def _edges(self) -> Sparse:
        return sparse.triu(self.links, 1, format="coo")

    @cached_property
    def _pattern(self) -> "Pattern":
        from orbweb.calculus.elimination import Pattern

        return Pattern(self.size, self._edges.row, self._edges.col)

    @cached_property
    def _shifted(self) -> tuple[Array, Sparse]:
        """2L/top − I, with rows of equal length side by side so that branches are predicted."""
        from orbweb.calculus.chebyshev import shifted_matrix

        order = np.lexsort((np.diff(self.links.indptr), np.arange(self.size) // 4096))
        return order, shifted_matrix(self.links, self.degree, 2 / (self.top * self.mass), order)

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Apply:
        """Prepare to apply g(√L) to columns of node values, about `uses` columns in all."""
        if self.size <= TINY or not g.shape.smooth:
            return self.eigenpairs.operator(g)
        from orbweb.calculus import chebyshev

        products = chebyshev.degree(g, 1.5 * float((np.abs(self.degree) / self.mass).max()) or 1.0, tolerance)
        direct = products * (self.links.nnz + 3 * self.size) * uses  # costs are in multiply-adds
        short = products < 40 or direct < 3e6
        if self.size <= DENSE and uses >= 10 and self.links.nnz > (30 if short else 3.5) * self.size:
            return self.eigenpairs.operator(g)  # a fit that applies many filters repays the decomposition
        # Several columns mean tuning, in which many filters will share the ordering.
        shared = direct * min(uses, 10)
        if short or shared < ORDERING * self.size:
            return partial(self._polynomial, g, tolerance)
        poles = len(fractions(g, tolerance)[0])
        if self.front > WIDEST_FRONT:
            return partial(self._iterated if products > 300 * poles else self._polynomial, g, tolerance)
        if shared > self._guessed_flops * (1 + 2 * poles) + ORDERING * self.size:
            fill = len(self._pattern.rows) + 5 * self.size
            if direct > poles * (2 * self._pattern.flops + 4 * fill * (uses + 3)):
                return self._factored(g, tolerance, keep=uses > 1 and poles * fill < 3e7)
        return partial(self._polynomial, g, tolerance)

    @property
    def _guessed_flops(self) -> float:
        """Before ordering: as for a planar graph with this many cycles, or by its front if it is denser."""
        cycles = max(self.links.nnz / 2 - self.size, 0)
        planar = 18 * cycles**1.5 * min(cycles / self.size, 1) ** 2.5
        return max(planar, 0.3 * self.front**3 * (cycles > 1.5 * self.size))

    def _polynomial(self, g: Filter, tolerance: float, values: Array) -> Array:
        from orbweb.calculus import chebyshev

        found = chebyshev.series(g, self.top)
        if found is None:
            return self._factored(g, tolerance, keep=False)(values)
        order, shifted = self._shifted
        result = np.empty(values.shape)
        result[order] = chebyshev.apply(shifted, *found, values[order], 2 * tolerance)
        return result

    def _factored(self, g: Filter, tolerance: float, keep: bool) -> Apply:
        shifts, residues = fractions(g, tolerance)
        factor = lambda shift: self._pattern.factor(self._edges.data, shift * self.mass)
        kept = [factor(shift) for shift in shifts] if keep else None

        def apply(values: Array) -> Array:
            right = (values * self.mass[:, None]).astype(complex, order="C")
            term = lambda i: (residues[i] * self._pattern.solve(kept[i] if kept else factor(shifts[i]), right)).real
            work = values.size if kept is None else len(self._pattern.rows) * values.shape[1] / 10
            return np.asarray(sum(parallel(term, range(len(shifts)), work)))

        return apply

    def _iterated(self, g: Filter, tolerance: float, values: Array) -> Array:
        """Solve each shift by conjugate gradients. Graphs that fill in mix fast, and hubs cost nothing."""
        members = sparse.csr_array((self.mass, (self.component, np.arange(self.size))))
        mean = (members @ values / members.sum(axis=1)[:, None])[self.component]
        total = g(np.zeros(1)) * mean
        times = lambda x: (self.stiffness @ x.view(float)).view(complex)
        dot = lambda x, y: np.einsum("ij,ij->j", x, y) + 1e-300
        # A peak can be as low as the mean, far below the input, so the fractions must be finer too.
        for shift, residue in zip(*fractions(g, tolerance / 100), strict=True):
            shunt = shift * self.mass[:, None]
            inverse = 1 / (self.degree[:, None] + shunt)
            residual = ((values - mean) * self.mass[:, None]).astype(complex, order="C")
            solution, direction = np.zeros_like(residual), residual * inverse
            size, aim = dot(residual, direction), tolerance * np.abs(mean).max(axis=0) + 1e-12 * values.std()
            for _ in range(600):
                image = times(direction) + shunt * direction
                step = size / dot(direction, image)
                solution += step * direction
                residual -= step * image
                scaled = residual * inverse
                if (abs(residue) * np.abs(scaled).max(axis=0) <= aim / 10).all():
                    break
                size, before = dot(residual, scaled), size
                direction = scaled + size / before * direction
            else:
                return self._polynomial(g, tolerance, values)
            total += (residue * solution).real
        return total
