"""Grids on a product: every node of one factor's grid with every node of the other's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, outer, ranges
from orbweb.core.factors import Factors
from orbweb.core.grid import Grid, Grids, Layout, Operator
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.errors import OutOfReach
from orbweb.filters import TOLERANCE, Filter, Shape, heat
from orbweb.grids.budget import Budget

BANDS = 24  # into which the spectrum is lumped for each factor of e
MOST_DENSE = 200  # nodes of the smaller grid, up to which one matrix product is the quickest way to filter along it
PRECISE = 1e-10  # the tolerance of the kernel whose eigenvalues give a grid's frequencies
SAME = 5  # digits to which two frequencies, in units of a filter's, must agree to share one operator


@dataclass(frozen=True)
class Shifted(Shape):
    """A shape as one factor sees it, while the other has the frequency `shift`."""

    shape: Shape
    shift: float

    def __call__(self, u: Array) -> Array:
        return self.shape(np.hypot(u, self.shift))

    def cutoff(self, dim: float) -> float:
        return self.shape.cutoff(dim)


class ProductLayout(Layout):
    """The second factor's nodes run fastest."""

    def __init__(
        self, factors: Factors[Space], layouts: tuple[Layout, Layout], shape: tuple[int, int], scale: float
    ) -> None:
        self.factors = factors
        self.layouts = layouts
        self.shape = shape
        self.scale = scale
        self.width = max(layouts[0].width, 4) * max(layouts[1].width, 4)

    def stencil(self, points: Array) -> Sparse:
        a, b = (
            sparse.csr_array(own.stencil(x)) for own, x in zip(self.layouts, self.factors.split(points), strict=True)
        )
        widths = np.diff(b.indptr)
        counts = np.diff(a.indptr) * widths
        row, rank = ranges(counts)
        i = a.indptr[row] + rank // widths[row]
        j = b.indptr[row] + rank % widths[row]
        entries = a.data[i] * b.data[j], a.indices[i].astype(np.int64) * self.shape[1] + b.indices[j]
        return sparse.csr_array(
            (*entries, np.append(0, np.cumsum(counts))), (len(points), self.shape[0] * self.shape[1])
        )

    def covers(self, points: Array) -> Array:
        first, second = self.factors.split(points)
        return self.layouts[0].covers(first) & self.layouts[1].covers(second)

    def record(self, values: Array) -> Entries:
        """A layout may record its values on finer nodes than its own, so each is asked for every line of them."""
        table = values.reshape(self.shape)
        layouts = []
        for layout in self.layouts:
            records = [layout.record(line) for line in table.T]
            table = np.array([record["values"] for record in records])
            layouts.append(records[0] | {"values": np.zeros(table.shape[1], np.float64)})
        return {"layout": "product", "scale": self.scale, "factors": layouts, "values": table.ravel()}


