"""Places where one label is more or less common, beside some others, than chance explains."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from orbweb.answers.hotspots.places import Neighbourhoods, Place
from orbweb.answers.hotspots.search import search
from orbweb.answers.hotspots.table import peaks, table
from orbweb.answers.hotspots.windows import Windows
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.comparison.overall import gathering
from orbweb.comparison.pool import Pool
from orbweb.comparison.shuffling import Shuffling
from orbweb.comparison.windows import windows_over
from orbweb.core.space import Space
from orbweb.data.events import Events

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Areas:
    """Separate places, strongest evidence first.

    Attributes:
        signs: 1 for each place where the label is common, and −1 where it is rare.
    """

    hoods: Neighbourhoods
    places: list[Place]
    peaks: Array
    signs: Array
    p_values: Array

    @classmethod
    def of(
        cls,
        space: Space,
        pool: Pool,
        signs: tuple[int, ...],
        level: float,
        radius: float | None,
        shuffles: int,
        seed: int,
    ) -> Self:
        """For the first of a pool's two labels. The level is shared among the `signs` that are looked for."""
        shuffling = Shuffling.of(pool)
        masses = shuffling.pool.masses
        hoods = windows_over(space, pool.points, masses.sum(axis=1), radius)
        gather = gathering(hoods)
        values = gather @ masses
        rng = np.random.default_rng(seed)
        found = []
        for sign in signs:
            side = int(sign < 0)  # a lack of one label is a surplus of the other

            def simulate(count: int, side: int = side) -> Array:
                return gather @ shuffling.masses(count, rng)[:, :, side]

            total = values[:, side].sum()
            marks = np.full(int(np.ceil(total)), total / np.ceil(total))
            found.append(search(hoods, values[:, side], marks, level / len(signs), shuffles, rng, simulate))
        chances = len(signs) * np.concatenate([each.p_values for each in found])
        order = np.argsort(chances, kind="stable")
        windows = Windows.joined([each.windows for each in found])[order]
        directions = np.repeat(signs, [len(each.windows) for each in found])[order]
        tops = [peaks(space, hoods, each.windows, values[:, int(s < 0)]) for s, each in zip(signs, found, strict=True)]
        rising = np.argsort(windows.totals(hoods.slots))  # a small low area may lie within a large high one
        drawn = hoods.places(windows[rising], hoods.slots > 0)
        places = [drawn[turn] for turn in np.argsort(rising)]
        return cls(hoods, places, np.vstack(tops)[order], directions, chances[order])

    def sides(self, points: Array) -> Array:
        """The sign of the place that each point lies in, or 0."""
        sides = np.zeros(len(points), int)
        for sign, rows in zip(self.signs, self.hoods.members(self.places, points), strict=True):
            sides[rows] = sign
        return sides

    def frame(self, result: Result, own: Events, others: Events) -> "DataFrame":
        """With the counts of the label's `own` events and of the `others` that it is compared with."""
        observed, weight = self._inside(own)
        rest, rest_weight = self._inside(others)
        expected = own.count * (observed + rest) / (own.count + others.count)
        expected_weight = own.total * (weight + rest_weight) / (own.total + others.total)
        columns = {"observed": observed.astype(np.int64), "expected": expected, "others": rest.astype(np.int64)}
        if own.weights is not None:
            columns |= {"weight": weight, "expected_weight": expected_weight}
        columns["ratio"] = weight / np.maximum(expected_weight, 1e-300)
        columns["size"] = np.array([place.size for place in self.places])
        columns["p_value"] = self.p_values
        return table(result, self.hoods, self.places, self.peaks, columns)

    def _inside(self, events: Events) -> Array:
        """The number of the events in each place, and their weight."""
        amounts = np.column_stack([events.each(events.counts), events.mass])
        members = self.hoods.members(self.places, events.points)
        return np.array([amounts[rows].sum(axis=0) for rows in members]).reshape(-1, 2).T
