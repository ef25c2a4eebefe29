"""Known densities to estimate: random members of five families, and two published collections."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

import orbweb as ow

FAMILIES = ["smooth", "many modes", "spike on a plain", "ring", "step"]
TORUS_UNIT = np.sqrt(np.pi)  # a torus of period 2π then has the unit sphere's area
EARTH_KM = 6371.0


def each_family(make, seed):
    """Four densities of each family, with its name."""
    return [(family, make(family, seed + i)) for family in FAMILIES for i in range(4)]


def shape_of(family, rng, bump, reach):
    """A random function of points. `bump(width)` and `reach()` place a peak and a distance from a new centre."""
    if family == "smooth":
        parts = [(rng.uniform(0.5, 1), bump(rng.uniform(0.25, 0.6))) for _ in range(rng.integers(2, 4))]
    elif family == "many modes":
        parts = [(rng.uniform(0.5, 1), bump(rng.uniform(0.07, 0.2))) for _ in range(rng.integers(8, 16))]
    elif family == "spike on a plain":
        parts = [(rng.uniform(0.1, 0.3), bump(rng.uniform(0.03, 0.06))), (1, bump(rng.uniform(0.8, 1.5)))]
    else:
        distance, radius, width = reach(), rng.uniform(0.6, 1.1), rng.uniform(0.08, 0.15)
        if family == "ring":
            return lambda x: np.exp(-0.5 * ((distance(x) - radius) / width) ** 2) + 0.01
        height = rng.uniform(3, 6)
        return lambda x: 1 + height * (distance(x) < radius)
    return lambda x: sum(weight * part(x) for weight, part in parts)


def on_sphere(family, seed):
    rng, space = np.random.default_rng([seed, FAMILIES.index(family)]), ow.Sphere()
    centre = lambda: space.uniform(1, rng.integers(2**31))[0]

    def bump(width):
        """A von Mises-Fisher density, stretched along a random axis."""
        top, side, stretch = centre(), centre(), rng.uniform(0, 0.6)
        side = np.cross(top, side) / np.linalg.norm(np.cross(top, side))
        return lambda x: np.exp((x @ top - 1 - stretch * (x @ side) ** 2) / width**2) / min(width, 0.7) ** 2

    def reach():
        top = centre()
        return lambda x: np.arccos(np.clip(x @ top, -1, 1))

    return ow.Density.from_function(space, shape_of(family, rng, bump, reach))


def by_distance(space, distance, unit, scale, family, seed):
    """The same families, as functions of `distance(centre, points)` in a unit of length."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])

    def reach():
        centre = space.uniform(1, rng.integers(2**31))
        return lambda x: distance(centre, x) / unit

    def bump(width):
        away = reach()
        return lambda x: np.exp(-0.5 * (away(x) / width) ** 2) / width**2

    return ow.Density.from_function(space, shape_of(family, rng, bump, reach), scale=scale)


def on_torus(family, seed):
    space = ow.Torus([2 * np.pi] * 2)
    return by_distance(space, lambda a, x: space.distance(a, x)[0], TORUS_UNIT, 0.025 * TORUS_UNIT, family, seed)


