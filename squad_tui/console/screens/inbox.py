"""The inbox: the open gates of all runs, by severity and age."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from squad_core.api.project_names import project_name
from squad_core.api.reading import OpenGate
from squad_core.model.gates import Severity
from squad_tui import figures
from squad_tui.console.dialogs.frame import KeyBar
from squad_tui.console.dialogs.lists import ListDialog
from squad_tui.console.panes.headlines import asks
from squad_tui.console.screens.chooser import project_chooser
from squad_tui.console.screens.live_updates import Live
from squad_tui.console.widgets.pane_content import Drawn, Sheet, notice
from squad_tui.console.widgets.symbols import ASKING, MUTED, Symbol, dotted
from squad_tui.console.widgets.text import fit, safe, spread

_MAY_CLEAR = Symbol("△", MUTED)


class Inbox(ListDialog[OpenGate]):
    """Lists the open gates of all runs. Choosing a gate only opens its dialog."""

    AUTO_FOCUS = "#rows"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "choose"),
        Binding("i,q", "back"),
        Binding("o", "project"),
    ]

    def __init__(self, live: Live, clock: Callable[[], float]) -> None:
        super().__init__("Inbox")
        self._live, self._clock = live, clock
        self._gates: dict[str, OpenGate] = {}
        self._project = live.project

    def compose_body(self) -> ComposeResult:
        yield self.rows

    def compose_foot(self) -> ComposeResult:
        does = "open the gate" if self._live.gate_presenter else "go to the run"
        projects = {"o": "project"} if self._live.listing.has_projects else {}
        yield KeyBar({"↓↑": "move", "enter": does, **projects, "esc": "close"})

    def on_mount(self) -> None:
        self._live.inbox_changed = self.redraw
        self.rows.styles.height = min(max(2 * len(self._live.inbox), 6), self.app.size.height - 10)

    def on_unmount(self) -> None:
        self._live.inbox_changed = lambda: None

    def action_project(self) -> None:
        def chosen(path: str | None) -> None:
            self._project = self._project if path is None else path
            self.redraw()

        self.app.push_screen(project_chooser(map(self._project_of, self._live.inbox), "gate"), chosen)

    def _project_of(self, waiting: OpenGate) -> str:
        entry = self._live.listing.entries.get(waiting.run_id)
        return entry.project if entry else ""

    def sheet(self, width: int) -> Sheet:
        entries, now = self._live.listing.entries, self._clock()
        waiting = [each for each in self._live.inbox if self._project in ("", self._project_of(each))]
        self._gates = {f"{each.run_id} {each.gate.id}": each for each in waiting}
        count = figures.counted(len(waiting), "open gate") if waiting else ""
        if elsewhere := len(self._live.inbox) - len(waiting):
            count = f"{len(waiting):,} in {project_name(self._project)} · {elsewhere:,} elsewhere"
        self.frame.border_subtitle = safe(count, one_line=True) if count else None
        if elsewhere and not waiting:
            return notice("Nothing in this project needs you", "Press o for the others.", width)
        if not waiting:
            return notice("Nothing needs you", "The gates of all runs appear here, the oldest first.", width)

        def line(index: int) -> Content:
            run_id, gate, opened = waiting[index // 2]
            may_clear = gate.severity is Severity.ATTENTION
            if index % 2:
                title = entries[run_id].title if run_id in entries else run_id
                name = safe(project_name(self._project_of(waiting[index // 2])), "$primary", one_line=True)
                return fit("  " + dotted(name, title, gate.step or "", "may clear itself" * may_clear), width)
            mark = (_MAY_CLEAR if may_clear else ASKING).mark()
            return spread(mark + " " + asks(gate), safe(figures.age(now - opened), MUTED), width)

        return Sheet(Drawn(2 * len(waiting), line), keys=list(self._gates), item_height=2)

    def chosen(self, key: str) -> OpenGate:
        return self._gates[key]
