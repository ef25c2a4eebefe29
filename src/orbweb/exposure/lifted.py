"""On a product, an exposure that belongs to the first factor and is the same at all times."""

from typing import Any

import numpy as np

from orbweb.answers.result import Result
from orbweb.arrays import Array, Random
from orbweb.core.cells import Cells
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Integrator, Mixture, Summary
from orbweb.core.grid import Grid
from orbweb.core.measure import Measure, Volume
from orbweb.core.space import Space
from orbweb.exposure.fields import Ratio, Weighted
from orbweb.exposure.measure import Exposure
from orbweb.filters import Filter
from orbweb.grids.product import ProductGrid
from orbweb.spaces.product.cells import ProductCells
from orbweb.spaces.product.sections import Separable, Terms, section


class OnFirst(Field):
    """A field on the first factor, as one on the product."""

    def __init__(self, factors: Factors[Space], field: Field) -> None:
        self.factors = factors
        self.field = field
        self.scale = field.scale / factors.stretch[0]

    def at(self, points: Array, column: Array | None = None) -> Array:
        return self.field.at(self.factors.split(points)[0], column)


class Lifted(Exposure):
    """Everything is asked of `own`, the exposure on the first factor."""

    def __init__(self, space: Space, own: Exposure) -> None:
        super().__init__(space, None, own.level, own.effects, own.table)
        self.own = own

    @property
    def factors(self) -> Factors[Space]:
        assert self.space.factors is not None
        return self.space.factors

    def on_factors(self) -> tuple[Measure, Measure]:
        return self.own, Volume(self.factors.spaces[1])

    def at(self, points: Array) -> Array:
        return self.own.at(self.factors.split(points)[0])

    def level_at(self, points: Array) -> Array:
        return self.own.level_at(self.factors.split(points)[0])

    def on(self, grid: Grid) -> Array:
        assert isinstance(grid, ProductGrid)
        return np.repeat(self.own.on(grid.grids[0]), grid.shape[1])

    def means(self, cells: Cells) -> Array:
        assert isinstance(cells, ProductCells)
        return np.repeat(self.own.means(cells.cells[0]), cells.shape[1])

    def level_means(self, cells: Cells) -> Array:
        assert isinstance(cells, ProductCells)
        return np.repeat(self.own.level_means(cells.cells[0]), cells.shape[1])

    def draw(self, n: int, rng: Random) -> Array:
        return self.factors.join(self.own.draw(n, rng), self.factors.spaces[1].draw_reference(n, rng))

    def relative(self, smoothed: Field, g: Filter, rough: bool) -> Field:
        on_first = Filter(g.shape, g.scale * self.factors.stretch[0])
        own = self.own.relative(Mixture(section(self.factors, smoothed, 0)), on_first, rough)
        assert isinstance(own, Ratio)
        return Ratio(smoothed, OnFirst(self.factors, own.weight), own.floor)

    def weighted(self, relative: Field, factor: float) -> Carried:
        return Carried(relative, self, factor)

    def mass(self, relative: Field) -> float:
        return sum(weight * self._part_mass(part) for weight, part in relative.parts())

    def square(self, masses: Summary, g: Filter) -> float:
        relative = self.relative(self.space.smooth(masses, g, rough=True), g, rough=True)
        points, size = self.space.quadrature(relative)
        return float(size * self.at(points) @ relative(points) ** 2)

    def _part_mass(self, part: Field) -> float:
        return sum(weight for weight, _ in self.weighted(part, 1.0).section(0, None))


class Carried(Weighted, Separable):
    """A section of it is a section of the smooth field, under the first factor's own weight."""

    weight: Lifted

    def _on_first(self, part: Field) -> Field:
        """A field on the first factor, over the same smoothed weight as this one."""
        if not isinstance(self.relative, Ratio):
            return part
        assert isinstance(self.relative.weight, OnFirst)
        return Ratio(part, self.relative.weight.field, self.relative.floor)

    def _weighted(self, masses: Summary | None) -> list[tuple[float, Weighted]]:
        terms = section(self.weight.factors, self.smooth, 0, masses)
        return [(share * self.factor, self.weight.own.weighted(self._on_first(part), 1.0)) for share, part in terms]

    def section(self, axis: int, masses: Summary | None) -> Terms:
        own = self.weight.own
        if axis == 0:
            found = [(share, part.relative, own._part_mass(part.relative)) for share, part in self._weighted(masses)]
            return [(share * mass, own.weighted(part, 1 / mass)) for share, part, mass in found if mass > 0]
        places = Mixture(section(self.weight.factors, self.smooth, 0))
        masses = masses or own.quadrature(places)[0]
        gain = own.weighted(self._on_first(places), self.factor).gain(masses.points)
        return section(self.weight.factors, self.smooth, 1, Summary(masses.points, masses.weights[:, 0] * gain))

    def integrals(self, cells: Integrator) -> Array:
        """The smooth field's mass in each cell, times the mean gain where the mass of all times lies."""
        assert isinstance(cells, ProductCells)
        terms = self._weighted(None)
        weighted = sum(share * part.integrals(cells.cells[0]) for share, part in terms)
        plain = sum(share / self.factor * part.smooth.integrals(cells.cells[0]) for share, part in terms)
        gain = np.divide(weighted, plain, out=np.zeros(cells.shape[0]), where=np.asarray(plain) != 0)
        return self.smooth.integrals(cells) * np.repeat(gain, cells.shape[1])


def on_first_factor(space: Space, exposure: Any, covariates: Any) -> bool:
    """Whether these describe the first factor of a product. A function is given the product's points."""
    given = [exposure, *(covariates.values() if isinstance(covariates, dict) else [])]
    whole = any(callable(each) or isinstance(each, Result) and each.space.factors is not None for each in given)
    return space.factors is not None and not whole
