"""The calls that draw."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from orbweb.answers.result import Result
from orbweb.errors import positive
from orbweb.plot.animation import frames_of
from orbweb.plot.figures import on_axes, on_figure
from orbweb.plot.globes import PROJECTED_AXES, WORLD
from orbweb.plot.kinds import corner_for
from orbweb.plot.options import Options
from orbweb.plot.parts import Part
from orbweb.plot.scenes import FRAMES, Results, by_label, scene, with_labels_apart
from orbweb.plot.sections import Sections
from orbweb.plot.style import CURVE, tint
from orbweb.plot.textures import InversePoleFigures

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
        areas: False leaves out a relative risk's significant areas, and the search for them.
        slices: On a product, how many panels, or the edges of their spans. On a wind rose, those of the speeds.
        calms: On a wind rose, the share of the readings that were left out of the estimate as calm.

    Examples:
        >>> import orbweb as ow
        >>> ax = draw(ow.estimate(ow.Euclidean(), [1, 2, 4], ow.Heat(1)), color="teal", levels=[0.5])
        >>> ax.get_ylabel()
        'density per unit'
    """
    if ax is not None and ax.name in PROJECTED_AXES:
        options = {"extent": WORLD.T, **options}
    shown = scene({None: result}, Options.of(options))
    if ax is not None:
        on_axes(shown.picture, shown.parts, ax)
        return ax
    import matplotlib.pyplot as plt

    figure = plt.figure()
    try:
        return on_figure(shown.picture, shown.parts, figure=figure).axes[0]
    except BaseException:
        plt.close(figure)  # or a notebook shows it, half drawn, under the error
        raise


def panels(results: Results, *, columns: int | None = None, sort: bool = True, **options: Any) -> Figure:
    """A figure with a panel for each result, on the same cells, extent and scale, with one bar and one key.

    Each is titled with its label and its number of events. A comparison gets a panel for each of its
    labels, and a product one for each span of time.

    Args:
        results: Results on one space, by label, or a single one.
        columns: How many panels stand in a row.
        sort: Whether to put the labels in their natural order: numbers by value, and days and months in turn.
        **options: Those of `draw`. `hotspots` and `calms` may also be dicts, by label.

    Examples:
        >>> import orbweb as ow
        >>> clock = ow.Circle(24)
        >>> days = {"Sat": ow.estimate(clock, [1, 23], ow.Heat(1)), "Mon": ow.estimate(clock, [8], ow.Heat(1))}
        >>> [ax.get_title("left") for ax in panels(days).axes]
        ['Mon (1 event)', 'Sat (2 events)']
    """
    checked = Options.of(options)
    shown = scene(with_labels_apart(by_label(results, sort), checked), checked)
    return on_figure(shown.picture, shown.parts, shown.columns if columns is None else columns)


def gif(results: Results, *, seconds: float = 0.4, **options: Any) -> bytes:
    """An animated GIF on one scale, with a frame for each span of a product's time, or for each labelled result.

    Args:
        results: A result on a product, or results on one space by label.
        seconds: For which each frame is shown.
        **options: Those of `draw`.

    Examples:
        >>> import orbweb as ow
        >>> drift = ow.estimate(ow.Euclidean() * ow.Circle(24), ([0, 1, 2], [3, 11, 19]), ow.Heat((0.5, 3)))
        >>> gif(drift, slices=3)[:6]
        b'GIF89a'
    """
    positive(seconds, "seconds")
    named = by_label(results)
    shown = scene(named, Options.of(options), FRAMES, sliced=list(named) == [None])
    return frames_of(shown.picture, shown.parts, seconds)


def corner(results: Results, axes: Sequence[int | str] | None = None, **options: Any) -> Figure:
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
    named = by_label(results, sort=False)
    labels = list(named)
    if len(labels) > len(OVERLAYS):
        raise ValueError(f"a corner plot tells at most {len(OVERLAYS)} results apart, got {len(labels)}. Use panels")
    picture = corner_for(named[labels[0]].domain)(list(named.values()), Options.of(options), axes)
    if len(labels) == 1:
        return on_figure(picture, [Part(named[labels[0]])])
    picture.options.refuse_all_but(("levels", "extent", "labels"), "a corner plot of several results")
    figure = Figure(picture.size, layout="constrained")
    ax = figure.add_subplot()
    grid = picture.grid(ax)
    for label, quantity, colour in zip(labels, picture.quantities, OVERLAYS, strict=False):
        picture.overlay(grid, quantity, colour)
        picture.key.area(str(label), tint(colour, 0.8))
    picture.key.note(f"{' and '.join(f'{100 * share:.4g}%' for share in picture.shares)} of the mass")
    picture.explain(ax)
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
    return on_figure(InversePoleFigures([density], Options.of(options | {"poles": directions})), [Part(density)])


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
    return on_figure(Sections([density], Options.of(options), phi2), [Part(density)])
