"""The mass in given places."""

from typing import Any

from orbweb.answers.result import Result


def probability(result: Result, where: Any) -> Any:
    raise NotImplementedError
