"""What the user called the coordinates, so that a model reads later points the same way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.frames import AXES, FRAMES, GEOGRAPHIC, rotation_between
from orbweb.errors import numbers
from orbweb.frozen import Frozen
from orbweb.spaces.crs import geographic, moved, on_earth, parsed

COLUMNS = "columns"  # the frame of a flat space, in which each column is an axis
READ_IT = "Pass orbweb.read_events(table, density), which reads it as the events were read"


@runtime_checkable
class Framed(Protocol):
    """Points that know their own frame."""

    def points_for(self, naming: Naming) -> Any: ...


@dataclass(frozen=True)
class Naming(Frozen):
    """Its fields are saved with a model, so they hold only text and tuples of text.

    Attributes:
        columns: The names of the columns that located the events, in the space's order of axes.
        frame: "columns", a key of `frames.FRAMES` such as "galactic", or empty if that is not known.
        meanings: What each column was read as, such as "dip". Empty unless `read_events` read them.
        units: The unit from which each column's numbers were converted, or "" for one that stayed as it was.
        crs: The CRS of the columns, where it was not the space's own.
    """

    columns: tuple[str, ...] = ()
    frame: str = ""
    meanings: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    crs: str = ""

    @classmethod
    def of(cls, points: Any, space: Space | None = None, taken: Iterable[object] = ()) -> Naming:
        """From the points that were passed to `estimate`. Names in `taken` are columns that locate nothing."""
        frame = AXES.name if space is not None and getattr(space, "axial", False) and space.dim == 2 else ""
        if not _is_table(points):
            return cls(frame=frame)
        others = [name for name in taken if isinstance(name, str)]
        return cls(tuple(str(name) for name in points.columns if name not in others), frame)

    @property
    def sky(self) -> str | None:
        """HEALPix's letter for the frame, if it is celestial."""
        return FRAMES[self.frame].healpix if self.frame in FRAMES else None

    @property
    def axis_labels(self) -> list[str] | None:
        """The names of a flat space's axes."""
        return list(self.columns) if self.frame == COLUMNS and self.columns else None

    def axes(self, count: int) -> list[str]:
        """The names of that many coordinates: the user's columns, or else the usual ones."""
        if len(self.columns) == count:
            return list(self.columns)
        return ["x"] if count == 1 else [f"x{axis}" for axis in range(count)]

    def arranged(self, points: Any) -> Any:
        """Points in the frame, and with their columns in the order, that was fitted."""
        if isinstance(points, Framed):
            return points.points_for(self)
        if not _is_table(points):
            return points
        if self.meanings and self.frame in FRAMES and (vectors := self._vectors(points)) is not None:
            return vectors
        found = [_column(points, name) for name in self.columns]
        if not found or None in found:
            self._refuse_misplaced(points, found)
            return points
        if any(self.units):
            raise ValueError(f"the columns {', '.join(self.columns)} were converted when they were read. {READ_IT}")
        if not self.crs or self.frame == COLUMNS:
            return points[found]
        import geopandas

        xy = numbers(points[found], "points", 2)
        return geopandas.GeoSeries.from_xy(*xy.T, crs=self.crs)

    def _refuse_misplaced(self, table: Any, found: list[Any]) -> None:
        """Columns of other names are taken in their order, unless one of the fitted names contradicts it."""
        names = list(table.columns)
        if any(name is not None and names.index(name) != place for place, name in enumerate(found)):
            raise ValueError(
                f"the model was fitted on the columns {', '.join(self.columns)}, "
                f"but the points have {', '.join(map(str, names))}. Rename them"
            )

    def _vectors(self, table: Any) -> Any:
        """Unit vectors in this frame, from a table with two angles under their usual names."""
        own = FRAMES[self.frame]
        if len(self.columns) == 3 and all(_column(table, name) is not None for name in self.columns):
            return None
        for frame in (own, *FRAMES.values()):
            found = [_column(table, name) for name in frame.angles]
            if None not in found and not any(self.units):
                vectors = frame.vectors(*numbers(table[found], "points", 2).T)
                rotation = rotation_between(frame, own)
                return vectors if rotation is None else vectors @ rotation
        if table.shape[1] != 3 or any(_column(table, name) is not None for name in self.columns):
            raise ValueError(f"expected unit vectors, or the columns {', '.join(own.angles)} in degrees. {READ_IT}")
        return None

    def labelled(self, table: Any) -> Any:
        """A table of cells, with its coordinates in the user's own terms."""
        if self.axis_labels:
            return table.rename(columns=dict(zip(table.columns, self.axis_labels, strict=False)))
        frame = FRAMES.get(self.frame)
        if frame is GEOGRAPHIC and self.crs and not on_earth(self.crs):
            return table.set_crs(geographic(parsed(self.crs)), allow_override=True)
        if frame is None or not frame.labels:
            return table
        readings = frame.readings(table["lon"].to_numpy(), table["lat"].to_numpy())
        table = table.drop(columns=list(frame.replaces))
        for place, (label, values) in enumerate(zip(frame.labels, readings, strict=True)):
            table.insert(place, label, np.round(values, 10))
        return table


def in_crs(points: Array, source: str, target: str) -> Array:
    """Flat points whose first two axes are moved from one CRS to another, if both are known."""
    if not source or not target or source == target:
        return points
    return np.column_stack([moved(points[:, :2], source, target), points[:, 2:]])


def _is_table(points: Any) -> bool:
    return hasattr(points, "columns") and not hasattr(points, "geometry")


def _column(table: Any, name: str) -> Any:
    """The table's one column of that name, in any letter case if none matches exactly. None if there is none."""
    exact = [column for column in table.columns if str(column) == name]
    alike = exact or [column for column in table.columns if str(column).strip().lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None
