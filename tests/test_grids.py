"""The grids on which adaptive methods work: folded by a symmetry, coarsened, or merged."""

import networkx as nx
import numpy as np
import pytest
from zoo import FINITE

import orbweb as ow
from orbweb.core.fields import Gridded, Summary
from orbweb.filters import heat
from orbweb.grids.budget import affordable
from orbweb.grids.sparse import MergedGrid
from orbweb.spaces.round.rotations import LAUE

SIDE = 130
LATTICE = ow.Graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(SIDE, SIDE)))


@pytest.mark.parametrize("laue", LAUE)
def test_a_folded_grid_and_transform_give_the_mean_over_all_copies(laue):
    space, plain = ow.SO3(laue), ow.SO3()
    events, places = space.uniform(3), space.uniform(3, seed=1)
    places = type(events).concatenate([places, events, events * space.rotations[-1]])
    copies = type(events).concatenate([events * turn for turn in space.rotations])
    exact = len(space.rotations) * ow.estimate(plain, copies, ow.Heat(0.4)).pdf(places)
    source, points = Summary(space.check(events), np.full(3, 1 / 3)), space.check(places)
    grid = space.grids.make(0.25)
    assert grid.weights.sum() == pytest.approx(space.volume)
    assert Gridded.smoothing(grid, source, heat(0.4))(points) == pytest.approx(exact, abs=0.005 * exact.max())
    transformed = space.smooth(source, heat(0.4))._expansion.at(points, None)[:, 0]
    assert transformed == pytest.approx(exact, abs=1e-4 * exact.max())


@pytest.mark.parametrize("case", FINITE, ids=repr)
def test_a_pyramid_keeps_mass_and_nearly_keeps_wide_kernels(case):
    space = case.space
    grid = space.grids.make(affordable(space.grids, case.bandwidth / 8, 40_000))
    masses, g = grid.spread(space.check(case.events()), np.full((150, 1), 1 / 150)), heat(6 * grid.scale)
    exact, rough = grid.apply(g, masses), grid.pyramid.operator(g, 1, 1e-4)(masses)
    assert grid.integral(rough) == pytest.approx(1, abs=2e-3)
    assert grid.integral((rough - exact) ** 2) < 0.1**2 * grid.integral(exact**2)
    assert len(grid.pyramid.grids) > 1 or len(grid.weights) < 1000 or space.dim > 3


def test_merged_nodes_keep_components_constants_and_the_spread_of_heat():
    space = ow.Graph(nx.to_scipy_sparse_array(nx.disjoint_union_all([nx.path_graph(3000)] * 2 + [nx.empty_graph(1)])))
    grid, nodes = space.grid.coarsened(20.0)[0], space.grid.points
    assert len(grid.weights) < 1000 and grid.weights.sum() == pytest.approx(6001)
    assert grid.stencil(nodes).sum(axis=1) == pytest.approx(1) and grid.stencil(nodes).min() >= 0
    values = Gridded.smoothing(grid, Summary(np.array([[1500], [6000]]), np.ones(2)), heat(150))(nodes)
    assert values[:3000].sum() == pytest.approx(1) and values[6000] == pytest.approx(1)
    assert values[3000:6000].max() < 1e-12
    assert np.sqrt(values[:3000] @ (np.arange(3000) - 1500) ** 2) == pytest.approx(150, rel=0.1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.gnp_random_graph(500, 0.6, seed=0),
        lambda: nx.star_graph(3200),
        lambda: nx.empty_graph(3200),
        lambda: nx.disjoint_union_all([nx.path_graph(8)] * 420),
    ],
    ids=["dense", "star", "no edges", "many pieces"],
)
def test_graphs_that_merge_badly_still_get_every_member(make):
    space = ow.Graph(nx.to_scipy_sparse_array(make()))
    density = ow.estimate(space, np.arange(60).repeat(5))
    values = density.pdf(np.arange(space.size))
    assert values.sum() == pytest.approx(1, abs=1e-3) and values.min() > 0 and values[:60].sum() > 0.5
    assert "left out" not in repr(density)


def test_a_large_graph_is_tuned_on_merged_nodes_and_then_fitted_exactly(monkeypatch):
    events = ow.estimate(LATTICE, [SIDE * 50 + 60], ow.Heat(35)).sample(150)
    exact = ow.estimate(LATTICE, events, ow.Heat()).bandwidth
    monkeypatch.setattr("orbweb.grids.sparse.LARGE", 1000)
    assert len(LATTICE.grid.rough(exact).weights) < SIDE**2 / 2
    tuned = ow.estimate(LATTICE, events, ow.Heat())
    assert tuned.bandwidth == pytest.approx(exact, rel=0.2)
    assert tuned.pdf(events) == pytest.approx(ow.estimate(LATTICE, events, ow.Heat(tuned.bandwidth)).pdf(events))


def test_the_default_halves_the_error_on_a_graph_too_large_for_its_grid():
    bump = lambda v, centre, width: np.exp(-(np.abs(v // SIDE + 1j * (v % SIDE) - centre) ** 2) / 2 / width**2)
    truth = ow.Density.from_function(LATTICE, lambda v: bump(v, 60 + 70j, 30) + 60 * bump(v, 40 + 30j, 2))
    events = truth.sample(4000)
    density = ow.estimate(LATTICE, events)
    assert isinstance(density.fit.local.grid, MergedGrid)
    error = lambda estimate: ow.theory.distance(estimate, truth) ** 2
    best = min(error(ow.estimate(LATTICE, events, ow.Heat(sigma))) for sigma in np.geomspace(0.4, 4, 10))
    assert error(density) < best / 2
    assert density.pdf(np.arange(SIDE**2)).sum() == pytest.approx(1, abs=1e-3)
