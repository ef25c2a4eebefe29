"""The coordinates of a mesh or a region."""

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.coordinates import Coordinates
from orbweb.core.fields import Summary
from orbweb.spaces.surface.levels import Levels


class SurfaceCoordinates(Coordinates):
    def __init__(self, levels: Levels) -> None:
        self.levels = levels

    def summarise(self, summary: Summary, finest: float) -> Summary:
        grid = self.levels.smoothing(finest, rough=False)
        masses = grid.spread(summary.points, summary.weights) * grid.weights[:, None]
        return Summary(grid.points, masses)[masses.any(axis=1)]

    def bin(self, points: Array, size: float) -> Array:
        """The cells are the coarsest triangles, each cut into smaller ones of its own shape."""
        base = self.levels[0]
        face, weights, _ = base.nearest.query(points)
        cuts = np.ceil(base.sides[face] / size)[:, None]
        corner = np.floor(weights * cuts * (1 - 1e-12))
        return base.place(face, (corner + (cuts - corner.sum(axis=1, keepdims=True)) / 3) / cuts)

    def embed(self, points: Array) -> Array:
        return points

    def scatter(self, points: Array, sigma: Array, rng: Random) -> Array:
        """A step that leaves the surface is mirrored in it, so that none pile up on its edge."""
        moved = points + sigma[:, None] * rng.standard_normal(points.shape)
        return self._nearest(2 * self._nearest(moved) - moved)

    def _nearest(self, points: Array) -> Array:
        base = self.levels[0]
        return base.place(*base.nearest.query(points)[:2])
