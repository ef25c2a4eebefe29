"""Cells that cover where a density is: even pixels around each cluster, split further on its narrow peaks."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.core.cells import Cells, limit_cells
from orbweb.core.fields import Field
from orbweb.core.terms import draws
from orbweb.spaces.maps import integrals
from orbweb.spaces.maps.quadtree import SCOUTS, Quadtree
from orbweb.spaces.maps.raster import Raster, box_table, true_sides
from orbweb.spaces.maps.sheet import Bounds, Sheet

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

FEWEST_CELLS, MOST_CELLS = 4000, 60_000  # even ones by default: enough to look smooth, and few enough to open quickly
MOST_ADDED = 60_000  # by splitting
ROUND_STEPS = np.array([1, 2, 2.5, 5, 10])


def round_length(length: float) -> float:
    """The round number next above."""
    decade = 10 ** np.floor(np.log10(length))
    return float(decade * ROUND_STEPS[np.searchsorted(ROUND_STEPS, length / decade * (1 - 1e-9))])


def usual_width(area: float, scale: float, fewest: float = FEWEST_CELLS, most: float = MOST_CELLS) -> float:
    """Of cells that show a field of that scale, with their number within bounds."""
    return round_length(float(np.clip(scale / 3, np.sqrt(area / most), np.sqrt(area / fewest) / 2)))


def covering(sheet: Sheet, boxes: list[Bounds], resolution: float) -> list[Raster]:
    """A raster on each box. Boxes so near that their pixels would overlap share one."""
    sides = np.array([true_sides(sheet, box) for box in boxes])
    limit_cells(float(np.ceil(sides / resolution).prod(axis=1).sum()), resolution, 2)
    rasters = [Raster.covering(sheet, box, resolution) for box in boxes]
    for one in range(len(boxes)):
        for other in range(one):
            for turns in (-1, 0, 1) if sheet.turn else (0,):
                shift = turns * (sheet.turn or 0) * np.array([1, 0, 1, 0])
                pair = np.array([rasters[one].bounds, rasters[other].bounds + shift])
                if (pair[:, :2].max(axis=0) + 1e-6 * rasters[one].step < pair[:, 2:].min(axis=0)).all():
                    pair = np.array([boxes[one], boxes[other] + shift])
                    rest = [box for index, box in enumerate(boxes) if index not in (one, other)]
                    return covering(sheet, [_around(sheet, pair), *rest], resolution)
    return rasters


def _around(sheet: Sheet, boxes: Array) -> Bounds:
    west, south = boxes[:, :2].min(axis=0)
    east, north = boxes[:, 2:].max(axis=0)
    if sheet.world and east - west > sheet.world.turn / 2:
        west, east = sheet.world.west, sheet.world.east
    elif sheet.world and west < sheet.world.west:
        west, east = west + sheet.world.turn, east + sheet.world.turn
    return west, south, east, north


class Mosaic(Cells):
    """The pixels of rasters that do not overlap. Those too wide to show the `detail` of a field are split."""

    def __init__(self, sheet: Sheet, rasters: list[Raster], detail: Field | None = None) -> None:
        self.sheet = sheet
        self.rasters = rasters
        self._starts = np.cumsum([0] + [raster.shape[0] * raster.shape[1] for raster in rasters])
        low, high = (np.vstack(corners) for corners in zip(*(raster.corners() for raster in rasters), strict=True))
        width = np.inf if detail is None else detail.scale
        coarse = detail is not None and integrals.widths(sheet, low, high).max() > width
        scouts = np.zeros((0, 2))
        if detail is not None and coarse:
            scouts = sheet.to_xy(np.vstack(sheet.copies(draws(sheet.space, detail, SCOUTS))))
        self._tree = tree = Quadtree(sheet, low, high, *self._pixels(scouts)[1:], width / 1.5, MOST_ADDED)
        shown = np.concatenate([raster.inside for raster in rasters])
        self._kept = np.flatnonzero((tree.child == 0) & shown[tree.root])
        self._split = self._kept >= len(low)
        self.low, self.high = tree.low[self._kept], tree.high[self._kept]
        self.size = self._of_pixels([raster.size for raster in rasters])
        self.size[self._split] = integrals.gauss(sheet, None, *self._quarters, np.full(self._split.sum(), 2))

    @classmethod
    def over(cls, sheet: Sheet, boxes: list[Bounds], field: Field, resolution: float | None) -> Mosaic:
        """With even cells of that width, or by default with cells that show the field."""
        if resolution is not None:
            return cls(sheet, covering(sheet, boxes, resolution))
        area = sum(true_sides(sheet, box).prod() for box in boxes)
        return cls(sheet, covering(sheet, boxes, usual_width(area, field.scale)), field)

    @property
    def _quarters(self) -> tuple[Array, Array]:
        return self.low[self._split], self.high[self._split]

    def _of_pixels(self, values: list[Array]) -> Array:
        return np.concatenate(values)[self._tree.root[self._kept]]

    def _pixels(self, xy: Array) -> tuple[Array, Array, Array]:
        """As `Raster.locate`, among the pixels of all the rasters."""
        found, places, pixels = zip(*(raster.locate(xy) for raster in self.rasters), strict=True)
        rows, first = np.unique(np.concatenate(found), return_index=True)
        numbers = [start + own for start, own in zip(self._starts, pixels, strict=False)]
        return rows, np.vstack(places)[first], np.concatenate(numbers)[first]

    def _cells(self, xy: Array) -> tuple[Array, Array, Array]:
        """Likewise, among the cells."""
        rows, xy, pixel = self._pixels(xy)
        leaf = self._tree.leaf(xy, pixel)
        cell = np.minimum(np.searchsorted(self._kept, leaf), len(self._kept) - 1)
        found = self._kept[cell] == leaf
        return rows[found], xy[found], cell[found]

    def mass(self, field: Field) -> Array:
        if not self._split.any():
            return self._of_pixels([raster.mass(field) for raster in self.rasters])
        return integrals.box_masses(self.sheet, field, self.low, self.high, self.count)

    def centres(self) -> Array:
        return self.sheet.to_points((self.low + self.high) / 2)

    def count(self, points: Array, weights: Array) -> Array:
        copies = self.sheet.copies(points)
        rows, _, cell = self._cells(self.sheet.to_xy(np.vstack(copies)))
        return np.bincount(cell, weights[rows % len(points)] / len(copies), len(self.size))

    def frame(self) -> "GeoDataFrame":
        return box_table(self.sheet, self.low, self.high)
