"""Complex LDLᵀ for matrices of the form Laplacian + diagonal, many times on one pattern.

Every shift of a rational filter has the same pattern, so ordering and fill are worked out once.
Conductances and row sums are carried apart, as in the Grassmann-Taksar-Heyman algorithm, so no pivot
comes from a cancellation however much the conductances differ.
"""

import numpy as np
import qdldl
from scipy import sparse

from orbweb.arrays import Array, unsigned
from orbweb.calculus.compiled import compiled


class Pattern:
    """The fill-reducing order and factor pattern of a graph with the edges `(a, b)`."""

    def __init__(self, size: int, a: Array, b: Array) -> None:
        nodes = np.arange(size)
        places = np.append(np.minimum(a, b), nodes), np.append(np.maximum(a, b), nodes)
        degree = np.bincount(a, minlength=size) + np.bincount(b, minlength=size)
        upper = sparse.csc_matrix((np.append(-np.ones(len(a)), degree + 1e-3), places), (size, size))
        factor, _, order = qdldl.Solver(upper, upper=True).factors()
        self.order = np.asarray(order, np.uint32)
        self.starts, self.rows = unsigned(factor)
        rank = np.empty(size, np.int64)
        rank[self.order] = np.arange(size)
        self.slots = _slots(self.starts, self.rows, rank[a], rank[b])
        self.flops = float(np.square(np.diff(self.starts).astype(float)).sum())

    def factor(self, conductance: Array, shunt: Array) -> tuple[Array, Array]:
        """Factor the matrix with `-conductance` on each edge and the row sums `shunt`."""
        shunt = shunt[self.order].astype(complex, copy=False)
        return _factor(self.starts, self.rows, self.slots, conductance.astype(complex, copy=False), shunt)

    def solve(self, factors: tuple[Array, Array], right: Array) -> Array:
        """Solve for each column of `right`."""
        return _solve(self.starts, self.rows, self.order, *factors, np.ascontiguousarray(right, complex))


@compiled()
def _slots(starts: Array, rows: Array, a: Array, b: Array) -> Array:
    slots = np.empty(len(a), np.int64)
    for edge in range(len(a)):
        column, row = min(a[edge], b[edge]), max(a[edge], b[edge])
        slots[edge] = starts[column] + np.searchsorted(rows[starts[column] : starts[column + 1]], row)
    return slots


@compiled(fastmath=True)
def _factor(starts: Array, rows: Array, slots: Array, conductance: Array, shunt: Array) -> tuple[Array, Array]:
    values = np.zeros(len(rows), np.complex128)
    for edge in range(len(slots)):
        values[slots[edge]] += conductance[edge]
    inverse = np.empty(len(shunt), np.complex128)
    for j in range(len(shunt)):
        end, one = np.uint64(starts[j + 1]), np.uint64(1)
        pivot = shunt[j]
        for p in range(starts[j], end):
            pivot += values[p]
        inverse[j] = pivot.conjugate() * (1 / (pivot.real**2 + pivot.imag**2))
        for p in range(starts[j], end):
            ratio = values[p] * inverse[j]
            shunt[rows[p]] += ratio * shunt[j]
            slot = np.uint64(starts[rows[p]])
            for q in range(np.uint64(p) + one, end):
                while rows[slot] != rows[q]:
                    slot += one
                values[slot] += ratio * values[q]
                slot += one
            values[p] = ratio
    return values, inverse


@compiled(fastmath=True)
def _solve(starts: Array, rows: Array, order: Array, values: Array, inverse: Array, right: Array) -> Array:
    size, width = right.shape
    x = np.empty_like(right)
    for j in range(size):
        for c in range(width):
            x[j, c] = right[order[j], c]
    for j in range(size):
        for c in range(width):
            own = x[j, c]
            for p in range(starts[j], starts[j + 1]):
                x[rows[p], c] += values[p] * own
    result = np.empty_like(x)
    for j in range(size - 1, -1, -1):
        for c in range(width):
            total = x[j, c] * inverse[j]
            for p in range(starts[j], starts[j + 1]):
                total += values[p] * x[rows[p], c]
            x[j, c] = result[order[j], c] = total
    return result
