"""The adaptive methods and the default."""

import networkx as nx
import numpy as np
import pytest
from scipy import optimize, special, stats

import orbweb as ow
from orbweb.methods import bayes
from orbweb.methods.stacking import stack

CIRCLE, ANGLES = ow.Circle(), np.linspace(0, 2 * np.pi, 1000, endpoint=False)
SPIKE = ow.Density.from_function(CIRCLE, lambda t: 1 + 0.5 * np.cos(t) + 20 * np.exp(-((t - 3) ** 2) / (2 * 0.02**2)))
SMOOTH = ow.Density.from_function(CIRCLE, lambda t: np.exp(1.5 * np.cos(t)) + np.exp(2 * np.cos(t - 2.5)))


def error(events, method, truth=SPIKE):
    return ow.theory.distance(ow.estimate(truth.space, events, method), truth) ** 2


def hindsight(events, truth=SPIKE):
    return min(error(events, ow.Heat(sigma), truth) for sigma in np.geomspace(0.004, 0.3, 14))


@pytest.mark.parametrize("method", [ow.Lepski(), ow.Needlet(), ow.Needlet(block=True), ow.Auto()], ids=repr)
def test_adapting_beats_any_one_bandwidth_on_a_spike(method):
    samples = [SPIKE.sample(5000, seed) for seed in range(3)]
    assert sum(error(events, method) for events in samples) < 0.7 * sum(map(hindsight, samples))


@pytest.mark.parametrize(
    "method", [ow.Lepski(c=1.0), ow.Needlet(kappa=1.5), ow.Needlet(A=18), ow.Bayes("paper")], ids=repr
)
def test_the_papers_rules_are_free_of_units_and_improve_with_n(method):
    events = SMOOTH.sample(500)
    radians = ow.estimate(CIRCLE, events, method).pdf(ANGLES)
    degrees = ow.estimate(ow.Circle(360), np.degrees(events), method).pdf(np.degrees(ANGLES))
    assert np.degrees(degrees) == pytest.approx(radians, abs=1e-3)
    assert error(SMOOTH.sample(50_000), method, SMOOTH) < error(events, method, SMOOTH) / 5


def test_lepski_narrows_at_the_spike():
    density = ow.estimate(CIRCLE, SPIKE.sample(5000), ow.Lepski())
    assert density.local_bandwidth([3])[0] < 0.1 * np.median(density.local_bandwidth(ANGLES))
    assert "bandwidth" in density.to_frame() and "bandwidth" in density.plot(show="bandwidth").get_ylabel()


def test_the_default_halves_the_error_on_the_sphere():
    bumps = lambda x: np.exp(12 * (x[:, 0] - 1)) + 6 * np.exp(90 * (x[:, 1] - 1)) + 0.1 * np.exp(2 * (x[:, 2] - 1))
    truth = ow.Density.from_function(ow.Sphere(), bumps, scale=0.08)
    events = truth.sample(2000)
    density = ow.estimate(ow.Sphere(), events)
    assert (
        ow.theory.distance(density, truth) ** 2
        < min(error(events, ow.Heat(s), truth) for s in np.geomspace(0.03, 0.12, 8)) / 2
    )
    assert density.shares["cascade"] > 0.99


def test_the_same_call_gives_the_same_result():
    events = SPIKE.sample(700)
    first = ow.estimate(CIRCLE, events).pdf(ANGLES)
    assert np.array_equal(ow.estimate(CIRCLE, events[::-1]).pdf(ANGLES), first)
    assert ow.estimate(CIRCLE, events, seed=1).pdf(ANGLES) == pytest.approx(first, rel=1e-3)


def test_finest_is_respected():
    density = ow.estimate(CIRCLE, SPIKE.sample(3000), ow.Auto(finest=0.2))
    assert (
        min(part.scale for _, part in density.field.parts()) >= 0.2 - 1e-9
        and density.pdf([3])[0] < SPIKE.pdf([3])[0] / 2
    )


def test_huge_counts_on_a_graph_are_taken_at_their_word():
    shares = np.random.default_rng(0).dirichlet(np.ones(30) * 3)
    density = ow.estimate(ow.Graph.from_networkx(nx.path_graph(30)), range(30), counts=np.rint(1e9 * shares))
    assert density.pdf(range(30)) == pytest.approx(shares, rel=0.01)


def test_stacking_matches_a_general_optimiser():
    rng = np.random.default_rng(0)
    table, weights, prior = (
        rng.gamma(2, size=(300, 5)) * (1, 1.1, 0.9, 0.3, 1),
        np.full(300, 1 / 300),
        np.full(5, 1e-4),
    )
    loss = lambda z: -(weights @ np.log(table @ special.softmax(z)) + prior @ special.log_softmax(z))
    assert stack(table, weights, prior) == pytest.approx(
        special.softmax(optimize.minimize(loss, np.zeros(5), tol=1e-10).x), abs=1e-3
    )


@pytest.mark.parametrize("method", [ow.Bayes(), ow.Auto(), ow.Needlet(), ow.Lepski(), ow.LittlewoodPaley()], ids=repr)
def test_intervals_cover_a_smooth_truth(method):
    """A resampled interval leaves out the bias, so its truth is the estimate's own mean."""
    places = ANGLES[::10]
    densities = [ow.estimate(CIRCLE, SMOOTH.sample(800, seed), method) for seed in range(12)]
    true = SMOOTH.pdf(places)
    if not isinstance(method, ow.Bayes | ow.Auto):
        true = np.mean([density.pdf(places) for density in densities], axis=0)
    low, high = np.stack([density.interval(places) for density in densities], axis=1)
    assert np.mean(high - low) < 0.6 * true.mean()
    assert np.mean((low <= true) & (true <= high)) >= 0.9


