"""The calls that draw."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from orbweb.answers.result import Result
from orbweb.density import Density
from orbweb.errors import OutOfReach, plural, whole
from orbweb.plot.kinds import corner_for, picture_of
from orbweb.plot.options import Options
from orbweb.plot.ordering import naturally
from orbweb.plot.picture import Picture
from orbweb.plot.sections import Sections
from orbweb.plot.style import CURVE, tint
from orbweb.plot.textures import InversePoleFigures

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_PANELS = 400  # a year of days
PAGE = 1.5  # the ratio of width to height that a figure of panels aims at
LETTERS = 11  # of a title, to an inch
OVERLAYS = (CURVE, "#1f77b4", "#e08a00", "#2a9d6a", "#555555", "#c43c2c")


def draw(result: Result, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw a result as its field expects, and return the axes. An option that does not apply is an error.

    Args:
        result: What to draw.
        ax: Matplotlib axes. By default, those of a new figure.

    Keyword Args:
        show: A layer, such as "density", "intensity", "rate" or "bandwidth". By default the rate if there is an
            exposure, the intensity on the ground, and otherwise the density.
        cmap: A Matplotlib colormap, or its name.
        color: The colour of a curve, or the one hue of a map.
        levels: The shares of the mass to outline, such as `[0.5, 0.95]`. `[]` gives none.
        extent: `(left, right, bottom, top)` in the data's coordinates, or shapes to zoom to. `(low, high)` on one axis.
        vmax: The top of the scale, in the units that the picture names.
        events: Whether to mark the events.
        hotspots: True, or a table from `hotspots`, to outline and number them.
        colorbar: False leaves out the colour bar.
        labels: Names for the axes, in place of the columns'.
        sky: Whether a sphere is seen from within.
        positions: Where to draw a graph's nodes: an array, or a dict by node.
        poles: For rotations, crystal directions by name.
        view: The direction from which to look at a mesh.

    Examples:
        >>> import orbweb as ow
        >>> ax = draw(ow.estimate(ow.Euclidean(), [1, 2, 4], ow.Heat(1)), color="teal", levels=[0.5])
        >>> ax.get_ylabel()
        'density per unit'
    """
    return _alone(picture_of([result], Options.of(options)), ax)


def _new_axes(picture: Picture) -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=picture.size, layout=picture.layout)[1]


def _alone(picture: Picture, ax: Axes | None) -> Axes:
    quantity = picture.quantities[0]
    hotspots = _hotspots(quantity.result, picture.options.hotspots)
    ax = _new_axes(picture) if ax is None else ax
    picture.bar(picture.paint(ax, quantity, hotspots))
    picture.key.under(ax)
    return ax


def _hotspots(result: Result, asked: object) -> "DataFrame | None":
    from pandas import DataFrame

    if asked is None or asked is False or isinstance(asked, DataFrame):
        return None if asked is False else asked
    if asked is not True:
        raise ValueError(f"hotspots must be True or the table that hotspots() returns, got {type(asked).__name__}")
    if not isinstance(result, Density):
        raise ValueError("here hotspots must be a table, as they depend on the label")
    return result.hotspots()


def panels(results: Mapping[Any, Result], *, columns: int | None = None, sort: bool = True, **options: Any) -> Figure:
    """A figure with a panel for each result, on the same cells, extent and scale, with one bar and one key.

    Each is titled with its label and its number of events. A single result with the label None has no title.

    Args:
        results: Results on one space, by label.
        columns: How many panels stand in a row.
        sort: Whether to put the labels in their natural order: numbers by value, and days and months in turn.
        **options: Those of `draw`. `hotspots` may also be a dict of tables, by label.

    Examples:
        >>> import orbweb as ow
        >>> clock = ow.Circle(24)
        >>> days = {"Sat": ow.estimate(clock, [1, 23], ow.Heat(1)), "Mon": ow.estimate(clock, [8], ow.Heat(1))}
        >>> [ax.get_title("left") for ax in panels(days).axes]
        ['Mon (1 event)', 'Sat (2 events)']
    """
    labels = _labels(results, sort)
    picture = picture_of([results[label] for label in labels], Options.of(options))
    asked = picture.options.hotspots
    tables = [_hotspots(results[each], asked.get(each) if isinstance(asked, Mapping) else asked) for each in labels]
    titles = [None if labels == [None] else title_of(label, results[label]) for label in labels]
    return arranged(picture, titles, tables, columns)


def _labels(results: Mapping[Any, Result], sort: bool) -> list[Hashable]:
    if not (isinstance(results, Mapping) and results and all(isinstance(each, Result) for each in results.values())):
        raise ValueError("results must be a dict from labels to what estimate returns, with at least one")
    if len(results) > MOST_PANELS:
        raise OutOfReach(f"{len(results):,} panels are too many, and the limit is {MOST_PANELS}. Merge some labels")
    first, *others = (result.space for result in results.values())
    for other in others:
        if type(other) is not type(first) or other.dim != first.dim or not _alike(first, other):
            raise ValueError(f"the results must be on one space, but there are {first!r} and {other!r}")
    return naturally(results) if sort else list(results)


