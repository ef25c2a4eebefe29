"""Events that were moved to shared sites, such as junctions, stations or the centres of districts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from orbweb.arrays import Array, Random, blocks, quantiles, ranges, unique
from orbweb.core.space import Space
from orbweb.data.excess import FEWEST, SLACK
from orbweb.data.jitter import jittered
from orbweb.data.sites import MOST_DIMENSIONS, Places, Sites, clipped, measured

FEWEST_SITES = 20  # shared ones; fewer are not a system of geocoding
MOST_ALONE = 0.25  # the share of events that have a site to themselves, when all were geocoded
BUSY = 5  # events at the median shared site, from which sites with one event are a different population
UNEVEN = 3.0  # deviations by which counts must vary more than those of rows that were copied at random
JOINED = 0.15  # the squared variation of counts that joining near sites may cause by itself
AT_LANDMARKS = 0.25  # the share of events at junctions, from which they count as geocoded
REACH = 0.7  # of a cell, over the distance to the last of its neighbours
WIDEST = 3.0  # a cell's reach, over the width of the typical event's cell
BUNCHED = 1.65  # times as bunched as random sites, by the distances to their second and last neighbours
NEIGHBOURS = 8
DOMINANT = 3.0  # times the count of all the other neighbours, above which one is not believed
PROBES = 600  # draws that compare the size of a cell with its neighbours'
POOL = 256  # points that stand for one cell
PATIENCE = 12  # draws that miss a cell, after which they are made narrower


@dataclass(frozen=True, eq=False)
class Geocoding:
    """Each of the `places` stands for its cell: what is nearer to it than to another, within about its `reach`.

    Attributes:
        share: The share of the events that were moved to the places.
        spacing: The width of the typical event's cell.
    """

    places: Places
    reach: Array
    share: float
    spacing: float

    @classmethod
    def of(cls, space: Space, sites: Sites, counts: Array) -> Self | None:
        from scipy.spatial import KDTree

        if space.dim > MOST_DIMENSIONS:
            return None
        points = sites.points[_shared(clipped(counts), JOINED if sites.radius else 0.0)]
        radius: float | Array = sites.radius
        if landmarks := _landmarks(space, sites, clipped(counts)):
            points = np.vstack([landmarks.points, points[landmarks.find(space, points) < 0]])
            radius = landmarks.radius
        places = Places(points, radius)
        if len(places) < FEWEST_SITES:
            found = jittered(space, sites.points, clipped(counts))
            if found is None or not _uneven(clipped(found[1]), 0.0):
                return None
            places = found[0]
        place = places.find(space, sites.points)
        xy = measured(space).embed(places.points)
        second, across, around = KDTree(xy).query(xy, [3, 2 * int(space.dim) + 1, NEIGHBOURS + 1])[0].T
        if not landmarks and np.median(around / second) > BUNCHED * (NEIGHBOURS / 2) ** (1 / space.dim):
            return None  # a geocoder's sites tile the ground, but these are sources of their own, such as volcanoes
        spacing = float(quantiles(across[place[place >= 0]], clipped(counts)[place >= 0], 0.5))
        share = float(np.average(place >= 0, weights=clipped(counts)))
        return cls(places, np.minimum(REACH * around, WIDEST * spacing), share, spacing)

    def spread(self, space: Space, place: Array, rng: Random) -> Array:
        """A point in the cell of each of these places."""
        from scipy.spatial import KDTree

        coordinates = measured(space)
        tree = KDTree(coordinates.embed(self.places.points))
        wanted = np.bincount(place, minlength=len(self.places))
        pool = np.minimum(wanted, POOL)
        owner = ranges(pool)[0]
        points = self.places.points[owner]
        missing = np.arange(len(owner))
        for trial in range(4 * PATIENCE):
            if not len(missing):
                break
            sigma = self.reach[owner[missing]] * 0.8 ** max(trial - PATIENCE, 0)
            drawn = coordinates.scatter(points[missing], sigma, rng)
            inside = tree.query(coordinates.embed(drawn))[1] == owner[missing]
            points[missing[inside]] = drawn[inside]
            missing = missing[~inside]
        rank = np.empty(len(place), int)
        rank[np.argsort(place, kind="stable")] = ranges(wanted)[1]
        return points[(np.cumsum(pool) - pool)[place] + rank % POOL]

    def record(self, space: Space, points: Array, uniform: Array) -> Array:
        """Exact points, with the data's share of them moved to the nearest place."""
        from scipy.spatial import KDTree

        embed = measured(space).embed
        nearest = KDTree(embed(self.places.points)).query(embed(points))[1]
        return np.where(uniform[:, None] < self.share, self.places.points[nearest], points)

    def expected(self, space: Space, counts: Array, chosen: Array) -> tuple[Array, Array]:
        """The usual count around some places, and the most that their neighbours and their cells' sizes predict."""
        from scipy.spatial import KDTree

        coordinates = measured(space)
        xy = coordinates.embed(self.places.points)
        tree = KDTree(xy)
        rng = np.random.default_rng(0)
        usual = np.empty(len(chosen))
        expected = np.empty(len(chosen))
        for rows in blocks(len(chosen), 200_000 / PROBES):
            distance, near = tree.query(xy[chosen[rows]], NEIGHBOURS + 1)
            starts = np.repeat(self.places.points[chosen[rows]], PROBES, axis=0)
            probes = coordinates.scatter(starts, np.repeat(distance[:, -1], PROBES), rng)
            hit = tree.query(coordinates.embed(probes))[1].reshape(-1, 1, PROBES)
            sizes = (hit == near[..., None]).sum(axis=2)
            around = np.sort(counts[near[:, 1:]], axis=1)
            # One busy neighbour shows that such counts occur here, unless it has an excess of its own.
            busiest = np.minimum(around[:, -1], DOMINANT * around[:, :-1].sum(axis=1)) * (around[:, -1] >= FEWEST)
            around[:, -1] = around[:, -2]
            own = sizes[:, 0] + 2 * np.sqrt(sizes[:, 0])  # at the top of what the draws allow
            by_size = around.sum(axis=1) * own / np.maximum(sizes[:, 1:].sum(axis=1), own + 1)
            usual[rows] = np.median(around, axis=1)
            expected[rows] = np.max([by_size, usual[rows], busiest / SLACK], axis=0)
        return usual, expected


