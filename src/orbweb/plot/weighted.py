"""Pictures of intervals, balls and compositions, in the user's coordinates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Polygon

from orbweb.answers.result import Result
from orbweb.arrays import Array, outside, product
from orbweb.core.cells import Cells
from orbweb.core.fields import Field
from orbweb.plot import hotspots as marks
from orbweb.plot.axes import asked_box
from orbweb.plot.boxes import padded, spaced
from orbweb.plot.curves import Curve
from orbweb.plot.levels import USUAL
from orbweb.plot.maps import Map
from orbweb.plot.marginals import Corner
from orbweb.plot.options import Options
from orbweb.plot.style import FAINT, GRID, INK, OVER_COLOUR, SMALL, Colouring, Style
from orbweb.plot.views import Pixels, View
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.weighted.base import WeightedSpace
from orbweb.spaces.weighted.chart import WeightedChart
from orbweb.spaces.weighted.spaces import Interval, Simplex

if TYPE_CHECKING:
    from pandas import DataFrame

HEIGHT = 3**0.5 / 2
CORNERS = np.array([[0, 0], [1, 0], [0.5, HEIGHT]])  # of the first, the second and the third part
TO_SHARES = np.linalg.inv(np.column_stack([CORNERS, np.ones(3)]))  # from (x, y, 1)
PROBES = 41  # along each side of a view, from which the angles that it spans are found
BETWEEN_PROBES = 0.15  # of those angles, on each side: near a wall they change as the root of the distance


def _space(result: Result) -> WeightedSpace:
    assert isinstance(result.domain, WeightedSpace)
    return result.domain


def _coordinates(space: WeightedSpace, points: Array) -> Array:
    return np.reshape(space.export(points), (len(points), -1)) if len(points) else np.zeros((0, _count(space)))


def _count(space: WeightedSpace) -> int:
    return space.parts if isinstance(space, Simplex) else space.dim


def _walls(space: WeightedSpace) -> Array:
    return np.array(
        [space.low, space.high] if isinstance(space, Interval) else [0, 1] if isinstance(space, Simplex) else [-1, 1],
        float,
    )


def _names(result: Result) -> list[str]:
    count = _count(_space(result))
    columns = list(result.naming.columns)
    return columns if len(columns) == count else ["x"] if count == 1 else [f"x{axis}" for axis in range(count)]


class Patchwork(ChartCells):
    """Boxes in the chart's angles, with their ordinary volume, that are only to be looked at."""

    whole = False

    def __init__(self, chart: WeightedChart, edges: list[Array]) -> None:
        super().__init__(chart, edges)
        self._weighted = self.size
        self._widest = chart.radius * max(np.diff(each).max() for each in edges)
        self.size = ChartCells(WeightedChart(1.0 * chart.walled, chart.fold, chart.radius, chart.volume), edges).size

    def mass(self, field: Field) -> Array:
        """From the centres where they resolve the field, as each value of these kernels is dear."""
        return field(self.centres()) * self._weighted if self._widest < field.scale else super().mass(field)


def _balls(result: Result, table: "DataFrame") -> tuple[Array, Array, Array]:
    """The hotspots' peaks and centres in the internal form, and their radii."""
    space = _space(result)
    peaks, centres, reach = marks.balls(result, table, _count(space))
    return space.check(peaks), space.check(centres), reach[:, 0]


class WeightedCurve(Curve):
    """Of two shares, the first."""

    space: WeightedSpace

    def names(self, result: Result) -> list[str]:
        return _names(result)[:1]

    def limits(self, results: Sequence[Result]) -> Array:
        walls = _walls(self.space)
        ends = np.clip(asked_box(self.options, walls[:, None])[:, 0], walls[0], walls[1])
        if ends[0] >= ends[1]:
            raise ValueError(f"extent lies outside {self.space!r}")
        return ends

    def cut(self, edges: Array) -> tuple[Cells, Array]:
        angles = self.space.chart.to_axes(self.space.coordinates.place(edges[:, None]))[:, 0]
        order = np.argsort(angles[:-1] + angles[1:])
        return Patchwork(self.space.chart, [np.sort(angles)]), order

    def along(self, points: Array) -> Array:
        return _coordinates(self.space, points)[:, 0]

    def balls(self, result: Result, table: "DataFrame") -> tuple[Array, Array, Array]:
        return _balls(result, table)


class WeightedCorner(Corner):
    def names(self, result: Result) -> list[str]:
        return _names(result)

    def coordinates(self, result: Result, points: Array) -> Array:
        return _coordinates(_space(result), points)

    def walls(self, results: Sequence[Result]) -> Array:
        return np.outer(_walls(_space(results[0])), np.ones(len(self.axes)))


class Warped(Pixels):
    """Boxes in the angles, which are finest at the border, where kernels are narrowest."""

    def __init__(self, box: Array, cells: ChartCells, picture: Map) -> None:
        super().__init__(box, None, cells, np.arange(len(cells.size)).reshape(cells.shape))
        middles = [(edges[1:] + edges[:-1]) / 2 for edges in cells.edges]
        self._lattices = [
            picture.xy(cells.chart.to_points(product(angles))).reshape(*map(len, angles), 2)
            for angles in (middles, cells.edges)
        ]
        self.counted = np.reshape(~outside(self.lattice().reshape(-1, 2), *box), cells.shape)
        if not self.counted.any():
            raise ValueError("no part of the space lies within the extent")

    def lattice(self, pad: int = 0) -> Array:
        return self._lattices[pad]

    def _show(self, ax: Axes, image: Array, colouring: Colouring) -> None:
        x, y = np.moveaxis(self.lattice(pad=1), -1, 0)
        ax.pcolormesh(x, y, image, cmap=colouring.areas, norm=colouring.norm, rasterized=True)


