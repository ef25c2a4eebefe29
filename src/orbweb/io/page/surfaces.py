"""What a page colours: pieces of lines, or pixels."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.answers.maps import raster, sheet_for
from orbweb.answers.result import Result
from orbweb.arrays import Array, extent
from orbweb.core.cells import Cells
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.exposure.features import Polygons
from orbweb.io.page.packing import Packet
from orbweb.io.page.plane import TURN, Plane
from orbweb.spaces.maps.extents import Extent, extents_of, spanning
from orbweb.spaces.maps.raster import Raster
from orbweb.spaces.network.cells import Pieces
from orbweb.spaces.network.space import Network
from orbweb.spaces.sheets import cover, sheet_of
from orbweb.spaces.surface.region import Region

if TYPE_CHECKING:
    from pandas import DataFrame

VALUES = 5e6  # cells × views that a page holds, which is about 8 MB of it
FEWEST_PIECES, MOST_PIECES = 5000, 150_000  # beyond one for each line
PER_SCALE = 3  # cells across the finest scale
FEWEST_ALONG, MOST_ALONG = 200, 800  # pixels on the longer side of a picture
CLOSE_UPS = 6  # dense places that get finer pixels of their own
CORES = 0.95, 0.6  # the shares of the mass whose places those are
WORTH_ZOOMING = 0.35  # of the width of the picture that already shows a place
MARKS = 2000  # events from which the page's coordinates are chosen


def has_surface(space: Space) -> bool:
    return isinstance(space, Network) or sheet_of(space) is not None


class Surface(ABC):
    """The same cells for all the results.

    Attributes:
        parts: Cells that are drawn one over another.
        table: The columns that came with the space, which show on hover.
    """

    plane: Plane
    parts: list[Cells]
    table: "DataFrame | None" = None

    @abstractmethod
    def xy(self, points: Array) -> Array:
        """Where points of the space lie on the page."""

    @abstractmethod
    def inside(self, part: int) -> Array | bool:
        """Which of a part's cells lie in the space."""

    @abstractmethod
    def described(self, packet: Packet) -> dict[str, Any]: ...


class Lines(Surface):
    def __init__(self, network: Network, results: list[Result], views: int) -> None:
        self.network = network
        self.table = network.table
        self.plane = Plane(network.ground.crs, network.segments[:: len(network.segments) // MARKS + 1, 0])
        scale = min(result.field.scale for result in results)
        most = np.clip(VALUES / views - len(network.table), FEWEST_PIECES, MOST_PIECES)
        length = np.clip(scale / PER_SCALE, network.volume / most, network.volume / FEWEST_PIECES)
        self.pieces = Pieces(network.streets, float(length))
        self.parts = [self.pieces]

    def xy(self, points: Array) -> Array:
        return self.plane.xy(self.network.streets.xy(points))

    def inside(self, part: int) -> bool:
        return True

    def described(self, packet: Packet) -> dict[str, Any]:
        own, starts = self.pieces.paths()
        xy = self.plane.xy(own)
        low, high = extent(xy)
        return {
            "kind": "lines",
            "bounds": [*low, *high],
            "xy": packet.array(xy - low, np.float32),
            "starts": packet.array(starts, np.int32),
            "rows": packet.array(self.pieces.row, np.int32),
        }


class Pixels(Surface):
    """One picture of everything, and finer ones of the places where the mass is."""

    def __init__(self, results: list[Result], views: int) -> None:
        first = results[0]
        self.space = first.domain
        own = sheet_for(first)
        marks = own.to_xy(draws(self.space, first.field, MARKS))
        self.plane = Plane(own.crs, marks[np.isfinite(marks).all(axis=1)])
        self.sheet = sheet = sheet_for(first, self.plane.crs)
        self.table = self.space.table if isinstance(self.space, Region) and self.space.table.shape[1] else None
        fields = {id(result.field): result.field for result in results}.values()
        places = [place for field in fields for place in cover(self.space, sheet, field)]
        scale = min(field.scale for field in fields)
        most = int(np.clip(np.sqrt(VALUES / views / 2), FEWEST_ALONG, MOST_ALONG))
        self.rasters = [self._raster(first, Extent(spanning(sheet, places), 1), scale, most)]
        self.plane.centre_on(*self.rasters[0].bounds[::2])
        if not self._resolves(self.rasters[0], scale):
            cores = [place for share in CORES for field in fields for place in extents_of(sheet, field, share)]
            for place in [*places, *cores]:
                if len(self.rasters) <= CLOSE_UPS and self._worth(place, scale):
                    self.rasters.append(self._raster(first, place, scale, most * 2 // 3))
        self.rasters.sort(key=lambda pixels: -pixels.step[0])
        self.parts = list(self.rasters)

    def _raster(self, result: Result, place: Extent, scale: float, most: int) -> Raster:
        coarse = raster(result, place.bounds, self.plane.crs, along=FEWEST_ALONG)
        wanted = FEWEST_ALONG * PER_SCALE * np.sqrt(np.median(coarse.size)) / scale
        return raster(
            result, place.bounds, self.plane.crs, along=int(np.clip(wanted, min(2 * FEWEST_ALONG, most), most))
        )

    def _resolves(self, pixels: Raster, scale: float) -> bool:
        return bool(np.sqrt(np.median(pixels.size)) <= scale)

    def _worth(self, place: Extent, scale: float) -> bool:
        """Unless a picture that holds its middle resolves it already, or is hardly wider."""
        low, high = np.reshape(place.bounds, (2, 2))
        holding = [each for each in self.rasters if len(each.locate((low + high)[None] / 2)[0])]
        widths = [max(np.subtract(each.bounds[2:], each.bounds[:2])) for each in holding]
        resolved = any(self._resolves(each, scale) for each in holding)
        return not resolved and (high - low).max() < WORTH_ZOOMING * min(widths, default=np.inf)

    def xy(self, points: Array) -> Array:
        return self.plane.unrolled(self.sheet.to_xy(points))

    def inside(self, part: int) -> Array:
        return self.rasters[part].inside

    def described(self, packet: Packet) -> dict[str, Any]:
        polygons = Polygons(self.space) if isinstance(self.space, Region) and self.table is not None else None
        pictures = []
        for pixels in self.rasters:
            west, south, east, north = pixels.bounds
            shift = TURN * np.rint((self.plane.middle - (west + east) / 2) / TURN) if self.plane.middle else 0
            rows = polygons and packet.array(polygons.row(pixels.centres()), np.int32)
            pictures.append({"bounds": [west + shift, south, east + shift, north], "shape": pixels.shape, "rows": rows})
        described = {"kind": "pixels", "bounds": pictures[0]["bounds"], "pictures": pictures}
        if isinstance(self.space, Region):
            import shapely

            outline = shapely.transform(self.space.outline.simplify(1e-4 * self.space.diameter), self.space.export)
            described["border"] = self.plane.paths([outline])[0]
        return described


def surface_of(results: list[Result], views: int) -> Surface:
    space = results[0].space
    return Lines(space, results, views) if isinstance(space, Network) else Pixels(results, views)
