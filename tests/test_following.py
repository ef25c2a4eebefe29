"""Grids that follow the events: fine where they crowd, and coarse where there are none."""

from collections.abc import Callable
from functools import cache

import networkx as nx
import numpy as np
import pytest
import shapely
import trimesh
from scipy.spatial.transform import Rotation

import orbweb as ow
from orbweb.calculus.pairs import PairSum
from orbweb.calculus.patches import PatchSum, RoundPatchSum
from orbweb.calculus.radial import FlatKernel, SphereKernel
from orbweb.core.fields import Gridded, Mixture, Summary
from orbweb.core.grid import Focus
from orbweb.core.records import Record
from orbweb.core.terms import draws, tabulated
from orbweb.filters import heat
from orbweb.grids import budget

N = 1500
NODES = 4000


def _noise(columns: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((N, columns))


def _twice(first, second, width: float) -> np.ndarray:
    """Two Gaussian clusters of that width."""
    return np.resize([first, second], (N, len(first))) + width * _noise(len(first))


def _towns():
    """On the date line, and at the pole."""
    points = _twice([-0.8, 0, 0.6], [0, 0, 1], 1e-4)
    return ow.Sphere(), points / np.linalg.norm(points, axis=1, keepdims=True), 1e-4


def _crystal(symmetry):
    return ow.SO3(symmetry), Rotation.from_rotvec(_twice([0, 0, 0], [0.3, 0.2, np.pi / 4], 0.004)), 0.004


def _streets():
    """3,600 junctions, with the events along one block and around one junction."""
    lines = [shapely.LineString([(100 * i, 100 * j) for j in range(60)]) for i in range(60)]
    lines += [shapely.LineString(shapely.get_coordinates(line)[:, ::-1]) for line in lines]
    return ow.Network(lines), _twice([1050, 1000], [4000, 4000], 2), 2


def _cube():
    box = trimesh.creation.box()
    return ow.Mesh(box.vertices, box.faces), _twice([0.5, 0.1, 0.2], [0, 0.5, 0.5], 1e-3), 1e-3


def _lattice():
    row, column = np.rint(_twice([20, 20], [60, 90], 3)).astype(int).T
    return ow.Graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(110, 110))), 110 * row + column, 3


CASES: dict[str, Callable] = {
    "line": lambda: (ow.Euclidean(1), _twice([0], [1e4], 1)[:, 0], 1),
    "plane": lambda: (ow.Euclidean(2), _twice([0, 0], [1e4, 300], 1), 1),
    "space": lambda: (ow.Euclidean(3), _twice([0, 0, 0], [100, 100, 0], 1), 1),
    "torus": lambda: (ow.Torus([1, 3]), _twice([0, 0], [0.5, 3], 1e-4), 1e-4),
    "towns": _towns,
    "axes": lambda: (ow.Sphere(axial=True), *_towns()[1:]),
    "cubic": lambda: _crystal("m-3m"),
    "hexagonal": lambda: _crystal("622"),
    "streets": _streets,
    "country": lambda: (ow.Region(shapely.Point(0, 0).buffer(5e5)), _twice([0, 0], [3e5, 1e5], 2000), 2000),
    "cube": _cube,
    "lattice": _lattice,
}


@cache
def _fitted(name: str):
    """The space, the events, their clusters' width, the grid, and the events smoothed on it at that width."""
    space, events, width = CASES[name]()
    summary = Summary(space.check(events), np.full(N, 1 / N))
    space = space.domain_for(summary, False)
    grid = budget.following_grid(space.grids, Focus(summary.points, np.ones(N), width / 30), NODES)
    values = grid.pyramid.operator(heat(width), 1, 1e-4)(summary.on(grid))
    return space, summary, width, grid, Gridded(grid, np.maximum(values, 0) / grid.integral(np.maximum(values, 0)))


@pytest.mark.parametrize("name", CASES)
def test_few_nodes_hold_the_whole_space_and_resolve_tight_clusters(name):
    space, summary, width, grid, field = _fitted(name)
    assert len(grid.weights) < (6 if space.dim == 3 else 1.4) * NODES
    assert not np.isfinite(space.volume) or grid.weights.sum() == pytest.approx(space.volume, rel=1e-3)
    assert grid.sizes.min() >= grid.scale and grid.sizes.max() > 15 * grid.scale
    if name not in ("country", "cube"):
        exact = space.smooth(summary, heat(width))(summary.points)
        assert np.median(np.abs(field(summary.points) / exact - 1)) < (0.2 if space.dim == 3 else 0.08)
    else:  # a Gaussian of variance 2 has half the peak, and its mean at the events is two thirds of that
        assert field(summary.points[::2]).mean() == pytest.approx(1 / (12 * np.pi * width**2), rel=0.12)


