"""Pictures of meshes and regions."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection

from orbweb.arrays import Array
from orbweb.errors import numbers
from orbweb.plot.style import COLOURS, INK, Quantity, as_map

MOST_FACES = 300_000  # past this, faces are smaller than pixels and are drawn as dots


def _faces(quantity: Quantity) -> tuple[Any, Array]:
    """Triangles fine enough to look smooth, and a value on each."""
    cells, values = quantity.cells(max(quantity.density.field.scale / 8, np.sqrt(quantity.space.volume / 12_000)))
    return cells.grid, values


def region(quantity: Quantity, ax: Any, events: bool = False) -> None:
    import shapely

    space, (grid, values) = quantity.space, _faces(quantity)
    sheet = space.ground.sheet(grid.points)
    xy = sheet.from_plane(grid.points)
    image = ax.tripcolor(
        *xy.T, grid.faces, facecolors=values, cmap=COLOURS, norm=quantity.scale(values, grid.areas), rasterized=True
    )
    for ring in shapely.get_rings(shapely.get_parts(space.outline)):
        ax.plot(*sheet.from_plane(shapely.get_coordinates(ring)).T, color=INK, linewidth=0.8)
    if events:
        ax.scatter(*sheet.from_plane(quantity.some_events()).T, s=2, color=INK, linewidths=0)
    as_map(ax, sheet, xy)
    quantity.bar(ax, image, values)


def mesh(quantity: Quantity, ax: Any, view: Any = None) -> None:
    """A shaded view with y up, by default from the side that shows most of the mass and of the shape."""
    grid, values = _faces(quantity)
    corners, scale = grid.points[grid.faces], quantity.scale(values, grid.areas)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.maximum(2 * grid.areas[:, None], 1e-300)
    if view is None:
        turn = np.linspace(0, 2 * np.pi, 12, endpoint=False) + 0.2
        views = np.vstack(
            [np.column_stack([np.sin(turn), np.full(12, lift), np.cos(turn)]) for lift in (0.3, 1.5, -0.8)]
        )
        views /= np.linalg.norm(views, axis=1, keepdims=True)
        outward = normals * np.sign(
            np.einsum("ij,ij,i", normals, grid.centres - grid.centres.mean(axis=0), grid.areas) or 1
        )
        worth = grid.areas * (values / (values @ grid.areas) + 1 / grid.areas.sum())
        view = views[np.argmax(worth @ np.maximum(outward @ views.T, 0) * np.repeat([1.3, 1, 0.8], 12))]
    eye = numbers(view, "view", 3)[0] / np.linalg.norm(view)
    right = np.cross((0, 1, 0) if abs(eye[1]) < 0.99 else (0, 0, -1), eye)
    frame = np.array([right, np.cross(eye, right)]) / np.linalg.norm(right)
    light = eye + 0.5 * frame[1] - 0.4 * frame[0]
    colours = COLOURS(scale(values))
    colours[:, :3] *= 0.5 + 0.5 * np.abs(normals @ light / np.linalg.norm(light))[:, None]
    if ax.name == "3d":
        from mpl_toolkits.mplot3d.art3d import Poly3DCollection

        ax.add_collection3d(Poly3DCollection(corners, facecolors=colours, linewidths=0))
    else:
        order = np.argsort(grid.centres @ eye)
        if len(order) > MOST_FACES:
            ax.scatter(
                *(grid.centres[order] @ frame.T).T, c=colours[order], s=2.5, marker="s", linewidths=0, rasterized=True
            )
        else:
            ax.add_collection(
                PolyCollection(
                    corners[order] @ frame.T,
                    facecolors=colours[order],
                    edgecolors="face",
                    linewidths=0.3,
                    antialiaseds=len(order) < 30_000,  # soft edges on tiny faces would let the far side show through
                    rasterized=True,
                )
            )
        ax.autoscale()
    ax.set_aspect("equal")
    ax.set_axis_off()
    quantity.bar(ax, ScalarMappable(scale, COLOURS), values)
