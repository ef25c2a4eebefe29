"""A grid and ever coarser ones, so that a wide filter that need not be exact costs little."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from orbweb.arrays import Array, Sparse
from orbweb.filters import Filter

if TYPE_CHECKING:
    from orbweb.core.grid import Grid

FEWEST = 700  # a grid with fewer nodes is not worth coarsening


class Pyramid:
    """Level 0 is the grid itself. The others are made when they are first needed."""

    def __init__(self, grid: "Grid") -> None:
        self.grids, self._tried = [grid], grid.scale
        self._lifts: list[list[Sparse]] = []

    def level_for(self, scale: float) -> int:
        """The coarsest level that can hold a heat kernel of that scale."""
        scale /= self.grids[0].headroom
        while 2 * self._tried <= scale and len(self.grids[-1].weights) >= FEWEST:
            self._tried *= 2
            if found := self.grids[-1].coarsened(self._tried):
                self.grids.append(found[0])
                self._lifts.append(found[1])
        return len([grid for grid in self.grids[1:] if grid.scale <= scale])

    def move(self, values: Array, start: int, end: int) -> Array:
        """Interpolate values to a finer level or, as the adjoint of that, average them to a coarser one."""
        if start < end:
            values = values * self.grids[start].weights[:, None]
            for lift in sum(self._lifts[start:end], []):
                values = lift.T @ values
            return values / self.grids[end].weights[:, None]
        for lift in reversed(sum(self._lifts[end:start], [])):
            values = lift @ values
        return values

    def operator(self, g: Filter, uses: int, tolerance: float) -> Callable[[Array], Array]:
        """About what the grid's own operator gives."""
        level = self.level_for(g.scale)
        apply = self.grids[level].operator(g, uses, tolerance)
        return lambda values: self.move(apply(self.move(values, 0, level)), level, 0)
