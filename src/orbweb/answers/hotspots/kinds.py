"""Which windows, and which baseline, each kind of space has."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from orbweb.answers.hotspots.baseline import Baseline, FlatHull
from orbweb.answers.hotspots.discs import RegionDiscs, SphereDiscs
from orbweb.answers.hotspots.nodes import NodeBalls
from orbweb.answers.hotspots.places import Neighbourhoods
from orbweb.answers.hotspots.solids import FlatBalls, RoundBalls, SurfaceBalls
from orbweb.answers.hotspots.streets import StreetWindows
from orbweb.arrays import Array
from orbweb.core.measure import Measure
from orbweb.core.space import Space
from orbweb.errors import positive
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.network.space import Network
from orbweb.spaces.round.base import Round
from orbweb.spaces.round.sphere import Sphere
from orbweb.spaces.surface.base import Surface
from orbweb.spaces.surface.region import Region

Maker: TypeAlias = Callable[..., Neighbourhoods]  # takes the space, the points, their slots and the radius


def _on_sphere(space: Sphere, points: Array, slots: Array, radius: float) -> Neighbourhoods:
    return (SphereDiscs if space.dim == 2 else RoundBalls)(space, points, slots, radius)


MAKERS: dict[type, Maker] = {
    Network: StreetWindows,
    Discrete: NodeBalls,
    Flat: FlatBalls,
    Sphere: _on_sphere,
    Round: RoundBalls,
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


def baseline_for(measure: Measure, events: Array) -> Baseline:
    return Baseline(measure) if np.isfinite(measure.space.volume) else FlatHull(measure, events)
