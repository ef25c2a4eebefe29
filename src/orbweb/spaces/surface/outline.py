"""A region between its CRS and the plane: its outline on the way there, and its points on the way back."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.spaces.crs import radius
from orbweb.spaces.ground import Ground, diagonal

if TYPE_CHECKING:
    from shapely import Geometry

STEPS = 200  # along the diagonal: a side that is straight in the CRS bends on the ground
LONGEST_STEP = 1 / 720  # of a turn. Across the date line, the diagonal in the CRS says nothing of the size
ASTRAY = 1e-2  # of the diagonal: an inner point that lands this far from the outline shows that it turned inside out


def surveyed(shapes: Array, crs: str | None) -> tuple[Ground, "Geometry"]:
    """The ground, and the union of the shapes on its plane, with no seam at the date line or at a pole."""
    import shapely

    whole = shapely.union_all(shapes)
    step = diagonal(shapely.get_coordinates(whole)) / STEPS
    ground = Ground(crs, shapely.get_coordinates(shapely.segmentize(whole, step)))
    if ground.local is None:
        return ground, whole
    if ground.world is None:
        return ground, shapely.transform(shapely.segmentize(whole, step), ground.to_plane)
    west, _, east, _ = whole.bounds
    if ground.world.spanned(west, east):  # the seam is no border, and must not pull the plane's middle toward it
        border = shapely.get_coordinates(shapely.segmentize(whole, step))
        border = border[(west < border[:, 0]) & (border[:, 0] < east)]
        ground = ground.centred(border) if len(border) else ground
    assert ground.world is not None
    outline = ground.world.projected(whole, min(step, LONGEST_STEP * ground.world.turn), ground.to_plane)
    inside = shapely.transform(shapely.point_on_surface(whole), ground.to_plane)
    if outline.is_empty or outline.distance(inside) > ASTRAY * diagonal(np.reshape(outline.bounds, (2, 2))):
        raise ValueError("the region reaches round the globe, so no flat map holds it. Use the sphere")
    return ground, outline


def distortion(outline: "Geometry", ground: Ground) -> float:
    """The most by which a length on the plane exceeds the true one, as a share of it."""
    import shapely

    if ground.local is None:
        return 0.0
    sine = np.linalg.norm(shapely.get_coordinates(outline), axis=1).max() / (2 * radius(ground.crs))
    return float(max(1 - sine**2, np.finfo(float).eps) ** -0.5 - 1)


def mapped(points: Array, shapes: Array, ground: Ground) -> Array:
    """Points of the plane in the CRS, with longitudes in the range that the shapes use."""
    import shapely

    xy = ground.from_plane(points)
    if ground.world is not None:
        west, _, east, _ = shapely.total_bounds(shapes)
        xy[..., 0] -= ground.world.turn * np.round((xy[..., 0] - (west + east) / 2) / ground.world.turn)
        xy[..., 0] = xy[..., 0].clip(west, east)  # the outline's chords stray a little from its meridians
    return xy
