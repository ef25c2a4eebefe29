"""Speed beside the peers, with peak memory. Usage: python benchmarks/speed.py DATA [SECTION ...]

Each of our figures is the best of three in a new process, and that process's peak memory. The peer runs
right after, on the same input. spatstat needs Rscript on the PATH, with spatstat.linnet installed.
"""

import resource
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import truths
from harness import best_time, isolated, main, peak_megabytes, table
from scipy import sparse

import orbweb as ow
from orbweb.filters import PHI


def row(task, ours, peer_name, peer_seconds, **more):
    seconds, megabytes = ours
    ratio = np.nan if peer_seconds is None else peer_seconds / seconds
    return {
        "task": task,
        "seconds": seconds,
        "peak MB": megabytes,
        "peer": peer_name,
        "peer seconds": peer_seconds or np.nan,
        "ratio": ratio,
        **more,
    }


def alone(task, ours):
    return row(task, ours, "", None)


def _spatstat(data, name, sigma, resolution, *estimators):
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (12 * 2**30,) * 2)
    command = [
        "Rscript",
        Path(__file__).with_name("spatstat.R"),
        Path(data, "networks", name),
        str(sigma),
        str(resolution),
        *estimators,
    ]
    return min(
        map(float, subprocess.run(command, capture_output=True, text=True, check=True, preexec_fn=cap).stdout.split())
    )


def _streets(data, name, method, resolution=None, count=None):
    space, events = truths.real_network(data, name)
    events = np.asarray(space.uniform(count)) if count else events
    finish = (lambda d: d.to_frame(resolution)) if resolution else lambda d: d.pdf(events)
    return best_time(lambda: finish(ow.estimate(space, events, method)))


def networks(data, seed):
    rows = []
    for name, sigma, resolution, estimators in (
        ("montreal", 300, 10, ("heat", "quick")),
        ("wacrashes", 1000, 100, ("coarse",)),
    ):
        ours = (isolated(_streets, data, name, ow.Heat(sigma), resolution), isolated(_streets, data, name, ow.Auto()))
        peer = _spatstat(data, name, sigma, resolution, *estimators)
        rows.append(row(f"{name}: Heat({sigma}), to_frame({resolution})", ours[0], "spatstat", peer))
        rows.append(row(f"{name}: Auto, pdf", ours[1], "spatstat, one bandwidth", peer))
    rows += [
        alone(f"wacrashes: Heat({s:,}), pdf", isolated(_streets, data, "wacrashes", ow.Heat(s))) for s in (10, 100_000)
    ]
    rows.append(
        alone("wacrashes: snap 10⁶, Heat(1000), pdf", isolated(_streets, data, "wacrashes", ow.Heat(1000), None, 10**6))
    )
    table("Networks", rows)
    rows = []
    for name, sigma in (("chicago", 100), ("dendrite", 5)):
        space, events = truths.real_network(data, name)
        theirs = pd.read_csv(Path(data, f"networks/{name}/spatstat_heat_sigma{sigma}.csv"))
        ours = ow.estimate(space, events, ow.Heat(sigma)).intensity(space.locate(theirs.edge, theirs.fraction))
        rows.append(
            {"network": name, "largest gap, % of the peak": 100 * np.abs(ours - theirs.intensity).max() / ours.max()}
        )
    table("Agreement with spatstat's stored values", rows)


def _adjacency(edges):
    half = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (edges.max() + 1,) * 2)
    return ((half + half.T) > 0).astype(float)


def _road_graph(data):
    _, edges, events = truths.network_tables(data, "wacrashes")
    return _adjacency(edges), edges[events.edge, 0]


def _graph(data, name, delta):
    rng, size = np.random.default_rng(0), 10**6
    if name == "roads":
        adjacency, events = _road_graph(data)
    elif name == "grid":
        path = sparse.eye_array(1000, k=1) + sparse.eye_array(1000, k=-1)
        adjacency, events = sparse.kronsum(path, path, "csr"), rng.integers(size, size=10**4)
    else:  # each new vertex copies three ends of earlier edges, so it attaches in proportion to degree
        ends = np.repeat(np.arange(size), 6)
        for start in range(6, 6 * size, 600):
            ends[start + 1 : start + 600 : 2] = ends[rng.integers(start, size=len(ends[start + 1 : start + 600 : 2]))]
        adjacency, events = _adjacency(ends.reshape(-1, 2)), rng.integers(size, size=10**4)
    method = ow.LittlewoodPaley(delta, False) if delta else ow.Auto()
    return best_time(lambda: ow.estimate(ow.Graph(adjacency), events, method).pdf(events))


