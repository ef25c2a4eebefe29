"""Events on a product: a place and a time, or a direction and a speed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.io.events import choosing
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.locators.calms import CALMS
from orbweb.io.events.locators.periods import periodic_space
from orbweb.io.events.locators.times import InCycle, is_dated
from orbweb.io.events.meanings import DIRECTION, SPEED
from orbweb.io.events.rows import Rows, Tally
from orbweb.io.events.survey import Survey, listed
from orbweb.spaces.dates import PERIODS, Cycle
from orbweb.spaces.flat.spaces import Box, Circle
from orbweb.spaces.product.space import Product


def _second_column(survey: Survey) -> str:
    """The user's `time`, or the last of `columns`, or the model's last column, or the table's speed."""
    if survey.settings.time is not None:
        return survey.settings.time
    if len(survey.settings.listed) > 1:
        return survey.settings.listed[-1].rpartition("=")[2]
    if survey.model.columns and all(map(survey.alike, survey.model.columns[-1].split(","))):
        return survey.model.columns[-1]
    speeds = choosing.candidates(survey, SPEED)
    if len(speeds) > 1:
        raise ValueError(f"{survey.table.path}: any of {listed(speeds)} could be meant. Choose with --columns")
    if not speeds:
        raise choosing.unclear(survey, "a time or a speed", "Name a time with --time, or both columns with --columns")
    return speeds[0]


def apart(survey: Survey) -> tuple[Survey, Survey]:
    """The table as each factor sees it."""
    text = _second_column(survey)
    names = survey.listing(text)
    settings = survey.settings
    entries = settings.listed if settings.time is not None else settings.listed[:-1] or settings.listed
    model = survey.model
    if not model.meanings:
        model = replace(model, columns=())
    first = replace(model, columns=model.columns[:-1], meanings=model.meanings[:-1], units=model.units[:-1])
    second = Naming(model.columns[-1:], "", model.meanings[-1:], model.units[-1:])
    return (
        survey.narrowed(replace(settings, columns=entries or None), first, without=names),
        survey.narrowed(replace(settings, columns=list(names), angles=None), second),
    )


def wind_space(survey: Survey, periods: list[float]) -> Product:
    """Directions times speeds."""
    return Product(periodic_space(apart(survey)[0], periods, 1), Box([(0, np.inf)]))


class Paired(Locator[Product]):
    """Each factor has its own locator. A row that either leaves out is left out."""

    def __init__(self, survey: Survey, space: Product, locate: Callable[[Survey, Space], Locator[Any]]) -> None:
        super().__init__(survey, space)
        first, second = apart(survey)
        self.first = locate(first, space.a)
        length = _cycle(survey, space.b)
        if length and is_dated(second, _second_column(survey)):
            self.second: Locator[Any] = InCycle(second, space.b, length)  # type: ignore[arg-type]
        elif length in ("week", "year"):
            raise ValueError(
                f"{survey.table.path}: {_second_column(survey)} must hold dates, for a cycle of a {length}"
            )
        else:
            self.second = locate(second, space.b)
        if self.first.space is not space.a or self.second.space is not space.b:
            self.space = Product(self.first.space, self.second.space)
        self.columns = [*self.first.columns, *self.second.columns]
        self.consulted = [*self.first.consulted, *self.second.consulted]
        self.takes = self.first.takes | self.second.takes - {"angles"}
        self.radius = self.first.radius
        windy = self.first.naming.meanings == (DIRECTION.key,) and survey.settings.time is None
        self.zero_is_calm = windy and not survey.settings.keep_calms

    def points(self, rows: Rows) -> Array:
        """Each row holds the first factor's point as its locator gives it, and then the second's."""
        first = self.first.points(rows)
        placed = rows.kept
        second = self.second.placed(self.second.points(rows), rows.tally)
        if self.zero_is_calm:
            second = second[rows.leave_out(second[:, 0] == 0, CALMS)]
        first = np.asarray(first)[np.isin(placed, rows.kept)]
        pairs = np.empty(len(first), [("first", first.dtype, first.shape[1:]), ("second", float, second.shape[1:])])
        pairs["first"] = first
        pairs["second"] = second
        return pairs

    def placed(self, points: Array, tally: Tally) -> Array:
        return self.space.factors.join(self.first.placed(points["first"], tally), points["second"])

    @property
    def located(self) -> list[str]:
        return [*(self.first.located or ["geometry"]), *self.second.located]

    @property
    def naming(self) -> Naming:
        first, second = self.first.naming, self.second.naming
        meanings = first.meanings or ("",) * len(first.columns)
        units = first.units or ("",) * len(first.columns)
        return Naming(
            first.columns + second.columns, first.frame, meanings + second.meanings, units + second.units, first.crs
        )


def _cycle(survey: Survey, space: Space) -> Cycle | None:
    """As the user said, or the model, or the period of a circle of times."""
    if survey.settings.cycle or not isinstance(space, Circle):
        return survey.settings.cycle
    timed = survey.settings.time is not None or any(name in survey.model.meanings for name in PERIODS)
    return next((name for name, period in PERIODS.items() if timed and space.periods.tolist() == [period]), None)
