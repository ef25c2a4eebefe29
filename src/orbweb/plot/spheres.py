"""Pictures of spheres and rotations: equal-area maps, stereonets and pole figures."""

from typing import Any

import numpy as np

from orbweb.arrays import Array, distinct
from orbweb.core.fields import Summary
from orbweb.filters import heat
from orbweb.plot.flat import marginals
from orbweb.plot.style import COLOURS, INK, Quantity, mass_contours
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.round.sphere import Sphere, degrees

ROOT3 = 3**0.5
POLES: dict[str, dict[str, Any]] = {
    "cubic": {"{100}": (1, 0, 0), "{110}": (1, 1, 0), "{111}": (1, 1, 1)},
    "hexagonal": {"{0001}": (0, 0, 1), r"{10$\bar{1}$0}": (ROOT3, 1, 0), r"{11$\bar{2}$0}": (1, ROOT3, 0)},
    "other": {"(100)": (1, 0, 0), "(010)": (0, 1, 0), "(001)": (0, 0, 1)},
}


def _mollweide(lon: Any, lat: Any) -> tuple[Array, Array]:
    table = np.linspace(-np.pi / 2, np.pi / 2, 4001)
    angle = np.interp(np.pi * np.sin(np.radians(lat)), 2 * table + np.sin(2 * table), table)
    return lon / 90 * np.cos(angle), np.sin(angle) + 0 * lon


