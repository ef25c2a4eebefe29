"""The outline of a large Laplacian's spectrum, from random estimates of its heat trace."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from orbweb.arrays import Array
from orbweb.calculus.laplacian import Laplacian
from orbweb.filters import heat

Level = tuple[Laplacian, Array]  # and which of its nodes are fine enough to count


def _trace(laplacian: Laplacian, counted: Array, scale: float) -> float:
    """Σ exp(−σ²λ/2) over the eigenvalues above zero, if all of the space were like the counted nodes."""
    root, size = np.sqrt(laplacian.mass)[:, None], laplacian.size
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (size, 4 if counted.sum() > 5000 else 12))
    members = sparse.csr_array((root[:, 0], (laplacian.component, np.arange(size))))
    probes -= members.T @ (members @ probes / (members @ root))
    half = laplacian.operator(heat(scale / 2**0.5), probes.shape[1], 1e-3)(probes / root) * root
    share = laplacian.mass[counted].sum() / laplacian.mass.sum()
    return float(np.square(half[counted]).sum() / probes.shape[1] / share)


def outline(stand_in: Callable[[float], Level]) -> tuple[Array, Array]:
    """Frequencies, and how many eigenvalues each stands for. `stand_in` gives a cheap Laplacian for a scale."""
    laplacian, finest = stand_in(0)
    linked = finest & (laplacian.degree > 0)
    scales = [0.5 * np.sqrt(np.median(laplacian.mass[linked] / laplacian.degree[linked])) if linked.any() else 1.0]
    traces: list[float] = []
    while len(traces) < 40 and (not traces or traces[-1] > 0.3):
        traces.append(_trace(*stand_in(scales[-1]), scales[-1]))
        scales.append(2 * scales[-1])
    trace, frequency = np.array(traces), np.geomspace(1.5 / scales[-1], 2 / scales[0], 3 * len(scales))
    design = np.exp(-0.5 * np.outer(scales[:-1], frequency) ** 2) / (trace[:, None] + 0.3)
    # Penalising the counts relative to a guess spreads them smoothly.
    guess = np.exp(np.interp(-np.log(frequency), np.log(scales[:-1]), np.log(trace + 0.1)))
    rough = 0.1 * np.diff(np.eye(len(frequency)), axis=0)
    counts = guess * nnls(np.vstack([design * guess, rough]), np.append(trace / (trace + 0.3), np.zeros(len(rough))))[0]
    return np.append(0.0, frequency), np.append(laplacian.component.max() + 1, counts)
