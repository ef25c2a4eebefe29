"""Where a method gets its data: arrays in memory, or partitions that are reduced one by one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from orbweb.arrays import Array
from orbweb.core.fields import Summary
from orbweb.core.measure import Measure, Volume
from orbweb.core.space import Space
from orbweb.data.bins import binned_sample
from orbweb.data.events import Events
from orbweb.data.partitions import Chunks, Partitions
from orbweb.data.reading import Reading
from orbweb.data.reductions import MOST_KEPT, Survey, add_summaries, shrunk, summarise
from orbweb.data.repeats import Rule
from orbweb.data.sample import Sample
from orbweb.data.sites import undominated
from orbweb.data.units import MOST_UNITS, sample_of
from orbweb.frozen import Frozen


@dataclass(frozen=True)
class Needs:
    """What a method asks of its data."""

    tuning: bool = True
    stretch: Array | bool = True  # how to scale the axes of a flat space, as for `Space.domain_for`
    reach: float = 0.0  # how far its kernels reach, if that is known beforehand


class Source(Frozen, ABC):
    """`space` is adapted to the data. `count` is the number of events, and `total` their weight."""

    space: Space
    count: int
    total: float
    seed: int
    _measure: Measure | None = None

    @abstractmethod
    def summary(self, finest: float) -> Summary:
        """The data with mass 1, good for filters of that scale or more."""

    @cached_property
    def tuning(self) -> tuple[Sample, list[str]]:
        """The sample, and what to say about it."""
        sample, notes = self._sampled
        return sample._with(measure=self.measure), notes

    @property
    @abstractmethod
    def _sampled(self) -> tuple[Sample, list[str]]: ...

    @property
    @abstractmethod
    def pilot(self) -> Events:
        """The events as they were given, or a random part of them."""

    @property
    @abstractmethod
    def reading(self) -> Reading | None:
        """The events, or the pilot, as they were understood. None for a stream that was loaded from a model."""

    @property
    @abstractmethod
    def partitions(self) -> Partitions | None:
        """All the events, to read again. None likewise."""

    @property
    def measure(self) -> Measure:
        """What the events are relative to."""
        return self._measure or Volume(self.space)

    def relative_to(self, measure: Measure) -> Self:
        """The same data, of which nothing is read or worked out again."""
        copy = object.__new__(type(self))
        copy.__setstate__(
            {name: value for name, value in vars(self).items() if name != "tuning"} | {"_measure": measure}
        )
        return copy

    @property
    @abstractmethod
    def rule(self) -> Rule:
        """How the events were recorded."""

    @property
    @abstractmethod
    def kept(self) -> Summary | None:
        """The events or their bins, if they are at hand without reading anything again."""


class InMemory(Source):
    def __init__(self, space: Space, events: Events, needs: Needs, seed: int) -> None:
        self.events = events
        self.count = events.count
        self.total = events.total
        self.seed = seed
        self.space = _adapted(space, self.summary(0), needs)

    @cached_property
    def _summary(self) -> Summary:
        return self.events.summary(self.total)

    def summary(self, finest: float) -> Summary:
        return self._summary

    @property
    def kept(self) -> Summary:
        return self._summary

    @cached_property
    def _reading(self) -> Reading:
        return Reading.of(self.space, self.events)

    @property
    def rule(self) -> Rule:
        return self._reading.rule

    @property
    def pilot(self) -> Events:
        return self.events

    @property
    def reading(self) -> Reading:
        return self._reading

    @property
    def partitions(self) -> Partitions:
        return Chunks.of(self.events)

    @property
    def _sampled(self) -> tuple[Sample, list[str]]:
        return sample_of(self.space, self._reading, self.seed, self._measure)


class Streamed(Source):
    """Reads the data once for its size and a pilot sample, and once more for what the method needs."""

    def __init__(self, space: Space, partitions: Partitions, survey: Survey, needs: Needs, seed: int) -> None:
        self.count = survey.count
        self.total = survey.total
        self.seed = seed
        self.space = _adapted(space, survey.pilot.summary(survey.total), needs)
        self.found: list[tuple[Sample, list[str]]] = []
        self.__dict__["_live"] = partitions, survey

    @cached_property
    def _live(self) -> tuple[Partitions, Survey]:
        raise ValueError(
            "this model was fitted to a stream at a fixed bandwidth, and was saved without its events. "
            "Ask for intervals before saving it"
        )

    def _with(self, **changes: Any) -> Self:
        """A copy can still read the stream, which only a pickle leaves out."""
        live = {"_live": self._live} if "_live" in vars(self) else {}
        return super()._with(**live | changes)

    def summary(self, finest: float) -> Summary:
        each, add = (partial(summarise, self.space, finest, self.total), partial(add_summaries, self.space, finest))
        summary = self._live[0].reduce(each, add)
        assert summary is not None
        return shrunk(self.space, summary, finest)

    @property
    def pilot(self) -> Events:
        return self._live[1].pilot

    @property
    def reading(self) -> Reading | None:
        return self._reading if "_live" in vars(self) else None

    @property
    def partitions(self) -> Partitions | None:
        return self._live[0] if "_live" in vars(self) else None

    @property
    def _sampled(self) -> tuple[Sample, list[str]]:
        if not self.found:
            self.found.append(binned_sample(self.space, *self._live, self._reading, self.seed))
        return self.found[0]

    @property
    def kept(self) -> Summary | None:
        return self.found[0][0].with_excess if self.found else None

    @cached_property
    def _reading(self) -> Reading:
        survey = self._live[1]
        return Reading.of(self.space, survey.pilot, len(survey.pilot) / survey.rows)

    @property
    def rule(self) -> Rule:
        return self._reading.rule


def _adapted(space: Space, summary: Summary, needs: Needs) -> Space:
    return space.domain_for(undominated(summary) if needs.tuning else summary, needs.stretch, needs.reach)


def source_for(space: Space, data: Events | Partitions, needs: Needs, seed: int) -> Source:
    """Small data stay as they are, less the rows that weigh nothing."""
    if isinstance(data, Events) and not (data.weights is None and data.counts is None):
        data = data[data.mass > 0]
    if isinstance(data, Events) and _fits_in_memory(data, needs):
        return InMemory(space, data, needs, seed)
    partitions = Chunks.of(data) if isinstance(data, Events) else data
    survey = partitions.reduce(partial(Survey.of, seed), Survey.__add__)
    if survey is None:
        raise ValueError("there are no events, or all their weights or counts are zero")
    if survey.rows > len(survey.pilot):
        return Streamed(space, partitions, survey, needs, seed)
    if _fits_in_memory(survey.pilot, needs):
        return InMemory(space, survey.pilot, needs, seed)
    return Streamed(space, Chunks.of(survey.pilot), survey, needs, seed)


def _fits_in_memory(events: Events, needs: Needs) -> bool:
    return 0 < len(events) <= MOST_KEPT and not (needs.tuning and events.count > MOST_UNITS)
