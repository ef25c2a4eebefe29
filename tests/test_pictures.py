"""Pictures are rendered, and read back as a person would: a place's colour is looked up on the bar."""

import io
import subprocess
import sys
from itertools import combinations

import geopandas
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet
from PIL import Image
from scipy import stats
from scipy.spatial.transform import Rotation
from zoo import LAKE, ball, street_grid

import orbweb as ow
from orbweb import plot
from orbweb.answers.layers import Scale
from orbweb.plot.colours import MASKED, colour_scale
from orbweb.plot.ordering import naturally
from orbweb.plot.scalebar import ScaleBar
from orbweb.plot.textures import SECTORS

ORIGIN = np.array([500_000.0, 4_000_000.0])


@pytest.fixture(autouse=True)
def _closed():
    yield
    plt.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def town(size=11):
    lines = geopandas.GeoSeries(street_grid(size), crs=32633).translate(*ORIGIN)
    return geopandas.GeoDataFrame(geometry=lines)


def rendered(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3] / 255


def colours_at(ax, xy, pixels=None):
    pixels = rendered(ax.figure) if pixels is None else pixels
    column, row = ax.transData.transform(np.reshape(xy, (-1, 2))).T
    return pixels[(len(pixels) - row).astype(int), column.astype(int)]


def bars(figure):
    return [ax for ax in figure.findobj(Axes) if ax.get_label() == "<colorbar>"]


def read(ax, xy):
    """The values whose colours on the figure's one bar are nearest to those at the places."""
    pixels = rendered(ax.figure)
    seen = colours_at(ax, xy, pixels)
    (bar,) = bars(ax.figure)
    heights = np.linspace(0.004, 0.996, 400)
    places = bar.transData.inverted().transform(bar.transAxes.transform(np.column_stack([0 * heights + 0.5, heights])))
    distance = np.abs(seen[:, None] - colours_at(bar, places, pixels)).max(axis=2)
    assert (distance.min(axis=1) < 0.06).all(), "a colour is not on the bar"
    return places[distance.argmin(axis=1), 1]


def key(figure):
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    return " | ".join(text.get_text() for each in legends for text in (each.get_title(), *each.get_texts()))


def contours(ax):
    return [each.get_paths()[0].vertices for each in ax.collections if isinstance(each, ContourSet)]


def badges(ax):
    return {text.get_text(): np.array(text.xy) for text in ax.texts if text.get_text().isdigit()}


def gaussian(distance, sigma):
    return np.exp(-0.5 * (np.asarray(distance) / sigma) ** 2) / (2 * np.pi * sigma**2)


# Colours and units


def test_colours_and_units_need_no_matplotlib():
    code = "import sys, orbweb.plot.colours, orbweb.plot.quantity; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("kind", Scale)
@pytest.mark.parametrize("spread", [0, 0.1, 1, 4])
def test_scales_rise_and_have_ticks(kind, spread, rng):
    values = rng.lognormal(0, spread, 500)
    values = values / (1 + values) if kind is Scale.SHARE else values
    scale = colour_scale(kind, np.append(values, np.nan), np.ones(501))
    assert (np.diff(scale.stops) > 0).all() and len(scale.ticks()) > 1
    assert scale.high >= 0.999 * min(values.max(), 1000)
    assert scale.colours(np.array([np.nan, values[0]]))[:, 3].tolist() == [0, 255]


def test_streets_are_coloured_by_events_per_km():
    road = ow.Network.from_edges(ORIGIN + [(0, 0), (4000, 0), (4000, 1500)], [(0, 1), (1, 2)], crs=32633)
    ax = ow.estimate(road, [ORIGIN + (1500, 0)] * 3, ow.Heat(300)).plot()
    x = np.array([1500, 1800, 1050])
    assert read(ax, ORIGIN + np.outer(x, (1, 0))) == pytest.approx(3000 * stats.norm.pdf(x, 1500, 300), rel=0.06)
    assert bars(ax.figure)[0].get_ylabel() == "events per km (intensity × 1,000)"


