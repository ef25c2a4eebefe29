"""What goes wrong with real street files and graphs."""

import geopandas as gpd
import networkx as nx
import numpy as np
import pytest
import shapely
from shapely import LineString
from zoo import street_grid

import orbweb as ow
from orbweb.examples import town

EVENTS = np.array([(30.0, 0), (100, 100), (200, 270), (400, 400), (215, 300)])
PLACES = np.asarray(ow.Network(street_grid()).uniform(200))


def values(lines, events=EVENTS, method=None, **options):
    return ow.estimate(ow.Network(lines), events, method or ow.Heat(70), **options).pdf(PLACES)


def with_first(*pieces):
    """The grid, with its first street, from (0, 0) to (100, 0), spelled another way."""
    return [*pieces, *street_grid()[1:]]


SAME = {
    "a 5 cm segment": with_first(LineString([(0, 0), (0.05, 0)]), LineString([(0.05, 0), (100, 0)])),
    "zero lengths": with_first(
        LineString([(0, 0), (50, 0), (50, 0)]), LineString([(50, 0), (50, 0)]), LineString([(50, 0), (100, 0)])
    ),
    "multi, z and empty": with_first(
        shapely.MultiLineString([[(0, 0, 1), (60, 0, 9)], [(100, 0, 2), (60, 0, 3)]]), None, LineString()
    ),
    "both directions": street_grid() + [line.reverse() for line in street_grid()],
    "a gap of 1e-9": with_first(LineString([(0, 1e-9), (100, -1e-9)])),
    "a gap of 1 mm": with_first(LineString([(0.0007, 0.0007), (99.999, 0)])),
    "ends on the middle of a line": [LineString([(0, y), (400, y)]) for y in range(0, 401, 100)] + street_grid()[20:],
}


@pytest.mark.parametrize("name", SAME)
def test_other_spellings_of_the_same_streets(name):
    clean = values(street_grid())
    assert values(SAME[name]) == pytest.approx(clean, abs=1e-4 * clean.max())
    assert ow.Network(SAME[name]).volume == pytest.approx(4000, abs=0.01)


def test_empty_rows_are_reported():
    assert "2 empty rows" in ow.Network(SAME["multi, z and empty"]).notes()[0]


def test_splitting_edges_changes_no_method():
    rng, events = (np.random.default_rng(0), ow.estimate(ow.Network(street_grid()), EVENTS, ow.Heat(60)).sample(200).xy)
    split = []
    for line in street_grid():
        middle = line.interpolate(rng.uniform(0.1, 0.9), normalized=True)
        split += [LineString([line.coords[0], middle]), LineString([line.coords[1], middle])]
    for method in (ow.LittlewoodPaley(40, False), ow.Heat(), ow.Auto()):
        clean = values(street_grid(), events, method)
        assert values(split, events, method) == pytest.approx(clean, abs=0.01 * clean.max())


def test_two_streets_between_the_same_junctions_stay_two():
    assert ow.Network([LineString([(0, 0), (80, 0)]), LineString([(0, 0), (40, 30), (80, 0)])]).volume == 180


def test_components_keep_their_share():
    lines = [LineString([(0, y), (100, y)]) for y in (0, 10, 20)]
    frame = ow.estimate(ow.Network(lines), [(5, 0), (9, 0), (50, 10)], ow.Heat(500)).to_frame()
    assert (frame["density"] * frame["size"]).groupby(level=0).sum().tolist() == pytest.approx(
        [2 / 3, 1 / 3, 0], abs=1e-6
    )
    density = ow.estimate(ow.Graph(np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])), [0, 2], ow.Heat(99))
    assert density.pdf([0, 1, 2]) == pytest.approx([0.25, 0.25, 0.5])


def test_events_on_a_junction_or_repeated():
    on = values(street_grid(), [(100, 100), (0, 0)])
    assert values(street_grid(), [(100, 100.001), (0.001, 0)]) == pytest.approx(on, abs=1e-4 * on.max())
    weights = np.array([1, 40, 1, 2, 1])
    # Under a tuned method forty events are evidence, and one event that weighs forty is not.
    for method, amounts in ((ow.Heat(70), "weights"), (ow.Heat(70), "counts"), (ow.Auto(), "counts")):
        weighted = values(street_grid(), EVENTS, method, **{amounts: weights})
        assert values(street_grid(), np.repeat(EVENTS, weights, axis=0), method) == pytest.approx(weighted)


def test_crossings_are_bridges_unless_joined():
    cross = [LineString([(-50, 0), (50, 0)]), LineString([(0, -50), (0, 50)])]
    assert ow.Network(cross).distance([(-50, 0)], [(0, 50)]) == np.inf
    assert "1 unjoined crossing" in repr(ow.estimate(ow.Network(cross), [(9, 0)], ow.Heat(9)))
    assert ow.Network(cross, join_crossings=True).distance([(-50, 0)], [(0, 50)]) == pytest.approx(100)


def test_distances_match_networkx():
    g = nx.random_geometric_graph(60, 0.25, seed=1)
    xy = np.array([g.nodes[node]["pos"] for node in g])
    expected = nx.floyd_warshall_numpy(
        nx.Graph([(u, v, {"weight": np.linalg.norm(xy[u] - xy[v])}) for u, v in g.edges]), range(60)
    )
    assert ow.Network.from_edges(xy, list(g.edges)).distance(xy, xy) == pytest.approx(expected, abs=1e-9)
    assert ow.Graph([[0, 4], [4, 0]]).distance([0], [1]) == 0.5


