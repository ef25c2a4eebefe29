"""The test of a density against an even risk. The events are cases, among controls drawn from the baseline."""

from functools import partial
from operator import add
from typing import TYPE_CHECKING

import numpy as np

from orbweb import progress
from orbweb.answers.hotspots.baseline import Baseline
from orbweb.answers.hotspots.kinds import baseline_for, neighbourhoods, recording_for
from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.recording import Recording
from orbweb.answers.hotspots.search import check_test, search
from orbweb.answers.hotspots.table import peaks, table
from orbweb.answers.hotspots.units import Units
from orbweb.answers.result import Result
from orbweb.arrays import Array, Random
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.repeats import Rule
from orbweb.data.source import Source

if TYPE_CHECKING:
    from pandas import DataFrame

CONTROLS = 100  # for each event, so the test has 99% of the information that the exact baseline would give
FEWEST_CONTROLS = 10_000  # so that a small sample's windows still have fine steps
MOST_CONTROLS = {2: 1_000_000, 5: 100_000, np.inf: 10_000}  # up to each dimension; trees slow down as it grows
LEAST_CONTROLS = 5  # for each event; if there are more events than that allows, a random part is tested
RECORDED = 300_000  # draws that measure what a junction or a lattice's point collects


def hotspots(result: Result, source: Source, level: float, radius: float | None, simulations: int) -> "DataFrame":
    check_test(level, simulations)
    space = result.domain
    rng = np.random.default_rng(source.seed)
    own = space.dim if space.coordinates else 0  # a graph needs no tree
    most = next(count for dim, count in MOST_CONTROLS.items() if own <= dim)
    units, rule = _units(space, source, most // LEAST_CONTROLS, rng)
    baseline = baseline_for(result.measure, units.points)
    progress.report("laying out the places to search")
    count = int(np.clip(CONTROLS * len(units.points), FEWEST_CONTROLS, most))
    recording = recording_for(space, rule, units.points)
    pool = np.vstack([recording.settle(units.points, rng), recording.record(baseline.draw(count, rng), rng)])
    hoods = neighbourhoods(space, pool, np.ones(len(pool)), radius)
    site = hoods.site[: len(units.points)]
    values = np.bincount(site, units.weights, len(hoods.slots))
    dependence = source.reading.dependence if source.reading else None
    if dependence is not None and dependence.length < np.inf:
        marks = units.spells()
    else:
        marks = units.marks((np.cumsum(hoods.slots) - hoods.slots)[site] / len(pool))
    found = search(hoods, values, marks, level, simulations, rng)
    progress.report("outlining the hotspots")
    places = hoods.places(found.windows, values > 0)
    observed, weight = _observed(source, recording, hoods, places).T
    shares = _shares(baseline, recording, hoods, places, max(RECORDED, count), rng)
    columns = {"observed": np.rint(observed).astype(np.int64), "expected": source.count * shares}
    ratio = weight / (source.total * shares)
    if source.total != source.count or not np.allclose(observed, weight):
        columns |= {"weight": weight, "expected_weight": source.total * shares}
    columns |= {"ratio": ratio, "size": np.array([place.size for place in places]), "p_value": found.p_values}
    return table(result, hoods, places, peaks(space, hoods, found.windows, values), columns)


def _units(space: Space, source: Source, most: int, rng: Random) -> tuple[Units, Rule]:
    if (reading := source.reading) is not None:
        return Units.of(reading.events, reading.rule.copies, most, rng), reading.rule
    if source.kept is None:
        raise ValueError(
            "this model was fitted to a stream at a fixed bandwidth, and was saved without its events. "
            "Ask for hotspots before saving it, or fit it with Auto"
        )
    return Units.binned(space, source.tuning[0], source.count, most, rng), Rule()


def _observed(source: Source, recording: Recording, hoods: Neighbourhoods, places: list[Place]) -> Array:
    """The number and the weight of all the events in each place. A saved stream has only its bins."""
    if not places:
        return np.zeros((0, 2))
    if source.partitions is not None:
        totals = source.partitions.reduce(partial(_totals, recording, hoods, places), add)
        assert totals is not None
        return totals
    bins = source.tuning[0].with_excess
    shares = np.array([bins.weights[rows].sum() for rows in hoods.members(places, bins.points)])
    return np.outer(shares, [source.count, source.total])


def _totals(recording: Recording, hoods: Neighbourhoods, places: list[Place], events: Events, index: int) -> Array:
    amounts = np.column_stack([events.each(events.counts), events.mass])
    points = recording.settle(events.points, np.random.default_rng(index))  # where the test saw them
    return np.array([amounts[rows].sum(axis=0) for rows in hoods.members(places, points)])


def _shares(
    baseline: Baseline, recording: Recording, hoods: Neighbourhoods, places: list[Place], draws: int, rng: Random
) -> Array:
    """The share of the events that an even risk would have recorded in each place."""
    shares = np.array([place.size * (place.shares @ baseline.density(place.probes)) for place in places])
    if not places or not recording.moves:
        return np.maximum(shares, 1e-300)
    exact = baseline.draw(draws, rng)
    recorded = recording.record(exact, rng)
    unmoved = (exact == recorded).all(axis=1).mean()
    for row, (before, after) in enumerate(zip(*(hoods.members(places, x) for x in (exact, recorded)), strict=True)):
        stayed = np.isin(after, before).sum()  # so only what the recording changes is left to chance
        shares[row] = shares[row] * (stayed + unmoved) / (len(before) + 1) + (len(after) - stayed) / len(exact)
    return np.where(shares > 0, shares, 0.5 / len(exact))
