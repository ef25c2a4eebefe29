"""Linear finite elements on a tiling that has been bisected where the events are."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Random, Sparse, choose, unique
from orbweb.core.grid import Elements, Focus
from orbweb.core.records import Entries, Record
from orbweb.grids.sparse import CLUSTER, OVERRUN, MergedGrid, SparseGrid, crowd_for, even_stencil
from orbweb.grids.tiling import Tiling

RINGS = {1: 3, 2: 1, 3: 0}  # by dimension; with the star and the cuts that conformity adds, sizes double over 3 nodes
SIMPLICES = {1: 1, 2: 2, 3: 6}  # for each node
HOPELESS = 3  # budgets, at which an attempt is given up
FEWEST_CLUSTERS = 100  # a cluster with this share of the events is always resolved, whatever the budget
SLACK = 1.15  # an edge may be this much longer than a scale calls for, so that rounding never decides
STIFF = 0.2  # of a level's scale; with nodes finer than this, undoing cuts is not enough to make filters cheap
POINTS_PER_CELL = 256  # that stand for a field within one cell, which gets its mass within about 1%
FEWEST_POINTS, MOST_POINTS = 2e5, 2e6  # of those, in all; a cell may be far thinner in one direction than its width


class Leaves(NamedTuple):
    """The final simplices. For each vertex, the ends and the length of the edge that it cut, if it cut one."""

    corners: Array
    vertices: Array
    tile: Array
    share: Array
    parents: Array
    born: Array


class Bisected(Elements):
    def __init__(self, tiling: Tiling, cuts: Array, scale: float) -> None:
        self.tiling = tiling
        self.cuts = cuts
        self.scale = scale
        self.dim = tiling.dim
        self.width = tiling.dim + 1
        self.count = int(max(tiling.vertices.max(), cuts[:, 3].max(initial=0))) + 1

    def record(self, values: Array) -> Entries:
        return {"layout": "bisected", "scale": self.scale, **self.tiling.record(), "cuts": self.cuts, "values": values}

    @classmethod
    def restore(cls, tiling: Tiling, record: Record) -> tuple[Bisected, Array]:
        values = record.array("values", (None,))
        tiles = len(tiling.vertices)
        cuts = record.indices("cuts", (None, 4), np.iinfo(np.int32).max).astype(np.int32)
        simplex, i, j, _ = cuts.T
        in_turn = (simplex < tiles + 2 * np.arange(len(cuts))).all() and len(unique(simplex)) == len(cuts)
        record.require(in_turn, "cuts", "of simplices that earlier cuts made, each once")
        record.require(((i != j) & (np.maximum(i, j) <= tiling.dim)).all(), "cuts", "between two corners")
        layout = cls(tiling, cuts, record.positive("scale"))
        record.require(layout.count == len(values), "values", "one for each vertex")
        return layout, values

    @cached_property
    def _cut_of(self) -> Array:
        found = np.full(len(self.tiling.vertices) + 2 * len(self.cuts), -1, np.int32)
        found[self.cuts[:, 0]] = np.arange(len(self.cuts))
        return found

    def covers(self, points: Array) -> Array:
        return self.tiling.covers(points)

    def stencil(self, points: Array) -> Sparse:
        return self.stencil_in(*self.tiling.locate(points))

    def stencil_in(self, tile: Array, shares: Array) -> Sparse:
        """From barycentric coordinates in the tiles, which it overwrites."""
        from orbweb.calculus.bisection import descend

        vertices = self.tiling.vertices.take(tile, axis=0).astype(np.int32)
        shares = np.ascontiguousarray(shares)
        descend(self.cuts, self._cut_of, len(self.tiling.vertices), tile.astype(np.int64), vertices, shares)
        return even_stencil(vertices, shares, self.count)

    @cached_property
    def leaves(self) -> Leaves:
        from orbweb.calculus.bisection import replay

        corners = np.ascontiguousarray(self.tiling.corners, float)
        return Leaves(*replay(corners, np.ascontiguousarray(self.tiling.vertices, np.int64), self.cuts, self.count))

    @cached_property
    def _volumes(self) -> Array:
        """Of the flat simplices."""
        return self.tiling.volumes[self.leaves.tile] * self.leaves.share

    @property
    def _rule(self) -> Array:
        """Barycentric points whose mean is exact for quadratics."""
        lesser = (1 - (self.dim + 2) ** -0.5) / self.width
        return lesser + (1 - self.width * lesser) * np.eye(self.width)

    @cached_property
    def _tents(self) -> Array:
        """The integral of each corner's hat function over each simplex."""
        rule = self._rule
        density = self.tiling.jacobian(self.leaves.tile, rule @ self.leaves.corners)
        return np.broadcast_to(density, self.leaves.vertices.shape) @ rule * (self._volumes / self.width)[:, None]

    def _summed(self, values: Array) -> Array:
        return np.bincount(self.leaves.vertices.ravel(), values.ravel(), self.count)

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        mass = self._summed(self._tents)
        return np.maximum(mass, 1e-9 * self.scale**self.dim)  # a vertex may have only flat triangles

    @cached_property
    def _longest(self) -> Array:
        corners = self.leaves.corners
        edges = (corners[:, i] - corners[:, j] for i, j in zip(*np.tril_indices(self.width, -1), strict=True))
        return np.sqrt(np.max([np.einsum("ij,ij->i", edge, edge) for edge in edges], axis=0))

    @cached_property
    def sizes(self) -> Array:  # type: ignore[override]
        longest = self._summed(self._tents * self._longest[:, None]) / self.weights
        return np.maximum(2 * longest / self.dim**0.5, self.scale)

    def draw(self, values: Array, n: int, rng: Random) -> Array:
        leaves = self.leaves
        leaf, corner = np.divmod(choose((values[leaves.vertices] * self._tents).ravel(), n, rng), self.width)
        shares = rng.exponential(size=(n, self.width))
        shares[np.arange(n), corner] += rng.exponential(size=n)
        shares /= shares.sum(axis=1, keepdims=True)
        return self.tiling.place(leaves.tile[leaf], np.einsum("ij,ijk->ik", shares, leaves.corners[leaf]))

    def _midpoints(self, rows: Array, parts: int, values: Array) -> tuple[Array, Array]:
        """The centres of equal parts of some simplices, and the integral of the values over each part."""
        from orbweb.calculus.simplices import subdivision

        leaves = self.leaves
        shares = subdivision(self.dim, parts).mean(axis=1)
        coordinates = shares @ leaves.corners[rows]
        own = values[leaves.vertices[rows]]
        mass = own @ shares.T * self.tiling.jacobian(leaves.tile[rows], coordinates)
        mass *= (self._volumes[rows] / len(shares))[:, None]
        tile = np.repeat(leaves.tile[rows], len(shares))
        return self.tiling.place(tile, coordinates.reshape(len(tile), -1)), mass.ravel()

    def quadrature(self, points: float) -> tuple[Array, Array]:
        parts = max(int((points / len(self._volumes)) ** (1 / self.dim)), 1)
        return self._midpoints(np.arange(len(self._volumes)), parts, np.ones(self.count))

    def particles(self, values: Array, width: float) -> tuple[Array, Array]:
        rows = np.flatnonzero((values != 0)[self.leaves.vertices].any(axis=1))
        wanted = np.minimum(self._longest[rows] / width, 1) * POINTS_PER_CELL ** (1 / self.dim)
        mass = np.abs(values[self.leaves.vertices[rows]] * self._tents[rows]).sum(axis=1) + 1e-300
        wanted = np.maximum(wanted, (FEWEST_POINTS * mass / mass.sum()) ** (1 / self.dim))
        wanted *= min(MOST_POINTS / np.sum(wanted**self.dim), 1) ** (1 / self.dim)
        parts = 2 ** np.rint(np.log2(np.maximum(wanted, 1))).astype(int)
        found = [self._midpoints(rows[parts == own], own, values) for own in np.unique(parts)]
        return np.vstack([points for points, _ in found]), np.concatenate([mass for _, mass in found])


