"""The accuracy of the default. Usage: python benchmarks/accuracy.py DATA [SECTION ...] [--seed N]

"Gain" is the integrated squared error of the heat kernel, at the bandwidth that turns out best for that
very sample, over the default's. Seeds below 1000 were used in development; figures use fresh ones.
"""

import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import shapely
import trimesh
import truths
from harness import main, table
from scipy import optimize, stats

import orbweb as ow
from orbweb.filters import heat


class Judge:
    """Squared error against a truth, on a grid far finer than the estimators use."""

    def __init__(self, truth, scale):
        self.truth, self.grid = truth, truth.domain.grids.make(scale)
        self.values = truth.field(self.grid.points)

    def error(self, density):
        return self.error_of(density.field(self.grid.points))

    def error_of(self, values):
        return self.grid.weights @ (values - self.values) ** 2

    def hindsight(self, events):
        space = self.truth.space
        error = lambda log: self.error(ow.estimate(space, events, ow.Heat(np.exp(log))))
        if isinstance(space, ow.Mesh | ow.Region):  # on the judge's own triangles, which are finer than Heat's
            masses = self.grid.spread(space.check(events), np.full((len(events), 1), 1 / len(events)))
            error = lambda log: self.error_of(self.grid.apply(heat(np.exp(log)), masses)[:, 0])
        logs = np.log(np.geomspace(self.grid.scale / 2, self.truth.domain.diameter / 2, 16))
        best, step = logs[np.argmin([error(log) for log in logs])], logs[1] - logs[0]
        return optimize.minimize_scalar(error, bounds=(best - step, best + step), options={"xatol": 0.02}).fun


def gains(name, cases, sizes, scale, seed, peers=None):
    rows = []
    for index, (label, truth) in enumerate(cases):
        judge = Judge(truth, scale)
        for n in sizes:
            events = truth.sample(n, seed=1000 * seed + index)
            start = time.perf_counter()
            density = ow.estimate(truth.space, events)
            seconds, best = time.perf_counter() - start, judge.hindsight(events)
            others = {
                key: best / judge.error_of(f(events, judge.grid.points[:, 0])) for key, f in (peers or {}).items()
            }
            rows.append({"case": label, "n": n, "Auto": best / judge.error(density), **others, "seconds": seconds})
    frame = pd.DataFrame(rows)
    mean = lambda x: np.exp(np.log(x).mean())
    summary = frame.drop(columns="case").groupby("n").agg(mean).assign(worst=frame.groupby("n").Auto.min())
    table(f"{name}: gain over hindsight, geometric mean of {len(cases)} samples", summary.reset_index())
    if frame.case.nunique() <= 5:
        table("By family", frame.pivot_table("Auto", "case", "n", aggfunc=mean).reset_index())


def sphere(data, seed):
    cases = [(family, truths.on_sphere(family, seed + i)) for family in truths.FAMILIES for i in range(4)]
    gains("Sphere", cases, (1500, 20_000), 0.025, seed)


def circle(data, seed):
    gains("Circle", list(truths.on_circle(data).items()) * 5, (500, 5000), 0.004, seed)


def line(data, seed):
    from KDEpy import FFTKDE

    isj = lambda events, x: np.interp(x, *FFTKDE(bw="ISJ").fit(events).evaluate(4096), left=0, right=0)
    peers = {"KDEpy ISJ": isj, "SciPy": lambda events, x: stats.gaussian_kde(events)(x)}
    gains("Line", list(truths.on_line(data).items()) * 5, (500, 5000), 0.004, seed, peers)


def streets(data, seed):
    space = truths.real_network(data, "chicago")[0]
    for along, name in ((False, "in the plane"), (True, "along the streets")):
        cases = [(f, truths.on_network(space, f, seed + i, along)) for f in truths.FAMILIES for i in range(4)]
        gains(f"Chicago's streets, shapes drawn {name}", cases, (500, 5000), 4, seed)


def large_spaces(data, seed):
    ball, straight = trimesh.creation.icosphere(5), lambda a, x: np.linalg.norm(x - a, axis=1)
    island = shapely.Point(0, 0).buffer(2, 2000) - shapely.Point(0.5, 0).buffer(0.4, 500)
    lattice = ow.Graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(200, 200)))
    across = lambda a, x: np.hypot(x // 200 - a // 200, x % 200 - a % 200)
    for name, space, distance, unit, scale in (
        ("A lattice of 40,000 vertices", lattice, across, 56, 1),
        ("A mesh of 10,242 vertices", ow.Mesh(ball.vertices, ball.faces), straight, 1, 0.022),
        ("A region with 10,000 vertices on its border", ow.Region(island), straight, 1, 0.025),
    ):
        cases = [(f, truths.by_distance(space, distance, unit, scale, f, seed)) for f in truths.FAMILIES]
        gains(name, cases, (1500, 20_000), scale, seed)


def real_networks(data, seed):
    peers = pd.read_csv(Path(data) / "networks/peers.csv").query("task == 'heldout_log_density' and peer != 'uniform'")
    rows = []
    for name, best in peers.groupby("dataset", sort=False).value.max().items():
        space, events = truths.real_network(data, name)
        fold = np.arange(len(events)) % 5
        score = np.concatenate(
            [ow.estimate(space, events[fold != k]).logpdf(events[fold == k]) for k in range(5)]
        ).mean()
        rows.append(
            {"network": name, "Auto": f"{score:.3f}", "spatstat's best": f"{best:.3f}", "lead": f"{score - best:+.3f}"}
        )
    table("Held-out log density, folds by row number", rows)


def earth(data, seed):
    rows = []
    for name in ("earthquake", "flood", "fire", "volcano"):
        frame = pd.read_csv(Path(data) / f"manifolds/{name}.csv")
        points, site = (ow.lonlat(lon=frame.lon_deg, lat=frame.lat_deg), frame.groupby(["lat_deg", "lon_deg"]).ngroup())
        row = {"data": name}
        for label, unit in (("random rows", np.arange(len(frame))), ("equal sites together", site.to_numpy())):
            fold = np.random.default_rng(seed).permutation(unit.max() + 1)[unit] % 10
            loss = [-ow.estimate(ow.Sphere(), points[fold != k]).logpdf(points[fold == k]) for k in range(10)]
            row[label] = f"{np.concatenate(loss).mean():.3f}"
        rows.append(row)
    table("Test loss in nats, over ten 90/10 splits", rows)


def coverage(data, seed):
    rows = []
    for name, n, cases in (
        ("circle", 500, [truths.on_circle(data)[model] for model in ("M2", "M7", "M8", "M9", "M14")] * 4),
        ("sphere", 3000, [truths.on_sphere("smooth", seed + i) for i in range(10)]),
    ):
        shares = []
        for index, truth in enumerate(cases):
            density = ow.estimate(truth.space, truth.sample(n, seed + index), ow.Bayes())
            places = truth.space.uniform(500, index), truth.sample(500, index)
            bounds = [(*density.interval(x), truth.pdf(x)) for x in places]
            shares.append([np.mean((low <= value) & (value <= high)) for low, high, value in bounds])
        rows.append(
            dict(
                zip(
                    ("space", "n", "uniform places", "where events fall"),
                    (name, n, *np.mean(shares, axis=0)),
                    strict=True,
                )
            )
        )
    table("Coverage of 95% Bayes intervals", rows)


if __name__ == "__main__":
    main(__doc__, [sphere, circle, line, streets, large_spaces, real_networks, earth, coverage])
