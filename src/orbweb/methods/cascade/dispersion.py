"""How much noisier a sample is than so many independent events, through its weights, groups or order."""

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.core.grid import Grid
from orbweb.filters import heat
from orbweb.grids.budget import LOOSE
from orbweb.methods.cascade.rungs import ROOM, Dispersion

SIGNS = 24  # columns of random signs; a variance from them is within 30% at one place, and much closer overall
TRUST = 0.5  # events under a kernel at which their own dispersion counts as much as the whole sample's
ALIKE = 1.1  # with as many entries and units as events, within this factor, a sample counts as independent
HEAVIEST = 3.5  # events; unless one entry outweighs so many, and might then pass for a cluster
FAINT = 1e-12  # of the highest variance, below which a filter leaves only rounding error
LEAST = 1e-12  # units that agree exactly, as copies do, still leave some noise


def dispersion_of(grid: Grid, points: Array, table: Sparse, count: float) -> Dispersion | None:
    """For `cascade`, when the masses are the table's, scaled to `count` events. None if those are independent.

    Giving each unit a random sign shows the variance of the smoothed sample. Giving each entry a sign of its own, with
    the root of its weight, shows that of independent events. Their ratio is taken over the whole space, and is raised
    wherever it is higher nearby, so that one heavy event makes no peak.

    Args:
        grid: The grid of the masses.
        points: The sites.
        table: The weight of each independent unit (column) at each site (row), as in `Sample.table`.
        count: The number of events that the masses add up to.
    """
    entries = sparse.coo_array(table / table.sum())
    if max(entries.nnz / count, count / entries.shape[1]) < ALIKE and entries.data.max() * count < HEAVIEST:
        return None
    return _Measured(grid, _noise(grid, points, entries, count), count)


class _Measured:
    """Dispersion changes slowly with the scale, so it is measured only at every octave."""

    def __init__(self, grid: Grid, noise: Array, count: float) -> None:
        self.grid = grid
        self.count = count
        self.noise = [noise]  # on each level of the pyramid
        self.logs: dict[int, Array] = {}

    def __call__(self, scale: float) -> Array:
        octave, share = divmod(round(np.log2(scale / self.grid.scale), 6), 1)
        log = self._log(int(octave))
        return np.exp(log + share * (self._log(int(octave) + 1) - log) if share else log)

    def _log(self, octave: int) -> Array:
        if octave not in self.logs:
            self.logs[octave] = self._measure(2.0**octave * self.grid.scale)
        return self.logs[octave]

    def _measure(self, scale: float) -> Array:
        pyramid = self.grid.pyramid
        level = pyramid.level_for(ROOM * scale)
        for finer in range(len(self.noise) - 1, level):
            self.noise.append(pyramid.move(self.noise[finer], finer, finer + 1))
        own = pyramid.grids[level]
        smooth = own.rough_operator(heat(scale), 2 * SIGNS, LOOSE)
        smoothed = smooth(self.noise[level])
        variances = np.square(smoothed[:, 1:]).reshape(-1, 2, SIGNS).mean(axis=2)
        actual, independent = own.weights @ variances
        overall = max(actual / independent, LEAST) if independent > 0 else 1.0

        actual, independent = np.maximum(smooth(variances), 0).T
        independent = independent + FAINT * independent.max() + np.finfo(float).tiny
        # Under a kernel that holds k independent events, their variance is the squared density over k.
        events = np.square(smoothed[:, 0]) / independent / overall
        local = np.clip(actual / independent, overall, max(self.count, overall))
        ratio = overall + (local - overall) * events / (events + TRUST)
        return pyramid.move(np.log(ratio)[:, None], level, 0)[:, 0]


def _noise(grid: Grid, points: Array, entries: Sparse, count: float) -> Array:
    """At the nodes: the sample, its centred columns with signs by unit, and those of independent events."""
    rng = np.random.default_rng(0)
    # Units come in an order that depends on the seed. Ranking them by their sites keeps the signs free of it.
    first = np.unique(entries.col, return_index=True)[1]
    leader = np.zeros(entries.shape[1], int)
    leader[entries.col[first]] = first
    whole = np.bincount(entries.row, entries.data, len(points))
    columns = np.empty((len(points), 2, SIGNS), np.float32)
    roots = np.sqrt(entries.data / count)
    for column in range(SIGNS):
        signs = rng.choice([-1.0, 1.0], entries.nnz)
        for kind, weights in enumerate([entries.data * signs[leader[entries.col]], roots * signs]):
            columns[:, kind, column] = np.bincount(entries.row, weights, len(points)) - whole * weights.sum()
    return np.hstack([grid.spread(points, whole[:, None]), grid.spread(points, columns.reshape(len(points), -1))])
