"""The `PointCloud` space."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from orbweb.arrays import Array, Sparse, blocks, distinct
from orbweb.calculus.radial import sphere_area
from orbweb.core.cells import Cells
from orbweb.core.fields import Field
from orbweb.core.records import Entries, Record
from orbweb.errors import indices, numbers, reject, whole
from orbweb.spaces.discrete.base import Discrete, NodeCells
from orbweb.spaces.ground import refuse_far

NEIGHBOURS = 96  # searched for each sample; the kernel spans fewer


class PointCloud(Discrete):
    """A manifold known only by samples, with shape `(n, any)`. They need not be evenly spread.

    Points are row numbers, or coordinates, which move to the nearest sample. The dimension (unless given),
    the measure and the Laplacian are estimated from each sample's neighbours.

    Examples:
        >>> import orbweb as ow
        >>> ow.PointCloud(ow.Sphere().uniform(500))
        PointCloud(500 samples, dim=2)
    """

    def __init__(self, xyz: ArrayLike, dim: int | None = None) -> None:
        xyz = numbers(xyz, "xyz")
        if xyz.ndim not in (1, 2):
            raise ValueError(f"xyz must have shape (n, d), got {xyz.shape}")
        _enough(len(xyz))
        xyz = xyz.reshape(len(xyz), -1)
        first, self.node = distinct(xyz)
        self.positions = xyz[first]
        _enough(len(first))
        gap, near = self._tree.query(self.positions, min(NEIGHBOURS, len(first)), workers=-1)
        self._assemble(gap, near, dim)

    @classmethod
    def from_distances(cls, matrix: ArrayLike, dim: int | None = None) -> Self:
        """From the distances between all samples. Only the short ones are used.

        Examples:
            >>> import orbweb as ow
            >>> angles = ow.Circle().uniform(200)
            >>> ow.PointCloud.from_distances(ow.Circle().distance(angles, angles))
            PointCloud(200 samples, dim=1)
        """
        matrix = numbers(matrix, "the distances")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"the distances must be a square matrix, got shape {matrix.shape}")
        _enough(len(matrix))
        slack = 1e-6 * matrix.max()
        reject(matrix.min(axis=1) < 0, "distances must not be negative")
        reject(matrix.diagonal() > slack, "each sample's distance to itself must be 0", matrix.diagonal())
        parts = list(blocks(len(matrix), 1e7 / len(matrix)))
        skew = np.concatenate([np.abs(matrix[rows] - matrix.T[rows]).max(axis=1) for rows in parts])
        reject(skew > slack, "the distances must be symmetric")
        cloud = object.__new__(cls)
        twin = (matrix <= matrix.diagonal()[:, None]).argmax(axis=1)
        first, cloud.node = np.unique(twin, return_inverse=True)
        _enough(len(first))
        count, found = min(NEIGHBOURS, len(first)), []
        for rows in blocks(len(first), 1e7 / len(first)):
            block = matrix[np.ix_(first[rows], first)]
            near = np.argpartition(block, count - 1, axis=1)[:, :count]
            near = np.take_along_axis(near, np.take_along_axis(block, near, 1).argsort(axis=1), 1)
            found.append((np.take_along_axis(block, near, 1), near))
        cloud._assemble(np.vstack([gap for gap, _ in found]), np.vstack([near for _, near in found]), dim)
        return cloud

    def record(self) -> Entries:
        return super().record() | {"dim": self.dim, "node": self.node, "gaps": self.gaps, "positions": self.positions}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        cloud = cls._restored(record)
        return cloud._with(
            dim=record.whole("dim", 1),
            node=record.indices("node", (None,), cloud.size),
            gaps=record.matrix("gaps", (cloud.size, cloud.size)),
            positions=record.optional(record.array, "positions", (cloud.size, None)),
        )

    def _assemble(self, gap: Array, near: Array, dim: int | None) -> None:
        """Build a kernel whose radius follows the sampling, and masses under which it integrates to 1."""
        size, count = gap.shape
        if dim is None:  # Levina and Bickel's maximum-likelihood estimate
            rank = min(12, count - 1)
            dim = max(1, round((rank - 1) / np.log(gap[:, rank, None] / gap[:, 1:rank]).sum(axis=1).mean()))
        self.dim = dim = whole(dim, "dim", 1)
        radius = np.log(gap[:, min({1: 24, 2: 36}.get(dim, 56), count - 1)])
        radius = np.exp(radius[near[:, : max(3, count // 3)]].mean(axis=1))
        radius = np.maximum(radius, 1.5 * gap[:, 2])  # no sample is left alone
        reach = np.maximum(np.sqrt(radius[:, None] * radius[near]), 1.2 * gap[:, 2:3])
        height = dim * (dim + 2) / (2 * sphere_area(dim - 1))
        values = height * np.maximum(1 - (gap / reach) ** 2, 0) / reach**dim

        def symmetric(entries: Array) -> Sparse:
            matrix = sparse.csr_array((entries.ravel(), near.ravel().copy(), np.arange(size + 1) * count), (size, size))
            matrix.eliminate_zeros()
            return matrix.maximum(matrix.T)

        kernel, mass = symmetric(values.copy()), np.ones(size)
        for _ in range(4):
            mass /= kernel @ mass
        conductance = values / reach**2 * mass[:, None] * mass[near]
        # Diffusion must spread with variance 2t along each axis, so scale it to that in each neighbourhood.
        speed = np.sqrt(2 * dim * (kernel @ mass**2) / (kernel @ (mass * (conductance * gap**2).sum(axis=1))))
        conductance *= speed[:, None] * speed[near]
        conductance[:, 0] = 0
        self.gaps = symmetric(np.where(conductance > 0, gap, 0))
        super().__init__(symmetric(conductance), mass)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self.positions)

    @cached_property
    def edge_lengths(self) -> Sparse:
        return self.gaps

    @property
    def measure(self) -> str:
        return "unit volume"

    def check(self, points: Any) -> Array:
        if np.ndim(points) < 2:
            return self.node[indices(points, "points", len(self.node))]
        if self.positions is None:
            raise ValueError("this cloud was made from distances, so points must be row numbers")
        gap, node = self._tree.query(numbers(points, "points", self.positions.shape[1]), workers=-1)
        refuse_far(gap, 3 * self.gaps.data.max(), "from the nearest sample", self.unit)
        return node[:, None].astype(np.int64)

    @cached_property
    def _rows(self) -> Array:
        return np.unique(self.node, return_index=True)[1]

    def export(self, points: Array) -> Array:
        return self._rows[points[:, 0]]

    def cells(self, field: Field, resolution: float | None) -> Cells:
        super().cells(field, resolution)
        return SampleCells(self)

    def __repr__(self) -> str:
        return f"PointCloud({len(self.node):,} samples, dim={self.dim})"


class SampleCells(NodeCells):
    """One cell for each row of the input. Equal rows share their node's mass."""

    space: PointCloud

    def __init__(self, space: PointCloud) -> None:
        self.space, self.size = space, (space.grid.weights / np.bincount(space.node))[space.node]

    def centres(self) -> Array:
        return self.space.node[:, None]

    def count(self, points: Array, weights: Array) -> Array:
        node = self.space.node
        return (np.bincount(points[:, 0], weights, self.space.size) / np.bincount(node))[node]

    def frame(self) -> Any:
        import pandas as pd

        xyz = np.zeros((self.space.size, 0)) if self.space.positions is None else self.space.positions
        table = pd.DataFrame(xyz[self.space.node], columns=[f"x{axis}" for axis in range(xyz.shape[1])])
        return table.rename_axis("node")


def _enough(count: int) -> None:
    if count < 10:
        raise ValueError(f"a point cloud needs at least 10 distinct samples, got {count}")
