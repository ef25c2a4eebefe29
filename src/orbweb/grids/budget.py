"""The one place that decides how many nodes a job may have. A caller says what scale it needs, and where."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.grid import Focus, Grid, Grids
from orbweb.errors import OutOfReach, rounded_up
from orbweb.filters import heat
from orbweb.grids.sparse import SparseGrid, SparseGrids

STEP = 2**0.125  # between the scales that are tried, so a budget is met within about a fifth
LOOSE = 1e-3  # the tolerance of filters whose errors the noise dwarfs
BEFORE_MERGING = 8  # a grid whose nodes will be merged may start with this many times its budget
OVERRUN = 1.5  # transforms round their sizes up, so a grid may exceed its budget by this much
PILOT_BLUR = 1.5  # in pilot bandwidths: a density this smooth says where events are without following their noise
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


@dataclass(frozen=True)
class Resolution:
    """What a method needs of its grid.

    Attributes:
        scale: The finest scale that it would like.
        coarsest: The scale past which a grid is of no use, where the events are dense.
        focus: The events. Nodes may be sparser where they are rare.
        pilot: A bandwidth that suits the events.
    """

    scale: float
    coarsest: float
    focus: Summary
    pilot: float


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

    It is even if that serves, since filters on even grids are quickest. Otherwise it is fine only where events are dense.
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


def focused_grid(grids: Grids, need: Resolution, nodes: float, dim: float) -> Grid | None:
    """The finest grid within `need` that has about that many nodes at most. None if there is none."""
    allowed = nodes * BEFORE_MERGING if isinstance(grids, SparseGrids) else nodes
    start = affordable(grids, need.scale, max(allowed, 2 * grids.fewest))
    if start > need.coarsest:
        return None
    grid = exact_grid(grids, start)
    if not isinstance(grid, SparseGrid):
        return grid if len(grid.weights) <= OVERRUN * nodes else None

    def density(on: Grid) -> Array:
        return on.apply(heat(PILOT_BLUR * need.pilot), need.focus.on(on), LOOSE)[:, 0]

    return grid.focused(density, (start, need.coarsest), nodes, dim)


def working_grid(grids: Grids, need: Resolution, budget: Budget, dim: float) -> Grid:
    """`focused_grid` within a budget. If that has none, a grid up to the limit, or a refusal."""
    grid = focused_grid(grids, need, budget / grids.cost, dim)
    return grid or exact_grid(grids, min(affordable(grids, need.coarsest, np.inf), 2 * need.coarsest))
