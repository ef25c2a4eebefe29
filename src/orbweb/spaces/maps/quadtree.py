"""Boxes on a map, split where a density has peaks that they are too wide to show."""

import numpy as np

from orbweb.arrays import Array
from orbweb.spaces.maps.integrals import widths
from orbweb.spaces.maps.sheet import Sheet

SCOUTS = 2**17  # draws that show where the peaks are
CROWD = 12  # scouts in a box, or a ten-thousandth of the mass, that make it worth splitting
QUARTERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


class Quadtree:
    """Boxes, each cut in four again and again while it is wider than `width` and holds a crowd of scouts.

    The boxes that were given come first among `low` and `high`. `child` is each box's first quarter, or 0.
    """

    def __init__(self, sheet: Sheet, low: Array, high: Array, xy: Array, box: Array, width: float, most: float) -> None:
        """`xy` are the scouts, and `box` says which box each is in. At most `most` boxes are added."""
        self.low, self.high = low, high
        self.child = np.zeros(len(low), int)
        self.root = np.arange(len(low))
        self.crowd = np.bincount(box, minlength=len(low))
        start = 0
        while start < len(self.low):
            full = start + np.flatnonzero(self.crowd[start:] >= CROWD)
            full = full[widths(sheet, self.low[full], self.high[full]) > width]
            room = int(len(low) + most - len(self.low)) // 4
            start = len(self.low)
            self._split(full[np.argsort(-self.crowd[full], kind="stable")[:room]])
            moving = self.child[box] > 0
            xy = xy[moving]
            box = self._down(xy, box[moving])
            self.crowd = np.append(self.crowd, np.bincount(box - start, minlength=len(self.low) - start))

    def _split(self, boxes: Array) -> None:
        low, high = self.low[boxes, None], self.high[boxes, None]
        middle = (low + high) / 2
        self.child[boxes] = len(self.low) + 4 * np.arange(len(boxes))
        self.low = np.vstack([self.low, np.where(QUARTERS, middle, low).reshape(-1, 2)])
        self.high = np.vstack([self.high, np.where(QUARTERS, high, middle).reshape(-1, 2)])
        self.child = np.append(self.child, np.zeros(4 * len(boxes), int))
        self.root = np.append(self.root, np.repeat(self.root[boxes], 4))

    def _down(self, xy: Array, box: Array) -> Array:
        return self.child[box] + (xy >= (self.low[box] + self.high[box]) / 2) @ (2, 1)

    def leaf(self, xy: Array, box: Array) -> Array:
        """The smallest box around each place, from the given box that it is in."""
        box = box.copy()
        while len(moving := np.flatnonzero(self.child[box])):
            box[moving] = self._down(xy[moving], box[moving])
        return box
