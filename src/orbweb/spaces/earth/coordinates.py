"""How places on the Earth are written down."""

from collections.abc import Callable

from orbweb.arrays import Array
from orbweb.spaces.coordinates import ChartCoordinates
from orbweb.spaces.maps.globe import GlobeSheet
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.round.coordinates import WIDEST_BOX, RoundCoordinates


class EarthCoordinates(RoundCoordinates):
    """Readings are in the data's CRS, and a lattice's cells are measured at the point `middle`."""

    def __init__(self, chart: RoundChart, sheet: GlobeSheet, middle: Array) -> None:
        super().__init__(chart)
        self.sheet = sheet
        self.middle = middle

    def read(self, points: Array) -> Array:
        return self.sheet.to_xy(points)

    def place(self, readings: Array) -> Array:
        return self.sheet.to_points(readings)

    def cell_length(self, steps: Array) -> float:
        lengths = self.sheet.metric(self.read(self.middle))[0]
        return float((steps * (lengths if lengths.any() else self.sheet.unit)).max())

    def boxes(self, points: Array, size: float) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        return ChartCoordinates.boxes(self, points, min(size, WIDEST_BOX * self.chart.radius))
