"""A finite set of nodes with masses and conductances."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from orbweb.arrays import Array, Random, Sparse, blocks, choose
from orbweb.calculus.eigenpairs import DENSE
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.grid import Focus, Grid, Layout
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.errors import indices, plural, reject
from orbweb.filters import Filter, heat
from orbweb.grids.budget import LOOSE
from orbweb.grids.sparse import SparseGrid, SparseGrids, even_stencil

if TYPE_CHECKING:
    from pandas import DataFrame

# In a grid's own scales: a kernel that reaches a node's neighbours, and one that takes in some fifty on a lattice.
LINK, AROUND = 5.0, 9.0
MERGING = 13.0  # in the same scales: the least at which typical nodes are merged at all
SLACK = 1.15  # by which the pairs on a smooth ridge may pass what its neighbourhood predicts
DEVIATIONS, CHANCE = 4.0, 0.02  # of the pairs that share a node, and of so high a count at any node


def square_matrix(matrix: Any, name: str) -> Sparse:
    """A copy of a dense or sparse matrix, checked to be square, finite and symmetric."""
    try:
        result = sparse.csr_array(
            matrix if sparse.issparse(matrix) else np.asarray(matrix, float), dtype=float, copy=True
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a square matrix of numbers ({error})") from None
    if result.ndim != 2 or result.shape[0] != result.shape[1] or not result.shape[0]:
        raise ValueError(f"{name} must be a square matrix, got shape {result.shape}")
    result.sum_duplicates()
    reject(rows_with(result, ~np.isfinite(result.data)), f"{name} must not be NaN or infinite")
    skew = result - result.T
    if skew.nnz:
        bad = rows_with(skew, np.abs(skew.data) > 1e-9 * np.abs(result.data).max())
        reject(bad, f"{name} must be symmetric", advice="To ignore direction, pass (A + A.T) / 2")
        result = sparse.csr_array(result - skew / 2)
    return result


def rows_with(matrix: Sparse, entries: Array) -> Array:
    """Which rows hold any of the marked entries."""
    return np.diff(np.append(0, np.cumsum(entries))[matrix.indptr]) > 0


def off_diagonal(matrix: Sparse) -> Sparse:
    result = sparse.csr_array(matrix - sparse.diags_array(matrix.diagonal())) if matrix.diagonal().any() else matrix
    result.eliminate_zeros()
    return result


class NodeGrid(SparseGrid):
    def __init__(self, links: Sparse, weights: Array) -> None:
        self.links = links
        self.weights = weights
        degree = np.asarray(abs(links).sum(axis=1)).ravel()
        # At this bandwidth a typical node keeps nine tenths of its own mass.
        self.scale = 0.45 * float(np.sqrt(np.median(weights[degree > 0] / degree[degree > 0]))) if links.nnz else 1.0

    @property
    def points(self) -> Array:  # type: ignore[override]
        return np.arange(len(self.weights))[:, None]

    def stencil(self, points: Array) -> Sparse:
        return even_stencil(points, np.ones(len(points)), len(self.weights))

    def record(self, values: Array) -> Entries:
        return {"layout": "nodes", "values": values}


class NodeGrids(SparseGrids):
    """There is only the one."""

    def __init__(self, grid: NodeGrid, name: str) -> None:
        self.grid = grid
        self.name = name
        self.widest = grid.scale
        self.most = len(grid.weights)
        self.cost = 1.0 if self.most <= DENSE else SparseGrids.cost

    def count(self, scale: float) -> float:
        return self.most

    def make(self, scale: float) -> NodeGrid:
        return self.grid

    def finest_for(self, focus: Focus) -> float:
        """About a link's length, unless the nodes' counts differ from their neighbours' by more than chance."""
        from scipy.special import gammainc

        grid = self.grid
        events = grid.spread(focus.points, focus.counts[:, None])
        counts = events[:, 0] * grid.weights
        held = counts > 0
        around = grid.apply(heat(AROUND * grid.scale), events, LOOSE)[held, 0] * grid.weights[held]
        counts, around = counts[held], np.maximum(around, LOOSE * counts[held])
        pairs, by_chance = counts @ (counts - 1), counts @ around
        uneven = pairs > SLACK * by_chance + DEVIATIONS * np.sqrt(2 * by_chance)
        peaked = gammainc(counts, around).min() < CHANCE / len(counts)
        return focus.finest if uneven or peaked else max(LINK * grid.scale, focus.finest)

    def graded(self, focus: Focus, nodes: float) -> Grid:
        """Nodes are merged evenly as far as the budget allows, or chance pairs would shape the grid."""
        widest = self.grid.scale * max(AROUND * np.sqrt(self.most / nodes), MERGING)
        return self.grid.thinned(focus, nodes, widest)

    def restore(self, record: Record) -> tuple[Layout, Array]:
        record.choice("layout", {"nodes": None})
        return self.grid, record.array("values", (self.most,))


