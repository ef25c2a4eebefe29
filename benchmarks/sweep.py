"""Time every space × method × operation × size, and print one CSV row for each cell, with its peak memory.

Usage: python benchmarks/sweep.py [--spaces …] [--methods …] [--sizes …] [--operations …] > FILE
       python benchmarks/sweep.py --digest FILE
The inputs are made here, and no other benchmark uses them. Each cell runs in a fork of a warmed-up process.
"MB" is how far the cell raised that process's memory, and "command MB" is the whole of the command's.
"""

import argparse
import csv
import multiprocessing
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import geopandas
import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import shapely
import trimesh
from harness import peak_megabytes, table

import orbweb as ow
from orbweb.cli.fit import METHODS
from orbweb.examples import town
from orbweb.sklearn import DensityEstimator

matplotlib.use("Agg")
OPERATIONS = ["build", "fit", "pdf", "sample", "interval", "to_frame", "plot", "save", "load", "sklearn", "command"]
COMMAND = """import atexit, orbweb.cli
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
orbweb.cli.main()"""


def spaces(folder):
    """For each space: how to build it, a bandwidth, and its `--on`, if the command line has one."""
    g, streets = nx.random_geometric_graph(5000, 0.025, seed=4), town(25, seed=4)
    island = shapely.Point(0, 0).buffer(10).difference(shapely.box(-1, -11, 1, 4))
    shell, cloud = (
        trimesh.creation.icosphere(5).apply_scale((1, 0.6, 1.5)),
        ow.Sphere().uniform(8000, 4) * (1, 0.6, 1.5),
    )
    nx.write_edgelist(g, folder / "graph.txt", data=False)
    streets.to_file(folder / "streets.gpkg")
    geopandas.GeoDataFrame(geometry=[island], crs=32632).to_file(folder / "island.gpkg")
    shell.export(folder / "shell.ply")
    adjacency, laplacian = nx.to_scipy_sparse_array(g), nx.laplacian_matrix(g)
    return {
        "graph": (lambda: ow.Graph(adjacency), 1.5, "graph.txt"),
        "network": (lambda: ow.Network(streets), 150, "streets.gpkg"),
        "circle": (lambda: ow.Circle(24), 0.5, "circle --period 24"),
        "plane": (lambda: ow.Euclidean(2), 0.2, "euclidean"),
        "sphere": (ow.Sphere, 0.1, "sphere"),
        "rotations": (lambda: ow.SO3("622"), 0.18, "rotations --symmetry 622"),
        "mesh": (lambda: ow.Mesh(shell.vertices, shell.faces), 0.15, "shell.ply"),
        "region": (lambda: ow.Region(island), 1.0, "island.gpkg"),
        "cloud": (lambda: ow.PointCloud(cloud), 0.2, None),
        "torus": (lambda: ow.Torus([360, 360]), 12, "torus --period 360"),
        "box": (lambda: ow.Box([(0, 1), (0, 2)]), 0.06, "box --bounds 0:1,0:2"),
        "su2": (ow.SU2, 0.2, None),
        "operator": (lambda: ow.Operator(laplacian, np.ones(5000), 2), 1.5, None),
    }


def as_table(points):
    if hasattr(points, "as_euler"):
        return pd.DataFrame(points.as_euler("ZXZ"), columns=["phi1_rad", "Phi_rad", "phi2_rad"])
    values = np.asarray(points).reshape(len(points), -1)
    return pd.DataFrame(values, columns=list("xyz")[: values.shape[1]])


def cell(folder, build, bandwidth, on, name, size, operations):
    """Seconds for each operation. Heat, Littlewood-Paley and Series get a fixed bandwidth."""
    times, before, fixed = {}, peak_megabytes(), name in ("heat", "littlewood-paley", "series")
    method = getattr(ow, METHODS[name])(*[bandwidth] * fixed)

    def timed(operation, task):
        if operation in operations or operation in ("build", "fit"):
            start = time.perf_counter()
            result = task()
            times[operation] = f"{time.perf_counter() - start:.3g}"
            return result

    maker = build()
    centres = maker.uniform(12, 4) if np.isfinite(maker.volume) else np.random.default_rng(4).normal(size=(12, 2))
    points = ow.estimate(maker, centres, ow.Heat(1.5 * bandwidth)).sample(size, 4)
    space = timed("build", build)
    try:
        density = timed("fit", lambda: ow.estimate(space, points, method))
    except ow.OutOfReach:
        return {"fit": "refused"}
    timed("pdf", lambda: density.pdf(points))
    timed("sample", lambda: density.sample(size))
    timed("interval", lambda: density.interval(points[:100]))
    timed("to_frame", density.to_frame)
    timed("plot", lambda: density.plot().figure.savefig(folder / "plot.png"))
    timed("save", lambda: density.save(folder / "model"))
    timed("load", lambda: ow.load(folder / "model"))
    timed("sklearn", lambda: DensityEstimator(space, method).fit(points).score(points))
    if on and "command" in operations:
        as_table(points).to_parquet(folder / "events.parquet")
        line = f"fit events.parquet --on {on} --method {name} -o out.parquet" + f" --bandwidth {bandwidth}" * fixed
        run = partial(subprocess.check_output, [sys.executable, "-c", COMMAND, *line.split()], cwd=folder)
        times["command MB"] = int(timed("command", run).split()[-1]) // 1024
    return times | {"MB": round(peak_megabytes() - before)}


def in_a_fork(*arguments):
    fork = multiprocessing.get_context("fork")
    queue = fork.SimpleQueue()
    child = fork.Process(target=lambda: queue.put(cell(*arguments)))
    child.start()
    child.join()
    return {"fit": "failed"} if queue.empty() else queue.get()


def digest(path):
    """The tables of docs/benchmarks.md."""
    cells = pd.read_csv(path)
    totals = cells.assign(seconds=cells.fit + cells.pdf, events=cells.events.map("{:,}".format))
    shown = totals[totals.method.isin(["heat", "auto"])].sort_values("method", ascending=False, kind="stable")
    wide = shown.assign(case=shown.method + ", " + shown.events).pivot_table("seconds", "space", "case", sort=False)
    table("Seconds for fit and pdf", wide.reset_index())
    rows = []
    for operation in [*OPERATIONS, "MB", "command MB"]:
        worst = cells.loc[cells[operation].idxmax()]
        medians = {f"median, {size:,}": x for size, x in cells.groupby("events")[operation].median().items()}
        where = f"{worst.space}, {worst.method}, {worst.events:,}"
        rows.append({"operation": operation, **medians, "worst": worst[operation], "where": where})
    table("Over all spaces and methods", rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spaces", nargs="+")
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 10**4, 10**6])
    parser.add_argument("--operations", nargs="+", default=OPERATIONS)
    parser.add_argument("--digest", metavar="FILE", help="summarise an earlier run")
    asked = parser.parse_args()
    if asked.digest:
        return digest(asked.digest)
    columns = ["space", "method", "events", *OPERATIONS, "MB", "command MB"]
    writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
    writer.writeheader()
    with tempfile.TemporaryDirectory() as scratch:
        folder, known = Path(scratch), spaces(Path(scratch))
        for space in asked.spaces or known:
            cell(folder, *known[space], "auto", 100, ["pdf", "plot", "to_frame", "save", "load"])  # loads the libraries
            for size, method in product(asked.sizes, asked.methods):
                found = in_a_fork(folder, *known[space], method, size, asked.operations)
                writer.writerow({"space": space, "method": method, "events": size} | found)
                sys.stdout.flush()


if __name__ == "__main__":
    main()
