"""A narrow heat kernel in a region. Away from the border it is the plane's, which needs no triangles."""

import numpy as np

from orbweb.arrays import Array, Random, choose
from orbweb.core.fields import Field, Gridded, Integrator, Sampler, Summary
from orbweb.core.space import Space
from orbweb.filters import heat
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.smoothing import FlatSmoothed

CLEAR = 4.0  # bandwidths from the border, at which a kernel is 3e-4 of its peak
PLANE = FlatChart(np.full(2, -np.inf), np.full(2, np.inf), periodic=False)


class ClearHeat(FlatSmoothed):
    """Around masses that are clear of the border."""

    def __init__(self, space: Space, source: Summary, scale: float) -> None:
        super().__init__(space, PLANE, source, heat(scale))

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        """None goes as far as the border."""
        radius = self.scale * np.sqrt(-2 * np.log1p(rng.random(n) * np.expm1(-(CLEAR**2) / 2)))
        turn = 2 * np.pi * rng.random(n)
        steps = radius[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
        return self.source.points[choose(self.source.weights[:, 0], n, rng)] + steps


class Inland(Field):
    """The sum of `clear` and of `shore`, which has the other masses' heat on triangles. That has `share` of it all."""

    def __init__(self, clear: ClearHeat, shore: Gridded | None, share: float) -> None:
        self.clear = clear
        self.shore = shore
        self.share = share
        self.scale = clear.scale

    def at(self, points: Array, column: Array | None = None) -> Array:
        return self.clear.at(points, column) + (self.shore.at(points, column) if self.shore else 0)

    def integrals(self, cells: Integrator) -> Array:
        return self.clear.integrals(cells) + (self.shore.integrals(cells) if self.shore else 0)

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        ashore = rng.random(n) < self.share
        points = self.clear.draw(space, n, rng)
        if self.shore and ashore.any():
            points[ashore] = self.shore.draw(space, int(ashore.sum()), rng)
        return points

    def quadrature(self, points: float) -> tuple[Array, Array]:
        """Importance sampling, with half of the points from itself and half from all over the region."""
        space, count, rng = self.clear.space, int(points / 2), np.random.default_rng(0)
        drawn = np.vstack([self.draw(space, count, rng), space.draw_reference(count, rng)])
        mass = self.clear.source.weights[:, 0].sum() / (1 - self.share)
        return drawn, 1 / (count * (self(drawn) / mass + 1 / space.volume))
