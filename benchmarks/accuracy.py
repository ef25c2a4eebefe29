"""The accuracy of the default. Usage: python benchmarks/accuracy.py DATA [SECTION ...] [--seed N]

"Gain" is the integrated squared error of the heat kernel, at the bandwidth that turns out best for that
very sample, over the default's. Seeds below 1000 were used in development; figures use fresh ones.
"""

import time
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import shapely
import trimesh
import truths
from harness import main, table
from scipy import optimize, signal, stats

import orbweb as ow
from orbweb.filters import heat

SQUARE = ow.Box([(0, 1), (0, 1)])
SHARP = {"spike on a plain", "Strongly skewed", "Kurtotic unimodal", "Outlier", "Claw"}


def geometric_mean(values):
    return np.exp(np.log(values).mean())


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
            start = time.process_time()
            density = ow.estimate(truth.space, events)
            seconds, best = time.process_time() - start, judge.hindsight(events)
            others = {
                key: best / judge.error_of(f(events, judge.grid.points[:, 0])) for key, f in (peers or {}).items()
            }
            rows.append({"case": label, "n": n, "Auto": best / judge.error(density), **others, "CPU seconds": seconds})
    frame = pd.DataFrame(rows)
    summary = frame.drop(columns="case").groupby("n").agg(geometric_mean).assign(worst=frame.groupby("n").Auto.min())
    table(f"{name}: gain over hindsight, geometric mean of {len(cases)} samples", summary.reset_index())
    if frame.case.nunique() <= 5:
        table("By family", frame.pivot_table("Auto", "case", "n", aggfunc=geometric_mean).reset_index())


def sphere(data, seed):
    gains("Sphere", truths.each_family(truths.on_sphere, seed), (1500, 20_000), 0.025, seed)


def torus(data, seed):
    gains("Torus", truths.each_family(truths.on_torus, seed), (1500, 20_000), 0.025 * truths.TORUS_UNIT, seed)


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
        cases = truths.each_family(partial(truths.on_network, space, along=along), seed)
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
    """Moving each held-out event within its rounding cell takes away what a spike on a repeated site would earn."""
    rows = []
    for name in ("earthquake", "flood", "fire", "volcano"):
        points, moved, site = truths.on_earth(data, name)
        row = {"data": name}
        for label, unit in (("random rows", np.arange(len(points))), ("equal sites together", site)):
            fold = np.random.default_rng(seed).permutation(unit.max() + 1)[unit] % 10
            losses = np.empty((2, len(points)))
            for k in range(10):
                density = ow.estimate(ow.Sphere(), points[fold != k])
                losses[:, fold == k] = [-density.logpdf(held[fold == k]) for held in (points, moved)]
            row[label] = "{:.3f} ({:.3f} if moved)".format(*losses.mean(axis=1))
        rows.append(row)
    table("Test loss in nats, over ten 90/10 splits", rows)


def two_towns(data, seed):
    """Two towns of some kilometres on the globe, beside each alone in its own tangent plane."""
    rows = []
    for n in (2000, 20_000):
        ratios = []
        for index in range(4):
            towns = [truths.Town(seed + 2 * index + k) for k in range(2)]
            events = [town.sample(n) for town in towns]
            both = ow.estimate(ow.Sphere(), np.vstack([t.on_globe(x) for t, x in zip(towns, events, strict=True)]))
            for town, own in zip(towns, events, strict=True):
                alone = ow.estimate(ow.Euclidean(2), own).pdf(town.probes)
                together = 2 * both.pdf(town.on_globe(town.probes)) / truths.EARTH_KM**2
                ratios.append(town.error(together) / town.error(alone))
        rows.append({"events in each": n, "error on the globe over that in the plane": geometric_mean(ratios)})
    table("Two towns", rows)


