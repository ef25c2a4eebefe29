"""Events that were moved to the points of a grid, and then a little apart, so that no two are equal."""

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.sites import Places, clumps, measured

FEWEST_CLUMPS = 50  # so many regular ones are no accident, and no picture of a few peaks
MEMBERS = 3  # events in a clump
PROBES = 200  # events whose surroundings show whether there are clumps at all
LINK = 10.0  # times the usual distance to the nearest event, within which events are in one clump
GROWTH = 6.0  # in the neighbours of an event, when their distance grows fourfold; on open ground it is 16
TIGHT = 1 / 30  # of the distance between clumps: the reach of the median one
EQUAL = 0.15  # distances between clumps within this share are the same
REGULAR = 0.7  # the share of clumps at that distance from the next; among random ones it is 0.2


def jittered(space: Space, points: Array, counts: Array) -> tuple[Places, Array] | None:
    """The clumps of a map and their events, if they are tight, lie on a grid and hold most of the events.

    Tight clumps that lie anyhow may be villages, so they are left as they are.
    """
    from scipy.spatial import KDTree

    if space.dim != 2 or len(points) < FEWEST_CLUMPS * MEMBERS:
        return None
    xy = measured(space).embed(points)
    tree = KDTree(xy, balanced_tree=False, compact_nodes=False)
    probes = xy[:: max(len(xy) // PROBES, 1)]
    link = LINK * float(np.median(tree.query(probes, [2])[0]))
    near, far = (tree.query_ball_point(probes, reach, return_length=True) for reach in (link, 4 * link))
    if not link or np.median(far / near) > GROWTH:
        return None
    clump = clumps(xy - xy[0], link)
    totals = np.bincount(clump, counts)
    kept = np.bincount(clump) >= MEMBERS
    if kept.sum() < FEWEST_CLUMPS or totals[kept].sum() < counts.sum() / 2:
        return None
    means = np.column_stack([np.bincount(clump, axis) for axis in xy.T]) / np.bincount(clump)[:, None]
    order = np.lexsort([np.linalg.norm(xy - means[clump], axis=1), clump])
    middle = order[np.searchsorted(clump[order], np.arange(len(totals)))]
    reach = np.zeros(len(totals))
    np.maximum.at(reach, clump, np.linalg.norm(xy - xy[middle[clump]], axis=1))
    centres = xy[middle[kept]]
    apart = KDTree(centres).query(centres, [2])[0][:, 0]
    step = np.median(apart)
    if np.median(reach[kept]) > TIGHT * step or np.mean(np.abs(apart / step - 1) < EQUAL) < REGULAR:
        return None
    return Places(points[middle[kept]], reach[kept] + link), totals[kept]