def test_the_worst_junction_looks_the_worst(rng):
    streets = ow.Network(town())
    worst, second = ORIGIN + (200, 300), ORIGIN + (700, 600)
    events = np.vstack([streets.uniform(3000).xy, [worst] * 60, [second] * 25])
    density = ow.estimate(streets, events, ow.Heat(2))
    ax = density.plot()
    assert read(ax, [worst, second]) == pytest.approx(1000 * density.intensity([worst, second]), rel=0.12)
    brightness = colours_at(ax, [worst, second]).sum(axis=1)
    assert brightness[0] + 0.25 < brightness[1]


def test_a_spike_under_a_pixel_shows(rng):
    events = np.vstack([rng.random((4000, 2)), [(0.3, 0.7)] * 300])
    ax = ow.estimate(ow.Box([(0, 1), (0, 1)]), events, ow.Heat(2e-4)).plot(levels=[])
    assert (colours_at(ax, [(0.303, 0.7), (0.3, 0.697)]).sum(axis=1) < 0.5).all()


def test_a_region_is_coloured_inside_only():
    ax = ow.estimate(ow.Region(LAKE), [(8, 3.5)], ow.Heat(0.4)).plot()
    assert read(ax, [(8, 3.5), (8, 3.1), (8.6, 3.5)]) == pytest.approx(gaussian([0, 0.4, 0.6], 0.4), rel=0.08)
    assert (colours_at(ax, [(4, 3), (10.1, 3)]) == 1).all()


def test_masked_streets_and_the_rate():
    roads = town(3).assign(traffic=[0] + [1000] * 11)
    streets = ow.Network(roads)
    middles = shapely.get_coordinates(roads.centroid)
    density = ow.estimate(streets, middles[1:], ow.Heat(2000), exposure="traffic")
    ax = density.plot()
    assert read(ax, middles[5]) == pytest.approx(1 / 100 / 1000, rel=0.05)
    assert np.abs(colours_at(ax, middles[0]) - to_rgb(MASKED)).max() < 0.15 and "masked" in key(ax.figure)


def test_masked_pixels(rng):
    events = rng.random((300, 2)) * (0.5, 1)
    density = ow.estimate(ow.Box([(0, 1), (0, 1)]), events, ow.Heat(3), exposure=lambda xy: 4.0 * (xy[:, 0] < 0.5))
    ax = density.plot()
    assert read(ax, [(0.2, 0.5), (0.45, 0.1)]) == pytest.approx(300 / 0.5 / 4, rel=0.05)
    assert colours_at(ax, (0.8, 0.5))[0] == pytest.approx(to_rgb(MASKED), abs=0.01)


def test_an_even_rate_has_no_seams_between_tracts():
    squares = [shapely.box(x, y, x + 1, y + 1) for x in range(3) for y in range(2)]
    tracts = geopandas.GeoDataFrame({"people": [100, 4000, 200, 3000, 5000, 100]}, geometry=squares)
    middles = shapely.get_coordinates(tracts.centroid)
    density = ow.estimate(ow.Region(tracts), middles, ow.Heat(20), counts=tracts.people // 100, exposure="people")
    image = density.plot().images[0].get_array()
    assert (image.min(), image.max()) == pytest.approx((0.01, 0.01), rel=0.03)


# Options


def test_options_on_a_plane():
    density = ow.estimate(ow.Euclidean(2), pd.DataFrame({"a$": [10.0], "b$": [20.0]}), ow.Heat(1))
    ax = density.plot(cmap="viridis", vmax=0.12, extent=(9, 12, 18, 21), levels=[0.3, 0.95])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim(), ax.get_ylim()) == ("a$", "b$", (9, 12), (18, 21))
    assert colours_at(ax, (10, 20))[0] == pytest.approx(plt.get_cmap("viridis")(1.0)[:3], abs=0.02)
    assert read(ax, (11.2, 20)) == pytest.approx(gaussian(1.2, 1), rel=0.05)
    for ring, share in zip(contours(ax), (0.3, 0.95), strict=True):  # of all the mass, not of what is in view
        assert np.hypot(*(ring - (10, 20)).T) == pytest.approx(np.sqrt(-2 * np.log(1 - share)), rel=0.03)
    red, green, blue = colours_at(density.plot(color="green"), (10.9, 20))[0]
    assert green > red + 0.2 and green > blue + 0.2


