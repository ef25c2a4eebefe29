"""The `Operator` space."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from orbweb.arrays import Sparse
from orbweb.calculus.laplacian import WIDEST_FRONT
from orbweb.core.records import Entries, Record
from orbweb.errors import numbers, positive, reject
from orbweb.spaces.discrete.base import Discrete, off_diagonal, square_matrix


class Operator(Discrete):
    """Your own Laplacian, L = M⁻¹S. Points are node numbers, and densities are per unit of mass.

    Args:
        stiffness: S, symmetric and positive semi-definite, with rows that sum to zero.
        mass: The diagonal of M, as a vector or a diagonal matrix.
        dim: The dimension of the space that it discretises.

    Examples:
        >>> import orbweb as ow
        >>> pair = ow.Operator([[1, -1], [-1, 1]], mass=[1, 3], dim=1)
        >>> ow.estimate(pair, [0], ow.Heat(100)).pdf([0, 1]).round(2)
        array([0.25, 0.25])
    """

    def __init__(self, stiffness: ArrayLike | Sparse, mass: ArrayLike | Sparse, dim: float) -> None:
        positive(dim, "dim")
        matrix = square_matrix(stiffness, "stiffness")
        if np.ndim(mass) == 2 and np.shape(mass) == matrix.shape:
            full = square_matrix(mass, "mass")
            mass = full.diagonal()
            if off_diagonal(full).nnz:
                raise ValueError("mass must be diagonal. To lump it, pass its row sums")
        mass = numbers(mass, "mass", 1)[:, 0].copy()
        if len(mass) != matrix.shape[0]:
            raise ValueError(f"mass has {len(mass)} values for {matrix.shape[0]} nodes")
        reject(mass <= 0, "mass must be positive", mass)
        diagonal, sums = matrix.diagonal(), matrix.sum(axis=1)
        reject(diagonal < 0, "the diagonal of stiffness must not be negative", diagonal, "Try the opposite sign")
        cause = "each row of stiffness must sum to zero, so that constants are in its kernel"
        reject(np.abs(sums) > 1e-6 * abs(matrix).sum(axis=1), cause, sums)
        self.dim = dim
        super().__init__(-off_diagonal(matrix), mass)
        if (self.grid.links.data < 0).any() and not self._semi_definite():
            raise ValueError("stiffness must be positive semi-definite, but it has a negative eigenvalue")

    def record(self) -> Entries:
        return super().record() | {"dim": self.dim}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls._restored(record)._with(dim=record.positive("dim"))

    def _semi_definite(self) -> bool:
        laplacian = self.grid.laplacian
        slack = 1e-8 * np.abs(laplacian.stiffness.data).max()
        if laplacian.front > WIDEST_FRONT:
            from scipy.sparse.linalg import eigsh

            start = np.random.default_rng(0).standard_normal(self.size)
            return bool(eigsh(laplacian.stiffness, 1, which="SA", v0=start, tol=1e-3)[0][0] > -slack)
        import qdldl

        shifted = sparse.csc_matrix(laplacian.stiffness + slack * sparse.eye_array(self.size))
        return bool((qdldl.Solver(shifted).factors()[1] > 0).all())

    @property
    def measure(self) -> str:
        return "unit of mass"

    def __repr__(self) -> str:
        return f"Operator({self.size:,} nodes, dim={self.dim:g})"
