"""Linear finite elements on triangles, in the plane or in space."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from orbweb.arrays import Array, Random, Sparse, blocks, choose
from orbweb.core.records import Entries
from orbweb.grids.sparse import SparseGrid, even_stencil
from orbweb.grids.tiling import Tiling

if TYPE_CHECKING:
    from orbweb.calculus.nearest import Nearest

OBTUSE = -0.5  # the weight of an edge that faces two angles of 117°
MOST_FLIPPED = 1_000_000  # faces; flipping to Delaunay takes about 2 kB for each


class Triangulation(SparseGrid):
    width = 3

    def __init__(self, points: Array, faces: Array) -> None:
        self.points = points
        self.faces = faces

    def record(self, values: Array) -> Entries:
        return {"layout": "triangles", "points": self.points, "faces": self.faces, "values": values}

    def same_as(self, other: Triangulation) -> bool:
        return np.array_equal(self.faces, other.faces) and np.array_equal(self.points, other.points)

    @cached_property
    def _squares(self) -> Array:
        """The squared length of the side opposite each corner."""
        sides = (self.points[self.faces[:, i - 1]] - self.points[self.faces[:, i - 2]] for i in range(3))
        return np.column_stack([np.einsum("ij,ij->i", side, side) for side in sides])

    @cached_property
    def areas(self) -> Array:
        u, v = (self.points[self.faces[:, i]] - self.points[self.faces[:, 0]] for i in (1, 2))
        if u.shape[1] == 2:
            return np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]) / 2
        return np.linalg.norm(np.cross(u, v), axis=1) / 2

    @cached_property
    def sides(self) -> Array:
        """The mean length of each face's sides."""
        return np.sqrt(self._squares).mean(axis=1)

    @cached_property
    def spacing(self) -> float:
        """The length of an edge near a typical point."""
        return float(self.sides @ self.areas / self.areas.sum())

    @property
    def scale(self) -> float:  # type: ignore[override]
        return 2 * self.spacing

    @property
    def longest_side(self) -> float:
        return float(np.sqrt(self._squares.max()))

    @cached_property
    def thinnest(self) -> float:
        """The least ratio of a face's height to its longest side."""
        return float((2 * self.areas / np.maximum(self._squares.max(axis=1), 1e-300)).min())

    @cached_property
    def component(self) -> Array:
        """The connected piece that each vertex lies in."""
        sides = self.faces[:, :2].ravel(), self.faces[:, 1:].ravel()
        joined = sparse.coo_array((np.ones(len(sides[0]), bool), sides), (len(self.points),) * 2)
        return csgraph.connected_components(joined, directed=False)[1]

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        mass = np.bincount(self.faces.ravel(), np.repeat(self.areas, 3), len(self.points)) / 3
        return np.maximum(mass, 1e-9 * mass.mean())

    @cached_property
    def links(self) -> Sparse:  # type: ignore[override]
        """Cotangent weights. Where some would be far below zero, those of the intrinsic Delaunay triangulation."""
        sides = np.sqrt(self._squares)
        slack = (sides.sum(axis=1) - 2 * sides.max(axis=1)).min()
        lengthening = max(1e-6 * self.spacing - slack, 0)  # Sharp and Crane's cure for faces with no area
        sides += lengthening
        around = sides.sum(axis=1, keepdims=True) / 2
        areas = np.sqrt(around * (around - sides).prod(axis=1, keepdims=True))
        half = (np.square(sides).sum(axis=1, keepdims=True) - 2 * np.square(sides)) / (8 * areas)
        ends = np.roll(self.faces, 1, axis=1).ravel(), np.roll(self.faces, 2, axis=1).ravel()
        links = sparse.csr_array((half.ravel(), ends), (len(self.points),) * 2)
        links = links + links.T
        sound = links.data.min() > OBTUSE or self.points.shape[1] == 2  # a planar mesh is made Delaunay
        if sound and not lengthening or len(self.faces) > MOST_FLIPPED:
            return links
        import robust_laplacian

        xyz = np.pad(self.points - self.points.mean(axis=0), ((0, 0), (0, 3 - self.points.shape[1])))
        stiffness = robust_laplacian.mesh_laplacian(xyz / self.spacing, self.faces)[0]
        links = sparse.csr_array(sparse.diags_array(stiffness.diagonal()) - stiffness)
        links.eliminate_zeros()
        return links

    @cached_property
    def nearest(self) -> "Nearest":
        from orbweb.calculus.nearest import Nearest

        return Nearest(self.points[self.faces])

    def stencil(self, points: Array) -> Sparse:
        face, weights, _ = self.nearest.query(points)
        return even_stencil(self.faces[face], weights, len(self.points))

    def place(self, face: Array, weights: Array) -> Array:
        return np.einsum("ij,ijk->ik", weights, self.points[self.faces[face]])

    def settled(self, points: Array) -> Array:
        """Points on these triangles, as points of the surface."""
        return points

    @cached_property
    def centres(self) -> Array:
        return self.points[self.faces].mean(axis=1)

    def draw(self, values: Array, n: int, rng: Random) -> Array:
        """Points from the density with these values at the vertices: a mixture of one tent for each corner."""
        face, corner = np.divmod(choose((values[self.faces] * self.areas[:, None]).ravel(), n, rng), 3)
        weights = rng.exponential(size=(n, 3))
        weights[np.arange(n), corner] += rng.exponential(size=n)
        return self.settled(self.place(face, weights / weights.sum(axis=1, keepdims=True)))

    @cached_property
    def _edges(self) -> tuple[Array, Array]:
        """The distinct edges, and the one opposite each corner of each face."""
        a, b, size = np.roll(self.faces, 1, axis=1), np.roll(self.faces, 2, axis=1), len(self.points)
        keys, edge = np.unique(np.minimum(a, b).astype(np.int64) * size + np.maximum(a, b), return_inverse=True)
        return np.column_stack(np.divmod(keys, size)), edge.reshape(-1, 3)

    def subdivided(self) -> Triangulation:
        """Each face cut in four, at the midpoints of its sides."""
        ends, edge = self._edges
        corners = np.hstack([self.faces, edge + len(self.points)])
        faces = corners[:, [0, 5, 4, 5, 1, 3, 4, 3, 2, 3, 4, 5]].reshape(-1, 3)
        return Triangulation(np.vstack([self.points, self.points[ends].mean(axis=1)]), faces)

    @cached_property
    def _waypoints(self) -> tuple[Array, Array, Sparse]:
        """The vertices and some points on each edge; those of each face; and the straight steps between them."""
        ends, edge = self._edges
        count = 3 if len(self.faces) < 50_000 else 2 if len(self.faces) < 300_000 else 1
        share = (np.arange(1, count + 1) / (count + 1))[:, None]
        inner = self.points[ends[:, :1]] * (1 - share) + self.points[ends[:, 1:]] * share
        points = np.vstack([self.points, inner.reshape(-1, self.points.shape[1])])
        own = np.hstack(
            [self.faces, (len(self.points) + edge[..., None] * count + np.arange(count)).reshape(len(edge), -1)]
        )
        a, b = (own[:, corner].ravel() for corner in np.triu_indices(own.shape[1], 1))
        steps = sparse.csr_array(
            (np.ones(len(a), bool), (np.minimum(a, b), np.maximum(a, b))), (len(points),) * 2
        ).tocoo()
        length = np.linalg.norm(points[steps.row] - points[steps.col], axis=1) + 1e-300
        half = sparse.csr_array((length, (steps.row, steps.col)), steps.shape)
        return points, own, half + half.T

    def between(self, a: Array, b: Array) -> Array:
        """Shortest paths through the waypoints, which are about 1% longer than the true ones."""
        points, own, steps = self._waypoints
        size, (face_a, face_b) = len(points), (self.nearest.query(x)[0] for x in (a, b))
        last = np.linalg.norm(points[own[face_b]] - b[:, None], axis=2)
        result = np.empty((len(a), len(b)))
        for rows in blocks(len(a), 1e7 / (size + len(b))):
            first = np.linalg.norm(points[own[face_a[rows]]] - a[rows, None], axis=2) + 1e-300
            graph = sparse.vstack([steps, even_stencil(own[face_a[rows]], first, size)], format="csr")
            graph.resize(size + len(first), size + len(first))
            reach = csgraph.dijkstra(graph, indices=size + np.arange(len(first)))
            for row, found in zip(range(rows.start, rows.stop), reach, strict=True):
                result[row] = (found[own[face_b]] + last).min(axis=1)
                same = face_b == face_a[row]
                result[row, same] = np.linalg.norm(b[same] - a[row], axis=1)
        return result


class Sketch(Triangulation):
    """It follows the border of an `exact` triangulation only as closely as some scale needs."""

    def __init__(self, points: Array, faces: Array, exact: Triangulation) -> None:
        super().__init__(points, faces)
        self.exact = exact

    def settled(self, points: Array) -> Array:
        return self.exact.place(*self.exact.nearest.query(points)[:2])


class Triangles(Tiling):
    """The faces of a triangulation, as tiles."""

    def __init__(self, mesh: Triangulation) -> None:
        self.mesh = mesh
        self.vertices = mesh.faces
        self.corners = mesh.points[mesh.faces]
        self.volumes = mesh.areas

    def locate(self, points: Array) -> tuple[Array, Array]:
        face, shares, _ = self.mesh.nearest.query(points)
        return face, shares

    def place(self, tile: Array, coordinates: Array) -> Array:
        return self.mesh.settled(coordinates)

    def record(self) -> Entries:
        return {"points": self.mesh.points, "faces": self.mesh.faces}
