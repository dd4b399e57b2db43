"""Where a run stands, and the commands that take it further."""

from squad_core.model.endings import RunStatus
from squad_core.model.gates import Gate, GateKind
from squad_core.model.reports import Run
from squad_core.model.usage import Usage
from squad_tui.cli.gates import EDIT, print_gate
from squad_tui.cli.printer import faint, status, strong
from squad_tui.cli.session import Code, Session

_CODES = {
    RunStatus.COMPLETED: Code.OK,
    RunStatus.FAILED: Code.FAILED,
    RunStatus.CANCELLED: Code.FAILED,
    RunStatus.DEGRADED: Code.DEGRADED,
}


def report(session: Session, run: Run) -> Code:
    """Prints the run, as text or JSON, and gives the exit code of its status."""
    print_result(session, run)
    session.show(run, lambda: None)
    return _CODES.get(run.status, Code.WAITING)


def print_result(session: Session, run: Run) -> None:
    out = session.progress
    for gate in run.pending:
        if gate.id not in session.shown:
            print_gate(out, gate)
    out.line()
    manifest = session.squad.manifest(run.id) if run.status is RunStatus.COMPLETED else None
    unchecked = faint(", unchecked") if manifest and manifest.quality.unchecked else ""
    out.line(strong(f"Run {run.id}: "), status(run.status), unchecked)
    if run.reason:
        out.block(run.reason)
    for card in run.cards:
        out.line(strong(card.title))
        out.block(card.text, 2)
    if run.usage.tokens is not None:
        out.field("Usage", usage_text(run.usage), 0)
    for message in run.undelivered if run.status.ended else ():
        out.field(
            f"Undelivered {message.kind}" + (f" to {message.to}" if message.to else ""), message.text, 0
        )
    for gate in run.pending:
        print_how_to_answer(session, run.id, gate)
    if run.status is RunStatus.PAUSED:
        out.line(faint("To go on: "), session.command_line("runs", "resume", run.id))
    elif run.status in (RunStatus.FAILED, RunStatus.CANCELLED):
        out.line(faint("To go on: "), session.command_line("runs", "retry", run.id))
    elif run.status is RunStatus.WAITING and not run.pending:
        out.line(faint("To take a card: "), session.command_line("runs", "claim", run.id))
    if run.patch:
        out.line(faint("Patch: "), run.patch)
        out.line(faint("To read it: "), session.command_line("runs", "diff", run.id))
        if run.status in (RunStatus.COMPLETED, RunStatus.DEGRADED):
            out.line(faint("To apply it: "), session.command_line("runs", "apply", run.id))
    if run.deliverable:
        out.line(faint("Deliverable: "), run.deliverable)


def print_how_to_answer(session: Session, run_id: str, gate: Gate) -> None:
    session.progress.line(faint(f"To decide gate {gate.id}, one of:"))
    ways: list[tuple[str, ...]] = [("--answer", "YOUR ANSWER")] if gate.takes_answer else []
    for choice in gate.choices:
        edits = choice == EDIT and gate.kind is GateKind.SPEC_REVIEW
        ways.append(("--choice", choice, "--answer", "@FILE") if edits else ("--choice", choice))
    for way in ways:
        session.progress.line(
            "  ", session.command_line("runs", "respond", run_id, "--request", gate.id, *way)
        )


def usage_text(usage: Usage) -> str:
    def count(tokens: int | None) -> str:
        return "unknown" if tokens is None else f"{tokens:,}"

    cost = "" if usage.cost is None else f", cost {usage.cost:.4f}"
    bound = "at least " if usage.unmetered_calls else ""
    return f"{bound}{count(usage.input_tokens)} tokens in, {count(usage.output_tokens)} out{cost}"
