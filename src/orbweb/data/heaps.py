"""Round numbers that people prefer, as when times are given to the minute, the quarter or the hour.

Lengths here are in cells of the finest lattice. A share of the values was rounded to each of several periods.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from orbweb.arrays import Array

PERIODS = (2, 3, 4, 5, 6, 10, 12, 15, 20, 25, 30, 45, 50, 60, 90, 100, 300, 500, 600, 900, 1000, 1800, 3600, 10_000)
EVIDENCE = 8.0  # the gain in log likelihood that admits a period, of some hundreds of periods and origins
CONTRAST = 1.25  # how far a heap stands above the cells beside it; the top of a smooth mode does not
CONSISTENT = 2.5  # deviations by which heaps that stand out must outnumber those that do not
FEWEST = 4.0  # heaps of equal size
REACH = 0.52  # how far a multiple may lie from its cell, if the period is not whole
NARROW = 4  # cells; the multiples of a converted scale this fine spill into the cells on both sides
TRIED_SHARES = np.array([0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 0.95])
ROUNDS = 60  # of expectation and maximisation


@dataclass(frozen=True)
class Heaps:
    """Rising `periods`, a multiple of each in `origins`, and the `shares` of the plain cells and of each period."""

    periods: tuple[float, ...] = ()
    origins: tuple[float, ...] = ()
    shares: tuple[float, ...] = (1.0,)

    @classmethod
    def of(cls, cells: Array, counts: Array, widest: float) -> Self:
        """From the occupied cells, in order. Periods are added while they explain the counts much better."""
        heaps = cls()
        whole = cells.astype(np.int64)
        candidates = [(float(k), float(np.bincount(whole % k, counts).argmax())) for k in PERIODS if k <= widest]
        candidates = [each for each in candidates + _converted(cells, counts) if _recurs(cells, counts, *each)]
        while candidates:
            favour = heaps.favour(cells)
            gains = np.array([_gain(_chance(cells, *each) / favour, counts) for each in candidates])
            strong = (candidates[i] for i in np.argsort(-gains) if gains[i] > EVIDENCE)
            best = next((each for each in strong if heaps.periods or _stands_out(cells, counts, *each)), None)
            if best is None:
                break
            candidates = [each for each in candidates if each != best and _aligned(each, best)]
            periods, origins = zip(*sorted([*zip(heaps.periods, heaps.origins, strict=True), best]), strict=True)
            heaps = cls(periods, origins, (1.0,) * (len(periods) + 1))._fitted(cells, counts)
        return heaps

    def _fitted(self, cells: Array, counts: Array) -> Self:
        chances, pattern = np.unique(self._chances(cells), axis=0, return_inverse=True)
        counts = np.bincount(pattern.ravel(), counts)
        shares = np.array(self.shares)
        for _ in range(ROUNDS):
            shares = shares * ((counts / (chances @ shares)) @ chances) / counts.sum() + 1e-12
        return type(self)(self.periods, self.origins, tuple((shares / shares.sum()).tolist()))

    def _chances(self, cells: Array) -> Array:
        """How much likelier each cell is under each period than without rounding."""
        levels = zip(self.periods, self.origins, strict=True)
        return np.column_stack([np.ones(len(cells)), *(_chance(cells, *level) for level in levels)])

    def favour(self, cells: Array) -> Array:
        """The factor by which heaping multiplies each cell's count."""
        return self._chances(cells) @ self.shares

    @property
    def mean_period(self) -> float:
        return float(np.dot(self.shares, (1, *self.periods)))

    def _level(self, level: Array) -> tuple[Array, Array]:
        return np.array((1.0, *self.periods))[level], np.array((0.0, *self.origins))[level]

    def next(self, cells: Array, steps: int) -> Array:
        """The cells that many steps away, for the coarsest period that each cell is a multiple of."""
        level = len(self.periods) - np.argmax(self._chances(cells)[:, ::-1] > 0, axis=1)
        period, origin = self._level(level)
        return np.rint(_multiple(cells, period, origin) + steps * period)

    def offsets(self, cells: Array, uniform: Array) -> Array:
        """From each cell to a value that may have been rounded to it. `uniform` picks the period and the place."""
        odds = self._chances(cells) * self.shares
        odds /= odds.sum(axis=1, keepdims=True)
        passed = np.cumsum(odds, axis=1)
        level = (uniform[:, None] >= passed[:, :-1]).sum(axis=1)
        rows = np.arange(len(cells))
        place = (passed[rows, level] - uniform) / np.maximum(odds[rows, level], 1e-300)
        period, origin = self._level(level)
        return _multiple(cells, period, origin) - cells + period * (np.clip(place, 0, 1) - 0.5)

    def record(self, values: Array, uniform: Array) -> Array:
        """The cells to which exact values are rounded."""
        level = np.searchsorted(np.cumsum(self.shares)[:-1], uniform)
        return np.rint(_multiple(values, *self._level(level)))


