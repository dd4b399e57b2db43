"""What one start of a step uses up: model calls, and time."""

import asyncio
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


class Stopwatch:
    """Keeps time spent in a provider's queue out of a step's timeout."""

    def __init__(self, timeout: asyncio.Timeout) -> None:
        self._timeout = timeout
        self._left: float | None = None

    def stop(self, stopped: bool) -> None:
        now, deadline = asyncio.get_running_loop().time(), self._timeout.when()
        if self._timeout.expired():
            return
        if stopped and deadline is not None:
            self._left = deadline - now
            self._timeout.reschedule(None)
        elif not stopped and self._left is not None:
            self._timeout.reschedule(now + self._left)
            self._left = None
