"""What each command means for a run. A command that is refused changes nothing."""

from squad_core.engine.rules import ending, leases, planning, steering
from squad_core.locales import join, phrase, term
from squad_core.model import commands as c
from squad_core.model import entries as e
from squad_core.model.boards import OPERATOR, ChatKind, ChatLine, Message, MessageKind
from squad_core.model.endings import RunStatus
from squad_core.model.entries import Entry
from squad_core.model.errors import Forbidden, InvalidInput, NotFound, Refused, suggest
from squad_core.model.gate_groups import group_id
from squad_core.model.gate_terms import Choice, GateKind
from squad_core.model.gates import Actor, Decision, Gate
from squad_core.model.materials import announced
from squad_core.model.reasons import Why
from squad_core.model.reports import PROCESS_GONE
from squad_core.model.roles import role_called
from squad_core.model.state import GateRow, RunState
from squad_core.topologies.graph import topology_of


def obey(state: RunState, command: c.Command) -> list[Entry]:
    match command:
        case c.Respond():
            return _after_edits(state, command, _respond(state, command))
        case c.Retry():
            return _after_edits(state, command, _retry(state))
        case c.Resume():
            return _after_edits(state, command, _resume(state))
        case c.Wake():
            return []
        case c.Cancel() if state.status is RunStatus.CANCELLED:
            return []
    if state.ending:
        raise Refused(
            phrase(
                "Run {state} has ended ({status}), so nothing was changed.",
                state=state.id,
                status=term(state.status),
            )
        )
    match command:
        case c.Cancel():
            return [ending.cancel(state, Why.CANCELLED(who=_who(command.actor)))]
        case c.Pause():
            reason = Why.PAUSED(who=_who(command.actor))
            return [*(_cut_off(state) if command.now else ()), e.RunPaused(reason=reason, by_operator=True)]
        case c.Steer():
            return [steering.steer(state, command)]
        case c.Attach():
            told = c.Steer(text=announced(command.materials), actor=Actor.HUMAN)
            return [e.Attached(materials=command.materials), steering.steer(state, told)]
        case c.StopStep():
            return steering.stop(state, command)
        case c.Mail():
            return [_mail(state, command)]
        case c.Speak():
            return [_speak(state, command)]
        case c.SetFields():
            return [
                e.FieldSet(key=key, value=value, source=command.actor)
                for key, value in command.fields.items()
            ]
        case c.Claim():
            return [leases.claim(state, command)]
        case c.Heartbeat():
            return [leases.heartbeat(state, command)]
        case c.Complete():
            return [leases.complete(state, command), *_lift_pause(state)]
    raise InvalidInput(
        phrase("{name} is not a command that this version knows.", name=type(command).__name__)
    )


def left_behind(state: RunState, orphaned: bool = True) -> list[Entry]:
    """What to record about a run whose process has gone, or is going."""
    paused = e.RunPaused(reason=PROCESS_GONE, orphaned=orphaned)
    return [*_cut_off(state), *([paused] if state.status is RunStatus.RUNNING else [])]


def _after_edits(state: RunState, command: c.GoOn, entries: list[Entry]) -> list[Entry]:
    """An edit of a snapshot that is no longer the latest stays in its tree, where the next command finds it."""
    edits = (
        each
        for each in command.edits
        if not isinstance(each, e.ProjectEdited)
        or each.before == (state.steps[each.step].latest.snapshot if each.step else state.snapshot)
    )
    return [*edits, *entries] if entries else []


def _who(actor: Actor) -> str:
    return Why.OPERATOR() if actor is Actor.HUMAN else Why.AGENT()


def _cut_off(state: RunState) -> list[Entry]:
    return [e.StepInterrupted(step=step) for step in state.steps.running]


def _lift_pause(state: RunState) -> list[Entry]:
    return [e.RunResumed()] if state.pause and not state.pause.by_operator else []


def _resume(state: RunState) -> list[Entry]:
    if state.ending and state.ending.cut_off:
        raise Refused(
            phrase(
                "Run {state} has ended ({status}). Retry it to go on from there.",
                state=state.id,
                status=term(state.status),
            )
        )
    if state.status is RunStatus.RUNNING:
        raise Refused(
            phrase(
                "Run {state} is already being driven by a live process. Watch it in the console.",
                state=state.id,
            )
        )
    return [e.RunResumed()] if state.pause else []


