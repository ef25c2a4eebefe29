"""An even lattice, on which filters are Fourier or cosine transforms."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, Sparse, outside
from orbweb.calculus.stencil import Axis, even_axis, interpolation
from orbweb.calculus.threads import threads_for
from orbweb.filters import TOLERANCE, Filter
from orbweb.spaces.chart import ChartGrid

if TYPE_CHECKING:
    from orbweb.spaces.flat.base import Flat


class FlatGrid(ChartGrid):
    """On an unbounded axis it stops at walls well clear of the data."""

    space: "Flat"

    def __init__(self, space: "Flat", scale: float, shape: tuple[int, ...]) -> None:
        self.space, self.scale, self.shape = space, scale, shape
        self.low, self.high = space.box()

    @cached_property
    def axes(self) -> list[Axis]:
        sides = zip(self.low, self.high, self.shape, strict=True)
        return [even_axis(low, high, n, "wrap" if self.space.periodic else "mirror") for low, high, n in sides]

    def covers(self, points: Array) -> Array:
        if self.space.periodic:
            return super().covers(points)
        return ~outside(points, self.low, self.high)

    def stencil(self, points: Array) -> Sparse:
        if self.space.periodic:
            return interpolation(self.axes, self.space.chart(points))
        matrix = interpolation(self.axes, np.clip(points, self.low, self.high))
        matrix.data.reshape(len(points), self.width)[~self.covers(points)] = 0
        return matrix

    @cached_property
    def _frequency(self) -> Array:
        waves = [2 * np.abs(np.fft.fftfreq(n, 1 / n)) if self.space.periodic else np.arange(n) for n in self.shape]
        steps = np.pi * self.space.stretch / (self.high - self.low)
        return np.sqrt(sum(np.ix_(*[(k * step) ** 2 for k, step in zip(waves, steps, strict=True)])))

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        frequency = self._frequency.ravel()[1:]
        band = (24 * np.log(frequency / frequency.min())).astype(int)
        count = np.bincount(band)
        mean = np.bincount(band, frequency)[count > 0] / count[count > 0]
        return np.append(0.0, mean), np.append(1.0, count[count > 0])

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Callable[[Array], Array]:
        from ducc0 import fft

        axes, last = tuple(range(len(self.shape))), self.shape[-1]
        gain = g(self._frequency[..., : last // 2 + 1] if self.space.periodic else self._frequency)[..., None]

        def apply(values: Array) -> Array:
            block, n = values.reshape(*self.shape, -1), threads_for(values.size / 4)
            if self.space.periodic:
                modes = fft.r2c(block, axes=axes, nthreads=n) * gain
                block = fft.c2r(modes, axes=axes, lastsize=last, forward=False, inorm=2, nthreads=n)
            else:
                modes = fft.dct(block, type=2, axes=axes, nthreads=n) * gain
                block = fft.dct(modes, type=3, axes=axes, inorm=2, nthreads=n)
            return block.reshape(values.shape)

        return apply
