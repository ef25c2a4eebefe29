"""How people write angles and times. Each function reads one cell, and gives NaN if it cannot."""

import re
from math import nan

PART = r"\d+(?:\.\d*)?"
MARKS = str.maketrans(
    {"−": "-", "–": "-", "º": "°", "˚": "°", "′": "'", "’": "'", "´": "'", "″": '"', "”": '"', ",": ".", "\xa0": " "}
)
SEXAGESIMAL = re.compile(
    rf"""(?P<sign>[-+]?)\s*(?P<whole>{PART})
    (?:(?:\s*(?P<mark>°|deg(?:rees?)?|d|h|:)\s*|\s+)
        (?:(?P<minutes>{PART})
            (?:(?:\s*['m:]\s*|\s+)(?:(?P<seconds>{PART})\s*(?:"|''|s)?)?)?
        )?
    )?""",
    re.VERBOSE,
)
CLOCK = re.compile(
    r"""(?:^|[\sT])(?P<hour>\d{1,2})
    (?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?
        | \s?h\s?(?P<after_h>\d\d)?
        | (?:\.(?P<dotted>\d\d))?(?=\s*[ap]\.?m))
    \s*(?:(?P<half>[ap])\.?\s?m\.?)?
    \s*(?:z|h|hrs?|uhr|utc|gmt|[a-z]{1,3}[sd]?t)?\s*(?:[-+]\d\d(?::?\d\d)?)?$""",
    re.VERBOSE | re.IGNORECASE,
)
POINTS = ("n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw")
COMPASS = {point: 22.5 * place for place, point in enumerate(POINTS)}
QUADRANT = re.compile(r"([ns])\s*(\d.*?)\s*([ew])")
SIDE = re.compile(r"(.*[\d°])[\s,/]*([a-z][a-z\s-]*)")


def _tidy(cell: str) -> str:
    return cell.translate(MARKS).strip().lower()


def _parts(cell: str) -> tuple[float, str]:
    """The value of a sexagesimal cell, and the mark after its first part."""
    found = SEXAGESIMAL.fullmatch(_tidy(cell))
    if not found:
        return nan, ""
    parts = [part for part in found.group("whole", "minutes", "seconds") if part]
    if any("." in part for part in parts[:-1]) or any(float(part) > 60 for part in parts[1:]):
        return nan, ""
    size = sum(float(part) / 60**place for place, part in enumerate(parts))
    return (-size if found["sign"] == "-" else size), found["mark"] or ""


def degrees(cell: str) -> float:
    """45°30', 45:30:00, 45 30 00 or 45d30m."""
    value, mark = _parts(cell)
    return 15 * value if mark == "h" else value


def right_ascension(cell: str) -> float:
    """In degrees. 12:30:49 and 12h30m49s are hours, and 187°42' is not."""
    value, mark = _parts(cell)
    if mark == "°" or mark.startswith("d"):
        return value
    return 15 * value if 0 <= value <= 24 else nan


def _with_hemisphere(cell: str, positive: str, negative: str) -> float:
    text = _tidy(cell)
    if re.search(r"m\s*[\d.]+s$", text):  # that s is for seconds
        text = text[:-1]
    found = re.fullmatch(rf"({positive}|{negative})?\s*(.*?)\s*({positive}|{negative})?", text)
    if not found or found[1] and found[3]:
        return nan
    side = found[1] or found[3]
    value = degrees(re.sub(r"(?<=\d)-(?=\d)", " ", found[2]) if side else found[2])  # as in 45-30-00N
    if side and re.fullmatch(negative, side):
        return -abs(value)
    return nan if side and value < 0 else value


def latitude(cell: str) -> float:
    """Degrees, perhaps with N or S before or after them."""
    return _with_hemisphere(cell, "n(?:orth)?", "s(?:outh)?")


def longitude(cell: str) -> float:
    """Degrees, perhaps with E or W before or after them."""
    return _with_hemisphere(cell, "e(?:ast)?", "w(?:est)?")


def compass_point(cell: str) -> float:
    """NNE or north-northeast, in degrees."""
    letters = re.sub(r"(n)orth|(e)ast|(s)outh|(w)est|[\s-]", r"\1\2\3\4", _tidy(cell))
    return COMPASS.get(letters, nan)


def direction(cell: str) -> float:
    """Degrees clockwise from north, from an angle, a point of the compass, or a quadrant such as S30W."""
    text = _tidy(cell)
    if found := QUADRANT.fullmatch(text):
        turned = degrees(found[2]) * (1 if found[1] + found[3] in ("ne", "sw") else -1)
        return (COMPASS[found[1]] + turned) % 360 if abs(turned) <= 90 else nan
    return degrees(text.removeprefix("n").removesuffix("t")) if re.search(r"\d", text) else compass_point(text)


def slope(cell: str) -> float:
    """The degrees of a dip or a plunge, such as 27 or 27NE."""
    found = SIDE.fullmatch(_tidy(cell))
    return degrees(found[1] if found and compass_point(found[2]) >= 0 else cell)


def side(cell: str) -> float:
    """The direction of the letters in a dip such as 27NE."""
    found = SIDE.fullmatch(_tidy(cell))
    return compass_point(found[2]) if found else nan


def clock(cell: str) -> float:
    """Hours since midnight on the clock as it is written: 8:15, 8h15, 8.15 pm, or the end of a timestamp."""
    found = CLOCK.search(cell)
    if not found:
        return {"noon": 12.0, "midnight": 0.0}.get(cell.lower(), nan)
    hour = int(found["hour"])
    minute = int(found["minute"] or found["after_h"] or found["dotted"] or 0)
    second = float((found["second"] or "0").replace(",", "."))
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    hours = hour + minute / 60 + second / 3600
    return hours if hours <= 24 and minute < 60 and second <= 60 else nan


def nothing(cell: str) -> float:
    """For a column that only holds bare numbers."""
    return nan
