"""The table that a user hands over."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.windows import Windows
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.columns import with_columns
from orbweb.core.space import Space

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_CANDIDATES = 400  # sites of one hotspot that are tried as its peak
MOST_NEIGHBOURS = 5000  # sites that vote for them
PEAK_WIDTH = 0.25  # of the spread of a hotspot's events: the kernel that finds their peak


def peaks(space: Space, hoods: Neighbourhoods, windows: Windows, values: Array) -> Array:
    """In each window, the site with the most weight at and near it. It does not depend on the fit's bandwidth."""
    from scipy.spatial.distance import cdist

    found = np.empty(len(windows), int)
    for window in range(len(windows)):
        sites = windows.sites(window)
        sites = sites[values[sites] > 0] if values[sites].any() else sites
        heaviest = sites[values[sites].argmax()]
        found[window] = heaviest
        if space.coordinates is not None and len(sites) > 2:
            voters = np.union1d(sites[:: len(sites) // MOST_NEIGHBOURS + 1], heaviest)
            tried = np.union1d(sites[:: len(sites) // MOST_CANDIDATES + 1], heaviest)
            squares = cdist(*(space.coordinates.embed(hoods.points[rows]) for rows in (tried, voters)), "sqeuclidean")
            width = PEAK_WIDTH**2 * squares.mean() + 1e-300
            found[window] = tried[(np.exp(-squares / width) @ values[voters]).argmax()]
    return hoods.points[found]


def table(
    result: Result, hoods: Neighbourhoods, places: list[Place], peaks: Array, columns: Mapping[str, Array]
) -> "DataFrame":
    """`rank` and the `columns` come first, and then where each place is."""
    ours = {"rank": np.arange(1, len(places) + 1), **columns}
    frame = with_columns(hoods.frame(places, peaks, result.naming), ours)
    return frame[[*ours, *(name for name in frame.columns if name not in ours)]]
