"""Runs a script in pydantic-monty's worker process, from one host call to the next."""

import ast
import asyncio
import base64
import os
import shutil
import sysconfig
import tempfile
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pydantic_monty as monty

from squad_core import extras
from squad_core.locales import join, phrase
from squad_core.model import limits
from squad_core.model.errors import SquadError
from squad_core.model.text import excerpt

_SCRIPT_FEED = "<python-input-1>"
_BACKSTOP_S = 2

_Snapshot = monty.AsyncSnapshot


class ScriptStopped(SquadError):
    """The script cannot go on. The interpreter's `line` says where."""


class ScriptTimedOut(ScriptStopped):
    """The script has run past its time limit."""


class HostCall(NamedTuple):
    """The script's call of a `wf` function, as JSON."""

    text: str


class ScriptEnded(NamedTuple):
    output: str


@asynccontextmanager
async def interpreter(
    source: str, time_left: Callable[[], float], show: Callable[[str], None]
) -> AsyncIterator["Interpreter"]:
    """Starts a worker process for the script. Leaving the block, even by cancellation, ends that process."""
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


def _worker_program() -> Path:
    """The `monty` program, looked for as the library does: it does not say where it found its own."""
    scripts = (sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "posix_user"))
    path = os.pathsep.join([*scripts, *os.get_exec_path()])
    if not (found := os.environ.get("MONTY_BIN") or shutil.which("monty", path=path)):
        raise SquadError(
            phrase(
                "The monty program, which runs scripts, is missing. {remedy}", remedy=extras.remedy("scripts")
            )
        )
    return Path(found).absolute()


@contextmanager
def _quiet_worker() -> Iterator[Path]:
    """The pool gives its worker our own error stream, where a report of its death would smudge the console.

    It passes no argument or variable of ours, so links tell the launcher what to start.
    """
    with tempfile.TemporaryDirectory(prefix="agent-squad-") as folder:
        Path(folder, "monty").symlink_to(_worker_program())
        (launcher := Path(folder, "quiet")).symlink_to(Path(__file__).with_name("quiet.sh"))
        yield launcher


