"""Follows runs for any number of readers: a journal is folded once, in a thread, and each event encoded once."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress

from fastapi.concurrency import run_in_threadpool
from pydantic_core import to_json
from sse_starlette import ServerSentEvent

from squad_core.model.errors import SquadError
from squad_core.model.reports import EVERY_RUN
from squad_core.squad import Squad
from squad_core.storage.history import Reader

_LOOK_AGAIN_S = 5
"""A process that dies tells no watcher."""
_FRAMES_A_WRITE = 200
_OPENING = ServerSentEvent(comment="open").encode()


class _Broadcast:
    """One run's events. Readers keep only their place in `frames`, so a slow one costs and delays nothing."""

    def __init__(self, squad: Squad, run_id: str) -> None:
        self.frames: list[bytes] = []
        self.ended = False
        self.readers = 0
        self._squad = squad
        self._run_id = run_id
        self._feed = squad.feed()
        self._reader: Reader | None = None
        self._running: asyncio.Task[None] | None = None
        self._next: asyncio.Task[None] | None = None

    async def catch_up(self) -> None:
        """Readers that ask together share one read, which begins only after they have all asked."""
        self._next = self._next or asyncio.create_task(self._read_in_turn())
        await asyncio.shield(self._next)

    async def _read_in_turn(self) -> None:
        if self._running:
            await asyncio.wait([self._running])
        self._running, self._next = self._next, None
        new, self.ended = await run_in_threadpool(self._read)
        self.frames += new

    def _read(self) -> tuple[list[bytes], bool]:
        if self._reader:
            self._reader.refresh()
        else:
            self._feed = self._squad.feed()
            self._reader = Reader(self._squad.folder(self._run_id), self._feed.observe)
        if self._reader.state.ending:
            self._squad.summary(self._run_id)  # Writes any files that a crash left out.
        frames = [
            ServerSentEvent(to_json(event).decode(), event=event["type"], id=str(event["seq"])).encode()
            for event in self._feed.take_json()
        ]
        return frames, self._reader.state.ending is not None


class Streams:
    """The live event streams of one server, shared among their readers."""

    def __init__(self, squad: Squad) -> None:
        self._squad = squad
        self._bells: dict[str, set[asyncio.Event]] = {}
        self._broadcasts: dict[str, _Broadcast] = {}
        self._open = True

    async def listen(self) -> None:
        """Runs for as long as the server does. Cancelling it ends every stream."""
        try:
            async for run_ids in self._squad.changes():
                self._notify(run_ids)
        finally:
            self._open = False
            self._notify({EVERY_RUN})

    async def moves(self, run_id: str) -> AsyncGenerator[None]:
        """Yields at once, and then whenever the run may have changed."""
        bell = asyncio.Event()
        self._bells.setdefault(run_id, set()).add(bell)
        try:
            yield
            while self._open:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_AGAIN_S):
                        await bell.wait()
                bell.clear()
                yield
        finally:
            self._bells[run_id].remove(bell)
            if not self._bells[run_id]:
                del self._bells[run_id]

    async def frames(self, run_id: str, after: int) -> AsyncGenerator[bytes]:
        """A comment once the journal has been read, then the events after a `seq`, until the run ends."""
        with self._joined(run_id) as broadcast:
            await broadcast.catch_up()
            yield _OPENING
            # A run that is removed or damaged now ends its stream. Reconnecting then tells why.
            with suppress(SquadError):
                async with aclosing(self.moves(run_id)) as moves:
                    async for _ in moves:
                        await broadcast.catch_up()
                        while batch := broadcast.frames[after : after + _FRAMES_A_WRITE]:
                            after += len(batch)
                            yield b"".join(batch)
                        if broadcast.ended:
                            return

    @contextmanager
    def _joined(self, run_id: str) -> Iterator[_Broadcast]:
        if run_id not in self._broadcasts:
            self._broadcasts[run_id] = _Broadcast(self._squad, run_id)
        broadcast = self._broadcasts[run_id]
        broadcast.readers += 1
        try:
            yield broadcast
        finally:
            broadcast.readers -= 1
            if not broadcast.readers:
                del self._broadcasts[run_id]

    def _notify(self, run_ids: set[str]) -> None:
        for run_id in self._bells if EVERY_RUN in run_ids else run_ids:
            for bell in self._bells.get(run_id, ()):
                bell.set()
