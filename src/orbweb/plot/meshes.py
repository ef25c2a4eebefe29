"""Pictures of meshes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from orbweb.answers.result import Result
from orbweb.arrays import Array, blocks
from orbweb.errors import numbers
from orbweb.plot import hotspots as marks
from orbweb.plot.levels import density_of, levels_of
from orbweb.plot.options import Options
from orbweb.plot.picture import Coloured, Patches, dots
from orbweb.plot.quantity import Quantity
from orbweb.plot.streets import strokes
from orbweb.plot.style import INK, Style, scatter
from orbweb.spaces.surface.mesh import Mesh

if TYPE_CHECKING:
    from pandas import DataFrame

SMOOTH_FACES = 12_000  # enough to look smooth
MOST_FACES = 300_000  # past this, faces are smaller than pixels and are drawn as dots
MOST_SOFT = 30_000  # soft edges on tinier faces would let the far side show through
BEARINGS = 12
LIFTS = {0.3: 1.3, 1.5: 1.0, -0.8: 0.8}  # of the eye, and how much each is preferred
NEIGHBOURS = 24  # faces around a place in the picture, among which one that hides it is looked for


class MeshView(Coloured):
    """A shaded view with y up, by default from the side that shows most of the mass and of the shape."""

    noun = "a picture of a mesh"
    takes = ("cmap", "color", "levels", "vmax", "events", "hotspots", "areas", "view")

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        space = results[0].domain
        assert isinstance(space, Mesh)
        field = min((result.field for result in results), key=lambda each: each.scale)
        self.cells = space.faces_for(field, max(field.scale / 8, np.sqrt(space.volume / SMOOTH_FACES)))
        self.grid = grid = self.cells.grid
        self.corners = corners = grid.points[grid.faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self.normals = normals / np.maximum(2 * grid.areas[:, None], 1e-300)
        view = self._best_view(results) if options.view is None else numbers(options.view, "view", 3)[0]
        if not view.any():
            raise ValueError("view must be a direction to look from, such as (0, 0, 1), got zeros")
        self.eye = view / np.linalg.norm(view)
        right = np.cross((0, 1, 0) if abs(self.eye[1]) < 0.99 else (0, 0, -1), self.eye)
        self.frame = np.array([right, np.cross(self.eye, right)]) / np.linalg.norm(right)

    def _best_view(self, results: Sequence[Result]) -> Array:
        grid = self.grid
        turn = np.linspace(0, 2 * np.pi, BEARINGS, endpoint=False) + 0.2
        views = np.vstack([np.column_stack([np.sin(turn), np.full(BEARINGS, lift), np.cos(turn)]) for lift in LIFTS])
        views /= np.linalg.norm(views, axis=1, keepdims=True)
        volume = np.einsum("ij,ij,i", self.normals, grid.centres - grid.centres.mean(axis=0), grid.areas)
        worth = np.mean([self.cells.integrate(each.field) for each in results], axis=0) + grid.areas / grid.areas.sum()
        facing = np.maximum(np.sign(volume or 1) * self.normals @ views.T, 0)
        return views[np.argmax(worth @ facing * np.repeat(list(LIFTS.values()), BEARINGS))]

    def patches(self, quantity: Quantity) -> Patches:
        return quantity.on(self.cells), self.cells.size

    def visible(self, points: Array) -> Array:
        """Which points of the surface have no face in front of them."""
        from scipy.spatial import cKDTree

        tree = cKDTree(self.grid.centres @ self.frame.T)
        seen = np.ones(len(points), bool)
        for rows in blocks(len(points), 10_000):
            xy = points[rows] @ self.frame.T
            near = tree.query(xy, np.arange(min(NEIGHBOURS, tree.n)) + 1)[1]
            x, y = np.moveaxis(self.corners[near] @ self.frame.T - xy[:, None, None], -1, 0)
            shares = np.roll(x, 1, -1) * np.roll(y, 2, -1) - np.roll(x, 2, -1) * np.roll(y, 1, -1)
            total = shares.sum(axis=-1, keepdims=True)
            shares = shares / np.where(total == 0, np.nan, total)
            ahead = (shares * (self.corners[near] @ self.eye)).sum(axis=-1) - (points[rows] @ self.eye)[:, None]
            seen[rows] = ~((shares >= 0).all(axis=-1) & (ahead > self.grid.spacing / 2)).any(axis=1)
        return seen

    def _crossings(self, values: Array, height: float) -> Array:
        """The segments in sight along which some values on the faces have that height."""
        faces = self.grid.faces
        areas = np.repeat(self.cells.size, 3)
        sums = np.bincount(faces.ravel(), np.repeat(values, 3) * areas)
        start = (sums / np.maximum(np.bincount(faces.ravel(), areas), 1e-300))[faces] - height
        end = np.roll(start, 1, axis=1)
        cut = (start > 0) != (end > 0)
        share = (start[cut] / (start[cut] - end[cut]))[:, None]
        segments = (self.corners[cut] * (1 - share) + np.roll(self.corners, 1, axis=1)[cut] * share).reshape(-1, 2, 3)
        return segments[self.visible(segments.mean(axis=1))] @ self.frame.T

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        light = self.eye + 0.5 * self.frame[1] - 0.4 * self.frame[0]
        colours = self.cmap(self.colouring.scale.position(quantity.on(self.cells)))
        colours[:, :3] *= 0.5 + 0.5 * np.abs(self.normals @ light / np.linalg.norm(light))[:, None]
        levels = levels_of(quantity, self.options, self.patches)
        if ax.name == "3d":
            from mpl_toolkits.mplot3d.art3d import Poly3DCollection

            if levels or self.options.events or hotspots is not None:
                raise ValueError(
                    "3-D axes cannot hide marks behind a mesh. Use plain axes, and choose the side with view"
                )
            ax.add_collection3d(Poly3DCollection(self.corners, facecolors=colours, linewidths=0))  # type: ignore[attr-defined]
        else:
            self._faces(ax, colours)
        ax.set_aspect("equal")
        ax.set_axis_off()
        for level in levels:
            segments = self._crossings(density_of(quantity).on(self.cells), level.height)
            strokes(ax, segments, color=level.colour, linewidth=level.width, zorder=3)
            self.key.line(level.label, level.colour, level.width)
        if ax.name != "3d" and (layer := self.outlined(quantity)):
            sides = layer.sides(self.cells.centres())
            for side, colour in zip(marks.SIDES, (INK, marks.TEAL), strict=True):
                if (sides == side.sign).any():
                    strokes(ax, self._crossings(1.0 * (sides == side.sign), 0.5), color=colour, linewidth=1.3, zorder=3)
                    self.key.line(side.label, colour, 1.3)
            marks.note_none(self.key, sides.any())
        if self.options.events:
            points = self.events(quantity)
            dots(ax, points[self.visible(points)] @ self.frame.T)
        if hotspots is not None:
            points = marks.columns(hotspots, "xyz").to_numpy(float)
            seen = self.visible(points)
            marks.number(ax, hotspots, points @ self.frame.T, self.key, seen)
            if not seen.all():
                self.key.note("some hotspots lie on the far side")
        return [ax]

    def _faces(self, ax: Axes, colours: Array) -> None:
        centres = self.grid.centres
        order = np.argsort(centres @ self.eye)
        if len(order) > MOST_FACES:
            scatter(ax, (centres[order] @ self.frame.T), c=colours[order], s=2.5, marker="s", rasterized=True)
        else:
            style: Style = {
                "edgecolors": "face",
                "linewidths": 0.3,
                "antialiaseds": len(order) < MOST_SOFT,
                "rasterized": True,
            }
            ax.add_collection(PolyCollection(self.corners[order] @ self.frame.T, facecolors=colours[order], **style))
        ax.autoscale()
