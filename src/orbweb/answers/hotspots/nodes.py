"""Hotspots on a graph or a point cloud: the nodes within some distance of one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csgraph

from orbweb.answers.hotspots.paths import OVERLAP, Walker
from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.windows import Windows, ladder
from orbweb.arrays import Array
from orbweb.data.naming import Naming
from orbweb.spaces.discrete.base import Discrete

if TYPE_CHECKING:
    from pandas import DataFrame

LARGEST = 1 / 3  # share of the baseline in one window


@dataclass(kw_only=True)
class Nodes(Place):
    def holds(self, points: Array) -> Array:
        return np.isin(points[:, 0], self.probes[:, 0])


class NodeBalls(Neighbourhoods):
    def __init__(self, space: Discrete, points: Array, slots: Array, radius: float) -> None:
        self.space = space
        order = csgraph.reverse_cuthill_mckee(space.edge_lengths, symmetric_mode=True)
        held = np.bincount(points[:, 0], slots, space.size)
        nodes = order[held[order] > 0].astype(np.int64)
        self.points = nodes[:, None]
        self.slots = held[nodes]
        self._walker = Walker(space.edge_lengths, nodes, self.slots)
        self.site = self._walker.site[points[:, 0]]
        self.windows = ladder(self.slots, LARGEST, OVERLAP, lambda size: self._walker.windows(size, radius))

    def places(self, windows: Windows, held: Array) -> list[Place]:
        mass = self.space.grid.weights
        free = np.ones(len(mass), bool)
        kept = np.isin(np.arange(len(mass)), self.points[held])
        places: list[Place] = []
        for centre, reach in zip(windows.anchor, windows.reach, strict=True):
            nodes, distance = self._walker.ball(self.points[centre, 0], reach)
            nodes = nodes[(distance <= distance[kept[nodes]].max()) & free[nodes]]
            free[nodes] = False
            size = float(mass[nodes].sum())
            columns: dict[str, object] = {"members": self.space.export(nodes[:, None]).tolist()}
            places.append(Nodes(size=size, probes=nodes[:, None], shares=mass[nodes] / size, columns=columns))
        return places

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        import pandas as pd

        members = pd.Series([place.columns["members"] for place in places], dtype=object)
        return pd.DataFrame({self.space.frame().index.name: self.space.export(peaks), "members": members})
