"""From the forms in which users give an exposure to one function of place."""

from typing import Any

import numpy as np

from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.errors import plural, reject
from orbweb.exposure.factors import ByField, ByFunction, ByRow, Factor
from orbweb.exposure.features import Features

MEANINGS = {"total": True, "level": False}


def level_of(space: Space, features: Features | None, exposure: Any, meaning: str | None) -> tuple[Factor, str]:
    """The exposure, and what the summary should say about it."""
    if meaning is not None and meaning not in MEANINGS:
        raise ValueError(f'exposure_is must be "total" or "level", got {meaning!r}')
    if meaning is not None and (callable(exposure) or isinstance(exposure, Result)):
        raise ValueError("exposure_is goes with a column, or with one value for each row")
    if isinstance(exposure, Result):
        if not exposure.space.same_as(space):
            raise ValueError(f"the exposure is a density on {exposure.space!r}, but the events are on {space!r}")
        total = float(exposure.events.weights.sum()) if exposure.events else 1.0
        return ByField(exposure.domain, exposure.field, total), "the exposure is the intensity of another estimate"
    if callable(exposure):
        return ByFunction(exposure), "the exposure is a function of place"
    if features is None:
        raise ValueError(f"{space!r} was not made from rows, so its exposure must be a function of points or a Density")
    values = amounts(features, exposure, "exposure")
    reject(values < 0, "exposure must not be negative", values)
    reject(np.isinf(values), "exposure must be finite", values)
    masked = int((~(values > 0) & (features.sizes > 0)).sum())
    values = np.nan_to_num(values)
    if not values @ features.sizes > 0:
        raise ValueError("the exposure is zero or missing everywhere")
    name = f"the exposure, {exposure}," if isinstance(exposure, str) else "the exposure"
    note = f"{name} is a level that holds all over each {features.noun}"
    unit = f"unit of {exposure}" if isinstance(exposure, str) else Factor.per
    per = f"{space.measure} per {unit}"
    if MEANINGS.get(meaning or "", features.totals):
        values = values / np.where(features.sizes > 0, features.sizes, np.inf)
        per = unit
        note = f"{name} is the total for each {features.noun}"
    nouns = "vertices" if features.noun == "vertex" and masked != 1 else plural(features.noun, masked)
    return ByRow(values, per), note + (f"; {masked:,} {nouns} with none masked" if masked else "")


def column(features: Features, name: str) -> Any:
    """A column of the space's input, in any letter case."""
    names = list(features.table.columns)
    found = [own for own in names if own == name] or [own for own in names if str(own).lower() == name.strip().lower()]
    if len(found) != 1:
        raise ValueError(f"the space has no column {name!r}. It has {', '.join(map(str, names)) or 'none'}")
    return features.table[found[0]]


def per_row(features: Features, given: Any) -> Any:
    """A Series in the order of the input's rows. One that carries the same labels is aligned by them."""
    import pandas as pd

    if isinstance(given, str):
        return column(features, given)
    values = pd.Series(given if isinstance(given, pd.Series | dict | pd.Categorical) else np.asarray(given).ravel())
    index = features.table.index
    labelled = isinstance(given, pd.Series | dict) and index.is_unique and values.index.is_unique
    if labelled and values.index.isin(index).all() and (len(values) == len(index) or isinstance(given, dict)):
        return values.reindex(index)
    return values


def amounts(features: Features, given: Any, name: str) -> Array:
    """One number for each row, with NaN where it is missing."""
    import pandas as pd

    series = per_row(features, given)
    found = pd.to_numeric(series, errors="coerce")
    blank = series.isna() | (series.astype(str).str.strip() == "") if found.isna().any() else found.isna()
    reject((found.isna() & ~blank).to_numpy(), f"{name} must hold numbers", series.to_numpy())
    values = features.per_row(found.to_numpy(float, na_value=np.nan))
    if len(values) != len(features.table):
        raise ValueError(
            f"{name} has {len(values):,} values, but needs one for each {features.noun}: {len(features.table):,}. "
            "It describes the space, not the events"
        )
    return values
