"""Spaces that can be tiled by boxes of any size, which is how they shrink large data."""

from abc import abstractmethod
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.space import Space


class Continuum(Space):
    @abstractmethod
    def _boxes(self, points: Array, size: float) -> tuple[Array, Array, Any]:
        """Each point's box, its place in the unit cube, and the map from those two back to points.

        No box may cross a wall or a junction, so that every kernel is smooth within it.
        """

    def bin(self, points: Array, size: float) -> Array:
        box, local, back = self._boxes(points, size)
        return back(box, np.full_like(local, 0.5))

    def summarise(self, summary: Summary, finest: float) -> Summary:
        from orbweb.calculus.condense import WIDTH, condense

        if self.dim > 3:
            return summary.merged()
        box, local, back = self._boxes(summary.points, WIDTH * finest)
        kept, box, local, weights = condense(box, local, summary.weights[:, 0])
        return summary[kept] + Summary(back(box, local), weights)
