"""The coordinates of a flat space."""

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.spaces.coordinates import ChartCoordinates
from orbweb.spaces.flat.chart import FlatChart

KEY_DIGITS = 12  # of a period, to which two angles must agree to be the same


class FlatCoordinates(ChartCoordinates):
    chart: FlatChart

    def key(self, points: Array) -> Array:
        chart = self.chart
        if not chart.periodic:
            return points
        return np.round((points - chart.low) / (chart.high - chart.low) % 1, KEY_DIGITS) % 1

    def read(self, points: Array) -> Array:
        return self.chart.to_axes(points)

    def place(self, readings: Array) -> Array:
        return self.chart.folded(readings)

    def cell_length(self, steps: Array) -> float:
        return float((steps / self.chart.stretch).max())

    def embed(self, points: Array) -> Array:
        chart = self.chart
        if not chart.periodic:
            return points / chart.stretch
        radius = (chart.high - chart.low) / (2 * np.pi)
        return np.hstack([wave(points / radius) * radius / chart.stretch for wave in (np.cos, np.sin)])

    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        return self.place(points + sigma[:, None] * self.chart.stretch * rng.standard_normal(points.shape))
