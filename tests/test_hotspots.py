"""Hotspots: found where they were planted, not found where there are none, and open to a recount."""

import dask.array
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats
from zoo import CASES, LAKE, street_grid

import orbweb as ow
from orbweb import progress
from orbweb.answers.hotspots import neighbourhoods
from orbweb.answers.hotspots.evidence import Evidence
from orbweb.examples import town

SQUARE = shapely.box(0, 0, 1000, 1000)


def found(space, points, bandwidth=100, level=0.05, radius=None, **options):
    return ow.estimate(space, points, ow.Heat(bandwidth), **options).hotspots(level, radius, simulations=99)


def disc(rng, centre, radius, n):
    step = radius * np.sqrt(rng.random(n)) * np.exp(2j * np.pi * rng.random(n))
    return centre + np.column_stack([step.real, step.imag])


def recount(table, xy, slack=0.0):
    return [int(shapely.dwithin(shapely.points(xy), shape, slack).sum()) for shape in table.geometry]


def overlap(table, size):
    shapes = table.geometry.to_numpy()
    return size(shapes).sum() / size(shapely.union_all(shapes)) - 1


@pytest.fixture(scope="module")
def streets():
    """Eleven avenues from south to north, and eleven streets."""
    lines = geopandas.GeoDataFrame(geometry=street_grid(11), crs=32632).translate(5e5, 5e6).to_frame("geometry")
    west, south, east, _ = (lines.bounds - [5e5, 5e6, 5e5, 5e6]).to_numpy().T // 100
    lines["name"] = [
        f"Avenue {x:.0f}" if x == e else f"Street {y:.0f}" for x, y, e in zip(west, south, east, strict=True)
    ]
    lines["lanes"] = np.where(lines.name == "Street 3", 4, 2)
    return ow.Network(lines)


def crashes(streets, rng):
    """An even risk, a bad stretch of Street 3, and a bad junction."""
    corridor = np.column_stack([rng.uniform(150, 850, 45), np.full(45, 300)])
    junction = (700, 800) + rng.uniform(-12, 12, (16, 1)) * np.eye(2)[np.arange(16) % 2]
    return np.vstack([streets.uniform(200, seed=1).xy, np.vstack([corridor, junction]) + (5e5, 5e6)])


@pytest.mark.parametrize("case", [case for case in CASES if not case.space.factors], ids=repr)  # those have flares
def test_every_space_has_hotspots_and_a_table_with_none(case):
    space = case.space
    events = case.events(100)
    table = found(space, events, case.bandwidth)
    assert len(table) and table.p_value.is_monotonic_increasing and table.p_value.max() <= 0.05
    assert table.observed.dtype.kind == "i" and table.observed.sum() <= 100
    np.testing.assert_allclose(table.ratio, table.observed / table.expected)
    assert (table.ratio > 1).all()
    if np.isfinite(space.volume) and case.name != "earth":
        np.testing.assert_allclose(table.expected, 100 * table["size"] / space.volume)
        none = found(space, space.uniform(3), case.bandwidth, level=0.01)
        assert none.empty and list(none.columns) == list(table.columns)


def test_a_corridor_and_a_junction_are_named_and_can_be_recounted(streets, tmp_path):
    xy = crashes(streets, np.random.default_rng(0))
    table = found(streets, xy)
    assert table[["kind", "lanes"]].to_numpy().tolist() == [["corridor", 4], ["junction", 2]]
    assert table.name[0] == "Street 3" and set(table.name[1].split("; ")) == {"Avenue 7", "Street 8"}
    assert np.hypot(table.x[1] - 500_700, table.y[1] - 5_000_800) < 12
    assert table.observed.tolist() == recount(table, xy, 1e-6) and table.observed[0] >= 40 and table.observed[1] >= 14
    np.testing.assert_allclose(table["size"], table.length)
    table.to_file(tmp_path / "top.gpkg")
    assert geopandas.read_file(tmp_path / "top.gpkg").crs == streets.crs


def test_a_radius_caps_the_reach_and_places_do_not_overlap(streets):
    xy = crashes(streets, np.random.default_rng(0))
    table = found(streets, xy, radius=90)
    assert len(table) > 2 and abs(overlap(table, shapely.length)) < 1e-9
    assert (shapely.minimum_bounding_radius(table.geometry.to_numpy()) <= 90.01).all()
    assert table.observed.tolist() == recount(table, xy, 1e-6)


