"""Expansions of point masses in eigenfunctions, by non-uniform fast transforms.

Each transform has `analyse` (point masses to coefficients, which add), `filtered` (for several sets of
coefficients, stacked), `synthesise` (coefficients to values at points), and rough costs in nanoseconds.
"""

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import fft

from orbweb.arrays import Array, blocks, product
from orbweb.calculus.radial import sphere_degree, sphere_frequency
from orbweb.calculus.rings import Rings
from orbweb.calculus.threads import threads_for
from orbweb.filters import TOLERANCE, Filter

MOST_MODES = 2e7


class Transform(Protocol):
    modes: float
    setup: float  # the cost of one transform, whatever the number of points
    per_point: float

    def analyse(self, coordinates: Array, weights: Array) -> Array: ...

    def filtered(self, coefficients: Array) -> Array: ...

    def synthesise(self, coefficients: Array, coordinates: Array) -> Array: ...


def _to_modes(angles: Array, weights: Array, shape: tuple[int, ...], tolerance: float = TOLERANCE) -> Array:
    from ducc0 import nufft

    return nufft.nu2u(
        points=weights.astype(complex),
        coord=np.ascontiguousarray(angles),
        forward=True,
        epsilon=tolerance / 2,
        nthreads=threads_for(len(angles) + float(np.prod(shape))),
        out=np.empty(shape, complex),
        fft_order=True,
    )


def _to_points(modes: Array, angles: Array, tolerance: float = TOLERANCE) -> Array:
    from ducc0 import nufft

    return nufft.u2nu(
        grid=modes,
        coord=np.ascontiguousarray(angles),
        forward=False,
        epsilon=tolerance / 2,
        nthreads=threads_for(len(angles) + modes.size),
        fft_order=True,
    ).real


class Fourier:
    """Fourier series in angles. An axis is `periods` long, or half that and mirrored if it has `walls`."""

    def __init__(self, periods: Array, walls: Array, g: Filter, tolerance: float = TOLERANCE) -> None:
        self.tolerance = tolerance
        self.periods, self.walls, self.g, self.dim = periods, walls, g, len(periods)
        self.highest = np.floor(g.cutoff(self.dim) * periods / (2 * np.pi) + 1e-9)
        self.modes = float(np.prod(2 * self.highest + 1))
        self.setup = 1e5 + self.modes * 30 * 1.5**self.dim
        self.per_point = 8.0 * 3 ** (self.dim - 1) if self.dim <= 3 else 10 * self.modes / 2**self.dim

    @cached_property
    def _waves(self) -> list[Array]:
        return [np.fft.ifftshift(np.arange(-k, k + 1)) for k in self.highest]

    @cached_property
    def _gain(self) -> Array:
        axes = np.ix_(*[(2 * np.pi * k / period) ** 2 for k, period in zip(self._waves, self.periods, strict=True)])
        return self.g(np.sqrt(sum(axes))) / np.prod(self.periods)

    @cached_property
    def _live(self) -> tuple[Array, Array]:
        """Above three dimensions there is no fast transform, so the modes that matter are summed directly."""
        live = np.abs(self._gain) > 1e-9 * np.abs(self._gain).max()
        return live, product(self._waves)[live.ravel()].T

    def analyse(self, coordinates: Array, weights: Array) -> Array:
        if self.dim <= 3:
            return _to_modes(coordinates, weights, self._gain.shape, self.tolerance)
        (live, waves), modes = self._live, np.zeros(self._gain.shape, complex)
        rows = blocks(len(weights), 1e6 / waves.shape[1])
        modes[live] = sum(weights[r] @ np.exp(-1j * (coordinates[r] @ waves)) for r in rows)
        return modes

    def filtered(self, coefficients: Array) -> Array:
        for axis in (1 + np.flatnonzero(self.walls)).tolist():
            coefficients = coefficients + np.roll(np.flip(coefficients, axis), 1, axis)
        return coefficients * self._gain

    def synthesise(self, coefficients: Array, coordinates: Array) -> Array:
        if self.dim <= 3:
            return _to_points(coefficients, coordinates, self.tolerance)
        live, waves = self._live
        kept, rows = coefficients[live], blocks(len(coordinates), 1e6 / waves.shape[1])
        return np.concatenate([(np.exp(1j * (coordinates[r] @ waves)) @ kept).real for r in rows])


def harmonic_degrees(highest: int) -> Array:
    """The degree of each spherical harmonic coefficient, in ducc0's order."""
    return np.triu_indices(highest + 1)[1]


class Harmonics:
    """Spherical harmonics on S², in colatitude and longitude."""

    def __init__(self, g: Filter) -> None:
        self.g, self.degree = g, sphere_degree(g, 2)
        self.modes = 2.0 * self.degree**2
        self.setup, self.per_point = 3e5 + self.degree**2 * (60 + self.degree / 50), 50.0

    def _options(self, coordinates: Array) -> dict[str, object]:
        nthreads = threads_for(len(coordinates) + self.modes)
        return dict(spin=0, lmax=self.degree, loc=coordinates, epsilon=TOLERANCE / 2, nthreads=nthreads)

    def analyse(self, coordinates: Array, weights: Array) -> Array:
        from ducc0 import sht

        return sht.adjoint_synthesis_general(map=np.ascontiguousarray(weights)[None], **self._options(coordinates))

    def filtered(self, coefficients: Array) -> Array:
        return coefficients * self.g(sphere_frequency(np.arange(self.degree + 1), 2))[harmonic_degrees(self.degree)]

    def synthesise(self, coefficients: Array, coordinates: Array) -> Array:
        from ducc0 import sht

        return sht.synthesis_general(alm=coefficients, **self._options(coordinates))[0]


class Wigner:
    """Harmonics on the unit S³, or on S³/±1 if `projective`, in the three angles of `Rings`.

    They are trigonometric polynomials in all three, so a 3-D non-uniform FFT reaches them. Each mass
    counts `fold` times, evenly around the last angle.
    """

    def __init__(self, g: Filter, projective: bool, fold: int) -> None:
        self.g, self.projective, self.fold, self.degree = g, projective, fold, sphere_degree(g, 3)
        self.size = 2 * (self.degree // 2 if projective else self.degree) + 1
        self.shape = fft.next_fast_len(self.size), self.size, 2 * (self.size // 2 // fold) + 1
        self.modes = float(self.size) ** 2 * self.shape[2]
        self.setup, self.per_point = 2e6 + self.modes * (60 + self.size / 2), 200.0

    def analyse(self, coordinates: Array, weights: Array) -> Array:
        return _to_modes(coordinates * (1, 1, self.fold), weights * self.fold, self.shape)

    def filtered(self, coefficients: Array) -> Array:
        angle, workers = 2 * np.pi * np.arange(self.shape[0]) / self.shape[0], threads_for(self.modes)
        rings = Rings(angle, self.projective, self.fold, self.degree, keep=False)
        masses = fft.ifft(np.moveaxis(coefficients, 0, -1), axis=0, workers=workers)
        filtered = fft.fft(rings.filter(masses, self.g), axis=0, norm="forward", overwrite_x=True, workers=workers)
        return np.ascontiguousarray(np.moveaxis(filtered, -1, 0))

    def synthesise(self, coefficients: Array, coordinates: Array) -> Array:
        return _to_points(coefficients, coordinates * (1, 1, self.fold))
