"""Records: the plain, named values that a saved model is made of. docs/format.md lists them."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse

type Entries = dict[str, Any]  # text, numbers, arrays, matrices, tables, geometries, and lists or dicts of those
type Lengths = tuple[int | None, ...]  # the shape of an array, with None for any length


class Record:
    """Entries that came from a file, so each is checked as it is read. A bad one raises `ValueError`."""

    def __init__(self, entries: object, name: str = "the model") -> None:
        if not isinstance(entries, dict):
            raise ValueError(f"{name} is not a record")
        self._entries: Entries = entries
        self._name = name

    def has(self, key: str) -> bool:
        return self._entries.get(key) is not None

    def require(self, holds: object, key: str, wanted: str) -> None:
        if not holds:
            raise ValueError(f"{key!r} in {self._name} must be {wanted}")

    def value[T](self, key: str, kind: type[T]) -> T:
        if key not in self._entries:
            raise ValueError(f"{self._name} has no {key!r}")
        self.require(isinstance(self._entries[key], kind), key, f"of the type {kind.__name__}")
        return self._entries[key]

    def optional[T](self, read: Callable[..., T], key: str, *details: Any) -> T | None:
        """What one of the other methods reads, or None if the entry is absent or null."""
        return read(key, *details) if self.has(key) else None

    def text(self, key: str) -> str:
        return self.value(key, str)

    def texts(self, key: str) -> list[str]:
        items = self.value(key, list)
        self.require(all(isinstance(item, str) for item in items), key, "a list of text")
        return items

    def choice[T](self, key: str, options: Mapping[str, T]) -> T:
        self.require(self.text(key) in options, key, f"one of {', '.join(options)}")
        return options[self.text(key)]

    def number(self, key: str, least: float = -np.inf, most: float = np.finfo(float).max) -> float:
        found = self.value(key, object)
        self.require(isinstance(found, Real) and least <= float(found) <= most, key, "a number within its range")
        return float(found)  # type: ignore[arg-type]

    def positive(self, key: str) -> float:
        return self.number(key, np.finfo(float).tiny)

    def whole(self, key: str, least: int = 0, most: float = np.inf) -> int:
        self.require(least <= self.value(key, int) <= most, key, "a whole number within its range")
        return self.value(key, int)

    def array(self, key: str, shape: Lengths, kinds: str = "f", finite: bool = True) -> Array:
        """An array of that shape, whose type is one of NumPy's `kinds`. It never holds NaN."""
        found = self.value(key, np.ndarray)
        fits = found.ndim == len(shape) and all(n in (None, own) for n, own in zip(shape, found.shape, strict=True))
        self.require(fits and found.dtype.kind in kinds, key, f"an array with shape {shape}")
        if found.dtype.kind == "f":
            self.require(np.isfinite(found).all() if finite else not np.isnan(found).any(), key, "finite")
        return found

    def indices(self, key: str, shape: Lengths, count: int) -> Array:
        """An array of whole numbers from 0 to `count` − 1."""
        found = self.array(key, shape, "iu")
        self.require(not found.size or found.min() >= 0 and found.max() < count, key, f"between 0 and {count - 1}")
        return found

    def matrix(self, key: str, shape: Lengths) -> Sparse:
        found = self.value(key, sparse.csr_array)
        fits = all(n in (None, own) for n, own in zip(shape, found.shape, strict=True))
        self.require(fits and np.isfinite(found.data).all(), key, f"a finite matrix with shape {shape}")
        return found

    def record(self, key: str) -> Record:
        return Record(self.value(key, dict), repr(key))

    def records(self, key: str) -> list[Record]:
        return [Record(item, f"item {index} of {key!r}") for index, item in enumerate(self.value(key, list))]

    def entries(self) -> Entries:
        """All of them, unchecked, for a constructor that checks its own arguments."""
        return dict(self._entries)


def alike(a: Any, b: Any) -> bool:
    """Whether two entries are equal, down through lists, arrays and matrices. Tables only label, so any two are."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(alike(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(alike, a, b, strict=True))
    if hasattr(a, "shape") and hasattr(b, "shape"):
        return hasattr(a, "columns") or a.shape == b.shape and not (a != b).sum()
    return bool(a == b)
