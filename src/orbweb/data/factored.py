"""The events on a product, as events on one of its factors."""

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
from orbweb.data.partitions import Partitions, T
from orbweb.data.sample import Sample
from orbweb.data.source import InMemory, Source, Streamed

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
    shared = {"space": space, "total": total, "seed": source.seed, "_measure": measure}
    if isinstance(source, InMemory):
        events = _on_axis(factors, axis, source.events)
        if kernel is not None:
            events = _weighed(events, _nearness(kernel, factors.split(source.events.points)[1 - axis]), total)
        return object.__new__(InMemory)._with(events=events, count=events.count, **shared)
    stream = object.__new__(Streamed)._with(count=source.count, **shared)
    if kernel is None and isinstance(source, Streamed) and source.partitions is not None:
        partitions, survey = source._live
        pilot = _on_axis(factors, axis, survey.pilot)
        return stream._with(found=[], _live=(_Projected(partitions, factors, axis), replace(survey, pilot=pilot)))
    return stream._with(
        found=[] if source.kept is None else [(on_factor(source.tuning[0], axis, kernel)._with(space=space), [])]
    )


def _on_axis(factors: Factors[Space], axis: int, events: Events) -> Events:
    return events._with(points=factors.split(events.points)[axis])


def _each(factors: Factors[Space], axis: int, each: Callable[[Events, int], T], events: Events, index: int) -> T:
    return each(_on_axis(factors, axis, events), index)


@dataclass(frozen=True)
class _Projected(Partitions):
    partitions: Partitions
    factors: Factors[Space]
    axis: int

    def reduce(self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        return self.partitions.reduce(partial(_each, self.factors, self.axis, each), add)


def on_factor(sample: Sample, axis: int, kernel: Field | None = None) -> Sample:
    """The same units, on one factor. A `kernel` on the other factor weighs them."""
    factors = sample.space.factors
    assert factors is not None
    points = factors.split(sample.points)
    near = np.ones(len(sample.points)) if kernel is None else _nearness(kernel, points[1 - axis])
    shares = sample.whole.weights[:, 0]
    effective = sample.effective * (shares @ near) ** 2 / (shares @ near**2)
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
