"""The one way to compile a function with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher


class _Cache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        """A full disk costs the next run a compilation, and this one nothing."""
        try:
            super().save_overload(sig, data)
        except OSError:
            with suppress(OSError):
                self.flush()  # or the index could point at the code of an older source


class _Function(CPUDispatcher):
    def enable_caching(self) -> None:
        with suppress(RuntimeError):  # raised if neither the install nor the home can be written
            self._cache = _Cache(self.py_func)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Numba wraps a Ctrl-C that arrives while the function runs in a `SystemError`, so unwrap it."""
        try:
            return super().__call__(*arguments, **keywords)
        except SystemError as error:
            cause = error.__cause__
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise


def compiled(**options: bool | str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` with these options. It releases the GIL, and keeps its code on disk wherever it can."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        result = _Function(function, locals={}, targetoptions={"nopython": True, "nogil": True, **options})
        result.enable_caching()
        return result

    return decorate
