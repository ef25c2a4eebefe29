"""The mass in given places."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.answers.result import Result
from orbweb.arrays import Array, blocks
from orbweb.core.fields import Field
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.errors import reject
from orbweb.spaces import crs as systems
from orbweb.spaces.maps.mosaic import covering, usual_width
from orbweb.spaces.maps.patches import Patches
from orbweb.spaces.maps.raster import true_sides
from orbweb.spaces.maps.sheet import Sheet
from orbweb.spaces.maps.tracing import polygons_of
from orbweb.spaces.network.space import Network
from orbweb.spaces.sheets import cover, sheet_of

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries
    from pandas import Series
    from shapely import Geometry

DRAWS = 2**20  # at which a function is tried: a probability then has a standard error of 0.0005 at most
AT_ONCE = 2**18  # of those
STRAYS = 2**16  # draws, of which a few hundred at most measure the mass that lies far from the data
PIXELS = 500, 5000  # the fewest and the most along whose lines polygons are cut
HAIR = 1e-10  # of the coordinates: a street this near a border, which is under a millimetre, runs along it
GLANCING = 0.01  # of a piece: if less of it lies along a border, it only crosses that
STREET_PIECES = 100_000  # at most, beyond one for each line


def probability(
    result: Result, where: "GeoSeries | GeoDataFrame | Geometry | list[Geometry] | Callable[[Any], Any]"
) -> "float | Series":
    """A number for a function or for one polygon. For several polygons, a Series with their index."""
    import geopandas
    import pandas as pd
    import shapely

    if callable(where):
        return _where_true(result.domain, result.field, where)
    if isinstance(where, shapely.Geometry):
        return float(probability(result, [where]).iloc[0])  # type: ignore[union-attr]
    try:
        polygons = where.geometry if hasattr(where, "geometry") else geopandas.GeoSeries(list(where))
    except TypeError, ValueError:
        raise ValueError(f"where must be polygons or a function of points, got {type(where).__name__}") from None
    shapes = shapely.force_2d(polygons.to_numpy())
    present = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
    reject(present & (shapely.get_dimensions(shapes) != 2), "where must hold polygons", polygons.geom_type)
    advice = "shapely.make_valid repairs most"
    reject(present & ~shapely.is_valid(shapes), "polygons must be valid", shapely.is_valid_reason(shapes), advice)
    crs = polygons.crs and polygons.crs.to_wkt()
    mass = np.zeros(len(shapes))
    if present.any():
        mass[present] = _in_polygons(result.domain, result.field, shapes[present], crs)
    return pd.Series(mass, polygons.index, name="probability")


def point_masses(space: Space, field: Field) -> tuple[Array, Array]:
    """Points that stand for a density, and their masses: exact where the points are nodes, and otherwise draws."""
    if space.coordinates is not None:
        return draws(space, field, DRAWS), np.full(DRAWS, 1 / DRAWS)
    points, weights = space.quadrature(field)
    return points, weights * field(points)


def _where_true(space: Space, field: Field, where: Callable[[Any], Any]) -> float:
    points, masses = point_masses(space, field)
    total = 0.0
    for rows in blocks(len(points), AT_ONCE):
        holds = np.asarray(where(space.export(points[rows])))
        if holds.dtype != bool or holds.size != len(masses[rows]):
            raise ValueError(
                f"where must return True or False for each point: got {holds.dtype} with shape {holds.shape} "
                f"for {len(masses[rows]):,} points"
            )
        total += masses[rows][holds.ravel()].sum()
    return float(total)


def _in_polygons(space: Space, field: Field, shapes: Array, crs: str | None) -> Array:
    if isinstance(space, Network):
        return _on_streets(space, field, shapes, crs)
    own = sheet_of(space)
    if own is None:
        raise ValueError(f"{space!r} has no map for polygons to lie on. Give a function of points")
    return _on_sheet(own.crs and sheet_of(space, crs) or own, field, shapes)


def _on_sheet(sheet: Sheet, field: Field, shapes: Array) -> Array:
    """The field is integrated around the data. Draws measure the little mass that lies further out."""
    import shapely.affinity

    owner = np.arange(len(shapes))
    if turn := sheet.turn:  # a polygon counts in whichever turn of longitude it is written
        shifts = (-turn, 0), (0, 0), (turn, 0)
        shapes = np.concatenate([shapely.transform(shapes, np.array(shift).__add__) for shift in shifts])
        owner = np.tile(owner, len(shifts))
    if (land := sheet.land) is not None:
        lands = shapely.union_all([shapely.affinity.translate(land, shift) for shift in {0, turn or 0}])
        shapely.prepare(lands)
        for row in np.flatnonzero(~shapely.contains(lands, shapes)):
            shapes[row] = polygons_of(lands.intersection(shapes[row]))
    boxes = [each.bounds for each in cover(sheet.space, sheet, field)]
    area = sum(true_sides(sheet, box).prod() for box in boxes)
    mass = np.zeros(len(shapes))
    xy = sheet.to_xy(np.vstack(sheet.copies(draws(sheet.space, field, STRAYS))))
    each = 1 / len(xy)
    for raster in covering(sheet, boxes, usual_width(area, field.scale, *PIXELS)):
        patches = Patches(raster, shapes)
        if len(patches.owner):
            mass += np.bincount(patches.owner, patches.integrate(field), len(shapes))
        xy = np.delete(xy, raster.locate(xy)[0], axis=0)
    xy = sheet.from_west(xy, sheet.world.west) if sheet.world else xy
    holders = shapely.STRtree(shapely.points(xy[np.isfinite(xy).all(axis=1)])).query(shapes, "intersects")[0]
    return np.minimum(np.bincount(owner, mass + each * np.bincount(holders, minlength=len(shapes))), 1)


def _on_streets(space: Network, field: Field, shapes: Array, crs: str | None) -> Array:
    """A street that runs along the border of several polygons is shared between them."""
    import shapely

    pieces = space.cells(field, max(field.scale / 8, space.volume / STREET_PIECES))
    lines = pieces.frame().geometry
    if crs and lines.crs and not lines.crs.equals(crs):
        lines = shapely.transform(lines.to_numpy(), lambda xy: systems.moved(xy, space.streets.lines.ground.crs, crs))
    lines = np.asarray(lines)
    hair = HAIR * np.abs(shapely.total_bounds(lines)).max()
    inner, outer = (shapely.buffer(shapes, width, join_style="mitre") for width in (-hair, hair))
    shapely.prepare(inner)
    shape, piece = shapely.STRtree(lines).query(outer, "intersects")
    share = np.ones(len(piece))
    cut = np.flatnonzero(~shapely.contains_properly(inner[shape], lines[piece]))
    length = np.maximum(shapely.length(lines[piece[cut]]), np.finfo(float).tiny)
    within, touching = (
        shapely.length(shapely.intersection(lines[piece[cut]], around[shape[cut]])) / length
        for around in (inner, outer)
    )
    along = touching - within
    sharers = np.bincount(piece[cut], along > GLANCING, len(lines))[piece[cut]]
    share[cut] = within + along / np.maximum(sharers, 1)
    return np.bincount(shape, share * pieces.integrate(field)[piece], len(shapes)).astype(float)
