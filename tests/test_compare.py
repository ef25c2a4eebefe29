"""Comparing samples, against known risks, closed forms and SciPy's tests of tables."""

import json
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats
from scipy.special import expit
from zoo import CASES

import orbweb as ow

CLOCK = ow.Circle(24)
SQUARE = ow.Box([(0, 1), (0, 1)])
HOURS = np.arange(24) + 0.5


def wave(hours):
    return expit(-1 + 1.2 * np.cos(2 * np.pi * hours / 24))


def waved(n, seed=0):
    rng = np.random.default_rng(seed)
    hours = rng.uniform(0, 24, n)
    return hours, rng.random(n) < wave(hours)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_every_space_finds_a_difference_and_keeps_it(case, tmp_path):
    space = case.space
    points = case.events(240)
    distance = space.distance(points[:1], points)[0]
    near = distance < np.quantile(distance, 0.3)
    labels = np.where(np.random.default_rng(0).random(240) < np.where(near, 0.85, 0.1), "case", "control")
    found = ow.compare(space, points, labels, reference="control")
    risk = found.relative_risk(points, "case")
    assert np.median(risk[near]) > 2
    assert np.median(risk[~near]) < 0.7
    assert found.p_value < 0.01
    assert (found.layers[found.usual_layer].sides(space.check(points))[near] > 0).mean() > 0.4
    found.save(tmp_path / "risk.orbweb")
    loaded = ow.load(tmp_path / "risk.orbweb")
    assert loaded.relative_risk(points, "case") == pytest.approx(risk, rel=1e-4)
    assert loaded.interval(points)[1] == pytest.approx(found.interval(points)[1], rel=1e-4)
    assert (loaded.labels, loaded.reference) == (("case", "control"), "control")


def test_a_known_risk_is_recovered_within_its_bounds():
    hours, case = waved(6000)
    found = ow.compare(CLOCK, hours, case)
    chance = wave(HOURS)
    assert found.probability(HOURS)[True].to_numpy() == pytest.approx(chance, abs=0.04)
    risk = chance / chance.mean() / ((1 - chance) / (1 - chance).mean())
    low, high = found.interval(HOURS, True)
    assert np.mean((low < risk) & (risk < high)) > 0.85
    assert np.median(high / low) < 1.7
    assert found.relative_risk(HOURS, False) == pytest.approx(1 / found.relative_risk(HOURS, True))


def test_overlap_of_two_normals():
    rng = np.random.default_rng(1)
    points = np.append(rng.normal(0, 1, 1500), rng.normal(1, 1, 500))
    found = ow.compare(ow.Euclidean(1), points, [0] * 1500 + [1] * 500)
    truth = 2 * stats.norm.cdf(-0.5)
    low, high = found.overlap_interval()
    assert found.overlap == pytest.approx(truth, abs=0.04)
    assert low < truth < high < low + 0.15
    assert found.overlap_interval(0.5)[0] > low
    assert found.relative_risk([1e6]) == pytest.approx(1)
    assert np.ravel(found.interval([1e6])).tolist() == [0, np.inf]


def test_many_labels_and_a_reference():
    rng = np.random.default_rng(2)
    hours = np.concatenate([rng.uniform(0, 24, 3000), rng.uniform(0, 12, 1000), rng.uniform(0, 24, 500)])
    labels = pd.Categorical(np.repeat(["all day", "morning", "any time"], [3000, 1000, 500]))
    found = ow.compare(CLOCK, hours, labels.reorder_categories(["morning", "all day", "any time"]), reference="all day")
    assert found.labels == ("morning", "all day", "any time")
    assert found.relative_risk([6], "morning") == pytest.approx(2, rel=0.15)
    assert found.relative_risk([6, 18], "any time") == pytest.approx(1, rel=0.25)
    assert found.relative_risk([6], "all day") == 1
    assert found.probability([6]).iloc[0].tolist() == pytest.approx(np.array([2000, 3000, 500]) / 5500, abs=0.04)
    assert found.overlaps().overlap.tolist() == pytest.approx([0.5, 0.5, 1], abs=0.08)
    assert found.hotspots("any time").empty
    with pytest.raises(ValueError, match="Use overlaps"):
        _ = found.overlap
    against_the_rest = ow.compare(CLOCK, hours, labels).relative_risk([6], "all day")
    assert against_the_rest == pytest.approx(1500 / 2500, rel=0.15)


