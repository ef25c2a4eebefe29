"""Partial fractions: g(√λ) ≈ Re Σ c / (λ + s), found once for each shape."""

import warnings
from functools import lru_cache

import numpy as np

from orbweb.arrays import Array
from orbweb.filters import TOLERANCE, Filter, Shape


def fractions(g: Filter, tolerance: float = TOLERANCE) -> tuple[Array, Array]:
    """The shifts s and residues c. Each conjugate pair appears once."""
    shifts, residues = _unit_fractions(g.shape, tolerance)
    return shifts / g.scale**2, residues / g.scale**2


@lru_cache(maxsize=128)
def _unit_fractions(shape: Shape, tolerance: float) -> tuple[Array, Array]:
    from scipy.interpolate import AAA

    top = shape.cutoff(1) ** 2
    grid = top * np.concatenate([np.linspace(0, 1.1, 700) ** 2, np.geomspace(1.25, 1e5, 100)])
    target = shape(np.sqrt(grid))
    # The error must fall off with the frequency, or it would add up over an unbounded spectrum.
    weight = 1 + grid / top
    rows = np.append(1e4, weight[1:])  # g(0) is the mass, so hold it exactly
    error, aim = np.inf, 2 * tolerance
    while aim > 1e-4 * tolerance:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # convergence is judged below
            found = AAA(1 / weight, target, rtol=aim, max_terms=90, clean_up=False)  # cleaning up loads scipy.stats
        poles = top * (1 / found.poles().astype(complex) - 1)
        poles = poles[(poles.imag > 0) | (poles.imag == 0) & (poles.real < 0)]
        terms = 1 / (grid[:, None] - poles)
        basis = np.hstack([terms.real, -terms.imag])
        solution = np.linalg.lstsq(basis * rows[:, None], target * rows)[0]
        error = np.abs((basis @ solution - target) * weight).max()
        if error < tolerance:
            return -poles, solution[: len(poles)] + 1j * solution[len(poles) :]
        aim = min(aim, found.errors[-1]) / 1.5
    raise ValueError(f"the profile is too rough to apply here (error {error:.1g}). Use a smoother one")
