"""Tables: correlated columns, many columns, and the far tails of a kernel."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.neighbors import KernelDensity

import orbweb as ow


def clusters(dim, rng):
    """Two Gaussians whose columns are strongly correlated, and in very different units."""
    units = np.geomspace(1e-2, 1e3, dim)
    roots = [units[:, None] * (rng.normal(size=(dim, 1)) + 0.25 * rng.normal(size=(dim, dim + 5))) for _ in range(2)]
    means = [units * 0, units * 4]

    def logpdf(x):
        own = [
            multivariate_normal(m / units, (r @ r.T) / np.outer(units, units))
            for m, r in zip(means, roots, strict=True)
        ]
        return logsumexp([each.logpdf(x / units) for each in own], axis=0) - np.log(2) - np.log(units).sum()

    draw = lambda n: np.vstack(
        [m + rng.normal(size=(n // 2, dim + 5)) @ r.T for m, r in zip(means, roots, strict=True)]
    )
    return draw, logpdf


@pytest.mark.parametrize("dim, n, loss", [(2, 600, 0.06), (6, 600, 0.15), (30, 1600, 0.9)])
def test_the_default_comes_near_a_correlated_truth(dim, n, loss, tmp_path):
    draw, logpdf = clusters(dim, np.random.default_rng(dim))
    density, fresh = ow.estimate(ow.Euclidean(dim), draw(n)), draw(2000)
    assert 0 < np.mean(logpdf(fresh) - density.logpdf(fresh)) + 0.02 < loss
    drawn = density.sample(4000)
    assert np.corrcoef(drawn.T) == pytest.approx(np.corrcoef(fresh.T), abs=0.15)
    density.save(tmp_path / "model")
    assert ow.load(tmp_path / "model").logpdf(fresh[:50]) == pytest.approx(density.logpdf(fresh[:50]))


@pytest.mark.parametrize("noise", [0.1, 1e-4])
def test_a_thin_slanted_ridge_has_its_height_its_mass_and_its_intervals(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 1500)
    density = ow.estimate(ow.Euclidean(2), np.column_stack([x, 3 * x + noise * rng.normal(size=1500)]))
    assert "whitened" in repr(density)
    along = np.linspace(0.15, 0.85, 30)
    crest, height = np.column_stack([along, 3 * along]), norm(0, noise).pdf(0)
    assert density.pdf(crest) == pytest.approx(height, rel=0.25)
    low, high = density.interval(crest)
    assert np.mean((low < height) & (height < high)) > 0.8 and (high < 2 * low).all()
    table = density.to_frame()
    assert density.partition().integrate(density.field).sum() == pytest.approx(1, abs=0.02)
    assert (table.density * table["size"])[table.x0 < 0.5].sum() == pytest.approx(np.mean(x < 0.5), abs=0.03)


def test_round_clusters_and_equal_columns_are_both_fitted():
    x = np.random.default_rng(0).normal(size=(400, 2))
    assert "ellipses" not in ow.estimate(ow.Euclidean(2), x).shares
    twins = ow.estimate(ow.Euclidean(3), x[:, [0, 1, 1]])
    drawn = twins.sample(500)
    assert np.median(np.abs(drawn[:, 1] - drawn[:, 2])) < 1e-3 and np.isfinite(twins.logpdf(x[:, [0, 1, 1]])).all()


@pytest.mark.parametrize("dim, n", [(1, 200), (2, 30_000), (5, 300), (384, 100)])
def test_a_fixed_kernel_keeps_its_logarithm_far_in_its_tails(dim, n, monkeypatch):
    monkeypatch.setattr("orbweb.spaces.flat.tails.ALL_PAIRS", 1e5)
    rng = np.random.default_rng(0)
    events, places = rng.normal(size=(n, dim)), rng.normal(size=(60, dim)) * np.geomspace(0.1, 300, 60)[:, None]
    exact = logsumexp(-0.5 * (((places[:, None] - events) / 0.2) ** 2).sum(2), axis=1)
    exact -= np.log(n) + dim * np.log(0.2 * np.sqrt(2 * np.pi))
    assert ow.estimate(ow.Euclidean(dim), events, ow.Heat(0.2)).logpdf(places) == pytest.approx(exact, rel=0.01)
    if n < 500:
        peer = KernelDensity(bandwidth=0.2, leaf_size=1000).fit(events).score_samples(places)
        assert exact == pytest.approx(peer, rel=0.01)


def test_tails_count_walls_and_periods():
    narrow, gaussian = ow.Heat(0.01), norm(0, 0.01)
    assert ow.estimate(ow.Circle(1), [0.9], narrow).logpdf([0.2]) == pytest.approx(gaussian.logpdf(0.3))
    assert ow.estimate(ow.Box([(0, 1)]), [0.3], narrow).logpdf([0]) == pytest.approx(gaussian.logpdf(0.3) + np.log(2))


def test_hundreds_of_columns_are_tuned_in_logarithms():
    rng = np.random.default_rng(0)
    density = ow.estimate(ow.Euclidean(384), 50 * rng.normal(size=(150, 384)))
    usual, odd = density.logpdf(50 * rng.normal(size=(2, 384)) * [[1], [1.5]])
    assert usual == pytest.approx(384 * norm(0, 50).logpdf(50), rel=0.1) and -np.inf < odd < usual
    sphere = ow.Sphere(383)
    with pytest.raises(ow.OutOfReach, match="too tall for a float"):
        ow.estimate(sphere, sphere.uniform(5), ow.Heat(0.01)).pdf(sphere.uniform(1))
