"""A cap of the 2-sphere as a plane, and smoothing on such planes where kernels are narrow."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random, blocks
from orbweb.calculus.radial import FlatKernel
from orbweb.core.fields import Summary
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.smoothing import FlatSmoothed
from orbweb.spaces.round.smoothing import RoundSmoothed
from orbweb.spaces.spectral import MOST_WORK

NARROW = 6e-3  # radians: a narrower kernel is the flat one within the tolerance, and a wider one has few harmonics
FLAT_CAP = 0.03  # radians: within it the plane's lengths are right within 1e-4
FURTHEST = 0.5  # radians: a narrow kernel that never dies away, as a series has, is negligible from here on
PER_POINT, PER_PLANE = 4e3, 2e7  # in the rough nanoseconds that rank routes: what a plane's transform may cost
CACHED = 2**13  # points that are projected at once, so that the steps stay in the cache


def cap(points: Array) -> tuple[Array, float]:
    """A centre near the middle of some unit vectors, and the chord to the furthest of them."""
    middle = np.array([column.min() + column.max() for column in points.T])
    length = np.linalg.norm(middle)
    centre = middle / length if length > 1e-9 else points[0]
    return centre, float(np.linalg.norm(points[np.argmin(points @ centre)] - centre))


class Plane(FlatChart):
    """Lambert's equal-area projection around a `centre`. Points are unit vectors, and the axes run east and north."""

    def __init__(self, centre: Array, radius: float) -> None:
        super().__init__(np.full(2, -np.inf), np.full(2, np.inf), periodic=False)
        self.centre = centre
        self.radius = radius
        longitude = np.arctan2(centre[1], centre[0])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        self.basis = np.array([east, np.cross(centre, east), centre])

    def to_axes(self, points: Array) -> Array:
        axes = np.empty((len(points), 2))
        for rows in blocks(len(points), CACHED):
            east, north, up = self.basis @ points[rows].T
            stretch = self.radius * np.sqrt(2 / np.maximum(1 + up, 1e-12))
            axes[rows, 0] = np.where(up > 1e-12 - 1, east * stretch, 2 * self.radius)  # the antipode is the rim
            axes[rows, 1] = north * stretch
        return axes

    def to_points(self, coordinates: Array) -> Array:
        flat = coordinates / self.radius
        square = np.minimum(np.einsum("ij,ij->i", flat, flat), 4)
        return np.column_stack([flat * np.sqrt(1 - square / 4)[:, None], 1 - square / 2]) @ self.basis

    def outliers(self, points: Array) -> Array:
        return np.zeros(len(points), bool)

    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        return self.to_points(self.to_axes(points) + sigma * rng.standard_normal((len(points), 2)))

    def reference(self, points: Array) -> Array:
        return super().reference(self.to_axes(points))

    def draw_reference(self, n: int, rng: Random) -> Array:
        return self.to_points(super().draw_reference(n, rng))


class GlobeSmoothed(RoundSmoothed):
    """Where narrow kernels are too many for pairs and too fine for harmonics, each cap of sources is a plane."""

    def masses(self, rows: slice, column: int) -> tuple[Array, Array]:
        angles, weights = super().masses(rows, column)
        return angles, weights / self.chart.radius**2

    @cached_property
    def _cap(self) -> tuple[Array, float]:
        return cap(self.source.points)

    @property
    def reach(self) -> float:
        reach = FlatKernel(self.unit_filter, 2).reach if self.diffusion else np.inf
        return self.if_sparse(reach, 2 * self._cap[1])

    @cached_property
    def _flat(self) -> tuple[Plane, FlatSmoothed]:
        plane = Plane(self._cap[0], self.chart.radius)
        source = Summary(plane.to_axes(self.source.points), self.source.weights)
        return plane, FlatSmoothed(self.space, FlatChart(plane.low, plane.high, periodic=False), source, self.g)

    @cached_property
    def _halves(self) -> list[GlobeSmoothed]:
        along = max(self.source.points.T, key=np.ptp)
        lower = along < (along.min() + along.max()) / 2
        return [GlobeSmoothed(self.space, self.chart, self.source[rows], self.g) for rows in (lower, ~lower)]

    def _at(self, points: Array, column: Array | None) -> Array:
        if self.unit_filter.scale > NARROW:
            return super()._at(points, column)
        # A sharp cut falls between two degrees, so a plane would be off by a share of about the scale in radians.
        sharp, small = not self.g.shape.smooth, self._cap[1] <= FLAT_CAP
        if sharp or not small:
            cost, route = self.cheapest(points)
            most = MOST_WORK if sharp else PER_PLANE + PER_POINT * (len(points) + len(self.source.points))
            if route is not None and cost <= most:
                return route.at(points, column)
        if small:
            plane, flat = self._flat
            return flat.at(plane.to_axes(points), column)
        reach = min(FlatKernel(self.unit_filter, 2).reach, FURTHEST)
        total = np.zeros((len(points), self.source.weights.shape[1]) if column is None else len(points))
        for half in self._halves:
            centre, chord = half._cap
            near = np.flatnonzero(points @ centre >= 1 - (chord + reach) ** 2 / 2 - 1e-15)
            total[near] += half.at(points[near], None if column is None else column[near])
        return total
