"""Gauss grids on spheres, each with its own harmonic transform."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import fft

from orbweb.arrays import Array, blocks
from orbweb.calculus.radial import sphere_degree, sphere_frequency, sphere_multiplicity
from orbweb.calculus.rings import Rings, polar_table
from orbweb.calculus.stencil import Axis, even_axis, interpolation
from orbweb.calculus.threads import threads_for
from orbweb.calculus.transforms import harmonic_degrees
from orbweb.core.records import Record
from orbweb.filters import TOLERANCE, Filter
from orbweb.grids.tiling import restored_cover
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.round.tiling import RoundTiling
from orbweb.spaces.tensor import TensorGrid, TensorGrids


class RoundGrid(TensorGrid):
    """The nodes cover one `fold`th of the last angle, and values on them are symmetric under the space's group."""

    chart: RoundChart

    @property
    def copies(self) -> int:  # type: ignore[override]
        return len(self.chart.cosets)

    @property
    def degree(self) -> int:
        """The highest degree on the unit sphere that the nodes integrate exactly, when squared."""
        return (max(self.shape) // 2 - 1) * (1 + self.chart.projective)

    def spread(self, points: Array, weights: Array) -> Array:
        values = super().spread(points, weights)
        if self.copies == 1:
            return values
        # Copy the nodes that received mass, which are far fewer than the points can be.
        touched = np.flatnonzero(values.any(axis=1))
        masses, total = values[touched] * self.weights[touched, None], np.zeros_like(values)
        for matrix in self.chart.cosets:
            for rows in blocks(len(touched), 50_000):
                total += (
                    interpolation(self.axes, self.chart.to_axes(self.points[touched[rows]] @ matrix)).T @ masses[rows]
                )
        return total / (self.copies * self.weights[:, None])

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        chart = self.chart
        degree = np.arange(self.degree + 1)
        if len(chart.full_group) == 1:
            count = sphere_multiplicity(degree, chart.dim)
        elif chart.projective:  # the mean character of the group counts the invariant harmonics
            half = np.arccos(np.clip(chart.full_group[:, 0, 0], -1, 1))[:, None]
            character = np.cos(half * np.arange(-self.degree, self.degree + 1))
            sums = [character[:, self.degree - k : self.degree + k + 1 : 2].sum(axis=1).mean() for k in degree]
            count = np.rint(sums) * (degree + 1)
        else:
            count = sphere_multiplicity(degree, chart.dim) * (degree % 2 == 0)
        return sphere_frequency(degree[count > 0], chart.dim) / chart.radius, count[count > 0]

    @abstractmethod
    def _filter(self, g: Filter, masses: Array) -> Array:
        """Apply a filter of the unit sphere to masses with shape (*shape, columns)."""

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Callable[[Array], Array]:
        unit = Filter(g.shape, g.scale / self.chart.radius)
        weights = self.weights[:, None] * (len(self.chart.group) / self.chart.radius**self.chart.dim)
        return lambda values: self._filter(unit, (values * weights).reshape(*self.shape, -1)).reshape(values.shape)


@lru_cache(maxsize=32)
def _harmonic_gain(g: Filter, highest: int) -> tuple[int, Array]:
    degree = min(highest, sphere_degree(g, 2))
    return degree, g(sphere_frequency(np.arange(degree + 1), 2))[harmonic_degrees(degree)]


class HarmonicGrid(RoundGrid):
    @cached_property
    def _layout(self) -> dict[str, Any]:
        rings, around = self.shape
        starts = np.arange(rings, dtype=np.uint64) * np.uint64(around)
        sizes = np.full(rings, around, np.uint64)
        return dict(theta=self.axes[0].nodes, nphi=sizes, phi0=np.zeros(rings), ringstart=starts, spin=0)

    def _filter(self, g: Filter, masses: Array) -> Array:
        from ducc0 import sht

        degree, gain = _harmonic_gain(g, self.degree)
        layout = self._layout | dict(lmax=degree, nthreads=threads_for(masses.size))
        maps = np.ascontiguousarray(masses.reshape(len(self.weights), -1).T)[:, None]
        return sht.synthesis(alm=sht.adjoint_synthesis(map=maps, **layout) * gain, **layout)[:, 0].T


class WignerGrid(RoundGrid):
    @cached_property
    def _rings(self) -> Rings:
        return Rings(self.axes[0].nodes, self.chart.projective, self.chart.fold, self.degree, keep=True)

    def _filter(self, g: Filter, masses: Array) -> Array:
        workers = threads_for(masses.size)
        modes = self._rings.filter(fft.fft2(masses, axes=(1, 2), workers=workers), g)
        half = modes[:, :, : self.shape[2] // 2 + 1]
        return fft.irfft2(half, self.shape[1:], axes=(1, 2), norm="forward", workers=workers)


class PolarGrid(RoundGrid):
    """Any dimension: a Fourier transform in longitude, then a Gegenbauer one in each polar angle."""

    @cached_property
    def _tables(self) -> list[Array]:
        dim = self.chart.dim
        return [polar_table(self.axes[dim - level].nodes, level, self.degree) for level in range(2, dim + 1)]

    def _filter(self, g: Filter, masses: Array) -> Array:
        size, shapes = self.degree + 1, []
        block = np.ascontiguousarray(np.fft.rfft(masses, axis=-2)[..., :size, :]).view(float)
        for table in self._tables:  # (…, angle, order, rest) becomes (…, degree, order and rest)
            shapes.append(block.shape)
            block = (table @ block.swapaxes(-3, -2)).swapaxes(-3, -2).reshape(*block.shape[:-3], size, -1)
        block *= g(sphere_frequency(np.arange(size), self.chart.dim))[:, None] / (self.chart.volume * self.copies)
        for table, shape in zip(self._tables[::-1], shapes[::-1], strict=True):
            block = block.reshape(*shape[:-3], size, size, -1).swapaxes(-3, -2)
            block = (table.swapaxes(1, 2) @ block).swapaxes(-3, -2)
        return np.fft.irfft(np.ascontiguousarray(block).view(complex), self.shape[-1], axis=-2, norm="forward")


class RoundGrids(TensorGrids):
    chart: RoundChart
    cost = 1.5

    def shape(self, scale: float) -> Array:
        angle = scale * self.chart.pace[0]
        half_turn = 4 * fft.next_fast_len(int(np.clip(np.ceil(2 * np.pi / angle / 4), 2, 1e6)))
        *first, last = (round(half_turn * side / np.pi) for side in self.chart.box()[1])
        return np.array([*first, fft.next_fast_len(max(-(-last // self.chart.fold), 4))])

    def make(self, scale: float) -> RoundGrid:
        axes = [self._axis(axis, int(count)) for axis, count in enumerate(self.shape(scale))]
        if self.chart.dim > 3:
            return PolarGrid(self, axes, scale)
        return HarmonicGrid(self, axes, scale) if self.chart.dim == 2 else WignerGrid(self, axes, scale)

    @cached_property
    def _tiling(self) -> RoundTiling:
        return RoundTiling.of(self.chart)

    def tiling(self, events: Array) -> RoundTiling:
        return self._tiling

    def restored_tiling(self, record: Record) -> RoundTiling:
        return RoundTiling(self.chart, *restored_cover(record, self.chart.dim, self.chart.dim + 1))

    def _axis(self, axis: int, count: int) -> Axis:
        """Even nodes around a full turn, and Gauss's nodes along a polar angle."""
        from scipy.special import roots_gegenbauer

        chart = self.chart
        side = chart.box()[1][axis]
        if side > 1.5 * np.pi:
            return even_axis(0, side / (chart.fold if axis == chart.dim - 1 else 1), count, "wrap")
        x, weights = roots_gegenbauer(count, 0.5 if chart.dim == 3 else (chart.dim - 1 - axis) / 2)
        weights = weights * (side / np.pi / chart.pace[axis]) ** 2 / (len(chart.cosets) if axis == 0 else 1)
        return Axis(np.arccos(x[::-1]) * side / np.pi, weights, "open")
