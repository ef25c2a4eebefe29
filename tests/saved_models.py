"""Small models of synthetic events. Between them they use every kind of record that can be saved."""

from functools import cache

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import shapely
from zoo import ball, ring_operator

import orbweb as ow
from orbweb.data.events import Events
from orbweb.data.partitions import Chunks
from orbweb.examples import town

STREAMED = 250_000  # events: more than a stream keeps as they are


def rng():
    return np.random.default_rng(0)


def even(space, method, **options):
    return ow.estimate(space, space.uniform(25), method, **options)


def peak(space, width, n=60):
    """Events around one place. An even estimate would hide a change in the order of the nodes."""
    return ow.estimate(space, space.uniform(1), ow.Heat(width)).sample(n)


def peaked(space, width, method, **options):
    return ow.estimate(space, peak(space, width), method, **options)


def streets():
    lines = town(2)
    row = np.arange(len(lines))
    return ow.Network(lines.assign(traffic=1.0 + row % 3, kind=np.where(row % 2, "main", "minor")).to_crs(4326))


def tracts():
    squares = [shapely.box(x, 0, x + 1, 1) for x in range(3)]
    return ow.Region(gpd.GeoDataFrame({"people": [100, 300, 200]}, geometry=squares))


def taper(u):
    return np.where(u < 1, np.cos(np.pi * u / 2) ** 6, 0)


def heavy_tailed_places():
    return rng().standard_t(2, (80, 2)) / 9


def sphere_with_a_town():
    lon, lat = heavy_tailed_places().T
    return ow.estimate(ow.Sphere(), ow.lonlat(lon=lon, lat=lat))


def earth_in_a_crs():
    return ow.estimate(ow.Earth(32618), rng().normal([585_000, 4_511_000], 900, (40, 2)), ow.Heat(400))


def earth_with_two_towns():
    places = rng().normal([[2.35, 48.85], [151.2, -33.87]], 0.05, (20, 2, 2)).reshape(-1, 2)
    return ow.estimate(ow.Earth(), places, ow.Heat())


def dates(n):
    return pd.Timestamp("2023-03-01", tz="Europe/Paris") + pd.to_timedelta(rng().gamma(4, 10, n), "D")


def stream(values, method):
    line = ow.Euclidean(1)
    return ow.estimate(line, Chunks.of(Events.checked(line, values)), method)


