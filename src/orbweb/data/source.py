"""Where a method gets its data: arrays in memory, or partitions that are reduced one by one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from orbweb.arrays import Array, distinct
from orbweb.core.fields import Summary
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.partitions import Chunks, Partitions
from orbweb.data.reductions import MOST_KEPT, Bins, Survey, add_summaries, bin_size, summarise
from orbweb.data.repeats import BATCHES, MOST_UNITS, find_rule
from orbweb.data.sample import Sample
from orbweb.data.sites import sites_of
from orbweb.saved import Saved


@dataclass(frozen=True)
class Needs:
    """What a method asks of its data."""

    tuning: bool = True
    stretch: Array | bool = True  # how to scale the axes of a flat space, as for `Space.domain_for`
    reach: float = 0.0  # how far its kernels reach, if that is known beforehand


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
        self.space = space.domain_for(self.summary(0), needs.stretch, needs.reach)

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

    def __init__(self, space: Space, partitions: Partitions, survey: Survey, needs: Needs, seed: int) -> None:
        self.count, self.total, self.seed = survey.count, survey.total, seed
        self.space = space.domain_for(survey.pilot.summary(survey.total), needs.stretch, needs.reach)
        self.found: list[tuple[Sample, list[str]]] = []
        self.__dict__["_live"] = partitions, survey

    @cached_property
    def _live(self) -> tuple[Partitions, Survey]:
        raise ValueError(
            "this model was fitted to a stream at a fixed bandwidth, and was saved without its events. "
            "Ask for intervals before saving it"
        )

    def summary(self, finest: float) -> Summary:
        each, add = (partial(summarise, self.space, finest, self.total), partial(add_summaries, self.space, finest))
        summary = self._live[0].reduce(each, add)
        assert summary is not None
        return sites_of(self.space).summarise(summary, finest)

    @property
    def tuning(self) -> tuple[Sample, list[str]]:
        if not self.found:
            self.found.append(self._binned(*self._live))
        return self.found[0]

    @property
    def kept(self) -> Summary | None:
        return self.found[0][0].whole if self.found else None

    def _binned(self, partitions: Partitions, survey: Survey) -> tuple[Sample, list[str]]:
        space, complete = self.space, survey.rows == len(survey.pilot)
        rule = find_rule(space, survey.pilot, complete)
        size = bin_size(space, survey.pilot.points, survey.rows, rule)
        bins = partitions.reduce(partial(Bins.of, space, rule, size, self.seed), Bins.__add__)
        assert bins is not None
        first = distinct(sites_of(space).key(bins.points))[1].argsort(kind="stable")
        table = bins.table[first][:, np.flatnonzero(bins.table.sum(axis=0))] / self.total
        # Each unit lies in one batch, so the scatter between batches measures the units' squared weights.
        scatter = (table.data @ table.data - np.square(table.sum(axis=1)).sum() / BATCHES) / (1 - 1 / BATCHES)
        if survey.pilot.groups is not None:
            pilot = np.bincount(np.unique(survey.pilot.groups, return_inverse=True)[1], survey.pilot.mass)
            pairs = pilot @ pilot - survey.pilot.mass @ survey.pilot.mass
            scatter = max(scatter, pairs / pilot.sum() ** 2)
        finest = max(rule.finest(space), 0.62 * size * (space.coordinates is not None))
        sample = Sample(
            space, bins.points[first], table, None, 1 / max(scatter, 1 / self.count), finest, rule, self.seed
        )
        note = f"events were binned into {len(first):,} cells, so the finest scale is {sample.finest:.3g}"
        return sample, [rule.note] * bool(rule.note) + [note]


def source_for(space: Space, data: Events | Partitions, needs: Needs, seed: int) -> Source:
    """Small data stay as they are."""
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
