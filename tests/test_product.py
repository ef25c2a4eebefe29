"""Products of spaces, against their factors' own kernels."""

from datetime import timedelta

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from zoo import LAKE, street_grid

import orbweb as ow

START = pd.Timestamp("2021-01-01")
STREETS = ow.Network(street_grid())
PAIRS = {
    "streets × day": (STREETS, ow.Circle(24), 50, 1.0),
    "region × timeline": (ow.Region(LAKE), ow.Timeline(START, "2021-03-01"), 0.8, 4.0),
    "sphere × box": (ow.Sphere(), ow.Box([(0, 1)]), 0.25, 0.004),
    "circle × speed": (ow.Circle(360), ow.Box([(0, np.inf)]), 15, 0.3),
    "plane × line": (ow.Euclidean(2), ow.Euclidean(1), 0.4, 0.3),
    "graph × wide day": (ow.Graph.from_networkx(nx.grid_2d_graph(6, 5)), ow.Circle(24), 1.0, 30.0),
    "day × streets": (ow.Circle(24), STREETS, 1.5, 60),
    "sphere × sphere": (ow.Sphere(), ow.Sphere(), 0.6, 0.7),
    "streets × graph": (STREETS, ow.Graph.from_networkx(nx.path_graph(5)), 60, 0.8),
}


def some(space, n, seed):
    if np.isfinite(space.volume):
        return space.uniform(n, seed)
    return np.abs(np.random.default_rng(seed).normal(size=(n, space.dim)))


def kernels(space, sigma, events, targets):
    """A row for each event, from the factor alone."""
    points = space.check(events)
    return np.array([ow.estimate(space, space.export(x[None]), ow.Heat(sigma)).pdf(targets) for x in points])


class Fitted:
    def __init__(self, a, b, sigma_a, sigma_b):
        self.a, self.b, self.sigmas = a, b, (sigma_a, sigma_b)
        self.events = some(a, 12, 0), some(b, 12, 1)
        self.weights = np.arange(1.0, 13)
        self.density = ow.estimate(a * b, self.events, ow.Heat(self.sigmas), weights=self.weights)


@pytest.fixture(scope="module", params=PAIRS)
def case(request):
    return Fitted(*PAIRS[request.param])


def test_heat_is_the_sum_of_products_of_the_factors_kernels(case):
    targets = case.density.sample(300, seed=2)
    first, second = map(kernels, (case.a, case.b), case.sigmas, case.events, targets, strict=True)
    truth = case.weights @ (first * second) / case.weights.sum()
    assert np.abs(case.density.pdf(targets) - truth).max() < 1e-4 * truth.max()
    assert case.density.bandwidth == pytest.approx(case.sigmas)


def test_draws_meet_the_density_that_its_square_integrates_to(case):
    """Heat twice over is heat at √2 times the bandwidth."""
    twice = ow.Heat(tuple(2**0.5 * sigma for sigma in case.sigmas))
    square = case.weights @ ow.estimate(case.a * case.b, case.events, twice, weights=case.weights).pdf(case.events)
    values = case.density.pdf(case.density.sample(20_000))
    assert values.mean() == pytest.approx(square / case.weights.sum(), abs=4 * values.std() / len(values) ** 0.5)


def test_marginals_are_the_factors_own_estimates(case):
    for axis, space in enumerate([case.a, case.b]):
        own = ow.estimate(space, case.events[axis], ow.Heat(case.sigmas[axis]), weights=case.weights)
        marginal = case.density.marginal(axis)
        targets = own.sample(50)
        assert marginal.intensity(targets) == pytest.approx(own.intensity(targets), rel=1e-6)
        assert np.array(marginal.interval(targets)) == pytest.approx(np.array(own.interval(targets)), rel=1e-5)


def test_given_is_the_joint_over_the_marginal(case):
    value = case.b.export(case.b.check(case.events[1])[3:4])
    given = case.density.given(value)
    places = given.sample(40)
    joint = case.density.pdf((places, value))
    assert given.pdf(places) == pytest.approx(
        joint / case.density.marginal(1).pdf(value), abs=2e-4 * given.pdf(places).max()
    )
    assert given.intensity(places) == pytest.approx(78 * joint, abs=2e-4 * 78 * joint.max())


