"""Readings of a direction that were taken when nothing moved."""

import numpy as np

from orbweb.arrays import Array
from orbweb.io.cells import bare_numbers, stored_as_numbers, text_of
from orbweb.io.events.meanings import SPEED
from orbweb.io.events.rows import Rows
from orbweb.io.events.survey import Survey

CALMS = "calm"  # the reason for which they are left out
CALM = ("calm", "c", "clm", "00000kt")
VARIABLE = ("vrb", "var", "variable")
# Zeros are suspect when there are at least this many, and this many times more than of any other value.
FEWEST_ZEROS = 10
EXCESS = 3
FEWEST_POINTS = 8  # with fewer distinct directions, one may well dominate


class Calms:
    """Tells calms by their speed, by a word, or by the weather services' rule that 0 is calm and 360 is north."""

    def __init__(self, survey: Survey, name: str, values: Array) -> None:
        self.name = name
        speeds = [column for column in survey.table.columns if SPEED.is_name(column)]
        speeds = speeds or [column for column in survey.table.columns if SPEED.is_in(column)]
        speeds = [column for column in speeds if column != name and survey.suits(column, SPEED)]
        wanted = not survey.settings.keep_calms
        self.consulted = speeds if wanted and len(speeds) == 1 else []
        self.decimal = survey.decimal([name, *self.consulted])
        self.zero_is_calm = wanted and not self.consulted and self._zeros_are_calms(survey, values)

    def _zeros_are_calms(self, survey: Survey, values: Array) -> bool:
        zeros = int((values == 0).sum())
        others, counts = np.unique(values[values != 0], return_counts=True)
        if zeros < FEWEST_ZEROS or len(others) < FEWEST_POINTS or zeros < EXCESS * counts.max():
            return False
        if 360 not in others:
            raise ValueError(
                f"{survey.table.path}: {zeros / len(values):.0%} of column {self.name.strip()!r} is exactly 0, which "
                "could mean north or calm. Give --missing 0 if they are calms, or --keep-calms if they are north"
            )
        survey.assume(f"in {self.name.strip()}, 360 is north and 0 is a calm (see --keep-calms)")
        return True

    def leave_out(self, rows: Rows) -> None:
        if not stored_as_numbers(rows.cells(self.name)):
            words = text_of(rows.cells(self.name)).str.lower()
            stay = rows.leave_out(words.isin(CALM).to_numpy(bool), CALMS)
            rows.leave_out(words.isin(VARIABLE).to_numpy(bool)[stay], "of variable direction")
        for name in [self.name] if self.zero_is_calm else self.consulted:
            rows.leave_out(bare_numbers(rows.cells(name), self.decimal) == 0, CALMS)
