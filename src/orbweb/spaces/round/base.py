"""A sphere of some radius, divided by a finite group of isometries."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.fft import next_fast_len

from orbweb.arrays import Array, Random, blocks
from orbweb.calculus.radial import SphereKernel, sphere_area
from orbweb.calculus.threads import parallel
from orbweb.core.fields import Field, Summary
from orbweb.errors import numbers, reject
from orbweb.filters import Filter, heat
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.round.grids import HarmonicGrid, PolarGrid, RoundGrid, WignerGrid
from orbweb.spaces.round.smoothing import RoundSmoothed


class Round(Manifold):
    """Points are unit vectors, and `points @ matrix` is the same point for each matrix in `group`.

    S³ has the chart of `calculus.rings`; if `projective`, that chart already takes q and −q as one, and
    the radius is 2, so that distance is the angle of rotation. Other spheres have polar angles from the
    last coordinate down, and then a longitude.
    """

    unit = "radian"
    effort = 1.5

    def __init__(self, dim: int, group: Array, projective: bool = False) -> None:
        self.dim, self.group, self.projective, self.radius = dim, group, projective, 1.0 + projective
        self.volume = sphere_area(dim) * self.radius**dim / len(self.full_group)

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

    @property
    def measure(self) -> str:
        return "steradian" if self.dim == 2 else "unit volume"

    def unit_vectors(self, points: Any, advice: str) -> Array:
        try:
            points = numbers(points, "points", self.dim + 1)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise ValueError(f"{error}. {advice}") from None
        ones = np.ones(self.dim + 1)
        if any(np.abs(np.square(points[rows]) @ ones - 1).max() > 1e-14 for rows in blocks(len(points), 2**14)):
            length = np.sqrt(np.square(points) @ ones)
            reject(np.abs(length - 1) > 0.01, "points must have length 1", np.round(length, 4), advice)
            return points / length[:, None]
        return points

    def export(self, points: Array) -> Any:
        return points

    def between(self, a: Array, b: Array) -> Array:
        from scipy.spatial.distance import cdist

        nearest = np.full((len(a), len(b)), np.inf)
        for matrix in self.full_group:
            np.minimum(nearest, cdist(a @ matrix, b), out=nearest)
        angle = 2 * np.arcsin(np.minimum(nearest / 2, 1))
        if len(self.full_group) == 1:  # the chord is a poor measure near the antipode
            far = nearest > 1.9
            angle[far] = np.pi - 2 * np.arcsin(cdist(-a, b)[far] / 2) if far.any() else 0
        return self.radius * angle

    @cached_property
    def diameter(self) -> float:
        if len(self.full_group) <= 2:
            return self.radius * np.pi / len(self.full_group)
        points = self.draw_reference(4000, np.random.default_rng(0))
        return float(self.between(points[:1], points).max())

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

    def key(self, points: Array) -> Array:
        return np.round(self.canonical(points), 11) + 0.0

    def tiles(self, radius: float) -> float:
        """Boxes of the chart. Euler angles can add up along one direction, so theirs must be smaller."""
        side = 2 * radius / np.sqrt(self.dim + 2 * self.projective)
        return (
            1.0
            if radius >= self.radius * np.pi / (1 + self.projective)
            else float(np.prod(np.ceil(self.box()[1] / side)))
        )

    def cell_length(self, steps: Array) -> float:
        return float(np.radians(steps.max()))

    def chart(self, points: Array) -> Array:
        angles = np.empty((len(points), self.dim))
        # NumPy vectorises arctan2 only on contiguous rows, and small blocks stay in the cache.
        fill = lambda rows: self._chart(np.ascontiguousarray(points[rows].T), angles[rows])
        parallel(fill, blocks(len(points), 2**15), len(points) / 4)
        return angles

    def _chart(self, x: Array, angles: Array) -> None:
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

    def unchart(self, coordinates: Array) -> Array:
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
        shared = 1 / len(self.group) if axis == 0 else 1.0
        if self.dim == 3 and axis == 0:
            return shared * (np.sin(x) if self.projective else np.sin(x) * np.cos(x))
        return np.ones_like(x) if self.dim == 3 else shared * np.sin(x) ** (self.dim - 1 - axis)

    def _boxes(self, points: Array, size: float) -> tuple[Array, Array, Any]:
        return super()._boxes(self.canonical(points), min(size, 0.4))  # the chart itself bends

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

    def draw_reference(self, n: int, rng: Random) -> Array:
        points = rng.standard_normal((n, self.dim + 1))
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return RoundSmoothed(self, summary, g)

    @property
    def _grid(self) -> type[RoundGrid]:
        return {2: HarmonicGrid, 3: WignerGrid}.get(self.dim, PolarGrid)

    def _shape(self, scale: float) -> tuple[int, ...]:
        half_turn = 4 * next_fast_len(int(np.clip(np.ceil(2 * np.pi / scale / 4), 2, 1e6)))
        *first, last = (int(round(half_turn * side / np.pi)) for side in self.box()[1])
        return *first, next_fast_len(max(-(-last // self.fold), 4))

    def node_count(self, scale: float) -> float:
        return float(np.prod(self._shape(scale), dtype=float)) if self.dim <= 5 else np.inf

    def _nodes(self, scale: float) -> RoundGrid:
        return self._grid(self, scale, self._shape(scale))

    def label(self, low: Array, high: Array) -> Any:
        import pandas as pd

        centres = self.unchart((low + high) / 2)
        return pd.DataFrame(centres, columns=[f"x{axis}" for axis in range(self.dim + 1)])
