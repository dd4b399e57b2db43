"""A server's life: its socket, the runs that it takes up, and its clean stop."""

import asyncio
import logging
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput, Refused, SquadError, known_cause
from squad_core.server.app import build
from squad_core.server.auth import AccessTokens
from squad_core.server.streams import Streams
from squad_core.squad import Squad

_GRACE_S = 3
_log = logging.getLogger(__name__)


def bind(address: str) -> socket.socket:
    """Opens the server's socket: on loopback, unless the address names another interface."""
    found = re.fullmatch(r"(?:(?:\[([^\]]+)\]|([^:]*)):)?([0-9]{1,5})", address.strip())
    if not found or int(found[3]) > 65535:
        raise InvalidInput(f"{address!r} is not an address. Write it as :8090, HOST:8090 or [::1]:8090.")
    try:
        where = (found[1] or found[2] or "127.0.0.1", int(found[3]))
        family = socket.AF_INET6 if found[1] else socket.AF_INET
        listener = socket.create_server(where, family=family, backlog=2048)
    except OSError as error:
        raise Refused(
            phrase(
                "Cannot listen on {address}: {cause}. Give another with --addr.",
                address=address,
                cause=known_cause((error.strerror or "").partition(" (")[0]),
            )
        ) from error
    # asyncio leaves this off for such a socket, and each reply on a kept connection would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the caller's: runs have to pause before connections are waited for."""
        yield


async def serve(squad: Squad, tokens: AccessTokens, listener: socket.socket, stop: asyncio.Event) -> None:
    """Serves until `stop` is set. The runs that are then cut off go on when a server next starts."""
    streams = Streams(squad)
    config = uvicorn.Config(
        build(squad, streams, tokens),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_S,
    )
    server = _Uvicorn(config)
    async with asyncio.TaskGroup() as tasks:
        listening = tasks.create_task(streams.listen())
        resuming = tasks.create_task(_resume_orphans(squad))
        serving = tasks.create_task(server.serve([listener]))
        try:
            await squad.attend()
            await stop.wait()
        finally:
            server.should_exit = True
            resuming.cancel()
            # Requests that wait for a run now get it, paused, and streams get its last events.
            await squad.close(orphaning=True)
            listening.cancel()
        await serving
    # A request that was under way may have started one more.
    await squad.close(orphaning=True)


async def _resume_orphans(squad: Squad) -> None:
    for summary in reversed(await asyncio.to_thread(squad.runs)):
        # Looked at again, since the operator may have paused it after the list was read.
        if summary.orphaned and (now := squad.summary(summary.id)) and now.orphaned:
            try:
                await squad.resume(summary.id)
                _log.info("Resumed run %s.", summary.id)
            except SquadError as error:
                _log.warning("Run %s was not resumed: %s", summary.id, error)
