"""Time every space × method × operation × size, and print one CSV row for each cell, with its peak memory.

Usage: python benchmarks/sweep.py [--spaces …] [--methods …] [--sizes …] [--operations …]
The inputs are made here, and no other benchmark uses them. Each cell runs in a fork of a warmed-up process.
"""

import argparse
import csv
import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geopandas
import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import shapely
import trimesh
from harness import peak_megabytes

import orbweb as ow
from orbweb.cli.fit import METHODS
from orbweb.examples import town
from orbweb.sklearn import DensityEstimator

matplotlib.use("Agg")
OPERATIONS = ["build", "fit", "pdf", "sample", "interval", "to_frame", "plot", "save", "load", "sklearn", "command"]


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
    times, fixed = {}, name in ("heat", "littlewood-paley", "series")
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
        line = (
            f"-m orbweb fit events.parquet --on {on} --method {name} -o out.parquet"
            + f" --bandwidth {bandwidth}" * fixed
        )
        timed(
            "command",
            lambda: subprocess.run([sys.executable, *line.split()], cwd=folder, check=True, capture_output=True),
        )
    return times | {"peak MB": round(peak_megabytes())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spaces", nargs="+")
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 10**4, 10**6])
    parser.add_argument("--operations", nargs="+", default=OPERATIONS)
    asked = parser.parse_args()
    writer = csv.DictWriter(sys.stdout, ["space", "method", "events", *OPERATIONS, "peak MB"], lineterminator="\n")
    writer.writeheader()
    with tempfile.TemporaryDirectory() as scratch:
        known, fork = spaces(Path(scratch)), multiprocessing.get_context("fork")
        for space in asked.spaces or known:
            cell(
                Path(scratch), *known[space], "heat", 100, ["pdf", "plot", "to_frame", "save", "load"]
            )  # loads the libraries
            for size in asked.sizes:
                for method in asked.methods:
                    queue, arguments = (
                        fork.SimpleQueue(),
                        (Path(scratch), *known[space], method, size, asked.operations),
                    )
                    child = fork.Process(target=lambda queue=queue, arguments=arguments: queue.put(cell(*arguments)))
                    child.start()
                    child.join()
                    found = {"fit": "failed"} if queue.empty() else queue.get()
                    writer.writerow({"space": space, "method": method, "events": size} | found)
                    sys.stdout.flush()


if __name__ == "__main__":
    main()
