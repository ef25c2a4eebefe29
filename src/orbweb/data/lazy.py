"""Dask collections as partitions. They run on whichever scheduler or cluster is active."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.partitions import Partitions
from orbweb.errors import RowsError, optional

FAN_IN = 4


def is_lazy(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


class Tasks(Partitions):
    """`inputs` are the arguments, plain or delayed, from which `load(index, *arguments)` makes each partition."""

    def __init__(self, load: Callable[..., Events], inputs: list[tuple[Any, ...]]) -> None:
        self.load, self.inputs = load, inputs

    @classmethod
    def of(cls, space: Space, points: Any, *columns: Any) -> Tasks:
        """From a Dask array or DataFrame. The other `columns` of `Events` are names, or split like the points."""
        if hasattr(points, "chunks") and points.ndim > 1:
            points = points.rechunk(dict.fromkeys(range(1, points.ndim), -1))
        parts, names = _delayed(points), [c for c in columns if isinstance(c, str)]
        if missing := [name for name in names if name not in getattr(points, "columns", ())]:
            raise ValueError(f"the points have no column {missing[0]!r}")
        others, known_length = [], hasattr(points, "chunks") and isinstance(points.shape[0], int)
        for column in columns:
            if column is None or isinstance(column, str):
                others.append([column] * len(parts))
                continue
            if known_length and not hasattr(column, "divisions"):  # any array can be split to match
                if len(column) != len(points):
                    raise ValueError(f"got {len(column):,} weights, counts, groups or times for {len(points):,} points")
                column = optional("dask.array", "dask").asarray(column).rechunk((points.chunks[0],))
            if not is_lazy(column) or column.npartitions != len(parts):
                raise ValueError("weights, counts, groups and order must be column names, or split like the points")
            others.append(_delayed(column))
        return cls(partial(_load, space), list(zip(parts, *others, strict=True)))

    def reduce[T](self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        dask = optional("dask", "dask")
        load, each, add = (dask.delayed(_Held(f), traverse=False) for f in (self.load, each, add))
        level = [dask.delayed(_reduce_one)(load, each, index, *parts) for index, parts in enumerate(self.inputs)]
        while len(level) > 1:
            level = [dask.delayed(_add_all)(add, *level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
        return level[0].compute() if level else None


class _Held:
    """Keeps a function, and the space inside it, as one node of the graph that each worker gets once."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _delayed(collection: Any) -> list[Any]:
    parts = collection.to_delayed()
    return parts if isinstance(parts, list) else list(parts.ravel())


def _load(space: Space, index: int, points: Any, *columns: Any) -> Events:
    names = [column for column in columns if isinstance(column, str)]
    columns = tuple(points[column] if isinstance(column, str) else column for column in columns)
    points = points.drop(columns=names) if names else points
    if space.coordinates is None and getattr(points, "columns", None) is not None and points.shape[1] == 1:
        points = points.iloc[:, 0]
    try:
        return Events.checked(space, points, *columns)
    except RowsError as error:
        raise RowsError(error.rows, f"in partition {index}, {error.cause}", error.values, error.advice) from None


def _reduce_one(load: _Held, each: _Held, index: int, *parts: Any) -> Any:
    events = load.function(index, *parts)
    return each.function(events, index) if len(events) else None


def _add_all(add: _Held, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return reduce(add.function, present) if present else None
