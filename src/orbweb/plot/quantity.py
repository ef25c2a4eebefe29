"""A layer in the units in which people read it. This needs only NumPy, so pages can share it."""

from dataclasses import dataclass
from functools import cached_property

from orbweb.answers.layers import Layer
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.core.cells import Cells
from orbweb.core.space import Space
from orbweb.plot.colours import spelled

LONG_UNITS = {"metre": (1000.0, "km"), "foot": (5280.0, "mile"), "US survey foot": (5280.0, "mile")}
LEAST_WIDTH = 0.3  # in long units: a smaller place, such as a garden, keeps its short ones


def readable_measure(space: Space) -> tuple[float, str]:
    """What amounts on a space read best per, such as a square km, and how many of its own measure that is."""
    if space.unit not in LONG_UNITS or space.diameter < LEAST_WIDTH * LONG_UNITS[space.unit][0]:
        return 1.0, space.measure
    length, name = LONG_UNITS[space.unit]
    return length**space.dim, space.measure.replace(space.unit, name)


@dataclass(frozen=True)
class Quantity:
    """One layer of a result, restated per km or mile on the ground. The density stays as `pdf` gives it.

    Examples:
        >>> import orbweb as ow
        >>> road = ow.Network.from_edges([(5e5, 4e6), (502e3, 4e6)], [(0, 1)], crs=32633)
        >>> Quantity(ow.estimate(road, [(501e3, 4e6)], ow.Heat(100)), "intensity").label
        'events per km (intensity × 1,000)'
    """

    result: Result
    name: str
    like: Result | None = None  # another, whose units it must share

    def __post_init__(self) -> None:
        if self.name not in self.result.layers:
            raise ValueError(f"show must be one of {', '.join(self.result.layers)}, got {self.name!r}")

    @property
    def layer(self) -> Layer:
        return self.result.layers[self.name]

    @cached_property
    def _restated(self) -> tuple[float, str]:
        space = (self.like or self.result).domain
        per = f" per {space.measure}"
        unit = self.layer.noun + per * self.layer.per_measure
        if per not in unit or self.name == "density":
            return 1.0, unit
        factor, measure = readable_measure(space)
        return factor, unit.replace(per, f" per {measure}", 1)

    @property
    def factor(self) -> float:
        """What the layer, and so its column in a table, is multiplied by."""
        return self._restated[0]

    @property
    def unit(self) -> str:
        """Such as "events per km"."""
        return self._restated[1]

    @property
    def label(self) -> str:
        """The unit, and how to get it from the table's column if that has another."""
        return self.unit if self.factor == 1 else f"{self.unit} ({self.name} × {spelled(self.factor)})"

    def at(self, points: Array) -> Array:
        return self.factor * self.layer.at(points)

    def on(self, cells: Cells) -> Array:
        return self.factor * self.layer.means(cells)
