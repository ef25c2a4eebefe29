"""From linked points to the summits that count."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from orbweb.answers.modes.places import located
from orbweb.answers.modes.terrain import terrain
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.columns import with_columns
from orbweb.errors import positive, share

if TYPE_CHECKING:
    from pandas import DataFrame

LOW = 0.1  # of the highest peak: a lower one is listed only if it holds enough of the mass
FEWEST_EVENTS = 4  # that are enough by default, since the tail of any sample has stray ones and twos
LEAST_SHARE, MOST_SHARE = 0.005, 0.05  # between which that default stays
LIGHT = 0.1  # of the heaviest peak: where all are made of few events, one with this much is no stray
LEVEL = 1e-4  # of its height: a density that varies by less is flat, within the filters' tolerance


def modes(result: Result, count: float, prominence: float, least_share: float | None) -> "DataFrame":
    """The table of `Density.modes`, for an estimate from `count` events."""
    share(prominence, "prominence")
    if least_share is None:
        least_share = float(np.clip(FEWEST_EVENTS / count, LEAST_SHARE, MOST_SHARE))
    positive(least_share, "least_share", zero=True)
    field = result.field
    ground = terrain(result.domain, field)
    heights = field(ground.points)
    # A point lies somewhat below its summit, so this first pass is lenient.
    starts = np.unique(summits(heights, ground.links, prominence / 2))
    tops, links = ground.climbed(starts[heights[starts] > 0])
    points = np.vstack([ground.points, tops])
    heights = np.append(heights, field(tops) if len(tops) else [])
    owner = summits(heights, np.vstack([ground.links, links]), prominence)
    shares = np.bincount(owner[: len(ground.shares)], ground.shares, len(points))
    found = np.unique(owner)
    found = found[np.argsort(-heights[found], kind="stable")]
    listed = _listed(heights[found], shares[found], count, least_share)
    found = found[listed & (np.ptp(heights) > LEVEL * heights.max())]
    table = located(result.domain, points[found], result.naming)
    ours = {"rank": np.arange(1, len(found) + 1), "density": heights[found], "share": shares[found]}
    table = with_columns(table, ours)
    return table[[*ours, *(name for name in table.columns if name not in ours)]]


def _listed(heights: Array, shares: Array, count: float, least_share: float) -> Array:
    """Which peaks are no strays. The highest comes first. A tall one may be light, if it is more than a few events."""
    several = shares >= min(FEWEST_EVENTS / count, LIGHT * shares.max())
    tall = heights >= LOW * heights[0]
    return (shares > 0) & ((shares >= least_share) | tall & several) | (heights == heights[0])


def summits(heights: Array, links: Array, prominence: float) -> Array:
    """For each point, the row of its summit. One whose pass to a higher one is within `prominence` joins that."""
    order = np.argsort(heights, kind="stable")
    rank = np.argsort(order)
    ends = rank[links]
    above = np.arange(len(rank))
    np.maximum.at(above, ends.min(axis=1), ends.max(axis=1))
    while (above[above] != above).any():
        above = above[above]
    tops = np.unique(above)
    highest = dict(zip(tops.tolist(), tops.tolist(), strict=True))
    hills = DisjointSet(highest)
    ranked = heights[order]
    for one, other, col in _passes(np.sort(above[ends], axis=1), ends.min(axis=1)).tolist():
        lower, higher = sorted([highest[hills[one]], highest[hills[other]]])
        if ranked[col] >= (1 - prominence) * ranked[lower] and hills.merge(one, other):
            highest[hills[one]] = higher
    joined = np.array([highest[hills[top]] for top in tops.tolist()])
    return order[joined[np.searchsorted(tops, above[rank])]]


def _passes(hills: Array, cols: Array) -> Array:
    """Each two hills that touch, with the highest of the `cols` between them. The highest come first."""
    rows = np.column_stack([hills, cols])[hills[:, 0] != hills[:, 1]]
    rows = rows[np.argsort(-rows[:, 2], kind="stable")]
    return rows[np.sort(np.unique(rows[:, :2], axis=0, return_index=True)[1])]