class Interpreter:
    """Runs a script up to its next call of `wf`, where its state can be dumped and restored."""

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

    async def start(self, variables: Mapping[str, Mapping[str, str]]) -> HostCall | ScriptEnded:
        async def begin() -> _Snapshot:
            source = await asyncio.to_thread(marked, self._source)
            await self._session.feed_run(PRELUDE, inputs=dict(variables))
            return await self._session.feed_start(source, print_callback=self._print)

        return await self._run(begin())

    async def restore(self, state: str) -> HostCall | ScriptEnded:
        """Announces again the call at which the state was dumped."""
        dump = await asyncio.to_thread(lambda: zlib.decompress(base64.b64decode(state)))
        return await self._run(self._session.load_snapshot(dump, print_callback=self._print))

    async def dump(self) -> str:
        return await asyncio.to_thread(
            lambda: base64.b64encode(zlib.compress(self._paused.dump(), 1)).decode()
        )

    async def resume(self, text: str, failed: bool) -> HostCall | ScriptEnded:
        if failed:
            return await self._run(self._paused.resume({"exception": RuntimeError(text)}))
        return await self._run(self._paused.resume({"return_value": text}))

    async def _run(self, turn: Awaitable[_Snapshot]) -> HostCall | ScriptEnded:
        try:
            async with asyncio.timeout(max(self._time_left(), 0) + _BACKSTOP_S):
                snapshot = await turn
                while not isinstance(snapshot, monty.MontyComplete):
                    match snapshot:
                        case monty.AsyncFunctionSnapshot(function_name="_host", args=(int(line), str(text))):
                            self._paused, self.line = snapshot, line
                            return HostCall(text)
                        case monty.AsyncFunctionSnapshot():
                            snapshot = await self._serve(snapshot)
                        case monty.AsyncNameLookupSnapshot():
                            snapshot = await snapshot.resume()
                        case _:
                            raise ScriptStopped(phrase("it awaits something that never comes"))
                output = snapshot.output
                return ScriptEnded(output if isinstance(output, str) else "")
        except TimeoutError as error:
            raise ScriptTimedOut from error
        except monty.MontyError as error:
            raise await self._explain(error) from error

    async def _serve(self, call: monty.AsyncFunctionSnapshot) -> _Snapshot:
        """Answers any call that leaves the sandbox, other than one of `wf`."""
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
                raise ScriptStopped(
                    phrase(
                        "{name} is denied: a script has no files, network or environment. Use wf.tool",
                        name=name,
                    )
                )
            case name, _:
                return await call.resume({"exception": NameError(f"name {name!r} is not defined")})
        if self._time_left() <= 0:
            raise ScriptTimedOut
        return await call.resume({"return_value": None})

    async def _explain(self, error: monty.MontyError) -> ScriptStopped:
        traced = (
            error.traceback() if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) else []
        )
        if lines := [frame.line for frame in traced if frame.filename == _SCRIPT_FEED]:
            self.line = lines[-1]
        else:
            await self._find_line()
        cause = error.exception()
        if isinstance(cause, MemoryError):
            return ScriptStopped(
                phrase(
                    "it used more than its {limit} MB of memory",
                    limit=limits.SCRIPT_MEMORY_BYTES // limits.MB,
                )
            )
        if isinstance(error, monty.MontyCrashedError):
            return (
                ScriptTimedOut()
                if error.timed_out
                else ScriptStopped(phrase("its interpreter ended: {error}", error=error))
            )
        if isinstance(cause, TimeoutError) and not lines:
            return ScriptTimedOut()
        return ScriptStopped(join(": ", [type(cause).__name__, excerpt(str(cause), 1000)]))

    async def _find_line(self) -> None:
        """Asks the worker which line the script has reached. If it cannot answer, the last known line stays."""
        with suppress(monty.MontyError, RuntimeError):
            if isinstance(line := await self._session.feed_run("_where[0]"), int):
                self.line = line


# Defined in the sandbox, since an object of the host's would not survive a dump. The interpreter names no
# line when time or memory runs out, so each statement first tells `_at` its own. The host hears of it
# ever more seldom, in case the worker cannot be asked afterwards.
PRELUDE = """
import json as _json
_where = [1]
_times = {}
def _at(line):
    _where[0] = line
    times = _times[line] = _times.get(line, 0) + 1
    if times & (times - 1) == 0 or times % 16384 == 0:
        _tick(line)
def _end(value):
    return value if value is None or isinstance(value, str) else _json.dumps(value, ensure_ascii=False)
def _send(**message):
    return _host(_where[0], _json.dumps(message, ensure_ascii=False))
class _Workflow:
    def tool(self, name, args=None, **more):
        return _send(call="tool", name=name, args={**(args or {}), **more})
    def ask(self, question, options=(), default=None):
        return _send(call="ask", question=question, options=options, default=default)
    def artifact(self, path, content):
        return _send(call="artifact", path=path, content=content)
    def step(self, title):
        _send(call="step", title=title)
wf = _Workflow()
"""


def marked(source: str) -> str:
    """The script on the same lines, with `_at` before each simple statement and `_end` around its result."""
    tree = ast.parse(source)
    # The interpreter takes only fields in a class's body, and nothing before an import from the future.
    fields = {each for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for each in node.body}
    future = (
        each.lineno for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__"
    )
    preamble = max(future, default=0)
    insertions = [
        (node.lineno, node.col_offset, f"_at({node.lineno}); ")
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt)
        and not {"body", "cases"} & set(node._fields)
        and node not in fields
        and node.lineno > preamble
    ]
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        insertions.append((last.lineno, last.col_offset, "_end(("))
        insertions.append((last.end_lineno or 0, last.end_col_offset or 0, "))"))
    lines = source.encode().splitlines()
    # From the end, so that no insertion moves the next. At one place, the later one goes in first.
    insertions.sort(key=lambda each: each[:2])
    for line, column, text in reversed(insertions):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    return b"\n".join(lines).decode()
