"""What goes wrong with directions, coordinates and orientations."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

import orbweb as ow
from orbweb.spaces.round.rotations import LAUE

DEGREES = np.arange(0, 360, 0.25)


def winds(n, seed=0):
    rng = np.random.default_rng(seed)
    return np.degrees(np.where(rng.random(n) < 0.6, rng.vonmises(0.8, 5, n), rng.vonmises(-2.2, 2, n))) % 360


def curve(directions, method=None):
    return ow.estimate(ow.Circle(360), directions, method or ow.Auto()).pdf(DEGREES)


def l1(a, b):
    return np.abs(a - b).sum() * 0.25


@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat(), ow.LittlewoodPaley(), ow.Bayes(), ow.Needlet()], ids=repr)
def test_rounding_and_doubling_change_little(method):
    exact = winds(20_000)
    clean, rounded = curve(exact, method), curve(np.rint(exact), method)
    assert l1(rounded, clean) < 0.05
    assert l1(curve(np.tile(exact, 2), method), clean) < 1e-6
    assert l1(curve(np.tile(np.rint(exact), 2), method), rounded) < 1e-6


@pytest.mark.parametrize("n", [200, 20_000, 300_000])
@pytest.mark.parametrize("spelling", [lambda x: x, np.floor], ids=["exact", "floored"])
def test_compass_points_give_a_smooth_curve(n, spelling):
    values = curve(spelling(np.rint(winds(n) / 22.5) * 22.5))
    assert abs(np.fft.rfft(values)[16]) / values.sum() < 0.003
    peaks = (values > np.roll(values, 1)) & (values >= np.roll(values, -1)) & (values > 0.1 * values.max())
    assert peaks.sum() <= 3 + (n < 1000)


def test_a_coarser_scale_converted_to_degrees_leaves_no_heaps():
    exact = winds(20_000)
    assert l1(curve(np.rint(np.rint(exact / 2.8125) * 2.8125)), curve(exact)) < 0.05


def test_a_narrow_peak_among_whole_degrees_is_kept():
    rng = np.random.default_rng(0)
    values = curve(np.rint(np.append(rng.uniform(0, 360, 15_000), rng.normal(100, 2, 5000))))
    assert values.max() == pytest.approx(0.25 * stats.norm.pdf(0, scale=2) + 0.75 / 360, rel=0.12)


def test_sites_recorded_again_and_groups_make_no_spikes():
    rng, sites = np.random.default_rng(0), ow.Sphere().uniform(150)
    site = rng.choice(150, 900)
    lon, lat = np.round(np.degrees([np.arctan2(sites[:, 1], sites[:, 0]), np.arcsin(sites[:, 2])]), 2)
    assert ow.estimate(ow.Sphere(), ow.lonlat(lon=lon[site], lat=lat[site]), ow.Heat()).bandwidth > 0.2
    grains = sites[site] + rng.normal(0, 1e-3, (900, 3))
    assert ow.estimate(ow.Sphere(), grains, ow.Heat()).bandwidth < 0.01
    assert ow.estimate(ow.Sphere(), grains, ow.Heat(), groups=site).bandwidth > 0.2


def test_longitudes_and_rigid_motions():
    rng = np.random.default_rng(0)
    lon, lat = rng.normal(180, 5, 3000), rng.normal(80, 2, 3000)
    points, method = ow.lonlat(lon=lon, lat=lat), ow.LittlewoodPaley(0.02, False)
    clean = ow.estimate(ow.Sphere(), points, method).pdf(points)
    for moved in (ow.lonlat(lon=(lon + 180) % 360 - 180, lat=lat), Rotation.random(rng=1).apply(points)):
        assert ow.estimate(ow.Sphere(), moved, method).pdf(moved) == pytest.approx(clean, abs=1e-4 * clean.max())


def test_sphere_polygons_stay_on_one_side_of_the_date_line():
    frame = ow.estimate(ow.Sphere(), ow.lonlat(lon=[179.0], lat=[10.0]), ow.Heat(0.02)).to_frame(0.13)
    assert frame.total_bounds.tolist() == [-180, -90, 180, 90] and (frame.bounds.maxx - frame.bounds.minx).max() < 8
    assert frame["size"].sum() == pytest.approx(4 * np.pi)
    assert frame.loc[frame["density"].idxmax(), ["lon", "lat"]].tolist() == pytest.approx([179, 10], abs=4)


@pytest.mark.parametrize("laue", LAUE)
def test_symmetries_match_orix(laue):
    from orix.quaternion import Orientation, symmetry

    names = dict(zip(LAUE, ["C1", "C2", "D2", "C4", "D4", "C3", "D3", "C6", "D6", "T", "O"], strict=True))
    angles = np.random.default_rng(0).random((12, 3)) * (2 * np.pi, np.pi, 2 * np.pi)
    theirs = Orientation.from_euler(angles, getattr(symmetry, names[laue])).get_distance_matrix(progressbar=False)
    space, turns = ow.SO3(laue), Rotation.from_euler("ZXZ", angles)
    assert space.distance(turns, turns) == pytest.approx(theirs, abs=1e-5)
    assert ow.SO3(LAUE[laue][0]).volume == pytest.approx(8 * np.pi**2 / getattr(symmetry, names[laue]).size)


def test_equal_axes_and_orientations_get_equal_values():
    rng, turns, space = (
        np.random.default_rng(0),
        Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.3, (80, 3))),
        ow.SO3("622"),
    )
    density = ow.estimate(space, turns, ow.Needlet(finest=0.25))
    copies = Rotation.from_quat(-(turns * space.rotations[rng.integers(12, size=80)]).as_quat())
    assert ow.estimate(space, copies.as_matrix(), density.method).pdf(copies) == pytest.approx(
        density.pdf(turns), rel=1e-6
    )
    axes = turns.apply([0, 0, 1])
    flipped = axes * rng.choice([-1, 1], (80, 1))
    fit = lambda x: ow.estimate(ow.Sphere(axial=True), x, ow.Bayes()).pdf(x)
    assert fit(flipped) == pytest.approx(fit(axes), rel=1e-6)


def test_a_wall_keeps_mass_in_and_makes_no_dip():
    density = ow.estimate(ow.Box([(0, np.inf)]), np.random.default_rng(0).exponential(size=5000))
    assert density.pdf([0])[0] == pytest.approx(1, abs=0.15) and density.sample(5000).min() >= 0


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e9)])
def test_units_and_shifts(scale, shift):
    x = np.random.default_rng(0).gamma(3, size=400)
    clean = ow.estimate(ow.Euclidean(1), x).pdf(x)
    assert ow.estimate(ow.Euclidean(1), x * scale + shift).pdf(x * scale + shift) * scale == pytest.approx(
        clean, abs=2e-3 * clean.max()
    )


def test_each_axis_is_scaled():
    x = np.random.default_rng(0).normal(size=(500, 2))
    clean, scaled = (ow.estimate(ow.Euclidean(2), x * s, ow.Heat()) for s in (1, (10, 3e4)))
    assert scaled.bandwidth == pytest.approx(clean.bandwidth * (10, 3e4))
    again = ow.estimate(ow.Euclidean(2), x * (10, 3e4), ow.Heat(scaled.bandwidth))
    assert again.pdf(x * (10, 3e4)) * 3e5 == pytest.approx(clean.pdf(x), rel=1e-3)


@pytest.mark.parametrize("method", [ow.Auto(), ow.Heat(), ow.LittlewoodPaley(0.3), ow.Needlet(), ow.Bayes()], ids=repr)
def test_a_far_outlier_keeps_its_mass_and_spoils_nothing(method):
    x = np.append(np.random.default_rng(0).normal(size=499), 1e7)
    density, near = ow.estimate(ow.Euclidean(1), x, method), np.linspace(-8, 8, 2001)
    assert np.abs(density.pdf(near) - stats.norm.pdf(near)).max() < 0.08
    far = np.linspace(-40, 40, 8001)
    total = np.trapezoid(density.pdf(far), far) + np.trapezoid(density.pdf(far + 1e7), far)
    frame = density.to_frame()
    assert total == pytest.approx(1, abs=1e-3)
    assert (frame["density"] * frame["size"])[frame.x > 1000].sum() == pytest.approx(1 / 500, rel=0.5)


def test_the_default_has_finite_tails():
    density = ow.estimate(ow.Euclidean(3), np.random.default_rng(0).normal(size=(100, 3)), ow.Auto(finest=0.6))
    assert np.isfinite(density.logpdf([(0, 0, 0), (1e3, 0, 0), (-1e100, 1e100, 5)])).all()


def test_a_town_sized_cluster_on_the_globe():
    rng = np.random.default_rng(0)
    points = ow.lonlat(lon=rng.normal(10, 0.01, 200), lat=rng.normal(50, 0.01, 200))
    density, step = ow.estimate(ow.Sphere(), points, ow.LittlewoodPaley()), 0.001
    lon, lat = np.mgrid[9.85:10.15:step, 49.9:50.1:step].reshape(2, -1)
    mass = density.pdf(ow.lonlat(lon=lon, lat=lat)) @ np.cos(np.radians(lat)) * np.radians(step) ** 2
    assert mass == pytest.approx(1, abs=1e-3)


def test_high_dimensions():
    x = np.random.default_rng(0).normal(size=(300, 12))
    density = ow.estimate(ow.Euclidean(12), x)
    assert density.logpdf(np.random.default_rng(1).normal(size=(300, 12))).mean() > -12 * 1.419 - 2
    assert 0 < ow.estimate(ow.Torus([9] * 7), x[:, :7], ow.Heat(1)).hdr(0.5) < 1
    with pytest.raises(ow.OutOfReach, match="12 dimensions"):
        density.to_frame()
    with pytest.raises(ow.OutOfReach, match="Heat or Auto"):
        ow.estimate(ow.Euclidean(12), x, ow.Bayes())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ow.lonlat(lon=[10, 20], lat=[50, 120]), r"row 1 \(120.*swapped"),
        (lambda: ow.estimate(ow.Circle(), winds(50)), "period=360"),
        (lambda: ow.estimate(ow.Sphere(), [(10, 50)]), "lonlat"),
        (lambda: ow.estimate(ow.Sphere(), [(0, 0, 2)]), "length 1"),
        (lambda: ow.estimate(ow.SO3(), np.eye(4)), "from_quat"),
        (lambda: ow.estimate(ow.SO3(), [-np.eye(3)]), "determinant"),
        (lambda: ow.SO3("cubic-ish"), "m-3m"),
        (lambda: ow.estimate(ow.Box([(0, 1)]), [0.5, 1.5]), "outside.*row 1"),
        (lambda: ow.estimate(ow.Euclidean(1), [3, 3, 3]), "all points are equal"),
        (lambda: ow.Euclidean(2).uniform(3), "infinite volume"),
        (lambda: ow.estimate(ow.Sphere(), [(0, 0, 1)], ow.Heat([1, 2])), "one number"),
        (lambda: ow.estimate(ow.Sphere, [(0, 0, 1)]), "call it"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()
