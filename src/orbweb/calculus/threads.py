"""How many threads to use."""

import os
from functools import cache


@cache
def threads() -> int:
    """The processors that this process may use, at most `OMP_NUM_THREADS`."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(available, int(os.environ.get("OMP_NUM_THREADS") or available)))


def threads_for(work: float) -> int:
    """One thread for a job so small that waking others would cost more."""
    return threads() if work > 30_000 else 1
