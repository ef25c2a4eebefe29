"""Hemispheres in Lambert's equal-area projection, in multiples of a uniform density."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.plot import hotspots as marks
from orbweb.plot.colours import spelled
from orbweb.plot.levels import USUAL, Level, density_of, levels_of
from orbweb.plot.options import Options
from orbweb.plot.picture import Coloured, Patches, dots
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import INK, Colouring
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.chart import Chart
from orbweb.spaces.round.sphere import Sphere, lonlat

if TYPE_CHECKING:
    from pandas import DataFrame

RINGS, SECTORS = 90, 240  # of a hemisphere's cells
APART = 2.45  # between the centres of two discs, whose radius is 1
LOWER, UPPER = -1, 1


class Hemisphere:
    """x points right, y up the page, and z out of it. `sign` is that of z, and `shift` moves the disc to the right."""

    def __init__(self, chart: Chart, sign: int, shift: float = 0) -> None:
        self.sign = sign
        self.shift = shift
        polar = np.linspace(0, np.pi / 2, RINGS + 1) + (sign == LOWER) * np.pi / 2
        self.cells = ChartCells(chart, [polar, np.linspace(0, 2 * np.pi, SECTORS + 1)])
        self.cells.whole = False

    def drawn(self, points: Array) -> Array:
        """NaN for those in the other half."""
        height = self.sign * points[:, 2:]
        return points[:, :2] / np.sqrt(np.where(height > -1e-9, 1 + height, np.nan)) + (self.shift, 0)

    def traced(self, degrees: Array) -> Array:
        """A ring of longitudes and latitudes, without the sides along which their own map cut it."""
        cut = (np.abs(degrees) > np.array([180, 90]) - 1e-6).any(axis=1, keepdims=True)
        return np.where(cut, np.nan, self.drawn(lonlat(lon=degrees[:, 0], lat=degrees[:, 1])))

    def _lattice(self, polar: Array, around: Array) -> tuple[Array, Array]:
        radius = np.sqrt(np.maximum(1 - self.sign * np.cos(polar), 0))[:, None]
        return self.shift + radius * np.cos(around), radius * np.sin(around)

    def mesh(self, ax: Axes, values: Array, colouring: Colouring) -> None:
        image = values.reshape(self.cells.shape)
        ax.pcolormesh(
            *self._lattice(*self.cells.edges), image, cmap=colouring.areas, norm=colouring.norm, rasterized=True
        )

    def fill(self, ax: Axes, values: Array, colouring: Colouring, top: str, right: str) -> None:
        """The whole disc, with names for its top and its right."""
        self.mesh(ax, values, colouring)
        around = np.linspace(0, 2 * np.pi, 200)
        ax.plot(self.shift + np.cos(around), np.sin(around), color=INK, linewidth=0.9)
        ax.plot(self.shift, 0, "+", color=INK, markersize=6, markeredgewidth=0.7)
        ax.text(self.shift, 1.03, top, ha="center", va="bottom")
        ax.text(self.shift + 1.03, 0, right, ha="left", va="center")
        ax.set(aspect=1, xlim=(-1.1, self.shift + 1.15), ylim=(-1.05, 1.15))
        ax.set_axis_off()

    def trace(self, ax: Axes, density: Array, level: Level) -> None:
        polar, around = ((edges[1:] + edges[:-1]) / 2 for edges in self.cells.edges)
        closed = np.pad(density.reshape(self.cells.shape), ((0, 0), (0, 1)), "wrap")
        level.trace(ax, *self._lattice(polar, np.append(around, around[0])), closed)


@dataclass(frozen=True)
class Multiples(Quantity):
    """A density over the uniform one."""

    @property
    def factor(self) -> float:
        return self.result.space.volume

    @property
    def unit(self) -> str:
        return "multiples of a uniform density"


class Stereonet(Coloured):
    """With x east, y north and z up. Axes need only the lower hemisphere, and directions need both."""

    noun = "a stereonet"
    takes = ("cmap", "color", "levels", "vmax", "events", "hotspots", "areas")

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        space = results[0].domain
        assert isinstance(space, Sphere)
        self.chart = space.chart
        self.halves = [Hemisphere(space.chart, LOWER)]
        if not space.axial:
            self.halves.append(Hemisphere(space.chart, UPPER, APART))
            self.size = (11.0, 5.4)

    def quantity(self, result: Result, first: Result) -> Quantity:
        usual = super().quantity(result, first)
        return Multiples(result, usual.name) if usual.name == "density" else usual

    def patches(self, quantity: Quantity) -> Patches:
        values = np.concatenate([quantity.on(half.cells) for half in self.halves])
        return values, np.concatenate([half.cells.size for half in self.halves]) * 2 / len(self.halves)

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        levels = levels_of(quantity, self.options, self.patches, USUAL)
        for half in self.halves:
            half.fill(ax, quantity.on(half.cells), self.colouring, "N", "E")
            for level in levels:
                half.trace(ax, density_of(quantity).on(half.cells), level)
                self.key.line(level.label, level.colour, level.width)
        ax.text(-1.05, -1.03, f"max {spelled(np.nanmax(self.patches(quantity)[0]))}", va="bottom")
        if self.options.events:
            dots(ax, self._once(self.events(quantity)))
        if layer := self.outlined(quantity):
            areas = layer.areas()
            for half in self.halves:
                marks.outline_areas(ax, areas, _shapes(areas), half.traced, self.key)
        if hotspots is not None:
            self._mark(ax, hotspots)
        names = "lower hemisphere" if len(self.halves) == 1 else "lower hemisphere (left) and upper"
        self.key.note(f"{'poles to planes; ' * (self.naming.frame == 'planes')}{names}, equal area")
        return [ax]

    def _once(self, points: Array) -> Array:
        """Where each point is drawn."""
        xy = np.array([half.drawn(copy) for half in self.halves for copy in self.chart.copies(points)])
        return xy[np.isfinite(xy[..., 0]).argmax(axis=0), np.arange(len(points))]

    def _mark(self, ax: Axes, table: "DataFrame") -> None:
        shapes = _shapes(table)
        for half in self.halves:
            marks.outline(ax, shapes, half.traced, self.key)
        lon, lat = marks.anchors(shapes).T
        marks.number(ax, table, self._once(lonlat(lon=lon, lat=lat)), self.key)


def _shapes(table: "DataFrame") -> Array:
    """With a vertex to each degree, as their sides bend."""
    import shapely

    return shapely.segmentize(marks.shapes_of(table).to_numpy(), 1)
