"""Sites with far more events than their neighbours and the recording predict."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.data.sites import Places
from orbweb.errors import plural
from orbweb.frozen import Frozen

FEWEST = 9  # independent events beyond the prediction; a narrow peak needs several
SLACK = 1.5  # the factor by which a prediction from neighbours may simply be wrong
CHANCE = 1e-4  # of so high a count, even then


@dataclass(frozen=True, eq=False)
class Suspects:
    """Sites that may have an excess.

    Attributes:
        sites: Their numbers among the sites that were judged.
        usual: The independent events at a site like each, which stay in the sample.
        expected: The most that its neighbours predict for each, which an excess must stand clear of.
    """

    sites: Array
    places: Places
    usual: Array
    expected: Array

    def surplus(self, counts: Array) -> Array:
        """The share of each site's events that is an excess, given how many it has."""
        from scipy.special import gammainc

        beyond = counts - self.usual
        clear = (beyond >= FEWEST) & (gammainc(np.maximum(counts, 1), SLACK * self.expected) < CHANCE)
        return np.where(clear, beyond / np.maximum(counts, 1), 0.0)


@dataclass(frozen=True, eq=False)
class Excess(Frozen):
    """What was taken out of a sample.

    Attributes:
        points: The sites.
        shares: Each one's share of the weight of all the events.
        counts: The independent events that each share rests on.
        scale: The width of the peak that stands for each.
    """

    points: Array
    shares: Array
    counts: Array
    scale: float

    @classmethod
    def of(cls, points: Array, surplus: Array, shares: Array, counts: Array, scale: float) -> Self | None:
        """From sites with their `shares` and `counts`, of which the part `surplus` is an excess."""
        rows = np.flatnonzero(surplus)
        return cls(points[rows], (surplus * shares)[rows], (surplus * counts)[rows], scale) if len(rows) else None

    @property
    def share(self) -> float:
        return float(self.shares.sum())

    @property
    def summary(self) -> Summary:
        """The sites, with mass 1 in all."""
        return Summary(self.points, self.shares / self.share)

    def __str__(self) -> str:
        count = len(self.points)
        has = "has far more events than its" if count == 1 else "have far more events than their"
        return f"{count:,} {plural('site', count)} {has} neighbours predict ({100 * self.share:.3g}% of the weight)"
