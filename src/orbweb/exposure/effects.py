"""The effects of covariates, net of whatever varies smoothly from place to place.

Each covariate z is taken less its mean z̄ under a kernel, weighted by w = e · exp(β·z). The effects β are those
at which z − z̄ is as large at the events as the fitted intensity expects. As in Speckman's partial smoothing, an
error in the smooth part then hardly moves them.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from orbweb.arrays import Array, blocks
from orbweb.core.fields import Summary
from orbweb.data.events import Events
from orbweb.exposure.covariates import Covariate, effect_of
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
LEAST_KNOWN = 0.1  # of the information, which the doubt at junctions is never taken to exceed
NOISE = 1e-9  # of the greatest smoothed weight, below which a place is taken to be masked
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
        field = self.space.smooth(Summary(events.points, np.array(self.mass)), self.g, rough=True)
        self.nodes, size = exposure.nodes(field, rough=True)
        self.smoothed = field(self.nodes.points)
        self.node_mass = size * exposure.weigh(self.nodes)
        self.node_columns = np.hstack([covariate.columns(self.nodes) for covariate in covariates])
        self.owner: Array
        points, self.owner = (
            exposure.features.rivals(events.points) if exposure.features else (events.points, np.arange(len(events)))
        )
        rivals = exposure.places(points)
        self.rival_weight = exposure.weigh(rivals)
        self.rival_columns = np.hstack([covariate.columns(rivals) for covariate in covariates])

    def _local(self, weight: Array) -> tuple[Array, Array]:
        """The smoothed weight, and the covariates' local means: at the events, and then at the nodes."""
        least = self.node_columns.min(axis=0)  # smoothing keeps only what is above zero, so columns are lifted there
        masses = weight[:, None] * np.column_stack([np.ones(len(weight)), self.node_columns - least])
        parts = (Summary(self.nodes.points, masses[:, own]) for own in blocks(masses.shape[1], COLUMNS_AT_ONCE))
        fields = (self.space.smooth(part, self.g, rough=True) for part in parts)
        around = np.hstack([np.vstack([field.at(self.events.points), field.at(self.nodes.points)]) for field in fields])
        total = np.maximum(around[:, 0], NOISE * around[:, 0].max())
        return total, np.clip(around[:, 1:] / total[:, None] + least, least, self.node_columns.max(axis=0))

    def slopes(self, coefficients: Array) -> tuple[Array, Array]:
        """Each event's score, and the information in all of them."""
        count = len(self.events)
        weight = self.node_mass * effect_of(self.node_columns, coefficients)
        total, local = self._local(weight)
        expected = weight * self.smoothed / total[count:]
        residuals = self.node_columns - local[count:]
        known = residuals.T @ (residuals * expected[:, None])

        chance = self.rival_weight * effect_of(self.rival_columns, coefficients)
        chance /= np.maximum(np.bincount(self.owner, chance), 1e-300)[self.owner]
        own = np.column_stack([np.bincount(self.owner, chance * z) for z in self.rival_columns.T])
        doubt = self.rival_columns - own[self.owner]  # which arm of a junction an event belongs to is not known
        lost = doubt.T @ (doubt * (chance * self.mass[self.owner])[:, None])
        scores = own - local[:count] - expected @ residuals / self.events.total
        return scores, _positive(known - lost, LEAST_KNOWN * known)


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
    """What a unit of weight counts for, by how much more the groups' scores vary than independent events' would."""
    if events.groups is None:
        return np.inf
    group = np.unique(events.groups, return_inverse=True)[1]
    centred = scores - events.mass @ scores / events.total
    sums = np.column_stack([np.bincount(group, events.mass * z) for z in centred.T])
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
