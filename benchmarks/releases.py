"""The default's speed beside another release's. Usage: python benchmarks/releases.py OTHER/src [--events N]

Each release runs in its own process, on the same events. Times are CPU seconds for `estimate` and `pdf` on a new
space, after one small fit that loads and compiles everything. "Intervals" is this release's, at 1,000 places.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import networkx as nx
import numpy as np
import pandas as pd
import shapely
import trimesh
from harness import table

import orbweb as ow
from orbweb.examples import town

CENTRES = 12
OTHER_DIMENSIONS = ["circle", "line", "rotations", "space"]


def spaces():
    """For each space: how to build it, and the width of a cluster."""
    shell = trimesh.creation.icosphere(5).apply_scale((1, 0.6, 1.5))
    island = shapely.Point(0, 0).buffer(10).difference(shapely.box(-1, -11, 1, 4))
    adjacency = nx.to_scipy_sparse_array(nx.random_geometric_graph(5000, 0.025, seed=4))
    streets = town(25, seed=4)
    return {
        "plane": (lambda: ow.Euclidean(2), 0.05),
        "box": (lambda: ow.Box([(0, 1), (0, 2)]), 0.06),
        "torus": (lambda: ow.Torus([360, 360]), 12),
        "sphere": (ow.Sphere, 0.1),
        "mesh": (lambda: ow.Mesh(shell.vertices, shell.faces), 0.15),
        "region": (lambda: ow.Region(island), 1.0),
        "network": (lambda: ow.Network(streets), 150),
        "graph": (lambda: ow.Graph(adjacency), 1.5),
        "circle": (lambda: ow.Circle(24), 0.5),
        "line": (lambda: ow.Euclidean(1), 0.02),
        "rotations": (lambda: ow.SO3("622"), 0.18),
        "space": (lambda: ow.Euclidean(3), 0.08),
    }


def clustered(space, width, count):
    bounded = np.isfinite(space.volume)
    centres = space.uniform(CENTRES, 1) if bounded else np.random.default_rng(1).random((CENTRES, space.dim))
    return ow.estimate(space, centres, ow.Heat(width)).sample(count)


def measure(count, intervals):
    for name, (build, width) in spaces().items():
        events = clustered(build(), width, count)
        ow.estimate(build(), events[:100]).pdf(events[:100])
        space = build()
        start = time.process_time()
        density = ow.estimate(space, events)
        density.pdf(events)
        row = {"space": name, "seconds": time.process_time() - start}
        if intervals:
            density.interval(events[:1000])
            row["intervals"] = time.process_time() - start - row["seconds"]
        print(json.dumps(row), flush=True)


def run(arguments, **environment):
    command = [sys.executable, __file__, *arguments]
    lines = subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE).stdout
    return pd.DataFrame(map(json.loads, lines.splitlines())).set_index("space")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the folder that holds the other release's package")
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--child", choices=["this", "other"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        measure(options.events, options.child == "this")
    else:
        frame = run([*sys.argv[1:], "--child", "this"])
        frame["other release"] = run([*sys.argv[1:], "--child", "other"], PYTHONPATH=options.other).seconds
        frame["ratio"] = frame["other release"] / frame.seconds
        table(f"The default with {options.events:,} events", frame.reset_index())
        mean = np.exp(np.log(frame.ratio.drop(OTHER_DIMENSIONS)).mean())
        print(f"\nGeometric mean over the two-dimensional spaces and networks: {mean:.1f}")
