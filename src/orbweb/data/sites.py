"""The distinct places at which events were recorded."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, distinct, gathered, unique
from orbweb.core.coordinates import Coordinates
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.data.events import Events

MOST_DIMENSIONS = 3  # above, a place has no few near neighbours, and only equal points are one site
PRECISION = 2e-5  # of the extent of most of the data: what a change of CRS or of number format may move a point by
CROWDED = 0.1  # the share of sites that doubling the radius joins, above which sites cannot be told apart
CLEAR = 0.01  # that share, for a radius above the finest scale
TRIALS = 7  # radii, each a quarter of the last
COPIED = 0.95  # the share of sites whose counts have a factor, from which rows were duplicated
MANY = 20  # sites; the counts of fewer may have a common factor by chance
DOMINANT = 0.2  # the share of the weight at one site from which the quantiles of the data say little
CHAIN = 3.0  # radii; several points further than this along one chain are no single site
CLUMP = 6  # events; chance rarely joins so many at a radius that is not crowded


@dataclass(frozen=True, eq=False)
class Sites:
    """Places in an order that does not depend on the rows'.

    Attributes:
        points: Each site's most frequent point.
        index: The site of each row.
        counts: The events at each site, or the groups if there are any.
        radius: How far a row may lie from its site. 0 if only equal points were joined.
    """

    points: Array
    index: Array
    counts: Array
    radius: float = 0.0

    @classmethod
    def of(cls, space: Space, events: Events) -> Self:
        coordinates = space.coordinates
        first, index = distinct(events.points if coordinates is None else coordinates.key(events.points))
        points = events.points[first]
        radius = 0.0
        if coordinates is not None and space.dim <= MOST_DIMENSIONS and len(points) > 2:
            repeats = np.bincount(index, events.each(events.counts))
            leader, radius = _leaders(coordinates.embed(points), repeats / copies_in(repeats), space.scales()[0])
            kept, place = np.unique(leader, return_inverse=True)
            points = points[kept]
            index = place[index]
        if events.groups is None:
            return cls(points, index, np.bincount(index, events.each(events.counts)), radius)
        visits = gathered(np.column_stack([index.astype(np.uint64), events.groups]))[0]
        return cls(points, index, np.bincount(index[visits]).astype(float), radius)


def measured(space: Space) -> Coordinates:
    """The coordinates of a space that is known to have them."""
    coordinates = space.coordinates
    assert coordinates is not None
    return coordinates


def undominated(summary: Summary) -> Summary:
    """Point masses for choosing a window, which a site with most of the weight must not shrink around itself."""
    sites = summary.merged()
    weights = sites.weights[:, 0]
    return Summary(sites.points, clipped(weights)) if weights.max() > DOMINANT * weights.sum() else summary


def copies_in(counts: Array) -> int:
    """A factor that the counts have in common. Rows that were added after the copying may lack it."""
    if len(counts) < MANY:
        return 1
    values, times = np.unique(counts.astype(np.int64), return_counts=True)
    factors = {int(np.gcd.reduce(values)), *values[:3].tolist()}
    return max(k for k in factors if np.average(values % k == 0, weights=times) >= COPIED)


def clipped(counts: Array, slack: float = 1.0) -> Array:
    """Counts in which the two largest cannot decide what the recording was like."""
    return counts if len(counts) < 3 else np.minimum(counts, slack * np.partition(counts, -3)[-3])


def _leaders(xy: Array, counts: Array, finest: float) -> tuple[Array, float]:
    """For each point, the one that stands for its clump; and how far a clump reaches.

    Points are joined within the finest scale, or within less where the data are so dense that chance would.
    """
    alone = np.arange(len(xy)), 0.0
    low, high = np.quantile(xy, [0.05, 0.95], axis=0)
    radius = max(finest, PRECISION * float(np.linalg.norm(high - low)))
    for _ in range(TRIALS):
        clump = clumps(xy - low, radius)
        count = clump.max() + 1
        if count == len(xy):
            return alone
        order = np.lexsort([-counts, clump])
        leader = order[np.searchsorted(clump[order], clump)]
        distance = np.linalg.norm(xy - xy[leader], axis=1)
        wider = clumps(xy - low, 2 * radius)
        chance = count - wider.max() - 1
        compact = np.mean(distance > 3 * radius) < CROWDED
        if radius > finest:  # then a site must stand well apart, and be one of many: a town on the globe is not
            compact &= count >= MANY and chance <= max(CLEAR * count, 2)
        if compact and chance <= max(CROWDED * count, 2):
            # A narrow peak is crowded where the rest is not: its points chain together, far beyond one site's reach.
            chained = np.linalg.norm(xy - xy[np.unique(wider, return_index=True)[1][wider]], axis=1) > CHAIN * radius
            apart = (np.bincount(wider, chained) >= CLUMP)[wider]
            joined = counts[~apart].sum() - len(unique(clump[~apart]))
            if joined <= 3 * chance + 2:  # no more than chance would join
                apart |= np.bincount(clump, counts)[clump] < CLUMP
            leader[apart] = np.flatnonzero(apart)
            distance[apart] = 0
            return leader, float(distance.max())
        radius /= 4
    return alone


def clumps(xy: Array, radius: float) -> Array:
    """Labels that join points within about `radius`. Boxes come first, so that a dense clump has few pairs."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    first, box = gathered(np.floor(xy / (radius / 2)))
    pairs = KDTree(xy[first], balanced_tree=False).query_pairs(radius, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (len(first), len(first)))
    return connected_components(links, directed=False)[1][box]


@dataclass(frozen=True, eq=False)
class Places:
    """Some sites, and the means to tell which events lie at them. The `radius` may be one for each."""

    points: Array
    radius: float | Array

    def __len__(self) -> int:
        return len(self.points)

    def find(self, space: Space, points: Array) -> Array:
        """The place at which each point lies, or −1."""
        from scipy.spatial import KDTree

        if not len(self):
            return np.full(len(points), -1)
        embed = measured(space).embed
        reach = np.broadcast_to(1.001 * self.radius + 1e-4 * space.scales()[0], len(self))
        distance, place = KDTree(embed(self.points)).query(embed(points), distance_upper_bound=reach.max())
        return np.where(distance < reach.take(place, mode="clip"), place, -1)
