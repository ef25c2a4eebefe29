"""Kernels as functions of distance, in flat space and on spheres of any dimension."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaln, j0, j1, jv

from orbweb.arrays import Array, blocks
from orbweb.errors import OutOfReach
from orbweb.filters import GAUSSIAN, TOLERANCE, Filter, Shape

STEPS = 128  # table entries per unit of frequency × distance: linear interpolation is then good to 1e-5


def sphere_area(dim: int) -> float:
    return float(2 * np.exp((dim + 1) / 2 * np.log(np.pi) - gammaln((dim + 1) / 2)))


def _lookup(table: Array, place: Array) -> Array:
    place = np.minimum(place, len(table) - 1)
    index = place.astype(np.intp)
    return table[index] + (place - index) * np.diff(table, append=0)[index]


_CLOSED_FORMS: dict[float, Callable[[Array], Array]] = {
    0: j0,
    0.5: lambda z: np.sin(z) / z,
    1: lambda z: 2 * j1(z) / z,
    1.5: lambda z: 3 * (np.sin(z) - z * np.cos(z)) / z**3,
}


def _ball_mean(order: float, z: Array) -> Array:
    """Γ(ν + 1) (2/z)^ν J_ν(z): the mean of a plane wave over a sphere in dimension 2ν + 2."""
    if order == -0.5:
        return np.cos(z)
    small = z < 1e-2
    safe = np.where(small, 1, z)
    if order in _CLOSED_FORMS:
        wave = _CLOSED_FORMS[order](safe)
    else:
        wave = np.exp(gammaln(order + 1) + order * np.log(2 / safe)) * jv(order, safe)
    return np.where(small, 1 - z * z / (4 * order + 4), wave)


@lru_cache(maxsize=32)
def _flat_table(shape: Shape, dim: int) -> tuple[Array, float]:
    """The Hankel transform of a band-limited shape, out to where it has died away."""
    from scipy.interpolate import CubicSpline

    for reach in (400, 1600):
        frequency = (np.arange(reach) + 0.5) / reach
        nodes, weights = np.polynomial.legendre.leggauss(4)
        frequency = (frequency.reshape(-1, 4).mean(axis=1)[:, None] + nodes * 2 / reach).ravel()
        weights = np.tile(weights * 2 / reach, reach // 4) * shape(frequency) * frequency ** (dim - 1)
        radius = np.arange(0, reach, 0.25)
        table = np.concatenate(
            [_ball_mean(dim / 2 - 1, np.outer(radius[r], frequency)) @ weights for r in blocks(len(radius), 500)]
        )
        alive = radius[np.abs(table) > TOLERANCE / 10 * abs(table[0])][-1]
        if alive < 0.95 * reach:
            break
    fine = CubicSpline(radius, table, bc_type=((1, 0), "natural"))(np.arange(0, alive, 1 / STEPS))
    return np.append(fine, 0) * sphere_area(dim - 1) / (2 * np.pi) ** dim, float(alive)


@dataclass(frozen=True)
class FlatKernel:
    g: Filter
    dim: int

    @property
    def reach(self) -> float:
        """The distance past which the kernel is negligible."""
        shape = self.g.shape
        if shape.gaussian:
            return self.g.scale * (GAUSSIAN.cutoff(self.dim) + 1)
        return self.g.scale * _flat_table(shape, self.dim)[1] if shape.smooth else np.inf

    def __call__(self, distance: Array) -> Array:
        shape, scale, dim = self.g.shape, self.g.scale, self.dim
        if shape.gaussian:
            exponent = np.square(distance * (0.5**0.5 / scale))
            return np.exp(np.maximum(-dim * np.log(scale * np.sqrt(2 * np.pi)) - exponent, -700))
        if shape.smooth:
            return _lookup(_flat_table(shape, dim)[0], distance * (STEPS / scale)) / scale**dim
        return _ball_mean(dim / 2, distance / scale) * sphere_area(dim - 1) / dim / (2 * np.pi * scale) ** dim


def sphere_frequency(degree: Array, dim: int) -> Array:
    return np.sqrt(degree * (degree + dim - 1.0))


def sphere_multiplicity(degree: Array, dim: int) -> Array:
    return (2 * degree + dim - 1) * np.exp(gammaln(degree + dim - 1) - gammaln(degree + 1) - gammaln(dim))


def sphere_degree(g: Filter, dim: int) -> int:
    """The highest degree that `g` lets through on the unit sphere."""
    return int(min(g.cutoff(dim), 1e9)) + 1


@lru_cache(maxsize=16)
def _sphere_table(g: Filter, dim: int, reach: float) -> Array:
    """Σ g(ω_k) P_k at even steps of the angle, by the recurrence of the Gegenbauer polynomials."""
    from scipy.interpolate import CubicSpline

    # A Gaussian's tails are read far out in high dimensions, so its series runs to full precision.
    degrees = np.arange(int(sphere_degree(g, dim) * (1.8 if g.shape.gaussian else 1)) + 2)
    with np.errstate(over="ignore", invalid="ignore"):
        terms = g(sphere_frequency(degrees, dim)) * sphere_multiplicity(degrees, dim) / sphere_area(dim)
    if not np.abs(terms).max() < 1e290:
        raise OutOfReach(
            f"in {dim} dimensions a kernel as narrow as {g.scale:g} is too tall for a float. "
            "Use a wider one, or Euclidean, whose logpdf has no such limit"
        )
    angle = np.linspace(0, reach, int(3 * reach * len(degrees)) + 32)
    cosine = np.cos(angle)
    previous, current, total = np.zeros_like(angle), np.ones_like(angle), np.zeros_like(angle)
    for k, term in enumerate(terms):
        total += term * current
        previous, current = current, ((2 * k + dim - 1) * cosine * current - k * previous) / (k + dim - 1)
    fine = np.linspace(0, reach, len(angle) * STEPS // 3)
    return CubicSpline(angle, total, bc_type=((1, 0), "not-a-knot"))(fine)


@dataclass(frozen=True)
class SphereKernel:
    """The kernel on the unit sphere, as a function of the chord."""

    g: Filter
    dim: int

    @property
    def _angle(self) -> float:
        return min(FlatKernel(self.g, self.dim).reach, np.pi)

    @property
    def reach(self) -> float:
        return 2 * np.sin(self._angle / 2) if self._angle < np.pi else np.inf

    @property
    def _nearly_flat(self) -> bool:
        return self.g.shape.smooth and self.g.scale * self.dim < 4e-3

    @property
    def setup(self) -> float:
        """The work of tabulating the kernel."""
        return 0 if self._nearly_flat else 10.0 * self._angle * sphere_degree(self.g, self.dim) ** 2

    def __call__(self, chord: Array) -> Array:
        angle = 2 * np.arcsin(np.minimum(chord / 2, 1))
        if self._nearly_flat:  # Hilb's formula, whose error is of order (dim × scale)²
            bend = np.sinc(np.minimum(angle, 3) / np.pi) ** ((1 - self.dim) / 2)
            return FlatKernel(self.g, self.dim)(angle) * bend
        table = _sphere_table(self.g, self.dim, self._angle)
        values = _lookup(table, angle * ((len(table) - 1) / self._angle))
        return values if self._angle == np.pi else values * (angle < self._angle)
