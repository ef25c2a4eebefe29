"""The geometry of a sphere of some radius, divided by a finite group of isometries."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random, blocks
from orbweb.calculus.radial import SphereKernel, sphere_area
from orbweb.calculus.threads import parallel
from orbweb.filters import heat
from orbweb.spaces.chart import Chart


class RoundChart(Chart):
    """Points are unit vectors, and `points @ matrix` is the same point for each matrix in `group`.

    S³ has the chart of `calculus.rings`; if `projective`, that chart already takes q and −q as one, and
    the radius is 2, so that distance is the angle of rotation. Other spheres have polar angles from the
    last coordinate down, and then a longitude.
    """

    def __init__(self, dim: int, group: Array, projective: bool = False, radius: float = 1.0) -> None:
        self.dim = dim
        self.group = group
        self.projective = projective
        self.radius = 2.0 if projective else radius

    @property
    def pace(self) -> Array:
        """Euler angles are already lengths on the sphere of rotations."""
        return np.full(self.dim, 1.0 if self.projective else 1 / self.radius)

    @property
    def volume(self) -> float:
        return sphere_area(self.dim) * self.radius**self.dim / len(self.full_group)

    @property
    def full_group(self) -> Array:
        return np.concatenate([self.group, -self.group]) if self.projective else self.group

    @cached_property
    def cosets(self) -> Array:
        """The group, less its turns around the last angle of the chart. Transforms and grids allow for those."""
        if not self.projective:
            return self.group
        w, z, x, y = self.group[:, 0].T
        axis = np.column_stack([x * z + w * y, y * z - w * x, x * x + y * y])  # where each rotation takes z
        return self.group[np.unique(np.round(axis, 6) + 0.0, axis=0, return_index=True)[1]]

    @property
    def fold(self) -> int:
        return len(self.group) // len(self.cosets)

    @cached_property
    def pole(self) -> Array:
        """The centre of the fundamental zone, a little off every axis of symmetry."""
        pole = 1e-3 * np.sqrt(np.arange(2, self.dim + 3) % 7 + 0.1)
        pole[0 if self.dim == 3 else -1] = 1
        return pole / np.linalg.norm(pole)

    def canonical(self, points: Array) -> Array:
        """The copy of each point that lies nearest to the pole."""
        group, pole = self.full_group, self.pole
        if len(group) == 1:
            return points
        result = np.empty_like(points)
        for rows in blocks(len(points), 50_000):
            best = np.argmax(points[rows] @ (group @ pole).T, axis=1)
            result[rows] = np.einsum("ni,nij->nj", points[rows], group[best])
        return result

    def copies(self, points: Array) -> list[Array]:
        return [points @ matrix for matrix in self.group]

    def to_axes(self, points: Array) -> Array:
        angles = np.empty((len(points), self.dim))

        def fill(rows: slice) -> None:
            """NumPy vectorises arctan2 only on contiguous rows, and small blocks stay in the cache."""
            self._angles(np.ascontiguousarray(points[rows].T), angles[rows])

        parallel(fill, blocks(len(points), 2**15), len(points) / 4)
        return angles

    def _angles(self, x: Array, angles: Array) -> None:
        if self.dim == 3:
            eta = np.arctan2(np.hypot(x[2], x[3]), np.hypot(x[0], x[1]))
            one, two = np.arctan2(x[1], x[0]), np.arctan2(x[3], x[2])
            angles.T[:] = (2 * eta, one + two, one - two) if self.projective else (eta, one, two)
            angles[:, 1:] %= 2 * np.pi
            return
        below = x[0] * x[0]
        for level in range(2, self.dim + 1):
            below += x[level - 1] * x[level - 1]
            angles[:, self.dim - level] = np.arctan2(np.sqrt(below), x[level])
        longitude = np.arctan2(x[1], x[0])
        angles[:, -1] = longitude + 2 * np.pi * (longitude < 0)

    def to_points(self, coordinates: Array) -> Array:
        angles, x = coordinates.T, np.empty((len(coordinates), self.dim + 1))
        if self.dim == 3:
            t, u, v = angles
            eta, one, two = (t / 2, (u + v) / 2, (u - v) / 2) if self.projective else angles
            cos, sin = np.cos(eta), np.sin(eta)
            x.T[:] = cos * np.cos(one), cos * np.sin(one), sin * np.cos(two), sin * np.sin(two)
            return x
        rest = np.ones(len(x))
        for axis, angle in enumerate(angles[:-1]):
            x[:, self.dim - axis] = rest * np.cos(angle)
            rest *= np.sin(angle)
        x[:, 0], x[:, 1] = rest * np.cos(angles[-1]), rest * np.sin(angles[-1])
        return x

    def box(self) -> tuple[Array, Array]:
        turns = [self.radius / 2, 2, 2] if self.dim == 3 else [1] * (self.dim - 1) + [2]
        return np.zeros(self.dim), np.pi * np.array(turns)

    def jacobian(self, axis: int, x: Array) -> Array:
        shared = 1 / len(self.group) / float(self.pace.prod()) if axis == 0 else 1.0
        if self.dim == 3 and axis == 0:
            return shared * (np.sin(x) if self.projective else np.sin(x) * np.cos(x))
        return np.ones_like(x) if self.dim == 3 else shared * np.sin(x) ** (self.dim - 1 - axis)

    def _shuffled(self, points: Array, rng: Random) -> Array:
        """A random copy of each point."""
        pick = rng.integers(len(self.group), size=len(points))
        for index, matrix in enumerate(self.group[1:], 1):
            points[pick == index] = points[pick == index] @ matrix
        return points

    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        sigma /= self.radius
        kernel = SphereKernel(heat(sigma), self.dim)
        angle = np.linspace(0, min(np.pi, sigma * (6 + self.dim**0.5)), 2049)
        middle = (angle[1:] + angle[:-1]) / 2
        mass = np.maximum(kernel(2 * np.sin(middle / 2)), 0) * (np.sin(middle) / np.sin(middle).max()) ** (self.dim - 1)
        step = np.interp(rng.random(len(points)), np.append(0, np.cumsum(mass)) / mass.sum(), angle)[:, None]
        heading = rng.standard_normal(points.shape)
        heading -= np.einsum("ij,ij->i", heading, points)[:, None] * points
        heading /= np.linalg.norm(heading, axis=1, keepdims=True)
        return self._shuffled(np.cos(step) * points + np.sin(step) * heading, rng)
