"""A narrow heat kernel in a region. Away from the border it is the plane's, which needs no triangles."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.calculus.vicinity import Vicinity
from orbweb.core.fields import Field, Gridded, Sampler, Summary
from orbweb.core.space import Space
from orbweb.filters import heat
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.smoothing import FlatSmoothed

CLEAR = 4.0  # bandwidths from the border, at which a kernel is 3e-4 of its peak
SHORE_REACH = 6.0  # bandwidths, beyond which the coarse triangles of a shore hold nothing that counts
PLANE = FlatChart(np.full(2, -np.inf), np.full(2, np.inf), periodic=False)


class Inland(Field):
    """Heat around the masses of `source`. That of the ones `ashore` is on triangles, as the field `shore`."""

    source: Summary
    diffusion = True

    def __init__(self, space: Space, source: Summary, scale: float, ashore: Array, shore: Gridded | None) -> None:
        self.space = space
        self.source = source
        self.scale = scale
        self.ashore = ashore
        self.shore = shore
        self.clear = FlatSmoothed(space, PLANE, source[~ashore], heat(scale))

    @cached_property
    def _coast(self) -> Vicinity:
        return Vicinity(self.source.points[self.ashore], SHORE_REACH * self.scale)

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = self.clear.at(points, column)
        return values + self._coast.read(self.shore.at, points, column) if self.shore else values

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        """No step from a clear mass goes as far as the border."""
        weights = self.source.weights[:, 0]
        picks = rng.permutation(np.repeat(np.arange(len(weights)), rng.multinomial(n, weights / weights.sum())))
        radius = self.scale * np.sqrt(-2 * np.log1p(rng.random(n) * np.expm1(-(CLEAR**2) / 2)))
        turn = 2 * np.pi * rng.random(n)
        points = self.source.points[picks] + radius[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
        ashore = self.ashore[picks]
        if self.shore and ashore.any():
            points[ashore] = self.shore.draw(space, int(ashore.sum()), rng)
        return points

    def quadrature(self, points: float) -> tuple[Array, Array]:
        """Importance sampling, with half of the points from itself and half from all over the region."""
        count, rng = int(points / 2), np.random.default_rng(0)
        drawn = np.vstack([self.draw(self.space, count, rng), self.space.draw_reference(count, rng)])
        return drawn, 1 / (count * (self(drawn) / self.source.weights[:, 0].sum() + 1 / self.space.volume))
