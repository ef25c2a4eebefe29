"""Contours and probabilities, against closed forms."""

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from scipy.stats import chi2, norm
from zoo import CASES, LAKE, street_grid

import orbweb as ow

GEOD = pyproj.Geod(ellps="WGS84")
PLACES = {
    "equator": (30, 0),
    "greenwich": (0, 51.5),
    "date line": (180, -17),
    "pole": (0, 90),
    "by a pole": (77, -89.999),
}


def disc(level, sigma):
    return np.pi * sigma**2 * chi2.ppf(level, 2)


def true_area(shape):
    return abs(GEOD.geometry_area_perimeter(shapely.segmentize(shape, 0.05))[0])


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("sigma", [100, 50_000])
def test_a_gaussians_sets_are_discs_anywhere(place, sigma):
    density = ow.estimate(ow.Earth(), [PLACES[place]], ow.Heat(sigma))
    sets = density.contours()
    assert list(sets.columns) == ["level", "threshold", "size", "geometry"] and sets.crs == 4326
    assert sets.is_valid.all() and (np.abs(sets.total_bounds) <= (180, 90, 180, 90)).all()
    assert sets["size"].tolist() == pytest.approx(disc(sets.level, sigma), rel=0.02)
    assert [true_area(shape) for shape in sets.geometry] == pytest.approx(sets["size"], rel=0.005)
    assert sets.threshold.tolist() == pytest.approx(density.hdr([0.5, 0.95]))
    assert len(sets.geometry[1].geoms) == 1 + (place == "date line")
    assert sets.geometry[1].covers(sets.geometry[0])


def test_gardens_at_a_pole_and_on_the_equator_each_get_their_disc():
    sets = ow.estimate(ow.Earth(), [(0, 90), (20, 0)], ow.Heat(10)).contours(0.95)
    assert [true_area(part) for part in sets.geometry[0].geoms] == pytest.approx([disc(0.95, 10)] * 2, rel=0.02)


def test_a_speck_beside_a_wide_set_is_found():
    events = np.vstack([np.random.default_rng(0).normal(size=(400, 2)), np.full((200, 2), 6.0)])
    density = ow.estimate(ow.Euclidean(2), events)
    shape = density.contours(0.9).geometry[0]
    assert shape.contains(shapely.Point(6, 6)) and shape.contains(shapely.Point(0, 0))
    assert density.probability(shape) == pytest.approx(0.9, abs=0.01)


def test_a_ring_keeps_its_hole_in_the_datas_crs():
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = gpd.GeoSeries.from_xy(5e5 + 1000 * np.cos(angle), 4e6 + 1000 * np.sin(angle), crs=32633)
    sets = ow.estimate(ow.Earth(), ring, ow.Heat(50)).contours([0.95])
    assert sets.crs == 32633 and len(sets.geometry[0].geoms[0].interiors) == 1
    assert sets.area[0] == pytest.approx(2 * np.pi * 1000 * 2 * 1.96 * 50, rel=0.02)


def test_a_credible_area_of_the_sky():
    sets = ow.estimate(ow.Sphere(), ow.lonlat(lon=[180], lat=[60]), ow.Heat(0.01)).contours(0.9)
    assert sets["size"][0] == pytest.approx(disc(0.9, 0.01), rel=0.02) and sets.is_valid.all()


def test_a_wall_halves_a_set():
    for space in ow.Box([(0, np.inf), (-9, 9)]), ow.Region(shapely.box(0, -4, 4, 4)):
        sets = ow.estimate(space, [(0, 0)], ow.Heat(0.5)).contours(0.95)
        assert sets.total_bounds[0] == 0
        assert sets["size"][0] == pytest.approx(disc(0.95, 0.5) / 2, rel=0.02)


def test_intervals_on_one_axis():
    sets = ow.estimate(ow.Euclidean(), [0, 100], ow.Heat(1)).contours(0.95)
    assert np.array(sets.intervals[0]) == pytest.approx(np.array([(-1.96, 1.96), (98.04, 101.96)]), abs=0.03)
    night = ow.estimate(ow.Circle(24), [0], ow.Heat(1)).contours(0.95)
    assert np.array(night.intervals[0]) == pytest.approx(np.array([(0, 1.96), (22.04, 24)]), abs=0.03)
    assert night["size"][0] == pytest.approx(3.92, rel=0.02)


