"""Rates relative to an exposure, and the effects of covariates."""

import dask.array as da
import geopandas
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.linalg import expm
from scipy.special import ndtr
from zoo import CASES, ball, street_grid

import orbweb as ow

METHODS = [ow.Heat(), ow.LittlewoodPaley(), ow.Series(), ow.Lepski(), ow.Needlet(), ow.Bayes(), ow.Auto()]


def town(size=9):
    """Every third street is a main road, with ten times the traffic."""
    lines = geopandas.GeoDataFrame(geometry=street_grid(size), crs=32633).translate(5e5, 4e6).to_frame("geometry")
    middle = shapely.get_coordinates(lines.centroid) - (5e5, 4e6)
    main = (middle % 300 == 0).any(axis=1)
    return lines.assign(kind=np.where(main, "main", "minor"), AADT=np.where(main, 10_000.0, 1000.0))


def crashes(network, risk, n, seed=0):
    rng = np.random.default_rng(seed)
    return network.locate(rng.choice(len(risk), n, p=np.divide(risk, np.sum(risk))), rng.random(n))


def tracts():
    """Strips of unequal area and population."""
    edges = np.array([0, 0.2, 1, 3, 6, 10])
    return geopandas.GeoDataFrame(
        {"people": [900, 300, 2000, 50, 700]}, geometry=shapely.box(edges[:-1], 0, edges[1:], 4)
    )


def test_on_a_graph_the_rate_is_smoothed_events_over_smoothed_exposure():
    g = nx.grid_2d_graph(6, 5)
    rng = np.random.default_rng(0)
    people = rng.integers(0, 4, 30) * 100.0
    counts = rng.poisson(people / 50)
    kernel = expm(-0.5 * 1.5**2 * nx.laplacian_matrix(g).toarray())
    intensity = people * (kernel @ counts) / (kernel @ people)
    by_name = pd.Series(people, list(g)).sample(frac=1, random_state=0)
    density = ow.estimate(ow.Graph.from_networkx(g), list(g), ow.Heat(1.5), counts=counts, exposure=by_name)
    assert density.pdf(list(g)) == pytest.approx(intensity / intensity.sum(), abs=1e-6)
    rate = density.rate(list(g))
    assert np.array_equal(np.isnan(rate), people == 0)
    assert (rate * people)[people > 0] == pytest.approx(density.intensity(list(g))[people > 0])


def test_along_a_line_the_rate_has_its_closed_form():
    road = ow.Network(
        geopandas.GeoDataFrame(
            {"cars": [1, 5]}, geometry=shapely.linestrings([[(0, 0), (500, 0)], [(500, 0), (1000, 0)]])
        )
    )
    at, x = np.array([470.0, 490, 530]), np.linspace(400, 600, 40)
    density = ow.estimate(road, np.column_stack([at, 0 * at]), ow.Heat(20), exposure="CARS")
    exact = np.exp(-0.5 * ((x[:, None] - at) / 20) ** 2).sum(axis=1) / (1 + 4 * ndtr((x - 500) / 20))
    rate = density.rate(np.column_stack([x, 0 * x]))
    assert rate / rate.max() == pytest.approx(exact / exact.max(), abs=2e-4)


def test_a_bandwidth_far_below_the_space_keeps_that_form():
    lines = shapely.linestrings([[(0, 0), (5e7, 0)], [(5e7, 0), (1e8, 0)]])
    density = ow.estimate(ow.Network(lines), [(5e7 - 10, 0)], ow.Heat(20), exposure=[1, 5])
    x = np.linspace(-80, 80, 20)
    exact = np.exp(-0.5 * ((x + 10) / 20) ** 2) / (1 + 4 * ndtr(x / 20))
    rate = density.rate(np.column_stack([5e7 + x, 0 * x]))
    assert rate / rate.max() == pytest.approx(exact / exact.max(), abs=1e-3)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)
def test_every_method_finds_an_even_risk_under_uneven_traffic(method):
    streets = town()
    streets.loc[[3, 40], "AADT"] = 0, np.nan
    network = ow.Network(streets)
    traffic = streets.AADT.fillna(0)
    density = ow.estimate(network, crashes(network, traffic, 3000), method, exposure="AADT")
    table = density.to_frame()
    assert table.exposure.to_numpy() == pytest.approx(table.AADT.fillna(0).to_numpy())
    assert table.rate.isna().equals(table.exposure == 0) and (table.density[table.exposure == 0] == 0).all()
    relative = table.rate.dropna() * 100 * traffic.sum() / 3000
    assert relative.quantile([0.05, 0.95]).to_numpy() == pytest.approx(1, abs=0.3)
    assert density.pdf(network.uniform(50_000)).mean() * network.volume == pytest.approx(1, abs=0.02)
    assert "2 lines with none masked" in repr(density)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_on_every_space_a_density_can_be_the_exposure(case, tmp_path):
    space = case.space
    people = ow.estimate(space, case.events(), ow.Heat(case.bandwidth))
    places = case.events(seed=1)[:40]
    events = people.sample(1500, seed=2)
    cases = ow.estimate(space, events, ow.Heat(2 * case.bandwidth), exposure=people)
    assert np.median(cases.rate(places)) == pytest.approx(10, rel=0.1)
    assert cases.pdf(places) == pytest.approx(people.pdf(places), rel=0.3)
    plain = ow.estimate(space, events, cases.method)  # the exposure is exact, so it adds no doubt
    assert cases.interval(places) / cases.pdf(places) == pytest.approx(plain.interval(places) / plain.pdf(places), 0.02)
    assert cases.pdf(cases.sample(2000)).mean() == pytest.approx(people.pdf(people.sample(2000)).mean(), rel=0.1)
    cases.save(tmp_path / "model")
    assert ow.load(tmp_path / "model").rate(places) == pytest.approx(cases.rate(places))


