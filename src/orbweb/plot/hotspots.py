"""Hotspots on a picture: outlined, and numbered as the rows of their table are."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.typing import LineStyleType

from orbweb.answers.result import Result
from orbweb.arrays import Array, outside
from orbweb.plot.style import INK, SMALL, Key, Style
from orbweb.spaces.timeline import Timeline

if TYPE_CHECKING:
    from geopandas import GeoSeries
    from pandas import DataFrame

TEAL = "#00808c"  # which no palette holds
HALO = "#62dbe3"
NO_HOTSPOTS = "no hotspots"
NO_AREAS = "no area is significantly high or low"
MOST_NUMBERS = 30  # more would hide the map
BADGE = 15  # points between the centres of two numbers
REACHES = 17, 28, 40, 55  # points from a place to its number, tried in turn
BEARINGS = np.radians([45, 135, -45, -135, 90, 0, 180, -90, 22, 68, 112, 158, -22, -68, -112, -158])


@dataclass(frozen=True)
class Side:
    """How areas of one `direction` are marked: by a line round them, or by a band under lines and dots."""

    direction: str
    sign: int
    dashes: LineStyleType
    band: str

    @property
    def label(self) -> str:
        return f"significantly {self.direction} (p < 0.05)"


SIDES = Side("high", 1, "solid", "#ffb3a3"), Side("low", -1, "dashed", "#a5cdf5")


def note_none(key: Key, found: bool | np.bool_) -> None:
    """In one of several panels it needs no saying."""
    if found:
        key.notes.pop(NO_AREAS, None)
    elif not any(side.label in key.entries for side in SIDES):
        key.note(NO_AREAS)


def paths(shapes: Array) -> list[Array]:
    """The coordinates of each line and each ring in some shapely geometries."""
    import shapely

    parts = shapely.get_parts(shapely.get_parts(shapes))
    lines = [*parts[shapely.get_dimensions(parts) == 1], *shapely.get_rings(parts)]
    return [shapely.get_coordinates(line) for line in lines]


def outline(ax: Axes, shapes: Array, drawn: Callable[[Array], Array], key: Key, side: Side | None = None) -> None:
    """A line round each polygon, and a halo under each street: of hotspots, or of the areas on one side."""
    import shapely

    solid = shapely.get_dimensions(shapes) == 2
    colour, dashes, band = (INK, side.dashes, side.band) if side else (TEAL, "solid", HALO)
    name = side.direction if side else "hotspots"
    if rings := [drawn(xy) for xy in paths(shapes[solid])]:
        rim = [patheffects.Stroke(linewidth=2.6, foreground="white"), patheffects.Normal()]
        style: Style = {"colors": colour, "linewidths": 1.3, "linestyles": dashes, "path_effects": rim, "zorder": 5}
        ax.add_collection(LineCollection(rings, gid=name, **style), autolim=False)
        if side:
            key.line(side.label, colour, 1.3, dashes)
    if streets := [drawn(xy) for xy in paths(shapes[~solid])]:
        style = {"colors": band, "linewidths": 9, "capstyle": "round", "zorder": 0.8}
        ax.add_collection(LineCollection(streets, gid=name, **style), autolim=False)
        if side:
            key.line(side.label, band, 6)


def outline_areas(ax: Axes, table: "DataFrame", shapes: Array, drawn: Callable[[Array], Array], key: Key) -> None:
    """`shapes` are those of the table's rows, or several copies of them."""
    direction = np.resize(table["direction"].to_numpy(), len(shapes))
    for side in SIDES:
        outline(ax, shapes[direction == side.direction], drawn, key, side)
    note_none(key, len(table) > 0)


def anchors(shapes: Array) -> Array:
    """A place on each shape. Not finite for one that is empty."""
    import shapely

    spots = shapely.point_on_surface(shapes)
    return shapely.bounds(spots)[:, :2]


def number(ax: Axes, table: "DataFrame", xy: Array, key: Key, shown: Array | None = None) -> None:
    """Badges with the rows' ranks, beside the places that are in view and clear of each other. Set the limits first."""
    ranks = table["rank"].tolist() if "rank" in table else range(1, len(table) + 1)
    if len(table):
        key.line("hotspots", TEAL, 2)
        key.notes.pop(NO_HOTSPOTS, None)
    elif "hotspots" not in key.entries:
        key.note(NO_HOTSPOTS)
    if len(table) > MOST_NUMBERS:
        key.note(f"the first {MOST_NUMBERS} hotspots are numbered")
    ax.apply_aspect()
    to_points = 72 / ax.figure.dpi
    places = ax.transData.transform(xy[:MOST_NUMBERS]) * to_points
    frame = ax.bbox.get_points() * to_points
    seen = np.isfinite(places).all(axis=1) & ~outside(places, *frame)
    offsets = np.vstack([reach * np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)]) for reach in REACHES])
    taken = list(places[seen])
    rows = np.flatnonzero(seen if shown is None else seen & shown[:MOST_NUMBERS])
    for row in rows:
        spots = places[row] + offsets
        room = np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1)
        room[outside(spots, frame[0] + BADGE / 2, frame[1] - BADGE / 2)] = 0
        best = np.argmax(np.minimum(room, BADGE))
        taken.append(spots[best])
        badge = ax.annotate(
            str(ranks[row]),
            xy[row],
            offsets[best],
            textcoords="offset points",
            arrowprops={"arrowstyle": "-", "color": TEAL, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 2},
            bbox={"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": TEAL},
            color=TEAL,
            fontsize=SMALL,
            fontweight="bold",
            ha="center",
            va="center",
            zorder=6,
        )
        badge.set_in_layout(False)


def columns(table: "DataFrame", names: Sequence[Hashable]) -> "DataFrame":
    """Those that say where the hotspots are. One that has a name of ours carries a prefix."""
    found = [f"input_{name}" if f"input_{name}" in table else name for name in names]
    if missing := [str(name) for name in found if name not in table]:
        raise ValueError(
            f"hotspots must be True or the table that hotspots() returns. This one lacks {', '.join(missing)}"
        )
    return table[found]


def balls(result: Result, table: "DataFrame", dim: int) -> tuple[Array, Array, Array]:
    """Where there is no geometry: each hotspot's peak, its centre, and its reach along each of `dim` axes."""
    if isinstance(result.space, Timeline):
        peaks, centres, reach = (dates for _, dates in columns(table, ["time", "centre_time", "radius"]).items())
        if not len(table):
            return np.zeros((0, 1)), np.zeros((0, 1)), np.zeros((0, 1))
        return result.domain.check(peaks), result.domain.check(centres), reach.to_numpy(float)[:, None]
    names = list(result.naming.columns)
    if len(names) != dim or f"centre_{names[0]}" not in table:
        names = ["x"] if dim == 1 else [f"x{axis}" for axis in range(dim)]
    radii = ["radius"] * dim if "radius" in table else [f"radius_{name}" for name in names]
    peaks, centres, reach = (
        columns(table, wanted).to_numpy(float) for wanted in (names, [f"centre_{name}" for name in names], radii)
    )
    return peaks, centres, reach


def shapes_of(table: "DataFrame") -> "GeoSeries":
    if not hasattr(table, "geometry"):
        raise ValueError("hotspots must be True or the table that hotspots() returns. This one has no geometry")
    return table.geometry
