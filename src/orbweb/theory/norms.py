"""L^p norms, on a space whose measure is scaled to mass 1."""

from numbers import Real
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid
from orbweb.core.measure import own_weight
from orbweb.density import Density
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.theory.geometry import enclosed


def exponent(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not float(value) >= 1:
        raise ValueError(f"{name} must be at least 1, or infinite, got {value!r}")


def densities(*values: Any) -> None:
    for value in values:
        if not isinstance(value, Density):
            raise ValueError(f"expected a Density, got {type(value).__name__}. Density.from_function makes one")
        if not value.space.same_as(values[0].space):
            raise ValueError(f"the densities are on different spaces: {values[0].space!r} and {value.space!r}")


def grid_for(*fs: Density, nodes: float = Budget.MEASURED, detail: float = 2) -> Grid:
    """A grid that covers and resolves all the densities."""
    scale, space = min(f.field.finest for f in fs), enclosed(*(f.domain for f in fs))
    for f in fs:  # a density that lives on a fine grid is best read there
        if f.method is None and isinstance(f.field, Gridded) and f.field.scale <= 2 * scale and space is fs[0].domain:
            assert isinstance(f.field.grid, Grid)
            return f.field.grid
    affordable = budget.best_scale(space.grids, scale / detail, nodes)
    # An estimate must be resolved, or refused. A known function's scale is only a wish.
    return budget.exact_grid(space.grids, min([affordable] + [2 * f.field.finest for f in fs if f.method]))


def at_nodes(f: Density, grid: Grid) -> Array:
    if isinstance(f.field, Gridded) and f.field.grid is grid:
        return f.field.values[:, 0] if f.field.signed else np.maximum(f.field.values[:, 0], 0)
    return f.field(grid.points) / own_weight(f.domain, grid.points)


def volume(f: Density) -> float:
    return enclosed(f.domain).volume


def norm(values: Array, weights: Array, p: float, total: float) -> float:
    """The norm of a density's values, as a density with respect to the measure divided by `total`."""
    top = float(np.abs(values).max())
    if p == np.inf or not top:
        return total * top
    return total * top * float(weights @ (np.abs(values) / top) ** p / total) ** (1 / p)


def distance(f: Density, g: Density, p: float = 2, *, scaled: bool = True) -> float:
    """‖f − g‖_p with the measure scaled to mass 1. With `scaled=False`, in the space's own measure.

    The two differ by the factor volume^(1 − 1/p), so they agree for p = 1.
    """
    densities(f, g)
    exponent(p, "p")
    f, g = sorted((f, g), key=lambda h: h.method is not None)
    grid = grid_for(f, g)
    total = volume(f) if (f.method is None) != (g.method is None) else float(grid.weights.sum())
    return norm(at_nodes(f, grid) - at_nodes(g, grid), grid.weights, p, total if scaled else 1.0)
