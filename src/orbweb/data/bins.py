"""A stream as a sample: the weight of each batch of independent units in each occupied bin."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, digest, distinct, gathered
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.excess import Excess, Suspects
from orbweb.data.groups import group_ranks
from orbweb.data.islands import pooled
from orbweb.data.order import Dependence
from orbweb.data.partitions import Partitions
from orbweb.data.reading import Reading
from orbweb.data.reductions import Survey
from orbweb.data.repeats import SMOOTH, Rule, find_suspects
from orbweb.data.sample import Sample
from orbweb.data.sites import Places, measured
from orbweb.data.units import BATCHES, split

MOST_BINS = 150_000
SPREAD = 4  # about how many more bins the events fill, once they are spread over their cells


@dataclass(frozen=True, eq=False)
class Plan:
    """What a worker needs to bin its partition. `batches` are those of the groups with the sorted `codes`."""

    space: Space
    rule: Rule
    suspects: Suspects
    joined: Places  # sites whose records are not all equal
    dependence: Dependence | None
    codes: Array
    batches: Array
    size: float
    seed: int

    def batch_of_group(self, groups: Array) -> Array:
        """The pilot's groups are dealt in turn, so that even two are kept apart."""
        place = np.minimum(np.searchsorted(self.codes, groups), len(self.codes) - 1)
        return np.where(self.codes[place] == groups, self.batches[place], self._hashed(groups[:, None]))

    def batch_of_site(self, points: Array) -> Array:
        coordinates = measured(self.space)
        batch = self._hashed(coordinates.key(points))
        site = self.joined.find(self.space, points)
        return np.where(site < 0, batch, self._hashed(site[:, None]))

    def _hashed(self, rows: Array) -> Array:
        return (digest(rows, self.seed) % np.uint64(BATCHES)).astype(int)


@dataclass(frozen=True)
class Bins:
    """Events at a site that may have an excess get bins of their own, so that it can be taken out afterwards.

    Attributes:
        suspect: That site's number for each bin, or −1.
        counts: The events at each of those sites.
    """

    points: Array
    suspect: Array
    table: Sparse
    counts: Array

    @classmethod
    def of(cls, plan: Plan, events: Events, index: int) -> Self:
        space = plan.space
        rng = np.random.default_rng([plan.seed, index, 1])
        events = events if plan.dependence is None else plan.dependence.blocked(events)
        counts = events.each(events.counts) / plan.rule.copies
        place = plan.rule.geocoded(space, events.points)
        apart = plan.rule.independent | (place >= 0)
        row, mass, batch = split(events.mass, np.where(apart, counts, 1), rng)
        if events.groups is not None:
            batch = plan.batch_of_group(events.groups)[row]
        elif not apart.all():
            batch = np.where(apart[row], batch, plan.batch_of_site(events.points)[row])
        points = plan.rule.spread(space, events.points[row], place[row], rng)
        if (coordinates := space.coordinates) is not None:
            points = coordinates.bin(points, plan.size)
        suspect = plan.suspects.places.find(space, events.points)
        tally = np.bincount(suspect + 1, counts, len(plan.suspects.places) + 1)[1:]
        table = sparse.coo_array((mass, (np.arange(len(row)), batch)), (len(row), BATCHES))
        return cls(points, suspect[row], table, tally)._merged()

    def __add__(self, other: Bins) -> Bins:
        return Bins(
            np.vstack([self.points, other.points]),
            np.append(self.suspect, other.suspect),
            sparse.vstack([self.table, other.table], format="coo"),
            self.counts + other.counts,
        )._merged()

    def _merged(self) -> Self:
        first, place = gathered(np.column_stack([self.points, self.suspect]))
        table = sparse.csr_array((self.table.data, (place[self.table.row], self.table.col)), (len(first), BATCHES))
        return type(self)(self.points[first], self.suspect[first], table, self.counts)


