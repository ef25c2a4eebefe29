"""Heat and signed Littlewood-Paley against independent formulas, by every route: within 1e-4 of the peak."""

import networkx as nx
import numpy as np
import pytest
import shapely
from scipy.special import eval_gegenbauer, gamma, j0

import orbweb as ow
from orbweb.calculus import laplacian
from orbweb.calculus.ball import Ball
from orbweb.spaces.spectral import Spectral


def phi(u):
    s = np.clip(2 * np.asarray(u, float) - 1, 1e-3, 1 - 1e-3)
    return 1 / (1 + np.exp(np.clip(-1.5 * (1 / s - 1 / (1 - s)), -700, 700)))


KINDS = {
    "heat": (ow.Heat, lambda u: np.exp(-(u**2) / 2)),
    "phi": (lambda b: ow.LittlewoodPaley(b, nonnegative=False), phi),
    "series": (lambda b: ow.Series(b, nonnegative=False), lambda u: 1.0 * (u <= 1)),
}
smooth_kinds = pytest.mark.parametrize("kind", ["heat", "phi"])
all_kinds = pytest.mark.parametrize("kind", KINDS)


def assert_close(values, exact, share=1e-4):
    assert np.abs(values - exact).max() <= share * np.abs(exact).max()


def assert_every_route(density, points, exact):
    assert_close(density.pdf(points), exact)
    field, checked = density.field, density.space.check(points)
    assert isinstance(field, Spectral)
    routes = [route for route in [field._expansion, *field._pairs] if route and route.cost(checked) < 2e9]
    assert routes
    for route in routes:
        assert_close(route.at(checked, None)[:, 0], exact)


def weighted_graph():
    g = nx.disjoint_union_all([nx.grid_2d_graph(25, 24), nx.path_graph(30), nx.empty_graph(3)])
    for (u, v), weight in zip(g.edges, 10 ** np.random.default_rng(0).uniform(-2, 3, g.size()), strict=True):
        g[u][v]["w"] = weight
    return g


GRAPHS = {
    "weighted and disconnected": weighted_graph,
    "hubs": lambda: nx.barabasi_albert_graph(700, 2, seed=0),
    "star": lambda: nx.star_graph(600),
    "tiny": nx.karate_club_graph,
}


@pytest.mark.parametrize("name", GRAPHS)
@all_kinds
def test_graphs_match_a_dense_eigendecomposition(name, kind):
    g, (method, shape) = GRAPHS[name](), KINDS[kind]
    adjacency = nx.to_numpy_array(g, weight="w")
    values, vectors = np.linalg.eigh(np.diag(adjacency.sum(axis=1)) - adjacency)
    frequency, events = np.sqrt(np.where(values < 1e-9, 0, values)), [0, 0, 5, len(g) - 1, len(g) - 10]
    space = ow.Graph(adjacency)
    for bandwidth in (0.01, 0.31, 2.1, 30, 1e4):
        exact = vectors @ (shape(bandwidth * frequency) * vectors[events].mean(axis=0))
        assert_close(ow.estimate(space, events, method(bandwidth)).pdf(np.arange(len(g))), exact)


@smooth_kinds
@pytest.mark.parametrize("bandwidth", [1.5, 8, 300])
def test_each_sparse_route_agrees(kind, bandwidth):
    adjacency = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(600, 3, seed=1), dtype=float)
    operator, start = laplacian.Laplacian(adjacency, np.ones(600)), np.eye(600)[:, [0, 599]]
    values, vectors = np.linalg.eigh(operator.stiffness.toarray())
    exact = vectors @ (KINDS[kind][1](bandwidth * np.sqrt(np.abs(values)))[:, None] * (vectors.T @ start))
    g = ow.filters.Filter(KINDS[kind][0](1).shape, bandwidth)
    assert_close(operator._polynomial(g, 1e-5, start), exact)
    assert_close(operator._iterated(g, 1e-5, start), exact)
    assert_close(operator._factored(g, 1e-5, keep=False)(start), exact)


def interval_kernel(shape, bandwidth, length, x, y, wave=np.cos, half=0.0):
    """On [0, length] with a reflecting far end, and a near end that reflects (cos) or absorbs (sin)."""
    k = np.pi * (np.arange(int(7 * length / bandwidth / np.pi) + 2) + half) / length
    return wave(np.outer(x, k)) @ (np.where(k > 0, 2, 1) * shape(bandwidth * k) * wave(k * y)) / length


def circle_kernel(shape, bandwidth, period, gap):
    return interval_kernel(shape, bandwidth, period / 2, gap, 0) / 2


