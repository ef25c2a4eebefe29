"""Checked rows of events."""

from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.errors import numbers, reject
from orbweb.frozen import Frozen

if TYPE_CHECKING:
    import pandas as pd


class Events(Frozen):
    """Points in a space's internal form. `groups` holds a 64-bit code for each label.

    `order` holds floats, or else dates (in UTC, if they had a zone) or durations, in microseconds.
    """

    def __init__(
        self,
        points: Array,
        weights: Array | None,
        counts: Array | None,
        groups: Array | None,
        order: Array | None = None,
    ) -> None:
        self.points = points
        self.weights = weights
        self.counts = counts
        self.groups = groups
        self.order = order

    @classmethod
    def checked(
        cls, space: Space, points: Any, weights: Any = None, counts: Any = None, groups: Any = None, order: Any = None
    ) -> Events:
        """Validate and copy the input, and leave out the rows that stand for nothing."""
        events = cls.validated(np.array(space.check(points), order="C"), weights, counts, groups, order)
        return events if weights is None and counts is None else events[events.mass > 0]

    @classmethod
    def validated(
        cls, points: Array, weights: Any = None, counts: Any = None, groups: Any = None, order: Any = None
    ) -> Events:
        """From points that are already checked."""
        size = len(points)
        weights = _amounts(weights, "weights", size)
        counts = _amounts(counts, "counts", size)
        if counts is not None:
            reject(counts != np.rint(counts), "counts must be whole numbers", counts, "For other amounts use weights")
            reject(counts > 1e15, "counts must be at most 1e15", counts)
        return cls(points, weights, counts, _codes(groups, size), _times(order, size))

    def ordered(self, order: Any) -> Events:
        """The same rows, with times or sequence numbers."""
        return Events(self.points, self.weights, self.counts, self.groups, _times(order, len(self)))

    def __len__(self) -> int:
        return len(self.points)

    @property
    def _extras(self) -> tuple[Array | None, ...]:
        return self.weights, self.counts, self.groups, self.order

    def __getitem__(self, rows: Any) -> Events:
        return Events(self.points[rows], *(x if x is None else x[rows] for x in self._extras))

    @staticmethod
    def joined(parts: list[Events]) -> Events:
        columns = zip(*(part._extras for part in parts), strict=True)
        extras = (None if column[0] is None else np.concatenate(column) for column in columns)
        return Events(np.concatenate([part.points for part in parts]), *extras)

    def each(self, values: Array | None) -> Array:
        """Weights or counts, which are 1 where none were given."""
        return np.broadcast_to(1.0, len(self)) if values is None else values

    @property
    def mass(self) -> Array:
        return self.each(self.weights) if self.counts is None else self.each(self.weights) * self.counts

    @property
    def count(self) -> int:
        return len(self) if self.counts is None else int(self.counts.sum())

    @property
    def total(self) -> float:
        return float(self.count if self.weights is None else self.mass.sum())

    def summary(self, total: float) -> Summary:
        even = self.weights is None and self.counts is None
        return Summary(self.points, np.broadcast_to(1 / total, len(self)) if even else self.mass / total)


def _amounts(values: Any, name: str, size: int) -> Array | None:
    if values is None:
        return None
    amounts = numbers(values, name, 1)[:, 0]
    if len(amounts) != size:
        raise ValueError(f"{name} has {len(amounts):,} values for {size:,} points")
    reject(amounts < 0, f"{name} must not be negative", amounts)
    return amounts


def _column(values: Any, name: str, size: int) -> "pd.Series":
    import pandas as pd

    column = pd.Series(values if hasattr(values, "dtype") else list(values) if np.iterable(values) else [])
    if len(column) != size:
        raise ValueError(f"{name} has {len(column):,} values for {size:,} points")
    reject(column.isna().to_numpy(), f"{name} must not be missing")
    return column


def _codes(groups: Any, size: int) -> Array | None:
    """Codes that depend on the label alone, so that they agree between partitions that read it as another type."""
    if groups is None:
        return None
    import pandas as pd

    index, labels = _column(groups, "groups", size).factorize()
    names = [str(int(x) if isinstance(x, float | np.floating) and x.is_integer() else x) for x in labels.tolist()]
    return pd.util.hash_array(np.array(names, object), categorize=False)[index]


def _times(order: Any, size: int) -> Array | None:
    if order is None:
        return None
    import pandas as pd

    column = _column(order, "order", size).infer_objects()
    if column.dtype.kind in "biuf":
        return numbers(column, "order")
    if column.dtype.kind == "m":
        return column.to_numpy().astype("timedelta64[us]")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    dates = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
    advice = "Give numbers, dates, or text such as 2024-05-31 08:15"
    reject(dates.isna().to_numpy(), "order must be times or sequence numbers", column, advice)
    return dates.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
