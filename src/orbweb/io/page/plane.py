"""The coordinates in which a page draws: Web Mercator, so that a base map fits, or else the data's own."""

from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array, extent
from orbweb.spaces.crs import moved, on_earth, to_lonlat

if TYPE_CHECKING:
    from geopandas import GeoSeries

MERCATOR = "EPSG:3857"
TURN = 2 * np.pi * 6_378_137  # its width
POLAR = 80  # degrees; where most events lie beyond, Mercator would hide or wildly stretch them


class Plane:
    """A page's coordinates.

    Attributes:
        crs: That of the page, if it is not the data's `own`.
        middle: The x around which the world is unrolled, so that data across the date line stay together.
    """

    def __init__(self, own: str | None, marks: Array) -> None:
        """`marks` are places in the data's own coordinates that outline them."""
        self.own = own
        self.crs: str | None = None
        self.middle = 0.0
        if own and on_earth(own):
            lon, lat = to_lonlat(marks, own).T
            if np.mean(np.abs(lat) > POLAR) < 0.5:
                self.crs = MERCATOR
                if np.ptp(lon % 360) < min(np.ptp(lon), 180):
                    self.middle = TURN / 2

    def centre_on(self, west: float, east: float) -> None:
        """Unroll the world around a picture, if that runs on past the date line."""
        if self.crs is not None:
            self.middle = (west + east) / 2 if max(-west, east) > TURN / 2 * (1 + 1e-9) else 0.0

    def unrolled(self, xy: Array) -> Array:
        if not self.middle:
            return xy
        west = self.middle - TURN / 2
        return np.column_stack([west + (xy[:, 0] - west) % TURN, xy[:, 1]])

    def xy(self, own: Array) -> Array:
        """From the data's own coordinates."""
        if self.crs is None:
            return own
        xy = moved(own, self.own, self.crs)
        return self.unrolled(np.clip(np.nan_to_num(xy), -TURN / 2, TURN / 2))

    def paths(self, shapes: "GeoSeries") -> list[dict[str, Any]]:
        """Each shape as its rings or lines, and its bounds."""
        import shapely

        found = []
        for shape in shapes:
            parts = shapely.get_parts(shapely.get_parts(shape))
            closed = shapely.get_dimensions(parts) == 2
            lines = np.append(shapely.get_rings(parts[closed]), parts[~closed])
            xy, line = shapely.get_coordinates(lines, return_index=True)
            xy = self.xy(xy)
            pieces = np.split(xy, np.flatnonzero(np.diff(line)) + 1) if len(xy) else []
            bounds = np.concatenate(extent(xy)).tolist() if len(xy) else None
            found.append(
                {"paths": [piece.tolist() for piece in pieces], "closed": bool(closed.any()), "bounds": bounds}
            )
        return found