def test_a_saved_model_gives_the_same_values(case, tmp_path):
    case.density.save(tmp_path / "model.orbweb")
    loaded = ow.load(tmp_path / "model.orbweb")
    targets = case.density.sample(20)
    assert loaded.pdf(targets) == pytest.approx(case.density.pdf(targets))
    assert repr(loaded) == repr(case.density)


def test_a_table_holds_all_the_mass_and_all_the_events(case):
    cells = case.density.partition((1.0, 1.0) if case.a.dim == case.b.dim == 2 else None)
    assert cells.integrate(case.density.field).sum() == pytest.approx(1, abs=5e-3)
    assert case.density.columns(cells)["observed"].sum() == pytest.approx(78)
    assert len(cells.frame()) == len(cells.size)


@pytest.mark.parametrize("method", [ow.LittlewoodPaley, ow.Series])
def test_other_filters_on_two_circles_are_those_on_a_torus(method):
    points = ow.Torus([360, 24]).uniform(30)
    targets = ow.Torus([360, 24]).uniform(200, seed=1)
    settings = method((17.0, 1.3), nonnegative=False)
    truth = ow.estimate(ow.Torus([360, 24]), points, settings).pdf(targets)
    found = ow.estimate(ow.Circle(360) * ow.Circle(24), tuple(points.T), settings).pdf(tuple(targets.T))
    assert np.abs(found - truth).max() < 1e-3 * truth.max()


def test_a_timedelta_is_in_each_factors_own_unit():
    events = STREETS.uniform(2), ["2021-01-01", "2021-02-01"]
    for length in (timedelta(hours=36), np.timedelta64(36, "h"), pd.Timedelta("36h"), 1.5):
        assert ow.estimate(STREETS * ow.Timeline(), events, ow.Heat((50, length))).bandwidth == pytest.approx([50, 1.5])
    assert ow.estimate(ow.Circle(24), [1, 2], ow.Heat(timedelta(minutes=90))).bandwidth == 1.5
    with pytest.raises(ValueError, match="not measured in days or hours"):
        ow.estimate(STREETS * ow.Timeline(), events, ow.Heat((timedelta(1), 50)))


def moving(n, seed=0):
    """Events on the unit square, of which 60% follow a spot that crosses it, and their true density."""
    rng = np.random.default_rng(seed)
    t = rng.random(n)
    xy = np.where(
        rng.random((n, 1)) < 0.6, 0.25 + 0.5 * t[:, None] + 0.06 * rng.normal(size=(n, 2)), rng.random((n, 2))
    )

    def truth(xy, t):
        return 0.4 + 0.6 * np.exp(-np.square(xy - 0.25 - 0.5 * t[:, None]).sum(axis=1) / 0.0072) / (0.0072 * np.pi)

    return (np.clip(xy, 0, 1), t), truth


CUBE = ow.Box([(0, 1), (0, 1)]) * ow.Box([(0, 1)])


def test_the_default_beats_every_fixed_pair_on_a_moving_spot():
    events, truth = moving(1500)
    probes = CUBE.uniform(20_000, seed=1)
    density = ow.estimate(CUBE, events)

    def error(estimate):
        return np.mean(np.square(estimate.pdf(probes) - truth(*probes)))

    pairs = [(a, b) for a in (0.025, 0.035, 0.05) for b in (0.04, 0.06, 0.09)]
    assert 1.5 * error(density) < min(error(ow.estimate(CUBE, events, ow.Heat(pair))) for pair in pairs)
    assert density.pdf(probes).mean() == pytest.approx(1, abs=0.05)
    low, high = density.interval(probes)
    assert np.mean((low <= truth(*probes)) & (truth(*probes) <= high)) > 0.9
    xy, t = density.sample(20_000)
    assert np.corrcoef(xy[:, 0], t)[0, 1] == pytest.approx(np.corrcoef(events[0][:, 0], events[1])[0, 1], abs=0.06)
    assert density.given(0.8).sample(4000).mean(axis=0) == pytest.approx([0.59, 0.59], abs=0.03)


