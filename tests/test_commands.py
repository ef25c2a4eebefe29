"""The analyst's commands: bare points, exposure, hotspots, comparisons, dependent rows, time and compositions."""

import json
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from PIL import Image
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

import orbweb as ow
from orbweb import progress
from orbweb.examples import town

UTM = "EPSG:32633"


def sightings(n=300, seed=0, spread=400):
    xy = np.random.default_rng(seed).normal((500_000, 5_000_000), spread, (n, 2))
    return gpd.GeoDataFrame(geometry=shapely.points(xy), crs=UTM)


def degrees(points):
    return points.to_crs(4326).get_coordinates().set_axis(["lon", "lat"], axis=1).reset_index(drop=True)


def facts(orbweb, line):
    return json.loads(orbweb(f"{line} --json"))


@pytest.fixture
def roads(orbweb):
    """Crashes in proportion to the traffic, and forty more at one spot."""
    frame = town(4)
    frame["AADT"] = np.where(np.arange(len(frame)) % 2, 3000.0, 1000.0)
    frame["class"] = np.where(frame["AADT"] > 1000, "main", "side")
    rng = np.random.default_rng(0)
    chance = (frame["AADT"] * frame.length).to_numpy()
    lines = frame.geometry.to_numpy()[rng.choice(len(frame), 400, p=chance / chance.sum())]
    along = np.append(rng.random(400), rng.uniform(0.49, 0.51, 40))
    places = shapely.line_interpolate_point(np.append(lines, [frame.geometry[2]] * 40), along, normalized=True)
    frame.to_file("streets.gpkg")
    pd.DataFrame(shapely.get_coordinates(places), columns=["x", "y"]).to_csv("crashes.csv", index=False)
    return frame, places


def test_help_loads_no_numerical_library():
    code = "import sys, orbweb.cli; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize("form", ["lonlat", "gpkg", "crs", "wkt"])
def test_bare_points_give_a_raster_cells_and_contours(orbweb, form):
    points = gpd.GeoDataFrame(geometry=[shapely.Point(500_000, 5_000_000)], crs=UTM)
    points.to_file("in.gpkg")
    tables = {
        "crs": points.get_coordinates(),
        "wkt": pd.DataFrame({"at": points.to_crs(4326).geometry.to_wkt(), "n": 1}),
    }
    tables.get(form, degrees(points)).to_csv("in.csv", index=False)
    source = {"gpkg": "in.gpkg", "crs": f"in.csv --crs {UTM}"}.get(form, "in.csv")
    found = facts(orbweb, f"fit {source} --bandwidth 0.1km -o a.tif -o a.gpkg --contours c.gpkg --levels 90%")
    crs = 32633 if form in ("gpkg", "crs") else 4326
    area = -2 * np.pi * 100**2 * np.log(0.1)
    assert found["written"] == ["a.tif", "a.gpkg", "c.gpkg"]
    assert found["contours"][0]["size"] == pytest.approx(area, rel=0.02)
    assert gpd.read_file("c.gpkg").to_crs(UTM).area[0] == pytest.approx(area, rel=0.02)
    with rasterio.open("a.tif") as raster:
        assert raster.crs.to_epsg() == gpd.read_file("a.gpkg").crs.to_epsg() == crs
        assert raster.read(1).max() == pytest.approx(1 / (2 * np.pi * 100**2), rel=0.02)


def test_python_reads_bare_points_in_their_own_crs():
    events = ow.read_events(sightings(), ow.Earth())
    density = ow.estimate(ow.Earth(), events, ow.Heat(200))
    assert density.contours().crs == UTM
    assert density.pdf(events) == pytest.approx(ow.estimate(ow.Earth(), sightings(), ow.Heat(200)).pdf(sightings()))


