"""Events on streets and in regions."""

from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.errors import FarError, reject
from orbweb.io.events import choosing, units
from orbweb.io.events.choosing import Choice
from orbweb.io.events.locators.angles import angle_columns
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.meanings import LATITUDE, LONGITUDE, X, Y
from orbweb.io.events.places import Geometry, could_be_degrees, crs_of, degrees_for
from orbweb.io.events.rows import Column, Rows, Tally
from orbweb.io.events.survey import Survey
from orbweb.spaces.crs import moved
from orbweb.spaces.network.space import Network
from orbweb.spaces.surface.region import Region

if TYPE_CHECKING:
    from pyproj import CRS

DEGREES = (LONGITUDE, LATITUDE)
PLANE = (X, Y)
NOWHERE = 1e12  # stands for a place outside the projection, which is simply too far


def locating(survey: Survey, plane_first: bool) -> Choice | Geometry:
    """The columns or the geometry that give places on a map."""
    layouts = [PLANE, DEGREES] if plane_first else [DEGREES, PLANE]
    if geometry := Geometry.of(survey):
        return geometry
    if (choice := choosing.stated(survey, layouts)) is not None:
        return choice or dict(zip(choosing.stated_names(survey), PLANE, strict=True))
    found = choosing.remembered(survey, layouts) or choosing.recognised(survey, layouts) or Geometry.written(survey)
    if not found and not survey.model.meanings and len(names := choosing.remembered_names(survey)) == 2:
        found = dict(zip(names, PLANE, strict=True))
    if found := found or (choosing.unnamed(survey, PLANE) if plane_first else {}):
        return found
    raise choosing.unclear(survey, "lon,lat or x,y or a column of WKT points")


def crs_for_plain_shapes(survey: Survey, bounds: Array) -> "CRS | None":
    """The CRS of streets or polygons that come without one, where their events show it."""
    found = locating(survey, plane_first=True)
    fits_degrees = could_be_degrees(bounds.reshape(2, 2))
    crs: CRS | None
    if survey.settings.crs is not None:
        crs = crs_of(survey.settings.crs)
    elif isinstance(found, Geometry):
        crs = found.crs if found.crs and found.crs.is_geographic else None
    else:
        crs = crs_of("EPSG:4326") if LONGITUDE in found.values() else None
    return None if crs is None or crs.is_geographic and not fits_degrees else crs


class OnMap[S: Space](Locator[S]):
    """Places in the CRS `source`. `target` is that in which the space takes plain coordinates."""

    def __init__(self, survey: Survey, space: S, target: "CRS | None") -> None:
        super().__init__(survey, space)
        self.takes = {"crs"}
        self.target = target
        given = None if survey.settings.crs is None else crs_of(survey.settings.crs)
        found = locating(survey, plane_first=self.target is None or given is not None and not given.is_geographic)
        self.geometry = found if isinstance(found, Geometry) else None
        if isinstance(found, Geometry):
            self.consulted = [found.name]
            self.source = self._geometrys_crs(survey, found, given)
        else:
            self.source = self._columns_crs(survey, found, given)
            self.crs = "" if self.source is None or self.source == self.target else self.source.to_wkt()
        if self.target is None and self.source is not None and (given or self.source.is_geographic):
            kind = "longitude and latitude" if self.source.is_geographic else self.source.name
            raise ValueError(
                f"the events are in {kind}, but the space has no CRS, so true lengths are unknown. "
                "Give its lines or polygons a CRS"
            )

    def _geometrys_crs(self, survey: Survey, geometry: Geometry, given: "CRS | None") -> "CRS | None":
        if given and geometry.crs and given != geometry.crs:
            survey.assume(f"the points are in {given.name}, as --crs says, and not in the file's {geometry.crs.name}")
        if given or geometry.crs or self.target is None:
            return given or geometry.crs
        xy = geometry.glimpse(survey)[:, :2]
        source = degrees_for(self.target) if could_be_degrees(xy) and self._all_far(xy) else self.target
        survey.assume(f"the points are in {source.name} (see --crs)")
        return source

    def _all_far(self, xy: Array) -> bool:
        try:
            self.space.check(xy)
        except FarError as error:
            return len(error.rows) == len(xy)
        return False

    def _columns_crs(self, survey: Survey, choice: Choice, given: "CRS | None") -> "CRS | None":
        names = list(choice)
        if not given and survey.model.crs and names == choosing.remembered_names(survey):
            given = crs_of(survey.model.crs)
            survey.assume(f"the places are in {given.name}, as when the model was fitted (see --crs)")
        if given.is_geographic if given else LONGITUDE in choice.values():
            self.takes.add("angles")
            self.columns = angle_columns(survey, dict(zip(names, DEGREES, strict=True)))
            return given or (degrees_for(self.target) if self.target else crs_of("EPSG:4326"))
        decimal = survey.decimal(names)
        self.columns = [
            Column.of(survey, name, meaning, decimal, units.codes_far_below(survey.numbers(name, names)))
            for name, meaning in zip(names, PLANE, strict=True)
        ]
        if self.target and not given:
            survey.assume(f"the places are in the space's CRS, {self.target.name} (see --crs)")
        return given

    def coordinates(self, rows: Rows) -> Array:
        xy = self.geometry.coordinates(rows) if self.geometry else rows.numbers(self.columns)
        if self.source is not None and self.source.is_geographic and self.columns:
            reject(np.abs(xy[:, 1]) > 90, "latitudes must lie between -90 and 90", xy[:, 1], "Are the columns swapped?")
        return xy


class OnGround[G: Network | Region](OnMap[G]):
    """Places in any CRS, moved to that of the space."""

    def __init__(self, survey: Survey, space: G) -> None:
        super().__init__(survey, space, crs_of(space.ground.crs) if space.ground.crs else None)
        self.takes.add("drop_far")

    def points(self, rows: Rows) -> Array:
        xy = self.coordinates(rows)
        if self.source is None or self.target is None:
            return xy
        xy = moved(xy, self.source, self.target)
        return np.where(np.isfinite(xy), xy, NOWHERE)


class OnStreets(OnGround[Network]):
    """The account also says how far the events were moved."""

    def placed(self, points: Any, tally: Tally) -> Array:
        snapped = self.space.snap(points)
        tally.moved = float(snapped.moved.max(initial=0))
        return self.space.check(snapped)