def _shared(counts: Array, margin: float) -> Array:
    """Which sites belong to a system that most events were moved to. None do if repeats are the exception."""
    repeated = counts > 1
    alone = (~repeated).sum() / counts.sum()
    if repeated.sum() >= FEWEST_SITES and _uneven(counts, margin):
        if alone < 0.5 and np.median(counts[repeated]) >= BUSY and repeated.mean() < 0.5:
            return repeated
        if alone <= MOST_ALONE:
            return np.ones(len(counts), bool)
    return np.zeros(len(counts), bool)


def _uneven(counts: Array, margin: float) -> bool:
    """Whether counts vary more than Poisson's law allows. These moments need no count of the empty sites."""
    pairs = counts * (counts - 1)
    surplus = pairs @ (counts - 2) / pairs.sum() - (1 + margin) * pairs.sum() / counts.sum()
    return bool(surplus > UNEVEN * np.sqrt(2 / len(counts)))


def _landmarks(space: Space, sites: Sites, counts: Array) -> Places | None:
    """The space's junctions, if far more events lie on them than beside them."""
    from scipy.spatial import KDTree

    coordinates = measured(space)
    landmarks = coordinates.landmarks()
    if landmarks is None:
        return None
    radius = space.scales()[0] / 2
    tree = KDTree(coordinates.embed(landmarks), balanced_tree=False)
    distance, landmark = tree.query(coordinates.embed(sites.points), distance_upper_bound=4 * radius)
    on = distance <= radius
    beside = counts[~on & np.isfinite(distance)].sum()  # on three times the length
    if len(unique(landmark[on])) < FEWEST_SITES or counts[on].sum() < max(AT_LANDMARKS * counts.sum(), 2 * beside):
        return None
    return Places(landmarks, max(radius, sites.radius))
