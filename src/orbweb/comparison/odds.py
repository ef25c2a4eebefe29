"""The fitted model: each label's share of the events, corrected at one scale after another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.comparison.smoothers import Smoother
from orbweb.core.fields import Field

MOST_VALUES = 2e6  # points times labels that are evaluated at once


def correction(observed: Array, expected: Array, prior: float) -> Array:
    """The log of the factor on each label's share: the mean of a gamma posterior for a Poisson rate."""
    return np.log((observed + prior) / (expected + prior))


@dataclass(frozen=True, eq=False)
class Rung:
    """The corrections at one scale. Amounts are in events under the kernel, once they are divided by `height`.

    Attributes:
        scale: The heat kernel's bandwidth.
        height: What one independent event adds to a smoothed mass, typically.
        expected: At each site, for each correction and label, the mass that the fit before it predicted.
        priors: For each correction, the events that are added to both the observed and the expected ones.
        doubt: Likewise, for the error that remains at this scale.
    """

    scale: float
    height: float
    expected: Array
    priors: Array
    doubt: float


class Corrections(Field):
    """A column for each label with the sum of its corrections, and then one for each with the log of its variance.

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
            columns = np.hstack([self.masses, rung.expected.reshape(len(self.points), -1)])
            fields.append(self.smoother.heat(rung.scale)(self.points, columns / rung.height))
        return fields

    def at(self, points: Array, column: Array | None = None) -> Array:
        labels = self.masses.shape[1]
        log = np.zeros((len(points), labels))
        variance = np.zeros((len(points), labels))
        for rows in blocks(len(points), MOST_VALUES / labels):
            for rung, field in zip(self.rungs, self._fields, strict=True):
                observed, *expected = np.hsplit(field.at(points[rows]), len(rung.priors) + 1)
                for each, prior in zip(expected, rung.priors, strict=True):
                    log[rows] += correction(observed, each, prior)
                variance[rows] += 1 / ((observed + expected[-1]) / 2 + rung.doubt)
        values = np.hstack([log, np.log(variance)])
        return values if column is None else values[np.arange(len(points)), column]


@dataclass(frozen=True, eq=False)
class Odds:
    """Each label's log density, up to a function of place that they all share.

    Attributes:
        corrections: A field with the columns of `Corrections`.
        structure: The factor on all corrections: from 0, where chance explains them, to 1.
        offsets: For each label, what gives its density the mass 1.
        scale: The finest that the fit needed, or at which the events themselves can be shown.
    """

    corrections: Field
    structure: float
    offsets: Array
    scale: float

    def at(self, points: Array) -> tuple[Array, Array]:
        """The log densities and their variances, with a column for each label."""
        log, log_variance = np.hsplit(self.corrections.at(points), 2)
        return self.structure * log + self.offsets, np.exp(log_variance)
