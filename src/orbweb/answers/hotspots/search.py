"""The search over all windows, and the same search in samples that have no hotspot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orbweb import progress
from orbweb.answers.hotspots.evidence import Evidence
from orbweb.answers.hotspots.packing import separate
from orbweb.answers.hotspots.places import Neighbourhoods
from orbweb.answers.hotspots.windows import Windows
from orbweb.arrays import Array, Random, blocks
from orbweb.calculus.compiled import compiled
from orbweb.errors import OutOfReach, share, whole

type Simulate = Callable[[int], Array]  # gives that many columns, with a weight for each site
COLUMNS = 64  # simulations at a time: two to four cache lines for each site
HANDICAP = 0.8  # on small windows, which are many; at this power, knowing the size would help every size alike
FLOOR = -1.0  # a score that nearly every simulation passes somewhere, so lower ones need not be worked out
LEAST_NATS = 1.0  # below, a window's weight is as good as even
TIE = 1e-3  # scores this close are equal, as sums are in single precision
MOST_SIMULATIONS = 100_000  # for p-values down to 0.00001


@dataclass(frozen=True)
class Found:
    """Separate windows, strongest evidence first, and the p-value of there being no hotspot at all."""

    windows: Windows
    p_values: Array
    p_value: float


def check_test(level: float, simulations: int) -> None:
    share(level, "level")
    if whole(simulations, "simulations", 1) > MOST_SIMULATIONS:
        raise OutOfReach(f"{simulations:,} simulations are too many. Use {MOST_SIMULATIONS - 1:,} or fewer")
    if level < 1 / (simulations + 1):
        raise ValueError(
            f"{simulations:,} simulations cannot give a p-value of {level:g} or less. "
            f"Use simulations={int(np.ceil(1 / level)) - 1} or more, or a higher level"
        )


def search(
    hoods: Neighbourhoods,
    values: Array,
    marks: Array,
    level: float,
    simulations: int,
    rng: Random,
    simulate: Simulate | None = None,
) -> Found:
    """Find the windows that hold more weight than dealing it to the slots at random explains.

    Args:
        hoods: The sites, their slots and the windows.
        values: The weight at each site.
        marks: The weights of the independent units, each of which fills one slot.
        level: The highest p-value that is kept.
        simulations: How many times the units are dealt.
        rng: Deals them.
        simulate: Another way to deal them. The p-values are right for that way, whatever the marks.
    """
    windows = hoods.windows
    held = windows.totals(hoods.slots)
    unit = float(marks.mean())
    evidence = Evidence(marks / unit, hoods.slots.sum())
    handicap = HANDICAP * np.log(hoods.slots.sum() / held)
    least = evidence.weight(np.maximum(FLOOR + handicap, LEAST_NATS), held).astype(np.float32)

    def scan(columns: Array) -> tuple[Array, Array, Array, Array]:
        window, column, weight = windows.above(columns, least)
        return window, column, weight, evidence.nats(weight, held[window]) - handicap[window]

    maxima = np.full(simulations, FLOOR)
    draw = dealer(hoods.slots, marks / unit, rng) if simulate is None else lambda n: _single(simulate(n) / unit)
    for rows in blocks(simulations, COLUMNS):
        progress.report(f"simulating an even risk: {rows.start:,} of {simulations:,}")
        _, column, _, scores = scan(draw(rows.stop - rows.start))
        np.maximum.at(maxima[rows], column, scores)
    window, _, weight, scores = scan(values[:, None] / unit)
    chances = p_values(scores, maxima)
    real = np.flatnonzero(chances <= level)
    real = real[np.argsort(window[real])]
    window = window[real]
    scores = scores[real]
    exclusive = hoods.exclusive(values > 0)
    bar = float(np.sort(maxima)[-max(int(level * (simulations + 1)), 1)]) - TIE
    units = np.maximum(weight[real], 0) / np.mean(np.square(marks / unit))
    chosen = separate(windows[window].among(exclusive), scores, bar, held[window], units)
    return Found(windows[window[chosen]], chances[real][chosen], float(chances.min(initial=1)))


def _single(values: Array) -> Array:
    return values.astype(np.float32)


def p_values(scores: Array, maxima: Array) -> Array:
    """The share of the samples, simulated or real, whose best score is as high."""
    return (1 + len(maxima) - np.searchsorted(np.sort(maxima), scores - TIE)) / (1 + len(maxima))


def dealer(slots: Array, marks: Array, rng: Random) -> Simulate:
    """Puts each mark in a slot of its own. Marks of 1 are counted in 16 bits, which a scan adds up twice as fast."""
    counted = len(marks) < 2**16 and np.allclose(marks, 1, rtol=1e-9)
    marks = np.ones(len(marks), np.uint16) if counted else marks
    deck = np.repeat(np.arange(len(slots), dtype=np.uint32), slots.astype(int))

    def deal(count: int) -> Array:
        columns = np.zeros((len(slots), count), np.uint16 if counted else np.float32)
        _deal(deck, marks, rng.random((count, len(marks))), columns)
        return columns

    return deal


@compiled()
def _deal(deck: Array, marks: Array, uniform: Array, columns: Array) -> None:
    """The first steps of Fisher and Yates's shuffle, for each column."""
    for column in range(len(uniform)):
        for unit in range(len(marks)):
            drawn = unit + int(uniform[column, unit] * (len(deck) - unit))
            deck[unit], deck[drawn] = deck[drawn], deck[unit]
            columns[deck[unit], column] += marks[unit]
