"""The interactive page, in a real browser. Those tests skip without Chromium."""

import base64
import gzip
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer

import orbweb as ow
from orbweb.io.page.surfaces import Pixels

ORIGIN = np.array([610_000.0, 5_040_000.0])
UTM = 32618
HOSTILE = '</script><img src=x onerror="document.title=1"> & Main'
DEGREES = Transformer.from_crs(UTM, 4326, always_xy=True)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file. No request leaves the browser: each is listed in `page.asked` and dropped."""
    context = browser.new_context(viewport={"width": 1000, "height": 700}, offline=True)
    errors = []

    def opened(path):
        page = context.new_page()
        page.asked = []
        page.on("pageerror", lambda error: errors.append(error))
        page.route(lambda url: not url.startswith("file:"), lambda r: (page.asked.append(r.request.url), r.abort()))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]", state="attached")
        return page

    yield opened
    context.close()
    assert not errors


def hover(page, lon, lat):
    x, y = page.evaluate("at => Object.values(map.latLngToContainerPoint(at))", [lat, lon])
    page.mouse.move(x, y)
    rows = page.locator("#hover:visible tr").all()
    return dict(row.locator("th, td").all_text_contents() for row in rows)


@pytest.fixture(scope="module")
def town():
    """Five by five streets, with 100 scattered crashes and 60 around the middle of one block."""
    ticks = np.arange(5) * 400.0
    ends = [((a, b), (a + 400, b)) for a in ticks[:-1] for b in ticks]
    ends += [(start[::-1], end[::-1]) for start, end in ends]
    names = [HOSTILE if start == (400, 800) and end == (800, 800) else "Quiet Road" for start, end in ends]
    streets = gpd.GeoDataFrame({"name": names}, geometry=shapely.linestrings(np.array(ends) + ORIGIN), crs=UTM)
    rng = np.random.default_rng(1)
    scattered = shapely.line_interpolate_point(rng.choice(streets.geometry.values, 100), rng.uniform(0, 400, 100))
    spot = np.column_stack([rng.normal(600, 25, 60), np.full(60, 800)]) + ORIGIN
    return streets, np.vstack([shapely.get_coordinates(scattered), spot])


@pytest.fixture(scope="module")
def street_page(town, tmp_path_factory):
    streets, crashes = town
    folder = tmp_path_factory.mktemp("page")
    streets.to_file(folder / "streets.gpkg")
    density = ow.estimate(ow.Network.from_file(folder / "streets.gpkg"), crashes, ow.Heat(60))
    density.to_html(folder / "map.html", title=HOSTILE)
    return density, folder / "map.html"


def test_hover_gives_the_value_and_the_streets_columns_as_text(street_page, visit):
    density, path = street_page
    page = visit(path)
    middle = ORIGIN + [600, 800]
    shown = hover(page, *DEGREES.transform(*middle))
    assert float(shown["events per km"]) == pytest.approx(160_000 * density.pdf([middle])[0], rel=0.1)
    assert shown["name"] == HOSTILE
    assert page.title() == HOSTILE
    assert HOSTILE in page.inner_text("#hotspots li:first-child")
    assert page.locator("img[src=x]").count() == 0
    assert hover(page, *DEGREES.transform(*(ORIGIN + 200))) == {}


def test_a_click_flies_to_the_hotspot(street_page, visit):
    page = visit(street_page[1])
    before = page.evaluate("map.getZoom()")
    page.evaluate("void map.once('moveend', () => document.body.dataset.flown = 1)")
    page.click("#hotspots button")
    page.wait_for_selector("body[data-flown]", state="attached")
    centre = page.evaluate("map.getCenter()")
    assert page.evaluate("map.getZoom()") > before + 1
    assert DEGREES.transform(centre["lng"], centre["lat"], direction="INVERSE") == pytest.approx(
        ORIGIN + [600, 800], abs=60
    )


def test_no_host_is_asked_until_the_base_map_is_on(street_page, visit):
    page = visit(street_page[1])
    page.evaluate("void map.zoomIn(1, {animate: false})")
    page.wait_for_timeout(200)
    assert page.asked == []
    page.check("#show-base")
    assert page.locator("img[src^='https://tile.openstreetmap.org/']").count() > 0


def test_the_estimate_is_painted_and_can_be_switched_off(street_page, visit):
    page = visit(street_page[1])
    page.wait_for_timeout(400)
    painted = page.locator("#map").screenshot()
    page.uncheck("#show-estimate")
    assert len(page.locator("#map").screenshot()) < len(painted) / 1.5


@pytest.mark.parametrize("events", [False, True])
def test_the_page_holds_the_events_only_if_asked(tmp_path, events):
    points = np.random.default_rng(0).normal([10, 50], 0.01, (50, 2))
    ow.estimate(ow.Earth(), points, ow.Heat(500)).to_html(tmp_path / "map.html", hotspots=False, events=events)
    packed = (tmp_path / "map.html").read_text().split('application/octet-stream">')[1].split("<")[0]
    content = gzip.decompress(base64.b64decode(packed))
    numbers = np.frombuffer(content[: len(content) // 8 * 8])
    numbers = numbers[np.isfinite(numbers)]
    eastings = 6378137 * np.radians(points[:, 0])
    assert all(np.isclose(numbers, x, rtol=0, atol=0.01).any() == events for x in eastings[:10])


@pytest.mark.parametrize("centre", [(13.4, 52.5), (180, -17), (20, 80)])
def test_a_heat_map_peaks_where_a_gaussian_does(tmp_path, visit, centre):
    ow.estimate(ow.Earth(), [centre] * 100, ow.Heat(1000)).to_html(tmp_path / "map.html", hotspots=False)
    page = visit(tmp_path / "map.html")
    middle = page.evaluate("map.getCenter()")
    assert (middle["lng"] - centre[0] + 180) % 360 == pytest.approx(180, abs=0.01)
    shown = hover(page, middle["lng"], centre[1])
    assert float(shown["events per square metre"]) == pytest.approx(100 / (2e6 * np.pi), rel=0.03)
    assert page.locator("#show-contours").is_checked()


def test_the_command_switches_between_groups(orbweb, tmp_path, visit):
    rng = np.random.default_rng(0)
    places = np.vstack([rng.normal([10, 50], 0.01, (200, 2)), rng.normal([10.1, 50], 0.01, (200, 2))])
    table = pd.DataFrame(places, columns=["lon", "lat"]).assign(kind=["<b>west</b>"] * 200 + ["east"] * 200)
    table.to_csv(tmp_path / "events.csv", index=False)
    orbweb("fit events.csv --by kind --bandwidth 400 -o map.html")
    page = visit(tmp_path / "map.html")
    values = {}
    for label in "<b>west</b>", "east":
        page.select_option("#group", label=label)
        page.mouse.move(1, 1)
        values[label] = float(hover(page, 10, 50)["events per square km"])
    assert values["<b>west</b>"] > 10 > 0.01 > values["east"]


def test_a_comparison_shows_the_risk_on_each_side(tmp_path, visit):
    rng = np.random.default_rng(1)
    points = rng.uniform([10, 50], [10.1, 50.1], (3000, 2))
    labels = np.where(rng.random(3000) < np.where(points[:, 0] > 10.05, 0.7, 0.3), "case", "control")
    ow.compare(ow.Earth(), points, labels).to_html(tmp_path / "map.html")
    page = visit(tmp_path / "map.html")
    assert float(hover(page, 10.08, 50.05)["probability of case"]) == pytest.approx(0.7, abs=0.1)
    assert float(hover(page, 10.02, 50.05)["probability of case"]) == pytest.approx(0.3, abs=0.1)


def test_the_slider_moves_through_the_day(tmp_path, visit):
    rng = np.random.default_rng(0)
    space = ow.Earth() * ow.Circle(24)
    events = rng.normal([10, 50], 0.01, (500, 2)), rng.normal(18.5, 1, 500)
    ow.estimate(space, events, ow.Heat((500, 1))).to_html(tmp_path / "map.html", hotspots=False)
    page = visit(tmp_path / "map.html")
    values = []
    for hour in 6, 18:
        page.fill("#time", str(hour))
        page.mouse.move(1, 1)
        values.append(float(next(iter(hover(page, 10, 50).values()))))
    assert "18:00" in page.inner_text("#moment")
    assert values[1] > 100 * values[0]


def test_a_space_without_a_map_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(ValueError, match="has no page"):
        ow.estimate(ow.Circle(), [0.1, 0.2, 1.0], ow.Heat(0.3)).to_html(tmp_path / "map.html")
    assert not list(tmp_path.iterdir())


def test_a_page_has_one_finer_picture_for_each_town_and_none_that_repeats_another():
    rng = np.random.default_rng(0)
    towns = np.vstack([rng.normal(centre, 0.01, (200, 2)) for centre in [(10, 50), (13, 52)]])
    pixels = Pixels([ow.estimate(ow.Earth(), towns, ow.Heat(100))], views=1)
    assert len(pixels.rasters) in (3, 4, 5)
    widths = [each.bounds[2] - each.bounds[0] for each in pixels.rasters]
    for rank, each in enumerate(pixels.rasters):
        middle = np.reshape(each.bounds, (2, 2)).mean(axis=0, keepdims=True)
        around = [other for other in range(rank) if len(pixels.rasters[other].locate(middle)[0])]
        assert all(widths[rank] < 0.4 * widths[other] for other in around)


@pytest.mark.parametrize("lon", [177, -177])
def test_contours_lie_on_their_picture_across_the_date_line(lon):
    events = np.random.default_rng(0).normal((lon, -20), 5, (40, 2))
    events[:, 0] = (events[:, 0] + 180) % 360 - 180
    density = ow.estimate(ow.Earth(), np.vstack([events, [(0, 0)]]), ow.Heat(200_000), weights=[1] * 40 + [0.07])
    pixels = Pixels([density], views=1)
    west, _, east, _ = pixels.rasters[0].bounds
    (shape,) = pixels.plane.paths(density.contours([0.9]).geometry)
    assert west < shape["bounds"][0] < shape["bounds"][2] < min(east, shape["bounds"][0] + 5e6)
