"""Values that were rounded: to one step, or some to one and some to another."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from orbweb.arrays import Array, digest, quantiles
from orbweb.core.coordinates import Coordinates
from orbweb.data.heaps import Heaps
from orbweb.data.sites import clipped

FEWEST_HEAPS = 8  # repeated values among exact ones, from which a step can be told
SLOP = 1e-3  # of a step: how far a rounded value may lie from it, among values that were not rounded
NUDGE = 0.25  # of a step; a cell that a period's end cuts is looked for on both sides of that
STEADY = 5.0  # events added to both sides of a ratio of counts, so that small ones imply no slope


@dataclass(frozen=True, eq=False)
class Rounding:
    """How one reading was rounded.

    Attributes:
        origin: A value on the lattice.
        step: The lattice's step, or 0 if the reading is exact.
        share: The share of the values that are on the lattice. The others are exact.
        heaps: Coarser steps to which some of them were rounded.
    """

    origin: float = 0.0
    step: float = 0.0
    share: float = 0.0
    heaps: Heaps = Heaps()  # noqa: RUF009 (immutable)

    @classmethod
    def of(cls, readings: Array, counts: Array, heaped: bool = True) -> Self:
        values, index = np.unique(readings, return_inverse=True)
        counts = clipped(np.bincount(index, counts), 1.5)
        complete = _step(readings)
        repeated = counts > 2 * counts.min()  # pairs come by chance too
        step = complete or (_step(values[repeated]) if repeated.sum() >= FEWEST_HEAPS else 0.0)
        if not step:
            return cls()
        origin = float(values[counts.argmax()])
        cells = (values - origin) / step
        rounded = np.abs(cells - np.rint(cells)) <= (0.5 if complete else SLOP)
        if not complete and rounded[repeated].mean() < 0.5:
            return cls()
        cells, index = np.unique(np.rint(cells[rounded]), return_inverse=True)
        share = float(np.average(rounded, weights=counts))
        counts = np.bincount(index, counts[rounded])
        low, high = quantiles(cells, counts, [0.25, 0.75])
        return cls(origin, step, share, Heaps.of(cells, counts, widest=1.5 * (high - low)) if heaped else Heaps())

    @property
    def width(self) -> float:
        """The mean width of the cell to which a value was rounded."""
        return self.share * self.step * self.heaps.mean_period

    @property
    def even(self) -> bool:
        """Whether all the values were rounded alike."""
        return not self.step or self.share == 1 and not self.heaps.periods

    def cells(self, x: Array) -> Array:
        return np.rint((x - self.origin) / self.step)

    def holds(self, x: Array) -> Array:
        """Which values may have been rounded."""
        return (self.share == 1) | (np.abs(x - self.origin - self.step * self.cells(x)) <= SLOP * self.step)

    def spread(self, x: Array, uniform: Array) -> Array:
        """Values from which these may have been rounded."""
        if not self.step:
            return x
        return x + self.holds(x) * self.step * self.heaps.offsets(self.cells(x), uniform)

    def record(self, x: Array, uniform: Array) -> Array:
        """Exact values, rounded as the data were."""
        if not self.step:
            return x
        cells = self.heaps.record((x - self.origin) / self.step, uniform / self.share)
        return np.where(uniform < self.share, self.origin + self.step * cells, x)

    def __str__(self) -> str:
        steps = [f"{self.step * period:.3g}" for period in (1, *self.heaps.periods)]
        return steps[0] if len(steps) == 1 else f"{', '.join(steps[:-1])} or {steps[-1]}"


@dataclass(frozen=True, eq=False)
class Lattice:
    """The rounding of each of a space's readings. The middle of a cell lies `lag` beyond its reading."""

    coordinates: Coordinates
    axes: tuple[Rounding, ...]
    lag: float = 0.0

    @classmethod
    def of(cls, coordinates: Coordinates, points: Array, counts: Array) -> Self | None:
        """Readings that lag are dates, which have no round numbers. A busy Saturday is no heap."""
        readings = coordinates.read(points)
        lag = coordinates.lag(points)
        axes = () if readings is None else tuple(Rounding.of(x, counts, heaped=not lag) for x in readings.T)
        return cls(coordinates, axes, lag) if any(axis.step for axis in axes) else None

    @property
    def even(self) -> bool:
        return all(axis.even for axis in self.axes)

    @property
    def width(self) -> float:
        """The length of the mean cell."""
        return self.coordinates.cell_length(np.array([axis.width for axis in self.axes]))

    @property
    def narrowest(self) -> float:
        """The length of a cell's shortest side. 0 if any values are exact."""
        return min(map(self.coordinates.cell_length, np.diag([axis.step * (axis.share == 1) for axis in self.axes])))

    def _columns(self, points: Array) -> list[tuple[Rounding, Array]]:
        readings = self.coordinates.read(points)
        assert readings is not None
        return list(zip(self.axes, readings.T, strict=True))

    def spread(self, points: Array) -> Array:
        """Spread rows over their cells. Rows that follow each other fill a cell evenly, which adds least noise."""
        uniform = np.outer(_strides(len(self.axes)), np.arange(1, len(points) + 1)) % 1
        moved = [axis.spread(x, u) for (axis, x), u in zip(self._columns(points), uniform, strict=True)]
        return self.coordinates.place(np.column_stack(moved) + self.lag)

    def record(self, points: Array, uniform: Array) -> Array:
        readings = [axis.record(x - self.lag, uniform) for axis, x in self._columns(points)]
        return self.coordinates.place(np.column_stack(readings))

    def _cells(self, points: Array) -> Array:
        return np.column_stack([axis.cells(x) for axis, x in self._columns(points)])

    def _holds(self, points: Array) -> Array:
        return np.all([axis.holds(x) for axis, x in self._columns(points)], axis=0)

    def explains(self, points: Array, repeated: Array) -> bool:
        """Whether most repeated cells have occupied neighbours, as they would if rounding made the repeats."""
        if not repeated.any() or not all(axis.step for axis in self.axes):
            return False
        beside = self._beside(points, np.ones(len(points)), np.flatnonzero(repeated), 1)
        return bool(np.mean(beside.any(axis=0)) > 0.5)

    def expected(self, points: Array, counts: Array, rows: Array) -> tuple[Array, Array]:
        """The count beside some rows, and the most that the cells around predict for them.

        A rise toward a cell is carried on, which covers every mode whose logarithm is concave.
        """
        near = self._beside(points, counts, rows, 1) * self._holds(points[rows])
        far = self._beside(points, counts, rows, 2) * self._holds(points[rows])
        rising = near * (near + STEADY) / (far + STEADY)
        heaps = near if self.even else far  # every other heap may be higher, for a period too faint to be found
        return near.max(axis=0), np.max([near, rising, heaps], axis=(0, 1))

    def _beside(self, points: Array, counts: Array, rows: Array, distance: int) -> Array:
        """Counts at that many steps from some rows, in each direction. A heap is compared with other heaps."""
        cells = self._cells(points)
        known, index = np.unique(digest(cells), return_inverse=True)
        totals = np.bincount(index, counts * self._holds(points))
        origins, steps = np.array([(axis.origin, axis.step) for axis in self.axes]).T
        found = []
        for column, axis in enumerate(self.axes):
            own = cells[rows, column]
            for sign, nudge in product((-1, 1), (-NUDGE, NUDGE)):
                others = cells[rows]
                others[:, column] = axis.heaps.next(own, sign * distance)
                others = self._cells(self.coordinates.place(origins + steps * (others + nudge)))
                wanted = digest(others)
                place = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
                favour = axis.heaps.favour(own) / axis.heaps.favour(others[:, column])
                found.append(totals[place] * (known[place] == wanted) * (place != index[rows]) * favour)
        return np.reshape(found, (-1, 2, len(rows))).max(axis=1)

    def __str__(self) -> str:
        sizes = " × ".join(str(axis) for axis in self.axes if axis.step)
        some = "some " * any(0 < axis.share < 1 for axis in self.axes)
        return f"{some}values are rounded to {sizes}"


