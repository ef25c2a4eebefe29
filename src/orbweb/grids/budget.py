"""The one place that decides how many nodes a job may have. A caller says what scale it needs, and where."""

from enum import IntEnum

import numpy as np

from orbweb.arrays import Array
from orbweb.core.grid import Focus, Grid, Grids
from orbweb.errors import OutOfReach, rounded_up
from orbweb.filters import heat
from orbweb.grids.sparse import SparseGrids

STEP = 2**0.125  # between the scales that are tried, so a budget is met within about a fifth
LOOSE = 1e-3  # the tolerance of filters whose errors the noise dwarfs
FEWEST_GRADED, NODES_PER_EVENT = 4000, 4  # past these, more nodes would not change an estimate
# A peak under 2.5 nodes wide is this much higher under a kernel of one node than under one of two.
SHARP = 1.4
CHANCE_EVENTS, CHANCE_DEVIATIONS = 2.0, 1.5  # by which noise may pass that, in events and in the root of their number


class Budget(IntEnum):
    """Nodes, by how often a job visits each. Every one takes about a second, or less, on a flat space."""

    EIGENPAIRS = 3_000  # a dense decomposition, or a few hundred sparse pairs
    ITERATED = 60_000  # hundreds of filters, as for a posterior
    DRAWN = 100_000  # several evaluations of a field, for a result that is only statistical
    FILTERED = 150_000  # tens of filters, as for needlets
    INTEGRATED = 300_000  # one evaluation, with detail to spare
    MEASURED = 600_000  # one evaluation, for a norm
    RESOLVED = 1_500_000  # one evaluation, when fewer nodes would miss a peak
    TRANSFORMED = 3_000_000  # a few filters of one column


def exact_grid(grids: Grids, scale: float) -> Grid:
    """The even grid for that scale, or a refusal that names a scale that works."""
    count = grids.count(scale)
    if count == np.inf:
        raise OutOfReach(f"this needs a grid, and {grids.name} has too many dimensions for one. Use Heat or Auto")
    if count > grids.most:
        finest = affordable(grids, scale, grids.most)
        fix = f"a scale of {rounded_up(finest)} or more" if finest < np.inf else "fewer dimensions"
        raise OutOfReach(
            f"this needs a grid of {count:.2g} nodes on {grids.name}, and the limit is {grids.most:,}. "
            f"Use Heat, Auto or {fix}"
        )
    return grids.make(scale)


def affordable(grids: Grids, scale: float, nodes: float) -> float:
    """The finest scale, from `scale` up, whose grid has at most that many nodes. Infinite if none has."""
    while grids.count(scale) > min(nodes, grids.most):
        scale *= STEP
        if scale > 4 * grids.widest:
            return np.inf
    return scale


def best_scale(grids: Grids, scale: float, budget: float) -> float:
    """Like `affordable`, but a space always gets the nodes that its own vertices need."""
    return affordable(grids, scale, max(budget, grids.fewest))


def fits(grids: Grids, scale: float, budget: float = np.inf) -> bool:
    """Whether the even grid for that scale is within a budget, and within the limit."""
    return grids.count(scale) <= min(max(budget, grids.fewest), grids.most)


def quadrature(grids: Grids, scale: float) -> tuple[Array, Array]:
    """Points and weights for functions of a field of that scale. Their kinks want nodes well below it."""
    with_kinks = affordable(grids, scale / 8, Budget.INTEGRATED)
    with_peaks = affordable(grids, scale / 2, Budget.RESOLVED)
    grid = exact_grid(grids, min(with_kinks, with_peaks, 2 * scale))
    return grid.points, grid.weights


def spectral_grid(grids: Grids, scale: float) -> Grid:
    """A grid on which to find the eigenpairs up to the frequency 1 / `scale`, which want nodes well below it."""
    precise = affordable(grids, scale / 8, Budget.EIGENPAIRS)
    fair = affordable(grids, scale / 4, Budget.DRAWN)
    return exact_grid(grids, min(precise, fair, scale))


def following_grid(grids: Grids, focus: Focus, nodes: float) -> Grid | None:
    """A grid of about that many nodes that resolves the events. None if the space has no grid so small.

    It is even if that serves, since filters on even grids are quickest. Otherwise it is fine only around the events.
    """
    scale = np.inf if isinstance(grids, SparseGrids) else affordable(grids, focus.finest, nodes)
    even = grids.make(scale) if scale < np.inf else None
    if even is not None and _serves(even, focus):
        return even
    return grids.graded(focus, nodes) or even


def _serves(grid: Grid, focus: Focus) -> bool:
    """Whether the grid covers the events, and they show no peak that is too sharp for it."""
    if not grid.covers(focus.points).all():
        return False
    if grid.scale <= STEP * focus.finest:
        return True
    events = grid.spread(focus.points, focus.counts[:, None])
    narrow, wide = heat(grid.scale / 2), heat(grid.scale)
    frequency, count = grid.spectrum
    one_event = count @ narrow(frequency) / grid.weights.sum()
    around = np.maximum(grid.apply(wide, events, LOOSE), 0) / one_event
    excess = grid.apply(narrow, events, LOOSE) / one_event - SHARP * around
    return bool((excess < CHANCE_EVENTS + CHANCE_DEVIATIONS * np.sqrt(around)).all())


def working_grid(grids: Grids, focus: Focus, coarsest: float, budget: Budget) -> Grid:
    """For a method that prefers an even grid, at the finest scale of the focus or at least at the `coarsest`.

    Where the budget allows no such grid, it is fine only around the events. Failing that, it is even and large.
    """
    nodes = budget / grids.cost
    scale = affordable(grids, focus.finest, nodes)
    if scale <= (focus.finest if isinstance(grids, SparseGrids) else coarsest):
        return grids.make(scale)
    graded = grids.graded(focus, min(budget / SparseGrids.cost, FEWEST_GRADED + NODES_PER_EVENT * focus.counts.sum()))
    return graded or exact_grid(grids, min(affordable(grids, coarsest, np.inf), 2 * coarsest))
