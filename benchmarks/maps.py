"""Heat maps: points to a raster beside KDEpy and LIBKDV, and the whole command from a file to maps.

    python benchmarks/maps.py [--libkdv PYTHON]

LIBKDV needs pandas below 3, so give the Python of an environment that has it. Times are CPU seconds on one thread.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import isolated, peak_megabytes, table

POINTS, COLUMNS, ROWS = 270_000, 800, 640
CENTRE = np.array([-84.4, 33.75])
METRES = np.array([92_657.0, 110_918.0])  # in a degree of longitude and of latitude there
HALF = np.array([16_000.0, 12_800.0])  # of the raster, in metres, so that a pixel is 40 m
BANDWIDTHS = 100, 300, 1000


def city(count):
    """Metres east and north: 300 clusters, from 30 m to 3 km wide."""
    rng = np.random.default_rng(0)
    which = rng.integers(300, size=2 * count)
    centres = HALF / 3 * rng.normal(size=(300, 2))
    xy = centres[which] + 10 ** rng.uniform(1.5, 3.5, (300, 1))[which] * rng.normal(size=(2 * count, 2))
    return xy[(np.abs(xy) < 0.99 * HALF).all(axis=1)][:count]


def with_orbweb(sigma):
    """From longitudes and latitudes to pixel means."""
    import orbweb as ow
    from orbweb.answers.maps import raster

    points = CENTRE + city(POINTS) / METRES
    bounds = (*(CENTRE - HALF / METRES), *(CENTRE + HALF / METRES))

    def task():
        density = ow.estimate(ow.Earth(), points, ow.Heat(sigma))
        image = raster(density, bounds, along=COLUMNS).image(density.layers["density"])
        assert image.shape == (ROWS, COLUMNS)

    return task


def with_kdepy(sigma):
    """From points that are projected already, to values at nodes."""
    from KDEpy import FFTKDE

    points = city(POINTS)
    axes = np.linspace(-HALF[0], HALF[0], COLUMNS), np.linspace(-HALF[1], HALF[1], ROWS)
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    return lambda: FFTKDE(bw=sigma).fit(points).evaluate(grid)


def with_libkdv(sigma):
    """Its Epanechnikov kernel reaches twice its `bandwidth`, so this gives it the same variance."""
    from libkdv import kdv

    points = pd.DataFrame(city(POINTS), columns=["x", "y"])
    options = {"GPS": False, "num_threads": 1, "row_pixels": COLUMNS, "col_pixels": ROWS}
    return lambda: kdv(points, bandwidth=sigma * 6**0.5 / 2, **options).compute()


def seconds(prepare, sigma, repeats=7):
    task = prepare(sigma)
    times = []
    for _ in range(repeats):
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def rasters(libkdv):
    rows = []
    for sigma in BANDWIDTHS:
        ours, memory = isolated(seconds, with_orbweb, sigma)
        row = {"bandwidth, m": sigma, "orbweb, s": ours, "MB": memory}
        peers = {"KDEpy": isolated(seconds, with_kdepy, sigma)}
        if libkdv:
            printed = subprocess.check_output([libkdv, __file__, "--as-libkdv", str(sigma)], text=True)
            peers["LIBKDV"] = tuple(map(float, printed.split()[-2:]))
        for name, (theirs, memory) in peers.items():
            row |= {f"{name} ÷ orbweb": theirs / ours, f"{name}, MB": memory}
        rows.append(row)
    table(f"{POINTS:,} points to {COLUMNS} × {ROWS} pixels", rows)


def command():
    """Start-up and all. The first run fills the cache of compiled code, and is left out."""
    words = "fit sightings.csv -o heat.tif -o map.html --contours range.gpkg"
    with tempfile.TemporaryDirectory() as folder:
        points = pd.DataFrame(CENTRE + city(100_000) / METRES, columns=["lon", "lat"])
        points.round(6).to_csv(Path(folder) / "sightings.csv", index=False)
        used = []
        for _ in range(2):
            subprocess.run([sys.executable, "-m", "orbweb", *words.split()], cwd=folder, check=True)
            used.append(resource.getrusage(resource.RUSAGE_CHILDREN))
    first, both = (each.ru_utime + each.ru_stime for each in used)
    return both - first, used[1].ru_maxrss / 1024, words


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help="rasters or command; both by default")
    parser.add_argument("--libkdv", metavar="PYTHON")
    parser.add_argument("--as-libkdv", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if arguments.as_libkdv:
        print(seconds(with_libkdv, arguments.as_libkdv, repeats=1), peak_megabytes())
        sys.exit()
    sections = arguments.sections or ["rasters", "command"]
    if "rasters" in sections:
        rasters(arguments.libkdv)
    if "command" in sections:
        (taken, memory, words), _ = isolated(command)
        table(f"orbweb {words}", [{"points": 100_000, "s": taken, "MB": memory}])
