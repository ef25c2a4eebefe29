"""Recording draws from the baseline as the events were recorded. Otherwise every junction would be a hotspot."""

import numpy as np

from orbweb.arrays import Array, Random, gathered
from orbweb.core.space import Space
from orbweb.data.repeats import Rule
from orbweb.data.sites import clipped
from orbweb.spaces.network.space import Network

EXACT = 0.02  # of the finest scale: an event this near a vertex was put there, within a few centimetres
FEWEST_VERTICES = 4  # with an event exactly on them, from which that is how some events were recorded
BEYOND_CHANCE = 4.0  # times as many as an even risk would put so near
FAVOURED = 0.25  # of the events per junction: a kind of bend with fewer was not a target of the recording
AROUND = 0.25  # of the median chain: the surroundings of a vertex, which hold all that a junction covariate reaches


class Recording:
    """By the rule that the fit found."""

    def __init__(self, space: Space, rule: Rule) -> None:
        self.space = space
        self.rule = rule
        self.moves = rule.lattice is not None or rule.geocoding is not None

    def record(self, points: Array, rng: Random) -> Array:
        return self.rule.record(self.space, points, rng)

    def settle(self, events: Array, rng: Random) -> Array:
        """Events a hair from their site or their lattice's point are put on it, as the recorded draws are."""
        rule = self.rule
        if rule.lattice is not None:
            return self.record(rule.middles(events), rng) if rule.lattice.even else events
        if rule.geocoding is None:
            return events
        place = rule.geocoded(self.space, events)
        return np.where(place[:, None] >= 0, rule.geocoding.places.points[place], events)


class Snapping(Recording):
    """Some events on a network were moved to the nearest of its `targets`, and lie within `radius` of it."""

    space: Network

    def __init__(self, space: Network, rule: Rule, events: Array, targets: Array, radius: float) -> None:
        from scipy.spatial import KDTree

        super().__init__(space, rule)
        self.moves = True
        self.targets = targets
        self._tree = KDTree(space.coordinates.embed(targets), balanced_tree=False)
        self._edges = [radius, max(radius, AROUND * float(np.median(space.streets.length)))]
        first, site = gathered(self.settle(events, np.random.default_rng(0)))
        counts = clipped(np.bincount(site).astype(float))
        self._shares = np.bincount(self._nearest(events[first])[1], counts, 3) / counts.sum()

    def _nearest(self, points: Array) -> tuple[Array, Array]:
        """Each point's target, and whether it is on it (0), around it (1) or further off (2)."""
        distance, target = self._tree.query(self.space.coordinates.embed(points))
        return target, np.searchsorted(self._edges, distance)

    def record(self, points: Array, rng: Random) -> Array:
        """As many stay around the targets, and further off, as events did. The baseline may favour junctions too."""
        target, zone = self._nearest(points)
        staying = self._shares * len(points) / np.maximum(np.bincount(zone, minlength=3), 1)
        moved = (zone == 0) | (rng.random(len(points)) >= staying[zone])
        return np.where(moved[:, None], self.targets[target], points)

    def settle(self, events: Array, rng: Random) -> Array:
        target, zone = self._nearest(events)
        return np.where(zone[:, None] == 0, self.targets[target], events)


def on_network(space: Network, rule: Rule, events: Array) -> Recording:
    """A test is misled by less snapping than a fit is, and by snapping to the ends of lines where no others meet."""
    from scipy.spatial import KDTree

    if rule.lattice is not None:
        return Recording(space, rule)
    embed = space.coordinates.embed
    radius = EXACT * space.scales()[0]
    tree = KDTree(embed(events), balanced_tree=False)
    kinds = _vertices(space)
    hits = [tree.query_ball_point(embed(vertices), radius, return_length=True) for vertices in kinds]

    def is_telling(counts: Array, fewest: int) -> bool:
        chance = len(events) * len(counts) * 4 * radius / space.volume
        return bool(np.count_nonzero(counts) >= max(fewest, BEYOND_CHANCE * min(chance, len(counts) / 8)))

    if rule.geocoding is not None:
        targets = [rule.geocoding.places.points]
        radius = float(np.max(rule.geocoding.places.radius, initial=radius))
    elif is_telling(np.concatenate(hits[:2]), FEWEST_VERTICES):
        targets = kinds[:1]
    else:
        return Recording(space, rule)
    for vertices, counts in zip(kinds[1:], hits[1:], strict=True):
        if counts.any() and np.mean(counts > 0) >= FAVOURED * np.mean(hits[0] > 0):
            targets.append(vertices)
    return Snapping(space, rule, events, np.vstack(targets), radius)


def _vertices(space: Network) -> list[Array]:
    """The junctions and dead ends; the other ends of the input's lines; and the bends within those."""
    streets = space.streets
    order = np.lexsort([streets.offsets.min(axis=1), streets.chain])
    chain = streets.chain[order]
    row = streets.lines.row[streets.kept][order]
    inner = np.flatnonzero(chain[1:] == chain[:-1]) + 1
    places = np.column_stack([chain[inner], streets.offsets[order[inner]].min(axis=1)])
    ends = row[inner] != row[inner - 1]
    return [space.coordinates.landmarks(), places[ends], places[~ends]]
