"""How the mass of a density is spread over its heights."""

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.core.measure import own_weight
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.grids import budget
from orbweb.grids.budget import Budget

MISSED = 2e-3  # of the mass, which the points of one part may miss of the others
EXACT_DRAWS = 200_000  # of heat kernels, whose rings of equal height a grid would step over: areas are within 0.4%
DRAWS, DRAWS_IN_MANY_DIMENSIONS = 60_000, 20_000  # for a quantile's level to be right within 0.2% and 0.4%


def heights(space: Space, field: Field) -> tuple[Array, Array]:
    """Values of a density, with the mass that each stands for: at nodes if a grid resolves it, or else at draws."""
    if space.dim <= 2 and max(field.parts(), key=lambda term: term[0])[1].diffusion:
        values = field(draws(space, field, EXACT_DRAWS))
        return values, np.ones(len(values))
    if own := field.quadrature(Budget.DRAWN):
        values = field(own[0])
        masses = np.maximum(values, 0) * own[1]
        if abs(masses.sum() - 1) < MISSED:
            return values, masses
    if np.isfinite(space.volume) and budget.fits(space.grids, field.finest, Budget.RESOLVED):
        scale = min(field.finest, budget.affordable(space.grids, field.finest / 16, Budget.DRAWN))
        grid = budget.exact_grid(space.grids, scale)
        values = field(grid.points)
        return values, np.maximum(values, 0) * grid.weights / own_weight(space, grid.points)
    values = field(draws(space, field, DRAWS if space.dim <= 2 else DRAWS_IN_MANY_DIMENSIONS))
    return values, np.ones(len(values))
