"""A dialog around one list, which draws only its visible rows."""

from abc import abstractmethod
from typing import ClassVar, TypeVar

from textual import events
from textual.binding import Binding, BindingType

from squad_tui.dialogs.frame import Dialog
from squad_tui.widgets.lines import Lines
from squad_tui.widgets.sheet import Sheet

Result = TypeVar("Result")


class ListDialog(Dialog[Result | None]):
    """A dialog around one long list."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
        Binding("enter", "choose", priority=True),
    ]
    DEFAULT_CSS = """
    ListDialog #rows, Listed #rows:focus {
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

    def action_back(self) -> None:
        self.leave(None)

    def _point(self, key: str) -> None:
        self.current = key
