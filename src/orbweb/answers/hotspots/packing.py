"""Choosing separate places among the many windows that pass the test."""

import numpy as np

from orbweb.answers.hotspots.windows import Windows
from orbweb.arrays import Array
from orbweb.calculus.compiled import compiled

CONTRAST = 3.0  # times a window's rate, which the top of a bell-shaped hotspot stays below and a bad junction does not


def separate(windows: Windows, scores: Array, bar: float, slots: Array, units: Array) -> Array:
    """Windows that share no site, strongest first.

    From the smallest up, a window replaces those that it meets if it passes the bar by more than they do together,
    and none of them is a hotspot even beside it. So an evenly raised district is one place, and a town with
    several bad junctions is not.

    Args:
        windows: Those that passed.
        scores, bar: Their scores, and the score that they had to pass.
        slots, units: What each holds. Its weight is in independent events.
    """
    owner = np.full(int(windows.runs.max(initial=0)), -1)
    chosen = np.zeros(len(windows), bool)
    strongest = np.argsort(-scores, kind="stable")
    rising = np.lexsort([-scores, np.floor(np.log2(slots))])
    for order in (rising, strongest):  # the second pass fills the room that the replacements left
        _pack(windows.starts, windows.runs, scores - bar, bar, slots, units, order, owner, chosen)
    return strongest[chosen[strongest]]


@compiled()
def _stands_out(units: float, share: float, whole: float, bar: float) -> bool:
    """Whether a part with that share of a window's slots would pass the test against a multiple of its rate."""
    expected = CONTRAST * share * whole
    return units > expected > 0 and units * np.log(units / expected) - units + expected + np.log(share) > bar


@compiled()
def _pack(
    starts: Array,
    runs: Array,
    gains: Array,
    bar: float,
    slots: Array,
    units: Array,
    order: Array,
    owner: Array,
    chosen: Array,
) -> None:
    met_by = np.full(len(gains), -1)
    met = np.empty(len(gains), np.int64)
    for window in order:
        count = 0
        lost = 0.0
        for run in range(starts[window], starts[window + 1]):
            for site in range(runs[run, 0], runs[run, 1]):
                other = owner[site]
                if other >= 0 and chosen[other] and met_by[other] != window:
                    met_by[other] = window
                    met[count] = other
                    count += 1
                    apart = _stands_out(units[other], slots[other] / slots[window], units[window], bar)
                    lost += np.inf if apart else gains[other]
            if lost >= gains[window]:
                break
        if lost < gains[window]:
            chosen[met[:count]] = False
            chosen[window] = True
            for run in range(starts[window], starts[window + 1]):
                owner[runs[run, 0] : runs[run, 1]] = window
