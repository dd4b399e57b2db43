"""A time limit that counts only the time in which this process runs."""

import asyncio
import math
from types import TracebackType
from typing import Self

_LONGEST_TICK_S = 1


class TimeLimit:
    """As `asyncio.timeout`, but it counts down in ticks, and one that comes late counts as two at most.

    So the time in which the process was stopped, or the machine slept, is left out.
    """

    def __init__(self, seconds: float | None = None) -> None:
        """With no `seconds`, it waits for `start`."""
        self._timeout = asyncio.timeout(None)
        self._loop = asyncio.get_running_loop()
        self._left = seconds
        self._tick_s = self._ticked = 0.0
        self._timer: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        if self._left is not None:
            self._count(self._left)
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.hold(True)
        self._left = None
        await self._timeout.__aexit__(kind, error, trace)

    def start(self, seconds: float) -> None:
        """Does nothing if it has been started."""
        if self._left is None:
            self._count(seconds)

    def hold(self, held: bool) -> None:
        """Stops (True) and restarts (False) the count."""
        if self._left is None or self.expired():
            return
        if held and self._timer:
            self._timer.cancel()
            self._timer = None
            self._left -= min(self._loop.time() - self._ticked, 2 * self._tick_s)
        elif not held and not self._timer:
            self._ticked = self._loop.time()
            self._timer = self._loop.call_later(min(self._left, self._tick_s), self._tick)

    def left(self) -> float:
        """As of the last tick."""
        return math.inf if self._left is None else self._left

    def expired(self) -> bool:
        return self._timeout.expired()

    def _count(self, seconds: float) -> None:
        self._left, self._tick_s = seconds, min(_LONGEST_TICK_S, max(seconds / 20, 0.01))
        self.hold(False)

    def _tick(self) -> None:
        self.hold(True)
        if self._left is not None and self._left > 0:
            self.hold(False)
        else:
            self._timeout.reschedule(self._loop.time())
