"""A comparison's layers. Each is a function of one label's log odds against some others."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from orbweb.answers.layers import Bounds, Layer, Scale
from orbweb.answers.outlined import Outlined
from orbweb.arrays import Array
from orbweb.comparison.odds import Odds
from orbweb.core.cells import Cells
from orbweb.core.fields import Field

if TYPE_CHECKING:
    from pandas import DataFrame


class Contrasts:
    """The fit, at the points where it was last read, since every layer reads it at the same ones."""

    def __init__(self, odds: Odds, totals: Array) -> None:
        self.odds = odds
        self.totals = totals
        self._last: tuple[Array, Array, Array] | None = None

    def at(self, points: Array) -> tuple[Array, Array]:
        """Each label's log intensity, up to a shared term, and its variance."""
        last = self._last
        if last is None or not np.array_equal(last[0], points):
            log, variance = self.odds.at(points)
            last = self._last = points.copy(), log + np.log(self.totals), variance
        return last[1], last[2]

    def between(self, points: Array, label: int, others: list[int]) -> tuple[Array, Array]:
        """The log odds that an event has one label and not one of some others, and its standard error."""
        log, variance = self.at(points)
        rest = special.logsumexp(log[:, others], axis=1)
        shares = np.exp(log[:, others] - rest[:, None])
        return log[:, label] - rest, np.sqrt(variance[:, label] + (shares**2 * variance[:, others]).sum(axis=1))


class Contrast(Layer):
    """The probability of a label, among itself and the `others`."""

    scale = Scale.SHARE

    def __init__(self, noun: str, contrasts: Contrasts, label: int, others: list[int]) -> None:
        self.noun = noun
        self.contrasts = contrasts
        self.label = label
        self.others = others

    def _value(self, log_odds: Array) -> Array:
        return special.expit(log_odds)

    def at(self, points: Array) -> Array:
        return self._value(self.contrasts.between(points, self.label, self.others)[0])

    def interval(self, points: Array, level: float) -> Bounds:
        log_odds, error = self.contrasts.between(points, self.label, self.others)
        margin = special.ndtri(0.5 + level / 2) * error
        return self._value(log_odds - margin), self._value(log_odds + margin)

    def bounds(self, cells: Cells, level: float) -> Bounds:
        return self.interval(cells.centres(), level)


class Risk(Contrast, Outlined):
    """A label's density over that of the `others`. `find` searches for its significant areas."""

    scale = Scale.RATIO

    def __init__(
        self,
        noun: str,
        contrasts: Contrasts,
        label: int,
        others: list[int],
        find: "Callable[[], tuple[DataFrame, Callable[[Array], Array]]]",
    ) -> None:
        super().__init__(noun, contrasts, label, others)
        self._find = find

    def _value(self, log_odds: Array) -> Array:
        totals = self.contrasts.totals
        return np.exp(log_odds) * (totals[self.others].sum() / totals[self.label])

    @cached_property
    def _found(self) -> "tuple[DataFrame, Callable[[Array], Array]]":
        return self._find()

    def areas(self) -> "DataFrame":
        return self._found[0].copy()

    def sides(self, points: Array) -> Array:
        return self._found[1](points)


class Pooled(Layer):
    """The density of all the events, which shows where the other layers rest on any."""

    noun = "density"
    per_measure = True

    def __init__(self, field: Field) -> None:
        self.field = field

    def at(self, points: Array) -> Array:
        return self.field(points)
