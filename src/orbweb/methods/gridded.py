"""What the methods that work on a grid share."""

from abc import abstractmethod

import numpy as np

from orbweb.arrays import Array
from orbweb.data.sample import Replicates, Sample
from orbweb.filters import Filter, heat
from orbweb.methods.base import Fit, Recipe, cut_level, floored, normalised
from orbweb.methods.linear import heat_bandwidth
from orbweb.spaces.fields import Field, Gridded, Mixture, Summary
from orbweb.spaces.grid import Grid

LOOSE = 1e-3  # the tolerance of filters whose errors the noise dwarfs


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


def working_grid(sample: Sample, finest: float | None, nodes: float, detail: float) -> Grid:
    """A grid for an adaptive method: at `detail` times the best heat bandwidth, within a number of nodes."""
    space = sample.space
    if finest is not None:
        return space.nodes(finest)
    pilot = heat_bandwidth(sample)
    wanted = max(detail * min(pilot, space.scales()[1] / 4), sample.finest)
    scale = space.affordable(wanted, max(nodes / space.effort**0.8, 2 * space.node_count(np.inf)))
    if scale > 2 * pilot:  # too coarse to be of use, so go to the limit, or refuse
        scale = min(space.affordable(2 * pilot, np.inf), 4 * pilot)
    return space.nodes(scale)


def variance(sample: Sample, grid: Grid, g: Filter) -> Array:
    """The variance of g(√L) applied to the sample, at each node, averaged over about one kernel."""
    key = "variance", grid, g
    if key not in sample.memo:
        square = np.square(grid.apply(g, sample.signs.on(grid), LOOSE)).mean(axis=1, keepdims=True)
        sample.memo[key] = np.maximum(grid.apply(heat(1.5 * g.scale), square, LOOSE), 0)
    return sample.memo[key]


def diagonal(grid: Grid, g: Filter) -> float:
    """The mean of g(√L)(x, x) over the space."""
    frequency, count = grid.spectrum
    return float(count @ g(frequency) / grid.weights.sum())
