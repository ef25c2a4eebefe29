"""The grids of a weighted space: Gauss's nodes for its weight, or bisected simplices."""

from functools import cached_property

import numpy as np
from scipy.special import comb, roots_jacobi

from orbweb.arrays import Array, distinct, product
from orbweb.calculus.stencil import Axis
from orbweb.core.grid import Operator
from orbweb.core.records import Record
from orbweb.filters import TOLERANCE, Filter
from orbweb.grids.tiling import Tiling, restored_cover
from orbweb.spaces.round.tiling import DIGITS, RoundTiling
from orbweb.spaces.tensor import TensorGrid, TensorGrids
from orbweb.spaces.weighted.chart import HAIR, WeightedChart
from orbweb.spaces.weighted.polynomials import MOST_DEGREE, Polynomials, jacobi_exponents

FEWEST_ALONG = 8  # nodes on an axis: two cubic stencils
MOST_ALONG = 4000  # Gauss's nodes take a time that grows as the square of their number
PARTS = {1: 16, 2: 8, 3: 4}  # of an orthant's edge, so that a tile sees little of the weight's change


class GaussGrid(TensorGrid):
    chart: WeightedChart

    @property
    def degree(self) -> int:
        return min(self.shape[0] - 1, MOST_DEGREE[self.chart.dim])

    @cached_property
    def _polynomials(self) -> Polynomials:
        return Polynomials(self.chart, [self.chart.fold * axis.nodes for axis in self.axes], self.degree)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        degree = np.arange(self.degree + 1)
        return self.chart.frequency(degree), comb(degree + self.chart.dim - 1, degree)

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Operator:
        def apply(values: Array) -> Array:
            masses = (values * self.weights[:, None]).reshape(*self.shape, -1)
            return self._polynomials.filter(g, masses).reshape(values.shape)

        return apply


class WeightedTiling(RoundTiling):
    chart: WeightedChart

    @classmethod
    def of_orthants(cls, chart: WeightedChart) -> WeightedTiling:
        from orbweb.calculus.simplices import subdivision

        orthant = subdivision(chart.dim, PARTS[chart.dim]).reshape(-1, chart.dim + 1)
        signs = product([np.array([1.0] if walled else [1.0, -1.0]) for walled in chart.walled])
        corners = (signs[:, None] * orthant / np.linalg.norm(orthant, axis=1, keepdims=True)).reshape(-1, chart.dim + 1)
        first, vertex = distinct(np.round(corners, DIGITS) + 0.0)
        return cls(chart, corners[first], vertex.reshape(-1, chart.dim + 1), np.arange(len(first)))

    def weight(self, coordinates: Array) -> Array:
        chart = self.chart
        unit = np.abs(coordinates) / np.linalg.norm(coordinates, axis=-1, keepdims=True)
        weight = np.exp(np.log(np.maximum(unit, HAIR)) @ chart.powers - chart.log_total)
        return weight * chart.volume / chart.radius**chart.dim

    def jacobian(self, tile: Array, coordinates: Array) -> Array:
        return super().jacobian(tile, coordinates) * self.weight(coordinates)


class WeightedGrids(TensorGrids):
    chart: WeightedChart
    cost = 3.0  # products of matrices, in place of transforms

    def shape(self, scale: float) -> Array:
        along = np.ceil(2 * np.pi * self.chart.radius / self.chart.fold / scale)
        return np.full(self.chart.dim, max(along, FEWEST_ALONG))

    def count(self, scale: float) -> float:
        return super().count(scale) if self.chart.dim in MOST_DEGREE else np.inf

    @property
    def most(self) -> int:  # type: ignore[override]
        return min(MOST_ALONG**self.chart.dim, TensorGrids.most)

    def make(self, scale: float) -> GaussGrid:
        axes = []
        for axis, count in enumerate(self.shape(scale)):
            t, weights = roots_jacobi(int(count), *jacobi_exponents(self.chart, axis))
            weights *= (self.chart.volume if axis == 0 else 1) / weights.sum()
            axes.append(Axis(np.arccos(t[::-1]) / self.chart.fold, weights[::-1], "open"))
        return GaussGrid(self, axes, scale)

    def tiling(self, events: Array) -> Tiling:
        return WeightedTiling.of_orthants(self.chart)

    def restored_tiling(self, record: Record) -> Tiling:
        return WeightedTiling(self.chart, *restored_cover(record, self.chart.dim, self.chart.dim + 1))
