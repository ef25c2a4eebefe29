"""Events on the bare ground."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.io.cells import bare_numbers
from orbweb.io.events import choosing
from orbweb.io.events.locators.ground import OnMap, locating
from orbweb.io.events.meanings import LONGITUDE
from orbweb.io.events.places import Geometry, could_be_degrees, crs_of
from orbweb.io.events.rows import Rows, Tally
from orbweb.io.events.survey import Survey
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.maps.globe import LONLAT

if TYPE_CHECKING:
    from pyproj import CRS

# With no other event this near, (0, 0) is what a geocoder writes for a place that it did not find.
LONE_DEGREES = 5.0
LONE_LENGTH = 1e5  # metres or feet
ORIGIN = "at exactly 0, 0, which stands for no place"


def is_geographic(survey: Survey) -> bool:
    """Whether the table, or what the user said of it, ties its places to the ground."""
    if survey.settings.crs is not None:
        return True
    try:
        found = locating(survey, plane_first=False)
    except choosing.Unclear:
        return False
    if isinstance(found, Geometry):
        return bool(found.crs) or not survey.table.spatial and could_be_degrees(found.glimpse(survey))
    return LONGITUDE in found.values()


class OnEarth(OnMap[Earth]):
    """The space takes the events' CRS for its output, unless it is a model's."""

    def __init__(self, survey: Survey, space: Earth) -> None:
        super().__init__(survey, space, crs_of(space.given or LONLAT))
        source = self.source or self.target
        assert source is not None
        self.space = space if survey.scoring else space.taking(_Tagged(source))
        self.entry = self.space._with(given=Earth(source).crs)
        self.lone_origin = not survey.scoring and self._has_lone_origin(survey, source)

    def _has_lone_origin(self, survey: Survey, source: "CRS") -> bool:
        if self.geometry:
            xy = self.geometry.glimpse(survey)[:, :2]
        else:
            xy = np.column_stack([bare_numbers(survey.table.head[each.name], each.decimal) for each in self.columns])
        gaps = np.hypot(*xy.T)
        gaps = gaps[gaps > 0]
        return len(gaps) > 2 and bool(gaps.min() > (LONE_DEGREES if source.is_geographic else LONE_LENGTH))

    def points(self, rows: Rows) -> Array:
        xy = self.coordinates(rows)
        return xy[rows.leave_out(np.asarray((xy == 0).all(axis=1)), ORIGIN)] if self.lone_origin else xy

    def placed(self, points: Array, tally: Tally) -> Array:
        return self.entry.check(points)


class _Tagged:
    """Stands for points in a CRS, without loading GeoPandas."""

    def __init__(self, crs: "CRS") -> None:
        self.crs = crs
        self.geometry = self
