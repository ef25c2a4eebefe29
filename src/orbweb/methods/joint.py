"""The default on a product: the default on each factor, and an interaction where the events show one."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array, gathered
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Gridded
from orbweb.core.space import Space
from orbweb.data.factored import projected
from orbweb.data.sample import Replicates, Sample
from orbweb.data.source import Source
from orbweb.errors import plural
from orbweb.grids.coupled import Coupled, Margin
from orbweb.methods.balance import stretched
from orbweb.methods.base import Fit, Method, Recipe, student
from orbweb.methods.cascade.rate import bounds
from orbweb.methods.fitting import relative_fit
from orbweb.methods.interaction import Interaction

LEAST_STRUCTURE = 0.02  # an interaction with less belief than this is left out
SHOWN = 0.5  # the belief from which a summary speaks of it


@dataclass(frozen=True, eq=False)
class Joint(Recipe):
    """The errors of the two marginals and of the interaction add as independent ones do."""

    factors: Factors[Space]
    sources: list[Source]
    fits: list[Fit]
    interaction: Interaction | None

    def fit(self, sample: Sample, data: Replicates) -> Field:
        raise ValueError("the default on a product is fitted factor by factor, and not to columns of weights")

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        ratios = []
        for source, fit, own in zip(self.sources, self.fits, self.factors.split(points), strict=True):
            assert fit.recipe is not None
            first, place = gathered(own)  # a table has each place at every moment
            values = fit.field(own[first])
            ratios.append(
                (np.array(fit.recipe.interval(source.tuning[0], own[first], values, level)) / values)[:, place]
            )
        if self.interaction is not None:
            rate = self.interaction.rate
            below, above = Gridded(self.interaction.grid, np.column_stack([rate.below, rate.above])).at(points).T
            ratios.append(np.array(bounds(np.ones(len(points)), below, above, student(sample, sample.units, level))))
        below, above = np.linalg.norm(np.sqrt(ratios) - 1, axis=0)
        unseen = -np.log1p(-level) / sample.effective * sample.space.reference(points)
        return estimate * np.maximum(1 - below, 0) ** 2, np.maximum(estimate * (1 + above) ** 2, estimate + unseen)


def joint_fit(source: Source, methods: tuple[Method, Method], finest: float | None) -> Fit:
    """With a method for each marginal. `finest` limits the interaction along the first factor."""
    factors = source.space.factors
    assert factors is not None
    sample, notes = source.tuning
    sources = [projected(source, space, axis) for axis, space in enumerate(factors.spaces)]
    fits = [relative_fit(own, method) for own, method in zip(sources, methods, strict=True)]
    margins = Margin(factors.spaces[0], fits[0].field), Margin(factors.spaces[1], fits[1].field)
    first, second = (Margin(own.space, own.measure.absolute(fit.field)) for own, fit in zip(sources, fits, strict=True))
    interaction = Interaction.of(sample, (first, second), finest)
    belief = 0.0 if interaction is None else interaction.rate.structure
    change = interaction.change if interaction and belief > LEAST_STRUCTURE else None
    domain = stretched(source.space, fits[1].scale / fits[0].scale)
    assert domain.factors is not None
    told = [_told(interaction), *notes]
    for name, fit in zip(("first", "second"), fits, strict=True):
        told += [f"{name} factor: {note}" for note in fit.notes if note not in notes]
    return Fit(
        Joint(factors, sources, fits, interaction),
        Coupled(domain.factors, margins, change),
        fits[0].scale,
        told,
        shares={"independent": 1 - belief, "interaction": belief},
        domain=domain,
    )


def _told(interaction: Interaction | None) -> str:
    if interaction is None or interaction.rate.structure < SHOWN:
        return "chance could explain how the two factors go together, so this is about the product of their marginals"
    sides = zip(interaction.grid.factors.spaces, interaction.lengths, strict=True)
    lengths = " and ".join(f"{float(f'{length:.2g}'):g} {plural(space.unit)}" for space, length in sides)
    return f"the two factors depend on each other, at scales around {lengths}"
