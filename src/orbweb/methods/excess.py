"""Putting back the excess that was taken out of a sample before a method saw it."""

from dataclasses import dataclass, replace

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.data.excess import Excess
from orbweb.data.sample import Replicates, Sample
from orbweb.data.source import Source
from orbweb.filters import heat
from orbweb.methods.base import Fit, Method, Recipe
from orbweb.methods.kernel import Kernel


def with_excess(fit: Fit, excess: Excess, sample: Sample, method: Method) -> Fit:
    """The fit of all the events, from that of a sample."""
    kernel = _kernel(method, fit.scale, excess)
    peaks = kernel.smooth(fit.domain or sample.space, excess.summary, sample.measure)
    if kernel.g.scale == fit.scale:
        note = f"{excess}. That excess played no part in choosing the bandwidth"
    else:
        note = f"{excess}. That excess stays in place, at a bandwidth of {kernel.g.scale:.3g}"
    return replace(fit, field=Mixture([(1 - excess.share, fit.field), (excess.share, peaks)]), notes=[*fit.notes, note])


def _kernel(method: Method, scale: float, excess: Excess) -> Kernel:
    """A linear method has one kernel for all the events. Under any other, an excess is as narrow as may be."""
    linear = method.recipe(scale)
    if isinstance(linear, Kernel):
        return linear
    return Kernel(heat(max(excess.scale, getattr(method, "finest", None) or 0)), rough=True)


@dataclass(frozen=True, eq=False)
class WithExcess(Recipe):
    """A method's recipe for a sample, with the uncertainty of any excess added. `scale` is the fit's."""

    rest: Recipe
    method: Method
    scale: float
    source: Source

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self.rest.fit(sample, data)

    def _peaks(self, excess: Excess, points: Array, factors: Array | float = 1.0) -> Array:
        """The excess's part of the density, with each site's share multiplied by its factor."""
        shares = excess.shares * factors
        kernel = _kernel(self.method, self.scale, excess)
        masses = Summary(excess.points, shares / shares.sum())
        return shares.sum() * kernel.smooth(self.source.space, masses, self.source.measure)(points)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        """The margins of the rest and of the excess's Poisson counts add as independent errors do."""
        from scipy.special import gammaincinv

        excess = sample.excess
        if excess is None:
            return self.rest.interval(sample, points, estimate, level)
        peaks = self._peaks(excess, points)
        share = 1 - excess.share
        rest = self._without(peaks, estimate) / share
        low, high = self.rest.interval(sample, points, rest, level)
        least = self._peaks(excess, points, gammaincinv(excess.counts, 0.5 - level / 2) / excess.counts)
        most = self._peaks(excess, points, gammaincinv(excess.counts + 1, 0.5 + level / 2) / excess.counts)
        below = np.hypot(share * (rest - low), peaks - least)
        above = np.hypot(share * (high - rest), most - peaks)
        return estimate - (below if self.rest.signed else np.minimum(below, estimate)), estimate + above

    def draws(self, points: Array, estimate: Array, count: int, seed: int) -> Array:
        excess = self.source.tuning[0].excess
        if excess is None:
            return self.rest.draws(points, estimate, count, seed)
        peaks = self._peaks(excess, points)
        rest = self.rest.draws(points, self._without(peaks, estimate) / (1 - excess.share), count, seed)
        events = excess.counts.sum()
        shares = np.random.default_rng([seed, 1]).beta(events, events * (1 / excess.share - 1), (count, 1))
        return (1 - shares) * rest + shares / excess.share * peaks

    def _without(self, peaks: Array, estimate: Array) -> Array:
        return estimate - peaks if self.rest.signed else np.maximum(estimate - peaks, 0)
