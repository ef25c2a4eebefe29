"""The recipe that applies one filter to the data."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.measure import Measure
from orbweb.core.space import Space
from orbweb.core.terms import clipped, tabulated
from orbweb.data.sample import Replicates, Sample
from orbweb.errors import OutOfReach
from orbweb.filters import Filter
from orbweb.methods.base import Recipe, columns_at_once, cut_level, root_bounds, student

BATCHES = 120  # into which the units are dealt, to measure a variance


@dataclass(frozen=True)
class Kernel(Recipe):
    g: Filter
    project: bool = False  # on the densities, by max(f − c, 0)
    rough: bool = False

    @property
    def signed(self) -> bool:  # type: ignore[override]
        return not (self.project or self.g.shape.gaussian)

    def smooth(self, space: Space, data: Summary, measure: Measure) -> Field:
        """The estimate, relative to the measure."""
        estimate = space.smooth(data, self.g, self.rough)
        if not self.project:
            return measure.relative(estimate, self.g, self.rough)
        level, mass = _projection(space, estimate)
        relative = measure.relative(clipped(space, estimate, level), self.g, self.rough)
        return Mixture([(1 / float(mass.mean()), relative)])

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self.smooth(sample.space, data, sample.measure)

    def held_out(self, sample: Sample) -> Array:
        points, fold, _ = sample.held
        estimate = self.fit(sample, sample.training)
        return estimate.at(points, fold) / sample.measure.mass(estimate)

    def final(self, sample: Sample) -> Field:
        return self.smooth(sample.space, sample.exact, sample.measure)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        """The estimate is a sum over independent batches, so their scatter gives its variance in one pass."""
        space = sample.space
        count = min(sample.units, BATCHES)
        total, squares, products = np.zeros((3, len(points)))
        spread = 0.0
        for columns in blocks(count, columns_at_once(sample, points)):
            batches = sample.batches(count, columns)
            smoothed = space.smooth(batches, self.g, rough=True)  # since their scatter is itself only within 10%
            values = sample.measure.relative(smoothed, self.g, rough=True).at(points)
            shares = batches.weights.sum(axis=0)
            total += values.sum(axis=1)
            squares += np.einsum("ij,ij->i", values, values)
            products += values @ shares
            spread += shares @ shares
        scatter = np.maximum(squares - 2 * total * products + total**2 * spread, 0)
        margin = student(sample, count, level) * np.sqrt(scatter / max(1 - spread, 0.5))
        if self.g.shape.gaussian:
            return root_bounds(estimate, margin / (2 * np.sqrt(np.maximum(total, 1e-300))))
        if self.signed:
            return estimate - margin, estimate + margin
        depth = np.maximum(_projection(space, space.smooth(sample.exact, self.g, self.rough))[0] - total, 0)
        return np.maximum(estimate - margin, 0), estimate + np.maximum(margin - depth, 0)


def _projection(space: Space, estimate: Field) -> tuple[Array, Array]:
    try:
        return cut_level(*tabulated(space, estimate))
    except OutOfReach as error:
        raise OutOfReach(f"{error}, or nonnegative=False") from None