def test_a_geocoders_origin_is_counted_and_left_out():
    origin = pd.DataFrame({"lon": [0.0], "lat": [0.0]})
    assert list(ow.read_events(pd.concat([degrees(sightings()), origin]), ow.Earth).left_out.values()) == [1]
    gulf = pd.DataFrame({"lon": [0, 1, 2, -1], "lat": [0, 1, -1, 0]})
    assert not ow.read_events(gulf, ow.Earth).left_out


def test_cells_on_mars_are_not_tagged_as_earth(orbweb):
    gpd.GeoDataFrame(geometry=shapely.points([(10, 20), (30, -5)]), crs="IAU_2015:49900").to_file("craters.gpkg")
    for on in ("--on sphere", ""):
        orbweb(f"fit craters.gpkg {on} --bandwidth 900km --resolution 900km -o cells.parquet")
        assert "Mars" in gpd.read_parquet("cells.parquet").crs.ellipsoid.name


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit crashes.csv", "give their --crs"),
        ("fit in.csv --levels 0.5", "--levels goes with --contours"),
        ("fit in.csv --contours c.gpkg --levels 50,95", "--levels must be shares"),
        ("fit in.csv --contours c.tif", "--contours must end in"),
        ("fit in.csv --hotspot-radius 5m", "goes with --hotspots"),
        ("fit in.csv --hotspots h.csv --hotspot-level 5", "--hotspot-level must"),
        ("fit in.csv --hotspots a.csv -o a.csv", "two outputs"),
        ("fit in.csv -o a.tif --interval 0.9", "--interval adds columns"),
        ("fit in.csv --plot a.gif", "needs --time or --by"),
        ("fit in.csv --show-events", "goes with --plot"),
        ("fit in.csv --cycle day", "--cycle goes with --time"),
        ("fit in.csv --time when --cycle month", "--cycle must be"),
        ("fit in.csv --time when --cycle day", "no time of day"),
        ("fit in.csv --time when --bandwidth 100m", "two lengths"),
        ("fit in.csv --time when --contours c.gpkg", "cannot be traced"),
        ("fit in.csv --time when -o a.tif", "a raster is of one area"),
        ("fit in.csv --time kind", "holds no dates"),
        ("fit in.csv --order when --no-order", "contradict"),
        ("fit in.csv --day-first", "no effect"),
        ("fit in.csv --exposure people", "needs --on with streets"),
        ("fit in.csv --drop-unexposed", "goes with --exposure"),
        ("fit crashes.csv --on streets.gpkg --exposure flow", "streets.gpkg: the space has no column 'flow'"),
        ("fit crashes.csv --on streets.gpkg --exposure class", "features 1 (side)"),
        ("fit crashes.csv --on streets.gpkg --exposure AADT --exposure-is sum", "total or level"),
        ("fit crashes.csv --on streets.gpkg --covariates class,lanes", "no column 'lanes'"),
        ("fit crashes.csv --on streets.gpkg -o a.tif", "a raster is of one area"),
        ("compare in.csv --by kind --plot a.gif", "one picture"),
        ("fit in.csv --by kind --where kind=a --plot a.gif", "one frame"),
        ("compare in.csv --by kind --reference c", "--reference must be a value of kind: 'a', 'b'"),
    ],
)
def test_an_option_without_effect_is_refused_before_the_fit(orbweb, roads, monkeypatch, line, cause):
    table = degrees(sightings(40)).assign(kind=["a", "b"] * 20, when=pd.date_range("2021-01-01", periods=40))
    table.to_csv("in.csv", index=False)
    for name in ("estimate", "compare"):
        monkeypatch.setattr(ow, name, lambda *_, **__: pytest.fail("it was fitted"))
    assert cause in orbweb(line, 2)


