import networkx as nx
import numpy as np
import pytest
from scipy.special import iv
from zoo import CASES, FINITE

import orbweb as ow
from orbweb import theory
from orbweb.examples import town
from orbweb.theory.geometry import enclosed

CIRCLE = ow.Circle()
known = ow.Density.from_function
VON_MISES, COSINE = known(CIRCLE, lambda t: np.exp(2 * np.cos(t))), known(CIRCLE, lambda t: 1 + np.cos(t))


def test_distances_have_closed_forms_in_any_unit():
    for period in (2 * np.pi, 360):
        space = ow.Circle(period)
        f, flat = (known(space, lambda t, period=period: 1 + np.cos(2 * np.pi * t / period)), known(space, lambda t: 1))
        assert [theory.distance(f, flat, p) for p in (1, 2, np.inf)] == pytest.approx(
            [2 / np.pi, 0.5**0.5, 1], rel=1e-5
        )
        assert theory.distance(f, flat, scaled=False) == pytest.approx((0.5 / period) ** 0.5)
    normal = lambda mean: known(ow.Euclidean(1), lambda x: np.exp(-((x - mean) ** 2) / 2))
    assert theory.distance(normal(50), normal(51), 1) == pytest.approx(2 * 0.382925, abs=1e-3)


def test_the_risk_on_the_circle_has_a_closed_form():
    k, n = np.arange(1, 60), 400
    moment, gain = iv(k, 2) / iv(0, 2), np.exp(-0.5 * (0.15 * k) ** 2)
    bias, variance = 2 * ((1 - gain) ** 2 * moment**2).sum(), 2 * (gain**2 * (1 - moment**2)).sum() / n
    found = theory.risk(VON_MISES, ow.Heat(0.15), n, repeats=300, split=True)
    assert found.bias == pytest.approx(bias**0.5, rel=1e-4)
    assert found.total**2 + 300 * found.error**2 == pytest.approx(bias + variance, rel=0.1)
    assert found.stochastic == pytest.approx(variance**0.5, rel=0.1)


def test_littlewood_paley_reaches_the_minimax_rate():
    method = lambda n: ow.LittlewoodPaley(0.3 * np.pi * theory.minimax_bandwidth(n, 1, 1), nonnegative=False)
    rate = theory.rate(theory.besov_density(CIRCLE, 1), method, [1000, 4000, 16_000, 64_000], repeats=10)
    assert rate.exponent == pytest.approx(-1 / 3, abs=0.05) and rate.error < 0.03
    assert rate.plot().get_xscale() == "log"


def test_minimax_formulas():
    assert theory.minimax_bandwidth(1e5, 2, 1) == pytest.approx(0.1)
    assert theory.minimax_rate(1e5, 2, 1) == pytest.approx(0.01)
    assert theory.minimax_rate(1e5, 2, 1, np.inf) == pytest.approx((np.log(1e5) / 1e5) ** 0.4)
    assert theory.minimax_exponent(2, 1, 2, r=1) == 0.4
    assert theory.minimax_exponent(2, 1, np.inf, r=1) == pytest.approx(1 / 3)
    assert theory.minimax_exponent(1.5 - 1e-9, 1, 4, r=1) == pytest.approx(1.5 / 4)  # the regimes meet


def test_regularity_of_a_jump_a_kink_and_made_densities():
    assert theory.regularity(known(CIRCLE, lambda t: 1.0 + (t < 2))) == pytest.approx(0.5, abs=0.03)
    assert theory.regularity(known(CIRCLE, lambda t: 1 + np.abs(t - np.pi))) == pytest.approx(1.5, abs=0.03)
    assert theory.regularity(known(ow.Sphere(), lambda x: 1.0 + (x[:, 0] > 0.3))) == pytest.approx(0.5, abs=0.1)
    assert theory.regularity(known(ow.Sphere(), lambda x: 1.0 + np.abs(x[:, 0]))) == pytest.approx(1.5, abs=0.15)
    assert theory.regularity(VON_MISES) == np.inf
    uneven = [theory.besov_density(CIRCLE, 1.5, r=1, sparsity=0.6, seed=seed) for seed in range(6)]
    found = [[theory.regularity(f, p) for p in (1, 2)] for f in uneven]
    assert np.mean(found, axis=0) == pytest.approx([1.5, 1.2], abs=0.08)


def test_norms_of_a_cosine():
    assert theory.lipschitz_norm(COSINE, 1) == pytest.approx(2 + np.pi, rel=1e-3)
    # The frequency is π in units of the diameter, so bands 2 and 3 share the cosine.
    share = ow.filters.PHI(np.pi / 4)
    assert theory.besov_norm(COSINE, 1, 2, 1) == pytest.approx(1 + 0.5**0.5 * (4 * share + 8 * (1 - share)), rel=1e-4)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_theory_runs_on_every_space(case):
    estimate = ow.estimate(case.space, case.events(), ow.Heat(1.5 * case.bandwidth))
    window = None if np.isfinite(case.space.volume) else np.transpose(estimate.domain.chart.box())
    f = known(case.space, lambda x: 3 * estimate.pdf(x), scale=1.5 * case.bandwidth, window=window)
    assert theory.distance(f, estimate, 1) < 0.01
    coefficients = theory.needlets(f)
    assert theory.distance(coefficients.inverse(), f, 1) < 0.02
    assert sum(level @ level for level in coefficients.levels) == pytest.approx(
        f.pdf(f.sample(4000)).mean() * enclosed(f.domain).volume, rel=0.08
    )


@pytest.mark.parametrize("case", FINITE, ids=repr)
def test_covering_numbers_exceed_packing_numbers(case):
    radius, points = 3 * case.bandwidth, case.space.uniform(40)
    distance, apart = case.space.distance(points, points), []
    for i in range(40):
        apart += [i] * bool((distance[i, apart] > 2 * radius).all())
    assert len(apart) <= theory.covering_number(case.space, radius) <= 60 * len(apart)


def test_the_circles_covering_number():
    assert [theory.covering_number(CIRCLE, r) for r in (0.01, 0.3, np.pi / 4, 4)] == [315, 11, 4, 1]


def test_check_tells_spaces_apart():
    for space in (ow.Sphere(), ow.Graph.from_networkx(nx.grid_2d_graph(50, 50))):
        report = theory.check(space)
        assert (
            all(report.holds.values()) and report.dimension == pytest.approx(2, abs=0.15) and 3.8 < report.doubling < 6
        )
    assert "not doubling" in repr(theory.check(ow.Graph.from_networkx(nx.balanced_tree(2, 10))))
    streets = theory.check(ow.Network(town(40)))
    assert streets.holds["C1"] and streets.small_scale_dimension == pytest.approx(1, abs=0.1)
    assert streets.large_scale_dimension == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: theory.distance(COSINE, VON_MISES, 0.5), "p must be at least 1"),
        (lambda: theory.distance(COSINE, known(ow.Circle(24), lambda t: 1)), "different spaces"),
        (lambda: theory.besov_norm(COSINE, 0, 2, 2), "s must be positive"),
        (lambda: theory.lipschitz_norm(COSINE, 2), "at most 1"),
        (lambda: known(CIRCLE, np.cos), "never negative"),
        (lambda: theory.covering_number(ow.Euclidean(2), 1), "unbounded"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_an_unbounded_product_is_checked_within_a_box():
    report = ow.theory.check(ow.Circle(4) * ow.Box([(0, np.inf)]))
    assert report.dimension == pytest.approx(2, abs=0.3) and all(report.holds.values())
