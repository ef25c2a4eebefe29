"""The one place that chooses a locator by the type of a space. A new space is one more entry."""

from collections.abc import Callable
from typing import Any

from orbweb.core.space import Space
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.locators.cyclic import Cyclic
from orbweb.io.events.locators.earth import OnEarth
from orbweb.io.events.locators.flat import InBox, OnMesh, OnSU2
from orbweb.io.events.locators.ground import OnGround, OnStreets
from orbweb.io.events.locators.pairs import Paired, apart
from orbweb.io.events.locators.rotations import Orientations
from orbweb.io.events.locators.sphere import on_sphere
from orbweb.io.events.locators.times import OnTimeline, time_space
from orbweb.io.events.locators.vertices import AtVertices
from orbweb.io.events.locators.weighted import InBall, InSimplex
from orbweb.io.events.survey import Survey
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.flat.spaces import Box, Torus
from orbweb.spaces.network.space import Network
from orbweb.spaces.product.space import Product
from orbweb.spaces.round.rotations import SO3, SU2
from orbweb.spaces.round.sphere import Sphere
from orbweb.spaces.surface.mesh import Mesh
from orbweb.spaces.surface.region import Region
from orbweb.spaces.timeline import Timeline
from orbweb.spaces.weighted.spaces import Ball, Interval, Simplex


def _paired(survey: Survey, space: Product) -> Paired:
    return Paired(survey, space, locator_for)


LOCATORS: dict[type[Space], Callable[[Survey, Any], Locator[Any]]] = {
    Network: OnStreets,
    Region: OnGround,
    Earth: OnEarth,
    Product: _paired,
    Timeline: OnTimeline,
    Simplex: InSimplex,
    Ball: InBall,
    Interval: InBall,
    Sphere: on_sphere,
    Torus: Cyclic,
    Box: InBox,
    Mesh: OnMesh,
    SO3: Orientations,
    SU2: OnSU2,
    Discrete: AtVertices,
}


def _entry(kind: type[Space]) -> Callable[[Survey, Any], Locator[Any]]:
    for parent in kind.__mro__:
        if parent in LOCATORS:
            return LOCATORS[parent]
    raise ValueError(f"events on a {kind.__name__} cannot be read from a table")


def locator_for(survey: Survey, space: Space) -> Locator[Any]:
    return _entry(type(space))(survey, space)


def space_for(survey: Survey, kind: type[Space]) -> Space:
    """A space of that class, with the period, the dimension or the symmetry that the table shows."""
    return getattr(_entry(kind), "space_for", Locator.space_for)(survey, kind)


def with_time(survey: Survey, place: Callable[[Survey], Space]) -> Space:
    """The space of the places, which is found without the columns of `time`, and then times the space of those."""
    if survey.settings.time is None:
        return place(survey)
    space = place(apart(survey)[0])
    return space if space.factors else Product(space, time_space(survey, survey.settings.time))
