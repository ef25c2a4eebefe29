"""The errors that users see, and the checks that raise them."""

from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np

from orbweb.arrays import Array


class OutOfReach(ValueError):
    """A request past a limit of size. The message names a setting that works.

    Examples:
        >>> import orbweb as ow
        >>> ow.Sphere().uniform(10**10)
        Traceback (most recent call last):
        orbweb.errors.OutOfReach: 10,000,000,000 points are too many for one call. Draw 100,000,000 or fewer at a time
    """


class RowsError(ValueError):
    """Some rows of the input are unusable. `rows` holds their positions, counted from 0.

    Examples:
        >>> import orbweb as ow
        >>> try:
        ...     ow.lonlat(lon=[10, 50], lat=[45, 120])
        ... except ow.RowsError as error:
        ...     print(error.rows)
        [1]
    """

    def __init__(self, rows: Array, cause: str, values: Any = None, advice: str = "") -> None:
        super().__init__(rows, cause, values, advice)
        self.rows, self.cause, self.values, self.advice = rows, cause, values, advice

    def describe(self, labels: Any = None, noun: str = "row") -> str:
        """The message, naming the first few rows by `labels` (such as lines of a file) where given."""
        names = [str(row if labels is None else labels[row]) for row in self.rows[:5]]
        if self.values is not None:
            names = [f"{name} ({value})" for name, value in zip(names, self.values, strict=False)]
        more = f" and {len(self.rows) - 5:,} more" if len(self.rows) > 5 else ""
        return f"{self.cause}: {plural(noun, len(self.rows))} {', '.join(names)}{more}. {self.advice}".strip()

    def __str__(self) -> str:
        return self.describe()


class FarError(RowsError):
    """Some points lie too far from the space to be moved onto it."""


def reject(bad: Array, cause: str, values: Any = None, advice: str = "") -> None:
    """Raise a `RowsError` if any row is `bad`, quoting the first few of `values`."""
    if bad.any():
        rows = np.flatnonzero(bad)
        raise RowsError(rows, cause, None if values is None else np.asarray(values)[rows[:5]].tolist(), advice)


def numbers(values: Any, name: str, width: int | None = None) -> Array:
    """`values` as finite floats: any shape, or `(n, width)`, where one bare row is accepted too."""
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"got {array.dtype}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be real numbers ({error})") from None
    if width is not None:
        if array.size == 0 or array.ndim < 2 and width in (1, array.size):
            array = array.reshape(-1, width)
        if array.ndim != 2 or array.shape[1] != width:
            expected = "(n,)" if width == 1 else f"(n, {width})"
            raise ValueError(f"{name} must have shape {expected}, got {array.shape}")
    if not np.isfinite(array).all():
        rows = np.atleast_1d(array)
        reject(~np.isfinite(rows.reshape(len(rows), -1)).all(axis=1), f"{name} must not be NaN or infinite")
    return array


def indices(values: Any, name: str, count: int, width: int = 1) -> Array:
    """`values` as `(n, width)` integers from 0 to `count` − 1."""
    array = numbers(values, name, width)
    bad = ((array != np.rint(array)) | (array < 0) | (array >= count)).any(axis=1)
    reject(bad, f"{name} must be whole numbers from 0 to {count - 1}", array[:, 0] if width == 1 else array)
    return array.astype(np.int64)


def positive(value: Any, name: str, zero: bool = False) -> None:
    """Check that a setting is a finite number above zero, or zero itself where that is allowed."""
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not (real and (0 < value < np.inf or zero and value == 0)):
        raise ValueError(f"{name} must be {'zero or ' if zero else ''}positive and finite, got {value!r}")


def whole(value: Any, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def share(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, such as 0.95, got {value!r}")


def plural(noun: str, count: float = 2) -> str:
    return noun if count == 1 else noun.replace("foot", "feet") if "foot" in noun else f"{noun}s"


def rounded_up(value: float) -> str:
    """A limit to quote in a message, rounded so that the quoted figure itself works."""
    return f"{float(f'{1.06 * value:.2g}'):g}"


def optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this needs {module}. Install it from the orbweb checkout with: pip install ".[{extra}]"'
        ) from error
