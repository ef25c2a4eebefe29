"""The `Network` space."""

from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, Random, choose, ranges
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.errors import indices, numbers, plural, positive, reject
from orbweb.filters import Filter
from orbweb.grids import budget
from orbweb.spaces.ground import Ground, coordinates, refuse_far
from orbweb.spaces.network import lines as reading
from orbweb.spaces.network import topology
from orbweb.spaces.network.cells import Pieces
from orbweb.spaces.network.coordinates import StreetCoordinates
from orbweb.spaces.network.grid import NetworkGrids
from orbweb.spaces.network.locations import Locations
from orbweb.spaces.network.smoothing import NetworkSmoothed, integrals
from orbweb.spaces.network.streets import Streets, divisions

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries
    from networkx import Graph
    from pandas import DataFrame
    from pyproj import CRS
    from shapely import Geometry

# An event may lie this far from a line by default: some blocks, or some metres, but within shares of the width.
FAR_BLOCKS, FAR_METRES = 5, 200
NEAR_SHARE, FAR_SHARE = 0.002, 0.25
FINEST_BLOCKS = 0.05  # detail far below a block comes from geocoding and snapping, not from where events happen
FINEST_SHARE = 0.002  # of the diameter, for a network with only a few long lines
FEWEST_PIECES, MOST_PIECES = 2000, 200_000  # of a table by default: enough to look smooth, and quick in a GIS
FLAT = 8  # a field is taken to be flat across its scale divided by this


