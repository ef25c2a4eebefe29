"""Cells on an unbounded space: even pixels over the window, and wider ones for whatever lies beyond."""

import numpy as np

from orbweb.arrays import Array, extent, outside
from orbweb.core.fields import Field, Summary
from orbweb.core.terms import Reference
from orbweb.spaces.boxes import ChartCells, Label
from orbweb.spaces.flat.chart import FlatChart

NEGLIGIBLE = 2e-4  # mass outside the window that is not worth cells of its own
PARTICLES = 2**15  # that measure it, so that a negligible mass is a handful of them
GROWTH = {1: 2.0, 2: 4.0, 3: 1e3}  # from one outer cell to the next, by dimension; above, there is just one


class OpenCells(ChartCells):
    chart: FlatChart

    def __init__(self, chart: FlatChart, edges: list[Array], label: Label, field: Field) -> None:
        self.chart = chart
        self.core = ChartCells(chart, edges)
        self.offset = [0] * chart.dim
        beyond = [(weight, self._beyond(part)) for weight, part in field.parts()]
        lost = sum(weight * abs(particles.weights.sum()) for weight, particles in beyond)
        far = np.vstack([particles.points for _, particles in beyond])
        edges = list(edges)
        if lost > NEGLIGIBLE or any(chart.misses(part) for _, part in field.parts()) and len(far):
            growth = GROWTH.get(chart.dim, 1e30)
            for axis, (least, most) in enumerate(zip(*extent(far), strict=True)):
                own = edges[axis]
                below = own[0] - _widening(own[1] - own[0], own[0] - least, growth)[::-1]
                above = own[-1] + _widening(own[1] - own[0], most - own[-1], growth)
                edges[axis] = np.unique(np.clip(np.concatenate([below, own, above]), chart.low[axis], chart.high[axis]))
                self.offset[axis] = int(np.searchsorted(edges[axis], own[0]))
        super().__init__(chart, edges, label)

    def _beyond(self, field: Field) -> Summary:
        """Particles for the mass outside the window."""
        rng = np.random.default_rng(0)
        if isinstance(field, Reference):
            drawn = Summary(self.chart.draw_reference(PARTICLES, rng), np.full(PARTICLES, 1 / PARTICLES))
        elif field.source is not None:
            drawn = self.chart.particles(field, rng, count=PARTICLES)
        elif own := field.quadrature(PARTICLES):
            drawn = Summary(own[0], own[1] * field(own[0]))
        else:
            return Summary(np.zeros((0, self.chart.dim)), np.zeros(0))
        low, high = np.array([(edges[0], edges[-1]) for edges in self.core.edges]).T
        return drawn[outside(drawn.points, low, high)]

    def mass(self, field: Field) -> Array:
        inner = self.core.mass(field)
        if self.shape == self.core.shape:
            return inner
        beyond = self._beyond(field)
        mass = self.count(beyond.points, beyond.weights[:, 0]).reshape(self.shape).astype(float)
        core = tuple(slice(a, a + n) for a, n in zip(self.offset, self.core.shape, strict=True))
        mass[core] += inner.reshape(self.core.shape)
        return mass.ravel()


def _widening(step: float, reach: float, growth: float) -> Array:
    """Distances that grow by a factor, from about `step` to just past `reach`."""
    if reach <= 0:
        return np.zeros(0)
    count = max(1, int(np.ceil(np.log(max(reach / step, 1)) / np.log(growth))))
    return (reach + step) / growth ** np.arange(count - 1.0, -1, -1)
