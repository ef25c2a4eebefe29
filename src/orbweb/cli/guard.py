"""How a command ends when something goes wrong, or when it is told to stop."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import typer

from orbweb.io.staging import STOPS

SIGNALLED = 128  # shells report a signal as this plus its number
REPEAT = 0.05  # seconds until a signal that was swallowed is sent again
# New objects between looks for cycles. At Python's 700, loading the libraries spends half a second on those looks.
COLLECT_AFTER = 50_000

_received: list[int] = []


@contextmanager
def mistakes() -> Iterator[None]:
    """A user's mistake gives one message and exit status 2. A signal gives none, whatever a library made of it."""
    try:
        yield
    except BaseException as error:
        if _received:
            raise typer.Exit(SIGNALLED + _received[0]) from None
        if not isinstance(error, ValueError | OSError | ImportError | MemoryError):
            raise
        print(f"orbweb: {str(error) or 'out of memory'}", file=sys.stderr)
        raise typer.Exit(2) from None


def _stop(number: int, frame: FrameType | None) -> None:
    """Unwind as Ctrl-C does, so that scratch files are removed."""
    _received.append(number)
    raise KeyboardInterrupt


def _unraisable(event: sys.UnraisableHookArgs) -> None:
    """Python drops an exception in a callback from C, where Numba's compiler spends much of its time."""
    if not _received:
        sys.__unraisablehook__(event)
    elif event.exc_type is KeyboardInterrupt:
        timer = threading.Timer(REPEAT, signal.raise_signal, _received[:1])
        timer.daemon = True
        timer.start()


def prepare_process() -> None:
    """Settle what belongs to the whole process, before any command runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for characters that the console's encoding lacks
    for stop in STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _stop)
    sys.unraisablehook = _unraisable
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)  # the last look, at everything, would free nothing that the exit does not
