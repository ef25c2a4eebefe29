"""Where on the Earth the data lie."""

from dataclasses import dataclass, replace

import numpy as np

from orbweb.arrays import Array, extent
from orbweb.core.records import Entries, Record
from orbweb.spaces.flat.window import ROOM
from orbweb.spaces.round.plane import Plane, cap

LOCAL = 0.13  # radians, or 830 km: within it, the plane's lengths are within 0.2% of the sphere's
LEAST_WIDTH = 100.0  # metres, for events that are all at one place
MOST_MARKS = 4096
SIDE = 2**20  # bins along each axis: three such numbers fit in one integer


@dataclass(frozen=True, eq=False)
class Site:
    """Attributes:
    marks: The events, or a few thousand places such that every event is within `margin` metres of one.
    reach: How far the kernels are known to reach.
    """

    marks: Array
    margin: float
    reach: float

    @classmethod
    def of(cls, points: Array, radius: float, reach: float) -> Site:
        """With a mark at the centre of each occupied bin, for bins about as fine as leave few enough."""
        if len(points) <= MOST_MARKS:
            return cls(points.copy(), 0.0, reach)
        least, most = extent(points)
        if (least == most).all():
            return cls(points[:1].copy(), 0.0, reach)
        size = float((most - least).max()) / MOST_MARKS**0.5
        some = points[:: len(points) // MOST_MARKS]
        while size * SIDE > 4 * (most - least).max() and len(_bins(some, least, size / 2)) < MOST_MARKS / 4:
            size /= 2
        marks = least + size * (np.column_stack(np.unravel_index(_bins(points, least, size), (SIDE,) * 3)) + 0.5)
        return cls(marks / np.linalg.norm(marks, axis=1, keepdims=True), radius * size, reach)

    def widened(self, reach: float) -> Site:
        return replace(self, reach=self.reach + reach)

    def width(self, radius: float) -> float:
        """About the largest distance between two events."""
        chord = cap(self.marks)[1]
        return min(4 * radius * np.arcsin(min(chord / 2, 1)) + self.margin, np.pi * radius) or LEAST_WIDTH

    def plane(self, radius: float) -> Plane | None:
        """A plane with its window around the events, if they and their kernels lie close enough for one."""
        width = self.width(radius)
        if (width + self.reach) / 2 > LOCAL * radius:
            return None
        plane = Plane(cap(self.marks)[0], radius)
        low, high = extent(plane.to_axes(self.marks))
        short = np.maximum(ROOM * width - (high - low), 0) / 2 + self.margin  # events on a line still get an area
        span = np.array([low - short, high + short])
        return plane._with(span=span, room=ROOM * (span[1] - span[0]) + self.reach)

    def record(self) -> Entries:
        return {"marks": self.marks, "margin": self.margin, "reach": self.reach}

    @classmethod
    def from_record(cls, record: Record) -> Site:
        marks = record.array("marks", (None, 3))
        record.require(len(marks) and np.allclose(np.linalg.norm(marks, axis=1), 1), "marks", "unit vectors")
        return cls(marks, record.number("margin", 0), record.number("reach", 0))


def _bins(points: Array, origin: Array, size: float) -> Array:
    """The number of each occupied cube, once."""
    code = np.zeros(len(points), np.int64)
    for x, least in zip(points.T, origin, strict=True):
        code *= SIDE
        code += ((x - least) / size).astype(np.int64)
    code.sort()
    return code[np.append(True, code[1:] != code[:-1])]