def test_a_linear_interval_is_the_classical_standard_error():
    events, sigma = SMOOTH.sample(3000), 0.3
    gaps = ANGLES[::50, None, None] - events[:, None] + 2 * np.pi * np.arange(-1, 2)
    kernels = np.exp(-0.5 * (gaps / sigma) ** 2).sum(axis=2) / (sigma * np.sqrt(2 * np.pi))
    for count in (60, 3000):  # with few events, each is a batch of its own and the variance is exact
        low, high = ow.estimate(CIRCLE, events[:count], ow.Heat(sigma)).interval(ANGLES[::50])
        expected = 2 * stats.t.ppf(0.975, min(count, 120) - 1) * stats.sem(kernels[:, :count], axis=1)
        assert (high - low)[low > 0] == pytest.approx(expected[low > 0], rel=1e-3 if count == 60 else 0.3)


def test_needlets_leave_no_hole_at_a_vertex_that_happens_to_be_empty():
    space = ow.Graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(30, 30)))
    uniform = ow.Density.from_function(space, lambda vertex: 1)
    for method in (ow.Needlet(block=True, finest=0.1), ow.Auto()):
        assert ow.theory.distance(ow.estimate(space, space.uniform(300), method), uniform) < 0.2


def metropolis(events, sigmas, places, chains=200, steps=3000):
    """Draws from the exact posterior on the circle, in a Fourier basis, with σ on the same ladder."""
    rng, k, nodes = np.random.default_rng(0), np.tile(np.arange(1, 13), 2), ANGLES[::10]
    basis = lambda t: np.cos(np.outer(k, t) - np.repeat([0, np.pi / 2], 12)[:, None])
    gain = np.exp(-0.5 * np.outer(sigmas, k) ** 2)
    spread, data, on_nodes = (
        np.sqrt(2 * gain / gain.sum(axis=1, keepdims=True)),
        basis(events).sum(axis=1),
        basis(nodes),
    )
    log_mass = lambda c: np.log(np.exp(c @ on_nodes).mean(axis=1) * 2 * np.pi)
    coefficients = lambda z, rung, amplitude: z * spread[rung % len(sigmas)] * np.exp(amplitude)[:, None]

    def height(z, rung, amplitude):
        c, prior = (
            coefficients(z, rung, amplitude),
            (z**2).sum(axis=1) + ((amplitude - np.log(bayes.AMPLITUDE)) / bayes.AMPLITUDE_SPREAD) ** 2,
        )
        return np.where((rung >= 0) & (rung < len(sigmas)), c @ data - len(events) * log_mass(c) - prior / 2, -np.inf)

    state, draws = [np.zeros((chains, 24)), rng.integers(len(sigmas), size=chains), np.zeros(chains)], []
    current = height(*state)
    for step in range(steps):
        z, rung, amplitude = state
        jacobian = 0
        if step % 3:
            trial = [
                z
                + 0.4 * rng.normal(size=z.shape) / np.sqrt(1 + len(events) * coefficients(1, rung, amplitude) ** 2 / 2),
                rung,
                amplitude,
            ]
        else:  # change the prior, and keep fixed the coefficients that the data pin down
            new = [rung + rng.integers(-1, 2, chains), amplitude + 0.3 * rng.normal(size=chains)]
            before, after = (np.sqrt(1 + len(events) * coefficients(1, *x) ** 2 / 2) for x in ((rung, amplitude), new))
            trial, jacobian = [z * before / after, *new], np.log(before / after).sum(axis=1)
        proposed = height(*trial)
        accept = np.log(rng.random(chains)) < proposed - current + jacobian
        for old, fresh in zip([*state, current], [*trial, proposed], strict=True):
            old[accept] = fresh[accept]
        if step > steps / 3 and step % 50 == 0:
            c = coefficients(*state)
            draws.append((np.exp(c @ basis(places) - log_mass(c)[:, None]), state[1].copy()))
    return np.vstack([d for d, _ in draws]), np.concatenate([r for _, r in draws])


def test_bayes_agrees_with_a_long_mcmc_run():
    events, places = SMOOTH.sample(150), ANGLES[::25]
    density = ow.estimate(CIRCLE, events, ow.Bayes())
    sigmas = np.sqrt(2 * density.posterior.time)
    draws, rungs = metropolis(events, sigmas, places)
    mean, (low, high) = draws.mean(axis=0), np.quantile(draws, [0.025, 0.975], axis=0)
    assert density.pdf(places) == pytest.approx(mean, abs=0.02 * mean.max())
    credible = np.quantile(density.posterior.draws(places, 4000), [0.025, 0.975], axis=0)
    assert np.abs(credible - (low, high)).max() < 0.15 * (high - low).max()
    least, most = density.interval(places)
    assert (least < low).all() and (most > high).all()
    assert density.posterior.probability == pytest.approx(
        np.bincount(rungs, minlength=len(sigmas)) / len(rungs), abs=0.08
    )
    assert density.posterior.draws(places, 400).std(axis=0) == pytest.approx(draws.std(axis=0), rel=0.2)