@pytest.mark.parametrize("crs", [4326, 3857])
def test_lengths_are_true_metres_in_any_crs(crs):
    streets = town(5)
    events = gpd.GeoSeries(shapely.points(ow.Network(streets).uniform(20).xy), crs=streets.crs)
    clean = ow.estimate(ow.Network(streets), events, ow.Heat(80)).pdf(events)
    density = ow.estimate(ow.Network(streets.to_crs(crs)), events, ow.Heat(80))
    assert density.pdf(events.to_crs(4326)) == pytest.approx(clean, rel=2e-3)
    frame = density.to_frame(25)
    assert frame.crs.to_epsg() == crs and frame.to_crs(streets.crs).length.to_numpy() == pytest.approx(
        frame["size"], rel=1e-3
    )


def test_feet_are_kept_and_named():
    streets = gpd.GeoSeries(street_grid(), crs=2223).translate(700_000, 900_000)
    density = ow.estimate(ow.Network(streets), EVENTS + (700_000, 900_000), ow.Heat(70))
    assert density.space.volume == pytest.approx(4000) and "70 feet" in repr(density)


def test_far_events_are_refused_or_dropped():
    network = ow.Network(town(5))
    events = np.vstack([network.uniform(3).xy + 40, (0, 0), network.uniform(1).xy[:, ::-1]])
    with pytest.raises(ValueError, match=r"rows 3 \(5\.0\d*e\+06 away\), 4"):
        ow.estimate(network, events)
    assert network.snap(events, drop=True).dropped.tolist() == [3, 4]


def test_the_frame_keeps_labels_and_averages_exactly():
    streets = gpd.GeoDataFrame(
        {"size": ["S", "L"]},
        geometry=[LineString([(0, 0), (30, 0), (30, 70)]), LineString([(30, 170), (30, 70)])],
        index=["a", "b"],
    )
    frame = ow.estimate(ow.Network(streets), [(30, 20)], ow.Heat(0.01)).to_frame(25)
    assert frame.index.tolist() == list("aaaabbbb") and frame["input_size"].tolist() == list("SSSSLLLL")
    assert frame["density"].tolist() == pytest.approx([0, 0.02, 0.02, 0, 0, 0, 0, 0], abs=1e-6)
    assert frame.geometry.iloc[1].equals_exact(LineString([(25, 0), (30, 0), (30, 20)]), 1e-9)


def test_an_osmnx_style_graph():
    g = nx.MultiDiGraph(crs="epsg:4326")
    g.add_nodes_from([(7, dict(x=0.0, y=0.0)), (8, dict(x=0.01, y=0.0))])
    bend = LineString([(0, 0), (0.005, 0.005), (0.01, 0)])
    g.add_edges_from(
        [
            (7, 8, dict(osmid=[1, 2])),
            (8, 7, dict(osmid=1)),
            (7, 8, dict(geometry=bend)),
            (8, 7, dict(geometry=bend.reverse())),
        ]
    )
    network = ow.Network.from_networkx(g)
    assert network.volume == pytest.approx(1113.2 + 2 * np.hypot(556.6, 552.9), rel=1e-4)
    assert network.locate([2], [0.25]).xy[0] == pytest.approx([0.0075, 0])  # the reversed copy


def test_graph_dimension_and_self_loops():
    assert ow.Graph.from_networkx(nx.grid_2d_graph(40, 40)).dim == pytest.approx(2, abs=0.15)
    assert ow.Graph.from_networkx(nx.path_graph(300)).dim == pytest.approx(1, abs=0.05)
    plain = nx.to_numpy_array(nx.path_graph(5))
    fit = lambda a: ow.estimate(ow.Graph(a), [0], ow.Heat(1)).pdf(range(5))
    assert fit(plain + np.diag([9, 0, 1, 0, 0])) == pytest.approx(fit(plain))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ow.Graph([[0, 1], [0, 0]]), r"symmetric.*A \+ A\.T"),
        (lambda: ow.Graph([[0, -1], [-1, 0]]), "negative"),
        (lambda: ow.Graph.from_networkx(nx.DiGraph([(0, 1)])), "to_undirected"),
        (lambda: ow.estimate(ow.Graph(np.ones((3, 3))), [0, 3]), "0 to 2: row 1"),
        (lambda: ow.estimate(ow.Graph.from_networkx(nx.path_graph("abc")), ["a", "z"]), "row 1.*'z'"),
        (lambda: ow.Network([shapely.box(0, 0, 1, 1)]), "needs lines.*Polygon"),
        (lambda: ow.Network.from_file("absent.gpkg"), "no such file"),
        (lambda: ow.Network.from_edges([(0, 0), (1, 1)], [(0, 2)]), "0 to 1"),
        (lambda: values(street_grid(), [(1, np.nan)]), "NaN"),
        (lambda: ow.Heat(0), "positive"),
        (lambda: ow.estimate(ow.Network(street_grid()), EVENTS, ow.Heat(9)).to_frame(1e-6), "resolution of 0.000"),
        (lambda: values(street_grid(), method=ow.LittlewoodPaley(1e-5)), "nonnegative=False"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()
