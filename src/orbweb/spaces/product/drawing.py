"""Random points from a field on a product."""

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.spaces.product.sections import marginal, section

STRATA = 16  # to a scale of the field, within which it is taken not to change
MOST_STRATA = 2000  # each takes one call to the other factor


def drawn(factors: Factors[Space], field: Field, minor: int, n: int, rng: Random) -> Array:
    """Draw moments from their marginal, and then places from the section at each group of nearly equal moments."""
    line = factors.spaces[minor]
    moments = draws(line, marginal(factors, field, minor), n, int(rng.integers(2**32)))
    groups = _groups(line, moments, field.scale * factors.stretch[minor] / STRATA)
    space = factors.spaces[1 - minor]
    places = space.draw_reference(n, rng)
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        masses = Summary(moments[rows[:STRATA]], np.ones(len(rows[:STRATA])))
        if terms := section(factors, field, 1 - minor, masses):
            places[rows] = draws(space, Mixture(terms), len(rows), int(rng.integers(2**32)))
    return factors.join(moments, places, minor)


def _groups(space: Space, points: Array, size: float) -> Array:
    coordinates = space.coordinates
    while True:
        groups = np.unique(coordinates.bin(points, size) if coordinates else points, axis=0, return_inverse=True)[
            1
        ].ravel()
        if coordinates is None or groups.max() < MOST_STRATA:
            return groups
        size *= 2
