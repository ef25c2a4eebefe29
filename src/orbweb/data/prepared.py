"""Events that were read from a file, in the form that `estimate` takes."""

from dataclasses import dataclass
from typing import Any

from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.frames import FRAMES, rotation_between
from orbweb.data.naming import Naming, in_crs
from orbweb.data.partitions import Partitions


@dataclass(frozen=True, eq=False)
class Prepared:
    """Checked events on `space`, with the names and the frame that their coordinates had."""

    events: Events | Partitions
    naming: Naming
    space: Space

    @property
    def points(self) -> Any:
        """The events' places, in the form that the space takes."""
        return self.space.export(self._held().points)

    def settling(self, space: Space) -> Space:
        """The space to fit on when that one is asked for. A table may have settled its CRS or its ends in time."""
        return space

    def on(self, space: Space) -> Events | Partitions:
        """The events, placed anew if they were read for another space."""
        if space is self.space or isinstance(self.events, Partitions) and repr(space) == repr(self.space):
            return self.events
        if space.unit != self.space.unit:
            raise ValueError(f"the events were read for {self.space!r}, not for {space!r}. Read them again")
        return self._held()._with(points=space.check(self.points))

    def points_for(self, naming: Naming) -> Any:
        """`points`, in the frame and the order of columns of a model."""
        rotation = rotation_between(FRAMES.get(self.naming.frame), FRAMES.get(naming.frame))
        if rotation is not None:
            return self.points @ rotation
        if self.naming.axis_labels and len(self.naming.columns) > 1:
            import pandas as pd

            points = in_crs(self.points, self.naming.crs, naming.crs)
            return Naming(naming.columns).arranged(pd.DataFrame(points, columns=self.naming.axis_labels))
        return self.points

    def _held(self) -> Events:
        if not isinstance(self.events, Events):
            raise ValueError(
                "these events are too many to hold in memory, so they only serve to estimate on their own space"
            )
        return self.events


def settled(space: Space, points: Any) -> Space:
    """The space, with whatever it left open settled by a user's points in any form."""
    return points.settling(space) if isinstance(points, Prepared) else space.taking(points)
