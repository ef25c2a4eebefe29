"""A ladder of ever finer triangulations of one surface."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array
from orbweb.core.grid import Focus, Grid, Layout
from orbweb.core.records import Record
from orbweb.errors import OutOfReach, rounded_up
from orbweb.grids.bisected import Bisected, bisected_grid
from orbweb.grids.sparse import SparseGrids
from orbweb.spaces.surface.triangulation import Triangles, Triangulation

MOST_VERTICES = 1_500_000  # that refinement may make, which takes about 2 GB
MOST_LEVELS = 60  # more than any count of vertices that a computer could hold


class Levels(SparseGrids):
    """Level 0 is the coarsest triangulation, and each level has `growth` times the vertices of the last."""

    growth: int

    def __init__(self, name: str, widest: float) -> None:
        self.name = name
        self.widest = widest
        self._made: dict[int, Triangulation] = {}

    @abstractmethod
    def _refine(self, level: int) -> Triangulation: ...

    @property
    @abstractmethod
    def spacing(self) -> float:
        """The edge length at level 0."""

    @abstractmethod
    def vertices(self, level: int) -> float:
        """About how many a level has."""

    @abstractmethod
    def _wanted(self, scale: float, rough: bool) -> float:
        """The edge length at which to smooth at that scale."""

    def __getitem__(self, level: int) -> Triangulation:
        if level not in self._made:
            self._made[level] = self._refine(level)
        return self._made[level]

    def level_for(self, spacing: float) -> int:
        """The first level whose edges are that short."""
        halvings = np.log(self.spacing / min(spacing, self.spacing))
        return min(max(0, int(np.ceil(2 * halvings / np.log(self.growth) - 1e-9))), MOST_LEVELS)

    def spacing_at(self, level: int) -> float:
        return float(self.spacing / self.growth ** (level / 2))

    def last_within(self, vertices: float) -> int:
        """The finest level with at most that many vertices, or level 0."""
        return next(level for level in range(MOST_LEVELS) if self.vertices(level + 1) > vertices)

    @cached_property
    def deepest(self) -> int:
        return self.last_within(MOST_VERTICES)

    def smoothing(self, scale: float, rough: bool) -> Triangulation:
        """The triangulation on which to apply a filter of that scale."""
        finest = self.spacing_at(self.deepest)
        if scale < finest * (1 - 1e-9):
            raise OutOfReach(
                f"a bandwidth of {scale:g} is finer than the triangles of {self.name}, even refined to "
                f"{MOST_VERTICES:,} vertices. Use a bandwidth of {rounded_up(finest)} or more"
            )
        return self[min(self.level_for(self._wanted(scale, rough)), self.deepest)]

    def resolving(self, scale: float) -> Triangulation:
        """One on which to read a field of that scale: a hair coarser than `make`, so a field's own grid serves."""
        return self[min(self.level_for(scale / 1.8), self.deepest)]

    @property
    def most(self) -> int:  # type: ignore[override]
        return max(MOST_VERTICES, len(self[0].points))

    def count(self, scale: float) -> float:
        return self.vertices(self.level_for(scale / 2))

    def make(self, scale: float) -> Triangulation:
        return self[self.level_for(scale / 2)]

    def graded(self, focus: Focus, nodes: float) -> Grid:
        return bisected_grid(Triangles(self[0]), focus, nodes).thinned(focus, nodes, self.widest)

    def restore(self, record: Record) -> tuple[Layout, Array]:
        is_bisected = record.choice("layout", {"triangles": False, "bisected": True})
        points = record.array("points", (None, self[0].points.shape[1]))
        faces = record.indices("faces", (None, 3), len(points))
        mesh = Triangulation(points, faces)
        record.require(mesh.areas.any(), "faces", "triangles with some area")
        if is_bisected:
            return Bisected.restore(Triangles(mesh), record)
        return mesh, record.array("values", (len(points),))
