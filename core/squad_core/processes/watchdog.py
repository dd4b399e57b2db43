"""A small shell process that ends a process group when its pipe from the engine closes."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

SHELL = "/bin/sh"

# The first line on its input is the group's id. KILL follows TERM after two seconds. The last wait is
# bounded because a killed process that nobody reaps stays in its group.
_SCRIPT = """
trap '' HUP INT TERM
read -r group || exit 0
read -r _
kill -s TERM -- "-$group" || exit 0
kill -s CONT -- "-$group"
ticks=0
while [ "$ticks" -lt 30 ] && kill -s 0 -- "-$group"; do
    [ "$ticks" -ge 20 ] && kill -s KILL -- "-$group"
    sleep 0.1
    ticks=$((ticks + 1))
done
"""


@asynccontextmanager
async def locked(lock: Path) -> AsyncIterator[int]:
    """Waits until no process that was started under `lock` lives, and gives the locked descriptor."""
    fd = os.open(lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        while True:
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.02)
        yield fd
    finally:
        os.close(fd)


@asynccontextmanager
async def watching(lock: Path) -> AsyncIterator[int]:
    """Gives the pipe on which a group's leader announces itself. On leaving, that group is dead."""
    with ExitStack() as pipe:
        async with locked(lock) as held:
            listen, announce = os.pipe()
            pipe.callback(os.close, announce)
            try:
                watchdog = await asyncio.create_subprocess_exec(
                    *(SHELL, "-c", _SCRIPT),
                    stdin=listen,
                    stdout=asyncio.subprocess.DEVNULL,
                    stderr=asyncio.subprocess.DEVNULL,
                    env={"PATH": f"{os.defpath}:{os.environ.get('PATH', os.defpath)}"},
                    cwd="/",
                    pass_fds=[held],
                    start_new_session=True,
                )
            finally:
                os.close(listen)
        try:
            yield announce
        finally:
            pipe.close()
            await _outlast(watchdog)


async def _outlast(watchdog: asyncio.subprocess.Process) -> None:
    """A cancellation waits its turn: closing the event loop early would kill the watchdog mid-job."""
    cancelled = None
    while watchdog.returncode is None:
        try:
            await watchdog.wait()
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