def test_the_same_vmax_gives_the_same_colours(rng):
    scales = [colour_scale(Scale.AMOUNT, rng.lognormal(0, spread, 500), np.ones(500), 5) for spread in (0.1, 3)]
    assert np.array_equal(*(scale.colours(np.linspace(0, 6, 20)) for scale in scales))


def test_a_curve_shades_its_levels():
    ax = ow.estimate(ow.Euclidean(), [5], ow.Heat(1)).plot(color="blue", levels=[0.6827], extent=(2, 9))
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(stats.norm.pdf(x, 5), abs=1e-3) and ax.get_xlim() == (2, 9)
    inner, within, beyond = colours_at(ax, [(4.5, 0.1), (5.95, 0.1), (6.05, 0.1)])
    assert (inner == within).all() and beyond[0] > within[0] + 0.2


def test_a_rose_is_a_compass():
    ax = ow.estimate(ow.Circle(360), [90], ow.Heat(10)).plot()
    xy = max(ax.lines, key=lambda line: line.get_linewidth()).get_xydata()
    assert xy[np.hypot(*xy.T).argmax(), 1] == pytest.approx(0, abs=0.01) and xy[:, 0].max() > 0.5


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (ow.Circle(24), {"cmap": "viridis"}, "cmap does not apply to a rose"),
        (ow.SO3(), {"extent": (0, 1, 0, 1)}, "extent does not apply to a pole figure"),
        (ow.Sphere(), {"levels": [50]}, "share of the mass"),
        (ow.Sphere(), {"cmap": "verdigris"}, "cmap must be"),
        (ow.Sphere(), {"vmax": -1}, "vmax must be positive"),
        (ow.Sphere(), {"show": "rate"}, "show must be one of density"),
        (ow.Sphere(), {"hotspots": pd.DataFrame({"a": [1]})}, "no geometry"),
        (ow.Sphere(4), {"show": "bandwidth"}, "only a density"),
        (ow.Network(town(3)), {"extent": town(3).total_bounds}, "another order"),
        (ow.Network(town(3)), {"extent": (13, 14, 52, 53)}, "outside the map"),
    ],
)
def test_refusals(space, options, message):
    density = ow.estimate(space, space.uniform(5), ow.Heat(space.diameter / 5))
    with pytest.raises(ValueError, match=message):
        density.plot(**options)
    assert not plt.get_fignums()


def test_the_scale_bar_follows_a_zoom_and_ground_is_true():
    lines = geopandas.GeoSeries(street_grid(11, 2000.0), crs=32633).translate(500_000, 6_650_000).to_crs(4326)
    streets = ow.Network(lines)
    ax = ow.estimate(streets, streets.uniform(50), ow.Heat(2000)).plot()
    (bar,) = ax.findobj(ScaleBar)
    for zoom, text, metres in ((1, "5 km", 5000), (20, "200 metres", 200)):
        ax.set_xlim(np.mean(ax.get_xlim()) + np.array([-0.5, 0.5]) * np.ptp(ax.get_xlim()) / zoom)
        east = bar.size_bar.get_children()[0].get_width() * 111_320 * np.cos(np.radians(np.mean(ax.get_ylim())))
        assert bar.txt_label.get_text() == text and east == pytest.approx(metres, rel=0.01)
    assert ax.get_aspect() == pytest.approx(2, rel=0.01)  # at 60° north


# Specks and the globe


def test_a_town_on_a_long_road_gets_a_close_up():
    lines = [*town().geometry, shapely.LineString([ORIGIN, ORIGIN - (90_000, 70_000)])]
    streets = ow.Network(geopandas.GeoSeries(lines, crs=32633))
    density = ow.estimate(streets, ow.Network(town()).uniform(400).xy, ow.Heat(150))
    whole, close, _ = density.plot().figure.axes
    assert np.ptp(whole.get_xlim()) > 90_000 and 1000 < np.ptp(close.get_xlim()) < 2000
    place = ORIGIN + (550, 500)
    assert read(close, place) == pytest.approx(1000 * density.intensity([place]), rel=0.1)


