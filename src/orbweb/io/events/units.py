"""The units in which angles and times are written, and the numbers that stand for no value."""

import re

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.io.events.meanings import words_of
from orbweb.io.events.survey import Survey

TURNS = {
    "degrees": 360.0,
    "radians": 2 * np.pi,
    "grads": 400.0,
    "tens of degrees": 36.0,
    "hours": 24.0,
    "minutes": 1440.0,
    "seconds": 86_400.0,
}
ANGLE_UNITS = {
    "degrees": r"deg(s|t|n|rees?)?|dd|dms",
    "radians": r"rad(s|ians?)?",
    "grads": r"grads|gons?",
    "hours": r"h|hrs?|hours?",
}
TIME_UNITS = {"hours": r"h|hrs?|hours?", "minutes": r"mins?|minutes?", "seconds": r"s|secs?|seconds?"}
# Times of day written as one number, and the place value of the hour in each.
PACKED = {"hh.mm": 1, "hhmm": 100, "hhmmss": 10_000}
STRAYS = 0.02  # the share of values that may break a rule, as slips do, before we doubt the rule


def _codes() -> Array:
    """Runs of 7, 8 or 9, as in 888 and -999.9, the weather services' 990 to 998, and the ends of binary types."""
    runs = [f"{digit * whole}.{digit * part}" for digit in "789" for whole in range(2, 8) for part in range(7)]
    sizes = np.array([*map(float, runs), *range(990, 999), 32_767, 32_768, 65_535, 1e20, 1e30])
    sizes = np.union1d(sizes, sizes.astype(np.float32))
    return np.concatenate([sizes, -sizes])


CODES = _codes()
SMALL_CODES = (-1.0, -9.0, -9.9, -99.0, -99.9, -99.99)  # codes only where no other value is negative
NINES = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99_999.0, -999_999.0)


def codes_beyond(values: Array, limit: float) -> tuple[float, ...]:
    """The usual codes past a limit, provided that the other values keep within it."""
    others = values[~np.isin(values, CODES)]
    if np.sum(np.abs(others) > limit) > STRAYS * len(others):
        return ()
    return tuple(CODES[np.abs(CODES) > limit].tolist())


def codes_far_below(values: Array) -> tuple[float, ...]:
    """For a column with no natural range: codes such as -9999 that are ten times further down than any other value."""
    others = values[~np.isin(values, NINES)]
    return tuple(code for code in NINES if len(others) and others.min() > code / 10)


def in_header(survey: Survey, name: str, units: dict[str, str]) -> str:
    """The unit that a column's name or a row of units gives, or ""."""
    written = survey.table.units.get(name, "")
    if "degrees" in units and re.search(r"\b(10'?s|tens)[ _](of )?deg", f"{name} {written}".lower()):
        return "tens of degrees"
    if "°" in name + written and "degrees" in units:
        return "degrees"
    words = [*words_of(name)[1:], *words_of(written), written.lower()]
    found = [unit for unit, pattern in units.items() if any(re.fullmatch(pattern, word) for word in words)]
    return found[0] if len(found) == 1 else ""


def in_model(survey: Survey, name: str) -> str:
    """The unit that a column of this name had when the model was fitted, or ""."""
    unit = dict(zip(survey.model.columns, survey.model.units, strict=False)).get(name.strip(), "")
    if unit:
        survey.assume(f"{name.strip()} is in {unit}, as when the model was fitted")
    return unit


def of_angle(survey: Survey, name: str) -> str:
    """The unit of a column of angles according to the user, the file or the model, or ""."""
    marked = "degrees" if any("°" in cell for cell in survey.cells(name)) else ""
    return survey.settings.angles or in_header(survey, name, ANGLE_UNITS) or marked or in_model(survey, name)


def unpacked(values: Array, unit: str) -> Array:
    """Hours from numbers such as 0815, or NaN where they are no time of day."""
    digits = np.round(values * PACKED["hhmmss"] / PACKED[unit], 6)
    hour, rest = np.divmod(digits, 10_000)
    minute, second = np.divmod(rest, 100)
    hours = hour + minute / 60 + second / 3600
    return np.where((hours >= 0) & (hours <= 24) & (minute < 60) & (second < 60), hours, np.nan)


def converted(values: Array, unit: str, turn: float) -> Array:
    """Bare numbers of some unit, in that of which `turn` make a whole turn."""
    if unit not in PACKED:
        return values * (turn / TURNS[unit]) if unit else values
    hours = unpacked(values, unit)
    reject(np.isnan(hours) & ~np.isnan(values), f"times must be written as {unit}", values, "See --missing for codes")
    return hours * (turn / 24)
