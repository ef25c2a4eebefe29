"""The cells of a region: squares, clipped to the rows of its input."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.columns import making_room
from orbweb.core.cells import limit_cells
from orbweb.spaces.maps.patches import Patches
from orbweb.spaces.maps.plain import GroundSheet
from orbweb.spaces.maps.raster import Raster

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame


def separate(shapes: Array) -> Array:
    """Where polygons overlap, the first keeps the ground."""
    import shapely

    later, earlier = shapely.STRtree(shapes).query(shapes, "intersects")
    later, earlier = later[later > earlier], earlier[later > earlier]
    overlap = ~shapely.touches(shapes[later], shapes[earlier])
    apart = shapes.copy()
    for row, other in zip(later[overlap], earlier[overlap], strict=True):
        apart[row] = apart[row].difference(shapes[other])
    return apart


class Squares(Patches):
    """`shapes` do not overlap, and each has a row in `table`."""

    whole = True

    def __init__(self, sheet: GroundSheet, shapes: Array, table: "DataFrame", resolution: float) -> None:
        limit_cells(sheet.space.volume / resolution**2, resolution, 2)
        super().__init__(Raster.covering(sheet, sheet.land.bounds, resolution), shapes)
        self.table = table

    def count(self, points: Array, weights: Array) -> Array:
        """Each point is in one cell. One on a border, or a hair outside, goes to the nearest."""
        import shapely

        west, _, east, _ = self.raster.bounds
        xy = self.sheet.from_west(self.sheet.to_xy(points), (west + east - (self.sheet.turn or 0)) / 2)
        inside, within, pixel = self.raster.locate(xy)
        cell = np.full(len(points), -1)
        place, cut = self._pairs(within, pixel)
        cell[inside[place]] = cut
        full = self._full[np.argsort(self.pixel[self._full])]
        held = np.isin(pixel, self._squares)
        cell[inside[held]] = full[np.searchsorted(self._squares, pixel[held])]
        if (cell < 0).any():
            cell[cell < 0] = shapely.STRtree(self.shapes).nearest(shapely.points(xy[cell < 0]))
        return np.bincount(cell, weights, len(self.owner))

    def frame(self) -> "GeoDataFrame":
        import geopandas

        table = making_room(self.table.take(self.owner), ["geometry"])
        return geopandas.GeoDataFrame(table, geometry=self.shapes, crs=self.sheet.crs)