def test_two_cities_get_a_close_up_each():
    cities = np.array([(-0.1, 51.5), (179.99, -17.0)])
    ax = ow.estimate(ow.Earth(), cities, ow.Heat(3000), weights=[300, 100]).plot()
    for close, city, weight in zip(ax.figure.axes[1:3], cities, (300, 100), strict=True):
        x = np.mean(close.get_xlim())
        assert abs((x - city[0] + 180) % 360 - 180) < 0.02 and np.ptp(close.get_ylim()) < 0.3
        north = (city[0] + 360 * round((x - city[0]) / 360), city[1] + 3000 / 111_000)
        assert read(close, north) == pytest.approx(1e6 * weight * gaussian(3000, 3000), rel=0.08)


@pytest.mark.parametrize("lat", [48.0, 90.0])
def test_the_sphere_zooms_to_a_city(lat):
    ax = ow.estimate(ow.Sphere(), ow.lonlat(lon=[2.3], lat=[lat]), ow.Heat(1e-3)).plot(levels=[])
    middle = (2.3, lat) if lat < 90 else (2000, 800)  # around a pole, the axes are in metres
    expected = gaussian(0 if lat < 90 else np.hypot(*middle) / 6.371e6, 1e-3)
    assert read(ax, middle) == pytest.approx(expected, rel=0.06)
    assert (rendered(ax.figure).sum(axis=2) < 1.8).mean() > 0.03


def test_the_sky_is_seen_from_within():
    density = ow.estimate(ow.Sphere(), ow.lonlat(lon=[80], lat=[3]), ow.Heat(0.3))
    for sky, side in ((False, 1), (True, -1)):
        near, far = read(density.plot(sky=sky, levels=[]), [(side * 80 / 90, 0.04), (-side * 80 / 90, 0.04)])
        assert near == pytest.approx(gaussian(0, 0.3), rel=0.06) and far < 0.01


def test_matplotlib_s_own_projections_show_the_whole_sphere():
    density = ow.estimate(ow.Sphere(), ow.lonlat(lon=[50], lat=[40]), ow.Heat(0.1))
    ax = density.plot(plt.figure().add_subplot(projection="hammer"), levels=[])
    assert read(ax, np.radians([50, 40])) == pytest.approx(gaussian(0, 0.1), rel=0.06)


# Hotspots and comparisons


def test_hotspots_are_numbered_where_they_are():
    streets = ow.Network(town())
    spots = ORIGIN + [(200, 300), (700, 600)]
    density = ow.estimate(streets, np.vstack([streets.uniform(200).xy, spots.repeat([40, 20], axis=0)]), ow.Heat(30))
    table = density.hotspots(simulations=39)
    ax = density.plot(hotspots=table)
    assert np.array([badges(ax)[rank] for rank in "12"]) == pytest.approx(spots, abs=30)
    assert list(badges(density.plot(hotspots=table[1:2]))) == ["2"]
    assert "no hotspots" in key(density.plot(hotspots=table[:0]).figure)


