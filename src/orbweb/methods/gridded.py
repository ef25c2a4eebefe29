"""What the methods that work on a grid share."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Gridded, Mixture, Summary
from orbweb.core.grid import Focus, Grid
from orbweb.core.measure import Measure
from orbweb.data.sample import Replicates, Sample
from orbweb.filters import Filter, heat
from orbweb.grids import budget
from orbweb.grids.budget import LOOSE, Budget
from orbweb.methods.base import Fit, Recipe, cut_level, floored
from orbweb.methods.tuning import pilot_bandwidth

DEPENDENT_POINTS = 2000  # however few independent events they are worth, this many points place a grid's nodes
TAIL_ROOM = 3.0  # times the coarsest scale, for a single event
HEAVIEST = 2  # events that one unit counts for at one point, so that a large weight is not taken for a cluster


class GridRecipe(Recipe):
    """It estimates the density relative to the sample's measure."""

    grid: Grid

    @cached_property
    def _exposures(self) -> dict[Measure, Array]:
        return {}

    def exposure_of(self, sample: Sample) -> Array:
        """A column, with the weight of the sample's measure at each node."""
        measure = sample.measure
        if measure not in self._exposures:
            self._exposures.clear()
            self._exposures[measure] = measure.on(self.grid)[:, None]
        return self._exposures[measure]

    @abstractmethod
    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        """The estimate at the nodes, from columns of masses made from `share` of the sample."""

    def densities(self, sample: Sample, data: Replicates) -> Array:
        """The values, shifted so that their positive part has mass 1 unless they are `signed`."""
        masses = data.on(self.grid)
        values = self.values(sample, masses / np.maximum(self.grid.integral(masses), 1e-300), data.share)
        weights = self.grid.weights * self.exposure_of(sample)[:, 0]
        if self.signed:
            return values + (1 - weights @ values) / weights.sum()
        level, mass = cut_level(values, weights)
        return (values - level) / np.maximum(mass, 1e-300)

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self._with_outliers(sample, data, Gridded(self.grid, self.densities(sample, data), self.signed))

    def final(self, sample: Sample) -> Field:
        """Cubic interpolation has kinks where it is clipped, so its mass is found again by a finer rule."""
        estimate: Field = Gridded(self.grid, self.densities(sample, sample.whole), self.signed)
        if not (self.signed or self.grid.linear):
            points, weights = sample.space.quadrature(estimate)
            estimate = Mixture([(1 / float(weights @ (estimate(points) * sample.measure.at(points))), estimate)])
        return self._with_outliers(sample, sample.whole, estimate)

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


def with_room(sample: Sample) -> Sample:
    """With a wider window, if its space has no border. The fewer the events, the further their estimate reaches."""
    reach = TAIL_ROOM * sample.space.scales()[1] / np.sqrt(sample.effective)
    return sample._with(space=sample.space.window.roomy(reach))


def _focus(sample: Sample, finest: float) -> Focus:
    worth = max(sample.effective, min(len(sample.points), DEPENDENT_POINTS))
    counts = np.minimum(sample.whole.weights[:, 0] * worth, HEAVIEST * np.diff(sample.table.indptr))
    return Focus(sample.points, counts, finest)


def finest_shown(sample: Sample) -> float:
    """The finest scale at which the sample could show anything."""
    counts = sample.whole.weights[:, 0] * sample.effective
    return sample.space.grids.finest_for(Focus(sample.points, counts, max(sample.finest, sample.sharpest)))


def following_grid(sample: Sample, nodes: float, finest: float | None = None) -> Grid | None:
    """A grid of about that many nodes that resolves the sample down to `finest`. None if there is none so small."""
    return budget.following_grid(sample.space.grids, _focus(sample, finest or sample.finest), nodes)


def working_grid(sample: Sample, finest: float | None, nodes: Budget, detail: float) -> Grid:
    """A grid for an adaptive method: at `finest`, or else at `detail` times the best heat bandwidth."""
    grids = sample.space.grids
    if finest is not None:
        if budget.fits(grids, finest):
            return budget.exact_grid(grids, finest)
        return budget.working_grid(grids, _focus(sample, finest), finest, nodes)
    pilot = pilot_bandwidth(sample)
    wanted = max(detail * min(pilot, sample.space.scales()[1] / 4), sample.finest)
    return budget.working_grid(grids, _focus(sample, wanted), 2 * pilot, nodes)


class Noise:
    """The variance of a filtered sample at each node, averaged over about one kernel.

    `gain` is a factor by which the masses at each node are multiplied before they are filtered.
    """

    def __init__(self, sample: Sample, grid: Grid, gain: Array | float = 1.0) -> None:
        self.sample = sample
        self.grid = grid
        self.gain = gain
        self._signs: dict[int, Array] = {}  # by level
        self._variances: dict[Filter, Array] = {}

    def variance(self, g: Filter, share: float) -> Array:
        """For a share of the sample. Where no event fell the signs read zero, yet a few could have been expected."""
        if g not in self._variances:
            self._variances[g] = self._measured(g)
        one_event = self.gain * diagonal(self.grid, g) / (self.sample.effective * share)
        return self._variances[g] / share + 2 * one_event**2

    def _measured(self, g: Filter) -> Array:
        pyramid = self.grid.pyramid
        level = pyramid.level_for(g.scale)
        if level not in self._signs:
            self._signs[level] = pyramid.move(self.gain * self.sample.signs.on(self.grid), 0, level)
        coarse = pyramid.grids[level]
        square = np.square(coarse.apply(g, self._signs[level], LOOSE)).mean(axis=1, keepdims=True)
        return np.maximum(pyramid.move(coarse.rough_operator(heat(1.5 * g.scale), 1, LOOSE)(square), level, 0), 0)


def diagonal(grid: Grid, g: Filter) -> float:
    """The mean of g(√L)(x, x) over the space."""
    frequency, count = grid.spectrum
    return float(count @ g(frequency) / grid.weights.sum())
