"""From `estimate`'s arguments to the measure that the events are relative to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.factored import projected
from orbweb.data.partitions import Partitions
from orbweb.data.source import Source
from orbweb.errors import RowsError, plural
from orbweb.exposure.covariates import Covariate, covariates_of
from orbweb.exposure.effects import Effects, Likelihood, fit_effects, table_of
from orbweb.exposure.features import features_of
from orbweb.exposure.levels import level_of
from orbweb.exposure.lifted import Lifted, on_first_factor
from orbweb.exposure.measure import Exposure
from orbweb.methods.tuning import pilot_bandwidth

UNDERSMOOTHING = 0.5  # the best bandwidth for a map has a bias as large as its noise, which would pass into the effects


class UnexposedError(RowsError):
    """Some events lie where the exposure is zero or missing."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """An exposure and covariates as they were given, before any effect is known."""

    exposure: Exposure
    covariates: list[Covariate]
    notes: list[str]

    @classmethod
    def of(cls, space: Space, exposure: Any, meaning: str | None, covariates: Any) -> Baseline:
        if space.weight:
            raise ValueError(f"{space!r} has a weight already. With an exposure or covariates, use the default one")
        if space.factors is not None and on_first_factor(space, exposure, covariates):
            own = Baseline.of(space.factors.spaces[0], exposure, meaning, covariates)
            return _OnFirst(Lifted(space, own.exposure), own.covariates, own.notes, own)
        features = features_of(space)
        terms = [] if covariates is None else covariates_of(features, covariates)
        if exposure is None:
            return cls(Exposure(space, features, None), terms, [])
        level, note = level_of(space, features, exposure, meaning)
        return cls(Exposure(space, features, level), terms, [note])

    def unexposed(self, points: Array) -> Array:
        """Which points have no exposure. One at a junction has some if any of its streets does."""
        exposure = self.exposure
        bad = exposure.level_at(points) <= 0
        if bad.any() and exposure.features:
            places, owner = exposure.features.rivals(points[bad])
            bad[bad] = np.bincount(owner, exposure.level_at(places)) <= 0
        return bad

    def screened(self, events: Events | Partitions, drop: bool) -> tuple[Events | Partitions, list[str]]:
        """The events that have some exposure, and what to say about any others."""
        if self.exposure.level is None:
            return events, []
        if isinstance(events, Events):
            kept: Events | Partitions = self._exposed(drop, events, None)
            left_out = self._left_out(events, 0) if drop else 0
        else:
            kept = _Screened(events, partial(self._exposed, drop))
            left_out = (events.reduce(self._left_out, add) or 0) if drop else 0
        return kept, [f"{left_out:,} {plural('event', left_out)} with no exposure left out"] if left_out else []

    def _left_out(self, events: Events, index: int) -> int:
        return events[self.unexposed(events.points)].count

    def _exposed(self, drop: bool, events: Events, index: int | None) -> Events:
        bad = self.unexposed(events.points) & (events.mass > 0)
        if bad.any() and not drop:
            where = "" if index is None else f"in partition {index}, "
            cause = f"{where}the exposure is zero or missing at {bad.sum():,} of the events"
            raise UnexposedError(np.flatnonzero(bad), cause, None, "To leave them out, give drop_unexposed=True")
        return events[~bad & (events.mass > 0)]

    def measure_for(self, source: Source) -> tuple[Exposure, list[str]]:
        """With the effects of any covariates estimated, and what to say about it all."""
        events = source.pilot
        exposure = self.exposure._with(space=source.space, focus=events.points).normalised()
        places, size = exposure.nodes(exposure.broad_field(), rough=True)
        for covariate in self.covariates:
            covariate.survey(places, size * exposure.weigh(places), exposure.places(events.points))
        if not sum(covariate.coding.width for covariate in self.covariates):
            return exposure, self.notes
        independent = events.total**2 / float(events.mass @ events.each(events.weights))
        if events.order is not None:
            independent = min(independent, source.tuning[0].effective)
        scale = source.space.scales()[1]  # at first, the covariates may explain all that they can
        effects = fit_effects(Likelihood(exposure, self.covariates, events, scale), self.covariates, independent)
        sample = source.relative_to(self._affected(exposure, effects)).tuning[0]
        if sample.units > 1:
            scale = max(UNDERSMOOTHING * pilot_bandwidth(sample, refine=0), sample.finest)
            likelihood = Likelihood(exposure, self.covariates, events, scale)
            effects = fit_effects(likelihood, self.covariates, independent, effects)
        names = ", ".join(covariate.name for covariate in self.covariates)
        note = f"the effects of {names} are net of what varies from place to place over {scale:.3g} or more"
        return self._affected(exposure, effects), [*self.notes, note]

    def _affected(self, exposure: Exposure, effects: Effects) -> Exposure:
        ends = np.cumsum([covariate.coding.width for covariate in self.covariates])
        parts = zip(self.covariates, np.split(effects.coefficients, ends[:-1]), strict=True)
        factors = tuple(covariate.factor(coefficients) for covariate, coefficients in parts)
        return exposure._with(effects=factors, table=table_of(self.covariates, effects)).normalised()


@dataclass(frozen=True, eq=False)
class _OnFirst(Baseline):
    """Of a product. `own` is that of its first factor, where the effects are estimated from the events of all times."""

    exposure: Lifted
    own: Baseline

    def unexposed(self, points: Array) -> Array:
        return self.own.unexposed(self.exposure.factors.split(points)[0])

    def measure_for(self, source: Source) -> tuple[Exposure, list[str]]:
        assert source.space.factors is not None
        own, notes = self.own.measure_for(projected(source, source.space.factors.spaces[0], 0))
        return Lifted(source.space, own), notes


class _Screened(Partitions):
    """Partitions that each pass through a function first."""

    def __init__(self, partitions: Partitions, screen: Callable[[Events, int], Events]) -> None:
        self.partitions = partitions
        self.screen = screen

    def reduce[T](self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        return self.partitions.reduce(partial(_each, self.screen, each), partial(_add, add))


def _each[T](
    screen: Callable[[Events, int], Events], each: Callable[[Events, int], T], events: Events, index: int
) -> T | None:
    kept = screen(events, index)
    return each(kept, index) if len(kept) else None


def _add[T](add: Callable[[T, T], T], a: T | None, b: T | None) -> T | None:
    return b if a is None else a if b is None else add(a, b)