def _pygsp(data, delta):
    """The time at the lowest order, to within 5%, that comes within 1e-4 of the peak."""
    import pygsp

    adjacency, events = _road_graph(data)
    signal = np.bincount(events, minlength=adjacency.shape[0]) / len(events)

    def run(order):
        graph = pygsp.graphs.Graph(sparse.csr_matrix(adjacency))
        graph.estimate_lmax()
        return pygsp.filters.Filter(graph, lambda x: PHI(delta * np.sqrt(np.abs(x)))).filter(signal, order=order)

    exact, low, high = run(200 * delta), 1, 200 * delta
    error = lambda values: np.abs(values - exact).max() / exact.max()
    while high > 1.05 * low:
        middle = int((low * high) ** 0.5) + 1
        low, high = (low, middle) if error(run(middle)) <= 1e-4 else (middle, high)
    ours = ow.estimate(ow.Graph(adjacency), events, ow.LittlewoodPaley(delta, False)).pdf(np.arange(len(signal)))
    return f"PyGSP, order {high}", best_time(lambda: run(high)), f"{error(ours):.0e}"


def graphs(data, seed):
    rows = []
    for delta in (3, 40):
        name, seconds, error = _pygsp(data, delta)
        rows.append(
            row(
                f"wacrashes as a graph, δ = {delta}", isolated(_graph, data, "roads", delta), name, seconds, error=error
            )
        )
    for name in ("grid", "preferential attachment"):
        rows += [alone(f"10⁶-vertex {name}, δ = {delta}", isolated(_graph, data, name, delta)) for delta in (3, 40)]
    rows.append(alone("10⁶-vertex grid, Auto", isolated(_graph, data, "grid", None)))
    table("Graphs: build, signed LittlewoodPaley and pdf", rows)


def _points(name, count):
    if name == "sphere":
        points = np.random.default_rng(0).normal((0.3, 0.5, 1), 0.6, (count, 3))
        return ow.Sphere(), np.divide(points, np.sqrt(np.einsum("ij,ij->i", points, points))[:, None], out=points)
    space = {"circle": ow.Circle(), "line": ow.Euclidean(1), "plane": ow.Euclidean(2)}[name]
    return space, np.random.default_rng(0).normal(size=(count, space.dim))


def _manifold(name, count, method):
    space, points = _points(name, count)
    return best_time(lambda: ow.estimate(space, points, method).pdf(points), 5)


def _beyond_input(name, method):
    space, points = _points(name, 10**7)
    before = peak_megabytes()
    return best_time(lambda: ow.estimate(space, points, method).pdf(points), 1), peak_megabytes() - before


def _latitude_longitude(points):
    return np.column_stack([np.arcsin(points[:, 2]), np.arctan2(points[:, 1], points[:, 0])])


def spheres(data, seed):
    import healpy
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KernelDensity

    haversine = KernelDensity(bandwidth=0.06, metric="haversine", algorithm="ball_tree", rtol=1e-4)
    few, many = _latitude_longitude(_points("sphere", 30_000)[1]), _points("sphere", 10**6)[1]

    def healpix():
        counts = np.bincount(healpy.vec2pix(256, *many.T), minlength=12 * 256**2).astype(float)
        return healpy.get_interp_val(healpy.smoothing(counts, sigma=0.025), *healpy.vec2ang(many))

    search = GridSearchCV(haversine, {"bandwidth": np.geomspace(0.02, 0.4, 10)}, cv=5)
    tasks = [
        (
            "30,000 points, σ = 0.06",
            30_000,
            ow.Heat(0.06),
            "scikit-learn",
            lambda: haversine.fit(few).score_samples(few),
        ),
        ("10⁶ points, σ = 0.025", 10**6, ow.Heat(0.025), "healpy", healpix),
        ("20,000 points, Auto", 20_000, ow.Auto(), "GridSearchCV", lambda: search.fit(few[:20_000])),
    ]
    rows = [
        row(task, isolated(_manifold, "sphere", n, method), name, best_time(peer))
        for task, n, method, name, peer in tasks
    ]
    rows += [alone(f"{n:,} points, Auto", isolated(_manifold, "sphere", n, ow.Auto())) for n in (10**5, 10**6)]
    table("Sphere: fit and pdf", rows)


def _fftkde(points, sigma, size):
    from KDEpy import FFTKDE
    from scipy.interpolate import RegularGridInterpolator

    grid, values = FFTKDE(bw=sigma).fit(points).evaluate(size)
    if points.shape[1] == 1:
        return np.interp(points[:, 0], grid, values)
    return RegularGridInterpolator((grid[::size, 0], grid[:size, 1]), values.reshape(size, size))(points)


