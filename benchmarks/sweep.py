"""Time every space × method × operation × size, and print one CSV row for each cell, with its peak memory.

Usage: python benchmarks/sweep.py [--spaces …] [--methods …] [--sizes …] [--operations …] [--grow N] > FILE
       python benchmarks/sweep.py --digest FILE
The inputs are made here, and no other benchmark uses them. Each cell runs in a fork of a warmed-up process.
"MB" is how far the cell raised that process's memory, and "command MB" is the whole of the command's.
An operation that a space does not offer, such as a raster of rotations, reads "refused", with the reason on stderr.
One that passes `--limit` is stopped, and reads "inf".
"""

import argparse
import csv
import multiprocessing
import resource
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import geopandas
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import shapely
import trimesh
from harness import peak_megabytes, table

import orbweb as ow
from orbweb.examples import town
from orbweb.methods.names import METHODS
from orbweb.sklearn import DensityEstimator

plt.switch_backend("Agg")
ARGUMENTS = ["weights", "groups", "order", "exposure", "covariates"]
ANSWERS = ["pdf", "sample", "interval", "hotspots", "contours", "probability", "marginal", "given"]
OUTPUTS = ["to_frame", "plot", "raster", "page", "save", "load"]
COMMANDS = {"command": "", "full command": "--interval 0.95 --plot out.png --save out.orbweb"}
OPERATIONS = ["build", "fit", *ARGUMENTS, *ANSWERS, *OUTPUTS, "compare", "sklearn", *COMMANDS]
CENTRES = 12
WARM_UP = 100  # events
COMMAND = """import atexit, orbweb.cli
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
orbweb.cli.main()"""


class Overrun(KeyboardInterrupt):
    """An operation has passed its limit. Compiled code lets this kind through."""


def overrun(*_):
    raise Overrun


def spaces(folder, grow):
    """For each space: how to build it, a bandwidth, and its `--on`, if the command line has one.

    A space that is given by its vertices has about `grow` times its usual number.
    """
    g = nx.random_geometric_graph(5000 * grow, 0.025 / grow**0.5, seed=4)
    streets = town(round(25 * grow**0.5), seed=4)
    island = shapely.Point(0, 0).buffer(10, quad_segs=16 * grow**2).difference(shapely.box(-1, -11, 1, 4))
    shell = trimesh.creation.icosphere(5 + round(np.log2(grow) / 2)).apply_scale((1, 0.6, 1.5))
    cloud = ow.Sphere().uniform(8000 * grow, 4) * (1, 0.6, 1.5)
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
        "operator": (lambda: ow.Operator(laplacian, np.ones(len(g)), 2), 1.5, None),
        "earth": (ow.Earth, 2e4, "earth"),
        "timeline": (lambda: ow.Timeline("2019-01-01", "2024-01-01"), 20, "timeline"),
        "interval": (lambda: ow.Interval(0, 100), 0.06, "interval --bounds 0:100"),
        "ball": (lambda: ow.Ball(2), 0.08, "ball"),
        "simplex": (lambda: ow.Simplex(3), 0.04, "simplex"),
        "network-day": (lambda: ow.Network(streets) * ow.Circle(24), (150, 1), "streets.gpkg --time when --cycle day"),
        "region-years": (
            lambda: ow.Region(island) * ow.Timeline("2019-01-01", "2024-01-01"),
            (1.0, 60),
            "island.gpkg --time when",
        ),
        "day-sphere": (lambda: ow.Circle(24) * ow.Sphere(), (1, 0.15), None),
    }


def as_table(space, points):
    if isinstance(points, tuple):
        places, when = points
        if when.dtype.kind == "f":
            when = pd.Timestamp("2024-01-01") + pd.to_timedelta(when, "h")
        return as_table(space, places).assign(when=when)
    if hasattr(points, "as_euler"):
        return pd.DataFrame(points.as_euler("ZXZ"), columns=["phi1_rad", "Phi_rad", "phi2_rad"])
    values = np.asarray(points).reshape(len(points), -1)
    names = {ow.Earth: ["lon", "lat"], ow.Timeline: ["date"]}.get(type(space), list("xyz"))
    return pd.DataFrame(values, columns=names[: values.shape[1]])


def first(points, count):
    return tuple(part[:count] for part in points) if isinstance(points, tuple) else points[:count]