def test_lines_on_a_network():
    sets = ow.estimate(ow.Network(street_grid()), [(200, 200)], ow.Heat(10)).contours(0.95)
    assert sets.geom_type[0] == "MultiLineString"
    assert [sets["size"][0], sets.length[0]] == pytest.approx([4 * 19.6] * 2, rel=0.02)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_a_sets_size_is_the_share_of_even_points_in_it(case):
    density = ow.estimate(case.space, case.events(20), ow.Heat(case.bandwidth))
    (_, row), *_ = density.contours(0.8).iterrows()
    if np.isfinite(case.space.volume):
        share = np.mean(density.pdf(case.space.uniform(20_000, seed=1)) >= row.threshold)
        assert row["size"] / case.space.volume == pytest.approx(share, abs=0.012)
    else:
        values = density.pdf(density.sample(20_000, seed=1))
        assert row["size"] == pytest.approx(np.mean((values >= row.threshold) / values), rel=0.03)


@pytest.mark.parametrize("levels", [[], [0], [1], [95], "half", [0.5, np.nan]])
def test_bad_levels(levels):
    with pytest.raises(ValueError, match="level"):
        ow.estimate(ow.Circle(), [0], ow.Heat(1)).contours(levels)


def test_the_mass_in_boxes_is_a_product_of_normals():
    boxes = np.array([(0, -9, 9, 9), (-1, -1, 1, 1), (0.3, 0.3, 0.31, 0.31), (3, -1, 4, 2), (-1e6, -1e6, 1e6, 1e6)])
    where = gpd.GeoSeries(shapely.box(*boxes.T), index=list("abcde"))
    found = ow.estimate(ow.Euclidean(2), [(0, 0)], ow.Heat(1)).probability(where)
    assert found.index.tolist() == list("abcde")
    exact = (norm.cdf(boxes[:, 2:]) - norm.cdf(boxes[:, :2])).prod(axis=1)
    assert found.tolist() == pytest.approx(exact, rel=0.01)


def test_districts_in_any_crs_and_any_turn_of_longitude():
    density = ow.estimate(ow.Earth(), [(180, -17), (10, 50), (10, 50), (10, 50)], ow.Heat(200))
    boxes = [(179, -18, 180, -16), (-180, -18, -179, -16), (179, -18, 181, -16), (10, 50, 11, 51), (0, 0, 1, 1)]
    where = gpd.GeoSeries([*shapely.box(*np.transpose(boxes)), None], crs=4326)
    assert density.probability(where).tolist() == pytest.approx([1 / 8, 1 / 8, 1 / 4, 3 / 16, 0, 0], abs=5e-4)
    circle = gpd.GeoSeries.from_xy([10], [50], crs=4326).to_crs(32632).buffer(200, 64)
    assert density.probability(circle)[0] == pytest.approx(0.75 * chi2.cdf(1, 2), rel=0.005)


def test_districts_that_tile_a_region_share_all_its_mass():
    density = ow.estimate(ow.Region(LAKE), [(4, 0.5), (4, 5.5)], ow.Heat(0.4))
    quarters = shapely.box([-5, 4, -5, 4], [-5, -5, 3, 3], [4, 20, 4, 20], [3, 3, 20, 20])
    assert density.probability(quarters).tolist() == pytest.approx([0.25] * 4, abs=0.004)


def test_a_street_on_a_border_is_counted_once():
    density = ow.estimate(ow.Network(street_grid()), [(200, 200)], ow.Heat(30))
    halves = [shapely.box(0, 0, 200, 400), shapely.box(200, 0, 400, 400), shapely.box(230, 150, 400, 250)]
    assert density.probability(halves).tolist() == pytest.approx([0.5, 0.5, norm.sf(1) / 2], abs=0.002)


def test_the_mass_where_a_function_is_true():
    assert ow.estimate(ow.Euclidean(), [0], ow.Heat(1)).probability(lambda x: x > 1) == pytest.approx(
        norm.sf(1), abs=2e-3
    )
    graph = CASES[0].space
    density = ow.estimate(graph, [(0, 0)], ow.Heat(2))
    exact = density.pdf([(0, row) for row in range(20)]).sum()
    assert density.probability(lambda nodes: np.array([node[0] == 0 for node in nodes])) == pytest.approx(exact)


def test_places_that_are_not_polygons_are_refused():
    density = ow.estimate(ow.Euclidean(2), [(0, 0)], ow.Heat(1))
    bow_tie = shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])
    for where, cause in [(shapely.Point(0, 0), "polygons"), (bow_tie, "valid"), (3, "function"), (np.sin, "True or")]:
        with pytest.raises(ValueError, match=cause):
            density.probability(where)
    with pytest.raises(ValueError, match="no map"):
        ow.estimate(ow.Circle(), [0], ow.Heat(1)).probability(shapely.box(0, 0, 1, 1))
