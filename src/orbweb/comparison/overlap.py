"""How much two labels' densities overlap: the integral of the smaller one."""

import numpy as np
from scipy import special

from orbweb.arrays import Array
from orbweb.comparison.pool import Pool


def overlap(pool: Pool, log_risk: Array, structure: float, level: float) -> tuple[float, float, float]:
    """The estimate and its bounds, from the first label's fitted risk at the sites of a pool with two labels.

    The fit is smoother than the truth, so its own overlap is too high. The overlap is also the share of the second
    label's events where the first leads, plus that of the first's elsewhere. That count is too low, as the fit has
    seen those events. The bounds take in both, and the estimate lies halfway, unless the fit has no `structure`.
    """
    pool = pool.balanced()
    first = special.expit(log_risk + np.log(pool.totals[0] / pool.totals[1]))
    smooth = min(pool.masses.sum(axis=1) @ np.minimum(first / pool.totals[0], (1 - first) / pool.totals[1]), 1)

    leading = pool.table.T @ (log_risk > 0)
    shares = np.bincount(pool.label, pool.count * leading) / pool.totals
    counted = min(1 - shares[0] + shares[1], 1)
    squares = np.bincount(pool.label, pool.count * np.square(leading - shares[pool.label] * pool.sizes))
    variance = ((squares + 1) / pool.totals**2).sum()  # one more unit on each side, for samples that barely meet
    margin = special.ndtri(0.5 + level / 2) * np.sqrt(variance)

    estimate = smooth + structure * (counted - smooth) / 2
    low = max(min(smooth, counted) - margin, 0)
    high = min(max(smooth, counted) + margin, 1)
    return float(estimate), float(low), float(high)
