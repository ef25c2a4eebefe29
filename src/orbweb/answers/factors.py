"""From a density on a product to one on a factor: its marginal, or its conditional at a value of the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orbweb.answers.layers import Bounds
from orbweb.arrays import Array
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.space import Space
from orbweb.data.factored import projected
from orbweb.data.naming import Naming
from orbweb.data.sample import Replicates, Sample
from orbweb.data.source import Source
from orbweb.filters import heat
from orbweb.methods.base import Fit, Method, Recipe
from orbweb.methods.fitting import restored_recipe
from orbweb.spaces.product.sections import section


@dataclass(frozen=True)
class Estimate:
    """What a `Density` is made of. `domain` is the space that its field lives on."""

    space: Space
    domain: Space
    method: Method | None
    fit: Fit
    source: Source | None
    naming: Naming


@dataclass(frozen=True, eq=False)
class Conditional(Recipe):
    """The product's bounds at one value of the second factor, over the marginal density there."""

    factors: Factors[Space]
    value: Array
    mass: float
    bounds: Callable[[Array, float], Bounds]

    def fit(self, sample: Sample, data: Replicates) -> Field:
        raise ValueError("a conditional density is not fitted by itself. Estimate on the product")

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> Bounds:
        low, high = self.bounds(self.factors.pairs(points, self.value), level)
        weight = sample.measure.at(points)
        scale = self.mass * np.where(weight > 0, weight, np.inf)
        return np.minimum(low / scale, estimate), np.maximum(high / scale, estimate)


def _factors(space: Space, call: str) -> Factors[Space]:
    if space.factors is None:
        raise ValueError(f"{call} needs a product of spaces, such as streets * Circle(24), and this is on {space!r}")
    return space.factors


def factor_naming(naming: Naming, axis: int) -> Naming:
    """The last column is the second factor's. The frame and the CRS are the first's."""
    own = slice(-1, None) if axis else slice(-1)
    kept = Naming() if axis else naming
    return replace(kept, columns=naming.columns[own], meanings=naming.meanings[own], units=naming.units[own])


def marginal(whole: Estimate, axes: Any) -> Estimate:
    factors = _factors(whole.domain, "marginal")
    chosen = np.ravel(axes).tolist()
    if chosen in ([0, 1], [0, -1]):
        return whole
    if chosen not in ([0], [1], [-1]):
        raise ValueError(f"a product's factors are 0 and 1, got {axes!r}")
    axis = int(chosen[0]) % 2
    domain = factors.spaces[axis]
    scale = whole.fit.scale * factors.stretch[axis]
    source = whole.source and projected(whole.source, domain, axis)
    recipe = restored_recipe(source, whole.method, scale) if source and whole.method else None
    field = Mixture(section(factors, whole.fit.field, axis))
    fit = Fit(recipe, field, scale, [f"the marginal of a density on {whole.space!r}"], domain=domain)
    return Estimate(
        _factors(whole.space, "marginal").spaces[axis],
        domain,
        whole.method,
        fit,
        source,
        factor_naming(whole.naming, axis),
    )


def given(whole: Estimate, value: Any, bounds: Callable[[Array, float], Bounds]) -> Estimate:
    factors = _factors(whole.domain, "given")
    space, other = _factors(whole.space, "given").spaces
    point = other.check(value)
    if len(point) != 1:
        raise ValueError(f"given takes one point of {other!r}, got {len(point):,}")
    at = Summary(point, np.ones(1))
    terms = section(factors, whole.fit.field, 0, at)
    domain = factors.spaces[0]
    mass = sum(weight for weight, _ in terms)
    if not mass > 0:
        raise ValueError(f"no event lies within the kernel's reach of {value}, so nothing is known there")
    kernel = factors.spaces[1].smooth(at, heat(whole.fit.scale * factors.stretch[1]))
    source = whole.source and projected(whole.source, domain, 0, kernel, whole.source.total * mass)
    field = Mixture([(weight / mass, part) for weight, part in terms])
    note = (
        f"given {value} on {other!r}. Intensities are also per {other.measure}, and events count by how near they are"
    )
    fit = Fit(
        Conditional(factors, point, mass, bounds), field, whole.fit.scale * factors.stretch[0], [note], domain=domain
    )
    return Estimate(space, domain, whole.method, fit, source, factor_naming(whole.naming, 0))
