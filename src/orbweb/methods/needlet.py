"""Needlet thresholding."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import positive
from orbweb.filters import PHI, Filter, heat
from orbweb.grids.budget import LOOSE, Budget
from orbweb.methods.base import Fit, Method
from orbweb.methods.frame import Frame
from orbweb.methods.gridded import GridRecipe, Noise, diagonal, working_grid
from orbweb.methods.tuning import pilot_bandwidth
from orbweb.progress import report

SLIGHT = 0.05  # of the mean exposure; where there is less, the rate leans toward that of the whole sample


@dataclass(frozen=True)
class Needlet(Method):
    """Expand the data in a tight frame of localised waves, and keep those that stand above the noise.

    `Density.bandwidth` is the finest level's δ. With `threshold=0` and `nonnegative=False` the result is
    the Littlewood-Paley estimate at that bandwidth.

    Args:
        nonnegative: Project the result on the densities.
        threshold: Keep a coefficient above this many of its own standard deviations.
        block: Shrink each coefficient by the energy of its neighbourhood, instead of keeping or dropping it.
        kappa: Use the paper's rule |β| > κ√(log n / n) instead, with the volume scaled to 1.
        A: Use the paper's rule with κ = c√(8A), where A bounds the density times the volume.
        c: The constant in that formula.
        finest: The finest level's δ. By default it follows the data.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), ow.Circle(3).uniform(200), ow.Needlet(finest=0.1))
        >>> night.bandwidth
        0.1
    """

    nonnegative: bool = True
    threshold: float = 3.0
    block: bool = False
    kappa: float | None = None
    A: float | None = None
    c: float = 0.35
    finest: float | None = None

    def __post_init__(self) -> None:
        for name in ("threshold", "kappa", "A", "c", "finest"):
            if name in ("threshold", "c") or getattr(self, name) is not None:
                positive(getattr(self, name), name, zero=name in ("threshold", "kappa"))
        if self.kappa is not None and self.A is not None:
            raise ValueError("give kappa or A, not both: kappa is c√(8A)")

    def fit(self, source: Source) -> Fit:
        sample, notes = source.tuning
        grid = working_grid(sample, self.finest, Budget.FILTERED, 0.5)
        frame = Frame(grid, self.finest or max(grid.scale / 2, sample.finest), sample.space.diameter)
        note = f"{len(frame.filters)} levels, from {frame.filters[0].scale:.3g} down to {frame.finest:.3g}"
        return NeedletRule(sample, frame, self).result(sample, frame.finest, [note, *notes])


class NeedletRule(GridRecipe):
    def __init__(self, sample: Sample, frame: Frame, settings: Needlet) -> None:
        self.frame = frame
        self.grid = frame.grid
        self.settings = settings
        self.signed = not settings.nonnegative
        exposure = self.exposure_of(sample)
        self.blur = self.grid.pyramid.operator(heat(pilot_bandwidth(sample)), 1, LOOSE) if np.ptp(exposure) else None
        self.exposed = np.maximum(self.blur(exposure), 0) if self.blur else 1.0
        self.noise = Noise(sample, self.grid, 1 / np.maximum(self.exposed, SLIGHT))

    def _evened(self, sample: Sample, masses: Array) -> Array:
        """The masses as an even exposure would give them: a smooth rate, plus what that leaves unexplained."""
        if self.blur is None:
            return masses
        prior = np.maximum(SLIGHT - self.exposed, 0)
        rate = (self.blur(masses) + prior / self.grid.weights.sum()) * self.noise.gain
        return rate + (masses - rate * self.exposure_of(sample)) * self.noise.gain

    def _limit(self, sample: Sample, g: Filter, share: float) -> Array | float:
        """The square of the threshold, on the scale of a band."""
        settings, n = self.settings, sample.effective * share
        kappa = settings.kappa if settings.A is None else settings.c * np.sqrt(8 * settings.A)
        if kappa is None:
            return settings.threshold and settings.threshold**2 * self.noise.variance(g, share)
        # The paper's needlets have norm near 1, so it is β/‖ψ‖ that meets the threshold.
        return float(kappa**2 * np.log(max(n, 2)) / n * diagonal(self.grid, g.squared()) / self.grid.weights.sum())

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        """The linear estimate less what is dropped. That is noise, so its wide bands need not be exact."""
        report("thresholding needlets")
        masses = self._evened(sample, masses)
        columns, rough = masses.shape[1], self.grid.pyramid.operator
        total = self.grid.apply(Filter(PHI, self.frame.finest), masses, LOOSE)
        for g in self.frame.filters[1:]:
            apply = rough(g, 2 * columns, LOOSE)
            band, limit = apply(masses), self._limit(sample, g, share)
            if self.settings.block:
                energy = rough(heat(2 * g.scale), columns, LOOSE)(band * band)
                band *= np.minimum(limit / 4 / np.maximum(energy, 1e-300), 1)
            else:
                band *= band * band <= limit
            if band.any():
                total -= apply(band)
        return total
