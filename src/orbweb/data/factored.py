"""The events on a product, as events on one of its factors."""

import numpy as np
from scipy import sparse

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.core.space import Space
from orbweb.data.events import Events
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
    if isinstance(source, InMemory):
        points = factors.split(source.events.points)
        events = source.events._with(points=points[axis])
        if kernel is not None:
            events = _weighed(events, _nearness(kernel, points[1 - axis]), total)
        return object.__new__(InMemory)._with(
            space=space, events=events, count=events.count, total=total, seed=source.seed
        )
    found = [] if source.kept is None else [(on_factor(source.tuning[0], axis, kernel)._with(space=space), [])]
    return object.__new__(Streamed)._with(space=space, found=found, count=source.count, total=total, seed=source.seed)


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
