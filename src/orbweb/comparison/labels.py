"""Events with labels, from what a user passes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from orbweb.arrays import Array, digest
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.lazy import is_lazy
from orbweb.data.naming import Naming
from orbweb.data.order import Dependence
from orbweb.data.partitions import Partitions
from orbweb.data.prepared import Prepared
from orbweb.errors import OutOfReach, reject
from orbweb.estimation import events_of

MOST_LABELS = 100  # more are names of events, or a measurement, and no table or picture could show them
MOST_VALUES = 10_000_000  # rows times labels; the fit then takes a few gigabytes
MOST_EVENTS = 10**9 - 1  # among which NumPy can shuffle labels
NAMED = 12  # labels that a message lists


@runtime_checkable
class Splits(Protocol):
    """What `read_events` returns."""

    def split(self) -> Mapping[str, Prepared]: ...


@dataclass(frozen=True, eq=False)
class Labelled:
    """`codes` holds the place in `labels` of each event's label."""

    events: Events
    codes: Array
    labels: tuple[Hashable, ...]
    naming: Naming
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, space: Space, points: Any, labels: Any, *extras: Any) -> Self:
        """`extras` are the weights, counts, groups and order. Rows that weigh nothing are left out."""
        if is_lazy(points):
            raise ValueError("compare needs its events in memory. Call compute() on the points and the labels")
        if isinstance(labels, str):
            if labels not in getattr(points, "columns", ()):
                raise ValueError(f"the points have no column {labels!r}. Give one label for each point")
            points, labels = points.drop(columns=labels), points[labels]
        events, naming = events_of(space, points, *extras)
        if labels is not None:
            events = _held(events)
            codes, names = _coded(labels, len(events))
        elif isinstance(points, Prepared) and isinstance(points, Splits):
            events, codes, names = _joined(space, points.split())
        else:
            raise ValueError("compare needs a label for each point, or events from read_events(..., by=)")
        counted = events.mass > 0
        present, codes = np.unique(codes[counted], return_inverse=True)
        found = cls(events[counted], codes, tuple(names[code] for code in present), naming)
        found._check()
        return found._blocked(space)

    def _check(self) -> None:
        if not self.labels:
            raise ValueError("there are no events, or all their weights or counts are zero")
        if len(self.labels) == 1:
            raise ValueError(f"a comparison needs two labels or more, but every event has {self.labels[0]!r}")
        if (self.events.points == self.events.points[0]).all():
            raise ValueError("all events are at one place, so there are no places to compare")
        if len(self.labels) > MOST_LABELS:
            raise OutOfReach(f"there are {len(self.labels):,} labels, and the limit is {MOST_LABELS}. Merge some")
        _limit_rows(len(self.events), len(self.labels))
        if self.events.count > MOST_EVENTS:
            raise OutOfReach(f"the counts add up to {self.events.count:,}, and the limit is {MOST_EVENTS:,}")

    def _blocked(self, space: Space) -> Self:
        """With blocks of rows as groups, if they depend on each other in their order. Each label has its own tracks."""
        events = self.events
        if events.order is None:
            return self
        groups = np.zeros(len(events), np.uint64) if events.groups is None else events.groups
        tracks = events._with(groups=digest(np.column_stack([groups, self.codes.astype(np.uint64)])))
        if dependence := Dependence.of(space, tracks):
            return replace(self, events=dependence.blocked(tracks), notes=(dependence.note(tracks),))
        return replace(self, events=events._with(order=None), notes=("rows do not depend on those before them",))


def code_of(label: Hashable, labels: Sequence[Hashable], what: str = "label") -> int:
    """The place of a label, which may also be given as its text."""
    for code, known in enumerate(labels):
        if str(known) == str(label) or isinstance(label, Hashable) and known == label:
            return code
    named = ", ".join(map(repr, labels[:NAMED])) + ", ..." * (len(labels) > NAMED)
    raise ValueError(f"{what} must be one of {named}; got {label!r}")


def _coded(labels: Any, size: int) -> tuple[Array, list[Hashable]]:
    """Labels are sorted, or in the order of their categories."""
    import pandas as pd

    if np.ndim(labels) != 1:
        raise ValueError(f"labels must be one value for each point, got shape {np.shape(labels)}")
    column = pd.Series(labels)
    if len(column) != size:
        raise ValueError(f"labels has {len(column):,} values for {size:,} points")
    reject(column.isna().to_numpy(), "labels must not be missing")
    codes, found = column.factorize(sort=True)
    names = found.tolist()
    reject(
        np.isin(codes, [code for code, name in enumerate(names) if not str(name).strip()]), "labels must not be empty"
    )
    if len(set(map(str, names))) < len(names):
        raise ValueError("some labels are there both as text and as a number. Give them one type")
    return codes, names


def _joined(space: Space, parts: Mapping[str, Prepared]) -> tuple[Events, Array, list[Hashable]]:
    held = {label: _held(part.on(space)) for label, part in parts.items()}
    if "" in held:
        raise ValueError(
            f"the column of labels is empty in {len(held['']):,} of the rows. "
            "Fill it in, or keep only the labels that you want with where= (--where)"
        )
    codes = np.repeat(np.arange(len(held)), [len(events) for events in held.values()])
    return Events.joined(list(held.values())), codes, list(held)


def _held(events: Events | Partitions) -> Events:
    if isinstance(events, Events):
        return events

    def add(first: list[Events], second: list[Events]) -> list[Events]:
        _limit_rows(sum(map(len, first + second)), 2)
        return first + second

    return Events.joined(events.reduce(lambda part, _: [part], add) or [])


def _limit_rows(rows: int, labels: int) -> None:
    if rows * labels > MOST_VALUES:
        raise OutOfReach(
            f"with {labels} labels, compare takes at most {MOST_VALUES // labels:,} rows. "
            "Round the places and give counts, or take a random part"
        )
