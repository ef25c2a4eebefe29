"""Events arranged for tuning: as independent units that can be held out or resampled."""

from functools import cached_property

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.core.fields import Summary
from orbweb.core.measure import Measure, Volume
from orbweb.core.space import Space
from orbweb.data.excess import Excess
from orbweb.frozen import Frozen

MOST_HELD = 50_000  # points; scales are compared on the same ones, so more would hardly move the choice
SIGNS = 12  # columns of random signs behind a variance


class Replicates(Summary):
    """Versions of the sample, each with mass 1 and made from `share` of it."""

    def __init__(self, points: Array, weights: Array, share: float = 1.0) -> None:
        super().__init__(points, weights / weights.sum(axis=0))
        self.share = share


class Sample(Frozen):
    """`table[site, unit]` is the weight of a unit at a site. Units are in random order.

    `points` are spread over their cells if the data are rounded or geocoded, and `exact` holds them as given.
    Neither holds the `excess`, which `estimate` adds to whatever a method makes of the rest.
    `effective` is the number of equally weighted independent events that would be as informative.
    No method should go below the scale `finest`, and one that undoes its own blur not below `sharpest`.
    A method estimates the density relative to the `measure`.
    """

    def __init__(
        self,
        space: Space,
        points: Array,
        table: Sparse,
        effective: float,
        finest: float,
        sharpest: float,
        seed: int,
        *,
        exact: Summary | None = None,
        excess: Excess | None = None,
    ) -> None:
        self.space = space
        self.points = points
        self.table = sparse.csr_array(table / table.sum())
        self.effective = effective
        self.finest = max(finest, space.scales()[0])
        self.sharpest = sharpest
        self.seed = seed
        self.given = exact
        self.excess = excess
        self.measure: Measure = Volume(space)

    @property
    def units(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def whole(self) -> Replicates:
        return Replicates(self.points, self.table.sum(axis=1))

    @property
    def with_excess(self) -> Summary:
        """All the events, with mass 1."""
        if self.excess is None:
            return self.whole
        rest = Summary(self.points, self.whole.weights * (1 - self.excess.share))
        return rest + Summary(self.excess.points, self.excess.shares)

    @property
    def exact(self) -> Summary:
        return self.whole if self.given is None else self.given

    @cached_property
    def _folds(self) -> Array:
        # More folds steady a small sample's choices, and cost little where grids are small.
        small = len(self.points) <= (2000 if self.space.dim == 1 else 200) and self.space.grids.fewest < 1000
        count = min(self.units, (15 if self.space.dim == 1 else 8) if small else 5)
        return self.table @ np.eye(count)[np.arange(self.units) % count]

    @cached_property
    def training(self) -> Replicates:
        """The sample less one fold in each column."""
        count = self._folds.shape[1]
        return Replicates(self.points, self._folds @ (1 - np.eye(count)), 1 - 1 / count)

    @cached_property
    def held(self) -> tuple[Array, Array, Array]:
        """Each held-out point, its fold and its weight. Of very many, an even selection by weight."""
        site, fold = np.nonzero(self._folds)
        weights = self._folds[site, fold]
        if len(site) > MOST_HELD:
            marks = (np.arange(MOST_HELD) + 0.5) / MOST_HELD * weights.sum()
            rows, counts = np.unique(np.searchsorted(np.cumsum(weights), marks), return_counts=True)
            return self.points[site[rows]], fold[rows], counts / MOST_HELD
        return self.points[site], fold, weights

    @cached_property
    def signs(self) -> Summary:
        """Centred columns with one random sign for each unit. The mean square of any filter of them is its variance."""
        weights = self.table @ np.random.default_rng(self.seed + 1).choice([-1.0, 1.0], (self.units, SIGNS))
        return Summary(self.points, weights - self.whole.weights * weights.sum(axis=0))

    def resampled(self, columns: slice) -> Replicates:
        """Some replicates of Rubin's Bayesian bootstrap, in which each unit gets an exponential weight."""
        draws = [
            np.random.default_rng([self.seed, c]).exponential(size=self.units)
            for c in range(columns.start, columns.stop)
        ]
        return Replicates(self.points, self.table @ np.column_stack(draws))

    def batches(self, count: int, columns: slice) -> Summary:
        """Some of `count` batches into which the units are dealt, at only the sites that have weight in them."""
        units = np.arange(self.units)
        dealt = sparse.csr_array((np.ones(self.units), (units, units % count)))[:, columns]
        table = self.table @ dealt
        sites = np.flatnonzero(np.diff(table.indptr))
        return Summary(self.points[sites], table[sites].toarray())

    @cached_property
    def heat_scores(self) -> dict[float, Array]:
        """The held-out densities under the heat kernels that were tried, which several methods share."""
        return {}
