"""Meshes, regions, point clouds and operators against the spaces that they approximate."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
import trimesh
from scipy import sparse
from zoo import ball, ring_operator

import orbweb as ow


def gap(space, events, places, exact_space, sigma, exact_events=None, exact_places=None):
    """The largest error as a share of the peak."""
    exact = ow.estimate(exact_space, events if exact_events is None else exact_events, ow.Heat(sigma))
    exact = exact.pdf(places if exact_places is None else exact_places)
    return np.abs(ow.estimate(space, events, ow.Heat(sigma)).pdf(places) - exact).max() / exact.max()


def test_a_mesh_converges_on_the_sphere_with_the_square_of_its_edges():
    events, places = ow.Sphere().uniform(5), ow.Sphere().uniform(3000, 1)
    errors = [gap(ow.Mesh(*ball(level)), events, places, ow.Sphere(), 0.3) for level in (3, 4, 5)]
    assert errors[-1] < 0.01
    assert np.log2(errors[0] / errors[-1]) / 2 > 1.9


@pytest.mark.parametrize("sigma", [0.04, 0.3, 2])
def test_a_rectangle_matches_the_box(sigma):
    events = np.array([(0, 0), (1.03, 0.51), (1.99, 0.3)])
    places = np.vstack([events, np.random.default_rng(0).random((4000, 2)) * (2, 1)])
    assert gap(ow.Region(shapely.box(0, 0, 2, 1)), events, places, ow.Box([(0, 2), (0, 1)]), sigma) < 0.01


def test_a_coarse_mesh_is_refined_or_refuses():
    square = ow.Mesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2), (0, 2, 3)])
    xy = np.random.default_rng(0).random((2000, 2))
    xyz = np.pad(xy, ((0, 0), (0, 1)))
    assert gap(square, xyz[:3], xyz, ow.Box([(0, 1)] * 2), 0.1, xy[:3], xy) < 0.02
    with pytest.raises(ow.OutOfReach, match=r"bandwidth of 0\.001\d* or more"):
        ow.estimate(square, xyz, ow.Heat(1e-5))


def test_nothing_crosses_a_slit():
    region = ow.Region(shapely.box(0, 0, 4, 8).difference(shapely.box(1.995, 0, 2.005, 7)))
    here, across = ow.estimate(region, [(1.9, 1)], ow.Heat(0.5)).pdf([(1.99, 1), (2.01, 1)])
    assert across < 1e-5 * here
    assert region.distance([(1.9, 1)], [(2.1, 1), (1, 5)])[0] == pytest.approx([12.01, np.hypot(0.9, 4)], rel=0.02)


def test_a_region_in_degrees_has_true_areas_and_keeps_its_rows():
    halves = gpd.GeoDataFrame(
        {"name": ["west", "east"]},
        geometry=[shapely.box(10, 60, 10.1, 60.1), shapely.box(10.1, 60, 10.2, 60.1)],
        crs=4326,
    )
    density = ow.estimate(ow.Region(halves), [(10.1, 60.05)], ow.Heat(2000))
    assert density.space.volume == pytest.approx(halves.to_crs(6933).area.sum(), rel=1e-4)
    assert density.pdf([(10.1, 60.05)])[0] == pytest.approx(1 / (2 * np.pi * 2000**2), rel=0.01)
    frame = density.to_frame()
    assert frame.crs == halves.crs
    assert (frame["density"] * frame["size"]).groupby(frame["name"]).sum().tolist() == pytest.approx(
        [0.5, 0.5], abs=0.02
    )


@pytest.mark.parametrize("most_flipped", [0, 10**6])
def test_a_scanned_mesh_works_as_it_comes(tmp_path, monkeypatch, most_flipped):
    monkeypatch.setattr("orbweb.spaces.surface.triangulation.MOST_FLIPPED", most_flipped)
    vertices, faces = ball(3)
    events, places = vertices[:3], ow.Sphere().uniform(500)
    clean = ow.estimate(ow.Mesh(vertices, faces), events, ow.Heat(0.4)).pdf(places)
    for suffix in ("obj", "ply", "stl"):
        trimesh.Trimesh(vertices, faces).export(tmp_path / f"ball.{suffix}")
        assert ow.estimate(ow.Mesh.from_file(tmp_path / f"ball.{suffix}"), events, ow.Heat(0.4)).pdf(
            places
        ) == pytest.approx(clean, abs=1e-4)
    (a, b, _), count = faces[900], len(vertices)
    extras = [(vertices[a] + vertices[b]) / 2, 1.02 * vertices[a], (5, 5, 5), (6, 5, 5), (5, 6, 5), (9, 9, 9)]
    flaws = [(a, b, count), (a, b, count + 1), (count + 2, count + 3, count + 4), (a, a, b), faces[0]]
    messy = ow.Mesh(np.vstack([vertices, extras]), np.vstack([faces, flaws]))
    assert ow.estimate(messy, events, ow.Heat(0.4)).pdf(places) == pytest.approx(clean, abs=0.01 * clean.max())
    assert messy.notes() == ["2 pieces; 2 repeated or collapsed faces left out"]


def test_mildly_obtuse_triangles_keep_their_weights_and_their_mass():
    vertices, faces = ball(3)
    space = ow.Mesh(vertices * (1, 0.6, 1.5), faces)
    assert -0.5 < space.grids[0].links.data.min() < -0.05
    for vertex in space.grids[0].points[::20]:
        density = ow.estimate(space, [vertex], ow.Heat(space.grids[0].spacing))
        assert space.grids[0].integral(density.pdf(space.grids[0].points)) == pytest.approx(1)


@pytest.mark.parametrize("size", [0.01, 0.1, 5])
def test_bins_hold_their_points_evenly(size):
    space = ow.Mesh(*ball(1))
    points = space.uniform(20_000)
    centres, cell = space.coordinates.bin(points, size), min(size, space.grids[0].spacing)
    assert np.linalg.norm(centres - points, axis=1).max() < 0.7 * cell
    assert np.abs((centres - points).mean(axis=0)).max() < 0.01 * cell
    assert np.allclose(space.coordinates.bin(centres, size), centres)


def test_mesh_distances_are_geodesic():
    points = ow.Sphere().uniform(10)
    assert ow.Mesh(*ball(4)).distance(points, points) == pytest.approx(
        ow.Sphere().distance(points, points), rel=0.02, abs=0.005
    )


@pytest.mark.parametrize("ambient", [3, 20])
def test_an_uneven_cloud_matches_the_sphere(ambient):
    rng, xyz = np.random.default_rng(0), ow.Sphere().uniform(40_000)
    xyz = xyz[rng.random(len(xyz)) < (1 + 0.6 * xyz[:, 2]) / 1.6][:18_000]
    cloud = ow.PointCloud(xyz @ np.linalg.qr(rng.normal(size=(ambient, 3)))[0].T)
    assert cloud.dim == 2 and cloud.volume == pytest.approx(4 * np.pi, rel=0.02)
    assert gap(cloud, np.arange(10), np.arange(18_000), ow.Sphere(), 0.3, xyz[:10], xyz) < 0.06


def test_a_cloud_from_distances_with_repeated_rows():
    angle = np.random.default_rng(0).vonmises(0, 0.5, 1500)
    angle = np.append(angle, angle[:5])
    cloud = ow.PointCloud.from_distances(ow.Circle().distance(angle, angle))
    assert cloud.dim == 1 and cloud.volume == pytest.approx(2 * np.pi, rel=0.03)
    assert gap(cloud, [1500, 1], np.arange(1505), ow.Circle(), 0.4, angle[:2], angle) < 0.06
    assert len(ow.estimate(cloud, [0], ow.Heat(1)).to_frame()) == 1505


def test_an_operator_matches_the_circle():
    angle = np.linspace(0, 2 * np.pi, 601)[:-1]
    angle += 0.4 * np.sin(angle)
    assert gap(ring_operator(), [5, 300], np.arange(600), ow.Circle(), 0.3, angle[[5, 300]], angle) < 1e-3


PATH = np.array([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ow.Mesh(np.eye(3), [(0, 1, 2), (0, 1, 3)]), "0 to 2: row 1"),
        (lambda: ow.Mesh(np.eye(3), [(0, 1, -1)]), "0 to 2: row 0"),
        (lambda: ow.estimate(ow.Mesh(*ball(1)), [(0, 0, 1), (0, 0, 3)]), "from the surface: row 1"),
        (lambda: ow.Region(shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])), "row 0.*Self-intersection"),
        (lambda: ow.estimate(ow.Region(shapely.box(0, 0, 1, 1)), [(0.5, 0.5), (1.2, 0)]), "outside the region: row 1"),
        (lambda: ow.PointCloud.from_distances(np.triu(np.ones((12, 12)), 1)), "symmetric"),
        (lambda: ow.PointCloud(np.eye(3)), "at least 10"),
        (lambda: ow.Operator(np.triu(PATH), np.ones(3), 1), "symmetric"),
        (lambda: ow.Operator(-PATH, np.ones(3), 1), "opposite sign"),
        (lambda: ow.Operator(PATH + np.diag([0, 0, 1]), np.ones(3), 1), "sum to zero.*row 2"),
        (lambda: ow.Operator(sparse.csr_array(PATH), [1, 0, 1], 1), "mass must be positive: row 1"),
        (lambda: ow.Operator([[0.1, -1, 0.9], [-1, 2, -1], [0.9, -1, 0.1]], np.ones(3), 1), "semi-definite"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_narrow_heat_is_the_sum_of_images_in_a_rectangle():
    """Events inland take the plane's kernel, and those at the border triangles."""
    box, method = ow.Box([(0, 10), (0, 6)]), ow.Heat(0.02)
    events = np.vstack([box.uniform(300), [(0.01, 3), (5, 5.97), (9.99, 0.02)] * 20])
    exact = ow.estimate(box, events, method)
    density = ow.estimate(ow.Region(shapely.box(0, 0, 10, 6)), events, method)
    places = exact.sample(3000)
    assert density.pdf(places) == pytest.approx(exact.pdf(places), rel=0.03, abs=0.002 * exact.pdf(events).max())
    assert density.pdf(events[:300]) == pytest.approx(exact.pdf(events[:300]), rel=0.02)
    assert density.field.shore and len(density.field.shore.values) < 50_000
    drawn = density.sample(20_000)
    assert np.mean(drawn[:, 0] < 0.1) == pytest.approx(np.mean(events[:, 0] < 0.1), abs=0.01)
    assert exact.pdf(drawn).mean() == pytest.approx(exact.pdf(exact.sample(20_000)).mean(), rel=0.06)
    assert density.partition().integrate(density.field).sum() == pytest.approx(1, abs=2e-3)
    assert density.hdr(0.5) == pytest.approx(exact.hdr(0.5), rel=0.03)


