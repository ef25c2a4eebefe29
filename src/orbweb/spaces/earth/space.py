"""The `Earth` space."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, Random, extent, product
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Summary
from orbweb.core.records import Entries, Record
from orbweb.core.terms import Reference
from orbweb.core.window import Window
from orbweb.errors import numbers, reject
from orbweb.filters import Filter
from orbweb.spaces import crs as systems
from orbweb.spaces.earth.coordinates import EarthCoordinates
from orbweb.spaces.earth.window import Site
from orbweb.spaces.flat.grid import FlatGrids
from orbweb.spaces.ground import coordinates
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.maps.extents import WHOLE, Extent, extents_of
from orbweb.spaces.maps.globe import LONLAT, Body, GlobeSheet
from orbweb.spaces.maps.mosaic import Mosaic
from orbweb.spaces.maps.sheet import Sheet
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.round.grids import RoundGrids
from orbweb.spaces.round.plane import GlobeSmoothed, Plane
from orbweb.spaces.round.sphere import Sphere
from orbweb.spaces.tensor import TensorGrids

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries
    from pandas import DataFrame

FINEST = 1.0  # metres: however far apart the places are, a bandwidth this fine is worth trying in each
PROBES = 9  # along each side of a window that is given in a CRS, whose sides bend on the ground


class Earth(Manifold):
    """The ground, with no streets and no border: a garden, a city or the planet.

    Points are a GeoSeries or a GeoDataFrame in any CRS, or an array with shape `(n, 2)`. Bandwidths are in
    metres and densities are per true square metre. Tables, rasters and contours cover the data, in their CRS.

    Args:
        crs: Of points that are given as arrays. By default they are longitude and latitude. A CRS of another
            body, such as Mars, gives that body.

    Examples:
        >>> import orbweb as ow
        >>> ow.Earth().distance([(179.99, 0)], [(-179.99, 0)]).round(-1)
        array([[2220.]])
        >>> nests = ow.estimate(ow.Earth(), [(15.60, 78.22), (15.61, 78.22)], ow.Heat(100))
        >>> (1e6 * nests.pdf([(15.60, 78.22)])).round(1)  # per square kilometre
        array([8.5])
    """

    dim = 2
    unit = "metre"

    def __init__(self, crs: object = None) -> None:
        self.given = None if crs is None else _spelled(crs)
        self.crs = self.given or LONLAT  # of the output
        self.site: Site | None = None

    def taking(self, points: Any) -> Self:
        own = getattr(getattr(points, "geometry", None), "crs", None)
        if not own or _spelled(own) == self.crs:
            return self
        taken = self._with(crs=_spelled(own))
        return taken if self.given or systems.on_earth(own) else taken._with(given=taken.datum)

    # The body

    @cached_property
    def datum(self) -> str:
        """The CRS of the longitudes and latitudes that the internal points stand for."""
        return LONLAT if self.crs == LONLAT else systems.geographic(systems.parsed(self.crs)).to_wkt()

    @cached_property
    def body(self) -> Body:
        if self.crs == LONLAT:
            return Body()
        ellipsoid = systems.parsed(self.datum).ellipsoid
        assert ellipsoid is not None
        return Body(ellipsoid.semi_major_metre, ellipsoid.semi_minor_metre)

    @cached_property
    def globe(self) -> RoundChart:
        """The sphere of equal area, on which the internal points are unit vectors."""
        return RoundChart(2, np.eye(3)[None], radius=self.body.radius)

    @cached_property
    def plane(self) -> Plane | None:
        """Where the data lie close together, the space is an unbounded plane with a window around them."""
        return self.site.plane(self.body.radius) if self.site else None

    @property
    def chart(self) -> Plane | RoundChart:  # type: ignore[override]
        return self.plane or self.globe

    @property
    def volume(self) -> float:  # type: ignore[override]
        return np.inf if self.plane else self.globe.volume

    @property
    def measure(self) -> str:
        return "square metre"

    # Points

    def sheet(self, crs: str | None = None) -> GlobeSheet:
        """The ground as a map, by default in the data's CRS."""
        return self._sheet if crs in (None, self.crs) else GlobeSheet(self, self.body, self.datum, _spelled(crs))

    @cached_property
    def _sheet(self) -> GlobeSheet:
        return GlobeSheet(self, self.body, self.datum, self.crs)

    def check(self, points: "GeoDataFrame | GeoSeries | ArrayLike") -> Array:
        own = getattr(getattr(points, "geometry", None), "crs", None)
        crs = _spelled(own) if own else self.given or LONLAT
        xy = coordinates(points, None)
        scale = np.ones(2) if crs == LONLAT else systems.degrees_per_unit(systems.parsed(crs))
        if scale is not None and len(xy) and (np.abs(extent(xy)) * np.abs(scale) > (360, 90)).any():
            advice = "If they are in metres or feet, give their CRS, as in Earth(32633)"
            reject(np.abs(xy[:, 0] * scale[0]) > 360, "longitudes must be in degrees", xy[:, 0], advice)
            advice = "Are longitude and latitude swapped?"
            reject(np.abs(xy[:, 1] * scale[1]) > 90, "latitudes must lie between -90 and 90", xy[:, 1], advice)
        if crs == self.datum:
            return self.body.vectors(xy)
        degrees = systems.moved(xy, crs, self.datum)
        lost = ~np.isfinite(degrees[:, 0]) | ~(np.abs(degrees[:, 1]) <= 90)
        reject(lost, "points lie outside their CRS", xy, "Set the right CRS")
        return self.body.vectors(degrees)

    def export(self, points: Array) -> Array:
        return self.sheet(self.given or LONLAT).to_xy(points)

    @cached_property
    def coordinates(self) -> EarthCoordinates:
        middle = self.site.marks[:1] if self.site else np.eye(3)[:1]
        return EarthCoordinates(self.globe, self.sheet(), self.plane.centre[None] if self.plane else middle)

    def between(self, a: Array, b: Array) -> Array:
        return self.body.radius * Sphere().between(a, b)

    @cached_property
    def diameter(self) -> float:
        return self.site.width(self.body.radius) if self.site else np.pi * self.body.radius

    def scales(self) -> tuple[float, float]:
        finest, coarsest = super().scales()
        return min(finest, FINEST), coarsest

    # Fields

    def reference(self, points: Array) -> Array:
        return self.plane.reference(points) if self.plane else super().reference(points)

    def draw_reference(self, n: int, rng: Random) -> Array:
        return (self.plane or Sphere()).draw_reference(n, rng)

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        return self.draw_reference(n, rng) if isinstance(field, Reference) else super().draw(field, n, rng)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return GlobeSmoothed(self, self.globe, summary, g)

    @cached_property
    def grids(self) -> TensorGrids:
        if self.plane:
            return FlatGrids(self.plane, repr(self), self.scales()[1])
        return RoundGrids(self.globe, repr(self), np.pi * self.body.radius / 2)

    def extents(self, sheet: Sheet, field: Field) -> list[Extent]:
        """Boxes around every event, and nearly all the mass."""
        marks, margin = (self.site.marks, self.site.margin) if self.site else (None, 0)
        return extents_of(sheet, field, WHOLE, marks, margin)

    def cells(self, field: Field, resolution: float | None) -> Cells:
        boxes = [each.bounds for each in self.extents(self.sheet(), field)]
        return Mosaic.over(self.sheet(), boxes, field, resolution)

    def _label(self, low: Array, high: Array) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(self.export(self.chart.to_points((low + high) / 2)), columns=["x", "y"])

    # The part that holds the data

    def domain_for(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        return super().domain_for(summary, stretch)._with(site=Site.of(summary.points, self.body.radius, reach))

    @property
    def window(self) -> Window[Self]:
        return EarthWindow(self)  # type: ignore[return-value]

    # Telling and saving

    def notes(self) -> list[str]:
        output = "" if self.crs == (self.given or LONLAT) else f", and output is in {systems.parsed(self.crs).name}"
        return [f"lengths are in metres{output}"]

    def record(self) -> Entries:
        return {"crs": self.given, "output": self.crs, "site": self.site and self.site.record()}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        site = Site.from_record(record.record("site")) if record.has("site") else None
        return cls(record.optional(record.text, "crs"))._with(crs=_spelled(record.text("output")), site=site)

    def __repr__(self) -> str:
        return "Earth()" if self.given in (None, LONLAT) else f"Earth({systems.parsed(self.given).name!r})"


class EarthWindow(Window[Earth]):
    def around(self, f: Callable[[Array], Array], bounds: ArrayLike | None) -> Earth:
        """Without bounds, the whole globe."""
        if bounds is None:
            return self.space
        sides = numbers(bounds, "window", 2)
        if len(sides) != 2 or (sides[:, 0] >= sides[:, 1]).any():
            raise ValueError("window must be a (low, high) pair for each axis, with low < high")
        probes = self.space.check(product([np.linspace(low, high, PROBES) for low, high in sides]))
        return self.space._with(site=Site(probes, 0.0, 0.0))

    def widened(self, reach: float) -> Earth:
        return self.space._with(site=self.space.site and self.space.site.widened(reach))

    def roomy(self, reach: float) -> Earth:
        return self.widened(max(reach - self.space.site.reach, 0)) if self.space.site else self.space


def _spelled(name: object) -> str:
    """One text for a CRS, however it was named. It must be a map of some body."""
    if isinstance(name, str) and name == LONLAT:
        return LONLAT
    crs = systems.parsed(name).to_2d()
    if crs.is_geocentric:
        raise ValueError(f"the CRS ({crs.name}) has three axes from the body's centre. Project the data to a map")
    if crs.geodetic_crs is None:
        raise ValueError(f"the CRS ({crs.name}) is a local grid, which is not tied to the Earth. Use Euclidean(2)")
    return LONLAT if crs.equals(LONLAT, ignore_axis_order=True) else crs.to_wkt()
