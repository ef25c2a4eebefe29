"""On a product, the length on the second factor that goes with a unit of length on the first."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.core.measure import Volume
from orbweb.core.space import Space
from orbweb.data.factored import on_factor
from orbweb.data.sample import Replicates, Sample
from orbweb.methods.base import Recipe
from orbweb.methods.tuning import heat_score, pilot_bandwidth

WIDER = 1.5  # than a marginal's bandwidth: where the search starts, since events are sparser in more dimensions
STEPS = 2.0, 2**0.5
PROBES = 4.0, 16.0  # times finer along one factor: a hotspot that moves leaves no trace in the marginal of time
MOST_POINTS = 20_000  # on which the dozens of pairs are tried
NOISE = 1.0  # nats, below which one pair of bandwidths is no better than another


def stretched(space: Space, ratio: float) -> Space:
    """The product, with lengths in the first factor's unit and `ratio` times those on the second."""
    assert space.factors is not None
    return space._with(factors=replace(space.factors, stretch=(1.0, ratio)))


def on_space(sample: Sample, space: Space) -> Sample:
    """The sample on the same product, stretched otherwise. It keeps its limit on the finer side."""
    assert sample.space.factors is not None and space.factors is not None
    change = float(np.min(np.divide(sample.space.factors.stretch, space.factors.stretch)))
    finest = max(sample.finest * change, space.scales()[0])
    return sample._with(space=space, measure=sample.measure._with(space=space), finest=finest)


def _thinned(sample: Sample) -> Sample:
    """A random part of a large sample. It wants wider kernels, but in about the same ratio."""
    if len(sample.points) <= MOST_POINTS:
        return sample
    entries = sample.table.tocoo()  # not whole bins, which would keep their neighbours in other folds
    kept = np.random.default_rng(0).choice(entries.nnz, MOST_POINTS, replace=False)
    (rows, row), (_, unit) = (np.unique(index[kept], return_inverse=True) for index in entries.coords)
    table = sparse.csr_array((entries.data[kept] / entries.data[kept].sum(), (row, unit)))
    return sample._with(
        points=sample.points[rows], table=table, effective=min(sample.effective, MOST_POINTS), given=None
    )


def balanced(sample: Sample) -> Sample:
    """Stretched so that one heat kernel has the two bandwidths with the best held-out likelihood."""
    factors = sample.space.factors
    assert factors is not None
    limits = np.array([space.scales() for space in factors.spaces])
    trial = _thinned(sample)
    sides = on_factor(trial, 0), on_factor(trial, 1)
    least = np.minimum([side.finest for side in sides], limits[:, 1])  # a finer kernel would show a stream's bins
    binned = least > limits[:, 0]
    limits[:, 0] = least
    start = np.array([WIDER * pilot_bandwidth(side, refine=0) for side in sides])

    # Smoothing a weight that varies along both factors would cost far more than it changes their ratio.
    trial = trial if sample.measure.on_factors() else trial._with(measure=Volume(sample.space))

    @cache
    def score(first: float, second: float) -> float:
        return trial.effective * heat_score(on_space(trial, stretched(sample.space, second / first)), first)

    def best(options: list[Array]) -> Array:
        """The first option wins unless another is clearly better."""
        pairs = [np.clip(option, *limits.T) for option in options]
        scores = [score(*(float(f"{length:.6g}") for length in pair)) for pair in pairs]
        return pairs[int(np.argmax(scores)) if max(scores) > scores[0] + NOISE else 0]

    axes = np.eye(2)
    flat = [axis for axis, length, (_, widest) in zip(axes, start, limits, strict=True) if PROBES[0] * length > widest]
    pair = best([start, *(start / probe**axis for axis in flat for probe in PROBES)])
    for step in STEPS:
        while True:
            moved = best([pair, *(pair * step ** (sign * axis) for axis in axes for sign in (1, -1))])
            if np.allclose(moved, pair, rtol=1e-4, atol=0):
                break
            pair = moved
    sample = on_space(sample, stretched(sample.space, float(pair[1] / pair[0])))
    return sample._with(finest=float(np.max(binned * least * pair[0] / pair, initial=sample.finest)))


@dataclass(frozen=True, eq=False)
class Balanced(Recipe):
    """A recipe that was tuned on a stretched `sample`, and so always works on that one."""

    rest: Recipe
    sample: Sample

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self.rest.fit(self.sample, data)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        return self.rest.interval(self.sample, points, estimate, level)

    def draws(self, points: Array, estimate: Array, count: int, seed: int) -> Array:
        return self.rest.draws(points, estimate, count, seed)