@pytest.mark.parametrize(
    ("space", "spot", "drawn"),
    [
        (ow.Box([(0, 1)]), [0.3], [0.3]),
        (ow.Torus([360, 360]), [[300, 40]], [-60, 40]),
        (ow.Region(LAKE), [[8, 2]], [8, 2]),
        (ow.Sphere(axial=True), ow.lines(trend=[90], plunge=[30]), [0.5**0.5, 0]),
        (ow.Graph.from_networkx(nx.grid_2d_graph(6, 5)), [(4, 1)], [4, 1]),
        (ow.Mesh(*ball(2)), [[0, 0, 1]], [0, 0]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_hotspots_on_other_spaces(space, spot, drawn):
    events = [*space.uniform(60), *spot]
    density = ow.estimate(space, events, ow.Heat(space.diameter / 10), counts=[1] * 60 + [40])
    options = {"view": (0, 0, 1)} if isinstance(space, ow.Mesh) else {}
    if isinstance(space, ow.Graph):
        options = {"positions": {node: node for node in nx.grid_2d_graph(6, 5)}}
    ax = density.plot(hotspots=density.hotspots(simulations=39), events=True, levels=[0.5], **options)
    assert badges(ax)["1"][: len(drawn)] == pytest.approx(drawn, abs=0.03 * space.diameter)


def test_a_relative_risk_diverges_and_is_outlined(rng):
    xy = rng.random((1200, 2)) * (10, 6)
    case = rng.random(1200) < np.where(xy[:, 0] < 4, 0.75, 0.2)
    seen = ow.compare(ow.Region(shapely.box(0, 0, 10, 6)), xy, np.where(case, "case", "control"), reference="control")
    places = [(1.5, 3), (8, 3)]
    plain = seen.plot(areas=False)
    assert read(plain, places) == pytest.approx(seen.relative_risk(places), rel=0.08)
    high, low = colours_at(plain, places)
    assert high[0] > high[2] + 0.2 and low[2] > low[0] + 0.2
    assert np.prod(bars(plain.figure)[0].get_ylim()) == pytest.approx(1)
    assert read(seen.plot(show="probability_case"), places) == pytest.approx([0.75, 0.2], abs=0.1)
    rings = {each.get_gid(): each.get_segments() for each in seen.plot().collections}
    for name, place in zip(("high", "low"), places, strict=True):
        assert any(shapely.contains_xy(shapely.Polygon(ring), *place) for ring in rings[name])


def test_many_labels_get_a_panel_each(rng):
    hours = rng.normal(np.repeat([3, 11, 19], 60), 2) % 24
    figure = plot.panels(ow.compare(ow.Circle(24), hours, np.repeat(["owl", "lark", "bat"], 60)), areas=False)
    assert [ax.get_title("left") for ax in figure.axes] == ["bat (60 events)", "lark (60 events)", "owl (60 events)"]
    for ax, peak in zip(figure.axes, (19, 11, 3), strict=True):
        x, y = ax.lines[1].get_data()
        assert x[y.argmax()] == pytest.approx(peak, abs=2)


# Panels


def test_panels_share_one_scale_and_extent():
    spots = {"zone 10": ((3, 0), 8), "zone 2": ((0, 0), 2), "": ((0, 2), 4)}
    fits = {name: ow.estimate(ow.Euclidean(2), [xy], ow.Heat(0.5), counts=[n]) for name, (xy, n) in spots.items()}
    figure = plot.panels(fits, show="intensity", levels=[])
    axes = figure.axes[:3]
    assert [ax.get_title("left") for ax in axes] == ["zone 2 (2 events)", "zone 10 (8 events)", "(empty) (4 events)"]
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in axes}) == 1
    for ax, name in zip(axes, ("zone 2", "zone 10", ""), strict=True):
        assert read(ax, spots[name][0]) == pytest.approx(spots[name][1] * gaussian(0, 0.5), rel=0.06)
    with pytest.raises(ValueError, match="one space"):
        plot.panels(fits | {"clock": ow.estimate(ow.Circle(24), [1], ow.Heat(1))})


@pytest.mark.parametrize(
    "labels",
    [
        ["January", "Feb", "APRIL", "sept."],
        ["Mon", "Tues", "Sunday"],
        ["-3", "-1.5", "1.25", "1.5", "10"],
        ["2021-02", "2021-10", "2022-01"],
        [-1, 2.5, 10, None],
        ["apple", "Banana", "March"],
    ],
)
def test_natural_order(labels):
    assert naturally(labels[::-1]) == labels


def _crowded():
    streets = ow.Network(town())
    on_streets = ow.estimate(streets, streets.uniform(50), ow.Heat(80))
    yield on_streets.plot(events=True, levels=[0.5, 0.9]).figure
    yield plot.panels({f"a category with a long name, {k}": on_streets for k in range(5)}, events=True)
    cities = ow.estimate(ow.Earth(), [(0, 50), (150, -30)], ow.Heat(2000))
    yield cities.plot(events=True).figure
    yield plot.panels(dict.fromkeys("abc", cities), events=True)
    for space in (ow.Circle(24), ow.Box([(0, 1)]), ow.Torus([360, 360]), ow.Sphere(), ow.Sphere(axial=True)):
        yield ow.estimate(space, space.uniform(30), ow.Heat(space.diameter / 8)).plot(events=True, levels=2).figure


def test_titles_keys_and_bars_are_clear_of_each_other():
    for figure in _crowded():
        first = figure.axes[0]
        if not first.get_title("left"):
            first.set_title("A title that is as long as those in reports are")
        rendered(figure)
        titles = [text for ax in figure.axes for text in (ax.title, ax._left_title, ax.xaxis.label) if text.get_text()]
        legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
        boxes = [each.get_tightbbox() for each in (*titles, *legends, *bars(figure))]
        assert legends and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        maps = [ax.bbox for ax in figure.axes if ax.images or ax.lines or ax.collections and ax not in bars(figure)]
        assert not any(each.get_tightbbox().count_overlaps(maps) for each in (*legends, *bars(figure)))
        assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


# Pictures for scientists


def test_a_corner_plot_has_the_contours_of_a_gaussian():
    centre = pd.DataFrame({"mass": [1.0], "spin": [20.0], "tilt": [-5.0]})
    density = ow.estimate(ow.Euclidean(3), centre, ow.Heat((1, 2, 3)))
    _, pair, _ = plot.corner(density, ["tilt", "mass"]).axes[0].child_axes
    assert (pair.get_xlabel(), pair.get_ylabel()) == ("tilt", "mass")
    for ring, share in zip(contours(pair)[1::2], (0.95, 0.68), strict=True):
        radius = np.hypot(*((ring - (-5, 1)) / (3, 1)).T)
        assert radius.mean() == pytest.approx(np.sqrt(stats.chi2.ppf(share, 2)), rel=0.015)
    assert len(density.plot().child_axes) == 6
    other = ow.estimate(ow.Euclidean(3), centre.assign(mass=13.0), ow.Heat(1))
    both = plot.corner({"first": density, "second": other}, ["mass", "spin"])
    first, second = colours_at(both.axes[0].child_axes[1], [(1, 20), (13, 20)])
    assert first[0] > first[1] and second[2] > second[0] + 0.2 and "second" in key(both)


def test_a_ternary_diagram():
    soil = pd.DataFrame({"sand": [60], "silt": [10], "clay": [30]})
    density = ow.estimate(ow.Simplex(3), soil, ow.Heat(0.15))
    ax = density.plot(levels=[])
    corners = {text.get_text(): text.xy for text in ax.texts if text.get_text() in soil}
    shares = np.array([(0.63, 0.09, 0.28), (0.47, 0.16, 0.37), (0.15, 0.62, 0.23)])
    seen = read(ax, shares @ [corners[name] for name in soil])
    assert seen == pytest.approx(density.pdf(shares), rel=0.06, abs=0.05)
    ticks = [text.xy for text in ax.texts if text.get_text() == "80%"]
    assert np.linalg.norm(np.subtract(ticks, list(corners.values())), axis=1) == pytest.approx(0.2)


def test_other_weighted_spaces():
    x, y = ow.estimate(ow.Interval(2, 6, beta=1), [3], ow.Heat(10)).plot().lines[0].get_data()
    assert y == pytest.approx((x - 2) / 8, abs=1e-3) and (x[0], x[-1]) == pytest.approx((2, 6), abs=0.01)
    disc = ow.estimate(ow.Ball(2), [(0.5, -0.3)], ow.Heat(0.25))
    places = [(0.5, -0.3), (0.3, -0.1), (-0.5, 0.3)]
    for extent in (None, (-0.6, 0.7, -0.5, 0.4)):
        assert read(disc.plot(levels=[], extent=extent), places) == pytest.approx(disc.pdf(places), rel=0.06, abs=0.01)
    panels = ow.estimate(ow.Simplex(4), [(10, 20, 30, 40)], ow.Heat(0.02)).plot().child_axes
    peaks = [x[y.argmax()] for x, y in (panel.lines[0].get_data() for panel in panels if panel.lines)]
    assert peaks == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.01)


