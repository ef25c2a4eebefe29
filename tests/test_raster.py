"""GeoTIFFs as GDAL reads them, and the cells of a region."""

import re

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from scipy.stats import norm
from zoo import LAKE

import orbweb as ow
from orbweb.io.raster import write_raster

GEOD = pyproj.Geod(ellps="WGS84")


def written(result, folder, *arguments, **options):
    write_raster(result, folder / "map.tif", *arguments, **options)
    return rasterio.open(folder / "map.tif")


def edges(file):
    west, south, east, north = file.bounds
    return np.linspace(west, east, file.width + 1), np.linspace(north, south, file.height + 1)


@pytest.mark.parametrize("resolution", [0.02, 0.5, 1, 3, 20, 1000])
def test_pixels_hold_means_however_wide_they_are(tmp_path, resolution):
    events = np.array([(0.3, -0.2), (40.1, 7.7)])
    with written(ow.estimate(ow.Euclidean(2), events, ow.Heat(1)), tmp_path, resolution) as file:
        x, y = edges(file)
        exact = sum(np.outer(-np.diff(norm.cdf(y - b)), np.diff(norm.cdf(x - a))) for a, b in events) / 2
        assert file.res == pytest.approx((resolution, resolution)) and file.crs is None
        assert np.abs(file.read(1) * resolution**2 - exact).max() < 3e-3 * exact.max()


@pytest.mark.parametrize(
    "crs",
    [4326, 4269, 32630, 27700, 3857, 2263, "ESRI:54009", "+proj=laea +lat_0=50 +lon_0=3 +ellps=GRS80", "EPSG:7405"],
)
def test_the_peak_is_where_the_event_is_in_any_crs(tmp_path, crs):
    event = gpd.GeoSeries.from_xy([-74 if crs in (2263, 4269) else -1], [52], crs=4326).to_crs(crs)
    with written(ow.estimate(ow.Earth(), event, ow.Heat(100)), tmp_path) as file:
        values = file.read(1)
        assert pyproj.CRS(file.crs.to_wkt()).equals(event.crs.to_2d(), ignore_axis_order=True)
        assert values[file.index(event.x[0], event.y[0])] == pytest.approx(1 / (2e4 * np.pi), rel=0.003)
        assert file.descriptions == ("density",) and file.units == ("density per square metre",)


def test_a_map_of_mars_says_so(tmp_path):
    craters = gpd.GeoSeries.from_xy([10], [20], crs="IAU_2015:49900")
    with written(ow.estimate(ow.Earth(), craters, ow.Heat(1000)), tmp_path) as file:
        assert pyproj.CRS(file.crs.to_wkt()).ellipsoid.semi_major_metre == 3_396_190


@pytest.mark.parametrize(
    "events", [[(179.999, -17), (-179.999, -17)], [(0, 90)], [(-74, 40.7), (151, -33.9)], [(20, 70), (20.01, 70)]]
)
def test_a_raster_holds_all_the_mass_by_true_areas(tmp_path, events):
    with written(ow.estimate(ow.Earth(), events, ow.Heat(200)), tmp_path) as file:
        x, y = edges(file)
        rows = [
            shapely.segmentize(shapely.box(x[0], b, x[1], a), file.res[0] / 8) for a, b in zip(y, y[1:], strict=False)
        ]
        areas = [abs(GEOD.geometry_area_perimeter(row)[0]) for row in rows]
        assert file.read(1).sum(axis=1, dtype=float) @ areas == pytest.approx(1, abs=0.003)
        assert abs(events[0][0]) < 179 or x[-1] - x[0] < 1


def test_a_stray_event_does_not_blur_a_city(tmp_path):
    events = np.vstack([(-84.4, 33.7) + 0.02 * np.random.default_rng(0).normal(size=(2000, 2)), [(0, 0)]])
    density = ow.estimate(ow.Earth(), events, ow.Heat(200))
    with pytest.warns(UserWarning, match="leaves out 1 far place"), written(density, tmp_path) as file:
        assert file.bounds.right < -84 and file.res[1] < 1e-3


def test_a_resolution_is_round_in_a_true_projection(tmp_path):
    events = gpd.GeoSeries.from_xy([500_123], [4_000_456], crs=32633)
    with written(ow.estimate(ow.Earth(), events, ow.Heat(100)), tmp_path, 25) as file:
        assert file.res == (25, 25) and not (np.array(file.bounds) % 25).any()


