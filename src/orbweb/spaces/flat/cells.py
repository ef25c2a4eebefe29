"""Cells on an unbounded space: even pixels over the window, and wider ones for whatever lies beyond."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, extent, outside
from orbweb.core.fields import Field, Reference, Summary
from orbweb.spaces.chart import ChartCells

if TYPE_CHECKING:
    from orbweb.spaces.flat.base import Flat

NEGLIGIBLE = 2e-4  # mass outside the window that is not worth cells of its own


class OpenCells(ChartCells):
    space: "Flat"

    def __init__(self, space: "Flat", edges: list[Array], field: Field) -> None:
        self.space, self.core = space, ChartCells(space, edges)
        self.beyond = {part: self._beyond(part) for _, part in field.parts()}
        lost = sum(weight * abs(self.beyond[part].weights.sum()) for weight, part in field.parts())
        far = np.vstack([beyond.points for beyond in self.beyond.values()])
        self.offset = [0] * space.dim
        edges = list(edges)
        if lost > NEGLIGIBLE or any(space.misses(part) for part in self.beyond) and len(far):
            for axis, (least, most) in enumerate(zip(*extent(far), strict=True)):
                own, walls = edges[axis], (space.low[axis], space.high[axis])
                growth = 2 if space.dim == 1 else 4 if space.dim == 2 else 1e3 if space.dim == 3 else 1e30
                below = own[0] - _widening(own[1] - own[0], own[0] - least, growth)[::-1]
                above = own[-1] + _widening(own[1] - own[0], most - own[-1], growth)
                edges[axis] = np.unique(np.clip(np.concatenate([below, own, above]), *walls))
                self.offset[axis] = int(np.searchsorted(edges[axis], own[0]))
        super().__init__(space, edges)

    def _beyond(self, field: Field) -> Summary:
        """Particles for the mass outside the window."""
        rng = np.random.default_rng(0)
        if isinstance(field, Reference):
            drawn = Summary(self.space.draw_reference(2**15, rng), np.full(2**15, 2.0**-15))
        elif field.source is not None:
            drawn = self.space.particles(field, rng, count=2**15)
        else:
            return Summary(np.zeros((0, self.space.dim)), np.zeros(0))
        low, high = np.array([(edges[0], edges[-1]) for edges in self.core.edges]).T
        return drawn[outside(drawn.points, low, high)]

    def mass(self, field: Field) -> Array:
        inner, beyond = self.core.mass(field), self.beyond[field]
        if self.shape == self.core.shape:
            return inner
        mass = self.count(beyond).reshape(self.shape).astype(float)
        core = tuple(slice(a, a + n) for a, n in zip(self.offset, self.core.shape, strict=True))
        mass[core] += inner.reshape(self.core.shape)
        return mass.ravel()


def _widening(step: float, reach: float, growth: float) -> Array:
    """Distances that grow by a factor, from about `step` to just past `reach`."""
    if reach <= 0:
        return np.zeros(0)
    count = max(1, int(np.ceil(np.log(max(reach / step, 1)) / np.log(growth))))
    return (reach + step) / growth ** np.arange(count - 1.0, -1, -1)
