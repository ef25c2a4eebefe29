"""The fields that belong to a space, and what can be done with any field on one."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, Random, choose
from orbweb.core.fields import Clipped, Field, Gridded, Sampler, Summary
from orbweb.core.space import Space
from orbweb.filters import Filter


class Smoothed(Field):
    """g(√L) applied to point masses. Each family of spaces says how to evaluate it."""

    source: Summary

    def __init__(self, space: Space, source: Summary, g: Filter) -> None:
        self.space = space
        self.source = source
        self.g = g
        self.scale = g.scale
        self.diffusion = g.shape.gaussian

    @abstractmethod
    def _at(self, points: Array, column: Array | None) -> Array: ...

    def at(self, points: Array, column: Array | None = None) -> Array:
        if not len(points):
            return np.zeros((0, self.source.weights.shape[1]) if column is None else 0)
        values = self._at(points, column)
        return np.maximum(values, 0, out=values) if self.diffusion else values


class Reference(Field):
    """The space's reference density, the same in every column."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.scale = space.scales()[1]

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = self.space.reference(points)
        return values[:, None] if column is None else values

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        return self.space.draw_reference(n, rng)


class Known(Field):
    """A user's function of points. Code cannot be saved, so neither can this."""

    def __init__(self, space: Space, function: Callable[[Any], ArrayLike], scale: float) -> None:
        self.space = space
        self.function = function
        self.scale = scale

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = np.asarray(self.function(self.space.export(points)), float)
        if values.size not in (1, len(points)):
            raise ValueError(f"f must return one value for each point: got {values.shape} for {len(points)}")
        values = np.broadcast_to(values.ravel(), len(points))
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError(f"f must be finite and never negative, but it reaches {values.min():g}")
        return values[:, None] if column is None else values


def draws(space: Space, field: Field, n: int, seed: int = 0) -> Array:
    """Independent points from the positive part of a field's first column."""
    rng = np.random.default_rng(seed)
    parts = field.parts()
    picks = choose(np.array([weight for weight, _ in parts]), max(n, 1), rng)
    drawn = [parts[i][1].draw(space, count, rng) for i, count in enumerate(np.bincount(picks).tolist()) if count]
    return np.vstack(drawn)[rng.permutation(max(n, 1))[:n]]


def clipped(space: Space, field: Field, level: Array) -> Field:
    """max(field − level, 0), with a level for each column."""
    if isinstance(field, Gridded):
        return Gridded(field.grid, field.values - level)
    return Clipped(field, level, space.window.support(field))


def tabulated(space: Space, field: Field) -> tuple[Array, Array]:
    """A field's values, and the quadrature weights that go with them."""
    (weight, part), *others = field.parts()
    if not others and isinstance(part, Gridded) and part.exact_grid:
        return weight * part.values, part.exact_grid.weights
    points, weights = space.quadrature(field)
    return field.at(points), weights