class Disc(Map):
    noun = "a map of a disc"
    takes: ClassVar[tuple[str, ...]] = (*Map.takes, "labels")
    usual_levels = USUAL

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        self.space = _space(results[0])
        self.names = options.names(_names(results[0]))

    def xy(self, points: Array) -> Array:
        return _coordinates(self.space, points)

    def points(self, xy: Array) -> Array:
        """The inverse of `xy`. A place outside gives a point of the border."""
        return self.space.coordinates.place(xy)

    def whole(self) -> Array:
        return 1.03 * np.array([[-1, -1], [1, 1]])

    def stretch(self, place: Array) -> Array:
        return np.ones(2)

    def view(self, box: Array) -> View:
        chart = self.space.chart
        angles = chart.to_axes(self.points(product([spaced(ends, PROBES) for ends in box.T])))
        spanned = np.array([angles.min(axis=0), angles.max(axis=0)])
        ends = np.clip(spanned + np.outer([-1, 1], BETWEEN_PROBES * np.ptp(spanned, axis=0) + 1e-6), *chart.box())
        steps = max(self.shape(box)) // 2
        return Warped(box, Patchwork(self.space.chart, [spaced(each, steps + 1) for each in ends.T]), self)

    def places(self, result: Result, table: "DataFrame") -> tuple[Array, Array]:
        import shapely
        from scipy.linalg import null_space

        peaks, centres, radii = _balls(result, table)
        turn = np.linspace(0, 2 * np.pi, 120)
        shapes = np.empty(len(table), object)
        for row, (centre, radius) in enumerate(zip(centres, radii, strict=True)):
            heading = np.column_stack([np.cos(turn), np.sin(turn)]) @ null_space(centre[None]).T
            ring = np.cos(radius) * centre + np.sin(radius) * heading
            ring = np.where(self.space.chart.walled, np.maximum(ring, 1e-9), ring)
            shapes[row] = shapely.Polygon(self.xy(ring / np.linalg.norm(ring, axis=1, keepdims=True)))
        return shapes, self.xy(peaks)

    def dress(self, ax: Axes, view: View) -> None:
        ax.add_artist(Circle((0, 0), 1, facecolor="none", edgecolor=INK, linewidth=0.8, zorder=2))
        self.limit(ax, view)
        ax.set_xlabel(self.names[0], parse_math=False)
        ax.set_ylabel(self.names[1], parse_math=False)


class Ternary(Disc):
    """Each part is all there is at its own corner. Its per cent is read along the side that leads there."""

    noun = "a ternary diagram"
    takes = tuple(name for name in Disc.takes if name != "extent")

    def xy(self, points: Array) -> Array:
        return super().xy(points) @ CORNERS

    def points(self, xy: Array) -> Array:
        return self.space.check(np.maximum(_shares(xy), 0))

    def whole(self) -> Array:
        return np.array([[-0.1, -0.11], [1.1, HEIGHT + 0.08]])

    def dress(self, ax: Axes, view: View) -> None:
        ax.add_artist(Polygon(CORNERS, facecolor="none", edgecolor=INK, linewidth=0.8, zorder=2))
        self.limit(ax, view)
        ax.set_axis_off()
        whole = view is self.views[0]
        seen = np.clip(_shares(product(list(view.box.T))), 0, 1)
        for part, name in enumerate(self.names):
            ticks = ticker.MaxNLocator(10 if whole else 3, steps=[1, 2, 5, 10]).tick_values(
                seen[:, part].min(), seen[:, part].max()
            )
            for share in (tick for tick in ticks if 1e-9 < tick < 1 - 1e-9):
                ends = share * CORNERS[part] + (1 - share) * CORNERS[[part - 1, part - 2]]
                ax.plot(ends[:, 0], ends[:, 1], color=GRID, linewidth=0.35, scalex=False, scaley=False)
                if whole and round(10 * share) % 2 == 0:
                    _outside(ax, f"{100 * share:.0f}%", ends[0], ends[0] - ends[1], fontsize=SMALL, color=FAINT)
                elif not whole:
                    _along(ax, f"{name} {100 * share:.4g}%", ends, view.box)
            if whole:
                outward = (0, 1) if part == 2 else (0, -1)
                _outside(ax, name, CORNERS[part], np.array(outward), parse_math=False)


def _shares(xy: Array) -> Array:
    return np.column_stack([xy, np.ones(len(xy))]) @ TO_SHARES


def _outside(ax: Axes, text: str, place: Array, heading: Array, **style: object) -> None:
    x, y = 13 * heading / np.linalg.norm(heading)
    centred: Style = {"textcoords": "offset points", "ha": "center", "va": "center", **style}
    ax.annotate(text, (place[0], place[1]), (x, y), **centred)


def _along(ax: Axes, text: str, ends: Array, box: Array) -> None:
    """On a line of the grid, where it comes into view."""
    line = np.linspace(ends[0], ends[1], int(min(50 / np.ptp(box[:, 0]), 1e5)))
    line = line[~outside(line, *padded(box, -0.13))]
    if len(line):
        across, up = ends[1] - ends[0]
        angle = (np.degrees(np.arctan2(up, across)) + 90) % 180 - 90
        style: Style = {"size": SMALL - 1, "ha": "center", "va": "center", "parse_math": False, **OVER_COLOUR}
        ax.text(line[0, 0], line[0, 1], text, rotation=angle, **style)
