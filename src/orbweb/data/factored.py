"""The events on a product, as events on one of its factors; and likewise for some axes of any space."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from orbweb.arrays import Array
from orbweb.core.factors import Factors
from orbweb.core.fields import Field
from orbweb.core.measure import Volume
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.partitions import Partitions
from orbweb.data.sample import Sample
from orbweb.data.source import InMemory, Source, Streamed

type Onto = Callable[[Array], Array]  # from points of one space to those of another
LEAST_NEAR = 1e-6  # of the nearest event's weight, below which an event is left out


def projected(
    source: Source, space: Space, axis: int, kernel: Field | None = None, total: float | None = None
) -> Source:
    """The source on the factor `space`. A `kernel` on the other factor weighs the events, to that `total`."""
    factors = source.space.factors
    assert factors is not None
    total = total or source.total
    measures = source.measure.on_factors()
    measure = measures[axis] if measures and not isinstance(measures[axis], Volume) else None
    if kernel is None:
        onto = partial(_on_axis, factors, axis)
        return moved(source, space, onto, factors.stretch[axis])._with(total=total, _measure=measure)
    shared = {"space": space, "total": total, "seed": source.seed, "_measure": measure}
    if isinstance(source, InMemory):
        points = factors.split(source.events.points)
        events = _weighed(source.events._with(points=points[axis]), _nearness(kernel, points[1 - axis]), total)
        return object.__new__(InMemory)._with(events=events, count=events.count, **shared)
    samples = [] if source.kept is None else [on_factor(source.tuning[0], axis, kernel)._with(space=space)]
    return object.__new__(Streamed)._with(count=source.count, found=[(each, []) for each in samples], **shared)


def moved(source: Source, space: Space, onto: Onto, pace: float) -> Source:
    """The source with its points mapped onto `space`, where a bandwidth is `pace` times as long."""
    shared = {"space": space, "count": source.count, "total": source.total, "seed": source.seed}
    if isinstance(source, InMemory):
        return object.__new__(InMemory)._with(events=_mapped(onto, source.events), **shared)
    stream = object.__new__(Streamed)._with(found=[], **shared)
    if isinstance(source, Streamed) and source.partitions is not None:
        partitions, survey = source._live
        return stream._with(_live=(_Projected(partitions, onto), replace(survey, pilot=_mapped(onto, survey.pilot))))
    if source.kept is None:
        return stream
    old = source.tuning[0]
    finest = (old.finest > old.space.scales()[0]) * old.finest * pace
    excess = old.excess and replace(old.excess, points=onto(old.excess.points), scale=old.excess.scale * pace)
    sample = Sample(space, onto(old.points), old.table, old.effective, finest, 0.0, old.seed, excess=excess)
    return stream._with(found=[(sample, [])])


def _on_axis(factors: Factors[Space], axis: int, points: Array) -> Array:
    return factors.split(points)[axis]


def _mapped(onto: Onto, events: Events) -> Events:
    return events._with(points=onto(events.points))


def _each[T](onto: Onto, each: Callable[[Events, int], T], events: Events, index: int) -> T:
    return each(_mapped(onto, events), index)


@dataclass(frozen=True)
class _Projected(Partitions):
    partitions: Partitions
    onto: Onto

    def reduce[T](self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        return self.partitions.reduce(partial(_each, self.onto, each), add)


def on_factor(sample: Sample, axis: int, kernel: Field | None = None) -> Sample:
    """The same units, on one factor. A `kernel` on the other factor weighs them."""
    factors = sample.space.factors
    assert factors is not None
    points = factors.split(sample.points)
    near = np.ones(len(sample.points)) if kernel is None else _nearness(kernel, points[1 - axis])
    shares = sample.whole.weights[:, 0]
    effective = float(sample.effective * (shares @ near) ** 2 / (shares @ near**2))
    table = sparse.csr_array(sparse.diags_array(near) @ sample.table)[near > 0]
    finest = (sample.finest > sample.space.scales()[0]) * sample.finest * factors.stretch[axis]
    return Sample(factors.spaces[axis], points[axis][near > 0], table, effective, finest, 0.0, sample.seed)


def _nearness(kernel: Field, points: Array) -> Array:
    """From 0 to 1. Where the kernel reaches no event, all are alike."""
    values = kernel(points)
    near = values / values.max() if values.max() > 0 else np.ones(len(values))
    return np.where(near > LEAST_NEAR, near, 0)


def _weighed(events: Events, near: Array, total: float) -> Events:
    weighed = events._with(weights=events.each(events.weights) * near)[near > 0]
    return weighed._with(weights=weighed.each(weighed.weights) * (total / weighed.total))
