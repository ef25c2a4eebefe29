"""What a partition reduces to. Estimators are linear in the data, so these add up."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, digest, gathered
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.partitions import ROWS
from orbweb.data.repeats import BATCHES, Rule, split
from orbweb.data.sites import sites_of
from orbweb.errors import OutOfReach

PILOT = 200_000  # rows from which the window, the lattice and the bins are judged
MOST_BINS = 150_000
MOST_KEPT = 2**24  # point masses in one summary


@dataclass(frozen=True)
class Survey:
    """Totals, and the rows with the lowest random priorities."""

    rows: int
    count: int
    total: float
    pilot: Events
    priority: Array

    @classmethod
    def of(cls, seed: int, events: Events, index: int) -> "Survey":
        priority = np.random.default_rng([seed, index]).random(len(events))
        return cls(len(events), events.count, events.total, events, priority)._thinned()

    def _thinned(self) -> "Survey":
        if len(self.priority) <= PILOT:
            return self
        kept = np.flatnonzero(self.priority < np.partition(self.priority, PILOT)[PILOT])
        return Survey(self.rows, self.count, self.total, self.pilot[kept], self.priority[kept])

    def __add__(self, other: "Survey") -> "Survey":
        pilot, priority = Events.joined([self.pilot, other.pilot]), np.append(self.priority, other.priority)
        return Survey(
            self.rows + other.rows, self.count + other.count, self.total + other.total, pilot, priority
        )._thinned()


def summarise(space: Space, finest: float, total: float, events: Events, index: int) -> Summary:
    return sites_of(space).summarise(events.summary(total), finest)


def add_summaries(space: Space, finest: float, a: Summary, b: Summary) -> Summary:
    total = a + b
    if len(total.points) > ROWS and len(b.points) * 8 > len(a.points) or len(total.points) > MOST_KEPT / 4:
        total = sites_of(space).summarise(total, finest)
    if len(total.points) > MOST_KEPT:
        raise OutOfReach(
            f"at a bandwidth of {finest:g} the data do not shrink below {MOST_KEPT:,} points. "
            "Use a wider bandwidth, or Auto"
        )
    return total


def bin_size(space: Space, pilot: Array, rows: int, rule: Rule) -> float:
    """The finest bins of which all the data are expected to fill no more than `MOST_BINS`."""
    least, size = max(space.scales()[0], rule.finest(space) / 8), space.scales()[1] / 2
    while size > least and space.coordinates is not None:
        counts = np.bincount(gathered(sites_of(space).bin(pilot, size / 2**0.5))[1])
        single, double = (counts == 1).sum(), (counts == 2).sum()
        unseen = min(single**2 / (2 * double + 1), single * (rows / len(pilot) - 1))  # Chao's estimate
        if len(counts) + unseen > MOST_BINS / (1 + 3 * (rule.steps is not None and rule.independent)):
            break
        size /= 2 if 8 * len(counts) * 2**space.dim < MOST_BINS else 2**0.5
    return size


@dataclass(frozen=True)
class Bins:
    """The weight of each batch in each occupied bin."""

    points: Array
    table: Sparse

    @classmethod
    def of(cls, space: Space, rule: Rule, size: float, seed: int, events: Events, index: int) -> "Bins":
        points, mass, rng = events.points, events.mass, np.random.default_rng([seed, index, 1])
        if rule.independent:
            row, mass, batch = split(events, rule, rng)
            points = points[row]
            spread = rng.random((len(points), 0 if rule.steps is None else len(rule.steps)))
        else:
            code = digest(sites_of(space).key(points) if events.groups is None else events.groups[:, None], seed)
            batch, axes = code % np.uint64(BATCHES), range(0 if rule.steps is None else len(rule.steps))
            spread = np.array([digest(code[:, None], axis) / 2.0**64 for axis in axes]).T
        points = sites_of(space).bin(rule.jitter(space, points, spread), size)
        first, place = gathered(points)
        return cls(points[first], sparse.csr_array((mass, (place, batch.astype(int))), (len(first), BATCHES)))

    def __add__(self, other: "Bins") -> "Bins":
        points, table = (np.vstack([self.points, other.points]), sparse.vstack([self.table, other.table], format="coo"))
        first, place = gathered(points)
        return Bins(points[first], sparse.csr_array((table.data, (place[table.row], table.col)), (len(first), BATCHES)))
