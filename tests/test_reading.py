"""Reading events: each column gets a meaning, and is parsed by it."""

import json
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial.transform import Rotation

import orbweb as ow
from orbweb.examples import town
from orbweb.io.events import stores
from orbweb.io.events.reader import Reader
from orbweb.io.events.reading import TableEvents
from orbweb.io.events.settings import Settings
from orbweb.io.events.survey import Survey

AXES = ow.Sphere(axial=True)
DEGREES = ow.Circle(360)
DAY = ow.Circle(24)


@pytest.fixture
def read(tmp_path):
    """Read text in which a slash ends each line, unless it has real line ends."""

    def run(text, space, name="in.csv", **settings):
        (tmp_path / name).write_text((text if "\n" in text else text.replace("/", "\n")) + "\n", "utf-8")
        return ow.read_events(tmp_path / name, space, **settings)

    return run


def lonlat_of(events):
    x, y, z = events.points.T
    return np.degrees([np.arctan2(y, x), np.arcsin(z)]).T


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("lon,lat/10,45°30", (10, 45.5)),
        ("lon,lat/73°30'W,45° 30′ 36″ N", (-73.5, 45.51)),
        ("lon,lat/W73.5,S 0 30 00", (-73.5, -0.5)),
        ("lon,lat/-0:30:00,12d30m36s", (-0.5, 12.51)),
        ("lon;lat/10°30,6'E;45,25", (10.51, 45.25)),
        ("lon,lat/1234e-3,2", (1.234, 2)),
        ("lon,lat/73-30-00W,45-30-00N", (-73.5, 45.5)),
        ("lat,NS,lon,EW/45.5,S,73.5,W", (-73.5, -45.5)),
        ("lat_deg,lat_min,lat_sec,lon_deg,lon_min/45,30,36,-0,30", (-0.5, 45.51)),
        ("lon,lat/350,10", (-10, 10)),
        ("ra,dec/10:30:00,-00:30:00", (157.5, -0.5)),
        ("RAJ2000,DEJ2000/10 30 00.0,+12 30 00", (157.5, 12.5)),
        ("ra,dec/10h30m,12d30m", (157.5, 12.5)),
        ("ra,dec/10°30',1", (10.5, 1)),
        ("ra,dec/157:30:00,1:00:00", (157.5, 1)),
        ("RA (hours),Dec/10.5,1", (157.5, 1)),
        ("lon_rad,lat_rad/1,0.5", np.degrees([1, 0.5])),
        ("event-id,location-long,location-lat/1,11,47", (11, 47)),
        ("decimalLatitude,decimalLongitude,coordinateUncertaintyInMeters/47,11,5", (11, 47)),
        ("Start_Lat,Start_Lng,lat_error,long name/47,11,0.1,oak", (11, 47)),
        ("id,the_geom/1,POINT (11 47)", (11, 47)),
        ("WKT\tid/SRID=3857;POINT(111319.490793274 0)\t1", (1, 0)),
    ],
)
def test_places_as_people_write_them(read, text, place):
    assert lonlat_of(read(text, ow.Sphere()))[0] == pytest.approx(place, abs=1e-9)


def test_sexagesimal_angles_agree_with_astropy():
    from astropy.coordinates import Angle

    rng = np.random.default_rng(0)
    ra = Angle(rng.uniform(0, 360, 40), "deg")
    dec = Angle(rng.uniform(-2, 2, 40) ** 5, "deg")
    for spelling in ({"sep": ":"}, {"sep": " ", "pad": True}, {}):
        table = pd.DataFrame({"ra": ra.to_string("hour", **spelling), "dec": dec.to_string(**spelling)})
        assert ow.read_events(table, ow.Sphere()).points == pytest.approx(ow.lonlat(lon=ra.deg, lat=dec.deg), abs=1e-7)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("time/0815/2330", [8.25, 23.5]),
        ("TIME OCC,DR_NO/815,7/30,9", [8.25, 0.5]),
        ("when/0815/0030", [8.25, 0.5]),
        ("time/081500/233036", [8.25, 23.51]),
        ("time/0815/9999", [8.25]),
        ("hour/8/99/23", [8, 23]),
        ("time/8.25/23.5", [8.25, 23.5]),
        ("time/8h15/12:30 AM/5 pm/noon", [8.25, 0.5, 17, 12]),
        ("CRASH DATE,CRASH TIME,ZIP CODE\n03/04/2021,8:15,10034", [8.25]),
        ("id,at/1,2024-03-01T08:15:00+02:00/2,2024-03-01 23:30:00 UTC", [8.25, 23.5]),
        ("hour,minute/8,15/9,99", [8.25]),
        ("time_min/495", [8.25]),
    ],
)
def test_times_of_day(read, text, hours):
    assert read(text, DAY).points == pytest.approx(hours)


