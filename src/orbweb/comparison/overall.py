"""The test of whether labels depend on place at all."""

import numpy as np
from scipy import sparse

from orbweb.answers.hotspots.places import Neighbourhoods
from orbweb.answers.hotspots.search import p_values
from orbweb.arrays import Array, Random, Sparse, blocks
from orbweb.comparison.pool import Pool
from orbweb.comparison.shuffling import Shuffling
from orbweb.comparison.windows import windows_over
from orbweb.core.space import Space
from orbweb.progress import report

SHUFFLES = 999
FEWER_SHUFFLES = 199  # for a pool of more than MOST_VALUES, where each takes a while
MOST_VALUES = 200_000  # sites times labels
MOST_SITES = 10_000  # more are merged with their neighbours, which keeps every event and bounds the search
AT_ONCE = 300_000  # sites times labels times shuffles, which the cache about holds
BAND = 4.0  # windows whose sizes are within this ratio are averaged together


def p_value(space: Space, pool: Pool, seed: int) -> float:
    """By how much the mix of labels in windows departs from the whole's, beside that in shuffles of the labels.

    Several statistics are tried: the mean deviance in each band of sizes, which finds differences that are spread
    out, and the greatest one, which finds a single place. The p-value is that of the most extreme of them.
    """
    shuffling = Shuffling.of(pool)
    masses = shuffling.pool.masses
    rng = np.random.default_rng(seed)
    points, merging = _merged(space, pool.points, rng)
    hoods = windows_over(space, points, merging @ masses.sum(axis=1), None)
    if not len(hoods.windows):
        return 1.0
    count = SHUFFLES if masses.size <= MOST_VALUES else FEWER_SHUFFLES
    statistics = _Statistics(hoods, gathering(hoods) @ merging)
    found = [statistics.of(masses[:, None])]
    for some in blocks(count, AT_ONCE / masses.size):
        report(f"shuffling the labels: {some.start:,} of {count:,}")
        found.append(statistics.of(shuffling.masses(some.stop - some.start, rng)))
    table = np.hstack(found)
    spread = np.maximum(table.std(axis=1, keepdims=True), 1e-6)
    scores = ((table - table.mean(axis=1, keepdims=True)) / spread).max(axis=0)
    return float(p_values(scores[:1], scores[1:])[0])


def gathering(hoods: Neighbourhoods) -> Sparse:
    """The matrix that adds up values at the pool's points into values at the search's sites."""
    return _adding(hoods.site, len(hoods.slots))


def _adding(target: Array, targets: int) -> Sparse:
    return sparse.csr_array((np.ones(len(target)), (target, np.arange(len(target)))), (targets, len(target)))


def _merged(space: Space, points: Array, rng: Random) -> tuple[Array, Sparse]:
    """Some of the points, if they are many, and the matrix that adds each one's values to the nearest of those."""
    from scipy.spatial import KDTree

    if len(points) <= MOST_SITES or space.coordinates is None:
        return points, _adding(np.arange(len(points)), len(points))
    xy = space.coordinates.embed(points)
    kept = rng.choice(len(points), MOST_SITES, replace=False)
    used, nearest = np.unique(KDTree(xy[kept]).query(xy)[1], return_inverse=True)
    return points[kept[used]], _adding(nearest, len(used))


class _Statistics:
    def __init__(self, hoods: Neighbourhoods, gather: Sparse) -> None:
        self.windows = hoods.windows
        self.gathering = gather
        held = self.windows.totals(hoods.slots)
        whole = hoods.slots.sum()
        self.constant = _entropic(held) + _entropic(whole - held) - _entropic(whole)
        self.handicap = np.log(whole / held)  # small windows are many
        band = np.unique(np.floor(self.handicap / np.log(BAND)), return_inverse=True)[1]
        self.means = sparse.csr_array((1 / np.bincount(band)[band], (band, np.arange(len(band)))))

    def of(self, masses: Array) -> Array:
        """From masses by point, sample and label, a column for each sample. Roots make their tails more alike."""
        inside = self.windows.totals(self.gathering @ masses.reshape(len(masses), -1)).reshape(-1, *masses.shape[1:])
        totals = masses.sum(axis=0)
        parts = _entropic(inside) + _entropic(totals - inside) - _entropic(totals)
        nats = np.maximum(parts @ np.ones(masses.shape[2]) - self.constant[:, None], 0)
        best = (nats - self.handicap[:, None]).max(axis=0) + self.handicap.max()
        return np.vstack([np.cbrt(self.means @ nats), np.sqrt(best)])


def _entropic(amounts: Array) -> Array:
    return amounts * np.log(np.maximum(amounts, 1e-300))
