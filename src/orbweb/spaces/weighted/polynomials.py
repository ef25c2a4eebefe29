"""Filters by the orthogonal polynomials of a weight, one polar angle at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.special import betaln

from orbweb.arrays import Array, blocks
from orbweb.calculus.rings import jacobi
from orbweb.calculus.transforms import Fourier
from orbweb.core.fields import Summary
from orbweb.filters import SHARP, TOLERANCE, Filter
from orbweb.spaces.weighted.chart import WeightedChart

# By dimension: the highest degree at which the tables, or the modes, still take a few hundred megabytes at most.
MOST_DEGREE = {1: 2400, 2: 240, 3: 72}
EXACT = 1e-12  # for a transform under a weight, where a kernel that the weight hides can be very tall
HIDDEN = 8  # further dimensions that make the cut-off of such a kernel a hundred times finer
ENTRIES_AT_ONCE = 4e6


def jacobi_exponents(chart: WeightedChart, axis: int) -> tuple[float, float]:
    """a and b, for which the measure along an axis is (1 − t)^a (1 + t)^b in t = cos(fold × θ)."""
    p, q = chart.exponents(axis)
    return (q - 1) / 2, (p - 1) / 2 if chart.fold == 2 else (q - 1) / 2


def _table(chart: WeightedChart, axis: int, turned: Array, degree: int) -> Array:
    """One axis's factors at the angles fold × θ, with mean square 1: (degree in the later axes, degree, angle)."""
    a, b = jacobi_exponents(chart, axis)
    inner = np.arange(degree + 1 if axis < chart.dim - 1 else 1)
    if chart.fold == 2:
        first, second, factor = a + 2 * inner, b + 0 * inner, np.sin(turned / 2) ** 2
    else:
        first, second, factor = a + inner, b + inner, np.sin(turned) / 2
    with np.errstate(divide="ignore"):
        log = inner[:, None] * np.log(np.maximum(np.abs(factor), 1e-300))
    log += (betaln(a + 1, b + 1) - betaln(first + 1, second + 1))[:, None] / 2
    packed = jacobi(first, second, np.sign(factor) ** inner[:, None] * np.exp(log), np.cos(turned), degree + 1)
    table = np.zeros_like(packed)
    for m in inner:
        table[m, m:] = packed[m, : degree + 1 - m]
    return table


class Polynomials:
    """Those up to a degree, at a product of angles fold × θ."""

    def __init__(self, chart: WeightedChart, angles: list[Array], degree: int) -> None:
        self.chart = chart
        self.degree = degree
        self.tables = [_table(chart, axis, angles[axis], degree) for axis in reversed(range(chart.dim))]

    def filter(self, g: Filter, masses: Array) -> Array:
        """From masses with shape (*angles, columns) to values there."""
        block = masses[..., None, :]
        shapes = []
        for table in self.tables:  # (…, angle, inner degree, rest) becomes (…, degree, inner degree and rest)
            shapes.append(block.shape)
            block = (table @ block.swapaxes(-3, -2)).swapaxes(-3, -2).reshape(*block.shape[:-3], self.degree + 1, -1)
        block *= g(self.chart.frequency(np.arange(self.degree + 1)))[:, None] / self.chart.volume
        for table, shape in zip(self.tables[::-1], shapes[::-1], strict=True):
            block = block.reshape(*shape[:-3], self.degree + 1, len(table), -1).swapaxes(-3, -2)
            block = (table.swapaxes(1, 2) @ block).swapaxes(-3, -2)
        return block[..., 0, :]


def degree_for(chart: WeightedChart, g: Filter) -> float:
    """The highest degree that a filter passes. Near a wall, polynomials grow as they would in more dimensions."""
    growth = chart.dim + np.abs(chart.powers).sum() + (0 if chart.plain else HIDDEN)
    half = (chart.dim - 1 + chart.powers.sum()) / 2
    return float(np.floor((np.hypot(g.cutoff(growth) * chart.radius, half) - half) / chart.fold + 1e-9))


class PolynomialTransform:
    """A polynomial is a Fourier series in the angles, so point masses are first replaced by ones at even angles."""

    def __init__(self, chart: WeightedChart, g: Filter, degree: int) -> None:
        self.chart = chart
        self.g = g
        self.degree = max(degree, 1)
        self._fourier = Fourier(
            np.full(chart.dim, 2 * np.pi),
            np.zeros(chart.dim, bool),
            Filter(SHARP, 1 / self.degree),
            TOLERANCE if chart.plain else EXACT,
        )
        self.modes = self._fourier.modes
        self.setup = self._fourier.setup
        self.per_point = self._fourier.per_point

    @cached_property
    def _angles(self) -> Array:
        return np.linspace(0, 2 * np.pi, 2 * self.degree + 1, endpoint=False)

    def analyse(self, coordinates: Array, weights: Array) -> Array:
        return self._fourier.analyse(coordinates, weights)

    def filtered(self, coefficients: Array) -> Array:
        axes = range(1, self.chart.dim + 1)
        masses = np.moveaxis(fft.ifftn(coefficients, axes=axes).real, 0, -1)
        values = Polynomials(self.chart, [self._angles] * self.chart.dim, self.degree).filter(self.g, masses)
        return fft.fftn(np.ascontiguousarray(np.moveaxis(values, -1, 0)), axes=axes, norm="forward")

    def synthesise(self, coefficients: Array, coordinates: Array) -> Array:
        return self._fourier.synthesise(coefficients, coordinates)


class Recurrence:
    """In one dimension, the polynomials at the points themselves. It loses no digits, however steep the weight."""

    def __init__(self, chart: WeightedChart, source: Summary, g: Filter, degree: int) -> None:
        self.chart = chart
        self.source = source
        self.g = g
        self.degree = degree

    def _values(self, points: Array) -> Iterator[tuple[slice, Array]]:
        for rows in blocks(len(points), ENTRIES_AT_ONCE / (self.degree + 1)):
            yield rows, _table(self.chart, 0, self.chart.fold * self.chart.to_axes(points[rows])[:, 0], self.degree)[0]

    @cached_property
    def _coefficients(self) -> Array:
        moments = sum(values @ self.source.weights[rows] for rows, values in self._values(self.source.points))
        return moments * self.g(self.chart.frequency(np.arange(self.degree + 1)))[:, None] / self.chart.volume

    def cost(self, targets: Array) -> float:
        return 10.0 * self.degree * (len(targets) + len(self.source.points))

    def at(self, targets: Array, column: Array | None) -> Array:
        result = np.vstack([values.T @ self._coefficients for _, values in self._values(targets)])
        return result if column is None else result[np.arange(len(result)), column]
