"""The axes of a flat space, each periodic, walled or unbounded."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random, outside
from orbweb.spaces.chart import Chart

LEAST_REFERENCE = 1e-290  # keeps its logarithm finite, with room to be multiplied by a small share


class FlatChart(Chart):
    """A product of axes.

    Attributes:
        low, high: The walls, or the ends of a period. They may be infinite.
        stretch: Scales the axes within the Laplacian. Its product is 1, so the measure stays as it is.
        span: The low and the high corner of a box that holds all data but far outliers.
        room: What `box` adds to each side of that.
    """

    def __init__(self, low: Array, high: Array, periodic: bool) -> None:
        self.low = low
        self.high = high
        self.periodic = periodic
        self.dim = len(low)
        self.stretch = np.ones(self.dim)
        self.room = np.zeros(self.dim)
        # Until there are data, an unbounded axis is seen through a window of width 1.
        start = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 1, -0.5))
        self.span = np.array([start, np.where(np.isfinite(high), high, start + 1)])

    @cached_property
    def bounded(self) -> Array:
        return np.isfinite(self.high - self.low)

    @property
    def pace(self) -> Array:
        return self.stretch

    def box(self) -> tuple[Array, Array]:
        return np.maximum(self.span[0] - self.room, self.low), np.minimum(self.span[1] + self.room, self.high)

    def outliers(self, points: Array) -> Array:
        return outside(points, *np.where(self.bounded, [[-np.inf], [np.inf]], self.span))

    def to_axes(self, points: Array) -> Array:
        return self.low + (points - self.low) % (self.high - self.low) if self.periodic else points

    def to_points(self, coordinates: Array) -> Array:
        return coordinates

    def folded(self, coordinates: Array) -> Array:
        """Wrap or reflect coordinates into the space."""
        if self.periodic:
            return self.to_axes(coordinates)
        points = coordinates.copy()
        for x, low, high in zip(points.T, self.low, self.high, strict=True):
            if np.isfinite(high - low):
                x[:] = np.clip(high - np.abs((x - low) % (2 * (high - low)) - (high - low)), low, high)
            elif np.isfinite(low):
                x[:] = low + np.abs(x - low)
            elif np.isfinite(high):
                x[:] = high - np.abs(x - high)
        return points

    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        return self.folded(points + sigma * self.stretch * rng.standard_normal(points.shape))

    @cached_property
    def _tails(self) -> tuple[Array, Array]:
        """The centre and scale of the reference, a Student's t with two degrees of freedom on each open axis."""
        centre = np.where(np.isfinite(self.low), self.low, self.span.mean(axis=0))
        centre = np.where(np.isfinite(self.high), self.high, centre)
        return centre, np.maximum(np.abs(self.span - centre).max(axis=0) / 2, 1e-300)

    def reference(self, points: Array) -> Array:
        centre, scale = self._tails
        values = np.full(len(points), 1 / np.prod((self.high - self.low)[self.bounded]))
        for axis in np.flatnonzero(~self.bounded):
            halves = 2 if np.isfinite(self.low[axis]) or np.isfinite(self.high[axis]) else 1
            values *= halves / scale[axis] * np.hypot(2**0.5, (points[:, axis] - centre[axis]) / scale[axis]) ** -3
        return np.maximum(values, LEAST_REFERENCE)

    def draw_reference(self, n: int, rng: Random) -> Array:
        even = self.span[0] + (self.span[1] - self.span[0]) * rng.random((n, self.dim))
        if self.bounded.all():
            return even
        centre, scale = self._tails
        return self.folded(np.where(self.bounded, even, centre + scale * rng.standard_t(2, (n, self.dim))))
