"""Maps of the Earth and the sky: the whole in Mollweide's projection, or the part that holds the mass."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from orbweb.answers.result import Result
from orbweb.arrays import Array, outside, product
from orbweb.data.frames import FRAMES
from orbweb.errors import plural
from orbweb.plot.boxes import around, padded, spaced, wrapped
from orbweb.plot.levels import USUAL
from orbweb.plot.maps import PIXELS, Map
from orbweb.plot.options import Options
from orbweb.plot.scalebar import ScaleBar
from orbweb.plot.sheets import SheetMap, SheetPixels
from orbweb.plot.style import FAINT, GRID, INK, OVER_COLOUR, SMALL, Colouring
from orbweb.plot.views import View
from orbweb.spaces import crs as systems
from orbweb.spaces.maps.sheet import Sheet
from orbweb.spaces.round.sphere import degrees

PROJECTED_AXES = ("mollweide", "hammer", "aitoff", "lambert")  # Matplotlib's own, which take radians
WORLD = np.array([[-180.0, -90.0], [180.0, 90.0]])
HELD = 0.99  # the share of the mass that a map of a part must hold
STRAY = 1.6  # times as far from the middle as that reaches, past which the rest is left out
WIDEST = np.radians(32)  # from its middle. A continent fits, and a wider part is too bent to draw in degrees
POLAR = 1.5  # a part whose middle is within this many of its radii of a pole is drawn around the pole
MARGIN = 0.03
MOST_OBLONG = 2.5
NOTED = 0.005  # the share of the mass outside the map, past which the key says so


class WorldPixels(SheetPixels):
    """`side` is −1 for the sky, which is seen from within."""

    def __init__(self, sheet: Sheet, rows: int, side: int) -> None:
        super().__init__(sheet, WORLD, (rows, 2 * rows))
        self.side = side

    def drawn(self, ax: Axes, xy: Array) -> Array:
        lon, lat = np.radians(self.wrapped(xy).T)
        if ax.name in PROJECTED_AXES:
            return np.column_stack([self.side * lon, lat])
        table = np.linspace(-np.pi / 2, np.pi / 2, 4001)
        angle = np.interp(np.pi * np.sin(lat), 2 * table + np.sin(2 * table), table)
        return np.column_stack([self.side * 2 / np.pi * lon * np.cos(angle), np.sin(angle)])

    def _show(self, ax: Axes, image: Array, colouring: Colouring) -> None:
        corners = self.lattice(pad=1)
        x, y = self.drawn(ax, corners.reshape(-1, 2)).T.reshape(2, *corners.shape[:2])
        ax.pcolormesh(x, y, image, cmap=colouring.areas, norm=colouring.norm, rasterized=True).set(alpha=self.opacity)


class GlobeMap(SheetMap):
    noun = "a map of a sphere"
    takes = (*Map.takes, "sky", "labels")
    usual_levels: Sequence[float] = USUAL
    borderless = True

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        self.sky = bool(self.naming.sky) if options.sky is None else options.sky
        self.unit = results[0].space.unit
        self.lay(results[0])
        self._pole = 0
        self._whole = WORLD
        if options.extent is None:
            self._choose(results[0])
        else:
            self._whole = self._around(self._held)

    @cached_property
    def _held(self) -> Array:
        """The scouts, without a few that lie far from all the rest."""
        distance = np.linalg.norm(self.scouts - np.median(self.scouts, axis=0), axis=1)
        return self.scouts[distance <= STRAY * np.quantile(distance, HELD)]

    def _choose(self, result: Result) -> None:
        """The sheet and the box: the user's CRS, unless the mass is spread over the globe or round a pole."""
        from pyproj.crs import ProjectedCRS
        from pyproj.crs.coordinate_operation import LambertAzimuthalEqualAreaConversion

        points = self._held
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        middle /= np.linalg.norm(middle) or 1
        reach = 2 * np.arcsin(min(np.linalg.norm(points - middle, axis=1).max() / 2, 1))
        own = systems.parsed(self.crs)
        if reach > WIDEST:
            if self.turn != np.ptp(WORLD[:, 0]) or self.sheet.unit:
                self.lay(result, systems.geographic(own).to_wkt())
            return
        if self.turn and np.arccos(min(abs(middle[2]), 1)) < POLAR * reach:
            self._pole = 1 if middle[2] > 0 else -1
            conversion = LambertAzimuthalEqualAreaConversion(90 * self._pole, 0)
            self.lay(result, ProjectedCRS(conversion, geodetic_crs=systems.geographic(own)).to_wkt())
        self._whole = self._around(points)
        xy = self.xy(self.scouts)
        beyond = outside(wrapped(xy, self._whole[:, 0].mean(), self.turn) if self.turn else xy, *self._whole).mean()
        if beyond > NOTED:
            self.key.note(f"{beyond:.0%} of the mass lies outside the map")

    def _around(self, points: Array) -> Array:
        box = around(self.xy(points), self.turn)
        middle = box.mean(axis=0)
        stretch = self.stretch(middle)
        box = padded((box - middle) * stretch, MARGIN)
        reach = np.maximum(box[1], box[1].max() / MOST_OBLONG) / stretch
        return np.array([middle - reach, middle + reach])

    def whole(self) -> Array:
        return self._whole

    def _is_world(self, box: Array) -> bool:
        return not self.sheet.unit and np.array_equal(box, WORLD)

    def sides(self, box: Array) -> Array:
        return np.array([1, 0.5]) if self._is_world(box) else super().sides(box)

    def view(self, box: Array) -> View:
        if self._is_world(box):
            return WorldPixels(self.sheet, 360 if self.shape(box)[1] == PIXELS else 180, -1 if self.sky else 1)
        box = np.clip(box, *np.reshape(self.sheet.limits, (2, 2)))
        if box[0, 1] >= box[1, 1] or self.turn and np.ptp(box[:, 0]) > self.turn:
            raise ValueError(f"extent must be (west, east, south, north) on the map, got {self.options.extent!r}")
        return SheetPixels(self.sheet, box, self.shape(box))

    def _names(self) -> list[str]:
        naming = self.naming
        own = naming.columns if len(naming.columns) == 2 and not naming.crs else ()
        if own and (naming.meanings or not self.sky) and not any(naming.units) and self.crs == self.given_crs:
            return self.options.names(own[::-1] if naming.meanings[:1] == ("latitude",) else own)
        if self.sheet.unit:
            unit = plural(systems.parsed(self.crs).axis_info[0].unit_name)
            return self.options.names([f"easting ({unit})", f"northing ({unit})"])
        return self.options.names(FRAMES[naming.frame].angles if naming.sky else ("longitude", "latitude"))

    def dress(self, ax: Axes, view: View) -> None:
        if isinstance(view, WorldPixels):
            return self._graticule(ax, view)
        if ax.name in PROJECTED_AXES:
            raise ValueError(f"{ax.name} axes show the whole sphere, but this map shows a part. Use plain axes")
        self.limit(ax, view)
        if self.sky:
            ax.invert_xaxis()
        if self.unit != "radian":
            ScaleBar(ax, self.stretch, self.unit)
        if self._pole:
            return self._polar_graticule(ax, view)
        across, up = self._names()
        ax.set_xlabel(across, parse_math=False)
        ax.set_ylabel(up, parse_math=False)
        sides = self.sides(view.box) * (5 if view is self.views[0] else 3)
        for axis, count in zip((ax.xaxis, ax.yaxis), sides, strict=True):
            axis.set_major_locator(ticker.MaxNLocator(max(int(count), 2), steps=[1, 2, 5, 10]))
        if self.sheet.unit:
            ax.ticklabel_format(useOffset=False, style="plain")
        else:
            ax.xaxis.set_major_formatter(lambda lon, _: self._longitude(lon))
            ax.yaxis.set_major_formatter(lambda lat, _: _angle(lat))

    def _longitude(self, lon: float) -> str:
        lon = round(lon, 9)
        return _angle(lon % 360 if self.sky else 180 - (180 - lon) % 360)

    def _graticule(self, ax: Axes, view: WorldPixels) -> None:
        if self.naming.sky:
            self.key.note(f"{self.naming.frame} coordinates")
        if ax.name in PROJECTED_AXES:
            return
        lon, lat = (spaced(ends, 181) for ends in WORLD.T)
        for meridian in np.arange(-180.0, 181, 60):
            edge = abs(meridian) == 180
            line = view.drawn(ax, product([np.array([meridian]), lat]))
            ax.plot(*line.T, color=INK if edge else GRID, linewidth=0.8 if edge else 0.35)
            if not edge:
                spot = view.drawn(ax, np.array([[meridian, -62]]))[0]
                ax.text(
                    spot[0],
                    spot[1],
                    self._longitude(meridian),
                    fontsize=SMALL - 1,
                    ha="center",
                    va="top",
                    **OVER_COLOUR,
                )
        for parallel in np.arange(-60.0, 61, 30):
            line = view.drawn(ax, product([lon, np.array([parallel])]))
            ax.plot(*line.T, color=GRID, linewidth=0.35)
            left = line[:, 0].min() - 0.03 - abs(parallel) / 900
            ax.text(left, line[0, 1], _angle(parallel), fontsize=SMALL, ha="right", va="center")
        ax.set(aspect=1, xlim=(-2.15, 2.03), ylim=(-1.03, 1.03))
        ax.set_axis_off()

    def _polar_graticule(self, ax: Axes, view: View) -> None:
        """Parallels and meridians in place of ticks."""
        x, y = (spaced(ends, 200) for ends in view.box.T)
        lat = degrees(self.sheet.to_points(product([x, y])))[1].reshape(len(x), len(y)).T
        ax.set(xticks=[], yticks=[])
        parallels = ax.contour(
            x,
            y,
            lat,
            ticker.MaxNLocator(4).tick_values(lat.min(), lat.max()),
            colors=GRID,
            linewidths=0.4,
            linestyles="solid",
        )
        ax.clabel(parallels, fmt=_angle, fontsize=SMALL - 1, colors=FAINT)
        far = np.abs(view.box).max() * 2
        for meridian in np.arange(0.0, 360, 30):
            heading = np.array([np.sin(np.radians(meridian)), -self._pole * np.cos(np.radians(meridian))])
            line = np.outer(np.linspace(0, far, 400), heading)
            line = line[~outside(line, *padded(view.box, -0.04))]
            if len(line):
                ax.plot(*line.T, color=GRID, linewidth=0.35)
                ax.text(
                    line[-1, 0],
                    line[-1, 1],
                    self._longitude(meridian),
                    size=SMALL - 1,
                    ha="center",
                    va="center",
                    **OVER_COLOUR,
                )


class EarthMap(GlobeMap):
    noun = "a map of the Earth"
    takes = (*Map.takes, "labels")
    usual_levels = ()


def _angle(value: float) -> str:
    return f"{round(value, 9) + 0.0:.10g}°".replace("-", "−")
