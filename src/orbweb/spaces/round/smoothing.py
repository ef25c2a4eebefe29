"""The routes by which a sphere or a quotient of one smooths."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.calculus.pairs import PairSum
from orbweb.calculus.radial import SphereKernel
from orbweb.calculus.transforms import Harmonics, Transform, Wigner
from orbweb.core.fields import Summary
from orbweb.filters import Filter
from orbweb.spaces.spectral import Route, Spectral

if TYPE_CHECKING:
    from orbweb.spaces.round.base import Round


class RoundSmoothed(Spectral):
    """A quotient's kernel is the sum of the sphere's over the group."""

    space: "Round"

    @property
    def images(self) -> int:  # type: ignore[override]
        return len(self.space.cosets)

    @cached_property
    def unit_filter(self) -> Filter:
        return Filter(self.g.shape, self.scale / self.space.radius)

    @cached_property
    def transform(self) -> Transform | None:
        if self.space.dim == 3:
            return Wigner(self.unit_filter, self.space.projective, self.space.fold)
        return Harmonics(self.unit_filter) if self.space.dim == 2 else None

    def masses(self, rows: slice, column: int) -> tuple[Array, Array]:
        points, weights = self.source.points[rows], self.source.weights[rows, column]
        if self.images > 1:
            points, weights = np.concatenate(points @ self.space.cosets), np.tile(weights, self.images)
        return self.space.chart(points), weights / 8 if self.space.projective else weights

    def synthesise(self, coefficients: Array, points: Array) -> Array:
        assert self.transform is not None
        return self.transform.synthesise(coefficients, self.space.chart(points))

    def pair_routes(self) -> list[Route]:
        kernel = SphereKernel(self.unit_filter, self.space.dim)
        copies = len(self.source.points) * (1 if kernel.reach < 0.1 else len(self.space.group))
        feasible = kernel.setup < 1e9 and copies < 3e7
        return [Copies(self.space, self.source, kernel)] if feasible else []


class Copies:
    """A sum over the copies of the sources that can reach the fundamental zone, where the targets are moved."""

    def __init__(self, space: "Round", source: Summary, kernel: SphereKernel) -> None:
        self.space, points, weights = space, source.points, source.weights
        if len(space.full_group) > 1:
            angle = np.arccos(np.clip(points @ (space.full_group @ space.pole).T, -1, 1))
            reach = 2 * np.arcsin(min(kernel.reach / 2, 1))
            row, copy = np.nonzero(angle <= angle.min(axis=1, keepdims=True) + 2 * reach + 1e-7)
            points, weights = np.einsum("ni,nij->nj", points[row], space.full_group[copy]), weights[row]
        self.sum = PairSum(points, weights / space.radius**space.dim, kernel)

    def cost(self, targets: Array) -> float:
        return self.sum.cost(self.space.canonical(targets))

    def at(self, targets: Array, column: Array | None) -> Array:
        return self.sum.at(self.space.canonical(targets), column)
