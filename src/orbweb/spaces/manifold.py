"""What flat and round spaces share: a chart of angles or axes, and a known Brownian motion."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, Random, choose, extent, outside
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.space import Space
from orbweb.filters import heat
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.spaces.boxes import ChartCells, even_edges
from orbweb.spaces.chart import Chart

if TYPE_CHECKING:
    from pandas import DataFrame

PROPOSAL = 3  # in a field's scales: importance sampling from a kernel this wide covers its tails and ripples
PATCH_REACH = 5  # likewise, for the extent of a patch
# Draws for importance sampling: of a whole field, of its outliers, and at least for resampling.
WHOLE_DRAWS, OUTLIER_DRAWS, FEWEST_DRAWS = 2**21, 2**18, 2**15
SPECK = 1e-3  # of a field's scale: a part this narrow falls between the nodes of its grid
OVERSAMPLING = 8  # proposals for each point that is kept, so that few are kept twice


class Manifold(Space):
    dim: int
    chart: Chart

    @abstractmethod
    def _label(self, low: Array, high: Array) -> "DataFrame":
        """A table that describes cells, from their corners in the chart."""

    def _edges(self, field: Field, resolution: float | None) -> list[Array]:
        return even_edges(self.chart, field.scale, resolution)

    def cells(self, field: Field, resolution: float | None) -> Cells:
        return ChartCells(self.chart, self._edges(field, resolution), self._label)

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        """A grid where one reaches. Elsewhere, importance sampling around the sources."""
        peaks = [part for _, part in field.parts() if part.source is not None and part.scale < SPECK * field.scale]
        if peaks:  # their points stand for so little of the space that counting it twice is harmless
            rest = Mixture([(weight, part) for weight, part in field.parts() if part not in peaks])
            points, weights = zip(*map(self.quadrature, [rest, *peaks]), strict=True)
            return np.vstack(points), np.concatenate(weights)
        if own := field.quadrature(Budget.INTEGRATED):
            return own
        resolved = budget.fits(self.grids, 2 * field.scale)
        if field.source is None or self.dim > 3 or resolved and not self.chart.misses(field):
            return budget.quadrature(self.grids, field.scale)
        source = Summary(field.source.points, np.abs(field.source.weights).mean(axis=1))
        if not resolved:
            return self._patch(source, field.scale) or self._around(source, field.scale, WHOLE_DRAWS)
        far, sizes = self._around(source[self.chart.outliers(source.points)], field.scale, OUTLIER_DRAWS)
        beyond = outside(far, *self.chart.box())
        inner_points, inner_weights = budget.quadrature(self.grids, field.scale)
        return np.vstack([inner_points, far[beyond]]), np.append(inner_weights, sizes[beyond])

    def _patch(self, source: Summary, scale: float) -> tuple[Array, Array] | None:
        """A grid on just the part of the chart that the sources reach, if that is small."""
        wide = self.smooth(source, heat(PATCH_REACH * scale))
        reached = self.chart.particles(wide, np.random.default_rng(0), count=FEWEST_DRAWS // 2)
        low, high = extent(self.chart.to_axes(reached.points))
        count = np.ceil((high - low) / (scale / 2 * self.chart.pace))
        if np.prod(count) > Budget.TRANSFORMED:
            return None
        edges = [np.linspace(a, b, int(n) + 1) for a, b, n in zip(low, high, count, strict=True)]
        cells = ChartCells(self.chart, edges)
        return cells.centres(), cells.size

    def _around(self, source: Summary, scale: float, count: int, rng: Random | None = None) -> tuple[Array, Array]:
        wide = self.smooth(source, heat(PROPOSAL * scale))
        drawn = self.chart.particles(wide, rng or np.random.default_rng(0), count=count)
        return drawn.points, drawn.weights[:, 0] / np.maximum(wide(drawn.points), 1e-300)

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        source = field.source
        if source is not None and field.diffusion and source.weights.min() >= 0:
            return self.chart.diffuse(source.points[choose(source.weights[:, 0], n, rng)], field.scale, rng)
        smooth = budget.affordable(self.grids, field.scale / 16, Budget.DRAWN)
        resolved = budget.affordable(self.grids, field.scale, Budget.RESOLVED)
        spacing = min(smooth, resolved) / 2
        if source is None or spacing <= field.scale and not self.chart.misses(field):
            cells = ChartCells(self.chart, self._edges(field, spacing if spacing < np.inf else None))
            return cells.draw(field(cells.centres()) * cells.size, n, rng)
        unsigned = Summary(source.points, np.abs(source.weights))
        points, weights = self._around(unsigned, field.scale, max(OVERSAMPLING * n, FEWEST_DRAWS), rng)
        return points[choose(field(points) * weights, n, rng)]
