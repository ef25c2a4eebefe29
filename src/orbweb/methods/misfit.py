"""How far a smooth estimate may be off, where the events disagree with it at some finer scale."""

import numpy as np

from orbweb.core.fields import Field, Gridded
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.filters import heat
from orbweb.grids.budget import LOOSE, Budget
from orbweb.methods.gridded import diagonal, following_grid

RATIO = 2**0.5  # between the scales that are tried
NOTICED = 1.0  # standard deviations at which a gap begins to count; one more, and it counts in full
STRICTER = 0.4  # more of them for each finer octave, which has more places for chance to show a gap
ANSCOMBE = 3 / 8  # added to a count, so that its root has a deviation of ½ even when it is small
NODES_PER_EVENT = 2
MOST_NODES = 20_000
UNEXPOSED = 1e-3  # of the mean exposure


def misfit(sample: Sample, rate: Field, widest: float, fallback: Grid) -> Gridded:
    """Two columns: how far the root of the true rate may lie below and above that of `rate`, as standard deviations.

    At each scale from `widest` down, the events and the estimate are smoothed alike and compared as counts. A kernel
    that notices a peak also flattens it, so the gap that it shows is taken as one deviation and not as the whole error.
    """
    n = sample.effective
    grid = following_grid(sample, min(Budget.EIGENPAIRS + NODES_PER_EVENT * n, MOST_NODES)) or fallback
    exposure = sample.measure.on(grid)
    columns = np.column_stack([sample.whole.on(grid), rate(grid.points) * exposure, exposure])
    deviations = np.zeros((len(exposure), 2))
    scale = widest
    while scale > max(grid.scale / 2, sample.finest, sample.sharpest):
        seen, expected, exposed = np.maximum(grid.pyramid.operator(heat(scale), 3, LOOSE)(columns), 0).T
        one_event = diagonal(grid, heat(scale).squared()) / n
        z = 2 * (np.sqrt(seen / one_event + ANSCOMBE) - np.sqrt(expected / one_event + ANSCOMBE))
        gap = np.clip(np.abs(z) - NOTICED - STRICTER * np.log2(widest / scale), 0, 1) * (np.abs(z) + 0.5) / 2
        gap *= np.sqrt(one_event / np.maximum(exposed, UNEXPOSED))
        np.maximum(deviations, gap[:, None] * np.column_stack([z < 0, z > 0]), out=deviations)
        scale /= RATIO
    return Gridded(grid, deviations)
