"""The ladder of heat kernels on a grid, each on the coarsest level of the pyramid that holds it."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array
from orbweb.core.grid import Grid
from orbweb.filters import heat
from orbweb.methods.cascade.ladder import RATIO, Ladder, Rung

Dispersion = Callable[[float], Array | float]

ROOM = 1.25  # a rung runs on the level for this multiple of its scale, which leaves about two nodes to a scale
RESOLVED = 0.24  # of a node's size: the finest kernel that acts there, about half the spacing
USES = 100  # columns that one fit puts through each kernel
PROBES = 16, 128  # the fewest and most columns of noise behind the volume under a kernel
PROBED = 50_000  # nodes × probes, between those bounds
HIGHEST_DIM = 4.0  # the rule has seen no faster growth


def scales_between(finest: float, coarsest: float) -> Array:
    """From the widest to the finest. There are at least two."""
    return finest * RATIO ** np.arange(max(round(np.log(coarsest / finest) / np.log(RATIO)), 1), -1, -1)


def sizes(grid: Grid) -> Array:
    return np.broadcast_to(getattr(grid, "sizes", grid.scale), len(grid.weights))


def by_rows(apply: Callable[[Array], Array], values: Array) -> Array:
    """A grid's operators take nodes along the first axis, in double precision."""
    columns = np.ascontiguousarray(np.atleast_2d(values).T, float)
    return np.ascontiguousarray(apply(columns).T, np.float32).reshape(*values.shape[:-1], -1)


def ladder_on(grid: Grid, scales: Array, events: Array, dispersion: Dispersion, tolerance: float) -> Ladder:
    """`events` only say where the growth of the volume matters most."""
    pyramid, volume = grid.pyramid, grid.weights.sum()
    levels = [pyramid.level_for(ROOM * scale) for scale in scales]

    def move(values: Array, start: int, end: int) -> Array:
        return values if start == end else by_rows(lambda columns: pyramid.move(columns, start, end), values)

    def smoother(level: int, scale: float) -> Callable[[Array], Array]:
        apply = pyramid.grids[level].operator(heat(scale), USES, tolerance)
        return lambda values: by_rows(apply, values)

    rungs: list[Rung] = []
    for level, scale in zip(levels, scales, strict=True):
        own = pyramid.grids[level]
        smooth = smoother(level, scale)
        active = scale >= RESOLVED * sizes(own) if rungs else np.ones(len(own.weights), bool)
        if not active.any():
            break
        focus = active * own.weights * (np.abs(smooth(move(events, 0, level))) + 1e-9)
        under, dim = _volumes(own.weights, smooth, active, focus / focus.sum())
        spread = dispersion(scale)
        if np.ndim(spread):
            spread = np.exp(move(np.log(spread), 0, level))
        reach = np.minimum(under * own.copies / volume, 1) / spread  # noise lacks the symmetry that events are given
        rungs.append(Rung(level, smooth, reach.astype(np.float32), active.astype(np.float32), dim))
    weights = [(own.weights / volume).astype(np.float32) for own in pyramid.grids[: levels[0] + 1]]
    return Ladder(np, rungs, weights, move)


def _volumes(weights: Array, smooth: Callable[[Array], Array], active: Array, focus: Array) -> tuple[Array, float]:
    """The volume 1 / ∫K² under the kernel at each node, and its dimension, from the variance of smoothed noise.

    The volumes are shrunk toward their mean as far as the noise explains their spread, so an even space gets just one.
    """
    count = 2 * int(np.clip(PROBED / len(weights), *PROBES) / 2)
    noise = np.random.default_rng(0).choice([-1.0, 1.0], (count, len(weights))) / np.sqrt(weights)
    once = smooth(noise)
    twice = smooth(once[: count // 2])
    squares = np.square([once[: count // 2], once[count // 2 :], twice], dtype=float).mean(axis=1)
    least = 1 / weights.sum()
    first, second, wider = smooth(smooth(squares / least)).clip(min=0.5)
    log = np.log((first + second) / 2)
    typical = log[active].mean()
    error = np.mean(np.log(first / second)[active] ** 2) / 4
    log = typical + (log - typical) * max(1 - error / max(log[active].var(), 1e-12), 0)
    dim = focus @ np.log(first / wider) / np.log(2**0.5)
    return np.exp(-log) / least, float(np.clip(dim, 0, HIGHEST_DIM))
