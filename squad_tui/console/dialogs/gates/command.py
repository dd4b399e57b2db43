"""A command, shown whole: numbered lines, wrapped at the cell, with every break and odd space marked."""

import re

from rich.cells import chop_cells
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from squad_tui.console.widgets.text import safe
from squad_tui.visible import visible

_ODD_SPACE = re.compile(r"[^\S \n]")
_MARKS = re.compile("[␀-␡⇥↵]|‹U\\+[0-9A-F]+›")


def spelled(command: str) -> list[str]:
    """Its lines. In prose a tab, a CR before a break or a no-break space passes as a space; not in a shell."""

    def mark(found: re.Match[str]) -> str:
        return {"\t": "⇥", "\r": "␍"}.get(found[0], f"‹U+{ord(found[0]):04X}›")

    return visible(_ODD_SPACE.sub(mark, command)).replace("\n", "↵\n").split("\n")


class CommandView(Widget):
    DEFAULT_CSS = "CommandView { height: auto; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, command: str) -> None:
        super().__init__()
        self._lines = spelled(command)

    def rows(self, width: int) -> list[tuple[str, str]]:
        """Each row's margin and text. A row that only continues its line has no number."""
        several, digits = len(self._lines) > 1, len(str(len(self._lines)))
        return [
            (f"{'┆' if at else number if several else '$':>{digits}} ", piece)
            for number, line in enumerate(self._lines, 1)
            for at, piece in enumerate(chop_cells(line, max(2, width - digits - 1)) or [""])
        ]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows(width))

    def render(self) -> Content:
        return Content("\n").join(
            safe(margin, "$text-muted") + safe(text, "bold").highlight_regex(_MARKS, style="$warning")
            for margin, text in self.rows(self.size.width)
        )
