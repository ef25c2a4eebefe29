"""Which spaces have a map, and what of it output must cover."""

from functools import singledispatch

from orbweb.core.fields import Field
from orbweb.core.space import Space
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.maps.extents import WHOLE, Extent, extents_of
from orbweb.spaces.maps.plain import PlainSheet
from orbweb.spaces.maps.sheet import Sheet
from orbweb.spaces.round.sphere import Sphere
from orbweb.spaces.surface.region import Region


def sheet_of(space: Space, crs: str | None = None) -> Sheet | None:
    """The space as a map, by default in its own CRS. None if it is not two-dimensional, or cannot be laid flat."""
    if isinstance(space, Earth | Sphere | Region):
        return space.sheet(crs)
    return PlainSheet(space) if isinstance(space, Flat) and space.dim == 2 else None


@singledispatch
def cover(space: Space, sheet: Sheet, field: Field) -> list[Extent]:
    """Boxes that hold nearly all of a density."""
    return extents_of(sheet, field, WHOLE)


cover.register(Earth, Earth.extents)
cover.register(Region, lambda region, sheet, field: region.extents(sheet))
