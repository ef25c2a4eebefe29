"""The rows of a space's input, as places: lines, polygons, faces or vertices."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, Random, ranges
from orbweb.core.space import Space
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.discrete.cloud import PointCloud
from orbweb.spaces.network.space import Network
from orbweb.spaces.network.streets import divisions
from orbweb.spaces.surface.mesh import Mesh
from orbweb.spaces.surface.region import Region

if TYPE_CHECKING:
    from pandas import DataFrame

    from orbweb.calculus.nearest import Nearest

type Gap = Callable[[Array], Array]  # a bound, from below, on each point's distance from the nearest event
EVEN_PATCHES = 60_000  # spread over the whole space, beyond those that its own segments or triangles need
MOST_PATCHES = 600_000  # with those near the events
NEAR = 14  # in spacings: seven bandwidths, past which neither the events' kernels nor those of their neighbours count
GAUSS = 0.5 + np.array([-0.5, 0.5]) / 3**0.5  # the two-point rule on [0, 1]
JUNCTION_METRES = 10.0  # about half a crossroads, as far as the stop lines
JUNCTION_BLOCKS = 0.1  # the same as a share of a block, where blocks are short or metres are unknown
MEETING = 0.1  # of that reach, within which an event is where two lines meet: a metre
SLIVER = 0.02  # of a patch's usual area; cutting a thinner triangle would add work and hardly move any mass


@dataclass(frozen=True, eq=False)
class Patches:
    """Small parts of a space, each within one row of its input. `scatter` draws a point in each given patch.

    Those near the events are about `width` across, if they would have been too many at the spacing that was asked for.
    """

    points: Array
    size: Array
    row: Array
    scatter: Callable[[Array, Random], Array]
    width: float = 0.0


class Features(ABC):
    """The rows of one space.

    Attributes:
        table: The input's index and columns.
        noun: What one row is.
        totals: Whether a row's value is usually a total, as a population is, and not a level, as traffic is.
    """

    table: "DataFrame"
    noun: str
    totals = False

    @abstractmethod
    def row(self, points: Array) -> Array:
        """The row that each point lies in."""

    @abstractmethod
    def patches(self, spacing: float, gap: Gap | None = None) -> Patches:
        """Patches about that wide. If those would be too many, then only near the events, and wider elsewhere."""

    def per_row(self, values: Array) -> Array:
        """One value for each row, from values in any other form that the space takes."""
        return values

    def rivals(self, points: Array, doubt: float = 1) -> tuple[Array, Array]:
        """The places at which each point may as well have been recorded, and which point each stands for.

        `doubt` scales the usual error of recording.
        """
        return points, np.arange(len(points))

    @cached_property
    def sizes(self) -> Array:
        patches = self.patches(np.inf)
        return np.bincount(patches.row, patches.size, len(self.table))


def _too_wide(centres: Array, width: Array, spacing: float, gap: Gap | None) -> Array:
    """The patches that are too wide for how near the events they are."""
    long = np.flatnonzero(width > spacing * (1 + 1e-6))
    return long[gap(centres[long]) < NEAR * spacing + width[long]] if gap and len(long) else long[:0]


class Lines(Features):
    noun = "line"

    def __init__(self, network: Network) -> None:
        self.table = network.table
        self.streets = streets = network.streets
        self._rows = streets.lines.row[streets.kept]
        self._degree = np.bincount(streets.ends.ravel())
        reach = JUNCTION_METRES / network.ground.metres if network.ground.metres else np.inf
        self.junction_reach = float(min(reach, JUNCTION_BLOCKS * np.median(streets.length)))

    def row(self, points: Array) -> Array:
        return self._rows[self.streets.segment_at(points)[0]]

    def junction(self, points: Array, reach: float) -> Array:
        """The nearest junction of three or more streets within reach of each point, or −1."""
        chain = points[:, 0].astype(int)
        ends = self.streets.ends[chain]
        gaps = np.column_stack([points[:, 1], self.streets.length[chain] - points[:, 1]])
        gaps[self._degree[ends] < 3] = np.inf
        nearer = np.where(gaps[:, 0] <= gaps[:, 1], ends[:, 0], ends[:, 1])
        return np.where(gaps.min(axis=1) <= reach, nearer, -1)

    def junction_kind(self, points: Array, reach: float) -> Array:
        """0 away from junctions, 1 at one of three streets, and 2 at a crossroads of more."""
        junction = self.junction(points, reach)
        return np.where(junction < 0, 0, np.minimum(self._degree[junction], 4) - 2)

    def rivals(self, points: Array, doubt: float = 1) -> tuple[Array, Array]:
        """An event at a junction is snapped to any of its arms, and one where two lines meet to either."""
        reach = doubt * self.junction_reach
        junction = self.junction(points, reach)
        at = np.flatnonzero(junction >= 0)
        alone = np.flatnonzero(junction < 0)
        owner, rank = ranges(self._degree[junction[at]])
        first_arm = np.cumsum(self._degree) - self._degree
        arm = np.argsort(self.streets.ends.ravel(), kind="stable")[first_arm[junction[at]][owner] + rank]
        chain, end = np.divmod(arm, 2)
        length = self.streets.length[chain]
        inset = np.minimum(reach, length) / 2
        places = np.column_stack([chain, np.where(end, length - inset, inset)])
        beside = np.repeat(points[alone], 2, axis=0)
        nudged = beside[:, 1] + np.tile([-1, 1], len(alone)) * MEETING * reach
        beside[:, 1] = np.clip(nudged, 0, self.streets.length[beside[:, 0].astype(int)])
        return np.vstack([beside, places]), np.append(np.repeat(alone, 2), at[owner])

    def patches(self, spacing: float, gap: Gap | None = None) -> Patches:
        """Stretches end where a line or a junction's reach does. Each gives two patches, at Gauss's points."""
        streets = self.streets
        low, high = np.sort(streets.offsets, axis=1).T
        length = streets.length[streets.chain]
        reach = np.minimum(self.junction_reach, length / 2)
        marks = np.column_stack([low, np.clip(reach, low, high), np.clip(length - reach, low, high), high])
        segment, part = np.nonzero(np.diff(marks, axis=1) > 0)
        span = np.diff(marks, axis=1)[segment, part]
        count = divisions(span, max(spacing, 2 * span.sum() / EVEN_PATCHES)).astype(int)
        stretch, rank = ranges(count)
        width = (span / count)[stretch]
        start = marks[segment, part][stretch] + rank * width
        segment = segment[stretch]
        while len(long := _too_wide(np.column_stack([streets.chain[segment], start + width / 2]), width, spacing, gap)):
            if len(width) + len(long) > MOST_PATCHES:
                break
            width[long] /= 2
            start = np.append(start, start[long] + width[long])
            width = np.append(width, width[long])
            segment = np.append(segment, segment[long])
        chain = streets.chain[segment]

        def scatter(index: Array, rng: Random) -> Array:
            return np.column_stack([chain[index // 2], start[index // 2] + width[index // 2] * rng.random(len(index))])

        points = np.column_stack([np.repeat(chain, 2), (start[:, None] + width[:, None] * GAUSS).ravel()])
        return Patches(points, np.repeat(width / 2, 2), np.repeat(self._rows[segment], 2), scatter)


class Triangles(Features):
    """Rows that are each made of triangles."""

    @property
    @abstractmethod
    def _triangles(self) -> tuple[Array, Array]:
        """Their corners, and their rows."""

    @cached_property
    def _nearest(self) -> "Nearest":
        from orbweb.calculus.nearest import Nearest

        return Nearest(self._triangles[0])

    def row(self, points: Array) -> Array:
        return self._triangles[1][self._nearest.query(points)[0]]

    def patches(self, spacing: float, gap: Gap | None = None) -> Patches:
        corners, row = self._triangles
        size = _areas(corners)
        even = max(spacing, np.sqrt(8 * size.sum() / EVEN_PATCHES))
        corners, row, size, _ = _halved(corners, row, size, even, lambda _, width: np.flatnonzero(width > even), np.inf)
        near = lambda corners, width: _too_wide(corners.mean(axis=1), width, spacing, gap)
        corners, row, size, width = _halved(corners, row, size, spacing, near, MOST_PATCHES)

        def scatter(index: Array, rng: Random) -> Array:
            return np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(3), len(index)), corners[index])

        return Patches(corners.mean(axis=1), size, row, scatter, width)


def _halved(
    corners: Array, row: Array, size: Array, spacing: float, chosen: Callable[[Array, Array], Array], most: float
) -> tuple[Array, Array, Array, float]:
    """Halve triangles across their longest side while any are `chosen` by corners and width, up to `most` in all.

    Also returns the width of those that were left for that limit.
    """
    count, left = len(row), 0.0
    finished: list[tuple[Array, Array, Array]] = []
    while len(row):
        edges = corners - np.roll(corners, -1, axis=1)
        sides = np.sqrt(np.einsum("ijk,ijk->ij", edges, edges))
        long = np.zeros(len(row), bool)
        width = sides.max(axis=1) * (size > SLIVER * spacing**2)
        long[chosen(corners, width)] = True
        count += long.sum()
        if long.any() and count > most:
            left = float(np.median(width[long]))
            long[:] = False
        finished.append((corners[~long], row[~long], size[~long]))
        order = (sides[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], order[..., None], axis=1).swapaxes(0, 1)
        corners = np.concatenate([np.stack([end, (a + b) / 2, c], axis=1) for end in (a, b)])
        row, size = np.tile(row[long], 2), np.tile(size[long] / 2, 2)
    corners, row, size = map(np.concatenate, zip(*finished, strict=True))
    return corners, row, size, left


def _areas(corners: Array) -> Array:
    sides = np.pad(corners[:, 1:] - corners[:, :1], ((0, 0), (0, 0), (0, 3 - corners.shape[2])))
    return np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2


class Polygons(Triangles):
    noun = "polygon"
    totals = True

    def __init__(self, region: Region) -> None:
        self.table = region.table
        self.region = region

    @cached_property
    def _triangles(self) -> tuple[Array, Array]:
        import shapely

        shapes = self.region.shapes
        if self.region.ground.local:  # a side that is straight in the CRS bends on the ground
            west, south, east, north = shapely.total_bounds(shapes)
            shapes = shapely.segmentize(shapes, np.hypot(east - west, north - south) / 200)
        triangles, row = shapely.get_parts(
            shapely.constrained_delaunay_triangles(
                shapely.make_valid(shapely.transform(shapes, self.region.ground.to_plane), method="structure")
            ),
            return_index=True,
        )
        return shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], row


class Faces(Triangles):
    noun = "face"

    def __init__(self, mesh: Mesh) -> None:
        import pandas as pd

        self.table = pd.DataFrame(index=pd.RangeIndex(len(mesh.faces)))
        self.mesh = mesh

    def per_row(self, values: Array) -> Array:
        at_vertices = len(values) == len(self.mesh.vertices) != len(self.mesh.faces)
        return values[self.mesh.faces].mean(axis=1) if at_vertices else values

    @cached_property
    def _triangles(self) -> tuple[Array, Array]:
        corners = self.mesh.vertices[self.mesh.faces]
        row = np.flatnonzero(_areas(corners) > 0)
        return corners[row], row


class Nodes(Features):
    noun = "vertex"

    def __init__(self, space: Discrete) -> None:
        self.table = space.frame()
        self.space = space

    def per_row(self, values: Array) -> Array:
        """A cloud's equal samples are one node."""
        if isinstance(self.space, PointCloud) and len(values) == len(self.space.node):
            return np.bincount(self.space.node, values) / np.bincount(self.space.node)
        return values

    def row(self, points: Array) -> Array:
        return points[:, 0]

    def patches(self, spacing: float, gap: Gap | None = None) -> Patches:
        grid = self.space.grid
        return Patches(grid.points, grid.weights, grid.points[:, 0], lambda index, rng: index[:, None])


def features_of(space: Space) -> Features | None:
    """None for a space that was not made from rows."""
    match space:
        case Network():
            return Lines(space)
        case Region():
            return Polygons(space)
        case Mesh():
            return Faces(space)
        case Discrete():
            return Nodes(space)
    return None
