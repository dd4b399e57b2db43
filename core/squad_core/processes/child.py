"""Runs a program in a process group of its own, to capture what it prints or to talk to it."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

from squad_core.locales import phrase
from squad_core.model.errors import SquadError
from squad_core.model.limits import MB
from squad_core.processes.watchdog import SHELL, watching

Sink = Callable[[bytes], object]

# The child announces itself before it becomes the program. It holds the watchdog's pipe open until then,
# so there is no instant at which the engine's death would leave it unwatched.
_ANNOUNCE = 'echo $$ >&0 && exec "$@" <"$0"'
_PIECE = 65_536
_LARGEST_PIPE = 1 << 20


class CannotStart(SquadError):
    """A program that is missing, or that the system will not run."""


async def run(
    command: Sequence[str],
    *,
    folder: Path,
    environment: Mapping[str, str],
    lock: Path,
    stdout: Sink,
    stderr: Sink,
    stdin: Path = Path(os.devnull),
    descriptors: Sequence[int] = (),
) -> int:
    """Returns the exit code, or minus the signal. However this ends, the program's whole group is dead by then.

    It first waits for whatever was started under the same `lock`. An error from a sink ends the program.
    """
    broken: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
    with pipe_to(stdout, broken) as out, pipe_to(stderr, broken) as err:
        async with started(command, folder, environment, lock, stdin, out, err, descriptors) as exited:
            either: list[asyncio.Future[int] | asyncio.Future[Exception]] = [exited, broken]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if broken.done():
            raise broken.result()
    return await exited


@asynccontextmanager
async def started(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    lock: Path,
    stdin: Path | int,
    stdout: int,
    stderr: int,
    descriptors: Sequence[int] = (),
) -> AsyncIterator[asyncio.Task[int]]:
    """Gives the task that waits for the exit code. On leaving, the program's whole group is dead."""
    program = find(command[0], folder, environment)
    source, passed = (f"/dev/fd/{stdin}", [stdin]) if isinstance(stdin, int) else (str(stdin.absolute()), [])
    async with watching(lock) as announce:
        try:
            child = await asyncio.create_subprocess_exec(
                *(SHELL, "-c", _ANNOUNCE, source, program, *command[1:]),
                stdin=announce,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=environment,
                pass_fds=[*passed, *descriptors],
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotStart(
                phrase("{program} could not start: {error}. Check the command.", program=program, error=error)
            ) from error
        yield asyncio.create_task(child.wait())


def find(name: str, folder: Path, environment: Mapping[str, str]) -> str:
    if "/" not in name:
        if found := shutil.which(name, path=environment.get("PATH", os.defpath)):
            return os.path.abspath(found)
        hint = phrase(" Give each argument as its own item of the list.") if " " in name else ""
        raise CannotStart(
            phrase(
                "The program {name!r} was not found on PATH. Install it or give its path.{hint}",
                name=name,
                hint=hint,
            )
        )
    path = os.path.join(folder.absolute(), name)
    if not os.path.exists(path):
        raise CannotStart(
            phrase("The program {name!r} was not found at {path}. Give its full path.", name=name, path=path)
        )
    if not shutil.which(path):
        raise CannotStart(
            phrase("{path} is not an executable file. Use chmod +x, or put its interpreter first.", path=path)
        )
    return path


@contextmanager
def pipe_to(sink: Sink, broken: asyncio.Future[Exception]) -> Iterator[int]:
    """Gives a pipe to the sink. It never waits for the pipe's end, which a daemon may keep open for ever."""
    loop = asyncio.get_running_loop()
    source, inlet = os.pipe()
    os.set_blocking(source, False)

    def pass_on(size: int) -> None:
        try:
            piece = os.read(source, size)
        except BlockingIOError:
            return
        sink(piece)

    def on_ready() -> None:
        try:
            pass_on(_PIECE)
        except Exception as error:
            loop.remove_reader(source)
            if not broken.done():
                broken.set_result(error)

    loop.add_reader(source, on_ready)
    try:
        yield inlet
        pass_on(_LARGEST_PIPE)
    finally:
        loop.remove_reader(source)
        os.close(source)
        os.close(inlet)


LINE_BYTES = 16 * MB
_GRACE_S = 1


class Channel(NamedTuple):
    """The input, output and exit of a child process that is being talked to."""

    reader: asyncio.StreamReader
    """The program's output. Reading a line of more than LINE_BYTES raises ValueError."""
    writer: asyncio.StreamWriter
    exited: asyncio.Task[int]


@asynccontextmanager
async def connect(
    command: Sequence[str], *, folder: Path, environment: Mapping[str, str], lock: Path, stderr: Sink
) -> AsyncIterator[Channel]:
    """Starts a program to talk to, which ends as with `run`. On a normal exit it gets a second to end by itself."""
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


_MARGIN = 16_384
"""Kept beyond each cut until secrets are hidden, since a part of one would not be recognised."""


class Capture:
    """Keeps the start and the end of a program's output. The end, where tools sum up, gets the larger share."""

    def __init__(self, size: int, hide: Callable[[str], str] = str) -> None:
        self._head_size, self._tail_size = size // 3, size - size // 3
        self._hide = hide
        self._head = self._tail = b""
        self._total = 0

    def __call__(self, piece: bytes) -> None:
        room = self._head_size + _MARGIN - len(self._head)
        self._head += piece[:room]
        self._tail = (self._tail + piece[room:])[-self._tail_size - _MARGIN :]
        self._total += len(piece)

    def text(self) -> str:
        dropped = self._total - len(self._head) - len(self._tail)
        parts = (self._head, self._tail) if dropped else (self._head + self._tail,)
        kept = b"".join(
            self._hide(each.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            for each in parts
        )
        head, rest = kept[: self._head_size], kept[self._head_size :]
        tail = rest[-self._tail_size :]
        missing = dropped + len(rest) - len(tail)
        gap = f"\n[… {missing:,} bytes left out …]\n" if missing else ""
        return (head + gap.encode() + tail).decode(errors="replace")