@pytest.mark.parametrize(
    "text",
    [
        "dip,dip_direction/20,90",
        "strike,dip/0,20",
        "Strike,Dip/180,20E",
        "strike,dip/S0E,20 E",
        "strike,dip,dip_dir/180,20,E",
        "lon,lat,Dip Azimuth,Dip (deg)/5,50,90,20",
        "strike,dip,quadrant/180,20,E",
        "bearing,plunge/270,70",
        "plunge,trend/70,270",
        "trend,plunge/N90W,70",
        "trend,plunge/90,70W",
    ],
)
def test_a_bed_that_dips_east_has_its_pole_to_the_west(read, text):
    pole = [-np.cos(np.radians(70)), 0, -np.sin(np.radians(70))]
    assert read(text, AXES).points[0] == pytest.approx(pole)


def test_poles_are_normal_to_strike_and_dip():
    rng = np.random.default_rng(0)
    strike = rng.uniform(0, 360, 50)
    dip = rng.uniform(0, 90, 50)
    poles = ow.poles(strike=strike, dip=dip)
    for line in (ow.lines(trend=strike, plunge=0), ow.lines(trend=strike + 90, plunge=dip)):
        assert (poles * line).sum(axis=1) == pytest.approx(0, abs=1e-12)
    assert (poles[:, 2] <= 0).all() and poles == pytest.approx(ow.poles(dip_direction=strike + 90, dip=dip))
    with pytest.raises(ValueError, match="either"):
        ow.poles(dip=dip)


def test_output_for_axes_is_in_trend_and_plunge(orbweb):
    Path("in.csv").write_text("A,B\n20,0\n20,0\n")
    assert "dip_direction=A" in orbweb("fit in.csv --on axes --columns A,B", 2)
    orbweb("fit in.csv --on axes --columns dip=A,strike=B --bandwidth 8deg --resolution 2deg -o out.csv")
    out = pd.read_csv("out.csv")
    peak = out.loc[out.density.idxmax(), ["trend", "plunge", "dip_direction", "dip"]]
    assert peak.tolist() == pytest.approx([270, 70, 90, 20], abs=2) and out.plunge.min() >= 0


WINDS = "/".join(map(str, range(10, 361, 10)))


@pytest.mark.parametrize(
    ("text", "used", "left_out"),
    [
        ("direction,speed/0,0/0,3/120,0/90,2", [0, 90], 2),
        ("wind_dir/10/999/-9999/990/350", [10, 350], 3),
        ("direction/NNE/Calm/VRB/south-west/S30E", [22.5, 225, 150], 2),
        (f"wd/{WINDS}" + "/0" * 12, range(10, 361, 10), 12),
        (f"wd/{WINDS}/-99/-1", range(10, 361, 10), 2),
        ("Wind Dir (10s deg),Wind Spd/0,0/20,5/99,4", [200], 2),
        ("direction/-99/-120/40", [-99, -120, 40], 0),
        ("#YY MM DD hh WDIR WSPD\n#yr mo dy hr degT m/s\n2021 03 01 00 20 1.0\n2021 03 01 01 MM 2.0", [20], 1),
    ],
)
def test_calms_and_codes_are_counted_and_left_out(read, text, used, left_out):
    events = read(text, DEGREES)
    assert events.points.tolist() == list(used) and sum(events.left_out.values()) == left_out