def test_a_region_has_no_data_outside(tmp_path):
    shape = shapely.affinity.affine_transform(LAKE, [100, 0, 0, 100, 5e5, 4e6])
    region = ow.Region(gpd.GeoSeries([shape], crs=32633))
    with written(ow.estimate(region, region.uniform(30), ow.Heat(60)), tmp_path, 5) as file:
        x, y = edges(file)
        values = file.read(1, masked=True)
        assert (~values.mask == shapely.intersects_xy(shape, *np.meshgrid(x[1:] - 2.5, y[1:] + 2.5))).all()
        assert 25 * values.sum() == pytest.approx(1, abs=0.003) and file.crs == rasterio.CRS.from_epsg(32633)


def test_a_rate_gets_a_band_and_any_layer_can(tmp_path):
    square = ow.Region(shapely.box(0, 0, 4, 4))
    density = ow.estimate(square, square.uniform(200), ow.Heat(1), exposure=lambda xy: 1 + xy[:, 0])
    with written(density, tmp_path, 0.1) as file:
        assert file.descriptions == ("density", "rate")
        assert file.read(2)[file.index(1.05, 2.05)] == pytest.approx(density.rate([(1.05, 2.05)])[0], rel=0.02)
    with written(density, tmp_path, 0.1, layers="intensity", bounds=(0, 0, 4, 4)) as file:
        assert file.read().sum() / 100 == pytest.approx(200, rel=0.005)


def test_too_many_pixels_are_refused_with_a_resolution_that_works(tmp_path, monkeypatch):
    density = ow.estimate(ow.Earth(), [(0, 0), (1, 1)], ow.Heat(2000))
    with pytest.raises(ow.OutOfReach, match="100,000,000. Use a resolution of .* metres"):
        write_raster(density, tmp_path / "map.tif", 0.001)
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr("orbweb.answers.maps.MOST_PIXELS", 10_000)
    with pytest.raises(ow.OutOfReach) as refusal:
        write_raster(density, tmp_path / "map.tif", 10)
    with written(density, tmp_path, float(re.findall(r"of (\S+) metres", str(refusal.value))[-1])) as file:
        assert 7000 < file.width * file.height <= 10_000


def test_what_cannot_be_a_raster(tmp_path):
    plane = ow.estimate(ow.Euclidean(2), [(0, 0)], ow.Heat(1))
    for result, name, options, cause in [
        (ow.estimate(ow.Circle(), [0], ow.Heat(1)), "map.tif", {}, "cannot be laid out"),
        (plane, "map.png", {}, ".tif"),
        (plane, "map.tif", {"layers": "rate"}, "among density"),
        (plane, "map.tif", {"resolution": -1}, "positive"),
        (plane, "map.tif", {"bounds": (1, 0, 0, 1)}, "bounds"),
    ]:
        with pytest.raises(ValueError, match=cause):
            write_raster(result, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_regions_cells_are_squares_within_its_rows():
    west = shapely.Polygon([(0, 0), (6.3, 0), (3.1, 6), (0, 6)])
    rows = gpd.GeoDataFrame({"name": ["west", "east"]}, geometry=[west & LAKE, LAKE - west], index=[7, 9])
    region = ow.Region(rows)
    events = np.vstack([region.uniform(40), [(0, 0), (10, 6), (6.3, 0)]])
    cells = ow.estimate(region, events, ow.Heat(0.5)).to_frame(0.5)
    assert cells.is_valid.all() and (cells.bounds.maxx - cells.bounds.minx).max() == 0.5 and len(cells) < 270
    assert cells["size"].tolist() == pytest.approx(cells.area.tolist())
    for label, own in cells.groupby(level=0):
        assert own.union_all().symmetric_difference(rows.geometry[label]).area < 1e-9
        assert (own.name == rows.name[label]).all()
    assert cells.observed.sum() == pytest.approx(43)


def test_a_regions_cells_have_the_right_masses_beside_a_thin_gap():
    shape = shapely.box(-4, -4, 0.13, 4) | shapely.box(0.14, -4, 4, 4)
    cells = ow.estimate(ow.Region(shape), [(0.13, 0)], ow.Heat(0.5)).to_frame(0.4)
    west, south, east, north = cells.bounds.to_numpy().T
    across = norm.cdf(np.minimum(east - 0.13, 0) / 0.5) - norm.cdf(np.minimum(west - 0.13, 0) / 0.5)
    exact = 2 * across * (norm.cdf(north / 0.5) - norm.cdf(south / 0.5))
    assert np.abs(cells.density * cells["size"] - exact).max() < 0.01 * exact.max()


def test_rows_that_overlap_do_not_count_twice():
    region = ow.Region(gpd.GeoSeries(shapely.box([0, 1], 0, [2, 3], 1)))
    cells = ow.estimate(region, [(1.5, 0.5)], ow.Heat(0.3)).to_frame()
    assert cells["size"].groupby(level=0).sum().tolist() == pytest.approx([2, 1])
