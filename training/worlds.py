"""Products of factors, and the ladders of heat kernels on them."""

from collections.abc import Callable
from functools import partial, reduce

import factors
import numpy as np
import tensors
from factors import Factor, log_uniform
from tensors import along, mapped, single, tensor

from orbweb.arrays import Array, Random
from orbweb.methods.cascade.ladder import RATIO, Ladder, Rung


def outer(vectors: list[Array], combine: np.ufunc = np.multiply) -> Array:
    return reduce(combine.outer, vectors).ravel()


class World:
    """A space, with a ladder that goes down to the scale `finest`."""

    def __init__(self, rng: Random, parts: list[Factor], finest: float) -> None:
        self.parts = parts
        self.width = max(part.width for part in parts)
        self.core = min(part.core for part in parts)
        self.periodic = parts[0].periodic
        self.paths = parts[0].paths if parts[0].points.shape[1] > 1 else None
        self.dim = len(parts)
        index = np.indices([len(part.points) for part in parts]).reshape(len(parts), -1)
        self.points = np.hstack([part.points[i] for part, i in zip(parts, index, strict=True)]).astype("f4")
        self.levels = list(zip(*[part.levels for part in parts], strict=True))
        self.mass = outer([level.mass for level in self.levels[0]])
        self._lifts = [[single(part.lift) for part in level] for level in self.levels[1:]]
        self._drops = [
            [single(b.lift.T * a.mass / b.mass[:, None]) for a, b in zip(fine, coarse, strict=True)]
            for fine, coarse in zip(self.levels, self.levels[1:], strict=False)
        ]
        count = max(int(np.log(self.width * rng.uniform(0.25, 0.7) / finest) / np.log(RATIO)), 1) + 1
        room = rng.uniform(
            1.3, 2.2 if self.paths is None else 3.2
        )  # the least ratio of a kernel's scale to the spacing of a coarser level
        rungs = [self._rung(rng, finest * RATIO**k, room) for k in reversed(range(count))]
        weights = [tensor(outer([part.mass for part in level]) / self.mass.sum()) for level in self.levels]
        self.ladder = Ladder(tensors, rungs, weights, self._move)

    def _move(self, values: Array, start: int, end: int) -> Array:
        for matrices in self._drops[start:end] + self._lifts[end:start][::-1]:
            values = mapped(matrices, values)
        return values

    def _rung(self, rng: Random, scale: float, room: float) -> Rung:
        level = int(np.clip(np.log2(scale / room), 0, len(self.levels) - 1))
        parts = self.levels[level]
        kernels = [part.heat(scale) for part in parts]
        active = outer([part.spacing for part in parts], np.maximum) <= 2 * max(scale, 0.5)
        # The package measures the reach with random probes, which blurs it and leaves some noise.
        reach = -np.log(along(kernels, along(kernels, 1 / outer([part.reach(scale) for part in parts]))))
        noise = along(kernels, along(kernels, rng.normal(size=len(reach))))
        typical = reach[active].mean()
        kept = rng.uniform(0.6, 1) if self.paths is not None or self.core < self.width else rng.choice([0, 0.5])
        reach = typical + kept * (reach - typical + 0.12 * (noise - noise.mean()) / (noise.std() + 1e-3))
        growth = outer([np.log(part.reach(scale * 1.1) / part.reach(scale)) for part in parts], np.add) / np.log(1.1)
        dim = float(np.clip(growth[active].mean() + 0.1 * rng.normal(), 0, 4))
        smooth = partial(mapped, [single(kernel) for kernel in kernels])
        return Rung(level, smooth, tensor(np.exp(reach) / self.mass.sum()), tensor(active), dim)

    def blurred(self, values: Array, scale: float) -> Array:
        parts = self.levels[0]
        modes = along([part.vectors.T for part in parts], values * self.mass)
        gain = np.exp(-0.5 * scale**2 * outer([part.values for part in parts], np.add))
        return along([part.vectors for part in parts], modes * gain).clip(min=0)

    def noise(self, rng: Random, gain: Callable[[Array], Array]) -> Array:
        """A Gaussian field with that amplitude at each squared frequency. It may be stretched along the axes."""
        stretch = np.exp(rng.choice([0, 0.7]) * rng.normal(size=self.dim))
        values = outer([part.values * s for part, s in zip(self.levels[0], stretch, strict=True)], np.add)
        return along([part.vectors for part in self.levels[0]], gain(values) * rng.normal(size=len(values)))


def _lattice(rng: Random, dim: int, side: float) -> World:
    periodic, spectral = rng.random() < 0.45, rng.random() < 0.7
    depth = max(int(np.log2(side / log_uniform(rng, 60, 600) ** (1 / dim)) + 1), int(dim > 1))
    parts = [factors.even_axis(int(side), depth, periodic, spectral)] * dim
    return World(rng, parts, rng.uniform(0.9, 1.4) if spectral else rng.uniform(0.35, 1.3))


def line(rng: Random) -> World:
    if rng.random() < 0.8:
        return _lattice(rng, 1, log_uniform(rng, 100, 640))
    axis = factors.graded_axis(rng, rng.integers(60, 240), rng.integers(20, 50), rng.uniform(0.08, 0.22), 2)
    return World(rng, [axis], rng.uniform(0.7, 1.3))


def plane(rng: Random) -> World:
    if rng.random() < 0.75:
        return _lattice(rng, 2, log_uniform(rng, 44, 116))
    axis = factors.graded_axis(rng, rng.integers(20, 48), rng.integers(8, 20), rng.uniform(0.15, 0.35), 4)
    return World(rng, [axis] * 2, rng.uniform(0.7, 1.3))


def solid(rng: Random) -> World:
    return _lattice(rng, 3, rng.integers(18, 30))


def web(rng: Random) -> World:
    if rng.random() < 0.78:
        return World(rng, [factors.streets(rng, rng.integers(450, 850), rng.integers(1, 3))], rng.uniform(0.6, 1.3))
    return World(rng, [factors.graph(rng, int(log_uniform(rng, 25, 600)))], rng.uniform(0.2, 0.5))
