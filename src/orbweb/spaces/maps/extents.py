"""Where on a map the mass of a density lies."""

from dataclasses import dataclass
from dataclasses import field as attribute

import numpy as np

from orbweb.arrays import Array, extent
from orbweb.core.fields import Field
from orbweb.core.terms import draws
from orbweb.spaces.maps.sheet import Bounds, Sheet

DRAWS = 2**14  # so that a place with a thousandth of the mass is seen
WHOLE = 0.998  # the share of the mass that output must cover; a tuned estimate spreads the rest over a wide area
AROUND_DRAWS = 0.5  # in the field's scales
AROUND_MARKS = 4.5  # likewise: a Gaussian has four millionths of its mass past such an edge
MOST_EXTENTS = 32
WORTH_PARTING = 0.1  # several boxes replace one if together they have less than this share of its area
WORTH_TURNING = 1 / 12  # of a turn: the map's own edge stays unless another saves this much


@dataclass(frozen=True)
class Extent:
    """A box on a map, and the share of the mass in it. Across the date line, east lies past the map's edge."""

    bounds: Bounds
    mass: float


@dataclass
class Cluster:
    """Small boxes, each with a mass, and the two sides of the widest gap between them once it is cut there."""

    low: Array
    high: Array
    mass: Array
    sides: list[Cluster] = attribute(default_factory=list)

    def __post_init__(self) -> None:
        self.least = extent(self.low)[0]
        self.most = extent(self.high)[1]
        self.area = float(np.prod(self.most - self.least))
        gaps = [widest_gap(self.low[:, axis], self.high[:, axis]) for axis in range(2)]
        shares = [width / side for (width, _), side in zip(gaps, self.most - self.least, strict=True)]
        self.axis = int(np.argmax(shares))
        self.edge = gaps[self.axis][1]
        self.saving = shares[self.axis] * self.area

    def cut(self) -> list[Cluster]:
        below = self.low[:, self.axis] < self.edge
        self.sides = [Cluster(self.low[rows], self.high[rows], self.mass[rows]) for rows in (below, ~below)]
        return self.sides

    def parted(self) -> list[Cluster]:
        """Itself, or the clusters within it if they are much smaller."""
        parts = [part for side in self.sides for part in side.parted()]
        return parts if parts and sum(part.area for part in parts) < WORTH_PARTING * self.area else [self]


def widest_gap(low: Array, high: Array) -> tuple[float, float]:
    """The width of the widest gap between some intervals, and where it ends."""
    starts = np.sort(low)
    gaps = np.append(0, starts[1:] - np.sort(high)[:-1])
    return float(gaps.max()), float(starts[gaps.argmax()])


def extents_of(sheet: Sheet, field: Field, share: float, marks: Array | None = None, margin: float = 0) -> list[Extent]:
    """Boxes that do not overlap, heaviest first, around the densest `share` of the mass.

    Args:
        sheet: The map.
        field: A density.
        share: Of its mass.
        marks: Points, such as events, that must lie well inside.
        margin: How much further around those the boxes must reach.
    """
    points = draws(sheet.space, field, DRAWS)
    points = points[np.argsort(field(points))[int((1 - share) * DRAWS) :]]
    low, high = _boxes(sheet, points, AROUND_DRAWS * field.scale)
    mass = np.full(len(low), 1 / (DRAWS * len(sheet.copies(points[:1]))))
    if marks is not None:
        around = _boxes(sheet, marks, AROUND_MARKS * field.scale + margin)
        low, high = np.vstack([low, around[0]]), np.vstack([high, around[1]])
        mass = np.append(mass, np.zeros(len(around[0])))
    if not len(low):
        raise ValueError("the map's CRS cannot hold the place where the events are. Use another CRS")
    return clustered(sheet, low, high, mass)


def clustered(sheet: Sheet, low: Array, high: Array, mass: Array) -> list[Extent]:
    """A few boxes that do not overlap, heaviest first, around many small ones."""
    root = Cluster(*_turned(sheet, low, high), mass)
    leaves = [root]
    while len(leaves) < MOST_EXTENTS and max(leaf.saving for leaf in leaves) > 0:
        leaves += leaves.pop(int(np.argmax([leaf.saving for leaf in leaves]))).cut()
    found = [Extent(_on_map(sheet, part.least, part.most), float(part.mass.sum())) for part in root.parted()]
    return sorted(found, key=lambda each: -each.mass)


def spanning(sheet: Sheet, extents: list[Extent]) -> Bounds:
    """The one box around them all."""
    corners = np.array([each.bounds for each in extents])
    low, high = _turned(sheet, corners[:, :2], corners[:, 2:])
    return _on_map(sheet, low.min(axis=0), high.max(axis=0))


def _boxes(sheet: Sheet, points: Array, reach: float) -> tuple[Array, Array]:
    """The corners of a box around each point that the map holds."""
    xy = sheet.to_xy(np.vstack(sheet.copies(points)))
    xy = xy[np.isfinite(xy).all(axis=1)]
    lengths = sheet.metric(xy)[0]
    held = lengths.any(axis=1)
    pad = reach / np.maximum(lengths[held], reach / (sheet.turn or np.inf))
    limits = np.reshape(sheet.limits, (2, 2))
    return np.clip(xy[held] - pad, *limits), np.clip(xy[held] + pad, *limits)


def _turned(sheet: Sheet, low: Array, high: Array) -> tuple[Array, Array]:
    """Boxes moved by a turn where that brings them together. If they go right round, they are cut to the map."""
    world = sheet.world
    if world is None:
        return low, high
    shift = (sheet.from_west(low, world.west) - low) * (1, 0)
    low, high = low + shift, high + shift
    overhang = high[:, 0].max() - world.turn
    inner, edge = widest_gap(np.append(low[:, 0], world.west - world.turn), np.append(high[:, 0], overhang))
    outer = low[:, 0].min() - overhang
    if inner <= 0:
        low[high[:, 0] > world.east, 0] = world.west
        return low, np.minimum(high, (world.east, np.inf))
    if outer > 0 and inner < outer + WORTH_TURNING * world.turn:
        return low, high
    shift = np.outer(low[:, 0] < edge, (world.turn, 0))
    return low + shift, high + shift


def _on_map(sheet: Sheet, low: Array, high: Array) -> Bounds:
    """With its west on the map. A box that goes nearly round takes the map's own edges."""
    west, east = float(low[0]), float(high[0])
    if world := sheet.world:
        shift = float(sheet.from_west(low[None], world.west)[0, 0]) - west
        west, east = west + shift, east + shift
        if east - west > (1 - WORTH_TURNING) * world.turn:
            west, east = world.west, world.east
    return west, float(low[1]), east, float(high[1])
