"""How two factors depend on each other: the cascade's rate against the product of their marginals."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from orbweb.arrays import Array, half_octaves, outer
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid, Grids
from orbweb.data.factored import on_factor
from orbweb.data.sample import Sample
from orbweb.filters import heat
from orbweb.grids.budget import LOOSE
from orbweb.grids.coupled import Margin
from orbweb.grids.product import ProductGrid
from orbweb.methods.cascade.dispersion import dispersion_of
from orbweb.methods.cascade.rate import Rate, untested
from orbweb.methods.cascade.rungs import Dispersion
from orbweb.methods.gridded import following_grid
from orbweb.progress import report

NODES = 150_000  # of the product's grid where filters are transforms, for which the cascade takes a few seconds
MOST_COARSER = 2.0  # than the detail that is wanted; past that, the nodes are spent where the events are
TRIAL_NODES = 1500, 96  # on the larger and the smaller factor, while pairs of bandwidths are tried
MOST_SLICES = 128  # nodes on the smaller factor
DETAIL = 0.9  # the grid's scale, in the best fixed bandwidths; the cascade goes down to half of that
SHRINK = 0.1  # the share of independence in a trial estimate, so that one stray event cannot decide
LEAST_GAIN = 0.0  # nats over independence, which some pair of bandwidths must pass for the cascade to be run
# Where a hotspot moves, the density is simpler than its ratio to the marginals, and is better estimated directly.
STRONG = 0.1  # nats for each event: the gain at which both ways get the same weight
LEAST_DIRECT = 0.25  # a lower weight is not worth a second fit
STRAYS = 0.2  # events' worth of independence that is always kept
ROUNDS = 30  # of scaling rows and columns, after which the marginals are met within about 1e-4


@dataclass(frozen=True, eq=False)
class Interaction:
    """`change` is the density over the product of its marginals, less 1. `rate` has the cascade's readings."""

    grid: ProductGrid
    rate: Rate
    change: Gridded
    lengths: Array  # the best fixed bandwidths for it

    @classmethod
    def of(cls, sample: Sample, margins: tuple[Margin, Margin], finest: float | None) -> Self | None:
        """None if the events show none. No scale on the first factor is below `finest`."""
        report("looking for places whose times differ")
        sides = on_factor(sample, 0), on_factor(sample, 1)
        minor = int(_bulk(sides[1]) <= _bulk(sides[0]))
        first, second = (_grid(sides[axis], TRIAL_NODES[axis == minor], sides[axis].finest) for axis in (0, 1))
        if first is None or second is None:
            return None
        gain, lengths = _best_pair(sample, (first, second))
        if gain <= LEAST_GAIN:
            return None
        lengths[0] = max(lengths[0], 2 * (finest or 0) / DETAIL)
        grid = _product_grid(sample, sides, DETAIL * lengths, minor)
        masses = [margin.on(own) for margin, own in zip(margins, grid.grids, strict=True)]
        events = sample.whole.on(grid)[:, 0] * sample.effective
        dispersion = dispersion_of(grid, sample.points, sample.table, sample.effective)
        report("fitting the cascade against the product of the marginals")
        rate = _rate(grid, events, _independent(grid, events), dispersion)
        ratio = _with_marginals(np.exp(rate.log).reshape(grid.shape), masses)
        direct = gain / (gain + STRONG * sample.effective)
        if direct > LEAST_DIRECT:
            report("fitting the cascade to the events alone")
            alone = np.exp(_rate(grid, events, None, dispersion).log).reshape(grid.shape)
            ratio += direct * (_with_marginals(alone, masses) - ratio)
        share = rate.structure * (1 - STRAYS / (sample.effective + 1))
        return cls(grid, rate, Gridded(grid, share * (ratio.reshape(-1, 1) - 1), signed=True), lengths)


def _bulk(sample: Sample) -> float:
    return sample.space.grids.count(sample.space.diameter / 10)


def _grid(sample: Sample, nodes: float, finest: float) -> Grid | None:
    """One that follows the events, with its nodes merged until they are about that few and no finer than needed."""
    grid = following_grid(sample, nodes, finest)
    if grid is None:
        return None
    pyramid = grid.pyramid
    scale = finest * grid.headroom
    while len(pyramid.grids[pyramid.level_for(scale)].weights) > 1.5 * nodes and scale < sample.space.diameter:
        scale *= 2
    return pyramid.grids[pyramid.level_for(scale)]


