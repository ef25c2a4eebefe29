"""Bandwidths that follow a pilot density. It needs no grid, so the default uses it where none fits."""

import numpy as np

from orbweb.core.fields import Field, Mixture, Summary
from orbweb.data.sample import Replicates, Sample
from orbweb.filters import heat
from orbweb.methods.base import Recipe
from orbweb.progress import report

OCTAVES = np.arange(-2, 4)


class PilotLed(Recipe):
    """Abramson's rule: each event's bandwidth goes as the pilot density to the power −½.

    An event is shared between the two nearest octaves, so this is a sum of a few heat estimates.
    """

    def __init__(self, pilot: float, scale: float) -> None:
        self.pilot, self.scale = pilot, scale

    def fit(self, sample: Sample, data: Replicates) -> Field:
        report("fitting bandwidths that follow a pilot")
        space, (finest, coarsest) = sample.space, (sample.finest, sample.space.scales()[1])
        pilot = space.smooth(data, heat(self.pilot), rough=True).at(data.points)
        log = np.log2(np.maximum(pilot, 1e-12 * pilot.max()))
        octave = np.clip(((log * data.weights).sum(axis=0) - log) / max(space.dim, 2), OCTAVES[0], OCTAVES[-1])
        terms = []
        for level in OCTAVES:
            weights = data.weights * np.maximum(1 - np.abs(octave - level), 0)
            if mass := weights.sum() / weights.shape[1]:
                part = Summary(data.points, weights / mass)[weights.any(axis=1)]
                g = heat(max(min(self.scale * 2.0**level, coarsest), finest))
                terms.append((mass, space.smooth(part, g, rough=True)))
        return Mixture(terms)
