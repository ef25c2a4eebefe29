"""The minimax formulas, without their constants."""

from typing import Any

import numpy as np

from orbweb.errors import numbers, positive
from orbweb.theory.norms import exponent


def minimax_exponent(s: float, dim: float, p: float = 2, r: float | None = None) -> float:
    """The a in the rate n^−a for the L^p risk over a Besov ball of regularity s, measured in L^r."""
    positive(s, "s")
    positive(dim, "dim")
    exponent(p, "p")
    if r is not None:
        exponent(r, "r")
        if r < p and s <= dim / r:
            raise ValueError(
                f"the rate needs s > dim / r, so that the density is bounded, but s = {s:g} and dim / r = {dim / r:g}"
            )
        if r < p and s < dim * p / 2 * (1 / r - 1 / p):
            return (s - dim * (1 / r - 1 / p)) / (2 * (s - dim * (1 / r - 0.5)))
    return s / (2 * s + dim)


def _small(n: Any, logarithm: bool) -> Any:
    n = numbers(n, "n")
    if (n < 1 + logarithm).any():
        raise ValueError(f"n must be at least {1 + logarithm}, got {n.min():g}")
    small = (np.log(n) if logarithm else 1) / n
    return small if small.ndim else float(small)


def minimax_bandwidth(n: Any, s: float, dim: float, p: float = 2) -> Any:
    """n^(−1/(2s + dim)), with log n / n for 1/n if p is infinite. It is a share of the diameter."""
    return _small(n, p == np.inf) ** (minimax_exponent(s, dim, p) / s)


def minimax_rate(n: Any, s: float, dim: float, p: float = 2, r: float | None = None) -> Any:
    """(1/n)^a, for the a of `minimax_exponent`; or (log n / n)^a if p is infinite or `r` is given."""
    power = minimax_exponent(s, dim, p, r)
    return _small(n, p == np.inf or r is not None) ** power
