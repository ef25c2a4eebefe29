"""Points where the mass is, and which of them are neighbours, on each kind of space."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.spatial import KDTree

from orbweb.arrays import Array
from orbweb.core.coordinates import Coordinates
from orbweb.core.fields import Field
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.network.space import Network
from orbweb.spaces.round.base import Round

DRAWS = 2**15  # so that a peak with a thousandth of the mass has thirty
DRAWS_IN_MANY_DIMENSIONS = 2**13  # above three, where neighbours are slow to find and fields slow to evaluate
NEIGHBOURS = 12  # of each draw; with fewer, random gaps would cut a slope in two
BORDER = 0.2  # in cosines to the centre of a fundamental zone: copies this near it may be neighbours
SAME = 0.1  # of a field's finest scale: two climbs that end this near each other found one summit
TRIES = 12  # steps that a climber tries in each round
ROUNDS, ROUNDS_PER_DIMENSION, MOST_ROUNDS = 40, 15, 600
GROWTH, DECAY = 1.3, 0.4  # of a climber's step, after a round in which it rose, and one in which it did not
SETTLED = 1e-4  # of its first step, below which it has arrived


def terrain(space: Space, field: Field) -> Terrain:
    if isinstance(space, Discrete):
        return Nodes(space, field)
    if space.coordinates is None:
        raise ValueError(f"modes are not found on {space!r}, since a factor has only nodes. Use marginal or given")
    if isinstance(space, Network):
        return Roads(space, field)
    if isinstance(space, Manifold) and space.dim == 1:
        return Line(space, field)
    return (Folded if isinstance(space, Round) else Cloud)(space, field)


class Terrain(ABC):
    """Linked points.

    Attributes:
        shares: The mass that each point stands for.
        links: Pairs of rows that are neighbours.
    """

    points: Array
    shares: Array
    links: Array

    @abstractmethod
    def climbed(self, starts: Array) -> tuple[Array, Array]:
        """The summit above each of some rows. Also their links, in which they are numbered after the points."""


class Nodes(Terrain):
    def __init__(self, space: Discrete, field: Field) -> None:
        self.points = space.grid.points
        masses = np.maximum(field(self.points), 0) * space.grid.weights
        self.shares = masses / masses.sum()
        self.links = np.column_stack(space.grid.links.nonzero())

    def climbed(self, starts: Array) -> tuple[Array, Array]:
        return self.points[:0], self.links[:0]


class Continuous(Terrain):
    """Its first points are draws. Any others stand for no mass."""

    def __init__(self, space: Space, field: Field) -> None:
        assert space.coordinates is not None
        self.space = space
        self.field = field
        self.coordinates: Coordinates = space.coordinates
        drawn = draws(space, field, DRAWS if space.dim <= 3 else DRAWS_IN_MANY_DIMENSIONS)
        self.points, self.links = self.linked(drawn)
        self.shares = (np.arange(len(self.points)) < len(drawn)) / len(drawn)

    @abstractmethod
    def linked(self, drawn: Array) -> tuple[Array, Array]:
        """All the points, and their links."""

    def strides(self, starts: Array) -> Array:
        """The first step from each of some rows: as long as its longest link."""
        xy = self.coordinates.embed(self.points)
        lengths = np.linalg.norm(xy[self.links[:, 0]] - xy[self.links[:, 1]], axis=1)
        longest = np.zeros(len(xy))
        for ends in self.links.T:
            np.maximum.at(longest, ends, lengths)
        return longest[starts] / self.space.dim

    def climbed(self, starts: Array) -> tuple[Array, Array]:
        """By random steps, since those are all that every space offers."""
        rng = np.random.default_rng(0)
        points = self.points[starts]
        heights = self.field(points)
        first = self.strides(starts)
        steps = first.copy()
        for _ in range(min(ROUNDS + int(ROUNDS_PER_DIMENSION * self.space.dim), MOST_ROUNDS)):
            moving = np.flatnonzero(steps > SETTLED * first)
            if not len(moving):
                break
            rows = np.repeat(moving, TRIES)
            tried = self.coordinates.scatter(points[rows], steps[rows], rng)
            values = self.field(tried)
            best = values.reshape(-1, TRIES).argmax(axis=1) + TRIES * np.arange(len(moving))
            rose = values[best] > heights[moving]
            points[moving[rose]] = tried[best[rose]]
            heights[moving[rose]] = values[best[rose]]
            steps[moving] *= np.where(rose, GROWTH, DECAY)
        return points, np.column_stack([starts, len(self.points) + np.arange(len(starts))])


class Line(Continuous):
    space: Manifold

    def linked(self, drawn: Array) -> tuple[Array, Array]:
        """Halfway between each two draws is a point that notices a valley in which none fell."""
        chart = self.space.chart
        x = np.sort(chart.to_axes(drawn)[:, 0])
        x = np.append(x, (x[1:] + x[:-1]) / 2)
        closed = isinstance(self.space, Flat) and self.space.chart.periodic
        if closed:
            x = np.append(x, (x.min() + x.max() + self.space.volume) / 2)
        order = np.argsort(x)
        links = np.column_stack([order, np.roll(order, -1)])
        return chart.to_points(x[:, None]), links if closed else links[:-1]


class Roads(Continuous):
    space: Network

    def linked(self, drawn: Array) -> tuple[Array, Array]:
        """Draws, the ends of the chains, and a point halfway between each two of those."""
        streets = self.space.streets
        chain, end = np.divmod(np.arange(streets.ends.size), 2)
        points = np.vstack([drawn, np.column_stack([chain, end * streets.length[chain]])])
        order = np.lexsort(points.T[::-1])
        along = np.column_stack([order[:-1], order[1:]])[np.diff(points[order, 0]) == 0]
        halfway = len(points) + np.arange(len(along))
        _, first, junction = np.unique(streets.ends.ravel(), return_index=True, return_inverse=True)
        meeting = len(drawn) + np.column_stack([np.arange(len(chain)), first[junction]])
        links = np.vstack([meeting, *(np.column_stack([side, halfway]) for side in along.T)])
        return np.vstack([points, points[along].mean(axis=1)]), links

    def strides(self, starts: Array) -> Array:
        """A link through a junction has no length, so this is at least a part of the field's scale."""
        return np.maximum(super().strides(starts), SAME * self.field.finest)


