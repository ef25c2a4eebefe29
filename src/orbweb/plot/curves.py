"""Curves over one axis."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from orbweb.answers.layers import Scale
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.core.cells import Cells
from orbweb.plot import hotspots as marks
from orbweb.plot.axes import asked_box, axis_names, mark_axis, shared_box
from orbweb.plot.boxes import spaced
from orbweb.plot.colours import MASKED, MOST_RATIO, colour_scale, spelled
from orbweb.plot.levels import density_of, levels_of
from orbweb.plot.options import Options
from orbweb.plot.picture import Patches, Picture
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import CURVE, FILL, GRID, INK, tint
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.timeline import Timeline

if TYPE_CHECKING:
    from pandas import DataFrame

STEPS = 1440  # a minute each, on a day
MOST_IN_RUG = 500  # more make a solid bar
HEADROOM = 1.06


class Curve(Picture):
    noun = "a curve"
    takes: ClassVar[tuple[str, ...]] = ("color", "levels", "extent", "vmax", "events", "hotspots", "areas", "labels")
    size = (9.0, 4.8)

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        space = results[0].domain
        assert isinstance(space, Manifold)
        self.space = space
        self.name = options.names(self.names(results[0]))[0]
        self.colour = CURVE if options.color is None else options.color
        self.fill = FILL if options.color is None else tint(options.color, 0.35)
        if self.quantities[0].layer.scale is Scale.RATIO:
            self.fill = tint(GRID, 0.25)  # so that only what is significant has a colour
        self.chart = space.chart
        self.ends = self.limits(results)
        edges = spaced(self.ends, STEPS + 1)
        self.x = (edges[1:] + edges[:-1]) / 2
        self.cells, self._order = self.cut(edges)
        self.centres = self.cells.centres()[self._order]

    def names(self, result: Result) -> list[str]:
        return axis_names(result)

    def limits(self, results: Sequence[Result]) -> Array:
        """The ends of the axis, within the space."""
        whole = shared_box(results)
        ends = asked_box(self.options, whole)[:, 0]
        chart = self.chart
        assert isinstance(chart, FlatChart)
        if chart.periodic:
            self.chart = chart._with(low=ends[:1], high=ends[:1] + np.ptp(whole))
            return np.minimum(ends, ends[0] + np.ptp(whole))
        if ends[1] <= chart.low[0] or ends[0] >= chart.high[0]:
            raise ValueError(f"extent lies outside {self.space!r}")
        return np.clip(ends, chart.low, chart.high)

    def cut(self, edges: Array) -> tuple[Cells, Array]:
        """The cells between those edges, and the one for each step from the left."""
        cells = ChartCells(self.chart, [edges])
        cells.whole = False
        return cells, np.arange(STEPS)

    def along(self, points: Array) -> Array:
        """Where points lie on the axis."""
        return self.chart.to_axes(points)[:, 0]

    def values(self, quantity: Quantity) -> Array:
        return quantity.on(self.cells)[self._order]

    def patches(self, quantity: Quantity) -> Patches:
        return quantity.on(self.cells), self.cells.size

    @cached_property
    def heights(self) -> tuple[float, float]:
        """The limits of the vertical axis."""
        values = np.concatenate([self.values(quantity) for quantity in self.quantities])
        kind = self.quantities[0].layer.scale
        if kind is Scale.AMOUNT:
            known = values[np.isfinite(values)]
            return HEADROOM * known.min(initial=0), self.options.vmax or HEADROOM * known.max(initial=0) or 1.0
        scale = colour_scale(kind, values, np.ones(len(values)), self.options.vmax)
        room = 1.0 if self.options.vmax else HEADROOM
        low = scale.low
        if kind is Scale.RATIO and not self.options.vmax:  # a curve, unlike a colour, must not leave its scale
            low = np.clip(np.nanmin(values), 1 / MOST_RATIO, low)
        return low / room, scale.high * room

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        values = self.values(quantity)
        x = self.x
        earlier = [ax.get_xlim(), ax.get_ylim()] if ax.lines and ax.get_ylabel() == self.label else None
        kind = quantity.layer.scale
        if kind in (Scale.RATIO, Scale.LENGTH):
            ax.set_yscale("log")
            ax.yaxis.set(major_formatter=lambda value, _: spelled(value), minor_locator=ticker.NullLocator())
            widest = max(self.heights[1], 1 / self.heights[0]) if kind is Scale.RATIO else None
            ax.set_yticks(colour_scale(kind, np.array(self.heights), np.ones(2), widest).ticks())
        if kind is Scale.RATIO:
            ax.axhline(1, color=GRID, linewidth=0.8)
        if kind is not Scale.LENGTH:
            ax.fill_between(x, values, float(kind is Scale.RATIO), color=self.fill, alpha=0.6, linewidth=0)
        ax.plot(x, values, color=self.colour)
        self._shade(ax, quantity, values)
        if self.options.events or self.options.events is None and quantity.result.events is not None:
            rug = self.along(self.events(quantity, MOST_IN_RUG, "|"))
            ax.plot(rug, np.full(len(rug), 0.015), "|", color=INK, alpha=0.3, transform=ax.get_xaxis_transform())
        ax.set(xlim=self.ends, ylim=self.heights)
        if (
            earlier and self.options.extent is None and self.options.vmax is None
        ):  # a curve drawn over others hides none
            across, up = np.hstack([earlier, [ax.get_xlim(), ax.get_ylim()]])
            ax.set(xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
        ax.spines[["top", "right"]].set_visible(False)
        mark_axis(ax.xaxis, self.space, self.name)
        ax.set_ylabel(self.label, parse_math=False)
        if hotspots is not None:
            place, inside = self.places(quantity.result, hotspots)
            ax.plot(x, np.where(inside, values, np.nan), color=marks.HALO, linewidth=6, zorder=1.9)
            top = np.clip(np.interp(place, self.x, values), *self.heights)
            marks.number(ax, hotspots, np.column_stack([place, top]), self.key)
        return [ax]

    def balls(self, result: Result, table: "DataFrame") -> tuple[Array, Array, Array]:
        """The hotspots' peaks and centres in the internal form, and their radii."""
        peaks, centres, reach = marks.balls(result, table, 1)
        return peaks, centres, reach[:, 0]

    def places(self, result: Result, table: "DataFrame") -> tuple[Array, Array]:
        """Where the hotspots' peaks are, and which steps of the curve lie in one."""
        peaks, centres, radii = self.balls(result, table)
        distance = self.space.between(centres, self.centres)
        return self.along(peaks), (distance <= np.maximum(radii, distance.min(axis=1))[:, None]).any(axis=0)

    def _shade(self, ax: Axes, quantity: Quantity, values: Array) -> None:
        x = self.x
        levels = levels_of(quantity, self.options, self.patches)
        for rank, level in enumerate(levels):
            colour = tint(self.colour, 0.65 - 0.4 * rank / len(levels))
            inside = self.values(density_of(quantity)) >= level.height
            ax.fill_between(x, values, where=inside, color=colour, linewidth=0, zorder=2 - level.share)
            self.key.area(level.label, colour)
        if layer := self.outlined(quantity):
            sides = layer.sides(self.centres)
            for side in marks.SIDES:
                if (inside := sides == side.sign).any():
                    ax.fill_between(x, values, 1, where=inside, color=side.band, linewidth=0, zorder=1.5)
                    self.key.area(side.label, side.band)
            marks.note_none(self.key, sides.any())
        if (masked := np.isnan(values)).any():
            ax.fill_between(
                x, 0, 1, where=masked, color=tint(MASKED, 0.5), linewidth=0, transform=ax.get_xaxis_transform()
            )
            self.key.area("masked", tint(MASKED, 0.5))


class DatedCurve(Curve):
    """Its extent and its hotspots are dates."""

    def limits(self, results: Sequence[Result]) -> Array:
        whole = shared_box(results)
        if self.options.extent is None:
            return whole[:, 0]
        assert isinstance(self.space, Timeline)
        endless = self.space._with(chart=Timeline().chart)
        ends = np.clip(endless.check(self.options.extent)[:, 0], *whole[:, 0])
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValueError(f"extent must be two dates in order, that overlap {self.space!r}")
        return ends
