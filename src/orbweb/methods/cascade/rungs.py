"""The ladder of heat kernels on a grid, each on the coarsest level of the pyramid that holds it."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from orbweb.arrays import Array
from orbweb.core.grid import Grid, Operator, Pyramid
from orbweb.filters import heat
from orbweb.methods.cascade.ladder import RATIO, Ladder, Rung

Dispersion = Callable[[float], Array | float]

ROOM = 1.25  # a rung runs on the level for this multiple of its scale, which leaves about two nodes to a scale
RESOLVED = 0.24  # of a node's size: the finest kernel that acts there, about half the spacing
USES = 80  # columns that one fit puts through each kernel
PROBES = 12, 128  # the fewest and most columns of noise behind the volume under a kernel
PROBED = 40_000  # nodes × probes, between those bounds
SELECTED = 0.3  # of the events; a rung that acts on fewer sees only the places where they happen to crowd
CLUSTER = 6.0  # events under a kernel, which chance seldom gathers at such a place
HIGHEST_DIM = 4.0  # the rule has seen no faster growth
UNLINKED = 1e12  # times the coarsest scale: a node so large has no links, whereas a smaller one reaches an outlier
TOLERANCES = 1e-6, 1e-3  # the bounds on a filter's error, beside its peak
STRAY_ERROR = 0.1  # events; the error that a filter may make beside a peak that holds them all


def independent(scale: float) -> float:
    """The dispersion of independent events."""
    return 1.0


def scales_on(grid: Grid, finest: float, coarsest: float) -> Array:
    """From the widest to the finest. There are at least two."""
    widest = np.max(grid.sizes / 2, initial=coarsest, where=grid.sizes < UNLINKED * coarsest)
    return finest * RATIO ** np.arange(max(round(np.log(widest / finest) / np.log(RATIO)), 1), -1, -1)


def ladder_on(grid: Grid, scales: Array, events: Array, dispersion: Dispersion) -> Ladder:
    """With one rung for each scale, down to the last that some node resolves. `events` say where it matters most."""
    tolerance = float(np.clip(STRAY_ERROR / np.average(events, weights=grid.weights), *TOLERANCES))
    pyramid = grid.pyramid
    move = _mover(pyramid)
    scales = scales[: max(np.count_nonzero(scales >= RESOLVED * grid.sizes.min()), 2)]
    levels = [pyramid.level_for(ROOM * scale) for scale in scales]
    grids = [pyramid.grids[level] for level in levels]
    operators = [own.rough_operator(heat(scale), USES, tolerance) for own, scale in zip(grids, scales, strict=True)]
    smooths = [partial(_by_rows, operator) for operator in operators]
    actives = [scale >= RESOLVED * own.sizes for own, scale in zip(grids, scales, strict=True)]
    actives = [active | (j == 0 or not active.any()) for j, active in enumerate(actives)]

    # Volumes change slowly with the scale, so every other rung takes the mean of those beside it.
    last = len(scales) - 1
    volumes = {j: _log_volumes(grids[j], smooths[j], actives[j]) for j in {0, *range(last, 0, -2)}}
    weights = [(own.weights / grid.weights.sum()).astype(np.float32) for own in pyramid.grids[: levels[0] + 1]]
    masses = Ladder(np, [], weights, move).levels(np.maximum(events, 0))
    rungs = []
    for j, (level, active) in enumerate(zip(levels, actives, strict=True)):
        wider = max([k for k in volumes if k < j], default=0)
        finer = min([k for k in volumes if k > j], default=last)
        above, below = (move(volumes[k], levels[k], level) for k in (wider, finer))
        focus = active * weights[level] * (np.abs(masses[level]) + 1e-9)
        dim = np.average(above - below, weights=focus) / np.log(scales[wider] / scales[finer])
        spread = dispersion(scales[j])
        log_spread = move(np.log(spread), 0, level) if np.ndim(spread) else np.log(spread)
        reach = np.exp(volumes.get(j, (above + below) / 2) - log_spread, dtype=np.float32)
        dim = float(np.clip(dim, 0, HIGHEST_DIM))
        rungs.append(Rung(level, smooths[j], reach, active.astype(np.float32), dim))
    while len(rungs) > 2 and _only_chance(rungs[-1], masses[rungs[-1].level], weights[rungs[-1].level]):
        rungs.pop()
    return Ladder(np, rungs, weights, move, threaded=True)


def _only_chance(rung: Rung, events: Array, weights: Array) -> bool:
    """A grid is refined around chance pairs too. A rung that acts only there has nothing to find."""
    if rung.active @ (events * weights) > SELECTED * (events @ weights):
        return False
    return bool((rung.smooth(events) * rung.reach * rung.active).max() < CLUSTER)


def _by_rows(apply: Operator, values: Array) -> Array:
    """A grid's operators take nodes along the first axis, in double precision."""
    if values.ndim == 1:
        return apply(values.astype(float)[:, None])[:, 0].astype(np.float32)
    return np.ascontiguousarray(apply(values.T.astype(float)).T, np.float32)


def _mover(pyramid: Pyramid) -> Callable[[Array, int, int], Array]:
    """Averages are rescaled to keep constants, which the adjoint of cubic interpolation fails to do at a pole."""

    @cache
    def of_one(start: int, end: int) -> Array:
        return pyramid.move(np.ones((len(pyramid.grids[start].weights), 1)), start, end)[:, 0].astype(np.float32)

    def move(values: Array, start: int, end: int) -> Array:
        if start == end:
            return values
        moved = _by_rows(partial(pyramid.move, start=start, end=end), values)
        return moved / of_one(start, end) if start < end else moved

    return move


def _log_volumes(grid: Grid, smooth: Operator, active: Array) -> Array:
    """The volume 1 / ∫K² under the kernel at each node, as a share of the whole, from the variance of smoothed noise.

    The volumes are shrunk toward their mean as far as the noise explains their spread, so an even space gets just one.
    """
    count = int(np.clip(PROBED / len(active), *PROBES) / 2)
    signs = 2 * np.random.default_rng(0).integers(2, size=(2 * count, len(active)), dtype=np.int8) - 1
    noise = signs * np.sqrt(grid.weights.sum() / grid.weights)
    squares = np.square(smooth(noise)).reshape(2, count, -1).mean(axis=1)
    first, second = smooth(smooth(squares)).clip(min=0.5)
    log = np.log((first + second) / 2)
    typical = log[active].mean()
    error = np.mean(np.log(first / second)[active] ** 2) / 4
    shrunk = typical + (log - typical) * max(1 - error / max(log[active].var(), 1e-12), 0)
    # The noise lacks the symmetry that events are given, so each copy of the space counts it again.
    return np.minimum(np.log(grid.copies, dtype=np.float32) - np.where(active, shrunk, log), 0)
