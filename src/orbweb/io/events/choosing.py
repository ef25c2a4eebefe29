"""Which columns locate an event, and what each of them means."""

import re
from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from orbweb.io.cells import bare_numbers, is_numeric
from orbweb.io.events.meanings import Meaning, X, bare_name, words_of
from orbweb.io.events.survey import Survey, listed

Layout = tuple[Meaning, ...]
Choice = dict[str, Meaning]  # each column's meaning, in the order of a layout

ID_WORDS = frozenset(
    """
    id ids fid oid gid uid objectid index idx key code zip zipcode postcode fips geoid row rowid unnamed serial
    seq sequence no nr
    """.split()  # noqa: SIM905
)
DATE_WORDS = frozenset(["date", "datetime", "timestamp", "unix", "epoch", "year", "yr", "yy", "yyyy", "month", "mo"])
SURE_WORDS = frozenset(["id", "unnamed", "timestamp", "unix", "date"])  # even of numbers that are not whole
# At the end of a name, these mark a date or a counter.
COUNTERS = frozenset(
    "day dd doy week n num number count case record obs station site sample subject".split()  # noqa: SIM905
)
RUN_TOGETHER = re.compile(r"id\d*$|(case|report|record|serial|row)(num|number|no)$")
NO_ID = re.compile(r"(ac|lip|hum|sol|flu|liqu|val|pa|rap|cov|hybr|gr|ro|aph|\b[abkm])id$")
UNIX_TIME = re.compile(r"1\d{9}(\d{3})?([.,]\d+)?")
DATE_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?|\d\d?\.\d\d?\.\d{4}")
DECORATED = re.compile(r"[-+(]?[$€£]?\s?\d[\d.,]*(?P<unit>\s?[%$€£]|\s[^\W\d]{1,4}(/\w)?|[mck]?m|k?g|)[-)]?")
LONGEST_MONTH = 31
SHORTEST_RUN = 5  # fewer consecutive whole numbers could well be measurements


def stated(survey: Survey, layouts: Sequence[Layout]) -> Choice | None:
    """The columns that the user named, with the meanings that were given or that their names show.

    Where the names show nothing, the result is empty. It is None if the user named no columns.
    """
    entries = survey.settings.listed
    if not entries:
        return None
    _check_width(entries, sorted({len(layout) for layout in layouts}))
    names = stated_names(survey)
    keys = [_split(survey, entry)[0] for entry in entries]
    for layout in layouts:
        if len(layout) != len(names):
            continue
        # Some grids call the northing x, so those axes stay in the order that the user gave.
        in_order = X in layout and not any(keys)
        for order in [range(len(names))] if in_order else permutations(range(len(names))):
            pairs = list(zip(layout, order, strict=True))
            if all(meaning.is_name(keys[i]) if keys[i] else meaning.is_in(names[i]) for meaning, i in pairs):
                return {names[i]: meaning for meaning, i in pairs}
    if any(keys):
        raise ValueError(f"--columns {','.join(entries)} gives no place on this space. It takes {usual(layouts)}")
    return {}


def stated_axes(survey: Survey, width: int | None) -> list[str]:
    """The columns that the user named, where each is simply the next axis."""
    entries = survey.settings.listed
    _check_width(entries, [width or len(entries)])
    if any(_split(survey, entry)[0] for entry in entries):
        raise ValueError("on this space, --columns takes only names, in the order of the axes")
    return stated_names(survey)


def _check_width(entries: list[str], widths: list[int]) -> None:
    if len(entries) not in widths:
        raise ValueError(f"--columns needs {' or '.join(map(str, widths))} names for this space, got {len(entries)}")


def stated_names(survey: Survey) -> list[str]:
    names = [survey.named(_split(survey, entry)[1]) for entry in survey.settings.listed]
    if len(set(names)) < len(names):
        raise ValueError(f"--columns names one column twice: {listed(names)}")
    return names


def _split(survey: Survey, entry: str) -> tuple[str, str]:
    """The meaning, if one is given, and the name in an entry of `columns`."""
    if "=" not in entry or entry.strip() in survey.table.columns:
        return "", entry
    key, _, name = entry.partition("=")
    return key, name


def remembered_names(survey: Survey) -> list[str]:
    """The columns on which the model was fitted, if the table has them all and the user named no others."""
    found = [survey.alike(name) for name in survey.model.columns]
    if survey.settings.listed or any(len(names) != 1 for names in found):
        return []
    return [names[0] for names in found]


