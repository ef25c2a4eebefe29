"""Views: one box of a map, with the cells that colour it."""

from abc import ABC, abstractmethod

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import distance_transform_edt, maximum_filter, uniform_filter

from orbweb.answers.layers import Quotient
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.core.cells import Cells
from orbweb.plot.boxes import wrapped
from orbweb.plot.levels import Level
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import Colouring, Key, Style, scatter

# A pixel is a spike if it is this many times the mean of the pixels around it, and this far up the colour scale.
SPIKE, AROUND, HOT = 2.5, 7, 0.6
NEAR = 0.04  # of a view's side: how far from the events fading begins. It ends at twice that
MOST_SITES = 200_000  # of events, at which narrow peaks are looked for
MOST_SPIKES = 2000


class View(ABC):
    """Places are given in the map's x and y.

    Attributes:
        box: The low and the high corner.
        turn: The width of the whole map, if its left and right edges are one meridian.
    """

    def __init__(self, box: Array, turn: float | None) -> None:
        self.box = box
        self.turn = turn

    def wrapped(self, xy: Array) -> Array:
        """The same places, in the turn of the map that is nearest to the view."""
        return xy if self.turn is None else wrapped(xy, self.box[:, 0].mean(), self.turn)

    def drawn(self, ax: Axes, xy: Array) -> Array:
        """In the coordinates of the axes."""
        return self.wrapped(xy)

    def traced(self, ax: Axes, xy: Array) -> Array:
        """A line as it is `drawn`, with gaps where it runs along the date line that cut it, or leaves by one side."""
        drawn = self.drawn(ax, xy)
        if self.turn is None:
            return drawn
        on_edge = np.isclose(np.abs(xy[:, 0]), self.turn / 2, rtol=1e-9)
        gaps = on_edge[1:] & on_edge[:-1] | (np.abs(np.diff(self.wrapped(xy)[:, 0])) > self.turn / 2)
        return np.insert(drawn, np.flatnonzero(gaps) + 1, np.nan, axis=0)

    @abstractmethod
    def patches(self, quantity: Quantity) -> tuple[Array, Array, Array]:
        """The value, the measure and the place of each patch."""

    @abstractmethod
    def fill(self, ax: Axes, quantity: Quantity, colouring: Colouring) -> None: ...

    @abstractmethod
    def outline(self, ax: Axes, density: Quantity, level: Level, key: Key) -> None: ...


def spikes(ax: Axes, xy: Array, values: Array, colouring: Colouring, width: Array) -> None:
    """Peaks that are too narrow to see, as dots of their own colour, with the highest on top."""
    order = np.argsort(colouring.scale.emphasis(values), kind="stable")
    style: Style = {"norm": colouring.norm, "cmap": colouring.lines, "zorder": 2.5}
    scatter(ax, xy[order], c=values[order], s=width[order] ** 2, **style)


def _shown(quantity: Quantity, cells: Cells) -> Array:
    """A rate is smooth where its exposure jumps, but the quotient of two means over a pixel there is not.

    So it is read at the centres. A peak that is narrower than a pixel shows where the events and the mean agree on it.
    """
    means = quantity.on(cells)
    if not isinstance(quantity.layer, Quotient):
        return means
    values = quantity.at(cells.centres())
    if (events := quantity.result.events) is None:
        return values
    sites = events.points[:: len(events.points) // MOST_SITES + 1]
    at_sites = cells.count(sites, np.nan_to_num(quantity.at(sites))) / np.maximum(
        cells.count(sites, np.ones(len(sites))), 1e-9
    )
    return np.maximum(values, np.fmin(at_sites, means))


class Pixels(View):
    """Even boxes over the view.

    Attributes:
        cells: The boxes, in any order.
        index: Each pixel's cell, in rows from the bottom up.
        counted: Which pixels belong to the space, and so set the scale.
        opacity: Of each pixel, if some are faded.
    """

    def __init__(self, box: Array, turn: float | None, cells: Cells, index: Array) -> None:
        super().__init__(box, turn)
        self.cells = cells
        self.index = index
        self.counted: Array = np.ones(index.shape, bool)
        self.opacity: Array | None = None
        self._images: dict[Quantity, Array] = {}

    def fade_beyond(self, xy: Array) -> None:
        """Fade the pixels that are far from all of some places."""
        shape = self.index.shape
        held = np.histogramdd(self.wrapped(xy)[:, ::-1], shape, self.box.T[::-1].tolist())[0] > 0
        if held.any():
            self.opacity = np.clip(2 - distance_transform_edt(~held) / (NEAR * max(shape)), 0, 1)
            self.counted = self.counted & (self.opacity > 0.5)

    def cells_of(self, result: Result) -> Cells:
        return self.cells

    def image(self, quantity: Quantity) -> Array:
        if quantity not in self._images:
            self._images[quantity] = _shown(quantity, self.cells_of(quantity.result))[self.index]
        return self._images[quantity]

    def lattice(self, pad: int = 0) -> Array:
        """The pixels' centres, or with a `pad` of 1 their corners, with x and y along the last axis."""
        counts = self.index.shape[::-1]
        shares = [(np.arange(count + pad) + 0.5 * (1 - pad)) / count for count in counts]
        return self.box[0] + np.stack(np.meshgrid(*shares), axis=-1) * (self.box[1] - self.box[0])

    def patches(self, quantity: Quantity) -> tuple[Array, Array, Array]:
        counted = self.counted
        return self.image(quantity)[counted], self.cells.size[self.index[counted]], self.lattice()[counted]

    def fill(self, ax: Axes, quantity: Quantity, colouring: Colouring) -> None:
        image = self.image(quantity)
        self._show(ax, image, colouring)
        known = np.nan_to_num(image) * self.counted
        peak = (known == maximum_filter(known, 3)) & (known > SPIKE * uniform_filter(known, AROUND))
        peak &= colouring.scale.position(known) > HOT
        highest = np.argsort(known[peak])[-MOST_SPIKES:]
        if len(values := known[peak][highest]):
            xy = self.drawn(ax, self.lattice()[peak][highest])
            spikes(ax, xy, values, colouring, 6 * colouring.scale.emphasis(values) ** 2)

    def _show(self, ax: Axes, image: Array, colouring: Colouring) -> None:
        (west, south), (east, north) = self.box
        ax.imshow(
            image,
            colouring.areas,
            colouring.norm,
            alpha=self.opacity,
            aspect="auto",
            interpolation="hanning",
            interpolation_stage="rgba",
            origin="lower",
            extent=(west, east, south, north),
        )

    def outline(self, ax: Axes, density: Quantity, level: Level, key: Key) -> None:
        xy = self.drawn(ax, self.lattice().reshape(-1, 2)).reshape(*self.index.shape, 2)
        level.trace(ax, xy[..., 0], xy[..., 1], np.where(self.counted, self.image(density), np.nan))
        key.line(level.label, level.colour, level.width)