def test_a_polygons_value_is_its_total_unless_it_is_said_to_be_a_level():
    county, rng = tracts(), np.random.default_rng(0)
    west, _, east, _ = county.bounds.to_numpy()[rng.choice(5, 4000, p=county.people / 3950)].T
    homes = np.column_stack([rng.uniform(west, east), rng.uniform(0, 4, 4000)])
    region, middles = ow.Region(county), county.centroid
    density = ow.estimate(region, homes, ow.Heat(1.5), exposure="people")
    assert density.rate(middles) == pytest.approx(4000 / 3950, rel=0.1) and "total for each polygon" in repr(density)
    table = density.to_frame()
    assert table.exposure @ table["size"] == pytest.approx(3950, rel=0.01)
    level = ow.estimate(region, homes, ow.Heat(1.5), exposure=county.people / county.area, exposure_is="level")
    assert level.rate(middles) == pytest.approx(density.rate(middles)) and "a level" in repr(level)


def test_a_telescope_sees_only_its_own_sky():
    sphere, rng = ow.Sphere(), np.random.default_rng(0)
    seen = lambda v: np.maximum(0.5 - v[:, 2], 0)
    rays = sphere.uniform(12_000)
    rays = rays[1.5 * rng.random(len(rays)) < seen(rays)]
    density = ow.estimate(sphere, rays, exposure=seen)
    places = sphere.uniform(2000, seed=1)
    assert (density.pdf(places)[seen(places) == 0] == 0).all() and (seen(density.sample(3000)) > 0).all()
    assert density.rate(places)[seen(places) > 0] == pytest.approx(12_000 / 1.5 / (4 * np.pi), rel=0.2)


def test_a_mesh_takes_a_value_for_each_vertex_or_face():
    vertices, faces = ball(2)
    mesh = ow.Mesh(vertices, faces)
    on_vertices = 1.5 + vertices[:, 2]
    rates = [
        ow.estimate(mesh, mesh.uniform(2000), ow.Heat(100), exposure=given).rate(vertices[:9])
        for given in (on_vertices, on_vertices[faces].mean(axis=1))
    ]
    assert rates[0] == pytest.approx(2000 / (1.5 * mesh.volume), rel=0.01) and rates[1] == pytest.approx(rates[0])


def test_events_with_no_exposure_are_named_or_counted():
    streets = town(4)
    streets.loc[5, "AADT"] = np.nan
    network = ow.Network(streets)
    events = network.locate([0, 5, 1, 5, 5, 2], [0.5, 0.5, 0.5, 0.4, 0, 0.5])  # the fifth is at a junction
    options = dict(exposure="AADT", counts=[0, 1, 1, 2, 1, 1])
    with pytest.raises(ow.RowsError, match="zero or missing at 2 of the events: rows 1, 3.*drop_unexposed") as error:
        ow.estimate(network, events, ow.Heat(50), **options)
    assert error.value.rows.tolist() == [1, 3]
    density = ow.estimate(network, events, ow.Heat(50), drop_unexposed=True, **options)
    assert density.total == 3 and "3 events with no exposure left out" in repr(density)
    assert (density.pdf(events) > 0).tolist() == [True, False, True, False, True, True]


def test_a_stream_is_screened_and_fitted_like_an_array():
    hours, awake = np.random.default_rng(0).uniform(0, 24, 250_000), lambda t: 1.0 * (t > 6)
    stream, options = da.from_array(hours, chunks=100_000), dict(exposure=awake, drop_unexposed=True)
    with pytest.raises(ow.RowsError, match="in partition"):
        ow.estimate(ow.Circle(24), stream, ow.Heat(1), exposure=awake)
    density = ow.estimate(ow.Circle(24), stream, ow.Heat(1), **options)
    assert density.total == (hours > 6).sum() and f"{(hours <= 6).sum():,} events with no" in repr(density)
    assert density.rate([6.1, 12, 23.9]) == pytest.approx(250_000 / 24, rel=0.03)