def crowds(n, seed, shift=0.0):
    """Two busy corners. The first one's events peak `shift` hours later."""
    rng = np.random.default_rng([seed, 1])
    corners = STREETS.snap([(100, 100), (300, 300)])
    places = ow.estimate(STREETS, corners, ow.Heat(70)).sample(n, seed)
    return places, (rng.normal(12, 3, n) + shift * (places.xy.sum(axis=1) < 400)) % 24


def test_the_default_is_the_product_of_the_marginals_where_they_are_independent():
    places, hours = crowds(800, 0)
    hours = np.floor(hours)
    density = ow.estimate(STREETS * ow.Circle(24), (places, hours))
    where, when = density.sample(200)
    apart = ow.estimate(STREETS, places).pdf(where) * ow.estimate(ow.Circle(24), hours).pdf(when)
    assert density.pdf((where, when)) == pytest.approx(apart, rel=0.02)
    assert "product of their marginals" in repr(density)


@pytest.mark.parametrize("method", [ow.Auto, ow.Heat, ow.LittlewoodPaley, ow.Series, ow.Lepski, ow.Needlet, ow.Bayes])
def test_every_method_finds_that_two_places_keep_different_hours(method, tmp_path):
    density = ow.estimate(STREETS * ow.Circle(24), crowds(400, 1, shift=10), method())
    noon, night = (density.pdf(([(100, 100), (300, 300)], hour)) for hour in (12, 22))
    assert noon[1] > 3 * noon[0]
    assert night[0] > 3 * night[1]
    cells = density.partition((25, 2))
    assert cells.integrate(density.field).sum() == pytest.approx(1, abs=0.01)
    for saved, points in [(density, density.sample(20)), (density.given(22), STREETS.uniform(20))]:
        saved.save(tmp_path / "model.orbweb")
        assert ow.load(tmp_path / "model.orbweb").pdf(points) == pytest.approx(saved.pdf(points))


@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat()], ids=repr)
def test_the_unit_of_time_changes_nothing(method):
    places, hours = crowds(300, 2, shift=8)
    in_hours = ow.estimate(STREETS * ow.Circle(24), (places, hours), method)
    in_seconds = ow.estimate(STREETS * ow.Circle(86_400), (places, 3600 * hours), method)
    assert 3600 * in_seconds.pdf((places, 3600 * hours)) == pytest.approx(in_hours.pdf((places, hours)), rel=0.02)


def test_whole_hours_make_no_spikes():
    places, hours = crowds(1500, 3, shift=8)
    density = ow.estimate(STREETS * ow.Circle(24), (places, np.rint(hours)), ow.Heat())
    on, between = (density.pdf((places, np.rint(hours) + offset)).mean() for offset in (0, 0.5))
    assert between == pytest.approx(on, rel=0.05)


@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat((60, 2)), ow.Heat(), ow.Lepski()], ids=repr)
def test_an_exposure_of_the_streets_holds_at_all_hours(method, tmp_path):
    traffic = np.where(np.arange(40) % 2, 4.0, 1.0)
    traffic[0] = 0
    rng = np.random.default_rng(0)
    places = STREETS.locate(rng.choice(40, 3000, p=traffic / traffic.sum()), rng.uniform(0.01, 0.99, 3000))
    density = ow.estimate(STREETS * ow.Circle(24), (places, rng.uniform(0, 24, 3000)), method, exposure=traffic)
    even = 3000 / (24 * 100 * traffic.sum())
    table = density.to_frame((100, 12))
    assert table.rate.dropna().to_numpy() == pytest.approx(even, rel=0.3)
    assert table.loc[0].density.tolist() == [0, 0]
    middles = STREETS.locate([3, 4], 0.5)
    assert density.given(6).rate(middles) == pytest.approx(density.rate((middles, 6)), rel=0.01)
    assert density.marginal(0).rate(middles) == pytest.approx(24 * even, rel=0.3)
    assert density.marginal(1).pdf(np.arange(24)).sum() == pytest.approx(1, abs=0.01)
    low, high = density.given(6).interval(middles)
    assert (low < density.given(6).pdf(middles)).all()
    assert (high < 3 * density.given(6).pdf(middles)).all()
    for saved, points in [(density, (middles, 6)), (density.given(6), middles)]:
        saved.save(tmp_path / "model.orbweb")
        assert ow.load(tmp_path / "model.orbweb").rate(points) == pytest.approx(saved.rate(points))


