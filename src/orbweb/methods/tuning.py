"""Choosing one bandwidth by cross-validation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from orbweb.arrays import Array
from orbweb.data.sample import Sample
from orbweb.errors import OutOfReach
from orbweb.filters import Filter, Shape, heat
from orbweb.methods.base import past_floats
from orbweb.methods.kernel import Kernel
from orbweb.progress import report

MANY = 50_000  # points, with which one scale that adds nothing is proof enough


def heat_held_out(sample: Sample, scale: float) -> Array:
    key = float(f"{scale:.9g}")
    if key not in sample.heat_scores:
        report(f"trying the scale {scale:.3g}")
        sample.heat_scores[key] = Kernel(heat(scale), rough=True).held_out(sample)
    return sample.heat_scores[key]


def search(
    sample: Sample, score: Callable[[float], float], start: float, finest: float, refine: int = 2, patience: int = 2
) -> float:
    """The scale with the best score: down by octaves until it falls `patience` times or steeply, then by less."""
    scores: dict[float, float] = {}
    scale, falls, coarsest = max(start, finest), 0, max(start, finest)
    while falls < patience:
        try:
            scores[scale] = score(scale)
        except OutOfReach:
            if not scores:
                raise
            finest = 2 * scale
            break
        # A flat start says nothing, so only a clear fall counts.
        drop = max(scores.values()) - scores[scale]
        falls = falls + 1 + (drop > max(0.03, 30 / sample.effective)) if drop > 3 / sample.effective else 0
        if scale <= finest:
            break
        scale = max(scale / 2, finest)
    for step in (2**0.5, 2**0.25)[:refine]:
        best = max(scores, key=scores.__getitem__)
        for scale in (best * step, best / step):  # the wider costs less, and if it wins, the finer has lost
            if finest <= scale <= coarsest and scores[best] == max(scores.values()):
                scores[scale] = score(scale)
    return max(scores, key=scores.__getitem__)


def heat_score(sample: Sample, scale: float) -> float:
    """The mean held-out log likelihood. A little of the reference keeps one stray point from deciding it."""
    points, fold, weights = sample.held
    if past_floats(sample.space):
        return float(weights @ sample.space.smooth(sample.training, heat(scale)).log_at(points, fold))
    stray = min(0.02, 5 / sample.effective)
    return float(weights @ np.log((1 - stray) * heat_held_out(sample, scale) + stray * sample.space.reference(points)))


def heat_bandwidth(sample: Sample, refine: int = 2) -> float:
    """By held-out likelihood."""
    return search(sample, partial(heat_score, sample), sample.space.scales()[1], sample.finest, refine)


def pilot_bandwidth(sample: Sample, refine: int = 2) -> float:
    """`heat_bandwidth` as a guide to other methods. A large sample's skips the slowest trials."""
    if len(sample.points) < MANY:
        return heat_bandwidth(sample, refine)
    return search(sample, partial(heat_score, sample), sample.space.scales()[1], sample.finest, min(refine, 1), 1)


def least_squares_bandwidth(sample: Sample, shape: Shape) -> float:
    """By least-squares cross-validation, which needs no positive estimate."""
    weights = sample.held[2]
    pilot = pilot_bandwidth(sample)
    unit = float(weights @ heat_held_out(sample, pilot))

    def score(scale: float) -> float:
        report(f"trying the scale {scale:.3g}")
        g = Filter(shape, scale)
        square = sample.measure.square(sample.whole, g)
        return float(2 * weights @ Kernel(g, rough=True).held_out(sample) - square) / unit

    return search(sample, score, min(4 * pilot, sample.space.scales()[1]), sample.finest)
