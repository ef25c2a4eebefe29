"""Rows that depend on the rows before them, and the blocks of them that are nearly independent."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from orbweb.arrays import Array, blocks, digest, unique
from orbweb.core.space import Space
from orbweb.data.events import Events

LANDMARKS = 12  # events whose distances to all the others are the series that are correlated
FEWEST_ROWS = 20  # from which a correlation can be told
WEAKEST = 0.1  # the correlation between consecutive rows below which dependence changes little
EVIDENCE = 3.5  # deviations by which it must exceed that of independent rows
FADED = 0.05  # the correlation at which the dependence has ended
MEMORIES = 2.0  # a block's length in correlation times, so that little of it is near the next block
FEWEST_BLOCKS = 18  # from fewer, no method could tell even where the events lie, and a range would fill its window
UNSEEN = 4.0  # over the correlation times in a record: the most by which its variance falls short, as a share of it
MANY_GROUPS = 20  # from which the groups are a sample themselves, and their differences count as dependence


@dataclass(frozen=True, eq=False)
class Dependence:
    """Blocks that begin at the start of each track, which is a group or else all the rows.

    Attributes:
        times: How many correlation times the rows span.
        drift: If blocks had to be shorter than the dependence, how far one moves along each axis. Otherwise 0.
        length: How long a block is, in the order's unit or in seconds. Infinite if each track is one block.
        codes: The sorted codes of the tracks.
        starts: When each track begins.
        timed: Whether the order is dates or durations.
    """

    times: float
    drift: float
    length: float
    codes: Array
    starts: Array
    timed: bool

    @classmethod
    def of(cls, space: Space, events: Events) -> Self | None:
        """None if the events have no order, or do not depend on each other in it."""
        if events.order is None or len(events) < FEWEST_ROWS:
            return None
        codes, track = np.unique(_tracks(events), return_inverse=True)
        time = _numbers(events.order)
        coordinates = space.coordinates
        by_place = np.lexsort((events.points if coordinates is None else coordinates.key(events.points)).T)
        shuffled = np.random.default_rng(0).permutation(by_place)  # so that ties are in no telling order
        rows = shuffled[np.lexsort([time[shuffled], track[shuffled]])]
        time = time[rows]
        track = track[rows]
        correlation = _correlation(_series(space, events.points[shuffled[:LANDMARKS]], events.points[rows]), track)
        if len(correlation) < 2 or correlation[1] < max(WEAKEST, EVIDENCE / np.sqrt(2 * (len(rows) - len(codes)))):
            return None
        memory = 2 * correlation[: np.argmax(np.append(correlation, 0) < FADED)].sum() - 1
        size = int(np.ceil(min(MEMORIES * memory, len(rows) / FEWEST_BLOCKS)))
        spans = (time[size:] - time[:-size])[track[size:] == track[:-size]]
        gaps = np.diff(unique(time))
        if not len(gaps):
            return None
        length = max(float(np.median(spans)), float(gaps.min())) if len(spans) else np.inf
        starts = time[np.searchsorted(track, np.arange(len(codes)))]
        drift = 0.0
        if size < memory and len(spans) and coordinates is not None:
            xy = coordinates.embed(events.points[rows])
            moved = np.linalg.norm(xy[size:] - xy[:-size], axis=1)[track[size:] == track[:-size]]
            unseen = UNSEEN * memory / len(rows) * xy.var(axis=0).sum()
            drift = float(min(np.median(moved), np.sqrt(unseen))) / space.dim**0.5
        return cls(len(rows) / memory, drift, length, codes, starts, events.order.dtype.kind in "mM")

    def blocked(self, events: Events) -> Events:
        """The events with their blocks as groups."""
        assert events.order is not None
        tracks = _tracks(events)
        start = self.starts[np.minimum(np.searchsorted(self.codes, tracks), len(self.codes) - 1)]
        block = np.floor((_numbers(events.order) - start) / self.length + 1e-9) + 0.0
        groups = digest(np.column_stack([tracks, block.view(np.uint64)]))
        return Events(events.points, events.weights, events.counts, groups)

    def note(self, events: Events) -> str:
        count = len(unique(_tracks(self.blocked(events))))
        if self.length == np.inf:
            return f"rows depend on each other throughout each group, so the {count:,} groups count as independent"
        length = _duration(self.length) if self.timed else f"{float(f'{self.length:.3g}'):g} in the order"
        note = f"rows depend on those before them, so {count:,} blocks of {length} count as independent"
        if self.drift:
            note += f". The record spans the dependence only {self.times:.0f} times, so its events were spread out"
        return note


def is_dependent(space: Space, events: Events, order: Any = None, least: float = 0.0) -> bool:
    """Whether checked events depend on each other in their order, or in the one given, within their groups.

    Blocks that are shorter than `least` do not count.
    """
    events = events if order is None else events.ordered(order)
    return len(events) > 0 and (found := Dependence.of(space, events)) is not None and found.length >= least


def _tracks(events: Events) -> Array:
    return np.zeros(len(events), np.uint64) if events.groups is None else events.groups


def _numbers(order: Array) -> Array:
    return order.astype(np.int64) / 1e6 if order.dtype.kind in "mM" else order


def _duration(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit, size in units.items() if seconds >= 2 * size), "seconds")
    return f"{float(f'{seconds / units.get(unit, 1):.3g}'):g} {unit}"


def _series(space: Space, landmarks: Array, points: Array) -> Array:
    """For each landmark, the rank of each point's distance from it. Ranks keep outliers from deciding."""
    from scipy.spatial.distance import cdist

    coordinates = space.coordinates
    if coordinates is None:
        distances = space.between(landmarks, points)
    else:
        xy = coordinates.embed(np.vstack([landmarks, points]))
        xy = xy / np.maximum(xy.std(axis=0), 1e-9 * np.abs(xy).max() + 1e-300)
        distances = cdist(xy[: len(landmarks)], xy[len(landmarks) :])
    ranks = np.empty(distances.shape)
    for row, distance in enumerate(distances):
        _, index, counts = np.unique(distance, return_inverse=True, return_counts=True)
        ranks[row] = (np.cumsum(counts) - counts / 2)[index]
    return ranks


def _correlation(series: Array, track: Array) -> Array:
    """The mean autocorrelation of some series at each lag in rows, from the pairs that lie within one track."""
    sizes = np.bincount(track)
    if len(sizes) < MANY_GROUPS:
        series = series - np.array([np.bincount(track, x) / sizes for x in series])[:, track]
    series = series - series.mean(axis=1, keepdims=True)
    starts = np.cumsum(sizes) - sizes
    total = np.zeros(sizes.max())
    for size in np.unique(sizes):  # tracks of one length are transformed together
        alike = starts[sizes == size]
        for some in blocks(len(series), 1e6 / (size * len(alike))):
            spectrum = np.fft.rfft(series[some][:, alike[:, None] + np.arange(size)], 2 * size)
            total[:size] += np.fft.irfft(np.square(np.abs(spectrum)).sum(axis=(0, 1)))[:size]
    return total / max(total[0], 1e-300)
