"""Lipschitz and Besov regularity, and the needlet transform."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid
from orbweb.core.space import Space
from orbweb.density import Density
from orbweb.errors import positive
from orbweb.filters import PHI, Band, Filter, heat
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.methods.base import Fit
from orbweb.methods.frame import Frame
from orbweb.theory.geometry import enclosed
from orbweb.theory.norms import at_nodes, densities, exponent, grid_for, norm, volume

PRECISE = 1e-7


def _tabulated(space: Space, domain: Space, grid: Grid, values: Array, signed: bool) -> Density:
    return Density(space, None, Fit(None, Gridded(grid, values, signed), grid.scale, domain=domain), None)


def lipschitz_norm(f: Density, s: float) -> float:
    """‖f‖_∞ + sup |f(x) − f(y)| / ρ(x, y)^s, for 0 < s ≤ 1. The supremum is searched for among nodes."""
    densities(f)
    positive(s, "s")
    if s > 1:
        raise ValueError(f"s must be at most 1, got {s!r}. Above that, use besov_norm")
    space = enclosed(f.domain)
    grid = grid_for(f, nodes=Budget.FILTERED / space.grids.cost)
    values = at_nodes(f, grid)
    # Start from the extremes, and from where f departs most from its local mean at several scales.
    scales = grid.scale * 4.0 ** np.arange(4)
    rough = [np.abs(values - grid.apply(heat(scale), values[:, None])[:, 0]).argmax() for scale in scales]
    starts = np.append(
        [values.argmax(), values.argmin(), *rough], np.random.default_rng(0).integers(len(values), size=6)
    )
    best, seen = 0.0, np.zeros(0, int)
    for _ in range(5):
        if not len(starts := np.setdiff1d(starts, seen)):
            break
        gaps = space.between(grid.points[starts], grid.points) / space.diameter
        apart = gaps > 0.2 * grid.scale / space.diameter  # closer nodes are copies, or lost in rounding
        slopes = np.abs(values - values[starts, None]) / np.where(apart, gaps, np.inf) ** s
        best, seen, starts = max(best, float(slopes.max())), np.append(seen, starts), slopes.argmax(axis=1)
    return volume(f) * (float(np.abs(values).max()) + best)


def _bands(f: Density, p: float) -> Array:
    """‖Ψ_j(√L)f‖_p for j = 0, 1, …, as far as the grid resolves."""
    densities(f)
    exponent(p, "p")
    grid, diameter = (
        grid_for(f, nodes=Budget.TRANSFORMED / f.space.grids.cost**1.5, detail=5),
        enclosed(f.domain).diameter,
    )
    values, below, sizes = at_nodes(f, grid)[:, None], 0.0, []
    for level in range(max(1, int(np.log2(diameter / (0.5 * grid.scale))) + 1)):
        smooth = grid.apply(Filter(PHI, diameter / 2**level), values, PRECISE)[:, 0]
        sizes.append(norm(smooth - below, grid.weights, p, volume(f)))
        below = smooth  # type: ignore[assignment]
    return np.array(sizes)


def besov_norm(f: Density, s: float, p: float, q: float) -> float:
    """The ℓ^q norm of 2^(js) ‖Ψ_j(√L)f‖_p, over the levels that the grid resolves."""
    positive(s, "s")
    if q != np.inf:
        positive(q, "q")
    sizes = _bands(f, p)
    terms = np.where(sizes > 30 * PRECISE * sizes.max(), sizes, 0) * 2.0 ** (s * np.arange(len(sizes)))
    return float(terms.max() if q == np.inf else terms.max() * ((terms / terms.max()) ** q).sum() ** (1 / q))


def regularity(f: Density, p: float = 2) -> float:
    """The s at which the fine bands of f decay, like 2^(−js). Infinite if they vanish faster than any power."""
    sizes = _bands(f, p)
    if len(sizes) < 5:
        raise ValueError(f"{f.space!r} resolves only {len(sizes)} octaves, which is too few to measure a decay")
    alive = np.flatnonzero(sizes > 30 * PRECISE * sizes.max())[-1] + 1
    end = min(alive, len(sizes) - (len(sizes) > 6) - (len(sizes) > 11))  # the finest bands feel the grid
    if alive < len(sizes) and (alive < 6 or sizes[alive] < sizes[alive - 1] / 64):
        return np.inf
    levels = np.arange(max(min(6, end - 3), end - 6), end)
    return float(-np.polyfit(levels, np.log2(np.maximum(sizes[levels], 1e-300)), 1)[0])


@dataclass(frozen=True, eq=False)
class Needlets:
    """Needlet coefficients: `levels[j][i]` is β at level j and node i. Their squares sum to ‖f‖².

    The measure is scaled to mass 1. Change the levels, or pass others to `inverse`, to try a threshold.
    """

    levels: list[Array]
    frame: Frame
    source: Density

    @property
    def scales(self) -> Array:
        """Each level's δ, in the space's unit."""
        return np.array([g.scale for g in self.frame.filters])

    @property
    def points(self) -> object:
        """The nodes, which all levels share."""
        return self.source.space.export(self.frame.grid.points)

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, level: int) -> Array:
        return self.levels[level]

    def inverse(self, levels: list[Array] | None = None) -> Density:
        """Σ β ψ."""
        grid = self.frame.grid
        root = np.sqrt(grid.weights * volume(self.source))[:, None]
        parts = (self.frame.band(j, beta[:, None] / root) for j, beta in enumerate(levels or self.levels))
        return _tabulated(self.source.space, self.source.domain, grid, np.asarray(sum(parts)), signed=True)


def needlets(f: Density) -> Needlets:
    """The coefficients of f in the frame that `Needlet` uses."""
    densities(f)
    grid = grid_for(f)
    frame, values = Frame(grid, grid.scale / 8, enclosed(f.domain).diameter), at_nodes(f, grid)[:, None]
    root = np.sqrt(grid.weights * volume(f))
    return Needlets([root * frame.band(j, values)[:, 0] for j in range(len(frame.filters))], frame, f)


def besov_density(
    space: Space,
    s: float,
    r: float = np.inf,
    *,
    sparsity: float = 0,
    seed: int = 0,
    nodes: int = Budget.INTEGRATED.value,
) -> Density:
    """A random density whose bands in L^r decay like 2^(−js), down to the grid of about `nodes` nodes.

    With `sparsity` β, from 0 to the dimension, level j lives on a share 2^(−jβ) of the space and is taller
    there. Its regularity in L^p is then s − β(1/r − 1/p). Without, it is s for every p.
    """
    positive(s, "s")
    exponent(r, "r")
    if not 0 <= sparsity <= space.dim or s <= sparsity / r:
        raise ValueError(f"sparsity must lie between 0 and the dimension, and below s × r, got {sparsity!r}")
    if not np.isfinite(space.volume):
        raise ValueError(f"{space!r} has infinite volume. Use a Box")
    rng = np.random.default_rng(seed)
    grid = budget.exact_grid(space.grids, budget.best_scale(space.grids, space.diameter / 16_000, nodes))
    centre = space.draw_reference(1, rng)
    nearest = np.argsort(space.between(centre, grid.points)[0]) if sparsity else np.arange(len(grid.weights))
    share = np.empty(len(nearest))
    share[nearest] = np.cumsum(grid.weights[nearest]) / space.volume
    total, steps = (
        np.zeros((len(nearest), 1)),
        np.arange(0, np.log2(space.diameter / 4 / (0.6 * grid.scale)) + 1e-9, 1),
    )
    for level in steps:
        g = Filter(Band(), space.diameter / 4 / 2**level)
        if sparsity == space.dim:
            wave = grid.apply(g, grid.spread(centre, np.ones((1, 1))))
        else:  # the signs of smooth noise are bounded, so every L^p norm of the wave is alike
            count = int(min(len(nearest), 50 + 4 * (space.diameter / g.scale) ** space.dim)) if grid.copies > 1 else 0
            noise = (
                grid.spread(space.draw_reference(count, rng), rng.standard_normal((count, 1)))
                if count
                else rng.standard_normal(total.shape) / np.sqrt(grid.weights)[:, None]
            )
            wave = grid.apply(g, np.sign(grid.apply(g, noise)) * (share <= 2 ** (-level * sparsity) + 1e-9)[:, None])
        total += wave * 2 ** (-level * s) / (norm(wave[:, 0], grid.weights / space.volume, min(r, 8), 1) or 1)
    total -= grid.integral(total) / space.volume
    values = 1 + 0.9 * total / max(-total.min(), 1e-300)
    return _tabulated(space, space, grid, values / space.volume, signed=False)
