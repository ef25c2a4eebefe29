"""Maps of a round body."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.core.fields import Field, Summary
from orbweb.spaces import crs as systems
from orbweb.spaces.dateline import WorldMap
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.maps.sheet import Sheet, lattice

LONLAT = "EPSG:4326"
DEGREE = 4  # of the polynomials between latitudes: on the Earth and on Mars they are exact to a micrometre
CACHED = 2**13  # points that are converted at once, so that the steps stay in the cache
NUDGE = 1e-7  # of the radius: 60 cm on the Earth, which is far above a projection's rounding errors
STRAIGHT = 1e-10  # of the radius: under a millimetre
ROUND_TRIP = 1e-5  # of the radius: a place that comes back further off than this was not on the map


@dataclass(frozen=True)
class Body:
    """An ellipsoid, laid on the sphere of equal area. Areas are kept, and on the Earth lengths within 0.12%."""

    major: float = 6_378_137.0
    minor: float = 6_356_752.314245179  # WGS 84

    def _zone(self, sine: Array) -> Array:
        """The area from the equator up to a latitude, over π times the major axis squared."""
        square = 1 - (self.minor / self.major) ** 2
        if square < 1e-12:
            return 2 * sine
        return (1 - square) * (sine / (1 - square * sine**2) + np.arctanh(square**0.5 * sine) / square**0.5)

    @cached_property
    def radius(self) -> float:
        return self.major * float(np.sqrt(self._zone(np.ones(1))[0] / 2))

    @cached_property
    def _ratios(self) -> tuple[Array, Array]:
        """Coefficients of the ratio of the two latitudes' tangents, in the squared sine of the one that is known."""
        true = np.sin(np.linspace(0.05, 1.5, 40))
        equal = self._zone(true) / self._zone(np.ones(1))
        ratio = equal / true * np.sqrt((1 - true**2) / (1 - equal**2))
        return np.polyfit(true**2, ratio, DEGREE), np.polyfit(equal**2, 1 / ratio, DEGREE)

    def vectors(self, degrees: Array) -> Array:
        """Unit vectors from longitudes and latitudes. A tangent of the half angle gives both sine and cosine."""
        points = np.empty((len(degrees), 3))
        for rows in blocks(len(degrees), CACHED):
            east, north = (np.tan(angle * (np.pi / 360)) for angle in degrees[rows].T)
            square = north * north
            height = 2 * north * np.polyval(self._ratios[0], np.square(2 * north / (1 + square)))
            ring = 1 - square
            shrink = 1 / np.sqrt(height * height + ring * ring)
            square = east * east
            ring *= shrink / (1 + square)
            points[rows, 0] = ring * (1 - square)
            points[rows, 1] = ring * (2 * east)
            points[rows, 2] = height * shrink
        return points

    def degrees(self, points: Array) -> Array:
        """The inverse of `vectors`, with longitudes from -180 to 180."""
        degrees = np.empty((len(points), 2))
        for rows in blocks(len(points), CACHED):
            x, y, z = np.ascontiguousarray(points[rows].T)
            degrees[rows, 0] = np.arctan2(y, x)
            degrees[rows, 1] = np.arctan2(z * np.polyval(self._ratios[1], z * z), np.sqrt(x * x + y * y))
        return np.degrees(degrees, out=degrees)


class GlobeSheet(Sheet):
    """Points are unit vectors on the `body`, whose longitudes and latitudes are in the CRS `datum`."""

    space: Manifold

    def __init__(self, space: Manifold, body: Body, datum: str, crs: str) -> None:
        self.space = space
        self.body = body
        self.datum = datum
        self.crs = crs
        self._system = None if crs == datum == LONLAT else systems.parsed(crs)
        if self._system is None:
            self.world = WorldMap()
            self.unit = 0.0
            size = 180 / np.pi
        else:
            self.world = systems.world_map(self._system)
            angular = self._system.is_geographic
            per_unit = self._system.axis_info[0].unit_conversion_factor
            size = (1 if angular else systems.radius(crs)) / per_unit
            shrink = body.radius / systems.radius(crs)  # far below 1 for the unit sphere
            self.unit = 0.0 if angular else per_unit * (1 if abs(shrink - 1) < systems.SAME_BODY else shrink)
        self.nudge = NUDGE * size
        self._slack = ROUND_TRIP * size
        if self.world:
            pole = min(self.world.pole, self.world.turn / 2)  # Mercator's poles are infinitely far, so it is cut square
            self.limits = -np.inf, -pole, np.inf, pole

    def to_xy(self, points: Array) -> Array:
        degrees = self.body.degrees(points)
        return degrees if self._system is None else systems.moved(degrees, self.datum, self._system)

    def to_points(self, xy: Array) -> Array:
        degrees = xy if self._system is None else systems.moved(xy, self._system, self.datum)
        return self.body.vectors(np.nan_to_num(degrees, posinf=0, neginf=0))

    def lattice_points(self, x: Array, y: Array) -> Array:
        """On a cylinder, one meridian is turned to each longitude, unless a change of datum bends it."""
        if self.world is None:
            return super().lattice_points(x, y)
        equator = self.to_points(lattice(x, np.zeros(1)))
        meridian = self.to_points(lattice(x[:1], y))
        points = np.multiply.outer(np.hypot(meridian[:, 0], meridian[:, 1]), equator)
        points[..., 2] = meridian[:, 2:]
        if np.abs(points[:, -1] - self.to_points(lattice(x[-1:], y))).max() > STRAIGHT:
            return super().lattice_points(x, y)
        return points.reshape(-1, 3)

    def embedded(self, points: Array) -> Array:
        return self.body.radius * points

    def _surveyed(self, xy: Array) -> Array:
        """On the CRS's own datum, since a change of datum may jump from one district to the next."""
        degrees = xy if self._system is None else systems.to_degrees(xy, self._system)
        return self.embedded(self.body.vectors(np.nan_to_num(degrees, posinf=0, neginf=0)))

    def holds(self, xy: Array) -> Array:
        if self.world or self._system is None:
            return np.abs(xy[:, 1]) <= self.limits[3]
        back = systems.from_degrees(systems.to_degrees(xy, self._system), self._system)
        return np.abs(back - xy).max(axis=1) < self._slack

    def copies(self, points: Array) -> list[Array]:
        return self.space.chart.copies(points)

    def particles(self, field: Field, count: int) -> Summary:
        return self.space.chart.dust(field, count)
