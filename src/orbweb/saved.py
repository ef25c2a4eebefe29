"""The base of everything that a saved model holds."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np


class Saved:
    """An immutable object whose state is its attributes, less those that are cached properties.

    Class and attribute names are part of the saved format (docs/format.md): renaming one needs a migration.
    """

    classes: ClassVar[dict[str, type["Saved"]]] = {}

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("orbweb."):
            Saved.classes[cls.__name__] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"{type(self).__name__} is immutable, so {name!r} cannot be changed")
        self.__dict__[name] = value

    def __getstate__(self) -> dict[str, Any]:
        cached = lambda name: isinstance(getattr(type(self), name, None), cached_property)
        return {name: value for name, value in self.__dict__.items() if not cached(name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def _with(self, **changes: Any) -> Self:
        """A copy with some attributes replaced, and nothing cached."""
        copy = object.__new__(type(self))
        copy.__setstate__(self.__getstate__() | changes)
        return copy


def alike(a: Any, b: Any) -> bool:
    """Whether two states are equal, down through arrays, matrices and tables."""
    if type(a) is not type(b):
        return bool(np.isscalar(a) and np.isscalar(b) and a == b)
    if isinstance(a, Saved):
        return alike(a.__getstate__(), b.__getstate__())
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(alike(a[name], b[name]) for name in a)
    if hasattr(a, "shape"):
        return a.shape == b.shape and (hasattr(a, "columns") or not (a != b).sum())  # a table only labels the cells
    return bool(a == b)
