"""How the calls of a process wait together for a model that is busy or down, and then return gradually."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 60
FIRST_GAP_S = 0.2
"""Between the first calls after an outage. Each gap is a fifth shorter than the one before."""
_LOOK_S = 0.1
"""How often the first in line reads the clock, which may be set, or be a test's."""


class Backoff:
    """One model's line of waiting calls. While it is down, only the first in line tries."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._line: list[asyncio.Event] = []
        self._gap = 0.0
        self._due = 0.0
        self._due_monotonic = 0.0
        self.failures = 0
        self.down_since: float | None = None
        self.last_failure = 0.0
        self.next_try = 0.0
        """As that failure set it."""
        self.cause = ""

    def failed(self, cause: str, retry_after_s: float | None) -> None:
        """Records a failure. The wait grows with the outage's age, so its end is noticed within a sixth of its length."""
        now = self._clock()
        self.down_since = now if self.down_since is None else min(self.down_since, now)
        age = now - self.down_since
        own = min(LONGEST_WAIT_S, max(FIRST_WAIT_S, min(age, 4 * FIRST_WAIT_S), age / 6)) * random.uniform(
            0.7, 1
        )
        wait = max(own, retry_after_s or 0, self._seconds_left())
        self.failures += 1
        self._gap, self.last_failure, self.next_try, self.cause = own, now, now + wait, cause
        self._hold(wait)
        for waiter in self._line:
            waiter.set()

    def on_answer(self) -> Callable[[], None]:
        """What a try calls once it is answered. A try that began before the last failure proves nothing."""
        failures = self.failures

        def answered() -> None:
            if self.down_since is not None and failures == self.failures:
                self.down_since, self._gap = None, FIRST_GAP_S
                self._hold(0)
                self._wake_first()

        return answered

    def give_up(self) -> None:
        """Forgets the outage if no call waits any more, so that a resumed run gets a try at once."""
        if not self._line:
            self.down_since, self.next_try = None, 0
            self._hold(0)

    def _admits(self, waiter: asyncio.Event) -> bool:
        if self._line[0] is not waiter or self._seconds_left() > 0:
            return False
        if self.down_since is None:
            self._gap = self._gap * 0.8 if len(self._line) > 1 else 0
        self._hold(self._gap)
        return True

    def _hold(self, seconds: float) -> None:
        self._due, self._due_monotonic = self._clock() + seconds, time.monotonic() + seconds

    def _seconds_left(self) -> float:
        """By whichever clock is further on, so that setting one back stalls nothing."""
        return min(self._due - self._clock(), self._due_monotonic - time.monotonic())

    def _wake_first(self) -> None:
        for waiter in self._line[:1]:
            waiter.set()

    @staticmethod
    async def first_open(backoffs: "Sequence[Backoff]", still_waiting: Callable[[], None]) -> int:
        """Waits until one of the models may be tried, and returns its index. `still_waiting` may raise to give up."""
        waiter = asyncio.Event()
        for each in backoffs:
            each._line.append(waiter)
        try:
            while True:
                for index, each in enumerate(backoffs):
                    if each._admits(waiter):
                        return index
                still_waiting()
                waiter.clear()
                leads = [min(_LOOK_S, each._seconds_left()) for each in backoffs if each._line[0] is waiter]
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(leads, default=10 * _LOOK_S)):
                        await waiter.wait()
        finally:
            for each in backoffs:
                each._line.remove(waiter)
                each._wake_first()
