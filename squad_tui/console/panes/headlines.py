"""What the header and the gate banner say."""

import time

from textual.content import Content

from squad_core.locales import gate_label
from squad_core.model import entries as e
from squad_core.model.gates import Gate
from squad_core.model.outcomes import CommandRequest
from squad_core.model.state import RunState
from squad_tui import figures
from squad_tui.console.panes.formatting import step_label
from squad_tui.console.watching.follower import Moment
from squad_tui.console.watching.listing import RunListing
from squad_tui.console.widgets.bar import BarPart
from squad_tui.console.widgets.symbols import ASKING, MUTED, WORKING, dotted
from squad_tui.console.widgets.text import safe


def counts(listing: RunListing) -> list[BarPart]:
    running, asking = len(listing.running), len(listing.asking)
    parts = [
        BarPart(WORKING.mark(f"{running} running") if running else Content()),
        BarPart(ASKING.mark(_need_you(asking)) if asking else Content(), "take('gate.inbox')"),
    ]
    return [part for part in parts if part.text]


def window_title(listing: RunListing) -> str:
    if not (asking := listing.asking):
        return "agent-squad"
    return f"{ASKING.glyph} {_need_you(len(asking))} · {listing.entries[asking[0]].title[:60]} · agent-squad"


def _need_you(runs: int) -> str:
    return f"{runs} need{'s' * (runs == 1)} you"


def spent(state: RunState | None) -> list[BarPart]:
    text = figures.spending(state.usage) if state else ""
    return [BarPart(safe(text, MUTED))] if text else []


def banner(state: RunState | None, listing: RunListing) -> Content:
    """The gate of the run on screen, or else the next run that has one."""
    if state and state.open_gates:
        first, *others = state.open_gates.values()
        more = safe(f"1 of {len(others) + 1} · " if others else "", MUTED)
        return Content.assemble(ASKING.mark(), " ", more, asks(first))
    for run_id in listing.asking:
        if not state or run_id != state.id:
            entry = listing.entries[run_id]
            kind = gate_label(entry.gates[0])
            where = f" in {entry.project_name}" if entry.project else ""
            lead = ASKING.mark(f"Another run{where} needs you ({kind}): ")
            return Content.assemble(lead, safe(entry.title, one_line=True))
    return Content()


def asks(gate: Gate) -> Content:
    if isinstance(request := gate.context, CommandRequest):
        lead, text = f"{request.role} wants to run", request.command
    else:
        lead, text = gate.kind.label.capitalize(), gate.question
    return safe(f"{lead}: ", f"bold {ASKING.style}", one_line=True) + safe(text[:1000], one_line=True)


_OF_STEPS: dict[type, str] = {
    e.StepAccepted: "finished",
    e.StepFailed: "failed",
    e.StepBroke: "broke off",
    e.StepInterrupted: "was cut off",
    e.StepRearmed: "goes again",
    e.StepDelivered: "delivered",
    e.StepStarted: "started",
}
_OF_RUNS: dict[type, str] = {
    e.RunCreated: "the run began",
    e.Forked: "it was forked",
    e.RunPaused: "paused",
    e.RunResumed: "resumed",
    e.RunReopened: "retried",
    e.PlanAdopted: "the plan was adopted",
    e.FieldSet: "a field was set",
    e.Posted: "a message was sent",
}


def past_banner(moment: Moment) -> Content:
    state = moment.state
    told = dict.fromkeys(filter(None, (_tell(state, each) for each in moment.entries)))
    when = time.strftime("%b %d %H:%M:%S", time.localtime(state.now))
    place = safe(f"{moment.number:,} of {moment.of:,}", "bold")
    elapsed = f"{figures.duration(max(state.now - state.started, 0))} in"
    about = dotted(place, when, elapsed, safe(", ".join(list(told)[:3]), one_line=True))
    return Content.assemble((" ◀ THE PAST ", "bold reverse $accent"), " ", about)


def _tell(state: RunState, entry: e.Entry) -> str:
    if isinstance(entry, e.GateOpened):
        return f"a gate opened ({entry.gate.kind.label})"
    if isinstance(entry, e.GateDecided):
        return f"decided: {entry.decision.summary[:60]}"
    if isinstance(entry, e.RunEnded):
        return f"the run ended ({state.status})"
    if isinstance(entry, e.StepEntry) and type(entry) in _OF_STEPS:
        row = state.steps[entry.step]
        accepted = isinstance(entry, e.StepDelivered) and row.result
        return f"{step_label(row)} {'finished' if accepted else _OF_STEPS[type(entry)]}"
    return _OF_RUNS.get(type(entry), "")
