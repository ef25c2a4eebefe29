"""An even lattice, on which filters are Fourier or cosine transforms."""

from functools import cached_property

import numpy as np
from scipy.fft import next_fast_len

from orbweb.arrays import Array
from orbweb.calculus.stencil import even_axis
from orbweb.calculus.threads import threads_for
from orbweb.core.grid import Operator
from orbweb.core.records import Record
from orbweb.filters import TOLERANCE, Filter
from orbweb.grids.tiling import restored_cover
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.flat.tiling import FlatTiling
from orbweb.spaces.tensor import TensorGrid, TensorGrids

FEWEST_ALONG = 8  # nodes on an axis: two cubic stencils
BANDS = 24  # into which the spectrum is lumped for each factor of e, so that a band is 4% wide


class FlatGrid(TensorGrid):
    """On an unbounded axis it stops at walls well clear of the data."""

    chart: FlatChart

    @cached_property
    def _frequency(self) -> Array:
        low, high = self.chart.box()
        waves = [2 * np.abs(np.fft.fftfreq(n, 1 / n)) if self.chart.periodic else np.arange(n) for n in self.shape]
        steps = np.pi * self.chart.stretch / (high - low)
        return np.sqrt(sum(np.ix_(*[(k * step) ** 2 for k, step in zip(waves, steps, strict=True)])))

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        frequency = self._frequency.ravel()[1:]
        band = (BANDS * np.log(frequency / frequency.min())).astype(int)
        count = np.bincount(band)
        mean = np.bincount(band, frequency)[count > 0] / count[count > 0]
        return np.append(0.0, mean), np.append(1.0, count[count > 0])

    def operator(self, g: Filter, uses: int = 1, tolerance: float = TOLERANCE) -> Operator:
        from ducc0 import fft

        axes = tuple(range(len(self.shape)))
        last = self.shape[-1]
        gain = g(self._frequency[..., : last // 2 + 1] if self.chart.periodic else self._frequency)[..., None]

        def apply(values: Array) -> Array:
            block = values.reshape(*self.shape, -1)
            threads = threads_for(values.size / 4)
            if self.chart.periodic:
                modes = fft.r2c(block, axes=axes, nthreads=threads) * gain
                block = fft.c2r(modes, axes=axes, lastsize=last, forward=False, inorm=2, nthreads=threads)
            else:
                modes = fft.dct(block, type=2, axes=axes, nthreads=threads) * gain
                block = fft.dct(modes, type=3, axes=axes, inorm=2, nthreads=threads)
            return block.reshape(values.shape)

        return apply


class FlatGrids(TensorGrids):
    chart: FlatChart

    def shape(self, scale: float) -> Array:
        low, high = self.chart.box()
        return np.maximum(np.ceil(2 * (high - low) / (scale * self.chart.stretch) - 1e-6), FEWEST_ALONG)

    def make(self, scale: float) -> FlatGrid:
        axes = [
            even_axis(low, high, next_fast_len(int(count), real=True), "wrap" if self.chart.periodic else "mirror")
            for low, high, count in zip(*self.chart.box(), self.shape(scale), strict=True)
        ]
        return FlatGrid(self, axes, scale)

    def tiling(self, events: Array) -> FlatTiling:
        return FlatTiling.around(self.chart, events)

    def restored_tiling(self, record: Record) -> FlatTiling:
        return FlatTiling(self.chart, *restored_cover(record, self.chart.dim, self.chart.dim))
