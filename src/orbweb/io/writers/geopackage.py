"""Adding a layer to a GeoPackage that other programs may have open.

Such a database is never copied or replaced as a file: recent edits may be in its write-ahead log, and
a log that outlives its database corrupts the next one. Both directions go through SQLite's own backup.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

PATIENCE = 3.0  # seconds to wait for another program's lock: enough for a map to redraw, not for an edit session
PAUSE = 0.05  # seconds between tries
LOCKED = "another program has it locked. Save or close it there, or choose another name"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(LOCKED if "locked" in str(error) else str(error)) from None


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with _explained(), closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as database:
        yield database


def check_updatable(target: Path) -> None:
    """Refuse an existing file that is no GeoPackage, or that another program is writing."""
    if target.is_file() and target.stat().st_size:
        with _opened(target) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'gpkg_contents'").fetchone():
                raise OSError("it is not a GeoPackage")
            database.executescript("BEGIN IMMEDIATE; ROLLBACK")


@contextmanager
def merging(target: Path, scratch: Path) -> Iterator[Callable[[], None]]:
    """Copy the database to `scratch`, and yield a function that writes it back in one transaction."""
    with _opened(target) as live:
        version = _version(live)
        with _opened(scratch) as copy:
            live.backup(copy, progress=_refuse_lock)
            copy.execute("PRAGMA journal_mode = DELETE")

        def write_back() -> None:
            deadline = time.monotonic() + PATIENCE
            with _opened(scratch) as copy:
                live.execute("PRAGMA busy_timeout = 0")  # to wait inside the backup would overwrite an edit
                while True:
                    try:
                        if _version(live) != version:
                            raise OSError("another program changed it meanwhile. Run the command again")
                        return copy.backup(live, progress=_refuse_lock)
                    except sqlite3.OperationalError as error:
                        if "locked" not in str(error) or time.monotonic() > deadline:
                            raise
                        time.sleep(PAUSE)

        yield write_back


def _version(database: sqlite3.Connection) -> int:
    """A number that changes whenever another connection commits."""
    return database.execute("PRAGMA data_version").fetchone()[0]


def _refuse_lock(status: int, remaining: int, total: int) -> None:
    """Left alone, a backup tries again for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("database is locked")
