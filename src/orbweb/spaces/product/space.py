"""The `Product` space."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.cells import MOST_CELLS, Cells
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.core.terms import Reference
from orbweb.core.window import Window
from orbweb.errors import OutOfReach
from orbweb.filters import Filter
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.grids.product import ProductGrids
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.product.cells import ProductCells
from orbweb.spaces.product.coordinates import ProductCoordinates
from orbweb.spaces.product.drawing import drawn
from orbweb.spaces.product.kernels import is_line
from orbweb.spaces.product.sections import marginal
from orbweb.spaces.product.smoothing import ProductSmoothed, minor_axis

USUAL_ROWS = 2_000_000  # of a table by default, unless the factors' own vertices make more
FEWEST_SLICES, MOST_SLICES = 12, 48  # of a line, in a table by default
CYCLE_SLICES = 24  # of a circle: hours, or 15 degrees
DAY_STEPS = np.array([1 / 1440, 1 / 144, 1 / 24, 1 / 8, 1 / 4, 1, 2, 7, 14, 28, 91, 365])  # that a calendar shows


class Product(Space):
    """Two spaces at once, such as streets and time. `a * b` makes one too.

    Points are a pair: points of `a`, and as many points of `b`. A bandwidth or a resolution is a pair as well.
    Densities are per unit of both measures.

    Args:
        a: Any space that is not itself a product.
        b: A `Timeline`, a `Circle` or another line. Any other space works if both have grids of modest size.

    Examples:
        >>> import orbweb as ow
        >>> wind = ow.Circle(360) * ow.Box([(0, float("inf"))])
        >>> ow.estimate(wind, ([350, 10, 180], [8, 9, 2]), ow.Heat((20, 1))).pdf(([0, 180], [8.5, 8.5])).round(4)
        array([0.0041, 0.    ])
    """

    factors: Factors[Space]

    def __init__(self, a: Space, b: Space) -> None:
        for space in (a, b):
            if not isinstance(space, Space):
                raise ValueError(f"a product is of two spaces, got {type(space).__name__}")
            if space.factors is not None:
                raise ValueError("a product has just two factors. Join flat ones first, in one Box or Torus")
            if space.weight is not None:
                raise ValueError(f"{space!r} has a weight. As a factor of a product, use it with the default one")
        self.factors = Factors((a, b))

    @property
    def a(self) -> Space:
        return self.factors.spaces[0]

    @property
    def b(self) -> Space:
        return self.factors.spaces[1]

    @property
    def dim(self) -> float:  # type: ignore[override]
        return self.a.dim + self.b.dim

    @property
    def volume(self) -> float:  # type: ignore[override]
        return self.a.volume * self.b.volume

    @property
    def unit(self) -> str:  # type: ignore[override]
        return self.a.unit

    @property
    def measure(self) -> str:
        return f"{self.a.measure} and {self.b.measure}"

    def _of(self, a: Space, b: Space) -> Self:
        return self._with(factors=Factors((a, b), self.factors.stretch))

    def _pair(self, points: Any) -> tuple[Any, Any]:
        """A table stands for the pair of its last column and the others."""
        if isinstance(points, tuple | list) and len(points) == 2:
            return points[0], points[1]
        width = np.size(self.a.export(self.a.draw_reference(1, np.random.default_rng(0))))
        if getattr(points, "shape", ())[1:] == (width + 1,) and is_line(self.b) and not hasattr(points, "crs"):
            table = getattr(points, "iloc", points)
            return table[:, :-1], table[:, -1]
        raise ValueError(f"points must be a pair: points of {self.a!r}, and points of {self.b!r}")

    def check(self, points: Any) -> Array:
        first, second = (space.check(own) for space, own in zip(self.factors.spaces, self._pair(points), strict=True))
        if len(first) != len(second) and 1 not in (len(first), len(second)):
            raise ValueError(f"the two sides of the pair must be equally long, got {len(first):,} and {len(second):,}")
        return self.factors.join(first, second) if len(first) == len(second) else self.factors.pairs(first, second)

    def export(self, points: Array) -> tuple[Any, Any]:
        first, second = self.factors.split(points)
        return self.a.export(first), self.b.export(second)

    def lengths(self, value: Any, name: str) -> Any:
        if not isinstance(value, tuple | list | np.ndarray):
            return super().lengths(value, name)
        if len(value) < 2:
            raise ValueError(f"{name} must be a pair: one length on each factor")
        return (*(self.a.lengths(own, name) for own in value[:-1]), self.b.lengths(value[-1], name))

    @cached_property
    def coordinates(self) -> ProductCoordinates | None:
        first, second = self.a.coordinates, self.b.coordinates
        return ProductCoordinates(self.factors, (first, second)) if first and second else None

    def between(self, a: Array, b: Array) -> Array:
        sides = zip(
            self.factors.spaces, self.factors.split(a), self.factors.split(b), self.factors.stretch, strict=True
        )
        return np.hypot(*(space.between(x, y) / length for space, x, y, length in sides))

    @property
    def diameter(self) -> float:
        return float(np.hypot(*np.divide([self.a.diameter, self.b.diameter], self.factors.stretch)))

    def scales(self) -> tuple[float, float]:
        finest, coarsest = np.transpose([self.a.scales(), self.b.scales()]) / self.factors.stretch
        return float(min(finest.max(), coarsest.min())), float(coarsest.max())

    def islands(self, points: Array) -> tuple[Array, Array]:
        first, second = self.factors.split(points)
        piece, volumes = self.a.islands(first)
        other, others = self.b.islands(second)
        return piece * len(others) + other, np.outer(volumes, others).ravel()

    def reference(self, points: Array) -> Array:
        first, second = self.factors.split(points)
        return self.a.reference(first) * self.b.reference(second)

    def draw_reference(self, n: int, rng: Random) -> Array:
        return self.factors.join(self.a.draw_reference(n, rng), self.b.draw_reference(n, rng))

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        if g.shape.gaussian:
            return ProductSmoothed(self, self.factors, summary, g, rough)
        finest = g.scale if rough else budget.affordable(self.grids, g.scale / 4, Budget.INTEGRATED)
        return Gridded.smoothing(budget.exact_grid(self.grids, min(finest, g.scale)), summary, g)

    def quadrature(self, field: Field) -> tuple[Array, Array]:
        return budget.quadrature(self.grids, field.scale)

    def draw(self, field: Field, n: int, rng: Random) -> Array:
        if isinstance(field, Reference):
            return self.draw_reference(n, rng)
        minor = minor_axis(self.factors)
        return drawn(self.factors, field, minor, n, rng)

    def cells(self, field: Field, resolution: Any) -> ProductCells:
        given = resolution if isinstance(resolution, tuple) else (resolution, resolution)
        if len(given) != 2:
            raise ValueError("resolution must be a pair: one length on each factor")
        fields = [marginal(self.factors, field, axis) for axis in (0, 1)]
        minor = minor_axis(self.factors)
        major = 1 - minor
        slices = _slices(self.factors.spaces[minor], fields[minor], given[minor])
        own = _within(self.factors.spaces[major], fields[major], given[major], USUAL_ROWS / len(slices.size))
        if (count := len(own.size) * len(slices.size)) > MOST_CELLS:
            raise OutOfReach(
                f"{len(own.size):,} × {len(slices.size):,} cells make {count:.2g}, and the limit is {MOST_CELLS:,}. "
                "Use a coarser resolution on either factor, or take one moment at a time with given"
            )
        return ProductCells(self.factors, (own, slices) if minor else (slices, own))

    @cached_property
    def grids(self) -> ProductGrids:
        return ProductGrids(self.factors, repr(self))

    def same_as(self, other: Space) -> bool:
        return isinstance(other, Product) and self.a.same_as(other.a) and self.b.same_as(other.b)

    def taking(self, points: Any) -> Self:
        if hasattr(points, "dask") or not hasattr(points, "__len__"):
            return self
        first, second = self._pair(points)
        return self._of(self.a.taking(first), self.b.taking(second))

    def domain_for(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        """Until a method tunes them, the factors are scaled by their diameters."""
        own: list[Array | bool] = [stretch is True, stretch is True]
        lengths = np.ones(2)
        if not isinstance(stretch, bool):
            if len(stretch) > 2:
                own[0] = stretch[:-1]
            logs = np.log(stretch) - np.log(stretch).mean()
            lengths = np.exp([logs[:-1].mean(), logs[-1]])
        sides = zip(self.factors.spaces, self.factors.split(summary.points), own, lengths, strict=True)
        a, b = (space.domain_for(Summary(x, summary.weights), axes, reach * length) for space, x, axes, length in sides)
        if stretch is True:
            lengths[1] = b.diameter / a.diameter
        return self._with(factors=Factors((a, b), (float(lengths[0]), float(lengths[1]))))

    @property
    def window(self) -> ProductWindow:  # type: ignore[override]
        return ProductWindow(self)

    def notes(self) -> list[str]:
        return [*self.a.notes(), *self.b.notes()]

    def record(self) -> Entries:
        return {"a": self.a, "b": self.b, "stretch": np.array(self.factors.stretch)}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        stretch = record.array("stretch", (2,))
        record.require((stretch > 0).all(), "stretch", "positive")
        space = cls(record.value("a", object), record.value("b", object))  # type: ignore[arg-type]
        return space._with(factors=replace(space.factors, stretch=tuple(stretch.tolist())))

    def restored_points(self, record: Record, key: str) -> Array:
        points = super().restored_points(record, key)
        for space, own in zip(self.factors.spaces, self.factors.split(points), strict=True):
            space.restored_points(Record({key: own}, "a factor"), key)
        return points

    def __repr__(self) -> str:
        return f"{self.a!r} * {self.b!r}"


class ProductWindow(Window[Product]):
    def widened(self, reach: float) -> Product:
        factors = self.space.factors
        a, b = (own.window.widened(reach * length) for own, length in zip(factors.spaces, factors.stretch, strict=True))
        return self.space._of(a, b)

    def lengths(self, scale: float) -> Array:
        factors = self.space.factors
        return np.hstack(
            [own.window.lengths(scale * length) for own, length in zip(factors.spaces, factors.stretch, strict=True)]
        )

    def spelled(self, scale: float, unit: str) -> str:
        factors = self.space.factors
        sides = zip(factors.spaces, factors.stretch, strict=True)
        return " and ".join(own.window.spelled(scale * length, own.unit) for own, length in sides)


def _slices(space: Space, field: Field, resolution: float | None) -> Cells:
    """By default a line gets a few dozen, of a length that people count in."""
    if resolution is not None or not isinstance(space, Flat) or space.dim > 1:
        return _within(space, field, resolution, USUAL_ROWS**0.5)
    low, high = space.chart.box()
    length = float((high - low)[0])
    if space.chart.periodic:
        return space.cells(field, length / (length if length in range(7, CYCLE_SLICES) else CYCLE_SLICES))
    step = float(np.clip(field.scale, length / MOST_SLICES, length / FEWEST_SLICES))
    if space.unit == "day" and step <= DAY_STEPS[-1]:
        step = float(DAY_STEPS[np.abs(np.log(DAY_STEPS / step)).argmin()])
    return space.cells(field, step)


def _within(space: Space, field: Field, resolution: float | None, most: float) -> Cells:
    """By default the space's usual cells, or wider ones if those are too many."""
    cells = space.cells(field, resolution)
    if resolution is not None or len(cells.size) <= most or space.coordinates is None:
        return cells
    return space.cells(field, float(np.median(cells.size) * len(cells.size) / most) ** (1 / space.dim))