def cpu_time():
    """This process's and its finished children's."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def saved(figure, path):
    figure.savefig(path)
    plt.close(figure)


def tasks(folder, density, points, size, hills):
    """All that follows a fit, but for the command. `hills` is a wider density, to serve as an exposure."""
    space = density.space
    rng = np.random.default_rng(4)
    refit = partial(ow.estimate, space, points, density.method)
    typical = np.median(hills.pdf(first(points, 100)))

    def height(places):
        return hills.pdf(places) / typical

    return {
        "weights": lambda: refit(weights=rng.lognormal(size=size)),
        "groups": lambda: refit(groups=np.arange(size) // 5),
        "order": lambda: refit(order=np.arange(size)),
        "exposure": lambda: refit(exposure=hills),
        "covariates": lambda: refit(covariates={"height": height}),
        "pdf": lambda: density.pdf(points),
        "sample": lambda: density.sample(size),
        "interval": lambda: density.interval(first(points, 100)),
        "hotspots": density.hotspots,
        "contours": density.contours,
        "probability": lambda: density.probability(lambda places: height(places) > 1),
        "marginal": lambda: density.marginal(0).to_frame(),
        "given": lambda: density.given(first(points, 1)[-1][0] if isinstance(points, tuple) else 0).to_frame(),
        "to_frame": density.to_frame,
        "plot": lambda: saved(density.plot().figure, folder / "plot.png"),
        "raster": lambda: density.to_raster(folder / "raster.tif"),
        "page": lambda: density.to_html(folder / "page.html", hotspots=False, contours=False),
        "save": lambda: density.save(folder / "model"),
        "load": lambda: ow.load(folder / "model"),
        "compare": lambda: ow.compare(space, points, rng.random(size) < 0.3).to_frame(),
        "sklearn": lambda: DensityEstimator(space, density.method).fit(points).score(points),
    }


def cell(folder, clock, limit, build, bandwidth, on, name, size, operations):
    """Seconds for each operation. Heat, Littlewood-Paley and Series get a fixed bandwidth."""
    times = {}
    before = peak_megabytes()
    fixed = name in ("heat", "littlewood-paley", "series")
    method = getattr(ow, METHODS[name])(*[bandwidth] * fixed)

    def timed(operation, task):
        start = clock()
        signal.alarm(limit)
        try:
            result = task()
        except ValueError as error:
            print(f"{name}, {size}, {operation}: {error}", file=sys.stderr)
            times[operation] = "refused"
            return None
        except Overrun:
            times[operation] = "inf"
            return None
        finally:
            signal.alarm(0)
        times[operation] = f"{clock() - start:.3g}"
        return result

    maker = build()
    bounded = np.isfinite(maker.volume)
    centres = maker.uniform(CENTRES, 4) if bounded else np.random.default_rng(4).normal(size=(CENTRES, 2))
    points = ow.estimate(maker, centres, ow.Heat(np.multiply(1.5, bandwidth).tolist())).sample(size, 4)
    space = timed("build", build)
    density = timed("fit", lambda: ow.estimate(space, points, method))
    if density is None:
        return times
    hills = ow.estimate(space, centres, ow.Heat(np.multiply(4, bandwidth).tolist()))
    for operation, task in tasks(folder, density, points, size, hills).items():
        if operation in operations or (operation == "save" and "load" in operations):
            timed(operation, task)
    for operation in [name for name in COMMANDS if on and name in operations]:
        as_table(space, points).to_parquet(folder / "events.parquet")
        widths = ",".join(map(str, np.atleast_1d(bandwidth)))
        line = f"fit events.parquet --on {on} --method {name} -o out.parquet {COMMANDS[operation]}"
        words = line.split() + ["--bandwidth", widths] * fixed
        if printed := timed(
            operation, partial(subprocess.check_output, [sys.executable, "-c", COMMAND, *words], cwd=folder)
        ):
            times["command MB"] = int(printed.split()[-1]) // 1024
    return times | {"MB": round(peak_megabytes() - before)}


def in_a_fork(*arguments):
    fork = multiprocessing.get_context("fork")
    queue = fork.SimpleQueue()
    child = fork.Process(target=lambda: queue.put(cell(*arguments)))
    child.start()
    child.join()
    return {"fit": "failed"} if queue.empty() else queue.get()


def digest(path):
    """Two tables that summarise a run."""
    cells = pd.read_csv(path, na_values=["refused", "failed"]).dropna(axis=1, how="all")
    totals = cells.assign(seconds=cells.fit + cells.pdf, events=cells.events.map("{:,}".format))
    shown = totals[totals.method.isin(["heat", "auto"])].sort_values("method", ascending=False, kind="stable")
    wide = shown.assign(case=shown.method + ", " + shown.events).pivot_table("seconds", "space", "case", sort=False)
    table("Seconds for fit and pdf", wide.reset_index())
    rows = []
    for operation in cells.columns.drop(["space", "method", "events"]):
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
    parser.add_argument("--grow", type=int, default=1, help="times the vertices of graphs, streets and surfaces")
    parser.add_argument("--limit", type=int, default=60, help="seconds after which an operation is stopped")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a machine that is busy")
    parser.add_argument("--digest", metavar="FILE", help="summarise an earlier run")
    asked = parser.parse_args()
    if asked.digest:
        return digest(asked.digest)
    clock = cpu_time if asked.cpu else time.perf_counter
    signal.signal(signal.SIGALRM, overrun)
    warmed = set(asked.operations) - COMMANDS.keys()
    columns = ["space", "method", "events", *OPERATIONS, "MB", "command MB"]
    writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
    writer.writeheader()
    with tempfile.TemporaryDirectory() as scratch:
        folder, known = Path(scratch), spaces(Path(scratch), asked.grow)
        for space in asked.spaces or known:
            print(space, file=sys.stderr)
            cell(folder, clock, asked.limit, *known[space], "heat", WARM_UP, warmed)  # loads the libraries
            cell(folder, clock, asked.limit, *known[space], "auto", WARM_UP, [])
            for size, method in product(asked.sizes, asked.methods):
                found = in_a_fork(folder, clock, asked.limit, *known[space], method, size, asked.operations)
                writer.writerow({"space": space, "method": method, "events": size} | found)
                sys.stdout.flush()


if __name__ == "__main__":
    main()
