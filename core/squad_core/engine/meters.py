"""Counts the model calls of one start of a step."""

from collections.abc import Callable

from squad_core.model.options import Options
from squad_core.model.usage import Usage


class Meter:
    """Counts a step's model calls as they are made, a moment before the journal has them."""

    def __init__(self, spend: Callable[[str, Usage], None], options: Options, calls: int) -> None:
        self._spend, self._options, self._calls = spend, options, calls

    def spend(self, model: str, usage: Usage) -> None:
        self._calls += 1
        self._spend(model, usage)

    def calls_left(self) -> int:
        return self._options.quota.think - self._calls