def test_units_are_converted_to_the_spaces(read):
    assert read("direction_deg/90", ow.Circle()).points == pytest.approx([np.pi / 2])
    assert read("direction/1", DEGREES, angles="radians").points == pytest.approx([np.degrees(1)])
    assert read("time/6:00", ow.Circle(1440)).points == pytest.approx([360])
    assert lonlat_of(read("lon,lat/1,0.5", ow.Sphere(), angles="radians"))[0] == pytest.approx(np.degrees([1, 0.5]))
    assert read("direction,speed/0,0", DEGREES, keep_calms=True).points.tolist() == [0]


WIDE_SKY = "ra,dec/" + "/".join(f"{2 * i},{15 * i - 80}" for i in range(12))


@pytest.mark.parametrize(
    ("text", "space", "settings", "message"),
    [
        ("azimuth,dip/10,20", AXES, {}, "Say what they mean"),
        ("lon,lat,azimuth,dip/1,2,10,20", AXES, {}, "Say what they mean"),
        ("strike,dip,trend,plunge/1,2,3,4", AXES, {}, "both planes"),
        ("strike,dip/N30E,20", AXES, {}, "which side"),
        ("strike,dip/0,20N", AXES, {}, "line 2"),
        ("strike,dip/10,120", AXES, {}, "between 0 and 90"),
        ("strike,dip/10,20", ow.Sphere(), {}, "--on axes"),
        ("pickup_lon,pickup_lat,dropoff_lon,dropoff_lat/1,2,3,4", ow.Sphere(), {}, "could be meant"),
        ("lon,lat/45N,73W", ow.Sphere(), {}, "must hold longitudes"),
        ("lon,lat/10,45°75'", ow.Sphere(), {}, "must hold latitudes"),
        ("lon,lat/45,120", ow.Sphere(), {}, "swapped"),
        (WIDE_SKY, ow.Sphere(), {}, "--angles hours"),
        ("time/495/1075/1390", DAY, {}, "1440 for minutes"),
        ("time/0815/0875", DAY, {}, "line 3"),
        ("Date/2021-03-04/21-03-05", ow.Circle, {}, "--columns"),
        ("time/0.2/0.7", ow.Circle, {}, "fractions of a day"),
        (f"direction/{WINDS[:-4]}" + "/0" * 12, DEGREES, {}, "north or calm"),
        ("id,year/1,2020/2,2021", ow.Euclidean, {}, "--columns"),
        ("x/45°30", ow.Euclidean, {}, "--columns"),
        ("length,mass/39.1 mm,5/40 mm,7", ow.Euclidean, {}, "'length' must hold numbers"),
        ("direction/10/65.2-", DEGREES, {}, "line 3"),
        ("x,y/1,2", ow.Euclidean, {"angles": "radians"}, "--angles has no effect"),
        ("x,y/1,2", ow.Euclidean, {"crs": 4326}, "--crs has no effect"),
        ("lon,lat/1,2", ow.Sphere(), {"drop_far": True}, "--drop-far has no effect"),
        ("lon,lat/1,2", ow.Sphere(), {"phase": "1"}, "--phase has no effect"),
        ("lon,lat/1,2", ow.Sphere(), {"layer": "a"}, "has no effect"),
        ("lon,lat/1,2", ow.Sphere(), {"where": "lon"}, "must look like"),
        ("lon,lat/1,2", ow.Sphere(), {"where": "lon>1 and lat>2"}, "one condition"),
        ("x,day\n1,03/04/2021", ow.Euclidean, {"where": "day>2021-01-01"}, "dates such as"),
    ],
)
def test_what_is_open_or_wrong_is_asked_about(read, text, space, settings, message):
    with pytest.raises(ValueError, match=message):
        read(text, space, **settings)


@pytest.mark.parametrize("option", ["--layer a", "--join-crossings", "--max-distance 5", "--interval 0.9"])
def test_an_option_with_no_effect_is_refused(orbweb, option):
    Path("in.csv").write_text("lon,lat\n1,2\n")
    assert f"{option.split()[0]} goes with" in orbweb(f"fit in.csv --on sphere {option}", 2)


