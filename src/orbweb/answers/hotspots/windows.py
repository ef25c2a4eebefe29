"""Windows: the sets of sites that a search tries. Sites are ordered so that a window is a few runs of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from orbweb.arrays import Array, blocks, ranges
from orbweb.calculus.compiled import compiled
from orbweb.calculus.threads import parallel, threads

SMALLEST = 3.0  # slots; two events at one spot are no evidence
GROWTH = 1.5  # from one size to the next, so some window is within a quarter of any hotspot's size
STEP = 8.0  # slots from one centre to the next, in all but the smallest and the largest windows
STRAY = 2.5  # a window that misses its size by this factor is left to another size
TILE = 1024  # sites, whose running sums stay in the cache while the windows of every size around them are added up
AT_ONCE = 1e6  # runs that serve as indices, which NumPy first widens to 64 bits
PARTS = 16  # into which a scan is cut for threads


@dataclass(frozen=True)
class Size:
    """One size of window.

    Attributes:
        slots: About how many a window holds.
        overlap: About how many windows hold each slot.
    """

    slots: float
    overlap: int

    def marks(self, slots: Array) -> Array:
        """The row that holds each of some evenly spaced slots. These are the windows' centres."""
        reached = np.cumsum(slots)
        step = self.slots / self.overlap
        return np.searchsorted(reached, np.arange(step / 2, reached[-1], step), "right")

    @property
    def most(self) -> float:
        """The slots of the largest window that is kept. A crowded site is a window of the smallest size."""
        return np.inf if self.slots == SMALLEST else STRAY * self.slots


