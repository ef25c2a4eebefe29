"""Maps of flat spaces with two axes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from orbweb.answers.result import Result
from orbweb.arrays import Array, product
from orbweb.plot import hotspots as marks
from orbweb.plot.axes import axis_names, shared_box
from orbweb.plot.boxes import spaced
from orbweb.plot.levels import USUAL
from orbweb.plot.maps import Map
from orbweb.plot.options import Options
from orbweb.plot.views import Pixels, View
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.flat.base import Flat

if TYPE_CHECKING:
    from pandas import DataFrame

TURNS = np.array([-1, 0, 1])
GROUND = {("x", "y"), ("easting", "northing"), ("east", "north")}  # names of columns that share a unit
MOST_OBLONG = 5  # axes that share a unit are drawn to one scale up to this ratio of their lengths
FREE = np.array([1.15, 1.0])  # the proportions of axes that do not


class PlaneMap(Map):
    noun = "a map of two axes"
    takes = (*Map.takes, "labels")
    usual_levels = USUAL

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        space = results[0].domain
        assert isinstance(space, Flat)
        self.unit = space.unit
        self.chart = space.chart
        self.borderless = not np.isfinite(space.volume)
        self._whole = shared_box(results)
        usual = None
        if self.chart.periodic and self.unit in ("degree", "radian"):  # a Ramachandran map is centred on zero
            self._whole = self._whole - self._whole.mean(axis=0)
            self.chart = self.chart._with(low=self._whole[0], high=self._whole[1])
            usual = "φψ"
        self.names = options.names(axis_names(results[0], usual))
        sides = self._whole[1] - self._whole[0]
        alike = not space.scaled or self.unit != "unit"
        on_ground = tuple(name.lower() for name in self.naming.columns) in GROUND
        self._equal = on_ground or alike and sides.max() < MOST_OBLONG * sides.min()

    def xy(self, points: Array) -> Array:
        return self.chart.to_axes(points)

    def whole(self) -> Array:
        return self._whole

    def stretch(self, place: Array) -> Array:
        return np.ones(2) if self._equal else FREE / (self._whole[1] - self._whole[0])

    def sides(self, box: Array) -> Array:
        return super().sides(box) if self._equal else FREE / FREE.max()

    def view(self, box: Array) -> View:
        if self.chart.periodic:
            start = np.where(
                box[0] < self.chart.low, box[0], np.maximum(self.chart.low, box[1] - np.ptp(self._whole, axis=0))
            )
            chart = self.chart._with(low=start, high=start + np.ptp(self._whole, axis=0))
        else:
            chart = self.chart
            box = np.clip(box, chart.low, chart.high)
            if (box[0] >= box[1]).any():
                self.refuse_beside(box)
        counts = self.shape(box)[::-1]
        cells = ChartCells(chart, [spaced(ends, count + 1) for ends, count in zip(box.T, counts, strict=True)])
        cells.whole = False
        return Pixels(box, None, cells, np.arange(len(cells.size)).reshape(counts).T)

    def places(self, result: Result, table: "DataFrame") -> tuple[Array, Array]:
        import shapely

        peaks, centres, reach = marks.balls(result, table, 2)
        around = np.linspace(0, 2 * np.pi, 90)
        rings = self.xy(centres)[:, None] + reach[:, None] * np.column_stack([np.cos(around), np.sin(around)])
        if self.chart.periodic:  # a ring that leaves by one side comes back by the other
            rings = np.concatenate([rings + shift * np.ptp(self._whole, axis=0) for shift in product([TURNS, TURNS])])
        return shapely.polygons(rings) if len(rings) else np.zeros(0, object), self.xy(peaks)

    def dress(self, ax: Axes, view: View) -> None:
        ax.set(xlim=view.box[:, 0], ylim=view.box[:, 1], aspect=1 if self._equal else "auto")
        if self.unit in ("degree", "hour") and np.array_equal(view.box, self._whole):
            ax.set(xticks=spaced(view.box[:, 0], 5), yticks=spaced(view.box[:, 1], 5))
        ax.ticklabel_format(useOffset=False, scilimits=(-4, 8))
        ax.set_xlabel(self.names[0], parse_math=False)
        ax.set_ylabel(self.names[1], parse_math=False)
