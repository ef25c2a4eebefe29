"""Bandwidths that follow a pilot density. It needs no grid, so the default uses it where none serves."""

import numpy as np

from orbweb.core.fields import Field, Mixture, Summary
from orbweb.data.sample import Replicates, Sample
from orbweb.errors import OutOfReach
from orbweb.filters import heat
from orbweb.methods.base import Recipe
from orbweb.methods.kernel import Kernel
from orbweb.progress import report

OCTAVES = np.arange(-2, 4)  # around the typical bandwidth
FAINTEST = 1e-12  # of the pilot's peak, which keeps its logarithm finite


class PilotLed(Recipe):
    """Abramson's rule: each event's bandwidth goes as the pilot density to the power −½.

    An event is shared between the two nearest octaves, so this is a sum of a few heat estimates.
    """

    def __init__(self, pilot: float, scale: float) -> None:
        self.pilot = pilot
        self.scale = scale

    def fit(self, sample: Sample, data: Replicates) -> Field:
        report("fitting bandwidths that follow a pilot")
        space = sample.space
        # A fold must not see what it holds out. Replicates of the whole sample can share one pilot.
        guide = data if data.share < 1 else sample.whole
        pilot = space.smooth(guide, heat(self.pilot), rough=True).at(data.points)
        log = np.log2(np.maximum(pilot, FAINTEST * pilot.max()))
        octave = np.clip(((log * guide.weights).sum(axis=0) - log) / max(space.dim, 2), OCTAVES[0], OCTAVES[-1])
        terms = []
        for level in OCTAVES:
            weights = data.weights * np.maximum(1 - np.abs(octave - level), 0)
            if mass := weights.sum() / weights.shape[1]:
                part = Summary(data.points, weights / mass)[weights.any(axis=1)]
                scale = max(min(self.scale * 2.0**level, space.scales()[1]), sample.finest)
                terms.append((mass, _at_least(scale, sample, part)))
        return Mixture(terms)


def _at_least(scale: float, sample: Sample, part: Summary) -> Field:
    """Heat at that scale, or at the first octave above that the space can resolve."""
    try:
        return Kernel(heat(scale), rough=True).smooth(sample.space, part, sample.measure)
    except OutOfReach:
        if scale > sample.space.scales()[1]:
            raise
        return _at_least(2 * scale, sample, part)
