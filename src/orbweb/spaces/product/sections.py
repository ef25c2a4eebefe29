"""From a field on a product to fields on a factor: at one value of the other factor, or summed over many."""

from abc import abstractmethod
from functools import lru_cache

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Gridded, Mixture, Summary
from orbweb.core.space import Space
from orbweb.core.terms import Reference
from orbweb.grids.coupled import Coupled
from orbweb.grids.product import ProductLayout
from orbweb.spaces.product.smoothing import ProductSmoothed

NEGLIGIBLE = 1e-9  # of the heaviest event's weight, below which one is left out of a section
AT_ONCE = 1e6  # points at which a section evaluates its field in one call
SUMMED = 400  # about the most values of the other factor over which a field with no structure is summed

Terms = list[tuple[float, Field]]


class Separable(Field):
    """A field on a product that finds its own sections."""

    @abstractmethod
    def section(self, axis: int, masses: Summary | None) -> Terms: ...


class Section(Field):
    """Any field, summed over some masses on the other factor."""

    def __init__(self, factors: Factors[Space], field: Field, axis: int, masses: Summary) -> None:
        self.factors = factors
        self.field = field
        self.axis = axis
        self.masses = masses
        self.scale = field.scale * factors.stretch[axis]

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = np.empty(len(points))
        for rows in blocks(len(points), AT_ONCE / len(self.masses.points)):
            pairs = self.factors.pairs(points[rows], self.masses.points, self.axis)
            values[rows] = self.field(pairs).reshape(-1, len(self.masses.points)) @ self.masses.weights[:, 0]
        return values[:, None] if column is None else values


def section(factors: Factors[Space], field: Field, axis: int, masses: Summary | None = None) -> Terms:
    """The field on the factor `axis`, integrated against masses on the other, or by default over all of that."""
    terms = [(w * v, own) for w, part in field.parts() for v, own in _section(factors, part, axis, masses)]
    return [(float(weight), part) for weight, part in terms if weight]


def marginal(factors: Factors[Space], field: Field, axis: int) -> Field:
    return Mixture(section(factors, field, axis))


def _section(factors: Factors[Space], part: Field, axis: int, masses: Summary | None) -> Terms:
    other = factors.spaces[1 - axis]
    match part:
        case Coupled() | Separable():
            return part.section(axis, masses)
        case Reference():
            weight = 1.0 if masses is None else float(other.reference(masses.points) @ masses.weights[:, 0])
            return [(weight, Reference(factors.spaces[axis]))]
        case ProductSmoothed():
            return _smoothed(part, axis, masses)
        case Gridded(grid=ProductLayout() as layout):
            return _gridded(part, layout, axis, masses)
    if masses is None:
        grid = other.grids.make(
            max(part.scale * factors.stretch[1 - axis] / 2, other.diameter * 2 / SUMMED ** (1 / other.dim))
        )
        masses = Summary(grid.points, grid.weights)
    return [(1.0, Section(factors, part, axis, masses))]


def _smoothed(part: ProductSmoothed, axis: int, masses: Summary | None) -> Terms:
    points = part.factors.split(part.source.points)
    weights = part.source.weights[:, 0]
    if masses is not None:
        weights = weights * part.on_factor(1 - axis, masses)(points[1 - axis])
    near = np.abs(weights) > NEGLIGIBLE * np.abs(weights).max()
    total = weights[near].sum()
    return [(total, part.on_factor(axis, Summary(points[axis][near], weights[near] / total)))] if total > 0 else []


def _gridded(part: Gridded, layout: ProductLayout, axis: int, masses: Summary | None) -> Terms:
    masses = masses or _quadrature(layout, 1 - axis)
    table = np.moveaxis(part.values[:, 0].reshape(layout.shape), axis, 0)
    if not part.signed and len(masses.points) > 1:
        table = np.maximum(table, 0)  # what is cut off must not cancel other moments' values
    values = table @ layout.layouts[1 - axis].deposit(masses.points, masses.weights[:, :1])
    nodes = _quadrature(layout, axis)
    mass = abs(float(nodes.weights[:, 0] @ Gridded(layout.layouts[axis], values, part.signed)(nodes.points)))
    return [(mass, Gridded(layout.layouts[axis], values / mass, part.signed))] if mass else []


@lru_cache(maxsize=2)
def _quadrature(layout: ProductLayout, axis: int) -> Summary:
    """For functions on one factor's nodes."""
    ones = Gridded(layout.layouts[axis], np.ones((layout.shape[axis], 1)))
    return Summary(*layout.factors.spaces[axis].quadrature(ones))
