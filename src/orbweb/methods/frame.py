"""The needlet frame on a grid."""

import numpy as np

from orbweb.arrays import Array
from orbweb.core.grid import Grid
from orbweb.filters import Band, Filter
from orbweb.frozen import Frozen


class Frame(Frozen):
    """Octave bands √Ψ_j whose squares sum to Φ(finest · ω), so the frame is tight below that frequency.

    Every level uses all of the grid's nodes ξ. A band holds √Ψ_j(√L)f at them, and the needlet
    coefficient β_jξ is that times √w_ξ.
    """

    def __init__(self, grid: Grid, finest: float, diameter: float) -> None:
        count = max(1, int(np.log2(diameter / finest)))
        self.grid, self.finest = grid, finest
        self.filters = [Filter(Band(lowest=level == 0), finest * 2.0 ** (count - 1 - level)) for level in range(count)]

    def band(self, level: int, values: Array) -> Array:
        """One level's analysis, which is also its synthesis."""
        return self.grid.apply(self.filters[level], values)
