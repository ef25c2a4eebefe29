"""Pictures of networks, graphs and point clouds."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection

from orbweb.arrays import Array
from orbweb.errors import numbers
from orbweb.plot.style import INK, LINE_COLOURS, Quantity, as_map

SHADES = 48
MOST_EDGES = 200_000


def strokes(ax: Any, segments: Array, **style: Any) -> None:
    """Many segments as one line with gaps, which draws far faster than a collection."""
    for start in range(0, len(segments), 20_000):
        part = segments[start : start + 20_000]
        x, y = np.concatenate([part, np.full((len(part), 1, 2), np.nan)], axis=1).reshape(-1, 2).T
        ax.plot(x, y, solid_capstyle="round", **style)


def network(quantity: Quantity, ax: Any, events: bool = False) -> None:
    space = quantity.space
    resolution = max(
        space.diameter / 1500, min(quantity.density.field.scale / 3, space.diameter / 150), space.volume / 3e5
    )
    pieces, values = quantity.cells(resolution)
    xy, starts = pieces.paths()
    first = np.delete(np.arange(len(xy)), starts[1:] - 1)
    segments, scale = np.stack([xy[first], xy[first + 1]], axis=1), quantity.scale(values, pieces.size)
    shade = np.rint(np.clip(np.ma.filled(scale(values), 0), 0, 1) * SHADES)[pieces.piece]
    room = (
        np.clip(18 * space.diameter / space.volume, 0.45, 1.1)
        * min(1, ax.get_window_extent().width / ax.figure.dpi / 5.5) ** 0.5
    )
    if len(segments) < 50_000:
        order, level = np.argsort(shade, kind="stable"), np.sort(shade) / SHADES
        widths = room * (0.8 + 4.5 * level)
        ax.add_collection(
            LineCollection(
                list(segments[order]),
                array=values[pieces.piece][order],
                norm=scale,
                cmap=LINE_COLOURS,
                linewidths=widths,
                capstyle="round",
            )
        )
    else:
        for level in np.unique(shade):
            strokes(
                ax,
                segments[shade == level],
                color=LINE_COLOURS(level / SHADES),
                linewidth=room * (0.8 + 4.5 * level / SHADES),
            )
    if events:
        ax.scatter(*space.streets.xy(quantity.some_events()).T, s=4, color=INK, linewidths=0, zorder=3)
    as_map(ax, space.ground, xy)
    quantity.bar(ax, ScalarMappable(scale, LINE_COLOURS), values)


def _principal(table: Array) -> Array:
    centred = table - table.mean(axis=0)
    return np.pad(centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :3], ((0, 0), (0, 2)))[:, :3]


def layout(space: Any) -> Array:
    """Classical scaling of the distances from a few pivots, relaxed by springs if the graph is small."""
    nodes, rng = space.grid.points, np.random.default_rng(0)
    distance = space.between(rng.permutation(nodes)[: 40 if space.size < 1e5 else 8], nodes).T
    square = np.minimum(distance, 1.2 * space.diameter) ** 2
    xy = _principal(square - square.mean(axis=1, keepdims=True))[:, :2]
    xy = xy / (np.abs(xy).max() or 1) + rng.normal(0, 0.002, xy.shape)
    if space.size > 400:
        return xy
    import networkx as nx

    g = nx.from_scipy_sparse_array(abs(space.grid.links))
    relax = (
        nx.kamada_kawai_layout if nx.is_connected(g) else lambda g, **options: nx.spring_layout(g, seed=0, **options)
    )
    return np.array(list(relax(g, pos=dict(enumerate(xy)), weight=None).values()))


def nodes(quantity: Quantity, ax: Any, positions: Any = None) -> None:
    space = quantity.space
    if isinstance(positions, dict):
        positions = [positions[label] for label in space.export(space.grid.points)]
    xy = space.positions if positions is None else numbers(positions, "positions", 2)
    xy = layout(space) if xy is None else xy
    if len(xy) != space.size:
        raise ValueError(f"positions has {len(xy):,} rows for {space.size:,} nodes")
    values = quantity.at(space.grid.points)
    scale, order = quantity.scale(values, space.grid.weights), np.argsort(values)
    if xy.shape[1] != 2:  # seen from the side where most of the mass is
        xy = _principal(xy)
        order = np.argsort(xy[:, 2] * np.sign(xy[:, 2] @ (values * space.grid.weights) or 1), kind="stable")
    edges = space.grid.links.tocoo()
    if edges.nnz < 2 * MOST_EDGES and not hasattr(space, "gaps"):
        pairs = np.column_stack([edges.row, edges.col])[edges.row < edges.col]
        strokes(ax, xy[pairs, :2], color="#cfd3d8", linewidth=0.6, zorder=1)
    order = order[:: -max(1, len(order) // 300_000)][::-1]
    sizes = np.clip(30_000 / space.size, 0.6, 90) * (0.35 + 1.8 * np.clip(np.ma.filled(scale(values[order]), 0), 0, 1))
    dots = ax.scatter(*xy[order, :2].T, c=values[order], s=sizes, cmap=LINE_COLOURS, norm=scale, linewidths=0, zorder=2)
    ax.set_aspect("equal", "datalim")
    ax.set_axis_off()
    quantity.bar(ax, dots, values)