def test_a_stereonet_is_in_multiples_of_uniform():
    density = ow.estimate(ow.Sphere(axial=True), ow.poles(dip=[60], dip_direction=[90]), ow.Heat(0.15))
    west, east = read(density.plot(levels=[]), [(-(0.5**0.5), 0), (0.5**0.5, 0)])
    assert west == pytest.approx(2 * np.pi * gaussian(0, 0.15), rel=0.05) and east < 0.1


@pytest.fixture(scope="module")
def texture():
    """One orientation, with [111] along Z."""
    turn = Rotation.from_euler("ZXZ", [[20, np.degrees(np.arccos(3**-0.5)), 45]], degrees=True)
    return ow.estimate(ow.SO3("m-3m"), turn, ow.Heat(0.15))


def test_pole_figures_and_their_inverse_agree(texture):
    peak = 2 * np.pi * gaussian(0, 0.15) / 4  # the mass is shared between four axes
    assert read(texture.plot(poles={"{111}": (1, 1, 1)}).child_axes[0], (0.015, 0.015)) == pytest.approx(peak, rel=0.12)
    (sector,) = plot.inverse_pole_figures(texture, {"Z": (0, 0, 1)}).axes[0].child_axes
    corner = 3**-0.5 / np.sqrt(1 + 3**-0.5)
    near, far = read(sector, [(corner - 0.005, corner - 0.02), (0.1, 0.03)])
    assert near == pytest.approx(peak, rel=0.12) and far < 0.1