def remembered(survey: Survey, layouts: Sequence[Layout]) -> Choice:
    names = remembered_names(survey)
    for layout in layouts if names else ():
        if tuple(meaning.key for meaning in layout) == survey.model.meanings:
            return dict(zip(names, layout, strict=True))
    return {}


def candidates(survey: Survey, meaning: Meaning) -> list[str]:
    """The columns with one of that meaning's names, or else with one of its words and cells that suit it."""
    exact = [name for name in survey.free if meaning.is_name(name) and not _is_day(survey, name)]
    loose = [name for name in survey.free if meaning.is_in(name) and not meaning.is_name(name)]
    return exact or [name for name in loose if survey.suits(name, meaning)]


def _is_day(survey: Survey, name: str) -> bool:
    """DD is a wind's direction in some services' files, and the day of the month in others'."""
    return bare_name(name) == "dd" and survey.numbers(name).max(initial=0) <= LONGEST_MONTH


def recognised(survey: Survey, layouts: Sequence[Layout]) -> Choice:
    """The first layout whose meanings the columns' names show. Empty if there is none."""
    for layout in layouts:
        found = [candidates(survey, meaning) for meaning in layout]
        if not all(found) or len({name for names in found for name in names}) < len(layout):
            continue
        if twins := next((names for names in found if len(names) > 1), None):
            raise ValueError(f"{survey.table.path}: any of {listed(twins)} could be meant. Choose with --columns")
        return {names[0]: meaning for names, meaning in zip(found, layout, strict=True)}
    return {}


def unnamed(survey: Survey, layout: Layout) -> Choice:
    """The columns of a table with no header, if they are just as many as the layout needs."""
    names = measurements(survey) if all(name.isdigit() for name in survey.table.columns) else []
    return dict(zip(names, layout, strict=True)) if len(names) == len(layout) else {}


def measurements(survey: Survey, also: Callable[[str], bool] | None = None) -> list[str]:
    """The columns of numbers, or of which `also` is true, that are not ids, dates or counters."""
    numeric = [name for name in survey.free if is_numeric(survey.table.head[name]) or _is_decorated(survey, name)]
    if empty := [name for name in survey.free if not survey.cells(name) and not name.startswith("unnamed")]:
        survey.assume(f"columns that start with no values are no coordinates: {listed(empty)} (see --columns)")
    counting = [name for name in numeric if _is_label(survey, name) or _is_run(survey, name) and len(numeric) > 1]
    if counting:
        survey.assume(f"ids, dates and counters are no coordinates: {listed(counting)} (see --columns)")
    return [name for name in survey.free if name not in counting and (name in numeric or also and also(name))]


def _is_decorated(survey: Survey, name: str) -> bool:
    """Whether a column holds numbers such as 39.1 mm or (5). To pass over it would lose an axis without a word."""
    cells = survey.cells(name)
    found = [match for cell in cells if (match := DECORATED.fullmatch(cell))]
    return 2 * len(found) > len(cells) and len({match["unit"] for match in found}) == 1


def _is_label(survey: Survey, name: str) -> bool:
    """Whether a column of numbers names or dates the rows."""
    cells = survey.cells(name)
    words = words_of(name) or [""]
    if not SURE_WORDS.isdisjoint(words) or all(DATE_DIGITS.fullmatch(cell) for cell in cells):
        return True
    if "time" in words and all(UNIX_TIME.fullmatch(cell) for cell in cells):
        return True
    if "per" in words or not all(re.fullmatch(r"-?\d+([.,]0+)?", cell) for cell in cells):
        return False
    if words[-1] in COUNTERS or "#" in name or not (ID_WORDS | DATE_WORDS).isdisjoint(words):
        return True
    return bool(RUN_TOGETHER.search(bare_name(name))) and not NO_ID.search(bare_name(name))


def _is_run(survey: Survey, name: str) -> bool:
    """Whether a column counts the rows, in any order."""
    values = bare_numbers(survey.table.head[name], ".")
    if len(values) < SHORTEST_RUN:
        return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return float(values[0]).is_integer() and bool((np.diff(np.sort(values)) == 1).all())


def usual(layouts: Sequence[Layout]) -> str:
    return " or ".join(",".join(meaning.key for meaning in layout) for layout in layouts)


class Unclear(ValueError):
    """No columns are seen to locate the events."""


def unclear(survey: Survey, expected: str, advice: str = "Name them with --columns") -> ValueError:
    if not len(survey.table.head):
        return ValueError(f"{survey.table.path} has no events")
    return Unclear(
        f"{survey.table.path}: cannot tell which columns locate the events. Expected {expected}, but it has "
        f"{listed(survey.table.columns)}. {advice}"
    )
