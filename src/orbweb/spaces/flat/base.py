"""What all flat spaces share."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, Random, outside
from orbweb.core.fields import Field, Summary
from orbweb.core.records import Entries, Record
from orbweb.errors import numbers, reject
from orbweb.filters import Filter
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.flat.cells import OpenCells
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.coordinates import FlatCoordinates
from orbweb.spaces.flat.grid import FlatGrids
from orbweb.spaces.flat.smoothing import FlatSmoothed
from orbweb.spaces.flat.window import FlatWindow, fitted
from orbweb.spaces.manifold import Manifold

if TYPE_CHECKING:
    from pandas import DataFrame


class Flat(Manifold):
    """A product of axes. `scaled` says whether each has a bandwidth of its own."""

    chart: FlatChart

    def __init__(self, low: Array, high: Array, periodic: bool) -> None:
        self.chart = FlatChart(low, high, periodic)
        self.dim = len(low)
        with np.errstate(over="ignore"):
            self.volume = float(np.prod(high - low))
        self.scaled = False

    @property
    def measure(self) -> str:
        return self.unit if self.dim == 1 else "unit area" if self.dim == 2 else "unit volume"

    def check(self, points: ArrayLike) -> Array:
        chart = self.chart
        array = numbers(points, "points", self.dim)
        if not chart.periodic and np.isfinite([chart.low, chart.high]).any():
            reject(outside(array, chart.low, chart.high), f"points lie outside {self!r}", array)
        return array

    def export(self, points: Array) -> Array:
        return points[:, 0] if self.dim == 1 else points

    @cached_property
    def coordinates(self) -> FlatCoordinates:
        return FlatCoordinates(self.chart)

    def between(self, a: Array, b: Array) -> Array:
        total = np.zeros((len(a), len(b)))
        for x, y, period in zip(a.T, b.T, self.chart.high - self.chart.low, strict=True):
            gap = np.abs(x[:, None] - y)
            if self.chart.periodic:
                gap = np.minimum(gap % period, period - gap % period)
            total += gap**2
        return np.sqrt(total)

    @property
    def diameter(self) -> float:
        diagonal = float(np.linalg.norm(np.diff(self.chart.span, axis=0) / self.chart.stretch))
        return diagonal / 2 if self.chart.periodic else diagonal

    def reference(self, points: Array) -> Array:
        return self.chart.reference(points)

    def draw_reference(self, n: int, rng: Random) -> Array:
        return self.chart.draw_reference(n, rng)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return FlatSmoothed(self, self.chart, summary, g)

    def cells(self, field: Field, resolution: float | None) -> ChartCells:
        if self.chart.bounded.all():
            return ChartCells(self.chart, self._edges(field, resolution), self._label)
        return OpenCells(self.chart, self._edges(field, resolution), self._label, field)

    def _label(self, low: Array, high: Array) -> "DataFrame":
        import pandas as pd

        names = ["x"] if self.dim == 1 else [f"x{axis}" for axis in range(self.dim)]
        return pd.DataFrame((low + high) / 2, columns=names)

    @cached_property
    def grids(self) -> FlatGrids:
        return FlatGrids(self.chart, repr(self), self.scales()[1])

    def domain_for(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        domain = self._with(chart=fitted(self.chart, summary, stretch), scaled=stretch is not False)
        return domain.window.widened(reach)

    @property
    def window(self) -> FlatWindow[Self]:
        return FlatWindow(self, self.chart, self.scaled)

    def record(self) -> Entries:
        chart = self.chart
        window = {"span": chart.span, "room": chart.room, "stretch": chart.stretch, "scaled": self.scaled}
        return {"low": chart.low, "high": chart.high, "window": window}

    @classmethod
    def _restored(cls, record: Record, periodic: bool) -> Self:
        low = record.array("low", (None,), finite=periodic)
        high = record.array("high", low.shape, finite=periodic)
        record.require(len(low) and (low < high).all(), "low", "below 'high'")
        space = object.__new__(cls)
        Flat.__init__(space, low, high, periodic)
        window = record.record("window")
        span = window.array("span", (2, len(low)))
        room = window.array("room", low.shape)
        stretch = window.array("stretch", low.shape)
        window.require((span[0] <= span[1]).all() and (room >= 0).all() and (stretch > 0).all(), "span", "a box")
        chart = space.chart._with(span=span, room=room, stretch=stretch)
        return space._with(chart=chart, scaled=window.value("scaled", bool))
