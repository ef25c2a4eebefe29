"""Points as sites, whether a space measures them or names them."""

from orbweb.arrays import Array
from orbweb.core.coordinates import Coordinates
from orbweb.core.fields import Summary
from orbweb.core.space import Space


class Nodes(Coordinates):
    """Each node is its own bin."""

    def bin(self, points: Array, size: float) -> Array:
        return points

    def summarise(self, summary: Summary, finest: float) -> Summary:
        return summary.merged()


def sites_of(space: Space) -> Coordinates:
    return space.coordinates or Nodes()
