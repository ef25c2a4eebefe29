"""The interval, the ball and the simplex, against polynomials that are made orthogonal by brute force."""

import itertools

import numpy as np
import pytest
from scipy.special import eval_jacobi, roots_jacobi
from scipy.stats import dirichlet

import orbweb as ow
from orbweb.filters import GAUSSIAN, PHI
from orbweb.spaces.weighted import polynomials


def gauss(count, a, b):
    """On [0, 1], for the weight u^a (1 − u)^b."""
    t, w = roots_jacobi(count, b, a)
    return (1 + t) / 2, w / 2 ** (a + b + 1)


def simplex_rule(alpha, count):
    x, w = np.zeros((1, 0)), np.ones(1)
    for i in range(len(alpha) - 1):
        u, v = gauss(count, alpha[i] - 1, sum(alpha[i + 1 :]) - 1)
        x, w = np.column_stack([np.repeat(x, count, 0), np.outer(1 - x.sum(1), u).ravel()]), np.outer(w, v).ravel()
    return x, w


def ball_rule(dim, mu, count):
    x, w = np.zeros((1, 0)), np.ones(1)
    for i in range(dim):
        t, v = roots_jacobi(count, *[mu - 0.5 + (dim - 1 - i) / 2] * 2)
        rest = np.sqrt(1 - (x**2).sum(1))
        x, w = np.column_stack([np.repeat(x, count, 0), np.outer(rest, t).ravel()]), np.outer(w, v).ravel()
    return x, w


def series(rule, degree, gain, events, places):
    """Σ gain(k) P_k(x, y) by Arnoldi's process on a Gauss rule, which never forms a monomial."""
    nodes, weights = rule
    points, count = np.vstack([nodes, events, places]), len(nodes)
    newest = np.full((len(points), 1), weights.sum() ** -0.5)
    basis, total = newest, gain(0) * newest[-len(places) :] @ newest[count : -len(places)].mean(0)
    for k in range(1, degree + 1):
        raised = np.hstack([points[:, [i]] * newest for i in range(points.shape[1])])
        for _ in range(2):
            raised -= basis @ (basis[:count].T @ (weights[:, None] * raised[:count]))
        values, vectors = np.linalg.eigh(raised[:count].T @ (weights[:, None] * raised[:count]))
        kept = values > 1e-10 * values.max()
        newest = raised @ (vectors[:, kept] / np.sqrt(values[kept]))
        basis = np.hstack([basis, newest])
        total = total + gain(k) * newest[-len(places) :] @ newest[count : -len(places)].mean(0)
    return total


def methods(bandwidth):
    return (ow.Heat(bandwidth), GAUSSIAN, bandwidth), (ow.LittlewoodPaley(bandwidth / 4, False), PHI, bandwidth / 4)


# Much narrower kernels at the end of a steep weight are beyond the digits of the series itself.
@pytest.mark.parametrize(
    "alpha, beta, bandwidth", [(0, 0, 0.3), (0, 0, 0.02), (-0.5, -0.5, 0.3), (-0.9, 2.5, 0.03), (6, 0.3, 0.2)]
)
def test_the_interval_is_jacobis_series(alpha, beta, bandwidth):
    rng = np.random.default_rng(0)
    events, places = np.append(rng.uniform(-1, 1, 20), [-1, 1]), np.cos(np.linspace(0.003, 3.14, 400))
    k = np.arange(int(9 / bandwidth))[:, None]
    nodes, weights = roots_jacobi(len(k) + 1, alpha, beta)
    norms = eval_jacobi(k, alpha, beta, nodes) ** 2 @ weights
    for method, shape, scale in methods(bandwidth):
        gain = shape(scale * np.sqrt(k[:, 0] * (k[:, 0] + alpha + beta + 1)))
        exact = (gain * eval_jacobi(k, alpha, beta, events).mean(1) / norms) @ eval_jacobi(k, alpha, beta, places)
        exact *= (1 - places) ** alpha * (1 + places) ** beta / 5
        density = ow.estimate(ow.Interval(20, 30, alpha, beta), 25 + 5 * events, method)
        assert density.pdf(25 + 5 * places) == pytest.approx(exact, abs=1e-4 * exact.max())