@pytest.mark.parametrize("name", CASES)
def test_every_level_keeps_mass_constants_and_signs(name):
    space, summary, _, grid, _ = _fitted(name)
    pyramid = grid.pyramid
    last = pyramid.level_for(space.scales()[1])
    assert len(pyramid.grids[last].weights) < len(grid.weights) / 3
    for level, coarse in enumerate(pyramid.grids):
        ones = np.ones((len(coarse.weights), 1))
        assert pyramid.move(ones, level, 0) == pytest.approx(1)
        assert pyramid.move(np.ones((len(grid.weights), 1)), 0, level) == pytest.approx(ones)
        masses = pyramid.move(summary.on(grid), 0, level)
        assert masses.min() >= 0
        assert coarse.integral(coarse.rough_operator(heat(coarse.scale), 1, 1e-3)(masses)) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("name", CASES)
def test_a_field_far_finer_than_the_space_integrates_draws_and_tabulates(name):
    space, _, _, _, field = _fitted(name)
    values, weights = tabulated(space, Mixture([(0.5, field), (0.5, field)]))
    assert weights @ values == pytest.approx(1, abs=2e-3)
    drawn = draws(space, field, 2000)
    assert field(drawn).mean() == pytest.approx(weights @ values**2, rel=0.06)
    cells = space.cells(field, None)
    mass = cells.integrate(field)
    assert mass.sum() == pytest.approx(1, abs=5e-3)
    many = draws(space, field, 200_000)
    assert (
        np.abs(mass - cells.count(many, np.full(len(many), 1 / len(many)))).sum()
        < 0.03 + np.sqrt(mass / len(many)).sum()
    )


@pytest.mark.parametrize("name", CASES)
def test_a_layout_is_restored_from_its_record(name):
    space, summary, _, grid, field = _fitted(name)
    layout, values = space.grids.restore(Record(grid.record(field.values[:, 0])))
    points = np.vstack([summary.points, space.draw_reference(200, np.random.default_rng(0))])
    assert Gridded(layout, values[:, None])(points) == pytest.approx(field(points), rel=1e-9, abs=1e-300)


@pytest.mark.parametrize(
    "column, value",
    [(0, 10**6), (0, 0), (1, 3), (2, -1), (3, 2**30)],
    ids=["unmade", "twice", "corner", "sign", "huge"],
)
def test_damaged_cuts_are_refused(column, value):
    space, _, _, grid, field = _fitted("plane")
    entries = grid.record(field.values[:, 0])
    entries["cuts"] = entries["cuts"].copy()
    entries["cuts"][-2:, column] = value
    with pytest.raises(ValueError, match="cuts|values"):
        space.grids.restore(Record(entries))


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_an_even_grid_is_kept_where_it_serves(dim):
    summary = Summary(_noise(dim), np.full(N, 1 / N))
    grids = ow.Euclidean(dim).domain_for(summary, False).grids
    grid = budget.following_grid(grids, Focus(summary.points, np.ones(N), 1e-5), 2000 * 6 ** (dim - 1))
    assert np.ptp(grid.weights) == 0


def test_an_outlier_keeps_its_mass_in_the_table():
    events = np.vstack([_noise(2), [[3000, -500]] + _noise(2)[:30]])
    frame = ow.estimate(ow.Euclidean(2), events).to_frame()
    assert (frame["density"] * frame["size"])[frame.x0 > 100].sum() == pytest.approx(30 / len(events), rel=0.2)


@pytest.mark.parametrize("scale", [1e-6, 0.01, 0.06])
@pytest.mark.parametrize("dim", [2, 3])
def test_lattices_around_crowds_agree_with_a_sum_over_pairs(dim, scale):
    points = 0.5 + scale * _noise(dim + 1) * np.resize([0.01, 3, 30], (N, 1))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    weights = np.abs(_noise(2))
    column = np.arange(N) % 2
    for kind, kernel, places in (RoundPatchSum, SphereKernel, points), (PatchSum, FlatKernel, points[:, :dim]):
        exact = PairSum(places, weights, kernel(heat(scale), dim)).at(places, None)
        patches = kind(places, weights, scale)
        assert patches.at(places, None) == pytest.approx(exact, abs=5e-5 * exact.max())
        assert patches.at(places, column) == pytest.approx(exact[np.arange(N), column], abs=5e-5 * exact.max())


@pytest.mark.parametrize(
    "name, method", [("country", ow.Heat), *(("towns", kind) for kind in (ow.Heat, ow.Lepski, ow.Needlet, ow.Bayes))]
)
def test_tuned_methods_find_the_shape_of_each_cluster(name, method):
    space, events, width = CASES[name]()
    density = ow.estimate(space, events, method())
    points = space.check(events)[::2]
    square = np.square(points - points.mean(axis=0)).sum(axis=1) / width**2
    width *= np.sqrt(square.mean() / 2)
    truth = np.exp(-square / square.mean()) / (4 * np.pi * width**2)
    assert np.median(np.abs(density.pdf(events[::2]) / truth - 1)) < 0.15
    drawn = space.check(density.sample(4000))
    near = np.linalg.norm(drawn - points.mean(axis=0), axis=1) < 5 * width
    assert near.mean() == pytest.approx(0.5, abs=0.04)