@pytest.mark.parametrize("symmetry", SECTORS)
def test_a_sector_holds_each_direction_once(symmetry, rng):
    corners = np.array(list(SECTORS[symmetry].values()), float)
    walls = np.cross(corners, np.roll(corners, -1, axis=0))
    copies = rng.normal(size=(200, 3)) @ ow.SO3(symmetry).rotations.as_matrix()
    assert ((np.vstack([copies, -copies]) @ walls.T > 0).all(axis=2).sum(axis=0) == 1).all()


def test_odf_sections(texture):
    empty, full, _ = plot.odf_sections(texture, [0, 45], extent=(0, 90, 0, 90)).axes
    peak = 8 * np.pi**2 / 24 / (2 * np.pi * 0.15**2) ** 1.5
    assert read(full, (20, 54.7)) == pytest.approx(peak, rel=0.08) and read(empty, (20, 54.7)) < 0.1
    assert full.yaxis_inverted() and full.findobj(QuadMesh)


# Time and products


@pytest.fixture(scope="module")
def drift():
    """Two events in the west in the morning, and six in the east in the evening."""
    space = ow.Box([(0, 10), (0, 6)]) * ow.Circle(24)
    return ow.estimate(space, ([(2, 3), (8, 3)], [6, 18]), ow.Heat((0.6, 1.0)), counts=[2, 6])


def test_a_product_has_panels_on_one_scale(drift):
    morning, evening, bar = drift.plot(slices=2, levels=[]).figure.axes
    assert [ax.get_title("left") for ax in (morning, evening)] == [
        "00:00 to 12:00 (2 events)",
        "12:00 to 24:00 (6 events)",
    ]
    assert bar.get_ylabel() == "events per unit area and hour"
    peak = gaussian(0, 0.6) / 12
    assert read(morning, [(2, 3), (8, 3)]) == pytest.approx([2 * peak, 0], abs=0.1 * peak)
    assert read(evening, [(2, 3), (8, 3)]) == pytest.approx([0, 6 * peak], abs=0.3 * peak)
    assert drift.plot(slices=[17, 7]).get_title("left") == "17:00 to 07:00 (8 events)"


