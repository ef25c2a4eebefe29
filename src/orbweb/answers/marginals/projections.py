"""Maps that forget some axes. Each commutes with the Laplacian, so a kernel's marginal is again a kernel."""

from abc import ABC, abstractmethod

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import OutOfReach
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.chart import Chart
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.spaces import Box, Circle, Euclidean, Torus
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.weighted.base import WeightedSpace
from orbweb.spaces.weighted.chart import WeightedChart
from orbweb.spaces.weighted.spaces import MOST_EXPONENT, Ball, Interval, Simplex


class Projection(ABC):
    """From the space `whole` onto some of its axes. A point is its image and a point of the fibre.

    Attributes:
        space: The space of the images, as users see it.
        domain: The same, adapted to the data as `whole` is.
        pace: A bandwidth on `domain`, over that on `whole`.
        rest: The axes that are left out.
    """

    space: Manifold
    domain: Manifold
    pace = 1.0

    def __init__(self, whole: Manifold, axes: list[int], count: int) -> None:
        self.whole = whole
        self.axes = axes
        self.rest = [axis for axis in range(count) if axis not in axes]

    @abstractmethod
    def __call__(self, points: Array) -> Array:
        """The images of points."""

    @abstractmethod
    def joined(self, images: Array, others: Array) -> Array:
        """Points, from their images and their places in the fibre."""

    @abstractmethod
    def fibre(self, drawn: Array, count: float) -> tuple[Array, Array]:
        """About `count` nodes of the fibre, closer where the `drawn` points are, and their weights."""


def _rule(chart: Chart, drawn: Array, low: Array, high: Array, count: float) -> tuple[Array, Array]:
    """Midpoints of cells between two corners. Their widths vary smoothly, with half of them following the draws."""
    edges = []
    for x, least, most in zip(np.sort(chart.to_axes(drawn), axis=0).T, low, high, strict=True):
        x = np.concatenate([[least], x.clip(least, most), [most]])
        progress = np.linspace(0, 1, len(x)) + (x - least) / (most - least)
        edges.append(np.interp(np.linspace(0, 2, int(count ** (1 / chart.dim)) + 2), progress, x))
    cells = ChartCells(chart, edges)
    return cells.centres(), cells.size


class FlatProjection(Projection):
    whole: Flat

    def __init__(self, whole: Flat, axes: list[int]) -> None:
        super().__init__(whole, axes, whole.dim)
        chart = whole.chart
        self.space = _flat(chart.low[axes], chart.high[axes], chart.periodic)
        self.pace = float(np.exp(np.log(chart.stretch[axes]).mean()))
        window = {"span": chart.span[:, axes], "room": chart.room[axes], "stretch": chart.stretch[axes] / self.pace}
        self.domain = self.space._with(chart=self.space.chart._with(**window), scaled=whole.scaled)

    def __call__(self, points: Array) -> Array:
        return points[:, self.axes]

    def joined(self, images: Array, others: Array) -> Array:
        return np.hstack([images, others])[:, np.argsort(self.axes + self.rest)]

    def fibre(self, drawn: Array, count: float) -> tuple[Array, Array]:
        if not self.rest:
            return np.zeros((1, 0)), np.ones(1)
        whole = self.whole.chart
        chart = FlatChart(whole.low[self.rest], whole.high[self.rest], whole.periodic)
        low, high = whole.box()
        return _rule(chart, drawn[:, self.rest], low[self.rest], high[self.rest], count)


def _flat(low: Array, high: Array, periodic: bool) -> Flat:
    if periodic:
        return Torus(high - low, low) if len(low) > 1 else Circle(float(high[0] - low[0]), float(low[0]))
    return Box(np.column_stack([low, high])) if np.isfinite([low, high]).any() else Euclidean(len(low))


class WeightedProjection(Projection):
    """The coordinates that a unit vector loses are replaced by their length. The fibre is their direction.

    Attributes:
        order: The columns of an image, where the axes are counted first and that length last.
    """

    whole: WeightedSpace

    def __init__(self, whole: WeightedSpace, axes: list[int], space: WeightedSpace, order: list[int]) -> None:
        super().__init__(whole, axes, whole.dim + 1)
        self.space = self.domain = space
        self.order = order
        self.pace = space.chart.radius / whole.chart.radius

    def __call__(self, points: Array) -> Array:
        return np.column_stack([points[:, self.axes], np.linalg.norm(points[:, self.rest], axis=1)])[:, self.order]

    def joined(self, images: Array, others: Array) -> Array:
        images = images[:, np.argsort(self.order)]
        return np.hstack([images[:, : len(self.axes)], images[:, -1:] * others])[:, np.argsort(self.axes + self.rest)]

    def fibre(self, drawn: Array, count: float) -> tuple[Array, Array]:
        volume = self.whole.volume / self.space.volume
        if len(self.rest) <= 1:
            return np.ones((1, len(self.rest))), np.array([volume])
        chart = WeightedChart(self.whole.chart.powers[self.rest], self.whole.chart.fold, 1.0, volume)
        return _rule(chart, drawn[:, self.rest], *chart.box(), count)


def on_parts(whole: Simplex, axes: list[int]) -> Projection:
    """One share lies on an interval. Several, with the sum of the rest, are again a composition."""
    rest = np.delete(whole.alpha, axes)
    alpha = [*whole.alpha[axes], *([_exponent(rest.sum())] if len(rest) else [])]
    if len(axes) == 1:
        return WeightedProjection(whole, axes, Interval(0, 1, alpha[1] - 1, alpha[0] - 1), [1, 0])
    return WeightedProjection(whole, axes, Simplex(len(alpha), alpha), list(range(len(alpha))))


def on_diameters(whole: Ball, axes: list[int]) -> Projection:
    ball = Ball(len(axes), _exponent(whole.mu + (whole.dim - len(axes)) / 2))
    return WeightedProjection(whole, axes, ball, list(range(len(axes) + 1)))


def _exponent(value: float) -> float:
    if value > MOST_EXPONENT:
        raise OutOfReach(
            f"this marginal has a weight with the exponent {value:g}, and the limit is {MOST_EXPONENT:g}. "
            "Estimate on those columns by themselves"
        )
    return float(value)
