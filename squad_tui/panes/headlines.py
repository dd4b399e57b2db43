"""What the header and the gate banner say."""

from textual.content import Content

from squad_core.locales import gate_label
from squad_core.model.gates import Gate
from squad_core.model.outcomes import CommandRequest
from squad_core.model.state import RunState
from squad_tui import figures
from squad_tui.panes.looks import ASKING, MUTED, WORKING
from squad_tui.safe import safe
from squad_tui.watching.listing import Listing
from squad_tui.widgets.bar import Part


def counts(listing: Listing) -> list[Part]:
    running, asking = len(listing.running), len(listing.asking)
    parts = [
        Part(WORKING.mark(f"{running} running") if running else Content()),
        Part(ASKING.mark(_need_you(asking)) if asking else Content(), "take('gate.inbox')"),
    ]
    return [part for part in parts if part.text]


def window_title(listing: Listing) -> str:
    if not (asking := listing.asking):
        return "agent-squad"
    return f"{ASKING.glyph} {_need_you(len(asking))} · {listing.entries[asking[0]].title[:60]} · agent-squad"


def _need_you(runs: int) -> str:
    return f"{runs} need{'s' * (runs == 1)} you"


def spent(state: RunState | None) -> list[Part]:
    text = figures.spending(state.usage) if state else ""
    return [Part(safe(text, MUTED))] if text else []


def banner(state: RunState | None, listing: Listing) -> Content:
    """The gate of the run on screen, or else the next run that has one."""
    if state and state.open_gates:
        first, *others = state.open_gates.values()
        more = safe(f"1 of {len(others) + 1} · " if others else "", MUTED)
        return Content.assemble(ASKING.mark(), " ", more, asks(first))
    for run_id in listing.asking:
        if not state or run_id != state.id:
            entry = listing.entries[run_id]
            kind = gate_label(entry.gates[0])
            return Content.assemble(
                ASKING.mark(f"Another run needs you ({kind}): "), safe(entry.title, one_line=True)
            )
    return Content()


def asks(gate: Gate) -> Content:
    if isinstance(request := gate.context, CommandRequest):
        lead, text = f"{request.role} wants to run", request.command
    else:
        lead, text = gate.kind.label.capitalize(), gate.question
    return safe(f"{lead}: ", f"bold {ASKING.style}", one_line=True) + safe(text[:1000], one_line=True)