@smooth_kinds
@pytest.mark.parametrize("bandwidth", [0.02, 3, 40, 1e3, 1e9])
def test_networks_match_closed_forms(kind, bandwidth):
    method, shape = KINDS[kind]
    x = np.concatenate([np.linspace(0, 100, 201), 30 + np.linspace(-0.1, 0.1, 41)])
    line = ow.Network([shapely.LineString([(0, 0), (0.001, 0), (40, 0), (100, 0)])])
    density = ow.estimate(line, [(30, 0)], method(bandwidth))
    assert_close(density.pdf(np.column_stack([x, 0 * x])), interval_kernel(shape, bandwidth, 100, x, 30))

    loop = ow.Network([shapely.box(0, 0, 25, 25).exterior])
    density = ow.estimate(loop, loop.locate([0], [0.3]), method(bandwidth))
    assert_close(density.pdf(loop.locate(0, x / 100)), circle_kernel(shape, bandwidth, 100, x - 30))

    star = ow.Network.from_edges([(0, 0), (100, 0), (0, 100), (-100, 0), (0, -100)], [(0, i) for i in (1, 2, 3, 4)])
    density = ow.estimate(star, star.locate([0], [0.3]), method(bandwidth))
    even, odd = (
        interval_kernel(shape, bandwidth, 100, x, 30),
        interval_kernel(shape, bandwidth, 100, x, 30, np.sin, 0.5),
    )
    exact = np.concatenate([even / 4 + 3 * odd / 4, (even - odd) / 4])
    assert_close(density.pdf(star.locate(np.repeat([0, 2], len(x)), np.tile(x, 2) / 100)), exact)


def test_series_on_a_network_matches_the_cosine_series():
    line, x = ow.Network([shapely.LineString([(0, 0), (100, 0)])]), np.linspace(0, 100, 50)
    density = ow.estimate(line, [(30, 0)], ow.Series(3, nonnegative=False))
    assert_close(density.pdf(np.column_stack([x, 0 * x])), interval_kernel(KINDS["series"][1], 3, 100, x, 30), 1e-3)


@all_kinds
@pytest.mark.parametrize("bandwidth", [0.003, 0.11, 3])
def test_circle_and_interval(kind, bandwidth):
    method, shape = KINDS[kind]
    x = np.linspace(-1, 1, 1001)
    density = ow.estimate(ow.Circle(2, -1), [0.998], method(bandwidth))
    assert_every_route(density, x + 4, circle_kernel(shape, bandwidth, 2, x - 0.998))
    density = ow.estimate(ow.Box([(-1, 1)]), [0.996], method(bandwidth))
    assert_every_route(density, x, interval_kernel(shape, bandwidth, 2, x + 1, 1.996))


@smooth_kinds
@pytest.mark.parametrize("periods", [(3, 5), (2, 3, 2.5), (2, 2, 3, 2)])
def test_torus(kind, periods):
    method, shape = KINDS[kind]
    rng, bandwidth = np.random.default_rng(0), 0.25 if kind == "heat" else 0.1
    points = rng.random((30, len(periods))) * periods
    axes = [2 * np.pi * np.arange(-n, n + 1) / p for p in periods for n in [int(3.5 * p) + 1]]
    waves = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(periods))
    gain = shape(bandwidth * np.linalg.norm(waves, axis=1)) / np.prod(periods)
    exact = np.cos((points - points[0]) @ waves.T) @ gain
    assert_every_route(ow.estimate(ow.Torus(periods), points[:1], method(bandwidth)), points, exact)


@all_kinds
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_euclidean_space_and_a_wall(kind, dim):
    method, shape = KINDS[kind]
    top = 7 if kind == "heat" else 1
    w, dw = (np.arange(4000) + 0.5) * top / 4000, top / 4000

    def kernel(gap):
        z = np.outer(np.linalg.norm(gap, axis=1), w)
        waves = [np.cos(z) / np.pi, j0(z) * w / (2 * np.pi), np.sinc(z / np.pi) * w**2 / (2 * np.pi**2)]
        return waves[dim - 1] @ shape(w) * dw

    points = np.abs(np.random.default_rng(0).normal(size=(80, dim))) * np.geomspace(0.1, 40, 80)[:, None]
    event, mirror = np.full(dim, 0.7), np.append(-0.7, np.full(dim - 1, 0.7))
    assert_every_route(ow.estimate(ow.Euclidean(dim), [event], method(1)), points, kernel(points - event))
    if kind == "series":
        assert_close(Ball(event[None], np.ones((1, 1))).at(points, None)[:, 0], kernel(points - event))
    walled = ow.Box([(0, np.inf)] + [(-np.inf, np.inf)] * (dim - 1))
    assert_every_route(
        ow.estimate(walled, [event], method(1)), points, kernel(points - event) + kernel(points - mirror)
    )


def sphere_kernel(shape, bandwidth, dim, cosine):
    k, nu = np.arange(int(8 / bandwidth) + 3)[:, None], (dim - 1) / 2
    area = 2 * np.pi ** (nu + 1) / gamma(nu + 1)
    terms = (
        shape(bandwidth * np.sqrt(k * (k + dim - 1))) * (1 + k / nu) * eval_gegenbauer(k, nu, np.clip(cosine, -1, 1))
    )
    return terms.sum(axis=0) / area