def binned_sample(
    space: Space, partitions: Partitions, survey: Survey, reading: Reading, seed: int
) -> tuple[Sample, list[str]]:
    """Read the stream once more. Returns the sample and what to say about it."""
    plan = _plan(space, survey, reading, seed)
    bins = partitions.reduce(partial(Bins.of, plan), Bins.__add__)
    assert bins is not None
    counts = bins.counts if reading.events.groups is None else reading.sites.counts[plan.suspects.sites]
    surplus = plan.suspects.surplus(counts)
    shares = np.bincount(bins.suspect + 1, bins.table.sum(axis=1), len(counts) + 1)[1:] / survey.total
    excess = Excess.of(
        plan.rule.middles(plan.suspects.places.points), surplus, shares, counts, plan.rule.peak_scale(space)
    )

    coordinates = space.coordinates
    first, place = distinct(bins.points if coordinates is None else coordinates.key(bins.points))
    points = bins.points[first]
    left = 1 - np.append(surplus, 0)[bins.suspect]
    table = sparse.csr_array((left, (place, np.arange(len(place))))) @ bins.table
    kept, notes = pooled(space, points, table, survey.count)
    table = sparse.csr_array(sparse.diags_array(kept) @ table)[:, np.flatnonzero(table.sum(axis=0))]
    effective = _effective(table / table.sum(), reading.events, survey.count)
    finest = max(plan.rule.finest, SMOOTH * plan.size)
    sample = Sample(space, points, table, effective, finest, plan.rule.sharpest, seed, excess=excess)
    note = f"events were binned into {len(points):,} cells, so the finest scale is {sample.finest:.3g}"
    return sample, [*reading.notes, *notes, note]


def _plan(space: Space, survey: Survey, reading: Reading, seed: int) -> Plan:
    pilot = reading.events
    codes = batches = np.zeros(0, int)
    if pilot.groups is not None:
        codes, ranks = group_ranks(pilot, reading.sites.index)
        batches = np.random.default_rng(seed).permutation(len(codes))[ranks] % BATCHES
    # Groups cannot be counted across partitions, so those that the pilot shows at a site are the evidence.
    suspects = find_suspects(space, reading.rule, reading.sites, reading.seen if pilot.groups is None else 1.0)
    size = _bin_size(space, pilot.points, survey.rows, reading.rule)
    sites = reading.sites
    joined = Places(sites.points[(sites.counts > 1) & (sites.radius > 0)], sites.radius)
    return Plan(space, reading.rule, suspects, joined, reading.dependence, codes, batches, size, seed)


def _bin_size(space: Space, pilot: Array, rows: int, rule: Rule) -> float:
    """The finest bins of which all the data are expected to fill no more than `MOST_BINS`."""
    coordinates = space.coordinates
    if coordinates is None:
        return 0.0
    least = max(space.scales()[0], rule.finest / 8)
    most = MOST_BINS / (SPREAD if rule.independent or rule.geocoding else 1)
    size = space.scales()[1] / 2
    while size > least:
        counts = np.bincount(gathered(coordinates.bin(pilot, size / 2**0.5))[1])
        single = (counts == 1).sum()
        double = (counts == 2).sum()
        unseen = min(single**2 / (2 * double + 1), single * (rows / len(pilot) - 1))  # Chao's estimate
        if len(counts) + unseen > most:
            break
        size /= 2 if 8 * len(counts) * 2**space.dim < MOST_BINS else 2**0.5
    return size


def _effective(table: Sparse, pilot: Events, count: int) -> float:
    """Each unit lies in one batch, so the scatter between batches measures the units' squared weights."""
    scatter = (table.data @ table.data - np.square(table.sum(axis=1)).sum() / BATCHES) / (1 - 1 / BATCHES)
    if pilot.groups is not None:
        groups = np.bincount(np.unique(pilot.groups, return_inverse=True)[1], pilot.mass)
        scatter = max(scatter, (groups @ groups - pilot.mass @ pilot.mass) / groups.sum() ** 2)
    return float(1 / max(scatter, 1 / count))
