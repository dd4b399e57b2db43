"""The Events pane: the run's public feed, as far as the moment on screen, filtered by the pane's search."""

from textual.content import Content

from squad_core.api.reading import EventLine
from squad_core.locales import tr
from squad_core.model.state import RunState
from squad_tui.console.panes import formatting
from squad_tui.console.panes.interface import RunView
from squad_tui.console.widgets.pane_content import Flow, Sheet, notice
from squad_tui.console.widgets.search import Search
from squad_tui.console.widgets.symbols import ASKING, BAD, FAINT, GOOD, MUTED, STOPPED, WORKING, Symbol
from squad_tui.console.widgets.text import hang, safe
from squad_tui.event_sentences import sentence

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
        state = view.state
        events = every = view.history.events_up_to(state.seq) if view.history else []
        if view.query:
            search = Search(view.query)
            events = [event for event in every if search.holds(sentence(*event, state))]
        if not events:
            return notice(tr("No event matches"), tr("Escape clears the search."), width)
        found = tr("{:,} of {:,} events", len(events), len(every))
        return Sheet(
            Flow(
                len(events), lambda i: _lines(events[i], state, width), lambda i: sentence(*events[i], state)
            ),
            [safe(found, "$accent")] if view.query else (),
            topic=view.query,
            follows=not state.ending,
            path=f"{view.folder}/events.jsonl",
        )


def _lines(event: EventLine, state: RunState, width: int) -> list[Content]:
    symbol, seconds = _SYMBOLS.get(event.type, Symbol("·", MUTED)), int(max(event.ts - state.started, 0))
    lead = Content.assemble((f"{seconds // 60:>2}:{seconds % 60:02d} ", FAINT), symbol.mark(), " ")
    body = safe(sentence(*event, state)[:1000], "" if event.type in _SYMBOLS else MUTED, one_line=True)
    lines = formatting.clipped(body, width - lead.cell_length, _MOST_LINES)
    return hang(lead, Content("\n").join(lines), width)
