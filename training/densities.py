"""Random densities on a world, and samples from them. None is one of the benchmarks' families."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from factors import log_uniform
from scipy.special import expit
from worlds import World

from orbweb.arrays import Array, Random


@dataclass
class Scene:
    """Draws shapes within a window of that `width` around the origin, no finer than `least`."""

    rng: Random
    world: World
    width: float
    least: float

    def __post_init__(self) -> None:
        world = self.world
        self.by_paths = world.paths is not None and self.rng.random() < 0.5
        if world.paths is not None and not self.by_paths:
            self.width = float(np.ptp(world.points, axis=0).max())
        self.zoomed = world.core < world.width
        self.inside = np.abs(world.points).max(axis=1) <= self.width / 2 if self.zoomed else world.mass > 0

    def normalised(self, values: Array) -> Array:
        values = values.astype(float) + 1e-30
        return values / (self.world.mass @ values)

    def length(self, low: float, high: float) -> float:
        """Between those shares of the window's width."""
        low = max(low * self.width, self.least)
        return log_uniform(self.rng, low, max(high * self.width, 1.2 * low))

    def field(self, length: float, smoothness: float) -> Array:
        """A Matérn field with mean 0 and variance 1 in the window."""
        rng, world = self.rng, self.world
        if world.paths is not None and not self.by_paths:
            waves = rng.normal(size=(2, 40)) / np.sqrt(rng.chisquare(2 * smoothness, 40) / (2 * smoothness)) / length
            values = np.cos(world.points @ waves + rng.uniform(0, 7, 40)).sum(axis=1)
        else:
            power = smoothness / 2 + world.dim / 4
            values = world.noise(rng, lambda k2: (k2 > 1e-14) * (1 + k2 * length**2 / (2 * smoothness)) ** -power)
        return ((values - values[self.inside].mean()) / (values[self.inside].std() + 1e-30)).clip(-5, 5)

    def offsets(self, node: int, width: float, stretched: bool) -> tuple[Array, Array]:
        """The squared distance from about that node in units of the width, and the offset along one direction."""
        rng, world = self.rng, self.world
        offset = world.points - world.points[node] - rng.uniform(-0.5, 0.5, world.points.shape[1]).astype("f4")
        if world.periodic:
            angle = offset * np.float32(2 * np.pi / world.width)
            square = (np.sin(angle / 2) ** 2).sum(axis=1) * (world.width / np.pi) ** 2
            offset = np.sin(angle) * (world.width / 2 / np.pi)
        else:
            square = world.paths[node] ** 2 if self.by_paths else np.einsum("ij,ij->i", offset, offset)
        direction = rng.normal(size=offset.shape[1])
        ahead = offset @ (direction / np.linalg.norm(direction)).astype("f4")
        if stretched and world.dim > 1:
            square = square + np.clip((width / self.least) ** 2 - 1, 0, log_uniform(rng, 0.1, 15)) * ahead**2
        return square / width**2, ahead / width

    def blobs(self, plain: bool = False) -> Array:
        """A sum of Gaussians. Unless `plain`, they may be skewed, pointed, heavy-tailed, flat-topped or cut off."""
        rng, world = self.rng, self.world
        count = int(log_uniform(rng, 1, 11 if world.points.shape[1] == 1 else 26))
        typical = self.length(0.008, 0.3 / count**0.4)
        spread = rng.choice([0.1, 0.4, 1.0])
        stretched = rng.random() < 0.4
        profile = 0 if plain else rng.choice(6, p=[0.1, 0.15, 0.2, 0.1, 0.33, 0.12])
        # Data on an unbounded space keep clear of the walls of its grid.
        central = self.inside & (np.abs(world.points).max(axis=1) < self.width * rng.choice([0.22, 0.35, 9, 9]) + 1)
        chances = (central if central.any() else self.inside) * world.mass
        total = np.zeros(len(chances))
        for node in rng.choice(len(chances), count, p=chances / chances.sum()):
            width = float(np.clip(typical * np.exp(spread * rng.normal()), self.least, self.width / 2))
            square, ahead = self.offsets(node, width, stretched)
            total += rng.gamma(2.5) * self.normalised(self._profile(profile, square, ahead))
        return total

    def _profile(self, kind: int, square: Array, ahead: Array) -> Array:
        rng = self.rng
        if kind == 0:
            return np.exp(-np.minimum(square / 2, 60))
        if kind == 1:
            return np.exp(-np.minimum(np.sqrt(square + 0.05), 60))
        if kind == 2:
            return (1 + square / 3) ** -(self.world.dim / 2 + log_uniform(rng, 0.3, 3))
        if kind == 3:
            return np.exp(-np.minimum((square / 4) ** 2, 60))
        if kind == 4:  # one tail is long, and the other short
            lean = np.exp(-log_uniform(rng, 0.15, 0.8) * ahead.clip(-3, 3))
            return np.exp(-np.minimum(square * lean / (1 + 0.3 * ahead.clip(min=0)) / 2, 60))
        return np.exp(-np.minimum(square ** rng.choice([0.5, 1]) / 2, 60)) * expit(40 * ahead)

    def hills(self) -> Array:
        smoothness = self.rng.choice([0.3, 0.7, 1.5, 4, 30])
        return np.exp(log_uniform(self.rng, 0.2, 2.5) * self.field(self.length(0.04, 0.5), smoothness))

    def plateaus(self) -> Array:
        rng = self.rng
        length = self.length(0.1, 0.5)
        field = self.field(length, rng.choice([4, 30])) - 0.4 - 0.6 * rng.normal()
        values = expit(field * length / log_uniform(rng, 0.1, 0.7) / self.least)
        values = values * np.exp(rng.choice([0, 0, 0.3]) * self.field(self.width / 3, 30))
        return values + (1e-6 if rng.random() < 0.3 else log_uniform(rng, 0.04, 1.5))

    def ridges(self) -> Array:
        rng = self.rng
        length = self.length(0.1, 0.5)
        field = self.field(length, rng.choice([4, 30])) - 0.7 * rng.normal()
        values = np.exp(-0.5 * (field / max(log_uniform(rng, 0.05, 0.4), self.least / length)) ** 2) + 1e-9
        return values * np.exp(rng.choice([0, 0, 1]) * self.field(self.length(0.03, 0.3), 1.5))

    def clusters(self) -> Array:
        """Many clumps of uneven size around a wider pattern, as of towns, aftershocks or repeat offences."""
        rng, world = self.rng, self.world
        parent = self.normalised((self.hills, self.ridges, self.blobs)[rng.integers(3)]() * self.inside)
        total = parent * log_uniform(rng, 0.02, 3)
        for _ in range(rng.integers(1, 4)):
            count = int(log_uniform(rng, 4, 300))
            nodes = rng.choice(len(parent), count, p=parent * world.mass)
            sizes = np.exp(rng.uniform(0.3, 1.6) * rng.normal(size=count))
            clumps = np.bincount(nodes, sizes, len(parent)) / world.mass
            total = total + self.normalised(world.blurred(clumps, self.least * log_uniform(rng, 0.6, 3)))
        return total

    def hump(self) -> Array:
        """One peak that fills much of the window, as a column of a table does: normal, skewed or heavy-tailed."""
        rng = self.rng
        middle = np.square(self.world.points - rng.uniform(-0.2, 0.2) * self.width).sum(axis=1).argmin()
        square, ahead = self.offsets(middle, self.length(0.06, 0.2), stretched=True)
        kind = rng.choice(4, p=[0.42, 0.35, 0.11, 0.12])
        if kind == 1 and self.world.points.shape[1] == 1 and not self.world.periodic:  # it rises from a threshold
            power = log_uniform(rng, 0.7, 8)
            rise = np.maximum(1 + ahead / power**0.5, 1e-9)
            return np.exp(power * (np.log(rise) + 1 - rise)) + 1e-12
        return self._profile([0, 4, 2, 3][kind], square, ahead) + 1e-12

    def swarms(self) -> Array:
        """Each generation scatters around the last at a smaller scale, and many clumps hold only an event or two."""
        rng, world = self.rng, self.world
        parent = self.normalised(self.hills() * self.inside)
        total = parent * log_uniform(rng, 0.03, 2)
        count = log_uniform(rng, 4, 60)
        scale = self.length(0.015, 0.1)
        for _ in range(rng.integers(1, 5)):
            nodes = rng.choice(len(parent), int(count), p=parent * world.mass)
            sizes = np.exp(rng.uniform(0, 1.2) * rng.normal(size=len(nodes)))
            parent = self.normalised(world.blurred(np.bincount(nodes, sizes, len(parent)) / world.mass, scale))
            total = total + parent * log_uniform(rng, 0.3, 2)
            count *= rng.uniform(1.5, 4)
            scale = max(scale / rng.uniform(1.5, 4), 0.7 * self.least)
        return total

    def pattern(self, plain: bool) -> Array:
        kinds = [lambda: self.blobs(True), self.blobs, self.hills, self.plateaus, self.ridges, self.clusters]
        shares = [0.85, 0.15, 0, 0, 0, 0] if plain else [0.42, 0.16, 0.1, 0.13, 0.1, 0.09]
        kind = self.rng.choice(len(kinds), p=shares)
        values = kinds[kind]()
        if self.zoomed and kind > 1:
            values = values * np.exp(-np.minimum((self.world.points**2).sum(axis=1) * 6 / self.width**2, 60))
        return self.normalised(values)


