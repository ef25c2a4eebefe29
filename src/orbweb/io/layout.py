"""Where a table's header is, what separates its cells, and how its names are spelled."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from statistics import mode

NUMBER = re.compile(r"[-+−]?[\d.,' \xa0\u202f]*\d[.,]?(?:[eE][-+]?\d+)?\s*°?")
UNITS = r"(deg|degs|degrees?|dd|rad|radians?|m|km|ft)"
HEAD = 300  # rows from which a layout is judged
# A cell in a row of units. Short symbols keep their case, as "M", "MM" and "S" are codes in data.
UNIT_CELL = re.compile(
    r"[(\[].*[)\]]|[°º%].*|[cmkµμun]?m|ft|s|h|hr|min|yr|kts?|k?g|[hk]Pa|mbar|mas|mag|UTC|GMT"
    r"|(?i:(decimal[ _])?deg(rees?)?([ _]?([tmcfnewk]|true|north|east|west))?|rad(ians?)?|arc(sec|min)|knots?|mph|kph"
    r"|(kilo)?met(er|re)s?|feet|hours?|minutes?|seconds?|days?|years?|counts?|percent"
    r"|(k?m|met(er|re)s?|w|g|kg|mg|mm|mas|deg)(/[a-z]+\^?[23²³]?| ?[a-z]+\^?-[123])"
    r"|[hd]+:m+(:s+)?|y+[-/]m+[-/]d+.*)"
)


@dataclass(frozen=True)
class Header:
    skip: int  # the rows before the data
    names: list[str]
    units: dict[str, str]


def plain(name: object) -> str:
    """A column's name without letter case, padding, punctuation or a trailing unit."""
    words = re.findall(r"[^\W_]+", str(name).lower())
    return "".join(words[:-1] if len(words) > 1 and re.fullmatch(UNITS, words[-1]) else words)


def is_number(cell: object) -> bool:
    return bool(NUMBER.fullmatch(str(cell).strip()))


def find_separator(lines: list[str]) -> str:
    """Ask the standard sniffer about the rows of the body, where titles cannot mislead it."""
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]  # a comma that is as regular as one of these is a decimal mark
    body = [re.sub(r'"[^"]*"', "q", line).replace("'", "") for line in lines[len(lines) // 2 : -1] or lines[-1:]]
    try:
        return sniffer.sniff("\n".join(body), "\t;|,").delimiter
    except csv.Error:
        marks = [mark for mark in "\t;|" if any(mark in line for line in body)]
        spaced = all(len(line.split()) > 1 for line in body) and not re.search("[,:]", "".join(body))
        return marks[0] if marks else " " if spaced and body else ","


def find_header(rows: list[list[str]], known: Collection[str], headless: bool, comments: list[bool]) -> Header:
    """Where the data starts, and the columns' names, which are 1, 2, … if there is no header.

    `known` are names that mark the header. If `headless`, a first row of other words may be data.
    `comments` marks the rows that began with #.
    """
    filled = [0 if comment else sum(map(bool, row)) for row, comment in zip(rows, comments, strict=True)]
    if not any(filled):
        raise ValueError("the file is empty")
    usual = mode([count for count in filled if count][::-1])
    full = [i for i, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2))]
    first_number = next((i for i in full[1:] if any(map(is_number, rows[i]))), None)
    last = full[0] + 1 if first_number is None else first_number
    marked = [
        i for i, row in enumerate(rows[: last + 3]) if sum(plain(cell) in known for cell in row) and len(row) >= usual
    ]
    marked = [i for i in marked if not any(map(is_number, rows[i]))]
    start = full[0]
    if marked:
        header = max(marked, key=lambda i: (not comments[i], sum(plain(cell) in known for cell in rows[i]), -i))
    elif any(map(is_number, rows[start])) or headless and first_number is None:
        width = max(map(len, rows[start:][:3]))
        while start and _is_numbered_row(rows[start - 1], width):
            start -= 1
        if not (start > 1 and comments[start - 2] and len(rows[start - 2]) == width and _is_units(rows, start - 1)):
            return Header(start, [str(i + 1) for i in range(width)], {})
        header = start - 2
    else:
        header = start if usual == 1 or first_number is None else max(i for i in full if i < first_number)
        while header > start and (_is_units(rows, header) or _is_rule(rows[header])):
            header -= 1
    return _header_at(rows, header)


def _header_at(rows: list[list[str]], header: int) -> Header:
    names: list[str] = []
    for place, name in enumerate(rows[header]):
        name = name or f"unnamed {place + 1}"
        names.append(name + " " * sum(other.rstrip() == name for other in names))  # twins stay apart
    skip = header + 1
    units = {}
    if skip < len(rows) and _is_units(rows, skip):
        units = {name: unit.strip("()[] ") for name, unit in zip(names, rows[skip], strict=False) if unit}
        skip += 1
    if skip < len(rows) and _is_rule(rows[skip]):
        skip += 1
    return Header(skip, names, units)


def _is_numbered_row(row: list[str], width: int) -> bool:
    """Whether a line that began with # is data with an id such as #101."""
    return len(row) == width > 1 and bool(re.fullmatch(r"\S*\d\S*", row[0])) and any(map(is_number, row[1:]))


def _is_rule(row: list[str]) -> bool:
    """Whether a row only underlines the header, or says with dashes that there are no units."""
    return bool(re.fullmatch("[-=–—]+", "".join(row)))


def _is_units(rows: list[list[str]], at: int) -> bool:
    """Whether a row holds no value, and units that stand over numbers."""
    row = rows[at]
    if any(re.match(r"[-+−]?\.?\d(?!/[a-z])", cell) for cell in row):
        return False
    units = [place for place, cell in enumerate(row) if UNIT_CELL.fullmatch(cell)]
    below = [other[place] for other in rows[at + 1 :] for place in units if place < len(other)]
    return 3 * len(units) >= sum(map(bool, row)) and any(re.match(r"[-+−]?\.?\d", cell) for cell in below)
