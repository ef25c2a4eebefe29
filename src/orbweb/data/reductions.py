"""What a partition reduces to. Estimators are linear in the data, so these add up."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.partitions import ROWS
from orbweb.errors import OutOfReach

PILOT = 200_000  # rows from which the window, the lattice and the bins are judged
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
    def of(cls, seed: int, events: Events, index: int) -> Survey:
        priority = np.random.default_rng([seed, index]).random(len(events))
        return cls(len(events), events.count, events.total, events, priority)._thinned()

    def _thinned(self) -> Survey:
        if len(self.priority) <= PILOT:
            return self
        kept = np.flatnonzero(self.priority < np.partition(self.priority, PILOT)[PILOT])
        return Survey(self.rows, self.count, self.total, self.pilot[kept], self.priority[kept])

    def __add__(self, other: Survey) -> Survey:
        pilot, priority = Events.joined([self.pilot, other.pilot]), np.append(self.priority, other.priority)
        return Survey(
            self.rows + other.rows, self.count + other.count, self.total + other.total, pilot, priority
        )._thinned()


def shrunk(space: Space, summary: Summary, finest: float) -> Summary:
    """Fewer point masses that give the same result under every filter of scale `finest` or more."""
    return summary.merged() if space.coordinates is None else space.coordinates.summarise(summary, finest)


def summarise(space: Space, finest: float, total: float, events: Events, index: int) -> Summary:
    return shrunk(space, events.summary(total), finest)


def add_summaries(space: Space, finest: float, a: Summary, b: Summary) -> Summary:
    total = a + b
    if len(total.points) > ROWS and len(b.points) * 8 > len(a.points) or len(total.points) > MOST_KEPT / 4:
        total = shrunk(space, total, finest)
    if len(total.points) > MOST_KEPT:
        raise OutOfReach(
            f"at a bandwidth of {finest:g} the data do not shrink below {MOST_KEPT:,} points. "
            "Use a wider bandwidth, or Auto"
        )
    return total
