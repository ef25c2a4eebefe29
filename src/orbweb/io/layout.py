"""Where a table's header is, what separates its cells, and how its names are spelled."""

import csv
import re
from collections.abc import Collection
from statistics import mode

NUMBER = re.compile(r"[-+−]?[\d.,' \xa0\u202f]*\d[.,]?(?:[eE][-+]?\d+)?\s*°?")
UNITS = r"(deg|degs|degrees?|dd|rad|radians?|m|km|ft)"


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


def find_header(
    rows: list[list[str]], known: Collection[str], headless: bool, comments: list[bool]
) -> tuple[int, list[str]]:
    """How many rows come before the data, and the columns' names, which are 1, 2, … if there is no header.

    `known` are names that mark the header. If `headless`, a first row of other words may be data.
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
    if marked:
        header = max(marked, key=lambda i: (not comments[i], sum(plain(cell) in known for cell in rows[i]), -i))
    elif any(map(is_number, rows[full[0]])) or headless and first_number is None:
        return full[0], [str(i + 1) for i in range(max(map(len, rows[full[0] :][:3])))]
    else:
        header = full[0] if usual == 1 or first_number is None else max(i for i in full if i < first_number)
    names: list[str] = []
    for place, name in enumerate(rows[header]):
        name = name or f"unnamed {place + 1}"
        names.append(name + " " * sum(other.rstrip() == name for other in names))  # twins stay apart
    return header + 1, names
