"""Labels dealt anew to the units, as they might have fallen if they did not depend on place."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Random
from orbweb.comparison.pool import Pool

FEW_UNITS = 40  # fewer are all shuffled together, whatever their weights, or too few orders would be left
MOST_LISTED = 20  # units for each kind, up to which listing them all is the quicker way to draw some
MOST_SLOTS = 2e6  # that the weights add up to, since a search keeps its sums in single precision
CLEARLY = 2.0  # how many times better labels must mix once their weights are rescaled, for that to be done


@dataclass(frozen=True, eq=False)
class Shuffling:
    """A unit keeps its place and its weight, and swaps labels with units of about that weight.

    So a test holds its level whether weights depend on the place or on the label.

    Attributes:
        pool: With weights whose mean is 1, unless there are very many units.
        strata: The kinds that swap labels with each other.
    """

    pool: Pool
    strata: list[Array]

    @classmethod
    def of(cls, pool: Pool) -> Self:
        """Where each label has weights of its own size, as sampled controls do, those are rescaled to match."""
        octaves = np.log2(pool.sizes)
        octaves -= np.average(octaves, weights=pool.count)
        shifts = (np.bincount(pool.label, pool.count * octaves) / pool.units)[pool.label]
        if _mixing(pool, octaves - shifts) <= CLEARLY * _mixing(pool, octaves):
            shifts[:] = 0
        factors = 2**-shifts
        factors *= min(pool.units.sum(), MOST_SLOTS) / (pool.count @ (factors * pool.sizes))
        stratum = _strata(octaves - shifts) * (pool.units.sum() >= FEW_UNITS)
        strata = [np.flatnonzero(stratum == each) for each in np.unique(stratum)]
        return cls(replace(pool, table=sparse.csr_array(pool.table * factors)), strata)

    def masses(self, count: int, rng: Random) -> Array:
        """The weight at each site, in each of `count` shuffles, of each label."""
        pool = self.pool
        dealt = np.empty((count, pool.labels, len(pool.count)))
        for kinds in self.strata:
            units = pool.count[kinds]
            wanted = np.bincount(pool.label[kinds], units, pool.labels).astype(np.int64)
            *drawn, commonest = np.argsort(wanted)
            listed = units.sum() <= MOST_LISTED * len(units)
            for shuffle in dealt:
                left = units.copy()
                for label in drawn:
                    taken = rng.multivariate_hypergeometric(
                        left, wanted[label], method="count" if listed else "marginals"
                    )
                    shuffle[label, kinds] = taken
                    left -= taken
                shuffle[commonest, kinds] = left
        return (pool.table @ dealt.reshape(count * pool.labels, -1).T).reshape(-1, count, pool.labels)


def _strata(octaves: Array) -> Array:
    return np.unique(np.rint(octaves), return_inverse=True)[1]


def _mixing(pool: Pool, octaves: Array) -> float:
    """How many units a shuffle gives another label, on average."""
    counts = sparse.coo_array((pool.count.astype(float), (_strata(octaves), pool.label))).toarray()
    return float(counts.sum() - (np.square(counts).sum(axis=1) / counts.sum(axis=1)).sum())
