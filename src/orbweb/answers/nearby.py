"""The mass within a distance of given points, such as the volume fraction around an orientation."""

from typing import Any

import numpy as np

from orbweb.answers.probability import AT_ONCE, point_masses
from orbweb.answers.result import Result
from orbweb.arrays import Array, blocks

CENTRES_AT_ONCE = 16  # whose distances to a block of draws take 32 MB


def within(result: Result, centres: Any, radius: Any) -> Array:
    space, field = result.domain, result.field
    if space.factors:
        raise ValueError("the factors of a product have no common length for a radius. Use marginal or given first")
    radius = space.lengths(radius, "radius")
    if space.unit == "radian" and radius > max(np.pi, space.diameter):
        raise ValueError(f"radius is in radians on {space!r}, and {radius:g} is past any distance. Use numpy.radians")
    middles = result.checked(centres)
    points, masses = point_masses(space, field)
    found = np.zeros(len(middles))
    for own in blocks(len(middles), CENTRES_AT_ONCE):
        for rows in blocks(len(points), AT_ONCE):
            found[own] += (space.between(middles[own], points[rows]) <= radius) @ masses[rows]
    return found
