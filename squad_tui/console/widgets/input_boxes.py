"""The inputs that lie over the main screen: a filter or search, and a chat message."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.widget import Widget
from textual.widgets import Input, TextArea

from squad_core.locales import tr, worded
from squad_core.model.errors import SquadError
from squad_tui.console.widgets.text import safe


class FilterBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "clear", "clear the filter", id="filter.clear"),
        Binding("down,up", "submit", "keep the filter", id="filter.keep"),
    ]
    DEFAULT_CSS = """
    FilterBox, FilterBox:focus {
        layer: filter; dock: bottom; height: 1; border: none; padding: 0 1; background: $panel;
    }
    """

    def __init__(
        self,
        text: str,
        changed: Callable[[str], None],
        back_to: Widget,
        hint: str = "",
    ) -> None:
        hint = hint or tr("Filter runs by goal, project, status, gate or id.")
        super().__init__(text, tr("{hint} Enter keeps it, Escape clears it.", hint=hint))
        self.cursor_blink = False
        self._changed, self._back_to = changed, back_to

    def on_input_changed(self) -> None:
        self._changed(self.value)

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self._back_to)

    def on_blur(self) -> None:
        self.remove()

    def action_clear(self) -> None:
        self._changed("")
        self.screen.set_focus(self._back_to)


HEIGHT = 4


class SpeakBox(TextArea):
    """The box for the operator's message in a group chat."""

    DEFAULT_CSS = """
    SpeakBox, SpeakBox:focus {
        layer: filter; position: absolute; padding: 0 1; background: $background;
        border: round $accent; border-subtitle-color: $text-muted; scrollbar-size-vertical: 1;
    }
    """

    def __init__(
        self, draft: str, send: Callable[[str], Awaitable[object]], left: Callable[[], None]
    ) -> None:
        super().__init__(draft, highlight_cursor_line=False)
        self.cursor_blink = False
        self.border_subtitle = tr("enter sends · @role asks one · esc leaves")
        self._send, self._left = send, left

    def lie_over(self, region: Region) -> None:
        self.styles.offset = (region.x, region.bottom - HEIGHT)
        self.styles.width, self.styles.height = region.width, HEIGHT

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_blur(self) -> None:
        if self.app.app_focus:
            self._left()

    async def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            await self._speak()
        elif event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        elif event.key == "escape":
            self._left()
        else:
            return
        event.stop().prevent_default()

    async def _speak(self) -> None:
        if not (text := self.text).strip():
            return
        try:
            await self._send(text)
        except SquadError as error:
            self.border_subtitle = safe(f"✖ {worded(error)}", "$error", one_line=True)
        else:
            self.clear()