def test_a_hotspot_is_in_the_panels_of_its_time(rng):
    events = np.vstack([rng.random((300, 3)) * (10, 6, 24), rng.normal((8, 2, 15), 0.2, (40, 3))])
    space = ow.Region(shapely.box(0, 0, 10, 6)) * ow.Circle(24)
    density = ow.estimate(space, (events[:, :2], events[:, 2]), ow.Heat((1, 2)))
    morning, evening, _ = density.plot(slices=2, hotspots=density.hotspots(simulations=39)[:1]).figure.axes
    assert not badges(morning) and badges(evening)["1"] == pytest.approx((8, 2), abs=0.5)


def test_hotspots_on_a_timeline_and_on_two_lines(rng):
    x, y = np.vstack([rng.random((200, 2)) * (24, 7), rng.normal((15, 2), 0.15, (50, 2))]).T
    dated = ow.estimate(ow.Timeline(), pd.Timestamp("1970-01-01") + pd.to_timedelta(x, "D"), ow.Heat(1))
    assert badges(dated.plot(hotspots=dated.hotspots(simulations=39)))["1"][0] == pytest.approx(15, abs=0.3)
    both = ow.estimate(ow.Circle(24) * ow.Circle(7), (x, y), ow.Heat((1, 1)))
    assert badges(both.plot(hotspots=both.hotspots(simulations=39)))["1"] == pytest.approx((15, 2), abs=0.3)


def test_a_gif_moves_with_the_events(drift):
    film = Image.open(io.BytesIO(plot.gif(drift, slices=2, levels=[], colorbar=False, seconds=0.25)))
    assert (film.n_frames, film.info["duration"]) == (2, 250)
    for frame, share in enumerate((0.2, 0.8)):
        film.seek(frame)
        colour = np.ptp(np.asarray(film.convert("RGB")), axis=2) > 100
        assert np.nonzero(colour)[1].mean() / film.width == pytest.approx(share, abs=0.07)


def test_a_timeline_has_dates_and_calendar_slices():
    line = ow.Timeline("2021-01-01", "2022-01-01")
    ax = ow.estimate(line, ["2021-06-01"], ow.Heat(10)).plot(extent=("2021-03-15", "2021-09-15"))
    rendered(ax.figure)
    x, y = ax.lines[0].get_data()
    ticks = {label.get_text(): label.get_position()[0] for label in ax.get_xticklabels()}
    assert x[y.argmax()] == pytest.approx(ticks["Jun"], abs=0.2) and "Mar" not in ticks
    figure = plot.panels(ow.estimate(ow.Euclidean() * line, ([0, 1], ["2021-02-28", "2021-03-01"]), ow.Heat((1, 30))))
    assert figure.axes[0].get_ylabel() == "time"
    months = plot.panels(ow.estimate(ow.Euclidean(2) * line, ([(0, 0)], ["2021-03-01"]), ow.Heat((1, 30))), levels=[])
    assert [ax.get_title("left").split() for ax in months.axes[1:3]] == [
        ["2021-02", "(0", "events)"],
        ["2021-03", "(1", "event)"],
    ]


def test_a_wind_rose_counts_calms_apart():
    space = ow.Circle(360) * ow.Box([(0, np.inf)])
    wind = ow.estimate(space, ([90, 90, 180, 0], [2, 7, 7, 0]), ow.Heat((1, 0.2)), counts=[20, 30, 25, 25])
    ax = wind.plot(slices=[0, 5], vmax=50, calms=0.2)
    assert "calm\n40.0%" in [text.get_text() for text in ax.texts] and "5 or more" in key(ax.figure)
    reach = {}
    for patch in ax.patches:
        x, y = patch.get_xy().T
        bearing = round(np.degrees(np.arctan2(x.mean(), y.mean())) / 22.5) % 16
        reach.setdefault(bearing, []).append((np.hypot(x, y).max() - 0.14) / 0.86 * 50)
    assert [*reach[0], *reach[4], *reach[8]] == pytest.approx([0, 0, 16, 40, 0, 20], abs=0.3)
