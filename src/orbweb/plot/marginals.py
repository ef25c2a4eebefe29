"""Corner plots: each axis, and each pair of axes, from draws of a density."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.typing import ColorType
from scipy.ndimage import gaussian_filter

from orbweb.answers.result import Result
from orbweb.arrays import Array, quantiles
from orbweb.core.terms import draws
from orbweb.plot.axes import MARGIN, TAIL, asked_box, axis_names, shared_box
from orbweb.plot.options import Options
from orbweb.plot.picture import Picture, dots
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import CURVE, SMALL, tint
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.round.rotations import SU2

if TYPE_CHECKING:
    from pandas import DataFrame

DRAWS = 400_000  # which place a Gaussian's 95% contour within about 2% of its radius
MOST_NUMBERS = 2e7  # in all the draws together
MOST_AXES = 12  # whose panels can still be read
USUAL = (0.68, 0.95)
BINS = 100  # along an axis. Smoothed by one bin, they widen a Gaussian by under 0.5%
MOST_DOTS = 1000
GAP = 0.05  # of a panel's side


def density_only(result: Result, options: Options, picture: str) -> Quantity:
    """For pictures that are made from draws."""
    usual = "density" if "intensity" in result.layers else result.usual_layer
    if (options.show or usual) != "density" or "density" not in result.layers:
        raise ValueError(f"{picture} can show only a density. Read other quantities at points, or with to_frame")
    return Quantity(result, "density")


class Corner(Picture):
    noun = "a corner plot"
    takes = ("cmap", "color", "levels", "extent", "events", "labels")
    least_shrink = 0.8
    mode = "reflect"  # of the smoothing at the ends of an axis

    def __init__(self, results: Sequence[Result], options: Options, axes: Sequence[int | str] | None = None) -> None:
        super().__init__(results, options)
        names = options.names(self.names(results[0]))
        self.shares = options.shares(USUAL)
        self.axes = _chosen(axes, names)
        if axes is None and len(names) > MOST_AXES:
            self.key.note(f"the first {MOST_AXES} of {len(names):,} axes")
        self.labels = [names[axis] for axis in self.axes]
        count = int(min(DRAWS, MOST_NUMBERS / len(names)))
        self.draws = {
            quantity: self.coordinates(result, draws(result.domain, result.field, count))[:, self.axes]
            for quantity, result in zip(self.quantities, results, strict=True)
        }
        self.box = asked_box(options, self.limits(results))
        side = float(np.clip(1.5 * len(self.axes) + 2, 6, 14))
        self.size = side, side + 0.3

    def quantity(self, result: Result, first: Result) -> Quantity:
        return density_only(result, self.options, self.noun)

    def names(self, result: Result) -> list[str]:
        """By default, those of unit vectors."""
        count = int(result.space.dim) + 1
        usual = ["Re a", "Im a", "Re b", "Im b"] if isinstance(result.space, SU2) else [f"x{k}" for k in range(count)]
        return list(result.naming.columns) if len(result.naming.columns) == count else usual

    def coordinates(self, result: Result, points: Array) -> Array:
        return points

    def walls(self, results: Sequence[Result]) -> Array:
        """The low and the high corner of the space."""
        return np.outer([-1, 1], np.ones(len(self.axes)))

    def limits(self, results: Sequence[Result]) -> Array:
        """Around the mass, and up to a wall that it nears."""
        ends = np.array([np.quantile(each[:50_000], [TAIL, 1 - TAIL], axis=0) for each in self.draws.values()])
        box = np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])
        return np.clip(box + MARGIN * np.ptp(box, axis=0) * [[-1], [1]], *self.walls(results))

    def grid(self, ax: Axes) -> dict[tuple[int, int], Axes]:
        """A panel for each row and column, inside `ax`."""
        count = len(self.axes)
        side = 1 / count
        ax.set_axis_off()
        panels = {}
        for row, column in np.transpose(np.tril_indices(count)).tolist():
            panel = ax.inset_axes((column * side, 1 - (row + 1) * side, (1 - GAP) * side, (1 - GAP) * side))
            bottom = row == count - 1
            left = column == 0 and row > 0
            panel.tick_params(labelsize=SMALL, labelbottom=bottom, labelleft=left, direction="in", length=2.5)
            panel.tick_params("x", labelrotation=45 * (count > 4))
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], prune="both"))
            panel.ticklabel_format(useOffset=False)
            panel.set(xlim=self.box[:, column])
            if row == column:
                panel.set(ylim=(0, 1.08), yticks=[])
            else:
                panel.set(ylim=self.box[:, row])
            panel.set_xlabel(self.labels[column] * int(bottom), fontsize=SMALL + 1, parse_math=False)
            panel.set_ylabel(self.labels[row] * int(left), fontsize=SMALL + 1, parse_math=False)
            panels[row, column] = panel
        return panels

    def explain(self, ax: Axes) -> None:
        self.key.in_corner(ax)

    def shades(self, colour: ColorType | None) -> list[ColorType]:
        """For each level, innermost first."""
        steps = np.linspace(0, 1, len(self.shares))
        if self.options.cmap is not None:
            return [colormaps.get_cmap(self.options.cmap)(0.8 - 0.5 * step) for step in steps]
        return [tint(colour or CURVE, 0.8 - 0.5 * step) for step in steps]

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        self.overlay(self.grid(ax), quantity, self.options.color)
        for share, shade in zip(self.shares, self.shades(self.options.color), strict=True):
            self.key.area(f"{100 * share:.4g}% of the mass", shade)
        return [ax]

    def overlay(self, panels: dict[tuple[int, int], Axes], quantity: Quantity, colour: ColorType | None) -> None:
        """Each axis's density, scaled to its peak, and each pair's smallest sets that hold the shares."""
        table = self.draws[quantity]
        shares = np.array(self.shares)
        shades = self.shades(colour)
        ink = colour or (CURVE if self.options.cmap is None or not shades else shades[0])
        result = quantity.result
        events = (
            self.coordinates(result, self.events(quantity, MOST_DOTS))[:, self.axes] if self.options.events else None
        )
        for (row, column), panel in panels.items():
            if row == column:
                (x,), heights = self._histogram(table, [row])
                panel.plot(x, heights / (heights.max() or 1), color=ink, linewidth=1.3)
                continue
            (x, y), mass = self._histogram(table, [column, row])
            inner = mass[1:-1, 1:-1].ravel()
            heights = quantiles(np.append(inner, 0), np.append(inner, max(1 - inner.sum(), 0)), 1 - shares)
            for height, shade in zip(heights[::-1], shades[::-1], strict=True):
                if 0 < height < mass.max():
                    alpha = 1 if quantity is self.quantities[0] else 0.75
                    panel.contourf(x, y, mass.T, [height, np.inf], colors=[shade], alpha=alpha)
                    panel.contour(x, y, mass.T, [height], colors=[ink], linewidths=0.6, zorder=3)
            if events is not None:
                dots(panel, events[:, [column, row]], 2)

    def _histogram(self, table: Array, axes: list[int]) -> tuple[list[Array], Array]:
        """The smoothed mass in each bin, and the bins' centres. The outer ones are repeated at the limits."""
        low, high = self.box[:, axes]
        place = (table[:, axes] - low) * (BINS / (high - low))
        place = place[((place >= 0) & (place < BINS)).all(axis=1)].astype(int)
        shape = (BINS,) * len(axes)
        mass = np.bincount(np.ravel_multi_index(tuple(place.T), shape), minlength=np.prod(shape)) / len(table)
        steps = np.concatenate([[0], np.arange(BINS) + 0.5, [BINS]]) / BINS
        smooth = gaussian_filter(mass.reshape(shape), 1, mode=self.mode)
        return [a + steps * (b - a) for a, b in zip(low, high, strict=True)], np.pad(smooth, 1, "edge")


class FlatCorner(Corner):
    def names(self, result: Result) -> list[str]:
        return axis_names(result)

    def walls(self, results: Sequence[Result]) -> Array:
        space = results[0].domain
        assert isinstance(space, Flat)
        return np.array([space.chart.low, space.chart.high])[:, self.axes]


class TorusCorner(FlatCorner):
    mode = "wrap"

    def limits(self, results: Sequence[Result]) -> Array:
        return shared_box(results)[:, self.axes]


def _chosen(axes: Sequence[int | str] | None, names: list[str]) -> list[int]:
    if axes is None:
        return list(range(min(len(names), MOST_AXES)))
    axes = [axes] if isinstance(axes, str) else axes
    if unknown := [axis for axis in axes if axis not in names and axis not in range(len(names))]:
        raise ValueError(
            f"there is no axis {unknown[0]!r}. Give numbers below {len(names)}, or names such as {names[0]!r}"
        )
    if not 0 < len(axes) <= MOST_AXES:
        raise ValueError(f"a corner plot shows from 1 to {MOST_AXES} axes, got {len(axes)}")
    return [names.index(axis) if isinstance(axis, str) else int(axis) for axis in axes]
