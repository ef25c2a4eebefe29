"""What the commands print: progress while they work, and a summary after."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from orbweb import progress


@contextmanager
def progress_bar() -> Iterator[None]:
    """A bar on the terminal that names the current step, and goes away at the end."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("reading", total=None)
        token = progress.listener.set(lambda step: bar.update(task, description=step))
        try:
            yield
        finally:
            progress.listener.reset(token)


@contextmanager
def within(*subjects: str | None) -> Iterator[None]:
    """Name what is being worked on, before whatever steps that work reports."""
    subject = ", ".join(filter(None, subjects))
    progress.report(subject)
    outer = progress.listener.get()
    token = progress.listener.set(outer and (lambda step: outer(f"{subject}: {step}")))
    try:
        yield
    finally:
        progress.listener.reset(token)


def finish(facts: dict[str, Any], lines: list[str], written: list[Path], as_json: bool) -> None:
    if as_json:
        print(json.dumps(facts | {"written": list(map(str, written))}, indent=2))
    else:
        print(*lines, *(f"Wrote {path}" for path in written), sep="\n")
