"""Tilings: a space as a few flat simplices, which bisection then refines."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, distinct
from orbweb.core.records import Entries, Record

MOST_DIMENSIONS = 3  # above, a graded mesh has dozens of simplices for each node, and thousands around one cluster


class Tiling(ABC):
    """Attributes:
    vertices: The numbers of each tile's vertices. Above one dimension, two vertices have at most one edge.
    corners: Where those lie, with shape (tiles, dim + 1, axes), in coordinates in which lengths are about true.
    """

    vertices: Array
    corners: Array

    @property
    def dim(self) -> int:
        return self.vertices.shape[1] - 1

    @abstractmethod
    def locate(self, points: Array) -> tuple[Array, Array]:
        """Each point's tile, and its barycentric coordinates there. Those are zero for a point that no tile covers."""

    @abstractmethod
    def place(self, tile: Array, coordinates: Array) -> Array:
        """Points of the space, from coordinates like those of `corners`."""

    @abstractmethod
    def record(self) -> Entries:
        """What a saved layout needs of it."""

    def covers(self, points: Array) -> Array:
        return np.ones(len(points), bool)

    def bent(self, corners: Array) -> Array:
        """Corners within the tiles, moved to where the lengths between them are true."""
        return corners

    def weight(self, coordinates: Array) -> Array | float:
        """The space's measure over the volume that its lengths give, at coordinates like those of `jacobian`."""
        return 1.0

    def jacobian(self, tile: Array, coordinates: Array) -> Array | float:
        """The space's measure over the tile's own, at coordinates with shape (len(tile), points, axes)."""
        return 1.0

    @cached_property
    def volumes(self) -> Array:
        from orbweb.calculus.simplices import volumes

        return volumes(self.corners)


class Cover(Tiling):
    """Simplices that fill a box or a sphere. Where that wraps or has a symmetry, several `points` are one of `nodes`.

    The tiles are the distinct rows of nodes, in lexical order. The corners of each are in the order of their nodes.
    """

    def __init__(self, points: Array, simplices: Array, nodes: Array) -> None:
        from orbweb.calculus.simplices import neighbours

        self.points = points
        self.nodes = nodes
        self.simplices = np.take_along_axis(simplices, np.argsort(nodes[simplices], axis=1), axis=1)
        first, self._tile = distinct(nodes[self.simplices])
        self.vertices = nodes[self.simplices[first]]
        self.corners = self.flattened(points)[self.simplices[first]]
        self._inverses = np.linalg.inv(self.rays(points)[self.simplices])
        self._across = neighbours(self.simplices)

    @abstractmethod
    def flattened(self, points: Array) -> Array:
        """The coordinates of vertices."""

    @abstractmethod
    def rays(self, points: Array) -> Array:
        """Homogeneous coordinates, in which each simplex is a cone."""

    def locate(self, points: Array) -> tuple[Array, Array]:
        from orbweb.calculus.simplices import walk

        simplex, shares = walk(self._inverses, self._across, np.ascontiguousarray(self.rays(points)))
        return self._tile[simplex], shares

    def record(self) -> Entries:
        return {"points": self.points, "simplices": self.simplices, "nodes": self.nodes}


def restored_cover(record: Record, dim: int, axes: int) -> tuple[Array, Array, Array]:
    """The arguments of a `Cover`."""
    points = record.array("points", (None, axes))
    simplices = record.indices("simplices", (None, dim + 1), len(points))
    record.require(len(simplices) and dim <= MOST_DIMENSIONS, "simplices", "at least one, of up to three dimensions")
    return points, simplices.astype(int), record.indices("nodes", (len(points),), len(points)).astype(int)
