"""A density on a product as its two marginals, which keep all their detail, times a ratio on a coarser grid."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from orbweb.arrays import Array, Random, Sparse, blocks
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Gridded, Integrator, Sampler, Summary
from orbweb.core.grid import Layout
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.grids.product import ProductLayout

DRAWS = 50_000  # that stand for a part which has no quadrature of its own
LEAST = 1e-6  # of a ratio, which interpolation could otherwise take to zero or below
NARROW = 0.6  # of a ratio's scale: across a narrower cell it is as good as linear
OVERSHOOT = 1.3  # the most by which cubic interpolation passes the nodes' highest value
AT_ONCE = 200_000  # proposals
CHANCES_AT_ONCE = 2e5  # points × nodes, which stay in the cache
POOLS, FEWEST_POOLED = 4, 50_000  # a node that so many draws miss holds too little mass to matter


class Margin:
    """A density on one factor, with what is needed to multiply it by functions on nodes."""

    def __init__(self, space: Space, field: Field) -> None:
        self.space = space
        self.field = field

    def __reduce__(self) -> tuple[type[Margin], tuple[Space, Field]]:
        return Margin, (self.space, self.field)

    @cached_property
    def masses(self) -> Summary:
        """Point masses that stand for it."""
        parts = []
        for weight, part in self.field.parts():
            if part.source is None and (isinstance(part, Gridded) or np.isfinite(self.space.volume)):
                points, sizes = self.space.quadrature(part)
                parts.append(Summary(points, weight * sizes * part(points)))
            else:
                parts.append(Summary(draws(self.space, part, DRAWS), np.full(DRAWS, weight / DRAWS)))
        whole = sum(parts[1:], parts[0])
        return Summary(whole.points, whole.weights / whole.weights.sum())

    @cached_property
    def _memo(self) -> WeakKeyDictionary[object, Array]:
        return WeakKeyDictionary()

    def on(self, layout: Layout) -> Array:
        """Its integral against each node's function."""
        if layout not in self._memo:
            self._memo[layout] = layout.deposit(self.masses.points, self.masses.weights)[:, 0]
        return self._memo[layout]

    def integrals(self, cells: Integrator) -> Array:
        if cells not in self._memo:
            self._memo[cells] = np.sum([weight * part.integrals(cells) for weight, part in self.field.parts()], axis=0)
        return self._memo[cells]

    def means(self, cells: Integrator, layout: Layout, values: Array) -> Array:
        """Of columns of values at the nodes, where its mass lies in each cell."""
        means = layout.gather(values, cells.centres())
        if np.quantile(cells.size, 0.9) ** (1 / self.space.dim) > NARROW * layout.scale:
            points = self.masses.points
            weights = self.masses.weights[:, 0]
            held = cells.count(points, weights)
            for column in range(values.shape[1]):
                total = cells.count(points, weights * layout.gather(values[:, [column]], points)[:, 0])
                means[held > 0, column] = total[held > 0] / held[held > 0]
        return means

    def draw(self, n: int, rng: Random) -> Array:
        return draws(self.space, self.field, n, int(rng.integers(2**32)))

    def around(self, layout: Layout, nodes: Array, rng: Random) -> tuple[Array, Array]:
        """Which of the nodes got a point, and those points. Each is drawn from it times that node's function."""
        waiting = np.argsort(nodes, kind="stable")
        rows, points = [waiting[:0]], [self.masses.points[:0]]
        for _ in range(POOLS):
            if not len(waiting):
                break
            pool = self.draw(max(len(nodes), FEWEST_POOLED), rng)
            pool = pool[layout.covers(pool)]
            owner = _one_in_each(layout.stencil(pool), rng)
            order = np.argsort(owner, kind="stable")
            wanted = nodes[waiting]
            turn = np.searchsorted(owner[order], wanted) + np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
            served = turn < np.searchsorted(owner[order], wanted, "right")
            rows.append(waiting[served])
            points.append(pool[order[turn[served]]])
            waiting = waiting[~served]
        return np.concatenate(rows), np.concatenate(points)


def _one_in_each(chances: Sparse, rng: Random) -> Array:
    """A column for each row, in proportion to the row's positive entries."""
    reached = np.append(0, np.cumsum(np.maximum(chances.data, 0)))
    first, last = chances.indptr[:-1], chances.indptr[1:]
    entry = np.searchsorted(reached, rng.uniform(reached[first], reached[last]), "right") - 1
    return chances.indices[np.minimum(entry, last - 1)]


def _ratio(change: Array) -> Array:
    return np.maximum(1 + change, LEAST)


