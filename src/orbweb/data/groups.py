"""Groups of events that are not independent of each other."""

import numpy as np

from orbweb.arrays import Array, digest, distinct, ranges
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.sites import Sites

SEVERAL = 5  # groups that a narrow peak needs
FEWEST_GROUPS = 2 * SEVERAL  # with fewer, several are most of them
PROBES = 1500  # points that stand for all the groups; with more groups than this, some always meet
WIDTH = 0.7  # of a peak, over the distance within which its few events lie


def group_ranks(events: Events, site: Array) -> tuple[Array, Array]:
    """The sorted codes of the groups, and a rank for each that depends on its events and not on its label."""
    assert events.groups is not None
    codes, group = np.unique(events.groups, return_inverse=True)
    marks = digest(np.column_stack([site, events.each(events.weights)]).astype(float))
    signature = np.zeros(len(codes), np.uint64)
    np.add.at(signature, group, marks * events.each(events.counts).astype(np.uint64))
    return codes, np.argsort(np.argsort(signature, kind="stable"))


def separation(space: Space, events: Events, sites: Sites) -> float:
    """The scale of the narrowest peak that several groups could make together.

    Without this limit, two grains of a crystal that happen to be alike would put a spike on every grain.
    """
    from scipy.spatial.distance import cdist

    if events.groups is None or space.coordinates is None:
        return 0.0
    codes, ranks = group_ranks(events, sites.index)
    if not FEWEST_GROUPS <= len(codes) <= PROBES:
        return 0.0
    group = ranks[np.searchsorted(codes, events.groups)]
    visits = distinct(np.column_stack([group, sites.index]))[0]
    sizes = np.bincount(group[visits])
    taken = np.minimum(sizes, PROBES // len(codes))
    owner, rank = ranges(taken)
    rows = visits[(np.cumsum(sizes) - sizes)[owner] + (2 * rank + 1) * sizes[owner] // (2 * taken[owner])]
    xy = space.coordinates.embed(sites.points[sites.index[rows]])
    to_groups = np.minimum.reduceat(cdist(xy, xy), np.cumsum(taken) - taken, axis=1)
    return WIDTH * float(np.partition(to_groups, SEVERAL - 1, axis=1)[:, SEVERAL - 1].min())