class Discrete(Space):
    """Conductances `links`, a symmetric sparse matrix, join nodes that have a `mass` each."""

    coordinates = None
    positions: Array | None = None  # where to draw the nodes

    def __init__(self, links: Sparse, mass: Array) -> None:
        self.grid = NodeGrid(links, mass)
        self.volume = float(mass.sum())

    def record(self) -> Entries:
        return {"links": self.grid.links, "mass": self.grid.weights}

    def restored_points(self, record: Record, key: str) -> Array:
        super().restored_points(record, key)
        return record.indices(key, (None, 1), self.size)

    @classmethod
    def _restored(cls, record: Record) -> Self:
        mass = record.array("mass", (None,))
        record.require(len(mass) and mass.min() > 0, "mass", "positive")
        space = object.__new__(cls)
        Discrete.__init__(space, square_matrix(record.matrix("links", mass.shape * 2), "'links'"), mass)
        return space

    @property
    def size(self) -> int:
        return len(self.grid.weights)

    def check(self, points: Any) -> Array:
        return indices(points, "points", self.size)

    def export(self, points: Array) -> Any:
        return points[:, 0]

    @cached_property
    def edge_lengths(self) -> Sparse:
        links, mass = self.grid.links.tocoo(), self.grid.weights
        length = np.sqrt((mass[links.row] + mass[links.col]) / 2 / np.abs(links.data))
        return sparse.csr_array((length, (links.row, links.col)), links.shape)

    def between(self, a: Array, b: Array) -> Array:
        sources, place = np.unique(a, return_inverse=True)
        parts = [
            csgraph.dijkstra(self.edge_lengths, indices=sources[r])[:, b[:, 0]]
            for r in blocks(len(sources), 1e7 / self.size)
        ]
        return np.vstack(parts)[place.ravel()]

    @cached_property
    def _main(self) -> Array:
        """The nodes of the largest component."""
        component = self.grid.laplacian.component
        return np.flatnonzero(component == np.bincount(component).argmax())

    @cached_property
    def diameter(self) -> float:
        far = self._main[0]
        for _ in range(2):
            reach = csgraph.dijkstra(self.edge_lengths, indices=far)[self._main]
            far = self._main[reach.argmax()]
        return float(reach.max()) or 1.0

    def scales(self) -> tuple[float, float]:
        return self.grid.scale / 2, max(self.diameter / 2, 4 * self.grid.scale)

    def islands(self, points: Array) -> tuple[Array, Array]:
        piece = self.grid.laplacian.component
        return piece[points[:, 0]], np.bincount(piece, self.grid.weights)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return Gridded.smoothing(self.grid.rough(g.scale) if rough else self.grid, summary, g)

    @cached_property
    def grids(self) -> NodeGrids:
        return NodeGrids(self.grid, repr(self))

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        return self.grid.points, self.grid.weights

    def cells(self, field: Field, resolution: float | None) -> Cells:
        if resolution is not None:
            raise ValueError(f"the cells of {self!r} are its nodes, so it takes no resolution")
        return NodeCells(self)

    def frame(self) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(index=pd.RangeIndex(self.size, name="node"))

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        return choose(field(self.grid.points) * self.grid.weights, n, rng)[:, None]

    def draw_reference(self, n: int, rng: Random) -> Array:
        return choose(self.grid.weights, n, rng)[:, None]

    def notes(self) -> list[str]:
        count = self.grid.laplacian.component.max() + 1
        return [f"{count:,} {plural('component', count)}"]


class NodeCells(Cells):
    def __init__(self, space: Discrete) -> None:
        self.space = space
        self.size = space.grid.weights

    def mass(self, field: Field) -> Array:
        return field(self.centres()) * self.size

    def centres(self) -> Array:
        return self.space.grid.points

    def count(self, points: Array, weights: Array) -> Array:
        return np.bincount(points[:, 0], weights, len(self.size))

    def frame(self) -> "DataFrame":
        return self.space.frame()
