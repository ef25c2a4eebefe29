"""Layers that know where they are significantly high or low, so that a picture can outline those areas."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from orbweb.answers.layers import Layer
from orbweb.arrays import Array

if TYPE_CHECKING:
    from pandas import DataFrame


class Outlined(Layer):
    """A layer with a test of each place, at the level 0.05 for all places and both directions together."""

    @abstractmethod
    def areas(self) -> "DataFrame":
        """A row for each area, whose `direction` is "high" or "low". It has geometry where the space does."""

    @abstractmethod
    def sides(self, points: Array) -> Array:
        """For points in the internal form: 1 in a high area, −1 in a low one, and otherwise 0."""
