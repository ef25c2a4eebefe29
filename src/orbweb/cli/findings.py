"""What a command found, and how it is told to people and to scripts."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from orbweb.answers.result import Result
from orbweb.errors import plural

type Tables = dict[str | None, pd.DataFrame]
SHOWN = 5  # hotspots in a summary
WIDEST = 32  # characters in a cell of one
NUMBERS = ("rank", "observed", "expected", "ratio", "p_value")
WHEREABOUTS = ("start", "end", "kind", "lon", "lat", "x", "y")
NAMES = r"(?i)name|street|road|^rue|^nom|^ref$|stra(ss|ß)e|calle|toponym|district|county"


@dataclass
class Findings:
    """Each dict is keyed by the values of --by, or by None for the one result of a command that has no others.

    Attributes:
        calms: On a wind rose, the share of the readings that were left out as calm.
    """

    results: dict[str | None, Result]
    hotspots: Tables = field(default_factory=dict)
    contours: Tables = field(default_factory=dict)
    calms: dict[str | None, float] = field(default_factory=dict)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows without their geometry, as JSON holds them."""
    plain = pd.DataFrame(table.drop(columns="geometry", errors="ignore"))
    return json.loads(plain.to_json(orient="records", date_format="iso", double_precision=15, default_handler=str))


def _cell(name: str, value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d %H:%M")
    if not isinstance(value, float):
        text = " ".join(str(value).split()) if value is not None else ""
        return text if len(text) <= WIDEST else text[: WIDEST - 3] + "..."
    if np.isnan(value):
        return ""
    if name in ("lon", "lat", "x", "y"):
        return f"{value:.8g}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"


def tabulated(table: pd.DataFrame) -> list[str]:
    """Indented lines, with numbers to the right of their columns and text to the left."""
    columns = []
    for name in table.columns:
        cells = [str(name), *(_cell(name, value) for value in table[name].tolist())]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if table[name].dtype.kind in "iuf" else cell.ljust(width) for cell in cells])
    return [f"    {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True)]


def hotspot_lines(table: pd.DataFrame, level: float, label: str = "") -> list[str]:
    of = f" of {label}" if label else ""
    if not len(table):
        return [f"  hotspots   none{of} at level {level:g}: chance explains the clusters that there are"]
    first = f"; the first {SHOWN}" if len(table) > SHOWN else ""
    names = table.columns[table.columns.astype(str).str.count(NAMES) > 0][:1].tolist()
    where = [name for name in WHEREABOUTS if name in table]
    if not {"lon", "x"}.intersection(where):  # then the place is whatever follows the p-value
        where += [name for name in table.columns[table.columns.get_loc("p_value") + 1 :][:3] if name != "geometry"]
    shown = pd.DataFrame(table[list(dict.fromkeys([*NUMBERS, *names, *where]))].head(SHOWN))
    return [f"  hotspots   {len(table):,}{of} at level {level:g}{first}", *tabulated(shown)]


def contour_lines(table: pd.DataFrame, result: Result) -> list[str]:
    space = result.space
    metres = getattr(getattr(space, "ground", None), "metres", None) or space.unit == "metre"
    factor = (metres / 1000) ** space.dim
    unit = plural(space.measure)
    if metres and table["size"].max() * factor >= 1:
        unit = "square km" if space.dim == 2 else "km"
    else:
        factor = 1
    sizes = zip(table["level"], table["size"] * factor, strict=True)
    return [f"  contours   {', '.join(f'{100 * level:g}% in {_cell(unit, size)}' for level, size in sizes)} {unit}"]
