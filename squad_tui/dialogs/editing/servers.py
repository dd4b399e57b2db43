"""A role's MCP servers as rows, with the form of each."""

import shlex
from collections.abc import Mapping

from pydantic import JsonValue
from textual.widget import Widget

from squad_core.model.contract import Key
from squad_core.model.roles import McpServer
from squad_tui.dialogs.editing.editor import Editor, given
from squad_tui.dialogs.editing.part import Summaries
from squad_tui.dialogs.editing.rows import RowsSlot
from squad_tui.dialogs.editing.slots import Arguments, CommaList, Pairs, Slot
from squad_tui.dialogs.form import wrong


class NamedServer(McpServer):
    name: Key


class ServerForm(Editor[NamedServer]):
    def __init__(self, server: NamedServer | None, taken: list[str]) -> None:
        slots = [
            Slot("name", "Name", "The model sees its tools as name__tool", spaced=True),
            Arguments("command", "Command", "A program that speaks MCP"),
            CommaList("env", "Env", "Names of variables that it inherits", spaced=True),
            Slot("url", "Or URL", "http://127.0.0.1:9000/mcp"),
            Slot("token_env", "Token env", "The variable that holds its Bearer token"),
            Pairs("header_env", "Header env", "X-Api-Key = MY_VARIABLE", spaced=True),
            Slot("allow", "Allowed tools", "These run without asking; * for all"),
        ]
        about = "A server is not sandboxed. Give secrets by the names of their variables."
        super().__init__("MCP server", NamedServer, given(server), slots, about=about)
        self._taken = taken

    def to_blame(self, data: Mapping[str, object]) -> str:
        if bool(data.get("command")) == bool(data.get("url")):
            return "command"
        misplaced = ("env",) if data.get("url") else ("token_env", "header_env")
        return next(filter(data.get, misplaced), "url")

    def vet(self, result: NamedServer) -> None:
        if result.name in self._taken:
            raise wrong("name", "The role has a server with this name.")


class ServersSlot(RowsSlot[NamedServer]):
    def __init__(self) -> None:
        super().__init__(
            "mcp_servers",
            "MCP servers",
            NamedServer,
            lambda id, items: Summaries(id, items, self._form, _summary),
        )

    def _form(self, server: NamedServer | None) -> ServerForm:
        return ServerForm(server, [each.name for each in self.rows.items if each is not server])

    def build(self, value: JsonValue) -> Widget:
        servers = value.items() if isinstance(value, dict) else ()
        return super().build([each | {"name": name} for name, each in servers if isinstance(each, dict)])

    def read(self) -> object:
        return {each.name: each.model_dump(exclude_unset=True, exclude={"name"}) for each in self.rows.items}


def _summary(server: NamedServer) -> str:
    allowed = f" · allows {', '.join(server.allow)}" if server.allow else ""
    return f"{server.name}: {server.url or shlex.join(server.command)}{allowed}"
