"""The Events pane: the run's public feed, as far as the moment on screen, filtered by the pane's search."""

from textual.content import Content

from squad_core.api.reading import EventLine
from squad_tui.console.panes import formatting
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.pane_content import Flow, Sheet, notice
from squad_tui.console.widgets.search import Search
from squad_tui.console.widgets.symbols import ASKING, BAD, FAINT, GOOD, MUTED, STOPPED, WORKING, Symbol
from squad_tui.console.widgets.text import hang, safe

_SYMBOLS = {
    "run_started": Symbol("▸", "$primary"),
    "phase": Symbol("◇", "$primary"),
    "step_started": WORKING,
    "step_completed": GOOD,
    "step_failed": BAD,
    "human_input_required": ASKING,
    "human_responded": Symbol("↳", "$accent"),
    "deliverable": Symbol("◆", "$success"),
    "run_completed": GOOD,
    "run_failed": BAD,
    "run_cancelled": STOPPED,
}
_MOST_LINES = 4


class EventsPane:
    """Draws a run's events up to the moment on screen."""

    def draw(self, view: RunView, width: int) -> Sheet:
        events = every = view.history.events_up_to(view.state.seq) if view.history else []
        if view.query:
            search = Search(view.query)
            events = [event for event in every if search.holds(str(event))]
        if not events:
            return notice("No event matches", "Escape clears the search.", width)
        started = view.state.started
        return Sheet(
            Flow(len(events), lambda i: _lines(events[i], started, width), lambda i: str(events[i])),
            [safe(f"{len(events):,} of {len(every):,} events", "$accent")] if view.query else (),
            topic=view.query,
            follows=not view.state.ending,
            path=f"{view.folder}/events.jsonl",
        )


def _lines(event: EventLine, started: float, width: int) -> list[Content]:
    symbol, seconds = _SYMBOLS.get(event.type, Symbol("·", MUTED)), int(max(event.ts - started, 0))
    lead = Content.assemble((f"{seconds // 60:>2}:{seconds % 60:02d} ", FAINT), symbol.mark(), " ")
    name = safe("" if event.type == "detail" else f"{event.type} ", symbol.style)
    body = name + safe(event.text[:1000], "" if name else MUTED, one_line=True)
    lines = formatting.clipped(body, width - lead.cell_length, _MOST_LINES)
    return hang(lead, Content("\n").join(lines), width)
