"""Many mixtures of Gaussians at once, by EM. Each covariance is drawn toward the shape that they have in common."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose
from orbweb.methods.ellipses.quadratics import AT_ONCE, FEWEST_ROWS, coefficients, exponentials, monomials

MOST_STEPS = 60
SETTLED = 3e-4  # nats for each event: a step that gains less is the last
SPARE_EVENTS = 2  # beyond the dimension: how many events' worth of belief the common shape has
LEAST_EVENTS = 0.05  # that a component keeps, so that none is ever empty


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Arrays whose first axis is the run, and whose second is the component."""

    events: Array
    means: Array
    covariances: Array
    heights: Array  # each run's log likelihood


class Table:
    """Points with a covariance near the identity, and the products of their coordinates."""

    def __init__(self, points: Array, floor: Array) -> None:
        self.points = points
        self.floor = floor  # a covariance that every component has at least
        self.dim = points.shape[1]
        self._features = monomials(points)

    def fit(self, counts: Array, size: int, trust: float, rng: Random) -> Mixtures:
        """`counts` has a row for each run, with the events at each point. Each run starts from other centres.

        `trust` is the share of the usual belief that the components have one shape.
        """
        sums = np.array([self._start(row, size, rng) for row in counts])
        before = -np.inf
        for _ in range(MOST_STEPS):
            events, means, covariances = self._moments(sums, trust)
            shares = events / events.sum(axis=1, keepdims=True)
            sums, heights = self._expected(coefficients(shares, means, covariances), counts)
            if heights.sum() - before < SETTLED * counts.sum():
                break
            before = heights.sum()
        # A new point misses an estimated mean and shape by more than the fitted points do.
        wider = 1 + (self.dim + 2) / (events + self.dim + SPARE_EVENTS)
        return Mixtures(events, means, covariances * wider[..., None, None], heights)

    def _start(self, counts: Array, size: int, rng: Random) -> Array:
        """Each point belongs to the nearest of some centres. Far points are likelier centres, but outliers hardly."""
        nearest = np.ones(len(counts))
        owner = np.zeros(len(counts), int)
        for index in range(size):
            gaps = self.points - self.points[choose(counts * np.sqrt(nearest), 1, rng)[0]]
            squares = np.einsum("ij,ij->i", gaps, gaps)
            owner[squares < nearest] = index
            nearest = np.minimum(nearest, squares) if index else squares
        return (counts * (owner == np.arange(size)[:, None])) @ self._features

    def _moments(self, sums: Array, trust: float) -> tuple[Array, Array, Array]:
        """From each component's sums of the monomials."""
        dim = self.dim
        events = sums[..., 0] + LEAST_EVENTS
        means = sums[..., 1 : dim + 1] / events[..., None]
        scatter = np.empty((*events.shape, dim, dim))
        first, second = np.triu_indices(dim)
        scatter[..., first, second] = scatter[..., second, first] = sums[..., dim + 1 :]
        scatter -= events[..., None, None] * means[..., None] * means[..., None, :]
        common = scatter.sum(axis=1, keepdims=True) / events.sum(axis=1)[:, None, None, None] + self.floor
        # The common shape is lent at a size between its own and the component's.
        belief = trust * (dim + SPARE_EVENTS)
        own = np.einsum("rkij,rkji->rk", scatter, np.broadcast_to(np.linalg.inv(common), scatter.shape)) / dim
        lent = ((own + SPARE_EVENTS) / (events + SPARE_EVENTS))[..., None, None] * common
        return events, means, (scatter + belief * lent) / (events + belief)[..., None, None] + self.floor

    def _expected(self, terms: Array, counts: Array) -> tuple[Array, Array]:
        """Each component's sums of the monomials over its shares of the points, and each run's log likelihood."""
        runs, size, width = terms.shape
        sums = np.zeros((runs * size, width))
        heights = np.zeros(runs)
        for rows in blocks(len(self.points), max(AT_ONCE / (runs * size), FEWEST_ROWS)):
            features = self._features[rows]
            top, ratios = exponentials((terms.reshape(-1, width) @ features.T).reshape(runs, size, -1))
            total = ratios.sum(axis=1)
            heights += ((top + np.log(total)) * counts[:, rows]).sum(axis=1)
            ratios *= (counts[:, rows] / total).astype(np.float32)[:, None]
            sums += ratios.reshape(len(sums), -1).astype(float) @ features
        return sums.reshape(terms.shape), heights
