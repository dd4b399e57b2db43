"""The two ways to an MCP server: a child process, and streamable HTTP."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from squad_core.llm.connections import CONNECT_S, is_local
from squad_core.model.roles import McpServer
from squad_core.processes import channel
from squad_core.processes.child import Sink

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "TZ")


@asynccontextmanager
async def stdio(
    server: McpServer, variables: Mapping[str, str], lock: Path, stderr: Sink
) -> AsyncIterator["TransportStreams"]:
    """In place of the SDK's own, whose process would outlive an engine that is killed."""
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
            channel.connect(
                server.command, folder=folder, environment=environment, lock=lock, stderr=stderr
            ) as child,
            anyio.create_task_group() as pumps,
        ):
            pumps.start_soon(read, child.reader)
            pumps.start_soon(write, child.writer)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()


@asynccontextmanager
async def http(server: McpServer, variables: Mapping[str, str]) -> AsyncIterator["TransportStreams"]:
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
            max_sse_event_size=channel.LINE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams
