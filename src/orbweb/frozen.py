"""The base of immutable objects."""

from functools import cached_property
from typing import Any, Self


class Frozen:
    """Its attributes are set once. Cached properties are left out of copies and pickles, and are made again."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or isinstance(getattr(type(self), name, None), property):
            raise AttributeError(f"{type(self).__name__} is immutable, so {name!r} cannot be changed")
        self.__dict__[name] = value

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        return {
            k: value for k, value in self.__dict__.items() if not isinstance(getattr(kind, k, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def _with(self, **changes: Any) -> Self:
        """A copy with some attributes replaced, and nothing cached."""
        copy = object.__new__(type(self))
        copy.__setstate__(self.__getstate__() | changes)
        return copy
