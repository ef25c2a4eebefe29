"""What a space that is a product tells about its two factors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from orbweb.arrays import Array, Random


class Drawable(Protocol):
    """What `Factors` needs of a space."""

    def draw_reference(self, n: int, rng: Random) -> Array: ...


@dataclass(frozen=True, eq=False)
class Factors[S: Drawable]:
    """Two spaces. A point of their product is a point of each, side by side.

    Attributes:
        stretch: The length on each factor that counts as 1 on the product.
    """

    spaces: tuple[S, S]
    stretch: tuple[float, float] = (1.0, 1.0)

    @cached_property
    def _forms(self) -> list[Array]:
        return [space.draw_reference(1, np.random.default_rng(0)) for space in self.spaces]

    def split(self, points: Array) -> tuple[Array, Array]:
        """The points of each factor, in its own internal form."""
        first, second = self._forms
        width = first.shape[1]
        return np.ascontiguousarray(points[:, :width], first.dtype), np.ascontiguousarray(
            points[:, width:], second.dtype
        )

    def join(self, own: Array, other: Array, axis: int = 0) -> Array:
        """The inverse of `split`. `own` are the points of the factor `axis`."""
        return np.hstack([other, own] if axis else [own, other], dtype=float)

    def pairs(self, own: Array, other: Array, axis: int = 0) -> Array:
        """Each of `own` with each of `other`, which run fastest."""
        return self.join(np.repeat(own, len(other), axis=0), np.tile(other, (len(own), 1)), axis)