class Town:
    """A centre and some suburbs, in kilometres on the plane that touches the globe at a random place."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.axes = stats.special_ortho_group.rvs(3, random_state=self.rng)
        self.centres = self.rng.normal(0, 3, (6, 2))
        self.widths = np.append(3, self.rng.uniform(0.4, 1.5, 5))
        self.shares = self.rng.dirichlet([8, 3, 3, 3, 3, 3])
        self.probes = np.mgrid[-15:15:0.1, -15:15:0.1].reshape(2, -1).T

    def sample(self, n):
        part = self.rng.choice(len(self.shares), n, p=self.shares)
        return self.centres[part] + self.widths[part, None] * self.rng.normal(size=(n, 2))

    def on_globe(self, xy):
        points = np.column_stack([xy, np.full(len(xy), EARTH_KM)]) @ self.axes
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def error(self, values):
        """The mean squared error of densities at the `probes`."""
        parts = stats.norm.pdf(self.probes[:, None], self.centres, self.widths[:, None]).prod(axis=2)
        return np.mean((values - parts @ self.shares) ** 2)


def on_network(space, family, seed, along=False):
    """By distance in the plane, or `along` the lines."""
    distance = (lambda a, x: space.distance(a, x)[0]) if along else lambda a, x: np.linalg.norm(x.xy - a.xy, axis=1)
    return by_distance(space, distance, space.diameter / 6, space.diameter / 400, family, seed)


def _circular(part, t):
    mu, family = part.get("mu", 0), part["family"]
    if family == "von_mises":
        return np.exp(part["kappa"] * np.cos(t - mu)) / (2 * np.pi * special.i0(part["kappa"]))
    if family == "cardioid":
        return (1 + 2 * part["rho"] * np.cos(t - mu)) / (2 * np.pi)
    if family == "wrapped_cauchy":
        return stats.wrapcauchy.pdf((t - mu) % (2 * np.pi), part["rho"])
    turns = t[:, None] + 2 * np.pi * np.arange(-4, 5)
    if family == "wrapped_normal":
        return stats.norm.pdf(turns, mu, np.sqrt(-2 * np.log(part["rho"]))).sum(axis=1)
    if family == "wrapped_skew_normal":
        return stats.skewnorm.pdf(turns, part["lambda"], part["xi"], part["eta"]).sum(axis=1)
    return np.full(len(t), 1 / (2 * np.pi))


def on_circle(folder):
    """The models of Oliveira, Crujeiras and Rodríguez-Casal, less the uniform one."""
    models = json.loads((Path(folder) / "manifolds/oliveira2012_models.json").read_text())["models"][1:]
    mix = lambda parts: lambda t: sum(part["weight"] * _circular(part, t) for part in parts)
    return {m["name"]: ow.Density.from_function(ow.Circle(), mix(m["components"])) for m in models}


def on_line(folder):
    """The normal mixtures of Marron and Wand."""
    models = json.loads((Path(folder) / "manifolds/marron_wand_models.json").read_text())["models"]
    mix = lambda m: lambda x: stats.norm.pdf(x[:, None], m["means"], m["sds"]) @ m["weights"]
    return {m["name"]: ow.Density.from_function(ow.Euclidean(1), mix(m), window=[(-5, 5)]) for m in models}


def on_earth(folder, name):
    """Events, the same moved at random within the cells of their last decimal places, and the number of each site."""
    frame = pd.read_csv(Path(folder) / f"manifolds/{name}.csv")
    degrees = frame[["lon_deg", "lat_deg"]].to_numpy()
    step = np.full(len(degrees), 1e-6)
    for digits in range(5, -1, -1):
        step[np.isclose(degrees, degrees.round(digits), rtol=0, atol=1e-7).all(axis=1)] = 10.0**-digits
    moved = degrees + step[:, None] * np.random.default_rng(0).uniform(-0.5, 0.5, degrees.shape)
    points = [ow.lonlat(lon=x[:, 0], lat=x[:, 1].clip(-90, 90)) for x in (degrees, moved)]
    return *points, frame.groupby(["lat_deg", "lon_deg"]).ngroup().to_numpy()


def network_tables(folder, name):
    """A network's vertices, edges and events."""
    read = lambda part: pd.read_csv(next((Path(folder) / "networks" / name).glob(f"{part}.csv*")))
    return read("vertices")[["x", "y"]].to_numpy(), read("edges").to_numpy()[:, :2], read("events")


def real_network(folder, name):
    xy, edges, events = network_tables(folder, name)
    space = ow.Network.from_edges(xy, edges)
    return space, space.locate(events.edge, events.fraction)
