"""Pictures of graphs and point clouds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.errors import numbers
from orbweb.plot import hotspots as marks
from orbweb.plot.axes import asked_box
from orbweb.plot.levels import density_of, levels_of
from orbweb.plot.options import Options
from orbweb.plot.picture import Coloured, Patches, dots
from orbweb.plot.quantity import Quantity
from orbweb.plot.streets import strokes
from orbweb.plot.style import Style, scatter
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.discrete.cloud import PointCloud

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_EDGES = 200_000  # more are a grey blot
MOST_NODES = 300_000  # more are smaller than pixels
MOST_RELAXED = 400  # nodes, as springs take the square of that
MANY_NODES = 1e5  # past which each pivot's distances take long
INK_AREA = 30_000  # square points, which all the nodes share


def _principal(table: Array) -> Array:
    centred = table - table.mean(axis=0)
    return np.pad(centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :3], ((0, 0), (0, 2)))[:, :3]


def layout(space: Discrete) -> Array:
    """Classical scaling of the distances from a few pivots, relaxed by springs if the graph is small."""
    nodes = space.grid.points
    rng = np.random.default_rng(0)
    distance = space.between(rng.permutation(nodes)[: 40 if space.size < MANY_NODES else 8], nodes).T
    square = np.minimum(distance, 1.2 * space.diameter) ** 2
    xy = _principal(square - square.mean(axis=1, keepdims=True))[:, :2]
    xy = xy / (np.abs(xy).max() or 1) + rng.normal(0, 0.002, xy.shape)
    if space.size > MOST_RELAXED:
        return xy
    import networkx as nx

    g = nx.from_scipy_sparse_array(abs(space.grid.links))
    start = dict(enumerate(xy))
    if nx.is_connected(g):
        return np.array(list(nx.kamada_kawai_layout(g, pos=start, weight=None).values()))
    return np.array(list(nx.spring_layout(g, pos=start, weight=None, seed=0).values()))


class Nodes(Coloured):
    noun = "a picture of nodes"
    takes = ("cmap", "color", "levels", "extent", "vmax", "events", "hotspots", "areas", "positions")

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        super().__init__(results, options)
        space = results[0].domain
        assert isinstance(space, Discrete)
        self.space = space
        xy = self._positions()
        self.depth = None
        if xy.shape[1] != 2:  # seen from the side where most of the mass is
            xy = _principal(xy)
            mass = sum(result.field(space.grid.points) for result in results) * space.grid.weights
            self.depth = xy[:, 2] * np.sign(xy[:, 2] @ mass or 1)
        self.xy = xy[:, :2]

    def _positions(self) -> Array:
        space = self.space
        given = self.options.positions
        if given is None:
            return layout(space) if space.positions is None else space.positions
        if isinstance(given, Mapping):
            labels = space.export(space.grid.points)
            if missing := [label for label in labels.tolist() if label not in given]:
                raise ValueError(f"positions lacks {len(missing):,} of the nodes, such as {missing[0]!r}")
            given = np.array([given[label] for label in labels])
        xy = numbers(given, "positions", 2)
        if len(xy) != space.size:
            raise ValueError(f"positions has {len(xy):,} rows for {space.size:,} nodes")
        return xy

    @property
    def cmap(self) -> Colormap:
        return self.colouring.lines

    def patches(self, quantity: Quantity) -> Patches:
        return quantity.at(self.space.grid.points), self.space.grid.weights

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        values = self.patches(quantity)[0]
        emphasis = self.colouring.scale.emphasis(values)
        order = np.argsort(emphasis if self.depth is None else self.depth, kind="stable")
        order = order[:: -max(1, len(order) // MOST_NODES)][::-1]
        edges = self.space.grid.links.tocoo()
        if edges.nnz < 2 * MOST_EDGES and not isinstance(self.space, PointCloud):
            pairs = np.column_stack([edges.row, edges.col])[edges.row < edges.col]
            strokes(ax, self.xy[pairs], color="#cfd3d8", linewidth=0.6, zorder=1)
        room = min(1, ax.bbox.width / ax.figure.dpi / 6)
        sizes = room * np.clip(INK_AREA / self.space.size, 0.6, 90) * (0.35 + 1.8 * emphasis)
        for level in levels_of(quantity, self.options, self.patches):
            inside = self.patches(density_of(quantity))[0] >= level.height
            colour = level.band
            halo = (np.sqrt(sizes[inside]) + 4) ** 2
            scatter(ax, self.xy[inside], s=halo, color=colour, zorder=2 - level.share)
            self.key.area(level.label, colour)
        if layer := self.outlined(quantity):
            sides = layer.sides(self.space.grid.points)
            for side in marks.SIDES:
                if (inside := sides == side.sign).any():
                    halo = (np.sqrt(sizes[inside]) + 6) ** 2
                    scatter(ax, self.xy[inside], s=halo, color=side.band, zorder=1.8)
                    self.key.area(side.label, side.band)
            marks.note_none(self.key, sides.any())
        style: Style = {"cmap": self.cmap, "norm": self.colouring.norm, "plotnonfinite": True, "zorder": 2}
        scatter(ax, self.xy[order], c=values[order], s=sizes[order], **style)
        if self.options.events:
            dots(ax, self.xy[np.unique(self.events(quantity))])
        ax.set_aspect("equal")
        if self.options.extent is not None:
            box = asked_box(self.options, self.xy[:2])
            ax.set(xlim=box[:, 0], ylim=box[:, 1])
        ax.set_axis_off()
        if hotspots is not None:
            peaks, members = marks.columns(hotspots, [self.space.frame().index.name, "members"]).T.to_numpy()
            held = self.space.check([node for each in members for node in each])[:, 0]
            scatter(ax, self.xy[held], s=(np.sqrt(sizes[held]) + 5) ** 2, color=marks.HALO, zorder=1.9)
            ax.autoscale_view()
            marks.number(ax, hotspots, self.xy[self.space.check(list(peaks))[:, 0]], self.key)
        return [ax]
