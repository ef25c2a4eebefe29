"""The routes by which a weighted space smooths: its polynomials, or past their reach a sum over neighbours."""

from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import gammaln, ive

from orbweb.arrays import Array, blocks
from orbweb.calculus.threads import parallel
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.errors import OutOfReach, rounded_up
from orbweb.filters import Filter
from orbweb.spaces.spectral import Route, Spectral
from orbweb.spaces.weighted.chart import WeightedChart
from orbweb.spaces.weighted.polynomials import MOST_DEGREE, PolynomialTransform, Recurrence, degree_for

REACH = 6.0  # bandwidths, past which a Gaussian is below 2e-8
TRIAL_COST, PAIR_COST = 1, 5  # nanoseconds for each coordinate of a pair that is tried, and of one within reach
TRIALS_AT_ONCE = 2e7  # pairs in one task, so that a Ctrl-C is soon heard
PROBES = 200  # targets, and as many sources, from which the number of pairs is judged
SHORT = 1e-3  # radians; below, the kernel's concentration is 1/σ² within 1e-5
LOG_ARGUMENTS = np.linspace(-12, 17, 6000)  # at which Bessel's functions are tabulated; beyond, they are powers
LOG_STEP = LOG_ARGUMENTS[1] - LOG_ARGUMENTS[0]


class WeightedSmoothed(Spectral):
    def __init__(self, space: Space, chart: WeightedChart, source: Summary, g: Filter) -> None:
        super().__init__(space, source, g)
        self.chart = chart
        degree = degree_for(chart, g)
        most = MOST_DEGREE.get(chart.dim, -1)
        self.degree = int(degree) if degree <= most else None
        if self.degree is None and not g.shape.gaussian:
            wider = f" or a bandwidth of {rounded_up(g.scale * degree / most)} or more" if most > 0 else ""
            raise OutOfReach(f"this needs more polynomials than {space!r} can hold. Use Heat, Auto{wider}")

    @cached_property
    def transform(self) -> PolynomialTransform | None:
        if self.degree is None or self.chart.dim == 1 and not self.chart.plain:
            return None
        return PolynomialTransform(self.chart, self.g, self.degree)

    def masses(self, rows: slice, column: int) -> tuple[Array, Array]:
        return self.chart.fold * self.chart.to_axes(self.source.points[rows]), self.source.weights[rows, column]

    def synthesise(self, coefficients: Array, points: Array) -> Array:
        assert self.transform is not None
        return self.transform.synthesise(coefficients, self.chart.fold * self.chart.to_axes(points))

    def pair_routes(self) -> list[Route]:
        if self.degree is None:
            return [BesselSum(self.chart, self.source, self.scale / self.chart.radius)]
        return [] if self.transform else [Recurrence(self.chart, self.source, self.g, self.degree)]


def _log_bessel(order: float, log_z: Array) -> Array:
    """log(e^−z I(z) / z^order), which is level at small z and a straight line in log z at large."""
    z = np.exp(LOG_ARGUMENTS)
    series = -z - order * np.log(2) - gammaln(order + 1) + np.log1p(z * z / (4 * (order + 1)))
    scaled = ive(order, z)
    table = np.where(scaled > 1e-290, np.log(np.maximum(scaled, 1e-290)) - order * LOG_ARGUMENTS, series)
    return np.interp(log_z, LOG_ARGUMENTS, table) - (order + 0.5) * np.maximum(log_z - LOG_ARGUMENTS[-1], 0)


class BesselSum:
    """The weight's own von Mises-Fisher kernel: a Gaussian in the sphere's space, reflected by Bessel processes.

    It is positive and has mass 1. It damps the first polynomials as the heat kernel does, and all within about σ².
    """

    def __init__(self, chart: WeightedChart, source: Summary, sigma: float) -> None:
        self.chart = chart
        self.axis = int(source.points.var(axis=0).argmax())  # along which the sources are sorted
        self.source = source[np.argsort(source.points[:, self.axis])]
        self.order = (chart.dim - 1 + chart.powers.sum()) / 2
        self.log_kappa = self._log_concentration(sigma)
        self.reach = (REACH + np.sqrt(chart.dim)) * np.exp(-self.log_kappa / 2)

    def _log_concentration(self, sigma: float) -> float:
        if sigma < SHORT:
            return float(-2 * np.log(sigma))
        fold = self.chart.fold
        wanted = -0.5 * sigma**2 * fold * (fold + 2 * self.order)

        def excess(log: Array) -> float:
            return float(fold * log + _log_bessel(self.order + fold, log) - _log_bessel(self.order, log) - wanted)

        least, most = LOG_ARGUMENTS[[0, -1]]
        return least if excess(least) > 0 else most if excess(most) < 0 else brentq(excess, least, most)

    def _spans(self, targets: Array) -> Array:
        """For each target, the slice of the sources that are within reach along their one axis."""
        return np.searchsorted(self.source.points[:, self.axis], targets[:, [self.axis]] + [-self.reach, self.reach])

    def cost(self, targets: Array) -> float:
        some, centres = (points[:: len(points) // PROBES + 1] for points in (targets, self.source.points))
        near = (cdist(some, centres) < self.reach).mean() * len(self.source.points)
        tried = np.diff(self._spans(some)).mean()
        return float((self.chart.dim + 1) * len(targets) * (TRIAL_COST * tried + PAIR_COST * near))

    @cached_property
    def _tables(self) -> Array:
        """Of each walled coordinate's factor. One more entry gives the slope beyond `LOG_ARGUMENTS`."""
        arguments = np.append(LOG_ARGUMENTS, LOG_ARGUMENTS[-1] + LOG_STEP)
        powers, which = np.unique(self.chart.powers[self.chart.walled], return_inverse=True)
        return np.array([_log_bessel((power - 1) / 2, arguments) for power in powers])[which]

    def _places(self, points: Array) -> Array:
        """The sum of two points' is where in the tables their factors lie."""
        logs = np.log(np.maximum(points[:, self.chart.walled], 1e-150))
        return np.ascontiguousarray(logs + (self.log_kappa - LOG_ARGUMENTS[0]) / 2) / LOG_STEP

    @cached_property
    def _sources(self) -> tuple[Array, Array, Array]:
        return self.source.points, self._places(self.source.points), np.ascontiguousarray(self.source.weights)

    @cached_property
    def _kernel(self) -> tuple[float, float, float]:
        chart = self.chart
        gaussian = (~chart.walled).sum() / 2 * np.log(2 * np.pi)
        total = _log_bessel(self.order, np.array(self.log_kappa)) + gaussian + np.log(chart.volume) - chart.log_total
        return float(np.exp(self.log_kappa)), float(self.reach**2), -float(total)

    def at(self, targets: Array, column: Array | None) -> Array:
        from orbweb.spaces.weighted.sums import add_kernels

        result = np.zeros((len(targets), self.source.weights.shape[1]))
        spans = self._spans(targets)
        shared = self._sources, self._kernel, self._tables

        def fill(rows: slice) -> None:
            points = np.array(targets[rows], order="C")
            add_kernels((points, self._places(points), spans[rows]), *shared, result[rows])

        tried = np.diff(spans)
        parallel(fill, blocks(len(targets), TRIALS_AT_ONCE / (1 + tried.mean())), float(tried.sum()))
        return result if column is None else result[np.arange(len(result)), column]