def sphere(quantity: Quantity, ax: Any, events: bool = False, sky: bool = False) -> None:
    space = quantity.space
    if space.dim > 2:
        bound, names = np.ones(space.dim + 1), [f"x{axis}" for axis in range(space.dim + 1)]
        names = names if isinstance(space, Sphere) else ["Re a", "Im a", "Re b", "Im b"]
        return marginals(quantity, ax, quantity.draws(200_000), -bound, bound, names, False)
    if space.axial:
        return _stereonet(quantity, ax, events)
    cells, values = quantity.cells(np.radians(0.5 if quantity.density.field.scale < 0.04 else 1))
    image, sizes = (np.roll(x.reshape(cells.shape), cells.shape[1] // 2, axis=1) for x in (values, cells.size))
    native = ax.name in ("mollweide", "hammer", "aitoff", "lambert")
    side = -1 if sky else 1  # the sky is seen from within
    project = (
        (lambda lon, lat: (np.radians(side * lon) + 0 * lat, np.radians(lat) + 0 * lon))
        if native
        else lambda lon, lat: _mollweide(side * lon, lat)
    )
    lon, lat = np.linspace(-180, 180, image.shape[1] + 1), np.linspace(90, -90, image.shape[0] + 1)[:, None]
    mesh = ax.pcolormesh(
        *project(lon, lat), image, cmap=COLOURS, norm=quantity.scale(values, cells.size), rasterized=True
    )
    if quantity.show != "bandwidth":
        mass_contours(ax, project((lon[1:] + lon[:-1]) / 2, (lat[1:] + lat[:-1]) / 2), image, sizes)
    if events:
        ax.scatter(*project(*degrees(quantity.some_events())), s=1.5, color=INK, linewidths=0)
    if not native:
        grey = dict(color="#8a9099", linewidth=0.35)
        for meridian in range(-180, 181, 60):
            ax.plot(*project(meridian, lat[:, 0]), **(dict(color=INK, linewidth=0.8) if abs(meridian) == 180 else grey))
            if abs(meridian) < 180:
                ax.text(
                    *project(meridian, -62),
                    f"{meridian % 360 if sky else meridian}°",
                    fontsize=7,
                    color="#5f6368",
                    ha="center",
                    va="top",
                )
        for parallel in range(-60, 61, 30):
            ax.plot(*project(lon, parallel), **grey)
            ax.text(
                *_mollweide(-183 - abs(parallel) / 7, parallel), f"{parallel}°", fontsize=8, ha="right", va="center"
            )
        ax.set(aspect=1, xlim=(-2.15, 2.03), ylim=(-1.03, 1.03))
        ax.set_axis_off()
    quantity.bar(ax, mesh, values)


def _hemisphere(lower: bool) -> tuple[ChartCells, Array, Array]:
    """Cells of half a sphere, and their corners in Lambert's equal-area projection."""
    polar, around = np.linspace(0, np.pi / 2, 73), np.linspace(0, 2 * np.pi, 241)
    radius = 2**0.5 * np.sin((polar[::-1] if lower else polar) / 2)[:, None]
    return (
        ChartCells(Sphere(axial=True).chart, [polar + lower * np.pi / 2, around]),
        radius * np.cos(around),
        radius * np.sin(around),
    )


def _disc(ax: Any, x: Array, y: Array, image: Array, scale: Any, top: str, right: str) -> Any:
    mesh = ax.pcolormesh(x, y, image, cmap=COLOURS, norm=scale, rasterized=True)
    around = np.linspace(0, 2 * np.pi, 200)
    ax.plot(np.cos(around), np.sin(around), color=INK, linewidth=0.9)
    ax.plot(0, 0, "+", color=INK, markersize=6, markeredgewidth=0.7)
    ax.text(0, 1.03, top, ha="center", va="bottom")
    ax.text(1.03, 0, right, ha="left", va="center")
    ax.set(aspect=1, xlim=(-1.1, 1.15), ylim=(-1.1, 1.15))
    ax.set_axis_off()
    return mesh


def _stereonet(quantity: Quantity, ax: Any, events: bool) -> None:
    """The lower hemisphere, with x east, y north and z up."""
    cells, x, y = _hemisphere(lower=True)
    cells.whole = False  # they share their measure with the upper half
    values = quantity.on(cells)
    image = values.reshape(cells.shape)
    mesh = _disc(ax, x, y, image, quantity.scale(values, cells.size), "N", "E")
    if quantity.show != "bandwidth":
        middle = lambda z: np.pad((z[1:, 1:] + z[:-1, :-1]) / 2, ((0, 0), (0, 1)), "wrap")
        wrapped = lambda z: np.pad(z.reshape(cells.shape), ((0, 0), (0, 1)), "wrap")
        mass_contours(ax, (middle(x), middle(y)), wrapped(image), wrapped(cells.size))
    if events:
        points = quantity.some_events()
        points = points * np.where(points[:, 2:] > 0, -1, 1)
        ax.scatter(*(points[:, :2] / np.sqrt(1 - points[:, 2:])).T, s=3, color=INK, linewidths=0)
    ax.text(0.5, 0, "lower hemisphere, equal area", transform=ax.transAxes, ha="center", fontsize=9)
    quantity.bar(ax, mesh, values)


def pole_figures(quantity: Quantity, ax: Any, poles: dict[str, Any] | None = None) -> None:
    """Where crystal directions point in the specimen. Draws of the density are smoothed by at least 1.5°."""
    if quantity.show == "bandwidth":
        raise ValueError("pole figures cannot show the bandwidth. Read it with local_bandwidth")
    space, name = quantity.space, quantity.space.symmetry or ""
    poles = poles or POLES["cubic" if name.startswith("m-3") else "hexagonal" if name[:2] in ("-3", "6/") else "other"]
    turns, (cells, x, y) = space.export(quantity.draws(250_000)), _hemisphere(lower=False)
    axes = Sphere(axial=True)
    blur, images = heat(max(np.radians(1.5), min(quantity.density.field.scale / 3, 0.07))), []
    for pole in poles.values():
        family = space.rotations.apply(np.array(pole) / np.linalg.norm(pole))
        family = family[distinct(axes.coordinates.key(family).round(6))[0]]
        directions = np.vstack([turns.apply(member) for member in family])
        field = axes.smooth(Summary(directions, np.full(len(directions), 1 / len(directions))), blur)
        images.append(2 * np.pi * field(cells.centres()))
    scale = quantity.scale(np.concatenate(images), np.tile(cells.size, len(images)))
    ax.set_axis_off()
    for index, (title, image) in enumerate(zip(poles, images, strict=True)):
        panel = ax.inset_axes([index / len(poles), 0.05, 1 / len(poles), 0.88])
        mesh = _disc(panel, x, y, image.reshape(cells.shape), scale, "Y", "X")
        panel.set_title(f"{title}   max {image.max():.1f}", fontsize=11)
    ax.text(0.5, 0, "upper hemisphere, equal area", transform=ax.transAxes, ha="center", fontsize=9)
    quantity.bar(ax, mesh, np.concatenate(images), "multiples of a random distribution")
