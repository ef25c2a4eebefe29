"""Pictures: how results on one kind of space are drawn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

from orbweb.answers.outlined import Outlined
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.comparison.layers import Contrast
from orbweb.comparison.result import Comparison
from orbweb.plot.colours import MASKED, colour_scale
from orbweb.plot.options import Options
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import INK, Colouring, Key, scatter

if TYPE_CHECKING:
    from pandas import DataFrame

type Patches = tuple[Array, Array]  # the values that a picture shows, and the measure of each
type Layout = Literal["compressed", "constrained"]
MOST_EVENTS = 20_000  # that a picture shows
FRINGE = 1.5, 1.0  # inches beside a picture and below it, for the bar and the key
NO_EVENTS = "this result holds no events, so it cannot be drawn with events=True"
CROWD = 15  # events to a square inch, past which their dots shrink so as not to hide the colours
LEAST_DOT = 0.07  # of the usual area


class Picture(ABC):
    """It holds what several results share, so that their panels can be compared: cells, extent and scale.

    Attributes:
        noun: What it is, for messages.
        takes: The options that apply to it.
        size: The width and the height that suit it, in inches.
        least_shrink: The share of that size at which it can still be read, as one of many panels.
        layout: Matplotlib's. "compressed" closes the gaps around axes of fixed shape, but only on one grid.
    """

    noun: ClassVar[str]
    takes: ClassVar[tuple[str, ...]]
    size: tuple[float, float] = (8.0, 7.0)
    least_shrink = 0.42
    layout: Layout = "compressed"

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        options.refuse_all_but(self.takes, self.noun)
        self.options = options
        self.naming = results[0].naming
        self.quantities = [self.quantity(result, results[0]) for result in results]
        self.key = Key()

    @property
    def panel(self) -> tuple[float, float]:
        """The `size` without the room for a bar and a key."""
        return self.size[0] - FRINGE[0], self.size[1] - FRINGE[1]

    @property
    def label(self) -> str:
        first = self.quantities[0]
        return (
            first.label if all(each.label == first.label for each in self.quantities) else first.name.replace("_", " ")
        )

    def quantity(self, result: Result, first: Result) -> Quantity:
        return Quantity(result, self.options.show or first.usual_layer, first)

    @abstractmethod
    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        """Draw one of the `quantities`, add its marks to the `key`, and return all the axes that it took."""

    def bar(self, axes: Sequence[Axes], room: Axes | None = None) -> None:  # noqa: B027 (a picture without a colour scale has none)
        """Add the one colour bar: beside the axes, or in the empty ones that are its `room`."""

    def explain(self, ax: Axes) -> None:
        """Add the key to a picture that stands alone."""
        self.key.under(ax)

    def outlined(self, quantity: Quantity) -> Outlined | None:
        """The layer, if it has significant areas to mark."""
        layer = quantity.layer
        if self.options.areas and not isinstance(layer, Outlined):
            raise ValueError(f"only a relative risk has significant areas, and this shows {quantity.name}")
        usual = self.options.hotspots is None or self.options.hotspots is False  # the two would lie on each other
        wanted = usual if self.options.areas is None else self.options.areas
        return layer if wanted and isinstance(layer, Outlined) else None

    def events(self, quantity: Quantity, most: int = MOST_EVENTS, marker: str = "o") -> Array:
        """Those to draw: of a comparison, those with the label that is shown. The key says if they are not all."""
        result = quantity.result
        if result.events is None:
            raise ValueError(NO_EVENTS)
        points = result.events.points
        noun = "events"
        if isinstance(result, Comparison) and isinstance(quantity.layer, Contrast):
            points = points[result.codes == quantity.layer.label]
            noun = f"events labelled {result.labels[quantity.layer.label]}"
        self.key.dot(noun, INK, marker)
        if len(points) > most:
            self.key.note(f"only {most:,} events are marked, at random")
        return points[np.random.default_rng(0).permutation(len(points))[:most]]


def dots(ax: Axes, xy: Array, area: float = 10) -> None:
    """Events. A pale rim keeps them visible on a dark peak."""
    room = np.clip(CROWD * ax.bbox.width * ax.bbox.height / ax.figure.dpi**2 / max(len(xy), 1), LEAST_DOT, 1)
    rim = 0.35 * (room > 0.3)
    scatter(ax, xy, s=area * room, color=INK, edgecolors="white", linewidths=rim, zorder=4, rasterized=bool(room < 1))


class Coloured(Picture):
    """One that shows its quantity as colours."""

    @abstractmethod
    def patches(self, quantity: Quantity) -> Patches: ...

    @cached_property
    def colouring(self) -> Colouring:
        found = [self.patches(quantity) for quantity in self.quantities]
        values, sizes = (np.concatenate(column) for column in zip(*found, strict=True))
        if np.isnan(values).any():
            self.key.area("masked", MASKED)
        scale = colour_scale(self.quantities[0].layer.scale, values, sizes, self.options.vmax)
        return Colouring(scale, values, self.options)

    @property
    def cmap(self) -> Colormap:
        return self.colouring.areas

    def bar(self, axes: Sequence[Axes], room: Axes | None = None) -> None:
        if self.options.colorbar:
            self.colouring.bar(axes, self.cmap, self.label, room)