class Network(Space):
    """Streets, rivers or any lines, with events anywhere along them. Densities are per unit of length.

    Lines join where they share a vertex, or where one ends on another. Lengths are in the unit of the CRS,
    or in true metres if the CRS is geographic or distorts them, as Web Mercator does.

    Args:
        lines: A GeoDataFrame, a GeoSeries or shapely lines.
        join_crossings: Also join lines that cross with no shared vertex. By default they are bridges.
        tolerance: How near two ends must be to join. The default is 2.5 mm, or less on a tiny network.
        max_distance: How far an event may be from the nearest line. The default is about five blocks.

    Examples:
        >>> import orbweb as ow
        >>> tee = ow.Network([[(0, 0), (200, 0)], [(100, 0), (100, 50)]])
        >>> tee.distance([(0, 0)], [(100, 50)])
        array([[150.]])
    """

    dim = 1

    def __init__(
        self,
        lines: "GeoDataFrame | GeoSeries | Geometry | list[Any]",
        *,
        join_crossings: bool = False,
        tolerance: float | None = None,
        max_distance: float | None = None,
    ) -> None:
        self._assemble(Streets(reading.from_shapes(lines, join_crossings, tolerance)), max_distance)

    def _assemble(self, streets: Streets, max_distance: float | None) -> Self:
        self.streets = streets
        self.volume = float(streets.length.sum())
        if max_distance is None:
            metres = FAR_METRES / (self.ground.metres or np.inf)
            usual = max(FAR_BLOCKS * streets.length.mean(), NEAR_SHARE * streets.width, metres)
            max_distance = min(usual, FAR_SHARE * streets.width)
        elif max_distance != np.inf:
            positive(max_distance, "max_distance")
        self.max_distance = float(max_distance)
        return self

    @classmethod
    def from_file(cls, path: str | PathLike[str], layer: str | None = None, **options: Any) -> Self:
        """Read lines from a GeoPackage, Shapefile, GeoJSON or GeoParquet file. `options` are those of `Network`.

        Examples:
            >>> import orbweb as ow
            >>> from orbweb.examples import town
            >>> town().to_file("streets.gpkg")
            >>> ow.Network.from_file("streets.gpkg").unit
            'metre'
        """
        from orbweb.io.geometry import read_shapes

        return cls(read_shapes(path, layer, dimension=1), **options)

    @classmethod
    def from_edges(
        cls, xy: ArrayLike, edges: ArrayLike, *, crs: "CRS | str | int | None" = None, max_distance: float | None = None
    ) -> Self:
        """Straight edges between numbered vertices. Only shared vertices join them.

        Examples:
            >>> import orbweb as ow
            >>> ow.Network.from_edges([(0, 0), (3, 0), (3, 4)], [(0, 1), (1, 2), (2, 0)]).volume
            12.0
        """
        return object.__new__(cls)._assemble(Streets(reading.from_edges(xy, edges, crs)), max_distance)

    @classmethod
    def from_networkx(cls, g: "Graph", **options: Any) -> Self:
        """A graph as OSMnx makes it: nodes with `x` and `y` (or `pos`), and edges that may have a `geometry`.

        Examples:
            >>> import networkx as nx
            >>> import orbweb as ow
            >>> ow.Network.from_networkx(nx.grid_2d_graph(3, 3)).volume
            12.0
        """
        return cls(reading.frame_of(g), **options)

    def record(self) -> Entries:
        return self.streets.record() | {"max_distance": self.max_distance}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return object.__new__(cls)._assemble(Streets.from_record(record), record.number("max_distance", 0, np.inf))

    def restored_points(self, record: Record, key: str) -> Array:
        points = super().restored_points(record, key)
        chain = indices(points[:, 0], "chains", len(self.streets.length))[:, 0]
        record.require(
            (np.abs(points[:, 1] / self.streets.length[chain] - 0.5) < 0.5 + 1e-6).all(), key, "on the lines"
        )
        return points

    @property
    def ground(self) -> Ground:
        return self.streets.lines.ground

    @property
    def table(self) -> "DataFrame":
        """The index and the columns that came with the lines."""
        return self.streets.lines.table

    @property
    def segments(self) -> Array:
        """The lines as straight segments in their CRS, with shape `(n, 2, 2)`."""
        return self.streets.lines.segments

    @property
    def unit(self) -> str:  # type: ignore[override]
        return self.ground.unit

    @property
    def crs(self) -> "CRS | None":
        import pyproj

        return pyproj.CRS(self.ground.crs) if self.ground.crs else None

    def snap(self, points: "GeoDataFrame | GeoSeries | ArrayLike", *, drop: bool = False) -> Locations:
        """Move points to the nearest line. Those beyond `max_distance` are an error, unless `drop`.

        Examples:
            >>> import orbweb as ow
            >>> road = ow.Network([[(0, 0), (1000, 0)]])
            >>> snapped = road.snap([(10, 3), (500, 900)], drop=True)
            >>> snapped.moved, snapped.dropped
            (array([3.]), array([1]))
        """
        places, moved = self.streets.nearest(coordinates(points, self.ground.crs))
        if not drop:
            remedy = "raise max_distance, or drop them with network.snap(points, drop=True)"
            refuse_far(moved, self.max_distance, "from the nearest line", self.unit, remedy)
        near = moved <= self.max_distance
        return Locations(self.streets, places[near], moved[near], np.flatnonzero(~near))

    def locate(self, edge: ArrayLike, fraction: ArrayLike) -> Locations:
        """The points at `fraction` of the length of each `edge`, which is a row number of the input.

        Examples:
            >>> import orbweb as ow
            >>> ow.Network([[(0, 0), (1000, 0)]]).locate([0], [0.25]).xy
            array([[250.,   0.]])
        """
        streets = self.streets
        row = indices(edge, "edge", len(self.table))[:, 0]
        row, share = np.broadcast_arrays(row, numbers(fraction, "fraction", 1)[:, 0])
        reject(np.abs(share - 0.5) > 0.5 + 1e-9, "fraction must lie between 0 and 1", share)
        starts = np.searchsorted(streets.lines.row, np.arange(len(self.table) + 1))
        segment = starts[row]
        end = starts[row + 1]
        reject(segment == end, "these edges have empty geometry", row)
        if (end - segment > 1).any():
            reached = np.append(0, np.cumsum(streets.segment_length))
            along = reached[segment] + share * (reached[end] - reached[segment])
            segment = np.clip(np.searchsorted(reached, along) - 1, segment, end - 1)
            share = (along - reached[segment]) / np.maximum(streets.segment_length[segment], 1e-300)
        share = np.clip(share, 0, 1)
        places = streets.place(np.maximum(np.cumsum(streets.kept) - 1, 0)[segment], share)
        merged = ~streets.kept[segment]
        if merged.any():
            places[merged] = streets.nearest(topology.interpolate(self.segments[segment[merged]], share[merged]))[0]
        return Locations(streets, places)

    def check(self, points: "Locations | GeoDataFrame | GeoSeries | ArrayLike") -> Array:
        if not isinstance(points, Locations):
            return self.snap(points).places
        return points.places if self.streets.same_as(points.streets) else self.snap(points.xy).places

    def export(self, points: Array) -> Locations:
        return Locations(self.streets, points)

    @cached_property
    def coordinates(self) -> StreetCoordinates:
        return StreetCoordinates(self.streets)

    def between(self, a: Array, b: Array) -> Array:
        return self.streets.paths.between(a, b)

    @cached_property
    def diameter(self) -> float:
        return max(self.streets.width, float(self.streets.length.max()) / 2)

    def scales(self) -> tuple[float, float]:
        block = float(np.median(self.streets.length))
        return min(FINEST_BLOCKS * block, FINEST_SHARE * self.diameter), self.diameter / 2

    def islands(self, points: Array) -> tuple[Array, Array]:
        piece = self.streets.component
        return piece[points[:, 0].astype(int)], np.bincount(piece, self.streets.length)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        if g.shape.smooth:
            return NetworkSmoothed(self, self.streets, summary, g)
        return Gridded.smoothing(budget.spectral_grid(self.grids, g.scale), summary, g)

    @cached_property
    def grids(self) -> NetworkGrids:
        return NetworkGrids(self.streets, repr(self), self.scales()[1])

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        return field.quadrature(budget.Budget.INTEGRATED) or budget.quadrature(self.grids, field.scale)

    def cells(self, field: Field, resolution: float | None) -> Pieces:
        usual = np.clip(field.scale / 2, self.volume / MOST_PIECES, self.volume / FEWEST_PIECES)
        return Pieces(self.streets, resolution or float(usual))

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        """Choose a stretch by its mass, then halve it until the field is flat across it."""
        length = self.streets.length
        exact = isinstance(field, NetworkSmoothed) and field.diffusion  # so a stretch may be of any length
        count = divisions(length, min(max(field.scale / FLAT, self.volume / n), np.inf if exact else field.scale / 2))
        chain, rank = ranges(count.astype(int) + 1)
        offset = rank * (length / count)[chain]
        start = np.flatnonzero(rank < count[chain])
        start = start[choose(integrals(field, chain, offset, start), n, rng)]
        chain = chain[start]
        low = offset[start]
        width = offset[start + 1] - low
        while len(wide := np.flatnonzero(width > field.scale / FLAT)):
            width[wide] /= 2
            places = (low[wide, None] + width[wide, None] * np.arange(3)).ravel()
            halves = integrals(field, np.repeat(chain[wide], 3), places, np.flatnonzero(np.arange(len(places)) % 3 < 2))
            left, right = np.maximum(halves, 0).reshape(-1, 2).T
            low[wide] += width[wide] * (rng.random(len(wide)) * (left + right) > left)
        return np.column_stack([chain, np.minimum(low + width * rng.random(n), length[chain])])

    def draw_reference(self, n: int, rng: Random) -> Array:
        chain = choose(self.streets.length, n, rng)
        return np.column_stack([chain, self.streets.length[chain] * rng.random(n)])

    @cached_property
    def components(self) -> int:
        return int(self.streets.component.max()) + 1

    @cached_property
    def crossings(self) -> int:
        """How many times two lines cross without being joined."""
        return len(topology.crossings(self.streets.plane, self.streets.lines.tolerance)[0])

    @property
    def empty_rows(self) -> Array:
        return np.flatnonzero(np.bincount(self.streets.lines.row, minlength=len(self.table)) == 0)

    def notes(self) -> list[str]:
        vertices = self.streets.lines.vertices
        counts = {
            "component": self.components,
            "unjoined crossing": self.crossings,
            "empty row": len(self.empty_rows),
            "repeated segment": int((~self.streets.kept & (vertices[:, 0] != vertices[:, 1])).sum()),
        }
        found = [f"{count:,} {plural(name, count)}" for name, count in counts.items() if count]
        unit = plural(self.unit) if self.ground.crs else "the units of the coordinates"
        return [f"{', '.join(found)}; lengths are in {unit}"]

    def __repr__(self) -> str:
        return f"Network({len(self.table):,} lines, length {self.volume:,.6g})"
