"""The routes by which a weighted space smooths: its polynomials, or past their reach a sum over neighbours."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.special import gammaln, ive

from orbweb.arrays import Array, blocks
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.errors import OutOfReach, rounded_up
from orbweb.filters import Filter
from orbweb.spaces.spectral import Route, Spectral
from orbweb.spaces.weighted.chart import WeightedChart
from orbweb.spaces.weighted.polynomials import MOST_DEGREE, PolynomialTransform, Recurrence, degree_for

REACH = 6.0  # bandwidths, past which a Gaussian is below 2e-8
PAIR_COST = 60  # nanoseconds for each coordinate of a pair
PAIRS_AT_ONCE = 2e6
PROBES = 200  # targets from which the number of pairs is judged
SHORT = 1e-3  # radians; below, the kernel's concentration is 1/σ² within 1e-5
LOG_ARGUMENTS = np.linspace(-12, 17, 6000)  # at which Bessel's functions are tabulated; beyond, they are powers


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
        self.source = source
        self.order = (chart.dim - 1 + chart.powers.sum()) / 2
        self.log_kappa = self._log_concentration(sigma)
        self.reach = (REACH + np.sqrt(chart.dim)) * np.exp(-self.log_kappa / 2)
        self.tree = KDTree(source.points)

    def _log_concentration(self, sigma: float) -> float:
        if sigma < SHORT:
            return float(-2 * np.log(sigma))
        fold = self.chart.fold
        wanted = -0.5 * sigma**2 * fold * (fold + 2 * self.order)

        def excess(log: Array) -> float:
            return float(fold * log + _log_bessel(self.order + fold, log) - _log_bessel(self.order, log) - wanted)

        least, most = LOG_ARGUMENTS[[0, -1]]
        return least if excess(least) > 0 else most if excess(most) < 0 else brentq(excess, least, most)

    def _neighbours(self, targets: Array) -> float:
        return float(
            self.tree.query_ball_point(targets[:: len(targets) // PROBES + 1], self.reach, return_length=True).mean()
        )

    def cost(self, targets: Array) -> float:
        return PAIR_COST * (self.chart.dim + 1) * len(targets) * self._neighbours(targets)

    def _log_kernel(self, a: Array, b: Array, chord: Array) -> Array:
        chart = self.chart
        free = int((~chart.walled).sum())
        log = -0.5 * np.exp(self.log_kappa) * chord**2 - free / 2 * np.log(2 * np.pi)
        for axis in np.flatnonzero(chart.walled):
            products = np.log(np.maximum(a[:, axis] * b[:, axis], 1e-300))
            log += _log_bessel((chart.powers[axis] - 1) / 2, self.log_kappa + products)
        return log - _log_bessel(self.order, np.array(self.log_kappa)) + chart.log_total - np.log(chart.volume)

    def at(self, targets: Array, column: Array | None) -> Array:
        weights = self.source.weights
        result = np.empty((len(targets), weights.shape[1]))
        for rows in blocks(len(targets), PAIRS_AT_ONCE / (1 + self._neighbours(targets))):
            pairs = KDTree(targets[rows]).sparse_distance_matrix(self.tree, self.reach, output_type="ndarray")
            values = np.exp(self._log_kernel(targets[rows][pairs["i"]], self.source.points[pairs["j"]], pairs["v"]))
            result[rows] = (
                sparse.coo_array((values, (pairs["i"], pairs["j"])), (len(result[rows]), len(weights))) @ weights
            )
        return result if column is None else result[np.arange(len(result)), column]