def test_an_exposure_may_be_a_density_on_a_product_that_was_built_apart():
    def space(end="2021-01-01"):
        return ow.Circle(360) * ow.Timeline("2020-01-01", end)

    people = ow.estimate(space(), space().uniform(10), ow.Heat((60, 60)))
    events = people.sample(3000)
    rate = ow.estimate(space(), events, ow.Heat((60, 60)), exposure=people).rate(events)
    assert np.quantile(rate, [0.1, 0.9]) == pytest.approx(3000 / 10, rel=0.2)
    with pytest.raises(ValueError, match="2022"):
        ow.estimate(space("2022-01-01"), events, exposure=people)


def test_an_exposure_may_vary_with_time():
    hours = np.random.default_rng(0).choice(24, 2000, p=np.where(np.arange(24) < 12, 3, 1) / 48) + np.linspace(
        0, 1, 2000
    )
    events = ow.Circle(360).uniform(2000, seed=1), hours
    density = ow.estimate(
        ow.Circle(360) * ow.Circle(24), events, exposure=lambda pair: np.where(pair[1] % 24 < 12, 3, 1)
    )
    assert density.rate(([10, 200], [6, 18])) == pytest.approx(2000 / (360 * 48), rel=0.15)


def test_a_factor_keeps_the_names_of_its_columns():
    table = pd.DataFrame({"east": [0.2, 0.7], "north": [0.1, 0.9], "age": [0.3, 0.4]})
    density = ow.estimate(CUBE, table, ow.Heat((0.1, 0.1)))
    for own in (density.given(0.3), density.marginal(0)):
        assert own.pdf(table[["north", "east"]]) == pytest.approx(own.pdf(table.to_numpy()[:, :2]))


def test_more_events_than_are_tuned_in_memory():
    rng = np.random.default_rng(0)
    hours = rng.uniform(0, 24, 210_000)
    density = ow.estimate(ow.Circle(360) * ow.Circle(24), (15 * hours + rng.normal(0, 30, len(hours)), hours))
    assert density.given(6).pdf([90, 120]) == pytest.approx(np.exp([0, -0.5]) / (30 * np.sqrt(2 * np.pi)), rel=0.05)
    assert density.marginal(1).intensity([3, 15]) == pytest.approx(210_000 / 24, rel=0.03)


def test_a_long_timeline_costs_no_table_until_one_is_asked_for():
    places = STREETS.uniform(50)
    dates = START + pd.to_timedelta(np.linspace(0, 36_500, 50), "D")
    density = ow.estimate(STREETS * ow.Timeline(), (places, dates), ow.Heat((50, timedelta(seconds=60))))
    alone = ow.estimate(STREETS, places[7:8], ow.Heat(50)).pdf(places[7:8])
    assert density.intensity((places[7:8], dates[7])) == pytest.approx(alone * 1440 / np.sqrt(2 * np.pi), rel=1e-4)
    with pytest.raises(ow.OutOfReach, match="coarser resolution"):
        density.to_frame((1, 1))