def test_streets_in_degrees_with_loops_and_scraps():
    lines = pd.concat(
        [town(5).geometry, geopandas.GeoSeries([shapely.Point(5e5, 4999800).buffer(40).exterior], crs=32632)]
    )
    network = ow.Network(lines.to_crs(4326))
    ring = network.locate(len(lines) - 1, np.linspace(-0.1, 0.1, 30) % 1)
    xy = np.vstack([network.uniform(60).xy, ring.xy])
    table = found(network, xy)
    assert table.crs == 4326 and table.is_valid.all() and {"lon", "lat"} <= set(table)
    assert table.observed[0] >= 28 and table.observed.tolist() == recount(table, xy, 1e-9)
    np.testing.assert_allclose(table["size"], table.to_crs(32632).length, rtol=1e-3)


def test_an_evenly_raised_district_is_one_place_within_the_region():
    rng = np.random.default_rng(0)
    region = ow.Region(LAKE)
    district = disc(rng, (6, 3), 1.5, 500)
    xy = np.vstack([region.uniform(400), district[shapely.contains_xy(LAKE, district)]])
    table = found(region, xy, 1)
    truth = LAKE.intersection(shapely.Point(6, 3).buffer(1.5))
    assert len(table) == 1 and table.geometry[0].symmetric_difference(truth).area < 0.3 * truth.area
    assert table.is_valid.all() and LAKE.buffer(1e-9).covers(table.geometry[0])
    assert table.observed.tolist() == recount(table, xy)
    np.testing.assert_allclose(table["size"], table.area)


@pytest.mark.parametrize("lon, lat", [(180, 10), (30, 88)])
def test_a_cap_on_the_date_line_or_over_a_pole(lon, lat):
    sphere = ow.Sphere()
    cluster = ow.estimate(sphere, ow.lonlat(lon=[lon], lat=[lat]), ow.Heat(0.08)).sample(50)
    x, y, z = (points := np.vstack([sphere.uniform(150), cluster])).T
    table = found(sphere, points, 0.2)
    assert len(table) == 1 and table.is_valid.all() and table.observed[0] > 40
    assert table.observed.tolist() == recount(table, np.degrees([np.arctan2(y, x), np.arcsin(z)]).T)
    equal_area = table.segmentize(1).to_crs("+proj=cea +R=6371000")
    assert equal_area.area[0] / 6371000**2 == pytest.approx(table["size"][0], rel=0.01)


def test_axes_are_not_split_at_the_horizon():
    axes = ow.Sphere(axial=True)
    table = found(axes, np.vstack([axes.uniform(100), ow.estimate(axes, [(1, 0, 0)], ow.Heat(0.08)).sample(60)]), 0.2)
    assert len(table) == 1 and table.observed[0] > 50


def test_a_circle_gives_the_centre_and_the_radius_across_midnight():
    clock = ow.Circle(24)
    hours = np.append(clock.uniform(100), np.random.default_rng(0).uniform(-1, 1, 80) % 24)
    (row,) = found(clock, hours, 1).itertuples()
    assert row.observed == (clock.distance([row.centre_x], hours) <= row.radius).sum() > 75
    assert row.size == pytest.approx(2 * row.radius, rel=1e-3) and min(row.x, 24 - row.x) < 1
    assert abs(row.start - 23) < 0.3 and abs(row.end - 1) < 0.3


@pytest.mark.parametrize("crs", [32633, 4326, 3857])
def test_on_earth_the_baseline_is_the_convex_hull(crs):
    rng = np.random.default_rng(0)
    even = rng.dirichlet([1, 1, 1], 300) @ [(0, 0), (4000, 0), (0, 3000)]
    xy = np.vstack([even, disc(rng, (1000, 900), 100, 30)]) + (5e5, 5e6)
    events = geopandas.GeoSeries.from_xy(*xy.T, crs=32633).to_crs(crs)
    table = found(ow.Earth(), events)
    assert len(table) == 1 and table.crs == crs and table.observed[0] == events.within(table.geometry[0]).sum() >= 27
    area = table.to_crs(32633).area[0]
    assert table["size"][0] == pytest.approx(area, rel=0.005)
    assert table.expected[0] == pytest.approx(330 * area / shapely.MultiPoint(xy).convex_hull.area, rel=0.005)
    assert found(ow.Euclidean(2), even).empty


