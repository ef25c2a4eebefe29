"""Laying a picture out: alone, or as panels."""

import textwrap
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from orbweb.errors import OutOfReach, whole
from orbweb.plot.parts import Part
from orbweb.plot.picture import Picture

MOST_PANELS = 400  # a year of days
PAGE = 1.5  # the ratio of width to height that a figure of panels aims at
EMPTY = 3  # how much a share of empty places counts against a grid, beside the logarithm of that ratio's error
LETTERS = 9  # of a title, to an inch of a panel
FOOT = 0.3  # inches for the key


def limit_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise OutOfReach(f"{count:,} panels are too many, and the limit is {MOST_PANELS}. Merge some labels")


def _grid(picture: Picture, columns: int | None) -> tuple[int, int]:
    """By default, the rows and the columns that come nearest to a page's shape, and leave few places empty."""
    count = len(picture.quantities)
    across = np.arange(1, count + 1) if columns is None else np.array([min(whole(columns, "columns", 1), count)])
    down = -(-count // across)
    oblong = picture.size[0] / picture.size[1] * across / down
    best = np.argmin(np.abs(np.log(oblong / PAGE)) + EMPTY * (across * down / count - 1))
    return int(down[best]), int(across[best])


def on_figure(
    picture: Picture, parts: Sequence[Part], columns: int | None = None, make: Callable[..., Figure] = Figure
) -> Figure:
    """A new figure, with a panel for each part."""
    down, across = _grid(picture, columns)
    width, height = max(across**-0.5, picture.least_shrink) * np.array(picture.size)
    figure = make(figsize=(width * across, height * down + FOOT * (len(parts) > 1)), layout=picture.layout)
    grid = figure.add_gridspec(down, across)
    axes = [figure.add_subplot(grid[place]) for place in range(len(parts))]
    _paint(picture, parts, axes, width)
    if len(parts) == 1:
        picture.explain(axes[0])
    else:
        picture.key.at_foot(figure)
    return figure


def on_axes(picture: Picture, parts: Sequence[Part], ax: Axes) -> None:
    """In the place of `ax`, which becomes the first panel."""
    place = ax.get_subplotspec()
    down, across = _grid(picture, None)
    width = ax.bbox.width / ax.figure.dpi / across
    axes = [ax]
    if len(parts) > 1:
        if place is None:
            raise ValueError("this picture has several panels, so ax must be a subplot, whose place they can share")
        grid = place.subgridspec(down, across)
        ax.set_subplotspec(grid[0])
        axes += [ax.figure.add_subplot(grid[index]) for index in range(1, len(parts))]
    _paint(picture, parts, axes, width)
    picture.explain(axes[-1])


def _paint(picture: Picture, parts: Sequence[Part], axes: Sequence[Axes], width: float) -> None:
    taken = []
    for ax, quantity, part in zip(axes, picture.quantities, parts, strict=True):
        taken += picture.paint(ax, quantity, part.hotspots)
        if part.title is not None:
            ax.set_title(textwrap.fill(part.title, max(int(LETTERS * width), 20)), parse_math=False, loc="left")
    picture.bar(taken)
