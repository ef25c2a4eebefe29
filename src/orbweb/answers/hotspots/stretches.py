"""Parts of a network, as intervals of one axis on which its chains lie end to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.hotspots.places import Place
from orbweb.arrays import Array, ranges
from orbweb.spaces.network.streets import Streets
from orbweb.spaces.network.topology import interpolate

if TYPE_CHECKING:
    from shapely import Geometry

PROBES = 200  # at least, at which the exposure along a place is read
SLIVER = 1e-12  # of the axis: a shorter interval is a rounding error


class Axis:
    """A gap after each chain keeps its end apart from the start of the next."""

    def __init__(self, streets: Streets) -> None:
        self.streets = streets
        spaced = streets.length + streets.length.mean()
        self.start = np.cumsum(spaced) - spaced
        self.sliver = SLIVER * spaced.sum()

    def position(self, points: Array) -> Array:
        return self.start[points[:, 0].astype(int)] + points[:, 1]

    def intervals(self, chain: Array, low: Array, high: Array) -> Array:
        """From offsets, which may lie beyond the chains' ends."""
        offsets = np.clip(np.column_stack([low, high]), 0, self.streets.length[chain, None])
        return self.start[chain, None] + offsets

    def remainder(self, wanted: Array, taken: Array) -> Array:
        """Sorted intervals that cover what is `wanted` and not `taken`."""
        cuts = np.unique(np.vstack([wanted, taken]))
        middle = (cuts[:-1] + cuts[1:]) / 2
        kept = _covered(wanted, middle) & ~_covered(taken, middle)
        intervals = cuts[np.diff(kept, prepend=False, append=False)].reshape(-1, 2)
        return intervals[intervals[:, 1] - intervals[:, 0] > self.sliver]

    @cached_property
    def _segments(self) -> tuple[Array, Array]:
        """The kept segments in order along the axis, and the interval of each."""
        spans = self.start[self.streets.chain, None] + np.sort(self.streets.offsets, axis=1)
        order = np.argsort(spans[:, 0], kind="stable")
        return order, spans[order]

    def stretch(self, intervals: Array, kind: str) -> Stretch:
        streets = self.streets
        order, spans = self._segments
        first = np.searchsorted(spans[:, 1], intervals[:, 0], "right")
        owner, rank = ranges(np.searchsorted(spans[:, 0], intervals[:, 1]) - first)
        pieces = np.clip(spans[first[owner] + rank], intervals[owner, :1], intervals[owner, 1:])
        segment = order[first[owner] + rank]
        offsets = pieces - self.start[streets.chain[segment], None]
        length = pieces[:, 1] - pieces[:, 0]
        count = np.ceil(length * PROBES / length.sum()).astype(int)
        piece, step = ranges(count)
        along = interpolate(offsets[piece], (step + 0.5) / count[piece])
        source = np.flatnonzero(streets.kept)[segment]
        return Stretch(
            size=float(length.sum()),
            probes=np.column_stack([streets.chain[segment[piece]], along]),
            shares=length[piece] / count[piece] / length.sum(),
            geometry=self._lines(segment, source, offsets),
            columns={"kind": kind},
            axis=self,
            intervals=intervals,
            covered=(streets.lines.row[source], length),
        )

    def _lines(self, segment: Array, source: Array, offsets: Array) -> "Geometry":
        import shapely

        lines = self.streets.lines
        ends = self.streets.offsets[segment]
        fractions = np.clip((offsets - ends[:, :1]) / (ends[:, 1:] - ends[:, :1]), 0, 1).round(9)
        xy = np.stack([interpolate(lines.segments[source], fraction) for fraction in fractions.T], axis=1)
        merged = shapely.line_merge(shapely.multilinestrings(shapely.linestrings(xy[(xy[:, 0] != xy[:, 1]).any(1)])))
        return shapely.multilinestrings(shapely.get_parts(lines.ground.cut(shapely.get_parts(merged))))


@dataclass(kw_only=True)
class Stretch(Place):
    """`covered` has the input's row for each of its pieces, and the piece's length."""

    axis: Axis
    intervals: Array
    covered: tuple[Array, Array]

    @property
    def bounds(self) -> Array:
        """The intervals, with room for a rounding error at a chain's end."""
        return self.intervals + self.axis.sliver / 4 * np.array([-1, 1])

    def holds(self, points: Array) -> Array:
        return _covered(self.bounds, self.axis.position(points))


def _covered(intervals: Array, x: Array) -> Array:
    return np.searchsorted(np.sort(intervals[:, 0]), x, "right") > np.searchsorted(np.sort(intervals[:, 1]), x)
