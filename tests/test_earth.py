"""The Earth, against geodesics on the ellipsoid and against the plane."""

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely

import orbweb as ow
from orbweb.answers.maps import extents

GEOD = pyproj.Geod(ellps="WGS84")
METHODS = [ow.Auto(), ow.Heat(), ow.LittlewoodPaley(), ow.Series(), ow.Lepski(), ow.Needlet(), ow.Bayes()]
PLACES = {"equator": (30, 0), "greenwich": (0, 51.5), "date line": (180, -17), "north pole": (0, 90), "south": (9, -80)}


def around(place, offsets):
    """The points that lie so many metres east and north of a place."""
    east, north = np.transpose(offsets)
    lon, lat = (np.full(len(east), angle) for angle in place)
    return np.column_stack(GEOD.fwd(lon, lat, np.degrees(np.arctan2(east, north)), np.hypot(east, north))[:2])


def town(place, sigma, n=300, seed=0):
    return around(place, sigma * np.random.default_rng(seed).normal(size=(n, 2)))


@pytest.mark.parametrize("length", [0.1, 1e3, 1e6, 1.9e7])
def test_distances_are_true_everywhere(length):
    starts = np.vstack([ow.Earth().uniform(200), list(PLACES.values())])
    bearings = np.random.default_rng(1).uniform(0, 360, len(starts))
    ends = np.column_stack(GEOD.fwd(*starts.T, bearings, np.full(len(starts), length))[:2])
    assert np.diag(ow.Earth().distance(starts, ends)) == pytest.approx(length, rel=0.0012)


def test_the_area_is_the_ellipsoids_and_points_come_back():
    earth = ow.Earth()
    assert earth.volume == pytest.approx(510_065_621.724e6, rel=1e-10)
    points = earth.uniform(100)
    assert earth.export(earth.check(points)) == pytest.approx(points, abs=1e-10)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("sigma", [1, 20_000])
def test_heat_is_the_planes_anywhere(place, sigma):
    events, probes = 3 * sigma * np.random.default_rng(0).normal(size=(2, 50, 2))
    flat = ow.estimate(ow.Euclidean(2), events, ow.Heat(sigma)).pdf(probes)
    density = ow.estimate(ow.Earth(), around(PLACES[place], events), ow.Heat(sigma))
    assert np.abs(density.pdf(around(PLACES[place], probes)) - flat).max() < 0.002 * flat.max()


@pytest.mark.parametrize("sigma", [2e-4, 5e-3])
def test_crowds_all_over_the_globe_get_the_sum_over_pairs(sigma):
    rng = np.random.default_rng(0)
    events = np.repeat(ow.Sphere().uniform(4), 5000, axis=0) + 3 * sigma * rng.normal(size=(20_000, 3))
    events /= np.linalg.norm(events, axis=1, keepdims=True)
    angles = ow.Sphere().distance(events[::400], events)
    exact = np.exp(-0.5 * (angles / sigma) ** 2).mean(axis=1) / (2 * np.pi * sigma**2)
    found = ow.estimate(ow.Sphere(), events, ow.Heat(sigma)).pdf(events)[::400]
    assert np.abs(found - exact).max() < 1e-4 * exact.max()


