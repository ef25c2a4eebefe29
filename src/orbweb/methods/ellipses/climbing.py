"""Many mixtures of Gaussians at once, by EM. Each covariance is drawn toward the shape that they have in common."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array, Random, choose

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
        self._upper = np.triu_indices(self.dim)
        first, second = self._upper
        self._features = np.column_stack([np.ones(len(points)), points, points[:, first] * points[:, second]])

    def fit(self, counts: Array, size: int, trust: float, rng: Random) -> Mixtures:
        """`counts` has a row for each run, with the events at each point. Each run starts from other centres.

        `trust` is the share of the usual belief that the components have one shape.
        """
        shares = np.array([self._start(row, size, rng) for row in counts])
        before = -np.inf
        for _ in range(MOST_STEPS):
            events, means, covariances = self._moments(shares * counts[:, None], trust)
            shares, logs = self._shares(events, means, covariances)
            heights = (logs * counts).sum(axis=1)
            if heights.sum() - before < SETTLED * counts.sum():
                break
            before = heights.sum()
        # A new point misses an estimated mean and shape by more than the fitted points do.
        wider = 1 + (self.dim + 2) / (events + self.dim + SPARE_EVENTS)
        return Mixtures(events, means, covariances * wider[..., None, None], heights)

    def _start(self, counts: Array, size: int, rng: Random) -> Array:
        """Each point belongs to the nearest of some centres. Far points are likelier centres, but outliers hardly."""
        squares = np.empty((size, len(counts)))
        nearest = np.ones(len(counts))
        for index in range(size):
            centre = self.points[choose(counts * np.sqrt(nearest), 1, rng)[0]]
            squares[index] = np.square(self.points - centre).sum(axis=1)
            nearest = squares[: index + 1].min(axis=0)
        return 1.0 * (squares.argmin(axis=0) == np.arange(size)[:, None])

    def _moments(self, counts: Array, trust: float) -> tuple[Array, Array, Array]:
        dim = self.dim
        sums = (counts.reshape(-1, counts.shape[2]) @ self._features).reshape(*counts.shape[:2], -1)
        events = sums[..., 0] + LEAST_EVENTS
        means = sums[..., 1 : dim + 1] / events[..., None]
        scatter = np.empty((*events.shape, dim, dim))
        first, second = self._upper
        scatter[..., first, second] = scatter[..., second, first] = sums[..., dim + 1 :]
        scatter -= events[..., None, None] * means[..., None] * means[..., None, :]
        common = scatter.sum(axis=1, keepdims=True) / events.sum(axis=1)[:, None, None, None] + self.floor
        # The common shape is lent at a size between its own and the component's.
        belief = trust * (dim + SPARE_EVENTS)
        own = np.einsum("rkij,rkji->rk", scatter, np.broadcast_to(np.linalg.inv(common), scatter.shape)) / dim
        lent = ((own + SPARE_EVENTS) / (events + SPARE_EVENTS))[..., None, None] * common
        return events, means, (scatter + belief * lent) / (events + belief)[..., None, None] + self.floor

    def _shares(self, events: Array, means: Array, covariances: Array) -> tuple[Array, Array]:
        """Each component's share of each point, and each point's log density."""
        precision = np.linalg.inv(covariances)
        pull = np.einsum("rkij,rkj->rki", precision, means)
        level = np.log(events / events.sum(axis=1, keepdims=True))
        level -= (np.linalg.slogdet(covariances)[1] + np.einsum("rki,rki->rk", pull, means)) / 2
        first, second = self._upper
        bend = -precision[..., first, second] * np.where(first == second, 0.5, 1)
        coefficients = np.concatenate([level[..., None], pull, bend], axis=2)
        logs = (coefficients.reshape(events.size, -1) @ self._features.T).reshape(*events.shape, -1)
        top = logs.max(axis=1, keepdims=True)
        logs -= top
        shares = np.exp(np.maximum(logs, -60, out=logs), dtype=np.float32)
        total = shares.sum(axis=1, keepdims=True)
        shares /= total
        return shares, (top + np.log(total))[:, 0]
