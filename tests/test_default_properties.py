"""What the default fit must hold on every space."""

import os
from functools import cache

import numpy as np
import pytest
import shapely
from scipy import stats
from scipy.spatial.transform import Rotation
from zoo import CASES, LAKE, Case, ball, ring_operator, street_grid

import orbweb as ow
from orbweb.calculus.threads import threads

EVENTS = 500  # so that a tenth of them is 50
NODES = 2**14
UNIT = 3280.84  # feet in a kilometre: no power of 2 or 10, which rounding would favour
HAIR = 1e-5  # of a cluster's width: a centimetre in a kilometre
PRODUCT = Case("product", lambda: ow.Box([(0, 20)]) * ow.Circle(24), 1.5)
SPACES = {case.name: case for case in [*CASES, PRODUCT]}


def cube(dim):
    return stats.qmc.Sobol(dim, seed=0).random(NODES)


def directions(dim):
    normal = stats.norm.ppf(cube(dim))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def unbounded(dim):
    points = stats.cauchy.ppf(cube(dim))
    return points, 1 / stats.cauchy.pdf(points).prod(axis=1)


def half_line():
    points, weights = unbounded(1)
    return np.abs(points), weights / 2


def streets():
    lines = shapely.MultiLineString(street_grid())
    return shapely.get_coordinates(lines.interpolate(cube(1)[:, 0], normalized=True)), lines.length


def earth():
    across, up = 2 * cube(2).T - 1
    return np.column_stack([180 * across, np.degrees(np.arcsin(up))]), 4 * np.pi * 6_371_007.0**2


def disc():
    area, turn = cube(2).T
    return np.sqrt(area)[:, None] * np.column_stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)]), np.pi


def triangle(square):
    return np.diff(np.sort(square), prepend=0, append=1)


def mesh():
    vertices, faces = ball(3)
    places = cube(3)
    corners = vertices[faces[(places[:, 0] * len(faces)).astype(int)]]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    return np.einsum("nk,nkx->nx", triangle(places[:, 1:]), corners), areas * len(faces)


def lake():
    points = cube(2) * (10, 6)
    return points[shapely.contains_xy(LAKE, *points.T)], 60


def cloud():
    space = SPACES["cloud"].space
    return np.arange(900), NODES * space.grid.weights[space.node]


# Quasi-random points that owe nothing to orbweb's grids, and the inverse of the density that they are drawn from.
RULES = {
    "graph": lambda: (list(np.ndindex(24, 20)), NODES),
    "network": streets,
    "circle": lambda: (24 * cube(1), 24),
    "torus": lambda: (cube(2) * (360, 180), 360 * 180),
    "line": lambda: unbounded(1),
    "plane": lambda: unbounded(2),
    "box": lambda: (cube(2) * (2, -1), 2),
    "half-line": half_line,
    "sphere": lambda: (directions(3), 4 * np.pi),
    "earth": earth,
    "axes": lambda: (directions(3), 2 * np.pi),
    "4-sphere": lambda: (directions(5), 8 * np.pi**2 / 3),
    "su2": lambda: (directions(4), 2 * np.pi**2),
    "so3": lambda: (Rotation.from_quat(directions(4)), 8 * np.pi**2),
    "trigonal": lambda: (Rotation.from_quat(directions(4)), 8 * np.pi**2 / 6),
    "interval": lambda: (100 * cube(1), 100),
    "disc": disc,
    "simplex": lambda: (triangle(cube(2)), 1 / 2),
    "mesh": mesh,
    "region": lake,
    "cloud": cloud,
    "operator": lambda: (np.arange(600), NODES * SPACES["operator"].space.grid.weights),
    "product": lambda: (tuple((cube(2) * (20, 24)).T), 480),
}


def operator_in_feet():
    grid = ring_operator().grid
    return ow.Operator(grid.laplacian.stiffness / UNIT, grid.weights * UNIT, 1)


