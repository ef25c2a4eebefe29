"""What a search needs to know of a space: which sites are near each other, and what a window looks like."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orbweb.answers.hotspots.windows import Windows
from orbweb.arrays import Array
from orbweb.data.naming import Naming

if TYPE_CHECKING:
    from pandas import DataFrame
    from shapely import Geometry


@dataclass(kw_only=True)
class Place(ABC):
    """A window as it is reported: drawn in around its events, and clear of the places before it.

    Attributes:
        size: Its length, area or volume.
        probes, shares: Points that cover it, and the share of it that each stands for.
        geometry: In the input's CRS, if the space has any.
        columns: What else the table says of it.
    """

    size: float
    probes: Array
    shares: Array
    geometry: "Geometry | None" = None
    columns: dict[str, object] = field(default_factory=dict)

    @abstractmethod
    def holds(self, points: Array) -> Array:
        """Which points lie in it."""


class Neighbourhoods(ABC):
    """The windows over a pool of points. They never depend on which of the points are events.

    Attributes:
        site: The site of each point of the pool.
        points, slots: Each site's point, and the number of units that it has room for.
    """

    site: Array
    points: Array
    slots: Array
    windows: Windows

    @abstractmethod
    def places(self, windows: Windows, held: Array) -> list[Place]:
        """A place for each of some windows. `held` is a mask of the sites that it must keep."""

    @abstractmethod
    def frame(self, places: list[Place], peaks: Array, naming: Naming) -> "DataFrame":
        """A table that says where the places are, given a point of each. A GeoDataFrame, if they have geometry."""

    def members(self, places: list[Place], points: Array) -> list[Array]:
        """The rows of the points that lie in each place."""
        return [place.holds(points).nonzero()[0] for place in places]

    def exclusive(self, held: Array) -> Array:
        """The sites that two hotspots may not share, given those that have events."""
        return self.slots > 0
