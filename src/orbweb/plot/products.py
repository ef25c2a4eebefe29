"""Pictures of the product of two lines or circles: a map of both axes, and a wind rose."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.typing import ColorType

from orbweb.answers.result import Result
from orbweb.arrays import Array, product, quantiles
from orbweb.core.fields import Summary
from orbweb.density import Density
from orbweb.errors import whole
from orbweb.filters import heat
from orbweb.plot import hotspots as marks
from orbweb.plot.axes import axis_names, mark_axis, shared_box
from orbweb.plot.boxes import spaced
from orbweb.plot.colours import HEAT, rounded_down, spelled
from orbweb.plot.levels import USUAL
from orbweb.plot.maps import Map
from orbweb.plot.marginals import density_only
from orbweb.plot.options import Options
from orbweb.plot.parts import Margin, factors_of
from orbweb.plot.picture import Picture
from orbweb.plot.planes import FREE, TURNS
from orbweb.plot.quantity import Quantity
from orbweb.plot.rose import Dial
from orbweb.plot.specks import scouts
from orbweb.plot.style import SMALL, tint
from orbweb.plot.views import Pixels, View
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.product.cells import ProductCells

if TYPE_CHECKING:
    from pandas import DataFrame

STEPS = 240  # along the second factor, each of which is a section of its own
SECTORS = 16  # the points of the compass
COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
CLASSES = 6  # of speed, at most
FASTEST = 0.98  # of the mass is slower than where the last class begins, about
HUB = 0.14  # of the radius, for the calms
FILLED = 0.86  # of a sector's angle


def _lines(result: Result) -> list[Flat]:
    return [space for space in factors_of(result.domain).spaces if isinstance(space, Flat)]


def _cells(result: Result, edges: Sequence[Array]) -> ProductCells:
    first, second = (ChartCells(line.chart, [each]) for line, each in zip(_lines(result), edges, strict=True))
    first.whole = False
    return ProductCells(factors_of(result.domain), (first, second))


class ProductPixels(Pixels):
    def __init__(self, box: Array, first: Result, counts: tuple[int, int]) -> None:
        self._edges = [spaced(ends, count + 1) for ends, count in zip(box.T, counts, strict=True)]
        super().__init__(box, None, _cells(first, self._edges), np.arange(np.prod(counts)).reshape(counts).T)

    def cells_of(self, result: Result) -> ProductCells:
        return _cells(result, self._edges)


class TwoLines(Map):
    noun = "a map of two axes"
    takes = (*Map.takes, "labels")
    usual_levels = USUAL

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        self.lines = _lines(results[0])
        margins = [[Margin(result, axis) for result in results] for axis in (0, 1)]
        self._whole = np.hstack([shared_box(each) for each in margins])
        self.names = options.names([axis_names(each[0])[0] for each in margins])

    def _views(self) -> list[View]:
        if self.options.extent is None:
            return [self.view(self._whole)]
        limits = np.asarray(self.options.extent, object).ravel()
        if len(limits) != 4:
            raise ValueError(f"extent must be (left, right, bottom, top), got {len(limits)} values")
        box = np.hstack([line.check(list(ends)) for line, ends in zip(self.lines, limits.reshape(2, 2), strict=True)])
        if (box[0] >= box[1]).any():
            raise ValueError(f"extent must be (left, right, bottom, top), got {self.options.extent!r}")
        return [self.view(box)]

    def xy(self, points: Array) -> Array:
        return np.hstack([line.chart.to_axes(points[:, [axis]]) for axis, line in enumerate(self.lines)])

    def whole(self) -> Array:
        return self._whole

    def stretch(self, place: Array) -> Array:
        return FREE / np.ptp(self._whole, axis=0)

    def sides(self, box: Array) -> Array:
        return FREE / FREE.max()

    def view(self, box: Array) -> View:
        return ProductPixels(box, self.quantities[0].result, (self.shape(box)[1], STEPS))

    def places(self, result: Result, table: "DataFrame") -> tuple[Array, Array]:
        """Each is a stretch of the first line for a span of the second. One that leaves a circle comes back."""
        import shapely

        if not len(table):
            return np.zeros(0, object), np.zeros((0, 2))
        peaks, centres, reach = marks.balls(Margin(result, 0), table, 1)
        start, end = (self.lines[1].check(table[name]) for name in ("start", "end"))
        periods = np.array([line.volume if line.chart.periodic else 0 for line in self.lines])
        end = end + periods[1] * (end <= start)
        boxes = np.hstack([centres - reach, start, centres + reach, end])
        shifts = np.unique(product([TURNS, TURNS]) * periods, axis=0)
        corners = np.vstack([boxes + np.tile(shift, 2) for shift in shifts])
        return shapely.box(*corners.T), self.xy(np.hstack([peaks, (start + end) / 2]))

    def dress(self, ax: Axes, view: View) -> None:
        ax.set(xlim=view.box[:, 0], ylim=view.box[:, 1])
        for axis, line, name in zip((ax.xaxis, ax.yaxis), self.lines, self.names, strict=True):
            mark_axis(axis, line, name)


class WindRose(Picture):
    """A bar for each point of the compass, as long as its share of all readings, in classes of speed."""

    noun = "a wind rose"
    takes = ("cmap", "color", "vmax", "labels", "slices", "calms")
    size = (7.0, 7.6)
    least_shrink = 0.55

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        self.circle, line = _lines(results[0])
        margins = [Margin(result, 1) for result in results]
        self.name = options.names(["direction", *(margins[0].naming.columns or ["speed"])])[1]
        speeds = scouts(list(margins))[:, 0]
        slowest = float(line.chart.low[0])
        if options.slices is None or isinstance(options.slices, Integral):
            count = CLASSES if options.slices is None else whole(options.slices, "slices", 1)
            fast = float(quantiles(speeds, np.ones(len(speeds)), FASTEST))
            edges = np.array(ticker.MaxNLocator(count, steps=[1, 2, 2.5, 5, 10]).tick_values(slowest, fast)[:-1])
        else:
            edges = line.check(options.slices)[:, 0]
        self.edges = np.unique([slowest, *np.clip(edges, slowest, None)])
        self._fastest = min(max(2 * speeds.max(), 2 * self.edges[-1]), float(line.chart.high[0]))

    def quantity(self, result: Result, first: Result) -> Quantity:
        return density_only(result, self.options, self.noun)

    def _still(self, result: Result) -> Summary:
        """The events with no speed, and so no true direction. Their weights are shares of all."""
        events = result.events
        if events is None:
            return Summary(np.zeros((0, 2)), np.zeros(0))
        return Summary(events.points, events.weights / events.weights.sum())[events.points[:, 1] == 0]

    def calms(self, result: Result) -> float:
        """The share of those, and of any that were left out of the estimate."""
        given = self.options.calms
        left_out = given[result] if isinstance(given, Mapping) else given or 0
        return 1 - (1 - left_out) * (1 - float(self._still(result).weights.sum()))

    def _moving(self, result: Result, cells: ProductCells) -> Array:
        """The mass in each cell, less what the calms put there."""
        mass = cells.integrate(result.field)
        still = self._still(result)
        if len(still.points) and isinstance(result, Density):
            width = float(np.median(result.fit.bandwidths(still.points)))
            mass -= cells.integrate(result.domain.smooth(still, heat(width)))
        return np.maximum(mass, 0)

    @cached_property
    def bars(self) -> dict[Quantity, Array]:
        """The per cent of all readings in each sector and class. Sectors are centred on their points."""
        bars = {}
        halves = spaced(np.ravel(self.circle.chart.box()), 2 * SECTORS + 1)
        for quantity in self.quantities:
            cells = _cells(quantity.result, [halves, np.append(self.edges, self._fastest)])
            mass = self._moving(quantity.result, cells).reshape(cells.shape)
            mass = np.roll(mass, 1, axis=0).reshape(SECTORS, 2, -1).sum(axis=1)
            bars[quantity] = 100 * (1 - self.calms(quantity.result)) * mass / (mass.sum() or 1)
        return bars

    def colours(self) -> list[ColorType]:
        places = np.linspace(0, 1, len(self.edges))
        if self.options.color is not None:
            return [tint(self.options.color, 0.2 + 0.8 * place) for place in places]
        usual = LinearSegmentedColormap.from_list("speeds", HEAT[1:-1])
        return [colormaps.get_cmap(self.options.cmap or usual)(place) for place in places]

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        period = self.circle.volume
        dial = Dial(ax, period, self.circle.unit)
        top = self.options.vmax or 1.05 * max(bars.sum(axis=1).max() for bars in self.bars.values())
        reached = np.pad(self.bars[quantity].cumsum(axis=1), ((0, 0), (1, 0)))
        radii = HUB + (1 - HUB) * np.minimum(reached / top, 1)
        middles = self.circle.chart.low[0] + np.arange(SECTORS) * period / SECTORS
        reach = FILLED * period / SECTORS / 2
        colours = self.colours()
        for middle, own in zip(middles, radii, strict=True):
            for (inner, outer), colour in zip(pairwise(own), colours, strict=True):
                dial.sector(middle - reach, middle + reach, inner, outer, colour, 0.3)
        quiet = middles[np.argmin(reached[:, -1] + np.roll(reached[:, -1], -1))] + period / SECTORS / 2
        step = rounded_down(top / 2.5)
        for share in np.arange(step, 0.98 * top, step):
            dial.ring(HUB + (1 - HUB) * share / top, f"{spelled(share)}%", quiet)
        ticks, names, _ = dial.usual_marks()
        dial.dress(ticks, COMPASS if (dial.unit, dial.halves) == ("degree", 1) else names, ticks, HUB)
        if calms := self.calms(quantity.result):
            dial.write(0, 0, f"calm\n{100 * calms:.1f}%", fontsize=SMALL, ha="center", va="center")
        names = [f"{low:g} to {high:g}" for low, high in pairwise(self.edges)] + [f"{self.edges[-1]:g} or more"]
        for name, colour in zip(names, colours, strict=True):
            self.key.area(name, colour)
        self.key.note(f"share of the readings by direction and {self.name}")
        return [ax]
