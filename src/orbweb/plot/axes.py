"""The axes of flat spaces: their names and their limits."""

from collections.abc import Sequence

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axis import Axis

from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.errors import numbers, plural
from orbweb.plot.options import Options
from orbweb.plot.spans import landmarks
from orbweb.plot.specks import scouts
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.timeline import Timeline

TAIL = 3e-4  # of the mass may lie past each end of an unbounded axis
MARGIN = 0.06  # of its length, past that


def axis_names(result: Result, usual: Sequence[str] | None = None) -> list[str]:
    """The user's columns, or else the usual names with their unit."""
    space = result.space
    count = int(space.dim) if usual is None else len(usual)
    if len(result.naming.columns) == count:
        return list(result.naming.columns)
    if isinstance(space, Timeline):
        return [f"time ({space.zone})" if space.zone else "time"]
    if landmarks(space) and count == 1:
        return ["day"]
    unit = "" if space.unit == "unit" else f" ({plural(space.unit)})"
    return [f"{name}{unit}" for name in usual or (["x"] if count == 1 else [f"x{axis}" for axis in range(count)])]


def shared_box(results: Sequence[Result]) -> Array:
    """The low and the high corner of the space. Where it has no end, those of the mass of all the results."""
    domains = [result.domain for result in results if isinstance(result.domain, Manifold)]
    boxes = np.array([domain.chart.box() for domain in domains])
    box = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
    space = domains[0]
    if np.isfinite(space.volume) or not isinstance(space, Flat):
        return box
    held = np.quantile(scouts(list(results)), [TAIL, 1 - TAIL], axis=0)
    held = np.clip(held + MARGIN * np.ptp(held, axis=0) * [[-1], [1]], *box)
    return np.where(np.isfinite([space.chart.low, space.chart.high]), box, held)


def asked_box(options: Options, usual: Array) -> Array:
    """The user's extent, which is a pair of limits for each axis, as two corners."""
    if options.extent is None:
        return usual
    limits = numbers(options.extent, "extent").ravel()
    if len(limits) != usual.size or (limits[::2] >= limits[1::2]).any():
        count = usual.shape[1]
        wanted = "(low, high)" if count == 1 else f"a pair (low, high) for each of the {count} axes"
        raise ValueError(f"extent must be {wanted}, with low below high, got {options.extent!r}")
    return limits.reshape(-1, 2).T


def mark_axis(axis: Axis, line: Space, name: str) -> None:
    """Name an axis whose limits are set, and tick it as people count on it."""
    axis.set_label_text(name, parse_math=False)
    ends = np.array(axis.get_view_interval())
    if isinstance(line, Timeline):  # its points are days since 1970, as Matplotlib's dates are
        zone = line.export(ends[:, None]).tz
        axis.axis_date(zone)
        locator = dates.AutoDateLocator(zone)
        axis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, zone))
    elif isinstance(line, Flat) and line.chart.periodic and np.isclose(np.ptp(ends), line.volume) and not ends[0]:
        if marks := landmarks(line):
            starts, names = marks
            axis.set_ticks(starts, [""] * len(starts))
            axis.set_ticks((starts[1:] + starts[:-1]) / 2, names, minor=True)
            axis.set_tick_params("minor", length=0, pad=6)
        elif line.unit in ("hour", "degree"):
            axis.set_major_locator(ticker.LinearLocator(9))
