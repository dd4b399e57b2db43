"""Runs a script in pydantic-monty's worker process, from one host call to the next."""

import asyncio
import base64
import tempfile
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pydantic_monty as monty
from pydantic_monty._binary import find_monty_binary

from squad_core.model import limits
from squad_core.model.errors import SquadError
from squad_core.model.text import excerpt
from squad_core.workflows.line_marks import PRELUDE, marked

_SCRIPT_FEED = "<python-input-1>"
_BACKSTOP_S = 2

_Snapshot = monty.AsyncSnapshot


class Stopped(SquadError):
    """The script cannot go on. The interpreter's `line` says where."""


class Overdue(Stopped):
    """Its time is up."""


class Message(NamedTuple):
    """A call of `wf`, as JSON."""

    text: str


class Ended(NamedTuple):
    output: str


@asynccontextmanager
async def interpreter(
    source: str, time_left: Callable[[], float], show: Callable[[str], None]
) -> AsyncIterator["Interpreter"]:
    """Leaving it, even by cancellation, ends the worker."""
    bounds: monty.ResourceLimits = {
        "max_memory": limits.SCRIPT_MEMORY_BYTES,
        "max_feed_duration_secs": max(time_left(), 0.01),
        # Calls are counted by the host, across restarts. Its time bounds the ticks.
        "max_suspensions": 1 << 30,
    }
    with _quiet_worker() as program:
        async with (
            # With a floor above 0, the pool would start a spare after a crash, while its launcher is being removed.
            monty.AsyncMonty(binary_path=program, min_processes=0, max_processes=1) as pool,
            pool.checkout(limits=bounds, os_policy={"sleep": "call_host"}) as session,
        ):
            yield Interpreter(session, source, time_left, show)


@contextmanager
def _quiet_worker() -> Iterator[Path]:
    """The pool gives its worker our own error stream, where a report of its death would smudge the console.

    It passes no argument or variable of ours, so links tell the launcher what to start.
    """
    with tempfile.TemporaryDirectory(prefix="agent-squad-") as folder:
        Path(folder, "monty").symlink_to(Path(find_monty_binary()).absolute())
        (launcher := Path(folder, "quiet")).symlink_to(Path(__file__).with_name("quiet.sh"))
        yield launcher


class Interpreter:
    def __init__(
        self,
        session: monty.AsyncMontySession,
        source: str,
        time_left: Callable[[], float],
        show: Callable[[str], None],
    ) -> None:
        self._session, self._source, self._time_left = session, source, time_left
        self._print: Callable[[str, str], None] = lambda _, text: show(text)
        self._paused: monty.AsyncFunctionSnapshot
        self.line = 1

    async def start(self, variables: Mapping[str, Mapping[str, str]]) -> Message | Ended:
        async def begin() -> _Snapshot:
            source = await asyncio.to_thread(marked, self._source)
            await self._session.feed_run(PRELUDE, inputs=dict(variables))
            return await self._session.feed_start(source, print_callback=self._print)

        return await self._run(begin())

    async def restore(self, state: str) -> Message | Ended:
        """Announces again the call at which the state was dumped."""
        dump = await asyncio.to_thread(lambda: zlib.decompress(base64.b64decode(state)))
        return await self._run(self._session.load_snapshot(dump, print_callback=self._print))

    async def dump(self) -> str:
        return await asyncio.to_thread(
            lambda: base64.b64encode(zlib.compress(self._paused.dump(), 1)).decode()
        )

    async def resume(self, text: str, failed: bool) -> Message | Ended:
        if failed:
            return await self._run(self._paused.resume({"exception": RuntimeError(text)}))
        return await self._run(self._paused.resume({"return_value": text}))

    async def _run(self, turn: Awaitable[_Snapshot]) -> Message | Ended:
        try:
            async with asyncio.timeout(max(self._time_left(), 0) + _BACKSTOP_S):
                snapshot = await turn
                while not isinstance(snapshot, monty.MontyComplete):
                    match snapshot:
                        case monty.AsyncFunctionSnapshot(function_name="_host", args=(int(line), str(text))):
                            self._paused, self.line = snapshot, line
                            return Message(text)
                        case monty.AsyncFunctionSnapshot():
                            snapshot = await self._serve(snapshot)
                        case monty.AsyncNameLookupSnapshot():
                            snapshot = await snapshot.resume()
                        case _:
                            raise Stopped("it awaits something that never comes")
                output = snapshot.output
                return Ended(output if isinstance(output, str) else "")
        except TimeoutError:
            raise Overdue from None
        except monty.MontyError as error:
            raise await self._explain(error) from None

    async def _serve(self, call: monty.AsyncFunctionSnapshot) -> _Snapshot:
        """Whatever leaves the sandbox, other than a call of `wf`."""
        if call.position.filename == _SCRIPT_FEED:
            source = await asyncio.to_thread(marked, self._source)
            self.line = source.encode().count(b"\n", 0, call.position.start) + 1
        match call.function_name, call.args:
            case "_tick", (int(line),):
                self.line = line
            case "time.sleep", (float(seconds),):
                await asyncio.sleep(min(seconds, self._time_left()))
            case "import", _ if call.is_os_function:
                return await call.resume_not_handled()
            case name, _ if call.is_os_function:
                raise Stopped(f"{name} is denied: a script has no files, network or environment. Use wf.tool")
            case name, _:
                return await call.resume({"exception": NameError(f"name {name!r} is not defined")})
        if self._time_left() <= 0:
            raise Overdue
        return await call.resume({"return_value": None})

    async def _explain(self, error: monty.MontyError) -> Stopped:
        frames = (
            error.traceback() if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) else []
        )
        if lines := [frame.line for frame in frames if frame.filename == _SCRIPT_FEED]:
            self.line = lines[-1]
        else:
            await self._find_line()
        cause = error.exception()
        if isinstance(cause, MemoryError):
            return Stopped(f"it used more than its {limits.SCRIPT_MEMORY_BYTES // limits.MB} MB of memory")
        if isinstance(error, monty.MontyCrashedError):
            return Overdue() if error.timed_out else Stopped(f"its interpreter ended: {error}")
        if isinstance(cause, TimeoutError) and not lines:
            return Overdue()
        return Stopped(f"{type(cause).__name__}: {excerpt(str(cause), 1000)}")

    async def _find_line(self) -> None:
        """A worker that is past answering leaves the last line that was heard of."""
        with suppress(monty.MontyError, RuntimeError):
            if isinstance(line := await self._session.feed_run("_where[0]"), int):
                self.line = line
