"""From a density on a product to its table of flares."""

from functools import partial
from operator import add
from typing import TYPE_CHECKING

import numpy as np

from orbweb import progress
from orbweb.answers.flares.scan import Flare, Scan, sparser
from orbweb.answers.hotspots.kinds import neighbourhoods
from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.recording import Recording
from orbweb.answers.hotspots.search import check_test, p_values
from orbweb.answers.hotspots.table import peaks, table
from orbweb.answers.hotspots.units import Units
from orbweb.answers.hotspots.windows import Windows
from orbweb.answers.result import Result
from orbweb.arrays import Array, Random, blocks, gathered
from orbweb.core.factors import Factors
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.excess import FEWEST
from orbweb.data.geocoding import FEWEST_SITES
from orbweb.data.paired import PairedRule
from orbweb.data.reading import Reading
from orbweb.data.source import Source
from orbweb.spaces.flat.base import Flat

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_EVENTS = 30_000  # of more, a random part is tested; the simulations then take about half a minute
MOST_FLARES = 1000
BEYOND_CHANCE = 3  # times as many shared places and moments as dealing the moments at random gives
BATCH = 50  # simulations between two looks at whether any flare can still reach the level


def flares(result: Result, source: Source, level: float, radius: float | None, simulations: int) -> "DataFrame":
    check_test(level, simulations)
    factors = result.domain.factors
    assert factors is not None
    space, line = factors.spaces
    if not isinstance(line, Flat) or line.dim != 1:
        raise ValueError(f"flares need a second factor that is a line, such as a Timeline or a Circle, not {line!r}")
    rng = np.random.default_rng(source.seed)
    if (reading := source.reading) is None:
        raise ValueError(
            "this model was fitted to a stream and saved without its events. Ask for hotspots before saving"
        )
    assert isinstance(reading.rule, PairedRule)
    points, moments = _sides(factors, _independent(reading, factors, rng))
    recording = Recording(space, reading.rule.rules[0])  # jitter may follow the rows' order, and so time
    points = recording.settle(points, rng)
    hoods = neighbourhoods(space, points, np.ones(len(points)), radius)
    windows = sparser(hoods.windows, hoods.slots)
    found: list[Flare] = []
    maxima = np.zeros(0)
    if len(windows):
        scan = Scan(windows, hoods.site, moments, line.chart.periodic)
        maxima = _maxima(scan, level, simulations, rng)
        found = _separate(scan, maxima, level, rng)
    progress.report("outlining the flares")
    held = [np.bincount(hoods.site, flare.holds(moments), len(hoods.slots)) for flare in found]
    places = [_place(hoods, windows, found[: rank + 1], held) for rank in range(len(found))]
    tops = [peaks(space, hoods, windows[np.array([flare.window])], own) for flare, own in zip(found, held, strict=True)]
    start, end = (
        line.export(np.array([getattr(flare, name) for flare in found])[:, None]) for name in ("start", "end")
    )
    columns = {"start": start, "end": end, **_counts(source, factors, recording, places, found)}
    columns["size"] = np.array([place.size for place in places])
    columns["p_value"] = p_values(np.minimum.accumulate([flare.score for flare in found]), maxima)
    return table(result, hoods, places, np.vstack([points[:0], *tops]), columns)


def _sides(factors: Factors[Space], points: Array) -> tuple[Array, Array]:
    """Places, and moments as numbers within one turn of a cycle."""
    places, moments = factors.split(points)
    line = factors.spaces[1]
    assert isinstance(line, Flat)
    return places, line.chart.to_axes(moments)[:, 0]


def _independent(reading: Reading, factors: Factors[Space], rng: Random) -> Array:
    """A point for each event, or one of each group, since only independent events may trade their moments."""
    units = Units.of(reading.events, reading.rule.copies, MOST_EVENTS, rng)
    if units.groups is None:
        return _incidents(factors, units.points, rng)
    order = rng.permutation(len(units.groups))
    return units.points[order[np.unique(units.groups[order], return_index=True)[1]]]


