"""Covariates as columns of a design matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.errors import OutOfReach, reject
from orbweb.exposure.factors import AtJunctions, ByRow, Factor, Places
from orbweb.exposure.features import Features, Lines
from orbweb.exposure.levels import amounts, per_row

MOST_CLASSES = 60  # each is smoothed as a column of its own, and a table of more would not be read
MISSING = "(missing)"
WIDEST_EXPONENT = 50.0  # of an effect, so that a function far from the data cannot overflow


class Coding(ABC):
    """From a covariate's values to columns, scaled so that one prior suits them all."""

    width: int
    pooled = False  # whether its coefficients share a spread that the data may narrow

    @abstractmethod
    def columns(self, values: Array) -> Array: ...

    @abstractmethod
    def terms(self, name: str) -> list[tuple[str, int | None, float]]:
        """Each row of the table of effects: its name, its column if it has one, and the unit of its coefficient."""


class Number(Coding):
    width = 1

    def __init__(self, values: Array, mass: Array, at_events: Array) -> None:
        """A yes or no stays 0 or 1. Any other number is measured in its deviations from its mean.

        Those at the events count if they are larger, as where a population is near zero outside a few towns.
        """
        binary = np.isin(values, (0, 1)).all() and np.isin(at_events, (0, 1)).all()
        self.centre = 0.0 if binary else float(np.average(values, weights=mass))
        squares = np.average((values - self.centre) ** 2, weights=mass), np.mean((at_events - self.centre) ** 2)
        self.spread = 1.0 if binary else float(np.sqrt(max(squares))) or 1.0

    def columns(self, values: Array) -> Array:
        return ((values - self.centre) / self.spread)[:, None]

    def terms(self, name: str) -> list[tuple[str, int | None, float]]:
        return [(name, 0, self.spread)]


class Classes(Coding):
    """Each is compared with the one that has the most exposure."""

    pooled = True

    def __init__(self, name: str, values: Array, mass: Array) -> None:
        import pandas as pd

        code, labels = pd.factorize(values, sort=True)
        if len(labels) > MOST_CLASSES:
            raise OutOfReach(
                f"{name} has {len(labels):,} classes, and the limit is {MOST_CLASSES}. Merge the rare ones"
            )
        reference = np.bincount(code, mass).argmax()
        self.reference = labels[reference]
        self.others = pd.Index(np.delete(labels, reference))
        self.width = len(self.others)

    def columns(self, values: Array) -> Array:
        return np.eye(self.width + 1)[self.others.get_indexer(values), :-1]

    def terms(self, name: str) -> list[tuple[str, int | None, float]]:
        others = [(f"{name}: {label}", index, 1.0) for index, label in enumerate(self.others)]
        return [(f"{name}: {self.reference}", None, 1.0), *others]


class JunctionKinds(Coding):
    """A typical junction against the streets between. Where there are both, crossroads against three-way ones."""

    def __init__(self, kinds: Array, mass: Array) -> None:
        _, threes, crossroads = np.bincount(kinds, mass, 3)
        self.width = 2 if threes and crossroads else 1
        self.crossroads = crossroads / (threes + crossroads or 1)

    def columns(self, values: Array) -> Array:
        return np.array([(0, 0), (1, -self.crossroads), (1, 1 - self.crossroads)])[values, : self.width]

    def terms(self, name: str) -> list[tuple[str, int | None, float]]:
        return [(term, index, 1.0) for index, term in enumerate([name, "crossroads against three ways"][: self.width])]


class Covariate(ABC):
    coding: Coding

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def values(self, places: Places) -> Array:
        """Numbers, or the names of classes as objects."""

    @abstractmethod
    def factor(self, coefficients: Array) -> Factor:
        """Its effect."""

    def survey(self, places: Places, mass: Array, events: Places) -> None:
        """Settle the coding, from places that stand for all the exposure."""
        values = self.values(places)
        named = values.dtype == object
        self.coding = Classes(self.name, values, mass) if named else Number(values, mass, self.values(events))

    def columns(self, places: Places) -> Array:
        return self.coding.columns(self.values(places))


