"""What all maps share: a view of the whole, close-ups of its specks, and marks on both."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from string import ascii_uppercase
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from matplotlib.axes import Axes

from orbweb.answers.result import Result
from orbweb.arrays import Array, outside
from orbweb.comparison.layers import Contrast
from orbweb.plot import hotspots as marks
from orbweb.plot.boxes import EDGE_STEPS, MARGIN, around, far_from_edge, from_limits, overlap, padded, rim, wrapped
from orbweb.plot.levels import density_of, levels_of
from orbweb.plot.picture import FRINGE, Coloured, Layout, Patches, dots
from orbweb.plot.quantity import Quantity
from orbweb.plot.scalebar import ScaleBar
from orbweb.plot.specks import scouts, specks
from orbweb.plot.style import INK, SMALL, Style
from orbweb.plot.views import Pixels, View
from orbweb.spaces.crs import moved

if TYPE_CHECKING:
    from geopandas import GeoSeries
    from pandas import DataFrame

PIXELS = 560  # along the longer side of a view: about two to each point of a page's map
FEWEST_PIXELS = 240  # in one of many panels
WIDE = 1.4  # a map with more width than this to its height has its close-ups below it, not beside it
SIDE = 6.6  # inches along the longer side of a map
CLOSE_UP = 0.75  # of the map's side, at most


class Map(Coloured):
    """A picture of a space that is laid out in x and y.

    Attributes:
        borderless: Whether the map goes on past where events could have been seen.
        crs: Of x and y.
        given_crs: Of the user's coordinates.
        turn: The width of the whole map, if its left and right edges are one meridian.
    """

    takes: ClassVar[tuple[str, ...]] = ("cmap", "color", "levels", "extent", "vmax", "events", "hotspots", "areas")
    usual_levels: Sequence[float] = ()
    borderless = False
    crs: str | None = None
    given_crs: str | None = None
    turn: float | None = None

    @abstractmethod
    def xy(self, points: Array) -> Array:
        """Where points of the space lie on the map."""

    @abstractmethod
    def whole(self) -> Array:
        """The low and the high corner of the map."""

    @abstractmethod
    def stretch(self, place: Array) -> Array:
        """The length that a unit of x and of y should have at a place."""

    @abstractmethod
    def view(self, box: Array) -> View: ...

    @abstractmethod
    def dress(self, ax: Axes, view: View) -> None:
        """Set the limits, and add what tells where the view is."""

    # Views

    @cached_property
    def scouts(self) -> Array:
        return scouts([quantity.result for quantity in self.quantities])

    @cached_property
    def views(self) -> list[View]:
        """The whole, and then each close-up. With no border, a comparison says nothing far from its events."""
        views = self._views()
        if self.borderless and isinstance(self.quantities[0].layer, Contrast):
            xy = self.xy(np.vstack([each.result.events.points for each in self.quantities if each.result.events]))
            for view in views:
                assert isinstance(view, Pixels)
                view.fade_beyond(xy[np.isfinite(xy).all(axis=1)])
            self.key.note("blank far from any event")
        return views

    def _views(self) -> list[View]:
        """A user's extent is shown alone."""
        if self.options.extent is not None:
            return [self.view(self._asked())]
        main = self.view(self.whole())
        xy = main.wrapped(self.xy(self.scouts))
        box = main.box
        if self.turn and np.ptp(box[:, 0]) >= self.turn:  # so that the map's edge cuts no speck
            middle = far_from_edge(xy[:, 0], self.turn)
            xy = wrapped(xy, middle, self.turn)
            box = box + (middle - box[:, 0].mean(), 0)
        found = specks(xy[np.isfinite(xy).all(axis=1)], box, self.stretch(box.mean(axis=0)))
        return [main, *(self.view(self.fitted(speck)) for speck in found)]

    def fitted(self, box: Array) -> Array:
        """A close-up's box, made square."""
        middle = box.mean(axis=0)
        stretch = self.stretch(middle)
        reach = np.max((box[1] - middle) * stretch) / stretch
        return np.array([middle - reach, middle + reach])

    def sides(self, box: Array) -> Array:
        """The width and the height of a box, as shares of the longer."""
        sides = (box[1] - box[0]) * self.stretch(box.mean(axis=0))
        return sides / sides.max()

    def shape(self, box: Array) -> tuple[int, int]:
        """The rows and the columns of pixels for a box."""
        along = max(PIXELS / len(self.quantities) ** 0.25, FEWEST_PIXELS)
        columns, rows = np.maximum(along * self.sides(box), FEWEST_PIXELS / 8).astype(int)
        return int(rows), int(columns)

    def _asked(self) -> Array:
        import geopandas
        import shapely

        extent = self.options.extent
        whole = self.whole()
        if isinstance(extent, shapely.Geometry):
            extent = geopandas.GeoSeries([extent])
        if isinstance(extent, geopandas.GeoSeries | geopandas.GeoDataFrame):
            xy = shapely.get_coordinates(self.shapes(extent.geometry))
            if not len(xy) or not np.ptp(xy, axis=0).any():
                raise ValueError("the shapes given as extent have no width. Buffer them")
            box = padded(around(xy, self.turn), MARGIN)
        elif self.crs == self.given_crs:
            box = from_limits(extent, whole, self.turn)
        else:
            box = around(moved(rim(from_limits(extent, None, None)), self.given_crs, self.crs), self.turn)
        middle = box.mean(axis=0, keepdims=True)
        return box + (wrapped(middle, whole[:, 0].mean(), self.turn) - middle) if self.turn else box

    def shapes(self, series: "GeoSeries") -> Array:
        """Geometry on the map."""
        import shapely

        own = series.crs or self.given_crs
        shapes = series.to_numpy()
        return shapely.transform(shapes, partial(moved, source=own, target=self.crs)) if own and self.crs else shapes

    def refuse_beside(self, box: Array) -> None:
        """For a space with ends, of which a view that misses `whole` shows nothing."""
        (left, bottom), (right, top) = whole = self.whole()
        if not overlap(box, whole):
            raise ValueError(
                f"extent lies outside the map, which is ({left:.7g}, {right:.7g}, {bottom:.7g}, {top:.7g}) "
                "as (left, right, bottom, top) in its own coordinates"
            )

    def patches(self, quantity: Quantity) -> Patches:
        """Each place once, from the closest view of it."""
        main, *close = self.views
        values, sizes, xy = main.patches(quantity)
        kept = self._beyond_close_ups(xy)
        found = [(values[kept], sizes[kept]), *(view.patches(quantity)[:2] for view in close)]
        return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])

    def _beyond_close_ups(self, xy: Array) -> Array:
        beyond = np.ones(len(xy), bool)
        for view in self.views[1:]:
            beyond &= outside(view.wrapped(xy), *view.box)
        return beyond

    # Drawing

    @cached_property
    def _plan(self) -> tuple[Array, int, float]:
        """The main view's sides in inches, the axis along which the close-ups follow it, and their side."""
        sides = SIDE * np.maximum(self.sides(self.views[0].box), 0.3)
        axis = int(sides[0] > WIDE * sides[1])
        count = len(self.views) - 1
        sides *= 1 + axis / 5
        return sides, axis, min(sides[1 - axis] / count, (CLOSE_UP - axis / 4) * sides[1 - axis]) if count else 0.0

    @property
    def panel(self) -> tuple[float, float]:
        sides, axis, side = self._plan
        width, height = sides + side * np.eye(2)[axis]
        return width, height

    @property
    def size(self) -> tuple[float, float]:  # type: ignore[override]
        return max(self.panel[0] + FRINGE[0], SIDE), self.panel[1] + FRINGE[1]

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        return "constrained" if len(self.views) > 1 else "compressed"

    def _axes(self, ax: Axes) -> list[Axes]:
        """`ax`, which gives up some of its place to the close-ups, and theirs."""
        place = ax.get_subplotspec()
        count = len(self.views) - 1
        if not count or place is None:
            return [ax]
        sides, axis, side = self._plan
        ratios: Style = {["width_ratios", "height_ratios"][axis]: [sides[axis], side]}
        grid = place.subgridspec(*[(count, 2), (2, count)][axis], **ratios)
        ax.set_subplotspec(grid[0, :] if axis else grid[:, 0])
        return [ax, *(ax.figure.add_subplot(grid[1, k] if axis else grid[k, 1]) for k in range(count))]

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        axes = self._axes(ax)
        levels = levels_of(quantity, self.options, self.patches, self.usual_levels)
        events = self.xy(self.events(quantity)) if self.options.events else None
        for each, view in zip(axes, self.views, strict=False):
            view.fill(each, quantity, self.colouring)
            for level in levels:
                view.outline(each, density_of(quantity), level, self.key)
            if events is not None:
                dots(each, view.drawn(each, events[~outside(view.wrapped(events), *padded(view.box, 0.5))]))
            self.dress(each, view)
        for name, each, view in zip(ascii_uppercase, axes[1:], self.views[1:], strict=False):
            self._link(ax, each, view, name)
        if layer := self.outlined(quantity):
            areas = layer.areas()
            shapes = self.places(quantity.result, areas)[0]
            for each, view in zip(axes, self.views, strict=False):
                marks.outline_areas(each, areas, shapes, partial(view.traced, each), self.key)
        if hotspots is not None:
            self._mark(axes, quantity.result, hotspots)
        return axes

    def _link(self, main: Axes, close: Axes, view: View, name: str) -> None:
        """Frame a close-up, and show where it is."""
        ring = rim(view.box)
        edge = self.views[0].traced(main, ring)
        main.plot(edge[:, 0], edge[:, 1], color=INK, linewidth=0.9, zorder=5, scalex=False, scaley=False)
        corner = self.views[0].drawn(main, ring)[2 * EDGE_STEPS]
        style: Style = {"textcoords": "offset points", "fontweight": "bold", "color": INK, "zorder": 6}
        backing = {"boxstyle": "square,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.75}
        main.annotate(name, corner, (4, 4), bbox=backing, **style).set_in_layout(False)
        close.annotate(name, (0, 1), (5, -5), xycoords="axes fraction", va="top", bbox=backing, **style)
        if not close.axison:
            close.set(xticks=[], yticks=[])
            close.set_axis_on()
        close.set(xlabel="", ylabel="")
        close.tick_params(labelsize=SMALL)

    def places(self, result: Result, table: "DataFrame") -> tuple[Array, Array]:
        """The hotspots' shapes on the map, and where to number them."""
        shapes = self.shapes(marks.shapes_of(table))
        return shapes, marks.anchors(shapes)

    def _mark(self, axes: list[Axes], result: Result, table: "DataFrame") -> None:
        shapes, xy = self.places(result, table)
        for place, (ax, view) in enumerate(zip(axes, self.views, strict=False)):
            marks.outline(ax, shapes, partial(view.traced, ax), self.key)
            elsewhere = self._beyond_close_ups(xy) if place == 0 and len(axes) > 1 else None
            marks.number(ax, table, view.drawn(ax, xy), self.key, elsewhere)

    def limit(self, ax: Axes, view: View) -> None:
        """Show the view in true proportions."""
        across, up = self.stretch(view.box.mean(axis=0))
        ax.set(xlim=view.box[:, 0], ylim=view.box[:, 1], aspect=up / across)

    def as_ground(self, ax: Axes, view: View, unit: str) -> None:
        """No frame, and a scale bar."""
        self.limit(ax, view)
        ax.set_axis_off()
        ScaleBar(ax, self.stretch, unit)