@pytest.mark.parametrize(
    "alpha, bandwidth", [((1, 1, 1), 0.12), ((0.5, 2, 3.3), 0.12), ((1, 1, 1, 1), 0.26), ((2, 0.7, 1, 3), 0.26)]
)
def test_the_simplex_is_its_polynomial_series(alpha, bandwidth):
    space, degree = ow.Simplex(len(alpha), alpha), int(2.9 / bandwidth)
    events, places = np.vstack([space.uniform(9), np.eye(len(alpha))[:2].sum(0) / 2]), space.uniform(200, seed=1)
    for method, shape, scale in methods(bandwidth):
        gain = lambda k, shape=shape, scale=scale: shape(scale * np.sqrt(4 * k * (k + sum(alpha) - 1)))
        exact = series(simplex_rule(alpha, degree + 2), degree, gain, events[:, :-1], places[:, :-1])
        exact *= np.prod(places ** (np.array(alpha) - 1), axis=1)
        assert ow.estimate(space, 40 * events, method).pdf(places) == pytest.approx(exact, abs=1e-4 * exact.max())


@pytest.mark.parametrize(
    "dim, mu, bandwidth", [(1, 1.2, 0.2), (2, 0.5, 0.24), (2, 0, 0.24), (3, 0.5, 0.5), (3, 2.2, 0.5)]
)
def test_the_ball_is_its_polynomial_series(dim, mu, bandwidth):
    space, degree = ow.Ball(dim, mu), int(5.8 / bandwidth)
    events, places = (space.uniform(n, seed=n).reshape(n, dim) for n in (9, 200))
    events[0] = np.eye(dim)[0]
    for method, shape, scale in methods(bandwidth):
        gain = lambda k, shape=shape, scale=scale: shape(scale * np.sqrt(k * (k + dim + 2 * mu - 1)))
        exact = series(ball_rule(dim, mu, degree + 2), degree, gain, events, places)
        exact *= (1 - (places**2).sum(1)) ** (mu - 0.5)
        assert ow.estimate(space, events, method).pdf(places) == pytest.approx(exact, abs=1e-4 * exact.max())


@pytest.mark.parametrize(
    "space, bandwidth", [(ow.Simplex(3, (1, 0.6, 3)), 0.02), (ow.Ball(2), 0.03), (ow.Interval(0, 1), 0.01)], ids=repr
)
def test_past_the_polynomials_a_sum_over_neighbours_carries_on(space, bandwidth, monkeypatch):
    events = np.concatenate([space.uniform(30), space.export(space.chart.to_points(np.full((1, space.dim), 1e-3)))])
    exact = ow.estimate(space, events, ow.Heat(bandwidth))
    places = exact.sample(500)
    values = exact.pdf(places)
    monkeypatch.setitem(polynomials.MOST_DEGREE, space.dim, 5)
    assert ow.estimate(space, events, ow.Heat(bandwidth)).pdf(places) == pytest.approx(values, abs=1e-3 * values.max())
    with pytest.raises(ow.OutOfReach, match="Use Heat, Auto or a bandwidth of"):
        ow.estimate(space, events, ow.LittlewoodPaley(bandwidth))


