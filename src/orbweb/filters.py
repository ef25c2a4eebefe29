"""The functions g of the frequency ω = √λ. A filter is a shape stretched by a bandwidth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, gammainccinv

from orbweb.arrays import Array
from orbweb.frozen import Frozen

TOLERANCE = 1e-5  # what one approximation may cost, as a share of the peak; the promise is 1e-4


class Shape(Frozen):
    """A filter at bandwidth 1. Shapes are hashable, so that work done for one is kept."""

    smooth = True  # False where a jump rules out polynomial and rational approximation
    gaussian = False  # True where the kernel is a Brownian motion's, and so never negative

    def __call__(self, u: Array) -> Array:
        raise NotImplementedError("a shape must say how to evaluate it")

    def cutoff(self, dim: float) -> float:
        """The frequency past which the rest of a `dim`-dimensional spectrum is negligible."""
        return 1.0


@dataclass(frozen=True)
class Gaussian(Shape):
    gaussian = True

    def __call__(self, u: Array) -> Array:
        return np.exp(-0.5 * np.square(u))

    def cutoff(self, dim: float) -> float:
        return float(np.sqrt(2 * gammainccinv(dim / 2, TOLERANCE / 2)))


@dataclass(frozen=True)
class Sharp(Shape):
    smooth = False

    def __call__(self, u: Array) -> Array:
        return (u <= 1 + 1e-9).astype(float)  # keeps an eigenvalue that rounding put just past the edge


@dataclass(frozen=True)
class Phi(Shape):
    """The default Littlewood-Paley profile: C∞, 1 up to ½ and 0 from 1 on."""

    def __call__(self, u: Array) -> Array:
        s = np.clip(2 * np.asarray(u) - 1, 1e-9, 1 - 1e-9)
        return expit(1.5 * (1 / s - 1 / (1 - s)))


@dataclass(frozen=True, repr=False)
class Tabulated(Shape):
    """A user's profile as a spline through its values on [0, 1], which can be saved."""

    values: tuple[float, ...]

    @classmethod
    def of(cls, profile: Callable[[Array], Any]) -> Tabulated:
        if not callable(profile):
            raise ValueError(f"profile must be a function of an array of frequencies, got {profile!r}")
        with np.errstate(all="ignore"):
            values = np.asarray(profile(np.arange(8193) / 4096), float)
        if values.shape != (8193,) or not np.isfinite(values).all():
            raise ValueError("profile must return one finite number for each frequency in an array")
        if abs(values[0] - 1) > 1e-9 or np.abs(values[4096:]).max() > 1e-9:
            raise ValueError("profile must be 1 at 0, and 0 from 1 on")
        return cls(tuple(values[:4097].tolist()))

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(np.linspace(0, 1, len(self.values)), self.values)

    def __call__(self, u: Array) -> Array:
        return self._spline(np.minimum(u, 1))

    def __repr__(self) -> str:
        return "<profile>"


@dataclass(frozen=True)
class Band(Shape):
    """√Ψ, a needlet's filter, for the octave below frequency 1. The `lowest` also holds all below it."""

    lowest: bool = False

    def __call__(self, u: Array) -> Array:
        return np.sqrt(PHI(u) if self.lowest else np.maximum(PHI(u) - PHI(2 * u), 0))


@dataclass(frozen=True)
class Squared(Shape):
    """A shape applied twice."""

    shape: Shape

    def __call__(self, u: Array) -> Array:
        return self.shape(u) ** 2

    def cutoff(self, dim: float) -> float:
        return self.shape.cutoff(dim)


@dataclass(frozen=True)
class Wiener(Shape):
    """The posterior covariance of a Gaussian-shaped prior, at a signal-to-noise ratio of `ratio`."""

    ratio: float

    def __call__(self, u: Array) -> Array:
        prior = GAUSSIAN(u)
        return (1 + self.ratio) * prior / (1 + self.ratio * prior)

    def cutoff(self, dim: float) -> float:
        return float(np.sqrt(GAUSSIAN.cutoff(dim) ** 2 + 2 * np.log1p(self.ratio)))


GAUSSIAN, SHARP, PHI = Gaussian(), Sharp(), Phi()


@dataclass(frozen=True)
class Filter(Frozen):
    """g(ω) = shape(scale · ω), with `scale` a length."""

    shape: Shape
    scale: float

    def __call__(self, frequency: Array) -> Array:
        return self.shape(np.minimum(self.scale * frequency, 1e100))

    def cutoff(self, dim: float) -> float:
        return self.shape.cutoff(dim) / self.scale

    def squared(self) -> Filter:
        if self.shape.gaussian:
            return heat(self.scale * 2**0.5)
        return Filter(Squared(self.shape), self.scale) if self.shape.smooth else self


def heat(sigma: float) -> Filter:
    return Filter(GAUSSIAN, float(sigma))
