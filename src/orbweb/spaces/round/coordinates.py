"""The coordinates of a sphere, or of its quotient by a symmetry."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.spaces.coordinates import ChartCoordinates
from orbweb.spaces.round.chart import RoundChart

KEY_DIGITS = 11  # to which two unit vectors must agree to be the same
WIDEST_BOX = 0.4  # radians; over more, the chart itself bends too much for a box to be flat


class RoundCoordinates(ChartCoordinates):
    """Subclasses read angles in degrees."""

    chart: RoundChart

    def key(self, points: Array) -> Array:
        return np.round(self.chart.canonical(points), KEY_DIGITS) + 0.0  # adding zero turns -0.0 into 0.0

    def cell_length(self, steps: Array) -> float:
        return float(np.radians(steps.max()))

    def boxes(self, points: Array, size: float) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        return super().boxes(points, min(size, WIDEST_BOX))

    def embed(self, points: Array) -> Array:
        return self.chart.radius * self.chart.canonical(points)

    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        moved = points + sigma[:, None] / self.chart.radius * rng.standard_normal(points.shape)
        return moved / np.linalg.norm(moved, axis=1, keepdims=True)
