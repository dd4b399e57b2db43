"""Runs a program in a process group of its own, and streams what it prints."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from squad_core.model.errors import SquadError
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
) -> int:
    """The exit code, or minus the signal. However this ends, the program's whole group is dead by then.

    It first waits for whatever was started under the same `lock`. An error from a sink ends the program.
    """
    broken: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
    with pipe_to(stdout, broken) as out, pipe_to(stderr, broken) as err:
        async with started(command, folder, environment, lock, stdin, out, err) as exited:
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
                pass_fds=passed,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotStart(f"{program} could not start: {error}. Check the command.") from None
        yield asyncio.create_task(child.wait())


def find(name: str, folder: Path, environment: Mapping[str, str]) -> str:
    if "/" not in name:
        if found := shutil.which(name, path=environment.get("PATH", os.defpath)):
            return os.path.abspath(found)
        hint = " Give each argument as its own item of the list." if " " in name else ""
        raise CannotStart(f"The program {name!r} was not found on PATH. Install it or give its path.{hint}")
    path = os.path.join(folder.absolute(), name)
    if not os.path.exists(path):
        raise CannotStart(f"The program {name!r} was not found at {path}. Give its full path.")
    if not shutil.which(path):
        raise CannotStart(f"{path} is not an executable file. Use chmod +x, or put its interpreter first.")
    return path


@contextmanager
def pipe_to(sink: Sink, broken: asyncio.Future[Exception]) -> Iterator[int]:
    """Never waits for the pipe's end: a daemon that left the group may keep it open for ever."""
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
