"""Which windows, baseline and recording each kind of space has."""

from collections.abc import Callable

import numpy as np

from orbweb.answers.hotspots.baseline import Baseline, FlatHull, Ordinary, on_globe
from orbweb.answers.hotspots.discs import GlobeDiscs, RegionDiscs
from orbweb.answers.hotspots.nodes import NodeBalls
from orbweb.answers.hotspots.places import Neighbourhoods
from orbweb.answers.hotspots.recording import Recording, on_network
from orbweb.answers.hotspots.solids import FlatBalls, RoundBalls, SurfaceBalls, WalledBalls
from orbweb.answers.hotspots.streets import StreetWindows
from orbweb.arrays import Array
from orbweb.core.measure import Measure
from orbweb.core.space import Space
from orbweb.data.repeats import Rule
from orbweb.errors import positive
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.maps.globe import LONLAT, Body, GlobeSheet
from orbweb.spaces.network.space import Network
from orbweb.spaces.round.base import Round
from orbweb.spaces.surface.base import Surface
from orbweb.spaces.surface.region import Region
from orbweb.spaces.weighted.base import WeightedSpace

type Maker = Callable[..., Neighbourhoods]  # takes the space, the points, their slots and the radius


def _round(space: Round, points: Array, slots: Array, radius: float) -> Neighbourhoods:
    if space.dim != 2:
        return RoundBalls(space, points, slots, radius, space.chart)
    return GlobeDiscs(space, points, slots, radius, space.chart, GlobeSheet(space, Body(1, 1), LONLAT, LONLAT))


def _walled(space: WeightedSpace, points: Array, slots: Array, radius: float) -> Neighbourhoods:
    return WalledBalls(space, points, slots, radius, space.chart)


def _earth(space: Earth, points: Array, slots: Array, radius: float) -> Neighbourhoods:
    return GlobeDiscs(space, points, slots, radius, space.globe, space.sheet())


MAKERS: dict[type, Maker] = {
    Network: StreetWindows,
    Discrete: NodeBalls,
    Flat: FlatBalls,
    Round: _round,
    Earth: _earth,
    WeightedSpace: _walled,
    Region: RegionDiscs,
    Surface: SurfaceBalls,
}


def neighbourhoods(space: Space, points: Array, slots: Array, radius: float | None) -> Neighbourhoods:
    """The windows over a pool of points, none of which reaches further than `radius` from its centre."""
    if radius is not None:
        positive(radius, "radius")
    maker = next((MAKERS[kind] for kind in type(space).__mro__ if kind in MAKERS), None)
    if maker is None:
        raise ValueError(f"there is no search for hotspots on {space!r}")
    return maker(space, points, slots, np.inf if radius is None else float(radius))


def recording_for(space: Space, rule: Rule, events: Array) -> Recording:
    return on_network(space, rule, events) if isinstance(space, Network) else Recording(space, rule)


def baseline_for(measure: Measure, events: Array) -> Baseline:
    """A space that has no border of its own gets the events' convex hull."""
    if isinstance(measure.space, Earth):
        return on_globe(measure, events, measure.space.globe.radius)
    if measure.space.weight is not None:
        return Ordinary(measure)
    return Baseline(measure) if np.isfinite(measure.space.volume) else FlatHull(measure, events)