@pytest.mark.parametrize("place", PLACES)
def test_cells_cover_the_data_and_have_true_areas(place):
    events = town(PLACES[place], 500)
    cells = ow.estimate(ow.Earth(), events, ow.Heat(200)).to_frame()
    assert cells.crs == 4326 and cells.is_valid.all() and (np.abs(cells.total_bounds) <= (180, 90, 180, 90)).all()
    assert cells.observed.sum() == pytest.approx(300) and 1000 < len(cells) < 70_000
    assert cells["size"].sum() < 6000**2
    some = cells.iloc[len(cells) // 3 :: len(cells) // 7]
    areas = [abs(GEOD.geometry_area_perimeter(shapely.segmentize(cell, 0.01))[0]) for cell in some.geometry]
    assert some["size"].tolist() == pytest.approx(areas, rel=1e-3)


@pytest.mark.parametrize("method", [ow.Heat(300), ow.Auto()], ids=repr)
def test_two_cities_each_get_a_map(method):
    events = np.vstack([town((-74, 40.7), 1000, 600), town((151.2, -33.9), 1000, 200)])
    density = ow.estimate(ow.Earth(), events, method)
    assert 1 / 3 < density.pdf([(-74, 40.7)])[0] * 2e6 * np.pi / 0.75 < 1.5
    assert [each.mass for each in extents(density)][:2] == pytest.approx([0.75, 0.25], abs=0.02)
    cells = density.to_frame()
    assert (cells.density * cells["size"])[cells.lon > 0].sum() == pytest.approx(0.25, abs=0.02)
    assert cells["size"][cells.density.idxmax()] < 300**2 and cells.observed.sum() == pytest.approx(800)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: type(method).__name__)
def test_every_method_fits_a_garden_and_is_saved(method, tmp_path):
    events = gpd.GeoSeries.from_xy(*town((0, 51.5), 10).T, crs=4326).to_crs(27700)
    density = ow.estimate(ow.Earth(), events, method)
    assert density.pdf([(0, 51.5)])[0] == pytest.approx(1 / (200 * np.pi), rel=0.35)
    density.save(tmp_path / "garden.orbweb")
    loaded = ow.load(tmp_path / "garden.orbweb")
    assert loaded.pdf(events) == pytest.approx(density.pdf(events))
    assert loaded.to_frame(5).crs == 27700


def test_arrays_are_in_the_given_crs_and_lengths_in_metres():
    feet = gpd.GeoSeries.from_xy([-74], [40.7], crs=4326).to_crs(2263)
    density = ow.estimate(ow.Earth(2263), shapely.get_coordinates(feet), ow.Heat(100))
    assert density.pdf(feet.to_crs(3857))[0] == pytest.approx(1 / (2e4 * np.pi), rel=1e-3)
    assert density.sample(5000).std(axis=0) == pytest.approx(100 / 0.3048, rel=0.04)
    cells = density.to_frame(50)
    assert cells.crs == 2263 and cells["size"].to_numpy() == pytest.approx(2500, rel=1e-3)


def test_mars_has_its_own_size():
    assert ow.Earth("IAU_2015:49900").distance([(0, 0)], [(90, 0)])[0, 0] == pytest.approx(3_396_190 * np.pi / 2)


def test_bad_points_name_their_cause():
    for points, cause in [([(40, 120)], "swapped"), ([(5e5, 4e6)], "give their CRS"), ([(np.nan, 0)], "NaN")]:
        with pytest.raises(ow.RowsError, match=cause):
            ow.estimate(ow.Earth(), points)
    with pytest.raises(ow.RowsError, match="outside their CRS"):
        ow.estimate(ow.Earth(32633), [(5e9, 4e6)])
    for crs, cause in [(4978, "three axes"), ("nowhere", "not a known CRS")]:
        with pytest.raises(ValueError, match=cause):
            ow.Earth(crs)


def test_the_distance_between_two_gaussians():
    a, b = (ow.estimate(ow.Earth(), around((5, 60), [(east, 0)]), ow.Heat(100)) for east in (0, 200))
    assert ow.theory.distance(a, b, p=1) == pytest.approx(2 * 0.6827, rel=0.01)


def test_the_spheres_table_resolves_a_speck():
    density = ow.estimate(ow.Sphere(), ow.lonlat(lon=[10.3], lat=[45.2]), ow.Heat(1e-5))
    cells = density.to_frame()
    assert cells["size"].sum() == pytest.approx(4 * np.pi) and len(cells) < 70_000
    assert cells.density.max() == pytest.approx(1 / (2e-10 * np.pi), rel=0.1)
    fine = density.to_frame(2e-6)
    assert fine.density.max() == pytest.approx(1 / (2e-10 * np.pi), rel=0.02) and fine.observed.sum() == 1
