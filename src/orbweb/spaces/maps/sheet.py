"""Sheets: a two-dimensional space laid out in x and y."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, product
from orbweb.core.fields import Field, Summary
from orbweb.core.space import Space
from orbweb.spaces.dateline import WorldMap

if TYPE_CHECKING:
    from shapely import Geometry

type Bounds = tuple[float, float, float, float]  # west, south, east, north


def lattice(x: Array, y: Array) -> Array:
    """Places in rows of equal y."""
    return product([y, x])[:, ::-1]


class Sheet(ABC):
    """A map of a space. Lengths and areas are the space's own, whatever the map does to them.

    Attributes:
        crs: Of x and y, if they have one.
        world: The whole map, if its left and right edges are one meridian. Then x may run on past an edge.
        limits: The bounds of x and y, which may be infinite.
        land: The part of the map that belongs to the space, if it has a border.
        nudge: A step in x or y over which the map is as good as linear.
        unit: The nominal length of one unit of x or y, or 0 if they are angles.
    """

    space: Space
    crs: str | None = None
    world: WorldMap | None = None
    limits: Bounds = (-np.inf, -np.inf, np.inf, np.inf)
    land: "Geometry | None" = None
    nudge: float
    unit = 1.0

    @abstractmethod
    def to_xy(self, points: Array) -> Array:
        """Where points of the space lie on the map. Not finite for those that it cannot hold."""

    @abstractmethod
    def to_points(self, xy: Array) -> Array:
        """The inverse of `to_xy`. A place that is off the map gives some point, and `holds` tells which."""

    @abstractmethod
    def embedded(self, points: Array) -> Array:
        """Rows whose Euclidean distances are true over short ranges."""

    @property
    def turn(self) -> float | None:
        return self.world.turn if self.world else None

    def lattice_points(self, x: Array, y: Array) -> Array:
        """`to_points` of the `lattice`."""
        return self.to_points(lattice(x, y))

    def holds(self, xy: Array) -> Array:
        """Which places are on the map."""
        return np.ones(len(xy), bool)

    def copies(self, points: Array) -> list[Array]:
        """Every place at which the map shows each point."""
        return [points]

    def particles(self, field: Field, count: int) -> Summary:
        """About that many point masses that stand for one part of a density."""
        return Summary(field.draw(self.space, count, np.random.default_rng(0)), np.full(count, 1 / count))

    def near(self, sources: Array, points: Array, reach: Array) -> Array:
        """Which points may lie within their `reach` of a source."""
        from scipy.spatial import cKDTree

        tree = cKDTree(self.embedded(np.vstack(self.copies(sources))), balanced_tree=False)
        return tree.query(self.embedded(points), distance_upper_bound=reach.max(initial=0))[0] <= reach

    def _surveyed(self, xy: Array) -> Array:
        """The embedded points from which the metric is measured."""
        return self.embedded(self.to_points(xy))

    def metric(self, xy: Array) -> tuple[Array, Array]:
        """At each place, the true length of a unit of x and of y, and the measure of a unit of the map's area."""
        along_x, along_y = (
            (self._surveyed(xy + step) - self._surveyed(xy - step)) / (2 * self.nudge)
            for step in self.nudge * np.eye(2)
        )
        squares = np.column_stack([np.einsum("ij,ij->i", along, along) for along in (along_x, along_y)])
        area = np.sqrt(np.maximum(squares[:, 0] * squares[:, 1] - np.einsum("ij,ij->i", along_x, along_y) ** 2, 0))
        held = self.holds(xy)
        shown = len(self.copies(self.to_points(xy[:1])))
        return np.sqrt(squares) * held[:, None], area * held / shown

    def from_west(self, xy: Array, west: float) -> Array:
        """The same places, with x in the one turn that begins at `west`."""
        if self.world is None:
            return xy
        with np.errstate(invalid="ignore"):
            turns = np.floor((xy[:, 0] - west) / self.world.turn)
            return np.column_stack([xy[:, 0] - turns * self.world.turn, xy[:, 1]])
