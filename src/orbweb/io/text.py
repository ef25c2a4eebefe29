"""Files as text."""

import gzip
from functools import partial
from pathlib import Path
from typing import IO, Any

BLOCK = 4096  # bytes


def open_text(path: Path, encoding: str) -> IO[str]:
    return _open(path, "rt", encoding=encoding)


def encoding_of(path: Path) -> str:
    """The encoding of the whole file. Blocks of ASCII fit every encoding, so they need not be held in memory."""
    from bs4 import UnicodeDammit

    with _open(path, "rb") as file:
        data = b"".join(block for block in iter(partial(file.read, BLOCK), b"") if not block.isascii())
    return str(UnicodeDammit(data or b" ", user_encodings=["utf-8", "cp1252"]).original_encoding)


def _open(path: Path, mode: str, encoding: str | None = None) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, encoding=encoding)
