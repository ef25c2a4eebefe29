"""Point masses, and the functions on a space that estimates are made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from orbweb.arrays import Array, choose, gathered, outside
from orbweb.core.grid import Grid
from orbweb.core.space import Space
from orbweb.filters import Filter
from orbweb.saved import Saved


class Summary(Saved):
    """Point masses. Each column of `weights` is one data set, such as a fold or a bootstrap replicate."""

    def __init__(self, points: Array, weights: Array) -> None:
        self.points, self.weights = points, weights[:, None] if weights.ndim == 1 else weights

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(np.vstack([self.points, other.points]), np.vstack([self.weights, other.weights]))

    def __getitem__(self, rows: Any) -> "Summary":
        return Summary(self.points[rows], self.weights[rows])

    def merged(self) -> "Summary":
        """With each distinct point once."""
        first, place = gathered(self.points)
        return Summary(self.points[first], np.stack([np.bincount(place, w) for w in self.weights.T], axis=1))

    @cached_property
    def _spread(self) -> dict[Grid, Array]:
        return {}

    def on(self, grid: Grid) -> Array:
        """The masses as values at a grid's nodes."""
        if grid not in self._spread:
            self._spread[grid] = grid.spread(self.points, self.weights)
        return self._spread[grid]


class Field(Saved, ABC):
    """Columns of functions on a space, with no detail much finer than `scale`."""

    scale: float
    source: Summary | None = None  # the points around which it is concentrated, if it may be narrow
    diffusion = False  # whether it is `source` spread by Brownian motion with σ = `scale`

    @abstractmethod
    def at(self, points: Array, column: Array | None = None) -> Array:
        """Every column at the points, or for each point only its own."""

    def __call__(self, points: Array) -> Array:
        return self.at(points)[:, 0]

    def parts(self) -> list[tuple[float, "Field"]]:
        """The field as a weighted sum of simple ones."""
        return [(1.0, self)]

    @property
    def finest(self) -> float:
        """The scale that an integral must resolve. `scale` is what the eye needs, and ignores more light parts."""
        return _finest(self.parts(), 1e-3)

    def sample(self, space: Space, n: int, seed: int = 0) -> Array:
        """Independent points from the positive part of the first column."""
        rng, parts = np.random.default_rng(seed), self.parts()
        picks = choose(np.array([weight for weight, _ in parts]), max(n, 1), rng)
        drawn = [space.draw(parts[i][1], count, rng) for i, count in enumerate(np.bincount(picks)) if count]
        return np.vstack(drawn)[rng.permutation(max(n, 1))[:n]]

    def clipped(self, level: Array, space: Space) -> "Field":
        """max(field − level, 0), with a level for each column."""
        return Clipped(self, level, space.support(self))

    def tabulated(self, space: Space) -> tuple[Array, Array]:
        """Values, and the quadrature weights that go with them."""
        points, weights = space.quadrature(self)
        return self.at(points), weights


def _finest(terms: list[tuple[float, Field]], share: float) -> float:
    heaviest = max(weight for weight, _ in terms)
    return min(part.scale for weight, part in terms if weight >= share * heaviest)


class Smoothed(Field):
    """g(√L) applied to point masses. Each family of spaces says how to evaluate it."""

    source: Summary

    def __init__(self, space: Space, source: Summary, g: Filter) -> None:
        self.space, self.source, self.g, self.scale = space, source, g, g.scale
        self.diffusion = g.shape.gaussian

    @abstractmethod
    def _at(self, points: Array, column: Array | None) -> Array: ...

    def at(self, points: Array, column: Array | None = None) -> Array:
        if not len(points):
            return np.zeros((0, self.source.weights.shape[1]) if column is None else 0)
        values = self._at(points, column)
        return np.maximum(values, 0, out=values) if self.diffusion else values


class Gridded(Field):
    """Values at a grid's nodes, interpolated between them. Unless `signed`, never below zero."""

    def __init__(self, grid: Grid, values: Array, signed: bool = False) -> None:
        self.grid, self.scale, self.signed = grid, grid.scale, signed
        self.values = np.maximum(values, 0) if grid.linear and not signed else values

    @classmethod
    def smoothing(cls, grid: Grid, summary: Summary, g: Filter) -> "Gridded":
        return cls(grid, grid.apply(g, summary.on(grid)), signed=not g.shape.gaussian)

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = self.grid.gather(self.values, points, column)
        return values if self.signed else np.maximum(values, 0, out=values)

    def clipped(self, level: Array, space: Space) -> Field:
        return Gridded(self.grid, self.values - level)

    def tabulated(self, space: Space) -> tuple[Array, Array]:
        return (self.values, self.grid.weights) if self.grid.linear else super().tabulated(space)


class Clipped(Field):
    """Zero outside the `support`, a pair of corners, if there is one."""

    def __init__(self, field: Field, level: Array, support: tuple[Array, Array] | None) -> None:
        self.field, self.level, self.support = field, level, support
        self.scale, self.source = field.scale, field.source

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = np.maximum(self.field.at(points, column) - (self.level if column is None else self.level[column]), 0)
        if self.support is not None:
            values[outside(points, *self.support)] = 0
        return values


class Reference(Field):
    """The space's reference density, the same in every column."""

    def __init__(self, space: Space) -> None:
        self.space, self.scale = space, space.scales()[1]

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = self.space.reference(points)
        return values[:, None] if column is None else values


class Known(Field):
    """A user's function of points. Code cannot be saved, so neither can this."""

    def __init__(self, space: Space, function: Callable[..., Array], scale: float) -> None:
        self.space, self.function, self.scale = space, function, scale

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = np.asarray(self.function(self.space.export(points)), float)
        if values.size not in (1, len(points)):
            raise ValueError(f"f must return one value for each point: got {values.shape} for {len(points)}")
        values = np.broadcast_to(values.ravel(), len(points))
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError(f"f must be finite and never negative, but it reaches {values.min():g}")
        return values[:, None] if column is None else values


class Mixture(Field):
    def __init__(self, terms: list[tuple[float, Field]]) -> None:
        self.terms = [(float(w * v), part) for w, field in terms if w for v, part in field.parts()]
        self.scale = _finest(self.terms, 0.02)

    def parts(self) -> list[tuple[float, Field]]:
        return self.terms

    def at(self, points: Array, column: Array | None = None) -> Array:
        if points.flags.writeable:  # frozen points let parts on one grid share a stencil
            points = points.view()
            points.flags.writeable = False
        return np.asarray(sum(weight * part.at(points, column) for weight, part in self.terms))

    def tabulated(self, space: Space) -> tuple[Array, Array]:
        if len(self.terms) > 1:
            return super().tabulated(space)
        values, weights = self.terms[0][1].tabulated(space)
        return self.terms[0][0] * values, weights
