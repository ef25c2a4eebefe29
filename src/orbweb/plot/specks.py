"""Specks: places that hold much of the mass, but are too small to see on the whole map."""

import numpy as np
from scipy.ndimage import uniform_filter

from orbweb.answers.result import Result
from orbweb.arrays import Array, outside
from orbweb.core.fields import Mixture
from orbweb.core.terms import Reference, draws

DRAWS = 4000  # so that a speck's share of the mass is right within about 1%
FEWEST_DRAWS = 500  # from each of many results
SPECK = 1 / 12  # of the map's longer side
STEPS = 4  # in which a window moves by its own width
MOST_SPECKS = 4
# A speck holds this share of the whole mass, or the smaller one if that is most of what the others leave.
HEAVY, LIGHT, MOST_OF_THE_REST = 0.15, 0.02, 0.6
TOGETHER = 0.45  # of the mass, which the specks must hold between them
CORE = 0.8  # a window closes in while a third of its width holds this share of its mass
OUTSKIRTS = 1.2  # in the last window's widths: how far from its middle a speck may reach
STRAYS = 0.02  # of a speck's mass may lie past each of its sides
MARGIN = 0.15  # of its width, around it


def scouts(results: list[Result]) -> Array:
    """Points from the densities, without the even share that a tuned estimate spreads over the whole space."""
    found = []
    for result in results:
        if parts := [(weight, part) for weight, part in result.field.parts() if not isinstance(part, Reference)]:
            found.append(draws(result.domain, Mixture(parts), max(DRAWS // len(results), FEWEST_DRAWS)))
    return np.vstack(found) if found else results[0].domain.draw_reference(DRAWS, np.random.default_rng(0))


def specks(xy: Array, box: Array, stretch: Array) -> list[Array]:
    """The specks' boxes, heaviest first.

    Args:
        xy: Points drawn from the density.
        box: The low and the high corner of the map.
        stretch: The length on paper of a unit of x and of y, in any one unit.
    """
    side = SPECK * np.max((box[1] - box[0]) * stretch) / stretch
    rest = xy[~outside(xy, *box)]
    whole = len(rest)
    found: list[Array] = []
    held = 0
    while len(found) < MOST_SPECKS and len(rest) > LIGHT * whole:
        inside = _fullest(rest, side)
        if inside.sum() < max(min(HEAVY * whole, MOST_OF_THE_REST * len(rest)), LIGHT * whole):
            break
        speck = _closed_in(rest[inside], side)
        small = (speck[1] - speck[0] <= side).all()
        if small and not any((speck[0] < other[1]).all() and (speck[1] > other[0]).all() for other in found):
            found.append(speck)
            held += int((~outside(rest, *speck)).sum())
        rest = rest[~inside & outside(rest, *speck)]
    return found if held >= TOGETHER * whole else []


def _fullest(xy: Array, side: Array) -> Array:
    """Which points lie in the window with those sides that holds the most."""
    cell = ((xy - xy.min(axis=0)) * (STEPS / side)).astype(int)
    counts = np.zeros(cell.max(axis=0) + 1)
    np.add.at(counts, tuple(cell.T), 1)
    sums = uniform_filter(counts, STEPS + 1, mode="constant")
    best = np.unravel_index(np.argmax(sums + counts / (len(xy) * STEPS**3)), counts.shape)  # ties go to the peak
    return (np.abs(cell - best) <= STEPS // 2).all(axis=1)


def _closed_in(xy: Array, side: Array) -> Array:
    """A box of the window's own proportions around most of the points."""
    core = xy
    while np.ptp(core, axis=0).any() and (inside := _fullest(core, side / 3)).mean() >= CORE:
        core = core[inside]
        side = side / 3
    near = xy[(np.abs(xy - np.median(core, axis=0)) <= OUTSKIRTS * side).all(axis=1)]
    low, high = np.quantile(near, [STRAYS, 1 - STRAYS], axis=0)
    reach = (0.5 + MARGIN) * side * (np.max((high - low) / side) or 1)
    return np.array([(low + high) / 2 - reach, (low + high) / 2 + reach])
