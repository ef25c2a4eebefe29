"""The stretches of a line, or of many, on which a field is above a threshold."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, ranges
from orbweb.core.fields import Field
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.network.space import Network
from orbweb.spaces.network.topology import interpolate

if TYPE_CHECKING:
    from shapely import Geometry

HALVINGS = 14  # of the gap between two knots, so that an end is right within a ten-thousandth of it
AXIS_KNOTS = 2**14
STREET_KNOTS = 500_000  # at most, beyond the streets' own vertices and the seeds
STEP = 1 / 3  # in the field's scales


def runs(above: Callable[[Array, Array], Array], line: Array, knots: Array) -> tuple[Array, Array]:
    """The line of each stretch on which `above(line, place)` holds, and its two ends.

    Args:
        above: Whether places along lines are in the set.
        line: The line of each knot.
        knots: Places at which to look. They include both ends of each line.
    """
    order = np.lexsort([knots, line])
    line, knots = line[order], knots[order]
    inside = above(line, knots)
    joined = line[1:] == line[:-1]
    crossed = np.flatnonzero(joined & (inside[1:] != inside[:-1]))
    kept, lost = crossed + ~inside[crossed], crossed + inside[crossed]
    within, beyond = knots[kept], knots[lost]
    for _ in range(HALVINGS if len(crossed) else 0):
        middle = (within + beyond) / 2
        holds = above(line[crossed], middle)
        within, beyond = np.where(holds, middle, within), np.where(holds, beyond, middle)
    linked = joined & inside[1:] & inside[:-1]
    first = np.flatnonzero(inside & ~np.append(False, linked))
    last = np.flatnonzero(inside & ~np.append(linked, False))
    starts, stops = knots.copy(), knots.copy()
    starts[kept[kept > lost]] = within[kept > lost]
    stops[kept[kept < lost]] = within[kept < lost]
    some = stops[last] > starts[first]
    return line[first][some], np.column_stack([starts[first], stops[last]])[some]


def intervals(space: Manifold, field: Field, threshold: float, seeds: Array) -> tuple[float, list[tuple]]:
    """On one axis: the measure of the set, and the two ends of each of its intervals."""
    chart = space.chart
    places = chart.to_axes(seeds)[:, 0]
    (low,), (high,) = chart.box()
    knots = np.append(np.linspace(low, high, AXIS_KNOTS), places)
    if not np.isfinite(space.volume):  # the set may run on past the window, as far as a wall
        room = np.ptp(knots) + field.scale
        ends = np.array([knots.min() - room, knots.max() + room])
        knots = np.append(knots, ends.clip(getattr(chart, "low", -np.inf), getattr(chart, "high", np.inf)))
    _, ends = runs(lambda _, x: field(chart.to_points(x[:, None])) >= threshold, np.zeros(len(knots), int), knots)
    size = ChartCells(chart, [ends.ravel()]).size[::2].sum() if len(ends) else 0
    exported = space.export(chart.to_points(ends.reshape(-1, 1))).tolist()
    return float(size), list(zip(exported[::2], exported[1::2], strict=True))


def streets(space: Network, field: Field, threshold: float, seeds: Array) -> "tuple[float, Geometry]":
    """On a network: the length of the set, and its lines."""
    import shapely

    streets = space.streets
    kept = np.flatnonzero(streets.kept)
    length = streets.segment_length[kept]
    steps = np.ceil(length / max(STEP * field.scale, space.volume / STREET_KNOTS)).astype(int).clip(1)
    segment, rank = ranges(steps + 1)
    seeded, fraction = streets.segment_at(seeds)

    def above(segment: Array, fraction: Array) -> Array:
        points = np.column_stack([streets.chain[segment], interpolate(streets.offsets[segment], fraction)])
        return field(points) >= threshold

    segment, ends = runs(above, np.append(segment, seeded), np.append(rank / steps[segment], fraction))
    corners = streets.lines.segments[kept[segment]]
    lines = shapely.linestrings(np.stack([interpolate(corners, end) for end in ends.T], axis=1))
    merged = shapely.line_merge(shapely.multilinestrings(shapely.get_parts(streets.lines.ground.cut(lines))))
    return float(length[segment] @ np.ptp(ends, axis=1)), shapely.MultiLineString(list(shapely.get_parts(merged)))
