"""A single line, such as the header or the footer, whose parts can be clicked."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from squad_core.locales import worded
from squad_tui.console.widgets.text import spread, strip_of

GAP = "   "


class BarPart(NamedTuple):
    text: Content
    action: str = ""


class Bar(Widget):
    """One line of clickable parts. It never causes a layout, whatever it says."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; }"

    def __init__(self, id: str, left: Sequence[BarPart] = ()) -> None:
        super().__init__(id=id)
        self._left = left
        self._right: Sequence[BarPart] = ()

    def say(self, left: Sequence[BarPart], right: Sequence[BarPart] = ()) -> None:
        before = _joined([*self._left, *self._right])
        self._left, self._right = left, right
        if not before.is_same(_joined([*left, *right])):
            self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        return strip_of(self, spread(_joined(self._fitting()), _joined(self._right), width), width)

    async def on_click(self, event: events.Click) -> None:
        x = event.get_content_offset_capture(self).x
        right = self.size.width - _joined(self._right).cell_length
        parts, x = (self._right, x - right) if x >= right else (self._fitting(), x)
        for part in parts:
            if 0 <= x < part.text.cell_length and part.action:
                await self.screen.run_action(part.action)
            x -= part.text.cell_length + len(GAP)

    def _fitting(self) -> Sequence[BarPart]:
        """Parts that do not fit are left out whole, from the end."""
        parts, room = list(self._left), self.size.width - _joined(self._right).cell_length - len(GAP)
        while len(parts) > 1 and _joined(parts).cell_length > room:
            parts.pop()
        return parts


def _joined(parts: Sequence[BarPart]) -> Content:
    return Content(GAP).join(part.text for part in parts)


def key_hint(key: str, does: str, action: str = "") -> BarPart:
    return BarPart(Content.assemble((key, "bold $accent"), (f" {worded(does)}", "$text-muted")), action)
