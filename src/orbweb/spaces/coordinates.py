"""The coordinates of a space that one chart covers."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array
from orbweb.core.coordinates import BoxedCoordinates
from orbweb.spaces.chart import Chart


class ChartCoordinates(BoxedCoordinates):
    """Its boxes are those of a chart."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.dim = chart.dim

    def boxes(self, points: Array, size: float) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        chart = self.chart
        low, high = chart.box()
        count = np.ceil((high - low) / (size * chart.pace))
        side = np.where(count > 0, (high - low) / np.maximum(count, 1), size * chart.pace)
        place = (chart.to_axes(chart.canonical(points)) - low) / side
        box = np.floor(place)
        box -= (place == count) & (count > 0)
        return box.astype(np.int64), place - box, lambda box, local: chart.to_points(low + (box + local) * side)
