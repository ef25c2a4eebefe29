"""What the weighted spaces share."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.measure import TimesWeight
from orbweb.core.space import drawable
from orbweb.core.terms import Reference, draws
from orbweb.filters import Filter
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.coordinates import ChartCoordinates
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.weighted.chart import HAIR, WeightedChart
from orbweb.spaces.weighted.grids import WeightedGrids
from orbweb.spaces.weighted.smoothing import WeightedSmoothed

if TYPE_CHECKING:
    from pandas import DataFrame

KEY_DIGITS = 11  # to which two unit vectors must agree to be the same
SAMPLED = 20_000  # points that integrate a field where there is no grid, within about 1%
WIDEST_BOX = 0.2  # radians; over more, the chart bends too much for a box to be flat


class WeightedCoordinates(ChartCoordinates):
    """`read` and `place` go to and from the user's first `dim` coordinates, of which one unit is `length` long."""

    chart: WeightedChart

    def __init__(
        self, chart: WeightedChart, read: Callable[[Array], Array], place: Callable[[Array], Array], length: float
    ) -> None:
        super().__init__(chart)
        self._read = read
        self._place = place
        self._length = length

    def key(self, points: Array) -> Array:
        return np.round(points, KEY_DIGITS) + 0.0

    def read(self, points: Array) -> Array:
        return self._read(points)[:, : self.dim]

    def place(self, readings: Array) -> Array:
        return self._place(readings)

    def cell_length(self, steps: Array) -> float:
        return float(steps.max()) * self._length

    def embed(self, points: Array) -> Array:
        return points * self.chart.radius

    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        return self.chart.step(points, sigma / self.chart.radius, rng)

    def boxes(self, points: Array, size: float) -> tuple[Array, Array, Callable[[Array, Array], Array]]:
        return super().boxes(points, min(size, WIDEST_BOX))


class WeightedSpace(Manifold):
    """Its chart, grids and fields are relative to the weight. Its sizes and `uniform` are in ordinary volume."""

    unit = "radian"
    chart: WeightedChart
    _length = 1.0  # the least distance that one unit of a user's coordinate covers

    def __init__(self, chart: WeightedChart) -> None:
        self.chart = chart
        self.dim = chart.dim
        self.volume = chart.volume

    @abstractmethod
    def _lowered(self, points: Array) -> Array:
        """The user's coordinates of unit vectors, as columns."""

    @abstractmethod
    def _lifted(self, readings: Array) -> Array:
        """Unit vectors from the first `dim` of those, which are brought into the space."""

    @property
    def measure(self) -> str:
        return "unit" if self.dim == 1 else "unit area" if self.dim == 2 else "unit volume"

    @cached_property
    def _plain(self) -> WeightedChart:
        """The chart of ordinary volume."""
        return WeightedChart(self.chart.walled * 1.0, self.chart.fold, self.chart.radius, self.volume)

    @property
    def weight(self) -> Callable[[Array], Array] | None:  # type: ignore[override]
        return None if self.chart.plain else self._weight

    def _weight(self, points: Array) -> Array:
        log = np.log(np.maximum(np.abs(points), HAIR)) @ (self.chart.powers - self._plain.powers)
        return np.exp(log + self._plain.log_total - self.chart.log_total)

    def export(self, points: Array) -> Any:
        return self._lowered(points)

    @cached_property
    def coordinates(self) -> WeightedCoordinates:
        return WeightedCoordinates(self.chart, self._lowered, self._lifted, self._length)

    def between(self, a: Array, b: Array) -> Array:
        from scipy.spatial.distance import cdist

        return 2 * self.chart.radius * np.arctan2(cdist(a, b), cdist(-a, b))

    @property
    def diameter(self) -> float:
        return np.pi * self.chart.radius / self.chart.fold

    def uniform(self, n: int, seed: int = 0) -> Any:
        return self.export(self._plain.draw(drawable(n), np.random.default_rng(seed)))

    def draw_reference(self, n: int, rng: Random) -> Array:
        return self.chart.draw(n, rng)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return WeightedSmoothed(self, self.chart, summary, g)

    @cached_property
    def grids(self) -> WeightedGrids:
        return WeightedGrids(self.chart, repr(self), self.scales()[1])

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        """For a density in ordinary volume, the weights are in ordinary volume too."""
        relative = [(share, part.relative) for share, part in field.parts() if isinstance(part, TimesWeight)]
        if not relative:
            return self._quadrature(field)
        points, weights = self._quadrature(Mixture(relative))
        return points, weights / self._weight(points)

    def _quadrature(self, field: Field) -> tuple[Array, Array]:
        if self.grids.count(np.inf) < np.inf:
            return super().quadrature(field)
        proposal = Mixture([(0.9, field), (0.1, Reference(self))])
        points = draws(self, proposal, SAMPLED)
        return points, 1 / (SAMPLED * proposal(points))

    def cells(self, field: Field, resolution: float | None) -> ChartCells:
        cells = super().cells(field, resolution)
        assert isinstance(cells, ChartCells)
        cells.size = ChartCells(self._plain, cells.edges).size
        return cells

    def _label(self, low: Array, high: Array) -> "DataFrame":
        import pandas as pd

        centres = self._lowered(self.chart.to_points((low + high) / 2))
        names = ["x"] if centres.shape[1] == 1 else [f"x{axis}" for axis in range(centres.shape[1])]
        return pd.DataFrame(centres, columns=names)