class BisectedGrid(Bisected, SparseGrid):  # type: ignore[override]
    headroom = 1.0

    @cached_property
    def links(self) -> Sparse:  # type: ignore[override]
        from orbweb.calculus.simplices import conductances

        corners = self.leaves.corners
        weight = np.atleast_2d(self.tiling.weight(self._rule @ corners)).mean(axis=1, keepdims=True)
        return conductances(self.tiling.bent(corners), self.leaves.vertices, self.count, weight)

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        place = np.zeros(self.count, int)
        place[self.leaves.vertices.ravel()] = np.arange(self.leaves.vertices.size)
        leaf, corner = np.divmod(place, self.width)
        return self.tiling.place(self.leaves.tile[leaf], self.leaves.corners[leaf, corner])

    @cached_property
    def labels(self) -> Array:
        from orbweb.calculus.bisection import lineage

        return lineage(self.leaves.parents, self.leaves.born)

    def coarsened(self, scale: float) -> tuple[MergedGrid, list[Sparse]] | None:
        history = History(self.leaves.parents, self.leaves.born, self.dim, self._shortest_tile)
        return history.undone(self, scale) if history.serves(scale) else super().coarsened(scale)

    @property
    def _shortest_tile(self) -> float:
        return float((self.tiling.volumes.min() * SIMPLICES[self.dim]) ** (1 / self.dim))


