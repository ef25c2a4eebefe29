"""Whether events come in close pairs, as aftershocks and repeat offences do.

The cascade makes no peak of one event. Where one event does foretell another beside it, narrow kernels predict better.
"""

import numpy as np
from scipy import special

from orbweb.core.fields import Field
from orbweb.data.sample import Sample

PROBED = 5000  # sites, which measure a share of pairs within about 1%
NEIGHBOURS = 4  # among which one from another unit is looked for
CLOSE = np.array([0.003, 0.02, 0.15])  # events that the estimate expects within the distance of a close neighbour
WORTHWHILE = 0.004  # nats for each event, below which pairs would not repay the time of cross-validation
BEYOND_CHANCE = 3.5  # nats in all, which independent events reach in about one sample in a hundred


def paired(sample: Sample, density: Field) -> bool:
    """Whether nearest neighbours are closer than they would be among independent draws from the density."""
    from scipy.spatial import KDTree

    space = sample.space
    sites = np.flatnonzero(np.diff(sample.table.indptr))
    if space.coordinates is None or len(sites) <= NEIGHBOURS:
        return False
    rows = space.coordinates.embed(sample.points[sites])
    units = sample.table.indices[sample.table.indptr[sites]]
    probed = np.arange(0, len(sites), -(-len(sites) // PROBED))
    distances, nearest = KDTree(rows, balanced_tree=False).query(rows[probed], NEIGHBOURS + 1)
    radius = np.where(units[nearest] != units[probed, None], distances, np.inf).min(axis=1).clip(min=sample.finest)
    points = sample.points[sites[probed]]
    intensity = max(len(sites), sample.effective) * density(points) * sample.measure.at(points)
    ball = np.pi ** (space.dim / 2) / special.gamma(space.dim / 2 + 1)
    observed = np.mean(radius[:, None] ** space.dim < CLOSE / (ball * intensity[:, None] + 1e-300), axis=0)
    chance = -np.expm1(-CLOSE)
    observed = np.maximum(observed, chance)
    gain = np.max(special.rel_entr(observed, chance) + special.rel_entr(1 - observed, 1 - chance))
    pairs = min(len(sites) / 2, len(probed), sample.effective)
    return bool(gain > max(WORTHWHILE, BEYOND_CHANCE / pairs))