def home_range(data, seed):
    track = pd.read_csv(Path(data) / "tables/buffalo.csv", parse_dates=["time"])
    first, second = track[: len(track) // 2], track[len(track) // 2 :]
    rows = []
    for name, space, columns in (("Earth", ow.Earth(), ["lon", "lat"]), ("the plane", ow.Euclidean(2), ["x", "y"])):
        density = ow.estimate(space, first[columns], order=first.time, seed=seed)
        outline = density.contours(0.95).iloc[0]
        held = np.mean(density.pdf(second[columns]) >= outline.threshold)
        rows.append({"on": name, "km²": outline["size"] / 1e6, "share of the second half": held})
    table("The 95% range from the first half of a buffalo's track", rows)


def covered(truth, density, seed):
    """The share of places at which the 95% interval holds the truth, and its median width over the truth."""
    drawn = truth.sample(2000, seed)
    places = {"uniform places": truth.domain.export(truth.domain.draw_reference(500, np.random.default_rng(seed)))}
    places["where events fall"] = drawn
    places["at the top"] = drawn[np.argsort(truth.pdf(drawn))[-20:]]
    row = {}
    for name, points in places.items():
        low, high = density.interval(points)
        values = truth.pdf(points)
        row[name] = np.mean((low <= values) & (values <= high))
        if points is drawn:
            row["width"] = np.median((high - low) / values)
    return row


def coverage(data, seed):
    """The top is the highest hundredth of the mass. It is a sharp peak in the densities named in `SHARP`."""
    chicago = truths.real_network(data, "chicago")[0]
    rows = []
    for name, sizes, cases in (
        ("line", (500, 5000), list(truths.on_line(data).items()) * 3),
        ("sphere", (1500, 20_000), truths.each_family(truths.on_sphere, seed)),
        ("streets", (500, 5000), truths.each_family(partial(truths.on_network, chicago), seed)),
    ):
        for n in sizes:
            found = [
                {"sharp": label in SHARP} | covered(truth, ow.estimate(truth.space, truth.sample(n, seed + i)), i)
                for i, (label, truth) in enumerate(cases)
            ]
            frame = pd.DataFrame(found)
            means = frame[["uniform places", "where events fall", "width"]].mean()
            rows.append({"space": name, "n": n, **means, "at sharp peaks": frame["at the top"][frame.sharp].mean()})
    table("Coverage of the default's 95% intervals", rows)


def bayes_coverage(data, seed):
    rows = []
    for name, n, cases in (
        ("circle", 500, [truths.on_circle(data)[model] for model in ("M2", "M7", "M8", "M9", "M14")] * 4),
        ("sphere", 3000, [truths.on_sphere("smooth", seed + i) for i in range(10)]),
    ):
        fits = [ow.estimate(truth.space, truth.sample(n, seed + i), ow.Bayes()) for i, truth in enumerate(cases)]
        found = pd.DataFrame([covered(truth, fits[i], i) for i, truth in enumerate(cases)])
        rows.append({"space": name, "n": n, **found.mean()})
    table("Coverage of 95% Bayes intervals", rows)


def false_modes(data, seed):
    """A mode counts if it stands above the dip beside it by a hundredth of the highest."""
    rng = np.random.default_rng(seed)
    rows = []
    for name, law in (("normal", stats.norm()), ("gamma(2)", stats.gamma(2)), ("gamma(5)", stats.gamma(5))):
        row = {"law": name}
        for n in (30, 100, 400):
            counts = []
            for _ in range(100):
                events = law.rvs(n, random_state=rng)
                values = ow.estimate(ow.Euclidean(1), events).pdf(np.linspace(events.min() - 1, events.max() + 1, 1000))
                counts.append(len(signal.find_peaks(values, prominence=0.01 * values.max())[0]))
            row[n] = np.mean(np.array(counts) > 1)
        rows.append(row)
    table("Share of 100 samples with more than one mode", rows)


def steadiness(data, seed):
    chicago = truths.real_network(data, "chicago")[0]
    rows = []
    for name, space in (("circle", ow.Circle()), ("square", SQUARE), ("sphere", ow.Sphere()), ("streets", chicago)):
        probes = space.uniform(5000)
        ranges = []
        for index in range(20):
            values = ow.estimate(space, space.uniform(3000, seed + index)).pdf(probes)
            ranges.append(values.max() / values.min())
        rows.append({"space": name, "flat within 25%": np.mean(np.array(ranges) < 1.25), "worst": max(ranges)})
    table("Twenty uniform samples of 3,000: the highest density over the lowest", rows)

    rows = []
    cases = {name: truths.real_network(data, name) for name in ("chicago", "montreal")}
    cases |= {name: (ow.Sphere(), truths.on_earth(data, name)[0]) for name in ("earthquake", "volcano")}
    for name, (space, events) in cases.items():
        first, second = (ow.estimate(space, events, seed=seed + k) for k in range(2))
        drawn = first.sample(20_000)
        rows.append({"data": name, "mass moved": np.maximum(1 - second.pdf(drawn) / first.pdf(drawn), 0).mean()})
    table("Another seed", rows)


if __name__ == "__main__":
    gain = [sphere, torus, circle, line, streets, large_spaces, two_towns]
    main(__doc__, [*gain, real_networks, earth, home_range, coverage, bayes_coverage, false_modes, steadiness])
