"""Products of spaces, against their factors' own kernels."""

from datetime import timedelta

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from zoo import LAKE, street_grid

import orbweb as ow

START = pd.Timestamp("2021-01-01")
STREETS = ow.Network(street_grid())
PAIRS = {
    "streets × day": (STREETS, ow.Circle(24), 50, 1.0),
    "region × timeline": (ow.Region(LAKE), ow.Timeline(START, "2021-03-01"), 0.8, 4.0),
    "sphere × box": (ow.Sphere(), ow.Box([(0, 1)]), 0.25, 0.004),
    "circle × speed": (ow.Circle(360), ow.Box([(0, np.inf)]), 15, 0.3),
    "plane × line": (ow.Euclidean(2), ow.Euclidean(1), 0.4, 0.3),
    "graph × wide day": (ow.Graph.from_networkx(nx.grid_2d_graph(6, 5)), ow.Circle(24), 1.0, 30.0),
    "day × streets": (ow.Circle(24), STREETS, 1.5, 60),
    "sphere × sphere": (ow.Sphere(), ow.Sphere(), 0.6, 0.7),
    "streets × graph": (STREETS, ow.Graph.from_networkx(nx.path_graph(5)), 60, 0.8),
}


def some(space, n, seed):
    if np.isfinite(space.volume):
        return space.uniform(n, seed)
    return np.abs(np.random.default_rng(seed).normal(size=(n, space.dim)))


def kernels(space, sigma, events, targets):
    """A row for each event, from the factor alone."""
    points = space.check(events)
    return np.array([ow.estimate(space, space.export(x[None]), ow.Heat(sigma)).pdf(targets) for x in points])


class Fitted:
    def __init__(self, a, b, sigma_a, sigma_b):
        self.a, self.b, self.sigmas = a, b, (sigma_a, sigma_b)
        self.events = some(a, 12, 0), some(b, 12, 1)
        self.weights = np.arange(1.0, 13)
        self.density = ow.estimate(a * b, self.events, ow.Heat(self.sigmas), weights=self.weights)


@pytest.fixture(scope="module", params=PAIRS)
def case(request):
    return Fitted(*PAIRS[request.param])


def test_heat_is_the_sum_of_products_of_the_factors_kernels(case):
    targets = case.density.sample(300, seed=2)
    first, second = map(kernels, (case.a, case.b), case.sigmas, case.events, targets)
    truth = case.weights @ (first * second) / case.weights.sum()
    assert np.abs(case.density.pdf(targets) - truth).max() < 1e-4 * truth.max()
    assert case.density.bandwidth == pytest.approx(case.sigmas)


def test_marginals_are_the_factors_own_estimates(case):
    for axis, space in enumerate([case.a, case.b]):
        own = ow.estimate(space, case.events[axis], ow.Heat(case.sigmas[axis]), weights=case.weights)
        marginal = case.density.marginal(axis)
        targets = own.sample(50)
        assert marginal.intensity(targets) == pytest.approx(own.intensity(targets), rel=1e-6)
        assert np.array(marginal.interval(targets)) == pytest.approx(np.array(own.interval(targets)), rel=1e-5)


def test_given_is_the_joint_over_the_marginal(case):
    value = case.b.export(case.b.check(case.events[1])[3:4])
    given = case.density.given(value)
    places = given.sample(40)
    joint = case.density.pdf((places, value))
    assert given.pdf(places) == pytest.approx(
        joint / case.density.marginal(1).pdf(value), abs=2e-4 * given.pdf(places).max()
    )
    assert given.intensity(places) == pytest.approx(78 * joint, abs=2e-4 * 78 * joint.max())


def test_a_saved_model_gives_the_same_values(case, tmp_path):
    case.density.save(tmp_path / "model.orbweb")
    loaded = ow.load(tmp_path / "model.orbweb")
    targets = case.density.sample(20)
    assert loaded.pdf(targets) == pytest.approx(case.density.pdf(targets))
    assert repr(loaded) == repr(case.density)


def test_a_table_holds_all_the_mass_and_all_the_events(case):
    cells = case.density.partition((1.0, 1.0) if case.a.dim == case.b.dim == 2 else None)
    assert cells.integrate(case.density.field).sum() == pytest.approx(1, abs=5e-3)
    assert case.density.columns(cells)["observed"].sum() == pytest.approx(78)
    assert len(cells.frame()) == len(cells.size)


@pytest.mark.parametrize("method", [ow.LittlewoodPaley, ow.Series])
def test_other_filters_on_two_circles_are_those_on_a_torus(method):
    points = ow.Torus([360, 24]).uniform(30)
    targets = ow.Torus([360, 24]).uniform(200, seed=1)
    settings = method((17.0, 1.3), nonnegative=False)
    truth = ow.estimate(ow.Torus([360, 24]), points, settings).pdf(targets)
    found = ow.estimate(ow.Circle(360) * ow.Circle(24), tuple(points.T), settings).pdf(tuple(targets.T))
    assert np.abs(found - truth).max() < 1e-3 * truth.max()


def test_a_timedelta_is_in_each_factors_own_unit():
    events = STREETS.uniform(2), ["2021-01-01", "2021-02-01"]
    for length in (timedelta(hours=36), np.timedelta64(36, "h"), pd.Timedelta("36h"), 1.5):
        assert ow.estimate(STREETS * ow.Timeline(), events, ow.Heat((50, length))).bandwidth == pytest.approx([50, 1.5])
    assert ow.estimate(ow.Circle(24), [1, 2], ow.Heat(timedelta(minutes=90))).bandwidth == 1.5
    with pytest.raises(ValueError, match="not measured in days or hours"):
        ow.estimate(STREETS * ow.Timeline(), events, ow.Heat((timedelta(1), 50)))
