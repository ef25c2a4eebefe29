"""Sharing work between threads. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

_worker = threading.local()


@cache
def threads() -> int:
    """The processors that this process may use, at most `OMP_NUM_THREADS`."""
    available = os.process_cpu_count() or 1
    return max(1, min(available, int(os.environ.get("OMP_NUM_THREADS") or available)))


def threads_for(work: float) -> int:
    """One thread for a job so small that waking others would cost more, or if they are already busy."""
    return threads() if work > 30_000 and not getattr(_worker, "busy", False) else 1


def parallel(task: Callable[[Any], Any], items: Iterable[Any], work: float) -> list[Any]:
    """Map over items, in threads if the job is large enough."""
    if threads_for(work) == 1:
        return list(map(task, items))
    with ThreadPoolExecutor(threads(), initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        return list(pool.map(task, items))
