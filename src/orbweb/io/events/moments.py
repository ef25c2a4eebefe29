"""Columns that say when: a date, a date and a time of day, or a year, a month, a day and so on."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.errors import RowsError, reject
from orbweb.io.cells import MISSING, labels, text_of
from orbweb.io.events import spellings
from orbweb.io.events.choosing import DATE_DIGITS
from orbweb.io.events.rows import Rows
from orbweb.io.events.survey import Survey
from orbweb.spaces.dates import FORMS, Dates, DayOrMonth, read_dates

NO_DATE = "with no date"
PARTS = ("year", "month", "day", "hour", "minute", "second")
PLAIN_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"


def holds_dates(survey: Survey, name: str) -> bool:
    """Whether most cells are written as dates."""
    if survey.table.head[name].dtype.kind == "M":
        return True
    cells = survey.cells(name)[:50]
    dated = [cell for cell in cells if any(form.fullmatch(cell) for form in FORMS)]
    return 2 * sum(bool(DATE_DIGITS.fullmatch(cell) or re.search(r"[^\d.]|\..*\.", cell)) for cell in dated) > len(
        cells
    )


@dataclass(frozen=True)
class Moments:
    """Reads the dates of some columns. `codes` are cells, in lower case, that stand for none."""

    names: tuple[str, ...]
    dayfirst: bool | None = None
    codes: tuple[str, ...] = ()

    @classmethod
    def of(cls, survey: Survey, names: tuple[str, ...]) -> Self:
        """With the order of day and month that the user gave, or that the first telling rows show."""
        if len(names) > len(PARTS):
            raise ValueError(f"a date is one column, a date and a time, or {','.join(PARTS)}")
        moments = cls(names, survey.settings.dayfirst, survey.settings.codes)
        if moments.dayfirst is not None or not moments.may_swap(survey):
            return moments
        doubt = None
        for chunk in survey.table.chunks(list(names)):
            try:
                found = moments._shown_order(chunk)
            except DayOrMonth as error:
                doubt = doubt or error
                continue
            if found is not None:
                survey.assume(f"{moments.label} has the {'day' if found else 'month'} first, as some dates show")
                return replace(moments, dayfirst=found)
        if doubt:
            raise ValueError(
                f"{survey.table.path}: dates such as {doubt.example!r} in {moments.label} may have the day or the "
                "month first. Say which with --day-first or --month-first"
            )
        return moments

    @property
    def label(self) -> str:
        return ",".join(name.strip() for name in self.names)

    def may_swap(self, survey: Survey) -> bool:
        """Whether the dates are written so that the day and the month could be taken for each other."""
        return any(re.search(r"(?<![\d/.-])\d\d?[-/.]\s?\d\d?[-/.]", cell) for cell in survey.cells(self.names[0]))

    def _shown_order(self, chunk: pd.DataFrame) -> bool | None:
        days = text_of(chunk[self.names[0]]).str.extract(r"(\d\d?[-/.]\s?\d\d?[-/.]\s?\d{2,4})")[0].dropna()
        first, then = (pd.to_numeric(days.str.extract(form)[0]) for form in (r"^(\d+)", r"\D(\d+)"))
        by_day = int((first > 12).sum())
        by_month = int((then > 12).sum())
        if by_day or by_month:
            return by_day >= by_month
        if (first != then).any():
            raise DayOrMonth(days[first != then].iloc[0])
        return None

    def lacking(self, chunk: pd.DataFrame) -> Array:
        """Which rows have an empty cell, or a code for none."""
        empty = np.zeros(len(chunk), bool)
        for name in self.names:
            cells = chunk[name]
            blank = (
                cells.isna() if cells.dtype.kind == "M" else text_of(cells).str.lower().isin([*MISSING, *self.codes])
            )
            empty |= blank.to_numpy(bool)
        return empty

    def read(self, chunk: pd.DataFrame) -> Dates:
        """A `RowsError` names the rows that hold no date."""
        if not len(chunk):
            return Dates(np.zeros(0, "datetime64[us]"))
        try:
            return read_dates(self._joined(chunk), self.dayfirst)
        except RowsError as error:
            advice = "Write them as 2021-12-31 23:59, or give a code for no date with --missing"
            raise RowsError(error.rows, f"in {self.label}, {error.cause}", error.values, advice) from None

    def of_rows(self, rows: Rows) -> Dates:
        """Of the rows in play."""
        return self.read(rows.chunk[list(self.names)].iloc[rows.kept])

    def instants(self, chunk: pd.DataFrame) -> Array:
        """For an order that nobody asked for, which must stop no fit: NaT where there is no date to read."""
        found = np.full(len(chunk), np.datetime64("NaT", "us"))
        readable = np.flatnonzero(~self.lacking(chunk))
        while len(readable):
            try:
                found[readable] = instants(self.read(chunk[list(self.names)].iloc[readable]))
                break
            except RowsError as error:
                readable = np.delete(readable, error.rows)
            except ValueError:
                break
        return found

    def _joined(self, chunk: pd.DataFrame) -> pd.Series:
        first = chunk[self.names[0]]
        if len(self.names) == 1:
            return first if first.dtype.kind == "M" else _hastened(text_of(first).str.removesuffix(".0"))
        if len(self.names) == 2:
            return self._with_clock(chunk)
        parts = [pd.Series(labels(chunk[name]), dtype=str).str.zfill(2) for name in self.names]
        text = parts[0]
        for mark, part in zip("-- ::", parts[1:], strict=False):
            text = text + mark + part
        return _hastened(text + ":00" if self.names[3:4] == self.names[-1:] else text)

    def _with_clock(self, chunk: pd.DataFrame) -> pd.Series:
        days = replace(self, names=self.names[:1]).read(chunk).clock.astype("datetime64[D]")
        kind, cells = pd.factorize(labels(chunk[self.names[1]]))
        packed = any(cell.isdigit() and len(cell) > 2 for cell in cells)
        hours = np.array([_hours(cell, packed) for cell in cells], float)[kind]
        reject(np.isnan(hours), "these are not times of day", cells[kind])
        return pd.Series(days + np.rint(hours * 3.6e9).astype("timedelta64[us]"))


def _hours(cell: str, packed: bool) -> float:
    """8:15, or 815 where the column is `packed`, and otherwise a whole hour."""
    if not cell.isdecimal():
        return spellings.clock(cell)
    return spellings.clock(f"{cell[:-2] or 0}:{cell[-2:]:0>2}" if packed else f"{cell}:00")


def _hastened(text: pd.Series) -> pd.Series:
    """As datetimes if all are in the commonest form, which pandas reads thirty times faster. Otherwise as they are."""
    if text.str.fullmatch(PLAIN_ISO).all() or text.str.fullmatch(PLAIN_ISO + "Z").all():
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if dates.notna().all():
            return dates
    return text


def instants(dates: Dates) -> Array:
    return dates.clock if dates.utc is None else dates.utc
