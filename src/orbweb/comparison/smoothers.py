"""The two ways in which a comparison applies heat kernels: on a grid that follows the events, or without any."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array
from orbweb.comparison.pool import Pool
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.grid import Focus, Grid
from orbweb.core.space import Space
from orbweb.filters import TOLERANCE, heat
from orbweb.grids.budget import following_grid

type Smooth = Callable[[Array, Array], Field]  # from points, and columns of masses at them
NODES = 2000, 100_000  # the fewest and most; between them there is one for each site, as a risk needs several events
MOST_VALUES = 2e6  # nodes times labels
MOST_DIM = 3  # in more dimensions, a grid of so few nodes resolves nothing
USES = 8  # columns at a time; for more, a small grid is decomposed, which its one or two kernels do not repay
TOLERANCES = 1e-6, 1e-3  # the bounds on a filter's error, beside its peak
STRAY_ERROR = 0.1  # events; the error that a filter may make beside a peak that holds them all


class Smoother(ABC):
    """Heat kernels down to the scale `finest`, which are right within `tolerance` of their peak."""

    finest: float
    tolerance: float

    @abstractmethod
    def heat(self, scale: float) -> Smooth: ...

    @abstractmethod
    def settled(self, field: Field) -> Field:
        """A field that was made of these kernels, in the form that is best to keep."""


class Direct(Smoother):
    """The space's own smoothing, which serves any dimension."""

    tolerance = TOLERANCE

    def __init__(self, space: Space) -> None:
        self.space = space
        self.finest = space.scales()[0]

    def heat(self, scale: float) -> Smooth:
        return lambda points, masses: self.space.smooth(Summary(points, masses), heat(scale))

    def settled(self, field: Field) -> Field:
        return field


class OnGrid(Smoother):
    def __init__(self, grid: Grid, tolerance: float) -> None:
        self.grid = grid
        self.finest = grid.scale / 2
        self.tolerance = tolerance

    def heat(self, scale: float) -> Smooth:
        apply = self.grid.pyramid.operator(heat(scale), USES, self.tolerance)
        return lambda points, masses: Gridded(self.grid, apply(self.grid.spread(points, masses)))

    def settled(self, field: Field) -> Field:
        return Gridded(self.grid, field.at(self.grid.points), signed=True)


def smoother_for(space: Space, pool: Pool) -> Smoother:
    """`pool` is balanced, so that its masses count independent events."""
    counts = pool.masses.sum(axis=1)
    nodes = min(np.clip(len(counts), *NODES), MOST_VALUES / pool.labels)
    grid = (
        following_grid(space.grids, Focus(pool.points, counts, pool.finest), nodes) if space.dim <= MOST_DIM else None
    )
    return Direct(space) if grid is None else OnGrid(grid, float(np.clip(STRAY_ERROR / counts.sum(), *TOLERANCES)))
