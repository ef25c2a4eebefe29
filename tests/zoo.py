"""The one list of spaces that feeds the contract tests, and small shapes to build them from."""

from dataclasses import dataclass
from functools import cache, cached_property

import networkx as nx
import numpy as np
import shapely
import trimesh
from scipy import sparse

import orbweb as ow


def street_grid(size=5, block=100.0):
    """Streets along the lines of a square grid, each block its own line."""
    steps = [((i, j), (i + 1, j)) for i in range(size - 1) for j in range(size)]
    steps += [(a[::-1], b[::-1]) for a, b in steps]
    return [shapely.LineString(block * np.array(step)) for step in steps]


def ball(level):
    mesh = trimesh.creation.icosphere(level)
    return np.array(mesh.vertices), np.array(mesh.faces)


def ring_operator(size=600):
    """Finite elements on the unit circle, with uneven spacing."""
    angle = np.linspace(0, 2 * np.pi, size + 1)
    step = np.diff(angle + 0.4 * np.sin(angle))
    links = sparse.csr_array((1 / step, (np.arange(size), (np.arange(size) + 1) % size)))
    links = links + links.T
    return ow.Operator(sparse.diags_array(links.sum(axis=1)) - links, (step + np.roll(step, 1)) / 2, 1)


@dataclass(frozen=True)
class Case:
    name: str
    make: object
    bandwidth: float

    @cached_property
    def space(self):
        return self.make()

    @cache  # noqa: B019 (the cases live as long as the tests)
    def events(self, n=150, seed=0):
        """Events around three centres."""
        if np.isfinite(self.space.volume):
            centres = self.space.uniform(3, seed=7)
        else:
            centres = np.abs(np.random.default_rng(7).normal(size=(3, self.space.dim)))
        drawn = ow.estimate(self.space, centres, ow.Heat(1.2 * self.bandwidth)).sample(n, seed)
        return np.column_stack(drawn) if isinstance(drawn, tuple) else drawn  # a product takes a table too

    def __repr__(self):
        return self.name


LAKE = shapely.box(0, 0, 10, 6).difference(shapely.Point(4, 3).buffer(1.5, 4))
CASES = [
    Case("graph", lambda: ow.Graph.from_networkx(nx.grid_2d_graph(24, 20)), 2.0),
    Case("network", lambda: ow.Network(street_grid()), 50.0),
    Case("circle", lambda: ow.Circle(24), 1.0),
    Case("torus", lambda: ow.Torus([360, 180]), 18.0),
    Case("line", lambda: ow.Euclidean(1), 0.2),
    Case("plane", lambda: ow.Euclidean(2), 0.25),
    Case("box", lambda: ow.Box([(0, 2), (-1, 0)]), 0.12),
    Case("half-line", lambda: ow.Box([(0, np.inf)]), 0.3),
    Case("sphere", lambda: ow.Sphere(), 0.25),
    Case("earth", lambda: ow.Earth(), 1.6e6),
    Case("axes", lambda: ow.Sphere(axial=True), 0.2),
    Case("4-sphere", lambda: ow.Sphere(4), 0.5),
    Case("su2", lambda: ow.SU2(), 0.45),
    Case("so3", lambda: ow.SO3(), 0.6),
    Case("trigonal", lambda: ow.SO3("32"), 0.4),
    Case("interval", lambda: ow.Interval(0, 100), 0.2),
    Case("disc", lambda: ow.Ball(2), 0.22),
    Case("simplex", lambda: ow.Simplex(3), 0.12),
    Case("mesh", lambda: ow.Mesh(*ball(3)), 0.35),
    Case("region", lambda: ow.Region(LAKE), 0.8),
    Case("cloud", lambda: ow.PointCloud(ow.Sphere().uniform(900, seed=3)), 0.35),
    Case("operator", ring_operator, 0.25),
    Case("product", lambda: ow.Circle(24) * ow.Box([(0, 12)]), 1.2),
]
FINITE = [case for case in CASES if case.name not in ("line", "plane", "half-line")]
