"""Mixture weights that maximise held-out likelihood."""

import numpy as np

from orbweb.arrays import Array


def stack(densities: Array, weights: Array, prior: Array) -> Array:
    """Maximise Σ weights · log(densities @ x) + Σ prior · log x on the simplex, by damped Newton steps.

    `prior` is a small positive weight for each member, which makes the optimum unique.
    """
    count = densities.shape[1]
    x = np.full(count, 1 / count)
    barrier = max(1e-2 / prior.sum(), 1.0)  # start well inside, then relax to the prior
    height = lambda x, pull: weights @ np.log(densities @ x) + pull @ np.log(x)
    for _ in range(200):
        pull = barrier * prior
        ratios = densities * (np.sqrt(weights) / (densities @ x))[:, None]
        gradient = np.sqrt(weights) @ ratios * x + pull
        hessian = ratios.T @ ratios * np.outer(x, x) + np.diag(pull)
        free, bound = np.linalg.solve(hessian, np.column_stack([gradient, x])).T
        change = free - bound * (x @ free) / (x @ bound)  # relative, and keeping the sum at 1
        gain, step, before = gradient @ change, min(1, 0.95 / max(-change.min(), 1e-9)), height(x, pull)
        while step > 1e-6 and height(x * (1 + step * change), pull) < before + 0.1 * step * gain:
            step /= 2
        x = x * (1 + step * change)
        if barrier == 1 and gain < 1e-6 * prior.sum():
            break
        if gain < pull.sum():
            barrier = max(barrier / 10, 1)
    return x / x.sum()