def test_narrow_heat_does_not_cross_a_thin_wall():
    halves = shapely.box(0, 0, 10, 6).difference(shapely.box(4.999, -1, 5.001, 5))
    density = ow.estimate(ow.Region(halves), [(4.99, 2), (2, 2)], ow.Heat(0.02))
    near, across = density.pdf([(4.99, 2), (5.01, 2)])
    assert across < 1e-4 * near


def test_the_default_resolves_events_that_were_jittered_around_many_centres():
    rng = np.random.default_rng(0)
    region = ow.Region(shapely.box(0, 0, 400, 300))
    centres = np.repeat(region.uniform(700).clip(1, (399, 299)), 3, axis=0)
    jittered = centres + 0.04 * rng.standard_normal((2, *centres.shape))
    density = ow.estimate(region, np.vstack([jittered[0], region.uniform(600, seed=1)]))
    truth = 2100 / 2700 / 700 / (2 * np.pi * 0.04**2) / np.e  # its geometric mean over the clusters
    assert density.logpdf(jittered[1]).mean() > np.log(truth) - 1.5


def test_an_exposure_holds_under_narrow_heat_or_says_that_it_cannot():
    region = ow.Region(shapely.box(0, 0, 10, 6))
    events = region.uniform(2000)
    busy = lambda xy: 1 + xy[:, 0]
    density = ow.estimate(region, events[:100], ow.Heat(0.03), exposure=busy)
    plain = ow.estimate(region, events[:100], ow.Heat(0.03))
    assert density.pdf(events[:100]) == pytest.approx(plain.pdf(events[:100]), rel=0.05)
    with pytest.raises(ow.OutOfReach, match="too fine for an exposure"):
        ow.estimate(region, events, ow.Heat(1e-4), exposure=busy)
