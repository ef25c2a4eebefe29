"""Where a method gets its data: arrays in memory, or partitions that are reduced one by one.

Estimators are linear in the data, so each partition reduces to something small, and those add up.
Dask collections, large files and large arrays all go through `Partitions.reduce`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, blocks, digest, distinct, gathered
from orbweb.data.events import Events
from orbweb.data.repeats import BATCHES, MOST_UNITS, Rule, find_rule, split
from orbweb.data.sample import Sample
from orbweb.errors import OutOfReach, RowsError
from orbweb.saved import Saved
from orbweb.spaces.base import Space
from orbweb.spaces.fields import Summary

T = TypeVar("T")
ROWS = 2**20  # in one partition of an array or a file
PILOT = 200_000  # rows from which the window, the lattice and the bins are judged
MOST_BINS = 150_000
MOST_KEPT = 2**24  # point masses in one summary


@dataclass(frozen=True)
class Needs:
    """What a method asks of its data."""

    tuning: bool = True
    stretch: Array | bool = True  # how to scale the axes of a flat space, as for `Space.adapted`
    reach: float = 0.0  # how far its kernels reach, if that is known beforehand


class Partitions(ABC):
    @abstractmethod
    def reduce(self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        """Apply `each` to every partition that has events, with its number, and add the results in order."""


class Chunks(Partitions):
    """Partitions that a function yields anew on each call, in this process."""

    def __init__(self, read: Callable[[], Iterable[Events]]) -> None:
        self.read = read

    @classmethod
    def of(cls, events: Events) -> "Chunks":
        return cls(lambda: (events[rows] for rows in blocks(len(events), ROWS)))

    def reduce(self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        total = None
        for index, events in enumerate(self.read()):
            if len(events):
                total = each(events, index) if total is None else add(total, each(events, index))
        return total


def checked_partition(space: Space, index: int, *columns: Any) -> Events:
    try:
        return Events.checked(space, *columns)
    except RowsError as error:
        raise RowsError(error.rows, f"in partition {index}, {error.cause}", error.values, error.advice) from None


class Source(Saved, ABC):
    """`space` is adapted to the data. `count` is the number of events, and `total` their weight."""

    space: Space
    count: int
    total: float
    seed: int

    @abstractmethod
    def summary(self, finest: float) -> Summary:
        """The data with mass 1, good for filters of that scale or more."""

    @property
    @abstractmethod
    def tuning(self) -> tuple[Sample, list[str]]:
        """The sample, and what to say about it."""

    @property
    @abstractmethod
    def kept(self) -> Summary | None:
        """The events or their bins, if they are at hand without reading anything again."""


class InMemory(Source):
    def __init__(self, space: Space, events: Events, needs: Needs, seed: int) -> None:
        self.events, self.count, self.total, self.seed = events, events.count, events.total, seed
        self.space = space.adapted(self.summary(0), needs.stretch, needs.reach)

    @cached_property
    def _summary(self) -> Summary:
        return self.events.summary(self.total)

    def summary(self, finest: float) -> Summary:
        return self._summary

    @property
    def kept(self) -> Summary:
        return self._summary

    @cached_property
    def tuning(self) -> tuple[Sample, list[str]]:
        return Sample.of(self.space, self.events, self.seed)


class Streamed(Source):
    """Reads the data once for its size and a pilot sample, and once more for what the method needs."""

    def __init__(self, space: Space, partitions: Partitions, needs: Needs, seed: int) -> None:
        survey = partitions.reduce(partial(_Survey.of, seed), _Survey.__add__)
        if survey is None:
            raise ValueError("there are no events, or all their weights or counts are zero")
        self.count, self.total, self.seed = survey.count, survey.total, seed
        self.space = space.adapted(survey.pilot.summary(survey.total), needs.stretch, needs.reach)
        self.found: list[tuple[Sample, list[str]]] = []
        self.__dict__["_live"] = partitions, survey

    @cached_property
    def _live(self) -> tuple[Partitions, "_Survey"]:
        raise ValueError(
            "this model was fitted to a stream at a fixed bandwidth, and was saved without its events. "
            "Ask for intervals before saving it"
        )

    def summary(self, finest: float) -> Summary:
        each, add = (partial(_summarise, self.space, finest, self.total), partial(_add_summaries, self.space, finest))
        summary = self._live[0].reduce(each, add)
        assert summary is not None
        return self.space.summarise(summary, finest)

    @property
    def tuning(self) -> tuple[Sample, list[str]]:
        if not self.found:
            self.found.append(self._binned(*self._live))
        return self.found[0]

    @property
    def kept(self) -> Summary | None:
        return self.found[0][0].whole if self.found else None

    def _binned(self, partitions: Partitions, survey: "_Survey") -> tuple[Sample, list[str]]:
        space, complete = self.space, survey.rows == len(survey.pilot)
        rule = find_rule(space, survey.pilot, complete)
        size = _bin_size(space, survey.pilot.points, survey.rows, rule)
        bins = partitions.reduce(partial(_Bins.of, space, rule, size, self.seed), _Bins.__add__)
        assert bins is not None
        first = distinct(space.key(bins.points))[1].argsort(kind="stable")
        table = bins.table[first][:, np.flatnonzero(bins.table.sum(axis=0))] / self.total
        # Each unit lies in one batch, so the scatter between batches measures the units' squared weights.
        scatter = (table.data @ table.data - np.square(table.sum(axis=1)).sum() / BATCHES) / (1 - 1 / BATCHES)
        if survey.pilot.groups is not None:
            pilot = np.bincount(np.unique(survey.pilot.groups, return_inverse=True)[1], survey.pilot.mass)
            pairs = pilot @ pilot - survey.pilot.mass @ survey.pilot.mass
            scatter = max(scatter, pairs / pilot.sum() ** 2)
        finest = max(rule.finest(space), 0.62 * size * (not space.repeats_are_counts))
        sample = Sample(
            space, bins.points[first], table, None, 1 / max(scatter, 1 / self.count), finest, rule, self.seed
        )
        note = f"events were binned into {len(first):,} cells, so the finest scale is {sample.finest:.3g}"
        return sample, [rule.note] * bool(rule.note) + [note]


@dataclass(frozen=True)
class _Survey:
    """Totals, and the rows with the lowest random priorities."""

    rows: int
    count: int
    total: float
    pilot: Events
    priority: Array

    @classmethod
    def of(cls, seed: int, events: Events, index: int) -> "_Survey":
        priority = np.random.default_rng([seed, index]).random(len(events))
        return cls(len(events), events.count, events.total, events, priority)._thinned()

    def _thinned(self) -> "_Survey":
        if len(self.priority) <= PILOT:
            return self
        kept = np.flatnonzero(self.priority < np.partition(self.priority, PILOT)[PILOT])
        return _Survey(self.rows, self.count, self.total, self.pilot[kept], self.priority[kept])

    def __add__(self, other: "_Survey") -> "_Survey":
        pilot, priority = Events.joined([self.pilot, other.pilot]), np.append(self.priority, other.priority)
        return _Survey(
            self.rows + other.rows, self.count + other.count, self.total + other.total, pilot, priority
        )._thinned()


def _summarise(space: Space, finest: float, total: float, events: Events, index: int) -> Summary:
    return space.summarise(events.summary(total), finest)


def _add_summaries(space: Space, finest: float, a: Summary, b: Summary) -> Summary:
    total = a + b
    if len(total.points) > ROWS and len(b.points) * 8 > len(a.points) or len(total.points) > MOST_KEPT / 4:
        total = space.summarise(total, finest)
    if len(total.points) > MOST_KEPT:
        raise OutOfReach(
            f"at a bandwidth of {finest:g} the data do not shrink below {MOST_KEPT:,} points. "
            "Use a wider bandwidth, or Auto"
        )
    return total


def _bin_size(space: Space, pilot: Array, rows: int, rule: Rule) -> float:
    """The finest bins of which all the data are expected to fill no more than `MOST_BINS`."""
    least, size = max(space.scales()[0], rule.finest(space) / 8), space.scales()[1] / 2
    while size > least and not space.repeats_are_counts:
        counts = np.bincount(gathered(space.bin(pilot, size / 2**0.5))[1])
        single, double = (counts == 1).sum(), (counts == 2).sum()
        unseen = min(single**2 / (2 * double + 1), single * (rows / len(pilot) - 1))  # Chao's estimate
        if len(counts) + unseen > MOST_BINS / (1 + 3 * (rule.steps is not None and rule.independent)):
            break
        size /= 2 if 8 * len(counts) * 2**space.dim < MOST_BINS else 2**0.5
    return size


@dataclass(frozen=True)
class _Bins:
    """The weight of each batch in each occupied bin."""

    points: Array
    table: Sparse

    @classmethod
    def of(cls, space: Space, rule: Rule, size: float, seed: int, events: Events, index: int) -> "_Bins":
        points, mass, rng = events.points, events.mass, np.random.default_rng([seed, index, 1])
        if rule.independent:
            row, mass, batch = split(events, rule, rng)
            points = points[row]
            spread = rng.random((len(points), 0 if rule.steps is None else len(rule.steps)))
        else:
            code = digest(space.key(points) if events.groups is None else events.groups[:, None], seed)
            batch, axes = code % np.uint64(BATCHES), range(0 if rule.steps is None else len(rule.steps))
            spread = np.array([digest(code[:, None], axis) / 2.0**64 for axis in axes]).T
        points = space.bin(rule.jitter(space, points, spread), size)
        first, place = gathered(points)
        return cls(points[first], sparse.csr_array((mass, (place, batch.astype(int))), (len(first), BATCHES)))

    def __add__(self, other: "_Bins") -> "_Bins":
        points, table = (np.vstack([self.points, other.points]), sparse.vstack([self.table, other.table], format="coo"))
        first, place = gathered(points)
        return _Bins(
            points[first], sparse.csr_array((table.data, (place[table.row], table.col)), (len(first), BATCHES))
        )


def source_for(space: Space, data: Events | Partitions, needs: Needs, seed: int) -> Source:
    """Small data stay as they are."""
    if isinstance(data, Partitions):
        streamed = Streamed(space, data, needs, seed)
        survey = streamed._live[1]
        if survey.rows > len(survey.pilot):
            return streamed
        data = survey.pilot
    if not len(data):
        raise ValueError("there are no events, or all their weights or counts are zero")
    if len(data) > MOST_KEPT or needs.tuning and data.count > MOST_UNITS:
        return Streamed(space, Chunks.of(data), needs, seed)
    return InMemory(space, data, needs, seed)
