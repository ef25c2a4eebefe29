"""Reading a table's events: into memory, as a stream, or on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from orbweb.cli.reader import Reader, Tally
from orbweb.data.events import Events
from orbweb.data.lazy import Tasks
from orbweb.data.partitions import Chunks, Partitions
from orbweb.errors import optional
from orbweb.io.tables import Parquet, Table
from orbweb.progress import report


def _piece(table: Parquet | None, reader: Reader, piece: Any) -> Iterator[Any]:
    return map(reader.read, [piece] if table is None else table.read(piece, reader.needed))


def _piece_tally(table: Parquet | None, reader: Reader, piece: Any) -> Tally:
    return sum((batch.tally for batch in _piece(table, reader, piece)), Tally())


def _piece_events(table: Parquet | None, reader: Reader, category: str | None, index: int, piece: Any) -> Events:
    return Events.joined([batch.of(category) for batch in _piece(table, reader, piece)])


def read_events(
    table: Table, reader: Reader, on_cluster: bool
) -> tuple[Tally, Callable[[str | None], Events | Partitions]]:
    """Check and count every row. Returns the tally, and a function from a category to its events."""
    if on_cluster:  # workers read Parquet themselves; other formats are read here and sent
        dask = optional("dask", "dask")
        remote = table.shared() if isinstance(table, Parquet) else None
        pieces = [
            dask.delayed(piece, traverse=False) for piece in (remote.pieces if remote else table.chunks(reader.needed))
        ]
        count = dask.delayed(partial(_piece_tally, remote, reader))
        tally = sum(dask.compute(*map(count, pieces)), Tally())
        return tally, lambda category: Tasks(partial(_piece_events, remote, reader, category), [(p,) for p in pieces])

    def batches() -> Iterator[Any]:
        for chunk in table.chunks(reader.needed):
            report(f"reading up to {table.noun} {chunk.index[-1]:,}" if len(chunk) else "reading")
            yield reader.read(chunk)

    stream = batches()
    kept = list(islice(stream, 4))  # a file of this many chunks is simply held in memory
    tally = sum((batch.tally for batch in kept), Tally())
    if (more := next(stream, None)) is None:
        return tally, lambda category: Events.joined([batch.of(category) for batch in kept])
    tally = sum((batch.tally for batch in stream), tally + more.tally)
    return tally, lambda category: Chunks(lambda: (batch.of(category) for batch in batches()))
