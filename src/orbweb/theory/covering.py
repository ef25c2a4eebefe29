"""Covering numbers."""

import numpy as np

from orbweb.core.space import Space
from orbweb.errors import OutOfReach, positive
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.theory.geometry import gap, tiles

MOST_WORK = 3e8  # distances that a greedy net may measure


def covering_number(space: Space, radius: float) -> int:
    """An upper bound on the fewest balls of that radius, in the space's own unit, that cover the space.

    It is the smaller of a regular net, which is the best one on a circle or an interval, and a greedy one.
    """
    positive(radius, "radius")
    if not np.isfinite(space.volume):
        raise ValueError(f"{space!r} is unbounded, so no finite set of balls covers it. Use a Box")
    best = tiles(space, radius)
    scale = budget.best_scale(space.grids, radius / 8, Budget.ITERATED)
    if scale < np.inf and gap(grid := budget.exact_grid(space.grids, scale)) < 0.6 * radius:
        # Every point is within `gap` of a node, so it is enough to bring each node that much closer.
        reach, nearest = (radius - gap(grid)) * (1 + 1e-12), np.full(len(grid.weights), np.inf)
        for count in range(1, int(min(best, MOST_WORK / space.grids.cost / len(nearest))) + 1):
            nearest = np.minimum(nearest, space.between(grid.points[[nearest.argmax()]], grid.points)[0])
            if nearest.max() <= reach:
                return count
    if best == np.inf:
        raise OutOfReach(f"a net of radius {radius:g} on {space!r} is too large to build. Use a larger radius")
    return int(best)
