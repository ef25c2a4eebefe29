"""Writing files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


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
    except (ImportError, MemoryError):
        raise
    except UnicodeError as error:
        raise ValueError(f"{path} has text in an unexpected encoding ({error}). Name it with --encoding") from None
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {kind}: {str(error).strip() or type(error).__name__}") from None


@contextmanager
def staged() -> Iterator[Callable[[PathLike], Path]]:
    """Yields a function from each target to the scratch path to write instead.

    Only if the block succeeds do the files, with any that were written beside them, replace the targets.
    """
    folders: list[tuple[Path, Path]] = []
    with ExitStack() as stack:

        def stage(path: PathLike) -> Path:
            target = Path(path).resolve()
            if not target.parent.is_dir() or target.is_dir():
                raise ValueError(
                    f"{path} cannot be written: {'it is a folder' if target.is_dir() else 'no such folder'}"
                )
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".orbweb-", dir=target.parent)))
            folders.append((folder, target.parent))
            return folder / target.name

        yield stage
        moves = [(file, home / file.name) for folder, home in folders for file in folder.iterdir()]
        for file, target in moves:
            with file.open("rb+") as written:
                os.fsync(written.fileno())  # a full disk may only say so now
            if target.exists():
                shutil.copymode(target, file)
        for file, target in moves:
            file.replace(target)
