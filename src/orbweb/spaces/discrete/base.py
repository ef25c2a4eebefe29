"""A finite set of nodes with masses and conductances."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from orbweb.arrays import Array, Random, Sparse, blocks, choose, half_octaves
from orbweb.calculus.eigenpairs import DENSE
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.space import Cells, Space
from orbweb.errors import indices, plural, reject
from orbweb.filters import Filter
from orbweb.grids.sparse import SparseGrid, even_stencil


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
    gap = 0.0

    def __init__(self, links: Sparse, weights: Array) -> None:
        self.links, self.weights = links, weights
        degree = np.asarray(abs(links).sum(axis=1)).ravel()
        # At this bandwidth a typical node keeps nine tenths of its own mass.
        self.scale = 0.45 * float(np.sqrt(np.median(weights[degree > 0] / degree[degree > 0]))) if links.nnz else 1.0

    @property
    def points(self) -> Array:  # type: ignore[override]
        return np.arange(len(self.weights))[:, None]

    def stencil(self, points: Array) -> Sparse:
        return even_stencil(points, np.ones(len(points)), len(self.weights))


class Discrete(Space):
    repeats_are_counts = stepwise = mergeable = True
    positions: Array | None = None  # where to draw the nodes

    def __init__(self, links: Sparse, mass: Array) -> None:
        self.grid, self.volume = NodeGrid(links, mass), float(mass.sum())

    @property
    def size(self) -> int:
        return len(self.grid.weights)

    @property
    def effort(self) -> float:  # type: ignore[override]
        return 1.0 if self.size <= DENSE else 7.0

    def check(self, points: Any) -> Array:
        return indices(points, "points", self.size)

    def export(self, points: Array) -> Any:
        return points[:, 0]

    @cached_property
    def _lengths(self) -> Sparse:
        links, mass = self.grid.links.tocoo(), self.grid.weights
        length = np.sqrt((mass[links.row] + mass[links.col]) / 2 / np.abs(links.data))
        return sparse.csr_array((length, (links.row, links.col)), links.shape)

    def between(self, a: Array, b: Array) -> Array:
        sources, place = np.unique(a, return_inverse=True)
        parts = [
            csgraph.dijkstra(self._lengths, indices=sources[r])[:, b[:, 0]]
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
            reach = csgraph.dijkstra(self._lengths, indices=far)[self._main]
            far = self._main[reach.argmax()]
        return float(reach.max()) or 1.0

    def scales(self) -> tuple[float, float]:
        return self.grid.scale / 2, max(self.diameter / 2, 4 * self.grid.scale)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return Gridded.smoothing(self.grid.rough(g.scale) if rough else self.grid, summary, g)

    def summarise(self, summary: Summary, finest: float) -> Summary:
        return summary.merged()

    def bin(self, points: Array, size: float) -> Array:
        return points

    def node_count(self, scale: float) -> float:
        return self.size

    @property
    def most_nodes(self) -> int:
        return self.size

    def _nodes(self, scale: float) -> NodeGrid:
        return self.grid

    def cells(self, field: Field, resolution: float | None) -> Cells:
        if resolution is not None:
            raise ValueError(f"the cells of {self!r} are its nodes, so it takes no resolution")
        return NodeCells(self)

    def frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(index=pd.RangeIndex(self.size, name="node"))

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        return choose(field(self.grid.points) * self.grid.weights, n, rng)[:, None]

    def draw_reference(self, n: int, rng: Random) -> Array:
        return choose(self.grid.weights, n, rng)[:, None]

    def tiles(self, radius: float) -> float:
        return self.size

    def probes(self, rng: Random) -> Summary:
        return Summary(self.grid.points, self.grid.weights)

    def radii(self, probes: Summary) -> Array:
        """Whole numbers of a typical edge."""
        edge = float(np.median(self._lengths.data)) if self._lengths.nnz else 1.0
        steps = np.unique(np.floor(half_octaves(1, 2 * self.diameter / edge) + 1e-9))
        return edge * np.union1d(steps, np.concatenate([2 * steps[steps < 6], [3, 4]]))

    def notes(self) -> list[str]:
        count = self.grid.laplacian.component.max() + 1
        return [f"{count:,} {plural('component', count)}"]


class NodeCells(Cells):
    def __init__(self, space: Discrete) -> None:
        self.space, self.size = space, space.grid.weights

    def mass(self, field: Field) -> Array:
        return field(self.centres()) * self.size

    def centres(self) -> Array:
        return self.space.grid.points

    def frame(self) -> Any:
        return self.space.frame()