def _alike(first: Any, other: Any) -> bool:
    """Each phase of a texture has its own symmetry, and its own pole figures."""
    return first is other or repr(first) == repr(other) or hasattr(first, "symmetry")


def title_of(label: Hashable, result: Result) -> str:
    name = str(label) if label is not None and str(label).strip() else "(empty)"
    if not isinstance(result, Density) or result.source is None:
        return name
    return f"{name} ({result.source.count:,} {plural('event', result.source.count)})"


def arranged(
    picture: Picture, titles: Sequence[str | None], tables: Sequence["DataFrame | None"], columns: int | None
) -> Figure:
    """A panel for each of the picture's quantities."""
    width, height = picture.size
    count = len(titles)
    across = min(whole(columns, "columns", 1), count) if columns is not None else _across(count, width / height)
    down = -(-count // across)
    shrink = max(across**-0.5, picture.least_shrink)
    figure = Figure((width * across * shrink, height * down * shrink + 0.3 * (count > 1)), layout=picture.layout)
    grid = figure.add_gridspec(down, across)
    axes = []
    for place, (quantity, title, table) in enumerate(zip(picture.quantities, titles, tables, strict=True)):
        ax = figure.add_subplot(grid[place])
        axes += picture.paint(ax, quantity, table)
        if title is not None:
            ax.set_title(textwrap.fill(title, int(LETTERS * 0.8 * width * shrink)), parse_math=False, loc="left")
    picture.bar(axes)
    picture.key.at_foot(figure)
    return figure


def _across(count: int, oblong: float) -> int:
    """The number of columns that comes nearest to a page's shape, and leaves few places empty."""
    across = np.arange(1, count + 1)
    down = -(-count // across)
    return int(across[np.argmin(np.abs(np.log(oblong * across / down / PAGE)) + 3 * (across * down / count - 1))])


def corner(results: Result | Mapping[Any, Result], axes: Sequence[int | str] | None = None, **options: Any) -> Figure:
    """A corner plot, with filled 68% and 95% contours. Several results, by label, are drawn over each other.

    Args:
        results: One density with two axes or more, or a dict of them.
        axes: The names or the numbers of the axes to show.
        **options: `levels`, `color`, `cmap`, `events`, `labels`, and `extent` with a pair for each axis shown.

    Examples:
        >>> import numpy as np
        >>> import orbweb as ow
        >>> chain = np.random.default_rng(0).normal(size=(500, 2))
        >>> corner(ow.estimate(ow.Euclidean(2), chain, ow.Heat(0.3)), labels=["mass", "spin"]).savefig("corner.png")
    """
    named = {None: results} if isinstance(results, Result) else results
    labels = _labels(named, sort=False)
    if len(labels) > len(OVERLAYS):
        raise ValueError(f"a corner plot tells at most {len(OVERLAYS)} results apart, got {len(labels)}. Use panels")
    picture = corner_for(named[labels[0]].domain)([named[label] for label in labels], Options.of(options), axes)
    if len(labels) == 1:
        return arranged(picture, [None], [None], 1)
    picture.options.refuse_all_but(("levels", "extent", "labels"), "a corner plot of several results")
    figure = Figure(picture.size, layout="constrained")
    grid = picture.grid(figure.add_subplot())
    for label, quantity, colour in zip(labels, picture.quantities, OVERLAYS, strict=False):
        picture.overlay(grid, quantity, colour)
        picture.key.area(str(label), tint(colour, 0.8))
    picture.key.note(f"{' and '.join(f'{100 * share:.4g}%' for share in picture.shares)} of the mass")
    picture.key.at_foot(figure)
    return figure


def inverse_pole_figures(density: Result, directions: Mapping[str, ArrayLike] | None = None, **options: Any) -> Figure:
    """Which crystal directions lie along the specimen's axes, in multiples of a random distribution.

    Args:
        density: A density on `SO3`.
        directions: Directions in the specimen, by name. By default X, Y and Z.
        **options: `cmap`, `color`, `vmax`, `events` and `colorbar`.

    Examples:
        >>> import orbweb as ow
        >>> cubic = ow.SO3("m-3m")
        >>> texture = ow.estimate(cubic, cubic.uniform(5), ow.Heat(0.2))
        >>> inverse_pole_figures(texture, {"ND": (0, 0, 1)}).savefig("normal.png")
    """
    return arranged(InversePoleFigures([density], Options.of(options | {"poles": directions})), [None], [None], 1)


def odf_sections(density: Result, phi2: ArrayLike | None = None, **options: Any) -> Figure:
    """Sections of an orientation density at constant φ₂, in multiples of a random distribution.

    Args:
        density: A density on `SO3`.
        phi2: Bunge's third angle for each section, in degrees. By default six, evenly over its period.
        **options: `cmap`, `color`, `vmax`, `colorbar`, and `extent` as the limits of φ₁ and then of Φ.

    Examples:
        >>> import orbweb as ow
        >>> cubic = ow.SO3("m-3m")
        >>> texture = ow.estimate(cubic, cubic.uniform(5), ow.Heat(0.2))
        >>> odf_sections(texture, [0, 45], extent=(0, 90, 0, 90)).savefig("sections.png")
    """
    return arranged(Sections([density], Options.of(options), phi2), [None], [None], 1)
