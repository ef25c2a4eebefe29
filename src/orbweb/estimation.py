"""The entry point."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.lazy import Tasks, is_lazy
from orbweb.data.naming import Naming
from orbweb.data.partitions import Partitions
from orbweb.data.prepared import Prepared, settled
from orbweb.data.source import source_for
from orbweb.density import Density
from orbweb.errors import whole
from orbweb.exposure.setup import Baseline
from orbweb.methods.auto import Auto
from orbweb.methods.base import Method
from orbweb.methods.fitting import fitted


def estimate(
    space: Space,
    points: Any,
    method: Method = Auto(),  # noqa: B008 (methods are immutable)
    *,
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    order: Any = None,
    exposure: Any = None,
    exposure_is: Literal["total", "level"] | None = None,
    drop_unexposed: bool = False,
    covariates: Any = None,
    seed: int = 0,
) -> Density:
    """Estimate the density of events on a space.

    Args:
        space: Where the events lie, such as `Network(streets)` or `Sphere()`.
        points: The events, in the form that the space takes, or as a Dask array or DataFrame.
        method: The estimator. The default needs no tuning.
        weights: Each event's importance or severity.
        counts: How many events each row stands for, as if it were repeated.
        groups: Labels of events that are not independent. A group is held out and resampled whole.
        order: Times, dates or sequence numbers of rows that may depend on the rows before them, such as GPS
            fixes. The length of the dependence is estimated. With `groups`, each group is one track.
        exposure: What events would be proportional to if the risk were even, such as traffic or population: the
            name of a column of the space's input, one value for each of its rows or vertices, a function of
            points, or a `Density`. Zero masks a place. `Density.rate` is then the intensity over the exposure.
        exposure_is: Whether a row's value is its "total", or a "level" that holds all over it. By default a
            polygon's is a total, and any other's a level.
        drop_unexposed: Leave out and count the events where the exposure is zero or missing, which are
            otherwise an error.
        covariates: Columns of the space's input, categorical or numeric, or a dict of functions of points.
            On a network, "junction" is built in. `Density.effects` tells by how much each multiplies the risk.
        seed: Fixes the folds, so the same call gives the same result.

    Raises:
        ValueError: For bad input. A `RowsError` names the rows, and `OutOfReach` a setting that works.

    Examples:
        >>> import orbweb as ow
        >>> density = ow.estimate(ow.Circle(24), [22.5, 23.1, 23.4, 0.2, 1.7, 13.3])
        >>> bool(density.pdf([23.5]) > density.pdf([8]))
        True
    """
    if not isinstance(space, Space):
        raise ValueError(f"space must be a space such as orbweb.Sphere(), got {_name(space)}")
    if not isinstance(method, Method):
        raise ValueError(f"method must be a method such as orbweb.Heat(0.1), got {_name(method)}")
    whole(seed, "seed")
    space = settled(space, points)
    method = method.on(space)
    events, naming = events_of(space, points, weights, counts, groups, order)
    if exposure is None and (exposure_is is not None or drop_unexposed):
        raise ValueError("exposure_is and drop_unexposed go with an exposure")
    if exposure is None and covariates is None:
        source = source_for(space, events, method.needs, seed)
        return Density(space, method, fitted(source, method), source, naming)

    baseline = Baseline.of(space, exposure, exposure_is, covariates)
    events, left_out = baseline.screened(events, drop_unexposed)
    source = source_for(space, events, method.needs, seed)
    measure, notes = baseline.measure_for(source)
    source = source.relative_to(measure)
    fit = fitted(source, method)
    return Density(space, method, replace(fit, notes=[*notes, *left_out, *fit.notes]), source, naming)


def events_of(
    space: Space, points: Any, weights: Any = None, counts: Any = None, groups: Any = None, order: Any = None
) -> tuple[Events | Partitions, Naming]:
    """Checked events, and what their coordinates were called. Every row is kept, so errors can name it."""
    extras = weights, counts, groups, order
    if isinstance(points, Prepared):
        if any(extra is not None for extra in extras):
            raise ValueError("events from read_events carry their own weights, counts, groups and order")
        return points.on(space), points.naming
    naming = Naming.of(points, space, taken=extras)
    if is_lazy(points):
        return Tasks.of(space, points, *extras), naming
    if isinstance(points, Partitions | Events):
        return points, naming
    return Events.validated(np.array(space.check(points), order="C"), *extras), naming


def _name(value: Any) -> str:
    return f"the class {value.__name__} (call it)" if isinstance(value, type) else type(value).__name__
