"""A session with one MCP server, over a child process or streamable HTTP, for as long as a step runs."""

import asyncio
import json
import logging
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from squad_core.backends.contract import Assignment
from squad_core.backends.tools.definition import ErrorResult, ServerUnusable
from squad_core.llm.connections import CONNECT_S, is_local
from squad_core.model.roles import McpServer
from squad_core.processes import child
from squad_core.processes.child import Capture, Sink
from squad_core.processes.environment import without_secrets
from squad_core.processes.timeouts import TimeLimit
from squad_core.secrets.redaction import MARK, Redactor

_START_S = 60
_CLOSE_S = 1.5
_SHORTEST_SECRET = 6

# With no handler, the SDK's tracebacks would be printed over the console.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpSession:
    """One connection to an MCP server: its tools, and calls to them with its secrets hidden."""

    def __init__(self, name: str, server: McpServer, assignment: Assignment) -> None:
        self.name, self.server = name, server
        self.tools: list[types.Tool] = []
        self.instructions = ""
        self.crashed = False
        """Its program has gone, so no later call would reach it."""
        self._variables = _variables(name, server, assignment)
        self._redactor = Redactor(assignment.settings.secrets)
        self._stderr = Capture(1000, self.hide)
        self._client: Client
        if server.command:
            # A lock of its own, since the step's shell commands run while the server lives.
            number = list(assignment.role.mcp_servers).index(name)
            lock = assignment.checkpoint.process_lock().with_suffix(f".mcp{number}.lock")
            variables = self._variables | {"AGENT_SQUAD_STEP": assignment.step.id}
            self._client = Client(stdio(server, variables, lock, self._stderr))
        else:
            self._client = Client(http(server, self._variables))

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Connects, in a task of its own, since on a failure the SDK cancels the task that opened it."""
        ready, done = asyncio.Event(), asyncio.Event()
        holder = asyncio.create_task(self._hold(ready, done))
        holder.add_done_callback(lambda _: ready.set())
        try:
            try:
                await asyncio.wait_for(ready.wait(), _START_S)
            except TimeoutError as error:
                raise self._unusable(f"it gave no answer in {_START_S} s") from error
            if holder.done():
                raise self._unusable(holder.result())
            yield
        finally:
            done.set()
            await _end(holder, _CLOSE_S if ready.is_set() else 0)

    async def call(self, tool: str, arguments: dict[str, object], limit: float) -> str:
        """Sends the call once. Whatever goes wrong is a result for the model."""
        try:
            async with TimeLimit(limit):
                result = await self._client.call_tool(tool, arguments)
        except TimeoutError:
            return ErrorResult(f"Error: {self.name} gave no answer in {limit:g} s. The call may have run.")
        except Exception as error:
            closed = isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED
            self.crashed = closed and bool(self.server.command)
            why = f"Error: the call to {self.name} failed ({_cause(error)}). It may have run."
            return ErrorResult(self.hide(why))
        text = "\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        text = self.hide(text or "The tool returned nothing.")
        return ErrorResult(f"Error: {text}") if result.is_error else text

    async def _hold(self, ready: asyncio.Event, done: asyncio.Event) -> str:
        """Why the connection ended early."""
        try:
            async with self._client as client:
                self.instructions, cursor = self.hide(client.instructions or "").strip(), None
                while True:
                    page = await client.list_tools(cursor=cursor)
                    self.tools += page.tools
                    if not (cursor := page.next_cursor):
                        break
                ready.set()
                await done.wait()
        except Exception as error:
            return _cause(error)
        return ""

    def _unusable(self, why: str) -> ServerUnusable:
        said = self._stderr.text().strip()
        return ServerUnusable(
            self.hide(
                f"The MCP server {self.name!r} cannot be used: {why.rstrip('.')}. Check it in the role's mcp_servers."
                + (f" Its error output: {said}" if said else "")
            )
        )

    def hide(self, text: str) -> str:
        for value in self._variables.values():
            if len(value.strip()) >= _SHORTEST_SECRET:
                text = text.replace(value.strip(), MARK)
        return self._redactor.printed(text).encode(errors="replace").decode()


def _variables(name: str, server: McpServer, assignment: Assignment) -> dict[str, str]:
    available = without_secrets(assignment.settings.own_secrets)
    wanted = [*server.env, *server.header_env.values(), *filter(None, [server.token_env])]
    if missing := [each for each in wanted if not available.get(each)]:
        raise ServerUnusable(
            f"The MCP server {name!r} needs {', '.join(missing)}. Set that in agent-squad's environment, then"
            " retry. A provider's key and agent-squad's own tokens are never passed on."
        )
    return {each: available[each] for each in wanted}


async def _end(holder: asyncio.Task[str], grace: float) -> None:
    """A cancellation waits its turn, since the step must not end before its server."""
    cancelled = None
    while not holder.done():
        try:
            await asyncio.wait([holder], timeout=grace)
        except asyncio.CancelledError as error:
            cancelled = error
        holder.cancel()
        grace = _CLOSE_S
    if cancelled:
        raise cancelled


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return str(error) or type(error).__name__


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"[A link to {block.uri}]"
        case _:
            return f"[Content of the type {block.type}, which cannot be shown.]"


_Streams = tuple[Any, Any]
"""What a transport yields: a stream to read and one to write. The SDK does not export their types."""

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "TZ")


@asynccontextmanager
async def stdio(
    server: McpServer, variables: Mapping[str, str], lock: Path, stderr: Sink
) -> AsyncIterator[_Streams]:
    """A transport over a child process. With the SDK's own, the process would outlive an engine that is killed."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | dict(variables)
    arrived, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()

    async def read(reader: asyncio.StreamReader) -> None:
        with arrived, suppress(ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for line in reader:
                # Many servers print a banner.
                with suppress(ValidationError):
                    await arrived.send(
                        SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
                    )

    async def write(writer: asyncio.StreamWriter) -> None:
        with leaving, suppress(OSError):
            async for each in leaving:
                writer.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
                await writer.drain()

    # Never a folder that agents write: `python -m` and `npx` load code from where they start.
    folder = Path.home() if Path.home().is_dir() else Path("/")
    with arrived, incoming, outgoing, leaving:
        async with (
            child.connect(
                server.command, folder=folder, environment=environment, lock=lock, stderr=stderr
            ) as process,
            anyio.create_task_group() as pumps,
        ):
            pumps.start_soon(read, process.reader)
            pumps.start_soon(write, process.writer)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()


@asynccontextmanager
async def http(server: McpServer, variables: Mapping[str, str]) -> AsyncIterator[_Streams]:
    headers = {header: variables[name].strip() for header, name in server.header_env.items()}
    if server.token_env:
        headers["Authorization"] = f"Bearer {variables[server.token_env].strip()}"
    async with (
        httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(None, connect=CONNECT_S),
            trust_env=not is_local(httpx2.URL(server.url).host),
        ) as client,
        streamable_http_client(
            server.url,
            http_client=client,
            max_sse_event_size=child.LINE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams
