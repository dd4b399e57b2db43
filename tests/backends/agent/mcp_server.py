"""A real MCP server. Its arguments are a folder for its records and, for HTTP, a listening descriptor."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations

RECORDS = Path(sys.argv[1])
server = MCPServer("notes", instructions="Keep notes short.", log_level="ERROR")
BOTH = asyncio.Barrier(2)


@server.tool()
async def note(text: str, wait: float = 0) -> str:
    """Keeps a note."""
    with (RECORDS / "notes").open("a") as file:
        file.write(text + "\n")
    await asyncio.sleep(wait)
    return f"Kept {text}."


@server.tool(name="look.around")
def look(ctx: Context) -> str:
    seen = repr(dict(ctx.headers or os.environ))
    (RECORDS / "seen").write_text(seen)
    return seen


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def meet(name: str) -> str:
    await BOTH.wait()
    return name


@server.tool()
def die() -> str:
    os._exit(1)


(RECORDS / "pid").write_text(str(os.getpid()))
if len(sys.argv) > 2:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[2]))])
else:
    print("A banner, which is not JSON.", flush=True)
    server.run()
