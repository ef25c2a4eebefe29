"""The recipe of the default: a weighted sum of others."""

from typing import Any

import numpy as np

from orbweb.core.fields import Field, Gridded, Mixture
from orbweb.core.grid import Grid
from orbweb.core.terms import Reference
from orbweb.data.sample import Replicates, Sample
from orbweb.methods.base import Recipe, normalised
from orbweb.methods.kernel import Kernel
from orbweb.progress import report


class Background(Recipe):
    def fit(self, sample: Sample, data: Replicates) -> Field:
        return Reference(sample.space)


class Blend(Recipe):
    replicates = 40  # each costs a fit of every member

    def __init__(self, weights: list[float], recipes: list[Recipe]) -> None:
        self.weights, self.recipes = weights, recipes

    def fit(self, sample: Sample, data: Replicates) -> Field:
        """For replicates, in which the lightest members would add time but no spread."""
        terms = zip(self.weights, self.recipes, strict=True)
        kept = [(w, recipe) for w, recipe in terms if w > 0.04 or isinstance(recipe, Kernel | Background)]
        return Mixture([(w / sum(w for w, _ in kept), recipe.fit(sample, data)) for w, recipe in kept])

    def final(self, sample: Sample) -> Field:
        """Members on one grid are added up there, so that one interpolation serves them all."""
        report("fitting the chosen members")
        parts = Mixture([(w, r.final(sample)) for w, r in zip(self.weights, self.recipes, strict=True)]).parts()
        terms = [(w, part) for w, part in parts if not isinstance(part, Gridded)]
        sums: dict[Grid, Any] = {}
        for w, part in parts:
            if isinstance(part, Gridded) and isinstance(part.grid, Grid):
                sums[part.grid] = sums.get(part.grid, 0) + w * np.maximum(part.values, 0)
        for grid in sorted(sums, key=lambda grid: not grid.linear):
            # A cubic grid's sums miss the clipping between its nodes, so it comes last and takes what is left.
            mass = float(grid.integral(sums[grid])[0]) if grid.linear else 1 - sum(w for w, _ in terms)
            terms.append((mass, normalised(sample.space, Gridded(grid, sums[grid] / mass))))
        return Mixture(terms)
