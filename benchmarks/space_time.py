"""Space and time: accuracy, speed and peak memory. Usage: python benchmarks/space_time.py DATA [SECTION ...]

Times are CPU seconds, the best of three in a new process. LIBKDV needs pandas below 3, so it runs in another
environment: set LIBKDV_PYTHON to that one's interpreter.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import isolated, main, table
from scipy.fft import dctn

import orbweb as ow

CUBE = ow.Box([(0, 1), (0, 1)]) * ow.Box([(0, 1)])
SIDE = 48  # cells on each axis, at which errors are measured
FINER = 3  # times that, for the bins of the kernels that hindsight tries
REPEATS = 3
LIBKDV = """
import sys, time, libkdv, pandas
events = pandas.read_csv(sys.argv[1])
start = time.process_time()
libkdv.kdv(events, GPS=False, KDV_type="STKDV", num_threads=1, row_pixels=128, col_pixels=128, t_pixels=32,
           bandwidth=float(sys.argv[2]), bandwidth_t=float(sys.argv[3])).compute()
print(time.process_time() - start)
"""


def spot(xy, centre, width):
    return np.exp(-np.square(xy - centre).sum(axis=-1) / (2 * width**2)) / (2 * np.pi * width**2)


def crossing(xy, t):
    return 0.4 + 0.6 * spot(xy, np.column_stack([0.2 + 0.6 * t, 0.3 + 0.4 * t]), 0.05)


def circling(xy, t):
    return 0.3 + 0.7 * spot(xy, 0.5 + 0.28 * np.column_stack([np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)]), 0.04)


def separable(xy, t):
    towns = sum(
        spot(xy, centre, width) for centre, width in [((0.3, 0.3), 0.03), ((0.7, 0.4), 0.06), ((0.5, 0.75), 0.1)]
    )
    return (0.3 + 0.7 * towns / 3) * (1 + 0.7 * np.sin(4 * np.pi * t))


def _drawn(truth, highest, n, rng):
    kept = np.zeros((0, 3))
    while len(kept) < n:
        points = rng.random((200_000, 3))
        kept = np.vstack([kept, points[1.2 * highest * rng.random(len(points)) < truth(points[:, :2], points[:, 2])]])
    return kept[:n]


def _hindsight(points, values):
    """The least error of a product of Gaussians with reflecting walls, by cosine series that use none of orbweb."""
    bins = np.histogramdd(points, FINER * SIDE, [(0, 1)] * 3)[0] * (FINER * SIDE) ** 3 / len(points)
    found = dctn(bins, norm="ortho")[:SIDE, :SIDE, :SIDE] / FINER**1.5
    wanted = dctn(values.reshape(SIDE, SIDE, SIDE), norm="ortho")
    x, y, t = np.ix_(*[np.square(np.pi * np.arange(SIDE))] * 3)
    pairs = [(a, b) for a in np.geomspace(0.008, 0.1, 24) for b in np.geomspace(0.005, 0.3, 24)]
    return min(np.mean(np.square(found * np.exp(-(a * a * (x + y) + b * b * t) / 2) - wanted)) for a, b in pairs)


def accuracy(data, seed):
    centres = (np.indices((SIDE,) * 3).reshape(3, -1).T + 0.5) / SIDE
    probes = centres[:, :2], centres[:, 2]
    rows = []
    for truth in (crossing, circling, separable):
        values = truth(*probes) / truth(*probes).mean()
        for n in (1000, 10_000):
            errors = []
            for repeat in range(REPEATS):
                points = _drawn(truth, values.max(), n, np.random.default_rng([seed, repeat]))
                xy, t = points[:, :2], points[:, 2]
                joint = ow.estimate(CUBE, (xy, t)).pdf(probes)
                apart = ow.estimate(CUBE.a, xy).pdf(probes[0]) * ow.estimate(CUBE.b, t).pdf(probes[1])
                errors.append([*np.square([joint - values, apart - values]).mean(axis=1), _hindsight(points, values)])
            ours, apart, fixed = np.mean(errors, axis=0)
            ratios = {"best fixed pair ÷ default": fixed / ours, "default ÷ product of marginals": ours / apart}
            rows.append({"truth": truth.__name__, "events": n, **ratios})
    table("Integrated squared error", rows)


def _least(task):
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def _means(density, resolution):
    """The density in each cell, without a table's geometry."""
    return density.layers["density"].means(density.partition(resolution))


def _crimes(data):
    return pd.read_csv(Path(data, "networks", "valencia", "events.csv"))


def _valencia(data, method):
    folder = Path(data, "networks", "valencia")
    vertices = pd.read_csv(folder / "vertices.csv")[["x", "y"]]
    edges = pd.read_csv(folder / "edges.csv")
    crimes = _crimes(data)

    def task():
        streets = ow.Network.from_edges(vertices, edges)
        events = streets.locate(crimes.edge, crimes.fraction), crimes.t_days % 1 * 24
        _means(ow.estimate(streets * ow.Circle(24), events, method), (10, 1))

    return _least(task)


def streets(data, seed):
    rows = []
    for method in (ow.Heat((100, 1)), ow.Auto()):
        seconds, megabytes = isolated(_valencia, data, method)
        rows.append({"method": repr(method), "seconds": seconds, "peak MB": megabytes})
    table("Valencia's 10,929 crimes, on 134,360 pieces × 24 hours", rows)


def _voxels(events, sigmas):
    low, high = events.min().to_numpy(), events.max().to_numpy()
    side = (high - low)[:2].max()
    space = ow.Box([(low[0], low[0] + side), (low[1], low[1] + side)]) * ow.Box([(low[2], high[2])])
    steps = side / 128, (high - low)[2] / 32
    return _least(lambda: _means(ow.estimate(space, (events[["x", "y"]], events.t), ow.Heat(sigmas)), steps))


def _libkdv(events, sigmas):
    """Its Epanechnikov kernels get the Gaussians' variances. It doubles the radius, and takes seconds as input."""
    if "LIBKDV_PYTHON" not in os.environ:
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.csv")
        events.assign(t=events.t * 86_400).to_csv(path, index=False)
        command = [
            os.environ["LIBKDV_PYTHON"],
            "-c",
            LIBKDV,
            path,
            str(sigmas[0] * 6**0.5 / 2),
            str(sigmas[1] * 5**0.5),
        ]
        return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])


def plane(data, seed):
    crimes = _crimes(data)[["x", "y", "t_days"]].rename(columns={"t_days": "t"})
    sigmas = 200.0, 14.0
    seconds, megabytes = isolated(_voxels, crimes, sigmas)
    peer = _libkdv(crimes, sigmas)
    rows = [{"seconds": seconds, "peak MB": megabytes, "LIBKDV": peer, "ratio": peer / seconds}]
    table("The same crimes in the plane, on 128 × 128 × 32 cells, at 200 m and 14 days", rows)


if __name__ == "__main__":
    main(__doc__, [accuracy, streets, plane])
