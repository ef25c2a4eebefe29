"""Procedural spaces and densities, for the demo and the manual."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.density import Density
from orbweb.spaces.network.space import Network


def orb_web(radials: int = 19, turns: int = 13, seed: int = 0) -> Network:
    """A spider's web about 30 units across: radial threads, a frame, and a spiral that sags between them."""
    rng = np.random.default_rng(seed)
    angle = 2 * np.pi * (np.arange(radials) + rng.uniform(-0.2, 0.2, radials)) / radials
    reach = 14 * (1 - 0.12 * np.sin(angle) + 0.05 * np.cos(3 * angle) + rng.uniform(-0.02, 0.02, radials))
    tips = reach[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    count = radials * turns
    knots = np.tile(tips, (turns, 1)) * (np.linspace(0.13, 0.92, count) + rng.normal(0, 0.004, count))[:, None]
    threads = [np.vstack([(0, 0), knots[i::radials], tips[i]]) for i in range(radials)]
    along = np.linspace(0, 1, 5)[:, None]
    sag = 1 - 0.08 * along * (1 - along)
    threads += [(a * (1 - along) + b * along) * sag for a, b in zip(knots[:-1], knots[1:], strict=True)]
    return Network([*threads, np.vstack([tips, tips[:1]])])


def insects(web: Network) -> Density:
    """Where insects strike `orb_web()`: in a broad swarm, along a flight path, and at one glinting spot."""

    def rate(points: Any) -> Array:
        x, y = np.asarray(points).T
        swarm = np.exp(-((x + 5) ** 2 + (y + 5) ** 2) / 18)
        path = np.exp(-((x - 7 + 0.25 * y) ** 2) / 3 - (y + 2) ** 2 / 60)
        return 0.03 + swarm + 0.8 * path + 2.2 * np.exp(-((x + 3) ** 2 + (y - 7) ** 2) / 2.5)

    return Density.from_function(web, rate, scale=0.4)


def town(blocks: int = 12, seed: int = 0) -> Any:
    """Streets on a bent grid with some blocks missing: a GeoDataFrame in metres, with a `name` column."""
    import geopandas
    import shapely

    rng = np.random.default_rng(seed)
    i, j = np.meshgrid(np.arange(blocks + 1.0), np.arange(blocks + 1.0), indexing="ij")
    corners = 100 * np.stack([i + 0.6 * np.sin(j / 3), j + 0.5 * np.sin(i / 2.5)], axis=-1)
    corners += rng.normal((500_000, 5_000_000), 6, corners.shape)
    ends = np.concatenate(
        [np.stack([c[:, :-1], c[:, 1:]], axis=2).reshape(-1, 2, 2) for c in (corners, corners.swapaxes(0, 1))]
    )
    names = np.array([f"{kind} {n + 1}" for kind in ("Avenue", "Street") for n in range(blocks + 1)]).repeat(blocks)
    kept = rng.random(len(ends)) > 0.1
    return geopandas.GeoDataFrame({"name": names[kept]}, geometry=shapely.linestrings(ends[kept]), crs=32632)
