"""A product of axes, each periodic, walled or unbounded."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.fft import next_fast_len

from orbweb.arrays import Array, Random, extent, outside, quantiles
from orbweb.core.fields import Field, Summary
from orbweb.errors import OutOfReach, numbers, reject
from orbweb.filters import Filter
from orbweb.spaces.chart import ChartCells
from orbweb.spaces.flat.cells import OpenCells
from orbweb.spaces.flat.grid import FlatGrid
from orbweb.spaces.flat.smoothing import FlatSmoothed
from orbweb.spaces.manifold import Manifold


class Flat(Manifold):
    """`stretch` scales the axes within the Laplacian. Its product is 1, so the measure stays as it is."""

    def __init__(self, low: Array, high: Array, periodic: bool) -> None:
        self.low, self.high, self.periodic, self.dim = low, high, periodic, len(low)
        self.volume = float(np.prod(high - low))
        self.stretch, self.room, self.scaled = np.ones(self.dim), np.zeros(self.dim), False
        # Until there are data, an unbounded axis is seen through a window of width 1.
        start = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 1, -0.5))
        self.window = np.array([start, np.where(np.isfinite(high), high, start + 1)])

    @property
    def measure(self) -> str:
        return self.unit if self.dim == 1 else "unit area" if self.dim == 2 else "unit volume"

    @cached_property
    def bounded(self) -> Array:
        return np.isfinite(self.high - self.low)

    def check(self, points: Any) -> Array:
        points = numbers(points, "points", self.dim)
        if not self.periodic and np.isfinite([self.low, self.high]).any():
            reject(outside(points, self.low, self.high), f"points lie outside {self!r}", points)
        return points

    def export(self, points: Array) -> Array:
        return points[:, 0] if self.dim == 1 else points

    def between(self, a: Array, b: Array) -> Array:
        total = np.zeros((len(a), len(b)))
        for x, y, period in zip(a.T, b.T, self.high - self.low, strict=True):
            gap = np.abs(x[:, None] - y)
            total += (np.minimum(gap % period, period - gap % period) if self.periodic else gap) ** 2
        return np.sqrt(total)

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(np.diff(self.window, axis=0) / self.stretch)) / (1 + self.periodic)

    def adapted(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        window, spread = self.window, self.window[1] - self.window[0]
        if not self.periodic and (stretch is True or not self.bounded.all()):
            window, spread = self._survey(summary)
        if stretch is False:
            spread = np.ones(self.dim)
        elif stretch is not True:
            spread = np.asarray(stretch)
            if spread.shape != (self.dim,):
                raise ValueError(f"give one bandwidth, or one for each of the {self.dim} axes")
        elif (spread == 0).any():
            where = "all points are equal" if (spread == 0).all() else f"column {np.argmin(spread)} is constant"
            raise ValueError(f"{where}, so no bandwidth can be chosen. Give one, as in Heat(0.1)")
        spread = spread / np.exp(np.log(spread).mean())
        room = 0.25 * (window[1] - window[0])
        return self._with(window=window, room=room, stretch=spread, scaled=stretch is not False).widened(reach)

    def widened(self, reach: float) -> Self:
        return self._with(room=self.room + reach * self.stretch * min(1, 2 / self.dim) ** 0.5)

    def support(self, field: Field) -> tuple[Array, Array] | None:
        return None if self.bounded.all() or self.misses(field) or not self.resolves(field) else self.box()

    def around(self, f: Callable[[Array], Array], window: Any) -> Self:
        if self.bounded.all():
            return super().around(f, window)
        if window is None:
            return self._with(window=self._find(f))
        window = np.clip(numbers(window, "window", 2).T, self.low, self.high)
        if window.shape != self.window.shape or (window[0] >= window[1]).any():
            raise ValueError("window must be a (low, high) pair for each axis, with low < high")
        return self._with(window=window)

    def _find(self, f: Callable[[Array], Array]) -> Array:
        """A window that holds nearly all of a function's mass, from probes at every order of magnitude."""
        rng = np.random.default_rng(0)
        centre, size = self.window.mean(axis=0), 10 ** rng.uniform(-7, 7, (400_000, 1))
        for _ in range(3):
            step = size * rng.standard_normal((len(size), self.dim)) * ~self.bounded
            points = self.from_readings(np.where(self.bounded, self.draw_reference(len(size), rng), centre + step))
            with np.errstate(over="ignore", under="ignore"):
                mass = f(points) * np.linalg.norm(step, axis=1) ** (~self.bounded).sum()
            if not mass.any():
                raise ValueError("f is zero wherever it was probed. Give a window around its mass")
            low, centre, high = np.array([quantiles(x, mass, [1e-5, 0.5, 1 - 1e-5]) for x in points.T]).T
        room = 0.1 * (high - low)
        return np.where(self.bounded, self.window, np.clip([low - room, high + room], self.low, self.high))

    def _survey(self, summary: Summary) -> tuple[Array, Array]:
        """A window that leaves out only far outliers, and each axis's robust spread."""
        step = 1 if len(summary.points) <= 200_000 else len(summary.points) // 5000
        points, weights = summary.points[::step], np.abs(summary.weights[::step, 0])
        window, spread = np.array(extent(summary.points)), np.empty(self.dim)
        for axis, x in enumerate(points.T):
            a, b = quantiles(x, weights, [0.1, 0.9])
            fences = a - 8 * (b - a), b + 8 * (b - a)
            if b > a and (window[0, axis] < fences[0] or window[1, axis] > fences[1]):
                inside = x[(x >= fences[0]) & (x <= fences[1])]
                window[:, axis] = inside.min(), inside.max()
            spread[axis] = b - a or window[1, axis] - window[0, axis]
        spread = np.where(self.bounded & (spread == 0), self.window[1] - self.window[0], spread)
        # A wall belongs to the window unless it is far from the data.
        reach = 4 * (window[1] - window[0])
        window[0] = np.where(self.bounded | (window[0] - self.low <= reach), self.low, window[0])
        window[1] = np.where(self.bounded | (self.high - window[1] <= reach), self.high, window[1])
        return window, spread

    def lengths(self, scale: float) -> float | Array:
        return scale * self.stretch if self.scaled and self.dim > 1 else float(scale)

    @property
    def pace(self) -> Array:
        return self.stretch

    def box(self) -> tuple[Array, Array]:
        return np.maximum(self.window[0] - self.room, self.low), np.minimum(self.window[1] + self.room, self.high)

    def enclosed(self, *others: Any) -> Self:
        if self.bounded.all():
            return self
        boxes = np.array([space.box() for space in (self, *others)])
        low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        return self._with(low=low, high=high, window=np.array([low, high]), volume=float(np.prod(high - low)))

    def tiles(self, radius: float) -> float:
        return float(np.prod(np.ceil((self.high - self.low) * self.dim**0.5 / (2 * radius) - 1e-12)))

    def cell_length(self, steps: Array) -> float:
        return float((steps / self.stretch).max())

    def outliers(self, points: Array) -> Array:
        return outside(points, *np.where(self.bounded, [[-np.inf], [np.inf]], self.window))

    def chart(self, points: Array) -> Array:
        return self.low + (points - self.low) % (self.high - self.low) if self.periodic else points

    def unchart(self, coordinates: Array) -> Array:
        return coordinates

    def key(self, points: Array) -> Array:
        if not self.periodic:
            return points
        return np.round((points - self.low) / (self.high - self.low) % 1, 12) % 1

    def readings(self, points: Array) -> Array:
        return self.chart(points)

    def from_readings(self, readings: Array) -> Array:
        """Wrap or reflect coordinates into the space."""
        if self.periodic:
            return self.chart(readings)
        points = readings.copy()
        for x, low, high in zip(points.T, self.low, self.high, strict=True):
            if np.isfinite(high - low):
                x[:] = np.clip(high - np.abs((x - low) % (2 * (high - low)) - (high - low)), low, high)
            elif np.isfinite(low) or np.isfinite(high):
                x[:] = low + np.abs(x - low) if np.isfinite(low) else high - np.abs(x - high)
        return points

    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        return self.from_readings(points + sigma * self.stretch * rng.standard_normal(points.shape))

    @cached_property
    def _tails(self) -> tuple[Array, Array]:
        """The centre and scale of the reference, a Student's t with two degrees of freedom on each open axis."""
        centre = np.where(np.isfinite(self.low), self.low, self.window.mean(axis=0))
        centre = np.where(np.isfinite(self.high), self.high, centre)
        return centre, np.maximum(np.abs(self.window - centre).max(axis=0) / 2, 1e-300)

    def reference(self, points: Array) -> Array:
        values = np.full(len(points), 1 / np.prod((self.high - self.low)[self.bounded]))
        for axis in np.flatnonzero(~self.bounded):
            centre, scale = self._tails[0][axis], self._tails[1][axis]
            folded = 1 + (np.isfinite(self.low[axis]) or np.isfinite(self.high[axis]))
            values *= folded / scale * np.hypot(2**0.5, (points[:, axis] - centre) / scale) ** -3
        return np.maximum(values, 1e-290)

    def draw_reference(self, n: int, rng: Random) -> Array:
        even = self.window[0] + (self.window[1] - self.window[0]) * rng.random((n, self.dim))
        if self.bounded.all():
            return even
        heavy = self._tails[0] + self._tails[1] * rng.standard_t(2, (n, self.dim))
        return self.from_readings(np.where(self.bounded, even, heavy))

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return FlatSmoothed(self, summary, g)

    def _shape(self, scale: float) -> Array:
        low, high = self.box()
        return np.maximum(np.ceil(2 * (high - low) / (scale * self.stretch) - 1e-6), 8)

    def node_count(self, scale: float) -> float:
        return float(np.prod(self._shape(scale))) if self.dim <= 5 else np.inf

    def _nodes(self, scale: float) -> FlatGrid:
        return FlatGrid(self, scale, tuple(next_fast_len(int(n), real=True) for n in self._shape(scale)))

    def nodes(self, scale: float) -> Any:
        if self.dim > 5:
            raise OutOfReach(f"this needs a grid, and {self!r} has too many dimensions for one. Use Heat or Auto")
        return super().nodes(scale)

    def cells(self, field: Field, resolution: float | None) -> ChartCells:
        edges = self._edges(field, resolution)
        return ChartCells(self, edges) if self.bounded.all() else OpenCells(self, edges, field)

    def label(self, low: Array, high: Array) -> Any:
        import pandas as pd

        names = ["x"] if self.dim == 1 else [f"x{axis}" for axis in range(self.dim)]
        return pd.DataFrame((low + high) / 2, columns=names)
