"""Estimators that the default weighs by held-out likelihood, where the cascade alone would not do."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from orbweb.arrays import Array
from orbweb.data.sample import Sample
from orbweb.errors import OutOfReach
from orbweb.filters import heat
from orbweb.methods.base import FLOOR, Recipe
from orbweb.methods.blend import Background
from orbweb.methods.kernel import Kernel
from orbweb.methods.pilot import PilotLed
from orbweb.methods.stacking import stack
from orbweb.methods.tuning import MANY, heat_held_out, pilot_bandwidth
from orbweb.progress import report

MOST_LED = 200_000  # sites × dimension² up to which pilot-led members take no longer than the rest
LED_WIDTHS = 0.5, 1.2  # of a pilot-led member at a typical event, in pilot bandwidths
NEGLIGIBLE = 0.004  # a member with less weight than this is not fitted, unless it holds `NEEDED` events
NEEDED = 20
SLIGHT = 0.003  # events' worth of belief in a member, which only makes the best weights unique
TRUSTED = 0.1  # the same, for a member that is seldom wrong
TRIAL_SHARES = 0, 0.002, 0.02, 0.1, 0.4  # at which a finer kernel is tried beside those so far


@dataclass(frozen=True, eq=False)
class Member:
    """`held_out` is `recipe.held_out(sample)`, and `scale` its typical bandwidth."""

    name: str
    recipe: Recipe
    held_out: Array
    scale: float
    prior: float = SLIGHT


def background_name(sample: Sample) -> str:
    return "uniform" if np.isfinite(sample.space.volume) else "heavy tails"


def background(sample: Sample) -> Member:
    scale = max(sample.space.scales()[1], sample.finest)
    return Member(background_name(sample), Background(), sample.space.reference(sample.held[0]), scale, TRUSTED)


def kernel_members(sample: Sample) -> list[Member]:
    """Those that need no grid. The first is the reference density."""
    pilot = pilot_bandwidth(sample, refine=1)
    members = _heat_ladder(sample, pilot)
    if len(sample.points) * sample.space.dim**2 <= MOST_LED and sample.space.coordinates is not None:
        recipes = [PilotLed(2 * pilot, width * pilot) for width in LED_WIDTHS]
        members += [Member("pilot-led heat", each, each.held_out(sample), each.scale, TRUSTED) for each in recipes]
    return members


def weighed(sample: Sample, members: list[Member]) -> list[tuple[float, Member]]:
    """The first member and the others that matter, with weights that sum to 1."""
    report("weighing the members")
    weights = _weights(sample, members)
    needed = (weights > min(NEGLIGIBLE, NEEDED / sample.effective)) | (weights == weights.max())
    members = [members[0], *compress(members[1:], needed[1:])]
    weights = np.maximum(_weights(sample, members), FLOOR)
    return list(zip((weights / weights.sum()).tolist(), members, strict=True))


def _weights(sample: Sample, members: list[Member]) -> Array:
    table = np.column_stack([member.held_out for member in members])
    known = ~np.isnan(table).any(axis=1)
    table = table[known]
    prior = np.array([member.prior for member in members]) / sample.effective
    return stack(table / table.max(axis=1, keepdims=True), sample.held[2][known], prior)


def _heat(sample: Sample, scale: float) -> Member:
    name = f"heat({float(f'{scale:.3g}'):g})"
    return Member(name, Kernel(heat(scale), rough=True), heat_held_out(sample, scale), scale)


def _heat_ladder(sample: Sample, pilot: float) -> list[Member]:
    """The reference density, and heat kernels by octaves, down until they add nothing."""
    points, _, weights = sample.held
    members = [background(sample), _heat(sample, pilot)]
    scale = members[0].scale
    while scale > pilot * 1.01:
        members.append(_heat(sample, scale))
        scale /= 2
    if scale > pilot / 1.01:
        scale /= 2

    mixed = np.column_stack([member.held_out for member in members]) @ _weights(sample, members)
    idle = 0
    while scale >= sample.finest:
        try:
            finer = _heat(sample, scale)
        except OutOfReach:
            break
        trials = [(1 - share) * mixed + share * finer.held_out for share in TRIAL_SHARES]
        scores = [weights @ np.log(trial) for trial in trials]
        mixed = trials[np.argmax(scores)]
        idle = idle + 1 if max(scores) - scores[0] < 1 / sample.effective else 0
        if idle == (2 if len(points) < MANY else 1):
            break
        members.append(finer)
        scale /= 2
    return members
