"""From an estimate to that on some of its axes."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from orbweb.answers import factors
from orbweb.answers.factors import Estimate
from orbweb.answers.marginals.projections import FlatProjection, Projection, on_diameters, on_parts
from orbweb.answers.marginals.terms import projected
from orbweb.core.measure import Volume
from orbweb.core.space import Space
from orbweb.data.factored import moved
from orbweb.data.naming import Naming
from orbweb.methods.base import Fit
from orbweb.methods.fitting import restored_recipe
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.weighted.spaces import Ball, Interval, Simplex

REST = "rest"  # the name of the sum of the parts that a marginal leaves out


def marginal(whole: Estimate, axes: Any) -> Estimate:
    space = whole.domain
    if space.factors:
        return factors.marginal(whole, axes)
    if not isinstance(space, Flat | Ball | Interval | Simplex):
        raise ValueError(f"marginal needs a product of spaces, a flat space, a Ball or a Simplex, and not {space!r}")
    names = whole.naming.axes(space.parts if isinstance(space, Simplex) else space.dim)
    chosen = _chosen(axes, names)
    if chosen == list(range(len(names))):
        return whole
    onto = _projection(space, chosen)
    domain = onto.domain
    field = Volume(domain).absolute(projected(onto, whole.fit.field))
    scale = whole.fit.scale * onto.pace
    source = whole.source and moved(whole.source, domain, onto, onto.pace)
    recipe = restored_recipe(source, whole.method, scale) if source and whole.method else None
    note = f"the marginal on {', '.join(names[axis] for axis in chosen)} of a density on {whole.space!r}"
    naming = _naming(whole.naming, chosen, isinstance(domain, Simplex) and len(chosen) < len(names))
    fit = Fit(recipe, field, scale, [note], domain=domain)
    return Estimate(
        onto.space, domain, whole.method, fit, source, naming if names == [*whole.naming.columns] else Naming()
    )


def _projection(space: Space, axes: list[int]) -> Projection:
    if isinstance(space, Simplex):
        return on_parts(space, axes)
    if isinstance(space, Ball):
        return on_diameters(space, axes)
    assert isinstance(space, Flat)
    return FlatProjection(space, axes)


def _chosen(axes: Any, names: list[str]) -> list[int]:
    chosen = []
    for axis in np.asarray(axes, object).ravel():
        if isinstance(axis, str) and axis in names:
            chosen.append(names.index(axis))
        elif isinstance(axis, Integral) and not isinstance(axis, bool) and -len(names) <= int(axis) < len(names):
            chosen.append(int(axis) % len(names))
        else:
            raise ValueError(
                f"there is no axis {axis!r}. Give numbers below {len(names)}, or names such as {names[0]!r}"
            )
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"give at least one axis, and each only once, got {axes!r}")
    return chosen


def _naming(naming: Naming, axes: list[int], with_rest: bool) -> Naming:
    def kept(values: tuple[str, ...], last: str) -> tuple[str, ...]:
        return (*(values[axis] for axis in axes), *[last] * with_rest) if len(values) > max(axes) else ()

    crs = naming.crs if axes[:2] == [0, 1] else ""
    columns = kept(naming.columns, REST)
    return replace(naming, columns=columns, meanings=kept(naming.meanings, REST), units=kept(naming.units, ""), crs=crs)
