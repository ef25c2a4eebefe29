"""The order in which people expect categories."""

import re
from collections.abc import Hashable, Iterable
from numbers import Real

CYCLES = [
    "monday tuesday wednesday thursday friday saturday sunday",
    "january february march april may june july august september october november december",
    "spring summer autumn fall winter",
]
NUMBER = re.compile(r"((?:^-)?\d+(?:\.\d+)?)")
SHORTEST = 3  # letters, to which the name of a day or a month may be cut


def naturally[Label: Hashable](labels: Iterable[Label]) -> list[Label]:
    """Days, months and seasons in turn, numbers by value ("zone 2" before "zone 10"), and an empty label last.

    Examples:
        >>> naturally(["10-19", "5-9", "", "0-4"])
        ['0-4', '5-9', '10-19', '']
        >>> naturally(["Wed", "Sat", "Mon"])
        ['Mon', 'Wed', 'Sat']
    """
    texts = {label: "" if label is None else str(label).strip().casefold() for label in labels}
    empty = [label for label, text in texts.items() if not text]
    named = {label: text for label, text in texts.items() if text}
    if all(isinstance(label, Real) for label in named):
        return [*sorted(named), *empty]  # type: ignore[type-var]
    for cycle in CYCLES:
        places = {label: _place(text, cycle.split()) for label, text in named.items()}
        if min(places.values()) >= 0:
            return [*sorted(named, key=places.__getitem__), *empty]
    return [*sorted(named, key=lambda label: _pieces(named[label])), *empty]


def _place(text: str, cycle: list[str]) -> int:
    stem = text.rstrip(".")
    return next((place for place, name in enumerate(cycle) if len(stem) >= SHORTEST and name.startswith(stem)), -1)


def _pieces(text: str) -> list[float | str]:
    """Text and numbers in turn, always from a text, so that any two lists can be compared."""
    return [float(piece) if place % 2 else piece for place, piece in enumerate(NUMBER.split(text))]
