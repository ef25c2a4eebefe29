"""What flat and round spaces share: a chart of angles or axes, and a known Brownian motion."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose, extent, outer, outside, product
from orbweb.calculus.stencil import Axis
from orbweb.errors import OutOfReach
from orbweb.filters import heat
from orbweb.spaces.base import Cells, limit_cells
from orbweb.spaces.continuum import Continuum
from orbweb.spaces.fields import Field, Summary
from orbweb.spaces.grid import Grid

EVALUATIONS = 3_000_000  # the most points at which cells evaluate a field


class Manifold(Continuum):
    dim: int

    @abstractmethod
    def chart(self, points: Array) -> Array:
        """Coordinates, one column for each dimension."""

    @abstractmethod
    def unchart(self, coordinates: Array) -> Array: ...

    @abstractmethod
    def box(self) -> tuple[Array, Array]:
        """The bounds of the coordinates. On an unbounded space, a roomy window around the data."""

    @property
    def pace(self) -> Array:
        """The least change in each coordinate that can cover a unit of distance."""
        return np.ones(self.dim)

    def jacobian(self, axis: int, x: Array) -> Array:
        """The measure is the product of these factors, one for each axis."""
        return np.ones_like(x)

    @abstractmethod
    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        """Move each point by a draw from the heat kernel."""

    @abstractmethod
    def label(self, low: Array, high: Array) -> Any:
        """A DataFrame that describes cells, from their corners in the chart."""

    def _boxes(self, points: Array, size: float) -> tuple[Array, Array, Any]:
        low, high = self.box()
        count = np.ceil((high - low) / (size * self.pace))
        side = np.where(count > 0, (high - low) / np.maximum(count, 1), size * self.pace)
        place = (self.chart(points) - low) / side
        box = np.floor(place)
        box -= (place == count) & (count > 0)
        return box.astype(np.int64), place - box, lambda box, local: self.unchart(low + (box + local) * side)

    def _edges(self, field: Field, resolution: float | None) -> list[Array]:
        low, high = self.box()
        length = (high - low) / self.pace
        if resolution is None:
            if self.dim > 8:
                raise OutOfReach(f"a grid in {self.dim} dimensions is too large. Use pdf, sample or plot")
            fewest, most = {1: (360, 2880), 2: (180, 360), 3: (24, 48)}.get(self.dim, (4, 1e5 ** (1 / self.dim)))
            along = fewest
            while along < 2 * length.max() / field.scale and along < int(most):
                along = min(2 * along, int(most))
            count = np.maximum(np.ceil(along * length / length.max() - 1e-9), fewest // 4)
        else:
            count = np.ceil((high - low) / (resolution * self.pace) - 1e-9)
            limit_cells(float(np.prod(count)), resolution, self.dim)
        return [np.linspace(a, b, int(n) + 1) for a, b, n in zip(low, high, count, strict=True)]

    def cells(self, field: Field, resolution: float | None) -> "ChartCells":
        return ChartCells(self, self._edges(field, resolution))

    def particles(self, field: Field, rng: Random, widen: float = 1, count: int = 2**20) -> Summary:
        """Equally many draws around each of a field's sources."""
        assert field.source is not None
        points, weights = field.source.points, field.source.weights.mean(axis=1)
        copies = max(1, count // len(points))
        moved = self.diffuse(np.repeat(points, copies, axis=0), widen * field.scale, rng)
        return Summary(moved, np.repeat(weights, copies) / copies)

    def outliers(self, points: Array) -> Array:
        """Which points lie outside the window of an unbounded space."""
        return np.zeros(len(points), bool)

    def misses(self, field: Field) -> bool:
        return field.source is not None and bool(self.outliers(field.source.points).any())

    def resolves(self, field: Field) -> bool:
        return self.node_count(2 * field.scale) <= self.most_nodes

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        """A grid where one reaches. Elsewhere, importance sampling around the sources."""
        if field.source is None or self.dim > 3 or self.resolves(field) and not self.misses(field):
            return super().quadrature(field)
        source = Summary(field.source.points, np.abs(field.source.weights).mean(axis=1))
        if not self.resolves(field):
            return self._patch(source, field.scale) or self._around(source, field.scale, 2**21)
        points, weights = self._around(source[self.outliers(source.points)], field.scale, 2**18)
        inner, beyond = super().quadrature(field), outside(points, *self.box())
        return np.vstack([inner[0], points[beyond]]), np.append(inner[1], weights[beyond])

    def _patch(self, source: Summary, scale: float) -> tuple[Array, Array] | None:
        """A grid on just the part of the chart that the sources reach, if that is small."""
        wide = self.smooth(source, heat(5 * scale))
        low, high = extent(self.chart(self.particles(wide, np.random.default_rng(0), count=2**14).points))
        count = np.ceil((high - low) / (scale / 2 * self.pace))
        if np.prod(count) > 2e6:
            return None
        cells = ChartCells(self, [np.linspace(a, b, int(n) + 1) for a, b, n in zip(low, high, count, strict=True)])
        return cells.centres(), cells.size

    def _around(self, source: Summary, scale: float, count: int, rng: Random | None = None) -> tuple[Array, Array]:
        wide = self.smooth(source, heat(3 * scale))
        drawn = self.particles(wide, rng or np.random.default_rng(0), count=count)
        return drawn.points, drawn.weights[:, 0] / np.maximum(wide(drawn.points), 1e-300)

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        if field.source is not None and field.diffusion and field.source.weights.min() >= 0:
            return self.diffuse(field.source.points[choose(field.source.weights[:, 0], n, rng)], field.scale, rng)
        spacing = self.affordable(field.scale / 16, 1e5) / 2
        spacing = min(spacing, self.affordable(field.scale, 2e6) / 2)
        if field.source is None or spacing <= field.scale and not self.misses(field):
            cells = ChartCells(self, self._edges(field, spacing if spacing < np.inf else None))
            return cells.draw(field(cells.centres()) * cells.size, n, rng)
        wide = Summary(field.source.points, np.abs(field.source.weights))
        points, weights = self._around(wide, field.scale, max(8 * n, 2**15), rng)
        return points[choose(field(points) * weights, n, rng)]


class ChartCells(Cells):
    """The boxes between consecutive `edges` along each axis of a chart."""

    def __init__(self, space: Manifold, edges: list[Array]) -> None:
        self.space, self.edges, self.shape = space, edges, tuple(len(e) - 1 for e in edges)
        self.size = outer([self._rule(axis, 6)[1].sum(axis=1) for axis in range(len(edges))])

    def _rule(self, axis: int, order: int) -> tuple[Array, Array]:
        """Gauss nodes and weights in each interval of an axis."""
        nodes, weights = np.polynomial.legendre.leggauss(order)
        half = np.diff(self.edges[axis])[:, None] / 2
        x = self.edges[axis][:-1, None] + half * (1 + nodes)
        return x, half * weights * self.space.jacobian(axis, x)

    @cached_property
    def _corners(self) -> tuple[Array, Array]:
        return product([e[:-1] for e in self.edges]), product([e[1:] for e in self.edges])

    def centres(self) -> Array:
        return self.space.unchart(product([(e[:-1] + e[1:]) / 2 for e in self.edges]))

    def frame(self) -> Any:
        return self.space.label(*self._corners)

    def draw(self, mass: Array, n: int, rng: Random) -> Array:
        index = np.unravel_index(choose(mass, n, rng), self.shape)
        columns = []
        for axis, (edges, i) in enumerate(zip(self.edges, index, strict=True)):
            a, b, u = *(self.space.jacobian(axis, edges[j]) + 1e-12 for j in (i, i + 1)), rng.random(n)
            share = u * (a + b) / (a + np.sqrt(a * a + u * (b * b - a * a)))  # the measure is linear across a cell
            columns.append(edges[i] + share * (edges[i + 1] - edges[i]))
        return self.space.unchart(np.column_stack(columns))

    def count(self, particles: Summary) -> Array:
        """The particles' weight in each cell."""
        columns = list(zip(self.edges, self.space.chart(particles.points).T, strict=True))
        index = [np.searchsorted(edges[1:-1], x, side="right") for edges, x in columns]
        inside = np.all([(x >= edges[0]) & (x <= edges[-1]) for edges, x in columns], axis=0)
        weights = particles.weights[:, 0] * inside
        return np.bincount(np.ravel_multi_index(index, self.shape), weights, len(self.size))

    def mass(self, field: Field) -> Array:
        coarse = max(np.diff(e).max() / pace for e, pace in zip(self.edges, self.space.pace, strict=True))
        coarse /= field.scale
        affordable = max(1, int((EVALUATIONS / len(self.size)) ** (1 / len(self.shape))))
        order = min(int(1.3 * min(coarse, 1e3) + 2.5), affordable, 200)
        # Above three dimensions there is no fast transform, and particles cost far less than pairs.
        slow = field.source is not None and len(self.shape) > 3 and field.diffusion and len(field.source.points) > 500
        if field.source is not None and (order < coarse / 1.5 or slow):
            return self.count(self.space.particles(field, np.random.default_rng(0), 1 if field.diffusion else 0.8))
        rules = [self._rule(axis, order) for axis in range(len(self.shape))]
        mass = np.empty(self.shape)
        for rows in blocks(self.shape[0], self.shape[0] * 2e6 / (len(self.size) * order ** len(rules))):
            own = [(rules[0][0][rows], rules[0][1][rows]), *rules[1:]]
            values = field(self.space.unchart(product([x.ravel() for x, _ in own])))
            values = (values * outer([w.ravel() for _, w in own])).reshape([n for x, _ in own for n in x.shape])
            mass[rows] = values.sum(axis=tuple(range(1, values.ndim, 2)))
        return mass.ravel()


class ChartGrid(Grid):
    """A product of axes in a manifold's chart, with cubic interpolation."""

    space: Manifold
    shape: tuple[int, ...]

    @property
    @abstractmethod
    def axes(self) -> list[Axis]: ...

    @property
    def width(self) -> int:  # type: ignore[override]
        return 4 ** len(self.shape)

    @property
    def gap(self) -> float:
        return 0.35 * self.scale * len(self.shape) ** 0.5

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self.space.unchart(product([axis.nodes for axis in self.axes]))

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        return outer([axis.weights for axis in self.axes])
