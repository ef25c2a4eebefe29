"""The cascade on a grid: from events and exposure at the nodes to a rate, its margins and its scales."""

from dataclasses import dataclass, replace
from functools import cache
from importlib import resources

import numpy as np
from scipy import special

from orbweb.arrays import Array
from orbweb.core.grid import Grid
from orbweb.methods.cascade import finish
from orbweb.methods.cascade.ladder import Evidence, Ladder
from orbweb.methods.cascade.mixture import STRAYS, first_guess
from orbweb.methods.cascade.rule import corrected
from orbweb.methods.cascade.rungs import Dispersion, independent, ladder_on, scales_on

TRAINED_DEVIATES = 1.96  # the margins were trained for 95% intervals
TRIM = 0.88  # without it they cover about 98% on densities that are tamer than the training's
TAILS = 1.25  # errors have heavier tails than a normal's, so margins grow as this power of the deviates
CHANCE_GAIN = 5.0  # nats; what the cascade gains over an even rate on about one in twenty even samples
DOUBT = 0.8  # nats; belief in the structure rises over a few of these, so that no one event tips the picture
ROOMY = 0.9  # of the grid's scale; under a finest kernel wider than this, the nodes could hold detail that it forbids
LEAST_DOUBT = 1e-10  # a squared margin; interpolation can take one below zero
# In a very small sample the rule allows for a hidden spike at every clump. These cap its upper margin.
MOST_BIAS = 0.25
MOST_NOISE = 1.5  # times the margin of a plain count under the node's own kernel
ROUGH = 0.2  # margins are widened by up to this share where the exposure jumps from node to node
AT_PEAKS = 0.5  # the upper margin is widened by this share at a top, whose point smoothing rounds off


@dataclass(frozen=True, eq=False)
class Rate:
    """What the cascade found, with one value for each node.

    Attributes:
        log: Of the rate: the density relative to the exposure. Their product has mass 1 on the grid.
        below, above: The 95% margins of the rate's square root, as shares of it. `bounds` applies them.
        scale: The widest kernel that would leave the rate around the node almost as it is.
        structure: From 0, where chance explains all that departs from an even rate, to 1.
        strained: The share of the events that took the finest kernel there is, and might have liked a finer one.
    """

    log: Array
    below: Array
    above: Array
    scale: Array
    structure: float
    strained: float

    def bounds(self, level: float = 0.95) -> tuple[Array, Array]:
        """Pointwise bounds on the rate. They allow for the bias of smoothing."""
        return bounds(np.exp(self.log), self.below, self.above, special.ndtri(0.5 + level / 2))


def bounds(rate: Array, below: Array, above: Array, deviates: float) -> tuple[Array, Array]:
    factor = TRIM * (deviates / TRAINED_DEVIATES) ** TAILS
    return rate * np.maximum(1 - factor * below, 0) ** 2, rate * (1 + factor * above) ** 2


def cascade(
    grid: Grid, masses: Array, exposure: Array | None, dispersion: Dispersion | None, finest: float, coarsest: float
) -> Rate:
    """Estimate a rate at the nodes of a grid. It is flat unless the events show some structure.

    Args:
        grid: Any grid.
        masses: Events per unit of measure at each node, as `grid.spread` gives them. They add up to their number.
        exposure: At each node, in any unit, and zero where no event can fall. None means 1 everywhere.
        dispersion: For a scale, the variance of the smoothed masses over that of so many independent events: one
            number, or one for each node. None means 1.
        finest: The smallest scale to use. Half of the grid's own is the least that it holds.
        coarsest: The largest, about half of the space's diameter.

    Examples:
        >>> import orbweb as ow
        >>> grid = ow.Circle(24).grids.make(0.5)
        >>> masses = grid.spread(np.linspace(5, 7, 200)[:, None], np.ones((200, 1)))[:, 0]
        >>> rate = cascade(grid, masses, None, None, 0.25, 6)
        >>> grid.gather(np.exp(rate.log)[:, None], np.array([[6.0], [18.0]])).round(1).ravel()
        array([0.5, 0. ])
    """
    rate = untested(grid, masses, exposure, dispersion, finest, coarsest)
    even = 1 / (grid.weights.sum() if exposure is None else grid.weights @ exposure)
    return replace(rate, log=np.log(rate.structure * np.exp(rate.log) + (1 - rate.structure) * even))


def untested(
    grid: Grid, masses: Array, exposure: Array | None, dispersion: Dispersion | None, finest: float, coarsest: float
) -> Rate:
    """`cascade`, before it is drawn toward an even rate."""
    volume = grid.weights.sum()
    count = float(grid.weights @ masses)
    exposure = np.ones(len(masses)) if exposure is None else exposure
    exposed = float(grid.weights @ exposure)
    if not (count > 0 and exposed > 0):
        raise ValueError("a rate needs some events and some exposure")
    dispersion = cache(dispersion or independent)
    events = (masses * volume).astype(np.float32)
    scales = scales_on(grid, finest, coarsest)
    ladder = ladder_on(grid, scales, events, dispersion)
    evidence = Evidence(ladder, events, (exposure * (volume / exposed)).astype(np.float32))
    guess = first_guess(ladder, evidence, _weights())
    log_rate, doubts = corrected(ladder, evidence, guess, _weights())
    log_rate = finish.reconciled(ladder, evidence, log_rate)
    if finest > ROOMY * grid.scale:
        log_rate = finish.polished(ladder, log_rate)

    log = log_rate.astype(float)
    log -= np.log(grid.weights @ (np.exp(log) * exposure))
    below, above, scale = _readings(ladder, evidence, scales, log_rate, doubts)
    shares = grid.weights * np.maximum(masses, 0)
    typical = scales[np.argmin(np.abs(np.log(scales) - shares @ np.log(scale) / shares.sum()))]
    gain = grid.weights @ (masses * (log + np.log(exposed))) / np.average(dispersion(typical) + 0 * shares, 0, shares)
    structure = float(special.expit((gain - CHANCE_GAIN) / DOUBT))
    return Rate(log, below, above, scale, structure, finish.strained(ladder, evidence, guess))


def _readings(ladder: Ladder, evidence: Evidence, scales: Array, log_rate: Array, doubts: Array) -> Array:
    """Both margins and the scale. The rule's margins jump around single events, so they are smoothed at that scale."""
    levels = ladder.levels(np.vstack([np.sqrt(np.sqrt(np.maximum(doubts, LEAST_DOUBT))), log_rate]))
    options = []
    for index, (rung, seen) in enumerate(zip(ladder.rungs, evidence.seen, strict=True)):
        below, above, mean = rung.smooth(levels[rung.level])
        height = (levels[rung.level][-1] - mean).clip(0, finish.NOTICEABLE) / finish.NOTICEABLE
        above = above * np.sqrt(1 + AT_PEAKS * height)
        options.append(np.array([below, above, np.log(seen * rung.reach + STRAYS), index + 0 * seen]))
    blurred = finish.blurs(ladder, evidence, log_rate)
    below, above, log_count, index = finish.at_own_scale(ladder, blurred, options).astype(float)
    most = MOST_BIAS + MOST_NOISE * np.exp(-log_count / 2)
    level = ladder.rungs[-1].level
    roughness = ladder.integral(np.abs(evidence.exposure[level] - evidence.exposed[-1]), level).item()
    margins = np.array([below**2, np.minimum(above**2, most)]) * (1 + ROUGH * min(roughness, 1))
    return np.array([*margins, np.exp(np.interp(index, np.arange(len(scales)), np.log(scales)))])


@cache
def _weights() -> dict[str, Array]:
    with resources.files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)
