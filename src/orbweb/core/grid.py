"""Grids: a space discretised, so that a method can alternate filters with pointwise steps."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, starmap

import numpy as np

from orbweb.arrays import Array, Random, Sparse, blocks, signs
from orbweb.calculus.threads import parallel, threads
from orbweb.core.records import Entries, Record
from orbweb.filters import TOLERANCE, Filter
from orbweb.frozen import Frozen

type Operator = Callable[[Array], Array]  # from columns of values at the nodes to others
STENCIL_BLOCK = 5e5  # entries of a stencil that are made at once, which is about what the cache holds
MOST_REMEMBERED = 5e6  # entries of a stencil that is kept, which take 60 MB


@dataclass(frozen=True)
class Focus:
    """Where a grid should be fine, and how fine at most.

    Attributes:
        points: Where the events are.
        counts: How many independent events each point stands for.
        finest: The finest scale that is of any use.
    """

    points: Array
    counts: Array
    finest: float


class Layout(Frozen, ABC):
    """Where some nodes lie, and how to interpolate between them. Values have one row for each node."""

    scale: float  # the finest heat kernel that it resolves well; the nodes are half of this apart
    width = 1  # nodes that one point interpolates from

    @abstractmethod
    def stencil(self, points: Array) -> Sparse:
        """The matrix that interpolates from the nodes to the points."""

    @abstractmethod
    def record(self, values: Array) -> Entries:
        """This layout and one column of values on it, as `Grids.restore` reads them."""

    def covers(self, points: Array) -> Array:
        """Which points the nodes reach. They miss only those outside the window of an unbounded space."""
        return np.ones(len(points), bool)

    def elements(self, values: Array) -> tuple[Elements, Array] | None:
        """The same function on elements that can integrate it by themselves, if the space's even grids may not."""
        return None

    @cached_property
    def _recent(self) -> deque[tuple[Array, list[tuple[slice, Sparse]]]]:
        """The last points and their stencils, since tuning goes back and forth between two sets of them."""
        return deque(maxlen=2)

    def _with_stencils(self, points: Array, task: Callable[[slice, Sparse], Array]) -> Iterator[Array]:
        """A task's result for each block of the points, and its stencil."""
        for known, stencils in tuple(self._recent):
            if np.array_equal(known[:1], points[:1]) and np.array_equal(known, points):
                return starmap(task, stencils)
        parts = list(blocks(len(points), STENCIL_BLOCK / self.width))
        work = (len(parts) > 1) * len(points)
        if len(points) * self.width > MOST_REMEMBERED:
            batches = (parts[some] for some in blocks(len(parts), 2 * threads()))
            each = lambda rows: task(rows, self.stencil(points[rows]))
            return chain.from_iterable(parallel(each, batch, work) for batch in batches)
        stencils = parallel(lambda rows: (rows, self.stencil(points[rows])), parts, work)
        self._recent.append((points.copy(), stencils))
        return starmap(task, stencils)

    def gather(self, values: Array, points: Array, column: Array | None = None) -> Array:
        """Interpolate every column, or for each point only its own."""
        values = np.ascontiguousarray(values)

        def read(rows: slice, stencil: Sparse) -> Array:
            block = stencil @ values
            return block if column is None else block[np.arange(len(block)), column[rows]]

        result = np.empty((len(points), values.shape[1]) if column is None else len(points))
        first = 0
        for block in self._with_stencils(points, read):
            result[first : first + len(block)] = block
            first += len(block)
        return result

    def deposit(self, points: Array, weights: Array) -> Array:
        """The transpose of `gather`: each node's share of columns of point masses."""
        return np.asarray(sum(self._with_stencils(points, lambda rows, stencil: stencil.T @ weights[rows])))


class Elements(Layout):
    """A layout whose pieces may be far smaller than any even grid of the space, so it does its own integrals."""

    dim: int
    sizes: Array  # these two as on a `Grid`
    weights: Array

    def elements(self, values: Array) -> tuple[Elements, Array]:
        return self, values

    @abstractmethod
    def draw(self, values: Array, n: int, rng: Random) -> Array:
        """Points from the positive part of one column of values."""

    @abstractmethod
    def quadrature(self, points: float) -> tuple[Array, Array]:
        """Points and weights that integrate its functions: about that many, but at least one in each piece."""

    @abstractmethod
    def particles(self, values: Array, width: float) -> tuple[Array, Array]:
        """Points and masses that stand for one column of values, in cells of that width."""


