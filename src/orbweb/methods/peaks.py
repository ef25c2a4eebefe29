"""Two members of the default that suit peaks: mixtures of heat kernels, fitted by EM."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array
from orbweb.calculus.threads import by_columns
from orbweb.data.sample import Sample
from orbweb.filters import heat
from orbweb.methods.gridded import GridRecipe, diagonal
from orbweb.progress import report
from orbweb.spaces.grid import Grid

TOLERANCE = 1e-4
STEPS, MOMENTUM = 50, 0.8


class SparseMixture(GridRecipe):
    """f = Σ_j heat(σ_j) G_j, for measures G_j ≥ 0 on a ladder of scales, fitted by penalised EM.

    Each blob of mass pays a toll of a few events, as in Figueiredo and Jain's minimum message length rule.
    So a peak ends up as one kernel of its own width, and bumps that noise could explain die away.
    """

    def __init__(self, grid: Grid, finest: float, coarsest: float) -> None:
        self.grid = grid
        self.scales = finest * 1.5 ** np.arange(max(1, int(np.log(coarsest / finest) / np.log(1.5)) + 1))

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        report("fitting a sparse mixture of kernels")
        n = sample.effective * share
        toll = (min(sample.space.dim, 3) + 2) / 8 * np.log(max(n, 100))
        smooth = [self.grid.operator(heat(scale), 2 * STEPS * masses.shape[1], TOLERANCE) for scale in self.scales]
        return by_columns(lambda part: self._climb(part, smooth, n, toll), masses)

    def _climb(self, masses: Array, smooth: list[Callable[[Array], Array]], n: float, toll: float) -> Array:
        """EM's multiplicative steps, with momentum."""
        grid = self.grid
        reach = [n / diagonal(grid, heat(scale)) for scale in self.scales]  # from a blob's height to its events
        floor = 1e-3 / n / grid.weights.sum()
        measures = [
            np.maximum(h(masses), 0) * s / self.scales[0] + floor for h, s in zip(smooth, self.scales, strict=True)
        ]
        speeds = [np.zeros(masses.shape, np.float32) for _ in smooth]
        for step in range(STEPS + 1):
            scaling = 1 / sum(grid.integral(measure) for measure in measures)
            parts = [np.maximum(h(measure), 0) * scaling for h, measure in zip(smooth, measures, strict=True)]
            fitted = sum(parts, np.full_like(masses, floor))
            if step == STEPS:
                break
            ratio = masses / fitted
            for j, (measure, speed) in enumerate(zip(measures, speeds, strict=True)):
                events = sum(parts[max(j - 1, 0) : j + 2], parts[j]) * (reach[j] / 2) + 0.3
                speed *= MOMENTUM
                speed += np.log(np.maximum(smooth[j](ratio), 1e-3) * events / (events + toll), dtype=np.float32)
                measure *= np.exp(np.clip(speed, -1, 1, out=speed)) * scaling
                np.maximum(measure, floor * 1e-3, out=measure)
        return fitted / grid.integral(fitted)


class Sharpened(GridRecipe):
    """A wide heat kernel with its blur undone by a few Richardson-Lucy steps. It suits peaks of one width."""

    def __init__(self, grid: Grid, scale: float) -> None:
        self.grid, self.scale = grid, float(scale)

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        apply = self.grid.operator(heat(self.scale), 18 * masses.shape[1], TOLERANCE)
        smooth = lambda values: np.maximum(apply(values), 0)
        floor = 3e-3 * diagonal(self.grid, heat(self.scale)) / sample.effective

        def sharpen(part: Array) -> Array:
            measure = smooth(part) + floor
            for _ in range(8):
                measure *= smooth(part / (smooth(measure) + floor))
            return smooth(measure / self.grid.integral(measure))

        return by_columns(sharpen, masses)