def test_black_spots(orbweb, roads, monkeypatch):
    frame, places = roads
    searches = []
    search = ow.Density.hotspots
    monkeypatch.setattr(ow.Density, "hotspots", lambda *a, **k: searches.append(k) or search(*a, **k))
    line = "fit crashes.csv --on streets.gpkg --bandwidth 200m --exposure aadt --hotspots top.gpkg --plot a.png"
    said = orbweb(f"{line} --hotspot-radius 0.05km --hotspot-level 0.01 --save m.orbweb")
    top = gpd.read_file("top.gpkg")
    assert searches == [{"level": 0.01, "radius": 50, "simulations": 999}]
    assert len(top) == 1 and top.observed[0] >= 40 and top.distance(places[-1])[0] < 1
    assert frame["name"][2] in said
    orbweb("score m.orbweb crashes.csv -o s.csv --interval 0.9")
    scored = pd.read_csv("s.csv")
    assert scored.rate.to_numpy() == pytest.approx(scored.intensity / scored.exposure)
    assert scored.exposure.iloc[-1] == 1000 and (scored.rate_low <= scored.rate).all()


def test_effects_are_told(orbweb, roads):
    line = "fit crashes.csv --on streets.gpkg --bandwidth 500m --covariates class"
    pd.read_csv("crashes.csv").head(400).to_csv("crashes.csv", index=False)
    effects = {row["term"]: row for row in facts(orbweb, line)["effects"]}
    ratio = effects["class: main"]["ratio"] / effects["class: side"]["ratio"]
    assert 2.2 < ratio < 4 and "class: main" in orbweb(line)


def test_events_without_exposure_are_named_by_their_lines(orbweb, roads):
    frame, places = roads
    frame.assign(AADT=frame["AADT"].mask(frame.index == 2)).to_file("streets.gpkg")
    closed = np.flatnonzero(shapely.distance(places, frame.geometry[2]) < 1e-6)
    Path("crashes.csv").write_text(Path("crashes.csv").read_text().replace("x,y\n", "x,y\n,\n1,\n"))
    line = "fit crashes.csv --on streets.gpkg --bandwidth 200m --exposure AADT"
    said = orbweb(line, 2)
    assert f"{closed[0] + 4}, " in said and "--drop-unexposed" in said
    found = facts(orbweb, f"{line} --drop-unexposed")
    assert 40 <= found["left_out"]["where AADT is zero or missing"] <= len(closed)
    assert found["events"] == found["used"]


def test_no_hotspot_gives_an_empty_table(orbweb):
    pd.DataFrame({"hour": np.arange(0, 24, 0.25)}).to_csv("in.csv", index=False)
    assert "none at level 0.05" in orbweb("fit in.csv --on circle --period 24 --bandwidth 2h --hotspots h.csv")
    assert "p_value" in pd.read_csv("h.csv") and pd.read_csv("h.csv").empty


@pytest.mark.parametrize("how", ["--bandwidth 150m", "", "--on euclidean"])
def test_categories_share_their_cells(orbweb, how):
    near, far = degrees(sightings(200)), degrees(sightings(100, 1, 150)) + 0.02
    pd.concat([near.assign(day="Wed"), far.assign(day="Mon")]).to_csv("in.csv", index=False)
    orbweb(f"fit in.csv --by day {how} -o a.csv -o a.tif --contours c.csv")
    table = pd.read_csv("a.csv")
    assert table.day.unique().tolist() == pd.read_csv("c.csv").day.unique().tolist() == ["Mon", "Wed"]
    monday, wednesday = (part for _, part in table.groupby("day"))
    assert np.array_equal(monday.iloc[:, :2], wednesday.iloc[:, :2])
    for part, count in ((monday, 100), (wednesday, 200)):
        assert part.observed.sum() == pytest.approx(count)
        assert part.density @ part["size"] == pytest.approx(1, abs=0.03)
    with rasterio.open("a-Mon.tif") as first, rasterio.open("a-Wed.tif") as second:
        assert (first.transform, first.shape) == (second.transform, second.shape)
        assert first.read(1).argmax() != second.read(1).argmax()


