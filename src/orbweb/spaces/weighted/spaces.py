"""The weighted spaces that users name."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.calculus.radial import sphere_area
from orbweb.core.records import Entries, Record
from orbweb.errors import OutOfReach, numbers, reject, whole
from orbweb.spaces.weighted.base import WeightedSpace
from orbweb.spaces.weighted.chart import WeightedChart

MOST_DIMENSIONS = 60  # more than the elements of any assay, and the Bessel functions of their kernel still fit a float
MOST_EXPONENT = 50.0  # of a weight; past this it is a narrow peak, and its polynomials overflow
SLACK = 1e-3  # by which a point may lie outside the ball, as it does when its coordinates were rounded


def _dimension(dim: int, name: str, least: int) -> int:
    if whole(dim, name, least) > MOST_DIMENSIONS:
        raise OutOfReach(f"{name} may be at most {MOST_DIMENSIONS}, got {dim:,}. Merge or leave out some")
    return int(dim)


def _exponents(values: ArrayLike, name: str, count: int, above: float) -> Array:
    array = numbers(values, name)
    if array.shape not in ((), (count,)) or not ((array > above) & (array <= MOST_EXPONENT)).all():
        several = f", or {count} such numbers" if count > 1 else ""
        raise ValueError(
            f"{name} must be a number above {above:g} and up to {MOST_EXPONENT:g}{several}, got {values!r}"
        )
    return np.broadcast_to(array, count).copy()


class Simplex(WeightedSpace):
    """Compositions: shares that add up to a whole. Densities are per unit volume of all the shares but the last.

    Points have shape `(n, parts)`, in shares, per cent or counts. Each row is scaled to sum 1, and zeros are fine.
    The distance, and so a bandwidth, is the angle arccos Σ √(xy). Kernels narrow toward the border.

    Args:
        parts: How many shares there are.
        alpha: The weight is Π x^(alpha − 1), with one exponent or one for each part. It is what a very wide
            kernel tends to.

    Examples:
        >>> import orbweb as ow
        >>> soils = [(70, 20, 10), (60, 40, 0), (65, 25, 10)]
        >>> density = ow.estimate(ow.Simplex(3), soils, ow.Heat(0.1))
        >>> density.pdf([(0.65, 0.25, 0.1), (0.1, 0.1, 0.8)]).round()
        array([20.,  0.])
    """

    def __init__(self, parts: int, alpha: ArrayLike = 1) -> None:
        self.parts = _dimension(parts, "parts", 2)
        self.alpha = _exponents(alpha, "alpha", parts, 0)
        super().__init__(WeightedChart(2 * self.alpha - 1, 2, 1.0, 1 / math.factorial(parts - 1)))

    def record(self) -> Entries:
        return {"alpha": self.alpha}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        alpha = record.array("alpha", (None,))
        return cls(len(alpha), alpha)

    def check(self, points: ArrayLike) -> Array:
        amounts = numbers(points, "points", self.parts)
        if amounts.min(initial=0) < 0:
            reject(amounts.min(axis=1) < 0, "shares must not be negative", amounts)
        totals = amounts @ np.ones(self.parts)
        reject(totals == 0, "a composition needs some part above zero")
        return np.sqrt(amounts / totals[:, None])

    def _lowered(self, points: Array) -> Array:
        return np.square(points)

    def _lifted(self, readings: Array) -> Array:
        return self.check(np.abs(np.column_stack([readings, 1 - readings.sum(axis=1)])))

    def __repr__(self) -> str:
        alpha = ", ".join(f"{a:g}" for a in (self.alpha if np.ptp(self.alpha) else self.alpha[:1]))
        shown = f", alpha=[{alpha}]" if np.ptp(self.alpha) else f", alpha={alpha}" if self.weight else ""
        return f"Simplex({self.parts}{shown})"


class Interval(WeightedSpace):
    """Numbers between two ends, such as proportions. Points have shape `(n,)`.

    With the interval scaled to [−1, 1], the distance is |arccos x − arccos y|. So a bandwidth is an angle, and
    kernels narrow toward the ends. For one bandwidth all along, use `Box`.

    Args:
        low: The lower end.
        high: The upper end.
        alpha: The weight is (1 − x)^alpha (1 + x)^beta. It is what a very wide kernel tends to.
        beta: See `alpha`.

    Examples:
        >>> import orbweb as ow
        >>> ow.estimate(ow.Interval(0, 4, beta=1), [1], ow.Heat(10)).pdf([1, 4]).round(3)
        array([0.125, 0.5  ])
    """

    def __init__(self, low: float, high: float, alpha: float = 0, beta: float = 0) -> None:
        self.low, self.high = map(float, numbers([low, high], "low and high"))
        if not self.low < self.high:
            raise ValueError(f"low must be below high, got {low!r} and {high!r}")
        self.alpha = float(_exponents(alpha, "alpha", 1, -1)[0])
        self.beta = float(_exponents(beta, "beta", 1, -1)[0])
        self._length = 2 / (self.high - self.low)
        super().__init__(WeightedChart(2 * np.array([self.alpha, self.beta]) + 1, 2, 2.0, self.high - self.low))

    def record(self) -> Entries:
        return {"low": self.low, "high": self.high, "alpha": self.alpha, "beta": self.beta}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(*map(record.number, ("low", "high", "alpha", "beta")))

    def check(self, points: ArrayLike) -> Array:
        x = numbers(points, "points", 1)
        reject((x[:, 0] < self.low) | (x[:, 0] > self.high), f"points lie outside {self!r}", x[:, 0])
        return self._lifted(x)

    def export(self, points: Array) -> Array:
        return self._lowered(points)[:, 0]

    def _lowered(self, points: Array) -> Array:
        return np.minimum(self.low + self.volume * np.square(points[:, 1:]), self.high)

    def _lifted(self, readings: Array) -> Array:
        gaps = np.abs(np.hstack([self.high - readings, readings - self.low]))
        return np.sqrt(gaps / (gaps[:, :1] + gaps[:, 1:]))

    def __repr__(self) -> str:
        weight = f", alpha={self.alpha:g}, beta={self.beta:g}" if self.weight else ""
        return f"Interval({self.low:g}, {self.high:g}{weight})"


class Ball(WeightedSpace):
    """The unit disc or ball. Points have shape `(n, dim)`.

    The distance, and so a bandwidth, is the angle between points lifted to a hemisphere. Kernels narrow toward the rim.

    Args:
        dim: The number of axes.
        mu: The weight is (1 − |x|²)^(mu − ½). It is what a very wide kernel tends to.

    Examples:
        >>> import orbweb as ow
        >>> ow.estimate(ow.Ball(2), [(0.9, 0)], ow.Heat(10)).pdf([(0, 0)]).round(3)  # 1 / π
        array([0.318])
    """

    def __init__(self, dim: int, mu: float = 0.5) -> None:
        self.mu = float(_exponents(mu, "mu", 1, -0.5)[0])
        powers = np.append(np.zeros(_dimension(dim, "dim", 1)), 2 * self.mu)
        super().__init__(WeightedChart(powers, 1, 1.0, sphere_area(dim - 1) / dim))

    def record(self) -> Entries:
        return {"dim": self.dim, "mu": self.mu}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record.whole("dim"), record.number("mu"))

    def check(self, points: ArrayLike) -> Array:
        x = numbers(points, "points", self.dim)
        reject(np.einsum("ij,ij->i", x, x) > (1 + SLACK) ** 2, "points lie outside the unit ball", x, "Scale them")
        return self._lifted(x)

    def export(self, points: Array) -> Array:
        return points[:, 0] if self.dim == 1 else self._lowered(points)

    def _lowered(self, points: Array) -> Array:
        return points[:, :-1]

    def _lifted(self, readings: Array) -> Array:
        square = np.einsum("ij,ij->i", readings, readings)[:, None]
        return np.hstack([readings / np.sqrt(np.maximum(square, 1)), np.sqrt(np.maximum(1 - square, 0))])

    def __repr__(self) -> str:
        return f"Ball({self.dim}{f', mu={self.mu:g}' if self.weight else ''})"
