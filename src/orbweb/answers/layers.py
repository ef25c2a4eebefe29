"""Layers: the named quantities that a result spreads over its space. Tables, pictures and pages show any of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from weakref import WeakKeyDictionary

import numpy as np

from orbweb.arrays import Array
from orbweb.core.cells import Cells
from orbweb.core.fields import Field

type Bounds = tuple[Array, Array]
QUADRATURE_SLACK = 0.1  # cells whose masses sum to within this of 1 hold the whole density, and the rest is error
MOST_STRETCH = 1e3  # of an interval from a cell's centre to its mean, where the centre misses a narrow peak


class Scale(Enum):
    """What kind of number a layer holds, which decides its colours."""

    AMOUNT = auto()  # from zero up, and often very skewed
    LENGTH = auto()  # positive, and read in ratios
    RATIO = auto()  # positive, with 1 for no difference
    SHARE = auto()  # from 0 to 1


class Layer(ABC):
    """A quantity that varies over a space.

    Attributes:
        noun: What it is, without its unit, such as "events".
        scale: What kind of number it is.
        per_measure: Whether it is per unit of the space's measure, so that it can be restated per kilometre.
    """

    noun: str
    scale = Scale.AMOUNT
    per_measure = False

    @abstractmethod
    def at(self, points: Array) -> Array:
        """Its values at points in the internal form."""

    def means(self, cells: Cells) -> Array:
        """Its value for each cell."""
        return self.at(cells.centres())

    def bounds(self, cells: Cells, level: float) -> Bounds | None:
        """An interval for each of the `means`. None if the layer has no sampling error to tell."""
        return None


class Pointwise(Layer):
    """A function of points, which each cell reads at its centre."""

    def __init__(
        self,
        noun: str,
        scale: Scale,
        function: Callable[[Array], Array],
        interval: Callable[[Array, float], Bounds] | None = None,
    ) -> None:
        self.noun = noun
        self.scale = scale
        self._function = function
        self._interval = interval

    def at(self, points: Array) -> Array:
        return self._function(points)

    def bounds(self, cells: Cells, level: float) -> Bounds | None:
        return None if self._interval is None else self._interval(cells.centres(), level)


class Averaged(Layer):
    """A density, which is integrated over each cell, so that no narrow peak is missed."""

    noun = "density"
    per_measure = True

    def __init__(self, field: Field, interval: Callable[[Array, float], Bounds]) -> None:
        self.field = field
        self._interval = interval
        self._means: WeakKeyDictionary[Cells, Array] = WeakKeyDictionary()
        self._bounds: WeakKeyDictionary[Cells, tuple[float, Bounds]] = WeakKeyDictionary()

    def at(self, points: Array) -> Array:
        return self.field(points)

    def means(self, cells: Cells) -> Array:
        if cells not in self._means:
            mass = cells.integrate(self.field)
            if cells.whole and abs(mass.sum() - 1) < QUADRATURE_SLACK:
                mass /= mass.sum()
            self._means[cells] = mass / np.where(cells.size > 0, cells.size, np.inf)
        return self._means[cells]

    def bounds(self, cells: Cells, level: float) -> Bounds:
        """The bounds at each cell's centre, carried over to its mean."""
        if cells not in self._bounds or self._bounds[cells][0] != level:
            centres = cells.centres()
            low, high = self._interval(centres, level)
            middle = self.field(centres)
            means = self.means(cells)
            stretch = np.clip(np.divide(means, middle, out=np.ones(len(middle)), where=middle > 0), 0, MOST_STRETCH)
            self._bounds[cells] = level, (means + (low - middle) * stretch, means + (high - middle) * stretch)
        return self._bounds[cells][1]


class Quotient(Layer):
    """A layer over another that is known exactly, such as events over exposure. NaN where that is zero."""

    def __init__(self, noun: str, layer: Layer, base: Layer) -> None:
        self.noun = noun
        self._layer = layer
        self._base = base

    def at(self, points: Array) -> Array:
        return _over(self._layer.at(points), self._base.at(points))

    def means(self, cells: Cells) -> Array:
        return _over(self._layer.means(cells), self._base.means(cells))

    def bounds(self, cells: Cells, level: float) -> Bounds | None:
        found = self._layer.bounds(cells, level)
        base = self._base.means(cells)
        return found and (_over(found[0], base), _over(found[1], base))


def _over(values: Array, base: Array) -> Array:
    return values / np.where(base > 0, base, np.nan)


class Given(Layer):
    """A quantity that came with the data, and that knows its own means."""

    def __init__(self, noun: str, at: Callable[[Array], Array], means: Callable[[Cells], Array]) -> None:
        self.noun = noun
        self._at = at
        self._find = means
        self._means: WeakKeyDictionary[Cells, Array] = WeakKeyDictionary()

    def at(self, points: Array) -> Array:
        return self._at(points)

    def means(self, cells: Cells) -> Array:
        if cells not in self._means:
            self._means[cells] = self._find(cells)
        return self._means[cells]


class Multiple(Layer):
    """Another layer times a number."""

    def __init__(self, noun: str, layer: Layer, factor: float) -> None:
        self.noun = noun
        self.scale = layer.scale
        self.per_measure = layer.per_measure
        self._layer = layer
        self._factor = factor

    def at(self, points: Array) -> Array:
        return self._factor * self._layer.at(points)

    def means(self, cells: Cells) -> Array:
        return self._factor * self._layer.means(cells)

    def bounds(self, cells: Cells, level: float) -> Bounds | None:
        found = self._layer.bounds(cells, level)
        return found and (self._factor * found[0], self._factor * found[1])