@dataclass(frozen=True)
class Windows:
    """Window `w` holds the sites from `runs[r, 0]` up to `runs[r, 1]`, for `r` from `starts[w]` up to `starts[w + 1]`.

    Attributes:
        anchor, reach: Where each window is and how far it goes, in terms that its maker knows.
    """

    starts: Array
    runs: Array
    anchor: Array
    reach: Array

    @classmethod
    def of(cls, counts: Array, runs: Array, anchor: Array, reach: Array) -> Self:
        """From the number of runs in each window."""
        runs = runs.reshape(-1, 2).astype(np.uint32, copy=False)
        return cls(np.append(0, np.cumsum(counts)), runs, anchor, reach)

    @classmethod
    def joined(cls, parts: list[Windows]) -> Self:
        counts = np.concatenate([np.diff(part.starts) for part in parts])
        columns = ([part.runs, part.anchor, part.reach] for part in parts)
        return cls(np.append(0, np.cumsum(counts)), *map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.anchor)

    def __getitem__(self, rows: Array) -> Windows:
        starts = np.append(0, np.cumsum(np.diff(self.starts)[rows]))
        runs = np.empty((starts[-1], 2), np.uint32)
        _copy(self.runs, self.starts[:-1][rows], starts, runs)
        return Windows(starts, runs, self.anchor[rows], self.reach[rows])

    def among(self, chosen: Array) -> Windows:
        """The same windows over only the sites of a mask, numbered in their order."""
        before = np.append(0, np.cumsum(chosen)).astype(np.uint32)
        runs = np.empty_like(self.runs)
        for rows in blocks(len(runs), AT_ONCE):
            runs[rows] = before[self.runs[rows]]
        return replace(self, runs=runs)

    def sites(self, window: int) -> Array:
        first, last = self.runs[self.starts[window] : self.starts[window + 1]].astype(int).T
        run, rank = ranges(last - first)
        return first[run] + rank

    def totals(self, values: Array) -> Array:
        """The sums of `values`, which have a row for each site, with a row for each window."""
        columns = values.reshape(len(values), -1).astype(float)
        return _totals(running(columns), self.starts, self.runs).reshape(len(self), *values.shape[1:])

    def above(self, values: Array, least: Array) -> tuple[Array, Array, Array]:
        """The window, the column and the sum, wherever a window's sum of a column of `values` passes its `least`.

        Sums have the type of the values. The windows come in no particular order.
        """
        scan = partial(_above, running(values), self.starts, self.runs, least)
        found = parallel(scan, np.array_split(self._by_place, PARTS), len(self.runs))
        window, column, total = map(np.concatenate, zip(*found, strict=True))
        return window, column, total.astype(float)

    @cached_property
    def _by_place(self) -> Array:
        firsts = self.runs[np.minimum(self.starts[:-1], len(self.runs) - 1), 0]
        return np.argsort((firsts // TILE).astype(np.uint16), kind="stable")


def ladder(slots: Array, largest: float, overlap: int, make: Callable[[Size], Windows]) -> Windows:
    """Windows of every size up to the share `largest` of the slots, or until a limit on their reach stops them.

    At most about `overlap` windows of one size hold any slot.
    """
    reached = running(slots[:, None].astype(float))

    def sized(size: Size) -> tuple[Windows, bool]:
        windows = make(size)
        held = _totals(reached, windows.starts, windows.runs)[:, 0]
        kept = (held >= size.slots / STRAY) & (held <= size.most)
        return windows if kept.all() else windows[kept], len(held) > 0 and held.max() < size.slots / STRAY

    parts: list[Windows] = []
    sizes = list(_sizes(largest * slots.sum(), overlap))
    for batch in blocks(len(sizes), 2 * threads()):
        for windows, stopped in parallel(sized, sizes[batch], len(slots)):
            parts.append(windows)
            if stopped:
                return Windows.joined(parts)
    return Windows.joined(parts)


def _sizes(most: float, overlap: int) -> Iterator[Size]:
    """Small windows are many, and are moved by whole slots anyway, so they overlap less."""
    count = int(np.ceil(np.log(max(most / SMALLEST, 1)) / np.log(GROWTH)))
    for slots in np.geomspace(SMALLEST, max(most, SMALLEST), count + 1):
        yield Size(float(slots), int(min(max(np.sqrt(slots), slots / STEP), overlap)))


@compiled()
def _copy(runs: Array, firsts: Array, starts: Array, result: Array) -> None:
    """NumPy's indices would take several times the memory of the runs."""
    for window in range(len(firsts)):
        for rank in range(starts[window + 1] - starts[window]):
            for end in range(2):
                result[starts[window] + rank, end] = runs[firsts[window] + rank, end]


def running(values: Array) -> Array:
    """The sum of the rows before each row, and last of all of them."""
    result = np.zeros((len(values) + 1, values.shape[1]), values.dtype)  # NumPy's large pages are quicker to fill
    _run(values, result)
    return result


@compiled()
def _run(values: Array, result: Array) -> None:
    total = np.zeros(values.shape[1])
    for row in range(len(values)):
        for column in range(values.shape[1]):
            total[column] += values[row, column]
            result[row + 1, column] = total[column]


@compiled(inline="always")
def _add_up(reached: Array, runs: Array, first: int, last: int, total: Array) -> None:
    for column in range(len(total)):
        total[column] = 0
    for run in range(first, last):
        low = runs[run, 0]
        high = runs[run, 1]
        for column in range(len(total)):
            total[column] += reached[high, column] - reached[low, column]


@compiled()
def _totals(reached: Array, starts: Array, runs: Array) -> Array:
    result = np.empty((len(starts) - 1, reached.shape[1]))
    for window in range(len(result)):
        _add_up(reached, runs, starts[window], starts[window + 1], result[window])
    return result


@compiled()
def _above(reached: Array, starts: Array, runs: Array, least: Array, order: Array) -> tuple[Array, Array, Array]:
    total = np.empty(reached.shape[1], reached.dtype)
    windows = []
    columns = []
    sums = []
    for window in order:
        _add_up(reached, runs, starts[window], starts[window + 1], total)
        bar = least[window]
        passed = False
        for column in range(len(total)):
            passed |= total[column] > bar
        if passed:
            for column in range(len(total)):
                if total[column] > bar:
                    windows.append(window)
                    columns.append(column)
                    sums.append(total[column])
    return np.array(windows), np.array(columns), np.array(sums)
