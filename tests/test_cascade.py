"""The cascade: its ladder against closed forms, and its rates against known ones."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import linalg, signal, sparse, stats

import orbweb as ow
from orbweb.methods.cascade import rate
from orbweb.methods.cascade.dispersion import dispersion_of
from orbweb.methods.cascade.rungs import independent, ladder_on, scales_on

CIRCLE = ow.Circle()
ANGLES = np.linspace(0, 2 * np.pi, 500, endpoint=False)
SQUARE = ow.Box([(0, 1), (0, 1)])


def ladder(grid, finest, coarsest):
    scales = scales_on(grid, finest, coarsest)
    return scales, ladder_on(grid, scales, np.ones(len(grid.weights)), independent)


@pytest.mark.parametrize(
    ("space", "scale"),
    [(CIRCLE, 0.02), (ow.Torus([4, 4]), 0.1), (ow.Torus([2, 2, 2]), 0.14), (ow.SO3("432"), 0.1)],
    ids=["circle", "torus", "three dimensions", "cubic symmetry"],
)
def test_the_volume_under_a_kernel_is_a_gaussians(space, scale):
    scales, found = ladder(space.grids.make(scale), scale / 2, 1.5 * scale)
    for own, rung in zip(scales, found.rungs, strict=True):
        assert np.median(rung.reach) * space.volume == pytest.approx((4 * np.pi * own**2) ** (space.dim / 2), rel=0.15)
        assert rung.dim == pytest.approx(space.dim, abs=0.3)


def test_the_volume_under_a_kernel_follows_a_graph():
    graph = nx.disjoint_union(nx.path_graph(150), nx.grid_2d_graph(12, 12))
    scales, found = ladder(ow.Graph(nx.to_scipy_sparse_array(graph)).grid, 2.0, 4.0)
    kernel = linalg.expm(-(scales[-1] ** 2) / 2 * nx.laplacian_matrix(graph).toarray())
    ratio = found.rungs[-1].reach * len(graph) * np.square(kernel).sum(axis=1)
    assert np.median(ratio[:150]) == pytest.approx(1, abs=0.2)
    assert np.median(ratio[150:]) == pytest.approx(1, abs=0.2)


def test_dispersion_is_the_size_of_a_clump_above_its_width_and_1_below():
    rng = np.random.default_rng(0)
    group = np.arange(600).repeat(10)
    points = (rng.uniform(0, 2 * np.pi, 600)[group] + rng.normal(0, 0.05, 6000))[:, None] % (2 * np.pi)
    table = sparse.csr_array((np.ones(6000), (np.arange(6000), group)))
    grid = CIRCLE.grids.make(0.004)
    dispersion = dispersion_of(grid, points, table, 6000)
    for scale in (0.004, 0.04, 0.3):
        overlap = scale / np.hypot(scale, 0.05)
        assert np.quantile(dispersion(scale), 0.3) == pytest.approx(1 + 9 * overlap, rel=0.25)
    assert dispersion_of(grid, points, sparse.eye_array(6000), 6000) is None


def test_a_rate_is_relative_to_a_rough_exposure_with_holes():
    rng = np.random.default_rng(0)
    grid = SQUARE.grids.make(0.03)
    x, y = grid.points.T
    exposure = 1e5 * rng.lognormal(0, 1, len(x)) * np.exp(3 * y) * (np.hypot(x - 0.5, y - 0.5) > 0.2)

    def fitted(risk):
        chances = risk * exposure / (risk @ exposure)
        return rate.cascade(grid, rng.multinomial(8000, chances) / grid.weights, exposure, None, 0.015, 0.7)

    even = fitted(np.ones(len(x)))
    assert np.exp(even.log) * (grid.weights @ exposure) == pytest.approx(1, abs=0.1)
    risk = np.exp(np.sin(4 * x))
    found = fitted(risk)
    truth = risk / (grid.weights @ (risk * exposure))
    assert np.average(np.abs(found.log - np.log(truth)), weights=exposure) < 0.07
    low, high = found.bounds()
    assert np.average((low < truth) & (truth < high), weights=exposure) > 0.85
    with pytest.raises(ValueError, match="some exposure"):
        rate.cascade(grid, np.ones(len(x)), 0 * exposure, None, 0.015, 0.7)


@pytest.mark.parametrize("space", [CIRCLE, SQUARE], ids=repr)
def test_even_samples_are_flat(space):
    densities = [ow.estimate(space, space.uniform(1000, seed)) for seed in range(6)]
    values = np.array([density.pdf(space.uniform(2000, 99)) for density in densities])
    assert np.sum(values.max(axis=1) < 1.1 * values.min(axis=1)) >= 5
    assert sum(density.shares["uniform"] > 0.5 and "almost even" in repr(density) for density in densities) >= 5


def test_plain_samples_have_one_mode():
    rng = np.random.default_rng(0)
    modes = []
    for size in [30, 100, 400] * 6:
        for events in (rng.normal(size=size), rng.gamma(3, size=size)):
            values = ow.estimate(ow.Euclidean(1), events).pdf(np.linspace(events.min() - 1, events.max() + 1, 600))
            modes.append(len(signal.find_peaks(values, prominence=0.01 * values.max())[0]))
    assert modes.count(1) >= len(modes) - 2


def test_a_cluster_makes_a_peak_but_one_heavy_event_or_one_group_does_not():
    rng = np.random.default_rng(0)
    plain = rng.vonmises(0, 1, 1500)
    events = np.append(plain, rng.normal(2, 0.003, 30))
    base = stats.vonmises.pdf(2, 1)
    assert ow.estimate(CIRCLE, events).pdf([2])[0] > 15 * base
    assert ow.estimate(CIRCLE, events[:1501], weights=np.append(np.ones(1500), 30)).pdf([2])[0] < 2.5 * base
    assert ow.estimate(CIRCLE, events, groups=np.minimum(np.arange(1530), 1500)).pdf([2])[0] < 2.5 * base


def test_peaks_of_very_different_widths_keep_their_heights():
    rng = np.random.default_rng(0)
    centres = np.array([[0.3, 0.3], [0.7, 0.6], [0.5, 0.9]])
    widths = np.array([0.05, 2e-3, 1e-4])
    events = (centres + widths[:, None] * rng.normal(size=(700, 3, 2))).reshape(-1, 2)
    density = ow.estimate(SQUARE, events)
    assert density.pdf(centres) == pytest.approx(1 / (6 * np.pi * widths**2), rel=0.25)
    assert density.local_bandwidth(centres) / widths == pytest.approx(0.5, abs=0.4)
    low, high = map(float, re.search(r"from (\S+) × \S+ to (\S+)", repr(density)).groups())
    assert low < widths[-1] and 0.2 * widths[0] < high < 2 * widths[0]


def test_intervals_cover_where_events_fall_and_at_a_sharp_peak():
    truth = ow.Density.from_function(CIRCLE, lambda t: 1 + 0.7 * np.cos(t) + 8 * np.exp(-np.abs(t - 3) / 0.04))
    places = np.append(truth.sample(400, 99), [2.99, 3.01])
    values = truth.pdf(places)
    densities = [ow.estimate(CIRCLE, truth.sample(1500, seed)) for seed in range(25)]

    def covered(level):
        low, high = np.stack([density.interval(places, level) for density in densities], axis=1)
        return (low <= values) & (values <= high)

    assert 0.92 <= covered(0.95)[:, :-2].mean() <= 0.99
    assert covered(0.95)[:, -2:].mean() >= 0.85
    assert 0.4 <= covered(0.5)[:, :-2].mean() <= 0.7


def test_intervals_have_width_where_no_event_is_near():
    events = np.random.default_rng(0).normal(1, 0.1, 300)
    low, high = ow.estimate(CIRCLE, events).interval([4.0])
    # Three events spread over the empty part would all have been missed one time in twenty.
    assert low[0] < 1e-4 and 3 / 300 / (2 * np.pi) * 0.99 < high[0] < 30 / 300
    low, high = ow.estimate(ow.Euclidean(1), events).interval([50.0])
    assert low[0] == 0 and high[0] > 0


def test_close_pairs_bring_in_narrow_kernels():
    rng = np.random.default_rng(0)
    parents = rng.uniform(0.05, 0.95, (500, 2))
    events = rng.permutation(parents.repeat(2, axis=0) + rng.normal(0, 5e-4, (1000, 2)))
    density = ow.estimate(SQUARE, events[:800])
    # Four in five held-out events have a partner, under which the density is about 200.
    assert density.logpdf(events[800:]).mean() > 2.5
    low, high = density.interval(events[:50])
    assert (low < density.pdf(events[:50])).all() and (density.pdf(events[:50]) < high).all()
    assert set(ow.estimate(SQUARE, parents).shares) == {"cascade", "uniform"}


def test_many_dimensions_get_a_mixture_of_kernels():
    law = stats.multivariate_normal(np.zeros(6))
    density = ow.estimate(ow.Torus([40] * 6), law.rvs(500, random_state=0))
    held = law.rvs(500, random_state=1)
    assert np.mean(law.logpdf(held) - density.logpdf(held)) < 0.8
    assert "heat" in next(iter(density.shares))


def test_the_trainer_makes_weights_of_the_shipped_shapes(tmp_path):
    pytest.importorskip("torch")
    script = Path(__file__).parents[1] / "training" / "train.py"
    subprocess.run([sys.executable, script, tmp_path / "new.npz", "--steps", *"1111"], check=True)
    with np.load(tmp_path / "new.npz") as new:
        assert {name: new[name].shape for name in new} == {name: old.shape for name, old in rate._weights().items()}
        assert all(np.isfinite(new[name]).all() for name in new)


def test_a_weighted_density_can_be_pickled():
    density = ow.estimate(CIRCLE, ANGLES[:200], weights=np.arange(1, 201))
    assert np.array_equal(pickle.loads(pickle.dumps(density)).interval(ANGLES), density.interval(ANGLES))


def test_a_vertex_with_no_edges_keeps_its_events():
    graph = nx.disjoint_union(nx.path_graph(600), nx.empty_graph(2))
    density = ow.estimate(ow.Graph(nx.to_scipy_sparse_array(graph)), np.append(np.arange(300), [600] * 100))
    assert density.pdf([600, 601]) == pytest.approx([0.25, 0], abs=0.03)


def test_chance_pairs_on_a_large_graph_make_no_spikes():
    lattice = ow.Graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(150, 150)))
    truth = ow.Density.from_function(lattice, lambda vertex: 1 + 4 * (vertex < 7000))
    vertices = np.arange(150**2)
    for seed in range(3):
        assert ow.estimate(lattice, truth.sample(1000, seed)).pdf(vertices).max() < 3 * truth.pdf(vertices).max()


@pytest.mark.parametrize("count", [8, 12, 25])
@pytest.mark.parametrize("space", [ow.Earth(), ow.Euclidean(2)], ids=repr)
def test_a_small_samples_range_is_not_the_edge_of_a_grid(space, count):
    events = np.random.default_rng(count).normal([8, 47], [0.015, 0.01], (count, 2))
    outline = ow.estimate(space, events).contours([0.95]).geometry[0]
    assert len(outline.geoms) == 1
    assert outline.area < 0.83 * outline.envelope.area  # an ellipse fills at most 79% of its box


def test_a_plateau_on_a_graph_is_not_speckled_but_one_busy_vertex_stands_out():
    lattice = ow.Graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(60, 60)))
    truth = ow.Density.from_function(lattice, lambda vertex: 1 + 4 * (vertex < 600))
    vertices, events = np.arange(3600), truth.sample(2500)
    assert ow.estimate(lattice, events).pdf(vertices).max() < 1.5 * truth.pdf(vertices).max()
    assert ow.estimate(lattice, np.append(events, [2000] * 12)).intensity([2000]) > 0.8 * 12
