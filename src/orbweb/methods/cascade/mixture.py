"""The cascade's first guess: a sparse mixture of heat kernels, f = Σ_j heat(σ_j) G_j for measures G_j ≥ 0.

It is fitted by EM's multiplicative steps, with momentum. Each blob of mass pays a toll of a few events, as in
Figueiredo and Jain's minimum message length rule. So a peak ends up as one kernel of its own width, and bumps that
noise could explain die away. The length, momentum and toll of each step are trained.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from orbweb.arrays import Array
from orbweb.methods.cascade.ladder import UNEXPOSED, Evidence, Ladder

STRAYS = 0.01  # events spread evenly over the space, which keep logarithms finite
LONGEST_STEP = 1.5  # in the logarithm of a measure
LEAST_GAIN = 1e-2  # stands in for EM's factor where no event is near
FAINTEST = 1e-4  # a measure stays above this share of its rung's haze, so that it can grow back


class Guess(NamedTuple):
    """The rate on the finest level. For each rung, its own part of that, and the sum of it and all wider ones."""

    rate: Array
    parts: list[Array]
    sums: list[Array]


def first_guess(ladder: Ladder, evidence: Evidence, weights: Mapping[str, Array]) -> Guess:
    xp, total = ladder.xp, evidence.total
    haze, knee, tilt, by_dim, by_size = weights["mixture.shape"]
    hazes, measures, worths = [], [], []
    for rung, seen, exposed in zip(ladder.rungs, evidence.seen, evidence.exposed, strict=True):
        rate = (seen + UNEXPOSED * total) / exposed * rung.active
        count = seen * rung.reach + 1
        # Each rung keeps a fraction of an event as a plain kernel estimate. Together they make tails of a power law.
        hazes.append(rate * (xp.exp(haze) / total))
        measures.append(rate * (1 + xp.exp(knee) / count) ** -xp.exp(tilt))
        worths.append(exposed * rung.reach * xp.exp(by_dim * (rung.dim - 2)) * xp.log(total + 20) ** by_size)

    speeds = [0 * measure for measure in measures]

    def spread(j: int) -> Array:
        return ladder.rungs[j].smooth(measures[j]).clip(min=0) + hazes[j]

    def stepped(step: Array, before: list[Array], ratios: list[Array], scaling: Array, j: int) -> Array:
        length, momentum, toll, slack, wider, finer = step
        rung = ladder.rungs[j]
        gain = (rung.smooth(ratios[rung.level]).clip(min=0) + UNEXPOSED) / evidence.exposed[j]
        blob = before[j]
        for beside, share in ((j - 1, wider), (j + 1, finer)):
            if 0 <= beside < len(measures):
                blob = blob + share * ladder.move(before[beside], ladder.rungs[beside].level, rung.level)
        events = blob.clip(min=0) * worths[j] * scaling + slack
        push = xp.log((gain + LEAST_GAIN) / (1 + LEAST_GAIN + toll / events))
        speeds[j] = (momentum * speeds[j] + length * push).clip(-LONGEST_STEP, LONGEST_STEP)
        measures[j] = measures[j] * scaling * xp.exp(speeds[j]) + FAINTEST * hazes[j]
        return spread(j)

    guess = _assemble(ladder, ladder.each(spread), total)
    for step in xp.exp(weights["mixture.steps"]):
        scaling = total / ladder.integral(guess.rate * evidence.exposure[0])
        ratios = ladder.levels(evidence.events[0] / (guess.rate * scaling))
        guess = _assemble(ladder, ladder.each(partial(stepped, step, guess.parts, ratios, scaling)), total)
    return guess


def _assemble(ladder: Ladder, parts: list[Array], total: Array) -> Guess:
    sums = []
    rate = STRAYS + 0 * total * parts[0]
    level = ladder.rungs[0].level
    for rung, part in zip(ladder.rungs, parts, strict=True):
        rate = _lifted(ladder, rate, level, rung.level) + part
        level = rung.level
        sums.append(rate)
    return Guess(_lifted(ladder, rate, level, 0), parts, sums)


def _lifted(ladder: Ladder, rate: Array, start: int, end: int) -> Array:
    """Interpolated as a logarithm, which stays positive and is exact for a Gaussian's tails."""
    return rate if start == end else ladder.xp.exp(ladder.move(ladder.xp.log(rate), start, end))
