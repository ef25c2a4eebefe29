"""Places that a table gives as geometry, and their coordinate reference systems."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.io.cells import MISSING, text_of
from orbweb.io.events.choosing import stated_names
from orbweb.io.events.rows import Rows
from orbweb.io.events.survey import Survey, listed
from orbweb.spaces.crs import geographic, on_earth

if TYPE_CHECKING:
    import pandas as pd
    from pyproj import CRS

WKT_POINT = re.compile(r"(?:SRID=(\d+);)?\s*(?:MULTI)?POINT\s*Z?M?\s*(?:\(|EMPTY)", re.IGNORECASE)


def crs_of(name: object) -> "CRS":
    import pyproj

    try:
        return pyproj.CRS.from_user_input(name)
    except pyproj.exceptions.CRSError:
        raise ValueError(f"--crs {name!r} is not a known CRS. Try one like EPSG:4326") from None


def degrees_for(crs: "CRS") -> "CRS":
    """The usual longitudes and latitudes on the body that a CRS maps: WGS 84 on Earth."""
    return crs_of("EPSG:4326") if on_earth(crs) else geographic(crs)


def could_be_degrees(xy: Array) -> bool:
    return bool(len(xy) and (np.abs(xy[:, :2]) <= (360, 90)).all())


@dataclass(frozen=True)
class Geometry:
    """A column of points: the table's own geometry, or well-known text."""

    name: str
    crs: "CRS | None"

    @classmethod
    def of(cls, survey: Survey) -> Geometry | None:
        """The one that the user named, or else the table's own if the user named no columns."""
        if survey.settings.listed:
            names = stated_names(survey)
            return cls._written(survey, names[0]) if len(names) == 1 else None
        if not survey.table.spatial:
            return None
        return cls(survey.table.head.geometry.name, survey.table.head.crs)

    @classmethod
    def written(cls, survey: Survey) -> Geometry | None:
        """The table's only column of points in well-known text."""
        found = [geometry for name in survey.free if (geometry := cls._written(survey, name))]
        if len(found) > 1:
            names = listed([geometry.name for geometry in found])
            raise ValueError(f"{survey.table.path}: any of {names} could be meant. Choose with --columns")
        return found[0] if found else None

    @classmethod
    def _written(cls, survey: Survey, name: str) -> Geometry | None:
        first = survey.table.head[name].dropna().head(1).tolist()
        cells = survey.cells(name) if first and not isinstance(first[0], bytes) else []
        found = WKT_POINT.match(cells[0]) if cells else None
        if not found:
            return None
        return cls(name, crs_of(f"EPSG:{found[1]}") if found[1] else None)

    def coordinates(self, rows: Rows, width: int = 2) -> Array:
        """Rows with no geometry are left out."""
        import shapely

        shapes = self._shapes(rows.cells(self.name))
        shapes = shapes[rows.leave_out(shapely.is_missing(shapes) | shapely.is_empty(shapes), "with empty geometry")]
        single = (shapely.get_dimensions(shapes) == 0) & (shapely.get_num_geometries(shapes) == 1)
        if not single.all():
            reject(~single, "each event must be one point", [shape.geom_type for shape in shapes])
        if width == 3:
            reject(~shapely.has_z(shapes), "this space needs points with a height")
        return shapely.get_coordinates(shapes, include_z=width == 3)

    def glimpse(self, survey: Survey) -> Array:
        """x, y and z, which may be NaN, at the head of the table."""
        import shapely

        shapes = survey.table.explained(self._shapes, survey.table.head[self.name])
        return shapely.get_coordinates(shapes, include_z=True)

    def _shapes(self, cells: "pd.Series") -> Array:
        import shapely

        if cells.dtype.name == "geometry":
            return cells.to_numpy()
        text = text_of(cells).str.replace(r"(?i)^SRID=\d+;", "", regex=True)
        shapes = shapely.from_wkt(text.to_numpy(object), on_invalid="ignore")
        unread = shapely.is_missing(shapes) & ~text.str.lower().isin(MISSING).to_numpy(bool)
        reject(unread, f"column {self.name.strip()!r} must hold points such as POINT (1 2)", text)
        return shapes