def effect_of(columns: Array, coefficients: Array) -> Array:
    return np.exp(np.clip(columns @ coefficients, -WIDEST_EXPONENT, WIDEST_EXPONENT))


def _classes(values: Any) -> Array:
    import pandas as pd

    text = pd.Series(values, dtype=object).map(str, na_action="ignore").fillna("").astype(str).str.strip()
    return text.where(text != "", MISSING).to_numpy(object)


class Column(Covariate):
    def __init__(self, name: str, features: Features, given: Any) -> None:
        import pandas as pd

        super().__init__(name)
        series = per_row(features, given)
        if pd.api.types.is_numeric_dtype(series):
            self.rows = amounts(features, series.to_numpy(float, na_value=np.nan), name)
            advice = "Fill them in, or make the column one of classes"
            reject(~np.isfinite(self.rows) & (features.sizes > 0), f"the space has no {name} in", advice=advice)
            self.rows = np.nan_to_num(self.rows)
        else:
            self.rows = _classes(series)
            if len(self.rows) != len(features.table):
                raise ValueError(f"{name} has {len(self.rows):,} values, but needs one for each {features.noun}")

    def values(self, places: Places) -> Array:
        return self.rows[places.row]

    def columns(self, places: Places) -> Array:
        return self.coding.columns(self.rows)[places.row]

    def factor(self, coefficients: Array) -> Factor:
        return ByRow(effect_of(self.coding.columns(self.rows), coefficients))


class Junction(Covariate):
    def __init__(self, name: str, reach: float) -> None:
        super().__init__(name)
        self.reach = reach

    def values(self, places: Places) -> Array:
        return places.junction_kind(self.reach)

    def survey(self, places: Places, mass: Array, events: Places) -> None:
        self.coding = JunctionKinds(self.values(places), mass)

    def factor(self, coefficients: Array) -> Factor:
        return AtJunctions(effect_of(self.coding.columns(np.arange(3)), coefficients), self.reach)


class Function(Covariate):
    def __init__(self, name: str, function: Callable[[Any], ArrayLike]) -> None:
        super().__init__(name)
        self.function = function

    def values(self, places: Places) -> Array:
        values = places.evaluated(self.function, self.name)
        if values.dtype.kind not in "biuf":
            return _classes(values)
        if not np.isfinite(values).all():
            raise ValueError(f"the covariate {self.name} must be finite everywhere")
        return values.astype(float)

    def factor(self, coefficients: Array) -> Factor:
        return _FunctionEffect(self, coefficients)


class _FunctionEffect(Factor):
    def __init__(self, covariate: Covariate, coefficients: Array) -> None:
        self.covariate = covariate
        self.coefficients = coefficients

    def at(self, places: Places) -> Array:
        return effect_of(self.covariate.columns(places), self.coefficients)


def covariates_of(features: Features | None, given: Any) -> list[Covariate]:
    """From a list of names, or from a dict whose values are functions, columns' names or values for each row."""
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, Mapping):
        if not np.iterable(given) or not all(isinstance(name, str) for name in given):
            raise ValueError("covariates must be a list of the space's columns, or a dict of functions of points")
        given = {name: name for name in given}
    return [_covariate(features, str(name), source) for name, source in given.items()]


def _covariate(features: Features | None, name: str, source: Any) -> Covariate:
    if callable(source):
        return Function(name, source)
    if features is None:
        raise ValueError(f"this space has no columns, so the covariate {name} must be a function of points")
    # OpenStreetMap's streets have a column of this name, which only marks roundabouts.
    if isinstance(features, Lines) and isinstance(source, str) and source.strip().lower() == "junction":
        return Junction(name, features.junction_reach)
    return Column(name, features, source)
