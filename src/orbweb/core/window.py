"""The part of a space that an estimate works on."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.errors import plural


class Window[S]:
    """All of a bounded space. An unbounded one has a subclass, which keeps a box around the data."""

    linear = False  # whether the space is all of R^d, which any linear map keeps

    def __init__(self, space: S) -> None:
        self.space = space

    def around(self, f: Callable[[Array], Array], bounds: ArrayLike | None) -> S:
        """The space, with its window around the mass of a function, which may be said to lie within `bounds`."""
        if bounds is not None:
            raise ValueError(f"{self.space!r} is bounded, so it takes no window")
        return self.space

    def widened(self, reach: float) -> S:
        """The space, with room in its window for kernels of that reach."""
        return self.space

    def roomy(self, reach: float) -> S:
        """Like `widened`, but room that it was given before counts toward the reach."""
        return self.space

    def support(self, field: Field) -> tuple[Array, Array] | None:
        """The corners of the window, if the space's quadrature sees nothing of the field beyond it."""
        return None

    def lengths(self, scale: float) -> float | Array:
        """A bandwidth as users see it: one length for each axis where they are scaled."""
        return float(scale)

    def spelled(self, scale: float, unit: str) -> str:
        """The same, for a summary."""
        return f"{', '.join(f'{length:.4g}' for length in np.atleast_1d(self.lengths(scale)))} {plural(unit)}"
