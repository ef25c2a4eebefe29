"""Grids: a space discretised, so that a method can alternate filters with pointwise steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Sparse, blocks
from orbweb.filters import TOLERANCE, Filter
from orbweb.grids.pyramid import Pyramid
from orbweb.saved import Saved


class Grid(Saved, ABC):
    """Nodes with quadrature weights. Values on it have one row for each node and any number of columns."""

    points: Array
    weights: Array
    scale: float  # the finest heat kernel that it resolves well; the nodes are half of this apart
    width = 1  # nodes that one point interpolates from
    copies = 1  # times that the nodes cover the space, if it is a quotient
    linear = False  # whether interpolation keeps signs and mass exactly
    headroom = 0.85  # how much wider than a coarsened grid's scale a kernel must be to look right on it

    @abstractmethod
    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Callable[[Array], Array]:
        """Prepare to apply g(√L), to about `uses` columns in all."""

    @abstractmethod
    def stencil(self, points: Array) -> Sparse:
        """The matrix that interpolates from the nodes to the points."""

    @property
    @abstractmethod
    def spectrum(self) -> tuple[Array, Array]:
        """Frequencies, and the number of eigenfunctions at each."""

    def coarsened(self, scale: float) -> "tuple[Grid, list[Sparse]] | None":
        """A much smaller grid for that scale, if there is one, and matrices whose product interpolates from it."""
        return None

    def focused(
        self, density: Callable[["Grid"], Array], scales: tuple[float, float], nodes: float, dim: float
    ) -> "Grid | None":
        """A grid of about that many nodes at most, spent where the density is high.

        `density` gives values on any grid. The scale at its peaks lies within `scales`, or the result is None.
        """
        return self if len(self.weights) <= 1.5 * nodes else None

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self)

    @property
    def gap(self) -> float:
        """A bound on the distance from any point to the nearest node."""
        return self.scale / 4

    def apply(self, g: Filter, values: Array, tolerance: float = TOLERANCE) -> Array:
        return self.operator(g, values.shape[1], tolerance)(values)

    def covers(self, points: Array) -> Array:
        """Which points the grid reaches. It misses only those outside the window of an unbounded space."""
        return np.ones(len(points), bool)

    @cached_property
    def _recent(self) -> list[tuple[Array, list[tuple[slice, Sparse]]]]:
        return []

    def _stencils(self, points: Array) -> "list[tuple[slice, Sparse]] | map[tuple[slice, Sparse]]":
        """Stencils by blocks of points. The last two are kept, since tuning returns to the same points."""
        for known, stencils in self._recent:
            if known is points:
                return stencils
        made = map(lambda rows: (rows, self.stencil(points[rows])), blocks(len(points), 5e5 / self.width))
        if len(points) * self.width > 8e6 or points.flags.writeable:
            return made
        self._recent[:] = [*self._recent[-1:], (points, list(made))]
        return self._recent[-1][1]

    def spread(self, points: Array, weights: Array) -> Array:
        """Point masses as values at the nodes. The adjoint of `gather`."""
        masses = np.zeros((len(self.weights), weights.shape[1]))
        for rows, stencil in self._stencils(points):
            masses += stencil.T @ weights[rows]
        return masses / self.weights[:, None]

    def gather(self, values: Array, points: Array, column: Array | None = None) -> Array:
        """Interpolate every column, or for each point only its own."""
        result = np.empty((len(points), values.shape[1]) if column is None else len(points))
        values = np.ascontiguousarray(values)
        for rows, stencil in self._stencils(points):
            block = stencil @ values
            result[rows] = block if column is None else block[np.arange(len(block)), column[rows]]
        return result

    def integral(self, values: Array) -> Array:
        return self.weights @ values
