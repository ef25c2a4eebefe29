"""The `Region` space."""

from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.fields import Field, Summary
from orbweb.core.records import Entries, Record
from orbweb.errors import OutOfReach, plural, reject
from orbweb.filters import Filter
from orbweb.spaces.ground import Ground, coordinates, diagonal, shapes_and_table
from orbweb.spaces.maps.extents import Extent, clustered
from orbweb.spaces.maps.mosaic import usual_width
from orbweb.spaces.maps.plain import GroundSheet
from orbweb.spaces.maps.sheet import Sheet
from orbweb.spaces.records import ground_record, restored_ground, restored_table
from orbweb.spaces.surface.base import Surface
from orbweb.spaces.surface.coordinates import SurfaceCoordinates
from orbweb.spaces.surface.inland import CLEAR, Inland
from orbweb.spaces.surface.levels import MOST_VERTICES, REACH, SAVING
from orbweb.spaces.surface.meshing import Meshes
from orbweb.spaces.surface.outline import distortion, mapped, surveyed
from orbweb.spaces.surface.squares import Squares, separate

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries
    from shapely import Geometry

    from orbweb.calculus.nearest import Nearest

NOTED = 0.05  # the distortion of lengths past which the summary mentions it
FAR = 1e-3  # of the diagonal: how far outside an event may lie by default, as borders are simplified
KEY_DIGITS = 10  # of the diagonal, to which two places must agree to be the same
MOST_SQUARES = 25_000  # of a table by default, before the border cuts them: a file of a few megabytes


class GroundCoordinates(SurfaceCoordinates):
    """Readings are in the input's CRS."""

    levels: Meshes

    def __init__(self, levels: Meshes, ground: Ground, diameter: float) -> None:
        super().__init__(levels)
        self.ground = ground
        self.diameter = diameter

    def key(self, points: Array) -> Array:
        return np.round((points - self.levels.outline.bounds[:2]) / self.diameter, KEY_DIGITS)

    def read(self, points: Array) -> Array:
        return self.ground.from_plane(points)

    def place(self, readings: Array) -> Array:
        return self._nearest(self.ground.to_plane(readings))

    def cell_length(self, steps: Array) -> float:
        middle = self.levels[0].centres[:1]
        return float(np.linalg.norm(self.ground.to_plane(self.read(middle) + np.diag(steps)) - middle, axis=1).max())


