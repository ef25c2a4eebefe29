"""Laying a picture out: alone, or as panels."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from orbweb.errors import OutOfReach, whole
from orbweb.plot.parts import Part
from orbweb.plot.picture import Picture

MOST_PANELS = 400  # a year of days
PAGE = 1.5  # the ratio of width to height that a figure of panels aims at
EMPTY = 3  # how much a share of empty places counts against a grid, beside the logarithm of that ratio's error
TITLE = 10.5  # points
LETTERS, FEWEST_LETTERS = 11, 12  # of a title: to an inch, and in a line
AROUND_PANEL = 0.25, 0.45  # inches, for a gap and a title
AROUND_ALL = 1.2, 0.5  # likewise, for the bar and the key


def limit_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise OutOfReach(f"{count:,} panels are too many, and the limit is {MOST_PANELS}. Merge some labels")


def _grid(picture: Picture, columns: int | None) -> tuple[int, int]:
    """By default, the rows and the columns that come nearest to a page's shape, and leave few places empty."""
    count = len(picture.quantities)
    across = np.arange(1, count + 1) if columns is None else np.array([min(whole(columns, "columns", 1), count)])
    down = -(-count // across)
    oblong = picture.panel[0] / picture.panel[1] * across / down
    best = np.argmin(np.abs(np.log(oblong / PAGE)) + EMPTY * (across * down / count - 1))
    return int(down[best]), int(across[best])


def on_figure(
    picture: Picture, parts: Sequence[Part], columns: int | None = None, figure: Figure | None = None
) -> Figure:
    """A new or empty figure, with a panel for each part."""
    down, across = _grid(picture, columns)
    size = np.array(picture.size)
    if len(parts) > 1:
        shrink = max((across * down) ** -0.25, picture.least_shrink)
        size = (shrink * np.array(picture.panel) + AROUND_PANEL) * (across, down) + AROUND_ALL
    figure = figure or Figure()
    figure.set_size_inches(*size)
    figure.set_layout_engine(picture.layout)
    if len(parts) == 1 or picture.layout == "constrained":
        on_axes(picture, parts, figure.add_subplot(), columns)
        return figure
    grid = figure.add_gridspec(down, across)
    picture.bar(_paint(picture, parts, [figure.add_subplot(grid[place]) for place in range(len(parts))]))
    picture.key.at_foot(figure)
    return figure


def on_axes(picture: Picture, parts: Sequence[Part], ax: Axes, columns: int | None = None) -> None:
    """In the place of `ax`, which becomes the first panel."""
    if len(parts) == 1:
        picture.bar(_paint(picture, parts, [ax]))
        picture.explain(ax)
        return
    place = ax.get_subplotspec()
    if place is None:
        raise ValueError("this picture has several panels, so ax must be a subplot, whose place they can share")
    # No layout makes room beside grids within grids, so the bar and the key get places of their own.
    figure = ax.figure
    width, height = np.array(place.get_position(figure.figure).size) * figure.bbox.size / figure.dpi
    outer = place.subgridspec(2, 2, width_ratios=[width, AROUND_ALL[0]], height_ratios=[height, AROUND_ALL[1]])
    grid = outer[0, 0].subgridspec(*_grid(picture, columns))
    ax.set_subplotspec(grid[0])
    taken = _paint(picture, parts, [ax, *(figure.add_subplot(grid[index]) for index in range(1, len(parts)))])
    side, foot = (figure.add_subplot(spec, frame_on=False, xticks=[], yticks=[]) for spec in (outer[0, 1], outer[1, 0]))
    picture.bar(taken, side)
    picture.key.within(foot)


def _paint(picture: Picture, parts: Sequence[Part], axes: Sequence[Axes]) -> list[Axes]:
    taken = []
    for ax, quantity, part in zip(axes, picture.quantities, parts, strict=True):
        taken += picture.paint(ax, quantity, part.hotspots)
        if part.title is not None:
            ax.apply_aspect()
            title = _wrapped(part.title, int(LETTERS * ax.bbox.width / ax.figure.dpi))
            ax.set_title(title, fontsize=TITLE, parse_math=False, loc="left")
    return taken


def _wrapped(title: str, width: int) -> str:
    """The count stays in one piece."""
    name, bracket, count = title.rpartition(" (")
    if len(title) <= width or not bracket:
        return textwrap.fill(title, max(width, FEWEST_LETTERS))
    return f"{textwrap.fill(name, max(width, FEWEST_LETTERS))}\n({count}"
