"""One list with headings, whose rows each stand for an item."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from textual.content import Content
from textual.widgets.option_list import Option

from squad_tui.dialogs.fields import Menu
from squad_tui.safe import safe

T = TypeVar("T")


class Shelf(NamedTuple, Generic[T]):
    title: str
    items: Sequence[T]
    lines: Sequence[Content]
    when_empty: str


class Shelves(Menu, Generic[T]):
    DEFAULT_CSS = """
    Shelves, Shelves.-textual-compact {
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

    def show(self, shelves: Sequence[Shelf[T]], wanted: T | None = None) -> None:
        """The cursor goes to `wanted`, or stays as near as it can."""
        rows: list[tuple[T | None, Content]] = []
        for shelf in shelves:
            heading = safe(shelf.title, "bold $primary") + safe(f"  {len(shelf.items):,}", "$text-muted")
            rows += [(None, Content(" "))] * bool(rows) + [(None, heading)]
            rows += [(item, line.pad_left(2)) for item, line in zip(shelf.items, shelf.lines, strict=True)]
            rows += [] if shelf.items else [(None, safe(f"  {shelf.when_empty}", "$text-muted"))]
        was, self._items = self.highlighted or 0, [item for item, _ in rows]
        self.set_options([Option(line, disabled=item is None) for item, line in rows])
        places = [at for at, item in enumerate(self._items) if item is not None]
        self.highlighted = min(
            places, key=lambda at: (self._items[at] != wanted, abs(at - was)), default=None
        )
