"""Events in memory, dealt into independent units with the recording's blur undone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Random, distinct, ranges
from orbweb.core.fields import Summary
from orbweb.core.measure import Measure
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.excess import Excess
from orbweb.data.geocoding import WIDEST
from orbweb.data.groups import group_ranks
from orbweb.data.islands import pooled
from orbweb.data.reading import Reading
from orbweb.data.repeats import Rule, find_suspects
from orbweb.data.sample import Replicates, Sample
from orbweb.data.sites import MOST_DIMENSIONS, Sites, clipped, measured

BATCHES = 20  # stand in for the units of data too large to keep apart
MOST_UNITS = 200_000
MOST_PARTS = 16  # points over which one event or site is spread, so that little depends on the draws
CROWDED = 2.0  # geocoded events to a site, from which a tuned kernel is about as narrow as a cell
ENOUGH_POINTS = 6000  # with so many in all, the draws average out
PROPOSALS = 24  # places in a cell from which one is chosen by its exposure: enough to find a tenth of it 9 times in 10


@dataclass(frozen=True)
class Rows:
    """Weights, each with its site and its unit."""

    site: Array
    unit: Array
    mass: Array

    def __getitem__(self, rows: Array) -> Rows:
        return Rows(self.site[rows], self.unit[rows], self.mass[rows])


def sample_of(space: Space, reading: Reading, seed: int, measure: Measure | None = None) -> tuple[Sample, list[str]]:
    """The sample and what to say about it. Nothing depends on the rows' order, and only the folds on the seed."""
    sites = reading.sites
    rule = reading.rule
    rng = np.random.default_rng(0)
    place = rule.geocoded(space, sites.points)
    rows = _rows(reading.events, sites, rule.independent | (place >= 0), rule.copies, rng)
    surplus, excess = _excess(space, rule, sites, np.bincount(rows.site, rows.mass))
    if excess is not None:
        rows = _thinned(rows, 1 - surplus, rng)
    rows = Rows(rows.site, np.unique(rows.unit, return_inverse=True)[1], rows.mass)
    count = max(float(sites.counts @ (1 - surplus)) / rule.copies, 1)
    kept, notes = pooled(space, sites.points, sparse.csr_array((rows.mass, (rows.site, rows.unit))), count)
    rows = Rows(rows.site, rows.unit, rows.mass * kept[rows.site])
    points = sites.points
    exact: Summary | None = None
    room = _room(space, sites, (sites.counts > rule.copies) & (place < 0) & (surplus == 0) & (not rule.independent))
    if rule.blurred or room.any():
        if not (rule.drift or _shows(rule, sites)):
            exact = Replicates(points, np.bincount(rows.site, rows.mass))
        rows = _divided(rows, ((place >= 0) | (room > 0) | (rule.drift > 0))[rows.site])
        points = _spread(space, rule, points[rows.site], place[rows.site], measure, rng)
        if (loose := room[rows.site] > 0).any():
            moved = measured(space).scatter(points[loose], room[rows.site[loose]], rng)
            points[loose] = moved if measure is None else np.where(measure.at(moved)[:, None] > 0, moved, points[loose])
        rows = Rows(np.arange(len(points)), rows.unit, rows.mass)
    sizes = np.bincount(rows.unit, rows.mass / rows.mass.sum())
    column = np.random.default_rng(seed).permutation(len(sizes))[rows.unit]
    table = sparse.csr_array((rows.mass, (rows.site, column)))
    effective = 1 / float(sizes @ sizes)
    sample = Sample(space, points, table, effective, rule.finest, rule.sharpest, seed, exact=exact, excess=excess)
    return sample, reading.notes + notes


def _room(space: Space, sites: Sites, chosen: Array) -> Array:
    """How far to spread each chosen site, whose few repeats must not make a peak narrower than its cell."""
    from scipy.spatial import KDTree

    room = np.zeros(len(chosen))
    if chosen.any() and space.dim <= MOST_DIMENSIONS and len(chosen) > 2 * space.dim:
        xy = measured(space).embed(sites.points)
        across = KDTree(xy, balanced_tree=False).query(xy[chosen], [2 * int(space.dim) + 1])[0][:, 0]
        room[chosen] = np.minimum(across, WIDEST * np.median(across)) / 2
    return room


