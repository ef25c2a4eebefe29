"""What spheres and rotations share."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, Random, blocks
from orbweb.core.fields import Field, Summary
from orbweb.errors import numbers, reject
from orbweb.filters import Filter
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.round.coordinates import RoundCoordinates
from orbweb.spaces.round.grids import RoundGrids
from orbweb.spaces.round.smoothing import RoundSmoothed

if TYPE_CHECKING:
    from pandas import DataFrame

SLACK = 0.01  # by which a vector's length may miss 1, as it does when its parts were rounded to two digits
NEAR_ANTIPODE = 1.9  # a chord longer than this measures the angle poorly
PROBES = 4000  # from which the diameter of a quotient is measured


class Round(Manifold):
    """A sphere of some radius, divided by a finite group of isometries. Points are unit vectors."""

    unit = "radian"
    chart: RoundChart

    def __init__(self, chart: RoundChart) -> None:
        self.chart = chart
        self.dim = chart.dim
        self.volume = chart.volume

    @property
    def measure(self) -> str:
        return "steradian" if self.dim == 2 else "unit volume"

    def _unit_vectors(self, points: ArrayLike, advice: str) -> Array:
        try:
            vectors = numbers(points, "points", self.dim + 1)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise ValueError(f"{error}. {advice}") from None
        ones = np.ones(self.dim + 1)
        if all(np.abs(np.square(vectors[rows]) @ ones - 1).max() <= 1e-14 for rows in blocks(len(vectors), 2**14)):
            return vectors
        length = np.sqrt(np.square(vectors) @ ones)
        reject(np.abs(length - 1) > SLACK, "points must have length 1", np.round(length, 4), advice)
        return vectors / length[:, None]

    def export(self, points: Array) -> Any:
        return points

    @cached_property
    def coordinates(self) -> RoundCoordinates:
        return RoundCoordinates(self.chart)

    def between(self, a: Array, b: Array) -> Array:
        from scipy.spatial.distance import cdist

        group = self.chart.full_group
        nearest = np.full((len(a), len(b)), np.inf)
        for matrix in group:
            np.minimum(nearest, cdist(a @ matrix, b), out=nearest)
        angle = 2 * np.arcsin(np.minimum(nearest / 2, 1))
        far = nearest > NEAR_ANTIPODE
        if len(group) == 1 and far.any():
            angle[far] = np.pi - 2 * np.arcsin(cdist(-a, b)[far] / 2)
        return self.chart.radius * angle

    @cached_property
    def diameter(self) -> float:
        order = len(self.chart.full_group)
        if order <= 2:
            return self.chart.radius * np.pi / order
        points = self.draw_reference(PROBES, np.random.default_rng(0))
        return float(self.between(points[:1], points).max())

    def draw_reference(self, n: int, rng: Random) -> Array:
        points = rng.standard_normal((n, self.dim + 1))
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        return RoundSmoothed(self, self.chart, summary, g, rough)

    @cached_property
    def grids(self) -> RoundGrids:
        return RoundGrids(self.chart, repr(self), self.scales()[1])

    def _label(self, low: Array, high: Array) -> "DataFrame":
        import pandas as pd

        centres = self.chart.to_points((low + high) / 2)
        return pd.DataFrame(centres, columns=[f"x{axis}" for axis in range(self.dim + 1)])
