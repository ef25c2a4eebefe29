"""Dates with no time, which stand for the day, week, month or year that they begin."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array

FEW = 100  # moments, which mostly show at once that they have times
ENOUGH = 12  # dates, which do not all begin a week or a month by chance


@dataclass(frozen=True)
class Period:
    """`count` of one of NumPy's units of time, which last about so many `days`."""

    count: int
    unit: str
    days: float

    def _start(self, clock: Array) -> Array:
        return clock.astype(f"datetime64[{self.unit}]")

    def phase(self, clock: Array) -> Array:
        """How far into the period each moment is. A week may begin on any day."""
        start = self._start(clock)
        return np.column_stack([(clock - start).astype(np.int64), start.astype(np.int64) % self.count])

    def after(self, clock: Array) -> Array:
        return (self._start(clock) + np.array(self.count, f"timedelta64[{self.unit}]")).astype(clock.dtype)


LONGEST_FIRST = Period(1, "Y", 365.25), Period(1, "M", 30.44), Period(7, "D", 7), Period(1, "D", 1)


def period_begun(clock: Array, most: float = np.inf) -> Period | None:
    """The longest period, of at most so many days, that each of these moments begins."""
    if len(clock) > FEW and period_begun(clock[:FEW], most) is None:
        return None
    for period in LONGEST_FIRST:
        late, weekday = period.phase(clock).T
        if period.days <= most and not late.any() and (weekday == weekday[:1]).all():
            return period
    return None


def middles(clock: Array, most: float) -> Array:
    """Of the periods that the moments begin, if they do. A handful of dates stand only for their days."""
    most = most if len(clock) >= ENOUGH else min(most, 1)
    period = period_begun(clock, most)
    return clock if period is None else clock + (period.after(clock) - clock) // 2


def telling(clock: Array) -> Array:
    """A few rows that begin the same periods as all of them do."""
    phases = np.hstack([period.phase(clock) for period in LONGEST_FIRST])
    return np.append(phases.argmin(axis=0), phases.argmax(axis=0))