@pytest.mark.parametrize(
    "method", [ow.Heat(0.1), ow.LittlewoodPaley(0.05), ow.Lepski(), ow.Bayes(), ow.Auto()], ids=repr
)
def test_under_a_weight_everything_is_still_per_ordinary_volume(method, tmp_path):
    space, truth = ow.Simplex(3, (2, 1, 3)), dirichlet([6, 3, 9])
    density = ow.estimate(space, truth.rvs(2000, random_state=0), method)
    probes = space.uniform(40_000)
    values, true = density.pdf(probes), truth.pdf(probes.T)
    assert values.mean() / 2 == pytest.approx(1, abs=0.03) and np.abs(values - true).mean() / 2 < 0.45
    square, table, heights = np.mean(values**2) / 2, density.to_frame(), density.pdf(density.sample(4000))
    assert table["size"].sum() == pytest.approx(0.5)
    assert table.density**2 @ table["size"] == pytest.approx(square, rel=0.05)
    assert heights.mean() == pytest.approx(square, rel=0.05)
    assert (heights > density.hdr(0.6)).mean() == pytest.approx(0.6, abs=0.03)
    low, high = density.interval([(6, 3, 9)])
    assert 0.6 < low / density.pdf([(6, 3, 9)]) < 1 < high / density.pdf([(6, 3, 9)]) < 1.6
    density.save(tmp_path / "model")
    assert ow.load(tmp_path / "model").pdf(probes[:50]) == pytest.approx(values[:50], abs=1e-9)


def test_a_known_function_is_per_ordinary_volume():
    known = ow.Density.from_function(ow.Interval(0, 2, 1.5, 0.5), lambda x: x * (2 - x) ** 2)
    assert known.pdf([1]) == pytest.approx(0.75, rel=1e-3) and known.sample(20_000).mean() == pytest.approx(
        0.8, abs=0.01
    )


@pytest.mark.parametrize("method", [ow.Heat(0.15), ow.Auto()], ids=repr)
def test_many_parts_have_a_density_too(method):
    space, truth = ow.Simplex(6), dirichlet([3, 2, 2, 4, 2, 3])
    density, fresh = ow.estimate(space, truth.rvs(300, random_state=0), method), truth.rvs(500, random_state=1)
    assert density.pdf(space.uniform(10_000)).mean() / 120 == pytest.approx(1, abs=0.05)
    assert density.logpdf(fresh).mean() > truth.logpdf(fresh.T).mean() - 0.5
    assert density.sample(4000).mean(0) == pytest.approx(truth.mean(), abs=0.03)
    with pytest.raises(ow.OutOfReach, match="Use Heat or Auto|Use Heat, Auto"):
        ow.estimate(space, fresh, ow.Needlet(finest=0.2))


@pytest.mark.parametrize("space", [ow.Interval(0, 1, 1, 0), ow.Ball(2), ow.Simplex(3)], ids=repr)
def test_the_conditions_of_the_theory_hold(space):
    holds = ow.theory.check(space).holds
    assert all(holds[name] for name in ("C1", "C3", "C4", "C5"))


def test_distances_and_bad_points():
    assert ow.Simplex(3).distance([(1, 0, 0)], [(0, 5, 0), (50, 50, 0)])[0] == pytest.approx([np.pi / 2, np.pi / 4])
    assert ow.Interval(0, 2).distance([0], [1, 2])[0] == pytest.approx([np.pi / 2, np.pi])
    assert ow.Ball(2).distance([(0, 0)], [(0.5, 0)])[0] == pytest.approx(np.pi / 6)
    for (space, points, message), method in itertools.product(
        [
            (ow.Simplex(3), [(1, 1, 1), (2, -1, 1)], "negative: row 1"),
            (ow.Simplex(3), [(0, 0, 0)], "above zero: row 0"),
            (ow.Ball(2), [(0, 0), (1, 1)], "outside the unit ball: row 1"),
            (ow.Interval(0, 1), [0.5, 50], "outside"),
        ],
        [ow.Heat(0.2), ow.Auto()],
    ):
        with pytest.raises(ow.RowsError, match=message):
            ow.estimate(space, points, method)
    with pytest.raises(ValueError, match="alpha must be a number above 0"):
        ow.Simplex(3, 0)
