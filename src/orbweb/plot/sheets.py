"""Maps that are made of pixels on a sheet: those of regions, and the base of those of globes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from orbweb.answers.maps import sheet_for
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.plot.boxes import with_margins
from orbweb.plot.hotspots import paths
from orbweb.plot.maps import Map
from orbweb.plot.options import Options
from orbweb.plot.style import INK, Colouring
from orbweb.plot.views import Pixels, View
from orbweb.spaces.maps.raster import Raster
from orbweb.spaces.maps.sheet import Sheet
from orbweb.spaces.surface.region import Region


class SheetPixels(Pixels):
    def __init__(self, sheet: Sheet, box: Array, shape: tuple[int, int]) -> None:
        west, south, east, north = box.ravel().tolist()
        raster = Raster(sheet, (west, south, east, north), shape)
        super().__init__(box, sheet.turn, raster, np.arange(np.prod(shape)).reshape(shape)[::-1])
        self.counted = raster.inside[self.index]
        self._raster = raster

    def cells_of(self, result: Result) -> Raster:
        """The same pixels, but on the result's own domain, which is adapted to where its events are."""
        raster = self._raster
        if result.domain is raster.sheet.space:
            return raster
        return Raster(sheet_for(result, raster.sheet.crs), raster.bounds, raster.shape)


class SheetMap(Map):
    sheet: Sheet

    def lay(self, result: Result, crs: str | None = None) -> None:
        """Choose the sheet: by default, the user's own CRS."""
        self.sheet = sheet = sheet_for(result, crs)
        self.crs = sheet.crs
        self.turn = sheet.turn
        if crs is None:
            self.given_crs = sheet.crs

    def xy(self, points: Array) -> Array:
        return self.sheet.to_xy(points)

    def stretch(self, place: Array) -> Array:
        return self.sheet.metric(place[None])[0][0]


class LandPixels(SheetPixels):
    """Pixels that are cut to a border."""

    def __init__(self, sheet: Sheet, box: Array, shape: tuple[int, int], border: list[Array]) -> None:
        super().__init__(sheet, box, shape)
        if not self.counted.any():
            raise ValueError("no part of the region lies within the extent")
        self.border = Path.make_compound_path(*(Path(ring, closed=True) for ring in border))

    def _show(self, ax: Axes, image: Array, colouring: Colouring) -> None:
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(~self.counted, return_distances=False, return_indices=True)
        super()._show(ax, image[tuple(nearest)], colouring)  # so that colour reaches the border between pixels
        border = PathPatch(self.border, facecolor="none", edgecolor=INK, linewidth=0.8, zorder=2)
        ax.add_artist(border)
        ax.images[-1].set_clip_path(border)


class RegionMap(SheetMap):
    noun = "a map of a region"

    def __init__(self, results: Sequence[Result], options: Options) -> None:
        import shapely

        super().__init__(results, options)
        region = results[0].domain
        assert isinstance(region, Region)
        self.unit = region.unit
        self.lay(results[0])
        if self.turn and np.ptp(shapely.bounds(self.sheet.land)[::2]) > self.turn / 2:  # it lies round a pole
            self.lay(results[0], region.ground.local)
        self.border = paths(shapely.normalize([self.sheet.land]))  # holes turn against their shells
        self._whole = with_margins(np.vstack(self.border))

    def whole(self) -> Array:
        return self._whole

    def view(self, box: Array) -> View:
        self.refuse_beside(box)
        return LandPixels(self.sheet, box, self.shape(box), self.border)

    def dress(self, ax: Axes, view: View) -> None:
        self.as_ground(ax, view, self.unit)
