"""The main screen's furniture and its layout. It loads nothing of the engine, so it paints at once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from squad_tui.link import Link
from squad_tui.panes.contract import Absent, RunView
from squad_tui.panes.table import GRAPH, PANES, SHELF, STEP, PaneRow, Slot, forward, next_of_topology, seating
from squad_tui.screens.keys import LAST_KEYS, PANE_KEYS, RUN_KEYS, VIEW_KEYS, Order
from squad_tui.widgets.bar import Bar, Part, key_hint
from squad_tui.widgets.deck import Deck, tab
from squad_tui.widgets.lines import Lines
from squad_tui.widgets.sheet import Sheet

if TYPE_CHECKING:
    from squad_tui.live import Live
    from squad_tui.orders import Orders

_BRAND = Part(Content.styled("agent-squad", "bold $primary"))
_RUNS_ABOUT = "Every run: first those that need you, then those at work, then the newest."


class Desk(Screen[None]):
    AUTO_FOCUS = "#runs"
    BINDINGS: ClassVar[list[BindingType]] = [*RUN_KEYS, *VIEW_KEYS, *PANE_KEYS, *LAST_KEYS]
    DEFAULT_CSS = """
    Desk {
        background: $background;
        overflow: hidden hidden;
        layers: base filter;
        #header { background: $surface; }
        #banner.-asking { background: $warning 14%; }
        #footer { background: $surface; }
        #runs { width: 25%; min-width: 24; max-width: 42; }
        #run, #lower, #top, #lower > Deck, FirstStart { width: 1fr; height: 1fr; }
        #shelf { height: 26%; }
        #shelf > Deck { width: 5fr; height: 1fr; }
        #lower > #boards { width: 5fr; }
        #lower > #detail, #lower > #outcome { width: 5fr; }
        &.-zoomed #runs { width: 1fr; max-width: 100%; }
    }
    """

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.live: Live | None = None
        self.orders: Orders | None = None
        self.runs = Lines("runs")
        self.decks = {slot: Deck(slot, link) for slot in Slot}
        self.stacked = False
        """Whether one box holds all the panes under the graph."""
        self.welcoming = False
        self._link = link
        self._header, self._banner, self._footer = Bar("header", [_BRAND]), Bar("banner"), Bar("footer")
        self._topology = ""
        top, *lower = (deck for slot, deck in self.decks.items() if slot not in SHELF)
        self._shelf = Horizontal(*(self.decks[slot] for slot in SHELF), id="shelf")
        self._lower = Horizontal(*lower, id="lower")
        self._run = Vertical(top, self._lower, self._shelf, id="run")
        self._main = Horizontal(self.runs, self._run)
        self._zoomed: Lines | None = None
        self._welcome: Widget | None = None

    def compose(self) -> ComposeResult:
        self._arrange()
        yield from (self._header, self._main, self._banner, self._footer)

    def on_resize(self) -> None:
        self._arrange()

    def on_lines_resized(self) -> None:
        self.runs.entitle(tab("1", "Runs"), self.runs.sheet.note)
        self.repaint()

    def on_deck_shown(self) -> None:
        self._fit_top()
        self._hint_keys()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._hint_keys()

    def on_screen_resume(self) -> None:
        self._hint_keys()

    def repaint(self) -> None:
        if self.live:
            self.live.paint()

    def look_at(self, view: RunView | Absent) -> None:
        for deck in self.decks.values():
            deck.look_at(view)

    def show_runs(self, sheet: Sheet, selected: str) -> None:
        self.runs.show(sheet, selected)
        self.runs.entitle(tab("1", "Runs"), sheet.note)

    def announce(self, counts: Sequence[Part], spent: Sequence[Part], gate: Content) -> None:
        mode = [Part(Content.styled("read-only", "italic $accent"))] if self._link.read_only else []
        self._header.say([_BRAND, *mode, *counts], spent)
        hint = self._hints([each for each in RUN_KEYS if each.action == "answer"])
        self._banner.say([Part(gate, "answer")], hint if gate else ())
        self._banner.set_class(bool(gate), "-asking")
        self._hint_keys()

    def in_front(self, row: PaneRow) -> bool:
        return self._deck_of(row).front is row

    def bring(self, row: PaneRow) -> None:
        self._deck_of(row).bring(row)

    def bring_forward(self, topology: str, ended: bool) -> None:
        """Seats the panes for a run, and brings those to the front that suit it."""
        self._topology = topology
        self._arrange()
        for row in forward(topology, ended):
            self.bring(row)

    async def welcome(self, wanted: bool) -> None:
        """Shows the ways to begin in place of the panes, while there are no runs."""
        if wanted == bool(self._welcome) or not self.welcoming:
            return
        self._main.display = not wanted
        if self._welcome:
            leaving, self._welcome = self._welcome, None
            self.set_focus(self.runs)
            await leaving.remove()
        else:
            from squad_tui.screens.first_start import FirstStart

            self._welcome = FirstStart(self._link)
            await self.mount(self._welcome, after=self._header)
            self._welcome.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        live, view = self.live, self.live.view if self.live else None
        match action:
            case "order":
                return bool(self.orders and self.orders.applies(Order(str(parameters[0]))))
            case "new_run" | "connect":
                return not self._link.read_only
            case "answer":
                return bool(
                    live and live.gatekeeper and (live.listing.asking or (view and view.state.open_gates))
                )
            case "attempt":
                row = (
                    view.state.steps[view.step]
                    if view and view.step and view.step in view.state.steps
                    else None
                )
                return bool(
                    view
                    and row
                    and (view.attempt if parameters == (1,) else (view.attempt or row.attempt) > 1)
                )
            case "filter" | "zoom" | "pane" | "topology_pane" | "go_in" | "go_back":
                return not self._welcome
        return True

    def action_order(self, order: str) -> None:
        if self.orders:
            self.orders.give(Order(order))

    def action_new_run(self) -> None:
        if self.orders:
            self.orders.new_run()

    def action_connect(self) -> None:
        if self.orders:
            self.orders.connect()

    def action_answer(self) -> None:
        if self.orders:
            self.orders.answer()

    def action_attempt(self, by: int) -> None:
        if self.live:
            self.live.turn_attempt(by)

    async def action_filter(self) -> None:
        from squad_tui.widgets.filter_box import FilterBox

        if isinstance(self.focused, Deck):
            await self.focused.ask_what_to_find()
        elif self.live and not self.query(FilterBox):
            self._go(self.runs)
            await self.mount(box := FilterBox(self.live.query, self.live.filter, self.runs))
            self.set_focus(box)

    def action_pane(self, title: str) -> None:
        if row := next((row for row in PANES if row.title == title), None):
            self.bring(row)
        self._go(self._deck_of(row) if row else self.runs)

    def action_topology_pane(self) -> None:
        front = self.focused.front if isinstance(self.focused, Deck) else None
        self.action_pane(next_of_topology(self._topology, front).title)

    def action_go_in(self) -> None:
        if self.focused is self.runs:
            self.action_pane(GRAPH.title)
        elif isinstance(self.focused, Deck) and self.focused.sheet.keys:
            self.action_pane(STEP.title)

    def action_go_back(self) -> None:
        top = self.decks[Slot.TOP]
        if self._zoomed:
            self.action_zoom()
        elif self.focused not in (self.runs, top):
            self._go(top)
        elif self.live:
            if self.focused is self.runs:
                self.live.filter("")
            self.live.pick_step(None)
            self._go(self.runs)

    def action_zoom(self) -> None:
        self._zoomed = self.focused if isinstance(self.focused, Lines) and not self._zoomed else None
        self._arrange()

    def action_help(self) -> None:
        from squad_tui.screens.help import Help

        row = self.focused.front if isinstance(self.focused, Deck) else None
        self.app.push_screen(Help(row.title, row.about) if row else Help("Runs", _RUNS_ABOUT))

    def _go(self, view: Lines) -> None:
        if self._zoomed:
            self._zoomed = view
            self._arrange()
        self.set_focus(view)

    def _deck_of(self, row: PaneRow) -> Deck:
        return next(deck for deck in self.decks.values() if row in deck.tabs)

    def _arrange(self) -> None:
        seats, zoomed = seating(*self.app.size, self._topology), self._zoomed
        self.stacked = not seats[Slot.BOARDS]
        for slot, deck in self.decks.items():
            deck.hold(seats[slot])
        if isinstance(zoomed, Deck) and not zoomed.tabs:
            zoomed = self._zoomed = self.decks[Slot.DETAIL]
        for deck in self.decks.values():
            deck.display = bool(deck.tabs) and zoomed in (None, deck)
        self.runs.display = zoomed in (None, self.runs)
        self._run.display = zoomed is not self.runs
        for row in self._lower, self._shelf:
            row.display = any(deck.display for deck in self._decks_in(row))
        self._shelf.styles.height = "1fr" if zoomed else None
        self.set_class(bool(zoomed), "-zoomed")
        self._fit_top()

    def _decks_in(self, row: Horizontal) -> list[Deck]:
        on_shelf = row is self._shelf
        return [
            deck for slot, deck in self.decks.items() if slot is not Slot.TOP and (slot in SHELF) == on_shelf
        ]

    def _fit_top(self) -> None:
        """The graph takes the rows that it needs, up to about half."""
        top, room = self.decks[Slot.TOP], self.app.size.height - 3
        needed = len(top.sheet.head) + len(top.sheet.lines) + 2
        crowded = self._shelf.display or any(self._topology in row.topologies for row in PANES)
        most = room * (7 if crowded else 11) // 20
        top.styles.height = room if self._zoomed else max(min(needed, most), room // 4, 6)

    def _hint_keys(self) -> None:
        self._footer.say(self._hints([*RUN_KEYS, *VIEW_KEYS]), self._hints(LAST_KEYS))

    def _hints(self, wanted: Sequence[Binding]) -> list[Part]:
        active = {each.binding.id: each.binding for each in self.active_bindings.values() if each.enabled}
        shown = (active[each.id] for each in wanted if each.show and each.id in active)
        return [key_hint(self.app.get_key_display(each), each.description, each.action) for each in shown]
