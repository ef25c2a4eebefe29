"""The linear estimators: one filter applied to the data."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.data.sample import Replicates, Sample
from orbweb.data.source import Needs, Source
from orbweb.errors import OutOfReach, positive
from orbweb.filters import GAUSSIAN, PHI, SHARP, Filter, Shape, Tabulated, heat
from orbweb.methods.base import Fit, Method, Recipe, cut_level, floored
from orbweb.progress import report
from orbweb.spaces.base import Space
from orbweb.spaces.fields import Field, Mixture, Summary


@dataclass(frozen=True)
class Kernel(Recipe):
    g: Filter
    project: bool = False  # on the densities, by max(f − c, 0)
    rough: bool = False

    @property
    def signed(self) -> bool:  # type: ignore[override]
        return not (self.project or self.g.shape.gaussian)

    def smooth(self, space: Space, data: Summary) -> Field:
        estimate = space.smooth(data, self.g, self.rough)
        if not self.project:
            return estimate
        try:
            level, mass = cut_level(*estimate.tabulated(space))
        except OutOfReach as error:
            raise OutOfReach(f"{error}, or nonnegative=False") from None
        return Mixture([(1 / float(mass.mean()), estimate.clipped(level, space))])

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self.smooth(sample.space, data)

    def final(self, sample: Sample) -> Field:
        return self.smooth(sample.space, sample.exact)


def heat_held_out(sample: Sample, scale: float) -> Array:
    key = "heat", float(f"{scale:.9g}")
    if key not in sample.memo:
        report(f"trying the scale {scale:.3g}")
        sample.memo[key] = Kernel(heat(scale), rough=True).held_out(sample)
    return sample.memo[key]


def search(sample: Sample, score: Callable[[float], float], start: float, finest: float, refine: int = 2) -> float:
    """The scale with the best score: down by octaves until it falls twice, then by halved steps."""
    scores: dict[float, float] = {}
    scale, falls, coarsest = max(start, finest), 0, max(start, finest)
    while falls < 2:
        try:
            scores[scale] = score(scale)
        except OutOfReach:
            if not scores:
                raise
            finest = 2 * scale
            break
        # A flat start says nothing, so only a clear fall counts.
        falls = falls + 1 if scores[scale] < max(scores.values()) - 3 / sample.effective else 0
        if scale <= finest:
            break
        scale = max(scale / 2, finest)
    for step in (2**0.5, 2**0.25)[:refine]:
        best = max(scores, key=scores.__getitem__)
        scores |= {scale: score(scale) for scale in (best * step, best / step) if finest <= scale <= coarsest}
    return max(scores, key=scores.__getitem__)


def heat_bandwidth(sample: Sample, refine: int = 2) -> float:
    """By held-out likelihood. A little of the reference keeps one stray point from deciding it."""
    points, _, weights = sample.held
    stray = min(0.02, 5 / sample.effective)
    reference = stray * sample.space.reference(points)
    score = lambda scale: float(weights @ np.log((1 - stray) * heat_held_out(sample, scale) + reference))
    return search(sample, score, sample.space.scales()[1], sample.finest, refine)


def least_squares_bandwidth(sample: Sample, shape: Shape) -> float:
    """By least-squares cross-validation, which needs no positive estimate: ∫f̂² is g² summed over pairs."""
    space, (points, _, weights) = sample.space, sample.held
    pilot = heat_bandwidth(sample)
    unit = float(weights @ heat_held_out(sample, pilot))

    def score(scale: float) -> float:
        report(f"trying the scale {scale:.3g}")
        g = Filter(shape, scale)
        square = weights @ space.smooth(sample.whole, g.squared(), rough=True)(points)
        return float(2 * weights @ Kernel(g, rough=True).held_out(sample) - square) / unit

    return search(sample, score, min(4 * pilot, space.scales()[1]), sample.finest)


class Linear(Method):
    bandwidth: Any
    nonnegative: bool

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    def __post_init__(self) -> None:
        if np.ndim(self.bandwidth) == 1:
            self.__dict__["bandwidth"] = tuple(np.asarray(self.bandwidth).tolist())
        if self.bandwidth is not None:
            for length in self.bandwidth or [()] if isinstance(self.bandwidth, tuple) else [self.bandwidth]:
                positive(length, "bandwidth")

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

    def fit(self, source: Source) -> Fit:
        project = self.nonnegative and not self.shape.gaussian
        if scale := self.scale:
            kernel = Kernel(Filter(self.shape, scale), project)
            return Fit(kernel, kernel.smooth(source.space, source.summary(scale)), scale)
        sample, notes = source.tuning
        scale = heat_bandwidth(sample) if self.shape.gaussian else least_squares_bandwidth(sample, self.shape)
        kernel = Kernel(Filter(self.shape, scale), project)
        space = sample.space.widened(self._reach(scale))
        estimate = kernel.smooth(space, sample.exact)
        estimate = estimate if kernel.signed else floored(space, estimate)
        return Fit(kernel, estimate, scale, ["the bandwidth was chosen by cross-validation", *notes], domain=space)


@dataclass(frozen=True)
class Heat(Linear):
    """Gaussian smoothing within the space: g(ω) = exp(−σ²ω²/2). It is never negative.

    Args:
        bandwidth: σ, a length in the space's unit, or on a flat space one for each axis. None chooses it
            by held-out likelihood.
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
    """

    bandwidth: Any = None
    nonnegative: bool = True

    @property
    def shape(self) -> Shape:
        return SHARP
