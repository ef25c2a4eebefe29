"""The events as a test sees them: independent units, each of which could have fallen anywhere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from orbweb.arrays import Array, Random, distinct, ranges
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.sample import Sample

SPELL = 3  # blocks; a track that lingers hides how long its memory is, so the blocks come out too short
CAUTION = 2.0  # times the correlation within groups, since some groups are tighter than the mean one
FEWEST_BLOCKS = 8  # into which the pool is cut, at the coarsest, to see whether a group keeps to one


@dataclass(frozen=True)
class Units:
    """Each row fills one slot. Rows of one group may depend on each other."""

    points: Array
    weights: Array
    groups: Array | None

    @classmethod
    def of(cls, events: Events, copies: int, most: int, rng: Random) -> Self:
        """A row for each event, or for each visit of a group to a point. If they are many, a random part."""
        points = events.points
        if events.groups is not None:
            group = np.unique(events.groups, return_inverse=True)[1]
            first, visit = distinct(np.column_stack([points, group]))
            kept = _thinned(np.ones(len(first)), most, rng)
            return cls(points[first[kept]], np.bincount(visit, events.mass)[kept], group[first[kept]])
        weights = events.each(events.weights)
        first, kind = distinct(np.column_stack([points, weights]))
        counts = np.bincount(kind, events.each(events.counts))
        independent = np.ceil(counts / copies)
        kept = _thinned(independent, most, rng)
        return cls(points[first[kept]], (weights[first] * counts / independent)[kept], None)

    @classmethod
    def binned(cls, space: Space, sample: Sample, count: int, most: int, rng: Random) -> Self:
        """From the bins of a stream. Its batches are independent, and each event is spread over its bin."""
        table = sample.table.tocoo()
        excess = sample.excess
        share = 0.0 if excess is None else excess.share
        counts = np.maximum(np.rint(table.data * (1 - share) * count), 1)
        kept = _thinned(counts, most * (1 - share), rng)
        points = sample.points[table.row[kept]]
        if space.coordinates is not None:
            points = space.coordinates.scatter(points, np.full(len(points), sample.finest), rng)
        weights = (table.data * (1 - share) / counts)[kept]
        groups = table.col[kept]
        if excess is not None:
            sites = ranges(rng.poisson(excess.shares / weights.mean() * weights.sum() / (1 - share)))[0]
            points = np.vstack([points, excess.points[sites]])
            weights = np.append(weights, np.full(len(sites), weights.mean()))
            groups = np.append(groups, rng.integers(table.shape[1], size=len(sites)))
        return cls(points, weights, groups)

    def spells(self) -> Array:
        """`marks`, where the groups are blocks of a track. Each depends on the next, so several make one unit."""
        assert self.groups is not None
        return np.bincount(np.unique(self.groups, return_inverse=True)[1] // SPELL, self.weights)

    def marks(self, position: Array) -> Array:
        """The weights of independent clumps that vary at least as much as the rows do.

        A group that keeps to one place is one clump, and one that is spread as the others are stays in its rows.

        Args:
            position: From 0 to 1 for each row, along an order of the pool that keeps near points together.
        """
        if self.groups is None:
            return self.weights
        group = np.unique(self.groups, return_inverse=True)[1]
        sizes = np.bincount(group)
        correlation = min(CAUTION * _correlation(group, self.weights, position), 1)
        clumps = np.maximum(np.rint(sizes / (1 + (sizes - 1) * correlation)), 1).astype(int)
        rank = np.empty(len(group), int)
        rank[np.lexsort([position, group])] = ranges(sizes)[1]
        clump = (np.cumsum(clumps) - clumps)[group] + rank * clumps[group] // sizes[group]
        return np.bincount(clump, self.weights)


def _thinned(counts: Array, most: float, rng: Random) -> Array:
    """Each row as often as its count, or as often as chance has it if only about `most` are kept."""
    counts = counts.astype(np.int64)
    total = counts.sum(dtype=float)
    return ranges(counts if total <= most else rng.binomial(counts, most / total))[0]


def _correlation(group: Array, weights: Array, position: Array) -> float:
    """By how much two rows of one group are more often in one block than two of different groups, at any scale."""
    alone = weights @ weights
    within = _squares(group, weights) - alone
    across = weights.sum() ** 2 - within - alone
    if within <= 1e-9 * alone or across <= 1e-9 * alone:
        return 1.0
    highest = 0.0
    for blocks in FEWEST_BLOCKS * 4 ** np.arange(np.log2(len(group)) // 2 + 1):
        block = (position * blocks).astype(np.int64)
        same = _squares(block * len(group) + group, weights)
        others = (_squares(block, weights) - same) / across
        highest = max(highest, ((same - alone) / within - others) / max(1 - others, 1e-9))
    return highest


def _squares(labels: Array, weights: Array) -> float:
    totals = np.bincount(np.unique(labels, return_inverse=True)[1], weights)
    return float(totals @ totals)
