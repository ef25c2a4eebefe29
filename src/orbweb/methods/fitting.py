"""Running a method on a source, whatever the events are like."""

from dataclasses import replace
from functools import cached_property

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.data.sample import Replicates, Sample
from orbweb.data.source import Source
from orbweb.filters import heat
from orbweb.methods.balance import Balanced, balanced
from orbweb.methods.base import Fit, Method, Recipe, floored
from orbweb.methods.excess import WithExcess, with_excess
from orbweb.methods.kernel import Kernel


def fitted(source: Source, method: Method) -> Fit:
    """A method's fit, as a density in the space's own measure."""
    fit = relative_fit(source, method)
    return replace(fit, field=source.measure.absolute(fit.field))


def relative_fit(source: Source, method: Method) -> Fit:
    """A method's fit, with any excess put back, relative to the source's measure."""
    if method.needs.tuning:
        sample = source.tuning[0]
        fit = _tuned(source, method) if sample.units > 1 else _untuned(sample)
        if sample.excess is not None:
            fit = with_excess(fit, sample.excess, sample, method)
    else:
        fit = method.fit(source)  # of all the events; only its intervals use a sample
    assert fit.recipe is not None
    recipe = WithExcess(fit.recipe, method, fit.scale, source)
    return replace(fit, recipe=recipe)


def _tuned(source: Source, method: Method) -> Fit:
    if source.space.factors is None or not method.one_scale and source.measure.on_factors():
        return method.fit(source)
    sample, notes = source.tuning
    sample = balanced(sample)
    fit = method.fit(source._with(space=sample.space, tuning=(sample, notes)))
    assert fit.recipe is not None
    return replace(fit, recipe=Balanced(fit.recipe, sample), domain=fit.domain or sample.space)


def restored_recipe(source: Source, method: Method, scale: float) -> Recipe:
    """That of a model that was loaded, whose typical bandwidth is `scale`."""
    settled = method.recipe(scale)
    return WithExcess(settled, method, scale, source) if settled else Refitted(source, method)


def _untuned(sample: Sample) -> Fit:
    """A wide kernel, for a single independent event."""
    if len(sample.exact.points) > 1:
        raise ValueError("all events are in one group, so none can be held out. Give a bandwidth, as in Heat(0.1)")
    kernel = Kernel(heat(max(sample.space.scales()[1] / 4, sample.finest)))
    note = "all events are at one place, so nothing could be tuned and this is a wide heat kernel"
    return Fit(kernel, floored(sample.space, kernel.final(sample)), kernel.g.scale, [note])


class Refitted(Recipe):
    """The recipe of a model that was loaded. It is tuned again, from the model's events, when it is first needed."""

    def __init__(self, source: Source, method: Method) -> None:
        self.source = source
        self.method = method

    @cached_property
    def _recipe(self) -> Recipe:
        recipe = fitted(self.source, self.method).recipe
        assert recipe is not None
        return recipe

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self._recipe.fit(sample, data)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        return self._recipe.interval(sample, points, estimate, level)

    def draws(self, points: Array, estimate: Array, count: int, seed: int) -> Array:
        return self._recipe.draws(points, estimate, count, seed)
