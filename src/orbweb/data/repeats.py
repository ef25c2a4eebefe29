"""What repeated locations mean, and so which events count as independent.

Plain cross-validation answers repeats with spikes. If they come from rounding, each event is spread over
its cell. If they are one site recorded again, the site is one unit and is held out whole.
"""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array, Random, digest, distinct, ranges
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.sites import sites_of
from orbweb.saved import Saved

BATCHES = 20  # stand in for the units of data too large to keep apart
MOST_UNITS = 200_000


@dataclass(frozen=True, eq=False)
class Rule(Saved):
    independent: bool = False  # whether events at one place are separate units
    steps: Array | None = None  # the lattice's step in each reading, or 0
    copies: int = 1  # how many times every event was recorded
    note: str = ""
    origin: float | None = None  # a point of the lattice, if the values lie only near it

    def finest(self, space: Space) -> float:
        """At this bandwidth the lattice leaves ripples of about 0.1%."""
        return 0.0 if self.steps is None else 0.62 * sites_of(space).cell_length(self.steps)

    def restored(self, space: Space, points: Array) -> Array:
        """Undo a second rounding, such as to whole degrees from a coarser scale."""
        readings = None if self.origin is None else sites_of(space).read(points)
        if readings is None or self.steps is None:
            return points
        return sites_of(space).place(self.origin + self.steps * np.rint((readings - self.origin) / self.steps))

    def jitter(self, space: Space, points: Array, uniform: Array) -> Array:
        readings = None if self.steps is None else sites_of(space).read(self.restored(space, points))
        if readings is None or self.steps is None:
            return points
        return sites_of(space).place(readings + self.steps * (uniform - 0.5))


def find_rule(space: Space, events: Events, complete: bool = True) -> Rule:
    """Judge from the events, which if not `complete` are a random part of the data."""
    if events.groups is not None:
        return Rule(note="each group is held out together")
    if space.coordinates is None:
        return Rule(independent=True)
    first, site = distinct(sites_of(space).key(events.points))
    counts = np.bincount(site, events.each(events.counts)).astype(np.int64)
    repeated = 1 - len(counts) / counts.sum()
    sites = f"{repeated:.0%} of the events repeat a site, and each site is held out whole" if repeated > 0.005 else ""
    readings = sites_of(space).read(events.points[first])
    steps = np.zeros(0) if readings is None else np.array([_step(x) for x in readings.T])
    if readings is None or not steps.any():
        return Rule(note=sites)
    copies = int(np.gcd.reduce(counts)) if complete and len(counts) > 3 else 1
    if counts.min() == counts.max():
        copies = int(counts[0])
    origin, first_reading = None, float(readings.min())
    if len(steps) == 1 and (heaps := _heaping(np.rint((readings[:, 0] - first_reading) / steps), counts / copies)):
        period, start, strength = heaps
        origin, steps = first_reading + start * steps[0] if strength > 0.5 else None, period * steps
    rounded = steps.all() and _crowded(np.rint((readings - readings[0]) / steps), counts > copies)
    sizes = " × ".join(f"{step:.3g}" for step in steps if step)
    note = f"values are rounded to {sizes}, and were spread over their cells for tuning"
    return Rule(bool(rounded), steps, copies if rounded else 1, note if rounded else sites, origin)


def _step(x: Array) -> float:
    """The step of the lattice that the values lie on, or 0. A few strays and a little slop are allowed."""
    gaps = np.diff(np.sort(x))
    gaps = gaps[gaps > 1e-9 * np.ptp(x) + 1e-14 * np.abs(x).max()]
    if len(gaps) < 2 or len(gaps) < 12 and len(x) > len(gaps) + 1 and len(x) < 2 * len(gaps):
        return 0.0
    usual, small = np.quantile(gaps, [0.4, 0.05], method="lower")
    for gap, parts in [(usual, 1), (small, 1), *((small, parts) for parts in (2, 3) if len(gaps) >= 24)]:
        step = gaps[np.abs(gaps / gap - 1) < 0.1].mean() / parts
        near = gaps[gaps < 6.5 * step] / step
        fits = (np.abs(near - np.rint(near)) < 0.06) & (near > 0.5)
        if fits.mean() >= 0.9 and fits.sum() >= min(12, len(gaps)):
            return float(step)
    return 0.0


def _crowded(cells: Array, repeated: Array) -> bool:
    """Whether most repeated cells have occupied neighbours, as they would if rounding made the repeats."""
    if not repeated.any():
        return False
    known, steps = digest(cells), np.vstack([np.eye(cells.shape[1]), -np.eye(cells.shape[1])])
    return bool(np.any([np.isin(digest(cells[repeated] + step), known) for step in steps], axis=0).mean() > 0.5)


def _heaping(cells: Array, counts: Array) -> tuple[float, float, float] | None:
    """Where values heap, as when a coarser scale was converted or preferred: period, start and strength."""
    if not 40 <= cells.max() <= 1e5:
        return None
    histogram = np.bincount(cells.astype(int), counts)
    size = 4 * len(histogram)
    strength = np.abs(np.fft.rfft(histogram, size)) / histogram.sum()
    low = size // 24  # periods of up to 24 cells
    floor = np.minimum.accumulate(strength)[low:]
    clear = (strength[low:] > max(0.05, 4.5 / np.sqrt(counts.sum()))) & (strength[low:] > 5 * np.median(strength[low:]))
    clear &= (strength[low:] > 0.55 * strength[low:].max()) & (strength[low:] > 5 * floor)
    if not clear.any():
        return None
    start = low + int(np.argmax(clear))
    peak = start + int(np.argmax(strength[start : start + 8]))
    # Heaps make a sharp line in the spectrum, where a narrow mode or a comb of a few makes a broad one.
    beside = strength[[max(peak - peak // 8, 0), min(peak + peak // 8, len(strength) - 1)]].min()
    if peak < 48 or strength[peak] < 4 * beside:
        return None
    frequencies = (peak + np.linspace(-1, 1, 101)) / size
    waves = np.exp(2j * np.pi * np.outer(frequencies, cells)) @ counts / counts.sum()
    best = np.abs(waves).argmax()
    return 1 / frequencies[best], np.angle(waves[best]) / (2 * np.pi * frequencies[best]), abs(waves[best])


def split(events: Events, rule: Rule, rng: Random) -> tuple[Array, Array, Array]:
    """Rows of independent events, from rows with counts: each one's source row, weight and batch."""
    counts, weights = events.each(events.counts) / rule.copies, events.each(events.weights) * rule.copies
    pieces = np.ceil(counts)
    if counts.sum() > max(MOST_UNITS, len(counts)):
        allowed = BATCHES * np.maximum(np.floor(counts * (MOST_UNITS / BATCHES / counts.sum())), 1)
        pieces = np.minimum(pieces, allowed)
    row, rank = ranges(pieces.astype(int))
    size, batch = np.ones(len(row)), rng.integers(BATCHES, size=len(row))
    if (lumped := (pieces < counts)[row]).any():  # lumps as uneven as chance would make them
        size[lumped], batch[lumped] = (rng.poisson((counts / pieces)[row[lumped]]) + 1e-9, rank[lumped] % BATCHES)
    return row, size * (weights * counts / np.bincount(row, size))[row], batch
