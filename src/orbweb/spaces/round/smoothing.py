"""The routes by which a sphere or a quotient of one smooths."""

from functools import cached_property

import numpy as np

from orbweb.arrays import Array, gathered
from orbweb.calculus.pairs import CROWDED, PairSum
from orbweb.calculus.radial import SphereKernel
from orbweb.calculus.transforms import Harmonics, Transform, Wigner
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.filters import Filter
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.spectral import Route, Spectral

LUMP = 0.3  # in bandwidths: sources this near are one in a trial, which narrows the kernel by under ½%
MANY = 20_000  # sources, below which lumping them saves little


def _lumped(source: Summary, width: float) -> Summary:
    if len(source.points) < MANY:
        return source
    box = gathered(np.floor(source.points / width))[1]
    mass = np.abs(source.weights).sum(axis=1) + 1e-300
    middles = np.column_stack([np.bincount(box, mass * x) for x in source.points.T]) / np.bincount(box, mass)[:, None]
    weights = np.column_stack([np.bincount(box, column) for column in source.weights.T])
    return Summary(middles / np.linalg.norm(middles, axis=1, keepdims=True), weights)


class RoundSmoothed(Spectral):
    """A quotient's kernel is the sum of the sphere's over the group."""

    def __init__(self, space: Space, chart: RoundChart, source: Summary, g: Filter, rough: bool = False) -> None:
        """Only trials are ever rough. A single column may be saved, and must be the same when it is loaded."""
        self.rough = rough and source.weights.shape[1] > 1
        super().__init__(space, _lumped(source, LUMP * g.scale / chart.radius) if self.rough else source, g)
        self.chart = chart

    @property
    def images(self) -> int:  # type: ignore[override]
        return len(self.chart.cosets)

    @cached_property
    def unit_filter(self) -> Filter:
        return Filter(self.g.shape, self.scale / self.chart.radius)

    @cached_property
    def transform(self) -> Transform | None:
        if self.chart.dim == 3:
            return Wigner(self.unit_filter, self.chart.projective, self.chart.fold)
        return Harmonics(self.unit_filter) if self.chart.dim == 2 else None

    def masses(self, rows: slice, column: int) -> tuple[Array, Array]:
        points, weights = self.source.points[rows], self.source.weights[rows, column]
        if self.images > 1:
            points, weights = np.concatenate(points @ self.chart.cosets), np.tile(weights, self.images)
        return self.chart.to_axes(points), weights / 8 if self.chart.projective else weights

    def synthesise(self, coefficients: Array, points: Array) -> Array:
        assert self.transform is not None
        return self.transform.synthesise(coefficients, self.chart.to_axes(points))

    def pair_routes(self) -> list[Route]:
        kernel = SphereKernel(self.unit_filter, self.chart.dim)
        copies = len(self.source.points) * (1 if kernel.reach < 0.1 else len(self.chart.group))
        feasible = kernel.setup < 1e9 and copies < 3e7
        return [Copies(self.chart, self.source, kernel, self.rough)] if feasible else []


class Copies:
    """A sum over the copies of the sources that can reach the fundamental zone, where the targets are moved."""

    def __init__(self, chart: RoundChart, source: Summary, kernel: SphereKernel, rough: bool) -> None:
        self.chart, points, weights = chart, source.points, source.weights
        if len(chart.full_group) > 1:
            angle = np.arccos(np.clip(points @ (chart.full_group @ chart.pole).T, -1, 1))
            reach = 2 * np.arcsin(min(kernel.reach / 2, 1))
            row, copy = np.nonzero(angle <= angle.min(axis=1, keepdims=True) + 2 * reach + 1e-7)
            points, weights = np.einsum("ni,nij->nj", points[row], chart.full_group[copy]), weights[row]
        weights = weights / chart.radius**chart.dim
        self.sums: list[Route] = [PairSum(points, weights, kernel)]
        if kernel.g.shape.gaussian and len(points) > CROWDED:
            from orbweb.calculus.patches import RoundPatchSum

            self.sums.append(RoundPatchSum(points, weights, kernel.g.scale, rough))

    def cost(self, targets: Array) -> float:
        targets = self.chart.canonical(targets)
        return min(route.cost(targets) for route in self.sums)

    def at(self, targets: Array, column: Array | None) -> Array:
        targets = self.chart.canonical(targets)
        return min(self.sums, key=lambda route: route.cost(targets)).at(targets, column)
