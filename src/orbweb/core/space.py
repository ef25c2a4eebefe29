"""The interface between spaces and everything that works on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.cells import Cells
from orbweb.core.coordinates import Coordinates
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Summary
from orbweb.core.grid import Grids
from orbweb.core.records import Entries, Record, alike
from orbweb.core.window import Window
from orbweb.errors import OutOfReach, positive, whole
from orbweb.filters import Filter
from orbweb.frozen import Frozen

MOST_DISTANCES = 1e9  # 8 GB of them
MOST_DRAWS = 10**8  # a few gigabytes of points
MOST_IN_FLOATS = 40  # dimensions; above, a density in everyday units may be past the range of a float
FINEST_SHARE = 1e-6  # of the diameter: 40 m on the globe, and still far above rounding error
DURATIONS = {"day": np.timedelta64(1, "D"), "hour": np.timedelta64(1, "h")}  # the units that measure time


class Space(Frozen, ABC):
    """A space with a distance, a measure and a Laplacian.

    Users call `distance` and `uniform`. The other methods take points in the internal form that `check`
    returns: an array with one row for each point.
    """

    dim: float
    volume: float
    unit = "unit"  # of length
    factors: Factors[Space] | None = None  # of a product
    # If the Laplacian has a weight: that, with mean 1. Grids and fields are then relative to it.
    weight: Callable[[Array], Array] | None = None

    def __mul__(self, other: Space) -> Space:
        """The `Product` of two spaces.

        Examples:
            >>> import orbweb as ow
            >>> (ow.Circle(24) * ow.Circle(7)).volume
            168.0
        """
        from orbweb.spaces.product.space import Product

        return Product(self, other)

    # Points

    @abstractmethod
    def check(self, points: Any) -> Array:
        """Validate a user's points and put them in the internal form."""

    @abstractmethod
    def export(self, points: Array) -> Any:
        """The inverse of `check`."""

    @property
    @abstractmethod
    def coordinates(self) -> Coordinates | None:
        """How points are measured. None if they are names of nodes, so that repeats are plain counts."""

    # Distance

    def distance(self, a: Any, b: Any) -> Array:
        """The distance from each point of `a` to each point of `b`, with shape `(len(a), len(b))`.

        Examples:
            >>> import orbweb as ow
            >>> ow.Circle(24).distance([23], [1, 12])
            array([[ 2., 11.]])
        """
        a, b = self.check(a), self.check(b)
        if len(a) * len(b) > MOST_DISTANCES:
            raise OutOfReach(f"{len(a):,} × {len(b):,} distances are too many. Ask for 10⁹ or fewer at a time")
        if not len(a) or not len(b):
            return np.zeros((len(a), len(b)))
        return self.between(a, b) if len(a) <= len(b) else self.between(b, a).T

    @abstractmethod
    def between(self, a: Array, b: Array) -> Array:
        """`distance`, in the internal form."""

    @property
    @abstractmethod
    def diameter(self) -> float:
        """About the largest distance within a connected piece, or within the data's window."""

    def lengths(self, value: Any, name: str) -> Any:
        """A user's length in the space's unit, checked. Where that measures time, it may be a timedelta."""
        if isinstance(value, timedelta | np.timedelta64):
            if self.unit not in DURATIONS:
                raise ValueError(f"{name} on {self!r} must be a number, since that is not measured in days or hours")
            value = float(np.timedelta64(value, "us") / DURATIONS[self.unit])
        if value is not None:
            positive(value, name)
        return value

    def scales(self) -> tuple[float, float]:
        """The finest and coarsest bandwidths worth trying."""
        return FINEST_SHARE * self.diameter, self.diameter / 2

    def islands(self, points: Array) -> tuple[Array, Array]:
        """The connected piece that each point lies in, and the volume of each piece."""
        return np.zeros(len(points), int), np.array([self.volume])

    # Measure

    @property
    def measure(self) -> str:
        """What a density is per."""
        return self.unit

    def uniform(self, n: int, seed: int = 0) -> Any:
        """`n` independent points from the uniform density, in the form that the space takes.

        Examples:
            >>> import orbweb as ow
            >>> ow.Sphere().uniform(5).shape
            (5, 3)
        """
        if not np.isfinite(self.volume):
            raise ValueError(f"{self!r} has infinite volume, so it has no uniform density")
        return self.export(self.draw_reference(drawable(n), np.random.default_rng(seed)))

    def reference(self, points: Array) -> Array:
        """The uniform density, or a heavy-tailed one around the data if the space is unbounded."""
        return np.full(len(points), 1 / self.volume)

    @abstractmethod
    def draw_reference(self, n: int, rng: Random) -> Array:
        """Points from the `reference` density."""

    # Fields

    @abstractmethod
    def smooth(self, summary: Summary, g: Filter, rough: bool = False) -> Field:
        """g(√L) applied to each column of point masses. `rough` accepts a coarser mesh, if there is one."""

    @abstractmethod
    def quadrature(self, field: Field) -> tuple[Array, Array]:
        """Points and weights that integrate functions of a field, kinks included."""

    @abstractmethod
    def draw(self, field: Field, n: int, rng: Random) -> Array:
        """Points drawn from the positive part of one part of a density."""

    @abstractmethod
    def cells(self, field: Field, resolution: float | None) -> Cells:
        """Cells of about that width, or of one that suits the field."""

    @property
    @abstractmethod
    def grids(self) -> Grids:
        """The ways in which it can be discretised."""

    # The part that holds the data

    def same_as(self, other: Space) -> bool:
        """Whether it has the same points and measure, though it may have been built apart."""
        return self is other or type(self) is type(other) and alike(self.record(), other.record())

    def taking(self, points: Any) -> Self:
        """The space, with whatever it left open, such as a CRS, settled by a user's points."""
        return self

    def domain_for(self, summary: Summary, stretch: Array | bool, reach: float = 0) -> Self:
        """The space to work on for these data: if it is unbounded, with a window around them and their kernels' reach.

        `stretch` asks a flat space to scale its axes: to the data if True, or in the given proportions.
        """
        if not isinstance(stretch, bool):
            raise ValueError(f"{self!r} has no axes to scale, so the bandwidth must be one number")
        return self

    @property
    def window(self) -> Window[Self]:
        return Window(self)

    # Telling and saving

    def notes(self) -> list[str]:
        """What a summary should say about the space."""
        return []

    def record(self) -> Entries:
        """The data that define the space, under names that never change."""
        raise ValueError(f"a model on {self!r} cannot be saved, since the format has no record for that space")

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The inverse of `record`."""
        raise ValueError(f"the format has no record for {cls.__name__}")

    def restored_points(self, record: Record, key: str) -> Array:
        """Points in the internal form, from a record. A space whose points index its arrays checks those too."""
        usual = self.draw_reference(1, np.random.default_rng(0))
        points = record.array(key, (None, usual.shape[1]), usual.dtype.kind)
        record.require(len(points), key, "at least one point")
        return points


def drawable(n: int) -> int:
    """A number of points to draw, checked."""
    if whole(n, "n") > MOST_DRAWS:
        raise OutOfReach(f"{n:,} points are too many for one call. Draw {MOST_DRAWS:,} or fewer at a time")
    return int(n)
