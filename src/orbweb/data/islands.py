"""Pieces of a space that are too small for a few events on them to be evidence.

Heat cannot leave a piece, so one event on an isolated 4 m of footway would be the densest place in town.
"""

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse
from orbweb.core.space import Space
from orbweb.errors import plural

EVIDENCE = 10  # independent events, from which a piece keeps all its weight
PRIOR = 3.0  # events' worth of belief that a piece has the mean rate
LARGEST = 0.05  # the share of the space up to which a piece can be a scrap


def pooled(space: Space, points: Array, table: Sparse, count: float) -> tuple[Array, list[str]]:
    """The share of its weight that each point keeps, and what to say about it.

    A scrap is a piece on which the mean rate of the `count` events would put less than one. Its rate is
    drawn toward that mean, and the weight that it loses goes to the other events.
    """
    island, volumes = space.islands(points)
    if len(volumes) == 1:
        return np.ones(len(points)), []
    members = sparse.csr_array((np.ones(len(points)), (island, np.arange(len(points)))), (len(volumes), len(points)))
    weights = members @ table
    units = np.diff(weights.indptr)
    held = weights.sum(axis=1) / weights.sum()
    even = volumes / volumes.sum()
    believed = even * (units + PRIOR) / (count * even + PRIOR)
    scrap = (count * even < 1) & (even < LARGEST) & (units < EVIDENCE) & (held > believed)
    if not scrap.any() or held[scrap].sum() > 0.5:  # then the space is made of scraps
        return np.ones(len(points)), []
    kept = np.where(scrap, believed / np.maximum(held, 1e-300), 1.0)
    note = (
        f"events on {scrap.sum():,} small isolated {plural('piece', scrap.sum())} are too few to show a "
        f"concentration, so {100 * held @ (1 - kept):.2g}% of the weight was pooled with the rest"
    )
    return kept[island], [note]