def test_heat_in_a_large_region_is_the_plane_s_gaussian():
    country = ow.Region(shapely.Point(0, 0).buffer(5e5))
    places = 60 * _noise(2)
    exact = np.exp(-np.square(places).sum(axis=1) / 2 / 30**2) / (2 * np.pi * 30**2)
    assert ow.estimate(country, [[0, 0]], ow.Heat(30)).pdf(places) == pytest.approx(exact, abs=0.015 * exact.max())


def test_heat_goes_round_the_rim_of_a_thin_plate():
    plate = trimesh.creation.box([1, 1, 1e-4])
    density = ow.estimate(ow.Mesh(plate.vertices, plate.faces), [[0.45, 0, 5e-5]], ow.Heat(0.05))
    x = np.linspace(0.3, 0.499, 50)
    for side, centre in (1, 0.45), (-1, 0.55):
        found = density.pdf(np.column_stack([x, 0 * x, 0 * x + side * 5e-5])) * 2 * np.pi * 0.05**2
        assert found == pytest.approx(np.exp(-0.5 * ((x - centre) / 0.05) ** 2), abs=0.025)


def test_an_intricate_border_is_simplified_only_for_filtering(tmp_path):
    angle = np.linspace(0, 2 * np.pi, 8000, endpoint=False)
    radius = 1 + 0.1 * np.sin(5 * angle) + 1e-3 * np.sin(900 * angle)
    shape = shapely.Polygon(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]))
    region = ow.Region(shape)
    events = region.uniform(200)
    density = ow.estimate(region, events, ow.Heat(0.2))
    exact = Gridded.smoothing(region.grids[5], Summary(region.check(events), np.full(200, 1 / 200)), heat(0.2))
    assert len(density.fit.field.parts()[0][1].values) < len(exact.values)
    assert density.pdf(events) == pytest.approx(exact(region.check(events)), rel=0.02)
    density.save(tmp_path / "coast.orbweb")
    for model in density, ow.load(tmp_path / "coast.orbweb"):
        assert shapely.intersects_xy(shape.buffer(1e-9), model.sample(20_000)).all()


def test_bayes_covers_a_peak_that_its_one_scale_flattens():
    def truth(x):
        return 0.9 * np.exp(-(x**2) / 2) / 2.5066 + 0.1 * np.exp(-(((x - 1) / 0.04) ** 2) / 2) / (0.04 * 2.5066)

    peak, bulk = np.linspace(0.98, 1.02, 5), np.linspace(-1.5, 0.5, 20)
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        events = np.where(rng.random(500) < 0.1, rng.normal(1, 0.04, 500), rng.normal(0, 1, 500))
        places = np.append(peak, bulk)
        low, high = ow.estimate(ow.Euclidean(1), events, ow.Bayes()).interval(places)
        covered.append((low <= truth(places)) & (truth(places) <= high))
        assert np.median((high - low) / truth(places)) < 1.5
    assert np.mean(covered, axis=0)[:5].mean() >= 0.85 and np.mean(covered) >= 0.92


def test_a_quadrature_sees_a_peak_far_narrower_than_the_rest():
    sphere = ow.Sphere()
    density = ow.estimate(sphere, sphere.uniform(150), counts=[41] + [1] * 149)
    values, weights = tabulated(sphere, density.fit.field)
    assert values.max() > 1e6 and weights @ values == pytest.approx(1, abs=5e-3)


@pytest.mark.parametrize(
    ("space", "places"),
    [
        (ow.Interval(0, 1, 1, 0), [[0.5], [0.97]]),
        (ow.Ball(2), [[0.1, 0.2], [0, 0.95]]),
        (ow.Simplex(3), [[0.3, 0.3, 0.4], [0.9, 0.05, 0.05]]),
    ],
    ids=["interval", "ball", "simplex"],
)
def test_heat_on_bisected_tiles_is_that_of_the_weighted_space(space, places):
    points = space.check(np.squeeze(places))
    exact = space.smooth(Summary(points, np.full(2, 0.5)), heat(0.1))
    around = draws(space, exact, 20_000)
    grid = space.grids.graded(Focus(around, np.ones(len(around)), 0.01), 3 * NODES)
    values = grid.apply(heat(0.1), grid.spread(points, np.full((2, 1), 0.5)))
    assert grid.gather(values, around)[:, 0] == pytest.approx(exact(around), abs=0.03 * exact(points).min())


@pytest.mark.parametrize("space", [ow.Euclidean(2), ow.Earth()], ids=repr)
def test_a_narrow_kernel_is_the_same_among_many_points_as_among_few(space):
    events = np.random.default_rng(0).uniform(-60, 60, (300, 2))
    width = 5000 if isinstance(space, ow.Earth) else 0.05
    density = ow.estimate(space, events, ow.Heat(width))
    places = ow.estimate(space, events, ow.Heat(6 * width)).sample(30_000)
    few = np.concatenate([density.pdf(part) for part in np.split(places, 3)])
    assert np.mean(few > 1e-3 * few.max()) < 0.3
    assert density.pdf(places) == pytest.approx(few, abs=1e-6 * few.max())
