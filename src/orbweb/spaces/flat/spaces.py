"""The flat spaces that users name."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.records import Record
from orbweb.errors import numbers, positive, whole
from orbweb.spaces.flat.base import Flat

# By the period.
UNITS = {2 * np.pi: "radian", np.pi: "radian", 360: "degree", 180: "degree", 24: "hour", 7: "day", 365: "day"}
# On a circle in radians, values within ±360 are taken for degrees if they span this many turns,
# or the smaller number of turns in whole numbers.
MANY_TURNS, SOME_TURNS = 8, 2
MOST_DIMENSIONS = 100_000  # above any table or embedding, and small enough to refuse a slip at once


class Torus(Flat):
    """A product of circles, such as the dihedral angles of a protein.

    Points have shape `(n, d)` and may be any real numbers.

    Args:
        periods: The length of each circle.
        start: Where each axis begins in output.

    Examples:
        >>> import orbweb as ow
        >>> ow.Torus([360, 360], start=-180).volume
        129600.0
    """

    def __init__(self, periods: ArrayLike, start: ArrayLike = 0.0) -> None:
        lengths = np.atleast_1d(numbers(periods, "periods"))
        if lengths.ndim != 1 or not len(lengths) or (lengths <= 0).any():
            raise ValueError(f"periods must be positive, one for each axis, got {lengths.tolist()}")
        low = np.zeros(len(lengths)) + numbers(start, "start")
        super().__init__(low, low + lengths, periodic=True)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls._restored(record, periodic=True)

    @property
    def periods(self) -> Array:
        return self.chart.high - self.chart.low

    @property
    def unit(self) -> str:  # type: ignore[override]
        return next((name for period, name in UNITS.items() if np.allclose(self.periods, period)), "unit")

    def domain_for(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        for axis in np.flatnonzero(np.isclose(self.periods, 2 * np.pi)):
            _refuse_degrees(summary.points[:, axis])
        return super().domain_for(summary, stretch, reach)

    def __repr__(self) -> str:
        return f"Torus(periods=[{', '.join(f'{p:g}' for p in self.periods)}])"


def _refuse_degrees(x: Array) -> None:
    least = x.min()
    most = x.max()
    turns = (most - least) / (2 * np.pi)
    whole_numbers = len(x) > 4 and turns > SOME_TURNS and (x == np.rint(x)).all()
    if least >= -360 and most <= 360 and (turns > MANY_TURNS or whole_numbers):
        raise ValueError(
            f"the values run from {least:g} to {most:g}, which is many turns of a circle in radians. "
            "If they are degrees, use period=360. If they are radians, wrap them first"
        )


class Circle(Torus):
    """Directions or times of day. Points have shape `(n,)`, in the unit of the period.

    Args:
        period: The length of the circle, such as 360 or 24.
        start: Where it begins in output.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), [23, 23.5, 0.5, 1], ow.Heat(1))
        >>> night.pdf([0, 12]).round(2)
        array([0.3, 0. ])
    """

    def __init__(self, period: float = 2 * np.pi, start: float = 0.0) -> None:
        positive(period, "period")
        super().__init__([period], start)

    @property
    def period(self) -> float:
        return float(self.periods[0])

    @property
    def start(self) -> float:
        return float(self.chart.low[0])

    def __repr__(self) -> str:
        return f"Circle(period={self.period:g}{f', start={self.start:g}' if self.start else ''})"


class Box(Flat):
    """Flat space between reflecting walls.

    Args:
        bounds: `[(low, high), …]`, one pair for each axis. They may be infinite.

    Examples:
        >>> import orbweb as ow
        >>> waits = ow.estimate(ow.Box([(0, float("inf"))]), [0.0], ow.Heat(1))
        >>> waits.pdf([0]).round(3)  # twice the Gaussian's peak, since no mass leaves
        array([0.798])
    """

    def __init__(self, bounds: ArrayLike) -> None:
        try:
            limits = np.atleast_2d(np.array(bounds, float))
        except TypeError, ValueError:
            limits = np.zeros((1, 1))
        if limits.ndim != 2 or limits.shape[1] != 2 or not len(limits) or not (limits[:, 0] < limits[:, 1]).all():
            raise ValueError(f"bounds must be a (low, high) pair for each axis, with low < high, got {bounds!r}")
        super().__init__(limits[:, 0], limits[:, 1], periodic=False)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls._restored(record, periodic=False)

    @property
    def bounds(self) -> Array:
        return np.column_stack([self.chart.low, self.chart.high])

    def __repr__(self) -> str:
        return f"Box([{', '.join(f'({low:g}, {high:g})' for low, high in self.bounds)}])"


class Euclidean(Box):
    """The line, the plane and beyond. Points have shape `(n, dim)`, or `(n,)` on the line.

    Args:
        dim: The number of axes.

    Examples:
        >>> import orbweb as ow
        >>> ow.estimate(ow.Euclidean(2), [(0, 0)], ow.Heat(1)).pdf([(0, 0)]).round(3)
        array([0.159])
    """

    def __init__(self, dim: int = 1) -> None:
        if whole(dim, "dim", 1) > MOST_DIMENSIONS:
            raise ValueError(f"dim must be at most {MOST_DIMENSIONS:,}, got {dim:,}")
        super().__init__([(-np.inf, np.inf)] * dim)

    def __repr__(self) -> str:
        return f"Euclidean({self.dim})"
