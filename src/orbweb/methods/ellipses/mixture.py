"""The mean of several mixtures of Gaussians with full covariances."""

from functools import cached_property, partial

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.calculus.threads import parallel
from orbweb.core.fields import Field
from orbweb.data.sample import Replicates, Sample
from orbweb.methods.base import Recipe
from orbweb.methods.ellipses.climbing import Mixtures, Table
from orbweb.methods.ellipses.fields import Columns, Gaussians
from orbweb.methods.members import TRUSTED, Member
from orbweb.progress import report

MOST_COLUMNS = 30  # above, a covariance has more entries than most tables have rows
MOST_ROWS = 6000  # that a mixture is fitted to; with more, its shape limits it and not its noise
SIZES = 1, 2, 3, 4, 6, 9, 14, 21, 32
EVENTS_PER_ENTRY = 1.0  # that a component needs on average, for each entry of its mean and covariance
TRIAL_RUNS, FINAL_RUNS = 3, 12  # whose mean is taken, since each ends at another local peak
RUNS_AT_ONCE = 2e7  # runs × components × rows
ROUNDED = 0.5  # of the finest scale; values were already spread over their cells, which widened them too
DISTRUST = 0.02  # of the usual belief in a common shape, for members that suit clusters of unlike shapes
DISTRUSTED = 4  # the most components that those have
SURVEYED = 1500  # rows from which the common shape is judged


class Ellipses:
    """A sample, made ready for mixtures of any size."""

    def __init__(self, sample: Sample, most_rows: int = MOST_ROWS) -> None:
        self.sample = sample
        weights = sample.whole.weights[:, 0]
        self.rows = np.arange(len(weights))
        self.factors = np.ones(len(weights))
        if len(weights) > most_rows:
            order = np.random.default_rng(0).permutation(len(weights))
            marks = np.searchsorted(np.cumsum(weights[order]), (np.arange(most_rows) + 0.5) / most_rows)
            self.rows, counts = np.unique(order[marks], return_counts=True)
            self.factors = counts / most_rows / weights[self.rows]
        self.events = min(sample.effective, most_rows)
        self.stretch = np.broadcast_to(sample.space.window.lengths(1.0), int(sample.space.dim))
        points = sample.points[self.rows]
        own = weights[self.rows] * self.factors
        self.centre = own @ points / own.sum()
        floor = np.diag(np.square(ROUNDED * sample.finest * self.stretch))
        self.root = np.linalg.cholesky(np.cov(points.T, aweights=own, bias=True) + floor)
        inverse = np.linalg.inv(self.root)
        self.table = Table((points - self.centre) @ inverse.T, inverse @ floor @ inverse.T)

    @property
    def sizes(self) -> list[int]:
        dim = self.table.dim
        return [size for size in SIZES if size == 1 or size * EVENTS_PER_ENTRY * dim * (dim + 3) / 2 <= self.events]

    def mixtures(self, weights: Array, share: float, size: int, runs: int, trust: float = 1.0) -> Mixtures:
        """Some runs for one column of weights, in the table's coordinates."""
        counts = weights[self.rows] * self.factors
        counts *= share * self.events / counts.sum()
        rng = np.random.default_rng(size)
        count = runs if size > 1 else 1
        groups = blocks(count, RUNS_AT_ONCE / size / len(counts))
        parts = [self.table.fit(np.tile(counts, (own.stop - own.start, 1)), size, trust, rng) for own in groups]
        return Mixtures(
            *(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True))
        )

    def field(self, mixtures: Mixtures) -> Gaussians:
        dim = self.table.dim
        shares = mixtures.events.ravel() / mixtures.events.sum()
        roots = self.root @ np.linalg.cholesky(mixtures.covariances.reshape(-1, dim, dim))
        widths = np.linalg.svd(roots / self.stretch[:, None], compute_uv=False)[:, -1]
        means = mixtures.means.reshape(-1, dim) @ self.root.T + self.centre
        return Gaussians(shares, means, roots, float(np.exp(shares @ np.log(widths))) / 2)

    @cached_property
    def covariances(self) -> tuple[Array, Array]:
        """The shares and covariances, over the stretch, of the mixture that Schwarz's criterion prefers."""
        dim = self.table.dim
        best, score = None, -np.inf
        for size in self.sizes[: SIZES.index(9) + 1]:
            mixtures = self.mixtures(self.sample.whole.weights[:, 0], 1, size, 2)
            own = mixtures.heights.max() - size * (dim + 1) * (dim + 2) / 4 * np.log(self.events)
            if own < score:
                break
            best, score = mixtures, own
        assert best is not None
        field = self.field(best)
        roots = field.roots / self.stretch[:, None]
        return field.shares, roots @ roots.swapaxes(1, 2)

    def members(self) -> list[Member]:
        few = [size for size in self.sizes if 1 < size <= DISTRUSTED]
        return self._ladder(self.sizes, 1.0) + self._ladder(few, DISTRUST)

    def _ladder(self, sizes: list[int], trust: float) -> list[Member]:
        """Larger and larger mixtures, until two in a row predict no better."""
        weights = self.sample.held[2]
        members: list[Member] = []
        best = -np.inf
        idle = 0
        for size in sizes:
            report(f"trying {size} ellipses")
            recipe = EllipseMixture(self, size, trust)
            held_out = recipe.held_out(self.sample)
            members.append(Member("ellipses", recipe, held_out, recipe.scale, TRUSTED))
            score = float(weights @ np.log(held_out + 1e-6 * np.median(held_out) + 1e-300))
            idle = 0 if score > best + 1 / self.events else idle + 1
            best = max(best, score)
            if idle == 2:
                break
        return members


class EllipseMixture(Recipe):
    def __init__(self, ellipses: Ellipses, size: int, trust: float) -> None:
        self.ellipses = ellipses
        self.trust = trust
        self.size = size

    def _field(self, weights: Array, share: float, runs: int) -> Gaussians:
        return self.ellipses.field(self.ellipses.mixtures(weights, share, self.size, runs, self.trust))

    @property
    def scale(self) -> float:
        """About the width of a component."""
        ellipses = self.ellipses
        return float(
            np.exp(np.log(ellipses.root.diagonal() / ellipses.stretch).mean()) / self.size ** (1 / len(ellipses.root))
        )

    def fit(self, sample: Sample, data: Replicates) -> Field:
        fitted = partial(self._field, share=data.share, runs=TRIAL_RUNS)
        return Columns(parallel(fitted, data.weights.T, TRIAL_RUNS * self.size * len(self.ellipses.rows)))

    def final(self, sample: Sample) -> Field:
        return self._field(sample.whole.weights[:, 0], 1, FINAL_RUNS)
