"""A child process to talk to, over its input and output."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from squad_core.model.limits import MB
from squad_core.processes.child import Sink, pipe_to, started

LINE_BYTES = 16 * MB
_GRACE_S = 1


class Channel(NamedTuple):
    reader: asyncio.StreamReader
    """The program's output. Reading a line of more than LINE_BYTES raises ValueError."""
    writer: asyncio.StreamWriter
    exited: asyncio.Task[int]


@asynccontextmanager
async def connect(
    command: Sequence[str], *, folder: Path, environment: Mapping[str, str], lock: Path, stderr: Sink
) -> AsyncIterator[Channel]:
    """Keeps the promises of `child.run`. On a normal exit the program gets a second to end by itself."""
    loop = asyncio.get_running_loop()
    broken: asyncio.Future[Exception] = loop.create_future()
    reader = asyncio.StreamReader(LINE_BYTES)
    with ExitStack() as ours, ExitStack() as theirs, pipe_to(stderr, broken) as err:
        (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
        theirs.callback(os.close, their_input)
        theirs.callback(os.close, their_output)
        incoming = ours.enter_context(os.fdopen(our_input, "rb", 0))
        outgoing = ours.enter_context(os.fdopen(our_output, "wb", 0))
        reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
        ours.callback(reading.close)
        writing, flow = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), outgoing
        )
        ours.callback(lambda: writing.abort() if writing.get_write_buffer_size() else writing.close())
        async with started(command, folder, environment, lock, their_input, their_output, err) as exited:
            # Only with these closed does either side see the other's end.
            theirs.close()
            yield Channel(reader, asyncio.StreamWriter(writing, flow, None, loop), exited)
            writing.close()
            await asyncio.wait([exited], timeout=_GRACE_S)
        if broken.done():
            raise broken.result()
