"""A box as a lattice of simplices."""

import numpy as np

from orbweb.arrays import Array, extent, outside, product
from orbweb.grids.tiling import Cover
from orbweb.spaces.flat.chart import FlatChart

FEWEST_ALONG = 4  # cells on an axis. Around a period, fewer than three would join two vertices twice
MOST_CELLS = 2000
FARTHEST = 1e5  # windows; rounding error would spoil the finest cells of a box that reached further
ROOM = 0.25  # of the events' range, left on each side for the tails of an estimate
THINNEST = 1 / 8  # of the longest side: an open side is widened to this, so that few cells are near cubes


class FlatTiling(Cover):
    """Its `points` are in the chart's axes."""

    def __init__(self, chart: FlatChart, points: Array, simplices: Array, nodes: Array) -> None:
        self.chart = chart
        self.low, self.high = extent(points)
        if not (self.low < self.high).all():
            raise ValueError("a tiling's points must fill a box")
        super().__init__(points, simplices, nodes)

    @classmethod
    def around(cls, chart: FlatChart, events: Array) -> FlatTiling:
        """It covers the chart's window, and the outliers too."""
        from orbweb.calculus.simplices import kuhn

        low, high = _box(chart, chart.to_axes(events))
        length = (high - low) / chart.stretch
        side = max(length.min() / FEWEST_ALONG, length.max() / MOST_CELLS ** (1 / max(chart.dim - 1, 1)))
        shape = np.maximum(np.rint(length / side), FEWEST_ALONG).astype(int)
        lattice = product([np.arange(count + 1) for count in shape])
        simplices = np.ravel_multi_index(tuple(kuhn(shape).T), shape + 1).T
        nodes = np.ravel_multi_index(tuple(lattice.T), shape + (not chart.periodic), mode="wrap")
        points = product([np.linspace(a, b, count + 1) for a, b, count in zip(low, high, shape, strict=True)])
        return cls(chart, points, simplices, nodes)

    def flattened(self, points: Array) -> Array:
        return (points - self.low) / self.chart.stretch

    def rays(self, points: Array) -> Array:
        rays = np.ones((len(points), len(self.low) + 1))
        for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):  # short rows make NumPy slow
            rays[:, axis] = np.clip((points[:, axis] - low) / (high - low), 0, 1)
        return rays

    def covers(self, points: Array) -> Array:
        return ~outside(self.chart.to_axes(points), self.low, self.high) | self.chart.periodic

    def locate(self, points: Array) -> tuple[Array, Array]:
        axes = self.chart.to_axes(points)
        tile, shares = super().locate(axes)
        if not self.chart.periodic:
            shares[np.flatnonzero(outside(axes, self.low, self.high))] = 0
        return tile, shares

    def place(self, tile: Array, coordinates: Array) -> Array:
        return self.chart.to_points(np.clip(self.low + coordinates * self.chart.stretch, self.low, self.high))


def _box(chart: FlatChart, events: Array) -> tuple[Array, Array]:
    if chart.periodic:
        return chart.low, chart.high
    low, high = chart.box()
    near = events[~outside(events, low - FARTHEST * (high - low), high + FARTHEST * (high - low))]
    least, most = extent(np.vstack([near, chart.span]))
    low = np.minimum(low, least - ROOM * (most - least))
    high = np.maximum(high, most + ROOM * (most - least))
    longest = ((np.minimum(high, chart.high) - np.maximum(low, chart.low)) / chart.stretch).max()
    short = np.maximum(THINNEST * longest * chart.stretch - (high - low), 0) / 2
    return np.maximum(low - short, chart.low), np.minimum(high + short, chart.high)
