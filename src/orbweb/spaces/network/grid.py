"""The grids of a network, on which the adaptive methods work."""

from functools import cached_property

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, ranges
from orbweb.core.grid import Focus, Grid, Layout
from orbweb.core.records import Entries, Record
from orbweb.grids.bisected import Bisected, bisected_grid
from orbweb.grids.sparse import SparseGrid, SparseGrids, even_stencil
from orbweb.grids.tiling import Tiling
from orbweb.spaces.network.streets import Streets, divisions


class NetworkGrid(SparseGrid):
    """Linear finite elements with lumped masses: the junctions first, then each chain's inner nodes."""

    width = 2

    def __init__(self, streets: Streets, count: Array, scale: float) -> None:
        """`count` is the number of equal elements in each chain."""
        self.ends = streets.ends
        self.length = streets.length
        self.count = count
        self.scale = scale

    def record(self, values: Array) -> Entries:
        return {"layout": "chains", "scale": self.scale, "elements": self.count, "values": values}

    @cached_property
    def _first(self) -> Array:
        """The number of each chain's first inner node, and last the number of nodes."""
        return self.ends.max() + 1 + np.append(0, np.cumsum(self.count - 1))

    def _node(self, chain: Array, rank: Array) -> Array:
        inner = np.where(rank == self.count[chain], self.ends[chain, 1], self._first[chain] + rank - 1)
        return np.where(rank == 0, self.ends[chain, 0], inner)

    @cached_property
    def _elements(self) -> tuple[Array, Array, Array]:
        chain, rank = ranges(self.count)
        return self._node(chain, rank), self._node(chain, rank + 1), (self.length / self.count)[chain]

    @cached_property
    def links(self) -> Sparse:  # type: ignore[override]
        a, b, step = self._elements
        half = sparse.csr_array((1 / step[a != b], (a[a != b], b[a != b])), (self._first[-1],) * 2)
        return half + half.T

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        a, b, step = self._elements
        return (np.bincount(a, step, self._first[-1]) + np.bincount(b, step, self._first[-1])) / 2

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        chain, rank = ranges(self.count + 1)
        points = np.empty((self._first[-1], 2))
        points[self._node(chain, rank)] = np.column_stack([chain, rank / self.count[chain] * self.length[chain]])
        return points

    def stencil(self, points: Array) -> Sparse:
        chain = points[:, 0].astype(int)
        place = points[:, 1] / self.length[chain] * self.count[chain]
        rank = np.minimum(place.astype(int), self.count[chain] - 1)
        index = np.column_stack([self._node(chain, rank), self._node(chain, rank + 1)])
        return even_stencil(index, np.column_stack([rank + 1 - place, place - rank]), self._first[-1])


class Chains(Tiling):
    """Each chain is a tile, and its one coordinate is the offset along it."""

    def __init__(self, streets: Streets) -> None:
        self.vertices = streets.ends
        self.length = streets.length
        self.corners = np.outer(streets.length, [0, 1])[..., None]

    def locate(self, points: Array) -> tuple[Array, Array]:
        chain = points[:, 0].astype(int)
        share = points[:, 1] / self.length[chain]
        return chain, np.column_stack([1 - share, share])

    def place(self, tile: Array, coordinates: Array) -> Array:
        return np.column_stack([tile, np.minimum(coordinates[:, 0], self.length[tile])])

    def record(self) -> Entries:
        return {}


class NetworkGrids(SparseGrids):
    def __init__(self, streets: Streets, name: str, widest: float) -> None:
        self.streets = streets
        self.name = name
        self.widest = widest
        self._latest: NetworkGrid | None = None  # whose factors and eigenpairs an interval needs again

    def _nodes(self, elements: Array) -> float:
        return float(self.streets.ends.max() + 1 + (elements - 1.0).sum())

    def count(self, scale: float) -> float:
        return self._nodes(divisions(self.streets.length, scale / 2))

    def make(self, scale: float) -> NetworkGrid:
        latest = self._latest
        if latest is None or latest.scale != scale:
            elements = divisions(self.streets.length, scale / 2).astype(int)
            latest = self._latest = NetworkGrid(self.streets, elements, scale)
        return latest

    def graded(self, focus: Focus, nodes: float) -> Grid:
        return bisected_grid(Chains(self.streets), focus, nodes).thinned(focus, nodes, self.widest)

    def restore(self, record: Record) -> tuple[Layout, Array]:
        return record.choice("layout", {"chains": self._even, "bisected": self._bisected})(record)

    def _bisected(self, record: Record) -> tuple[Layout, Array]:
        return Bisected.restore(Chains(self.streets), record)

    def _even(self, record: Record) -> tuple[Layout, Array]:
        elements = record.array("elements", self.streets.length.shape, "i")
        record.require(elements.min() >= 1, "elements", "at least 1")
        values = record.array("values", (int(self._nodes(elements)),))
        return NetworkGrid(self.streets, elements, record.positive("scale")), values
