"""How a command ends when something goes wrong."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def mistakes() -> Iterator[None]:
    """A user's mistake gives one message and exit status 2."""
    try:
        yield
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"orbweb: {str(error) or 'out of memory'}", file=sys.stderr)
        raise typer.Exit(2) from None


def prepare_process() -> None:
    """Settle what belongs to the whole process, before any command runs."""
