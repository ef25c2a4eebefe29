"""Which columns go round, in what unit, and with what period."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orbweb.arrays import Array
from orbweb.io.events import choosing, units
from orbweb.io.events.meanings import ANGLE, DIRECTION, LONGITUDE, RIGHT_ASCENSION, TIME, Meaning, bare_name
from orbweb.io.events.survey import Survey, listed
from orbweb.io.events.units import PACKED, TURNS
from orbweb.spaces.flat.spaces import Circle, Torus

RADIANS = 2 * np.pi
MOST_RADIANS = 6.3  # a whole turn, rounded up
# The periods that show a space's unit, and a whole turn in that unit.
ANGLE_PERIODS = {360: 360, 180: 360, RADIANS: RADIANS, np.pi: RADIANS, 24: 24, 400: 400}
DAY_PERIODS = {24: 24, 12: 24, 1: 1, RADIANS: RADIANS, 360: 360, 1440: 1440, 86_400: 86_400}
ONE_AXIS = [(DIRECTION,), (ANGLE,), (TIME,)]
TENS_OF_DEGREES = 36  # directions that stay under this could be hours, points of the compass, or tens of degrees
ENOUGH = 20  # values from which a habit of writing can be told


@dataclass(frozen=True)
class Axis:
    """A column that goes round. `unit` is "" where nothing but the period can say what its numbers are."""

    name: str
    meaning: Meaning
    unit: str
    values: Array

    @property
    def label(self) -> str:
        return self.name.strip()

    @property
    def plausible(self) -> Array:
        """The values that look like no code."""
        return self.values[~np.isin(self.values, units.CODES) | (np.abs(self.values) < 360) & (self.meaning != TIME)]


def periodic_space(survey: Survey, periods: Sequence[float], width: int | None) -> Torus:
    """A circle if `width` is 1, and otherwise a torus. Periods that are not given are found from the columns."""
    names = locating(survey, width, list(periods) == [24])
    if len(periods) not in (0, 1, len(names)):
        raise ValueError(f"--period has {len(periods)} values for the columns {listed(names)}")
    given = np.resize(periods, len(names)).tolist() if periods else [None] * len(names)
    axes = [axis_of(survey, name, names, period) for name, period in zip(names, given, strict=True)]
    found = [period or _period(survey, axis) for axis, period in zip(axes, given, strict=True)]
    starts = []
    for axis, period in zip(axes, found, strict=True):
        signed = (axis.values[~np.isin(axis.values, codes_of(axis, period))] < 0).any()
        starts.append(-period / 2 if signed else 0)
    return Circle(found[0], starts[0]) if width == 1 else Torus(found, starts)


def locating(survey: Survey, width: int | None, daily: bool) -> list[str]:
    if names := choosing.remembered_names(survey):
        return names
    if survey.settings.listed:
        return (width == 1 and list(choosing.stated(survey, ONE_AXIS) or ())) or choosing.stated_axes(survey, width)
    if len(survey.model.columns) > 1:
        raise choosing.unclear(survey, f"{listed(survey.model.columns)}, on which the model was fitted")
    if width == 1 and (name := _named(survey, daily)):
        return [name]
    names = choosing.measurements(survey, lambda name: _is_clock(survey, name) or survey.is_spelled(name, DIRECTION))
    names = [name for name in names if units.in_header(survey, name, units.ANGLE_UNITS)] or names
    if daily and width == 1:
        names = [name for name in names if _is_clock(survey, name)] or names
    if not names or width not in (None, len(names)):
        raise choosing.unclear(survey, "direction or time" if width == 1 else "columns of angles")
    return names


def _named(survey: Survey, daily: bool) -> str | None:
    """The one column whose name says that it is a direction or a time."""
    timed = daily or survey.model.meanings == (TIME.key,)
    for meaning in (TIME, DIRECTION, ANGLE) if timed else (DIRECTION, ANGLE, TIME):
        names = choosing.candidates(survey, meaning)
        names = [name for name in names if survey.suits(name, meaning)] or names
        if len(names) > 1:
            raise ValueError(f"{survey.table.path}: any of {listed(names)} could be meant. Choose with --columns")
        if names:
            return names[0]
    return None


def _is_clock(survey: Survey, name: str) -> bool:
    """Whether a column holds times of day. A date written with a time of midnight is none."""
    cells = survey.cells(name)
    dates = all(len(cell) > len("12:00:00 AM") and TIME.spelled(cell) == 0 for cell in cells)
    return survey.is_spelled(name, TIME) and not dates


def axis_of(survey: Survey, name: str, beside: list[str], period: float | None) -> Axis:
    values = survey.numbers(name, beside)
    stated = choosing.stated(survey, ONE_AXIS) if len(beside) == 1 else None
    fitted = dict(zip(survey.model.columns, survey.model.meanings, strict=False)).get(name.strip())
    known = (DIRECTION, ANGLE, TIME, LONGITUDE, RIGHT_ASCENSION)
    meaning = (stated or {}).get(name) or next((m for m in known if m.key == fitted or m.is_in(name)), None)
    padded = any(re.fullmatch(r"0\d{3}(\d\d)?", cell) for cell in survey.cells(name))
    angular = units.of_angle(survey, name) not in ("", "hours")
    if meaning is None:
        timed = not angular and (survey.is_spelled(name, TIME) or padded or period == 24)
        meaning = TIME if timed else ANGLE
    if meaning is TIME and not angular:
        axis = Axis(name, TIME, "", values)
        return replace(axis, unit=_time_unit(survey, axis, padded, period))
    unit = units.of_angle(survey, name) or ("degrees" if survey.is_spelled(name, meaning) else "")
    return Axis(name, ANGLE if meaning is TIME else meaning, unit, values)


def _time_unit(survey: Survey, axis: Axis, padded: bool, period: float | None) -> str:
    if survey.is_spelled(axis.name, TIME) and not (padded or axis.plausible.max(initial=0) > 24):
        if not _is_clock(survey, axis.name) and len(survey.cells(axis.name)) >= ENOUGH:
            raise ValueError(f"{survey.table.path}: column {axis.label!r} holds dates with no time of day")
        return "hours"
    stated = survey.settings.angles or units.in_header(survey, axis.name, units.TIME_UNITS)
    if unit := (not padded and stated) or units.in_model(survey, axis.name):
        return unit
    if period not in (None, 24) and not padded:
        return ""
    values = axis.plausible
    largest = values.max(initial=0)
    whole = bool((values % 1 == 0).all())
    if whole and (padded or largest >= 100):
        longest = max(map(len, survey.cells(axis.name)))
        unit = "hhmmss" if largest > 9999 or padded and longest == len("hhmmss") else "hhmm"
        if np.isnan(units.unpacked(values, unit)).mean() <= units.STRAYS or padded:
            survey.assume(f"{axis.label} is written as {unit}")
            return unit
    fractions = np.unique(np.round(values % 1 * 100, 6))
    if len(fractions) >= ENOUGH and (fractions % 1 == 0).all() and 50 <= fractions.max() < 60 and 1 < largest <= 24:
        survey.assume(f"{axis.label} is written as hh.mm, since no value has more than 59 after the point")
        return "hh.mm"
    hourly = bare_name(axis.name) in ("hour", "hours", "hh", "hr", "heure", "hora")
    days = 0 < largest <= 1 and not whole and (period is None or len(values) >= ENOUGH)
    if not hourly and (days or largest >= 100 or period is None and largest > 24):
        raise ValueError(
            f"{survey.table.path}: column {axis.label!r} reaches {largest:g}, so it is hardly the hour of the day. "
            "Give --period 1 for fractions of a day, 1440 for minutes or 86400 for seconds, or --angles hours"
        )
    if period is None and not hourly and largest <= MOST_RADIANS:
        return ""
    survey.assume(f"{axis.label} is in hours")
    return "hours"


def _period(survey: Survey, axis: Axis) -> float:
    if axis.unit:
        return 24 if axis.unit in PACKED else 360 if "degrees" in axis.unit else TURNS[axis.unit]
    largest = np.abs(axis.plausible).max(initial=0)
    if largest <= MOST_RADIANS:
        survey.assume(f"{axis.label} is in radians (see --period)")
        return RADIANS
    if axis.meaning in (DIRECTION, LONGITUDE, RIGHT_ASCENSION) and TENS_OF_DEGREES < largest <= 360:
        survey.assume(f"{axis.label} is in degrees (see --period)")
        return 360
    raise ValueError(
        f"column {axis.label!r} reaches {largest:g}, so it is hardly in radians. "
        "Give --period 360 for degrees, --period 24 for hours, or --period 2pi"
    )


def codes_of(axis: Axis, period: float) -> tuple[float, ...]:
    """The usual codes that cannot be values of this column."""
    if axis.unit in PACKED:
        return tuple(code for code in units.CODES if np.isnan(units.unpacked(code, axis.unit)))
    turn = TURNS[axis.unit] if axis.unit else turn_of(ANGLE_PERIODS, period) or period
    others = axis.plausible[~np.isin(axis.plausible, units.SMALL_CODES)]
    unsigned = len(others) >= ENOUGH and others.min() >= 0 and others.max() > 0.75 * turn
    return units.codes_beyond(axis.values, turn if axis.unit else max(turn, period)) + (
        units.SMALL_CODES if unsigned else ()
    )


def turn_of(periods: dict[float, float], period: float) -> float | None:
    return next((turn for known, turn in periods.items() if np.isclose(known, period, rtol=1e-3)), None)
