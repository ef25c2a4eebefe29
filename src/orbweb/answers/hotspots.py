"""Places with more events than an even risk explains."""

from typing import TYPE_CHECKING

from orbweb.answers.result import Result
from orbweb.data.source import Source

if TYPE_CHECKING:
    from pandas import DataFrame


def hotspots(result: Result, source: Source, level: float, radius: float | None, simulations: int) -> "DataFrame":
    raise NotImplementedError