class ProductGrid(ProductLayout, Grid):
    def __init__(self, factors: Factors[Space], grids: tuple[Grid, Grid], scale: float) -> None:
        first, second = grids
        super().__init__(factors, grids, (len(first.weights), len(second.weights)), scale)
        self.grids = grids
        self.copies = first.copies * second.copies
        self.linear = first.linear and second.linear
        self.headroom = max(first.headroom, second.headroom)
        self._minor = int(self.shape[1] <= self.shape[0])

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self.factors.pairs(self.grids[0].points, self.grids[1].points)

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        return outer([grid.weights for grid in self.grids])

    @cached_property
    def sizes(self) -> Array:
        first, second = (grid.sizes / length for grid, length in zip(self.grids, self.factors.stretch, strict=True))
        return np.maximum(np.maximum.outer(first, second).ravel(), self.scale)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        (a, in_a), (b, in_b) = (grid.spectrum for grid in self.grids)
        frequency = np.hypot.outer(a * self.factors.stretch[0], b * self.factors.stretch[1]).ravel()
        count = np.outer(in_a, in_b).ravel()
        least = frequency[frequency > 0].min(initial=frequency.max() + 1)
        band = np.where(frequency > 0, 1 + BANDS * np.log(np.maximum(frequency / least, 1)), 0).astype(int)
        total = np.bincount(band, count)
        return np.bincount(band, count * frequency)[total > 0] / total[total > 0], total[total > 0]

    def _along(self, apply: Operator, values: Array, axis: int) -> Array:
        """An operator of one factor, applied to values of shape `(*self.shape, columns)`."""
        lines = np.moveaxis(values, axis, 0)
        return np.moveaxis(apply(np.ascontiguousarray(lines).reshape(len(lines), -1)).reshape(lines.shape), 0, axis)

    def _heat(self, scale: float, uses: int, prepare: Callable[[Grid, Filter, int], Operator]) -> Operator:
        operators: list[Operator] = []
        for axis, grid in enumerate(self.grids):
            g = heat(scale * self.factors.stretch[axis])
            if self.shape[axis] <= MOST_DENSE:
                operators.append(grid.apply(g, np.eye(self.shape[axis]), PRECISE).__matmul__)
            else:
                operators.append(prepare(grid, g, uses * self.shape[1 - axis]))

        def apply(values: Array) -> Array:
            table = self._along(operators[1], values.reshape(*self.shape, -1), 1)
            return self._along(operators[0], table, 0).reshape(values.shape)

        return apply

    def rough_operator(self, g: Filter, uses: int, tolerance: float) -> Operator:
        if not g.shape.gaussian:
            return self.operator(g, uses, tolerance)
        return self._heat(g.scale, uses, lambda grid, own, columns: grid.rough_operator(own, columns, tolerance))

    @cached_property
    def _waves(self) -> tuple[Array, Array, Array]:
        """The smaller grid's frequencies on the product, and the matrices to its eigenfunctions and back."""
        grid = self.grids[self._minor]
        if len(grid.weights) > Budget.EIGENPAIRS:
            raise OutOfReach(
                f"this filter needs a factor with at most {Budget.EIGENPAIRS:,} nodes. Use Heat, Auto or a wider scale"
            )
        root = np.sqrt(grid.weights)
        sigma = grid.scale / 2
        gain, vectors = np.linalg.eigh(root[:, None] * grid.apply(heat(sigma), np.diag(1 / root), PRECISE))
        frequency = np.sqrt(-2 * np.log(np.clip(gain, PRECISE, 1))) / sigma * self.factors.stretch[self._minor]
        return frequency, vectors.T * root, vectors / root[:, None]

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Operator:
        """Heat acts on one factor after the other. Any other filter acts on one for each frequency of the other."""
        if g.shape.gaussian:
            return self._heat(g.scale, uses, lambda grid, own, columns: grid.operator(own, columns, tolerance))
        frequency, analyse, synthesise = self._waves
        major = 1 - self._minor
        shifts = np.round(g.scale * frequency, SAME)
        scale = g.scale * self.factors.stretch[major]
        operators = []
        for shift in np.unique(shifts[shifts <= g.shape.cutoff(1)]).tolist():
            waves = np.flatnonzero(shifts == shift)
            own = Filter(Shifted(g.shape, shift) if shift else g.shape, scale)
            if not g.shape.smooth:
                own = Filter(g.shape, scale / max(1 - shift**2, PRECISE) ** 0.5)
            if np.abs(own(np.linspace(0, own.cutoff(1), 64))).max() > tolerance:
                operators.append((waves, self.grids[major].operator(own, uses * len(waves), tolerance)))

        def apply(values: Array) -> Array:
            table = np.moveaxis(values.reshape(*self.shape, -1), major, 0)
            modes = analyse @ table
            result = np.zeros(modes.shape)
            for waves, operator in operators:
                columns = np.ascontiguousarray(modes[:, waves]).reshape(len(table), -1)
                result[:, waves] = operator(columns).reshape(len(table), len(waves), -1)
            return np.moveaxis(synthesise @ result, 0, major).reshape(values.shape)

        return apply

    def coarsened(self, scale: float) -> tuple[Grid, list[Sparse]] | None:
        found = [grid.coarsened(scale * length) for grid, length in zip(self.grids, self.factors.stretch, strict=True)]
        if not any(found):
            return None
        (first, along_first), (second, along_second) = (
            own or (grid, []) for own, grid in zip(found, self.grids, strict=True)
        )
        lifts = [sparse.kron(lift, sparse.eye_array(self.shape[1]), format="csr") for lift in along_first]
        lifts += [sparse.kron(sparse.eye_array(len(first.weights)), lift, format="csr") for lift in along_second]
        return ProductGrid(self.factors, (first, second), scale), lifts


class ProductGrids(Grids):
    def __init__(self, factors: Factors[Space], name: str) -> None:
        self.factors = factors
        self.name = name
        self._own = [(space.grids, length) for space, length in zip(factors.spaces, factors.stretch, strict=True)]
        self.widest = max(grids.widest / length for grids, length in self._own)
        self.cost = max(grids.cost for grids, _ in self._own)

    def count(self, scale: float) -> float:
        return float(np.prod([grids.count(scale * length) for grids, length in self._own], dtype=float))

    def make(self, scale: float) -> ProductGrid:
        first, second = (grids.make(scale * length) for grids, length in self._own)
        return ProductGrid(self.factors, (first, second), scale)

    def restore(self, record: Record) -> tuple[Layout, Array]:
        record.choice("layout", {"product": None})
        records = record.records("factors")
        record.require(len(records) == 2, "factors", "two layouts")
        (first, a), (second, b) = (grids.restore(own) for (grids, _), own in zip(self._own, records, strict=True))
        layout = ProductLayout(self.factors, (first, second), (len(a), len(b)), record.positive("scale"))
        return layout, record.array("values", (len(a) * len(b),))
