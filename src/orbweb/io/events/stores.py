"""Where a table's events are kept once its rows are checked: in memory, on disk, or on a cluster."""

import pickle
import tempfile
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any
from weakref import finalize

import numpy as np

from orbweb.arrays import Array
from orbweb.data.events import Events
from orbweb.data.lazy import Tasks
from orbweb.data.partitions import ROWS, Chunks, Partitions
from orbweb.errors import optional
from orbweb.io.events.reader import Batch, Reader
from orbweb.io.events.rows import Tally
from orbweb.io.tables import Parquet, Table
from orbweb.progress import report

MOST_HELD = 4  # a file of this many chunks is simply held in memory


class Store(ABC):
    tally: Tally

    @abstractmethod
    def events(self, category: str | None) -> Events | Partitions:
        """Those with one value of `by`, or all of them for None."""

    def lines(self, category: str | None) -> Array:
        """Where in the file those events stand."""
        raise ValueError("these events are too many to hold in memory, so their rows are not kept")


def local_store(table: Table, reader: Reader) -> Store:
    """Check and count every row, in one pass."""
    stream = _batches(table, reader)
    first = list(islice(stream, MOST_HELD + 1))
    return InMemory(first) if len(first) <= MOST_HELD else Streamed(table, reader, chain(first, stream))


def _batches(table: Table, reader: Reader) -> Iterator[Batch]:
    for chunk in table.chunks(reader.needed):
        report(f"reading up to {table.noun} {chunk.index[-1]:,}" if len(chunk) else "reading")
        yield reader.read(chunk)


class InMemory(Store):
    def __init__(self, batches: list[Batch]) -> None:
        self.tally = sum((batch.tally for batch in batches), Tally())
        self.batches = batches

    @cached_property
    def _parts(self) -> dict[str | None, list[tuple[Batch, Array | slice]]]:
        parts: dict[str | None, list[tuple[Batch, Array | slice]]] = defaultdict(list)
        for batch in self.batches:
            parts[None].append((batch, slice(None)))
            for category, positions in batch.split() if batch.category is not None else ():
                parts[category].append((batch, positions))
        return parts

    def events(self, category: str | None) -> Events:
        return Events.joined([batch.events[positions] for batch, positions in self._parts[category]])

    def lines(self, category: str | None) -> Array:
        return np.concatenate([batch.lines[positions] for batch, positions in self._parts[category]])


class Streamed(Store):
    """A large file is read anew for each pass. Its categories go to a nameless scratch file, so that they are not."""

    def __init__(self, table: Table, reader: Reader, batches: Iterable[Batch]) -> None:
        self.table = table
        self.reader = reader
        self.tally = Tally()
        self.offsets: dict[str, list[int]] = defaultdict(list)
        self.scratch = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the store)
        finalize(self, self.scratch.close)
        for batch in batches:
            self.tally += batch.tally
            for category, positions in batch.split() if batch.category is not None else ():
                self.offsets[category].append(self.scratch.tell())
                pickle.dump(batch.events[positions], self.scratch, pickle.HIGHEST_PROTOCOL)

    def events(self, category: str | None) -> Events | Partitions:
        if category is None:
            return Chunks(lambda: (batch.events for batch in _batches(self.table, self.reader)))
        if self.tally.categories[category] <= MOST_HELD * ROWS:
            return Events.joined(list(self._stored(category)))
        return Chunks(partial(self._stored, category))

    def _stored(self, category: str) -> Iterator[Events]:
        for offset in self.offsets[category]:
            self.scratch.seek(offset)
            yield pickle.load(self.scratch)


class OnCluster(Store):
    """Workers read Parquet themselves. Other formats are read here and sent."""

    def __init__(self, table: Table, reader: Reader) -> None:
        dask = optional("dask", "dask")
        remote = table.shared() if isinstance(table, Parquet) else None
        pieces = remote.pieces if remote else table.chunks(reader.needed)
        read = dask.delayed(partial(_read_piece, remote, reader))
        self.pieces = [read(dask.delayed(piece, traverse=False)) for piece in pieces]
        if "by" in reader.roles:  # the workers keep the events, for one fit after another
            self.pieces = list(dask.persist(*self.pieces))
        self.tally = sum(dask.compute(*map(dask.delayed(_piece_tally), self.pieces)), Tally())

    def events(self, category: str | None) -> Partitions:
        return Tasks(partial(_piece_events, category), [(piece,) for piece in self.pieces])


def _read_piece(table: Parquet | None, reader: Reader, piece: Any) -> list[Batch]:
    return [reader.read(chunk) for chunk in ([piece] if table is None else table.read(piece, reader.needed))]


def _piece_tally(batches: list[Batch]) -> Tally:
    return sum((batch.tally for batch in batches), Tally())


def _piece_events(category: str | None, index: int, batches: list[Batch]) -> Events:
    return Events.joined([b.events if category is None else b.events[b.category == category] for b in batches])