def _strides(count: int) -> Array:
    """Steps whose multiples fill a unit cube evenly: powers of the root of x^(count + 1) = x + 1."""
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (count + 1))
    return root ** -np.arange(1.0, count + 1)


def _step(x: Array) -> float:
    """The step of the lattice that the values lie on, or 0. A few strays and a little slop are allowed."""
    gaps = np.diff(np.sort(x))
    gaps = gaps[gaps > 1e-9 * np.ptp(x) + 1e-14 * np.abs(x).max()]
    if len(gaps) < 2 or len(gaps) < 12 and len(x) > len(gaps) + 1 and len(x) < 2 * len(gaps):
        return 0.0
    usual, small = np.quantile(gaps, [0.4, 0.05], method="lower")
    for gap, parts in [(usual, 1), (small, 1), *((small, parts) for parts in (2, 3) if len(gaps) >= 24)]:
        step = gaps[np.abs(gaps / gap - 1) < 0.1].mean() / parts
        near = gaps[gaps < 6.5 * step] / step
        fits = (np.abs(near - np.rint(near)) < 0.06) & (near > 0.5)
        if fits.mean() >= 0.9 and fits.sum() >= min(12, len(gaps)):
            return float(step * near[fits].sum() / np.rint(near[fits]).sum())
    return 0.0