def test_a_guess_takes_no_ids_dates_or_counters(tmp_path):
    rng = np.random.default_rng(0)
    labels = {"POLYID": rng.integers(99, size=9), "t": np.arange(9) + 5, "Year": 2020, "seen": 20210304, "case_no": 7}
    labels |= {"patientid": rng.integers(99, size=9), "time": 1_614_556_800}
    table = pd.DataFrame(labels | {"acid": rng.integers(99, size=9), "cups_per_day": rng.integers(5, size=9)})
    assert ow.read_events(table, ow.Euclidean).naming.columns == ("acid", "cups_per_day")
    xy = rng.normal(size=(9, 2))
    gpd.GeoDataFrame(table, geometry=shapely.points(xy), crs=3857).to_file(tmp_path / "points.gpkg")
    assert ow.read_events(tmp_path / "points.gpkg", ow.Euclidean).points == pytest.approx(xy)


def test_a_wide_table_is_read_in_the_order_named():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 40))).add_prefix("v").astype(str)
    names = table.columns[::-1].tolist()
    assert ow.read_events(table, ow.Euclidean, columns=names).points == pytest.approx(table[names].to_numpy(float))


SIGHTINGS = """x,kind,year,day,w
1,tiger,2019,2019-12-31 23:00,1
2,"boar, wild",2020,2020-01-01,XX
3,tiger,2021,2021-06-01T10:00,1
-5,deer,,,1"""


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"where": "kind=tiger"}, [1, 3]),
        ({"where": "KIND != tiger,deer"}, [2]),
        ({"where": 'kind="boar, wild"'}, [2]),
        ({"where": ["year>=2020", "kind==tiger"]}, [3]),
        ({"where": "year=2020.0"}, [2]),
        ({"where": "year!="}, [1, 2, 3]),
        ({"where": "day<=2019-12-31"}, [1]),
        ({"missing": [-5, "xx"], "weights": "w"}, [1, 3]),
    ],
)
def test_choosing_rows_and_missing_codes(read, settings, kept):
    events = read(SIGHTINGS, ow.Euclidean(1), columns="x", **settings)
    assert events.points.tolist() == kept and sum(events.left_out.values()) == 4 - len(kept)
    assert events.column("x").astype(int).tolist() == kept


def test_a_model_remembers_its_frame(orbweb):
    from astropy.coordinates import SkyCoord

    rng = np.random.default_rng(0)
    stars = SkyCoord(rng.normal(187, 9, 20), rng.normal(12, 9, 20), unit="deg")
    galactic = pd.DataFrame({"glat": stars.galactic.b.deg, "glon": stars.galactic.l.deg})
    ecliptic = stars.barycentricmeanecliptic
    pd.DataFrame({"ra": stars.ra.deg, "dec": stars.dec.deg}).to_csv("in.csv")
    galactic.to_csv("galactic.csv")
    pd.DataFrame({"elon": ecliptic.lon.deg, "elat": ecliptic.lat.deg}).to_csv("ecliptic.csv")
    Path("earth.csv").write_text("lon,lat\n1,2\n")
    orbweb("fit in.csv --on sphere --bandwidth 10deg --save m.orbweb")
    model = ow.load("m.orbweb")
    expected = model.pdf(ow.lonlat(lon=stars.ra.deg, lat=stars.dec.deg))
    for name in ("galactic.csv", "ecliptic.csv"):
        assert "converted" in orbweb(f"score m.orbweb {name} -o out.csv")
        assert pd.read_csv("out.csv").density.to_numpy() == pytest.approx(expected, rel=1e-4)
    for points in (galactic, ow.read_events(galactic, ow.Sphere()), ow.read_events(galactic, model)):
        assert model.pdf(points) == pytest.approx(expected, rel=1e-4)
    assert "in the sky" in orbweb("score m.orbweb earth.csv -o out.csv", 2)


