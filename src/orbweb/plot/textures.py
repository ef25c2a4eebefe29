"""Pole figures and inverse pole figures of a crystal's orientations."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from orbweb.answers.result import Result
from orbweb.arrays import Array, distinct
from orbweb.core.fields import Summary
from orbweb.core.terms import draws
from orbweb.errors import numbers
from orbweb.filters import heat
from orbweb.plot.marginals import density_only
from orbweb.plot.options import Options
from orbweb.plot.picture import Coloured, Patches, dots
from orbweb.plot.quantity import Quantity
from orbweb.plot.stereonets import UPPER, Hemisphere
from orbweb.plot.style import INK, SMALL, Style
from orbweb.spaces.round.rotations import SO3
from orbweb.spaces.round.sphere import Sphere

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.spatial.transform import Rotation

ROOT3 = 3**0.5
CUBIC = {"{100}": (1, 0, 0), "{110}": (1, 1, 0), "{111}": (1, 1, 1)}
HEXAGONAL = {"{0001}": (0, 0, 1), r"{10$\bar{1}$0}": (ROOT3, 1, 0), r"{11$\bar{2}$0}": (1, ROOT3, 0)}
OTHER = {"(100)": (1, 0, 0), "(010)": (0, 1, 0), "(001)": (0, 0, 1)}
SPECIMEN = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1)}
DIRECTIONS = 2_400_000  # drawn for each figure, which leaves about 2% of noise at the least blur
DRAWS = 600_000
# The draws are smoothed by this share of the estimate's scale, which lowers a peak by 4%, but within these angles.
BLUR, LEAST_BLUR, MOST_BLUR = 0.2, np.radians(1.5), np.radians(4)
MOST_DOTS = 500  # orientations, each of which is drawn once for each symmetry
MRD = "multiples of a random distribution"


def rotations_of(result: Result) -> SO3:
    if not isinstance(result.domain, SO3):
        raise ValueError(f"this picture is of orientations, so it needs a density on SO3, not on {result.space!r}")
    return result.domain


class PoleFigures(Coloured):
    """Where crystal directions point in the specimen."""

    noun = "a pole figure"
    takes: ClassVar[tuple[str, ...]] = ("cmap", "color", "vmax", "events", "poles")
    least_shrink = 0.75
    label = MRD
    caption = "upper hemisphere, equal area"

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        self.sphere = Sphere(axial=True)
        self.half = Hemisphere(self.sphere.chart, UPPER)
        self.size = 2.9 * len(self.poles(rotations_of(results[0]))) + 1.3, 3.9

    def quantity(self, result: Result, first: Result) -> Quantity:
        return density_only(result, self.options, self.noun)

    def usual(self, space: SO3) -> Mapping[str, ArrayLike]:
        name = space.symmetry or ""
        return CUBIC if name.startswith("m-3") else HEXAGONAL if name[:2] in ("-3", "6/") else OTHER

    def poles(self, space: SO3) -> dict[str, Array]:
        given = self.usual(space) if self.options.poles is None else self.options.poles
        if not isinstance(given, Mapping) or not given:
            raise ValueError(f"poles must map names to directions, such as {{'{{111}}': (1, 1, 1)}}, got {given!r}")
        poles = {str(name): numbers(pole, f"the pole {name}", 3)[0] for name, pole in given.items()}
        if not all(pole.any() for pole in poles.values()):
            raise ValueError("a pole must be a direction, got zeros")
        return {name: pole / np.linalg.norm(pole) for name, pole in poles.items()}

    def directions(self, space: SO3, turns: "Rotation", pole: Array, most: int) -> Array:
        """Every equivalent of the pole, under as many of the orientations as give about `most` of them."""
        family = space.rotations.apply(pole)
        family = family[distinct(self.sphere.coordinates.key(family).round(6))[0]]
        some = turns[: max(most // len(family), 1)]
        return np.vstack([some.apply(member) for member in family])

    @cached_property
    def images(self) -> dict[Quantity, list[Array]]:
        images: dict[Quantity, list[Array]] = {}
        for quantity in self.quantities:
            space = rotations_of(quantity.result)
            field = quantity.result.field
            turns = space.export(draws(space, field, DRAWS))
            blur = heat(np.clip(BLUR * field.scale, LEAST_BLUR, MOST_BLUR))
            images[quantity] = []
            for pole in self.poles(space).values():
                found = self.directions(space, turns, pole, DIRECTIONS)
                smooth = self.sphere.smooth(Summary(found, np.full(len(found), 1 / len(found))), blur)
                images[quantity].append(self.sphere.volume * smooth(self.half.cells.centres()))
        return images

    def patches(self, quantity: Quantity) -> Patches:
        images = self.images[quantity]
        return np.concatenate(images), np.tile(self.half.cells.size, len(images))

    def figure(self, panel: Axes, space: SO3, image: Array) -> None:
        self.half.fill(panel, image, self.colouring, "Y", "X")

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        space = rotations_of(quantity.result)
        poles = self.poles(space)
        ax.set_axis_off()
        for index, ((title, pole), image) in enumerate(zip(poles.items(), self.images[quantity], strict=True)):
            panel = ax.inset_axes((index / len(poles), 0, 1 / len(poles), 0.9))
            if self.options.events:
                turns = space.export(self.events(quantity, MOST_DOTS))
                found = self.directions(space, turns, pole, DIRECTIONS)
                dots(panel, self.half.drawn(np.vstack([found, -found])), 5)
            self.figure(panel, space, image)
            panel.set_title(f"{title}   max {image.max():.1f}", fontsize=11)
        self.key.note(self.caption)
        return [ax]


# For each Laue group, the corners of a sector that holds every crystal direction once, against the clock.
# One with none fills the disc.
_Z = {"[001]": (0, 0, 1)}
_C = {"[0001]": (0, 0, 1), r"[2$\bar{1}\bar{1}$0]": (1, 0, 0)}
SECTORS: dict[str, dict[str, tuple[float, float, float]]] = {
    "2/m": _Z | {"[100]": (1, 0, 0), "[010]": (0, 1, 0), r"[$\bar{1}$00]": (-1, 0, 0)},
    "mmm": _Z | {"[100]": (1, 0, 0), "[010]": (0, 1, 0)},
    "4/m": _Z | {"[100]": (1, 0, 0), "[010]": (0, 1, 0)},
    "4/mmm": _Z | {"[100]": (1, 0, 0), "[110]": (1, 1, 0)},
    "-3": _C | {r"[$\bar{1}$2$\bar{1}$0]": (-1, ROOT3, 0)},
    "-3m": {"[0001]": (0, 0, 1), r"[1$\bar{1}$00]": (ROOT3, -1, 0), r"[10$\bar{1}$0]": (ROOT3, 1, 0)},
    "6/m": _C | {r"[11$\bar{2}$0]": (1, ROOT3, 0)},
    "6/mmm": _C | {r"[10$\bar{1}$0]": (ROOT3, 1, 0)},
    "m-3": _Z | {"[101]": (1, 0, 1), "[111]": (1, 1, 1), "[011]": (0, 1, 1)},
    "m-3m": _Z | {"[101]": (1, 0, 1), "[111]": (1, 1, 1)},
}


class InversePoleFigures(PoleFigures):
    """Which crystal directions lie along the specimen's axes."""

    noun = "an inverse pole figure"
    caption = "crystal directions along the specimen's axes, equal area"

    def usual(self, space: SO3) -> Mapping[str, ArrayLike]:
        return SPECIMEN

    def directions(self, space: SO3, turns: "Rotation", pole: Array, most: int) -> Array:
        symmetries = space.rotations.as_matrix()
        found = turns[: max(most // len(symmetries), 1)].apply(pole, inverse=True)
        return (found @ symmetries).reshape(-1, 3)

    def figure(self, panel: Axes, space: SO3, image: Array) -> None:
        sector = SECTORS.get(space.symmetry or "")
        if sector is None:
            return self.half.fill(panel, image, self.colouring, "[010]", "[100]")
        self.half.mesh(panel, image, self.colouring)
        corners = np.array(list(sector.values()), float)
        corners /= np.linalg.norm(corners, axis=1, keepdims=True)
        steps = np.linspace(0, 1, 40)[:, None, None]
        arcs = (corners * (1 - steps) + np.roll(corners, -1, axis=0) * steps).transpose(1, 0, 2).reshape(-1, 3)
        edge = self.half.drawn(arcs / np.linalg.norm(arcs, axis=1, keepdims=True))
        border = panel.add_patch(Polygon(edge, facecolor="none", edgecolor=INK, linewidth=0.9, zorder=5))
        for artist in panel.collections:
            artist.set_clip_path(border)
        low, high = edge.min(axis=0), edge.max(axis=0)
        for name, xy in zip(sector, self.half.drawn(corners), strict=True):
            below = xy[1] < (low[1] + high[1]) / 2 + 1e-9
            style: Style = {"textcoords": "offset points", "fontsize": SMALL + 1, "ha": "center"}
            panel.annotate(name, xy, (0, -5 if below else 4), va="top" if below else "bottom", **style)
        margin = 0.14 * np.max(high - low)
        panel.set(aspect=1, xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + margin))
        panel.set_axis_off()
