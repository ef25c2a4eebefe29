"""A ladder of ever finer triangulations of one surface."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, gathered
from orbweb.core.grid import Focus, Grid, Layout
from orbweb.core.records import Record
from orbweb.errors import OutOfReach, rounded_up
from orbweb.grids.bisected import Bisected, bisected_grid, refined
from orbweb.grids.sparse import SparseGrid, SparseGrids
from orbweb.spaces.surface.triangulation import Triangles, Triangulation

MOST_VERTICES = 1_500_000  # that refinement may make, which takes about 2 GB
SMALL = 10_000  # vertices; a level with fewer costs less than a grid of one's own
SAVING = 4  # the least ratio of the whole area to the part that kernels reach, for a grid on just that part
REACH = 3  # bandwidths, past which a kernel is under 1% of its peak, and coarser triangles serve
LOCAL_VERTICES, MOST_LOCAL_VERTICES = 150_000, 600_000  # within that reach, and with the grading around it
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

    def _working(self, level: int) -> SparseGrid:
        """A level on which to filter, or a grid as fine that does so sooner."""
        return self[level]

    def _base_for(self, spacing: float) -> Triangulation:
        """Level 0, or a stand-in that may be refined to that spacing."""
        return self[0]

    def _border_spacing(self, focus: Focus) -> float:
        """The finest spacing that the events may call for at the border."""
        return focus.finest

    def _adopted(self, points: Array, faces: Array) -> Triangulation:
        """One that a model was saved on."""
        return Triangulation(points, faces)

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

    def smoothing(self, scale: float, rough: bool) -> SparseGrid:
        """The grid on which to apply a filter of that scale."""
        finest = self.spacing_at(self.deepest)
        if scale < finest * (1 - 1e-9):
            raise OutOfReach(
                f"a bandwidth of {scale:g} is finer than the triangles of {self.name}, even refined to "
                f"{MOST_VERTICES:,} vertices. Use a bandwidth of {rounded_up(finest)} or more"
            )
        return self._working(self._smoothing_level(scale, rough))

    def _smoothing_level(self, scale: float, rough: bool) -> int:
        return min(self.level_for(self._wanted(scale, rough)), self.deepest)

    def costly(self, scale: float, rough: bool) -> bool:
        """Whether `smoothing` takes more vertices than a grid around the events may."""
        return self.vertices(self._smoothing_level(scale, rough)) > LOCAL_VERTICES

    def around(self, points: Array, scale: float, rough: bool) -> SparseGrid | None:
        """A grid that serves that scale only within reach of the points, if it is much smaller than `smoothing`."""
        level = self._smoothing_level(scale, rough)
        if not level and scale >= self.spacing or self.vertices(level) < SMALL:
            return None
        cells = _reached(points, scale, min(self[0].areas.sum() / scale**2 / SAVING, LOCAL_VERTICES))
        if cells is None:
            return None
        cells = cells[self[0].nearest.query(cells)[2] < scale]
        wanted = self._wanted(scale, rough)
        spacing = float(np.clip(scale * np.sqrt(len(cells) / LOCAL_VERTICES), wanted, max(scale, wanted)))
        if spacing > max(wanted, self.spacing_at(level)):
            return None
        return refined(Triangles(self._base_for(spacing)), spacing, MOST_LOCAL_VERTICES, cells)

    def resolving(self, scale: float) -> Triangulation:
        """One on which to read a field of that scale: a hair coarser than `make`, so a field's own grid serves."""
        return self[min(self.level_for(scale / 1.8), self.deepest)]

    @property
    def most(self) -> int:  # type: ignore[override]
        return max(MOST_VERTICES, len(self[0].points))

    def count(self, scale: float) -> float:
        return self.vertices(self.level_for(scale / 2))

    def make(self, scale: float) -> SparseGrid:
        return self._working(self.level_for(scale / 2))

    def graded(self, focus: Focus, nodes: float) -> Grid:
        tiling = Triangles(self._base_for(self._border_spacing(focus)))
        return bisected_grid(tiling, focus, nodes).thinned(focus, nodes, self.widest)

    def restore(self, record: Record) -> tuple[Layout, Array]:
        is_bisected = record.choice("layout", {"triangles": False, "bisected": True})
        points = record.array("points", (None, self[0].points.shape[1]))
        faces = record.indices("faces", (None, 3), len(points))
        mesh = self._adopted(points, faces)
        record.require(mesh.areas.any(), "faces", "triangles with some area")
        if is_bisected:
            return Bisected.restore(Triangles(mesh), record)
        return mesh, record.array("values", (len(points),))


def _reached(points: Array, scale: float, most: float) -> Array | None:
    """The middles of the cells of that width that lie near any point. None if they cover more than `most` squares."""
    cells = np.floor((points - points[0]) / scale)
    cells = cells[gathered(cells)[0]]
    for step in np.eye(points.shape[1]):
        if len(cells) > most:
            return None
        cells = np.concatenate([cells + shift * step for shift in range(-REACH, REACH + 1)])
        cells = cells[gathered(cells)[0]]
    layers = (2 * REACH + 1) ** (points.shape[1] - 2)
    return points[0] + (cells + 0.5) * scale if len(cells) <= most * layers else None
