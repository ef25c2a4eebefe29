"""Events on the globe or in the sky, and the directions of lines and planes."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.data import frames
from orbweb.data.frames import FRAMES, Frame, rotation_between
from orbweb.errors import reject
from orbweb.io.cells import text_of
from orbweb.io.events import choosing, spellings
from orbweb.io.events import meanings as m
from orbweb.io.events.choosing import Choice, Layout
from orbweb.io.events.locators.angles import angle_columns
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.locators.flat import Vectors
from orbweb.io.events.places import Geometry, crs_of
from orbweb.io.events.rows import Column, Rows, Tally
from orbweb.io.events.survey import Survey, listed
from orbweb.spaces.crs import EARTH_RADIUS, SAME_BODY, radius, to_lonlat
from orbweb.spaces.round.sphere import Sphere

if TYPE_CHECKING:
    from pyproj import CRS

LONLAT = (m.LONGITUDE, m.LATITUDE)
XY = (m.X, m.Y)
XYZ = (m.X, m.Y, m.Z)
PLACES: dict[Layout, Frame] = {
    LONLAT: frames.GEOGRAPHIC,
    (m.RIGHT_ASCENSION, m.DECLINATION): frames.EQUATORIAL,
    (m.GALACTIC_LONGITUDE, m.GALACTIC_LATITUDE): frames.GALACTIC,
    (m.ECLIPTIC_LONGITUDE, m.ECLIPTIC_LATITUDE): frames.ECLIPTIC,
}
PLANES: list[Layout] = [(m.DIP_DIRECTION, m.DIP), (m.STRIKE, m.DIP)]
LINES: list[Layout] = [(m.TREND, m.PLUNGE), (m.MAGNETIC_DECLINATION, m.INCLINATION)]
SAY_WHICH = "Say what they mean, as in --columns dip_direction=A,dip=B or strike=A,dip=B or trend=A,plunge=B"
SIDE_WORDS = frozenset(["dip", "quadrant", "quad", "direction", "dir", "side"])
# Letters within this many degrees of a strike do not say to which side of it a plane dips.
ALONG_STRIKE = 1.0


def on_sphere(survey: Survey, space: Sphere) -> Locator[Sphere]:
    """The locator for whichever way the table gives directions."""
    if space.dim != 2:
        return Vectors(survey, space, space.dim + 1)
    found = _locating(survey, space)
    layout = () if isinstance(found, Geometry) else tuple(found.values())
    has_crs = survey.settings.crs is not None or bool(survey.model.crs and choosing.remembered_names(survey))
    locator: OnSphere
    if isinstance(found, Geometry) or layout == XY or layout == LONLAT and has_crs:
        locator = Mapped(survey, space, found)
    elif layout == XYZ:
        locator = Cartesian(survey, space, found)
    elif layout in PLANES:
        locator = Planes(survey, space, found)
    elif layout in LINES:
        locator = Lines(survey, space, found)
    else:
        locator = TwoAngles(survey, space, found, PLACES[layout] if _shows_frame(survey, layout) else None)
    locator.turn_to(survey, FRAMES.get(survey.model.frame))
    return locator


def _shows_frame(survey: Survey, layout: Layout) -> bool:
    """Two columns of any other names are a longitude and a latitude, but in no frame that we know."""
    if survey.settings.listed:
        return bool(choosing.stated(survey, [layout]))
    return bool(survey.model.frame) or not choosing.remembered(survey, [layout])


def _locating(survey: Survey, space: Sphere) -> Choice | Geometry:
    layouts = [*PLANES, *LINES, *PLACES, XYZ] if space.axial else [*PLACES, XYZ, *LINES, *PLANES]
    if survey.settings.crs is not None:
        layouts = [LONLAT, XY] if crs_of(survey.settings.crs).is_geographic else [XY, LONLAT]
    model = FRAMES.get(survey.model.frame)
    if model is not None:  # a table with both kinds of column is read in the model's own frame, or its own world
        layouts.sort(key=lambda layout: PLACES.get(layout, frames.LINES).world != model.world)
        layouts.sort(key=lambda layout: PLACES.get(layout) is not model)
    geometry = Geometry.of(survey)
    if survey.settings.listed:
        return geometry or _stated(survey, space, layouts)
    if choice := choosing.remembered(survey, [*layouts, XY]):
        return choice
    if geometry and not space.axial and (model is None or model is frames.GEOGRAPHIC):
        return geometry
    if choice := choosing.recognised(survey, [layout for layout in layouts if not geometry or layout != XYZ]):
        _refuse_both(survey, choice, space)
        return choice
    if len(names := choosing.remembered_names(survey)) == 3:
        return dict(zip(names, XYZ, strict=True))
    if found := geometry or Geometry.written(survey) or choosing.unnamed(survey, XYZ):
        return found
    if space.axial:
        raise choosing.unclear(survey, choosing.usual([*PLANES, LINES[0], XYZ]), SAY_WHICH)
    raise choosing.unclear(survey, "lon,lat or ra,dec or glon,glat or x,y,z")


def _stated(survey: Survey, space: Sphere, layouts: list[Layout]) -> Choice:
    if choice := choosing.stated(survey, layouts):
        return choice
    names = choosing.stated_names(survey)
    geological = any(meaning.is_in(name) for name in names for meaning in (m.DIP, m.STRIKE, m.PLUNGE))
    if len(names) == 2 and (space.axial or geological):
        raise ValueError(f"{survey.table.path}: {listed(names)} could give lines or planes. {SAY_WHICH}")
    if len(names) == 3:
        return dict(zip(names, XYZ, strict=True))
    if m.LATITUDE.is_in(names[0]) or m.LONGITUDE.is_in(names[1]):
        names.reverse()
    if survey.settings.crs is None:
        survey.assume(f"{names[0].strip()} is a longitude and {names[1].strip()} a latitude")
    return dict(zip(names, LONLAT if survey.settings.crs is None else XY, strict=True))


def _refuse_both(survey: Survey, choice: Choice, space: Sphere) -> None:
    """Ask, where a table holds two kinds of direction or a slope that was passed over."""
    layout = tuple(choice.values())
    others = choosing.recognised(survey, LINES) if layout in PLANES and not survey.model.frame else {}
    if others:
        raise ValueError(
            f"{survey.table.path} has both planes ({listed(list(choice))}) and lines ({listed(list(others))}). "
            "Choose with --columns"
        )
    slopes = [name for meaning in (m.DIP, m.PLUNGE, m.INCLINATION) for name in choosing.candidates(survey, meaning)]
    if space.axial and slopes and layout not in PLANES + LINES:
        raise choosing.unclear(survey, choosing.usual([*PLANES, LINES[0]]), SAY_WHICH)


class OnSphere(Locator[Sphere]):
    """Unit vectors, turned to the frame of the model if there is one."""

    def __init__(self, survey: Survey, space: Sphere) -> None:
        super().__init__(survey, space)
        self.radius = EARTH_RADIUS
        self.rotation: Array | None = None

    def turn_to(self, survey: Survey, target: Frame | None) -> None:
        self.rotation = rotation_between(FRAMES.get(self.frame), target)
        if target is not None and self.rotation is not None:
            survey.assume(f"the {self.frame} places are converted to the model's {target.name} frame (J2000)")
            self.frame = target.name

    def placed(self, points: Array, tally: Tally) -> Array:
        return self.space.check(points if self.rotation is None else points @ self.rotation)


class Cartesian(OnSphere):
    def __init__(self, survey: Survey, space: Sphere, choice: Choice) -> None:
        super().__init__(survey, space)
        decimal = survey.decimal(list(choice))
        self.columns = [Column.of(survey, name, meaning, decimal) for name, meaning in choice.items()]
        self.frame = frames.AXES.name if space.axial and not survey.model.frame else ""
        if self.frame:
            survey.assume("x is east, y north and z up")

    def points(self, rows: Rows) -> Array:
        return rows.numbers(self.columns)


class Mapped(OnSphere):
    """Places in a CRS."""

    def __init__(self, survey: Survey, space: Sphere, found: Choice | Geometry) -> None:
        super().__init__(survey, space)
        self.takes = {"crs"}
        self.frame = frames.GEOGRAPHIC.name
        self.geometry = found if isinstance(found, Geometry) else None
        given = survey.settings.crs
        if isinstance(found, Geometry):
            self.consulted = [found.name]
            self.source = self._geometrys_crs(survey, found) if given is None else crs_of(given)
        else:
            self.source = crs_of(survey.model.crs if given is None else given)
            self._read_columns(survey, found)
        self.crs = self.source.to_wkt()
        self.radius = radius(self.source)
        if survey.model.crs and not np.isclose(self.radius, radius(survey.model.crs), rtol=SAME_BODY):
            raise ValueError(f"the points' CRS ({self.source.name}) is on another body than the model's")

    def _read_columns(self, survey: Survey, found: Choice) -> None:
        if self.source.is_geographic:
            self.takes.add("angles")
            self.columns = angle_columns(survey, dict(zip(found, LONLAT, strict=True)))
        else:
            decimal = survey.decimal(list(found))
            self.columns = [Column.of(survey, name, axis, decimal) for name, axis in zip(found, XY, strict=True)]

    @staticmethod
    def _geometrys_crs(survey: Survey, geometry: Geometry) -> "CRS":
        if geometry.crs:
            return geometry.crs
        if survey.table.spatial:
            raise ValueError(f"{survey.table.path} has no CRS. Give it with --crs")
        survey.assume(f"{geometry.name.strip()} holds longitudes and latitudes (see --crs)")
        return crs_of("EPSG:4326")

    def points(self, rows: Rows) -> Array:
        xy = self.geometry.coordinates(rows) if self.geometry else rows.numbers(self.columns)
        return frames.GEOGRAPHIC.vectors(*to_lonlat(xy, self.source).T)


class TwoAngles(OnSphere):
    """A longitude and a latitude, in any frame."""

    def __init__(self, survey: Survey, space: Sphere, choice: Choice, frame: Frame | None) -> None:
        super().__init__(survey, space)
        self.takes = {"angles"}
        self.columns = angle_columns(survey, choice)
        self.frame = frame.name if frame else ""
        if frame and not all(meaning.is_name(name) and len(name) > 1 for name, meaning in choice.items()):
            survey.assume(f"{listed(list(choice))} are {frame.name} coordinates")

    def points(self, rows: Rows) -> Array:
        return frames.GEOGRAPHIC.vectors(*rows.numbers(self.columns).T)


class Lines(OnSphere):
    """A trend and a plunge. Letters after the plunge, as in 30SW, say which end is the lower."""

    def __init__(self, survey: Survey, space: Sphere, choice: Choice) -> None:
        super().__init__(survey, space)
        self.takes = {"angles"}
        self.columns = angle_columns(survey, choice)
        self.frame = (frames.LINES if space.axial else frames.DIRECTIONS).name
        trend, plunge = (name.strip() for name in choice)
        survey.assume(f"{trend} is clockwise from north, and {plunge} is below the horizontal")

    def points(self, rows: Rows) -> Array:
        trend, plunge = rows.numbers(self.columns).T
        return frames.LINES.vectors(_toward(trend, _sides(rows, self.columns[1].name), plunge), plunge)


class Planes(OnSphere):
    """A dip, with its direction or a strike. A strike follows the right-hand rule, unless letters give the side."""

    def __init__(self, survey: Survey, space: Sphere, choice: Choice) -> None:
        super().__init__(survey, space)
        if not space.axial:
            raise ValueError(
                f"{survey.table.path}: {listed(list(choice))} give planes, whose poles have no sign. Use --on axes"
            )
        bearing, dip = choice
        strikes = [] if survey.settings.listed else choosing.candidates(survey, m.STRIKE)
        lettered = [name for name in survey.free if _is_lettered(survey, name)]
        if bearing in lettered and len(strikes) == 1:  # the letters only give the side
            bearing = strikes[0]
            choice = {bearing: m.STRIKE, dip: m.DIP}
        self.takes = {"angles"}
        self.columns = angle_columns(survey, choice)
        self.frame = frames.PLANES.name
        self.offset = 90 if choice[bearing] is m.STRIKE else 0
        self.consulted = lettered[:1] if self.offset else []
        survey.assume("each plane stands for its pole")
        if self.offset and (self.consulted or any(spellings.side(cell) >= 0 for cell in survey.cells(dip))):
            survey.assume("planes dip to the side that their letters give, or else to the right of their strike")
        elif self.offset:
            if any(spellings.QUADRANT.fullmatch(cell.lower()) for cell in survey.cells(bearing)):
                raise ValueError(
                    f"{survey.table.path}: strikes such as N30E do not say to which side a plane dips. "
                    "Add letters to the dips, as in 45SE, or in a column dip_direction"
                )
            survey.assume(f"{bearing.strip()} follows the right-hand rule")

    def points(self, rows: Rows) -> Array:
        bearing, dip = rows.numbers(self.columns).T
        sides = _sides(rows, self.columns[1].name)
        for name in self.consulted:
            sides = np.where(np.isnan(sides), text_of(rows.cells(name)).map(spellings.compass_point), sides)
        return frames.PLANES.vectors(_toward(bearing + self.offset, sides.astype(float), dip), dip)


def _is_lettered(survey: Survey, name: str) -> bool:
    """Whether a column gives the side to which planes dip."""
    if not m.DIP_DIRECTION.is_name(name) and SIDE_WORDS.isdisjoint(m.words_of(name)):
        return False
    cells = survey.cells(name)
    return bool(cells) and all(spellings.compass_point(cell) >= 0 for cell in cells)


def _sides(rows: Rows, name: str) -> Array:
    """The direction of the letters in each cell, or NaN."""
    text = text_of(rows.cells(name))
    lettered = text.str.contains("[A-Za-z]$").to_numpy(bool)
    sides = np.full(len(text), np.nan)
    sides[lettered] = [spellings.side(cell) for cell in text[lettered]]
    return sides


def _toward(bearing: Array, sides: Array, slope: Array) -> Array:
    """Each bearing or its opposite, whichever lies nearer to its side, if it has one."""
    agreement = np.cos(np.radians(bearing - sides))
    across = (np.abs(agreement) < np.sin(np.radians(ALONG_STRIKE))) & (slope % 90 != 0)
    reject(across, "the letters point across the slope, so they do not give its side")
    return np.where(agreement < 0, bearing + 180, bearing)
