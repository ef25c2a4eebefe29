"""The functions of place that an exposure is a product of."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.core.space import Space
from orbweb.exposure.features import Features, Lines
from orbweb.exposure.fields import Weighted


class Places:
    """Points, and the rows of the space's input that they lie in, which are looked up once if they are not given."""

    def __init__(self, space: Space, features: Features | None, points: Array, row: Array | None = None) -> None:
        self.space = space
        self.features = features
        self.points = points
        self._row = row

    @cached_property
    def row(self) -> Array:
        assert self.features is not None
        return self.features.row(self.points) if self._row is None else self._row

    def junction_kind(self, reach: float) -> Array:
        assert isinstance(self.features, Lines)
        return self.features.junction_kind(self.points, reach)

    def evaluated(self, function: Callable[[Any], ArrayLike], name: str) -> Array:
        """A user's function of points, which may give one value for all."""
        values = np.asarray(function(self.space.export(self.points)))
        if values.size not in (1, len(self.points)):
            raise ValueError(f"{name} must return one value for each point: got {values.shape} for {len(self.points)}")
        return np.broadcast_to(values.ravel(), len(self.points))


class Factor(ABC):
    per = "unit of exposure"  # what a rate is per, if this is the exposure

    @abstractmethod
    def at(self, places: Places) -> Array:
        """Values that are never negative."""


class ByRow(Factor):
    def __init__(self, values: Array, per: str = Factor.per) -> None:
        self.values = values
        self.per = per

    def at(self, places: Places) -> Array:
        return self.values[places.row]


class AtJunctions(Factor):
    """A value for each kind of junction, within reach of it."""

    def __init__(self, values: Array, reach: float) -> None:
        self.values = values
        self.reach = reach

    def at(self, places: Places) -> Array:
        return self.values[places.junction_kind(self.reach)]


class ByField(Factor):
    """The intensity of another estimate, on its own domain."""

    def __init__(self, domain: Space, field: Field, total: float) -> None:
        self.domain = domain
        self.field = field
        self.total = total

    @property
    def plain(self) -> bool:
        """Whether that estimate had no exposure itself."""
        return not any(isinstance(part, Weighted) for _, part in self.field.parts())

    def at(self, places: Places) -> Array:
        return self.total * np.maximum(self.field(places.points), 0)


class ByFunction(Factor):
    """A user's function. A missing value masks a place, as zero does."""

    def __init__(self, function: Callable[[Any], ArrayLike]) -> None:
        self.function = function

    def at(self, places: Places) -> Array:
        values = np.asarray(places.evaluated(self.function, "exposure"), float)
        bad = (values < 0) | np.isinf(values)
        if bad.any():
            raise ValueError(f"exposure must be finite and never negative, but it reaches {values[bad][0]:g}")
        return np.nan_to_num(values)