def test_a_table_of_two_circles_is_that_of_a_torus():
    points = ow.Torus([360, 24]).uniform(30)
    torus = ow.estimate(ow.Torus([360, 24]), points, ow.Heat(2)).to_frame(3)
    table = ow.estimate(ow.Circle(360) * ow.Circle(24), tuple(points.T), ow.Heat((2, 2))).to_frame((3, 3))
    assert list(table.columns[:2]) == ["x", "t"]
    assert table.to_numpy() == pytest.approx(torus.to_numpy(), abs=1e-4 * torus.density.max())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ow.Circle() * 3, "two spaces"),
        (lambda: ow.Circle() * ow.Circle() * ow.Circle(), "just two factors"),
        (lambda: ow.estimate(STREETS * ow.Circle(), STREETS.uniform(5)), "must be a pair"),
        (lambda: ow.estimate(STREETS * ow.Circle(), (STREETS.uniform(5), [1, 2, 3])), "equally long"),
        (lambda: ow.estimate(STREETS * ow.Circle(), (STREETS.uniform(2), [1, 2]), ow.Heat((1, 2, 3))), "one"),
        (lambda: ow.estimate(ow.Circle(), [1, 2], ow.Heat(1)).given(1), "needs a product"),
        (lambda: ow.estimate(CUBE, CUBE.uniform(3), ow.Heat((1, 1))).given([0.1, 0.2]), "one point"),
        (lambda: ow.estimate(CUBE, CUBE.uniform(3), ow.Heat((1, 1))).marginal(2), "0 and 1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def flaring(seed, extra, moments):
    """Two busy corners and a busy season, with some `extra` events at a quiet corner in `moments`."""
    rng = np.random.default_rng(seed)
    places, days = crowds(600, seed)
    near = ow.estimate(STREETS, [(400, 0)], ow.Heat(20)).sample(extra, seed)
    return np.vstack([places.xy, near.xy]), np.append(days, rng.uniform(*moments, extra))


def test_a_flare_has_its_place_its_start_and_its_end():
    xy, days = flaring(0, 25, (4, 6))
    dates = START + pd.to_timedelta(days, "D")
    found = ow.estimate(STREETS * ow.Timeline(), (xy, dates), ow.Heat((50, 1))).hotspots(simulations=199)
    (flare,) = found.itertuples()
    assert abs(flare.start - pd.Timestamp("2021-01-05")) < timedelta(0.5)
    assert abs(flare.end - pd.Timestamp("2021-01-07")) < timedelta(0.5)
    assert np.hypot(flare.x - 400, flare.y) < 40
    there = shapely.dwithin(flare.geometry, shapely.points(xy), 1e-6)
    then = (dates >= flare.start - timedelta(seconds=1)) & (dates <= flare.end + timedelta(seconds=1))
    assert flare.observed == (there & then).sum() >= 22
    assert flare.expected == pytest.approx(there.sum() * then.mean())


def test_a_flare_on_a_cycle_may_pass_midnight():
    xy, hours = flaring(1, 25, (23, 25))
    flare = ow.estimate(STREETS * ow.Circle(24), (xy, hours), ow.Heat((50, 1))).hotspots(simulations=199).iloc[0]
    assert (flare.start, flare.end) == pytest.approx((23, 1), abs=0.5)


def test_one_place_may_flare_twice():
    (xy, days), (again, later) = flaring(2, 25, (8, 8.3)), flaring(3, 25, (15, 15.3))
    events = np.vstack([xy, again[600:]]), np.append(days, later[600:])
    found = ow.estimate(ow.Euclidean(2) * ow.Box([(0, 24)]), events, ow.Heat((50, 1))).hotspots(simulations=199)
    assert sorted(found.start) == pytest.approx([8, 15], abs=0.2)


def test_a_flare_may_fall_between_two_events_of_a_stronger_one_elsewhere():
    rng = np.random.default_rng(0)
    xy = np.vstack([rng.uniform(4, 6, (600, 2)), rng.normal(2, 0.01, (80, 2)), rng.normal(8, 0.01, (12, 2))])
    days = np.concatenate([rng.random(600), *np.linspace([0.4, 0.47], [0.43, 0.5], 40).T, np.linspace(0.44, 0.46, 12)])
    density = ow.estimate(ow.Euclidean(2) * ow.Box([(0, 1)]), (xy, days), ow.Heat((0.1, 0.1)))
    assert density.hotspots(simulations=99, radius=0.2).observed[:2].tolist() == pytest.approx([80, 12], abs=2)


def test_jitter_that_follows_the_order_of_the_rows_makes_no_flares():
    rng = np.random.default_rng(0)
    cells = np.floor(12 * np.column_stack([rng.beta(4, 1, 3000), rng.random(3000)]))
    rank = pd.DataFrame(cells).groupby([0, 1]).cumcount()
    events = cells + np.outer(rank, [0.002, 0]), np.sort(rng.random(3000))
    density = ow.estimate(ow.Euclidean(2) * ow.Box([(0, 1)]), events, ow.Heat((1, 0.1)))
    assert density.hotspots(simulations=99).empty


def test_the_rows_of_one_crash_are_no_flare_but_an_outbreak_is():
    rng = np.random.default_rng(0)
    crashes = np.column_stack([rng.random((300, 2)), rng.integers(0, 365, 300)])
    rows = np.repeat(crashes, rng.choice([1, 2, 5], 300, p=[0.7, 0.2, 0.1]), axis=0)
    space = ow.Euclidean(2) * ow.Box([(0, 365)])
    for outbreak, observed in ((0, []), (15, [15])):
        events = np.vstack([rows, np.tile([0.5, 0.5, 100], (outbreak, 1))])
        assert ow.estimate(space, events, ow.Heat((0.1, 30))).hotspots(simulations=99).observed.tolist() == observed


def test_busy_places_and_busy_days_are_no_flares():
    alarms = 0
    for seed in range(40):
        places, days = crowds(200, seed)
        events = STREETS.snap(np.round(places.xy, -2)), np.floor(days)
        density = ow.estimate(STREETS * ow.Box([(0, 24)]), events, ow.Heat((50, 1)))
        alarms += len(density.hotspots(0.1, simulations=49)) > 0
    assert alarms <= 8  # four are expected, and more than eight come once in sixty runs


@pytest.mark.parametrize("flipped", [False, True])
def test_draws_follow_a_strong_dependence(flipped):
    rng = np.random.default_rng(0)
    hours = rng.normal(rng.choice([3, 11, 19], 900, p=[0.6, 0.35, 0.05]), 1)
    factors = [(ow.Box([(0, 30)]), hours + rng.normal(2, 0.7, 900)), (ow.Circle(24), hours)]
    spaces, events = zip(*factors[:: -1 if flipped else 1], strict=True)
    density = ow.estimate(spaces[0] * spaces[1], (events[0].clip(0), events[1].clip(0)))
    nodes = np.mgrid[0.05:30:0.1, 0.05:24:0.1].reshape(2, -1)[:: -1 if flipped else 1]
    bins = np.arange(0, 31, 1.5)
    expected = np.histogram2d(*nodes, bins, weights=density.pdf(tuple(nodes)) * 0.01)[0]
    drawn = np.histogram2d(*density.sample(100_000), bins)[0] / 100_000
    assert np.abs(drawn - expected).sum() < 0.025


def test_part_of_a_large_sample_gives_its_ratio_of_bandwidths(monkeypatch):
    monkeypatch.setattr("orbweb.methods.balance.MOST_POINTS", 1000)
    events = np.random.default_rng(0).normal(size=(8000, 2)) * (1, 30)
    first, second = ow.estimate(ow.Euclidean(1) * ow.Euclidean(1), events, ow.Heat()).bandwidth
    assert (first, second / 30) == pytest.approx([8000 ** (-1 / 6)] * 2, rel=0.35)  # the best for a Gaussian


@pytest.mark.parametrize("recording", ["whole hours", "bins"])
def test_a_tuned_kernel_does_not_follow_the_recording_of_one_factor(recording, monkeypatch):
    rng = np.random.default_rng(0)
    x, hours = rng.normal(size=6000), rng.normal(14, 0.8, 6000)
    if recording == "bins":
        monkeypatch.setattr("orbweb.data.source.MOST_UNITS", 1000)
        monkeypatch.setattr("orbweb.data.bins.MOST_BINS", 1000)
    events = x, hours if recording == "bins" else np.rint(hours)
    density = ow.estimate(ow.Euclidean(1) * ow.Circle(24), events, ow.Heat())
    assert ("binned" in repr(density)) == (recording == "bins")
    grid = np.arange(12.5, 15.5, 0.01)
    assert density.marginal(1).pdf(grid) == pytest.approx(np.exp(-((grid - 14) ** 2) / 1.28) / 2.005, abs=0.15)


@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat()], ids=["Auto", "Heat"])
def test_events_that_give_only_their_month_stay_in_it(method):
    rng = np.random.default_rng(0)
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.uniform(0, 365, 3000), "D")
    events = rng.normal(2 * (dates.month == 6), 0.5), dates.to_period("M").to_timestamp()
    density = ow.estimate(ow.Euclidean(1) * ow.Timeline(), events, method)
    may, june, july = density.pdf(([2], ["2023-05-16", "2023-06-16", "2023-07-16"]))
    assert june > 2 * max(may, july) and abs(may - july) < 0.2 * june
