"""Syncs journals in threads, so that the engine writes the next briefs while the disk works."""

import asyncio
import threading
import time
from collections.abc import Callable
from functools import cached_property, partial
from queue import SimpleQueue

_QUICK_S = 0.001
_MOST_THREADS = 16


class Sync:
    """One sync, from the moment that it is asked for."""

    def __init__(self, work: Callable[[], None], on_slow: Callable[[], None]) -> None:
        self.error: Exception | None = None
        self._work, self._on_slow = work, on_slow
        self._deadline = time.monotonic() + _QUICK_S
        self._tell: Callable[[], object] | None = None
        self._busy = threading.Lock()
        self._busy.acquire()

    def is_over(self) -> bool:
        """Blocks for as long as a quick disk needs, which costs far less than a wake-up of the loop."""
        if over := self._busy.acquire(timeout=max(0, self._deadline - time.monotonic())):
            self._busy.release()
        return over

    @cached_property
    def over(self) -> asyncio.Future[None]:
        """For a slow disk, which must hold up no other work."""
        loop = asyncio.get_running_loop()
        over = loop.create_future()
        self._tell = partial(
            loop.call_soon_threadsafe, lambda: None if over.done() else over.set_result(None)
        )
        # The thread may have looked for `_tell` just before it was set.
        if self.is_over():
            self._tell()
        self._on_slow()
        return over

    def perform(self) -> None:
        try:
            self._work()
        except Exception as error:
            self.error = error
        self._busy.release()
        if self._tell:
            self._tell()


class Syncers:
    """One thread, and more if the disk is slow.

    An executor's own bookkeeping holds the interpreter just when the engine wants it back.
    """

    def __init__(self) -> None:
        self._queue: SimpleQueue[Sync | None] = SimpleQueue()
        self._threads = 0

    def start(self, work: Callable[[], None]) -> Sync:
        if not self._threads:
            self._add_thread()
        self._queue.put(sync := Sync(work, self._add_thread))
        return sync

    def close(self) -> None:
        for _ in range(self._threads):
            self._queue.put(None)
        self._threads = 0

    def _add_thread(self) -> None:
        if self._threads < _MOST_THREADS:
            threading.Thread(target=self._serve, name="squad-sync", daemon=True).start()
            self._threads += 1

    def _serve(self) -> None:
        for sync in iter(self._queue.get, None):
            sync.perform()
