"""What repeated locations mean. A repeat is first explained by how the data were recorded; the rest is evidence."""

from dataclasses import dataclass, replace

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.space import Space
from orbweb.data.excess import FEWEST, SLACK, Suspects
from orbweb.data.geocoding import FEWEST_SITES, NEIGHBOURS, Geocoding
from orbweb.data.lattice import Lattice
from orbweb.data.sites import Places, Sites, copies_in, measured

SMOOTH = 0.62  # the bandwidth, in cells, at which a lattice leaves ripples of about 0.1%
SHARP = 1.7  # times that, for a method that undoes its own blur and would otherwise fit the cells' edges
PEAK = 0.25  # the width in cells of a peak that keeps 95% of its mass within its cell, along each axis
MENTIONED = 0.005  # the share of repeats from which the summary speaks of them
STRAYS = 0.2  # events that chance puts within the radius of a site


@dataclass(frozen=True, eq=False)
class Rule:
    """How the events were recorded.

    Attributes:
        independent: Whether all events at one place are separate units. Geocoded ones always are.
        copies: How many times every event was recorded.
        separation: The scale below which an estimate would show single groups.
        drift: How far from each event it might as well have been, in a track too short to have gone everywhere.
    """

    independent: bool = False
    lattice: Lattice | None = None
    geocoding: Geocoding | None = None
    copies: int = 1
    separation: float = 0.0
    drift: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def finest(self) -> float:
        """The bandwidth below which an estimate would show the recording, or single groups."""
        cell = 0.0 if self.lattice is None else SMOOTH * self.lattice.width
        if self.geocoding is not None:
            cell = self.geocoding.share * self.geocoding.spacing / 2
        return max(cell, self.separation, self.drift)

    @property
    def sharpest(self) -> float:
        return max(self.finest, 0.0 if self.lattice is None else SHARP * SMOOTH * self.lattice.width)

    @property
    def blurred(self) -> bool:
        """Whether `spread` moves any point."""
        return self.lattice is not None or self.geocoding is not None or self.drift > 0

    @property
    def peaked(self) -> bool:
        """Whether a site with far more events than its neighbours is an excess."""
        return True

    def peak_scale(self, space: Space) -> float:
        """The width of an excess: the space's finest scale, or what rounding leaves unknown."""
        return max(space.scales()[0], 0.0 if self.lattice is None else PEAK * self.lattice.narrowest)

    def middles(self, points: Array) -> Array:
        """Of what some recorded points stand for."""
        lattice = self.lattice
        return lattice.coordinates.place(points + lattice.lag) if lattice and lattice.lag else points

    def geocoded(self, space: Space, points: Array) -> Array:
        """The shared site at which each point lies, or −1."""
        return np.full(len(points), -1) if self.geocoding is None else self.geocoding.places.find(space, points)

    def spread(self, space: Space, points: Array, place: Array, rng: Random) -> Array:
        """Points from which these may have been recorded. `place` is what `geocoded` says of them."""
        if self.lattice is not None:
            points = self.lattice.spread(points)
        if self.geocoding is not None:
            points = points.copy()
            points[place >= 0] = self.geocoding.spread(space, place[place >= 0], rng)
        return measured(space).scatter(points, np.full(len(points), self.drift), rng) if self.drift else points

    def record(self, space: Space, points: Array, rng: Random) -> Array:
        """Exact points, such as simulated ones, as they would have been recorded.

        The data's shares of them are rounded to each step, or moved to the nearest shared site. There is still
        one row for each point: `copies` is not applied. Points are in the form that `space.check` returns.
        """
        uniform = rng.random(len(points))
        if self.lattice is not None:
            return self.lattice.record(points, uniform)
        return points if self.geocoding is None else self.geocoding.record(space, points, uniform)


def find_rule(space: Space, sites: Sites, complete: bool = True) -> Rule:
    """Judge from the sites of the events, which if not `complete` are a random part of the data."""
    coordinates = space.coordinates
    if coordinates is None:
        return Rule(independent=True)
    copies = copies_in(sites.counts) if complete else 1
    counts = np.ceil(sites.counts / copies)
    notes = [f"every row is there {copies:,} times, and counts once as evidence"] * (copies > 1)
    rule = Rule(copies=copies)
    lattice = Lattice.of(coordinates, sites.points, counts)
    if lattice is not None and lattice.explains(sites.points, counts > 1):
        notes.append(f"{lattice}, and were spread over their cells")
        return replace(rule, independent=True, lattice=lattice, notes=tuple(notes))
    if geocoding := Geocoding.of(space, sites, counts):
        notes.append(f"{geocoding.share:.0%} of the events were recorded at shared sites, and stand for their cells")
        return replace(rule, geocoding=geocoding, notes=tuple(notes))
    if (repeated := 1 - len(counts) / counts.sum()) > MENTIONED:
        notes.append(f"{repeated:.0%} of the events repeat a site, and each site counts once as evidence")
    return replace(rule, lattice=lattice, notes=tuple(notes))


def find_suspects(space: Space, rule: Rule, sites: Sites, seen: float = 1.0) -> Suspects:
    """The sites that may have an excess in all the data, of which these are the share `seen`."""
    counts = np.ceil(sites.counts / rule.copies)
    rows = np.flatnonzero(counts > max(FEWEST * seen**2, 1))
    if space.coordinates is None or not rule.peaked or not len(rows):
        return Suspects(rows[:0], Places(sites.points[:0], 0.0), np.zeros(0), np.zeros(0))
    if rule.lattice is not None and rule.independent:
        usual, expected = rule.lattice.expected(sites.points, counts, rows)
    else:
        usual = _among_sites(space, sites, counts, rows)
        expected = usual * np.where((usual >= FEWEST) & (sites.radius > 0), 2, 1)  # two busy sites may have been joined
    if rule.geocoding is not None:
        place = rule.geocoded(space, sites.points)
        totals = np.bincount(place[place >= 0], counts[place >= 0], len(rule.geocoding.places))
        shared = (place[rows] >= 0) & (counts[rows] > SLACK * expected)
        usual[shared], expected[shared] = rule.geocoding.expected(space, totals, place[rows[shared]])
    high = counts[rows] > SLACK * expected
    expected += 2 * np.sqrt(expected * (1 - seen))  # the pilot's own noise
    strays = STRAYS if sites.radius > 0 and seen < 1 else 0
    predictions = np.maximum((np.array([usual, expected])[:, high] + strays) / seen, 1)
    return Suspects(rows[high], Places(sites.points[rows[high]], sites.radius), *predictions)


def _among_sites(space: Space, sites: Sites, counts: Array, rows: Array) -> Array:
    """The median count at the nearest other sites. A site that is seen once predicts no repeats."""
    from scipy.spatial import KDTree

    if (counts > 1).sum() < FEWEST_SITES:  # too few to be a way of recording
        return np.zeros(len(rows))
    xy = measured(space).embed(sites.points)
    near = KDTree(xy, balanced_tree=False).query(xy[rows], NEIGHBOURS + 1)[1][:, 1:]
    return np.median(np.where(counts > 1, counts, 0)[near], axis=1)
