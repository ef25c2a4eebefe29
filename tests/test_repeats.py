"""Repeated, rounded and dependent rows: what the recording explains, and what is evidence."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import signal, stats
from scipy.spatial.transform import Rotation
from zoo import CASES, street_grid

import orbweb as ow
from orbweb.data.events import Events
from orbweb.data.order import is_dependent
from orbweb.data.partitions import Chunks
from orbweb.data.source import Needs, source_for

CONTINUOUS = [case for case in CASES if case.name not in ("graph", "cloud", "operator")]
LINE = ow.Euclidean(1)
CLOCK = ow.Circle(24)
HOURS = np.arange(0, 24, 1 / 120)
TOWN = ow.Network(street_grid(12))
TUNED = [ow.Auto(), ow.Bayes(), ow.Lepski(), ow.Needlet()]


@pytest.fixture(params=["memory", "stream"])
def fit(request, monkeypatch):
    """`estimate`, by each route."""
    if request.param == "memory":
        return ow.estimate

    def streamed(space, points, method=ow.Auto(), **columns):  # noqa: B008
        events = Events.checked(space, points, **columns)
        monkeypatch.setattr("orbweb.data.reductions.PILOT", len(events) // 2)
        monkeypatch.setattr("orbweb.data.partitions.ROWS", len(events) // 3)
        density = ow.estimate(space, Chunks.of(events), method)
        assert "binned" in repr(density)
        return density

    return streamed


def source_of(space, points, **columns):
    return source_for(space, Events.checked(space, points, **columns), Needs(), 0)


def sample_of(space, points, **columns):
    return source_of(space, points, **columns).tuning[0]


@cache
def crashes(n=400):
    return ow.estimate(TOWN, [(300, 300), (800, 600)], ow.Heat(250)).sample(n).xy


def at_junctions(xy):
    return 100 * np.rint(xy / 100)


def events_per_piece(density):
    frame = density.to_frame(10)
    return (frame["intensity"] * frame["size"]).to_numpy(), frame


def peaks(values):
    return ((values > np.roll(values, 1)) & (values >= np.roll(values, -1)) & (values > 0.1 * values.max())).sum()


def rush_hours(n, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(n) < 0.4, rng.normal(8, 1.5, n), rng.normal(17, 2, n)) % 24


def heaped(hours):
    step = np.random.default_rng(1).choice([1, 5, 10, 15, 30, 60], len(hours), p=[0.15, 0.3, 0.1, 0.15, 0.15, 0.15])
    return np.rint(hours * 60 / step) * step / 60 % 24


def wander(n, memory, seed=0):
    """A track in the plane, standard normal at each moment, whose correlation falls by e in `memory` steps."""
    keep = np.exp(-1 / memory)
    steps = np.random.default_rng(seed).normal(size=(n, 2))
    steps[1:] *= np.sqrt(1 - keep**2)
    return signal.lfilter([1], [1, -keep], steps, axis=0)


# On a product, each marginal finds its own excess.
@pytest.mark.parametrize("case", [case for case in CONTINUOUS if not case.space.factors], ids=repr)
def test_a_dozen_at_one_site_are_an_excess_on_every_space(case):
    events = case.events()
    sample = sample_of(case.space, events, counts=np.append(13, np.ones(149)))
    assert sample.excess.shares == pytest.approx([12 / 162])
    assert case.space.between(sample.excess.points, case.space.check(events[:1])) < sample.excess.scale
    assert sample.effective > 140
    assert sample_of(case.space, events, counts=np.append(5, np.ones(149))).excess is None
    assert sample_of(case.space, events, weights=np.append(40, np.ones(149))).excess is None


@pytest.mark.parametrize("method", TUNED, ids=lambda method: type(method).__name__)
@pytest.mark.parametrize("record", [np.asarray, at_junctions], ids=["exact", "geocoded"])
def test_a_black_spot_ranks_first_and_leaves_the_rest(method, record):
    events = record(crashes())
    before, _ = events_per_piece(ow.estimate(TOWN, events, method))
    density = ow.estimate(TOWN, np.vstack([events, np.tile([900, 200], (40, 1))]), method)
    after, frame = events_per_piece(density)
    near = frame.distance(shapely.Point(900, 200)).to_numpy() < 15
    assert near[after.argmax()]
    assert (after - before)[near].sum() == pytest.approx(40, abs=4)
    assert np.abs(after - before)[~near].sum() / 2 < 0.1 * len(events)
    assert "1 site has far more events" in repr(density)


def test_a_tuned_heat_keeps_one_bandwidth_for_all_the_events(fit):
    events = np.vstack([crashes(2000), np.tile([900, 200], (200, 1))])
    density = fit(TOWN, events, ow.Heat())
    assert density.bandwidth == pytest.approx(fit(TOWN, crashes(2000), ow.Heat()).bandwidth, rel=0.3)
    fixed = ow.estimate(TOWN, events, ow.Heat(density.bandwidth))
    assert density.pdf(events) == pytest.approx(fixed.pdf(events), rel=0.02)


def test_three_at_one_site_make_no_spike():
    density = ow.estimate(TOWN, np.vstack([crashes(), np.tile([950, 0], (3, 1))]))
    masses, frame = events_per_piece(density)
    assert masses[frame.distance(shapely.Point(950, 0)) < 6].sum() < 0.5


def test_an_excess_has_the_interval_of_its_count():
    density = ow.estimate(TOWN, np.vstack([crashes(), np.tile([950, 0], (41, 1))]))
    bounds = np.ravel(density.interval([(950, 0)])) / density.pdf([(950, 0)])
    assert bounds == pytest.approx(stats.chi2.ppf([0.025, 0.975], [80, 82]) / 80, rel=0.02)


@pytest.mark.parametrize("space", [TOWN, ow.Euclidean(2)], ids=["streets", "plane"])
def test_a_centimetre_changes_nothing(space):
    rng = np.random.default_rng(0)
    events = np.repeat(crashes()[:200], np.append(40, rng.geometric(0.7, 199)), axis=0)
    moved = events + rng.uniform(-0.007, 0.007, events.shape)
    places = TOWN.uniform(300).xy
    expected = ow.estimate(space, events, ow.Heat()).pdf(places)
    assert ow.estimate(space, moved, ow.Heat()).pdf(places) == pytest.approx(expected, abs=0.03 * expected.max())
    assert sample_of(space, moved).excess.counts == pytest.approx([39], abs=1)


@pytest.mark.parametrize("digits", [1, 12], ids=["rounded", "exact"])
@pytest.mark.parametrize("dry", [0.7, 0.92])
def test_dry_days_keep_their_share(fit, digits, dry):
    rng = np.random.default_rng(0)
    rain = np.round(rng.gamma(1.5, 6, 3000), digits) * (rng.random(3000) > dry)
    draws = fit(ow.Box([(0, np.inf)]), rain).sample(20_000)
    assert np.mean(draws < 0.1) == pytest.approx(np.mean(rain == 0), abs=0.015)
    assert np.median(draws[draws > 0.1]) == pytest.approx(np.median(rain[rain > 0]), rel=0.15)


@pytest.mark.parametrize("values", [[0, 1], [0, 1.3, 7.7]])
def test_a_column_of_a_few_values_keeps_each_share(values):
    column = np.random.default_rng(0).choice(values, 1000)
    draws = ow.estimate(LINE, column).sample(20_000)
    for value in values:
        assert np.mean(np.abs(draws - value) < 0.01) == pytest.approx(np.mean(column == value), abs=0.015)


def test_an_excess_on_a_slope_of_a_lattice():
    cells = np.vstack([np.rint(np.random.default_rng(0).normal(0, 1.5, (5000, 2))), np.tile([-4, 3], (40, 1))])
    assert sample_of(ow.Euclidean(2), cells).excess.points.tolist() == [[-4, 3]]


@pytest.mark.parametrize("sigma", [0.5, 1, 3])
def test_the_top_of_a_rounded_mode_is_no_excess(sigma):
    assert sample_of(LINE, np.rint(np.random.default_rng(0).normal(0.1, sigma, 50_000))).excess is None


def test_geocoding_neither_blurs_nor_beads(fit):
    truth, _ = events_per_piece(ow.estimate(TOWN, [(300, 300), (800, 600)], ow.Heat(250)))
    exact = ow.estimate(TOWN, crashes(5000), ow.Heat())
    snapped = fit(TOWN, at_junctions(crashes(5000)), ow.Heat())
    assert snapped.bandwidth < 1.3 * exact.bandwidth
    assert np.abs(events_per_piece(snapped)[0] / 5000 - truth / 2).sum() / 2 < 0.07
    assert "shared sites" in repr(snapped) and "excess" not in repr(snapped)


def jittered(centres, move, extra=0):
    """Events that grow denser to the east, moved to the nearest centre and then apart."""
    rng = np.random.default_rng(0)
    exact = np.column_stack([rng.beta(2, 1, 3000), rng.random(3000)])
    site = np.append(np.linalg.norm(exact[:, None] - centres, axis=2).argmin(axis=1), np.zeros(extra, int))
    return centres[site] + move(rng, pd.Series(site).groupby(site).cumcount().to_numpy())


MOVES = {
    "at random": lambda rng, rank: rng.uniform(-1e-3, 1e-3, (len(rank), 2)),
    "by steps": lambda rng, rank: np.outer(rank, [2e-4, 0]),
}
GRID = (np.indices((12, 12)).reshape(2, -1).T + 0.5) / 12
SQUARE = ow.Box([(0, 1), (0, 1)])


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_jittered_grid_stands_for_its_cells(fit, move):
    density = fit(SQUARE, jittered(GRID, move))
    places = SQUARE.uniform(2000)
    assert np.abs(density.pdf(places) - 2 * places[:, 0]).mean() < 0.15  # about 1 as recorded


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_hotspot_on_a_jittered_grid_has_all_its_events(move):
    events = jittered(GRID, move, extra=100)
    top = ow.estimate(SQUARE, events, ow.Heat(0.1)).hotspots(simulations=99, radius=0.03).iloc[0]
    assert top.observed == (events < 1 / 12).all(axis=1).sum()
    assert top.expected == pytest.approx(len(events) / 144, rel=0.1)


def test_tight_clusters_are_left_alone_unless_they_look_like_a_recording():
    villages = jittered(np.random.default_rng(1).random((144, 2)) * 0.9 + 0.05, MOVES["at random"])
    equal_peaks = np.repeat(GRID, 20, axis=0) + np.random.default_rng(1).normal(0, 5e-4, (2880, 2))
    for events in (villages, equal_peaks):
        assert source_of(SQUARE, events).reading.rule.geocoding is None


def test_districts_are_spread_back_over_their_cells():
    rng = np.random.default_rng(0)
    centres = rng.random((60, 2))
    exact = rng.random((30_000, 2))
    events = centres[np.linalg.norm(exact[:, None] - centres, axis=2).argmin(axis=1)]
    sample = sample_of(ow.Box([(0, 1), (0, 1)]), events)
    shares = np.histogram2d(*sample.points.T, 8, [(0, 1), (0, 1)], weights=sample.whole.weights[:, 0])[0]
    assert sample.excess is None and sample.effective == pytest.approx(30_000)
    assert (64 * shares).std() < 0.2  # 1.1 as recorded


@pytest.mark.parametrize("n", [700, 30_000])
@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat()], ids=["Auto", "Heat"])
def test_heaped_times_show_two_rush_hours(fit, n, method):
    density = fit(CLOCK, heaped(rush_hours(n)), method)
    truth = 0.4 * stats.norm.pdf(HOURS, 8, 1.5) + 0.6 * stats.norm.pdf(HOURS, 17, 2)
    assert np.abs(density.pdf(HOURS) - truth).sum() / 120 < 4.5 / np.sqrt(n) + 0.02
    assert peaks(density.pdf(HOURS)) == 2


def test_some_rounded_values_among_exact_ones():
    rng = np.random.default_rng(0)
    values = rng.normal(50, 8, 4000)
    values[:1500] = np.rint(values[:1500])
    density = ow.estimate(LINE, values, ow.Heat())
    assert density.bandwidth > 0.8 and "excess" not in repr(density)


def test_a_spike_among_heaps_is_still_an_excess():
    sample = sample_of(CLOCK, np.append(heaped(rush_hours(20_000)), np.zeros(500)))
    assert sample.excess.points.ravel() == pytest.approx([0])
    assert sample.excess.counts == pytest.approx([500], rel=0.05)


def test_rounding_and_groups_both_apply(fit):
    rng = np.random.default_rng(0)
    day = np.arange(4800) // 24
    degrees = rng.normal(180, 40, 200)[day] + rng.normal(0, 15, 4800)
    exact = fit(ow.Circle(360), degrees % 360, ow.Heat(), groups=day)
    density = fit(ow.Circle(360), np.rint(degrees) % 360, ow.Heat(), groups=day)
    assert density.bandwidth == pytest.approx(exact.bandwidth, rel=0.5)
    assert "rounded to 1" in repr(density)


def test_groups_widen_intervals():
    group = np.repeat(np.arange(60), 16)
    hours = rush_hours(60)[group] + np.random.default_rng(0).normal(0, 0.04, 960)
    apart = np.ptp(ow.estimate(CLOCK, hours, ow.Heat(1.5)).interval(HOURS), axis=0)
    together = np.ptp(ow.estimate(CLOCK, hours, ow.Heat(1.5), groups=group).interval(HOURS), axis=0)
    assert together.mean() / apart.mean() == pytest.approx(4, rel=0.25)


def test_labels_and_row_order_change_nothing():
    rng = np.random.default_rng(0)
    group = rng.integers(40, size=600)
    hours = np.round(rush_hours(40)[group] + rng.normal(0, 0.3, 600), 1) % 24
    expected = ow.estimate(CLOCK, hours, groups=group).pdf(HOURS)
    rows = rng.permutation(600)
    for labels in (group * 1.0, np.char.add("day ", (99 - group).astype(str)), pd.Categorical(group + 7)):
        assert ow.estimate(CLOCK, hours[rows], groups=labels[rows]).pdf(HOURS) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_two_grains_alike_put_no_spike_on_every_grain(seed):
    space = ow.SO3("622")
    grain = np.repeat(np.arange(40), 10)
    means = space.uniform(38, seed)[np.arange(40) % 38]
    pixels = means[grain] * Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.002, (400, 3)))
    assert ow.estimate(space, pixels, groups=grain, seed=seed).pdf(means).mean() * space.volume < 3


def test_any_two_groups_of_a_stream_are_kept_apart(monkeypatch):
    monkeypatch.setattr("orbweb.data.reductions.PILOT", 50)
    hours = rush_hours(100)
    for label in range(1, 60):
        events = Events.checked(CLOCK, hours, groups=np.tile([0, label], 50))
        assert source_for(CLOCK, Chunks.of(events), Needs(), 0).tuning[0].units == 2


def test_rows_that_were_copied_are_no_evidence():
    hours = rush_hours(1000)
    assert "every row is there 12 times" in repr(ow.estimate(CLOCK, np.tile(hours, 12), ow.Heat()))
    for copied in (
        np.tile(hours, 12)[:-5],
        np.random.default_rng(0).choice(hours, 5000),
        np.append(hours, hours[:800]),
    ):
        density = ow.estimate(CLOCK, copied, ow.Heat())
        assert density.bandwidth > 0.2 and "excess" not in repr(density)


def with_a_scrap(kind):
    """A space, a concentration of events, and one point on a tiny island."""
    rng = np.random.default_rng(0)
    if kind == "streets":
        return ow.Network([*street_grid(12), shapely.LineString([(48, 50), (52, 50)])]), crashes(), [(50, 50)]
    if kind == "region":
        land = shapely.MultiPolygon([shapely.box(0, 0, 10, 10), shapely.box(11, 5, 11.1, 5.1)])
        return ow.Region(land), rng.normal(5, 1.5, (100, 2)).clip(0, 10), [(11.05, 5.05)]
    graph = nx.path_graph(1000)
    graph.add_node(1000)
    return ow.Graph.from_networkx(graph), rng.normal(500, 100, 100).astype(int), [1000]


@pytest.mark.parametrize("kind", ["streets", "region", "graph"])
def test_a_scrap_cannot_outrank_a_concentration(fit, kind):
    space, events, scrap = with_a_scrap(kind)
    both = np.concatenate([events, scrap])
    tuned = fit(space, both, ow.Heat())
    assert 0 < tuned.pdf(scrap)[0] < np.median(tuned.pdf(events))
    fixed = ow.estimate(space, both, ow.Heat(tuned.bandwidth))
    assert fixed.pdf(scrap)[0] == pytest.approx(1 / len(both) / space.islands(space.check(scrap))[1].min(), rel=0.01)


def test_many_events_on_a_scrap_are_evidence():
    space, events, scrap = with_a_scrap("streets")
    density = ow.estimate(space, np.concatenate([events, scrap * 30]))
    assert 4 * density.intensity(scrap)[0] == pytest.approx(30, rel=0.1)


def test_simulated_events_are_recorded_as_the_data_were():
    rng = np.random.default_rng(0)
    rule = source_of(TOWN, np.vstack([at_junctions(crashes()[:280]), crashes()[280:]])).rule
    xy = TOWN.export(rule.record(TOWN, TOWN.check(TOWN.uniform(4000)), rng)).xy
    assert np.isclose(xy, at_junctions(xy)).all(axis=1).mean() == pytest.approx(0.7, abs=0.05)

    given = heaped(rush_hours(20_000))
    recorded = source_of(CLOCK, given).rule.record(CLOCK, CLOCK.check(CLOCK.uniform(20_000)), rng)
    minutes = [np.bincount(np.rint(60 * x.ravel()).astype(int) % 60) / 20_000 for x in (given, recorded)]
    assert minutes[1] == pytest.approx(minutes[0], abs=0.015)


def test_a_saved_stream_keeps_its_excess(fit, tmp_path):
    rng = np.random.default_rng(0)
    density = fit(LINE, np.append(rng.normal(size=500), np.ones(100)), order=rng.permutation(600))
    density.save(tmp_path / "model")
    places = [0.0, 1.0]
    assert np.ravel(ow.load(tmp_path / "model").interval(places)) == pytest.approx(np.ravel(density.interval(places)))


def test_the_table_of_a_stream_counts_the_excess_where_it_is(fit):
    table = fit(LINE, np.append(np.random.default_rng(0).normal(size=500), np.full(100, 3.3))).to_frame(0.1)
    assert table.observed[table.x > 3].sum() == pytest.approx(100, abs=3)


@pytest.mark.parametrize("memory", [3, 30])
def test_blocks_last_a_few_correlation_times(memory):
    sample = sample_of(ow.Euclidean(2), wander(20_000, memory), order=np.arange(20_000))
    assert 2 * memory < 20_000 / sample.units < 6 * memory


def test_a_home_range_holds_the_track_to_come(fit):
    future = np.random.default_rng(9).normal(size=(2000, 2))
    hours = pd.date_range("2024-03-20", periods=2000, freq="h", tz="Europe/Paris")
    ranges = [fit(ow.Euclidean(2), wander(2000, 60, seed), order=hours) for seed in range(3)]
    assert np.mean([np.mean(density.pdf(future) >= density.hdr(0.95)) for density in ranges]) > 0.88
    assert "days count as independent" in repr(ranges[0])


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_dependence_is_found_on_every_space_and_not_invented(case):
    events = Events.checked(case.space, case.events())
    assert not is_dependent(case.space, events, np.arange(150))
    assert not is_dependent(case.space, events, np.arange(150) // 30)
    assert is_dependent(case.space, events[np.arange(600) // 4], np.arange(600))


def test_independent_rows_give_the_same_with_an_order():
    hours = np.round(rush_hours(500))
    ordered = ow.estimate(CLOCK, hours, order=np.arange(500) // 7)
    assert np.array_equal(ordered.pdf(HOURS), ow.estimate(CLOCK, hours).pdf(HOURS))
    assert "do not depend" in repr(ordered)


def test_a_short_track_gives_a_range_that_is_neither_its_path_nor_its_window():
    future = np.random.default_rng(9).normal(size=(2000, 2))
    shares, areas = [], []
    for seed in range(6):
        density = ow.estimate(ow.Euclidean(2), wander(1700, 150, seed), order=np.arange(1700))
        frame = density.to_frame()
        shares.append(np.mean(density.pdf(future) >= density.hdr(0.95)))
        areas.append(frame["size"][frame["density"] >= density.hdr(0.95)].sum())
    assert np.mean(shares) > 0.88
    assert np.mean(areas) < 1.8 * np.pi * stats.chi2.ppf(0.95, 2)


def test_each_animal_is_its_own_track():
    tracks = np.vstack([wander(3000, 10, seed) + 20 * seed for seed in range(3)])
    rows = np.random.default_rng(0).permutation(9000)
    animal, hour = np.divmod(rows, 3000)
    sample = sample_of(ow.Euclidean(2), tracks[rows], groups=animal, order=hour)
    assert 20 < 9000 / sample.units < 60
    for column in sample.table.T.toarray():
        assert np.ptp(sample.points[column > 0, 0]) < 10


def test_every_spelling_of_an_order_gives_the_same_blocks():
    track = wander(600, 8)
    times = pd.date_range("2024-01-01", periods=600, freq="h")
    spellings = [np.arange(600), times, times.astype(str), list(times.to_pydatetime()), times - times[0]]
    tables = [sample_of(ow.Euclidean(2), track, order=order).table.toarray() for order in spellings]
    assert all(np.array_equal(table, tables[0]) for table in tables)
    for order, message in [([1, 2], "2 values"), ([np.nan] * 600, "missing"), (["3/4/24"] * 600, "such as 2024")]:
        with pytest.raises(ValueError, match=message):
            ow.estimate(ow.Euclidean(2), track, order=order)


def test_a_dense_peak_on_a_street_is_no_set_of_repeated_sites():
    rng = np.random.default_rng(0)
    street = ow.Network.from_edges([(0, 0), (1000, 0)], [(0, 1)])
    finest = street.scales()[0]
    along = np.append(rng.uniform(0, 1000, 60), rng.normal(400, 5 * finest, 150))
    sample = ow.estimate(street, np.column_stack([along, 0 * along]), ow.Heat()).source.tuning[0]
    assert sample.excess is None and sample.effective > 190
