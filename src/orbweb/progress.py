"""Lets a front end show what a long fit is doing."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report(step: str) -> None:
    if (listen := listener.get()) is not None:
        listen(step)
