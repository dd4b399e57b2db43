"""One list with headings, whose rows each stand for an item."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from textual.content import Content
from textual.widgets.option_list import Option

from squad_tui.dialogs.fields import Menu
from squad_tui.safe import safe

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
            rows += [
                (item, line.pad_left(2)) for item, line in zip(section.items, section.lines, strict=True)
            ]
            rows += [] if section.items else [(None, safe(f"  {section.when_empty}", "$text-muted"))]
        was, self._items = self.highlighted or 0, [item for item, _ in rows]
        self.set_options([Option(line, disabled=item is None) for item, line in rows])
        places = [at for at, item in enumerate(self._items) if item is not None]
        self.highlighted = min(
            places, key=lambda at: (self._items[at] != wanted, abs(at - was)), default=None
        )
