"""Point masses, and functions on a space."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from orbweb.arrays import Array, Random, gathered, outside, quantiles
from orbweb.core.grid import Elements, Grid, Layout
from orbweb.filters import Filter
from orbweb.frozen import Frozen

SEEN = 0.02  # a term lighter than this share of the heaviest does not show in a picture
FELT = 1e-3  # nor, below this share, in an integral
SPREAD = 0.25  # of the mass; with this much in terms that have no sources, the others are isolated peaks
NARROW = 2 / 3  # of a cell's width: a Gauss rule in the cell misses the kinks between nodes of a smaller size


class Summary(Frozen):
    """Point masses. Each column of `weights` is one data set, such as a fold or a bootstrap replicate."""

    def __init__(self, points: Array, weights: Array) -> None:
        self.points = points
        self.weights = weights[:, None] if weights.ndim == 1 else weights

    def __add__(self, other: Summary) -> Summary:
        return Summary(np.vstack([self.points, other.points]), np.vstack([self.weights, other.weights]))

    def __getitem__(self, rows: Any) -> Summary:
        return Summary(self.points[rows], self.weights[rows])

    def merged(self) -> Summary:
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


class Integrator(Protocol):
    """What a field needs of cells."""

    size: Array

    def mass(self, field: Field) -> Array: ...

    def count(self, points: Array, weights: Array) -> Array: ...

    def centres(self) -> Array: ...


class Sampler(Protocol):
    """What a field needs of a space."""

    def draw(self, field: Field, n: int, rng: Random) -> Array: ...


class Field(Frozen, ABC):
    """Columns of functions on a space, with no detail much finer than `scale`."""

    scale: float
    source: Summary | None = None  # the points around which it is concentrated, if it may be narrow
    diffusion = False  # whether it is `source` spread by Brownian motion with σ = `scale`

    @abstractmethod
    def at(self, points: Array, column: Array | None = None) -> Array:
        """Every column at the points, or for each point only its own."""

    def __call__(self, points: Array) -> Array:
        """The first column at the points."""
        return self.at(points)[:, 0]

    def log_at(self, points: Array, column: Array) -> Array:
        """The logarithm of each point's own column: −∞ where that is not above zero."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(self.at(points, column), 0))

    def parts(self) -> list[tuple[float, Field]]:
        """The field as a weighted sum of simple ones."""
        return [(1.0, self)]

    def integrals(self, cells: Integrator) -> Array:
        """Of one part, over each cell."""
        return cells.mass(self)

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        """Points from the positive part of one part."""
        return space.draw(self, n, rng)

    def quadrature(self, points: float) -> tuple[Array, Array] | None:
        """About that many points, and weights, that integrate functions of it. None if that is left to the space."""
        return None

    @property
    def finest(self) -> float:
        """The scale that an integral must resolve. `scale` is what the eye needs, and ignores more light parts."""
        return _finest(self.parts(), FELT)


def _finest(terms: list[tuple[float, Field]], share: float) -> float:
    heaviest = max(weight for weight, _ in terms)
    return min(part.scale for weight, part in terms if weight >= share * heaviest)


class Gridded(Field):
    """Values at some nodes, interpolated between them. Unless `signed`, never below zero."""

    def __init__(self, grid: Layout, values: Array, signed: bool = False) -> None:
        self.grid = grid
        self.signed = signed
        self.values = np.maximum(values, 0) if self.exact_grid and not signed else values

    @classmethod
    def smoothing(cls, grid: Grid, summary: Summary, g: Filter) -> Gridded:
        return cls(grid, grid.apply(g, summary.on(grid)), signed=not g.shape.gaussian)

    @property
    def exact_grid(self) -> Grid | None:
        """The grid, if its weights integrate this field exactly."""
        return self.grid if isinstance(self.grid, Grid) and self.grid.linear else None

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = self.grid.gather(self.values, points, column)
        return values if self.signed else np.maximum(values, 0, out=values)

    @cached_property
    def _elements(self) -> tuple[Elements, Array] | None:
        return self.grid.elements(self.values)

    @cached_property
    def scale(self) -> float:  # type: ignore[override]
        """On uneven nodes, the finest that holds enough mass to show."""
        if self._elements is None:
            return self.grid.scale
        layout, values = self._elements
        return float(quantiles(layout.sizes, np.abs(values[:, 0]) * layout.weights, SEEN))

    def integrals(self, cells: Integrator) -> Array:
        """The cells integrate the part that is wide beside them, and count particles of the rest."""
        if self._elements is None:
            return cells.mass(self)
        layout, values = self._elements
        width = float(np.median(cells.size)) ** (1 / layout.dim)
        narrow = np.where(layout.sizes < NARROW * width, values[:, 0], 0)
        wide = Gridded(layout, values[:, :1] - narrow[:, None], self.signed)
        wide = wide._with(scale=max(self.scale, NARROW * width))
        return cells.mass(wide) + (cells.count(*layout.particles(narrow, width)) if narrow.any() else 0)

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        if self._elements is None:
            return space.draw(self, n, rng)
        layout, values = self._elements
        return layout.draw(values[:, 0], n, rng)

    def quadrature(self, points: float) -> tuple[Array, Array] | None:
        return self._elements and self._elements[0].quadrature(points)


class Clipped(Field):
    """max(field − level, 0), and zero outside the `support`, a pair of corners, if there is one."""

    def __init__(self, field: Field, level: Array, support: tuple[Array, Array] | None) -> None:
        self.field = field
        self.level = level
        self.support = support
        self.scale = field.scale
        self.source = field.source

    def at(self, points: Array, column: Array | None = None) -> Array:
        level = self.level if column is None else self.level[column]
        values = np.maximum(self.field.at(points, column) - level, 0)
        if self.support is not None:
            values[outside(points, *self.support)] = 0
        return values


class Mixture(Field):
    """A weighted sum. Its `terms` are never mixtures themselves."""

    def __init__(self, terms: list[tuple[float, Field]]) -> None:
        self.terms = [(float(w * v), part) for w, field in terms if w for v, part in field.parts()]
        spread = [(weight, part) for weight, part in self.terms if part.source is None]
        peaks_aside = sum(weight for weight, _ in spread) > SPREAD * sum(weight for weight, _ in self.terms)
        self.scale = _finest(spread if peaks_aside else self.terms, SEEN)

    def parts(self) -> list[tuple[float, Field]]:
        return self.terms

    def quadrature(self, points: float) -> tuple[Array, Array] | None:
        """That of the finest part that counts, if it has one."""
        finest = self.finest
        return next(part for _, part in self.terms if part.scale == finest).quadrature(points)

    def log_at(self, points: Array, column: Array) -> Array:
        """Only a lone term's own is used, since in a sum some other term has the heavier tail."""
        (weight, part), *others = self.terms
        return super().log_at(points, column) if others else np.log(weight) + part.log_at(points, column)

    def at(self, points: Array, column: Array | None = None) -> Array:
        return np.asarray(sum(weight * part.at(points, column) for weight, part in self.terms))
