"""What the methods that work on a grid share."""

from abc import abstractmethod

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Gridded, Mixture, Summary
from orbweb.core.grid import Focus, Grid
from orbweb.data.sample import Replicates, Sample
from orbweb.filters import Filter, heat
from orbweb.grids import budget
from orbweb.grids.budget import LOOSE, Budget, Resolution
from orbweb.methods.base import Fit, Recipe, cut_level, floored, normalised
from orbweb.methods.tuning import heat_bandwidth

DEPENDENT_POINTS = 2000  # however few independent events they are worth, this many points place a grid's nodes
HEAVIEST = 2  # events that one unit counts for at one point, so that a large weight is not taken for a cluster


class GridRecipe(Recipe):
    grid: Grid

    @abstractmethod
    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        """The estimate at the nodes, from columns of masses made from `share` of the sample."""

    def densities(self, sample: Sample, data: Replicates) -> Array:
        """The values, shifted so that their positive part has mass 1 unless they are `signed`."""
        masses = data.on(self.grid)
        values = self.values(sample, masses / np.maximum(self.grid.integral(masses), 1e-300), data.share)
        if self.signed:
            return values + (1 - self.grid.integral(values)) / self.grid.weights.sum()
        level, mass = cut_level(values, self.grid.weights)
        return (values - level) / np.maximum(mass, 1e-300)

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self._with_outliers(sample, data, Gridded(self.grid, self.densities(sample, data), self.signed))

    def final(self, sample: Sample) -> Field:
        estimate: Field = Gridded(self.grid, self.densities(sample, sample.whole), self.signed)
        return self._with_outliers(
            sample, sample.whole, estimate if self.signed else normalised(sample.space, estimate)
        )

    def _with_outliers(self, sample: Sample, data: Replicates, estimate: Field) -> Field:
        """Points beyond the grid's window keep their mass, each under a wide kernel."""
        outside = ~self.grid.covers(sample.points)
        share = float(sample.whole.weights[outside].sum())
        if not share:
            return estimate
        far = Summary(data.points[outside], data.weights[outside] / share)
        return Mixture([(1 - share, estimate), (share, sample.space.smooth(far, heat(sample.space.scales()[1] / 4)))])

    def result(self, sample: Sample, scale: float, notes: list[str], local: Field | None = None) -> Fit:
        estimate = self.final(sample)
        return Fit(self, estimate if self.signed else floored(sample.space, estimate), scale, notes, local)


class GridKernel(GridRecipe):
    """A linear estimator, projected on the densities."""

    def __init__(self, grid: Grid, g: Filter) -> None:
        self.grid, self.g = grid, g

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        return self.grid.apply(self.g, masses, LOOSE)


def following_grid(sample: Sample, nodes: float, finest: float | None = None) -> Grid | None:
    """A grid of about that many nodes that resolves the sample down to `finest`. None if the space has none so small."""
    worth = max(sample.effective, min(len(sample.points), DEPENDENT_POINTS))
    counts = np.minimum(sample.whole.weights[:, 0] * worth, HEAVIEST * np.diff(sample.table.indptr))
    return budget.following_grid(sample.space.grids, Focus(sample.points, counts, finest or sample.finest), nodes)


def working_grid(sample: Sample, finest: float | None, nodes: Budget, detail: float) -> Grid:
    """A grid for an adaptive method: at `finest`, or else at `detail` times the best heat bandwidth."""
    space = sample.space
    if finest is not None:
        return budget.exact_grid(space.grids, finest)
    pilot = heat_bandwidth(sample)
    wanted = max(detail * min(pilot, space.scales()[1] / 4), sample.finest)
    return budget.working_grid(space.grids, Resolution(wanted, 2 * pilot, sample.whole, pilot), nodes, space.dim)


def variance(sample: Sample, grid: Grid, g: Filter, share: float) -> Array:
    """The variance of g(√L) applied to a share of the sample, at each node, averaged over about one kernel."""
    key = "variance", grid, g
    if key not in sample.memo:
        pyramid = grid.pyramid
        coarse = pyramid.grids[level := pyramid.level_for(g.scale)]
        if ("signs", coarse) not in sample.memo:
            sample.memo["signs", coarse] = pyramid.move(sample.signs.on(grid), 0, level)
        square = np.square(coarse.apply(g, sample.memo["signs", coarse], LOOSE)).mean(axis=1, keepdims=True)
        sample.memo[key] = np.maximum(pyramid.move(coarse.apply(heat(1.5 * g.scale), square, LOOSE), level, 0), 0)
    # Where no event fell, it reads zero, yet a few could have been expected.
    return sample.memo[key] / share + 2 * (diagonal(grid, g) / (sample.effective * share)) ** 2


def diagonal(grid: Grid, g: Filter) -> float:
    """The mean of g(√L)(x, x) over the space."""
    frequency, count = grid.spectrum
    return float(count @ g(frequency) / grid.weights.sum())