def density(rng: Random, world: World, plain: bool) -> Array:
    """With mean 1. On a graded world it has patterns at several zooms, and so many decades of contrast."""
    scene = Scene(rng, world, world.core, 1.6 if world.points.shape[1] == 1 else 1.1)
    values = scene.pattern(plain)
    if rng.random() < 0.22:
        values = values + log_uniform(rng, 0.2, 5) * scene.pattern(plain)
    for _ in range(rng.integers(3) if scene.zoomed else 0):
        width = log_uniform(rng, world.core, world.width)
        values = values + log_uniform(rng, 0.003, 2) * Scene(rng, world, width, width / 15).pattern(plain)
    values = scene.normalised(values) * world.mass.sum()
    values += 1e-7 if rng.random() < 0.6 else log_uniform(rng, 0.003, 3)
    return values / np.average(values, weights=world.mass)


class Case(NamedTuple):
    """Events per unit of measure, the density that they came from, and the exposure. The measure sums to 1."""

    events: Array
    truth: Array
    exposure: Array


def case(rng: Random, world: World, plain: bool = False) -> Case:
    measure = world.mass / world.mass.sum()
    sizes = [(40, 15_000), (3, 40), (15_000, 1_000_000)][rng.choice(3, p=[0.89, 0.04, 0.07])]
    count = int(log_uniform(rng, *sizes) * world.dim**1.5)
    truth = density(rng, world, plain)
    kind = rng.random()
    if kind < 0.05:
        truth = np.ones(len(truth))
    elif kind < 0.1:
        truth = truth + log_uniform(rng, 2, 20)
    elif kind < 0.13 and not plain:  # each node has a level of its own, as the districts of a map may
        truth = truth * np.exp(rng.uniform(0.1, 0.8) * rng.normal(size=len(truth)))
    truth = truth / (measure @ truth)
    if not plain and rng.random() < 0.08:
        for node in rng.choice(len(truth), rng.integers(1, 5), p=measure * truth):
            truth[node] += min(log_uniform(rng, 5, 300) / count, 0.5) / measure[node]
    exposure = _exposure(rng, world, count) if rng.random() < 0.16 else np.ones(len(truth))
    exposure /= measure @ exposure
    truth = truth * exposure / (measure @ (truth * exposure))
    return Case(rng.multinomial(count, truth * measure) / measure, truth, exposure)


