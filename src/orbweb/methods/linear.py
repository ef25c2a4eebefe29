"""The linear estimators: one filter applied to the data."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.source import Needs, Source
from orbweb.errors import positive
from orbweb.filters import GAUSSIAN, PHI, SHARP, Filter, Shape, Tabulated
from orbweb.methods.base import Fit, Method, floored
from orbweb.methods.kernel import Kernel
from orbweb.methods.tuning import heat_bandwidth, least_squares_bandwidth


def _is_number(value: object) -> bool:
    """Whether it is one of NumPy's, which counts durations among its integers."""
    return isinstance(value, np.number) and not isinstance(value, np.timedelta64)


class Linear(Method):
    bandwidth: Any
    nonnegative: bool

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    def __post_init__(self) -> None:
        if np.ndim(self.bandwidth) == 1:
            self.__dict__["bandwidth"] = tuple(x.item() if _is_number(x) else x for x in self.bandwidth)
        if self.bandwidth is not None:
            for length in self.bandwidth or [()] if isinstance(self.bandwidth, tuple) else [self.bandwidth]:
                if isinstance(length, timedelta | np.timedelta64):
                    length = np.timedelta64(length, "us") / np.timedelta64(1, "D")
                positive(length, "bandwidth")

    def on(self, space: Space) -> Self:
        if isinstance(self.bandwidth, tuple) and space.factors is None:
            return self._with(bandwidth=tuple(space.lengths(length, "bandwidth") for length in self.bandwidth))
        return self._with(bandwidth=space.lengths(self.bandwidth, "bandwidth"))

    @property
    def scale(self) -> float:
        """The fixed bandwidth, which is the geometric mean of several, or 0."""
        several = isinstance(self.bandwidth, tuple)
        return float(np.exp(np.log(self.bandwidth).mean()) if several else self.bandwidth or 0)

    @property
    def needs(self) -> Needs:
        stretch = np.array(self.bandwidth) if isinstance(self.bandwidth, tuple) else self.bandwidth is None
        return Needs(self.bandwidth is None, stretch, self._reach(self.scale))

    def _reach(self, scale: float) -> float:
        return scale * (6 if self.shape.gaussian else 15 if self.nonnegative else 60)

    def recipe(self, scale: float) -> Kernel:
        return Kernel(Filter(self.shape, scale), project=self.nonnegative and not self.shape.gaussian)

    def fit(self, source: Source) -> Fit:
        if scale := self.scale:
            kernel = self.recipe(scale)
            return Fit(kernel, kernel.smooth(source.space, source.summary(scale), source.measure), scale)
        sample, notes = source.tuning
        scale = heat_bandwidth(sample) if self.shape.gaussian else least_squares_bandwidth(sample, self.shape)
        kernel = self.recipe(scale)
        space = sample.space.window.widened(self._reach(scale))
        estimate = kernel.smooth(space, sample.exact, sample.measure)
        estimate = estimate if kernel.signed else floored(space, estimate)
        return Fit(kernel, estimate, scale, ["the bandwidth was chosen by cross-validation", *notes], domain=space)


@dataclass(frozen=True)
class Heat(Linear):
    """Gaussian smoothing within the space: g(ω) = exp(−σ²ω²/2). It is never negative.

    Args:
        bandwidth: σ, a length in the space's unit, or on a flat space one for each axis, or on a product one
            for each factor. Along time it may be a timedelta. None chooses it by held-out likelihood.

    Examples:
        >>> import orbweb as ow
        >>> ow.estimate(ow.Euclidean(), [0], ow.Heat(2)).pdf([0]).round(3)
        array([0.199])
    """

    bandwidth: Any = None
    nonnegative = True

    @property
    def shape(self) -> Shape:
        return GAUSSIAN


@dataclass(frozen=True)
class LittlewoodPaley(Linear):
    """g(ω) = Φ(δω), which passes low frequencies untouched. δ = σ/1.25 smooths about as much as `Heat(σ)`.

    Args:
        bandwidth: δ. None chooses it by least-squares cross-validation.
        nonnegative: Project on the densities, as max(f̂ − c, 0) with mass 1. False is the signed estimator.
        profile: Φ, a smooth function of an array that is 1 at 0, and 0 from 1 on.

    Examples:
        >>> import orbweb as ow
        >>> signed = ow.estimate(ow.Euclidean(), [0], ow.LittlewoodPaley(1, nonnegative=False))
        >>> signed.pdf([0, 6]).round(2)
        array([ 0.24, -0.05])
    """

    bandwidth: Any = None
    nonnegative: bool = True
    profile: Callable[[Array], Any] = PHI

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.profile, Shape):
            self.__dict__["profile"] = Tabulated.of(self.profile)

    @property
    def shape(self) -> Shape:
        assert isinstance(self.profile, Shape)
        return self.profile


@dataclass(frozen=True)
class Series(Linear):
    """The orthogonal series, cut off sharply at the frequency 1/δ. Good in L², but it rings.

    Args:
        bandwidth: δ. None chooses it by least-squares cross-validation.
        nonnegative: As for `LittlewoodPaley`.

    Examples:
        >>> import orbweb as ow
        >>> one_wave = ow.estimate(ow.Circle(), [0], ow.Series(1, nonnegative=False))
        >>> one_wave.pdf([0]).round(3)  # (1 + 2 cos x) / 2π
        array([0.477])
    """

    bandwidth: Any = None
    nonnegative: bool = True

    @property
    def shape(self) -> Shape:
        return SHARP
