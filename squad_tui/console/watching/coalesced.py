"""Turns a burst of requests for a job into one run of it a frame."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

FRAME_S = 1 / 60
_RESTS = 12


class Coalesced:
    """Runs a job once for many requests.

    The job returns the seconds after which it wants to run again unasked, or None to rest.
    """

    def __init__(self, job: Callable[[], Awaitable[float | None]], gap: float = FRAME_S) -> None:
        self._job, self._gap = job, gap
        self._asked = asyncio.Event()
        self._working = False
        self._finished = asyncio.Event()

    @property
    def settled(self) -> bool:
        return not (self._working or self._asked.is_set())

    def ask(self) -> None:
        self._asked.set()

    async def catch_up(self) -> None:
        """Waits for what has been asked so far, and not for what is asked meanwhile."""
        for _ in range(self._working + self._asked.is_set()):
            await self._finished.wait()

    async def serve(self) -> None:
        again: float | None = None
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(again):
                    await self._asked.wait()
            self._working, began = self._asked.is_set(), time.monotonic()
            self._asked.clear()
            again = await self._job()
            if self._working:
                self._working = False
                self._finished.set()
                self._finished.clear()
            # A costly job rests as long as it worked, which leaves the keyboard its share of the processor.
            # When nobody has asked, it rests far longer: on a busy machine, clocks and streams can wait.
            took = time.monotonic() - began
            again = again and max(again, min(_RESTS * took, 1))
            await asyncio.sleep(max(self._gap, min(took, 0.1)))
