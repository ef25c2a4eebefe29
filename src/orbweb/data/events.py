"""Checked rows of events."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.errors import numbers, reject
from orbweb.saved import Saved


class Events(Saved):
    """Points in a space's internal form. `groups` holds a 64-bit code for each label."""

    def __init__(self, points: Array, weights: Array | None, counts: Array | None, groups: Array | None) -> None:
        self.points, self.weights, self.counts, self.groups = points, weights, counts, groups

    @classmethod
    def checked(
        cls, space: Space, points: Any, weights: Any = None, counts: Any = None, groups: Any = None
    ) -> "Events":
        """Validate and copy the input, and leave out the rows that stand for nothing."""
        events = cls.validated(np.array(space.check(points), order="C"), weights, counts, groups)
        return events if weights is None and counts is None else events[events.mass > 0]

    @classmethod
    def validated(cls, points: Array, weights: Any = None, counts: Any = None, groups: Any = None) -> "Events":
        """From points that are already checked."""
        size = len(points)
        weights, counts = _amounts(weights, "weights", size), _amounts(counts, "counts", size)
        if counts is not None:
            reject(counts != np.rint(counts), "counts must be whole numbers", counts, "For other amounts use weights")
            reject(counts > 1e15, "counts must be at most 1e15", counts)
        return cls(points, weights, counts, _codes(groups, size))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Any) -> "Events":
        return Events(
            self.points[rows], *(x if x is None else x[rows] for x in (self.weights, self.counts, self.groups))
        )

    @staticmethod
    def joined(parts: "list[Events]") -> "Events":
        columns = zip(*((p.points, p.weights, p.counts, p.groups) for p in parts), strict=True)
        points, *others = (None if column[0] is None else np.concatenate(column) for column in columns)
        assert points is not None
        return Events(points, *others)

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


def _codes(groups: Any, size: int) -> Array | None:
    """Codes that depend on the label alone, so that they agree between partitions."""
    if groups is None:
        return None
    import pandas as pd

    labels = pd.Series(groups if hasattr(groups, "dtype") else list(groups) if np.iterable(groups) else [])
    if len(labels) != size:
        raise ValueError(f"groups has {len(labels):,} values for {size:,} points")
    reject(labels.isna().to_numpy(), "groups must not be missing")
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    return pd.util.hash_pandas_object(labels, index=False).to_numpy()
