"""The cascade as an estimator of a sample's density."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Gridded
from orbweb.core.grid import Grid
from orbweb.core.measure import Volume
from orbweb.data.sample import Replicates, Sample
from orbweb.data.sites import measured
from orbweb.filters import heat
from orbweb.grids.budget import LOOSE
from orbweb.grids.sparse import LARGE
from orbweb.methods.base import student
from orbweb.methods.cascade.dispersion import dispersion_of
from orbweb.methods.cascade.rate import Rate, bounds, untested
from orbweb.methods.cascade.rungs import independent
from orbweb.methods.gridded import GridRecipe

UNSTRAINED = 0.005  # of the events; with fewer under the finest kernel, clipping moves the mass by under 1e-4
WHOLE = 0.9  # a grid with less of the space's volume covers only a window around the events
ENVELOPE = 1.65  # deviations of the events; a narrower kernel leaves its own bumps in a small sample's estimate
# Fewer events than this cannot narrow the envelope to their own spread, so a power of it does, up to the second figure.
TOO_FEW, SHARPEST = 50, 2.4
# The rule raises a bump wherever a peak is merely likely. Data with no border are often one plain hump, so there a
# sample of this many events counts for a third fewer. That takes out most false modes, and costs a hump no accuracy.
WARY = 30
SMOOTHLY = 8  # on a large grid the envelope takes a level this much finer than itself, whose cells do not show
FAINTEST = 1e-3  # of the envelope's peak, which is about the error of its filter
FOLDS = 5  # at most, since each costs a whole fit
ENOUGH_HELD = 1000  # units, which settle a member's weight within a few per cent


class Cascade(GridRecipe):
    """On one grid, down to the scale `finest`."""

    def __init__(self, sample: Sample, grid: Grid, finest: float) -> None:
        self.sample = sample
        self.grid = grid
        self.finest = finest
        self.dispersion = dispersion_of(grid, sample.points, sample.table, sample.effective)

    @cached_property
    def rate(self) -> Rate:
        return self._rate(self.sample.whole.on(self.grid)[:, 0])

    @cached_property
    def field(self) -> Gridded:
        return Gridded(self.grid, np.exp(self.rate.log)[:, None])

    def _rate(self, masses: Array) -> Rate:
        sample = self.sample
        exposure = self.exposure_of(sample)[:, 0]
        coarsest = sample.space.scales()[1]
        events = masses * sample.effective
        if self.grid.weights.sum() > WHOLE * sample.space.volume or not isinstance(sample.measure, Volume):
            return untested(self.grid, events, exposure, self.dispersion, self.finest, coarsest)
        envelope = self._envelope(masses, min(ENVELOPE * self._deviation, coarsest))
        rate = untested(self.grid, events, exposure * envelope, self._wary, self.finest, coarsest)
        return replace(rate, log=rate.log + np.log(envelope), structure=1.0)

    @cached_property
    def _deviation(self) -> float:
        """Of the events, along a typical axis."""
        space, weights = self.sample.space, self.sample.whole.weights[:, 0]
        places = measured(space).embed(self.sample.points)
        return max(float(np.sqrt(weights @ np.square(places - weights @ places).sum(axis=1) / space.dim)), self.finest)

    def _wary(self, scale: float) -> Array | float:
        """The dispersion, raised for a small sample."""
        return (self.dispersion or independent)(scale) * (1 + WARY / (self.sample.effective + WARY))

    def _envelope(self, masses: Array, scale: float) -> Array:
        """What the estimate falls back on where events say little. An even density would end at the grid's edge."""
        pyramid = self.grid.pyramid
        level = pyramid.level_for(scale / SMOOTHLY) if len(masses) > LARGE else 0
        smooth = pyramid.grids[level].rough_operator(heat(scale), 1, LOOSE)
        blurred = pyramid.move(smooth(pyramid.move(masses[:, None], 0, level)), level, 0)[:, 0]
        power = np.clip(TOO_FEW / self.sample.effective, 1, SHARPEST)
        return np.maximum((blurred.clip(min=0) / blurred.max()) ** power, FAINTEST)

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        return np.exp([self._rate(share * column).log for column in masses.T]).T

    def densities(self, sample: Sample, data: Replicates) -> Array:
        return self.field.values if data is self.sample.whole else super().densities(sample, data)

    def held_out(self, sample: Sample) -> Array:
        """Only for as many folds as it takes to weigh it, and NaN for the others."""
        points, fold, weights = sample.held
        fold = fold % FOLDS
        count = int(min(np.ceil(ENOUGH_HELD * FOLDS / sample.effective), fold.max() + 1))
        training = Replicates(points, weights[:, None] * (fold[:, None] != np.arange(count)), 1 - 1 / FOLDS)
        held = fold < count
        densities = np.full(len(points), np.nan)
        densities[held] = self.fit(sample, training).at(points[held], fold[held])
        return densities

    def final(self, sample: Sample) -> Field:
        """It skips the costly second look at the mass where the cubic interpolant is nowhere clipped."""
        if self.rate.strained > UNSTRAINED or self.grid.copies > 1:
            return super().final(self.sample)
        return self.fit(self.sample, self.sample.whole)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        margins = Gridded(self.grid, np.column_stack([self.rate.below, self.rate.above])).at(points)
        below = np.where(self.grid.covers(points), margins[:, 0], np.inf)
        return bounds(estimate, below, margins[:, 1], student(sample, sample.units, level))
