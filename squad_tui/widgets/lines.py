"""The one view behind every pane: it paints only the rows on screen, and only those that changed."""

from collections.abc import Callable, Hashable
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from squad_tui.widgets.sheet import BLANK, Sheet, mishap
from squad_tui.widgets.text import fit, strip_of

TITLE_INSET = 3


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Lines {
        background: $background;
        border: round $border-blurred;
        border-title-color: $border-blurred;
        border-subtitle-color: $warning;
        padding: 0 0 0 1;
        overflow-x: hidden;
        scrollbar-size-vertical: 1;
        scrollbar-gutter: stable;
        scrollbar-color: $border-blurred;
        &:focus { border: round $border; border-title-color: $border; scrollbar-color: $text-faint; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "down", show=False, id="move.down"),
        Binding("k,up", "move(-1)", "up", show=False, id="move.up"),
        Binding("pagedown,ctrl+d", "leap(1)", "a page down", show=False, id="move.page_down"),
        Binding("pageup,ctrl+u", "leap(-1)", "a page up", show=False, id="move.page_up"),
        Binding("g,home", "edge(-1)", "the top", show=False, id="move.top"),
        Binding("G,end", "edge(1)", "the end, and follow", show=False, id="move.end"),
    ]

    class Resized(Message):
        """It has another size, or is back on screen."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.sheet = Sheet()
        self.picked: Callable[[str], None] = lambda key: None
        """Told of a cursor move at once: a message could arrive after a sheet that puts the cursor back."""
        self._key: str | None = None
        self._cursor: int | None = None
        self._following = False
        self._places: LRUCache[Hashable, int] = LRUCache(64)
        self._strips: LRUCache[Hashable, Strip] = LRUCache(512)
        self._painted: dict[int, Strip] = {}
        self._title = BLANK
        self._sized = Size()

    @property
    def columns(self) -> int:
        return max(self.size.width - 1, 0)

    @property
    def _room(self) -> int:
        return max(self.size.height - len(self.sheet.head), 1)

    def show(self, sheet: Sheet, key: str | None = None) -> None:
        """`key` is where the cursor stands."""
        before, self.sheet = self.sheet, sheet
        top, following = round(self.scroll_y), self._following
        if sheet.topic != before.topic:
            self._places[before.topic] = top
            top, following = 0 if sheet.keys else self._places.get(sheet.topic, 0), sheet.follows
        elif sheet.follows and not before.follows:
            following = True
        self.virtual_size = Size(0, len(sheet.head) + len(sheet.lines))
        self._scroll(len(sheet.lines) if following else top)
        self._following = following and sheet.follows
        self._point(key, reveal=key != self._key or sheet.topic != before.topic)
        self._say_if_behind()
        self._repaint()

    def entitle(self, name: Content, note: Content = BLANK) -> None:
        room = self.outer_size.width - 2 * TITLE_INSET
        if note and room - note.cell_length > 16:
            name = name.truncate(room - note.cell_length - 3, ellipsis=True)
            name = name + f" {'─' * (room - name.cell_length - note.cell_length - 2)} " + note
        elif name.cell_length > room:
            name = fit(name, room)
        if not name.is_same(self._title):
            self.border_title = self._title = name

    def render_line(self, y: int) -> Strip:
        strip = self._painted[y] = self._strip(y)
        return strip

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = self.sheet.follows and new_value >= self.max_scroll_y
        self._say_if_behind()

    def on_show(self) -> None:
        self.post_message(self.Resized())

    def on_resize(self) -> None:
        # It also comes when only the content grew.
        if self.size == self._sized:
            return
        self._sized = self.size
        if self._following:
            self._scroll(len(self.sheet.lines))
        elif self.sheet.keys:
            self._scroll(0)
        self._point(self._key, reveal=True)
        self.post_message(self.Resized())

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and offset.y >= len(self.sheet.head):
            index = (offset.y - len(self.sheet.head) + round(self.scroll_y)) // self.sheet.item_height
            if index < len(self.sheet.keys):
                self._pick(self.sheet.keys[index])

    def action_move(self, by: int) -> None:
        keys = self.sheet.keys
        if not keys:
            self._scroll(round(self.scroll_y) + by)
            return
        target = min(max((self._cursor if self._cursor is not None else -1) + by, 0), len(keys) - 1)
        onward = range(target, len(keys)) if by > 0 else range(target, -1, -1)
        self._pick(next((keys[index] for index in onward if keys[index] is not None), None))

    def action_leap(self, direction: int) -> None:
        self.action_move(direction * max(self._room // self.sheet.item_height - 1, 1))

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * len(self.sheet.lines))

    def _pick(self, key: str | None) -> None:
        if key is not None:
            self._point(key, reveal=True)
            self._repaint()
            self.picked(key)

    def _point(self, key: str | None, reveal: bool) -> None:
        keys, height = self.sheet.keys, self.sheet.item_height
        self._key, self._cursor = key, keys.index(key) if key is not None and key in keys else None
        if reveal and self._cursor is not None and self.size.height:
            first = self._cursor * height
            self._scroll(min(max(round(self.scroll_y), first + height - self._room), first))

    def _scroll(self, top: int) -> None:
        self.scroll_to(y=max(min(top, len(self.sheet.lines) - self._room), 0), animate=False, force=True)

    def _say_if_behind(self) -> None:
        said = "↓ End follows the output" if self.sheet.follows and not self._following else ""
        if said != (self.border_subtitle or ""):
            self.border_subtitle = said

    def _repaint(self) -> None:
        for y in range(self.size.height):
            if self._painted.get(y) is not self._strip(y):
                self.refresh(Region(0, y, self.size.width, 1))

    def _strip(self, y: int) -> Strip:
        try:
            line, selected = self._line(y)
        except Exception as error:
            self.sheet = mishap(error, self.columns)
            self.refresh()
            line, selected = BLANK, False
        style = "" if not selected else "on $selection" if self.has_focus else "on $panel"
        key = (line.plain, tuple(line.spans), style, self.size.width)
        if (strip := self._strips.get(key)) is None:
            strip = self._strips[key] = strip_of(self, line, self.columns, style).extend_cell_length(
                self.size.width, self.visual_style.rich_style
            )
        return strip

    def _line(self, y: int) -> tuple[Content, bool]:
        sheet = self.sheet
        if y < len(sheet.head):
            return sheet.head[y], False
        index = y - len(sheet.head) + round(self.scroll_y)
        if sheet.centered:
            index -= max(self._room - len(sheet.lines), 0) // 2
        if not 0 <= index < len(sheet.lines):
            return BLANK, False
        return sheet.lines[index], index // sheet.item_height == self._cursor
