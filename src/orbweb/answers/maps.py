"""A result on a map: where its mass lies, and its layers as pixels."""

import warnings

import numpy as np

from orbweb.answers.result import Result
from orbweb.errors import OutOfReach, numbers, plural, positive, rounded_up
from orbweb.spaces.maps.extents import Extent, extents_of, spanning
from orbweb.spaces.maps.mosaic import round_length
from orbweb.spaces.maps.raster import Raster, pixel_sides, true_sides
from orbweb.spaces.maps.sheet import Bounds, Sheet
from orbweb.spaces.sheets import cover, sheet_of

MOST_PIXELS = 100_000_000  # 400 MB in memory: all of Britain at 100 m
ALONG = 400, 2000  # pixels on the longer side by default, at least and at most
ALONG_APART = 4000  # at most, where the mass lies in places far apart, and most pixels are empty
STRAY, STRETCHED = 0.002, 10  # places with this share of the mass may not make a raster this many times as wide
PER_SCALE = 4  # pixels in the finest scale, by default


def sheet_for(result: Result, crs: str | None = None) -> Sheet:
    """The result's map, or a refusal."""
    sheet = sheet_of(result.domain, crs)
    if sheet is None:
        raise ValueError(
            f"{result.space!r} cannot be laid out as a raster. That is for Earth, a Region, the sphere and the plane"
        )
    return sheet


def extents(result: Result, crs: str | None = None, share: float = 0.99) -> list[Extent]:
    """Boxes around the clusters of the densest `share` of the mass. They do not overlap, and the heaviest is first."""
    return extents_of(sheet_for(result, crs), result.field, share)


def raster(
    result: Result,
    bounds: Bounds | None = None,
    crs: str | None = None,
    resolution: float | None = None,
    along: int | None = None,
) -> Raster:
    """Pixels that are square on the ground, on which any of the result's layers gives an image.

    Args:
        result: On a space that has a map.
        bounds: West, south, east and north. By default, around all of a region, or of the events and their mass.
        crs: Of the pixels and the bounds. By default, the data's.
        resolution: The width of a pixel, in the space's unit. The bounds grow to a whole number of them.
        along: In place of that, the number of pixels on the longer side. The bounds stay as they are.
    """
    if resolution is not None:
        positive(resolution, "resolution")
    sheet = sheet_for(result, crs)
    most = ALONG[1]
    if bounds is None:
        places = cover(result.domain, sheet, result.field)
        places = _without_strays(sheet, places) if along is None and sheet.land is None else places
        bounds = spanning(sheet, places)
        most = ALONG_APART if len(places) > 1 else most
    else:
        bounds = _checked(sheet, bounds)
    sides = true_sides(sheet, bounds)
    if along is not None:
        columns, rows = np.maximum(np.rint(along * sides / sides.max()), 1).astype(int)
        return Raster(sheet, bounds, (int(rows), int(columns)))
    if resolution is None:
        finest = round_length(sides.max() / most)
        resolution = max(round_length(min(result.field.scale / PER_SCALE, sides.max() / ALONG[0]) / 2), finest)
    _limit(sheet, bounds, resolution, result.space.unit)
    return Raster.covering(sheet, bounds, resolution)


def _without_strays(sheet: Sheet, places: list[Extent]) -> list[Extent]:
    """Less any lone far places, such as a geocoder's (0, 0), for whose sake a city would shrink to a few pixels."""
    rest = np.cumsum([place.mass for place in places][::-1])[::-1]
    kept = places[: max(int((rest > STRAY).sum()), 1)]
    whole, main = (true_sides(sheet, spanning(sheet, some)).max() for some in (places, kept))
    if whole < STRETCHED * main:
        return places
    strays = places[len(kept) :]
    x, y = np.reshape(strays[0].bounds, (2, 2)).mean(axis=0)
    warnings.warn(
        f"the raster leaves out {len(strays)} far {plural('place', len(strays))} with under {STRAY:.1%} of the mass "
        f"in all, as near ({x:.2f}, {y:.2f}). Check the events there. The table of cells has them",
        stacklevel=2,
    )
    return kept


def _checked(sheet: Sheet, bounds: Bounds) -> Bounds:
    """Within the map. As in GeoJSON, an east that is less than the west lies across the date line."""
    corners = numbers(bounds, "bounds", 4).reshape(-1, 2).clip(sheet.limits[:2], sheet.limits[2:])
    if len(corners) == 2 and sheet.turn and corners[1, 0] < corners[0, 0]:
        corners[1, 0] += sheet.turn
    if len(corners) != 2 or (corners[0] >= corners[1]).any():
        raise ValueError(f"bounds must be (west, south, east, north) on the map, got {bounds!r}")
    return tuple(corners.ravel().tolist())


def _limit(sheet: Sheet, bounds: Bounds, resolution: float, unit: str) -> None:
    def count(width: float) -> float:
        return float(np.prod(np.subtract(bounds[2:], bounds[:2]) / pixel_sides(sheet, bounds, width) + 2))

    if count(resolution) > MOST_PIXELS:
        works = float(np.sqrt(true_sides(sheet, bounds).prod() / MOST_PIXELS))
        while count(works) > MOST_PIXELS:
            works *= 1.02
        raise OutOfReach(
            f"a resolution of {resolution:g} {plural(unit)} makes {count(resolution):.2g} pixels, and the limit is "
            f"{MOST_PIXELS:,}. Use a resolution of {rounded_up(works)} {plural(unit)} or more"
        )
