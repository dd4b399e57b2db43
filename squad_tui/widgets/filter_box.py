"""The line in which a filter is typed. It lies over the footer, and goes when it loses the focus."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input


class FilterBox(Input):
    """The input for a filter or a search."""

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
        hint: str = "Filter runs by goal, status, gate or id.",
    ) -> None:
        super().__init__(text, f"{hint} Enter keeps it, Escape clears it.")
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
