"""What the user called the coordinates, so that a model reads later points the same way."""

from dataclasses import dataclass
from typing import Any

from orbweb.saved import Saved


@dataclass(frozen=True)
class Naming(Saved):
    """Its fields are saved with a model, so they hold only text, numbers and tuples of those.

    Attributes:
        columns: The names of the columns that located the events, in the space's order of axes.
        frame: What those coordinates mean, such as "equatorial" or "galactic". Empty if that is not known.
    """

    columns: tuple[str, ...] = ()
    frame: str = ""

    @classmethod
    def of(cls, points: Any) -> "Naming":
        """From whatever was passed to `estimate` as the points."""
        named = hasattr(points, "columns") and not hasattr(points, "geometry")
        return cls(tuple(map(str, points.columns)) if named else ())

    def arranged(self, points: Any) -> Any:
        """A table's columns in the order that was fitted. Points without those names are left as they are."""
        names = {str(name): name for name in getattr(points, "columns", ())}
        if self.columns and names.keys() >= set(self.columns):
            return points[[names[name] for name in self.columns]]
        return points

    def labelled(self, table: Any) -> Any:
        """A table of cells, with its coordinates in the user's own terms."""
        return table
