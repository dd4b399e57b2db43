"""The public events that each journal line gives. The same journal always gives the same events."""

from collections.abc import Iterator

from pydantic import JsonValue

from squad_core.model import entries as e
from squad_core.model.endings import Ending, RunStatus
from squad_core.model.entries import Entry, Record
from squad_core.model.gate_contexts import ReviewContext
from squad_core.model.outcomes import Card, Delivery
from squad_core.model.rows import StepRow
from squad_core.model.state import RunState
from squad_core.model.text import excerpt

Data = dict[str, JsonValue]
Happening = tuple[str, Data]

_ENDINGS = {RunStatus.FAILED: "run_failed", RunStatus.CANCELLED: "run_cancelled"}


def happenings(state: RunState, record: Record) -> Iterator[Happening]:
    """`state` has the record applied."""
    unattended: set[str] = set()
    for entry in record.entries:
        if isinstance(entry, e.StepEntry):
            if found := _of_step(state.steps[entry.step], entry):
                yield found
        elif isinstance(entry, e.GateOpened) and entry.unattended:
            unattended.add(entry.gate.id)
        elif isinstance(entry, e.GateDecided) and entry.gate in unattended:
            gate = state.gates[entry.gate].gate
            yield _detail(f"Unattended, so {entry.decision.summary}: {gate.question}", gate.step)
        else:
            yield from _of_run(state, entry)


def _detail(text: str, step: str | None = None) -> Happening:
    return "detail", {"step": step, "text": excerpt(text, 2000)}


def _of_step(row: StepRow, entry: e.StepEntry) -> Happening | None:
    if isinstance(entry, e.ProviderAwaited) and (wait := entry.wait):
        about: Data = {"provider": wait.provider, "next_try": wait.next_try}
        return "detail", _detail(f"Waiting for {wait.provider}. {wait.cause}", row.id)[1] | about
    if row.backstage:
        if isinstance(entry, e.StepStarted):
            return "phase", {"phase": row.traits.backstage, "step": row.subject or None}
        if isinstance(entry, e.StepFailed):
            return _detail(f"{row.traits.backstage.capitalize()} failed: {entry.reason}", row.subject or None)
        return None
    step: Data = {"step": row.id, "role": row.spec.role}
    match entry:
        case e.StepStarted():
            return "step_started", step | {"attempt": entry.attempt, "folder": row.folder}
        case e.StepAccepted():
            return "step_completed", step | {"attempt": entry.attempt}
        case e.StepFailed():
            return "step_failed", step | {"reason": entry.reason}
        case e.StepSkipped():
            return "step_skipped", step | {"reason": entry.reason}
        case e.StepRearmed():
            return _detail(f"Runs again ({entry.why}). {entry.note}".strip(), row.id)
        case e.StepDelivered(delivery=Delivery(card=Card() as card)):
            return "detail", step | {"text": card.title, "card": {"title": card.title, "text": card.text}}
        case e.OutputEdited():
            return _detail(f"The operator edited its {', '.join(entry.paths)}", row.id)
        case e.MessageRead():
            return _detail("It has read a message.", row.id)
        case e.StepInterrupted():
            return _detail("Interrupted.", row.id)
    return None


def _of_run(state: RunState, entry: Entry) -> Iterator[Happening]:
    match entry:
        case e.RunCreated():
            yield "run_started", {"goal": excerpt(entry.goal, 2000), "topology": entry.options.topology}
        case e.Forked():
            yield "phase", {"phase": "forked", "step": entry.step or None, "parent": entry.parent}
            if entry.kept:
                yield _detail(f"Kept from the original: {', '.join(entry.kept)}.")
            if entry.redone:
                yield _detail(
                    f"Done again, since their work cannot be taken over by itself: {', '.join(entry.redone)}."
                )
        case e.PlanAdopted():
            yield "phase", {"phase": "executing", "step": None}
        case e.RunPaused():
            yield "phase", {"phase": "paused", "step": None, "reason": entry.reason}
        case e.RunResumed() | e.RunReopened():
            yield "phase", {"phase": "resumed", "step": None}
        case e.GateOpened():
            yield "human_input_required", entry.gate.model_dump(mode="json")
            if isinstance(context := entry.gate.context, ReviewContext):
                plan = context.model_dump(mode="json", include={"goal", "steps"})
                yield "spec_review_request", {"spec_id": entry.gate.id} | plan
        case e.GateDecided():
            gate = state.gates[entry.gate].gate
            about: Data = {"id": gate.id, "kind": gate.kind.value, "step": gate.step}
            yield "human_responded", about | entry.decision.model_dump(mode="json")
            if isinstance(gate.context, ReviewContext):
                yield "spec_review_reply", {"spec_id": gate.id, "decision": entry.decision.choice}
        case e.RunEnded():
            yield from _of_ending(entry.ending)
        case _:
            if found := _of_boards(entry):
                yield found


def _of_ending(ending: Ending) -> Iterator[Happening]:
    if ending.parts:
        yield "deliverable", {"path": "output.md"}
    data: Data = {"status": ending.status.value, "reason": ending.reason}
    if ending.shortfalls:
        data["shortfalls"] = [each.model_dump() for each in ending.shortfalls]
    yield _ENDINGS.get(ending.status, "run_completed"), data


def _of_boards(entry: Entry) -> Happening | None:
    match entry:
        case e.Checked():
            failed = "; ".join(result.name for result in entry.round.failed)
            return _detail(f"Checks failed: {failed}" if failed else "Checks passed.", entry.subject or None)
        case e.FactNoted():
            return _detail(f"Fact from {entry.fact.source}: {entry.fact.text}")
        case e.FieldSet():
            return _detail(f"{entry.source} set the field {entry.key}.")
        case e.Assumed():
            return _detail(f"Assumed: {entry.assumption.text}")
        case e.Posted(message=message):
            to = f" to {message.to}" if message.to else ""
            return _detail(f"{message.kind.capitalize()} from {message.sender}{to}: {message.text}")
        case e.HandedOff():
            kind, data = _detail(f"Handed off to {entry.handoff.role}.", entry.handoff.step)
            return kind, data | {"handoff": entry.handoff.model_dump()}
        case e.ProjectEdited():
            return _detail(f"The operator edited the project: {', '.join(entry.paths)}")
        case e.FellShort():
            return _detail(entry.reason)
    return _detail(text) if (text := entry.event_text()) else None
