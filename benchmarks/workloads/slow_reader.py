"""An MCP server whose one tool only reads, and takes a second."""

import asyncio

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("slow")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def fetch(page: int) -> str:
    """Reads a page."""
    await asyncio.sleep(1)
    return f"Page {page}."


if __name__ == "__main__":
    server.run()
