"""Exact resolvents on a graph whose edges are intervals, with no grid.

With k = √s, the solution of (L + s)u = Σ wδ_y inside an edge of length ℓ is the free-space sum
Σ w exp(−k|x − y|)/2k plus a wave from each end, A exp(−kx) + B exp(−k(ℓ − x)). A and B follow from
a system on the vertices alone. Only decaying exponentials appear, so nothing overflows.
"""

import numpy as np

from orbweb.arrays import Array
from orbweb.calculus.compiled import compiled
from orbweb.calculus.elimination import Pattern
from orbweb.calculus.rational import fractions
from orbweb.calculus.threads import parallel
from orbweb.filters import Filter


class MetricGraph:
    def __init__(self, ends: Array, length: Array) -> None:
        self.ends, self.length = np.array(ends, np.int64), np.array(length, float)
        self.size = int(ends.max()) + 1
        self.open = ends[:, 0] != ends[:, 1]  # a loop joins no two vertices
        self.pattern = Pattern(self.size, *self.ends[self.open].T)
        self.start = np.cumsum(length) - length

    def arrange(self, edge: Array, offset: Array) -> tuple[Array, Array]:
        """The order that sorts places along the edges, and where each edge begins in it."""
        order = np.argsort(edge + 0.5 * offset / self.length[edge], kind="stable")
        return order, np.append(0, np.cumsum(np.bincount(edge, minlength=len(self.length))))


class Solution:
    """g(√L) applied to columns of point masses, ready to evaluate or integrate anywhere."""

    def __init__(self, graph: MetricGraph, edge: Array, offset: Array, weights: Array, g: Filter) -> None:
        # Past ten times the total length only the constants survive, and exp(-kℓ) would round to 1.
        shifts, self.residues = fractions(Filter(g.shape, min(g.scale, 10 * graph.length.sum())))
        self.graph, self.rates = graph, np.sqrt(shifts)
        order, starts = graph.arrange(edge, offset)
        self.sources = starts, offset[order], np.ascontiguousarray(weights[order])
        self.waves = parallel(self._waves, self.rates, len(edge) + graph.size)

    def _waves(self, k: complex) -> Array:
        graph = self.graph
        loss, conductance, shunt, right, seen = _assemble(k, graph.ends, graph.length, graph.size, *self.sources)
        vertex = graph.pattern.solve(graph.pattern.factor(conductance[graph.open], shunt), right)
        return _end_waves(k, graph.ends, loss, vertex, seen)

    def at(self, edge: Array, offset: Array, column: Array, integral: bool = False) -> Array:
        """Each place's value in its own column, or an antiderivative along the edge."""
        order, starts = self.graph.arrange(edge, offset)
        places = starts, offset[order], np.array(column[order], np.int64)

        def sweep(pole: int) -> Array:
            fraction = self.rates[pole], self.residues[pole], self.waves[pole]
            return _sweep(*fraction, self.graph.length, *self.sources, *places, integral)

        result = np.empty(len(edge))
        result[order] = sum(parallel(sweep, range(len(self.rates)), len(edge)))
        return result


@compiled(inline="always")
def _decay(z: complex) -> complex:
    return np.exp(-z) if z.real < 40 else 0j


@compiled()
def _assemble(
    k: complex, ends: Array, length: Array, size: int, starts: Array, offset: Array, weights: Array
) -> tuple[Array, Array, Array, Array, Array]:
    width = weights.shape[1]
    loss, conductance = np.empty(len(length), np.complex128), np.empty(len(length), np.complex128)
    shunt, right = np.zeros(size, np.complex128), np.zeros((size, width), np.complex128)
    seen = np.zeros((len(length), width, 2), np.complex128)  # the free-space sums at the two ends
    for e in range(len(length)):
        z = k * length[e]
        through = _decay(z)
        loss[e] = 1 - through if abs(z.real) + abs(z.imag) > 1e-4 else z * (1 - z / 2 + z * z / 6)
        conductance[e] = 2 * k * through / (loss[e] * (1 + through))
        leak = k * loss[e] / (1 + through)
        shunt[ends[e, 0]] += leak
        shunt[ends[e, 1]] += leak
        if starts[e] == starts[e + 1]:
            continue
        for i in range(starts[e], starts[e + 1]):
            near, far = _decay(k * offset[i]), _decay(k * (length[e] - offset[i]))
            for c in range(width):
                seen[e, c, 0] += weights[i, c] * near
                seen[e, c, 1] += weights[i, c] * far
        for c in range(width):
            even = (seen[e, c, 0] + seen[e, c, 1]) / (2 * (1 + through))
            odd = (seen[e, c, 0] - seen[e, c, 1]) / (2 * loss[e])
            right[ends[e, 0], c] += even + odd
            right[ends[e, 1], c] += even - odd
    return loss, conductance, shunt, right, seen


@compiled()
def _end_waves(k: complex, ends: Array, loss: Array, vertex: Array, seen: Array) -> Array:
    half = 0.5 / k
    for e in range(len(loss)):
        to_even, to_odd = 0.5 / (2 - loss[e]), 0.5 / loss[e]
        for c in range(vertex.shape[1]):
            a, b = vertex[ends[e, 0], c] - half * seen[e, c, 0], vertex[ends[e, 1], c] - half * seen[e, c, 1]
            even, odd = (a + b) * to_even, (a - b) * to_odd
            seen[e, c, 0], seen[e, c, 1] = even + odd, even - odd
    return seen


@compiled()
def _sweep(
    k: complex,
    residue: complex,
    waves: Array,
    length: Array,
    starts: Array,
    offset: Array,
    weights: Array,
    place_starts: Array,
    place: Array,
    column: Array,
    integral: bool,
) -> Array:
    """Carry the wave from each end along the edge, picking up the sources that it passes."""
    width = weights.shape[1]
    result = np.zeros(len(place))
    wave, passed = np.empty(width, np.complex128), np.empty(width)
    half, settled = 0.5 / k, (residue / (k * k)).real
    gap, factor = 0.0, 1 + 0j
    for side in range(2):
        step = 1 - 2 * side
        gain = -step * residue / k if integral else residue
        for e in range(len(length)):
            if place_starts[e] == place_starts[e + 1]:
                continue
            for c in range(width):
                wave[c], passed[c] = waves[e, c, side], 0.0
            here = side * length[e]
            i, i_end = starts[e + side] - side, starts[e + 1 - side] - side
            j, j_end = place_starts[e + side] - side, place_starts[e + 1 - side] - side
            while j != j_end:
                source = i != i_end and (offset[i] <= place[j]) == (side == 0)
                there = offset[i] if source else place[j]
                if there != here:
                    move = abs(there - here)
                    if abs(move - gap) > 1e-12 * gap:  # evenly spaced places share one exponential
                        gap, factor = move, _decay(k * move)
                    for c in range(width):
                        wave[c] *= factor
                    here = there
                if source:
                    for c in range(width):
                        wave[c] += half * weights[i, c]
                        passed[c] += weights[i, c]
                    i += step
                else:
                    result[j] += (gain * wave[column[j]]).real
                    if integral and side == 0:
                        result[j] += settled * passed[column[j]]
                    j += step
    return result
