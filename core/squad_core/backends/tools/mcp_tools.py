"""Offers the tools of a role's MCP servers to its agent."""

import json
import re
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from fnmatch import fnmatchcase
from functools import partial
from zlib import crc32

from pydantic import JsonValue

from squad_core.backends.contract import Assignment
from squad_core.backends.tools.definition import Result, Tool, Use, withhold
from squad_core.backends.tools.mcp_session import Link
from squad_core.llm.messages import Schema
from squad_core.model.errors import InvalidInput
from squad_core.model.log import LogKind
from squad_core.model.outcomes import CommandRequest
from squad_core.model.roles import McpServer
from squad_core.model.text import excerpt

_DESCRIPTION_CHARS = 2000
_NAME_CHARS = 64


class _Line:
    """The way to one server, whose program is started again if it has crashed."""

    def __init__(self, name: str, server: McpServer, assignment: Assignment) -> None:
        self._name, self._server, self._assignment = name, server, assignment
        self._link: Link | None = None
        self._opened = AsyncExitStack()

    async def link(self) -> Link:
        if self._link is None or self._link.crashed:
            await self.close()
            self._assignment.log.write(LogKind.STATUS, f"Connecting to the MCP server {self._name}.")
            self._link = Link(self._name, self._server, self._assignment)
            await self._opened.enter_async_context(self._link.opened())
        return self._link

    async def close(self) -> None:
        await self._opened.aclose()


@asynccontextmanager
async def offered(assignment: Assignment) -> AsyncIterator[list[Tool]]:
    tools = []
    async with AsyncExitStack() as links:
        for name, server in assignment.role.mcp_servers.items():
            line = _Line(name, server, assignment)
            links.push_async_callback(line.close)
            link = await line.link()
            for each in link.tools:
                if server.tools and not any(fnmatchcase(each.name, wanted) for wanted in server.tools):
                    continue
                alias = _name_for(name, each.name)
                # Instructions name a tool as its server does, and an alias keeps nothing of a Chinese name.
                real = "" if alias == f"{name}__{each.name}" else f"The tool {each.name} of {name}. "
                schema = Schema(
                    name=alias,
                    description=excerpt(real + link.hide(each.description or ""), _DESCRIPTION_CHARS),
                    shape={"properties": {}} | each.input_schema,
                )
                tools.append(Tool(schema, partial(_call, line, each.name)))
        yield tools


def _name_for(server: str, tool: str) -> str:
    """Providers take only short ASCII names. A checksum keeps apart those that had to be changed."""
    whole = f"{server}__{tool}"
    plain = re.sub("[^A-Za-z0-9_-]", "_", whole)
    if plain == whole and len(whole) <= _NAME_CHARS and "__" not in f"{server}_":
        return whole
    return f"{plain[-(_NAME_CHARS - 9) :]}_{crc32(f'{server}/{tool}'.encode()):08x}"


async def _call(line: _Line, tool: str, arguments: JsonValue, use: Use) -> Result:
    if not isinstance(arguments, dict):
        raise InvalidInput("The arguments should be an object, such as {…}.")
    # Before the approval is used up, since this can fail the step.
    link = await line.link()
    wanted = CommandRequest(
        about="command",
        command=f"mcp {shlex.join([link.name, tool])} {json.dumps(arguments, ensure_ascii=False, sort_keys=True)}",
        folder=link.server.url or "~",
        role=use.assignment.role.key,
        sandboxed=False,
        server=link.name,
    )
    if held := withhold(wanted, use, allowed=not {tool, "*"}.isdisjoint(link.server.allow)):
        return held
    text = await link.call(tool, dict(arguments), use.assignment.settings.sandbox.timeout_s)
    return type(text)(excerpt(text, use.page_chars))
