"""Hotspots that are balls: in flat and round spaces, and on surfaces."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.tree import Tree
from orbweb.answers.hotspots.windows import Windows, ladder
from orbweb.arrays import Array, gathered
from orbweb.columns import with_columns
from orbweb.core.space import Space
from orbweb.data.naming import Naming

if TYPE_CHECKING:
    from pandas import DataFrame

LARGEST = 1 / 3  # share of the baseline in one window
OVERLAP = 100  # windows of one size that hold a site, so large discs are tried at every fifth of their radius
SAME_SITE = 1e-3  # of the finest scale: no window is so small as to part points this close
PROBES = 4096  # that cover a ball, to measure it within about 1%


@dataclass(frozen=True)
class Extent:
    """A ball among embedded points. `centres` has a row for each copy of its centre."""

    centres: Array
    reach: float

    def distances(self, xy: Array) -> Array:
        from scipy.spatial.distance import cdist

        return cdist(self.centres, xy).min(axis=0)

    def meets(self, other: Extent) -> bool:
        return bool(self.distances(other.centres[:1])[0] < self.reach + other.reach)


@dataclass(kw_only=True)
class Ball(Place):
    """What lies in its `own` ball and in none of the `earlier` ones."""

    balls: Balls
    centre: Array
    own: Extent
    earlier: list[Extent]

    def holds(self, points: Array) -> Array:
        return _inside(self.balls.embed(points), self.own, self.earlier)


class Balls(Neighbourhoods):
    """Balls are taken among the space's embedded points, whose straight distances are its short ones."""

    def __init__(self, space: Space, points: Array, slots: Array, radius: float) -> None:
        self.space = space
        self.limit = self.chord(radius)
        xy = self.embed(points)
        first, site = gathered(xy)
        self.tree = Tree(xy[first])
        self.site = np.argsort(self.tree.order)[site]
        self.points = points[first[self.tree.order]]
        self.slots = np.bincount(self.site, slots)
        limits = min(SAME_SITE * space.scales()[0], self.limit), self.limit
        self.windows = ladder(
            self.slots, LARGEST, OVERLAP, lambda size: self.tree.windows(size, self.slots, limits, self.images)
        )

    def embed(self, points: Array) -> Array:
        assert self.space.coordinates is not None
        return self.space.coordinates.embed(points)

    def images(self, xy: Array) -> Array:
        """Every copy of each embedded point, with shape `(n, copies, dim)`."""
        return np.ascontiguousarray(xy[:, None])

    def chord(self, distance: float) -> float:
        """The reach among embedded points of a ball with that radius."""
        return distance

    def radii(self, reach: Array) -> Array:
        """The inverse of `chord`: one column, or one for each axis if they are scaled."""
        return reach[:, None]

    @abstractmethod
    def cover(self, centre: Array, reach: float) -> tuple[Array, Array]:
        """Points that cover a ball, and perhaps more, and the volume that each stands for."""

    @abstractmethod
    def coordinates(self, points: Array) -> "DataFrame":
        """A table of points, as the space's cells name their coordinates."""

    def places(self, windows: Windows, held: Array) -> list[Place]:
        xy = self.tree.xy[held]
        balls: list[Extent] = []
        places: list[Place] = []
        for centre, reach in zip(windows.anchor, windows.reach, strict=True):
            centres = self.images(self.tree.xy[[centre]])[0]
            distance = Extent(centres, reach).distances(xy)
            last = distance[distance <= reach].max()
            halfway = (last + distance[distance > reach].min(initial=np.inf)) / 2
            own = Extent(centres, min(last + self.space.scales()[0], halfway, self.limit))
            earlier = [ball for ball in balls if ball.meets(own)]
            places.append(self.place(self.points[centre], own, earlier))
            balls.append(own)
        return places

    def place(self, centre: Array, own: Extent, earlier: list[Extent]) -> Ball:
        probes, volumes = self.cover(centre, own.reach)
        inside = _inside(self.embed(probes), own, [])
        clear = _inside(self.embed(probes), own, earlier)
        kept = clear if clear.any() else inside
        size = float(volumes[kept].sum())
        shares = volumes[kept] / size
        return Ball(size=size, probes=probes[kept], shares=shares, balls=self, centre=centre, own=own, earlier=earlier)

    def members(self, places: list[Place], points: Array) -> list[Array]:
        xy = self.embed(points)
        order = np.argsort(xy[:, 0])
        lead = xy[order, 0]
        found = []
        for place in _balls(places):
            first = place.own.centres[:, 0]
            near = order[slice(*np.searchsorted(lead, [first.min() - place.own.reach, first.max() + place.own.reach]))]
            near = near[place.own.distances(xy[near]) <= 1.001 * place.own.reach]
            found.append(near[place.holds(points[near])] if len(near) else near)
        return found

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        balls = _balls(places)
        table = naming.labelled(self.coordinates(peaks))
        centres = naming.labelled(self.coordinates(np.reshape([ball.centre for ball in balls], peaks.shape)))
        radii = self.radii(np.array([ball.own.reach for ball in balls]))
        names = ["radius"] if radii.shape[1] == 1 else [f"radius_{name}" for name in centres]
        columns = {f"centre_{name}": centres[name] for name in centres} | dict(zip(names, radii.T, strict=True))
        return with_columns(table, columns)


def _balls(places: list[Place]) -> list[Ball]:
    return [place for place in places if isinstance(place, Ball)]


def _inside(xy: Array, own: Extent, earlier: list[Extent]) -> Array:
    inside = own.distances(xy) <= own.reach
    for ball in earlier:
        inside &= ball.distances(xy) > ball.reach
    return inside
