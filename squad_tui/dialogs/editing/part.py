"""A field whose value has a form of its own, and shows as one line."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from pydantic import JsonValue
from textual.content import Content
from textual.widget import Widget

from squad_tui.dialogs.editing.editor import C, Editor
from squad_tui.dialogs.editing.rows import Rows, RowsSlot
from squad_tui.safe import safe


class Summaries(Rows[C]):
    """Rows that need no more than a form and a line of words for each."""

    def __init__(
        self, id: str, items: Sequence[C], form: Callable[[C | None], Editor[C]], summary: Callable[[C], str]
    ) -> None:
        super().__init__(id, items)
        self._form, self._summary = form, summary

    def lines(self) -> list[Content]:
        return [safe(self._summary(each), one_line=True) for each in self.items]

    def form(self, item: C | None) -> Editor[C]:
        return self._form(item)


class _SingleRow(Summaries[C]):
    KEYS: ClassVar[dict[str, str]] = {"enter": "edit", "x": "clear", "u": "undo"}

    def action_add(self) -> None:
        if self.items:
            self.action_select()
        else:
            super().action_add()


class PartSlot(RowsSlot[C]):
    def __init__(
        self,
        name: str,
        label: str,
        contract: type[C],
        form: Callable[[C | None], Editor[C]],
        summary: Callable[[C], str],
        empty: str,
    ) -> None:
        super().__init__(name, label, contract, lambda id, items: _SingleRow(id, items, form, summary), empty)

    def build(self, value: JsonValue) -> Widget:
        return super().build([] if value is None else [value])

    def read(self) -> object:
        return next(iter(self.rows.items), None)
