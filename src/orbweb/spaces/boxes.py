"""Cells that are boxes in a chart."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose, outer, product
from orbweb.core.cells import Cells, limit_cells
from orbweb.core.fields import Field
from orbweb.errors import OutOfReach
from orbweb.spaces.chart import Chart

if TYPE_CHECKING:
    from pandas import DataFrame

type Label = Callable[[Array, Array], DataFrame]  # describes cells, from their low and high corners
EVALUATIONS = 3_000_000  # the most points at which cells evaluate a field
AT_ONCE = 2e6  # of those, in one call
MOST_ORDER = 200  # of the Gauss rule along one side of a cell
MANY_SOURCES = 500  # above three dimensions there is no fast transform, and from here particles beat pairs
MOST_DIMENSIONS = 8  # in which four cells on each axis are still a readable table
ALONG = {1: (360, 2880), 2: (180, 360), 3: (24, 48)}  # the fewest and most cells on the longest axis, by dimension
USUAL_CELLS = 1e5  # in more dimensions


class ChartCells(Cells):
    """The boxes between consecutive `edges` along each axis of a chart, in C order."""

    def __init__(self, chart: Chart, edges: list[Array], label: Label | None = None) -> None:
        self.chart = chart
        self.edges = edges
        self.shape = tuple(len(e) - 1 for e in edges)
        self.size = outer([self._rule(axis, 6)[1].sum(axis=1) for axis in range(len(edges))])
        self._label = label

    def _rule(self, axis: int, order: int) -> tuple[Array, Array]:
        """Gauss nodes and weights in each interval of an axis."""
        nodes, weights = np.polynomial.legendre.leggauss(order)
        half = np.diff(self.edges[axis])[:, None] / 2
        x = self.edges[axis][:-1, None] + half * (1 + nodes)
        return x, half * weights * self.chart.jacobian(axis, x)

    def centres(self) -> Array:
        return self.chart.to_points(product([(e[:-1] + e[1:]) / 2 for e in self.edges]))

    def frame(self) -> "DataFrame":
        assert self._label is not None
        return self._label(product([e[:-1] for e in self.edges]), product([e[1:] for e in self.edges]))

    def draw(self, mass: Array, n: int, rng: Random) -> Array:
        """Points in cells that are chosen by their mass. The measure is taken to be linear across a cell."""
        index = np.unravel_index(choose(mass, n, rng), self.shape)
        columns = []
        for axis, (edges, i) in enumerate(zip(self.edges, index, strict=True)):
            a = self.chart.jacobian(axis, edges[i]) + 1e-12
            b = self.chart.jacobian(axis, edges[i + 1]) + 1e-12
            u = rng.random(n)
            share = u * (a + b) / (a + np.sqrt(a * a + u * (b * b - a * a)))
            columns.append(edges[i] + share * (edges[i + 1] - edges[i]))
        return self.chart.to_points(np.column_stack(columns))

    def count(self, points: Array, weights: Array) -> Array:
        """A point is shared between its copies, as the cells share the measure."""
        copies = self.chart.copies(points)
        return np.asarray(sum(self._histogram(copy, weights) for copy in copies)) / len(copies)

    def _histogram(self, points: Array, weights: Array) -> Array:
        columns = list(zip(self.edges, self.chart.to_axes(points).T, strict=True))
        index = [np.searchsorted(edges[1:-1], x, side="right") for edges, x in columns]
        inside = np.all([(x >= edges[0]) & (x <= edges[-1]) for edges, x in columns], axis=0)
        return np.bincount(np.ravel_multi_index(index, self.shape), weights * inside, len(self.size))

    def mass(self, field: Field) -> Array:
        """By a Gauss rule that resolves the field, or by particles if that would take too many points."""
        widest = max(np.diff(e).max() / pace for e, pace in zip(self.edges, self.chart.pace, strict=True))
        coarse = widest / field.scale
        affordable = max(1, int((EVALUATIONS / len(self.size)) ** (1 / len(self.shape))))
        order = min(int(1.3 * min(coarse, MOST_ORDER) + 2.5), affordable, MOST_ORDER)
        if field.source is not None:
            slow = len(self.shape) > 3 and field.diffusion and len(field.source.points) > MANY_SOURCES
            if order < coarse / 1.5 or slow:
                particles = self.chart.dust(field)
                return self._histogram(particles.points, particles.weights[:, 0])
        rules = [self._rule(axis, order) for axis in range(len(self.shape))]
        mass = np.empty(self.shape)
        for rows in blocks(self.shape[0], self.shape[0] * AT_ONCE / (len(self.size) * order ** len(rules))):
            own = [(rules[0][0][rows], rules[0][1][rows]), *rules[1:]]
            values = field(self.chart.to_points(product([x.ravel() for x, _ in own])))
            values = (values * outer([w.ravel() for _, w in own])).reshape([n for x, _ in own for n in x.shape])
            mass[rows] = values.sum(axis=tuple(range(1, values.ndim, 2)))
        return mass.ravel()


def even_edges(chart: Chart, scale: float, resolution: float | None) -> list[Array]:
    """The edges of cells about `resolution` wide, or of a round number of them that shows that scale."""
    low, high = chart.box()
    length = (high - low) / chart.pace
    if resolution is None:
        if chart.dim > MOST_DIMENSIONS:
            raise OutOfReach(f"a grid in {chart.dim} dimensions is too large. Use pdf, sample or plot")
        fewest, most = ALONG.get(chart.dim, (4, int(USUAL_CELLS ** (1 / chart.dim))))
        along = fewest
        while along < 2 * length.max() / scale and along < most:
            along = min(2 * along, most)
        count = np.maximum(np.ceil(along * length / length.max() - 1e-9), fewest // 4)
    else:
        count = np.ceil(length / resolution - 1e-9)
        limit_cells(float(np.prod(count)), resolution, chart.dim)
    return [np.linspace(a, b, int(n) + 1) for a, b, n in zip(low, high, count, strict=True)]
