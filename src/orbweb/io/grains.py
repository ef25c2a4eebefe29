"""The grains of an orientation map."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from orbweb.arrays import Array
from orbweb.spaces.round.rotations import SO3

BOUNDARY = np.radians(10)  # the usual least misorientation of a grain boundary
REACH = 1.25  # in steps: past a hexagonal grid's next row (1.12), and short of a square's diagonal (1.41)
BRIDGE = 3.5  # in steps: over two missing pixels, so that unindexed specks do not shatter a grain
BATCH = 2**16  # pairs compared at once, to bound memory


def find_grains(
    positions: ArrayLike,
    orientations: Rotation,
    symmetry: str | Mapping[str, str] | None,
    phases: ArrayLike | None = None,
) -> Array:
    """Number the grains: sets of neighbouring pixels of one phase, each within 10° of the next.

    Args:
        positions: The pixels' x and y, with shape `(n, 2)`, on a square or hexagonal grid, in any order.
        orientations: Their rotations from crystal to specimen axes.
        symmetry: The point group, or one for each phase.
        phases: Each pixel's phase, if there are several.

    Examples:
        >>> turns = Rotation.from_euler("z", [[0], [91], [45], [46]], degrees=True)
        >>> find_grains([(0, 0), (1, 0), (2, 0), (3, 0)], turns, "m-3m").tolist()
        [0, 0, 1, 1]
    """
    places = np.asarray(positions, float)
    if not len(places):
        return np.zeros(0, int)
    codes, names = pd.factorize(np.zeros(len(places)) if phases is None else np.asarray(phases))
    quaternions = orientations.as_quat().reshape(-1, 4)
    pairs = _neighbours(places)
    pairs = pairs[codes[pairs[:, 0]] == codes[pairs[:, 1]]]
    joined = np.zeros(len(pairs), bool)
    for code, name in enumerate(names):
        group = SO3(symmetry[name] if isinstance(symmetry, Mapping) else symmetry).rotations.as_quat().reshape(-1, 4)
        rows = np.flatnonzero(codes[pairs[:, 0]] == code)
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            joined[batch] = _alike(quaternions[pairs[batch, 0]], quaternions[pairs[batch, 1]], group)
    links = sparse.coo_array((np.ones(joined.sum(), bool), tuple(pairs[joined].T)), (len(places),) * 2)
    return connected_components(links, directed=False)[1]


def _alike(first: Array, second: Array, group: Array) -> Array:
    """Whether a symmetry brings each pair of quaternions (x, y, z, w) within the boundary angle."""
    vector = first[:, 3:] * second[:, :3] - second[:, 3:] * first[:, :3] - np.cross(first[:, :3], second[:, :3])
    between = np.column_stack([vector, (first * second).sum(axis=1)])
    return np.abs(between @ group.T).max(axis=1) > np.cos(BOUNDARY / 2)


def _neighbours(places: Array) -> Array:
    """Pairs of pixels that touch, or that only a short gap in their row or column separates."""
    in_rows, gaps_x = _successive(places[:, 0], places[:, 1])
    in_columns, gaps_y = _successive(places[:, 1], places[:, 0])
    step_x = _step(gaps_x)
    step_y = _step(np.diff(np.unique(places[:, 1])))
    pairs = [in_rows[gaps_x < BRIDGE * step_x], in_columns[gaps_y < BRIDGE * step_y]]
    distinct = np.delete(np.arange(len(places)), in_rows[gaps_x == 0, 1])
    tree = KDTree(places[distinct] / [step_x, step_y], balanced_tree=False)
    touching = distinct[tree.query_pairs(REACH, output_type="ndarray")]
    slanted = (places[touching[:, 0]] != places[touching[:, 1]]).all(axis=1)  # the rest are paired already
    return np.vstack([*pairs, touching[slanted]])


def _successive(along: Array, across: Array) -> tuple[Array, Array]:
    """Each pixel paired with the next one on its line, and the gaps between them."""
    order = np.lexsort((along, across))
    pairs = np.column_stack([order[:-1], order[1:]])[np.diff(across[order]) == 0]
    return pairs, along[pairs[:, 1]] - along[pairs[:, 0]]


def _step(gaps: Array) -> float:
    """The grid's spacing. Missing pixels only widen gaps, so it is among the smaller ones."""
    return float(np.quantile(gaps[gaps > 0], 0.25)) if gaps.any() else 1.0