class Region(Surface):
    """Polygons, which may have holes. Mass flows around lakes and stays inside the border.

    Polygons that share a border form one region. Points and units are as for `Network`.

    Args:
        polygon: A shapely polygon or multipolygon, a GeoSeries or a GeoDataFrame.
        max_distance: How far outside an event may lie, to be moved to the border. The default is 0.1% of
            the region's diagonal.

    Examples:
        >>> import shapely
        >>> import orbweb as ow
        >>> ow.Region(shapely.box(0, 0, 10, 6).difference(shapely.box(4, 2, 6, 4)))
        Region(area 56)
    """

    def __init__(self, polygon: "GeoDataFrame | GeoSeries | Geometry", *, max_distance: float | None = None) -> None:
        import shapely

        shapes, self.table, crs = shapes_and_table(polygon)
        present = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
        if not present.any():
            raise ValueError("there are no polygons")
        kinds = [getattr(shape, "geom_type", None) for shape in shapes]
        reject(
            present & (shapely.get_dimensions(shapes) != 2), "a region needs polygons", kinds, "For lines use Network"
        )
        advice = "shapely.make_valid repairs most"
        reject(present & ~shapely.is_valid(shapes), "polygons must be valid", shapely.is_valid_reason(shapes), advice)
        shapes = shapely.force_2d(shapes)
        xy = shapely.get_coordinates(shapes)
        if len(xy) > MOST_VERTICES:
            raise OutOfReach(f"the border has {len(xy):,} vertices, and the limit is {MOST_VERTICES:,}. Simplify it")
        self.shapes = shapes
        self.ground, self.outline = surveyed(shapes, crs)
        self.volume = float(self.outline.area)
        self.max_distance = self._limit(max_distance, FAR * self.diameter)

    @classmethod
    def from_file(cls, path: str | PathLike[str], layer: str | None = None, **options: Any) -> Self:
        """Read polygons from a GeoPackage, Shapefile, GeoJSON or GeoParquet file. `options` are those of `Region`.

        Examples:
            >>> import geopandas, shapely
            >>> import orbweb as ow
            >>> geopandas.GeoSeries([shapely.box(5e5, 4e6, 501e3, 4001e3)], crs=32633).to_file("park.gpkg")
            >>> ow.Region.from_file("park.gpkg").measure
            'square metre'
        """
        from orbweb.io.geometry import read_shapes

        return cls(read_shapes(path, layer, dimension=2), **options)

    def record(self) -> Entries:
        geometry = {"shapes": list(self.shapes), "outline": self.outline, "max_distance": self.max_distance}
        return {"ground": ground_record(self.ground), "table": self.table, **geometry}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        import shapely

        table = restored_table(record)
        shapes = np.fromiter(record.value("shapes", list), object)
        record.require(len(shapes) == len(table) and shapely.is_valid_input(shapes).all(), "shapes", "one for each row")
        outline = record.value("outline", shapely.Geometry)
        record.require(0 < outline.area < np.inf, "outline", "a polygon with some area")
        region = object.__new__(cls)._with(
            table=table,
            shapes=shapes,
            outline=outline,
            volume=float(outline.area),
            ground=restored_ground(record.record("ground")),
            max_distance=record.number("max_distance", 0, np.inf),
        )
        record.require(region.grids.vertices(0) <= 2 * MOST_VERTICES, "outline", "within the limit of vertices")
        return region

    @property
    def unit(self) -> str:  # type: ignore[override]
        return self.ground.unit

    @cached_property
    def grids(self) -> Meshes:
        return Meshes(self.outline, repr(self), self.diameter / 2)

    @cached_property
    def coordinates(self) -> SurfaceCoordinates:
        return GroundCoordinates(self.grids, self.ground, self.diameter)

    @cached_property
    def diameter(self) -> float:
        return diagonal(np.reshape(self.outline.bounds, (2, 2)))

    def check(self, points: "GeoDataFrame | GeoSeries | ArrayLike") -> Array:
        return self._project(self.ground.to_plane(coordinates(points, self.ground.crs)), "outside the region")

    def export(self, points: Array) -> Array:
        return mapped(points, self.shapes, self.ground)

    @cached_property
    def _border(self) -> "Nearest":
        import shapely

        from orbweb.calculus.nearest import Nearest

        xy, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(self.outline)), return_index=True)
        return Nearest(np.stack([xy[:-1], xy[1:]], axis=1)[ring[:-1] == ring[1:]])

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        """Narrow heat takes triangles only for the masses near the border, if that spares most of them."""
        if not (g.shape.gaussian and self.grids.costly(g.scale, rough)):
            return self._on_triangles(summary, g, rough)
        near = self._border.query(summary.points)[2] < CLEAR * g.scale
        reached = min((CLEAR + REACH) * g.scale * self.outline.length, near.sum() * ((2 * REACH + 1) * g.scale) ** 2)
        if near.all() or SAVING * reached > self.volume:
            return self._on_triangles(summary, g, rough)
        shore = self._on_triangles(summary[near], g, rough) if near.any() else None
        return Inland(self, summary, g.scale, near, shore)

    def between(self, a: Array, b: Array) -> Array:
        import shapely

        result = super().between(a, b)
        roomy = self.outline.buffer(1e-9 * self.diameter, join_style="mitre")
        shapely.prepare(roomy)
        for start, row in zip(a, result, strict=True):
            straight = np.linalg.norm(b - start, axis=1)
            maybe = np.flatnonzero(row < 1.05 * straight + self.grids.spacing)
            sight = shapely.linestrings(np.stack([np.broadcast_to(start, (len(maybe), 2)), b[maybe]], axis=1))
            seen = maybe[shapely.covers(roomy, sight)]
            row[seen] = straight[seen]
        return result

    @cached_property
    def _whole(self) -> "Geometry":
        import shapely

        return shapely.union_all(self.shapes)

    def sheet(self, crs: str | None = None) -> GroundSheet:
        """The region as a map, by default in its own CRS."""
        return GroundSheet(self, self.ground, self._whole, crs)

    def extents(self, sheet: Sheet) -> list[Extent]:
        """Boxes around all of it, with the share of its area on the map that each holds."""
        import shapely

        parts = shapely.get_parts(sheet.land)
        corners = shapely.bounds(parts)
        return clustered(sheet, corners[:, :2], corners[:, 2:], shapely.area(parts) / shapely.area(parts).sum())

    @cached_property
    def _separate(self) -> Array:
        return separate(self.shapes)

    def cells(self, field: Field, resolution: float | None) -> Squares:
        usual = usual_width(self.volume, field.scale, most=MOST_SQUARES)
        return Squares(self.sheet(), self._separate, self.table, resolution or usual)

    def notes(self) -> list[str]:
        import shapely

        parts, empty = shapely.get_num_geometries(self.outline), int((~(shapely.area(self.shapes) > 0)).sum())
        skipped = f", {empty:,} empty {plural('row', empty)}" if empty else ""
        notes = [f"{parts:,} {plural('piece', parts)}{skipped}; lengths are in {plural(self.unit)}"]
        if (error := distortion(self.outline, self.ground)) > NOTED:
            notes.append(f"it is so wide that lengths at its rim are off by up to {error:.0%}")
        return notes

    def __repr__(self) -> str:
        return f"Region(area {self.volume:,.6g})"