class Grid(Layout):
    """Nodes with quadrature weights, on which filters can be applied."""

    points: Array
    weights: Array
    copies = 1  # times that the nodes cover the space, if it is a quotient
    linear = False  # whether interpolation keeps signs and mass exactly
    headroom = 0.85  # how much wider than a coarsened grid's scale a kernel must be to look right on it
    fewest_to_coarsen = 700  # nodes; a filter on fewer costs less than moving to a coarser grid

    @cached_property
    def sizes(self) -> Array:
        """At each node, the finest heat kernel that it resolves well: about twice the spacing, and at least `scale`."""
        return np.full(len(self.weights), self.scale)

    @cached_property
    def labels(self) -> Array:
        """A 64-bit number for each node, which stays the same when the grid changes elsewhere."""
        return np.arange(len(self.weights), dtype=np.uint64)

    def signs(self, columns: int) -> Array:
        """Random signs that follow the labels, so that a slight change of the events changes few of them."""
        return signs(self.labels, columns)

    @property
    def even(self) -> bool:
        return bool(self.sizes.max() <= 2 * self.sizes.min())

    @abstractmethod
    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Operator:
        """Prepare to apply g(√L), to about `uses` columns in all."""

    def rough_operator(self, g: Filter, uses: int, tolerance: float) -> Operator:
        """Like `operator`, but it need meet the tolerance only at nodes that resolve the filter."""
        return self.operator(g, uses, tolerance)

    @property
    @abstractmethod
    def spectrum(self) -> tuple[Array, Array]:
        """Frequencies, and the number of eigenfunctions at each."""

    def coarsened(self, scale: float) -> tuple[Grid, list[Sparse]] | None:
        """A much smaller grid for that scale, if there is one, and matrices whose product interpolates from it."""
        return None

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self)

    def apply(self, g: Filter, values: Array, tolerance: float = TOLERANCE) -> Array:
        return self.operator(g, values.shape[1], tolerance)(values)

    def spread(self, points: Array, weights: Array) -> Array:
        """Point masses as values at the nodes. The adjoint of `gather`."""
        return (self.deposit(points, weights) + np.zeros(weights.shape[1])) / self.weights[:, None]

    def integral(self, values: Array) -> Array:
        return self.weights @ values


class Pyramid:
    """A grid and ever coarser ones, so that a wide filter that need not be exact costs little.

    Level 0 is the grid itself. The others are made when they are first needed.
    """

    def __init__(self, grid: Grid) -> None:
        self.grids = [grid]
        self._tried = grid.scale
        self._lifts: list[list[Sparse]] = []
        self._adjoints: list[list[Sparse]] = []

    def level_for(self, scale: float) -> int:
        """The coarsest level that can hold a heat kernel of that scale."""
        scale /= self.grids[0].headroom
        while 2 * self._tried <= scale and len(self.grids[-1].weights) >= self.grids[-1].fewest_to_coarsen:
            self._tried *= 2
            if found := self.grids[-1].coarsened(self._tried):
                self.grids.append(found[0])
                self._lifts.append(found[1])
                self._adjoints.append([lift.T for lift in found[1]])
        return len([grid for grid in self.grids[1:] if grid.scale <= scale])

    def move(self, values: Array, start: int, end: int) -> Array:
        """Interpolate values to a finer level or, as the adjoint of that, average them to a coarser one."""
        if start < end:
            values = values * self.grids[start].weights[:, None]
            for adjoint in sum(self._adjoints[start:end], []):
                values = adjoint @ values
            return values / self.grids[end].weights[:, None]
        for lift in reversed(sum(self._lifts[end:start], [])):
            values = lift @ values
        return values

    def operator(self, g: Filter, uses: int, tolerance: float) -> Operator:
        """About what the grid's own operator gives."""
        level = self.level_for(g.scale)
        apply = self.grids[level].rough_operator(g, uses, tolerance)
        return lambda values: self.move(apply(self.move(values, 0, level)), level, 0)


class Grids(ABC):
    """The grids that one space can make. `orbweb.grids.budget` decides which of them a job gets."""

    name: str  # of the space, for messages
    widest: float  # the scale past which its grids get no coarser
    most = 4_000_000  # nodes; a few dozen columns on more would not fit in a laptop's memory
    cost = 1.0  # of a filter at each node, beside that of an FFT

    @abstractmethod
    def count(self, scale: float) -> float:
        """About how many nodes `make(scale)` would have. Infinite if there is no such grid."""

    @abstractmethod
    def make(self, scale: float) -> Grid:
        """An even grid that resolves a heat kernel of that scale."""

    def finest_for(self, focus: Focus) -> float:
        """The finest scale at which the events could show anything."""
        return focus.finest

    def graded(self, focus: Focus, nodes: float) -> Grid | None:
        """A grid of about that many nodes, fine where the events are dense. None if it can make only even ones."""
        return None

    @abstractmethod
    def restore(self, record: Record) -> tuple[Layout, Array]:
        """The layout and the values that `Layout.record` wrote."""

    @property
    def fewest(self) -> float:
        """The nodes of the coarsest grid, which has to follow every vertex that was given. 0 if there is none."""
        count = self.count(np.inf)
        return count if count < np.inf else 0