def test_compare_and_score(orbweb):
    homes = pd.concat([sightings(300).assign(status="Control"), sightings(80, 1, 80).assign(status="case")])
    homes.to_file("homes.gpkg")
    line = "compare homes.gpkg --by STATUS --reference control -o r.gpkg --hotspots h.gpkg --save m.orbweb"
    found = facts(orbweb, line)
    assert found["labels"] == {"case": 80, "Control": 300} and found["p_value"] < 0.01
    assert found["overlap"] == pytest.approx(0.16, abs=0.07)  # of two round Gaussians, one five times as wide
    assert gpd.read_file("h.gpkg").contains(shapely.Point(500_000, 5_000_000))[0]
    assert gpd.read_file("r.gpkg").observed_case.sum() == pytest.approx(80)
    orbweb("score m.orbweb homes.gpkg -o s.csv --interval 0.9")
    scored = pd.read_csv("s.csv")
    assert scored.relative_risk_case.to_numpy() == pytest.approx(ow.load("m.orbweb").relative_risk(homes, "case"))
    assert (scored.probability_case + scored.probability_Control).to_numpy() == pytest.approx(1)


def test_bounds_show_progress(orbweb):
    pd.DataFrame({"hour": np.arange(24), "kind": ["a", "b"] * 12}).to_csv("in.csv", index=False)
    steps = []
    token = progress.listener.set(steps.append)
    try:
        orbweb("fit in.csv --on circle --bandwidth 2h --by kind -o a.csv --interval 0.9")
    finally:
        progress.listener.reset(token)
    assert "kind = a" in steps and "bounds at 0.9, b" in steps


def track(n=400, seed=0):
    steps = np.random.default_rng(seed).normal(0, 0.001, (n, 2))
    places = pd.DataFrame(lfilter([1], [1, -0.95], steps, axis=0) + (15, 45), columns=["lon", "lat"])
    return places, pd.Series(pd.date_range("2021-03-01", periods=n, freq="30min"))


