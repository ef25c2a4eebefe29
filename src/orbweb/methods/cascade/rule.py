"""The trained rule, which corrects the first guess in a few sweeps from the widest scale to the finest.

At each rung it compares the events with the fit, both as counts under the kernel. At each node, a small network reads
numbers that have no units, and opens gates on steps that move the log rate toward the data or flatten it.
The small constants here only bring those numbers to a size near 1. Changing any of them means training again.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple

from orbweb.arrays import Array
from orbweb.methods.cascade.ladder import Evidence, Ladder, Rung
from orbweb.methods.cascade.mixture import STRAYS, Guess

NOTES = 4  # channels in which the rule leaves notes for later rungs; the first sorts the nodes into two sides
STEPS = 8
FEATURES = 24 + 2 * NOTES
POOLED = 5 + NOTES  # features that are the same at every node
OUTPUTS = STEPS + NOTES + 2
LAYERS = ("first", "second", "last")
LONGEST_STEP = 4.0  # in the log rate, at one rung


class Outcome(NamedTuple):
    """The log rate, and the squares of the 95% margins below and above the root of the rate, as shares of that root."""

    log_rate: Array
    doubts: Array


class _View(NamedTuple):
    """What one rung sees. `expected` is the number of events that the fit expects under the kernel."""

    features: Array
    pooled: Array
    steps: Array
    expected: Array


def corrected(ladder: Ladder, evidence: Evidence, guess: Guess, weights: Mapping[str, Array]) -> Outcome:
    """Each sweep works on the level of each rung, and carries only its changes down to the finer levels."""
    xp = ladder.xp
    log_rate = xp.log(guess.rate)
    guessed = ladder.levels(log_rate)
    hints = _hints(ladder, evidence, guess)
    notes = xp.stack([0 * log_rate] * NOTES)
    sweeps = len(weights["rule.first"])
    for sweep in range(sweeps):
        layers = [(weights[f"rule.{name}"][sweep], weights[f"rule.{name}_bias"][sweep]) for name in LAYERS]
        starts = ladder.levels(xp.concatenate([xp.stack([xp.exp(log_rate) * evidence.exposure[0], log_rate]), notes]))
        level = ladder.rungs[0].level
        change = 0 * starts[level][1:]
        doubts = change[:2]
        # Sweeps take the odd and the even rungs in turn, and the last one ends on the finest.
        for j in range((len(ladder.rungs) + sweeps - sweep) % 2, len(ladder.rungs), 2):
            rung = ladder.rungs[j]
            change, doubts = ladder.move(change, level, rung.level), ladder.move(doubts, level, rung.level)
            level = rung.level
            state = starts[level][1:] + change
            fitted = starts[level][0] * xp.exp(change[0])
            view = _look(ladder, evidence, j, state, fitted, guessed[level], hints[j])
            out = xp.tanh(_network(xp, view, layers, weights["rule.pooled"][sweep]))
            step = ((1 + out[:STEPS]) * view.steps).sum(axis=0).clip(-LONGEST_STEP, LONGEST_STEP)
            change = change + rung.active * xp.concatenate([step[None], out[STEPS:-2] - state[1:]])
            doubts = doubts + rung.active * xp.exp(10 * out[-2:] - 3) / view.expected
        change, doubts = ladder.move(change, level, 0), ladder.move(doubts, level, 0)
        rate = xp.exp(log_rate + change[0]) + STRAYS / 10
        log_rate = xp.log(rate * (evidence.total / ladder.integral(rate * evidence.exposure[0])))
        notes = notes + change[1:]
    return Outcome(log_rate, doubts)


def root_count(rung: Rung, intensity: Array) -> Array:
    """Anscombe's root of the events under the kernel, whose noise is about ½ whatever their number."""
    return (abs(intensity) * rung.reach + 0.5) ** 0.5


