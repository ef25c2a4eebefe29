"""Cells of a product: each cell of one factor with each cell of the other."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, gathered, outer, ranges
from orbweb.columns import with_columns
from orbweb.core.cells import Cells
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Summary
from orbweb.core.space import Space
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.grids.coupled import Coupled
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.product.sections import section
from orbweb.spaces.product.smoothing import minor_axis

if TYPE_CHECKING:
    from pandas import DataFrame

ORDER = 4  # of the Gauss rule on each stretch of a line that is as long as the field's scale
MOST_STRETCHES = 10_000  # in one cell
CROWDED = 4  # nodes to a cell, from which they stand for it better than its centre does


class Slices(ABC):
    """The cells of the factor that is gone through one cell at a time."""

    @abstractmethod
    def shares(self, points: Array) -> Sparse:
        """A row for each cell, with the share of each point that lies in it."""

    @abstractmethod
    def rules(self, scale: float) -> list[Summary]:
        """For each cell, masses that integrate a field of that scale over it."""


class Stretches(Slices):
    """Of a line."""

    def __init__(self, cells: ChartCells) -> None:
        self.chart = cells.chart
        self.edges = cells.edges[0]

    def shares(self, points: Array) -> Sparse:
        x = self.chart.to_axes(points)[:, 0]
        inside = (x >= self.edges[0]) & (x <= self.edges[-1])
        cell = np.searchsorted(self.edges[1:-1], x, side="right")
        return sparse.csr_array((inside.astype(float), (cell, np.arange(len(x)))), (len(self.edges) - 1, len(x)))

    def rules(self, scale: float) -> list[Summary]:
        nodes, weights = np.polynomial.legendre.leggauss(ORDER)
        lengths = np.diff(self.edges)
        counts = np.minimum(np.ceil(lengths / scale), MOST_STRETCHES).astype(int)
        cell, rank = ranges(counts)
        step = (lengths / counts)[cell, None]
        x = self.edges[cell, None] + step * (rank[:, None] + (1 + nodes) / 2)
        whole = Summary(x.reshape(-1, 1), (step * weights / 2).ravel())
        return [
            whole[ORDER * (end - count) : ORDER * end] for end, count in zip(np.cumsum(counts), counts, strict=True)
        ]


class Patches(Slices):
    """Of any space."""

    def __init__(self, space: Space, cells: Cells) -> None:
        self.space = space
        self.cells = cells

    def shares(self, points: Array) -> Sparse:
        first, place = gathered(points)
        rows = [sparse.csr_array(self.cells.count(points[[row]], np.ones(1))[None]) for row in first]
        return sparse.csr_array(sparse.vstack(rows, format="csr")[place].T)

    def rules(self, scale: float) -> list[Summary]:
        size = self.cells.size
        centres = Summary(self.cells.centres(), size)
        rules = [centres[[cell]] for cell in range(len(size))]
        grids = self.space.grids
        grid = budget.exact_grid(grids, budget.best_scale(grids, scale / 4, Budget.EIGENPAIRS))
        if len(grid.weights) >= CROWDED * len(size):
            shares = self.shares(grid.points)
            for cell in np.flatnonzero(np.diff(shares.indptr) >= CROWDED):
                own = shares[[cell]]
                weights = own.data * grid.weights[own.indices]
                rules[cell] = Summary(grid.points[own.indices], weights * size[cell] / weights.sum())
        return rules


class ProductCells(Cells):
    """The second factor's cells run fastest.

    Attributes:
        cells: Those of each factor.
        shape: Their numbers, to which any column can be reshaped.
    """

    def __init__(self, factors: Factors[Space], cells: tuple[Cells, Cells]) -> None:
        self.factors = factors
        self.cells = cells
        self.shape = len(cells[0].size), len(cells[1].size)
        self.size = outer([own.size for own in cells])
        self.whole = cells[0].whole and cells[1].whole
        self._minor = minor_axis(factors)
        minor = cells[self._minor]
        on_line = isinstance(minor, ChartCells) and len(minor.edges) == 1
        self._slices = Stretches(minor) if on_line else Patches(factors.spaces[self._minor], minor)  # type: ignore[arg-type]

    def _joined(self, slices: list[Array]) -> Array:
        return np.stack(slices, axis=self._minor).ravel()

    def mass(self, field: Field) -> Array:
        if isinstance(field, Coupled):
            return field.table(self.cells, self._minor).ravel()
        major = 1 - self._minor
        cells = self.cells[major]
        slices = []
        for masses in self._slices.rules(field.scale * self.factors.stretch[self._minor]):
            terms = section(self.factors, field, major, masses)
            slices.append(sum((weight * cells.integrate(part) for weight, part in terms), np.zeros(len(cells.size))))
        return self._joined(slices)

    def centres(self) -> Array:
        return self.factors.pairs(self.cells[0].centres(), self.cells[1].centres())

    def count(self, points: Array, weights: Array) -> Array:
        split = self.factors.split(points)
        cells = self.cells[1 - self._minor]
        shares = self._slices.shares(split[self._minor])
        slices = []
        for start, end in zip(shares.indptr[:-1], shares.indptr[1:], strict=True):
            rows = shares.indices[start:end]
            own = split[1 - self._minor][rows], weights[rows] * shares.data[start:end]
            slices.append(cells.count(*own) if len(rows) else np.zeros(len(cells.size)))
        return self._joined(slices)

    def frame(self) -> "DataFrame":
        """The first factor's table with the second's columns. Its `x` is called `t`, and other clashes get `_2`."""
        first, second = (own.frame() for own in self.cells)
        if second.index.name:
            second = second.reset_index()
        tiled = second.take(np.tile(np.arange(self.shape[1]), self.shape[0]))
        table = first.take(np.repeat(np.arange(self.shape[0]), self.shape[1]))
        if list(second.columns) == ["x"]:
            tiled = tiled.rename(columns={"x": "t"})
        alike = type(self.cells[0]) is type(self.cells[1]) or "geometry" in first and "geometry" in second
        taken = {*first.columns, first.index.name} if alike else set()
        table = with_columns(table, {f"{name}_2" if name in taken else name: tiled[name].array for name in tiled})
        if "geometry" in second and "geometry" not in first:
            table = table.set_geometry("geometry")
        plain = "geometry" not in first and not first.index.name
        return table.reset_index(drop=True) if plain else table