def _shows(rule: Rule, sites: Sites) -> bool:
    """Whether one tuned kernel on the events as given would show the recording, since its cells differ or lag."""
    if rule.lattice is not None:
        return not rule.lattice.even or rule.lattice.lag > 0
    if rule.geocoding is None:
        return rule.blurred
    return bool(clipped(sites.counts).mean() >= CROWDED * rule.copies)


def _spread(space: Space, rule: Rule, points: Array, place: Array, measure: Measure | None, rng: Random) -> Array:
    """Points from which these may have been recorded. Within a cell, events happen where the exposure is."""
    if measure is None:
        return rule.spread(space, points, place, rng)
    proposals = rule.spread(space, np.repeat(points, PROPOSALS, axis=0), np.repeat(place, PROPOSALS), rng)
    reached = np.cumsum(measure.at(proposals).reshape(-1, PROPOSALS), axis=1)
    pick = (reached < rng.random((len(points), 1)) * reached[:, -1:]).sum(axis=1)
    return np.where(reached[:, -1:] > 0, proposals[PROPOSALS * np.arange(len(points)) + pick], points)


def _rows(events: Events, sites: Sites, apart: Array, copies: int, rng: Random) -> Rows:
    """In the order of the sites. A site has a row for each event if they are `apart`, and is otherwise one unit."""
    if events.groups is None and not apart.any():
        every = np.arange(len(apart))
        return Rows(every, every, np.bincount(sites.index, events.mass))
    group = np.zeros(len(events), int)
    if events.groups is not None:
        codes, ranks = group_ranks(events, sites.index)
        group = ranks[np.searchsorted(codes, events.groups)]
    weights = events.each(events.weights)
    first, kind = distinct(np.column_stack([sites.index, group, weights]))
    site = sites.index[first]
    counts = np.bincount(kind, events.each(events.counts))
    row, mass, _ = split(weights[first] * counts, np.where(apart[site], counts / copies, 1), rng)
    if events.groups is not None:
        return Rows(site[row], group[first][row], mass)
    return Rows(site[row], np.where(apart[site[row]], len(apart) + np.arange(len(row)), site[row]), mass)


def split(mass: Array, counts: Array, rng: Random) -> tuple[Array, Array, Array]:
    """Rows of independent events, from rows with counts: each one's source row, weight and batch."""
    pieces = np.ceil(counts)
    if counts.sum() > max(MOST_UNITS, len(counts)):
        allowed = BATCHES * np.maximum(np.floor(counts * (MOST_UNITS / BATCHES / counts.sum())), 1)
        pieces = np.minimum(pieces, allowed)
    row, rank = ranges(pieces.astype(int))
    size = np.ones(len(row))
    batch = rng.integers(BATCHES, size=len(row))
    if (lumped := (pieces < counts)[row]).any():  # lumps as uneven as chance would make them
        size[lumped] = rng.poisson((counts / pieces)[row[lumped]]) + 1e-9
        batch[lumped] = rank[lumped] % BATCHES
    return row, size * (mass / np.bincount(row, size))[row], batch


def _excess(space: Space, rule: Rule, sites: Sites, mass: Array) -> tuple[Array, Excess | None]:
    """The share of each site's weight that is an excess, and all of those together."""
    suspects = find_suspects(space, rule, sites)
    counts = sites.counts / rule.copies
    surplus = np.zeros(len(counts))
    surplus[suspects.sites] = suspects.surplus(counts[suspects.sites])
    return surplus, Excess.of(rule.middles(sites.points), surplus, mass / mass.sum(), counts, rule.peak_scale(space))


def _thinned(rows: Rows, kept: Array, rng: Random) -> Rows:
    """With a share of each site's rows and weight. Many light units would look more certain than a few events."""
    sizes = np.bincount(rows.site)
    rank = np.empty(len(rows.site), int)
    rank[np.lexsort([rng.random(len(rank)), rows.site])] = ranges(sizes)[1]
    left = rows[rank < np.maximum(np.rint(kept * sizes), 1)[rows.site]]
    factor = kept * np.bincount(rows.site, rows.mass) / np.bincount(left.site, left.mass)
    return Rows(left.site, left.unit, left.mass * factor[left.site])


def _divided(rows: Rows, chosen: Array) -> Rows:
    """With each chosen row in several equal parts, if there are few."""
    parts = np.where(chosen, np.clip(ENOUGH_POINTS // max(chosen.sum(), 1), 1, MOST_PARTS), 1)
    return Rows(rows.site, rows.unit, rows.mass / parts)[ranges(parts)[0]]