class Modulated(Field):
    """A density times 1 + `change`, over the `mass` of that. Beyond the change's nodes it is 0."""

    def __init__(self, margin: Margin, change: Gridded) -> None:
        self.margin = margin
        self.change = change
        self.scale = min(margin.field.scale, change.scale)
        self.mass = max(1 + float(margin.on(change.grid) @ change.values[:, 0]), LEAST)

    def at(self, points: Array, column: Array | None = None) -> Array:
        values = self.margin.field(points) * _ratio(self.change(points)) / self.mass
        return values[:, None] if column is None else values

    def integrals(self, cells: Integrator) -> Array:
        means = self.margin.means(cells, self.change.grid, self.change.values)[:, 0]
        return self.margin.integrals(cells) * _ratio(means) / self.mass

    def quadrature(self, points: float) -> tuple[Array, Array] | None:
        return self.margin.field.quadrature(points)

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        highest = OVERSHOOT * (1 + max(self.change.values.max(), 0))
        kept: list[Array] = []
        while sum(map(len, kept)) < n:
            points = self.margin.draw(int(min(2 * n * highest / self.mass, 5 * AT_ONCE)), rng)
            kept.append(points[highest * rng.random(len(points)) < _ratio(self.change(points))])
        return np.vstack(kept)[:n]


class Coupled(Field):
    """Two densities times 1 + `change`, whose mean along either factor is 0. Without one, they are independent."""

    def __init__(self, factors: Factors[Space], margins: tuple[Margin, Margin], change: Gridded | None) -> None:
        self.factors = factors
        self.margins = margins
        self.change = change
        self.scale = min(own.field.scale / length for own, length in zip(margins, factors.stretch, strict=True))

    @property
    def _nodes(self) -> tuple[tuple[Layout, Layout], Array]:
        """Each factor's layout, and the change as a table over both."""
        assert self.change is not None and isinstance(self.change.grid, ProductLayout)
        return self.change.grid.layouts, self.change.values.reshape(self.change.grid.shape)

    def at(self, points: Array, column: Array | None = None) -> Array:
        first, second = self.factors.split(points)
        values = self.margins[0].field(first) * self.margins[1].field(second)
        if self.change is not None:
            values *= _ratio(self.change(points))
        return values[:, None] if column is None else values

    def section(self, axis: int, masses: Summary | None) -> list[tuple[float, Field]]:
        """On the factor `axis`, integrated against masses on the other, or over all of it."""
        own = self.margins[axis]
        if masses is None:
            return own.field.parts()
        weights = masses.weights[:, 0] * self.margins[1 - axis].field(masses.points)
        total = float(weights.sum())
        if self.change is None or not total:
            return [(total * weight, part) for weight, part in own.field.parts()]
        layouts, table = self._nodes
        change = np.moveaxis(table, axis, 0) @ layouts[1 - axis].deposit(masses.points, weights[:, None] / total)
        part = Modulated(own, Gridded(layouts[axis], change, signed=True))
        return [(total * part.mass, part)]

    def table(self, cells: tuple[Integrator, Integrator], minor: int) -> Array:
        """The mass in each pair of the factors' cells. The factor `minor` should have the fewer."""
        mass = np.outer(*(own.integrals(each) for own, each in zip(self.margins, cells, strict=True)))
        if self.change is not None:
            layouts, table = self._nodes
            major = 1 - minor
            shares = self.margins[minor].means(cells[minor], layouts[minor], np.eye(table.shape[minor]))
            means = self.margins[major].means(cells[major], layouts[major], np.moveaxis(table, major, 0) @ shares.T)
            mass *= _ratio(np.moveaxis(means, 0, major))
        return mass

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        """A point on the factor with more nodes chooses a node on the other, and then a point around that node."""
        points = [own.draw(n, rng) for own in self.margins]
        if self.change is None:
            return self.factors.join(points[0], points[1])
        layouts, table = self._nodes
        minor = int(table.shape[1] <= table.shape[0])
        major = 1 - minor
        shares = np.maximum(self.margins[minor].on(layouts[minor]), 0)
        change = np.ascontiguousarray(np.moveaxis(table, major, 0))
        covered = np.flatnonzero(layouts[minor].covers(points[minor]))
        nodes = np.empty(len(covered), int)
        for rows in blocks(len(covered), CHANCES_AT_ONCE / len(shares)):
            reached = np.cumsum(shares * _ratio(layouts[major].gather(change, points[major][covered[rows]])), axis=1)
            nodes[rows] = (reached < rng.random((len(reached), 1)) * reached[:, -1:]).sum(axis=1)
        found, around = self.margins[minor].around(layouts[minor], nodes, rng)
        points[minor][covered[found]] = around
        return self.factors.join(points[0], points[1])
