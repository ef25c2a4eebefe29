"""The smallest sets that hold given shares of the mass."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from orbweb.answers.result import Result

if TYPE_CHECKING:
    from pandas import DataFrame


def contours(result: Result, levels: ArrayLike) -> "DataFrame":
    raise NotImplementedError
