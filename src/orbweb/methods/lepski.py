"""Lepski's method: a bandwidth for each location."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import positive
from orbweb.filters import PHI, Filter, heat
from orbweb.grids.budget import LOOSE, Budget
from orbweb.methods.base import Fit, Method
from orbweb.methods.gridded import GridRecipe, Noise, working_grid
from orbweb.progress import report

RATIO = 1.5  # between the bandwidths that are compared
UNEXPOSED = 1e-3  # of the mean exposure: less than this under a kernel is mostly the filter's own error


@dataclass(frozen=True)
class Lepski(Method):
    """At each place, the widest Littlewood-Paley estimate that agrees with all narrower ones.

    `Density.local_bandwidth` reads the choice, and `plot(show="bandwidth")` draws it.

    Args:
        nonnegative: Project the result on the densities.
        threshold: How many local standard deviations count as agreement.
        c: Use the paper's bound √(c log n / (n δ^d)) instead, in units of the diameter and the volume.
        finest: The narrowest bandwidth to compare. By default it follows the data.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), ow.Circle(3).uniform(200), ow.Lepski())
        >>> night.local_bandwidth([3, 13]).shape
        (2,)
    """

    nonnegative: bool = True
    threshold: float = 3.0
    c: float | None = None
    finest: float | None = None

    def __post_init__(self) -> None:
        for name in ("threshold", "c", "finest"):
            if name == "threshold" or getattr(self, name) is not None:
                positive(getattr(self, name), name)

    def fit(self, source: Source) -> Fit:
        sample, notes = source.tuning
        grid = working_grid(sample, self.finest, Budget.FILTERED, 0.5)
        rule = LepskiRule(sample, grid, self, self.finest or max(grid.scale / 2, sample.finest))
        chosen = rule.select(sample, sample.whole.on(grid), 1)[1]
        local = Gridded(grid, np.log(chosen), signed=True)
        typical = float(
            np.exp(sample.whole.weights[:, 0] @ np.clip(local(sample.points), *np.log([chosen.min(), chosen.max()])))
        )
        return rule.result(
            sample, typical, [f"local bandwidths run from {chosen.min():.3g} to {chosen.max():.3g}", *notes], local
        )


class LepskiRule(GridRecipe):
    def __init__(self, sample: Sample, grid: Grid, settings: Lepski, finest: float) -> None:
        self.grid = grid
        self.settings = settings
        self.finest = finest
        self.signed = not settings.nonnegative
        self.noise = Noise(sample, grid)

    def _exposed(self, sample: Sample, g: Filter) -> Array | float:
        """The exposure under the kernel. Beside a mask the kernel rings through zero, so a Gaussian holds it up."""
        exposure = self.exposure_of(sample)
        if not np.ptp(exposure):
            return 1.0
        own, steady = (self.grid.pyramid.operator(kernel, 1, LOOSE)(exposure) for kernel in (g, heat(1.25 * g.scale)))
        return np.maximum(np.maximum(own, steady / 2), UNEXPOSED)

    def _margin(self, sample: Sample, g: Filter, share: float) -> Array | float:
        if self.settings.c is None:
            return self.settings.threshold * np.sqrt(self.noise.variance(g, share))
        n, ball = sample.effective * share, (g.scale / sample.space.diameter) ** sample.space.dim
        return float(np.sqrt(self.settings.c * np.log(max(n, 2)) / (n * ball)) / self.grid.weights.sum())

    def select(self, sample: Sample, masses: Array, share: float) -> tuple[Array, Array]:
        """The estimate and its bandwidth at each node."""
        report("comparing bandwidths at each place")
        low, high = np.full(masses.shape, -np.inf), np.full(masses.shape, np.inf)
        best, chosen = np.empty(masses.shape), np.empty(masses.shape)
        count = max(1, int(np.log(sample.space.scales()[1] / self.finest) / np.log(RATIO)) + 1)
        for scale in self.finest * RATIO ** np.arange(count):
            g = Filter(PHI, scale)
            exposed = self._exposed(sample, g)
            estimate = self.grid.pyramid.operator(g, masses.shape[1], LOOSE)(masses) / exposed
            agrees = (estimate >= low) & (estimate <= high)
            if not agrees.any() and (low > high).all():
                break
            best[agrees], chosen[agrees] = estimate[agrees], scale
            margin = self._margin(sample, g, share) / exposed
            low, high = np.maximum(low, estimate - margin), np.minimum(high, estimate + margin)
        return best, chosen

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        return self.select(sample, masses, share)[0]
