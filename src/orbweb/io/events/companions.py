"""Columns that hold the rest of another's value: its minutes, its seconds, or its hemisphere."""

from dataclasses import replace

from orbweb.io.events.meanings import LATITUDE, LONGITUDE, TIME, words_of
from orbweb.io.events.rows import Column
from orbweb.io.events.survey import Survey, listed

WHOLES = frozenset(["deg", "degs", "degree", "degrees", "d", "hour", "hours", "hr", "hh"])
PARTS = (("min", "mins", "minute", "minutes", "m", "mm", "mn"), ("sec", "secs", "second", "seconds", "s", "ss"))
HEMISPHERES = {LATITUDE: ("n", "s"), LONGITUDE: ("e", "w")}
SIDE_WORDS = frozenset(["ns", "ew", "hem", "hemi", "hemisphere"])


def with_companions(survey: Survey, column: Column) -> Column:
    """lat_deg takes lat_min and lat_sec, hour takes minute, and a latitude takes a column of N and S."""
    parts = _parts(survey, column)
    hemisphere = _hemisphere(survey, column)
    found = replace(column, parts=parts, hemisphere=hemisphere)
    if found.companions:
        survey.assume(f"{column.name.strip()} is completed by {listed(found.companions)}")
    return found


def _parts(survey: Survey, column: Column) -> tuple[str, ...]:
    *stem, last = words_of(column.name) or [""]
    values = survey.numbers(column.name)
    if last not in WHOLES or not len(values) or (values % 1).any() or column.unit:
        return ()
    if any(words_of(name) == [*stem, "max"] for name in survey.free):  # then min is a minimum
        return ()
    parts = []
    for endings in PARTS:
        names = [name for name in survey.free if any(words_of(name) == [*stem, ending] for ending in endings)]
        if column.meaning is TIME:  # beside hh, mm is the minute and MM the month
            names = [name for name in names if name.strip() != "MM"]
        if len(names) != 1 or not survey.suits(names[0], LATITUDE):
            break
        parts.append(names[0])
    return tuple(parts)


def _hemisphere(survey: Survey, column: Column) -> str | None:
    if column.meaning not in HEMISPHERES:
        return None
    marks = SIDE_WORDS | set(column.meaning.words.split())
    for name in survey.free:
        words = words_of(name)
        if not marks.isdisjoint([*words, "".join(words)]):
            letters = {cell.lower() for cell in survey.cells(name)}
            if letters and letters <= set(HEMISPHERES[column.meaning]):
                return name
    return None
