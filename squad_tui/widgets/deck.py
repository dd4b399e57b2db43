"""A bordered box that holds some panes as tabs, and draws the front one off the interface's thread."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from squad_tui.coalesced import Coalesced
from squad_tui.panes.contract import Absent, Pane, RunView
from squad_tui.panes.table import PaneRow
from squad_tui.widgets.lines import TITLE_INSET, Lines
from squad_tui.widgets.sheet import Sheet, mishap, notice

TAB_GAP = "  "


class Deck(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "turn(1)", "the next tab", show=False, id="page.next"),
        Binding("h,left", "turn(-1)", "the tab before", show=False, id="page.previous"),
    ]

    class Shown(Message):
        pass

    def __init__(self, id: str, clock: Callable[[], float]) -> None:
        super().__init__(id)
        self.tabs: Sequence[PaneRow] = ()
        self.front: PaneRow | None = None
        self.drawing = Coalesced(self._draw)
        self._clock = clock
        self._view: RunView | Absent | None = None
        self._panes: dict[tuple[str, PaneRow], Pane] = {}
        self._pages: dict[PaneRow, int] = {}

    def on_mount(self) -> None:
        self.run_worker(self.drawing.serve())

    def hold(self, tabs: Sequence[PaneRow]) -> None:
        self.tabs = tabs
        if self.front not in tabs:
            self.front = tabs[0] if tabs else None
        self._redraw()

    def bring(self, row: PaneRow) -> None:
        self.front = row
        self._redraw()

    def look_at(self, view: RunView | Absent) -> None:
        self._view = view
        self.drawing.ask()

    def on_lines_resized(self) -> None:
        self._redraw()

    def on_click(self, event: events.Click) -> None:
        if not self.front:
            return
        if event.y == 0:
            tabs = self._tabs_shown()
            if (index := _hit([self._tab(row).plain for row in tabs], event.x - TITLE_INSET)) is not None:
                self.bring(tabs[index])
        elif event.y == 1 and (page := _hit(self.front.pages, event.x - self.gutter.left)) is not None:
            self._pages[self.front] = page
            self._redraw()

    def action_turn(self, by: int) -> None:
        if not (row := self.front):
            return
        page = self._pages.get(row, 0) + by
        if 0 <= page < len(row.pages):
            self._pages[row] = page
            self._redraw()
        else:
            self.bring(self.tabs[min(max(self.tabs.index(row) + by, 0), len(self.tabs) - 1)])

    def _redraw(self) -> None:
        self._name_tabs()
        self.drawing.ask()

    async def _draw(self) -> float | None:
        view, row, width = self._view, self.front, self.columns
        if view is None or row is None or not width or not self.display:
            return None
        if isinstance(view, Absent):
            self._panes = {}
            told = row.leads and view.title
            self.show(notice(view.title, view.text, width, view.style) if told else Sheet())
        else:
            page = self._pages.get(row, 0)
            view = replace(view, now=view.now if view.past else self._clock(), page=page)
            sheet = await asyncio.to_thread(self._sheet, row, view, width)
            if isinstance(self._view, Absent) or self._view is None:
                return None
            # The operator may have moved the cursor meanwhile.
            self.show(replace(sheet, topic=(view.folder, row, page, sheet.topic)), self._view.step)
        self._name_tabs()
        self.post_message(self.Shown())
        return self.sheet.again_s

    def _sheet(self, row: PaneRow, view: RunView, width: int) -> Sheet:
        try:
            if (key := (view.folder, row)) not in self._panes:
                kept = {each: pane for each, pane in self._panes.items() if each[0] == view.folder}
                self._panes = kept | {key: row.load()}
            sheet = self._panes[key].draw(view, width)
        except Exception as error:
            sheet = mishap(error, width)
        if not row.pages:
            return sheet
        pages = Content(TAB_GAP).join(
            Content.styled(name, "bold underline $primary" if index == view.page else "$text-muted")
            for index, name in enumerate(row.pages)
        )
        return replace(sheet, head=(pages, *sheet.head))

    def _name_tabs(self) -> None:
        name = Content(TAB_GAP).join(map(self._tab, self._tabs_shown()))
        if len(self.tabs) == 1 and self.sheet.subject:
            name = Content.assemble(name, (" · ", "$text-faint"), self.sheet.subject)
        self.entitle(name, self.sheet.note)

    def _tabs_shown(self) -> Sequence[PaneRow]:
        """From the first, unless that would push the front one out of the border."""
        tabs, room = self.tabs, self.outer_size.width - 2 * TITLE_INSET
        while self.front in tabs[1:]:
            if sum(len(self._tab(row)) + len(TAB_GAP) for row in tabs[: tabs.index(self.front) + 1]) <= room:
                break
            tabs = tabs[1:]
        return tabs

    def _tab(self, row: PaneRow) -> Content:
        return tab(row.key, row.title, row is self.front)


def tab(key: str, title: str, front: bool = True) -> Content:
    return Content.assemble(
        (f"{key} " if key else "", "$text-faint"), (title, "bold $foreground" if front else "$text-muted")
    )


def _hit(labels: Sequence[str], x: int) -> int | None:
    for index, label in enumerate(labels):
        if 0 <= x < len(label):
            return index
        x -= len(label) + len(TAB_GAP)
    return None
