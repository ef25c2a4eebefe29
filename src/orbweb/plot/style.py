"""What all pictures share: inks, the colour bar and the key."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib import colormaps, colors, patheffects, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation
from matplotlib.typing import ColorType, LineStyleType

from orbweb.arrays import Array
from orbweb.plot.colours import MASKED, ColourScale, spelled
from orbweb.plot.options import Options

type Style = dict[str, Any]  # keyword arguments for Matplotlib

INK = "#2b2b33"
CURVE = "#8c2369"
FILL = "#f6c99b"
GRID = "#8a9099"
FAINT = "#5f6368"  # for small print
SMALL = 8  # points, likewise
OVER_COLOUR: Style = {
    "color": INK,
    "path_effects": [patheffects.withStroke(linewidth=1.8, foreground="white", alpha=0.8)],
}
CAPPED = 1.001  # a value this far past the end of a scale gives the bar an arrow
ENTRY = 1.3  # inches that an entry of the key takes
UNDER_TICKS = 0.5  # inches that tick labels and an axis's name take


def scatter(ax: Axes, xy: Array, **style: Any) -> None:
    """Dots with no rim, unless the style gives one."""
    ax.scatter(xy[:, 0], xy[:, 1], **{"linewidths": 0, **style})


def tint(colour: ColorType, strength: float) -> tuple[float, float, float]:
    """A colour mixed with white."""
    red, green, blue = 1 - strength * (1 - np.array(colors.to_rgb(colour)))
    return red, green, blue


class Colouring:
    """A colour scale as Matplotlib takes it, in the colours that the user asked for."""

    def __init__(self, scale: ColourScale, values: Array, options: Options) -> None:
        self.scale = scale
        self.norm = colors.FuncNorm((scale.position, scale.value), scale.low, scale.high)
        self.areas = _colormap(scale.palette, scale, options)
        self.lines = _colormap(scale.line_palette, scale, options)
        self._above = bool((values > CAPPED * scale.high).any())
        self._below = bool((values < scale.low / CAPPED - (scale.low == 0) * (CAPPED - 1) * scale.high).any())

    def bar(self, axes: Sequence[Axes], cmap: colors.Colormap, label: str, room: Axes | None) -> None:
        extend = [["neither", "max"], ["min", "both"]][self._below][self._above]
        figure = axes[0].figure
        mappable = ScalarMappable(self.norm, cmap)
        if room is None:
            bar = figure.colorbar(mappable, ax=list(axes), shrink=0.7, aspect=28, pad=0.02, extend=extend)
        else:
            bar = figure.colorbar(mappable, room.inset_axes((0, 0.2, 0.2, 0.6), label="<colorbar>"), extend=extend)
        bar.set_ticks(self.scale.ticks())
        bar.formatter = ticker.FuncFormatter(lambda value, _: spelled(value))
        bar.set_label(label, labelpad=6, parse_math=False)
        bar.ax.spines["outline"].set_visible(False)


def _colormap(palette: Sequence[str], scale: ColourScale, options: Options) -> colors.Colormap:
    if options.cmap is not None:
        cmap = colormaps.get_cmap(options.cmap)
    elif options.color is None:
        cmap = colors.LinearSegmentedColormap.from_list("orbweb", palette)
    elif scale.neutral:
        raise ValueError("one color cannot show ratios both above and below 1. Give a diverging cmap, such as 'PuOr_r'")
    else:
        full = np.array(colors.to_rgb(options.color))
        ramp = np.array([colors.to_rgb(palette[0]), tint(options.color, 0.5), full, 0.4 * full])
        cmap = colors.LinearSegmentedColormap.from_list("orbweb", ramp)
    return cmap.with_extremes(bad=MASKED)


@dataclass
class Key:
    """What the marks in a picture mean. It goes below, which leaves the top to a title."""

    entries: dict[str, Artist] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)  # in order, each once

    def line(self, label: str, colour: ColorType, width: float, dashes: LineStyleType = "solid") -> None:
        self.entries[label] = Line2D([], [], color=colour, linewidth=width, linestyle=dashes)

    def dot(self, label: str, colour: ColorType, marker: str = "o") -> None:
        self.entries[label] = Line2D([], [], color=colour, marker=marker, markersize=3, linestyle="none")

    def area(self, label: str, colour: ColorType) -> None:
        self.entries[label] = Patch(color=colour)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def under(self, ax: Axes) -> None:
        """Or within a frame, if no layout will make room below its ticks."""
        framed = ax.axison and ax.name == "rectilinear"
        if framed and ax.figure.figure.get_layout_engine() is None:
            return self._write(ax, 1, loc="upper right", frameon=True, edgecolor="none")
        drop = ScaledTranslation(0, -UNDER_TICKS if framed else 0, ax.figure.dpi_scale_trans)
        columns = int(
            np.clip(ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi / ENTRY, 1, 4)
        )
        self._write(ax, columns, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=ax.transAxes + drop)

    def in_corner(self, ax: Axes) -> None:
        self._write(ax, 1, loc="upper right")

    def within(self, ax: Axes) -> None:
        self._write(ax, 7, loc="upper center", borderaxespad=0)

    def at_foot(self, figure: Figure) -> None:
        self._write(figure, 7, loc="outside lower center")

    def _write(self, parent: Axes | Figure, columns: int, **place: Any) -> None:
        if not (self.entries or self.notes):
            return
        legend = parent.legend(
            list(self.entries.values()) or [Line2D([], [], visible=False)],
            list(self.entries) or [" "],
            title="\n".join(self.notes) or None,
            ncols=columns,
            fontsize=SMALL if self.entries else 1,
            title_fontsize=SMALL + 1,
            **{"frameon": False, **place},
        )
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(parse_math=False, multialignment="center")