def _best_pair(sample: Sample, grids: tuple[Grid, Grid]) -> tuple[float, Array]:
    """The fixed bandwidths with which one factor best predicts the other, and their held-out gain in nats.

    The factor with fewer nodes gets dense kernels. Its nodes are called moments here, and the other's places.
    """
    factors = sample.space.factors
    assert factors is not None
    grid = ProductGrid(factors, grids, 1.0)
    order = [0, 1] if grid.shape[1] <= grid.shape[0] else [1, 0]
    major, minor = (grids[axis] for axis in order)
    training = sample.training.on(grid).reshape(*grid.shape, -1).transpose(*order, 2)
    points, fold, weights = sample.held
    inside = grid.covers(points)
    stencil = grid.stencil(points[inside]).tocoo()
    place, moment = np.array(np.divmod(stencil.col, grid.shape[1]))[order]
    fold = fold[inside][stencil.row]
    ladders = [half_octaves(grids[axis].scale / 2, factors.spaces[axis].scales()[1])[::2] for axis in order]
    kernels = [minor.apply(heat(scale), np.eye(len(minor.weights)), LOOSE) for scale in ladders[1]]
    moments = np.einsum("i,ijk->kj", major.weights, training)
    marginals = [np.maximum(moments @ kernel.T, LOOSE * moments.mean()) for kernel in kernels]
    masses = (moments * minor.weights)[:, None]
    gains = np.zeros([len(ladder) for ladder in ladders])
    columns = training.reshape(len(training), -1)
    for i, scale in enumerate(ladders[0]):
        smoothed = major.pyramid.operator(heat(scale), columns.shape[1], LOOSE)(columns).reshape(training.shape)
        smoothed = np.ascontiguousarray(smoothed.T)  # so that each fold is one product of matrices
        for j, (kernel, marginal) in enumerate(zip(kernels, marginals, strict=True)):
            ratio = (kernel / marginal[:, :, None]) @ smoothed
            np.maximum(ratio, 0, out=ratio)
            mean = (masses @ ratio)[:, 0]
            least = LOOSE * mean.mean()
            relative = (ratio[fold, moment, place] + least) / (mean[fold, place] + least)
            held = np.bincount(stencil.row, stencil.data * relative, inside.sum())
            gains[i, j] = sample.effective * weights[inside] @ np.log(SHRINK + (1 - SHRINK) * np.maximum(held, 0))
    i, j = divmod(int(gains.argmax()), gains.shape[1])
    return float(gains[i, j]), np.array([_peak(ladders[0], gains[:, j]), _peak(ladders[1], gains[i])])[order]


def _peak(octaves: Array, scores: Array) -> float:
    """Where a parabola through the best score and its neighbours is highest."""
    best = int(scores.argmax())
    if best in (0, len(scores) - 1):
        return float(octaves[best])
    before, here, after = scores[best - 1 : best + 2]
    return float(octaves[best] * 2 ** ((after - before) / (2 * (2 * here - before - after) + 1e-12)))


def _needed(grids: Grids, scale: float) -> float:
    """About the nodes for that scale, beyond those that only follow the space's vertices and can be merged."""
    return max(grids.count(scale) - grids.fewest, 1)


def _product_grid(sample: Sample, sides: tuple[Sample, Sample], scales: Array, minor: int) -> ProductGrid:
    """Its lengths are in the first factor's unit."""
    assert sample.space.factors is not None
    nodes = NODES / sample.space.grids.cost**0.5
    wanted = np.prod([_needed(side.space.grids, scale) for side, scale in zip(sides, scales, strict=True)])
    scales = scales * np.clip((wanted / nodes) ** (1 / sample.space.dim), 1, MOST_COARSER)
    slices = _grid(sides[minor], MOST_SLICES, scales[minor])
    assert slices is not None
    places = _grid(sides[1 - minor], nodes / len(slices.weights), scales[1 - minor])
    assert places is not None
    grids = (places, slices) if minor else (slices, places)
    ratio = float(scales[1] / scales[0])
    factors = replace(sample.space.factors, stretch=(1.0, ratio))
    return ProductGrid(factors, grids, max(scales[0], min(grids[0].scale, grids[1].scale / ratio)))


def _independent(grid: ProductGrid, events: Array) -> Array:
    """The product of the events' own marginals, so that no misfit of an estimated one passes for an interaction."""
    table = events.reshape(grid.shape)
    first, second = grid.grids
    return outer([np.maximum(table @ second.weights, 0), np.maximum(first.weights @ table, 0)])


def _rate(grid: ProductGrid, events: Array, exposure: Array | None, dispersion: Dispersion | None) -> Rate:
    sides = zip(grid.factors.spaces, grid.factors.stretch, strict=True)
    coarsest = max(space.scales()[1] / length for space, length in sides)
    return untested(grid, events, exposure, dispersion, grid.scale / 2, coarsest)


def _with_marginals(ratio: Array, masses: list[Array]) -> Array:
    """Rows and columns are scaled in turn, until the ratio has mean 1 along each factor."""
    for _ in range(ROUNDS):
        ratio = ratio / _means(ratio.T, masses[0])
        ratio /= _means(ratio, masses[1])[:, None]
    return ratio


def _means(rows: Array, masses: Array) -> Array:
    """Cubic interpolation gives some nodes a negative mass, which must not cancel a whole row."""
    return np.maximum(rows @ masses, rows @ np.maximum(masses, 0) / 2) / masses.sum()
