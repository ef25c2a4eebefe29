"""Events whose columns are simply the coordinates: flat spaces, meshes, and spheres of higher dimension."""

import re
from dataclasses import replace

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.naming import COLUMNS, Naming, in_crs
from orbweb.io.events import choosing, units
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.meanings import DECLINATION, LATITUDE, LONGITUDE, NUMBER, RIGHT_ASCENSION, TIME, Meaning, X, Y, Z
from orbweb.io.events.places import Geometry
from orbweb.io.events.rows import Column, Rows
from orbweb.io.events.survey import Survey, listed
from orbweb.spaces.flat.spaces import Box, Euclidean
from orbweb.spaces.round.rotations import SU2
from orbweb.spaces.surface.mesh import Mesh

AXES = (X, Y, Z)
NAMED_ANGLES = (LONGITUDE, LATITUDE, RIGHT_ASCENSION, DECLINATION)


def locating(survey: Survey, width: int | None) -> list[str] | Geometry:
    """The columns or the geometry that give `width` coordinates, or as many as there are."""
    fitted_on_geometry = survey.model.frame == COLUMNS and not survey.model.meanings
    if (names := choosing.remembered_names(survey)) and not (fitted_on_geometry and survey.table.spatial):
        return names
    if geometry := Geometry.of(survey):
        if width not in (None, 2, 3):
            raise choosing.unclear(survey, f"{width} columns of numbers")
        return geometry
    if survey.settings.listed:
        return choosing.stated_axes(survey, width)
    if len(survey.model.columns) > 1 and any(survey.alike(name) for name in survey.model.columns):
        raise choosing.unclear(survey, f"{listed(survey.model.columns)}, on which the model was fitted")
    for size in (3, 2) if width is None else (width,) if width in (2, 3) else ():
        choice = choosing.recognised(survey, [AXES[:size]])
        exact = all(
            axis.is_name(name) or re.search("(?i)coord|utm|easting|northing", name) for name, axis in choice.items()
        )
        if choice and (exact or len(choosing.measurements(survey)) == size):
            return list(choice)
    if width in (None, 2, 3) and (geometry := Geometry.written(survey)):
        return geometry
    names = choosing.measurements(survey, lambda name: _is_angle(survey, name))
    if not names or width not in (None, len(names)):
        raise choosing.unclear(survey, f"{width or 'some'} columns of measurements")
    if len(survey.model.columns) > 1 and not all(name.isdigit() for name in [*names, *survey.model.columns]):
        raise choosing.unclear(survey, f"{listed(survey.model.columns)}, on which the model was fitted")
    return names


def dimension(survey: Survey) -> int:
    """How many coordinates a table gives. Points count as flat unless their heights differ."""
    found = locating(survey, None)
    if not isinstance(found, Geometry):
        return len(found)
    heights = found.glimpse(survey)[:, 2]
    return 3 if len(heights) and np.ptp(heights) > 0 else 2


def _is_angle(survey: Survey, name: str) -> bool:
    return any(meaning.is_in(name) and survey.suits(name, meaning) for meaning in NAMED_ANGLES)


def _meaning(survey: Survey, name: str) -> Meaning:
    named = next((meaning for meaning in NAMED_ANGLES if meaning.is_in(name)), None)
    return named or (TIME if survey.is_spelled(name, TIME) else NUMBER)


class Vectors[S: Space](Locator[S]):
    """A number of columns, or points, taken as they are."""

    def __init__(self, survey: Survey, space: S, width: int) -> None:
        super().__init__(survey, space)
        self.width = width
        found = locating(survey, width)
        self.geometry = found if isinstance(found, Geometry) else None
        if isinstance(found, Geometry):
            self.consulted = [found.name]
            if found.crs and found.crs.is_geographic:
                survey.assume("degrees of longitude and latitude are plain x and y, so areas are not true")
            return
        decimal = survey.decimal(found)
        self.columns = [self._column(survey, name, found, decimal) for name in found]

    @staticmethod
    def _column(survey: Survey, name: str, beside: list[str], decimal: str) -> Column:
        meaning = _meaning(survey, name)
        if meaning is TIME:
            survey.assume(f"{name.strip()} stands for its time of day, in hours")
        codes = units.codes_far_below(survey.numbers(name, beside))
        return Column.of(survey, name, meaning, decimal, codes, turn=meaning.turn)

    def points(self, rows: Rows) -> Array:
        return self.geometry.coordinates(rows, self.width) if self.geometry else rows.numbers(self.columns)


class InBox(Vectors[Box]):
    def __init__(self, survey: Survey, space: Box) -> None:
        super().__init__(survey, space, int(space.dim))
        self.frame = COLUMNS
        self.axes = survey.model.columns
        if self.geometry:
            self.axes = self.axes or tuple(axis.key for axis in AXES[: self.width])
            self.crs = self.geometry.crs.to_wkt() if self.geometry.crs else ""
        self.source = self.crs
        self.crs = survey.model.crs or self.crs

    def points(self, rows: Rows) -> Array:
        return in_crs(super().points(rows), self.source, self.crs)

    @classmethod
    def space_for(cls, survey: Survey, kind: type[Box]) -> Box:
        return Euclidean(dimension(survey)) if issubclass(kind, Euclidean) else super().space_for(survey, kind)

    @property
    def naming(self) -> Naming:
        """Columns that were chosen for a model are in its order, whatever their names."""
        return replace(super().naming, columns=self.axes) if self.axes else super().naming


class OnMesh(Vectors[Mesh]):
    def __init__(self, survey: Survey, space: Mesh) -> None:
        super().__init__(survey, space, 3)
        self.takes = {"drop_far"}
        plain_axes = all(axis.is_in(column.name) for axis, column in zip(AXES, self.columns, strict=False))
        headless = all(column.name.isdigit() for column in self.columns)
        if not (plain_axes or headless or survey.settings.listed or choosing.remembered_names(survey)):
            raise choosing.unclear(survey, "x,y,z")


class OnSU2(Vectors[SU2]):
    def __init__(self, survey: Survey, space: SU2) -> None:
        super().__init__(survey, space, 4)
