"""Distribution functions, marginals, modes and volume fractions, against closed forms."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import integrate, stats
from scipy.spatial.transform import Rotation
from zoo import CASES, street_grid

import orbweb as ow
from orbweb.answers.marginals.projections import FlatProjection
from orbweb.answers.marginals.terms import projected
from orbweb.core.fields import Summary
from orbweb.filters import heat
from orbweb.methods.ellipses.fields import Gaussians, Whitened

ON_ONE_AXIS = ("circle", "line", "half-line", "interval")
WITH_AXES = (*ON_ONE_AXIS, "torus", "plane", "box", "disc", "simplex", "product")
LEVELS = np.array([0.01, 0.25, 0.5, 0.9, 0.999])


def reloaded(density, folder):
    density.save(folder / "model.orbweb")
    return ow.load(folder / "model.orbweb")


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_each_space_answers_or_says_why_not(case, tmp_path):
    density = reloaded(ow.estimate(case.space, case.events(), ow.Heat(case.bandwidth)), tmp_path)
    drawn = density.sample(4000, seed=5)
    modes = density.modes()
    assert modes["rank"].tolist() in ([1], [1, 2], [1, 2, 3])  # the events have three centres
    assert modes["density"].is_monotonic_decreasing
    assert 1 - 1e-3 <= modes["density"][0] / density.pdf(drawn).max() < 1.3
    assert modes["share"].sum() == pytest.approx(1, abs=0.02)
    if case.name not in ON_ONE_AXIS:
        with pytest.raises(ValueError, match="need a single axis"):
            density.cdf(0.5)
    if case.name not in WITH_AXES:
        with pytest.raises(ValueError, match="marginal needs"):
            density.marginal(0)
        return
    for axis, values in enumerate(drawn if case.space.factors else drawn.reshape(len(drawn), -1).T):
        own = reloaded(density.marginal(axis), tmp_path)
        assert own.cdf(own.quantile(LEVELS)) == pytest.approx(LEVELS, abs=1e-7)
        assert stats.kstest(values, own.cdf).pvalue > 1e-3


@pytest.mark.parametrize("bandwidth", [1e-6, 0.3, 50])
def test_the_cdf_of_heat_is_a_sum_of_normal_ones(bandwidth):
    events = np.append(np.random.default_rng(0).normal(size=300), 1e4)
    density = ow.estimate(ow.Euclidean(), events, ow.Heat(bandwidth))
    x = np.append(events[::10] + 0.7 * bandwidth, [-np.inf, -1e9, 500, np.inf])
    assert density.cdf(x) == pytest.approx(stats.norm.cdf(x[:, None], events, bandwidth).mean(axis=1), abs=2e-5)
    assert density.quantile([0, 1]).tolist() == [-np.inf, np.inf]
    assert isinstance(density.cdf(0), float) and isinstance(density.quantile(0.5), float)


@pytest.mark.parametrize(
    ("space", "event", "law"),
    [
        (ow.Interval(2, 6, alpha=3, beta=-0.5), [3], stats.beta(0.5, 4, 2, 4)),
        (ow.Simplex(2, [2, 5]), [(1, 1)], stats.beta(2, 5)),
        (ow.Ball(1, mu=1), [0.2], stats.beta(1.5, 1.5, -1, 2)),
        (ow.Box([(1, 3)]), [1.5], stats.uniform(1, 2)),
    ],
)
def test_a_wide_kernel_has_the_quantiles_of_the_weight(space, event, law):
    density = ow.estimate(space, event, ow.Heat(20))
    assert density.quantile(LEVELS) == pytest.approx(law.ppf(LEVELS), abs=1e-4)
    assert density.cdf([-9, *law.ppf(LEVELS), 9]) == pytest.approx([0, *LEVELS, 1], abs=1e-4)


def test_a_circle_counts_from_its_start_and_a_timeline_in_dates():
    night = ow.estimate(ow.Circle(24, start=-12), [23], ow.Heat(1))
    assert night.cdf([-12, -1, 23, 0, 12]) == pytest.approx([0, 0.5, 0.5, stats.norm.cdf(1), 1], abs=1e-4)
    year = ow.estimate(ow.Timeline("2021-01-01", "2022-01-01"), ["2021-06-10"], ow.Heat(5))
    assert year.cdf(["2020-01-01", "2021-06-15", "2023-01-01"]) == pytest.approx([0, stats.norm.cdf(1), 1], abs=1e-4)
    assert year.quantile(0.5).round("h") == year.modes()["time"][0].round("h") == pd.Timestamp("2021-06-10")


def test_the_default_s_cdf_is_the_integral_of_its_pdf(tmp_path):
    density = ow.estimate(ow.Euclidean(), np.random.default_rng(1).lognormal(size=800))
    x = np.linspace(0.2, 6, 20_001)
    for own in (density, reloaded(density, tmp_path)):
        expected = integrate.cumulative_trapezoid(own.pdf(x), x, initial=0)
        assert own.cdf(x) - own.cdf(x[0]) == pytest.approx(expected, abs=1e-4)


def test_bad_arguments_are_named():
    table = pd.DataFrame({"a": [0.0, 1], "b": [2.0, 3]})
    density = ow.estimate(ow.Euclidean(2), table, ow.Heat(1))
    for call, message in [
        (lambda: density.quantile(0.5), r"marginal\(0\)"),
        (lambda: density.marginal("c"), "no axis 'c'"),
        (lambda: density.marginal(2), "no axis 2"),
        (lambda: density.marginal([0, "a"]), "only once"),
        (lambda: density.marginal(0).quantile(95), "between 0 and 1"),
        (lambda: density.marginal(0).cdf(np.nan), "NaN"),
        (lambda: density.modes(prominence=5), "prominence"),
        (lambda: density.probability([(0, 0)], radius=-1), "radius"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_marginal_of_heat_is_heat_with_those_axes_bandwidths():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd"))
    own = ow.estimate(ow.Euclidean(4), table, ow.Heat((0.2, 0.4, 0.6, 1))).marginal(["d", "b"])
    direct = ow.estimate(ow.Euclidean(2), table[["d", "b"]], ow.Heat((1, 0.4)))
    assert own.pdf(table) == pytest.approx(direct.pdf(table), rel=1e-4)
    assert own.bandwidth == pytest.approx([1, 0.4])
    assert np.array(own.interval(table)) == pytest.approx(np.array(direct.interval(table)), rel=1e-3)
    assert list(own.modes().columns) == ["rank", "density", "share", "d", "b"]


def test_slanted_kernels_have_normal_marginals():
    space = ow.Euclidean(3)
    matrix = np.array([[1, 2, 0], [0, 0.5, 3], [0, 0, 2]])
    centre = np.array([1.0, 2, 3])
    back = np.linalg.inv(matrix)
    kernel = space.smooth(Summary(np.ones((1, 3)), np.ones(1)), heat(0.5))
    mean, covariance = centre + back.sum(axis=0), 0.25 * back.T @ back
    law = stats.multivariate_normal(mean[[2, 0]], covariance[np.ix_([2, 0], [2, 0])])
    x = law.rvs(50, random_state=0)
    mixture = Gaussians(np.ones(1), mean[None], np.linalg.cholesky(covariance)[None], 0.5)
    for part in (Whitened(kernel, space, centre, matrix, 0.5), mixture):
        assert projected(FlatProjection(space, [2, 0]), part)(x) == pytest.approx(law.pdf(x), rel=1e-3)


def test_marginals_of_a_dirichlet_and_of_a_ball():
    alpha = np.array([2.0, 3, 5])
    known = ow.Density.from_function(ow.Simplex(3), lambda x: np.prod(x ** (alpha - 1), axis=1))
    x = np.linspace(0.02, 0.9, 23)
    for axis, own in enumerate(alpha):
        assert known.marginal(axis).pdf(x) == pytest.approx(stats.beta(own, 10 - own).pdf(x), abs=5e-3)
    assert known.modes()[["x0", "x1", "x2"]].to_numpy() == pytest.approx((alpha[None] - 1) / 7, abs=1e-3)
    wide = ow.estimate(ow.Simplex(5, [2, 3, 1, 1, 4]), [np.ones(5)], ow.Heat(5)).marginal([4, 0])
    shares = np.random.default_rng(0).dirichlet([4, 2, 5], 20)
    assert wide.pdf(shares) == pytest.approx(stats.dirichlet([4, 2, 5]).pdf(shares.T), rel=1e-3)
    even = ow.Density.from_function(ow.Ball(3), lambda x: 1)
    assert even.marginal(1).pdf(x) == pytest.approx(0.75 * (1 - x**2), rel=2e-3)
    assert even.modes().empty


@pytest.mark.parametrize("space", [ow.Euclidean(2), ow.Simplex(3), ow.Euclidean(4), ow.Simplex(6)], ids=repr)
def test_the_default_s_marginals_agree_with_its_draws(space, tmp_path):
    count = getattr(space, "parts", space.dim)
    rng = np.random.default_rng(2)
    events = rng.gamma(np.where(rng.random((400, 1)) < 0.4, 30, 3 + 4 * np.arange(count)))
    density = reloaded(ow.estimate(space, events), tmp_path)
    drawn = density.sample(20_000, seed=3)
    own = reloaded(density.marginal(1), tmp_path)
    assert stats.kstest(drawn[:, 1], own.cdf).statistic < 0.012
    assert len(density.modes()) == 2


def test_marginals_with_no_closed_form():
    known = ow.Density.from_function(ow.Box([(0, 1)] * 4), lambda x: np.sin(np.pi * x[:, 2]) ** 4)
    x = np.linspace(0, 1, 21)
    assert known.marginal(2).pdf(x) == pytest.approx(8 / 3 * np.sin(np.pi * x) ** 4, abs=0.005)
    space = ow.Euclidean(6).domain_for(Summary(np.eye(6), np.ones(6)), False)
    slanted = Whitened(Gaussians(np.ones(1), np.zeros((1, 6)), np.eye(6)[None], 1), space, np.ones(6), np.eye(6), 1)
    from_draws = projected(FlatProjection(space, [3]), slanted)
    assert from_draws(4 * x[:, None]) == pytest.approx(stats.norm(1).pdf(4 * x), abs=0.006)


@pytest.mark.parametrize("dim", [1, 2, 3, 10])
def test_modes_of_two_normals(dim):
    events = np.outer([0, 8], np.eye(dim)[0])
    modes = ow.estimate(ow.Euclidean(dim), events, ow.Heat(1), weights=[0.3, 0.7]).modes()
    assert modes.iloc[:, 3:].to_numpy() == pytest.approx(events[::-1], abs=0.01)
    assert modes["density"].to_numpy() == pytest.approx(np.array([0.7, 0.3]) / (2 * np.pi) ** (dim / 2), rel=1e-3)
    assert modes["share"].to_numpy() == pytest.approx([0.7, 0.3], abs=0.02)


def test_ripples_and_strays_are_left_out_unless_asked_for():
    shallow = ow.estimate(ow.Euclidean(), [-1.08, 1.08], ow.Heat(1))  # a dip of about 2%
    assert (len(shallow.modes()), len(shallow.modes(prominence=0.001))) == (1, 2)
    stray = ow.estimate(ow.Euclidean(), [0] * 200 + [10], ow.Heat(1))
    assert (len(stray.modes()), len(stray.modes(least_share=0))) == (1, 2)
    ring = ow.Density.from_function(ow.Sphere(), lambda x: np.exp(-20 * x[:, 2] ** 2))
    assert len(ring.modes()) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_default_finds_one_mode_in_a_normal_sample(seed):
    assert len(ow.estimate(ow.Euclidean(), np.random.default_rng(seed).normal(size=500)).modes()) == 1


def test_modes_come_in_the_user_s_terms(tmp_path):
    (tmp_path / "beds.csv").write_text("strike,dip\n120,88\n300,88\n120,86\n")  # on both sides of the vertical
    axes = ow.Sphere(axial=True)
    beds = reloaded(ow.estimate(axes, ow.read_events(tmp_path / "beds.csv", axes), ow.Heat(0.2)), tmp_path)
    assert beds.modes()[["strike", "dip"]].to_numpy() == pytest.approx(np.array([[120, 88.67]]), abs=0.1)

    grain = Rotation.from_euler("ZXZ", [[35, 45, 10]], degrees=True)
    cubic = ow.SO3("m-3m")
    angles = ow.estimate(cubic, grain * cubic.rotations[7], ow.Heat(0.1)).modes()[["phi1", "Phi", "phi2"]]
    assert angles.to_numpy() == pytest.approx(np.array([[35, 45, 10]]), abs=0.1)

    lines = geopandas.GeoDataFrame(geometry=street_grid(), crs=32633).translate(500_000, 5_000_000)
    lines = geopandas.GeoDataFrame({"name": [f"street {row}" for row in range(len(lines))]}, geometry=lines)
    crash = geopandas.GeoSeries([shapely.Point(500_150, 5_000_200)], crs=32633)
    for space in (ow.Network(lines), ow.Earth()):
        modes = ow.estimate(space, crash, ow.Heat(10)).modes()
        assert modes.crs == crash.crs and len(modes) == 1 and modes.distance(crash[0])[0] < 0.5
    named = ow.estimate(ow.Network(lines), crash, ow.Heat(10)).modes()["name"]
    assert named.tolist() == lines["name"][lines.intersects(crash[0])].tolist()

    week = ow.estimate(ow.Circle(24) * ow.Circle(7), ([8, 8, 23], [1, 1, 5]), ow.Heat((1, 0.5)))
    assert week.modes().iloc[:, 3:].to_numpy() == pytest.approx(np.array([[8, 1], [23, 5]]), abs=0.01)


@pytest.mark.parametrize("symmetry", [None, "622", "m-3m"])
def test_volume_fractions(symmetry):
    space = ow.SO3(symmetry)
    centre = Rotation.from_euler("ZXZ", [[20, 50, 70]], degrees=True)
    equivalent = centre * space.rotations[-1]
    radius, sigma = np.radians(15), 0.1
    random = ow.estimate(space, centre, ow.Heat(10)).probability(equivalent, radius=radius)
    assert random == pytest.approx(len(space.rotations) * (radius - np.sin(radius)) / np.pi, abs=5e-4)
    angle = np.linspace(0, radius, 2001)
    degree = np.arange(120)[:, None]
    series = (2 * degree + 1) * np.exp(-0.5 * sigma**2 * degree * (degree + 1)) * np.sin((degree + 0.5) * angle)
    expected = integrate.trapezoid(2 / np.pi * np.sin(angle / 2) * series.sum(axis=0), angle)
    sharp = ow.estimate(space, centre, ow.Heat(sigma))
    assert sharp.probability(equivalent, radius=radius) == pytest.approx(expected, abs=2e-3)
    with pytest.raises(ValueError, match="radians"):
        sharp.probability(centre, radius=15)
