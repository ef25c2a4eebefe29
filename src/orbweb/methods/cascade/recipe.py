"""The cascade as an estimator of a sample's density."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Gridded, Mixture
from orbweb.core.grid import Grid
from orbweb.data.sample import Replicates, Sample
from orbweb.methods.base import student
from orbweb.methods.cascade.dispersion import dispersion_of
from orbweb.methods.cascade.rate import Rate, bounds, untested
from orbweb.methods.gridded import GridRecipe

UNSTRAINED = 0.005  # of the events; with fewer under the finest kernel, clipping moves the mass by under 1e-4


class Cascade(GridRecipe):
    """On one grid, down to the scale `finest`."""

    def __init__(self, sample: Sample, grid: Grid, finest: float) -> None:
        self.sample = sample
        self.grid = grid
        self.finest = finest
        self.exposure = sample.measure.on(grid)
        self.dispersion = dispersion_of(grid, sample.points, sample.table, sample.effective)

    @cached_property
    def rate(self) -> Rate:
        return self._rate(self.sample.whole.on(self.grid)[:, 0])

    def _rate(self, masses: Array) -> Rate:
        events = masses * self.sample.effective
        return untested(self.grid, events, self.exposure, self.dispersion, self.finest, self.sample.space.scales()[1])

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        return np.exp([self._rate(share * column).log for column in masses.T]).T

    def densities(self, sample: Sample, data: Replicates) -> Array:
        return self.values(sample, data.on(self.grid), data.share)

    def final(self, sample: Sample) -> Field:
        """Cubic interpolation dips below zero beside a peak as narrow as the nodes, and clipping that adds mass."""
        field: Field = Gridded(self.grid, np.exp(self.rate.log)[:, None])
        if not self.grid.linear and (self.rate.strained > UNSTRAINED or self.grid.copies > 1):
            points, weights = sample.space.quadrature(field)
            field = Mixture([(1 / float(weights @ (field(points) * sample.measure.at(points))), field)])
        return self._with_outliers(sample, sample.whole, field)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        margins = Gridded(self.grid, np.column_stack([self.rate.below, self.rate.above])).at(points)
        below = np.where(self.grid.covers(points), margins[:, 0], np.inf)
        return bounds(estimate, below, margins[:, 1], student(sample, sample.units, level))
