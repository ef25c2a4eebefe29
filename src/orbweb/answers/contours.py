"""The smallest sets that hold given shares of the mass."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from orbweb.answers import stretches
from orbweb.answers.heights import heights
from orbweb.answers.result import Result
from orbweb.arrays import Array, quantiles
from orbweb.core.terms import draws
from orbweb.errors import share
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.maps.tracing import traced
from orbweb.spaces.network.space import Network
from orbweb.spaces.sheets import sheet_of

if TYPE_CHECKING:
    from pandas import DataFrame

DRAWS = 2**15  # that find the pieces of a set, down to one with a ten-thousandth of the mass
MOST_EVENTS = 50_000  # that look for lighter pieces, such as a speck around one event
TIES = 1e-9  # of a threshold: where a density is flat, rounding error must not riddle the set with holes


def contours(result: Result, levels: ArrayLike, crs: str | None = None) -> "DataFrame":
    """A row for each level, with its `threshold`, its `size`, and the set itself where the space can show one.

    Args:
        result: Its `field` is the density.
        levels: Shares of the mass.
        crs: In which to trace polygons, in place of the data's.
    """
    import geopandas
    import pandas as pd

    shares = np.asarray(levels, object).ravel()
    if not len(shares):
        raise ValueError("levels must hold at least one share of the mass, such as 0.95")
    for each in shares:
        share(each, "level")
    space, field = result.domain, result.field
    values, masses = heights(space, field)
    table = pd.DataFrame({"level": shares.astype(float)})
    table["threshold"] = quantiles(values, masses, 1 - table["level"].to_numpy())
    thresholds = (1 - TIES) * table["threshold"].to_numpy()
    if sheet := sheet_of(space, crs):
        found = [traced(sheet, field, *each) for each in _seeded(result, thresholds)]
        table["size"], shapes = zip(*found, strict=True)
        return geopandas.GeoDataFrame(table, geometry=list(shapes), crs=sheet.crs)
    if isinstance(space, Network):
        found = [stretches.streets(space, field, least, seeds) for least, seeds, _ in _seeded(result, thresholds)]
        table["size"], shapes = zip(*found, strict=True)
        return geopandas.GeoDataFrame(table, geometry=list(shapes), crs=space.streets.lines.ground.crs)
    if isinstance(space, Manifold) and space.dim == 1:
        ends = [stretches.intervals(space, field, least, seeds) for least, seeds, _ in _seeded(result, thresholds)]
        return table.assign(size=[size for size, _ in ends], intervals=[pairs for _, pairs in ends])
    sizes = [(masses[values >= least] / values[values >= least]).sum() for least in thresholds]
    return table.assign(size=np.array(sizes) / masses.sum())


def _seeded(result: Result, thresholds: Array) -> list[tuple[float, Array, Array]]:
    """Each threshold, with points above it and the mass that each of those stands for."""
    points = draws(result.domain, result.field, DRAWS)
    masses = np.full(DRAWS, 1 / DRAWS)
    if (events := result.events) is not None:
        some = events.points[:: len(events.points) // MOST_EVENTS + 1]
        points = np.vstack([points, some])
        masses = np.append(masses, np.zeros(len(some)))
    values = result.field(points)
    return [(float(least), points[values >= least], masses[values >= least]) for least in thresholds]