def _retry(state: RunState) -> list[Entry]:
    if not (state.ending and state.retryable):
        raise Refused(
            phrase(
                "Run {state} is {status}. Only a run that failed, was cancelled, was stopped by a budget or"
                " has a step that fell short can be retried.",
                state=state.id,
                status=term(state.status),
            )
        )
    return [e.RunReopened(renews=state.ending.by_budget, steps=tuple(state.steps_to_retry))]


def _mail(state: RunState, command: c.Mail) -> Entry:
    if role := role_called(command.to, state.roles.values()):
        return e.Posted(
            message=Message(kind=MessageKind.MAIL, sender=command.actor, to=role.key, text=command.text)
        )
    raise InvalidInput(
        phrase(
            "Run {state} has no role {to!r}. {hint}",
            state=state.id,
            to=command.to,
            hint=suggest(command.to, state.roles),
        )
    )


def _speak(state: RunState, command: c.Speak) -> Entry:
    if not topology_of(state.options).listens:
        raise Refused(phrase("Run {state} is not a group chat. Steer it instead.", state=state.id))
    topology_of(state.options).check_message(state, command.text)
    speaker = OPERATOR if command.actor is Actor.HUMAN else command.actor.value
    return e.Said(line=ChatLine(kind=ChatKind.MESSAGE, speaker=speaker, text=command.text))


def _respond(state: RunState, command: c.Respond) -> list[Entry]:
    row, decision = state.gates.get(command.gate), command.decision
    if row is None:
        raise NotFound(
            phrase(
                "Run {state} has no gate {gate!r}. {hint}",
                state=state.id,
                gate=command.gate,
                hint=_open_gates(state),
            )
        )
    if command.group:
        _check_group(state, row, command.group)
    spelled = {choice.casefold(): choice for choice in row.gate.choices}
    if decision.choice not in row.gate.choices:
        decision = decision.but(choice=spelled.get(decision.choice.casefold(), decision.choice))
    if decision.actor is not Actor.HUMAN and not row.gate.open_to_agents(decision.choice):
        raise Forbidden(
            phrase(
                "Only a person can make this decision at the {kind} gate, not {actor}.",
                kind=term(row.gate.kind),
                actor=term(decision.actor),
            )
        )
    if row.closed is not None:
        return _repeat(state, row, decision)
    _check_readable(row.gate, decision)
    if decision.choice == Choice.EDIT and row.gate.kind is GateKind.SPEC_REVIEW:
        planning.edited(state, decision.answer)
    return [e.GateDecided(gate=command.gate, decision=decision, group=command.group), *_lift_pause(state)]


def _check_group(state: RunState, row: GateRow, group: str) -> None:
    if made := row.decision:
        who = made.by or term(made.actor)
        raise Refused(phrase("{who} had decided it already: {decision}", who=who, decision=made.summary))
    if row.closed is not None:
        raise Refused(phrase("It had closed, since its step or its run stopped."))
    if group_id(state, row.gate) != group:
        raise Refused(phrase("It does not ask what was listed, and is still open."))


def _repeat(state: RunState, row: GateRow, decision: Decision) -> list[Entry]:
    made = row.decision
    if made is None:
        raise Refused(
            phrase(
                "Gate {gate} closed undecided, when its step or its run stopped. {reason}",
                gate=row.gate.id,
                reason=state.reason,
            )
        )
    if (made.choice, made.answer) != (decision.choice, decision.answer):
        raise Refused(
            phrase(
                "Gate {gate} was already decided by {by}: {summary}.",
                gate=row.gate.id,
                by=made.by or term(made.actor),
                summary=made.summary,
            )
        )
    return []


def _check_readable(gate: Gate, decision: Decision) -> None:
    if decision.choice in gate.choices or (not decision.choice and decision.answer and gate.takes_answer):
        return
    choices = join(", ", gate.choices)
    ways = (
        phrase("Choose one of: {choices}, or give an answer.", choices=choices)
        if gate.takes_answer
        else phrase("Choose one of: {choices}.", choices=choices)
    )
    if decision.choice:
        raise InvalidInput(
            phrase(
                "{choice!r} is not a choice at this {kind} gate. {ways}",
                choice=decision.choice,
                kind=term(gate.kind),
                ways=ways,
            )
        )
    problem = phrase("Text alone decides nothing") if decision.answer else phrase("No decision was given")
    raise InvalidInput(
        phrase("{problem} at this {kind} gate. {ways}", problem=problem, kind=term(gate.kind), ways=ways)
    )


def _open_gates(state: RunState) -> str:
    return (
        phrase("Open: {open_gates}.", open_gates=join(", ", state.open_gates))
        if state.open_gates
        else phrase("None is open.")
    )
