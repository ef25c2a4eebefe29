"""The balls of each kind of space that has no map: how to measure one, and how to say where it is."""

from functools import cache
from typing import TYPE_CHECKING, cast

import numpy as np

from orbweb.answers.hotspots.balls import PROBES, Ball, Balls
from orbweb.answers.hotspots.places import Place
from orbweb.arrays import Array, extent, outside
from orbweb.columns import with_columns
from orbweb.data.naming import Naming
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.surface.base import Surface

if TYPE_CHECKING:
    from pandas import DataFrame

BEYOND = 0.05  # of its width, by which a box around a ball's probes is widened to hold all of the ball
IN_BOX = 8 * PROBES  # since a ball fills little of its box in several dimensions
ROOM = 1 + 1e-9  # keeps a probe at the rim inside its ball


@cache
def unit_ball(dim: int) -> tuple[Array, float]:
    """Points that fill the unit ball evenly, and the volume that each stands for."""
    from scipy.special import gammaln

    heading = np.random.default_rng(0).standard_normal((PROBES // 2, dim))
    length = ((np.arange(len(heading)) + 0.5) / len(heading)) ** (1 / dim)
    half = heading * (length / np.linalg.norm(heading, axis=1))[:, None]
    return np.vstack([half, -half]), float(np.exp(dim / 2 * np.log(np.pi) - gammaln(dim / 2 + 1))) / PROBES


def quartered(corners: Array) -> Array:
    """Four triangles for each, cut at the midpoints of its sides."""
    corners = np.hstack([corners, (corners + np.roll(corners, -1, axis=1)) / 2])
    return corners[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3, corners.shape[2])


def _chord(arc: float, radius: float) -> float:
    return float(2 * radius * np.sin(arc / radius / 2)) if arc < np.pi * radius else np.inf


def _arc(chord: Array | float, radius: float) -> Array:
    return 2 * radius * np.arcsin(np.minimum(chord / radius / 2, 1))


class FlatBalls(Balls):
    """The axes are scaled as they were for the fit, unless a radius says that the space's own distance counts."""

    space: Flat

    def __init__(self, space: Flat, points: Array, slots: Array, radius: float) -> None:
        chart = space.chart
        if radius < np.inf or np.allclose(chart.stretch, 1):
            space = space._with(chart=chart._with(stretch=np.ones(space.dim)))
        shortest = float(((chart.high - chart.low) / space.chart.stretch).min())
        self._bend = shortest / (2 * np.pi) if chart.periodic else 0  # a periodic axis is embedded as a circle
        super().__init__(space, points, slots, radius)

    def chord(self, distance: float) -> float:
        return _chord(distance, self._bend) if self._bend else distance

    def radii(self, reach: Array) -> Array:
        stretch = self.space.chart.stretch
        length = _arc(reach, self._bend) if self._bend else reach
        return length[:, None] * (1 if (stretch == 1).all() else stretch)

    def cover(self, centre: Array, reach: float) -> tuple[Array, Array]:
        chart = self.space.chart
        steps, volume = unit_ball(chart.dim)
        radii = np.broadcast_to(self.radii(np.array([reach]))[0], chart.dim)
        if self._bend:  # a long axis bends less than the shortest
            radii = np.maximum(radii, reach * chart.stretch)
            half = (chart.high - chart.low) / 2
            points = chart.folded(centre + (steps * radii)[~outside(steps * radii, -half, half)])
        else:
            points = centre + steps * radii
            points = points[~outside(points, chart.low, chart.high)]
        points = np.vstack([centre, points])
        return points, np.append(volume / PROBES, np.full(len(points) - 1, volume)) * radii.prod()

    def coordinates(self, points: Array) -> "DataFrame":
        axes = self.space.chart.to_axes(points)
        return self.space._label(axes, axes).drop(columns=["start", "end"], errors="ignore")

    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        """On one axis, a ball is an interval with a `start` and an `end`."""
        table = super().frame(places, peaks, naming)
        chart = self.space.chart
        if chart.dim > 1:
            return table
        centres = np.reshape([ball.centre for ball in cast(list[Ball], places)], (-1, 1))
        ends = {"start": centres - table[["radius"]].to_numpy(), "end": centres + table[["radius"]].to_numpy()}
        within = {name: chart.to_axes(x).clip(chart.low, chart.high) for name, x in ends.items()}
        return with_columns(table, {name: self.space.export(x) for name, x in within.items()})


class RoundBalls(Balls):
    space: Manifold

    def __init__(self, space: Manifold, points: Array, slots: Array, radius: float, chart: RoundChart) -> None:
        self.chart = chart
        super().__init__(space, points, slots, radius)

    def images(self, xy: Array) -> Array:
        return np.ascontiguousarray(np.einsum("ni,gij->ngj", xy, self.chart.full_group))

    def chord(self, distance: float) -> float:
        """No ball is more than a hemisphere."""
        radius = self.chart.radius
        return _chord(min(distance, 0.99 * np.pi / 2 * radius), radius)

    def radii(self, reach: Array) -> Array:
        return _arc(reach, self.chart.radius)[:, None]

    def cover(self, centre: Array, reach: float) -> tuple[Array, Array]:
        """A ball in the tangent space, laid on the sphere. Where its copies overlap, they share the volume."""
        from scipy.linalg import null_space

        chart = self.chart
        steps, volume = unit_ball(chart.dim)
        arc = float(_arc(reach, chart.radius))
        steps = steps @ null_space(centre[None]).T * arc / chart.radius
        angle = np.linalg.norm(steps, axis=1, keepdims=True)
        points = np.cos(angle) * centre + np.sinc(angle / np.pi) * steps
        gaps = np.linalg.norm(points[:, None] - centre @ chart.full_group, axis=2)
        copies = np.maximum((gaps * chart.radius <= reach * ROOM).sum(axis=1), 1)
        return points, volume * arc**chart.dim * np.sinc(angle[:, 0] / np.pi) ** (chart.dim - 1) / copies

    def coordinates(self, points: Array) -> "DataFrame":
        chart = self.chart
        axes = chart.to_axes(chart.canonical(points))
        return self.space._label(axes, axes)


class WalledBalls(RoundBalls):
    """On a piece of a sphere, whose measure is not the sphere's own."""

    def cover(self, centre: Array, reach: float) -> tuple[Array, Array]:
        """Points that fill the box around the ball, in the chart."""
        chart = self.chart
        low, high = extent(chart.to_axes(super().cover(centre, reach)[0]))
        low, high = np.clip([low - BEYOND * (high - low), high + BEYOND * (high - low)], *chart.box())
        shares = np.random.default_rng(0).permuted(np.tile((np.arange(IN_BOX) + 0.5) / IN_BOX, (chart.dim, 1)), axis=1)
        axes = low + (high - low) * shares.T
        points = chart.to_points(axes)
        volumes = np.prod([chart.jacobian(axis, x) for axis, x in enumerate(axes.T)], axis=0) * np.prod(high - low)
        if self.space.weight is not None:
            volumes /= self.space.weight(points)
        return np.vstack([centre, points]), np.append(volumes.mean() / IN_BOX, volumes) / IN_BOX


class SurfaceBalls(Balls):
    space: Surface

    def cover(self, centre: Array, reach: float) -> tuple[Array, Array]:
        """The triangles that it meets, cut in four until they are many."""
        base = self.space.grids[0]
        corners = base.points[base.faces]
        areas = base.areas
        while True:
            middle = corners.mean(axis=1)
            spread = np.linalg.norm(corners - middle[:, None], axis=2).max(axis=1)
            gap = np.linalg.norm(middle - centre, axis=1)
            near = gap <= reach + spread
            if (gap <= reach).sum() >= PROBES or near.sum() > PROBES**1.5:
                return np.vstack([centre, middle[near]]), np.append(areas[near].min() / PROBES, areas[near])
            corners = quartered(corners[near])
            areas = np.repeat(areas[near] / 4, 4)

    def coordinates(self, points: Array) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(points, columns=["x", "y", "z"])
