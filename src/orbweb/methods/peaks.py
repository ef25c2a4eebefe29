"""Two members of the default that suit peaks: mixtures of heat kernels, fitted by EM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array
from orbweb.calculus.threads import by_columns
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.filters import heat
from orbweb.methods.gridded import GridRecipe, diagonal
from orbweb.progress import report

TOLERANCE = 1e-4
STEPS, MOMENTUM = 50, 0.8
DEAD = 0.2  # events; a scale that holds fewer is dropped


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
        # Irregular spaces branch, so that a wide blob spreads in at least two dimensions.
        toll = (np.clip(sample.space.dim, 1 + self.grid.linear, 3) + 2) / 8 * np.log(max(n, 100))
        pyramid, kernels = self.grid.pyramid, []
        for scale in self.scales:
            grid = pyramid.grids[level := pyramid.level_for(scale)]
            smooth = grid.operator(heat(scale), STEPS * masses.shape[1], TOLERANCE)
            kernels.append(_Kernel(scale, level, grid, smooth, n / diagonal(grid, heat(scale))))
        return by_columns(lambda part: self._climb(part, kernels, n, toll), masses)

    def _climb(self, masses: Array, kernels: list["_Kernel"], n: float, toll: float) -> Array:
        """EM's multiplicative steps, with momentum. Scales that lose their mass are dropped."""
        move, floor = self.grid.pyramid.move, 1e-3 / n / self.grid.weights.sum()
        data = {k.level: move(masses, 0, k.level) for k in kernels}
        measures = {k: np.maximum(k.smooth(data[k.level]), 0) * k.scale / self.scales[0] + floor for k in kernels}
        speeds = {k: np.zeros(measure.shape, np.float32) for k, measure in measures.items()}
        for step in range(STEPS + 1):
            shares = np.array([k.grid.integral(measures[k]) for k in kernels])
            scaling = 1 / shares.sum(axis=0)
            if step > 5:
                alive = (shares * scaling).max(axis=1) > min(DEAD / n, 0.01)
                kernels = [k for k, kept in zip(kernels, alive, strict=True) if kept]
            parts = [np.maximum(k.smooth(measures[k]), 0) for k in kernels]
            fitted, level = np.zeros_like(parts[-1]), kernels[-1].level
            for k, part in zip(kernels[::-1], parts[::-1], strict=True):
                fitted, level = move(fitted, level, k.level) + part, k.level
            if step == STEPS:
                break
            ratio = data[level] / np.maximum(fitted * scaling, floor)
            for j, k in enumerate(kernels):
                ratio, level, speed = move(ratio, level, k.level), k.level, speeds[k]
                beside = [i for i in (j - 1, j + 1) if 0 <= i < len(kernels) and 0.6 < kernels[i].scale / k.scale < 1.6]
                events = sum((move(parts[i], kernels[i].level, level) for i in beside), 2 * parts[j])
                events = np.maximum(events, 0) * (scaling * k.reach / 2) + 0.3
                speed *= MOMENTUM
                speed += np.log(np.maximum(k.smooth(ratio), 1e-3) * events / (events + toll), dtype=np.float32)
                measures[k] *= np.exp(np.clip(speed, -1, 1, out=speed)) * scaling
                np.maximum(measures[k], floor * 1e-3, out=measures[k])
        fitted = np.maximum(move(fitted, level, 0) * scaling, floor)
        return fitted / self.grid.integral(fitted)


@dataclass(frozen=True, eq=False)
class _Kernel:
    """One scale of the mixture, on a level of the pyramid. `reach` turns a blob's height into its events."""

    scale: float
    level: int
    grid: Grid
    smooth: Callable[[Array], Array]
    reach: float


class Sharpened(GridRecipe):
    """A wide heat kernel with its blur undone by a few Richardson-Lucy steps. It suits peaks of one width."""

    def __init__(self, grid: Grid, scale: float) -> None:
        self.grid, self.scale = grid, float(scale)

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        apply = self.grid.pyramid.operator(heat(self.scale), 18 * masses.shape[1], TOLERANCE)
        smooth = lambda values: np.maximum(apply(values), 0)
        floor = 3e-3 * diagonal(self.grid, heat(self.scale)) / sample.effective

        def sharpen(part: Array) -> Array:
            measure = smooth(part) + floor
            for _ in range(8):
                measure *= smooth(part / (smooth(measure) + floor))
            return smooth(measure / self.grid.integral(measure))

        return by_columns(sharpen, masses)
