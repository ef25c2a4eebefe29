"""What the reader asks of each kind of space."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.io.events.rows import Column, Rows, Tally
from orbweb.io.events.survey import Survey


class Locator[S: Space](ABC):
    """Finds the columns that place a table's rows on one kind of space, and then reads them chunk by chunk.

    A subclass decides everything in `__init__`, from the survey, and does not keep it: locators travel to workers.

    Attributes:
        columns: Those that hold the coordinates.
        consulted: The names of any other columns that it reads.
        takes: Those of the particular settings that have an effect on this table and space.
        frame, crs: For the events' `Naming`.
        radius: That of the globe in metres, if the space is one.
    """

    def __init__(self, survey: Survey, space: S) -> None:
        self.space = space
        self.columns: Sequence[Column] = ()
        self.consulted: list[str] = []
        self.takes: set[str] = set()
        self.frame = ""
        self.crs = ""
        self.radius: float | None = None

    @classmethod
    def space_for(cls, survey: Survey, kind: type[S]) -> S:
        """A space of that class, with whatever the table says of it."""
        try:
            return kind()
        except TypeError:
            raise ValueError(f"a table does not define a {kind.__name__}. Make one, and pass that") from None

    @abstractmethod
    def points(self, rows: Rows) -> Any:
        """The rows' places, in a form that the space takes and that a mask selects from. It may leave rows out."""

    def placed(self, points: Any, tally: Tally) -> Array:
        """The points in the space's internal form."""
        return self.space.check(points)

    def groups(self, rows: Rows, points: Array) -> Array | None:
        """Labels of dependent events, where the table shows them without being told."""
        return None

    def space_of(self, category: str) -> S:
        """The space of the events that have one value of `by`."""
        return self.space

    @property
    def located(self) -> list[str]:
        """The columns that place the events, by which a summary names them. None for the table's own geometry."""
        return [column.name for column in self.columns] or [name for name in self.consulted if name != "geometry"]

    @property
    def naming(self) -> Naming:
        return Naming(
            tuple(column.name.strip() for column in self.columns),
            self.frame,
            tuple(column.meaning.key for column in self.columns),
            tuple(column.unit for column in self.columns),
            self.crs,
        )
