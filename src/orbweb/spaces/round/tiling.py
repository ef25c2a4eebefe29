"""A sphere of two or three dimensions as the faces of a polytope, which a group of symmetries maps to each other."""

import itertools
import math

import numpy as np

from orbweb.arrays import Array, distinct, product, unique
from orbweb.grids.tiling import Cover
from orbweb.spaces.round.chart import RoundChart

DIGITS = 7  # to which two unit vectors agree if they are the same vertex
FEWEST_PARTS = {2: 3, 3: 1}  # of a chamber's edge, so that flat tiles have about the right measure
MOST_PARTS = 8
POLYGON = 12  # sides: the turns of a hexagonal crystal are twelfths of a great circle of quaternions


class RoundTiling(Cover):
    """Its `points` are unit vectors. A tile stands for its shadow on the sphere, cast from the centre."""

    def __init__(self, chart: RoundChart, points: Array, simplices: Array, nodes: Array) -> None:
        self.chart = chart
        super().__init__(points, simplices, nodes)
        self._heights = np.abs(np.linalg.det(self.corners)) / (math.factorial(chart.dim) * self.volumes)

    @classmethod
    def of(cls, chart: RoundChart) -> RoundTiling:
        """The coarsest subdivision of a symmetric tiling in whose quotient an edge is known by its ends."""
        from orbweb.calculus.simplices import subdivision

        group = chart.full_group
        chambers = _cube() if chart.dim == 2 else _octaplex()
        if not _symmetric(chambers.sum(axis=1), group):
            chambers = _polygons()
        for parts in range(FEWEST_PARTS[chart.dim], MOST_PARTS + 1):
            corners = _unit((subdivision(chart.dim, parts) @ chambers[:, None]).reshape(-1, chart.dim + 1))
            first, vertex = distinct(_rounded(corners))
            points = corners[first]
            simplices = vertex.reshape(-1, chart.dim + 1)
            nodes = distinct(_rounded(chart.canonical(points)))[1]
            if _edges(nodes[simplices]) * len(group) == _edges(simplices):
                break
        return cls(chart, points, simplices, nodes)

    def flattened(self, points: Array) -> Array:
        return points * self.chart.radius

    def rays(self, points: Array) -> Array:
        return points

    def locate(self, points: Array) -> tuple[Array, Array]:
        return super().locate(self.chart.canonical(points))  # which keeps the walks short

    def place(self, tile: Array, coordinates: Array) -> Array:
        return _unit(coordinates)

    def bent(self, corners: Array) -> Array:
        return _unit(corners) * self.chart.radius

    def jacobian(self, tile: Array, coordinates: Array) -> Array:
        square = np.einsum("...i,...i->...", coordinates, coordinates)
        return self._heights[tile, None] * self.chart.radius**self.dim / np.sqrt(square) ** (self.dim + 1)


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]


def _rounded(vectors: Array) -> Array:
    return np.round(vectors, DIGITS) + 0.0


def _edges(simplices: Array) -> int:
    i, j = np.tril_indices(simplices.shape[1], -1)
    low, high = np.sort([simplices[:, i], simplices[:, j]], axis=0)
    return len(unique(low * (simplices.max() + 1) + high))


def _symmetric(centres: Array, group: Array) -> bool:
    return len(distinct(_rounded(np.concatenate(centres @ group)))[0]) == len(centres)


def _signed_permutations(chamber: Array) -> Array:
    axes = chamber.shape[-1]
    permuted = np.stack([chamber[..., list(order)] for order in itertools.permutations(range(axes))])
    signs = product([np.array([1.0, -1.0])] * axes)
    return _unit((permuted.reshape(-1, 1, axes, axes) * signs[:, None]).reshape(-1, axes, axes))


def _cube() -> Array:
    """The 48 mirror chambers of a cube."""
    return _signed_permutations(np.tril(np.ones((3, 3))))


def _octaplex() -> Array:
    """The 1,152 mirror chambers of the 24-cell, which the rotations of a cube and their subgroups keep."""
    chamber = np.array([[1.0, 1, 0, 0], [2, 1, 1, 0], [3, 1, 1, 1], [1, 0, 0, 0]])
    mirror = np.eye(4) - np.outer([1, -1, -1, -1], [1, -1, -1, -1]) / 2
    once = chamber @ mirror
    return _signed_permutations(np.array([chamber, once, once * [1, 1, 1, -1] @ mirror]))


def _polygons() -> Array:
    """Each side of one great polygon joined to each of another. Trigonal and hexagonal symmetries keep these."""
    angle = 2 * np.pi / POLYGON * np.arange(POLYGON + 1)
    first = np.pad(np.column_stack([np.cos(angle), np.sin(angle)]), ((0, 0), (0, 2)))
    second = np.roll(first, 2, axis=1)
    i, j = product([np.arange(POLYGON)] * 2).T
    return np.stack([first[i], second[j], first[i + 1], second[j + 1]], axis=1)