class Cloud(Continuous):
    def copies(self, points: Array) -> tuple[Array, Array]:
        """Euclidean rows for the points, and the point that each row stands for."""
        return self.coordinates.embed(points), np.arange(len(points))

    def _nearest(self, points: Array) -> Array:
        return self._owner[self._tree.query(self.coordinates.embed(points), NEIGHBOURS + 1)[1]]

    def linked(self, drawn: Array) -> tuple[Array, Array]:
        xy, self._owner = self.copies(drawn)
        self._tree = KDTree(xy)
        return drawn, _pairs(np.arange(len(drawn)), self._nearest(drawn))

    def strides(self, starts: Array) -> Array:
        reach = self._tree.query(self.coordinates.embed(self.points[starts]), [NEIGHBOURS + 1])[0][:, 0]
        return np.maximum(reach / self.space.dim, SAME * self.field.finest)

    def climbed(self, starts: Array) -> tuple[Array, Array]:
        """In many dimensions no draw is near a summit, so several climbs may end on the same one."""
        summits, links = super().climbed(starts)
        xy, owner = self.copies(summits)
        same = links[owner[KDTree(xy).query_pairs(SAME * self.field.finest, output_type="ndarray")], 1]
        return summits, np.vstack([links, same, _pairs(links[:, 1], self._nearest(summits))])


class Folded(Cloud):
    """On a quotient of a sphere, neighbours may lie across the border of the fundamental zone."""

    space: Round

    def copies(self, points: Array) -> tuple[Array, Array]:
        chart = self.space.chart
        nearness = points @ (chart.full_group @ chart.pole).T
        owner, copy = np.nonzero(nearness > nearness.max(axis=1, keepdims=True) - BORDER)
        return chart.radius * np.einsum("ni,nij->nj", points[owner], chart.full_group[copy]), owner


def _pairs(rows: Array, neighbours: Array) -> Array:
    return np.column_stack([np.repeat(rows, neighbours.shape[1]), neighbours.ravel()])
