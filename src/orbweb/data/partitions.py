"""Data in parts. Dask collections, large files and large arrays all go through `Partitions.reduce`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from orbweb.arrays import blocks
from orbweb.data.events import Events

ROWS = 2**20  # in one partition of an array or a file


class Partitions(ABC):
    @abstractmethod
    def reduce[T](self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        """Apply `each` to every partition that has events, with its number, and add the results in order."""


class Chunks(Partitions):
    """Partitions that a function yields anew on each call, in this process."""

    def __init__(self, read: Callable[[], Iterable[Events]]) -> None:
        self.read = read

    @classmethod
    def of(cls, events: Events) -> Chunks:
        return cls(lambda: (events[rows] for rows in blocks(len(events), ROWS)))

    def reduce[T](self, each: Callable[[Events, int], T], add: Callable[[T, T], T]) -> T | None:
        total = None
        for index, events in enumerate(self.read()):
            if len(events):
                total = each(events, index) if total is None else add(total, each(events, index))
        return total