def test_a_model_remembers_its_columns(orbweb):
    table = pd.DataFrame(np.random.default_rng(0).normal((40, 3), 1, (20, 2)), columns=["age", "income"])
    density = ow.estimate(ow.Euclidean(2), table, ow.Heat(1))
    density.save("m.orbweb")
    expected = density.pdf(table.to_numpy())
    turned = table[["income", "age"]]
    for points in (turned, turned.rename(columns=str.upper), ow.read_events(turned, ow.Euclidean)):
        assert density.pdf(points) == pytest.approx(expected)
    turned.assign(height=1.5).to_csv("in.csv")
    orbweb("score m.orbweb in.csv -o out.csv")
    assert pd.read_csv("out.csv").density.to_numpy() == pytest.approx(expected)
    turned.rename(columns={"age": "years"}).to_csv("in.csv")
    assert "'age', 'income'" in orbweb("score m.orbweb in.csv -o out.csv", 2)
    with pytest.raises(ValueError, match="fitted on the columns age, income"):
        density.pdf(turned.rename(columns={"age": "years"}))


def test_streets_with_no_crs(orbweb):
    streets = town(4)
    places = gpd.GeoSeries(shapely.points(ow.Network(streets).uniform(20).xy), crs=streets.crs).to_crs(4326)
    streets.to_crs(4326).set_crs(None, allow_override=True).to_parquet("plain.parquet")
    streets.to_parquet("streets.parquet")
    places.get_coordinates().to_csv("xy.csv")
    places.get_coordinates().set_axis(["Longitude", "Latitude"], axis=1).to_csv("lonlat.csv")
    places.to_wkt(rounding_precision=-1).to_csv("wkt.csv", header=["location"])
    for events, on in (("lonlat.csv", "plain.parquet"), ("wkt.csv", "streets.parquet")):
        facts = json.loads(orbweb(f"fit {events} --on {on} --bandwidth 90m -o out.csv --json"))
        assert facts["unit"] == "metre" and facts["furthest_snap"] < 0.01 and "WGS 84" in facts["assumed"][0]
        assert pd.read_csv("out.csv")["size"].sum() == pytest.approx(ow.Network(streets).volume, rel=0.005)
    assert json.loads(orbweb("fit xy.csv --on plain.parquet --bandwidth 0.001 --json"))["unit"] == "unit"
    with pytest.raises(ValueError, match="no CRS"):
        ow.read_events("lonlat.csv", ow.Network.from_file("plain.parquet"))


def test_x_and_y_stay_in_the_order_named(read):
    assert read("x,y/1,8", ow.Region(shapely.box(0, 0, 9, 9)), columns="y,x").points[0] == pytest.approx([8, 1])


def test_a_scan_gives_its_symmetries_and_grains(read):
    header = "Channel Text File\nPhases\t2\n3;3;3\t90;90;90\tIron\t11\t229\n3;3;5\t90;90;120\tTitanium\t9\t194\n"
    pixels = [(1, 10)] * 3 + [(1, 40)] * 3 + [(0, 0)] * 7 + [(2, 20)] * 2
    text = header + "Phase\tX\tY\tEuler1\tEuler2\tEuler3\n"
    text += "\n".join(f"{phase}\t{x}\t0\t{angle}\t{angle}\t0" for x, (phase, angle) in enumerate(pixels))
    iron = read(text, ow.SO3, "scan.ctf")
    assert iron.space.symmetry == "m-3m" and len(iron) == 6 and iron.left_out["unindexed"] == 7
    assert len(set(iron.events.groups)) == 2
    assert (iron.points[0].inv() * Rotation.from_euler("ZXZ", [10, 10, 0], degrees=True)).magnitude() < 1e-9
    assert read(text, ow.SO3, "scan.ctf", phase="titanium").space.symmetry == "6/mmm"
    parts = read(text, ow.SO3, "scan.ctf", by="phase").split()
    assert {name: part.space.symmetry for name, part in parts.items()} == {"Iron": "m-3m", "Titanium": "6/mmm"}


