"""What every method is: settings that tune themselves into a recipe, which turns data into a field."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.core.fields import Field, Gridded, Mixture
from orbweb.core.space import MOST_IN_FLOATS, Space
from orbweb.core.terms import Reference
from orbweb.data.sample import Replicates, Sample
from orbweb.data.source import Needs, Source
from orbweb.frozen import Frozen

FLOOR = 1e-9  # the reference density's share in a tuned estimate, which keeps its logarithm finite


class Recipe(Frozen, ABC):
    """An estimator with its tuning settled. It fits folds and bootstrap replicates as columns."""

    signed = False
    replicates = 60

    @abstractmethod
    def fit(self, sample: Sample, data: Replicates) -> Field: ...

    def held_out(self, sample: Sample) -> Array:
        """Each held-out point's density, from the other folds."""
        points, fold, _ = sample.held
        return self.fit(sample, sample.training).at(points, fold)

    def final(self, sample: Sample) -> Field:
        return self.fit(sample, sample.whole)

    def draws(self, points: Array, estimate: Array, count: int, seed: int) -> Array:
        """Densities from the posterior around the `estimate` at the points, one in each row."""
        raise ValueError("only a fit with method=Bayes() has a posterior")

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        """A bootstrap interval, normal on the square-root scale unless the estimate is signed."""
        steady = (lambda x: x) if self.signed else (lambda x: np.sqrt(np.maximum(x, 0)))
        # More replicates than twice the units would add little to what those can tell.
        count, moments = min(self.replicates, max(2 * sample.units, 40)), np.zeros((2, len(points)))
        for columns in blocks(count, columns_at_once(sample, points)):
            change = steady(self.fit(sample, sample.resampled(columns)).at(points)) - steady(estimate)[:, None]
            moments += change.sum(axis=1) / count, np.square(change).sum(axis=1) / count
        units = max(min(sample.units, sample.effective), 2)
        deviation = np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0) * (units + 1) / (units - 1))
        if not self.signed:  # every replicate may come out flat, but no place is known better than all the events tell
            deviation = np.maximum(deviation, steady(estimate) / (2 * np.sqrt(sample.effective)))
        margin = student(sample, count, level) * deviation
        return (estimate - margin, estimate + margin) if self.signed else root_bounds(estimate, margin)


def columns_at_once(sample: Sample, points: Array) -> int:
    """How many versions of the sample to fit and evaluate together, for their memory."""
    return int(np.clip(4e6 / (len(points) + len(sample.points) + 4 * sample.space.grids.fewest), 4, 40))


def student(sample: Sample, count: int, level: float) -> float:
    """Half the width of an interval, in deviations that were measured from `count` versions of the sample."""
    from scipy.special import stdtrit

    return float(stdtrit(max(min(sample.units, sample.effective, count), 2) - 1, 0.5 + level / 2))


def root_bounds(estimate: Array, margin: Array) -> tuple[Array, Array]:
    """From a margin on the square-root scale, where counts have a steady variance."""
    root = np.sqrt(np.maximum(estimate, 0))
    return np.minimum(np.maximum(root - margin, 0) ** 2, estimate), np.maximum((root + margin) ** 2, estimate)


@dataclass(frozen=True, eq=False)
class Fit(Frozen):
    """What a method found. `scale` is its typical bandwidth, and `local` that at each place, if it varies."""

    recipe: Recipe | None
    field: Field
    scale: float
    notes: list[str] = dataclasses.field(default_factory=list)
    local: Field | None = None
    shares: dict[str, float] | None = None
    domain: Space | None = None  # the space that the field lives on, if it is not the source's
    times: tuple[Array, Array] | None = None  # a posterior's likely times T, and the probability of each

    def bandwidths(self, points: Array) -> Array:
        if not isinstance(self.local, Gridded):
            return np.full(len(points), self.scale)
        log = np.where(self.local.grid.covers(points), self.local(points), np.inf)
        return np.exp(np.clip(log, self.local.values.min(), self.local.values.max()))


class Method(Frozen, ABC):
    one_scale = True  # whether, on a product, it needs to be told how the two factors' lengths compare

    @property
    def needs(self) -> Needs:
        finest, nonnegative = getattr(self, "finest", None), getattr(self, "nonnegative", True)
        return Needs(reach=(finest or 0) * (3 if nonnegative else 60))

    def on(self, space: Space) -> Self:
        """With its lengths in the space's own units."""
        return self

    @abstractmethod
    def fit(self, source: Source) -> Fit: ...

    def recipe(self, scale: float) -> Recipe | None:
        """The recipe of a fit whose typical bandwidth was `scale`, if that alone settles it."""
        return None


def past_floats(space: Space) -> bool:
    """Whether densities on it can be relied on only as logarithms, which a single kernel has and a mixture has not."""
    return space.dim > MOST_IN_FLOATS and space.window.linear


def floored(space: Space, estimate: Field) -> Field:
    if past_floats(space):
        return estimate
    return Mixture([(1 - FLOOR, estimate), (FLOOR, Reference(space))])


def cut_level(values: Array, weights: Array) -> tuple[Array, Array]:
    """For each column, the c ≥ 0 at which max(values − c, 0) has mass 1, and the mass that it has."""
    level = np.zeros(values.shape[1])
    for _ in range(50):  # Newton's method, which on this convex function ends exactly
        above = values > level
        mass = weights @ np.maximum(values - level, 0)
        if (mass < 1 + 1e-10).all():
            break
        level = level + np.maximum(mass - 1, 0) / np.maximum(weights @ above, 1e-300)
    return level, mass
