"""The `Network` space."""

from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from orbweb.arrays import Array, Random, choose, half_octaves, ranges
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.errors import indices, numbers, plural, positive, reject
from orbweb.filters import Filter
from orbweb.spaces.continuum import Continuum
from orbweb.spaces.ground import Ground, coordinates, diagonal, refuse_far
from orbweb.spaces.network import lines as reading
from orbweb.spaces.network import topology
from orbweb.spaces.network.cells import Pieces
from orbweb.spaces.network.locations import Locations
from orbweb.spaces.network.paths import Paths
from orbweb.spaces.network.smoothing import NetworkGrid, NetworkSmoothed, divisions, integrals

if TYPE_CHECKING:
    from orbweb.calculus.metric_graph import MetricGraph
    from orbweb.calculus.nearest import Nearest


class Network(Continuum):
    """Streets, rivers or any lines, with events anywhere along them. Densities are per unit of length.

    Lines join where they share a vertex, or where one ends on another. Lengths are in the unit of the CRS,
    or in true metres if the CRS is geographic or distorts them, as Web Mercator does.

    Args:
        lines: A GeoDataFrame, a GeoSeries or shapely lines.
        join_crossings: Also join lines that cross with no shared vertex. By default they are bridges.
        tolerance: How near two ends must be to join. The default is 2.5 mm, or less on a tiny network.
        max_distance: How far an event may be from the nearest line. The default is about five blocks.
    """

    dim = 1
    effort = 7.0
    mergeable = True

    def __init__(
        self,
        lines: Any,
        *,
        join_crossings: bool = False,
        tolerance: float | None = None,
        max_distance: float | None = None,
    ) -> None:
        self._assemble(reading.from_shapes(lines, join_crossings, tolerance), max_distance)

    def _assemble(self, lines: reading.Lines, max_distance: float | None) -> None:
        self.ground: Ground = lines.ground
        self.table, self.segments, self.row, self.tolerance = (lines.table, lines.segments, lines.row, lines.tolerance)
        self.segment_length = lines.ground.lengths(lines.segments)
        self.kept = topology.once(lines.vertices)
        if not self.kept.any():
            raise ValueError("the lines have no length")
        self.repeated = int((~self.kept & (lines.vertices[:, 0] != lines.vertices[:, 1])).sum())
        self.vertices = lines.vertices[self.kept]
        chains = topology.chains(self.vertices, self.segment_length[self.kept])
        self.ends, self.length, self.chain, self.offsets = (chains.ends, chains.length, chains.chain, chains.offsets)
        self.volume = float(self.length.sum())
        if max_distance is None:
            span = diagonal(self._plane.reshape(-1, 2))
            usual = max(5 * self.length.mean(), 0.002 * span, 200 / (self.ground.metres or np.inf))
            max_distance = min(usual, 0.25 * span)
        elif max_distance != np.inf:
            positive(max_distance, "max_distance")
        self.max_distance = float(max_distance)

    @classmethod
    def from_file(cls, path: str | PathLike[str], layer: str | None = None, **options: Any) -> Self:
        """Read lines from a GeoPackage, Shapefile, GeoJSON or GeoParquet file."""
        from orbweb.io.geometry import read_shapes

        return cls(read_shapes(path, layer, dimension=1), **options)

    @classmethod
    def from_edges(cls, xy: Any, edges: Any, *, crs: Any = None, max_distance: float | None = None) -> Self:
        """Straight edges between numbered vertices. Only shared vertices join them."""
        network = object.__new__(cls)
        network._assemble(reading.from_edges(xy, edges, crs), max_distance)
        return network

    @classmethod
    def from_networkx(cls, g: Any, **options: Any) -> Self:
        """A graph as OSMnx makes it: nodes with `x` and `y` (or `pos`), and edges that may have a `geometry`."""
        return cls(reading.frame_of(g), **options)

    @property
    def unit(self) -> str:  # type: ignore[override]
        return self.ground.unit

    @property
    def crs(self) -> Any:
        import pyproj

        return self.ground.crs and pyproj.CRS(self.ground.crs)

    @cached_property
    def _plane(self) -> Array:
        return self.ground.to_plane(self.segments[self.kept])

    @cached_property
    def _nearest(self) -> "Nearest":
        from orbweb.calculus.nearest import Nearest

        return Nearest(self._plane)

    @cached_property
    def metric_graph(self) -> "MetricGraph":
        from orbweb.calculus.metric_graph import MetricGraph

        return MetricGraph(self.ends, self.length)

    def _place(self, segment: Array, fraction: Array) -> Array:
        """From a kept segment and a fraction to the internal form: a chain and an offset along it."""
        offset = np.minimum(topology.interpolate(self.offsets[segment], fraction), self.length[self.chain[segment]])
        return np.column_stack([self.chain[segment], offset])

    def snap(self, points: Any, *, drop: bool = False) -> Locations:
        """Move points to the nearest line. Those beyond `max_distance` are an error, unless `drop`."""
        segment, weights, moved = self._nearest.query(self.ground.to_plane(coordinates(points, self.ground.crs)))
        if not drop:
            remedy = "raise max_distance, or drop them with network.snap(points, drop=True)"
            refuse_far(moved, self.max_distance, "from the nearest line", self.unit, remedy)
        near = moved <= self.max_distance
        return Locations(self, self._place(segment[near], weights[near, 1]), moved[near], np.flatnonzero(~near))

    def locate(self, edge: Any, fraction: Any) -> Locations:
        """The points at `fraction` of the length of each `edge`, which is a row number of the input."""
        edge, fraction = indices(edge, "edge", len(self.table))[:, 0], numbers(fraction, "fraction", 1)[:, 0]
        edge, fraction = np.broadcast_arrays(edge, fraction)
        reject(np.abs(fraction - 0.5) > 0.5 + 1e-9, "fraction must lie between 0 and 1", fraction)
        starts = np.searchsorted(self.row, np.arange(len(self.table) + 1))
        reject(starts[edge] == starts[edge + 1], "these edges have empty geometry", edge)
        segment, end = starts[edge], starts[edge + 1]
        if (end - segment > 1).any():
            reached = np.append(0, np.cumsum(self.segment_length))
            along = reached[segment] + fraction * (reached[end] - reached[segment])
            segment = np.clip(np.searchsorted(reached, along) - 1, segment, end - 1)
            fraction = (along - reached[segment]) / np.maximum(self.segment_length[segment], 1e-300)
        fraction = np.clip(fraction, 0, 1)
        places = self._place(np.maximum(np.cumsum(self.kept) - 1, 0)[segment], fraction)
        merged = ~self.kept[segment]
        if merged.any():
            places[merged] = self.snap(topology.interpolate(self.segments[segment[merged]], fraction[merged])).places
        return Locations(self, places)

    @cached_property
    def _in_order(self) -> tuple[Array, Array]:
        """The kept segments in order along the chains, and keys by which to search them."""
        keys = self.chain + 0.5 * self.offsets.min(axis=1) / self.length[self.chain]
        order = np.argsort(keys)
        return order, keys[order]

    def xy(self, points: Array) -> Array:
        """The coordinates, in the input's CRS, of points in the internal form."""
        order, keys = self._in_order
        chain, offset = points.T
        segment = order[np.searchsorted(keys, chain + 0.5 * offset / self.length[chain.astype(int)], "right") - 1]
        start, end = self.offsets[segment].T
        fraction = np.clip((offset - start) / np.where(end == start, 1, end - start), 0, 1)
        return topology.interpolate(self.segments[np.flatnonzero(self.kept)[segment]], fraction)

    def check(self, points: Any) -> Array:
        if not isinstance(points, Locations):
            return self.snap(points).places
        return points.places if self.same_as(points.network) else self.snap(points.xy).places

    def export(self, points: Array) -> Locations:
        return Locations(self, points)

    def key(self, points: Array) -> Array:
        xy = self.xy(points) - self.segments.min(axis=(0, 1))
        return np.round(xy / diagonal(self.segments.reshape(-1, 2)), 10)

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.ends, self.length)

    def between(self, a: Array, b: Array) -> Array:
        return self._paths.between(a, b)

    def ball_volumes(self, centres: Array, radii: Array, probes: Summary) -> Array:
        return np.array([self._paths.ball_volumes(centre, radii) for centre in centres])

    def radii(self, probes: Summary) -> Array:
        return half_octaves(self.scales()[0], 4 * self.diameter)

    def tiles(self, radius: float) -> float:
        return float(divisions(self.length, 2 * radius).sum())

    @cached_property
    def diameter(self) -> float:
        return max(diagonal(self._plane.reshape(-1, 2)), float(self.length.max()) / 2)

    def scales(self) -> tuple[float, float]:
        """Detail far below a block is an artefact of geocoding and snapping, not of where events happen."""
        return min(0.05 * float(np.median(self.length)), 2e-3 * self.diameter), self.diameter / 2

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        if g.shape.smooth:
            return NetworkSmoothed(self, summary, g)
        grid = self.nodes(min(self.affordable(g.scale / 8, 3000), self.affordable(g.scale / 4, 1e5), g.scale))
        return Gridded.smoothing(grid, summary, g)

    def _boxes(self, points: Array, size: float) -> tuple[Array, Array, Any]:
        count = divisions(self.length, size)
        step, chain = self.length / count, points[:, 0].astype(np.int64)
        place = points[:, 1] / step[chain]
        rank = np.minimum(np.floor(place), count[chain] - 1)
        back = lambda box, local: np.column_stack([box[:, 0], (box[:, 1] + np.ravel(local)) * step[box[:, 0]]])
        return np.column_stack([chain, rank.astype(np.int64)]), (place - rank)[:, None], back

    def node_count(self, scale: float) -> float:
        return float(self.ends.max() + 1 + (divisions(self.length, scale / 2) - 1).sum())

    def _nodes(self, scale: float) -> NetworkGrid:
        if scale not in self._latest:
            self._latest.clear()
        return self._latest.setdefault(scale, NetworkGrid(self.ends, self.length, scale))

    @cached_property
    def _latest(self) -> dict[float, NetworkGrid]:
        """The last grid, whose factors and eigenpairs an interval needs again."""
        return {}

    def cells(self, field: Field, resolution: float | None) -> Pieces:
        usual = np.clip(field.scale / 2, self.volume / 200_000, self.volume / 2000)
        return Pieces(self, resolution or float(usual))

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        """Choose a stretch by its mass, then halve it until the field is flat across it."""
        exact = isinstance(field, NetworkSmoothed) and field.diffusion  # so a stretch may be of any length
        count = divisions(self.length, min(max(field.scale / 8, self.volume / n), np.inf if exact else field.scale / 2))
        chain, rank = ranges(count.astype(int) + 1)
        offset, start = rank * (self.length / count)[chain], np.flatnonzero(rank < count[chain])
        start = start[choose(integrals(field, chain, offset, start), n, rng)]
        chain, low, width = chain[start], offset[start], offset[start + 1] - offset[start]
        while len(wide := np.flatnonzero(width > field.scale / 8)):
            width[wide] /= 2
            places = (low[wide, None] + width[wide, None] * np.arange(3)).ravel()
            halves = integrals(field, np.repeat(chain[wide], 3), places, np.flatnonzero(np.arange(len(places)) % 3 < 2))
            left, right = np.maximum(halves, 0).reshape(-1, 2).T
            low[wide] += width[wide] * (rng.random(len(wide)) * (left + right) > left)
        return np.column_stack([chain, np.minimum(low + width * rng.random(n), self.length[chain])])

    def draw_reference(self, n: int, rng: Random) -> Array:
        chain = choose(self.length, n, rng)
        return np.column_stack([chain, self.length[chain] * rng.random(n)])

    @cached_property
    def components(self) -> int:
        return int(topology.labels(self.ends.max() + 1, *self.ends.T).max()) + 1

    @cached_property
    def crossings(self) -> int:
        """How many times two lines cross without being joined."""
        return len(topology.crossings(self._plane, self.tolerance)[0])

    @property
    def empty_rows(self) -> Array:
        return np.flatnonzero(np.bincount(self.row, minlength=len(self.table)) == 0)

    def notes(self) -> list[str]:
        counts = {
            "component": self.components,
            "unjoined crossing": self.crossings,
            "empty row": len(self.empty_rows),
            "repeated segment": self.repeated,
        }
        found = [f"{count:,} {plural(name, count)}" for name, count in counts.items() if count]
        unit = plural(self.unit) if self.ground.crs else "the units of the coordinates"
        return [f"{', '.join(found)}; lengths are in {unit}"]

    def __repr__(self) -> str:
        return f"Network({len(self.table):,} lines, length {self.volume:,.6g})"
