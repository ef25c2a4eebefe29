"""Hotspots: false alarms, power beside spatstat's scan test, and speed."""

import shutil
import subprocess
import tempfile
import time
import zlib
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from harness import isolated, main, table
from scipy.spatial import KDTree

import orbweb as ow
from orbweb.data.source import source_for
from orbweb.estimation import events_of
from orbweb.examples import town

SAMPLES = 200
EVENTS = 300
FEW_EVENTS = 100
SIMULATIONS = 99  # the test is exact with any number, and this one keeps the run short
SIDE = 1000.0
PLANTED = {15.0: 8, 50.0: 13, 150.0: 26}  # radius: extra events, for a power that is neither 0 nor 1


def tracts(rng):
    """Sixty tracts whose areas and populations both vary more than tenfold."""
    county = shapely.box(0, 0, SIDE, SIDE)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(SIDE * rng.beta(2, 4, (60, 2)))))
    cells = shapely.intersection(cells, county)
    return geopandas.GeoDataFrame({"people": rng.lognormal(7, 1, len(cells))}, geometry=cells)


def residents(areas, n, rng):
    """Points in proportion to the population, drawn without orbweb."""
    counts = rng.multinomial(n, areas.people / areas.people.sum())
    return areas.sample_points(counts, rng=rng).get_coordinates().to_numpy()


def along(lines, weights, n, rng):
    row = rng.choice(len(lines), n, p=weights * lines.length / (weights * lines.length).sum())
    return shapely.get_coordinates(lines.geometry.iloc[row].interpolate(rng.random(n), normalized=True))