@pytest.mark.parametrize(
    "options, message",
    [
        (dict(exposure="lanes"), "no column 'lanes'. It has kind, AADT"),
        (dict(exposure="kind"), "must hold numbers: rows 0"),
        (dict(exposure=[1, 2, 3]), "3 values, but needs one for each line"),
        (dict(exposure=-np.ones(24)), "negative"),
        (dict(exposure=np.zeros(24)), "zero or missing everywhere"),
        (dict(exposure=lambda xy: -1), "never negative"),
        (dict(exposure="AADT", exposure_is="sum"), '"total" or "level"'),
        (dict(exposure=ow.estimate(ow.Circle(), [1], ow.Heat(1))), "a density on Circle"),
        (dict(drop_unexposed=True), "go with an exposure"),
        (dict(covariates=[1, 2]), "list of the space's columns"),
        (dict(covariates={"width": [np.nan] + [1] * 23}), "no width in: row 0"),
    ],
)
def test_a_bad_exposure_or_covariate_names_its_cause(options, message):
    network = ow.Network(town(4))
    with pytest.raises(ValueError, match=message):
        ow.estimate(network, network.uniform(5), ow.Heat(50), **options)


def test_effects_cover_the_truth_when_the_risk_also_varies_by_place():
    streets, rng = town(), np.random.default_rng(1)
    east = (streets.centroid.x - 5e5) / 800
    streets["slope"] = 4 * east + rng.normal(size=len(streets))  # it rises to the east, and so does the smooth part
    network = ow.Network(streets)
    risk = np.where(streets.kind == "main", 3, 1) * 1.2**streets.slope * np.exp(1.5 * east)
    found = [
        ow.estimate(network, crashes(network, risk, 800, seed), ow.Heat(200), covariates=["kind", "slope"]).effects
        for seed in range(20)
    ]
    for term, true in (("kind: main", 3), ("slope", 1.2)):
        ratio, low, high = np.log([effects.loc[term] for effects in found]).T
        assert np.mean((low < np.log(true)) & (np.log(true) < high)) >= 0.85
        assert (high - low).mean() / 3.92 == pytest.approx(ratio.std(ddof=1), rel=0.4)
    assert found[0].loc["kind: minor"].tolist() == [1, 1, 1]


def test_a_rare_class_shrinks_toward_no_effect():
    streets = town()
    streets.loc[[7, 50], "kind"] = "alley", "bridge"
    network = ow.Network(streets)
    events = crashes(network, ~streets.kind.isin(["alley", "bridge"]), 60).xy
    events = np.vstack([events, network.locate([7, 7], [0.3, 0.6]).xy])
    effects = ow.estimate(network, events, ow.Heat(200), covariates="kind").effects
    assert 1 < effects.ratio["kind: alley"] < 2.5  # where two events against 0.4 would say 5
    assert 0.5 < effects.ratio["kind: bridge"] < 1  # where none would say 0
    assert (effects.low <= 1).all() and (effects.high >= 1).all()


def test_junctions_get_their_share_whichever_arm_an_event_is_snapped_to(tmp_path):
    streets, rng = town(), np.random.default_rng(0)
    network = ow.Network(streets)
    along = crashes(network, np.where(streets.kind == "main", 4, 1), 1200).xy
    corners = np.round(along[:700], -2)
    tables = []
    for shift in ((0.01, 0), (0, -0.01)):
        events = np.vstack([corners + shift, along[700:]])
        density = ow.estimate(network, events, covariates=["kind", "junction"], seed=int(rng.integers(9)))
        tables.append(density.effects)
    assert tables[0].ratio.to_numpy() == pytest.approx(tables[1].ratio.to_numpy(), rel=0.03)
    assert tables[0].ratio["kind: main"] == pytest.approx(4, rel=0.2)
    at_corner = lambda xy: np.abs(xy - np.round(xy, -2)).max(axis=1) <= 10
    assert at_corner(density.sample(5000).xy).mean() == pytest.approx(at_corner(events).mean(), abs=0.04)
    density.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.effects, density.effects)
    assert loaded.pdf(events) == pytest.approx(density.pdf(events))


def test_a_function_can_be_a_covariate_but_cannot_be_saved(tmp_path):
    stripes = lambda xy: np.sin(40 * xy[:, 0])
    box = ow.Box([(0, 1), (0, 1)])
    truth = ow.Density.from_function(box, lambda xy: 2 ** stripes(xy) * (1 + xy[:, 1]))
    density = ow.estimate(box, truth.sample(3000), ow.Heat(0.2), covariates={"stripes": stripes})
    assert density.effects.ratio["stripes"] == pytest.approx(2, rel=0.06)
    places = box.uniform(200)
    assert density.pdf(places) == pytest.approx(truth.pdf(places), rel=0.2)
    with pytest.raises(ValueError, match="is a function"):
        density.save(tmp_path / "model")


def test_a_covariate_that_is_zero_outside_a_few_towns():
    earth = ow.Earth()
    towns = ow.estimate(earth, earth.uniform(12, 4), ow.Heat(8e4))
    events = ow.estimate(earth, earth.uniform(12, 4), ow.Heat(3e4)).sample(100)
    density = ow.estimate(earth, events, covariates={"people": lambda places: 1e12 * towns.pdf(places)})
    assert 1 < density.effects.low["people"] < density.effects.high["people"] < np.inf
    assert np.mean(towns.pdf(density.sample(1000)) > towns.hdr(0.99)) > 0.8
