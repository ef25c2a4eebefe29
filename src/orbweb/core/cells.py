"""Cells: a partition of a space. They are the rows of a table, and the patches of a picture."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.errors import OutOfReach, rounded_up

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_CELLS = 10_000_000  # a table of more, with its geometry, takes several gigabytes


class Cells(ABC):
    size: Array  # the measure of each
    whole = True  # whether they cover all of a density, and not just a view of it

    @abstractmethod
    def mass(self, field: Field) -> Array:
        """The integral over each cell of one part of a field."""

    @abstractmethod
    def centres(self) -> Array:
        """A point in each cell."""

    @abstractmethod
    def count(self, points: Array, weights: Array) -> Array:
        """The total weight of the points in each cell."""

    @abstractmethod
    def frame(self) -> "DataFrame":
        """A table that says where each cell is: a GeoDataFrame, if the space has geometry."""

    def integrate(self, field: Field) -> Array:
        """The integral of a whole field over each cell."""
        mass = np.zeros(len(self.size))
        for weight, part in field.parts():
            mass += weight * part.integrals(self)
        return mass


def limit_cells(count: float, resolution: float, dim: float) -> None:
    """Refuse a table that is too long, and name a resolution that works."""
    if count > MOST_CELLS:
        raise OutOfReach(
            f"a resolution of {resolution:g} makes {count:.2g} cells, and the limit is {MOST_CELLS:,}. "
            f"Use a resolution of {rounded_up(1.1 * resolution * (count / MOST_CELLS) ** (1 / dim))} or more"
        )