# The same spaces in another unit of length. The others have no unit to choose.
IN_FEET = {
    "network": lambda: ow.Network(street_grid(block=100 * UNIT)),
    "circle": lambda: ow.Circle(24 * UNIT),
    "torus": lambda: ow.Torus([360 * UNIT, 180 * UNIT]),
    "line": lambda: ow.Euclidean(1),
    "plane": lambda: ow.Euclidean(2),
    "box": lambda: ow.Box([(0, 2 * UNIT), (-UNIT, 0)]),
    "half-line": lambda: ow.Box([(0, np.inf)]),
    "mesh": lambda: ow.Mesh(ball(3)[0] * UNIT, ball(3)[1]),
    "region": lambda: ow.Region(shapely.transform(LAKE, lambda xy: xy * UNIT)),
    "cloud": lambda: ow.PointCloud(ow.Sphere().uniform(900, seed=3) * UNIT),
    "operator": operator_in_feet,
}
every_space = pytest.mark.parametrize("name", SPACES)


def rows(points, chosen):
    return tuple(part[chosen] for part in points) if isinstance(points, tuple) else points[chosen]


def events(name):
    return SPACES[name].events(EVENTS)


@cache
def default(name):
    return ow.estimate(SPACES[name].space, events(name))


@cache
def masses(name):
    points, weights = RULES[name]()
    return points, default(name).pdf(points) * weights / NODES


def change(name, values):
    """The mean relative difference from the default's values at the events, which is about their L1 distance."""
    return np.abs(values / default(name).pdf(events(name)) - 1).mean()


@pytest.fixture
def other_threads(monkeypatch):
    count = 3 if threads() == 1 else 1
    with monkeypatch.context() as patch:
        patch.setattr(os, "sched_getaffinity", lambda _: range(count), raising=False)
        patch.setenv("OMP_NUM_THREADS", str(count))
        threads.cache_clear()
        assert threads() == count
        yield
    threads.cache_clear()


@every_space
def test_the_mass_is_1(name):
    assert masses(name)[1].sum() == pytest.approx(1, abs=0.003)


@every_space
def test_a_ball_gets_its_share_of_the_events(name):
    space = SPACES[name].space
    points, mass = masses(name)
    centres = rows(events(name), np.arange(8))
    to_events = space.distance(centres, events(name))
    radius = np.quantile(to_events, 0.1, axis=1, keepdims=True)
    share = (to_events <= radius).mean(axis=1)
    scale = default(name).local_bandwidth(centres)[:, None]
    distance = space.distance(centres, points)
    assert ((distance <= radius + scale) @ mass > 0.9 * share).all()
    assert ((distance <= radius - scale) @ mass < 1.1 * share).all()
    assert np.mean((distance <= radius) @ mass / share) == pytest.approx(1, abs=0.2)


@every_space
def test_row_order_and_the_number_of_threads_change_nothing(name, request):
    default(name)
    request.getfixturevalue("other_threads")
    shuffled = rows(events(name), np.random.default_rng(0).permutation(EVENTS))
    assert change(name, ow.estimate(SPACES[name].space, shuffled).pdf(events(name))) < 1e-6


@pytest.mark.parametrize("name", IN_FEET)
def test_the_unit_of_length_changes_nothing(name):
    space = IN_FEET[name]()
    points = events(name) if space.coordinates is None else np.asarray(events(name)) * UNIT
    assert change(name, ow.estimate(space, points).pdf(points) * UNIT**space.dim) < 1e-3


@pytest.mark.parametrize("name", [name for name in SPACES if name not in ("graph", "cloud", "operator")])
def test_moving_each_event_by_a_hair_changes_little(name):
    space = SPACES[name].space
    step = np.full(EVENTS, HAIR * SPACES[name].bandwidth)
    moved = space.export(space.coordinates.scatter(space.check(events(name)), step, np.random.default_rng(0)))
    assert 0 < change(name, ow.estimate(space, moved).pdf(events(name))) < 0.01
