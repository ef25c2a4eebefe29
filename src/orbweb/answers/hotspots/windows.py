"""Windows: the sets of sites that a search tries. Sites are ordered so that a window is a few runs of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from orbweb.arrays import Array, ranges
from orbweb.calculus.compiled import compiled

SMALLEST = 3.0  # slots; two events at one spot are no evidence
GROWTH = 1.5  # from one size to the next, so some window is within a quarter of any hotspot's size
STEP = 8.0  # slots from one centre to the next, in all but the smallest and the largest windows
STRAY = 2.5  # a window that misses its size by this factor is left to another size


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
    def joined(cls, parts: "list[Windows]") -> Self:
        counts = np.concatenate([np.diff(part.starts) for part in parts])
        columns = ([part.runs, part.anchor, part.reach] for part in parts)
        return cls(np.append(0, np.cumsum(counts)), *map(np.concatenate, zip(*columns, strict=True)))

    def __len__(self) -> int:
        return len(self.anchor)

    def __getitem__(self, rows: Array) -> "Windows":
        counts = np.diff(self.starts)[rows]
        owner, rank = ranges(counts)
        runs = self.runs[self.starts[:-1][rows][owner] + rank]
        return Windows(np.append(0, np.cumsum(counts)), runs, self.anchor[rows], self.reach[rows])

    def among(self, chosen: Array) -> "Windows":
        """The same windows over only the sites of a mask, numbered in their order."""
        return replace(self, runs=np.append(0, np.cumsum(chosen)).astype(np.uint32)[self.runs])

    def sites(self, window: int) -> Array:
        first, last = self.runs[self.starts[window] : self.starts[window + 1]].astype(int).T
        run, rank = ranges(last - first)
        return first[run] + rank

    def totals(self, values: Array) -> Array:
        """The sums of `values`, which have a row for each site, with a row for each window."""
        columns = values.reshape(len(values), -1).astype(float)
        return _totals(running(columns, 1.0), self.starts, self.runs).reshape(len(self), *values.shape[1:])

    def above(self, values: Array, unit: float, least: Array) -> tuple[Array, Array, Array]:
        """The window, the column and the sum, wherever a window's sum of a column of `values` passes its `least`.

        Sums are in that `unit`, and in the precision of the values.
        """
        return _above(running(values, unit), self.starts, self.runs, least.astype(values.dtype))


def ladder(slots: Array, largest: float, overlap: int, make: Callable[[Size], Windows]) -> Windows:
    """Windows of every size up to the share `largest` of the slots, or until a limit on their reach stops them.

    At most about `overlap` windows of one size hold any slot.
    """
    parts: list[Windows] = []
    reached = running(slots[:, None].astype(float), 1.0)
    for size in _sizes(largest * slots.sum(), overlap):
        windows = make(size)
        held = _totals(reached, windows.starts, windows.runs)[:, 0]
        kept = (held >= size.slots / STRAY) & (held <= size.most)
        parts.append(windows if kept.all() else windows[kept])
        if len(held) and held.max() < size.slots / STRAY:
            break
    return Windows.joined(parts)


def _sizes(most: float, overlap: int) -> Iterator[Size]:
    """Small windows are many, and are moved by whole slots anyway, so they overlap less."""
    count = int(np.ceil(np.log(max(most / SMALLEST, 1)) / np.log(GROWTH)))
    for slots in np.geomspace(SMALLEST, max(most, SMALLEST), count + 1):
        yield Size(float(slots), int(min(max(np.sqrt(slots), slots / STEP), overlap)))


@compiled()
def running(values: Array, unit: float) -> Array:
    """The sum of the rows before each row, and last of all of them, in some unit."""
    result = np.zeros((len(values) + 1, values.shape[1]), values.dtype)
    total = np.zeros(values.shape[1])
    scale = 1 / unit
    for row in range(len(values)):
        for column in range(values.shape[1]):
            total[column] += values[row, column]
            result[row + 1, column] = total[column] * scale
    return result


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
def _above(reached: Array, starts: Array, runs: Array, least: Array) -> tuple[Array, Array, Array]:
    total = np.empty(reached.shape[1], reached.dtype)
    windows = []
    columns = []
    sums = []
    for window in range(len(least)):
        _add_up(reached, runs, starts[window], starts[window + 1], total)
        bar = least[window]
        passed = 0
        for column in range(len(total)):
            passed += total[column] > bar
        if passed:
            for column in range(len(total)):
                if total[column] > bar:
                    windows.append(window)
                    columns.append(column)
                    sums.append(total[column])
    return np.array(windows), np.array(columns), np.array(sums)