def everyday_case(rng: Random, world: World) -> Case:
    """With more of two kinds that users often bring: a small sample of one broad hump, and clumps within clumps."""
    kind = rng.random()
    on_line = world.points.shape[1] == 1
    scene = Scene(rng, world, world.core, 1.0)
    if kind < (0.27 if on_line else 0.1) and not scene.zoomed:
        truth = scene.hump()
        count = int(log_uniform(rng, 15, 1500) * world.dim**2)
    elif kind > (0.97 if on_line else 0.88):
        truth = scene.swarms()
        count = int(log_uniform(rng, 30, 3000) * world.dim)
    else:
        return case(rng, world)
    measure = world.mass / world.mass.sum()
    truth = truth / (measure @ truth)
    return Case(rng.multinomial(count, truth * measure) / measure, truth, np.ones(len(truth)))


def _exposure(rng: Random, world: World, count: int) -> Array:
    """Smooth like a population, rough like traffic, masked like a survey, or a sample of controls."""
    values = density(rng, world, False) + log_uniform(rng, 0.003, 0.5)
    kind = rng.integers(4)
    if kind == 1:
        values = values * np.exp(rng.uniform(0.3, 1.2) * rng.normal(size=len(values)))
    if kind == 2:
        field = Scene(rng, world, world.core, 1).field(world.core * rng.uniform(0.05, 0.4), 4)
        values = (values if rng.random() < 0.3 else 1.0) * (field >= np.quantile(field, rng.uniform(0.1, 0.7)))
    if kind == 3:
        chances = values * world.mass
        values = rng.multinomial(int(count * log_uniform(rng, 2, 20)), chances / chances.sum()) / world.mass
    return values