def test_shuffled_labels_stay_flat():
    rng = np.random.default_rng(3)
    points = rng.beta(2, 5, (400, 2))
    flat = 0
    for _ in range(20):
        risk = ow.compare(SQUARE, points, rng.random(400) < 0.15).relative_risk(SQUARE.uniform(500))
        flat += risk.min() > 2 / 3 and risk.max() < 3 / 2
    assert flat >= 18


def _grouped(rng):
    group = rng.integers(24, size=200)
    return (rng.uniform(0, 24, 24)[group] + rng.normal(0, 0.2, 200)) % 24, group % 2, {"groups": group}


def _heavy_cases(rng):
    case = rng.random(200) < 0.3
    return rng.uniform(0, 24, 200), case, {"weights": np.where(case & (rng.random(200) < 0.3), 20, 1)}


def _heavy_place(rng):
    hours = rng.uniform(0, 24, 200)
    return hours, rng.random(200) < 0.3, {"weights": np.where(hours < 4, 20, 1)}


def _doubled(rng):
    return rng.uniform(0, 24, 100).repeat(3), (rng.random(100) < 0.3).repeat(3), {}


@pytest.mark.parametrize("draw", [_grouped, _heavy_cases, _heavy_place, _doubled])
def test_the_p_value_is_uniform_when_labels_do_not_depend_on_place(draw):
    rng = np.random.default_rng(4)
    found = [ow.compare(CLOCK, hours, labels, **options).p_value for hours, labels, options in map(draw, [rng] * 20)]
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_groups_that_are_not_declared_show_a_difference():
    hours, labels, _ = _grouped(np.random.default_rng(4))
    assert ow.compare(CLOCK, hours, labels).p_value == 0.001


def test_two_places_give_fishers_p_value():
    counts = np.array([[30, 170], [17, 183]])
    found = ow.compare(CLOCK, [6, 6, 18, 18], list("abab"), counts=counts.ravel())
    assert found.p_value == pytest.approx(stats.fisher_exact(counts).pvalue, abs=0.02)


def test_order_makes_blocks_of_a_track():
    rng = np.random.default_rng(5)
    steps = rng.normal(size=(2, 1000, 2))
    for row in range(1, 1000):
        steps[:, row] += 0.98 * steps[:, row - 1]
    arguments = ow.Euclidean(2), steps.reshape(-1, 2), np.repeat(["a", "b"], 1000)
    found = ow.compare(*arguments, order=np.tile(np.arange(1000), 2))
    assert found.p_value > 0.05 > ow.compare(*arguments).p_value
    assert "blocks" in repr(found)


def test_counts_are_repeated_rows_in_any_order():
    hours, case = waved(300)
    counts = np.random.default_rng(0).integers(0, 4, 300)
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(300), counts))
    counted = ow.compare(CLOCK, hours, case, counts=counts)
    repeated = ow.compare(CLOCK, hours[rows], case[rows])
    assert counted.relative_risk(HOURS) == pytest.approx(repeated.relative_risk(HOURS))
    assert counted.counts == repeated.counts


def test_weights_shape_the_densities_and_their_scale_does_not():
    hours, case = waved(1500)
    plain = ow.compare(CLOCK, hours, case)
    sampled = ow.compare(CLOCK, hours, case, weights=np.where(case, 1, 50))
    assert sampled.relative_risk(HOURS) == pytest.approx(plain.relative_risk(HOURS))
    assert sampled.p_value == plain.p_value == 0.001
    odds = [x[True] / x[False] for x in (sampled.probability(HOURS), plain.probability(HOURS))]
    assert (50 * odds[0]).tolist() == pytest.approx(odds[1].tolist())
    undone = ow.compare(CLOCK, hours, case, weights=np.where(case, 1 / wave(hours), 1 / (1 - wave(hours))))
    assert undone.relative_risk(HOURS) == pytest.approx(1, abs=0.2)


