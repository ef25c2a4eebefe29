"""Sharing work between threads. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from orbweb.arrays import Array, blocks

_worker = threading.local()


@cache
def threads() -> int:
    """The processors that this process may use, at most `OMP_NUM_THREADS`."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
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


def by_columns(task: Callable[[Array], Array], values: Array) -> Array:
    """Run a long task on groups of columns that fit the cache. The groups depend on sizes alone."""
    width = -(-values.shape[1] // max(1 + (values.size > 10_000), values.size // 40_000))
    parts = [np.ascontiguousarray(values[:, columns]) for columns in blocks(values.shape[1], width)]
    return task(values) if len(parts) == 1 else np.hstack(parallel(task, parts, np.inf))