def stream_with_an_excess():
    """Whole numbers, of which far too many are 20."""
    return stream(np.append(rng().integers(40, size=STREAMED), np.full(STREAMED // 2, 20)), ow.Heat())


def excess_at_a_site():
    clock = ow.Circle(24)
    return ow.estimate(clock, clock.uniform(80), counts=[41] + [1] * 79)


def track(order):
    walk = np.cumsum(rng().normal(size=len(order)))
    return ow.estimate(ow.Euclidean(1), walk, ow.Heat(), order=order, groups=np.arange(len(order)) // 100)


def correlated_columns():
    return ow.estimate(ow.Euclidean(2), rng().normal(size=(60, 2)) @ [[1, 1], [0, 0.2]])


def moving_spot(n=150):
    """The place depends on the hour."""
    place, hour = rng().normal(0, [0.05, 5], (n, 2)).T
    return ow.estimate(ow.Circle(1) * ow.Circle(24), (place + hour / 24, hour))


def streets_by_hour(method, **options):
    network = streets()
    return ow.estimate(network * ow.Circle(24), (peak(network, 60), peak(ow.Circle(24), 3)), method, **options)


def cases_among_people():
    clock = ow.Circle(24)
    return peaked(clock, 2, ow.Auto(), exposure=peaked(clock, 5, ow.Heat(2)))


def comparison(space, width, labels, reference=None):
    """The first label crowds around one place."""
    points = np.concatenate([peak(space, width), space.uniform(60, seed=1)])
    return ow.compare(space, points, [labels[0]] * 60 + labels[1:] * (60 // len(labels[1:])), reference=reference)


MAKERS = {
    "network-auto": lambda: peaked(streets(), 40, ow.Auto()),
    "network-heat": lambda: even(streets(), ow.Heat(40)),
    "network-lepski": lambda: peaked(streets(), 40, ow.Lepski(finest=30)),
    "graph-lepski": lambda: even(ow.Graph.from_networkx(nx.grid_2d_graph(4, 4)), ow.Lepski()),
    "graph-merged": lambda: ow.estimate(
        ow.Graph(nx.to_scipy_sparse_array(nx.path_graph(3100))), np.arange(1000, 2000, 10), ow.Needlet()
    ),
    "circle-bayes": lambda: peaked(ow.Circle(24), 2, ow.Bayes()),
    "circle-profile": lambda: even(ow.Circle(), ow.LittlewoodPaley(0.2, profile=taper)),
    "circle-excess": excess_at_a_site,
    "circle-exposure": cases_among_people,
    "torus-series": lambda: even(ow.Torus([1, 2]), ow.Series(0.1), weights=np.arange(1, 26)),
    "box-needlet": lambda: peaked(ow.Box([(0, 1)]), 0.1, ow.Needlet()),
    "line-phi": lambda: ow.estimate(ow.Euclidean(1), rng().normal(size=30), ow.LittlewoodPaley()),
    "line-auto": lambda: ow.estimate(ow.Euclidean(1), rng().normal(np.arange(300) // 60, 0.1)),
    "line-order": lambda: track(np.arange(200)),
    "line-dated": lambda: track(pd.date_range("2023-01-01", periods=200, freq="h")),
    "line-stream": stream_with_an_excess,
    "line-totals": lambda: stream(rng().integers(9, size=STREAMED), ow.Heat(1)),
    "plane-whitened": correlated_columns,
    "torus-marginal": lambda: model("torus-series").marginal(1),
    "timeline-auto": lambda: ow.estimate(ow.Timeline(), dates(60)),
    "sphere-needlet": lambda: peaked(ow.Sphere(axial=True), 0.4, ow.Needlet(finest=0.6)),
    "sphere-auto": sphere_with_a_town,
    "4-sphere-lepski": lambda: even(ow.Sphere(4), ow.Lepski(finest=2.0)),
    "earth-heat": earth_in_a_crs,
    "earth-auto": lambda: ow.estimate(ow.Earth(), heavy_tailed_places()),
    "earth-towns": earth_with_two_towns,
    "su2-needlet": lambda: peaked(ow.SU2(), 0.4, ow.Needlet(finest=1.0)),
    "so3-heat": lambda: even(ow.SO3("m-3m"), ow.Heat()),
    "so3-needlet": lambda: peaked(ow.SO3("622"), 0.2, ow.Needlet(finest=0.27)),
    "so3-auto": lambda: peaked(ow.SO3("m-3m"), 0.03, ow.Auto(finest=0.06)),
    "interval-needlet": lambda: peaked(ow.Interval(0, 100, alpha=1, beta=2), 0.2, ow.Needlet()),
    "ball-heat": lambda: peaked(ow.Ball(2, mu=1), 0.2, ow.Heat()),
    "simplex-auto": lambda: peaked(ow.Simplex(3), 0.02, ow.Auto()),
    "mesh-heat": lambda: even(ow.Mesh(*ball(2)), ow.Heat(0.5)),
    "mesh-lepski": lambda: peaked(ow.Mesh(*ball(2)), 0.3, ow.Lepski(finest=0.6)),
    "region-series": lambda: even(ow.Region(shapely.box(0, 0, 2, 1)), ow.Series(0.3)),
    "region-lepski": lambda: peaked(tracts(), 0.01, ow.Lepski()),
    "region-inland": lambda: ow.estimate(tracts(), [(0.5, 0.5), (0.51, 0.5), (2, 0.004)], ow.Heat(0.004)),
    "region-exposure": lambda: peaked(tracts(), 0.3, ow.Heat(2), exposure="people"),
    "cloud-heat": lambda: even(ow.PointCloud(ow.Sphere().uniform(40)), ow.Heat(0.7)),
    "operator-heat": lambda: even(ring_operator(20), ow.Heat(0.7)),
    "network-covariates": lambda: even(streets(), ow.Heat(40), exposure="traffic", covariates=["kind", "junction"]),
    "product-auto": moving_spot,
    "product-marginal": lambda: model("product-auto").marginal(0),
    "product-given": lambda: model("product-auto").given(3),
    "product-needlet": lambda: peaked(ow.Circle(1) * ow.Circle(24), (0.1, 2), ow.Needlet()),
    "product-dated": lambda: ow.estimate(
        ow.Circle(1) * ow.Timeline(), (peak(ow.Circle(1), 0.1), dates(60)), ow.Heat((0.1, 7))
    ),
    "product-exposure": lambda: streets_by_hour(ow.Heat((40, 2)), exposure="traffic"),
    "product-exposure-auto": lambda: streets_by_hour(ow.Auto(), exposure="traffic"),
    "product-exposure-given": lambda: model("product-exposure").given(3),
    "product-exposure-marginal": lambda: model("product-exposure-auto").marginal(0),
    "comparison-circle": lambda: comparison(ow.Circle(24), 1, ["case", "control"], reference="control"),
    "comparison-plane": lambda: comparison(ow.Box([(0, 1), (0, 1)]), 0.02, [True, False]),
    "comparison-4-sphere": lambda: comparison(ow.Sphere(4), 0.3, [7, 8, 9]),
}


@cache
def model(name):
    return MAKERS[name]()