def _hints(ladder: Ladder, evidence: Evidence, guess: Guess) -> list[Array]:
    """For each rung, the features that no sweep changes: what the first guess did there, and what it missed."""
    xp = ladder.xp
    rates = ladder.levels(guess.rate)
    fitted = ladder.levels(guess.rate * evidence.exposure[0])
    misses = []
    for rung, seen in zip(ladder.rungs, evidence.seen, strict=True):
        z = 2 * (root_count(rung, seen) - root_count(rung, rung.smooth(fitted[rung.level])))
        misses.append(xp.stack([z / 3, xp.tanh(z * z / 8), 1 + 0 * z]) * rung.active)
    hints = []
    for j, rung in enumerate(ladder.rungs):
        finer = 0 * misses[j]
        if j + 1 < len(misses):
            finer = ladder.move(misses[j + 1], ladder.rungs[j + 1].level, rung.level)
        whole = xp.maximum(rates[rung.level], guess.sums[j])
        exposure = evidence.exposure[rung.level] / evidence.exposed[j]
        own = xp.stack([misses[j][0], 2 * guess.parts[j] / whole, 2 - 2 * guess.sums[j] / whole, exposure - 1])
        hints.append(xp.tanh(xp.concatenate([own, finer])))
    return hints


def _look(
    ladder: Ladder, evidence: Evidence, j: int, state: Array, fitted: Array, guessed: Array, hints: Array
) -> _View:
    xp, rung = ladder.xp, ladder.rungs[j]
    u, notes = state[0], state[1:]
    side = (0.5 + 0.49 * notes[0]).clip(0.01, 0.99)
    columns = xp.stack([fitted, u, side * u, side * fitted, side * evidence.events[rung.level]])
    expected, mean, sided_u, sided_expected, sided_seen = rung.smooth(columns)
    nearby = rung.smooth(notes)
    share = (0.5 + 0.49 * nearby[0]).clip(0.01, 0.99)

    root = root_count(rung, expected)
    seen = root_count(rung, evidence.seen[j])
    here = root_count(rung, xp.exp(u) * evidence.exposed[j])
    z = 2 * (seen - root)
    excess = xp.log(seen / root)
    detail = u - mean
    # Comparing a node with those on its own side alone is what keeps an edge sharp.
    inner = sided_u / share - u
    outer = (mean - sided_u) / (1 - share) - u
    inner_excess = xp.log(root_count(rung, sided_seen) / root_count(rung, sided_expected))
    outer_excess = xp.log(root_count(rung, evidence.seen[j] - sided_seen) / root_count(rung, expected - sided_expected))
    sided_excess = outer_excess + side * (inner_excess - outer_excess)

    bump = detail * here
    again = xp.stack([detail, excess, xp.tanh(z * z / 8), xp.tanh(bump * bump / 16)])
    curvature, wide_excess, misfit, roughness = rung.smooth(again)
    ripple = detail - curvature  # zero on a Gaussian
    gap = guessed - u
    size = xp.log(root)
    local = [
        *(z / 3, z * z / 12, size / 3, xp.log(here / root), wide_excess * root, sided_excess * root),
        *(bump / 3, detail, curvature * 2, inner * here / 3, outer * here / 3, ripple * here, (ripple * here) ** 2 / 2),
        *(gap * here / 2, gap, 4 * misfit, 3 * roughness),
    ]
    features = xp.concatenate([xp.tanh(xp.stack(local)), hints, notes, nearby])
    steps = xp.stack(
        [2 * excess, 2 * wide_excess, 2 * sided_excess, -detail / 2, inner / 2, outer / 2, -ripple, gap / 2]
    )

    # What the occupied places say as a whole. Each has one vote, or a single peak would speak for all.
    votes = evidence.seen[j] / (seen * seen + 2)
    places = ladder.integral(votes, rung.level)
    sums = ladder.integral(xp.concatenate([xp.stack([4 * misfit, hints[5], size / 3]), notes]) * votes, rung.level)
    pooled = xp.concatenate([sums / (places + 1), xp.stack([xp.log(places + 1) / 5, 0 * places + rung.dim - 2])])
    return _View(features, pooled, steps, root * root)


def _network(xp: ModuleType, view: _View, layers: list[tuple[Array, Array]], pooling: Array) -> Array:
    (first, first_bias), (second, second_bias), (last, last_bias) = layers
    shape = view.features.shape[1:]
    shift = (pooling @ view.pooled.reshape(POOLED, -1) + first_bias).reshape(-1, *view.pooled.shape[1:])
    hidden = xp.matmul(first, view.features.reshape(FEATURES, -1)).reshape(-1, *shape) + shift
    hidden = xp.matmul(second, xp.maximum(hidden.reshape(len(first), -1), 0)) + second_bias
    return (xp.matmul(last, xp.maximum(hidden, 0)) + last_bias).reshape(-1, *shape)
