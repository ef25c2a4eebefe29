"""The `Graph` space."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, Sparse
from orbweb.core.records import Entries, Record
from orbweb.errors import numbers, positive, reject
from orbweb.spaces.discrete.base import Discrete, off_diagonal, rows_with, square_matrix

if TYPE_CHECKING:
    import networkx
    from pandas import DataFrame


class Graph(Discrete):
    """An undirected graph, with L = D − A. Densities are per vertex.

    A weight is a strength of connection: an edge of weight w has length 1/√w. Self-loops have no effect.

    Args:
        adjacency: A symmetric matrix, dense or sparse.
        dim: The dimension. By default, the fitted growth exponent of the graph's balls.
        labels: A name for each vertex. Points are then names instead of numbers.
        positions: `(n, 2)` coordinates at which to draw the vertices.

    Examples:
        >>> import orbweb as ow
        >>> path = ow.Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]], labels=["a", "b", "c"])
        >>> ow.estimate(path, ["a"], ow.Heat(1)).pdf(["a", "b", "c"]).round(2)
        array([0.67, 0.26, 0.07])
    """

    unit = "edge"

    def __init__(
        self,
        adjacency: ArrayLike | Sparse,
        dim: float | None = None,
        *,
        labels: Sequence[Hashable] | None = None,
        positions: ArrayLike | None = None,
    ) -> None:
        if hasattr(adjacency, "nodes"):
            raise ValueError("Graph takes a matrix. For a NetworkX graph, use Graph.from_networkx")
        links = off_diagonal(square_matrix(adjacency, "the adjacency"))
        advice = "If this is a Laplacian, use Operator; otherwise take absolute values or drop those edges"
        reject(rows_with(links, links.data < 0), "weights must not be negative", advice=advice)
        super().__init__(links, np.ones(links.shape[0]))
        if dim is not None:
            positive(dim, "dim")
        self.given_dim = dim
        self.labels = None if labels is None else list(labels)
        if self.labels is not None and not len(self.labels) == len(self._numbers) == self.size:
            raise ValueError(f"labels must be {self.size} distinct names, one for each vertex")
        self.positions = None if positions is None else numbers(positions, "positions", 2).copy()
        if self.positions is not None and len(self.positions) != self.size:
            raise ValueError(f"positions has {len(self.positions)} rows for {self.size} vertices")

    @classmethod
    def from_networkx(cls, g: "networkx.Graph", weight: str | None = None, *, dim: float | None = None) -> Self:
        """Points are then node labels. `weight` names the edge attribute to use; parallel edges add up.

        Examples:
            >>> import networkx as nx
            >>> import orbweb as ow
            >>> ow.Graph.from_networkx(nx.karate_club_graph())
            Graph(34 vertices, 78 edges)
        """
        import networkx as nx

        if not len(g):
            raise ValueError("the graph has no nodes")
        if g.is_directed():
            raise ValueError("the graph is directed. To ignore direction, pass g.to_undirected()")
        if weight is not None and g.size() and all(w is None for *_, w in g.edges(data=weight)):
            raise ValueError(f"no edge has the attribute {weight!r}")
        places = [data.get("pos", (data.get("x"), data.get("y"))) for _, data in g.nodes(data=True)]
        drawn = all(np.shape(place) == (2,) and place[0] is not None for place in places)
        adjacency = nx.to_scipy_sparse_array(g, weight=weight, dtype=float)
        return cls(adjacency, dim, labels=list(g), positions=places if drawn else None)

    def record(self) -> Entries:
        return {"links": self.grid.links, "dim": self.given_dim, "labels": self.labels, "positions": self.positions}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(
            record.matrix("links", (None, None)),
            record.optional(record.positive, "dim"),
            labels=record.optional(record.value, "labels", list),
            positions=record.optional(record.array, "positions", (None, 2)),
        )

    @property
    def measure(self) -> str:
        return "vertex"

    @cached_property
    def dim(self) -> float:  # type: ignore[override]
        if self.given_dim is not None:
            return self.given_dim
        centres = np.random.default_rng(0).choice(self._main, min(len(self._main), 16 if self.size < 1e5 else 4), False)
        if len(self._main) < 3:
            return 1.0
        reach = np.sort(self.between(centres[:, None], self._main[:, None]), axis=1)
        edge = float(np.median(self.edge_lengths.data))
        # Fit on balls well short of the whole graph. Half an edge is added, as each vertex holds that much.
        largest = max(np.median(reach[:, len(self._main) // 8]), 2 * edge)
        radii = edge * np.unique(np.rint(np.geomspace(max(1, largest / edge / 6), largest / edge, 12)))
        volume = np.median([np.searchsorted(row, radii * (1 + 1e-9)) for row in reach], axis=0)
        return max(1.0, float(np.polyfit(np.log(radii + edge / 2), np.log(volume), 1)[0]))

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {label: number for number, label in enumerate(self.labels or [])}

    def check(self, points: Any) -> Array:
        if self.labels is None:
            return super().check(points)
        if isinstance(points, str) or not np.iterable(points):
            points = [points]
        names = points.tolist() if hasattr(points, "tolist") else list(points)
        found = np.array([self._numbers.get(tuple(n) if isinstance(n, list) else n, -1) for n in names], np.int64)
        if (found < 0).any():
            reject(found < 0, "these are not nodes of the graph", list(map(repr, names)))
        return found[:, None]

    @cached_property
    def _names(self) -> Array:
        assert self.labels is not None
        if all(type(label) is int for label in self.labels):
            return np.array(self.labels)
        return np.fromiter(self.labels, object, self.size)

    def export(self, points: Array) -> Array:
        return points[:, 0] if self.labels is None else self._names[points[:, 0]]

    def frame(self) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(index=pd.Index(self.export(self.grid.points), name="vertex", tupleize_cols=False))

    def __repr__(self) -> str:
        return f"Graph({self.size:,} vertices, {self.grid.links.nnz // 2:,} edges)"
