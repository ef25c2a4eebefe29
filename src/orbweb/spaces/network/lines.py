"""A user's lines as straight segments between numbered vertices."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.records import Entries, Record
from orbweb.errors import indices, numbers, positive, reject
from orbweb.spaces.ground import Ground, shapes_and_table
from orbweb.spaces.network import topology
from orbweb.spaces.records import ground_record, restored_ground, restored_table


@dataclass(frozen=True)
class Lines:
    ground: Ground
    table: Any  # the input's index and columns
    segments: Array  # (n, 2, 2) in the input's CRS and order
    row: Array
    vertices: Array  # (n, 2)
    tolerance: float

    def record(self) -> Entries:
        geometry = {"segments": self.segments, "row": self.row, "vertices": self.vertices, "tolerance": self.tolerance}
        return {"ground": ground_record(self.ground), "table": self.table, **geometry}

    @classmethod
    def from_record(cls, record: Record) -> Lines:
        table = restored_table(record)
        segments = record.array("segments", (None, 2, 2))
        row = record.indices("row", (len(segments),), len(table))
        record.require(len(row) and (np.diff(row) >= 0).all(), "row", "in rising order")
        vertices = record.array("vertices", (len(segments), 2), "iu")
        ground = restored_ground(record.record("ground"))
        return cls(ground, table, segments, row, vertices, record.number("tolerance", 0))


def from_shapes(source: Any, join_crossings: bool, tolerance: float | None) -> Lines:
    import shapely

    shapes, table, crs = shapes_and_table(source)
    parts, row = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > 3).any():  # collections of collections
        parts, inner = shapely.get_parts(parts, return_index=True)
        row = row[inner]
    wrong = np.isin(np.arange(len(shapes)), row[(shapely.get_dimensions(parts) != 1) & ~shapely.is_empty(parts)])
    if wrong.any():
        kinds = [getattr(shape, "geom_type", None) for shape in shapes]
        reject(wrong, "a network needs lines", kinds, "For polygons use Region, or take their boundary")
    xy, part = shapely.get_coordinates(parts, return_index=True)
    if not len(xy):
        raise ValueError("there are no lines")
    broken = row[part[~np.isfinite(xy).all(axis=1)]]
    reject(np.isin(np.arange(len(shapes)), broken), "lines must not have NaN or infinite coordinates")
    ground, inner = Ground(crs, xy), part[1:] == part[:-1]
    plane, start = ground.to_plane(xy), np.flatnonzero(inner)
    ends = np.column_stack([start, start + 1])
    segments = ground.continuous(xy[ends])
    flat = plane[ends]
    if tolerance is None:
        length = np.linalg.norm(flat[:, 1] - flat[:, 0], axis=1)
        typical = np.median(length[length > 0]) if length.any() else 0
        tolerance = min(2.5e-3 / (ground.metres or 1), 3e-4 * length.sum() / len(parts), 0.1 * typical)
    positive(tolerance, "tolerance", zero=True)

    cuts = topology.touches(flat, plane[~(np.append(inner, False) & np.append(False, inner))], tolerance)
    if join_crossings:
        pairs, fractions = topology.crossings(flat, tolerance)
        cuts = np.append(cuts[0], pairs), np.append(cuts[1], fractions)
    whole, span = topology.cut(len(segments), *cuts)
    segments, flat = (np.stack([topology.interpolate(x[whole], f) for f in span.T], axis=1) for x in (segments, flat))
    vertices = topology.join(flat.reshape(-1, 2), tolerance).reshape(-1, 2)
    return Lines(ground, table, segments, row[part[start]][whole], vertices, float(tolerance))


def from_edges(xy: Any, edges: Any, crs: Any) -> Lines:
    import pandas as pd

    xy = numbers(xy, "xy", 2)
    edges = indices(edges, "edges", len(xy), 2)
    if not len(edges):
        raise ValueError("there are no edges")
    ground = Ground(crs, xy)
    segments = ground.continuous(xy[edges])
    length = ground.lengths(segments)
    tolerance = 1e-9 * float(length.mean())
    vertices = topology.labels(len(xy), *edges[length <= tolerance].T)[edges]
    return Lines(ground, pd.DataFrame(index=range(len(edges))), segments, np.arange(len(edges)), vertices, tolerance)


def frame_of(g: Any) -> Any:
    """A networkx graph's edges as a GeoDataFrame, indexed by their nodes and key."""
    import geopandas
    import pandas as pd
    import shapely

    def position(node: Any) -> Any:
        data = g.nodes[node]
        place = (data["x"], data["y"]) if "x" in data and "y" in data else data.get("pos", node)
        if np.shape(place) not in ((2,), (3,)):
            raise ValueError(f"node {node!r} has no x and y, nor pos. For a graph without positions, use Graph")
        return float(place[0]), float(place[1])

    edges = list(g.edges(keys=True, data=True) if g.is_multigraph() else g.edges(data=True))
    if not edges:
        raise ValueError("the graph has no edges")
    shapes = [data.get("geometry") or shapely.LineString([position(u), position(v)]) for u, v, *_, data in edges]
    index = pd.MultiIndex.from_tuples([edge[:-1] for edge in edges], names=["u", "v", "key"][: len(edges[0]) - 1])
    table = pd.DataFrame([edge[-1] for edge in edges], index=index).drop(columns="geometry", errors="ignore")
    return geopandas.GeoDataFrame(table, geometry=shapes, crs=g.graph.get("crs"))