def test_exposure_explains_a_crowded_tract_and_sets_what_is_expected():
    rng = np.random.default_rng(0)
    centre = shapely.box(400, 400, 600, 600)
    tracts = geopandas.GeoDataFrame({"name": ["town", "land"], "people": 5000}, geometry=[centre, SQUARE - centre])
    region = ow.Region(tracts)
    xy = tracts.sample_points(150, rng=rng).get_coordinates().to_numpy()
    assert found(region, xy).name[0].startswith("town") and found(region, xy, level=0.01, exposure="people").empty
    table = found(region, np.vstack([xy, disc(rng, (200, 800), 40, 20)]), exposure="people")
    assert table.name.tolist() == ["land"]
    assert table.expected[0] == pytest.approx(160 * table.area[0] / 960_000, rel=0.01)


def test_weights_counts_and_groups_carry_into_the_test():
    rng = np.random.default_rng(1)
    region = ow.Region(SQUARE)
    xy = 1000 * rng.random((400, 2))
    assert found(region, xy, weights=np.append(1000, np.ones(399))).empty
    severe = np.where(np.hypot(*(xy - 300).T) < 160, 10, 1)
    (row,) = found(region, xy, weights=severe).itertuples()
    inside = shapely.intersects_xy(row.geometry, xy)
    assert (row.observed, row.weight) == (inside.sum(), severe[inside].sum())
    assert row.ratio == pytest.approx(row.weight / severe.sum() / (row.size / 1e6))
    counts = np.append(12, np.ones(399, int))
    repeated = xy.repeat(counts, axis=0)
    pd.testing.assert_frame_equal(found(region, xy, counts=counts), found(region, repeated))
    assert found(region, repeated).observed.tolist() == [12]
    assert found(region, repeated, groups=np.arange(400).repeat(counts)).empty


def test_groups_that_are_spread_keep_their_evidence():
    rng = np.random.default_rng(0)
    xy = np.vstack([1000 * rng.random((300, 2)), disc(rng, (600, 300), 50, 30)])
    assert len(found(ow.Region(SQUARE), xy, groups=rng.integers(5, size=330))) == 1


def test_a_track_is_no_evidence_once_its_order_is_known():
    walk = 500 + np.cumsum(50 * np.random.default_rng(0).standard_normal((1000, 2)), axis=0)
    xy = 1000 - np.abs(walk % 2000 - 1000)
    assert len(found(ow.Region(SQUARE), xy)) and found(ow.Region(SQUARE), xy, order=np.arange(1000)).empty


def test_p_values_are_even_when_events_are_snapped_or_rounded():
    network = ow.Network(street_grid(9))
    region = ow.Region(SQUARE)
    lowest = []
    for seed in range(12):
        snapped = found(network, network.uniform(150, seed).xy.round(-2), level=0.99)
        rounded = found(region, region.uniform(100, seed).round(-2), level=0.99)
        lowest += [min(table.p_value, default=1) for table in (snapped, rounded)]
    assert stats.kstest(lowest, "uniform").pvalue > 0.01


def test_a_snapped_junction_expects_the_events_of_its_arms():
    network = ow.Network(street_grid(9))
    xy = np.vstack([network.uniform(300).xy.round(-2), np.full((40, 2), 400)])
    (row,) = found(network, xy).itertuples()
    assert row.observed == (xy == 400).all(axis=1).sum()
    assert row.expected == pytest.approx(340 * 200 / network.volume, rel=0.1)


def test_a_loaded_model_gives_the_same_table(streets, tmp_path):
    density = ow.estimate(streets, crashes(streets, np.random.default_rng(0)), ow.Heat(50))
    density.save(tmp_path / "model.orbweb")
    steps = []
    token = progress.listener.set(steps.append)
    pd.testing.assert_frame_equal(ow.load(tmp_path / "model.orbweb").hotspots(), density.hotspots())
    progress.listener.reset(token)
    assert any("960 of 999" in step for step in steps)


