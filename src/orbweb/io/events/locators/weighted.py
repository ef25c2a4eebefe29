"""Compositions, and points of an interval or a ball."""

from dataclasses import replace

import numpy as np

from orbweb.data.naming import COLUMNS
from orbweb.io.cells import bare_numbers
from orbweb.io.events import choosing
from orbweb.io.events.locators.flat import Vectors, dimension
from orbweb.io.events.survey import Survey, listed
from orbweb.spaces.weighted.spaces import Ball, Interval, Simplex

WHOLES = (1, 100, 1000, 1e6)  # shares, per cent, per mille, and parts per million
ROUNDING = 0.025  # of the whole, by which published shares may miss it
MOST_ROWS = 0.9  # that must add up


def parts_of(survey: Survey) -> list[str]:
    """The columns of a composition: the longest run that adds up to a whole, or else all that hold numbers."""
    if survey.settings.listed:
        return choosing.stated_axes(survey, None)
    if names := choosing.remembered_names(survey):
        return names
    names = choosing.measurements(survey)
    if len(names) < 2 or survey.model.columns:
        raise choosing.unclear(survey, listed(survey.model.columns) if survey.model.columns else "two or more shares")
    values = np.column_stack([bare_numbers(survey.table.head[name], survey.decimal(names)) for name in names])
    runs = [slice(start, start + size) for size in range(len(names), 1, -1) for start in range(len(names) - size + 1)]
    misses = [_miss(values[:, run].sum(axis=1)) for run in runs]
    if min(misses) > ROUNDING:
        survey.assume(f"{listed(names)} are amounts, and each row is scaled to shares (see --columns)")
        return names
    # A small measurement beside the shares would stay within rounding too, but would add up less well.
    chosen = names[next(run for run, miss in zip(runs, misses, strict=True) if miss <= min(misses) + 1e-9)]
    if chosen != names:
        survey.assume(f"the parts are {listed(chosen)}, which add up to a whole (see --columns)")
    return chosen


def _miss(totals: np.ndarray) -> float:
    totals = totals[np.isfinite(totals)]
    return min(float(np.quantile(np.abs(totals / whole - 1), MOST_ROWS)) for whole in WHOLES) if len(totals) else np.inf


class InSimplex(Vectors[Simplex]):
    def __init__(self, survey: Survey, space: Simplex) -> None:
        super().__init__(survey.narrowed(replace(survey.settings, columns=parts_of(survey))), space, space.parts)
        self.frame = COLUMNS

    @classmethod
    def space_for(cls, survey: Survey, kind: type[Simplex]) -> Simplex:
        return Simplex(len(parts_of(survey)))


class InBall(Vectors[Ball | Interval]):
    """An interval is a ball of one dimension."""

    def __init__(self, survey: Survey, space: Ball | Interval) -> None:
        super().__init__(survey, space, int(space.dim))
        self.frame = COLUMNS

    @classmethod
    def space_for(cls, survey: Survey, kind: type[Ball | Interval]) -> Ball | Interval:
        return Ball(dimension(survey)) if issubclass(kind, Ball) else Interval(0, 1)
