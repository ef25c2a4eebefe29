"""`read_events`, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.prepared import Prepared
from orbweb.io.events.locators.calms import CALMS
from orbweb.io.events.locators.registry import space_for, with_time
from orbweb.io.events.reader import Reader
from orbweb.io.events.settings import Settings
from orbweb.io.events.stores import Store, local_store
from orbweb.io.events.survey import Survey
from orbweb.io.staging import PathLike
from orbweb.io.tables import Table
from orbweb.plot.ordering import naturally
from orbweb.spaces.dates import Cycle


@dataclass(frozen=True, eq=False, repr=False)
class TableEvents(Prepared):
    """Events from a table, with an account of its rows. `estimate` and a density's `pdf` take it.

    Printing one gives the summary that the command line prints. Its length is the number of rows that were used.

    Attributes:
        space: The space that the events are on.
        category: The value of `by` that these events have, if they came from `split`.
    """

    survey: Survey
    reader: Reader
    store: Store
    category: str | None = None

    @classmethod
    def of(cls, survey: Survey, reader: Reader, keep: Callable[[Table, Reader], Store] = local_store) -> TableEvents:
        """Read every row. `keep` makes the store for the events."""
        store = keep(survey.table, reader)
        if not store.tally.used:
            reasons = "".join(f"; {count:,} {reason}" for reason, count in store.tally.left_out.items())
            raise ValueError(f"{survey.table.path} has no events{reasons}")
        return cls(store.events(None), reader.locator.naming, reader.space, survey, reader, store)

    @property
    def left_out(self) -> dict[str, int]:
        """How many of the table's rows were left out, for each reason."""
        return dict(self.store.tally.left_out)

    @property
    def assumed(self) -> list[str]:
        """What was taken for granted about the columns."""
        return self.reader.assumed + self.store.tally.remarks

    @property
    def rows(self) -> Array:
        """Where each event stands: its line or feature in a file, from 1, or its position in a DataFrame."""
        return self.store.lines(self.category)

    @property
    def calms(self) -> float:
        """The share of the readings that were left out as calm. A wind rose takes it: `plot(calms=events.calms)`."""
        tally = self.store.tally
        count = tally.left_out[CALMS] if self.category is None else tally.calms[self.category]
        return count / (count + len(self))

    @property
    def facts(self) -> dict[str, object]:
        """What became of the rows, and on what space, for scripts."""
        space = {"space": repr(self.space), "unit": self.space.unit, "space_notes": self.space.notes()}
        return self.reader.facts(self.store.tally) | space

    def settling(self, space: Space) -> Space:
        asked = self.reader.asked
        return self.space if asked is not self.reader.space and space.same_as(asked) else space

    def column(self, name: str) -> pd.Series:
        """The events' cells in another column, as the table holds them."""
        found = self.survey.named(name)
        return pd.concat(chunk[found] for chunk in self.survey.table.chunks([found])).loc[self.rows]

    def split(self) -> dict[str, TableEvents]:
        """The events for each value of `by`, in natural order: 2 comes before 10, and Monday before Friday."""
        if "by" not in self.reader.roles:
            raise ValueError("to split events, read them with by= the name of a column")
        parts = {}
        for category in naturally(self.store.tally.categories):
            space = self.reader.locator.space_of(category)
            events = self.store.events(category)
            parts[category] = TableEvents(events, self.naming, space, self.survey, self.reader, self.store, category)
        return parts

    def __len__(self) -> int:
        tally = self.store.tally
        return tally.used if self.category is None else tally.categories[self.category]

    def __repr__(self) -> str:
        lines = self.reader.summary(self.store.tally)
        if self.category is not None:
            lines.append(f"  of those   {len(self):,} with {self.reader.roles['by'].strip()} = {self.category}")
        return "\n".join(lines)


def read_events(
    path: PathLike | pd.DataFrame,
    space: Space | type[Space] | Result,
    *,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    weights: str | None = None,
    counts: str | None = None,
    groups: str | None = None,
    order: str | Literal[False] | None = None,
    time: str | None = None,
    cycle: Cycle | None = None,
    dayfirst: bool | None = None,
    by: str | None = None,
    where: str | Sequence[str] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    crs: object = None,
    angles: str | None = None,
    phase: str | None = None,
    drop_far: bool = False,
    keep_calms: bool = False,
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> TableEvents:
    """Read a table's events, as the command line does. Messages name the arguments as its options: `--drop-far`.

    Args:
        path: Any file that `orbweb fit` reads, or a DataFrame.
        space: Where the events lie. A class such as `SO3`, `Circle` or `Simplex` takes its symmetry, period or
            dimension from the table. A `Density` has the table read in the frame and columns that it was fitted on.
        columns: Those that locate an event, where their names do not show it. A dict also gives their meanings,
            as in `{"strike": "S", "dip": "D"}`.
        weights: A column of importance or severity.
        counts: A column with the number of events in each row.
        groups: A column that labels dependent events.
        order: A column of times or sequence numbers, where rows may depend on those before them. By default,
            the table's dates if its rows do depend on each other in time. False takes the rows as independent.
        time: A column of dates, or several: "date,time" or "year,month,day,hour". The events' `space` is then the
            given one times a `Timeline`. Plain numbers lie on a `Box`.
        cycle: "day", "week" or "year", for a `Circle` in place of the timeline.
        dayfirst: How to read `01/02/2021`, where the column allows both ways.
        by: A column by whose values `split` parts the events.
        where: Conditions that a row must meet, such as `"year>=2020"` or `"species=tiger,leopard"`.
        missing: Codes for a missing value, besides the usual ones. Their rows are counted and left out.
        crs: The CRS of the places, if the file does not say.
        angles: The unit of columns of angles: "degrees", "radians" or "hours".
        phase: The phase of an EBSD scan. By default it is the commonest.
        drop_far: Count and leave out events that are too far from the space, which are otherwise an error.
        keep_calms: Keep directions that were read at a speed of zero.
        layer: The layer or sheet with the events.
        decimal: The decimal mark, where 1,234 is ambiguous.
        encoding: That of text which is not UTF-8, UTF-16 or Windows-1252.

    Raises:
        ValueError: If a column's meaning is open, a cell cannot be read, or an argument would have no effect.

    Examples:
        >>> import orbweb as ow
        >>> import pandas as pd
        >>> crashes = pd.DataFrame({"CRASH TIME": ["8:15", "5:30 PM", None]})
        >>> events = ow.read_events(crashes, ow.Circle(24))
        >>> events.points.tolist(), events.left_out
        ([8.25, 17.5], {'with an empty coordinate': 1})
        >>> ow.estimate(events.space, events, ow.Heat(1)).total
        2.0
    """
    settings = Settings(
        columns=columns,
        weights=weights,
        counts=counts,
        groups=groups,
        order=order,
        time=time,
        cycle=cycle,
        dayfirst=dayfirst,
        by=by,
        where=where,
        missing=missing,
        crs=crs,
        angles=angles,
        phase=phase,
        drop_far=drop_far,
        keep_calms=keep_calms,
        layer=layer,
        decimal=decimal,
        encoding=encoding,
    )
    if isinstance(space, Result):
        survey = Survey.open(path, settings, space.naming)
        return TableEvents.of(survey, Reader(survey, space.space))
    if not (isinstance(space, Space) or isinstance(space, type) and issubclass(space, Space)):
        raise ValueError(f"space must be a space such as orbweb.Sphere(), got {type(space).__name__}")
    survey = Survey.open(path, settings)
    whole = with_time(survey, lambda places: space if isinstance(space, Space) else space_for(places, space))
    return TableEvents.of(survey, Reader(survey, whole))
