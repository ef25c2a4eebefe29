"""The fitted model: each label's share of the events, corrected at one scale after another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.comparison.smoothers import Smoother
from orbweb.core.fields import Field

MOST_VALUES = 2e6  # points times labels that are evaluated at once
CAUTION = 3.0  # times the posterior variance, at a scale with structure; in simulations, that covers the bias too


class Balance:
    """Observed and expected events under a kernel at some places, with the labels along the first axis.

    Labels are corrected one after another, each against all the rest. Raising one lowers what the rest expect.
    """

    def __init__(self, observed: Array, expected: Array) -> None:
        self._observed = observed
        self._expected = expected
        self._all_observed = observed.sum(axis=0)
        self._all_expected = expected.sum(axis=0)
        self._lowered = np.ones(observed.shape[1:])

    def sides(self, label: int) -> tuple[Array, Array, Array, Array]:
        """What a label has and expects, and then what the rest do. It must not have been corrected yet."""
        observed = self._observed[label]
        expected = self._expected[label] * self._lowered
        return observed, expected, self._all_observed - observed, np.maximum(self._all_expected - expected, 0)

    def correct(self, label: int, prior: float) -> Array:
        """Returns the log of the factor on the label's odds."""
        sides = self.sides(label)
        factor = odds_factor(sides, prior)
        self._lowered /= 1 + sides[1] / np.maximum(self._all_expected, 1e-300) * (factor - 1)
        return np.log(factor)


def odds_factor(sides: tuple[Array, ...], prior: float) -> Array:
    """Each side's rate is the mean of a gamma posterior, whose prior is worth so many events."""
    observed, expected, rest_observed, rest_expected = sides
    return (observed + prior) * (rest_expected + prior) / ((expected + prior) * (rest_observed + prior))


@dataclass(frozen=True, eq=False)
class Pass:
    """One correction of some labels.

    Attributes:
        expected: At each site, each label's mass as the fit before it predicted.
        labels, priors: In the order in which they are corrected.
    """

    expected: Array
    labels: Array
    priors: Array


@dataclass(frozen=True, eq=False)
class Rung:
    """The passes at one scale.

    Attributes:
        scale: The heat kernel's bandwidth.
        height: What one independent event typically adds to a smoothed mass. Over it, masses count events.
    """

    scale: float
    height: float
    passes: list[Pass]


class Corrections(Field):
    """A column for each label with the sum of its corrections, and then one for each with their standard error.

    Args:
        smoother: Applies the kernels.
        points, masses: The sites, and each label's mass at each.
        rungs: From the coarsest scale down.
    """

    def __init__(self, smoother: Smoother, points: Array, masses: Array, rungs: list[Rung]) -> None:
        self.smoother = smoother
        self.points = points
        self.masses = masses
        self.rungs = rungs
        self.scale = rungs[-1].scale

    @cached_property
    def _fields(self) -> list[Field]:
        fields = []
        for rung in self.rungs:
            columns = np.hstack([self.masses, *(each.expected for each in rung.passes)])
            fields.append(self.smoother.heat(rung.scale)(self.points, columns / rung.height))
        return fields

    def at(self, points: Array, column: Array | None = None) -> Array:
        labels = self.masses.shape[1]
        log = np.zeros((labels, len(points)))
        variance = np.zeros((labels, len(points)))
        for rows in blocks(len(points), MOST_VALUES / labels):
            for rung, field in zip(self.rungs, self._fields, strict=True):
                observed, *expected = np.split(field.at(points[rows]).T, len(rung.passes) + 1)
                spread = np.zeros(labels)  # the variance of each label's log odds at this scale, before any events
                for own, each in zip(expected, rung.passes, strict=True):
                    balance = Balance(observed, own)
                    for label, prior in zip(each.labels, each.priors, strict=True):
                        log[label, rows] += balance.correct(label, prior)
                        spread[label] += 1 / prior
                events = (observed + expected[-1]) / 2
                caution = np.ones((labels, 1))
                for again in rung.passes[1:]:  # these labels differ at this scale
                    caution[again.labels] = CAUTION
                for side in events, events.sum(axis=0) - events:
                    variance[:, rows] += caution * spread[:, None] / (1 + spread[:, None] * side)
        values = np.vstack([log, np.sqrt(variance)]).T
        return values if column is None else values[np.arange(len(points)), column]


@dataclass(frozen=True, eq=False)
class Odds:
    """Each label's log density, up to a function of place that they all share.

    Attributes:
        corrections: A field with the columns of `Corrections`.
        structure: The factor on each label's corrections: from 0, where chance explains them, to 1.
        offsets: For each label, what gives its density the mass 1.
        pooled: The density of all the events, at a scale at which single ones hardly show.
    """

    corrections: Field
    structure: Array
    offsets: Array
    pooled: Field

    def at(self, points: Array) -> tuple[Array, Array]:
        """The log densities and their variances, with a column for each label."""
        log, error = np.hsplit(self.corrections.at(points), 2)
        withheld = (1 - self.structure) * log
        known = error.any(axis=1, keepdims=True)  # beyond its grid a field is zero, and nothing is known
        variance = np.square(error) + np.square(withheld)
        return np.where(known, log - withheld + self.offsets, 0), np.where(known, variance, np.inf)
