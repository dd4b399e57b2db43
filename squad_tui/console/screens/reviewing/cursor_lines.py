"""A box with a cursor and a range of selected rows, for what the operator comments on."""

from textual.content import Content

from squad_tui.console.widgets.lines import Lines
from squad_tui.console.widgets.pane_content import Flow


class CursorLines(Lines):
    """The cursor stays on screen, so that a key never acts on an unseen line.

    Each row's key is its number, or None for a gap. Each line starts with a space, for the cursor's bar.
    """

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.selected_from: int | None = None
        """The row at which a selection began."""

    def action_leap(self, direction: int) -> None:
        top = round(self.scroll_y)
        offset = self.sheet.start(self._cursor or 0) - top
        super().action_leap(direction)
        if round(self.scroll_y) == top:
            self.action_edge(direction)
        else:
            self._stand_at(round(self.scroll_y) + offset)

    def action_edge(self, direction: int) -> None:
        self._go(0 if direction < 0 else len(self.sheet.keys) - 1, self._room * (direction > 0))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._placing and self._cursor is not None:
            top = round(self.scroll_y)
            self._stand_at(min(max(self.sheet.start(self._cursor), top), top + self._room - 1))

    def _stand_at(self, line: int) -> None:
        if self.sheet.keys:
            at = self.sheet.item_at(max(line, 0))
            key = str(at + (self.sheet.keys[at] is None))
            self._point(key, reveal=False)
            self._repaint()
            self.picked(key)

    def _go(self, at: int, offset: int) -> None:
        """Puts the cursor on a row, that many lines from the top if it can."""
        if self.sheet.keys:
            self._scroll(self._settled(at) - offset)
            self._pick(str(at + (self.sheet.keys[at] is None)))

    def _span(self) -> range:
        if self._cursor is None:
            return range(0)
        first, last = sorted(
            (self._cursor, self._cursor if self.selected_from is None else self.selected_from)
        )
        return range(first, last + 1)

    def _is_selected(self, at: int) -> bool:
        return at in self._span()

    def _line(self, y: int) -> tuple[Content, bool]:
        line, _ = super()._line(y)
        if not (isinstance(self.sheet.lines, Flow) and line):
            return line, False
        at = self.sheet.item_at(y + round(self.scroll_y))
        if at != self._cursor and not self._is_selected(at):
            return line, False
        return Content.styled("▌", "$primary" if self.selected_from is None else "$accent") + line[1:], True
