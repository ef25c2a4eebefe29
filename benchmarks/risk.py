"""Exposure and covariates on real data, by how well they predict held-out events (fold = row mod 5)."""

import time
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from harness import main, table
from scipy.spatial import KDTree

import orbweb as ow

FOLDS = 5
NEAR = 25  # metres


def held_out(space, events, score, **options):
    """The mean score of the held-out events, and the CPU seconds of one fit."""
    fold, scores, spent = np.arange(len(events)) % FOLDS, [], 0.0
    for k in range(FOLDS):
        start = time.process_time()
        density = ow.estimate(space, events[fold != k], **options)
        spent += time.process_time() - start
        scores.append(score(density, events[fold == k]))
    return {"score": f"{np.concatenate(scores).mean():.3f}", "CPU s": spent / FOLDS}


def log_mass_nearby(density, events):
    pieces = density.to_frame(2)
    mass = (pieces["density"] * pieces["size"]).to_numpy()
    near = KDTree(pieces.centroid.get_coordinates()).query_ball_point(events.xy, NEAR)
    return np.log([mass[rows].sum() for rows in near])


def montreal(data, seed):
    folder = Path(data) / "networks/montreal/original"
    streets = ow.Network.from_file(folder / "streets.gpkg")
    crashes = streets.snap(geopandas.read_file(folder / "accidents.gpkg"))
    rows = [
        {"covariates": ", ".join(names or ["none"]), **held_out(streets, crashes, log_mass_nearby, covariates=names)}
        for names in (None, ["ClsRte"], ["ClsRte", "junction"])
    ]
    table(f"Montreal: mean log of the mass within {NEAR} m of a held-out crash", rows)


def czech(data, seed):
    vertices, edges, events = (
        pd.read_csv(Path(data) / f"networks/czech_crashes/{name}.csv") for name in ("vertices", "edges", "events")
    )
    roads = ow.Network.from_edges(vertices[["x", "y"]], edges[["source", "target"]])
    events = events[edges.traffic[events.edge].to_numpy() > 0]
    crashes = roads.locate(events.edge, events.fraction)
    rows = [
        {"exposure": name, **held_out(roads, crashes, ow.Density.logpdf, exposure=exposure)}
        for name, exposure in (("none", None), ("traffic", edges.traffic))
    ]
    table("Czech crashes on roads with traffic: mean held-out log density", rows)


def auger_exposure(directions):
    """Sommers's (2001) exposure of an array at 35.2° S that sees down to 80° from the zenith."""
    latitude, declination = np.radians(-35.2), np.arcsin(np.clip(directions[:, 2], -1, 1))
    across, along = np.cos(latitude) * np.cos(declination), np.sin(latitude) * np.sin(declination)
    hour = np.arccos(np.clip((np.cos(np.radians(80)) - along) / across, -1, 1))
    return np.maximum(across * np.sin(hour) + hour * along, 0)


def auger(data, seed):
    rays = pd.read_csv(Path(data) / "manifolds/auger.csv")
    directions = ow.lonlat(lon=rays.ra_deg, lat=rays.dec_deg)
    rows = [
        {"exposure": name, **held_out(ow.Sphere(), directions, ow.Density.logpdf, exposure=exposure)}
        for name, exposure in (("none", None), ("by declination", auger_exposure))
    ]
    table("Cosmic rays: mean held-out log density", rows)


if __name__ == "__main__":
    main(__doc__, [montreal, czech, auger])
