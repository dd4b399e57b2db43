"""The tools that a role has."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib import import_module

from squad_core import extras
from squad_core.backends.contract import Assignment
from squad_core.backends.tools import control, read_tools, search, shell, todo, write_tools
from squad_core.backends.tools.definition import Tool
from squad_core.model.roles import Role, Shell

TOOLS = (*read_tools.TOOLS, search.TOOL, *write_tools.TOOLS, todo.TOOL, *control.TOOLS)
"""Those that every role has."""


def shell_tools(role: Role) -> list[Tool]:
    return [] if role.bash_permission is Shell.DENY else [shell.TOOL]


def instructions_of(tools: Iterable[Tool]) -> str:
    """What the tools' servers say of their use, to append to a system prompt."""
    return "".join(f"\n\n{each}" for each in dict.fromkeys(tool.instructions for tool in tools) if each)


@asynccontextmanager
async def remote_tools(assignment: Assignment) -> AsyncIterator[list[Tool]]:
    if not assignment.role.mcp_servers:
        yield []
        return
    extras.require("mcp")
    # The SDK is slow to import, which would hold up every other step.
    await asyncio.to_thread(import_module, "mcp")
    from squad_core.backends.tools.mcp_tools import offered

    async with offered(assignment) as remote:
        yield remote
