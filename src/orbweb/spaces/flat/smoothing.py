"""The routes by which a flat space smooths."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array, blocks, extent, outside
from orbweb.calculus.ball import Ball
from orbweb.calculus.pairs import CROWDED, PairSum, weighted
from orbweb.calculus.radial import FlatKernel
from orbweb.calculus.transforms import Fourier
from orbweb.core.fields import Summary
from orbweb.core.space import MOST_IN_FLOATS, Space
from orbweb.filters import Filter
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.tails import log_heat
from orbweb.spaces.spectral import MOST_WORK, Route, Spectral

MOST_IMAGES = 2e7
FAINT = 1e-3  # of the peak, below which the routes' absolute error is more than 1% of the value
PEAK_PROBES = 200


class FlatSmoothed(Spectral):
    def __init__(self, space: Space, chart: FlatChart, source: Summary, g: Filter) -> None:
        super().__init__(space, source, g)
        self.chart = chart

    @cached_property
    def kernel(self) -> FlatKernel:
        return FlatKernel(self.g, self.chart.dim)

    @cached_property
    def _extent(self) -> tuple[Array, Array]:
        return extent(self.source.points)

    @property
    def reach(self) -> float:
        if not self.diffusion or self.chart.dim != 2 or np.isfinite([self.chart.low, self.chart.high]).any():
            return np.inf
        reach = self.kernel.reach * self.chart.stretch.max()
        return self.if_sparse(reach, np.ptp(self._extent, axis=0).max())

    @cached_property
    def _frame(self) -> tuple[Array, Array, Array, Array, Array]:
        """The box outside which the field is zero; and each axis's origin, period and whether it is mirrored.

        An axis is cut down to the sources and the kernel's reach, where that is shorter than the whole.
        """
        chart, reach = self.chart, self.kernel.reach * self.chart.stretch
        least, most = self._extent
        whole = chart.high - chart.low
        near_low, near_high = least - reach < chart.low, most + reach > chart.high
        if chart.periodic:
            near_low = near_high = near_low | near_high
        with np.errstate(invalid="ignore"):
            period = np.where(near_low, 2 * (most - chart.low + reach), most - least + 2 * reach)
            period = np.where(near_high, 2 * (chart.high - least + reach), period)
        period = np.where(near_low & near_high, whole * (2 - chart.periodic), period)
        origin = np.where(near_low, chart.low, np.where(near_high, chart.high, least))
        low, high = np.where(near_low, -np.inf, least - reach), np.where(near_high, np.inf, most + reach)
        return low, high, origin, period, (near_low | near_high) & (not chart.periodic)

    @cached_property
    def transform(self) -> Fourier | None:
        if not self.g.shape.smooth and not self.chart.bounded.all():
            return None
        *_, period, walls = self._frame
        return Fourier(period / self.chart.stretch, walls, self.g)

    def _angles(self, points: Array) -> Array:
        _, _, origin, period, _ = self._frame
        angles = np.empty(points.shape)
        for axis in range(len(origin)):  # by columns, since numpy broadcasts slowly over short rows
            np.subtract(points[:, axis], origin[axis], out=angles[:, axis])
            angles[:, axis] *= 2 * np.pi / period[axis]
        return angles

    def masses(self, rows: slice, column: int) -> tuple[Array, Array]:
        return self._angles(self.source.points[rows]), self.source.weights[rows, column]

    def synthesise(self, coefficients: Array, points: Array) -> Array:
        assert self.transform is not None
        low, high, *_ = self._frame
        if self.chart.periodic and np.isfinite(low).any():
            points = self.chart.to_axes(points)
        least, most = extent(points)
        if (least >= low).all() and (most <= high).all():
            return self.transform.synthesise(coefficients, self._angles(points))
        values, near = np.zeros(len(points)), ~outside(points, low, high)
        if near.any():
            values[near] = self.transform.synthesise(coefficients, self._angles(points[near]))
        return values

    def pair_routes(self) -> list[Route]:
        separable = self.g.shape.gaussian and np.isfinite([self.chart.low, self.chart.high]).any()
        return [Images(self), *([Separable(self)] if separable else [])]

    @cached_property
    def _halves(self) -> list[FlatSmoothed]:
        least, most = self._extent
        axis = np.argmax((most - least) / self.chart.stretch)
        lower = self.source.points[:, axis] < (least[axis] + most[axis]) / 2
        return [FlatSmoothed(self.space, self.chart, self.source[rows], self.g) for rows in (lower, ~lower)]

    def log_at(self, points: Array, column: Array) -> Array:
        if not self.diffusion or not len(points):
            return super().log_at(points, column)
        if self.chart.dim > MOST_IN_FLOATS:
            return log_heat(self.chart, self.source, self.scale, points, column)
        logs = super().log_at(points, column)
        faint = logs < self._log_peak + np.log(FAINT)
        logs[faint] = log_heat(self.chart, self.source, self.scale, points[faint], column[faint])
        return logs

    @cached_property
    def _log_peak(self) -> float:
        some = self.source.points[:: len(self.source.points) // PEAK_PROBES + 1]
        return float(super().log_at(some, np.zeros(len(some), int)).max())

    def _at(self, points: Array, column: Array | None) -> Array:
        if self.diffusion and self.chart.dim > MOST_IN_FLOATS:
            columns = range(self.source.weights.shape[1])
            own = [np.full(len(points), index) for index in columns] if column is None else [column]
            with np.errstate(over="ignore"):
                values = np.exp(np.column_stack([self.log_at(points, each) for each in own]))
            return values if column is None else values[:, 0]
        cost, route = self.cheapest(points)
        least, most = self._extent
        linear = 1e3 * (len(points) + len(self.source.points)) + 3e8
        if (
            cost > 3 * linear
            and self.chart.dim <= 3
            and ((most - least) / self.chart.stretch).max() > 8 * self.kernel.reach
        ):
            # Outliers or far-apart clusters: too wide for one transform, too crowded for pairs.
            total = np.zeros((len(points), self.source.weights.shape[1]) if column is None else len(points))
            inside = self.chart.to_axes(points)
            for half in self._halves:
                near = ~outside(inside, *half._frame[:2])
                if near.any():
                    total[near] += half._at(points[near], None if column is None else column[near])
            return total
        if route is None or cost > MOST_WORK:
            raise self.refusal(points)
        return route.at(points, column)


class Images:
    """A sum over the sources and their images in walls and periods."""

    def __init__(self, field: FlatSmoothed) -> None:
        self.field, self.chart, self.reach = field, field.chart, field.kernel.reach * field.chart.stretch
        self.origin = field._extent[0]

    def _scaled(self, points: Array) -> Array:
        return (points - self.origin) / (self.chart.stretch * self.field.scale)

    @cached_property
    def _sums(self) -> list[Route]:
        chart = self.chart
        points, owner = chart.to_axes(self.field.source.points), np.arange(len(self.field.source.points))
        with np.errstate(invalid="ignore"):
            if (
                np.prod(1 + 2 * np.where(chart.bounded, self.reach / (chart.high - chart.low), 0)) * len(owner)
                > MOST_IMAGES
            ):
                return []
        for axis, (low, high, reach) in enumerate(zip(chart.low, chart.high, self.reach, strict=True)):
            x, walls = points[:, axis], [wall for wall in (low, high) if np.isfinite(wall)]
            copies = [x] if chart.periodic or not walls else [x, 2 * walls[0] - x]
            if len(walls) == 2:
                period = (high - low) * len(copies)
                turns = int(reach / period) + 1
                copies = [copy + turn * period for copy in copies for turn in range(-turns, turns + 1)]
            if len(copies) > 1:
                near = [np.flatnonzero((copy >= low - reach) & (copy <= high + reach)) for copy in copies]
                points, owner = points[np.concatenate(near)], owner[np.concatenate(near)]
                points[:, axis] = np.concatenate([copy[rows] for copy, rows in zip(copies, near, strict=True)])
            if len(owner) > MOST_IMAGES:
                return []
        points, weights = self._scaled(points), self.field.source.weights[owner] / self.field.scale**chart.dim
        shape = self.field.g.shape
        sums: list[Route] = [PairSum(points, weights, FlatKernel(Filter(shape, 1.0), chart.dim))]
        if not shape.smooth and chart.dim <= 3:
            sums.append(Ball(points, weights))
        if shape.gaussian and len(points) > CROWDED:
            from orbweb.calculus.patches import PatchSum

            sums.append(PatchSum(points, weights, 1.0))
        return sums

    def cost(self, targets: Array) -> float:
        if (
            self.chart.dim > 3
            and self.field.diffusion
            and (self.reach > 0.2 * (self.chart.high - self.chart.low)).any()
        ):
            return np.inf  # the images would be legion, and `Separable` needs none
        targets = self._scaled(self.chart.to_axes(targets))
        return min((route.cost(targets) for route in self._sums), default=np.inf)

    def at(self, targets: Array, column: Array | None) -> Array:
        targets = self._scaled(self.chart.to_axes(targets))
        return min(self._sums, key=lambda route: route.cost(targets)).at(targets, column)


class Separable:
    """The heat kernel as a product over the axes, each with its own images. It serves any dimension."""

    def __init__(self, field: FlatSmoothed) -> None:
        self.chart, self.source, self.sigma = field.chart, field.source, field.scale * field.chart.stretch

    def cost(self, targets: Array) -> float:
        return 6.0 * len(targets) * len(self.source.points) * self.chart.dim * (2 - self.chart.periodic)

    def _factor(self, axis: int, x: Array, y: Array) -> Array:
        low, high, sigma = self.chart.low[axis], self.chart.high[axis], self.sigma[axis]
        wall, period = low if np.isfinite(low) else high, (high - low) * (2 - self.chart.periodic)
        if sigma > period / 40:  # a short cosine series, which is a product of thin matrices
            k = 2 * np.pi / period * np.arange(int(1.4 * period / sigma) + 1)
            gain = np.exp(-0.5 * (k * sigma) ** 2) * np.where(k > 0, 2, 1) / (high - low)
            waves = (np.cos, np.sin) if self.chart.periodic else (np.cos,)
            left, right = (np.hstack([wave(np.outer(z - low, k)) for wave in waves]) for z in (x, y))
            return np.maximum(left * np.tile(gain, len(waves)) @ right.T, 0)
        total = np.zeros((len(x), len(y)))
        for image in [y] if self.chart.periodic or not np.isfinite(wall) else [y, 2 * wall - y]:
            gap = x[:, None] - image
            if np.isfinite(period):
                gap -= period * np.rint(gap / period)
            total += np.exp(np.maximum(np.square(gap) * (-0.5 / sigma**2), -100))
        return total / (sigma * np.sqrt(2 * np.pi))

    def at(self, targets: Array, column: Array | None) -> Array:
        weights = self.source.weights
        result = np.empty((len(targets), weights.shape[1]) if column is None else len(targets))
        for rows in blocks(len(targets), max(2e6 / len(weights), 1)):
            matrix = np.ones((rows.stop - rows.start, len(weights)))
            for axis in range(self.chart.dim):
                matrix *= self._factor(axis, targets[rows, axis], self.source.points[:, axis])
            result[rows] = weighted(matrix, weights, None if column is None else column[rows])
        return result
