"""The scan over windows and periods. A period runs from one of a window's events to another, so time has no bins."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from orbweb.answers.hotspots.windows import Windows
from orbweb.arrays import Array, Random, ranges
from orbweb.calculus.compiled import compiled
from orbweb.calculus.threads import parallel, threads

OVERLAP = 10  # windows in each octave of size that are kept around each site; time multiplies the work of each
FEWEST = 3  # events in a flare
GROWTH = 1.3  # from one number of events in a period to the next
STRIDE = 6  # periods of one number of events that hold each event
LONGEST = 0.5  # the share of all the events that a period may hold


@dataclass(frozen=True)
class Flare:
    """A window from the moment `start` to `end`, both included. On a cycle the end may be the smaller."""

    window: int
    start: float
    end: float
    score: float

    def holds(self, moments: Array) -> Array:
        after, before = moments >= self.start, moments <= self.end
        return after & before if self.start <= self.end else after | before

    def meets(self, other: Flare) -> bool:
        """Whether their periods overlap."""
        return bool(self.holds(np.array(other.start)) or other.holds(np.array(self.start)))


def sparser(windows: Windows, slots: Array) -> Windows:
    """Windows of one size lie in the order of their sites, so every few of them still cover all evenly."""
    held = windows.totals(slots)
    octave = np.log2(np.maximum(held, 1)).astype(int)
    stride = np.ceil(np.bincount(octave, held) / (OVERLAP * slots.sum()))
    rank = np.empty(len(held), int)
    rank[np.argsort(octave, kind="stable")] = ranges(np.bincount(octave))[1]
    return windows[np.flatnonzero(rank % stride[octave] == 0)]


class Scan:
    """Over events at these sites and moments."""

    def __init__(self, windows: Windows, site: Array, moments: Array, cyclic: bool) -> None:
        self.site = site
        self.moments = moments
        self.cyclic = cyclic
        self.count = len(site)
        first, last = windows.runs.astype(np.int64).T
        run, rank = ranges(last - first)
        window = ranges(np.diff(windows.starts))[0][run]
        self.member = sparse.csr_array(
            (np.ones(len(run), bool), (first[run] + rank, window)), (site.max() + 1, len(windows))
        )
        self.starts = np.append(0, np.cumsum(self.member.T @ np.bincount(site)))
        self._entropy = xlogy(np.arange(self.count + 1), np.arange(self.count + 1))

    def inside(self, window: int) -> Array:
        """Which events lie in a window."""
        return self.member[:, [window]].toarray()[self.site, 0]

    def _lists(self) -> Array:
        """Room for the ranks of each window's events."""
        return np.empty(self.starts[-1], np.int32)

    def _scores(self, site: Array, before: Array, upto: Array, lists: Array) -> tuple[Array, Array]:
        """Each window's best score, and the end of its list of ranks, for events in the order of time."""
        ends = self.starts[:-1].copy()
        _deal(self.member.indptr, self.member.indices, site, ends, lists)
        return _best(self.starts, ends, lists, before, upto, self.cyclic, self._entropy), ends

    def _ranked(self, rows: Array) -> tuple[Array, Array, Array]:
        """The rows by time; and for each, how many events come before its moment, and how many up to it."""
        rows = rows[np.argsort(self.moments[rows], kind="stable")]
        moments = self.moments[rows]
        return rows, np.searchsorted(moments, moments), np.searchsorted(moments, moments, "right")

    def simulated(self, count: int, rng: Random) -> Array:
        """The best scores of samples in which the moments are dealt at random."""
        _, before, upto = self._ranked(np.arange(self.count))

        def best(samples: Array) -> list[float]:
            lists = self._lists()
            return [self._scores(site, before, upto, lists)[0].max() for site in samples]

        dealt = np.array([rng.permutation(self.site) for _ in range(count)])
        return np.concatenate(parallel(best, np.array_split(dealt, threads()), self.starts[-1]))

    def strongest(self, rows: Array) -> Flare:
        """Among some of the events. Its score is the scan's, and its period is then fitted to the event."""
        rows, before, upto = self._ranked(rows)
        lists = self._lists()
        scores, ends = self._scores(self.site[rows], before, upto, lists)
        window = int(scores.argmax())
        ranks = lists[self.starts[window] : ends[window]]
        if not np.isfinite(scores[window]):
            return Flare(window, 0.0, 0.0, -np.inf)
        first, last = _period(ranks, before, upto, self.cyclic, self._entropy)
        return Flare(window, float(self.moments[rows[first]]), float(self.moments[rows[last]]), float(scores[window]))


@compiled()
def _deal(starts: Array, windows: Array, site: Array, ends: Array, lists: Array) -> None:
    for rank in range(len(site)):
        for entry in range(starts[site[rank]], starts[site[rank] + 1]):
            window = np.uint32(windows[entry])
            lists[ends[window]] = rank
            ends[window] += 1


@compiled(inline="always")
def _nats(both: int, place: int, period: int, total: int, entropy: Array) -> float:
    """The log likelihood ratio of a table of two by two, without the event that opens the period."""
    if period > LONGEST * total or both * total <= place * period or place + period - both > total:
        return -np.inf
    cells = entropy[both - 1] + entropy[place - both] + entropy[period - both] + entropy[total - place - period + both]
    margins = entropy[place - 1] + entropy[total - place] + entropy[period - 1] + entropy[total - period]
    return cells - margins + entropy[total - 1]


@compiled()
def _best(starts: Array, ends: Array, lists: Array, before: Array, upto: Array, cyclic: bool, entropy: Array) -> Array:
    """Flares of few events are many, so a score is less by the logarithm of their number."""
    total = len(before)
    scores = np.full(len(ends), -np.inf)
    for window in range(len(ends)):
        ranks = lists[starts[window] : ends[window]]
        size = len(ranks)
        count = FEWEST
        while count <= size:
            shortest = total
            step = max(count // STRIDE, 1)
            for first in range(0, size - count + 1, step):
                shortest = min(shortest, upto[ranks[first + count - 1]] - before[ranks[first]])
            if cyclic:
                for first in range(size - count + 1, size, step):
                    shortest = min(shortest, total + upto[ranks[first + count - 1 - size]] - before[ranks[first]])
            score = _nats(count, size, shortest, total, entropy) - (entropy[total] / total - entropy[count] / count)
            scores[window] = max(scores[window], score)
            count = size if count < size < count * GROWTH else max(count + 1, int(count * GROWTH))
    return scores


@compiled()
def _period(ranks: Array, before: Array, upto: Array, cyclic: bool, entropy: Array) -> tuple[int, int]:
    """The ranks of the first and last events of the best period, among all."""
    total = len(before)
    size = len(ranks)
    best = -np.inf
    found = ranks[0], ranks[0]
    for first in range(size):
        for last in range(first + FEWEST - 1, first + size if cyclic else size):
            period = upto[ranks[last % size]] - before[ranks[first]] + total * (last >= size)
            count = last - first + 1
            nats = _nats(count, size, period, total, entropy)
            if nats > best:
                best = nats
                found = ranks[first], ranks[last % size]
    return found
