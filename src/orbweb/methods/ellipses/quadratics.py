"""Gaussians' logarithms as one product of matrices: their coefficients, times the monomials of the points."""

import numpy as np

from orbweb.arrays import Array

AT_ONCE = 4e4  # Gaussians × points in one block of work, which stays in the cache
FEWEST_ROWS = 256  # points in a block, since NumPy is slow along shorter rows
NEGLIGIBLE = -60.0  # an exponent beside the largest, below which all count as this


def monomials(points: Array) -> Array:
    """For each point: 1, its coordinates, and their products in the order of the upper triangle."""
    first, second = np.triu_indices(points.shape[1])
    return np.column_stack([np.ones(len(points)), points, points[:, first] * points[:, second]])


def coefficients(shares: Array, means: Array, covariances: Array) -> Array:
    """Of log(share × density), less the constant of a standard Gaussian, along the last axis."""
    precision = np.linalg.inv(covariances)
    pull = np.einsum("...ij,...j->...i", precision, means)
    level = np.log(shares) - (np.linalg.slogdet(covariances)[1] + np.einsum("...i,...i", pull, means)) / 2
    first, second = np.triu_indices(means.shape[-1])
    bend = -precision[..., first, second] * np.where(first == second, 0.5, 1)
    return np.concatenate([level[..., None], pull, bend], axis=-1)


def exponentials(logs: Array) -> tuple[Array, Array]:
    """The largest along the last axis but one, and exp(logs − largest) in single precision, which is far quicker."""
    top = logs.max(axis=-2, keepdims=True)
    ratios = np.maximum(np.subtract(logs, top, out=logs), NEGLIGIBLE, out=logs).astype(np.float32)
    return top[..., 0, :], np.exp(ratios, out=ratios)