def around(event, bandwidth, count=40):
    points = event + bandwidth * np.geomspace(0.01, 30, count)[:, None] * np.random.default_rng(0).normal(
        size=(count, len(event))
    )
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@all_kinds
@pytest.mark.parametrize("axial", [False, True])
@pytest.mark.parametrize(("dim", "bandwidth"), [(2, 0.0015), (2, 0.07), (2, 1), (3, 0.15), (3, 0.01), (6, 0.3)])
def test_spheres(kind, axial, dim, bandwidth):
    method, shape = KINDS[kind]
    space = ow.Sphere(dim, axial)
    event = space.uniform(1)[0]
    points = around(event, bandwidth)
    exact = sum(sphere_kernel(shape, bandwidth, dim, sign * points @ event) for sign in [1, -1][: 1 + axial])
    assert_every_route(ow.estimate(space, [event], method(bandwidth)), points, exact)


@smooth_kinds
def test_su2_takes_matrices_and_vectors(kind):
    method, shape = KINDS[kind]
    x = ow.SU2().uniform(30)
    cosine = np.einsum("nij,ij->n", x, x[0].conj()).real / 2
    density = ow.estimate(ow.SU2(), x[:1], method(0.3))
    assert_every_route(density, x, sphere_kernel(shape, 0.3, 3, cosine))
    assert density.pdf(np.ascontiguousarray(x[:, 0]).view(float)) == pytest.approx(density.pdf(x))


@smooth_kinds
@pytest.mark.parametrize(("symmetry", "bandwidth"), [(None, 0.4), ("m-3m", 0.12), ("-3m", 0.2), ("622", 0.003)])
def test_rotations(kind, symmetry, bandwidth):
    from scipy.spatial.transform import Rotation

    method, shape = KINDS[kind]
    space, event = ow.SO3(symmetry), Rotation.from_rotvec([[0.3, -1, 2]])
    points = event * Rotation.from_rotvec(bandwidth * np.random.default_rng(0).normal(size=(30, 3)))
    degree, exact = np.arange(int(8 / bandwidth))[:, None], 0
    for turn in space.rotations:
        angle = ((event * turn).inv() * points).magnitude()
        terms = (2 * degree + 1) * np.sin((degree + 0.5) * angle) / (8 * np.pi**2 * np.sin(angle / 2))
        exact += (shape(bandwidth * np.sqrt(degree * (degree + 1))) * terms).sum(axis=0)
    assert_every_route(ow.estimate(space, event, method(bandwidth)), points, exact)


def test_ten_metres_on_the_globe():
    sigma, event = 10 / 6.371e6, ow.lonlat(lon=[179.99999], lat=[89.9])
    points = around(event[0], sigma)
    exact = np.exp(-(np.linalg.norm(points - event, axis=1) ** 2) / 2 / sigma**2) / (2 * np.pi * sigma**2)
    assert_close(ow.estimate(ow.Sphere(), event, ow.Heat(sigma)).pdf(points), exact)


@pytest.mark.parametrize("dim", [1, 2])
def test_many_points_with_a_far_outlier(dim):
    events = np.random.default_rng(0).normal(size=(60_000, dim))
    events[0] = 1e7
    gaps = np.linalg.norm(events[:20, None] - events, axis=2)
    exact = np.exp(-(gaps**2) / 0.02).mean(axis=1) / (0.02 * np.pi) ** (dim / 2)
    values = ow.estimate(ow.Euclidean(dim), events, ow.Heat(0.1)).pdf(events)[:20]
    assert_close(values, exact)
    assert values[0] == pytest.approx(exact[0], rel=1e-3)


def test_seven_torus():
    events = np.random.default_rng(0).vonmises(0, 2, (200, 7))
    for sigma in (0.1, 0.6):
        gaps = (events[:10, None] - events)[..., None] + 2 * np.pi * np.arange(-2, 3)
        exact = (np.exp(-(gaps**2) / 2 / sigma**2).sum(-1) / np.sqrt(2 * np.pi) / sigma).prod(-1).mean(-1)
        assert_close(ow.estimate(ow.Torus([2 * np.pi] * 7), events, ow.Heat(sigma)).pdf(events[:10]), exact)


def test_a_profile_of_the_users():
    profile = lambda u: np.where(u < 1, np.cos(np.pi * u / 2) ** 6, 0)
    method, x = ow.LittlewoodPaley(2, False, profile), np.linspace(0, 100, 99)
    exact = interval_kernel(profile, 2, 100, x, 30)
    line = ow.Network([shapely.LineString([(0, 0), (100, 0)])])
    assert_close(ow.estimate(line, [(30, 0)], method).pdf(np.column_stack([x, 0 * x])), exact)
    assert_every_route(ow.estimate(ow.Box([(0, 100)]), [30], method), x, exact)


def test_a_networkx_graph_is_sent_to_its_own_constructor():
    with pytest.raises(ValueError, match="from_networkx"):
        ow.Graph(nx.path_graph(3))
