"""What only the theory needs to know about each kind of space: nets, probes, and the volumes of balls."""

from functools import singledispatch

import numpy as np

from orbweb.arrays import Array, Random, half_octaves
from orbweb.core.fields import Summary
from orbweb.core.grid import Grid
from orbweb.core.space import Space
from orbweb.spaces.discrete.base import Discrete, NodeGrid
from orbweb.spaces.discrete.cloud import PointCloud
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.network.space import Network
from orbweb.spaces.network.streets import divisions
from orbweb.spaces.product.space import Product
from orbweb.spaces.round.base import Round
from orbweb.spaces.surface.base import Surface
from orbweb.spaces.surface.triangulation import Triangulation
from orbweb.spaces.tensor import TensorGrid

PROBES = 400_000  # where a distance costs as little as on a flat space
SURFACE_PROBES = 10_000  # where each one is located among triangles
PROBES_IN_A_BALL = 400  # for its volume to be right within 5%


def enclosed(space: Space, *others: Space) -> Space:
    """The space itself if it is bounded. Otherwise, the box around its window and those of `others`."""
    if isinstance(space, Product) and not np.isfinite(space.volume):
        more = [other for other in others if isinstance(other, Product)]
        return space._of(
            enclosed(space.a, *(other.a for other in more)), enclosed(space.b, *(other.b for other in more))
        )
    if not isinstance(space, Flat) or np.isfinite(space.volume):
        return space
    boxes = np.array([each.chart.box() for each in (space, *others) if isinstance(each, Flat)])
    low = boxes[:, 0].min(axis=0)
    high = boxes[:, 1].max(axis=0)
    chart = space.chart._with(low=low, high=high, span=np.array([low, high]))
    return space._with(chart=chart, volume=float(np.prod(high - low)))


@singledispatch
def tiles(space: Space, radius: float) -> float:
    """The size of a regular net of that radius, or infinity if none is known."""
    return np.inf


@tiles.register
def _flat_tiles(space: Flat, radius: float) -> float:
    sides = space.chart.high - space.chart.low
    return float(np.prod(np.ceil(sides * space.dim**0.5 / (2 * radius) - 1e-12)))


@tiles.register
def _round_tiles(space: Round, radius: float) -> float:
    """Boxes of the chart. Euler angles can add up along one direction, so theirs must be smaller."""
    if radius >= np.pi:
        return 1.0
    side = 2 * radius / np.sqrt(space.dim + 2 * space.chart.projective)
    return float(np.prod(np.ceil(space.chart.box()[1] / side)))


@tiles.register
def _network_tiles(space: Network, radius: float) -> float:
    return float(divisions(space.streets.length, 2 * radius).sum())


@tiles.register
def _node_tiles(space: Discrete, radius: float) -> float:
    return space.size


def gap(grid: Grid) -> float:
    """A bound on the distance from any point to the nearest node of an even grid."""
    if isinstance(grid, NodeGrid):
        return 0.0
    if isinstance(grid, Triangulation):
        return grid.longest_side / 3**0.5
    return 0.35 * grid.scale * len(grid.shape) ** 0.5 if isinstance(grid, TensorGrid) else grid.scale / 4


def probes(space: Space, rng: Random) -> Summary:
    """Points all over the space, with the measure that each stands for."""
    if isinstance(space, Discrete):
        return Summary(space.grid.points, space.grid.weights)
    count = SURFACE_PROBES if isinstance(space, Surface) else int(PROBES / space.grids.cost)
    return Summary(space.draw_reference(count, rng), np.full(count, space.volume / count))


@singledispatch
def radii(space: Space, probes: Summary) -> Array:
    """Radii in half octaves, from the least at which `ball_volumes` is accurate to past the diameter."""
    distances = np.sort(space.between(probes.points[:3], probes.points), axis=1)
    return half_octaves(float(distances[:, PROBES_IN_A_BALL].mean()), 2 * space.diameter)


@radii.register
def _network_radii(space: Network, probes: Summary) -> Array:
    return half_octaves(space.scales()[0], 4 * space.diameter)


@radii.register
def _node_radii(space: Discrete, probes: Summary) -> Array:
    """Whole numbers of a typical edge."""
    edge = float(np.median(space.edge_lengths.data)) if space.edge_lengths.nnz else 1.0
    steps = np.unique(np.floor(half_octaves(1, 2 * space.diameter / edge) + 1e-9))
    return edge * np.union1d(steps, np.concatenate([2 * steps[steps < 6], [3, 4]]))


def ball_reach(space: Space, radii: Array) -> Array:
    """How far balls of those radii really reach. Where distance is in steps, it is halfway to the next node."""
    return radii + radii[0] / 2 if isinstance(space, Discrete) and not isinstance(space, PointCloud) else radii


def ball_volumes(space: Space, centres: Array, radii: Array, probes: Summary) -> Array:
    """The measure of each ball: one row for each centre."""
    if isinstance(space, Network):
        return np.array([space.streets.paths.ball_volumes(centre, radii) for centre in centres])
    rings = (np.searchsorted(radii * (1 + 1e-9), row) for row in space.between(centres, probes.points))
    volumes = np.cumsum([np.bincount(ring, probes.weights[:, 0], len(radii) + 1)[:-1] for ring in rings], axis=1)
    return np.maximum(volumes, probes.weights.min())