@pytest.mark.parametrize("form", ["iso", "stamps", "ambiguous", "two", "parts", "gaps"])
def test_dates_are_the_order_of_a_track(form):
    places, times = track()
    columns = {
        "iso": {"when": times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")},
        "stamps": {"when": times},
        "ambiguous": {"when": times.dt.strftime("%d/%m/%Y %H:%M")},
        "two": {"date": times.dt.strftime("%d %b %Y"), "time": times.dt.strftime("%I:%M %p")},
        "parts": {part: getattr(times.dt, part) for part in ("year", "month", "day", "hour", "minute")},
        "gaps": {"when": times.astype(str).mask(times.index == 7, "").mask(times.index == 9, "lost")},
    }[form]
    table = places.assign(**columns)
    events = ow.read_events(table if form == "gaps" else table.sample(frac=1, random_state=0), ow.Earth)
    assert len(events) == 400 and "is their order" in events.assumed[-1]
    assert (np.sort(events.events.order) == times.to_numpy()).sum() == (398 if form == "gaps" else 400)
    assert ow.read_events(table, ow.Earth, order=False).events.order is None


def test_each_animal_has_its_own_track():
    herd = [track(200, seed)[0].add(seed).assign(timestamp=track(200)[1], animal_id=seed) for seed in range(3)]
    events = ow.read_events(pd.concat(herd).sort_values("timestamp"), ow.Earth)
    assert "a track for each animal_id" in events.assumed[-1] and len(set(events.events.groups)) == 3


def test_incidents_with_dates_get_no_order():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2021") + pd.to_timedelta(np.sort(rng.integers(0, 50_000, 600)), "min")
    crimes = degrees(sightings(600)).assign(when=when, hour=when.hour)
    by_place = crimes.sort_values("lon")
    for table in (
        crimes,
        by_place,
        by_place.assign(when=when.date[np.arange(600) // 200]),
        crimes.loc[crimes.index.repeat(3)],
    ):
        assert ow.read_events(table, ow.Earth).events.order is None
    assert ow.read_events(crimes, ow.Circle(24), columns="hour").events.order is None


def test_a_map_of_pixels_in_a_table_gets_its_grains():
    x, y = np.mgrid[:12, :12].reshape(2, -1)
    angles = Rotation.random(4, random_state=1).as_euler("ZXZ", degrees=True)[x // 6 * 2 + y // 6] % 360
    pixels = pd.DataFrame(angles, columns=["phi1", "Phi", "phi2"]).assign(x_um=x / 2, y_um=y / 2).astype(str)
    groups = ow.read_events(pixels, ow.SO3("m-3m")).events.groups
    assert np.array_equal(pd.factorize(groups)[0], x // 6 * 2 + y // 6)


@pytest.mark.parametrize(("length", "expected"), [("day", 17.5), ("week", 3 + 17.5 / 24), ("year", 181 + 17.5 / 24)])
@pytest.mark.parametrize("time", ["iso", "us", "date,clock", "date,hhmm", "y,m,d,h,min"])
def test_cycles_follow_the_clock_as_it_is_written(time, length, expected):
    row = {"iso": "2021-07-01T17:30+02:00", "us": "7/1/2021 5:30 PM", "date": "1 Jul 2021", "clock": "17:30"}
    table = degrees(sightings(2)).assign(**row, hhmm=1730, y=2021, m=7, d=1, h=17, min=30)
    table.loc[1, time.split(",")[0]] = None
    events = ow.read_events(table, ow.Earth, time=time, cycle=length, dayfirst=False)
    assert events.points[1] == pytest.approx([expected]) and events.left_out == {"with no date": 1}


def test_day_and_month_are_never_guessed(orbweb):
    table = degrees(sightings(3)).assign(when=["01/02/2021", "03/02/2021", "04/05/2021"])
    table.to_csv("in.csv", index=False)
    line = "fit in.csv --time when --bandwidth 200m,1w"
    assert "--day-first or --month-first" in orbweb(line, 2)
    assert "start='2021-02-01', end='2021-05-05'" in orbweb(f"{line} --day-first")
    assert "start='2021-01-02', end='2021-04-06'" in orbweb(f"{line} --month-first")
    table.assign(when=["13/02/2021", "soon", "04/05/2021"]).to_csv("in.csv", index=False)
    assert "line 3 (soon)" in orbweb(line, 2)


def test_streets_by_the_hour(orbweb, roads):
    frame, places = roads
    when = pd.Timestamp("2021") + pd.to_timedelta(np.random.default_rng(0).integers(0, 50_000, len(places)), "min")
    table = pd.read_csv("crashes.csv").assign(when=when)
    pd.concat([table, table.head(1).assign(x=0.0)]).to_csv("in.csv", index=False)
    line = "fit in.csv --on streets.gpkg --drop-far --time when --cycle day --bandwidth 100m,90min"
    orbweb(f"{line} --resolution 200m,6h -o a.gpkg --plot a.gif --save m.orbweb")
    cells = gpd.read_file("a.gpkg")
    assert cells.groupby("t")["observed"].sum().tolist() == pytest.approx(np.bincount(when.hour // 6))
    assert Image.open("a.gif").n_frames > 4
    orbweb("score m.orbweb in.csv --drop-far -o s.csv")
    pair = table[["x", "y"]].to_numpy(), when.hour + when.minute / 60
    expected = ow.estimate(ow.Network(frame) * ow.Circle(24), pair, ow.Heat((100, 1.5))).pdf(pair)
    assert pd.read_csv("s.csv").density[:-1].to_numpy() == pytest.approx(expected)


def test_an_exposure_holds_at_every_hour(orbweb, roads):
    pd.read_csv("crashes.csv").assign(hour=np.arange(440) % 24).to_csv("in.csv", index=False)
    line = "fit in.csv --on streets.gpkg --time hour --cycle day --exposure AADT --bandwidth 200m,2h"
    orbweb(f"{line} --resolution 200m,12h -o a.csv")
    cells = pd.read_csv("a.csv")
    assert cells.exposure.to_numpy() == pytest.approx(cells.AADT, rel=0.01)


def test_python_adds_the_time_to_the_space():
    table = degrees(sightings(30)).assign(when=pd.date_range("2021-01-01", periods=30), n=range(30))
    asked = ow.Earth() * ow.Timeline()
    for space in (ow.Earth(), asked):
        events = ow.read_events(table, space, time="when", where="n<10")
        assert events.space.b.end == pd.Timestamp("2021-01-11")
    assert ow.estimate(ow.Earth() * ow.Timeline(), events, ow.Heat((100, 2))).space is events.space


def test_a_wind_rose_counts_its_calms(orbweb):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"wdir": rng.uniform(0, 360, 100).round(), "knots": rng.gamma(4, 2, 100), "site": ["a", "b"] * 50}
    )
    table.loc[:39:2, "knots"] = 0
    table.to_csv("in.csv", index=False)
    line = "fit in.csv --on wind --columns wdir,knots --bandwidth 20deg,2"
    assert facts(orbweb, line)["calms"] == 0.2
    assert [fit.get("calms") for fit in facts(orbweb, f"{line} --by site --plot a.png")["fits"]] == [0.4, None]


def test_compositions_intervals_and_balls(orbweb):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([2, 3, 4], 50)
    table = pd.DataFrame((100 * shares).round(1), columns=["sand", "silt", "clay"]).assign(depth=rng.random(50))
    table.to_csv("in.csv", index=False)
    found = facts(orbweb, "fit in.csv --on simplex --bandwidth 0.2 --save m.orbweb -o a.csv")
    assert found["columns"] == list(pd.read_csv("a.csv").columns[:3]) == ["sand", "silt", "clay"]
    table[["clay", "sand", "silt"]].to_csv("other.csv", index=False)
    orbweb("score m.orbweb other.csv -o s.csv")
    expected = ow.estimate(ow.Simplex(3), shares, ow.Heat(0.2)).pdf(shares)
    assert pd.read_csv("s.csv").density.to_numpy() == pytest.approx(expected, rel=0.02)
    assert "lines 2" in orbweb("fit in.csv --on interval --columns sand", 2)
    assert "Interval(0, 100)" in orbweb("fit in.csv --on interval --columns sand --bounds 0:100 --bandwidth 0.2")
    pd.DataFrame(shares[:, :2], columns=["u", "v"]).to_csv("in.csv", index=False)
    assert "Ball(2)" in orbweb("fit in.csv --on ball --bandwidth 0.2")


@pytest.mark.parametrize("memory", [0, 0.98], ids=["incidents", "a track"])
def test_a_track_keeps_its_order_in_a_cycle(memory):
    steps = np.random.default_rng(0).normal(0, 1e-3, (1000, 2))
    lon, lat = (lfilter([1], [1, -memory], steps, axis=0) + (30, -25)).T
    table = pd.DataFrame({"lon": lon, "lat": lat, "when": pd.date_range("2023-01-01", periods=1000, freq="61min")})
    events = ow.read_events(table, ow.Earth(), time="when", cycle="day")
    assert ("is their order" in repr(events)) == (memory > 0)


@pytest.mark.parametrize("days", [1, 30])
def test_a_daily_pattern_is_no_order(days):
    rng = np.random.default_rng(0)
    hours = np.sort(rng.uniform(0, 24 * days, 3000))
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, "h")
    lon = rng.normal(30 + 0.01 * np.sin(hours * np.pi / 12), 0.003)
    table = pd.DataFrame({"lon": lon, "lat": rng.normal(-25, 0.003, 3000), "when": when})
    assert "is their order" not in repr(ow.read_events(table, ow.Earth(), time="when", cycle="day"))
