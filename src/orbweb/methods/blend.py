"""The recipes of the default: weighted sums of others."""

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Mixture
from orbweb.core.terms import Reference
from orbweb.data.sample import Replicates, Sample
from orbweb.methods.base import Recipe
from orbweb.methods.cascade.recipe import Cascade


class Background(Recipe):
    def fit(self, sample: Sample, data: Replicates) -> Field:
        return Reference(sample.space)


class Blend(Recipe):
    replicates = 24  # each costs a fit of every member

    def __init__(self, weights: list[float], recipes: list[Recipe]) -> None:
        self.terms = list(zip(weights, recipes, strict=True))

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return Mixture([(weight, recipe.fit(sample, data)) for weight, recipe in self.terms])

    def final(self, sample: Sample) -> Field:
        return Mixture([(weight, recipe.final(sample)) for weight, recipe in self.terms])

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        """A cascade brings its own margins, and the other members are resampled together. Their bounds add up."""
        cascades = [(weight, recipe) for weight, recipe in self.terms if isinstance(recipe, Cascade)]
        if not cascades:
            low, high = super().interval(sample, points, estimate, level)
        else:
            share, cascade = cascades[0]
            others = [(weight / (1 - share), recipe) for weight, recipe in self.terms if recipe is not cascade]
            if all(isinstance(recipe, Background) for _, recipe in others):
                low, high = cascade.interval(sample, points, estimate, level)
            else:
                own = np.minimum(share * cascade.final(sample)(points), estimate)
                rest = Blend([weight for weight, _ in others], [recipe for _, recipe in others])
                bounds = rest.interval(sample, points, (estimate - own) / (1 - share), level)
                low, high = cascade.interval(sample, points, own, level) + (1 - share) * np.array(bounds)
        # No sample can rule out the few events that would all have missed it.
        unseen = -np.log1p(-level) / sample.effective * sample.space.reference(points)
        return np.minimum(low, estimate), np.maximum(high, estimate + unseen)
