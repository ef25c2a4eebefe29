"""Events on a circle or a torus: directions, times of day and other angles."""

from dataclasses import replace

import numpy as np

from orbweb.arrays import Array
from orbweb.data.naming import COLUMNS
from orbweb.errors import reject
from orbweb.io.events.companions import with_companions
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.locators.calms import Calms
from orbweb.io.events.locators.periods import (
    ANGLE_PERIODS,
    DAY_PERIODS,
    Axis,
    axis_of,
    codes_of,
    locating,
    periodic_space,
    turn_of,
)
from orbweb.io.events.meanings import DIRECTION, TIME
from orbweb.io.events.rows import Column, Rows
from orbweb.io.events.survey import Survey
from orbweb.io.events.units import PACKED, TURNS
from orbweb.spaces.flat.spaces import Circle, Torus


class Cyclic(Locator[Torus]):
    """Each column is converted to the unit that its period shows."""

    def __init__(self, survey: Survey, space: Torus) -> None:
        super().__init__(survey, space)
        self.takes = {"angles"}
        self.frame = COLUMNS
        periods = space.periods.tolist()
        names = locating(survey, len(periods), periods == [24])
        axes = [axis_of(survey, name, names, period) for name, period in zip(names, periods, strict=True)]
        if {*survey.model.meanings, axes[0].meaning.key} == {DIRECTION.key, TIME.key} and len(axes) == 1:
            raise ValueError(
                f"column {axes[0].label!r} holds a {axes[0].meaning.key}, but the model was fitted on a "
                f"{survey.model.meanings[0]}"
            )
        decimal = survey.decimal(names)
        self.columns = [_column(survey, axis, period, decimal) for axis, period in zip(axes, periods, strict=True)]
        self.calms = None
        if len(axes) == 1 and axes[0].meaning is DIRECTION:
            self.takes.add("keep_calms")
            self.calms = Calms(survey, names[0], axes[0].values)
            self.consulted = self.calms.consulted
        # Among directions that otherwise keep within one turn, a value past two turns can only be a code.
        bounded = [axis.meaning is DIRECTION and bool(codes_of(axis, p)) for axis, p in zip(axes, periods, strict=True)]
        turns = [turn_of(ANGLE_PERIODS, period) or period for period in periods]
        self.limits = np.where(bounded, 2 * np.array(turns), np.inf)

    @classmethod
    def space_for(cls, survey: Survey, kind: type[Torus]) -> Torus:
        return periodic_space(survey, [], 1 if issubclass(kind, Circle) else None)

    def points(self, rows: Rows) -> Array:
        if self.calms:
            self.calms.leave_out(rows)
        values = rows.numbers(self.columns)
        advice = "If that is a code for no value, give it with --missing"
        beyond = np.asarray((np.abs(values) > self.limits).any(axis=1))
        reject(beyond, "directions must lie within a turn", values[:, 0], advice)
        return values


def _column(survey: Survey, axis: Axis, period: float, decimal: str) -> Column:
    timed = axis.meaning is TIME
    turn = turn_of(DAY_PERIODS if timed else ANGLE_PERIODS, period)
    written = axis.unit in PACKED or survey.is_spelled(axis.name, axis.meaning)
    if turn is None and (timed and written or survey.settings.angles == "radians"):
        raise ValueError(
            f"column {axis.label!r} is in {axis.unit}, which cannot be put on a circle of period {period:g}. "
            f"Give --period {24 if timed else 360}"
        )
    if turn is None or timed and not written and turn != 24:  # then the period is in the column's own unit
        return Column.of(
            survey, axis.name, axis.meaning, decimal, codes_of(replace(axis, unit=""), period), turn=axis.meaning.turn
        )
    unit = "" if TURNS.get(axis.unit) == turn else axis.unit
    if unit in TURNS:
        survey.assume(f"{axis.label} is converted from {unit} to a period of {period:g}")
    column = Column.of(survey, axis.name, axis.meaning, decimal, codes_of(axis, period), unit, turn)
    return with_companions(survey, column)