class History(NamedTuple):
    """How a grid's vertices were made, and the size of the smallest tile that they started from."""

    parents: Array
    born: Array
    dim: int
    shortest: float

    def serves(self, scale: float) -> bool:
        """Whether the tiles are wide enough that undoing cuts makes a grid for that scale."""
        return self.shortest > STIFF * scale

    def undone(self, grid: SparseGrid, scale: float) -> tuple[MergedGrid, list[Sparse]] | None:
        """The grid without the cuts that the scale does not need. Its functions are among the finer grid's."""
        from orbweb.calculus.aggregation import blur
        from orbweb.calculus.simplices import interpolation, pruned

        kept = self.born > SLACK * self.dim**0.5 * scale / 2
        if kept.all():
            return None
        lift = interpolation(self.parents, kept)
        links = pruned(-(sparse.csr_array(lift.T) @ (grid.laplacian.stiffness @ lift)))
        lifts = [blur(grid.links, grid.weights, ~kept, 0.5), lift]
        history = self._replace(parents=(np.cumsum(kept) - 1)[self.parents[kept]], born=self.born[kept])
        coarse = NestedGrid(grid, scale, lifts, links, lift.T @ grid.weights, np.flatnonzero(kept))
        coarse.history = history
        return coarse, lifts


class NestedGrid(MergedGrid):
    """A bisected grid with its finest cuts undone."""

    history: History

    def coarsened(self, scale: float) -> tuple[MergedGrid, list[Sparse]] | None:
        return self.history.undone(self, scale) if self.history.serves(scale) else super().coarsened(scale)


def bisected_grid(tiling: Tiling, focus: Focus, nodes: float) -> BisectedGrid:
    """With about that many nodes besides the tiling's own, and each with about equally many events."""
    from orbweb.calculus.bisection import Rule, bisect

    dim = tiling.dim
    tile, shares = tiling.locate(focus.points)
    events = np.column_stack([shares, focus.counts * shares.any(axis=1)])
    rule = Rule(
        crowd=crowd_for(focus, nodes, dim),
        cluster=CLUSTER,
        rings=RINGS[dim],
        shortest=SLACK * dim**0.5 * focus.finest / 2,
        aim=int(nodes),
        most=int(HOPELESS * SIMPLICES[dim] * nodes),
    )
    own = tiling.vertices.max() + 1
    while True:
        found = bisect(tiling.corners, tiling.vertices, tiling.volumes, tile, events, rule)
        excess = HOPELESS if found is None else (found[0][:, 3].max(initial=0) - own) / nodes
        # Around a few tight clusters, every scale takes its nodes whatever the rule.
        spent = rule.cluster >= focus.counts.sum() / FEWEST_CLUSTERS
        if found is not None and (excess <= OVERRUN or spent):
            cuts, edge = found
            return BisectedGrid(tiling, cuts, max(2 * edge / dim**0.5, focus.finest))
        if spent:
            rule = rule._replace(most=HOPELESS * rule.most)
        else:
            rule = rule._replace(crowd=rule.crowd * excess, cluster=rule.cluster * excess)


def refined(tiling: Tiling, spacing: float, most: int, around: Array | None = None) -> BisectedGrid | None:
    """With that spacing everywhere, or within a few nodes of some points. None if that takes over `most` nodes."""
    from orbweb.calculus.bisection import Rule, bisect

    dim = tiling.dim
    tile, shares = tiling.locate(tiling.place(np.zeros(1, int), tiling.corners[:1, 0]) if around is None else around)
    rule = Rule(
        crowd=0.5,
        cluster=0.5,
        rings=RINGS[dim] + 1,
        shortest=dim**0.5 * spacing,
        aim=2 * most if around is None else 0,
        most=SIMPLICES[dim] * most,
    )
    found = bisect(tiling.corners, tiling.vertices, tiling.volumes, tile, np.insert(shares, dim + 1, 1, axis=1), rule)
    return found and BisectedGrid(tiling, found[0], 2 * spacing)
