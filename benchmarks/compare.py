"""Relative risk beside the peers, and the level of its tests. Usage: python benchmarks/compare.py DATA [SECTION ...]

DATA holds regions/, networks/ and peers.csv. `speed` and `accuracy` need Rscript on the PATH, with spatstat.explore
and mgcv. Times are CPU seconds on one thread.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
import truths
from harness import isolated, main, table
from scipy.special import expit

import orbweb as ow

SETS = "chorley", "pbc", "fmd", "chicago"
CLIP = 1e-6  # as for the peers
IMAGE = 128  # pixels on each side of the image that relrisk makes


def labelled(data, name):
    """The space, the points, and which of them are cases."""
    if name == "chicago":
        space, points = truths.real_network(data, name)
        return space, np.asarray(points), truths.network_tables(data, name)[2].marks.to_numpy() == "theft"
    folder = Path(data, "regions", name)
    rows = pd.read_csv(folder / "points.csv")
    return ow.Region.from_file(folder / "window.fgb"), rows[["x", "y"]].to_numpy(), rows.case.to_numpy() == 1


def _in_r(task, *frames):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.csv") for index in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.to_csv(path, index=False)
        command = ["Rscript", Path(__file__).with_name("compare.R"), task, *paths]
        return np.array(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(), float)


def likelihood(data, seed):
    peers = pd.read_csv(Path(data, "peers.csv")).query("task == 'bernoulli'").dropna(subset="score")
    rows = []
    for name in SETS:
        space, points, case = labelled(data, name)
        chance = np.empty(len(case))
        for fold in range(5):
            held = np.arange(len(case)) % 5 == fold
            chance[held] = ow.compare(space, points[~held], case[~held]).probability(points[held])[True]
        score = np.log(np.clip(np.where(case, chance, 1 - chance), CLIP, 1 - CLIP)).mean()
        best = peers.loc[peers[peers.data == name].score.idxmax()]
        scores = {"orbweb": f"{score:.4f}", "best peer": best.method, "its score": f"{best.score:.4f}"}
        rows.append({"data": name, **scores, "difference": f"{score - best.score:+.4f}"})
    table("Mean held-out log likelihood of the labels (fold = row mod 5)", rows)


def shuffled(data, seed, runs=40):
    rng = np.random.default_rng(seed)
    rows = []
    for name in SETS:
        space, points, case = labelled(data, name)
        worst = []
        for _ in range(runs):
            found = ow.compare(space, points, rng.permutation(case))
            risks = np.append(found.relative_risk(points, True), found.relative_risk(space.uniform(2000), True))
            worst.append(np.exp(np.abs(np.log(risks)).max()))
        rows.append({"data": name, "within 2/3 to 3/2": np.mean(np.array(worst) < 1.5), "median": np.median(worst)})
    table(f"The risk furthest from 1, anywhere, in {runs} shuffles of the labels", rows)


def _our_seconds(data):
    """From the polygon to the risk at every pixel. The first run loads the libraries."""
    window = geopandas.read_file(Path(data, "regions", "pbc", "window.fgb"))
    _, points, case = labelled(data, "pbc")
    west, south, east, north = window.total_bounds
    pixels = np.dstack(np.meshgrid(np.linspace(west, east, IMAGE), np.linspace(south, north, IMAGE))).reshape(-1, 2)
    pixels = pixels[shapely.contains_xy(window.union_all(), *pixels.T)]
    seconds = []
    for _ in range(4):
        start = time.process_time()
        found = ow.compare(ow.Region(window), points, case)
        found.probability(pixels)
        fitted = time.process_time()
        assert found.p_value < 0.05
        seconds.append((fitted - start, time.process_time() - fitted))
    return np.min(seconds, axis=0)


def speed(data, seed):
    (seconds, test), megabytes = isolated(_our_seconds, data)
    folder = Path(data, "regions", "pbc")
    outline = shapely.orient_polygons(geopandas.read_file(folder / "window.fgb").union_all())
    rings = shapely.get_rings(shapely.get_parts(outline))
    border = pd.concat(pd.DataFrame(r.coords[:-1], columns=["x", "y"]).assign(ring=i) for i, r in enumerate(rings))
    peer = min(_in_r("relrisk", pd.read_csv(folder / "points.csv"), border)[0] for _ in range(3))
    row = {"seconds": seconds, "peak MB": megabytes, "spatstat": peer, "ratio": peer / seconds, "p_value adds": test}
    table("pbc: tune, fit and evaluate an image", [row])


def _log_risks(xy, rng):
    """Truths at some places, drawn at random."""
    u = (xy - xy.mean(axis=0)) / np.sqrt(xy.var(axis=0).mean())
    distance = np.linalg.norm(u - u[rng.integers(len(u))], axis=1)
    angle = rng.uniform(0, 2 * np.pi)

    def waves(length):
        return np.cos(u @ rng.normal(size=(2, 200)) / length + rng.uniform(0, 2 * np.pi, 200)).sum(axis=1) / 10

    return {
        "even": np.zeros(len(u)),
        "trend": u @ [np.cos(angle), np.sin(angle)] / 2,
        "bump": 1.5 * np.exp(-0.5 * (distance / np.quantile(distance, 0.15)) ** 2),
        "peak": 3 * np.exp(-0.5 * (distance / np.quantile(distance, 0.015)) ** 2),
        "step": 1.5 * (distance < np.quantile(distance, 0.3)),
        "waves": waves(0.6),
        "rough": (waves(1) + waves(0.35) + waves(0.12)) / 2,
    }


def _simulated(data, seed, runs):
    """Labels with a known probability, at real addresses."""
    rng = np.random.default_rng(seed)
    for name, size, log_odds in ("chorley", 400, -0.5), ("fmd", 1000, -2), ("pbc", 2500, -1):
        space, points, _ = labelled(data, name)
        points = rng.permutation(np.unique(points, axis=0))[:size]
        for _ in range(runs):
            for truth, log_risk in _log_risks(points, rng).items():
                chance = expit(log_odds + log_risk)
                yield truth, space, points, chance, rng.random(size) < chance


def _lost(chance, guess):
    guess = np.clip(guess, CLIP, 1 - CLIP)
    return np.sum(chance * np.log(chance / guess) + (1 - chance) * np.log((1 - chance) / (1 - guess)))


def accuracy(data, seed, runs=6):
    rows = []
    samples = []
    for truth, space, points, chance, case in _simulated(data, seed, runs):
        found = ow.compare(space, points, case)
        own, rest = chance / chance.sum(), (1 - chance) / (1 - chance).sum()
        low, high = found.interval(points, True)
        least, most = found.overlap_interval()
        row = {"truth": truth, "orbweb": _lost(chance, found.probability(points)[True].to_numpy())}
        row["risk covered"] = np.mean((low <= own / rest) & (own / rest <= high))
        row["overlap covered"] = least <= min(np.minimum(own, rest).sum(), 1) <= most
        rows.append(row)
        samples.append(pd.DataFrame({"sample": len(samples), "x": points[:, 0], "y": points[:, 1], "case": 1 * case}))
        samples[-1]["chance"] = chance
    every = pd.concat(samples)
    every["guess"] = _in_r("gam", every)
    frame = pd.DataFrame(rows)
    frame.insert(2, "mgcv", [_lost(part.chance, part.guess) for _, part in every.groupby("sample")])
    means = frame.groupby("truth", sort=False).mean().reset_index()
    table("Nats lost to the truth, summed over the events, and how often 95% intervals cover", means)


def _null_samples(data, rng):
    """One sample of each setting, in none of which labels depend on place."""
    box = ow.Box([(0, 1), (0, 1)])
    xy = rng.random((300, 2))
    case = rng.random(300) < 0.25
    yield "plain", (box, xy, case), {}
    yield "five labels", (box, xy, rng.choice(5, 300, p=[0.5, 0.25, 0.15, 0.07, 0.03])), {}
    yield "rounded", (box, xy.round(1), case), {}
    yield "weights that depend on place", (box, xy, case), {"weights": np.where(xy[:, 0] < 0.2, 10, 1)}
    heavy = np.where(rng.random(300) < np.where(case, 0.3, 0.03), 10, 1)
    yield "weights that depend on the label", (box, xy, case), {"weights": heavy}
    group = rng.integers(40, size=300)
    clumps = np.clip(xy[group] + rng.normal(0, 0.03, (300, 2)), 0, 1)
    yield "groups of one label", (box, clumps, case[group]), {"groups": group}
    mixed = rng.random(300) < rng.beta(1, 2, 40)[group]
    yield "groups with their own mix", (box, clumps, mixed), {"groups": group}
    again = np.append(np.arange(300), rng.integers(300, size=60))
    yield "some rows recorded again", (box, xy[again], case[again]), {}
    sizes = rng.integers(20, 2000, 30)
    cases = rng.binomial(sizes, 0.05)
    tracts = box, np.tile(xy[:30], (2, 1)), np.repeat([True, False], 30)
    yield "counts in 30 tracts", tracts, {"counts": np.append(cases, sizes - cases)}
    streets, points, thefts = data
    yield "chicago's streets", (streets, points, rng.permutation(thefts)), {}


def level(data, seed, runs=40):
    rng = np.random.default_rng(seed)
    streets = labelled(data, "chicago")
    rows = []
    for run in range(runs):
        for setting, arguments, options in _null_samples(streets, rng):
            found = ow.compare(*arguments, **options, seed=run)
            alarms = {"p_value": found.p_value <= 0.05, "areas": len(found.areas(simulations=199)) > 0}
            rows.append({"setting": setting, **alarms})
    frame = pd.DataFrame(rows)
    means = frame.groupby("setting", sort=False).mean()
    means.loc["all"] = means.mean()
    table(f"How often {runs} samples with no difference show one, at the level 0.05", means.reset_index())


if __name__ == "__main__":
    main(__doc__, [likelihood, shuffled, speed, accuracy, level])