def directions(n, rng, sensitivity=None):
    points = rng.standard_normal((10 * n, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points[:n] if sensitivity is None else points[rng.random(len(points)) < sensitivity(points)][:n]


def southern(points):
    return np.clip(0.6 - points[:, 2], 0, None) / 1.6


def in_groups(draw, spread, tidy=lambda points: points):
    """Groups of about four events, which lie around one place."""

    def sample(n, rng):
        group = np.repeat(np.arange(n // 4), rng.geometric(1 / 4, n // 4))
        points = draw(n // 4, rng)[group]
        return {"points": tidy(points + spread * rng.standard_normal(points.shape)), "groups": group}

    return sample


def settings():
    """For each: the space, a bandwidth, a function that makes a sample with an even risk, and any exposure."""
    rng = np.random.default_rng(0)
    lines = town().assign(traffic=lambda lines: rng.lognormal(8, 1, len(lines)))
    streets = ow.Network(lines)
    junctions = np.unique(shapely.get_coordinates(lines.geometry), axis=0)
    areas = tracts(rng)
    county = ow.Region(areas)
    on_streets = partial(along, lines, 1)
    in_traffic = partial(along, lines, lines.traffic)

    def in_county(n, rng):
        return SIDE * rng.random((n, 2))

    def plain(draw):
        return lambda n, rng: {"points": draw(n, rng)}

    def snapped(draw, share):
        def sample(n, rng):
            points = draw(n, rng)
            nearest = junctions[KDTree(junctions).query(points)[1]]
            return {"points": np.where(rng.random((n, 1)) < share, nearest, points)}

        return sample

    def severe(n, rng):
        return {"points": on_streets(n, rng), "weights": rng.choice([1, 10, 100], n, p=[0.8, 0.17, 0.03])}

    def rounded(n, rng):
        return {"points": np.round(in_county(n, rng) / 50) * 50}

    def whole_degrees(n, rng):
        x, y, z = directions(n, rng).T
        lon, lat = np.round(np.degrees([np.arctan2(y, x), np.arcsin(z)]) / 10) * 10
        return {"points": ow.lonlat(lon=lon, lat=lat)}

    def tracked(n, rng):
        return {
            "points": folded(SIDE * rng.random(2) + np.cumsum(60 * rng.standard_normal((n, 2)), 0)),
            "order": range(n),
        }

    def folded(points):
        return SIDE - np.abs(points % (2 * SIDE) - SIDE)

    def unit(points):
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    sky = ow.Sphere()
    return {
        "streets": (streets, 100, plain(on_streets), None),
        "streets, traffic": (streets, 100, plain(in_traffic), "traffic"),
        "streets, groups": (streets, 100, in_groups(on_streets, 10), None),
        "streets, severity weights": (streets, 100, severe, None),
        "streets, all at junctions": (streets, 100, snapped(on_streets, 1), None),
        "streets, 15% at junctions": (streets, 100, snapped(on_streets, 0.15), None),
        "streets, 60% at junctions, traffic": (streets, 100, snapped(in_traffic, 0.6), "traffic"),
        "region": (county, 200, plain(in_county), None),
        "region, rounded": (county, 200, rounded, None),
        "region, tracts": (county, 200, plain(partial(residents, areas)), "people"),
        "region, tracts, groups": (county, 200, in_groups(partial(residents, areas), 0), "people"),
        "region, one track in order": (county, 200, tracked, None),
        "sphere": (sky, 0.3, plain(directions), None),
        "sphere, exposure": (sky, 0.3, plain(partial(directions, sensitivity=southern)), southern),
        "sphere, groups": (sky, 0.3, in_groups(directions, 0.05, unit), None),
        "sphere, rounded": (sky, 0.3, whole_degrees, None),
    }


def alarmed(name, setting, seed, runs):
    """Whether each sample shows a hotspot. The test does not use the fit, so the first sample's serves for all."""
    space, bandwidth, sample, exposure = setting
    recorded = any(word in name for word in ("junctions", "rounded", "track "))  # only many events make repeats
    first = None
    for run in runs:
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), run])
        given = sample(EVENTS if recorded else FEW_EVENTS, rng)
        first = first or ow.estimate(space, method=ow.Heat(bandwidth), exposure=exposure, **given)
        events = events_of(space, **dict.fromkeys(["weights", "counts", "groups", "order"]) | given)[0]
        source = source_for(space, events, first.method.needs, run).relative_to(first.measure)
        yield len(ow.Density(space, first.method, first.fit, source).hotspots(simulations=SIMULATIONS)) > 0


def alarms(data, seed):
    rows = [
        {"setting": name, "false alarms, %": 100 * np.mean(list(alarmed(name, setting, seed, range(SAMPLES))))}
        for name, setting in settings().items()
    ]
    rows.append({"setting": "all", "false alarms, %": np.mean([row["false alarms, %"] for row in rows])})
    table(f"Samples with an even risk that show a hotspot at level 0.05, of {SAMPLES}", rows)


def planted(radius, rng):
    """An even sample in a square, some of whose events are moved into a disc. Also the disc's centre."""
    centre = rng.uniform(radius, SIDE - radius, 2)
    points = SIDE * rng.random((EVENTS, 2))
    extra = rng.binomial(EVENTS, PLANTED[radius] / EVENTS)
    step = radius * np.sqrt(rng.random(extra)) * np.exp(2j * np.pi * rng.random(extra))
    points[:extra] = centre + np.column_stack([step.real, step.imag])
    return points, centre


def scan_test(samples, radius):
    """spatstat's p-values, or NaN without R."""
    if not shutil.which("Rscript"):
        return np.full(len(samples), np.nan)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.csv")
        rows = pd.DataFrame(np.vstack(samples), columns=["x", "y"])
        rows.assign(sample=np.repeat(range(len(samples)), EVENTS)).to_csv(path, index=False)
        command = ["Rscript", Path(__file__).with_name("scan_test.R"), path, str(SIDE), str(radius), "999"]
        return np.array(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(), float)


def power(data, seed):
    square = ow.Region(shapely.box(0, 0, SIDE, SIDE))
    rows = []
    for radius in PLANTED:
        samples = [planted(radius, np.random.default_rng([seed, run]))[0] for run in range(SAMPLES)]
        fits = [ow.estimate(square, points, ow.Heat(200), seed=run) for run, points in enumerate(samples)]
        peer = scan_test(samples, radius)
        row = {"radius, m": radius, "extra events": PLANTED[radius]}
        row["scan.test, right radius"] = np.nan if np.isnan(peer).any() else 100 * np.mean(peer <= 0.05)
        row["hotspots()"] = 100 * np.mean([len(fit.hotspots(simulations=199)) > 0 for fit in fits])
        rows.append(row)
    table(f"Power in %, with {EVENTS} events in a square kilometre", rows)


def _timed(folder):
    vertices, edges, events = (
        pd.read_csv(next(folder.glob(f"{name}.csv*"))) for name in ("vertices", "edges", "events")
    )
    streets = ow.Network.from_edges(vertices[["x", "y"]], edges[["source", "target"]])
    ow.estimate(ow.Network(town()), ow.Network(town()).uniform(9), ow.Heat(100)).hotspots(
        0.9
    )  # loads the compiled code
    density = ow.estimate(streets, streets.locate(events.edge, events.fraction), ow.Heat(100))
    start = time.process_time()
    found = density.hotspots()
    return {"events": len(events), "hotspots": len(found), "CPU seconds": time.process_time() - start}


def speed(data, seed):
    rows = []
    for name in ("montreal", "wacrashes"):
        row, megabytes = isolated(_timed, Path(data, "networks", name))
        rows.append({"network": name, **row, "peak MB": megabytes})
    table("Hotspots with 999 simulations", rows)


if __name__ == "__main__":
    main(__doc__, [alarms, power, speed])
