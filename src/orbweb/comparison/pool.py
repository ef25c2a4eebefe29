"""The events of all labels together, as independent units that can be held out or given other labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Random, Sparse, distinct
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.excess import FEWEST
from orbweb.data.groups import group_ranks
from orbweb.data.reading import Reading


@dataclass(frozen=True, eq=False)
class Pool:
    """A unit is an event or, where events may depend on each other, those of one label in one cluster.

    A cluster is a group, or a site that repeats for no reason that the recording explains. Equal units are one kind.

    Attributes:
        points: The sites.
        table: The weight at each site of one unit of each kind.
        label, count, cluster: For each kind. Its cluster is its own if it has several units.
        labels: How many labels there are.
        finest: The scale below which a fit would show the recording, or single groups.
    """

    points: Array
    table: Sparse
    label: Array
    count: Array
    cluster: Array
    labels: int
    finest: float

    @classmethod
    def of(cls, space: Space, reading: Reading, label: Array) -> Self:
        events = reading.events
        sites = reading.sites
        rule = reading.rule
        if events.groups is None:
            apart = rule.independent | (rule.geocoded(space, sites.points) >= 0) | (sites.counts > FEWEST * rule.copies)
            alone = apart[sites.index]
            cluster = sites.index
        else:
            alone = np.zeros(len(events), bool)
            cluster = _ranks(events, sites.index)
        first, kind = distinct(np.column_stack([cluster, label, alone * events.each(events.weights)]))
        alone = alone[first]
        count = np.where(alone, np.ceil(np.bincount(kind, events.each(events.counts)) / rule.copies), 1)
        table = sparse.csr_array((events.mass / count[kind], (sites.index, kind)))
        cluster = np.where(alone, len(events) + np.arange(len(first)), cluster[first])
        cluster = np.unique(cluster, return_inverse=True)[1]
        finest = max(rule.finest, space.scales()[0])
        return cls(sites.points, table, label[first], count.astype(np.int64), cluster, int(label.max()) + 1, finest)

    @cached_property
    def sizes(self) -> Array:
        """The weight of one unit of each kind."""
        return self.table.sum(axis=0)

    @cached_property
    def masses(self) -> Array:
        """The weight of each label at each site."""
        return self.masses_of(self.count)

    @cached_property
    def totals(self) -> Array:
        return self.masses.sum(axis=0)

    @cached_property
    def units(self) -> Array:
        """How many each label has."""
        return np.bincount(self.label, self.count, self.labels)

    @cached_property
    def effective(self) -> Array:
        """For each label, the number of equal units that would be as informative."""
        return self.totals**2 / np.bincount(self.label, self.count * self.sizes**2, self.labels)

    def masses_of(self, count: Array) -> Array:
        """`masses`, for so many units of each kind."""
        chosen = sparse.csr_array((count, (np.arange(len(count)), self.label)), (len(count), self.labels))
        return (self.table @ chosen).toarray()

    def folds(self, count: int, rng: Random) -> Array:
        """How many units of each kind fall in each fold. A cluster stays whole."""
        dealt = np.eye(count, dtype=np.int64)[rng.permutation(self.cluster.max() + 1)[self.cluster] % count]
        several = self.count > 1
        dealt[several] = rng.multinomial(self.count[several], np.full(count, 1 / count))
        return dealt

    def balanced(self) -> Self:
        """With each label's weights scaled to its effective number of units, which leaves its density as it is."""
        factors = (self.effective / self.totals)[self.label]
        return replace(self, table=sparse.csr_array(self.table * factors))

    def parted(self, label: int, others: list[int]) -> Self:
        """Only the sites and units of one label and some others, which become the labels 0 and 1."""
        kinds = np.flatnonzero(np.isin(self.label, [label, *others]))
        table = self.table[:, kinds]
        sites = np.flatnonzero(np.diff(table.indptr))
        side = (self.label[kinds] != label).astype(int)
        return type(self)(
            self.points[sites], table[sites], side, self.count[kinds], self.cluster[kinds], 2, self.finest
        )


def _ranks(events: Events, site: Array) -> Array:
    """A number for each row's group, which depends neither on the group's name nor on the rows' order."""
    assert events.groups is not None
    codes, ranks = group_ranks(events, site)
    return ranks[np.searchsorted(codes, events.groups)]
