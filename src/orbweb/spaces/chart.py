"""Cells and grids that are products of a chart's axes."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Random, Sparse, blocks, choose, outer, product
from orbweb.calculus.stencil import Axis, interpolation
from orbweb.core.fields import Field, Summary
from orbweb.core.grid import Grid
from orbweb.core.space import Cells

if TYPE_CHECKING:
    from orbweb.spaces.manifold import Manifold


EVALUATIONS = 3_000_000  # the most points at which cells evaluate a field


class ChartCells(Cells):
    """The boxes between consecutive `edges` along each axis of a chart."""

    def __init__(self, space: "Manifold", edges: list[Array]) -> None:
        self.space, self.edges, self.shape = space, edges, tuple(len(e) - 1 for e in edges)
        self.size = outer([self._rule(axis, 6)[1].sum(axis=1) for axis in range(len(edges))])

    def _rule(self, axis: int, order: int) -> tuple[Array, Array]:
        """Gauss nodes and weights in each interval of an axis."""
        nodes, weights = np.polynomial.legendre.leggauss(order)
        half = np.diff(self.edges[axis])[:, None] / 2
        x = self.edges[axis][:-1, None] + half * (1 + nodes)
        return x, half * weights * self.space.jacobian(axis, x)

    @cached_property
    def _corners(self) -> tuple[Array, Array]:
        return product([e[:-1] for e in self.edges]), product([e[1:] for e in self.edges])

    def centres(self) -> Array:
        return self.space.unchart(product([(e[:-1] + e[1:]) / 2 for e in self.edges]))

    def frame(self) -> Any:
        return self.space.label(*self._corners)

    def draw(self, mass: Array, n: int, rng: Random) -> Array:
        index = np.unravel_index(choose(mass, n, rng), self.shape)
        columns = []
        for axis, (edges, i) in enumerate(zip(self.edges, index, strict=True)):
            a, b, u = *(self.space.jacobian(axis, edges[j]) + 1e-12 for j in (i, i + 1)), rng.random(n)
            share = u * (a + b) / (a + np.sqrt(a * a + u * (b * b - a * a)))  # the measure is linear across a cell
            columns.append(edges[i] + share * (edges[i + 1] - edges[i]))
        return self.space.unchart(np.column_stack(columns))

    def count(self, particles: Summary) -> Array:
        """The particles' weight in each cell."""
        columns = list(zip(self.edges, self.space.chart(particles.points).T, strict=True))
        index = [np.searchsorted(edges[1:-1], x, side="right") for edges, x in columns]
        inside = np.all([(x >= edges[0]) & (x <= edges[-1]) for edges, x in columns], axis=0)
        weights = particles.weights[:, 0] * inside
        return np.bincount(np.ravel_multi_index(index, self.shape), weights, len(self.size))

    def mass(self, field: Field) -> Array:
        coarse = max(np.diff(e).max() / pace for e, pace in zip(self.edges, self.space.pace, strict=True))
        coarse /= field.scale
        affordable = max(1, int((EVALUATIONS / len(self.size)) ** (1 / len(self.shape))))
        order = min(int(1.3 * min(coarse, 1e3) + 2.5), affordable, 200)
        # Above three dimensions there is no fast transform, and particles cost far less than pairs.
        slow = field.source is not None and len(self.shape) > 3 and field.diffusion and len(field.source.points) > 500
        if field.source is not None and (order < coarse / 1.5 or slow):
            return self.count(self.space.particles(field, np.random.default_rng(0), 1 if field.diffusion else 0.8))
        rules = [self._rule(axis, order) for axis in range(len(self.shape))]
        mass = np.empty(self.shape)
        for rows in blocks(self.shape[0], self.shape[0] * 2e6 / (len(self.size) * order ** len(rules))):
            own = [(rules[0][0][rows], rules[0][1][rows]), *rules[1:]]
            values = field(self.space.unchart(product([x.ravel() for x, _ in own])))
            values = (values * outer([w.ravel() for _, w in own])).reshape([n for x, _ in own for n in x.shape])
            mass[rows] = values.sum(axis=tuple(range(1, values.ndim, 2)))
        return mass.ravel()


class ChartGrid(Grid):
    """A product of axes in a manifold's chart, with cubic interpolation."""

    space: "Manifold"
    shape: tuple[int, ...]

    @property
    @abstractmethod
    def axes(self) -> list[Axis]: ...

    @property
    def width(self) -> int:  # type: ignore[override]
        return 4 ** len(self.shape)

    @property
    def gap(self) -> float:
        return 0.35 * self.scale * len(self.shape) ** 0.5

    def coarsened(self, scale: float) -> tuple[Grid, list[Sparse]] | None:
        coarse = self.space.nodes(scale)
        assert isinstance(coarse, ChartGrid)
        if len(coarse.weights) > 0.6 * len(self.weights):
            return None
        lifts = []
        for axis, (own, other) in enumerate(zip(self.axes, coarse.axes, strict=True)):
            before, after = (sparse.eye_array(math.prod(n)) for n in (coarse.shape[:axis], self.shape[axis + 1 :]))
            along = sparse.kron(interpolation([other], own.nodes[:, None]), after, format="csr")
            lifts.append(sparse.kron(before, along, format="csr"))
        return coarse, lifts

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self.space.unchart(product([axis.nodes for axis in self.axes]))

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        return outer([axis.weights for axis in self.axes])