def _multiple(cells: Array, period: Array | float, origin: Array | float) -> Array:
    return origin + period * np.rint((cells - origin) / period)


def _chance(cells: Array, period: float, origin: float) -> Array:
    distance = np.abs(cells - _multiple(cells, period, origin))
    if period < NARROW and not period.is_integer():
        return period / 2 * (distance < 1)
    return period * (distance <= REACH)


def _aligned(one: tuple[float, float], other: tuple[float, float]) -> bool:
    """Whether two periods have a multiple in common, as round numbers do. A converted scale stands alone."""
    if not (one[0].is_integer() and other[0].is_integer()):
        return False
    return (one[1] - other[1]) % np.gcd(int(one[0]), int(other[0])) == 0


def _gain(ratio: Array, counts: Array) -> float:
    """The gain in log likelihood from giving a share to a period under which cells are `ratio` times as likely."""
    hit = ratio > 0
    mixed = 1 - TRIED_SHARES + TRIED_SHARES * ratio[hit, None]
    return float(np.max(counts[hit] @ np.log(mixed) + counts[~hit].sum() * np.log1p(-TRIED_SHARES)))


def _recurs(cells: Array, counts: Array, period: float, origin: float) -> bool:
    """Whether the multiples that hold events are many, so that a mode or two cannot pass for heaps."""
    held = counts[_chance(cells, period, origin) > 0]
    return bool(held.sum() ** 2 > FEWEST * held @ held)


def _stands_out(cells: Array, counts: Array, period: float, origin: float) -> bool:
    """Whether most multiples stand above the cells beside them, as no few modes or busy sites would make them."""
    multiples = np.unique(np.rint(_multiple(cells, period, origin)))
    wanted = multiples + np.array([[0], [-1], [1]])
    place = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
    own, below, above = counts[place] * (cells[place] == wanted)
    signs = np.sign(own - CONTRAST * (below + above) / 2)
    return bool(signs.sum() > CONSISTENT * np.sqrt(np.abs(signs).sum()))


def _converted(cells: Array, counts: Array) -> list[tuple[float, float]]:
    """The period and origin of a coarser scale that was converted, such as 128 points to whole degrees, if any."""
    if not 40 <= np.ptp(cells) <= 1e5:
        return []
    histogram = np.bincount((cells - cells[0]).astype(int), counts)
    size = 4 * len(histogram)
    strength = np.abs(np.fft.rfft(histogram, size)) / histogram.sum()
    low = size // 24  # periods of up to 24 cells
    floor = np.minimum.accumulate(strength)[low:]
    clear = (strength[low:] > max(0.05, 4.5 / np.sqrt(counts.sum()))) & (strength[low:] > 5 * np.median(strength[low:]))
    clear &= (strength[low:] > 0.55 * strength[low:].max()) & (strength[low:] > 5 * floor)
    if not clear.any():
        return []
    start = low + int(np.argmax(clear))
    peak = start + int(np.argmax(strength[start : start + 8]))
    frequencies = (peak + np.linspace(-1, 1, 101)) / size
    waves = np.array([np.exp(2j * np.pi * frequency * cells) @ counts for frequency in frequencies])
    best = np.abs(waves).argmax()
    period = float(1 / frequencies[best])
    if abs(period - round(period)) * np.ptp(cells) < REACH * period:  # a whole period fits every heap
        period = float(round(period))
        origin = float(np.bincount((cells % period).astype(int), counts).argmax())
        return [] if period in PERIODS else [(period, origin)]
    return [(period, float(np.angle(waves[best]) * period / (2 * np.pi)))]
