"""The effects of covariates, net of whatever varies smoothly from place to place.

With the smooth part profiled out, each event is compared with the exposure under a kernel around it. The
log likelihood is Σ log w(x) − log (K w)(x) over the events x, for the weight w = e · exp(β·z).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from orbweb.arrays import Array, blocks, gathered
from orbweb.core.fields import Summary
from orbweb.data.events import Events
from orbweb.exposure.covariates import Covariate
from orbweb.exposure.measure import Exposure
from orbweb.filters import heat
from orbweb.progress import report

if TYPE_CHECKING:
    from pandas import DataFrame

PRIOR = 2.0  # the deviation of a log effect: a fiftyfold ratio between two classes is about the most that is seen
PRIOR_CLASSES = 1.0  # how many classes' worth of belief that has, when many classes show a narrower spread
CLASS_PRIOR = 1.0  # where that spread starts from
STEPS, SETTLED = 25, 1e-3  # of Newton's method, which stops when a step gains less, in nats
LONGEST_STEP = 1.5  # in a log effect, beyond which the quadratic model is not trusted
COLUMNS_AT_ONCE = 12
LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Effects:
    coefficients: Array
    covariance: Array


class Likelihood:
    """For some events, under a kernel of one scale."""

    def __init__(self, exposure: Exposure, covariates: list[Covariate], events: Events, scale: float) -> None:
        self.space = exposure.space
        self.g = heat(scale)
        self.events = events
        self.mass = events.mass
        self.nodes, size = exposure.nodes(self.space.smooth(events.summary(events.total), self.g, rough=True))
        self.node_mass = size * exposure.weigh(self.nodes)
        self.node_columns = np.hstack([covariate.columns(self.nodes) for covariate in covariates])
        self.owner: Array
        points, self.owner = (
            exposure.features.rivals(events.points) if exposure.features else (events.points, np.arange(len(events)))
        )
        rivals = exposure.places(points)
        self.rival_weight = exposure.weigh(rivals)
        self.rival_columns = np.hstack([covariate.columns(rivals) for covariate in covariates])

    def _around_events(self, masses: Array) -> Array:
        parts = (Summary(self.nodes.points, masses[:, own]) for own in blocks(masses.shape[1], COLUMNS_AT_ONCE))
        return np.hstack([self.space.smooth(part, self.g, rough=True).at(self.events.points) for part in parts])

    def slopes(self, coefficients: Array) -> tuple[Array, Array]:
        """Each event's score, and the information in all of them."""
        weight = self.node_mass * np.exp(self.node_columns @ coefficients)
        # Smoothing keeps only what is above zero, so each column is lifted there.
        least = self.node_columns.min(axis=0)
        around = self._around_events(weight[:, None] * np.column_stack([weight**0, self.node_columns - least]))
        total = np.maximum(around[:, 0], 1e-9 * around[:, 0].max())
        local = np.clip(around[:, 1:] / total[:, None] + least, least, self.node_columns.max(axis=0))
        expected = self.space.smooth(Summary(self.events.points, self.mass / total), self.g, rough=True)
        squares = self.node_columns.T @ (self.node_columns * (weight * expected(self.nodes.points))[:, None])

        chance = self.rival_weight * np.exp(self.rival_columns @ coefficients)
        chance /= np.maximum(np.bincount(self.owner, chance), 1e-300)[self.owner]
        own = np.column_stack([np.bincount(self.owner, chance * z) for z in self.rival_columns.T])
        doubt = self.rival_columns - own[self.owner]  # which arm of a junction an event belongs to is not known
        lost = doubt.T @ (doubt * (chance * self.mass[self.owner])[:, None])
        known = squares - local.T @ (local * self.mass[:, None])
        return own - local, _positive(known - lost, 0.1 * known)


def _positive(matrix: Array, least: Array) -> Array:
    """`matrix`, raised where it falls below `least`, which is itself raised to zero."""

    def clipped(x: Array) -> Array:
        values, vectors = np.linalg.eigh(x)
        return vectors * np.maximum(values, 0) @ vectors.T

    return clipped(least) + clipped(matrix - least)


def fit_effects(
    likelihood: Likelihood, covariates: list[Covariate], independent: float, start: Effects | None = None
) -> Effects:
    """The posterior's peak and spread. The events count as `independent` ones of equal weight."""
    events = likelihood.events
    owner = np.repeat(np.arange(len(covariates)), [covariate.coding.width for covariate in covariates])
    pooled = np.array([covariate.coding.pooled for covariate in covariates])[owner]
    variance = np.where(pooled, CLASS_PRIOR, PRIOR) ** 2
    coefficients = start.coefficients if start else np.zeros(len(owner))
    for _ in range(STEPS):
        report("estimating the effects of the covariates")
        scores, information = likelihood.slopes(coefficients)
        worth = min(independent / events.total, _worth(events, scores, information))
        gradient = worth * (likelihood.mass @ scores) - coefficients / variance
        covariance = np.linalg.inv(worth * information + np.diag(1 / variance))
        step = covariance @ gradient
        coefficients = coefficients + step * min(1, LONGEST_STEP / max(np.abs(step).max(), 1e-300))
        if step @ gradient < SETTLED:
            break
        squares = np.bincount(owner, coefficients**2 + covariance.diagonal())
        spread = (squares + PRIOR_CLASSES * CLASS_PRIOR**2) / (np.bincount(owner) + PRIOR_CLASSES)
        variance = np.where(pooled, spread[owner], variance)
    return Effects(coefficients, covariance)


def _worth(events: Events, scores: Array, information: Array) -> float:
    """What a unit of weight counts for, if scores vary more than independent events' would. Equal places are one."""
    unit = gathered(events.points)[1] if events.groups is None else np.unique(events.groups, return_inverse=True)[1]
    sums = np.column_stack(
        [np.bincount(unit, events.mass * z) for z in (scores - events.mass @ scores / events.total).T]
    )
    return float(np.trace(information) / max(np.square(sums).sum(), 1e-300))


def table_of(covariates: list[Covariate], effects: Effects) -> "DataFrame":
    """A row for each term: the ratio for one unit of a number, or of a class to the first of its covariate."""
    import pandas as pd

    margins = ndtri(0.5 + LEVEL / 2) * np.sqrt(effects.covariance.diagonal())
    rows = {}
    first = 0
    for covariate in covariates:
        for name, column, unit in covariate.coding.terms(covariate.name):
            log = 0.0 if column is None else effects.coefficients[first + column]
            margin = 0.0 if column is None else margins[first + column]
            with np.errstate(over="ignore"):
                rows[name] = np.exp(np.array([log, log - margin, log + margin]) / unit)
        first += covariate.coding.width
    return pd.DataFrame.from_dict(rows, orient="index", columns=["ratio", "low", "high"]).rename_axis("term")