def test_unindexed_pixels_of_a_plain_table(read):
    events = read("phi1,PHI,phi2,CI/0.1,0.2,0.3,0.8/12.56637,12.56637,12.56637,0/1,1,1,-1", ow.SO3())
    assert events.left_out == {"unindexed": 2} and events.points.as_euler("ZXZ")[0] == pytest.approx([0.1, 0.2, 0.3])


def test_a_category_with_one_event_stops_no_other(orbweb):
    values = np.random.default_rng(0).normal(size=41)
    pd.DataFrame({"x": values, "site": ["10"] * 20 + ["9"] * 20 + ["lone"]}).to_csv("in.csv", index=False)
    fits = json.loads(orbweb("fit in.csv --on euclidean --method heat --by SITE --interval 0.9 -o out.csv --json"))[
        "fits"
    ]
    assert [(fit["category"], fit["events"]) for fit in fits] == [("9", 20), ("10", 20), ("lone", 1)]
    assert fits[2]["bandwidth"] == pytest.approx(np.mean([fit["bandwidth"] for fit in fits[:2]], axis=0))


@pytest.mark.parametrize("held", [0, 4])
def test_categories_are_read_in_one_pass(read, monkeypatch, held):
    passes = []
    batches = stores._batches
    monkeypatch.setattr(stores, "_batches", lambda *arguments: passes.append(1) or batches(*arguments))
    monkeypatch.setattr(stores, "MOST_HELD", held)
    parts = read("x,kind/1,a/2,b/6,a", ow.Euclidean(1), by="kind").split()
    totals = {name: ow.estimate(part.space, part, ow.Heat(1)).total for name, part in parts.items()}
    assert totals == {"a": 2, "b": 1} and len(passes) == 1


def test_a_globe_is_that_of_the_events_crs(orbweb):
    gpd.GeoDataFrame(geometry=[shapely.Point(10, 20)], crs="IAU_2015:49900").to_parquet("mars.parquet")
    facts = json.loads(
        orbweb("fit mars.parquet --on sphere --bandwidth 1000km --resolution 20deg -o out.parquet --json")
    )
    assert facts["bandwidth"] == pytest.approx(1000 / 3396.19)
    assert gpd.read_parquet("out.parquet").crs.ellipsoid.semi_major_metre == pytest.approx(3_396_190)


def test_an_order_is_read_as_numbers_or_as_times(read):
    assert read("x;t/1;0,5/2;1,5", ow.Euclidean, order="t").events.order.tolist() == [0.5, 1.5]
    times = read("x,t/1,2024-03-01T10:00:00Z/2,2024-03-01T12:00:00+01:00", ow.Euclidean, order="t").events.order
    assert np.diff(times) == np.timedelta64(1, "h")
    with pytest.raises(ValueError, match="order"):
        read("x,t\n1,03/04/2024\n2,04/04/2024", ow.Euclidean, order="t")


def test_a_flat_model_remembers_the_crs_of_its_points():
    xy = np.random.default_rng(0).normal((500_000, 5e6), 100, (20, 2))
    places = gpd.GeoDataFrame({"x": 0.5, "y": np.ones(20)}, geometry=shapely.points(xy), crs=32633)
    density = ow.estimate(ow.Euclidean(2), ow.read_events(places, ow.Euclidean), ow.Heat(50))
    assert density.to_frame().columns[:2].tolist() == ["x", "y"]
    for space in (density, ow.Euclidean):
        assert density.pdf(ow.read_events(places.to_crs(4326), space)) == pytest.approx(density.pdf(xy), rel=1e-5)


def test_workers_split_categories_as_memory_does(tmp_path):
    table = pd.DataFrame({"direction": [10.0, 20, 200, 999], "kind": list("abab")})
    table.to_parquet(tmp_path / "in.parquet")
    survey = Survey.open(tmp_path / "in.parquet", Settings(by="kind"))
    part = TableEvents.of(survey, Reader(survey, DEGREES), stores.OnCluster).split()["a"]
    expected = ow.estimate(DEGREES, [10, 200], ow.Heat(30)).pdf([0, 90])
    assert ow.estimate(DEGREES, part, ow.Heat(30)).pdf([0, 90]) == pytest.approx(expected, rel=1e-3)
