"""How much two labels' densities overlap: the integral of the smaller one."""

import numpy as np
from scipy import special

from orbweb.arrays import Array
from orbweb.comparison.pool import Pool

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(16)  # for means over a normal error


def overlap(pool: Pool, log: Array, variance: Array, level: float) -> tuple[float, float, float]:
    """The estimate and its bounds, from the fit at the sites of a pool with two labels.

    The events stand in for the integral. A fit is smoother than the truth, so it overlaps too much. The lower
    bound therefore starts from the mean overlap of the truths that the fit's error allows.
    """
    pool = pool.balanced()
    contrast = log[:, 0] - log[:, 1]
    estimate = _integral(pool, contrast)
    error = np.sqrt(variance.sum(axis=1))
    rough = np.average([_integral(pool, contrast + node * error) for node in NODES], weights=WEIGHTS)
    margin = special.ndtri(0.5 + level / 2) * _deviation(pool, contrast)
    return estimate, float(max(min(rough, estimate) - margin, 0)), float(min(estimate + margin, 1))


def _integral(pool: Pool, contrast: Array) -> float:
    first = special.expit(contrast + np.log(pool.totals[0] / pool.totals[1]))
    smaller = np.minimum(first / pool.totals[0], (1 - first) / pool.totals[1])
    return min(float(pool.masses.sum(axis=1) @ smaller), 1)


def _deviation(pool: Pool, contrast: Array) -> float:
    """One less the overlap is the labels' difference in the share of their events that lie where the first leads.

    This is the standard error of that difference, with one more unit on each side for samples that barely meet.
    """
    leads = pool.table.T @ (contrast > 0)
    shares = np.bincount(pool.label, pool.count * leads) / pool.totals
    squares = np.bincount(pool.label, pool.count * np.square(leads - shares[pool.label] * pool.sizes))
    return float(np.sqrt(((squares + 1) / pool.totals**2).sum()))
