"""Samples on the package's own grids, which follow the events.

On those, the events themselves choose where the fine rungs act. A rule that has met only fixed grids flattens peaks.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import tensors
from densities import Case
from factors import log_uniform, plan
from tensors import Map, tensor
from torch import Tensor

import orbweb as ow
from orbweb.arrays import Array, Random
from orbweb.core.fields import Gridded
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.source import InMemory, Needs
from orbweb.filters import heat
from orbweb.grids.budget import LOOSE
from orbweb.methods.auto import cascade_for
from orbweb.methods.cascade.ladder import Ladder
from orbweb.methods.cascade.rungs import independent, ladder_on, scales_on
from orbweb.methods.gridded import finest_shown

SPACING = 2.0  # the scale of a grid whose nodes are one unit apart
MOST_EVENTS = 20_000  # more would need a grid that is too slow to train on
WAVES = 80


class Stage:
    """An even grid on which a `Scene` draws, as it does on a `World`. The events are then fitted on `whole`."""

    def __init__(self, space: Space, whole: Space, width: float, core: float, periodic: bool = False) -> None:
        self.space = space
        self.whole = whole
        self.width = width
        self.core = core
        self.periodic = periodic
        self.dim = round(space.dim)
        self.grid = space.grids.make(SPACING)
        self.mass = self.grid.weights
        on_lines = isinstance(space, ow.Network)
        self.paths = self if on_lines else None
        self.points = (space.export(self.grid.points).xy if on_lines else self.grid.points).astype("f4")

    def __getitem__(self, node: int) -> Array:
        """The distances from a node, along the lines."""
        return self.space.between(self.grid.points[[node]], self.grid.points)[0]

    def blurred(self, values: Array, scale: float) -> Array:
        return self.grid.apply(heat(scale), values[:, None], LOOSE)[:, 0].clip(min=0)

    def noise(self, rng: Random, gain: Callable[[Array], Array]) -> Array:
        """A sum of plane waves, with that amplitude at each squared frequency."""
        frequency = np.exp(rng.uniform(np.log(2 / self.width), np.log(1.5), WAVES))
        angle = rng.uniform(0, np.pi, WAVES)
        waves = frequency * np.array([np.cos(angle), np.sin(angle)])
        if self.periodic:
            waves = np.round(waves * self.width / (2 * np.pi)) * 2 * np.pi / self.width
        amplitude = gain(frequency**2) * frequency ** (self.dim / 2) * rng.normal(size=WAVES)
        return np.cos(self.points @ waves.astype("f4") + rng.uniform(0, 7, WAVES).astype("f4")) @ amplitude

    def followed(self, rng: Random, case: Case) -> tuple[Ladder, Case]:
        """A new sample of that case's density, on the grid and the ladder that `Auto` would give it."""
        count = min(round(np.average(case.events, weights=self.mass)), MOST_EVENTS)
        truth = Gridded(self.grid, case.truth[:, None])
        points = self.space.export(truth.draw(self.space, count, rng))
        sample, _ = InMemory(self.whole, Events.checked(self.whole, points), Needs(stretch=False), 0).tuning
        cascade = cascade_for(sample, finest_shown(sample))
        grid = cascade.grid
        events = sample.whole.on(grid)[:, 0] * count * grid.weights.sum()
        ladder = ladder_on(grid, scales_on(grid, cascade.finest, sample.space.scales()[1]), events, independent)

        inside = np.ones(len(events), bool)
        if self.whole is not self.space:
            inside = np.abs(grid.points).max(axis=1) <= self.width / 2
        values = np.zeros(len(events))
        values[inside] = truth(grid.points[inside])
        values /= np.average(values, weights=grid.weights)
        return _on_tensors(ladder), Case(events, values, np.ones(len(events)))


def _by_rows(apply: Map, values: Array) -> Array:
    return apply(values.reshape(-1, values.shape[-1])).reshape(*values.shape[:-1], -1)


def _linear(apply: Map, adjoint: Map, before: Array, after: Array, values: Tensor) -> Tensor:
    """`adjoint` is that under the nodes' weights."""
    transpose = lambda slope: before * _by_rows(adjoint, slope / after)
    return tensors.linear(partial(_by_rows, apply), transpose, values)


def _on_tensors(ladder: Ladder) -> Ladder:
    weights = ladder.weights

    def move(values: Tensor, start: int, end: int) -> Tensor:
        if start == end:
            return values
        there, back = (lambda x: ladder.move(x, start, end)), (lambda x: ladder.move(x, end, start))
        return _linear(there, back, weights[start], weights[end], values)

    rungs = []
    for rung in ladder.rungs:
        smooth = partial(_linear, rung.smooth, rung.smooth, weights[rung.level], weights[rung.level])
        rungs.append(replace(rung, smooth=smooth, reach=tensor(rung.reach), active=tensor(rung.active)))
    return Ladder(tensors, rungs, [tensor(level) for level in weights], move)


def ground(rng: Random) -> Stage:
    """A torus, a square, or a small part of a large square."""
    width = round(log_uniform(rng, 70, 240))
    square = ow.Box([(-width / 2, width / 2)] * 2)
    kind = rng.random()
    if kind < 0.35:
        torus = ow.Torus([width] * 2)
        return Stage(torus, torus, width, width, periodic=True)
    if kind < 0.7:
        return Stage(square, square, width, width)
    half = width * log_uniform(rng, 0.5, 10)
    return Stage(square, ow.Box([(-half, half)] * 2), width, 0.6 * width)


def town(rng: Random) -> Stage:
    """From a tree with a few branches to a city's street plan."""
    corners, edges = plan(rng, int(log_uniform(rng, 20, 2500)), rng.choice([0, 0.4, 0.9, 0.9]))
    length = np.linalg.norm(corners[edges[:, 0]] - corners[edges[:, 1]], axis=1).sum()
    space = ow.Network.from_edges(corners * max(1200, 6 * len(edges)) / length, edges)
    return Stage(space, space, space.diameter, space.diameter)