def test_a_county_from_a_table(tmp_path):
    rng = np.random.default_rng(6)
    corner = np.array([500_000, 4_000_000])
    xy = rng.uniform(0, 10_000, (1500, 2))
    high, low = (np.linalg.norm(xy - centre, axis=1) < reach for centre, reach in (((2500, 2500), 1000), (7000, 2500)))
    case = rng.random(1500) < np.select([high, low], [0.8, 0.01], 0.25)
    county = ow.Region(geopandas.GeoSeries([shapely.box(*corner, *corner + 10_000)], crs=32633))
    homes = geopandas.GeoDataFrame({"status": 1 * case}, geometry=shapely.points(xy + corner), crs=32633)
    homes.to_crs(4326).to_file(tmp_path / "homes.gpkg")
    found = ow.compare(county, ow.read_events(tmp_path / "homes.gpkg", county, by="status"), reference=0)
    assert found.counts == {"0": (~case).sum(), "1": case.sum()}
    same = ow.compare(county, homes, "status", reference=0)
    assert found.relative_risk(homes, 1) == pytest.approx(same.relative_risk(homes, 1), rel=0.25)
    assert same.probability(homes[5:8]).index.tolist() == [5, 6, 7]

    top = found.hotspots().iloc[0]
    inside = homes.intersects(top.geometry.buffer(0.01))
    assert top.geometry.contains(shapely.Point(corner + 2500))
    assert (top.observed, top.others) == (case[inside].sum(), (~case[inside]).sum())
    assert top.expected == pytest.approx(inside.sum() * case.mean())
    areas = found.areas()
    assert areas.crs == 32633
    assert areas[areas.contains(shapely.Point(corner + 7000))].direction.tolist() == ["low"]

    cells = found.to_frame(interval=0.9)
    assert cells.observed_1.sum() == case.sum()
    assert (cells.relative_risk_1_low < cells.relative_risk_1).all()
    assert (cells.probability_1 < cells.probability_1_high).all()
    assert (cells.probability_0 + cells.probability_1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("points", "labels", "options", "message"),
    [
        ([1, 2, 3], None, {}, "needs a label for each point"),
        ([1, 2, 3], ["a", "b"], {}, "2 values for 3 points"),
        ([1, 2, 3], ["a", None, "b"], {}, "must not be missing"),
        ([1, 2, 3], ["a", " ", "b"], {}, "must not be empty"),
        ([1, 2, 3], ["a", "a", "a"], {}, "two labels or more"),
        ([1, 2, 3], ["a", "a", "b"], {"weights": [1, 1, 0]}, "two labels or more"),
        ([1, 2, 3], ["a", "a", "b"], {"reference": "c"}, "one of 'a', 'b'; got 'c'"),
        ([1, 2, 3], [1, "1", 2], {}, "both as text and as a number"),
        ([1, 2, 3], "status", {}, "no column 'status'"),
        ([3, 3], ["a", "b"], {}, "at one place"),
        ([], [], {}, "no events"),
        (np.linspace(0, 23, 101), np.arange(101), {}, "101 labels"),
    ],
)
def test_bad_input_names_its_cause(points, labels, options, message):
    with pytest.raises(ValueError, match=message):
        ow.compare(CLOCK, points, labels, **options)


@pytest.mark.parametrize("points", [[3, 15], [3, 3, 3, 4], [1, 2, 14, 15]])
@pytest.mark.parametrize("space", [CLOCK, ow.Euclidean(1)], ids=repr)
def test_a_few_events_show_nothing(space, points):
    found = ow.compare(space, points, np.repeat(["a", "b"], len(points) // 2))
    assert found.relative_risk(points) == pytest.approx(1, abs=0.1)
    assert found.p_value > 0.2
    assert found.areas().empty
    assert "too few" in repr(found)


@pytest.mark.parametrize("change", [{"names": ["a", "a"]}, {"names": ["a", "b", "c"]}, {"reference": 2}])
def test_a_damaged_model_is_refused(change, tmp_path):
    ow.compare(CLOCK, *waved(50)).save(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name in good.namelist():
            content = good.read(name)
            if name.endswith(".json"):
                header = json.loads(content)
                header["labels"] |= change
                content = json.dumps(header)
            bad.writestr(name, content)
    with pytest.raises(ValueError, match="damaged.*'labels'"):
        ow.load(tmp_path / "bad")


def test_a_product_finds_a_place_at_a_time():
    rng = np.random.default_rng(7)
    x, hours = rng.random(2000), rng.uniform(0, 24, 2000)
    case = rng.random(2000) < np.where(np.hypot((x - 0.3) / 0.15, (hours - 18) / 3) < 1, 0.8, 0.1)
    found = ow.compare(ow.Box([(0, 1)]) * CLOCK, (x, hours), case)
    risk = found.relative_risk(([0.3, 0.3, 0.8], [18, 6, 18]))
    assert risk[0] > 5 > 1 > risk[1:].max()
    top = found.hotspots().iloc[0]
    assert (top.centre_first, top.centre_second) == pytest.approx((0.3, 18), rel=0.2)
    assert top["size"] == pytest.approx(np.pi * top.radius_first * top.radius_second, rel=0.1)
    assert found.p_value == 0.001
