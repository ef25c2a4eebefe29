"""What flat and round spaces share: a chart of angles or axes, and a known Brownian motion."""

from abc import abstractmethod
from typing import Any

import numpy as np

from orbweb.arrays import Array, Random, choose, extent, outside
from orbweb.core.fields import Field, Summary
from orbweb.core.space import limit_cells
from orbweb.errors import OutOfReach
from orbweb.filters import heat
from orbweb.spaces.chart import ChartCells
from orbweb.spaces.continuum import Continuum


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

    def cells(self, field: Field, resolution: float | None) -> ChartCells:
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
