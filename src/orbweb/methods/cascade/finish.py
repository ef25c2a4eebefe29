"""Untrained steps after the rule: guarantees on the rate, and readings of the scales in it."""

import numpy as np

from orbweb.arrays import Array
from orbweb.methods.cascade.ladder import Evidence, Ladder
from orbweb.methods.cascade.mixture import Guess
from orbweb.methods.cascade.rule import root_count

BEYOND_CHANCE = 5.0  # deviations, which noise reaches under one kernel in a million
MOST_PASSES = 8  # each takes out at least half of a misfit
NOTICEABLE = 0.15  # the root mean square change of the log rate at which a kernel begins to blur it
FEW = 2.0  # events under a kernel, which show no detail


def reconciled(ladder: Ladder, evidence: Evidence, log_rate: Array) -> Array:
    """Moved toward the events wherever they contradict it, as counts far above those of training can."""
    for _ in range(MOST_PASSES):
        settled = True
        fitted = ladder.levels(np.exp(log_rate) * evidence.exposure[0])
        for rung, smoothed in list(zip(ladder.rungs, evidence.seen, strict=True))[::-2][::-1]:
            seen = root_count(rung, smoothed)
            expected = root_count(rung, rung.smooth(fitted[rung.level]))
            deviations = 2 * np.abs(seen - expected) * rung.active
            if deviations.max() > BEYOND_CHANCE:
                share = 1 - BEYOND_CHANCE / np.maximum(deviations, BEYOND_CHANCE)
                step = rung.smooth(2 * share * np.log(seen / expected))
                log_rate = log_rate + ladder.move(step, rung.level, 0)
                fitted = ladder.levels(np.exp(log_rate) * evidence.exposure[0])
                settled = settled and deviations.max() < 2 * BEYOND_CHANCE
        if settled:
            break
    return log_rate


def polished(ladder: Ladder, log_rate: Array) -> Array:
    """Without the detail below the finest rung that gates can carve. A Gaussian stays as it is."""
    rung = ladder.rungs[-1]
    once = rung.smooth(ladder.move(log_rate, 0, rung.level))
    return log_rate + ladder.move(rung.active, rung.level, 0).clip(0, 1) * (
        ladder.move(2 * once - rung.smooth(once), rung.level, 0) - log_rate
    )


def blurs(ladder: Ladder, evidence: Evidence, log_rate: Array) -> list[Array]:
    """For each rung and node, from 0 to 1: whether its kernel, or a finer one, would blur detail that events show."""
    logs = ladder.levels(log_rate)
    found = []
    level = 0
    blurred = np.zeros_like(log_rate)
    for rung, seen in zip(ladder.rungs[::-1], evidence.seen[::-1], strict=True):
        change = rung.smooth(np.minimum((logs[rung.level] - rung.smooth(logs[rung.level])) ** 2, 1))
        squares = np.square(seen * rung.reach)
        own = change**2 / (change**2 + NOTICEABLE**4) * squares / (squares + FEW**2)
        blurred = np.maximum(ladder.move(blurred, level, rung.level), own).clip(max=1) * rung.active
        level = rung.level
        found.append(blurred)
    return found[::-1]


def at_own_scale(ladder: Ladder, blurred: list[Array], options: list[Array]) -> Array:
    """Of one option for each rung, each node takes that of the widest kernel that would not blur the rate there."""
    chosen = options[0]
    level = ladder.rungs[0].level
    too_wide = blurred[0]
    for rung, option, own in zip(ladder.rungs[1:], options[1:], blurred[1:], strict=True):
        chosen = ladder.move(chosen, level, rung.level)
        chosen = chosen + ladder.move(too_wide, level, rung.level).clip(0, 1) * rung.active * (option - chosen)
        level = rung.level
        too_wide = own
    return ladder.move(chosen, level, 0)


def strained(ladder: Ladder, evidence: Evidence, guess: Guess) -> float:
    """The share of the events that the first guess put under the finest kernel that acts where they are."""
    events = 0.0
    finer = np.zeros_like(guess.rate)
    level = 0
    for rung, part in zip(ladder.rungs[::-1], guess.parts[::-1], strict=True):
        last = (1 - ladder.move(finer, level, rung.level)) * rung.active
        events += ladder.integral(part * last * evidence.exposure[rung.level], rung.level).item()
        finer = rung.active
        level = rung.level
    return events / evidence.total.item()
