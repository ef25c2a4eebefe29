"""True lengths in any CRS, and no seam at the date line or at a pole."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from shapely import LineString, box

import orbweb as ow

WGS84 = pyproj.Geod(ellps="WGS84")
MARS = 3_396_190.0
SITE = 'LOCAL_CS["site",LOCAL_DATUM["pit",0],UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]'


def shapes(crs, *geometries):
    return gpd.GeoSeries(geometries, crs=crs)


def places(crs, *xy):
    return shapes(crs, *shapely.points(xy))


def zone(west, south, east, north):
    """The area between two meridians and two parallels of WGS 84, in closed form."""
    e, sine = np.sqrt(WGS84.es), np.sin(np.radians([south, north]))
    authalic = sine / (1 - (e * sine) ** 2) + np.arctanh(e * sine) / e
    return np.radians(east - west) * WGS84.b**2 / 2 * np.diff(authalic)[0]


@pytest.mark.parametrize("crs", [27572, 4807, 27571, 2154, 3857, 4326, "EPSG:2154+5720"])
def test_a_kilometre_in_france_is_a_kilometre(crs):
    north = WGS84.fwd(2.0, 46.8, 0, 1000)[:2]
    east = WGS84.fwd(2.0, 46.8, 90, 1000)[:2]
    network = ow.Network(shapes(4326, LineString([north, (2.0, 46.8), east])).to_crs(crs))
    assert network.volume == pytest.approx(2000, rel=2e-3)
    assert network.snap(places(4326, east)).moved[0] < 0.01
    region = ow.Region(shapes(4326, box(2, 46, 2.1, 46.1)).to_crs(crs))
    assert region.volume == pytest.approx(zone(2, 46, 2.1, 46.1), rel=4e-3)
    assert ow.Sphere().check(places(4326, east).to_crs(crs)) == pytest.approx(ow.lonlat(lon=east[0], lat=east[1]))


def test_latitudes_in_grads_reach_a_hundred():
    assert ow.Network(shapes(4807, LineString([(0, 98), (0, 99)]))).volume == pytest.approx(100_500, rel=2e-3)


@pytest.mark.parametrize("crs", ["IAU_2015:49900", "IAU_2015:49901", "IAU_2015:49902", "IAU_2015:49910"])
def test_mars_has_its_own_size(crs):
    degree = MARS * np.pi / 180
    unit = degree if crs.endswith("10") else 1
    network = ow.Network(shapes(crs, LineString([(10 * unit, 0), (11 * unit, 0)])))
    assert network.volume == pytest.approx(degree)
    region = ow.Region(shapes(crs, box(10 * unit, 0, 11 * unit, unit)))
    assert region.volume == pytest.approx(degree**2, rel=0.015)
    east = -10.5 if crs.endswith("01") else 10.5  # that one counts westward
    assert ow.Sphere().check(places(crs, (10.5 * unit, 0))) == pytest.approx(ow.lonlat(lon=east, lat=0))
    assert network.snap(places("IAU_2015:49900", (east, 0))).moved[0] < 0.01
    cells = ow.estimate(region, places(crs, (10.5 * unit, unit / 2)), ow.Heat(9000)).to_frame()
    assert cells.total_bounds / unit == pytest.approx([10, 0, 11, 1], abs=1e-4)
    with pytest.raises(ValueError, match="same body"):
        network.snap(places(4326, (10.5, 0)))


def test_a_local_grid_works_through_files(orbweb):
    shapes(SITE, LineString([(0, 0), (300, 400)])).to_file("drifts.gpkg")
    places(SITE, (30, 40), (60, 80)).to_file("falls.shp")
    orbweb("fit falls.shp --on drifts.gpkg --bandwidth 0.05km -o out.gpkg")
    assert gpd.read_file("out.gpkg")["size"].sum() == pytest.approx(500)
    assert "on Earth" in orbweb("fit falls.shp --on drifts.gpkg -o out.geojson", 2)
    assert "local grid" in orbweb("fit falls.shp --on sphere", 2)
    with pytest.raises(ValueError, match="cannot be placed"):
        ow.Region(shapes(SITE, box(0, 0, 9, 9))).check(places(4326, (1, 1)))


def check_cells(density, source):
    """They are valid, lie on the map, and tile the input without overlap."""
    cells = density.to_frame()
    parts = shapely.get_parts(cells.geometry.to_numpy())
    assert cells.is_valid.all() and not cells.is_empty.any()
    assert shapely.area(parts).sum() == pytest.approx(shapely.area(source.to_numpy()).sum(), rel=2e-3)
    assert cells.total_bounds == pytest.approx(source.total_bounds, rel=1e-3, abs=1e-3)
    assert cells.intensity @ cells["size"] == pytest.approx(density.total)
    return cells


@pytest.mark.parametrize(
    ("crs", "halves", "middle"),
    [
        (4326, [box(174, -48, 180, -40), box(-180, -48, -174, -40)], 180),
        (4326, [box(174, -48, 179.9999, -40), box(-180.00000000000006, -48, -174, -40)], 180),
        (3857, [box(174, -48, 180, -40), box(-180, -48, -174, -40)], 180),
        (4326, [box(174, -48, 180, -40), box(180, -48, 186, -40)], 180),
        (4326, [box(354, -48, 360, -40), box(0, -48, 6, -40)], 0),
    ],
)
def test_a_sea_cut_at_the_edge_of_the_map_is_one_region(crs, halves, middle):
    source = shapes(4326, *halves).to_crs(crs)
    region = ow.Region(source)
    assert region.outline.geom_type == "Polygon" and not region.outline.interiors
    assert region.volume == pytest.approx(zone(0, -48, 12, -40), rel=1e-4)
    offsets = np.array([[-0.3, -44], [0.4, -44], [-1, -44.5]])
    density = ow.estimate(region, places(4326, offsets[0] + (middle, 0)), ow.Heat(60e3))
    elsewhere = ow.estimate(ow.Region(shapes(4326, box(84, -48, 96, -40))), [offsets[0] + (90, 0)], ow.Heat(60e3))
    assert density.pdf(places(4326, *offsets + (middle, 0))) == pytest.approx(
        elsewhere.pdf(offsets + (90, 0)), rel=0.02, abs=0
    )
    cells = check_cells(density, source)
    assert cells["size"].groupby(level=0).sum().to_numpy() == pytest.approx(region.volume / 2, rel=0.02)


def test_halves_that_meet_along_part_of_the_date_line():
    lake = box(179, 1, 180, 2), box(-180, 1, -179.5, 2)
    region = ow.Region(shapes(4326, box(177, 0, 180, 4) - lake[0], box(-180, -1.3, -178, 3.1) - lake[1]))
    assert region.outline.geom_type == "Polygon" and len(region.outline.interiors) == 1
    assert region.volume == pytest.approx(zone(0, 0, 3, 4) + zone(0, -1.3, 2, 3.1) - zone(0, 1, 1.5, 2), rel=1e-4)


@pytest.mark.parametrize("bounds", [(-180, 75, 180, 90), (0, -90, 360, -75), (-180, 70, 180, 80), (90, 75, 180, 90)])
def test_polar_caps_rings_and_sectors(bounds):
    source = shapes(4326, box(*bounds))
    region = ow.Region(source)
    assert region.outline.is_valid and region.outline.geom_type == "Polygon"
    assert len(region.outline.interiors) == (bounds[3] == 80)
    assert region.volume == pytest.approx(zone(*bounds), rel=1e-4)
    check_cells(ow.estimate(region, [(170, np.sign(bounds[1]) * 78)], ow.Heat(200e3)), source)


def test_the_cells_of_a_polar_coast_stay_valid_as_text(orbweb):
    lon = np.linspace(-180, 180, 200)
    coast = np.column_stack([lon, -70 + 4 * np.sin(np.radians(3 * lon))])
    shapes(4326, shapely.Polygon([*coast, (180, -90), (-180, -90)])).to_file("land.gpkg")
    Path("in.csv").write_text("lon,lat\n10,-85\n")
    orbweb("fit in.csv --on land.gpkg --bandwidth 450km -o out.geojson")
    cells = gpd.read_file("out.geojson").geometry.to_numpy()
    assert shapely.is_valid(cells).all() and shapely.area(cells).sum() == pytest.approx(360 * 20, rel=1e-3)


def test_mass_flows_over_the_pole():
    density = ow.estimate(ow.Region(shapes(4326, box(-180, 75, 180, 90))), [(175, 89)], ow.Heat(200e3))
    lon, lat = np.array([-5, -175, 0]), np.array([89, 88, 90])
    distance = WGS84.inv(lon, lat, np.full(3, 175), np.full(3, 89))[2]
    gaussian = np.exp(-0.5 * (distance / 200e3) ** 2) / (2 * np.pi * 200e3**2)
    assert density.pdf(np.column_stack([lon, lat])) == pytest.approx(gaussian, rel=0.02, abs=0)


def test_a_hemisphere_is_flattened_around_its_pole_and_says_so():
    note = ow.Region(shapes(4326, box(-180, 0, 180, 90))).notes()[-1]
    assert float(note.split()[-1].rstrip("%")) == pytest.approx(100 * (np.sqrt(2) - 1), abs=1)  # Lambert's, at 90°


@pytest.mark.parametrize("latitude", [30, 90])
def test_a_region_that_no_flat_map_holds_is_refused(latitude):
    with pytest.raises(ValueError, match="Use the sphere"):
        ow.Region(shapes(4326, box(-180, -latitude, 180, latitude)))


@pytest.mark.parametrize("crs", [4326, 3857])
@pytest.mark.parametrize(
    "lines", [[[(179.99, -17), (180, -17)], [(-180, -17), (-179.99, -17)]], [[(179.99, -17), (-179.99, -17)]]]
)
def test_a_street_across_the_date_line(orbweb, crs, lines):
    source = shapes(4326, *map(LineString, lines)).to_crs(crs)
    network = ow.Network(source)
    assert network.volume == pytest.approx(WGS84.line_length([0, 0.02], [-17, -17]))
    density = ow.estimate(network, places(4326, (179.999, -17)), ow.Heat(200))
    gaussian = np.exp(-0.5 * (network.volume / 10 / 200) ** 2) / (200 * np.sqrt(2 * np.pi))
    assert density.pdf(places(4326, (-179.999, -17)))[0] == pytest.approx(gaussian, rel=0.01)
    drawn = places(crs, *density.sample(50).xy).to_crs(4326).x
    assert drawn.abs().between(179.99, 180).all()
    cells = density.to_frame(100).to_crs(4326)
    assert shapely.length(cells.geometry.to_numpy()).sum() == pytest.approx(0.02)
    assert cells.get_coordinates().x.abs().round(9).between(179.99, 180).all()


def test_a_whole_job_across_the_date_line(orbweb):
    shapes(4326, box(174, -48, 180, -40), box(-180, -48, -174, -40)).to_file("sea.geojson")
    pd.DataFrame({"lon": [179.5, -179.5, 180], "lat": -44}).to_csv("birds.csv", index=False)
    orbweb("fit birds.csv --on sea.geojson --bandwidth 80km -o out.geojson --save m.orbweb")
    out = gpd.read_file("out.geojson")
    assert out.is_valid.all() and np.ptp(out.explode().bounds[["minx", "maxx"]].to_numpy(), axis=1).max() < 1
    density = ow.load(Path("m.orbweb"))
    assert density.pdf([(179.9, -44)]) == pytest.approx(density.pdf([(-179.9, -44)]), rel=0.02, abs=0)
    assert np.ptp(density.plot().get_xlim()) == pytest.approx(1e6, rel=0.1)
