"""Columns of angles that together give a point of a sphere or a map."""

from dataclasses import replace

import numpy as np

from orbweb.io.events import meanings, spellings, units
from orbweb.io.events.choosing import Choice
from orbweb.io.events.companions import with_companions
from orbweb.io.events.meanings import Meaning
from orbweb.io.events.rows import Column
from orbweb.io.events.survey import Survey

SLOPES = (meanings.DIP, meanings.PLUNGE)
# A catalogue of some size that spans this many degrees of declination would not keep to 24° of right ascension.
WIDE_FIELD = 48
SOME_ROWS = 10


def angle_columns(survey: Survey, choice: Choice) -> list[Column]:
    """Columns that give degrees."""
    names = list(choice)
    decimal = survey.decimal(names)
    found = {name: _unit(survey, name, meaning) for name, meaning in choice.items()}
    if survey.settings.angles == "hours" and meanings.RIGHT_ASCENSION not in choice.values():
        raise ValueError("--angles hours goes with right ascensions or a circle")
    if "radians" in found.values():
        found = {name: unit or "radians" for name, unit in found.items()}
    small = all(np.abs(survey.numbers(name, names)).max(initial=0) <= 2 * np.pi for name in names)
    columns = []
    for name, meaning in choice.items():
        values = survey.numbers(name, names)
        if meaning is meanings.RIGHT_ASCENSION:
            meaning = _right_ascension(survey, names, found[name])
        elif not found[name] and len(values) and small:
            survey.assume(f"{name.strip()} is in degrees, though its values are small (see --angles)")
        codes = units.codes_beyond(values, 90 if meaning in SLOPES else 360)
        unit = "" if found[name] == "degrees" else found[name]
        columns.append(with_companions(survey, Column.of(survey, name, meaning, decimal, codes, unit)))
    return columns


def _unit(survey: Survey, name: str, meaning: Meaning) -> str:
    unit = units.of_angle(survey, name)
    return "degrees" if unit == "hours" and meaning is not meanings.RIGHT_ASCENSION else unit


def _right_ascension(survey: Survey, names: list[str], unit: str) -> Meaning:
    """Sexagesimal values are hours and decimal ones degrees, unless something shows otherwise."""
    name = names[0].strip()
    in_degrees = replace(meanings.RIGHT_ASCENSION, spelled=spellings.degrees)
    if survey.is_spelled(names[0], in_degrees):
        beyond = np.mean(
            [spellings.degrees(cell) > 24 for cell in survey.cells(names[0]) if "h" not in cell] or [False]
        )
        if unit == "degrees" or not unit and beyond > units.STRAYS:
            survey.assume(f"{name} is in degrees, minutes and seconds")
            return in_degrees
        survey.assume(f"{name} is in hours, minutes and seconds")
    elif not unit and survey.numbers(names[0], names).max(initial=0) <= 24:
        declinations = survey.numbers(names[1], names)
        if len(declinations) >= SOME_ROWS and np.ptp(declinations) > WIDE_FIELD:
            raise ValueError(
                f"{survey.table.path}: column {name!r} stays under 24, so it could be in hours or in degrees. "
                "Say which with --angles hours or --angles degrees"
            )
        survey.assume(f"{name} is in degrees, though it stays under 24 (see --angles)")
    return meanings.RIGHT_ASCENSION
