"""The flat spaces that users name."""

from typing import Any, Self

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.errors import numbers, positive, whole
from orbweb.spaces.flat.base import Flat


class Torus(Flat):
    """A product of circles, such as the dihedral angles of a protein.

    Points have shape `(n, d)` and may be any real numbers. `start` is where each axis begins in output.
    """

    def __init__(self, periods: Any, start: Any = 0.0) -> None:
        periods = np.atleast_1d(numbers(periods, "periods"))
        if periods.ndim != 1 or not len(periods) or (periods <= 0).any():
            raise ValueError(f"periods must be positive, one for each axis, got {periods.tolist()}")
        low = np.zeros(len(periods)) + numbers(start, "start")
        super().__init__(low, low + periods, periodic=True)

    @property
    def periods(self) -> Array:
        return self.high - self.low

    @property
    def unit(self) -> str:  # type: ignore[override]
        for period, name in ((2 * np.pi, "radian"), (np.pi, "radian"), (360, "degree"), (180, "degree"), (24, "hour")):
            if np.allclose(self.periods, period):
                return name
        return "unit"

    def adapted(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        for axis in np.flatnonzero(np.isclose(self.periods, 2 * np.pi)):
            x = summary.points[:, axis]
            least, most = x.min(), x.max()
            whole_numbers = len(x) > 4 and most - least > 4 * np.pi and (x == np.rint(x)).all()
            if least >= -360 and most <= 360 and (most - least > 16 * np.pi or whole_numbers):
                raise ValueError(
                    f"the values run from {least:g} to {most:g}, which is many turns of a circle in radians. "
                    "If they are degrees, use period=360. If they are radians, wrap them first"
                )
        return super().adapted(summary, stretch, reach)

    def __repr__(self) -> str:
        return f"Torus(periods=[{', '.join(f'{p:g}' for p in self.periods)}])"


class Circle(Torus):
    """Directions or times of day. Points have shape `(n,)`, in the unit of the period."""

    def __init__(self, period: float = 2 * np.pi, start: float = 0.0) -> None:
        positive(period, "period")
        super().__init__([period], start)

    @property
    def period(self) -> float:
        return float(self.periods[0])

    @property
    def start(self) -> float:
        return float(self.low[0])

    def __repr__(self) -> str:
        return f"Circle(period={self.period:g}{f', start={self.start:g}' if self.start else ''})"


class Box(Flat):
    """Flat space between reflecting walls. `bounds` is `[(low, high), …]`, and may be infinite."""

    def __init__(self, bounds: Any) -> None:
        try:
            limits = np.atleast_2d(np.array(bounds, float))
        except (TypeError, ValueError):
            limits = np.zeros((1, 1))
        if limits.ndim != 2 or limits.shape[1] != 2 or not len(limits) or not (limits[:, 0] < limits[:, 1]).all():
            raise ValueError(f"bounds must be a (low, high) pair for each axis, with low < high, got {bounds!r}")
        super().__init__(limits[:, 0], limits[:, 1], periodic=False)

    @property
    def bounds(self) -> Array:
        return np.column_stack([self.low, self.high])

    def __repr__(self) -> str:
        return f"Box([{', '.join(f'({low:g}, {high:g})' for low, high in self.bounds)}])"


class Euclidean(Box):
    """The line, the plane and beyond. Points have shape `(n, dim)`, or `(n,)` on the line."""

    def __init__(self, dim: int = 1) -> None:
        super().__init__([(-np.inf, np.inf)] * whole(dim, "dim", 1))

    def __repr__(self) -> str:
        return f"Euclidean({self.dim})"
