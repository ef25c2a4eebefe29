"""Writing files whole or not at all."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]
# For a file that is updated and not replaced: fills the scratch file from the target, and yields the way back.
Merge = Callable[[Path, Path], AbstractContextManager[Callable[[], None]]]
STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def existing(path: PathLike) -> Path:
    if not Path(path).exists():
        raise ValueError(f"{path}: no such file")
    return Path(path)


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[Path]:
    """Turn whatever a library raises on a broken file into one message that names it."""
    found = existing(path)
    try:
        yield found
    except ImportError, MemoryError:
        raise
    except UnicodeError as error:
        raise ValueError(f"{path} has text in an unexpected encoding ({error}). Name it with --encoding") from None
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {kind}: {str(error).strip() or type(error).__name__}") from None


class WriteError(OSError):
    """The system refused a write. The message names the user's file, and not the scratch file."""


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.__cause__ if isinstance(error, WriteError) else error
        raise WriteError(f"{path} cannot be written: {getattr(cause, 'strerror', None) or cause}") from cause


def _deliver(signals: list[int]) -> None:
    for number in signals:
        signal.raise_signal(number)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold back Ctrl-C and the like until the block ends."""
    held: list[int] = []
    with ExitStack() as stack:
        stack.callback(_deliver, held)
        for stop in STOPS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(stop) is not None:  # a handler that Python did not install cannot be put back
                stack.callback(signal.signal, stop, signal.signal(stop, lambda number, frame: held.append(number)))
        yield


class Stage:
    """Called with a target, it gives the scratch path to write instead."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._replacements: list[tuple[Path, Path, list[Path]]] = []  # the scratch folder, the target, its sidecars
        self._merges: list[tuple[Path, Callable[[], None]]] = []

    def __call__(self, path: PathLike, sidecars: Iterable[Path] = (), merge: Merge | None = None) -> Path:
        """
        Args:
            path: The target. Its folder and its permissions are checked now.
            sidecars: Files that describe the old target. Those that are not written anew are removed.
            merge: How to update a target that exists, in place of replacing it.
        """
        with writing(path):
            target = Path(os.path.realpath(path))
            if not target.parent.is_dir():
                raise ValueError(f"{path} cannot be written: no such folder")
            if target.exists() and not target.is_file():
                raise ValueError(f"{path} cannot be written: it is {'a folder' if target.is_dir() else 'not a file'}")
            if target.exists() and not os.access(target, os.W_OK):
                raise PermissionError("it is read-only")
            with _undisturbed():
                folder = Path(tempfile.mkdtemp(prefix=".orbweb-", dir=target.parent))
                self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            scratch = folder / target.name
            if merge and target.exists() and target.stat().st_size:
                scratch = folder / Path(path).name  # a link's own name, since that names the layer
                self._merges.append((Path(path), self._cleanup.enter_context(merge(target, scratch))))
            else:
                self._replacements.append((folder, target, list(sidecars)))
        return scratch

    def _flush(self) -> None:
        for folder, target, _ in self._replacements:
            for file in folder.iterdir():
                with writing(target), file.open("rb+") as written:
                    os.fsync(written.fileno())  # a full disk may only say so now
                    if target.with_name(file.name).exists():
                        shutil.copymode(target.with_name(file.name), file)

    def _install(self) -> None:
        """Move everything into place. If a step fails, those before it are undone."""
        with ExitStack() as undo:
            for folder, target, sidecars in self._replacements:
                with writing(target):
                    _swap(folder, target.parent, sidecars, undo)
            for target, merge in self._merges:  # last, since a merge cannot be undone
                with writing(target):
                    merge()
            undo.pop_all()


def _swap(folder: Path, home: Path, sidecars: list[Path], undo: ExitStack) -> None:
    """Put the files of a scratch folder in the place of the old ones, which go into it."""
    files = list(folder.iterdir())
    if not files:
        return
    attic = Path(tempfile.mkdtemp(dir=folder))
    for old in [*sidecars, *(home / file.name for file in files)]:
        if old.is_file():
            undo.callback(old.replace(attic / old.name).replace, old)
    for file in files:
        undo.callback(file.replace(home / file.name).unlink)


@contextmanager
def staged() -> Iterator[Stage]:
    """Yields a function from each target to the scratch path to write instead.

    Only if the block succeeds do the files, with any that were written beside them, replace the targets.
    A target for which nothing was written stays as it is.
    """
    cleanup = ExitStack()
    try:
        stage = Stage(cleanup)
        yield stage
        stage._flush()
        with _undisturbed(), cleanup:
            stage._install()
    finally:
        with _undisturbed():
            cleanup.close()