def _incidents(factors: Factors[Space], points: Array, rng: Random) -> Array:
    """If a few rows often share a place and a moment, far beyond chance, they are one incident, such as a crash."""
    places, moments = factors.split(points)
    first, incident = gathered(points)
    rows = np.bincount(incident)
    chance = np.bincount(gathered(np.hstack([places, rng.permutation(moments)]))[1])
    if (rows > 1).sum() < FEWEST_SITES + BEYOND_CHANCE * (chance > 1).sum():
        return points
    return points[(first[incident] == np.arange(len(points))) | (rows[incident] > FEWEST)]


def _maxima(scan: Scan, level: float, simulations: int, rng: Random) -> Array:
    """It stops as soon as too many samples have beaten the real one."""
    real = np.array([scan.strongest(np.arange(scan.count)).score])
    maxima = np.full(simulations, -np.inf)
    for rows in blocks(simulations, BATCH):
        if p_values(real, maxima)[0] > level:
            break
        progress.report(f"dealing the moments at random: {rows.start:,} of {simulations:,}")
        maxima[rows] = scan.simulated(rows.stop - rows.start, rng)
    return maxima


def _separate(scan: Scan, maxima: Array, level: float, rng: Random) -> list[Flare]:
    """Strongest first. Each flare's surplus is taken out, since it would make all other places and times look odd."""
    alive = np.ones(scan.count, bool)
    found: list[tuple[Flare, Array]] = []
    for _ in range(MOST_FLARES):
        flare = scan.strongest(np.flatnonzero(alive))
        if p_values(np.array([flare.score]), maxima)[0] > level:
            break
        inside = scan.inside(flare.window)
        if not any(flare.meets(other) and (inside & own).any() for other, own in found):
            found.append((flare, inside))
        during = flare.holds(scan.moments)
        neither, only_then, only_there, both = np.bincount((2 * inside + during)[alive], minlength=4).tolist()
        surplus = both - min(round(only_there * only_then / max(neither, 1)), both - 1)
        alive[rng.choice(np.flatnonzero(alive & inside & during), surplus, replace=False)] = False
    return [flare for flare, _ in found]


def _place(hoods: Neighbourhoods, windows: Windows, found: list[Flare], held: list[Array]) -> Place:
    """That of the last flare, clear of the stronger ones that go on at the same time."""
    rivals = [rank for rank, flare in enumerate(found) if flare.meets(found[-1])]
    kept = np.zeros(len(hoods.slots), bool)
    for rank in rivals:
        sites = windows.sites(found[rank].window)
        kept[sites] |= held[rank][sites] > 0
    return hoods.places(windows[np.array([found[rank].window for rank in rivals])], kept)[-1]


def _counts(
    source: Source, factors: Factors[Space], recording: Recording, places: list[Place], found: list[Flare]
) -> dict[str, Array]:
    """Of all the events. A flare expects its place's events times its period's share of them."""
    assert source.partitions is not None
    totals: Array | None = source.partitions.reduce(partial(_totals, factors, recording, places, found), add)
    assert totals is not None
    (observed, weight), there, then = totals.transpose(1, 2, 0)
    expected, expected_weight = there * then / np.array([[source.count], [source.total]])
    columns = {"observed": np.rint(observed).astype(np.int64), "expected": expected}
    if source.total != source.count or not np.allclose(observed, weight):
        columns |= {"weight": weight, "expected_weight": expected_weight}
    return columns | {"ratio": weight / np.maximum(expected_weight, 1e-300)}


def _totals(
    factors: Factors[Space], recording: Recording, places: list[Place], found: list[Flare], events: Events, index: int
) -> Array:
    """For each flare: the number and the weight of the events in it, in its place, and in its period."""
    points, moments = _sides(factors, events.points)
    points = recording.settle(points, np.random.default_rng(index))
    amounts = np.column_stack([events.each(events.counts), events.mass])
    totals = np.zeros((len(found), 3, 2))
    for own, flare, place in zip(totals, found, places, strict=True):
        there = place.holds(points)
        then = flare.holds(moments)
        own[:] = np.array([there & then, there, then]) @ amounts
    return totals
