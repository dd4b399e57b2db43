"""Lists for dialogs: a long one that draws only its visible rows, and one with headings."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets.option_list import Option

from squad_core.locales import worded
from squad_tui.console.dialogs.fields import Menu
from squad_tui.console.dialogs.frame import Dialog
from squad_tui.console.widgets.lines import Lines
from squad_tui.console.widgets.pane_content import Sheet
from squad_tui.console.widgets.text import safe

Result = TypeVar("Result")


class ListDialog(Dialog[Result | None]):
    """A dialog around one long list."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
        Binding("enter", "choose", priority=True),
    ]
    DEFAULT_CSS = """
    ListDialog #rows, ListDialog #rows:focus {
        height: 12; border: none; padding: 0; background: $surface; scrollbar-background: $surface;
    }
    """

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.rows = Lines("rows")
        self.rows.picked = self._point
        self.current: str | None = None

    @abstractmethod
    def sheet(self, width: int) -> Sheet:
        """The rows, at this width."""

    @abstractmethod
    def chosen(self, key: str) -> Result:
        """The result of the dialog when the row with this key is picked."""

    def redraw(self) -> None:
        sheet = self.sheet(self.rows.columns)
        if self.current not in sheet.keys:
            self.current = next(iter(sheet.keys), None)
        self.rows.show(sheet, self.current)

    def on_lines_resized(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self.rows:
            self.action_choose()

    def action_move(self, by: int) -> None:
        self.rows.action_move(by)

    def action_page(self, direction: int) -> None:
        self.rows.action_leap(direction)

    def action_choose(self) -> None:
        self.redraw()
        if self.current is not None:
            self.leave(self.chosen(self.current))

    def _point(self, key: str) -> None:
        self.current = key


T = TypeVar("T")


class ListSection(NamedTuple, Generic[T]):
    title: str
    items: Sequence[T]
    lines: Sequence[Content]
    when_empty: str


class SectionList(Menu, Generic[T]):
    """A list of items under headings."""

    DEFAULT_CSS = """
    SectionList, SectionList.-textual-compact {
        max-height: 60vh;
        padding: 0;
        background: transparent;
        & > .option-list--option-disabled { color: $foreground; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._items: list[T | None] = []

    @property
    def current(self) -> T | None:
        return None if self.highlighted is None else self._items[self.highlighted]

    def show(self, sections: Sequence[ListSection[T]], wanted: T | None = None) -> None:
        """The cursor goes to `wanted`, or stays as near as it can."""
        rows: list[tuple[T | None, Content]] = []
        for section in sections:
            heading = safe(section.title, "bold $primary") + safe(f"  {len(section.items):,}", "$text-muted")
            rows += [(None, Content(" "))] * bool(rows) + [(None, heading)]
            indented = (line.pad_left(2) for line in section.lines)
            rows += zip(section.items, indented, strict=True)
            rows += [] if section.items else [(None, safe(f"  {worded(section.when_empty)}", "$text-muted"))]
        was, self._items = self.highlighted or 0, [item for item, _ in rows]
        self.set_options([Option(line, disabled=item is None) for item, line in rows])
        places = [at for at, item in enumerate(self._items) if item is not None]
        self.highlighted = min(
            places, key=lambda at: (self._items[at] != wanted, abs(at - was)), default=None
        )
