"""Whether events come in close pairs, as aftershocks and repeat offences do.

The cascade makes no peak of one event. Where one event does foretell another beside it, narrow kernels predict better.
"""

import numpy as np
from scipy import sparse, special

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.core.measure import Volume
from orbweb.data.sample import Sample
from orbweb.errors import OutOfReach
from orbweb.methods.members import TRIAL_SHARES
from orbweb.methods.tuning import heat_held_out

FEW = 2000  # units, up to which a kernel is tried as well: it costs more, but finds weaker pairing
NARROWER = 5.0  # than the typical scale, is that kernel
PROBED = 3000  # events, and as many places near them, which measure a share of pairs within about 1%
CLOSE = np.array([0.003, 0.02, 0.15])  # events that the estimate expects within the distance of a close neighbour
WORTHWHILE = 0.005  # nats for each event, below which pairs would not repay the time of cross-validation
BEYOND_CHANCE = 4.5  # nats in all, which independent events reach in under one sample in two hundred
SUSPECTED = 3.0  # nats, from which kernels begin to count, so that no one event or seed tips the picture
LOOSE_SHARE = 0.5  # even shares predict almost as well as the best, and spare five more fits of the cascade


def kernel_share(sample: Sample, density: Field, scale: float) -> float:
    """What plain kernels should get beside the cascade's density, whose typical scale is given, if pairs are loose.

    It rises with what a narrow kernel on the other folds adds to the density, though that has seen every event.
    """
    if max(sample.units, sample.effective) > FEW:  # the units of a stream are batches
        return 0.0
    points, _, weights = sample.held
    # An exposure changes little under so narrow a kernel, and smoothing it would take most of the fit's time.
    plain = sample if isinstance(sample.measure, Volume) else sample._with(measure=Volume(sample.space))
    try:
        narrow = heat_held_out(plain, max(scale / NARROWER, sample.finest))
    except OutOfReach:
        return 0.0
    ratios = narrow / (density(points) * sample.measure.at(points) + sample.space.reference(points) / sample.effective)
    gain = max(weights @ np.log1p(share * (ratios - 1)) for share in TRIAL_SHARES)
    nats = gain * min(sample.effective, sample.units) / 2  # a pair gains for both of its events
    return float(np.interp(nats, [SUSPECTED, BEYOND_CHANCE], [0, LOOSE_SHARE]))


def paired(sample: Sample, density: Field) -> bool:
    """Whether events have closer neighbours than chance gives them, and than other places around them have."""
    from scipy.spatial import KDTree

    space = sample.space
    coordinates = space.coordinates
    events = _one_of_each_unit(sample)
    if coordinates is None or len(events) < 3:
        return False
    tree = KDTree(coordinates.embed(events), balanced_tree=False)
    # Spreading geocoded events over one cell makes pairs too. In a small sample, `kernel_share` weighs those gently.
    blur = sample.sharpest if sample.units <= FEW else 0.0
    ball = np.pi ** (space.dim / 2) / special.gamma(space.dim / 2 + 1)

    def unit_radius(points: Array) -> Array:
        """That of a ball in which the estimate expects one event."""
        intensity = max(len(events), sample.effective) * density(points) * sample.measure.at(points)
        return np.maximum(ball * intensity, space.diameter**-space.dim) ** (-1 / space.dim)

    def close(points: Array, own: Array) -> Array:
        distances, nearest = tree.query(coordinates.embed(points), 2)
        radius = np.where(nearest[:, 0] == own, distances[:, 1], distances[:, 0]) + blur
        return np.mean((radius / unit_radius(points))[:, None] ** space.dim < CLOSE, axis=0)

    def evident(observed: Array, chance: Array) -> bool:
        observed = np.maximum(observed, chance)
        gain = np.max(special.rel_entr(observed, chance) + special.rel_entr(1 - observed, 1 - chance))
        return bool(gain > max(WORTHWHILE, BEYOND_CHANCE / min(len(events) / 2, PROBED)))

    probed = np.linspace(0, len(events) - 1, min(len(events), PROBED)).astype(int)
    observed = close(events[probed], probed)
    chance = -np.expm1(-CLOSE)
    if not evident(observed, chance):
        return False
    # A ball at a junction holds more than a straight line's, so look at other places too.
    probed = np.resize(probed, PROBED)
    others = coordinates.scatter(events[probed], unit_radius(events[probed]), np.random.default_rng(0))
    return evident(observed, np.maximum(chance, close(others, probed)))


def _one_of_each_unit(sample: Sample) -> Array:
    """Independent points. Where the units are batches of a stream, its bins stand for them."""
    if sample.effective > 2 * sample.units:
        return sample.points
    table = sparse.csc_array(sample.table)
    return sample.points[np.sort(table.indices[table.indptr[:-1][np.diff(table.indptr) > 0]])]