def flat(data, seed):
    from scipy.stats import gaussian_kde

    rows, sigma = [], 0.1
    for name, size in (("line", 1024), ("plane", 256)):
        space, points = _points(name, 10**6)
        exact = [np.exp(-np.square(points - x).sum(axis=1) / (2 * sigma**2)).mean() for x in points[:100]]
        exact = np.array(exact) / (2 * np.pi * sigma**2) ** (space.dim / 2)
        error = lambda values, exact=exact: f"{np.abs(values[:100] - exact).max() / exact.max():.0e}"
        ours, theirs = ow.estimate(space, points, ow.Heat(sigma)).pdf(points), _fftkde(points, sigma, size)
        errors = f"{error(ours)} against {error(theirs)}"
        peer = best_time(lambda points=points, size=size: _fftkde(points, sigma, size), 5)
        rows.append(
            row(
                f"{name}, 10⁶ points",
                isolated(_manifold, name, 10**6, ow.Heat(sigma)),
                f"KDEpy, {size} per axis",
                peer,
                error=errors,
            )
        )
        few = points[:30_000].T
        peer = best_time(lambda few=few: gaussian_kde(few, sigma)(few), 1)
        rows.append(row(f"{name}, 30,000 points", isolated(_manifold, name, 30_000, ow.Heat(sigma)), "SciPy", peer))
    rows.append(alone("circle, 1,000 points, Auto", isolated(_manifold, "circle", 1000, ow.Auto())))
    table("Flat spaces: fit and pdf, σ = 0.1", rows)
    found = {name: isolated(_beyond_input, name, ow.Heat(0.05))[0] for name in ("circle", "plane", "sphere")}
    table(
        "10⁷ points: fit and pdf, σ = 0.05",
        [{"space": n, "seconds": s, "MB beyond the input": m} for n, (s, m) in found.items()],
    )


def _iron(data):
    from scipy.spatial.transform import Rotation

    frame = pd.read_csv(Path(data, "manifolds/ebsd_aachen.csv.gz")).query("phase == 1")
    return ow.SO3("m-3m"), Rotation.from_euler("ZXZ", frame.iloc[:, :3].to_numpy(), degrees=True)


def _texture(data):
    space, turns = _iron(data)
    return best_time(lambda: ow.estimate(space, turns, ow.Heat(np.radians(5))).pdf(turns))


def rotations(data, seed):
    (space, turns), sigma, subset = _iron(data), np.radians(5), 200
    copies = [(turns * turn).as_quat() for turn in space.rotations]

    def direct():
        angles = (2 * np.arccos(np.minimum(np.abs(turns[:subset].as_quat() @ copy.T), 1)) for copy in copies)
        return sum(np.exp(angle**2 * (-0.5 / sigma**2)).mean(axis=1) for angle in angles)

    peer = best_time(direct) * len(turns) / subset
    table(
        "Rotations: fit and pdf",
        [row("48,184 cubic orientations, 5°", isolated(_texture, data), f"NumPy, scaled from {subset}", peer)],
    )


def _bumpy_torus(count):
    """A closed mesh with uneven triangles."""
    around = int((3 * count) ** 0.5)
    i, j = np.indices((around, count // around))
    u, v = (2 * np.pi * (k + np.random.default_rng(0).uniform(-0.3, 0.3, k.shape)) / (k.max() + 1) for k in (i, j))
    tube = 1 + 0.15 * np.sin(5 * u) * np.cos(3 * v)
    xyz = np.stack(
        [(3 + tube * np.cos(v)) * np.cos(u), (3 + tube * np.cos(v)) * np.sin(u), tube * np.sin(v)], -1
    ).reshape(-1, 3)
    a = np.arange(len(xyz)).reshape(i.shape)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    events = np.random.default_rng(1).integers(len(xyz), size=1000)
    return xyz, np.stack([a, b, c, a, c, d], -1).reshape(-1, 3), events, 0.02 * 8.3


def _mesh(count):
    xyz, faces, events, sigma = _bumpy_torus(count)
    return best_time(lambda: ow.estimate(ow.Mesh(xyz, faces), xyz[events], ow.Heat(sigma)).pdf(xyz[events]))


def meshes(data, seed):
    from scipy.sparse.linalg import eigsh

    xyz, faces, events, sigma = _bumpy_torus(10**5)
    space, pairs = ow.Mesh(xyz, faces), 1000
    ours, found = ow.estimate(space, xyz[events], ow.Heat(sigma)).pdf(space.grids[0].points), []
    stiffness, mass = space.grids[0].laplacian.stiffness.tocsc(), sparse.diags_array(space.grids[0].weights).tocsc()
    seconds = best_time(lambda: found.extend(eigsh(stiffness, pairs, mass, sigma=-1e-8)), 1)
    theirs = found[1] @ (np.exp(-found[0] * sigma**2 / 2) * found[1][events].mean(axis=0))
    error = f"the peer's is {np.abs(theirs - ours).max() / ours.max():.0e}"
    rows = [row("10⁵ vertices", isolated(_mesh, 10**5), f"eigsh, {pairs:,} pairs", seconds, error=error)]
    table("Meshes: build, Heat at 2% of the diameter, pdf", [*rows, alone("10⁶ vertices", isolated(_mesh, 10**6))])


if __name__ == "__main__":
    main(__doc__, [networks, graphs, spheres, flat, rotations, meshes])
