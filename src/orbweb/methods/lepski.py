"""Lepski's method: a bandwidth for each location."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import positive
from orbweb.filters import PHI, Filter
from orbweb.grids.budget import LOOSE, Budget
from orbweb.methods.base import Fit, Method
from orbweb.methods.gridded import GridRecipe, variance, working_grid
from orbweb.progress import report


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
        rule = LepskiRule(grid, self, self.finest or max(grid.scale / 2, sample.finest))
        chosen = rule.select(sample, sample.whole.on(grid), 1)[1]
        local = Gridded(grid, np.log(chosen), signed=True)
        typical = float(
            np.exp(sample.whole.weights[:, 0] @ np.clip(local(sample.points), *np.log([chosen.min(), chosen.max()])))
        )
        return rule.result(
            sample, typical, [f"local bandwidths run from {chosen.min():.3g} to {chosen.max():.3g}", *notes], local
        )


class LepskiRule(GridRecipe):
    def __init__(self, grid: Grid, settings: Lepski, finest: float) -> None:
        self.grid, self.settings, self.finest, self.signed = grid, settings, finest, not settings.nonnegative

    def _margin(self, sample: Sample, g: Filter, share: float) -> Array | float:
        if self.settings.c is None:
            return self.settings.threshold * np.sqrt(variance(sample, self.grid, g, share))
        n, ball = sample.effective * share, (g.scale / sample.space.diameter) ** sample.space.dim
        return float(np.sqrt(self.settings.c * np.log(max(n, 2)) / (n * ball)) / self.grid.weights.sum())

    def select(self, sample: Sample, masses: Array, share: float) -> tuple[Array, Array]:
        """The estimate and its bandwidth at each node."""
        report("comparing bandwidths at each place")
        low, high = np.full(masses.shape, -np.inf), np.full(masses.shape, np.inf)
        best, chosen = np.empty(masses.shape), np.empty(masses.shape)
        count = max(1, int(np.log(sample.space.scales()[1] / self.finest) / np.log(1.5)) + 1)
        for scale in self.finest * 1.5 ** np.arange(count):
            g = Filter(PHI, scale)
            estimate = self.grid.pyramid.operator(g, masses.shape[1], LOOSE)(masses)
            agrees = (estimate >= low) & (estimate <= high)
            if not agrees.any() and (low > high).all():
                break
            best[agrees], chosen[agrees] = estimate[agrees], scale
            margin = self._margin(sample, g, share)
            low, high = np.maximum(low, estimate - margin), np.minimum(high, estimate + margin)
        return best, chosen

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        return self.select(sample, masses, share)[0]
