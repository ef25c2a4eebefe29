"""The windows that a comparison's tests try. On a product they are balls that reach into both factors."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.hotspots import neighbourhoods
from orbweb.answers.hotspots.balls import PROBES, Ball, Balls
from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.arrays import Array
from orbweb.core.factors import Factors
from orbweb.core.space import Space
from orbweb.data.naming import Naming

if TYPE_CHECKING:
    from pandas import DataFrame

LANDMARKS = 8  # nodes whose distances stand for the coordinates of a graph
DRAWS = 20_000  # from each factor, of which those near a ball measure it
SIDES = "first", "second"


def windows_over(space: Space, points: Array, slots: Array, radius: float | None) -> Neighbourhoods:
    if space.factors is None:
        return neighbourhoods(space, points, slots, radius)
    if radius is not None:
        raise ValueError("a product's two factors have different units, so a comparison on one takes no radius")
    return PairBalls(space, space.factors, points, slots)


class PairBalls(Balls):
    """Each factor's lengths are scaled as they were for the fit."""

    def __init__(self, space: Space, factors: Factors[Space], points: Array, slots: Array) -> None:
        self.factors = factors
        super().__init__(space, points, slots, np.inf)

    def _embedded(self, side: int, points: Array) -> Array:
        space = self.factors.spaces[side]
        if space.coordinates is not None:
            return space.coordinates.embed(points) / self.factors.stretch[side]
        distances = space.between(space.draw_reference(LANDMARKS, np.random.default_rng(0)), points).T
        return np.minimum(distances, 2 * space.diameter) / (np.sqrt(LANDMARKS) * self.factors.stretch[side])

    def embed(self, points: Array) -> Array:
        return np.hstack([self._embedded(side, own) for side, own in enumerate(self.factors.split(points))])

    def cover(self, centre: Array, reach: float) -> tuple[Array, Array]:
        rng = np.random.default_rng(0)
        sides = []
        volumes = np.full(PROBES, 1 / PROBES)
        for side, middle in enumerate(self.factors.split(centre[None])):
            space = self.factors.spaces[side]
            drawn = np.vstack([middle, space.draw_reference(DRAWS, rng)])
            xy = self._embedded(side, drawn)
            near = drawn[np.linalg.norm(xy - xy[0], axis=1) <= reach]
            sides.append(np.vstack([middle, rng.choice(near, PROBES - 1)]))
            volumes *= len(near) / (DRAWS * space.reference(sides[-1]))
        return np.hstack(sides), volumes

    def coordinates(self, points: Array) -> "DataFrame":
        import pandas as pd

        columns: dict[str, Array] = {}
        for name, space, own in zip(SIDES, self.factors.spaces, self.factors.split(points), strict=True):
            given = np.asarray(space.export(own))
            columns |= {name: given} if given.ndim == 1 else {f"{name}_{axis}": x for axis, x in enumerate(given.T)}
        return pd.DataFrame(columns)

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        balls = [place for place in places if isinstance(place, Ball)]
        centres = self.coordinates(np.reshape([ball.centre for ball in balls], peaks.shape)).add_prefix("centre_")
        reach = np.array([ball.own.reach for ball in balls])
        radii = {f"radius_{name}": reach * length for name, length in zip(SIDES, self.factors.stretch, strict=True)}
        return self.coordinates(peaks).join(centres).assign(**radii)