def test_a_stream_live_and_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("orbweb.answers.hotspots.even.MOST_CONTROLS", {np.inf: 50_000})
    rng = np.random.default_rng(0)
    x = rng.permutation(np.append(rng.random(240_000), rng.uniform(0.6, 0.65, 10_000)))
    density = ow.estimate(ow.Box([(0, 1)]), dask.array.from_array(x, 100_000), ow.Heat(0.01))
    density.save(tmp_path / "bare.orbweb")
    with pytest.raises(ValueError, match="saved without its events"):
        ow.load(tmp_path / "bare.orbweb").hotspots()
    density.interval([0.5])
    density.save(tmp_path / "binned.orbweb")
    for model, slack in ((density, 0), (ow.load(tmp_path / "binned.orbweb"), 0.01)):
        (row,) = model.hotspots(0.01, simulations=99).itertuples()
        assert abs(row.centre_x - 0.625) < 0.01 and abs(row.radius - 0.025) < 0.01
        assert row.observed == pytest.approx((np.abs(x - row.centre_x) <= row.radius).sum(), rel=slack)


@pytest.mark.parametrize("name", ["network", "graph", "region", "trigonal"])
def test_a_ball_holds_the_sites_within_its_reach(name):
    space = next(case.space for case in CASES if case.name == name)
    if name == "region":
        space = ow.Region(SQUARE)
    hoods = neighbourhoods(space, space.check(space.uniform(400)), np.ones(400), None)
    windows = hoods.windows
    balls = np.flatnonzero(windows.anchor < len(hoods.slots))
    for window in np.random.default_rng(0).choice(balls, 25):
        distance = space.between(hoods.points[[windows.anchor[window]]], hoods.points)[0]
        inside = np.isin(np.arange(len(distance)), windows.sites(window))
        assert distance[inside].max() <= distance[~inside].min()
        assert windows.totals(hoods.slots)[window] == hoods.slots[inside].sum()


def test_evidence_is_the_binomial_likelihood_ratio():
    held = np.array([10.0, 200.0, 3000.0])
    cases = np.array([5.0, 12.0, 60.0])
    exact = stats.binom.logpmf(cases, held, cases / held) - stats.binom.logpmf(cases, held, 0.01)
    evidence = Evidence(np.ones(10_000), 1e6)
    np.testing.assert_allclose(evidence.nats(cases, held), exact, rtol=0.005)
    np.testing.assert_allclose(evidence.weight(exact, held), cases, rtol=0.005)


@pytest.mark.parametrize(
    "options, message",
    [({"level": 5}, "level"), ({"radius": -1}, "radius"), ({"level": 0.001, "simulations": 99}, "simulations=999")],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ow.estimate(ow.Circle(24), [1, 2, 3], ow.Heat(1)).hotspots(**options)


def test_events_with_no_hull_are_refused():
    with pytest.raises(ValueError, match="convex hull"):
        found(ow.Euclidean(2), [(0, 0), (1, 1), (2, 2), (3, 3)], 1)


def test_a_bad_junction_is_not_lost_in_a_busy_district(streets):
    even = streets.uniform(3000).xy
    busy = even[np.abs(even - (500_300, 5_000_300)).sum(axis=1) < 280]
    xy = np.vstack([streets.uniform(100, seed=1).xy, busy, np.full((40, 2), (500_300, 5_000_300))])
    even = found(streets, xy[:-40])
    assert even.kind[0] == "district" and even.observed[0] > 0.8 * len(busy)
    table = found(streets, xy)
    assert (table.kind[0], table.x[0], table.y[0]) == ("junction", 500_300, 5_000_300)
    assert table.observed.tolist() == recount(table, xy, 1e-6) and abs(overlap(table, shapely.length)) < 1e-9


def test_a_ball_on_a_weighted_interval_has_its_ordinary_length():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 10, 200), rng.uniform(1, 2, 100))
    (row,) = found(ow.Interval(0, 10, alpha=1), x, 0.2).itertuples()
    assert row.size == pytest.approx(1, rel=0.2) and row.expected == pytest.approx(30 * row.size, rel=0.01)
