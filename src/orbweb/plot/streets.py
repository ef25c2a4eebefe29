"""Maps of networks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap
from scipy.spatial import cKDTree

from orbweb.answers.result import Result
from orbweb.arrays import Array, blocks, outside, ranges
from orbweb.plot.boxes import with_margins
from orbweb.plot.colours import MASKED
from orbweb.plot.levels import Level
from orbweb.plot.maps import Map
from orbweb.plot.options import Options
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import Colouring, Key, Style
from orbweb.plot.views import MOST_SITES, View, spikes
from orbweb.spaces.network.space import Network
from orbweb.spaces.network.streets import Streets, divisions
from orbweb.spaces.network.topology import interpolate

SHADES = 96
AT_ONCE = 20_000  # segments in one path, which the renderer can hold
ALONG = 900  # pieces along the longer side of a view, so that each is about a pixel
MOST_PIECES = 300_000
NARROW = 0.03  # of the colour scale: a peak that stands this far above the piece beside it gets a dot
THINNEST, THICKEST = 0.8, 5.3  # points, on a sparse network that fills a page
FULL_WIDTH = 5.5  # inches of such a page
SPARSE = 20  # the length of its lines, in diagonals of the view
LEAST_ROOM = 0.45  # the share of those widths that the lines of a dense one keep


def gapped(segments: Array) -> list[Array]:
    """Many segments as a few lines with gaps, which draw far faster."""
    lines = np.concatenate([segments, np.full((len(segments), 1, 2), np.nan)], axis=1)
    return [lines[rows].reshape(-1, 2) for rows in blocks(len(lines), AT_ONCE)]


def strokes(ax: Axes, segments: Array, **style: Any) -> None:
    ax.add_collection(LineCollection(gapped(segments), capstyle="round", **style))


class StreetView(View):
    """The streets in a box, cut into pieces of about a pixel, and read at the middle of each.

    A peak may be narrower than that, so the value at each event is read too. A mean over a piece would not do:
    it makes a junction look worse the shorter the lines that meet there are.
    """

    def __init__(self, box: Array, turn: float | None, streets: Streets, diagonal: float) -> None:
        super().__init__(box, turn)
        self.streets = streets
        segments = streets.lines.segments[streets.kept]
        start, end = _within(segments, box)
        seen = np.flatnonzero(start < end)
        if not len(seen):
            raise ValueError("there are no lines within the extent")
        length = streets.segment_length[streets.kept][seen] * (end - start)[seen]
        count = divisions(length, max(diagonal / ALONG / 2**0.5, length.sum() / MOST_PIECES)).astype(int)
        owner, rank = ranges(count)
        segment = seen[owner]
        fractions = [start[segment] + (end - start)[segment] * (rank + at) / count[owner] for at in (0, 0.5, 1)]
        first, self.middles, last = (interpolate(segments[segment], fraction) for fraction in fractions)
        self.pieces = np.stack([first, last], axis=1)
        self.points = streets.place(segment, fractions[1])
        self.sizes = (length / count)[owner]
        self.room = float(np.clip(SPARSE * diagonal / length.sum(), LEAST_ROOM, 1.1))
        self._read: dict[Quantity, tuple[Array, Array, Array]] = {}

    def read(self, quantity: Quantity) -> tuple[Array, Array, Array]:
        """The values of the pieces, and the places and the values of the events in view."""
        if quantity not in self._read:
            events = quantity.result.events
            sites = self.points[:0]
            if events is not None:
                merged = events.merged()
                sites = merged.points[np.argsort(merged.weights[:, 0])[-MOST_SITES:]]
            xy = self.streets.xy(sites)
            seen = ~outside(xy, *self.box)
            values = quantity.at(np.vstack([self.points, sites[seen]]))
            self._read[quantity] = values[: len(self.points)], xy[seen], values[len(self.points) :]
        return self._read[quantity]

    def patches(self, quantity: Quantity) -> tuple[Array, Array, Array]:
        values, xy, peaks = self.read(quantity)
        return np.append(values, peaks), np.append(self.sizes, np.zeros(len(xy))), np.vstack([self.middles, xy])

    def _width(self, ax: Axes, emphasis: Array) -> Array:
        inches = max(ax.bbox.width, ax.bbox.height) / ax.figure.dpi
        return self.room * min(1, inches / FULL_WIDTH) ** 0.5 * (THINNEST + (THICKEST - THINNEST) * emphasis**1.5)

    def fill(self, ax: Axes, quantity: Quantity, colouring: Colouring) -> None:
        values, xy, peaks = self.read(quantity)
        scale = colouring.scale
        shade = np.rint(scale.position(values) * SHADES) / SHADES
        shades = np.unique(shade[~np.isnan(shade)])
        shades = shades[np.argsort(scale.emphasis(scale.value(shades)))]
        lines = [(path, each) for each in shades for path in gapped(self.pieces[shade == each])]
        shown = scale.value(np.array([each for _, each in lines]))
        style: Style = {
            "array": shown,
            "norm": colouring.norm,
            "cmap": colouring.lines,
            "capstyle": "round",
            "zorder": 2,
        }
        widths = self._width(ax, scale.emphasis(shown))
        ax.add_collection(LineCollection([path for path, _ in lines], linewidths=widths, **style), False)
        if np.isnan(shade).any():
            strokes(ax, self.pieces[np.isnan(shade)], color=MASKED, linewidth=self._width(ax, np.array(0.4)), zorder=1)
        if len(xy):
            beside = values[cKDTree(self.middles, balanced_tree=False).query(xy)[1]]
            emphasis = scale.emphasis(peaks)
            narrow = emphasis > np.minimum(scale.emphasis(beside) + NARROW, 1 - NARROW)
            width = self._width(ax, emphasis) + 3 * emphasis**8  # so that the very worst stand out of a dark street
            spikes(ax, xy[narrow], peaks[narrow], colouring, width[narrow])

    def outline(self, ax: Axes, density: Quantity, level: Level, key: Key) -> None:
        """A band under the streets that hold the share."""
        colour = level.band
        width = self._width(ax, np.array(1.0)) + 2.5 * self.room
        strokes(
            ax,
            self.pieces[self.read(density)[0] >= level.height],
            color=colour,
            linewidth=width,
            zorder=0.7 - level.share / 2,
        )
        key.line(level.label, colour, 5)


def _within(segments: Array, box: Array) -> tuple[Array, Array]:
    """The fractions of each segment at which it enters a box and leaves it."""
    step = segments[:, 1] - segments[:, 0]
    with np.errstate(over="ignore"):
        crossings = (box[:, None] - segments[:, 0]) / np.where(step == 0, 1e-300, step)
    return np.clip(crossings.min(axis=0).max(axis=1), 0, 1), np.clip(crossings.max(axis=0).min(axis=1), 0, 1)


class StreetMap(Map):
    noun = "a map of a network"

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        network = results[0].domain
        assert isinstance(network, Network)
        self.streets = network.streets
        self.ground = network.ground
        self.crs = self.given_crs = self.ground.crs
        self.turn = self.ground.world.turn if self.ground.world else None
        self._whole = with_margins(network.segments.reshape(-1, 2))

    @property
    def cmap(self) -> Colormap:
        return self.colouring.lines

    def xy(self, points: Array) -> Array:
        return self.streets.xy(points)

    def whole(self) -> Array:
        return self._whole

    def stretch(self, place: Array) -> Array:
        step = np.max(self._whole[1] - self._whole[0]) / 1000
        return self.ground.lengths(place + step * np.array([[[0, 0], [1, 0]], [[0, 0], [0, 1]]])) / step

    def view(self, box: Array) -> View:
        self.refuse_beside(box)
        diagonal = float(np.linalg.norm((box[1] - box[0]) * self.stretch(box.mean(axis=0))))
        return StreetView(box, self.turn, self.streets, diagonal)

    def dress(self, ax: Axes, view: View) -> None:
        self.as_ground(ax, view, self.ground.unit)
