"""The result of a comparison."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from orbweb.answers.hotspots.search import check_test
from orbweb.answers.layers import Bounds, Layer
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.columns import with_columns
from orbweb.comparison import overall
from orbweb.comparison.areas import Areas
from orbweb.comparison.labels import code_of
from orbweb.comparison.layers import Contrast, Contrasts, Pooled, Risk
from orbweb.comparison.odds import Odds
from orbweb.comparison.overlap import overlap
from orbweb.comparison.pool import Pool
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Summary
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.data.source import InMemory
from orbweb.errors import plural, share

if TYPE_CHECKING:
    from pandas import DataFrame

LEVEL = 0.05  # of the areas that a picture outlines
SHUFFLES = 999


class Comparison(Result):
    """Where each label is more or less common than the others, as `compare` returns it. Printing one sums it up.

    Attributes:
        space: The space that was given.
        labels: In order.
        reference: The label that the others are compared with. If it is None, each is compared with all the rest.

    Examples:
        >>> import orbweb as ow
        >>> hours = [1, 2, 3, 22, 23, 24] * 3 + [10, 11, 12, 13, 14] * 4
        >>> seen = ow.compare(ow.Circle(24), hours, ["owl"] * 18 + ["lark"] * 20, groups=range(38))
        >>> seen.counts, seen.p_value
        ({'lark': 20, 'owl': 18}, 0.001)
    """

    def __init__(
        self,
        space: Space,
        source: InMemory,
        codes: Array,
        labels: tuple[Hashable, ...],
        reference: Hashable,
        odds: Odds,
        naming: Naming,
        notes: list[str],
    ) -> None:
        self.space = space
        self.source = source
        self.codes = codes
        self.labels = labels
        self.reference = reference
        self.odds = odds
        self.naming = naming
        self.notes = notes

    @property
    def domain(self) -> Space:
        return self.source.space

    @property
    def field(self) -> Field:
        return self.odds.pooled

    @property
    def events(self) -> Summary:
        return Summary(self.source.events.points, self.source.events.mass)

    @property
    def counts(self) -> dict[Hashable, int]:
        """How many events have each label."""
        events = self.source.events
        return dict(zip(self.labels, np.bincount(self.codes, events.counts).astype(int).tolist(), strict=True))

    @property
    def focus(self) -> Hashable:
        """The label that is meant when none is named: the rarest that is not the reference, or the last of equals."""
        counts = self.counts
        return min((label for label in reversed(self.labels) if label != self.reference), key=counts.__getitem__)

    @cached_property
    def layers(self) -> dict[str, Layer]:
        layers: dict[str, Layer] = {}
        for code, label in enumerate(self.labels):
            if label != self.reference:
                layers[f"relative_risk_{label}"] = self._risk(code)
        for code, label in enumerate(self.labels):
            layers[f"probability_{label}"] = Contrast(
                f"probability of {label}", self._contrasts, code, self._rest(code)
            )
        return layers | {"density": Pooled(self.field)}

    @property
    def usual_layer(self) -> str:
        return f"relative_risk_{self.focus}"

    @property
    def listed(self) -> list[str]:
        return [name for name in self.layers if name != "density"]

    def columns(self, cells: Cells, interval: float | None = None) -> dict[str, Array]:
        """Also the weight of each label's events."""
        columns = super().columns(cells, interval)
        for code, label in enumerate(self.labels):
            own = self.source.events[self.codes == code]
            columns[f"observed_{label}"] = cells.count(own.points, own.mass)
        return columns

    def probability(self, points: Any) -> "DataFrame":
        """A row for each point and a column for each label: the chance that an event there has it.

        Examples:
            >>> import orbweb as ow
            >>> seen = ow.compare(ow.Circle(24), [6, 6, 18, 18], list("abab"), counts=[900, 100, 100, 900])
            >>> seen.probability([6]).round(1)
                 a    b
            0  0.9  0.1
        """
        import pandas as pd

        shares = special.softmax(self._contrasts.at(self.checked(points))[0], axis=1)
        index = points.index if isinstance(points, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(shares, index, pd.Index(self.labels, tupleize_cols=False))

    def relative_risk(self, points: Any, label: Hashable = None) -> Array:
        """A label's density over the reference's, or over that of all the others. 1 means no difference.

        Examples:
            >>> import orbweb as ow
            >>> seen = ow.compare(ow.Circle(24), [6, 6, 18, 18], list("abab"), counts=[6000, 3000, 3000, 6000])
            >>> seen.relative_risk([6, 18], "a").round(1)
            array([2. , 0.5])
        """
        places = self.checked(points)
        if label is not None and self.labels[code_of(label, self.labels)] == self.reference:
            return np.ones(len(places))
        return self._risk(self._code(label)).at(places)

    def interval(self, points: Any, label: Hashable = None, level: float = 0.95) -> Bounds:
        """Pointwise bounds on `relative_risk`.

        Examples:
            >>> import orbweb as ow
            >>> clock = ow.Circle(24)
            >>> low, high = ow.compare(clock, clock.uniform(200), ["a", "b"] * 100).interval([6], "a")
            >>> bool(low[0] < 1 < high[0])
            True
        """
        share(level, "level")
        return self._risk(self._code(label)).interval(self.checked(points), level)

    @cached_property
    def p_value(self) -> float:
        """Of the hypothesis that labels do not depend on place, from 999 shuffles of them, or 199 if they are many."""
        return overall.p_value(self.domain, self._pool, self.source.seed)

    @property
    def overlap(self) -> float:
        """The integral of the smaller of two labels' densities: 1 if they are the same, and 0 if they never meet."""
        return self._overlap(self._pair(), 0.95)[0]

    def overlap_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Bounds on `overlap`.

        Examples:
            >>> import orbweb as ow
            >>> seen = ow.compare(ow.Circle(24), [6, 6, 18, 18], list("abab"), counts=[7000, 3000, 3000, 7000])
            >>> [round(bound, 1) for bound in seen.overlap_interval()]
            [0.6, 0.6]
        """
        return self._overlap(self._pair(), level)[1:]

    def overlaps(self, level: float = 0.95) -> "DataFrame":
        """A row for each pair of labels, with their `overlap` and its bounds.

        Examples:
            >>> import orbweb as ow
            >>> clock = ow.Circle(24)
            >>> ow.compare(clock, clock.uniform(90), list("abc") * 30).overlaps().columns.tolist()
            ['first', 'second', 'overlap', 'low', 'high']
        """
        import pandas as pd

        pairs = combinations(range(len(self.labels)), 2)
        rows = [(self.labels[a], self.labels[b], *self._overlap([a, b], level)) for a, b in pairs]
        return pd.DataFrame(rows, columns=["first", "second", "overlap", "low", "high"])

    def hotspots(
        self, label: Hashable = None, level: float = LEVEL, radius: float | None = None, *, simulations: int = SHUFFLES
    ) -> "DataFrame":
        """Separate places where a label is more common than chance explains, strongest evidence first.

        The table is that of `Density.hotspots`. `others` counts the events there that the label is compared with,
        and `expected` is the label's usual share of both together.

        Args:
            label: By default the `focus`.
            level: Rows whose `p_value`, which allows for the search over places and sizes, is above this are left out.
            radius: The most that a hotspot may reach from its centre.
            simulations: How many shuffles of the labels the search is compared with.

        Examples:
            >>> import orbweb as ow
            >>> seen = ow.compare(ow.Circle(24), [0, 8, 16] * 2, list("aaabbb"), counts=[20, 60, 20, 100, 100, 100])
            >>> seen.hotspots("a")[["observed", "expected", "others"]]
               observed  expected  others
            0        60      40.0     100
        """
        return self._search(self._code(label), (1,), level, radius, simulations)[1]

    def areas(
        self, label: Hashable = None, level: float = LEVEL, radius: float | None = None, *, simulations: int = SHUFFLES
    ) -> "DataFrame":
        """Like `hotspots`, for places where a label is common or rare. `direction` is "high" or "low".

        `p_value` allows for both directions. These are the areas that a map outlines.

        Examples:
            >>> import orbweb as ow
            >>> seen = ow.compare(ow.Circle(24), [0, 8, 16] * 2, list("aaabbb"), counts=[5, 60, 30, 100, 100, 100])
            >>> sorted(seen.areas("a").direction)
            ['high', 'low']
        """
        return self._areas(self._code(label), level, radius, simulations)[0]

    @cached_property
    def _pool(self) -> Pool:
        return Pool.of(self.domain, self.source.reading, self.codes)

    @cached_property
    def _contrasts(self) -> Contrasts:
        return Contrasts(self.odds, np.bincount(self.codes, self.source.events.mass))

    def _code(self, label: Hashable) -> int:
        return code_of(self.focus if label is None else label, self.labels)

    def _rest(self, code: int) -> list[int]:
        return [other for other in range(len(self.labels)) if other != code]

    def _others(self, code: int) -> list[int]:
        """What a label is compared with. For the reference itself, that is all the rest."""
        if self.reference is None or self.labels[code] == self.reference:
            return self._rest(code)
        return [self.labels.index(self.reference)]

    def _risk(self, code: int) -> Risk:
        others = self._others(code)
        against = self.labels[others[0]] if len(others) == 1 else "the rest"
        noun = f"relative risk of {self.labels[code]} to {against}"
        return Risk(noun, self._contrasts, code, others, partial(self._areas, code, LEVEL, None, SHUFFLES))

    def _pair(self) -> list[int]:
        if len(self.labels) > 2:
            raise ValueError(f"an overlap is of two labels, and there are {len(self.labels)}. Use overlaps()")
        return [0, 1]

    def _overlap(self, pair: list[int], level: float) -> tuple[float, float, float]:
        share(level, "level")
        pool = self._pool.parted(pair[0], pair[1:])
        log = self.odds.at(pool.points)[0]
        return overlap(pool, log[:, pair[0]] - log[:, pair[1]], self.odds.structure[pair].max(), level)

    def _search(
        self, code: int, signs: tuple[int, ...], level: float, radius: float | None, simulations: int
    ) -> "tuple[Areas, DataFrame]":
        check_test(level, simulations)
        check_test(level / len(signs), simulations)
        others = self._others(code)
        found = Areas.of(
            self.domain, self._pool.parted(code, others), signs, level, radius, simulations, self.source.seed
        )
        events = self.source.events
        return found, found.frame(self, events[self.codes == code], events[np.isin(self.codes, others)])

    def _areas(
        self, code: int, level: float, radius: float | None, simulations: int
    ) -> "tuple[DataFrame, Callable[[Array], Array]]":
        found, table = self._search(code, (1, -1), level, radius, simulations)
        table = with_columns(table, {"direction": np.where(found.signs > 0, "high", "low")})
        return table[["rank", "direction", *table.columns[1:-1]]], found.sides

    def __repr__(self) -> str:
        lines = [
            f"Comparison of {self.source.count:,} events with {len(self.labels)} labels",
            f"space      {'; '.join([repr(self.space), *self.space.notes()])}",
        ]
        for code, (label, count) in enumerate(self.counts.items()):
            told = "the reference"
            if label != self.reference:
                risk = self._risk(code).at(self._pool.points)
                told = f"relative risk from {risk.min():.3g} to {risk.max():.3g}"
            lines.append(f"label      {label}: {count:,} {plural('event', count)}, {told}")
        lines.append(f"p-value    {self.p_value:.3g}, of the hypothesis that labels do not depend on place")
        if len(self.labels) == 2:
            lines.append("overlap    {:.2f} (95% interval {:.2f} to {:.2f})".format(*self._overlap([0, 1], 0.95)))
        return "\n  ".join([*lines, *(f"note       {note}" for note in self.notes)])
