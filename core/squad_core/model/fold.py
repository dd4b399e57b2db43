"""The one fold. Driving, resuming, watching and replaying all get their state from it."""

from collections.abc import Callable
from typing import Any, TypeVar

from squad_core.model import entries as e
from squad_core.model.boards import BoardField, ChatKind, FieldValue
from squad_core.model.entries import Again, Entry, Record, Timer, TimerKind
from squad_core.model.errors import DamagedRun
from squad_core.model.gates import BudgetContext, Decision, StepContext
from squad_core.model.outcomes import CommandRequest, QuestionRequest
from squad_core.model.rows import Phase, Rearm, StepRow
from squad_core.model.state import Budgeted, GateRow, RunState
from squad_core.model.steps import BACKSTAGE, Purpose, Step
from squad_core.model.usage import NO_USAGE

E = TypeVar("E", bound=Entry)
_FOLDS: dict[type[Entry], Callable[[RunState, Any], None]] = {}


def fold(state: RunState | None, record: Record) -> RunState:
    """Applies a record in place. The first record makes the state."""
    if state is None:
        created = record.entries[0]
        if not isinstance(created, e.RunCreated):
            raise DamagedRun("the first line does not create a run")
        state = RunState(created, record.ts)
    begin(state, record.seq, record.ts, record.command)
    for entry in record.entries:
        apply(state, entry)
    return state


def begin(state: RunState, seq: int, ts: float, command: str) -> None:
    state.seq, state.now = seq, ts
    if seq == 1:
        state.started = state.born = ts
        state.budgeted = Budgeted(ts)
    if command:
        state.commands.add(command)


def apply(state: RunState, entry: Entry) -> None:
    _FOLDS[type(entry)](state, entry)


def _folds(kind: type[E]) -> Callable[[Callable[[RunState, E], None]], None]:
    return lambda function: _FOLDS.update({kind: function})


def _move(state: RunState, row: StepRow, phase: Phase, **changes: Any) -> None:
    if row.request and row.phase is Phase.RUNNING:
        # What it asked while running ends with its process.
        changes.setdefault("request", None)
        for gate in [gate.id for gate in state.open_gates.values() if gate.step == row.id]:
            _close(state, gate, None)
    if phase.status is not row.phase.status:
        changes["marks"] = (*row.marks, (state.now, phase.status))
    state.steps.put(row._replace(phase=phase, **changes))


@_folds(e.RunCreated)
def _(state: RunState, entry: e.RunCreated) -> None:
    """`RunState` is built from it."""


@_folds(e.Forked)
def _(state: RunState, entry: e.Forked) -> None:
    state.parent, state.born, state.pause = entry.parent, state.now, None
    state.usage, state.usage_by_role, state.usage_by_model, state.extensions = NO_USAGE, {}, {}, 0
    state.budgeted = Budgeted(state.now, state.steps_run)
    state.grants.clear()
    state.leases.clear()
    state.timers.clear()
    for row in list(state.steps.all()):
        if not row.phase.over:
            cut = row.phase in (Phase.RUNNING, Phase.DELAYED) or row.request is not None
            dropped = {
                "approved": False,
                "permitted": False,
                "request": None,
                "reply": None,
                "interrupted": False,
            }
            _move(state, row, Phase.PENDING if cut else row.phase, forked=not row.fresh, **dropped)
    unsettled = [state.gates[gate].gate for gate in (*state.gates_to_reopen, *state.open_gates)]
    for gate in list(state.open_gates):
        _close(state, gate, None)
    state.gates_to_reopen = ()
    for asked in unsettled:
        if asked.step and isinstance(asked.context, StepContext | CommandRequest | QuestionRequest):
            _move(state, state.steps[asked.step], Phase.PENDING)
        elif not isinstance(asked.context, BudgetContext):
            state.gates_to_reopen += (asked.id,)
    _edit(state, entry)


def _edit(state: RunState, entry: e.Forked) -> None:
    row = state.steps[entry.step] if entry.step else None
    if row and entry.task:
        state.steps.put(row._replace(spec=row.spec.but(task=entry.task, task_parts=())))
    if entry.model:
        state.options = state.options if row else state.options.but(model=entry.model)
        for key in [row.role] if row else state.roles:
            state.roles[key] = state.roles[key].but(model=entry.model)


@_folds(e.GatesReopened)
def _(state: RunState, entry: e.GatesReopened) -> None:
    state.gates_to_reopen = ()


@_folds(e.RunPaused)
def _(state: RunState, entry: e.RunPaused) -> None:
    state.pause = entry


@_folds(e.RunResumed)
def _(state: RunState, entry: e.RunResumed) -> None:
    state.pause = None


@_folds(e.RunReopened)
def _(state: RunState, entry: e.RunReopened) -> None:
    state.ending = None
    state.gates_to_reopen, state.gates_at_end = state.gates_at_end, ()
    for row in list(state.steps.all()):
        if row.phase is Phase.CANCELLED:
            _move(state, row, row.before_cancel)


@_folds(e.RunConcluded)
def _(state: RunState, entry: e.RunConcluded) -> None:
    state.conclusion = entry.ending


@_folds(e.RunEnded)
def _(state: RunState, entry: e.RunEnded) -> None:
    state.ending, state.pause = entry.ending, None
    state.gates_at_end += tuple(state.open_gates)
    # A running step asks again by itself when it starts again.
    state.gates_at_end = tuple(
        each for each in state.gates_at_end if state.gates[each].gate.step not in state.steps.running
    )
    for gate in list(state.open_gates):
        _close(state, gate, None)
    state.timers.clear()
    state.leases.clear()
    if state.steps.unfinished:
        for row in list(state.steps.all()):
            if row.phase is Phase.RUNNING:
                _interrupt(state, row, Phase.CANCELLED)
            elif not row.phase.over:
                before = Phase.PENDING if row.phase is Phase.DELAYED else row.phase
                _move(state, row, Phase.CANCELLED, before_cancel=before)


@_folds(e.FellShort)
def _(state: RunState, entry: e.FellShort) -> None:
    state.shortfalls[entry.step or entry.reason] = entry.reason


@_folds(e.Proposed)
def _(state: RunState, entry: e.Proposed) -> None:
    state.proposals.append(entry.proposal)


@_folds(e.Clarified)
def _(state: RunState, entry: e.Clarified) -> None:
    state.clarifications.append(entry)


@_folds(e.BaselineTaken)
def _(state: RunState, entry: e.BaselineTaken) -> None:
    state.baseline = state.steps[entry.step].latest.suites


@_folds(e.PlanAdopted)
def _(state: RunState, entry: e.PlanAdopted) -> None:
    state.plan = state.proposals[-1].plan
    state.roles = {role.key: role for role in state.plan.roles} if state.plan else {}
    state.guarded_roles = frozenset(
        step.role for step in (state.plan.steps if state.plan else ()) if step.requires_approval
    )


@_folds(e.StepsAdded)
def _(state: RunState, entry: e.StepsAdded) -> None:
    purpose, steps = entry.purpose, state.steps
    area = "reviews" if purpose is Purpose.VERIFY else "backstage" if purpose in BACKSTAGE else "tasks"
    state.steps_added[entry.origin] = state.steps_added.get(entry.origin, 0) + len(entry.steps)
    for spec in entry.steps:
        state.folders[area] = count = state.folders.get(area, 0) + 1
        folder = _folder(area, count, spec, purpose)
        steps.put(StepRow(spec.id, spec, purpose, entry.origin, entry.subject, len(steps), folder))
    if purpose not in BACKSTAGE:
        state.conclusion = None
    if purpose in (Purpose.CHECK, Purpose.REFLECT) and entry.subject and not steps[entry.subject].phase.over:
        _move(state, steps[entry.subject], Phase.CHECKING)


def _folder(area: str, count: int, spec: Step, purpose: Purpose) -> str:
    if purpose is Purpose.VERIFY:
        return f"{area}/verify_{count:02d}"
    return f"{area}/{count:02d}_{spec.role or purpose.value}"


@_folds(e.NeedsAdded)
def _(state: RunState, entry: e.NeedsAdded) -> None:
    row = state.steps[entry.step]
    state.steps.put(row._replace(spec=row.spec.but(needs=row.needs + entry.needs)))


@_folds(e.StepAssigned)
def _(state: RunState, entry: e.StepAssigned) -> None:
    row = state.steps[entry.step]
    folder = f"{row.folder.partition('_')[0]}_{entry.role}"
    state.steps.put(row._replace(spec=row.spec.but(role=entry.role), folder=folder))


@_folds(e.StepCleared)
def _(state: RunState, entry: e.StepCleared) -> None:
    row = state.steps[entry.step]
    _move(state, row, Phase.PENDING, **{"permitted" if entry.permission else "approved": True})


@_folds(e.StepStarted)
def _(state: RunState, entry: e.StepStarted) -> None:
    row = state.steps[entry.step]
    changes: dict[str, Any] = {"restarted": entry.attempt == row.attempt, "forked": False}
    if entry.attempt != row.attempt:
        turn = state.turns.get(row.role, 0)
        state.turns[row.role] = turn + 1
        state.steps_run += not row.backstage
        changes |= {"attempt": entry.attempt, "turn": turn, "started_seq": state.seq, "interrupted": False}
        changes["returns"] = 0
    for index in entry.messages:
        state.messages[index] = state.messages[index].but(step=row.id)
        state.undelivered.remove(index)
    _move(state, row, Phase.RUNNING, fresh=False, messages=row.messages + entry.messages, **changes)


@_folds(e.StepDelivered)
def _(state: RunState, entry: e.StepDelivered) -> None:
    row = state.steps[entry.step]
    state.snapshot = entry.delivery.snapshot or state.snapshot
    deliveries = (*row.deliveries, (row.attempt, entry.delivery))
    _move(state, row, Phase.JUDGING, deliveries=deliveries, fresh=True, reply=None, interrupted=False)


@_folds(e.StepBroke)
def _(state: RunState, entry: e.StepBroke) -> None:
    failure, row = entry.failure, state.steps[entry.step]
    changes = {"reason": failure.reason, "fresh": not failure.resumable, "interrupted": failure.cut_off}
    _move(state, row, Phase.JUDGING, reply=None, returns=row.returns + 1, **changes)


@_folds(e.StepSuspended)
def _(state: RunState, entry: e.StepSuspended) -> None:
    row = state.steps[entry.step]
    changes = {"request": entry.request, "reply": None, "interrupted": False, "returns": row.returns + 1}
    _move(state, row, Phase.WAITING, **changes)


@_folds(e.StepInterrupted)
def _(state: RunState, entry: e.StepInterrupted) -> None:
    _interrupt(state, state.steps[entry.step], Phase.PENDING)


def _interrupt(state: RunState, row: StepRow, phase: Phase) -> None:
    # What a person allowed was used up by the start that was cut off. A refusal or a result was not.
    reply = None if row.reply and row.reply.choice in ("once", "same", "approve") else row.reply
    used_up = {"approved": False, "permitted": False, "reply": reply}
    _move(state, row, phase, interrupted=True, before_cancel=Phase.PENDING, **used_up)


@_folds(e.StepAnswered)
def _(state: RunState, entry: e.StepAnswered) -> None:
    row = state.steps[entry.step]
    _end_lease(state, row.id)
    if row.phase is Phase.RUNNING:
        state.steps.put(row._replace(request=None))
    else:
        _move(state, row, Phase.PENDING, request=None, reply=entry.reply, replies=row.replies + 1)


@_folds(e.StepAsked)
def _(state: RunState, entry: e.StepAsked) -> None:
    state.steps.put(state.steps[entry.step]._replace(request=entry.request))


@_folds(e.RolesAdded)
def _(state: RunState, entry: e.RolesAdded) -> None:
    state.roles |= {role.key: role for role in entry.roles}


@_folds(e.StepReturned)
def _(state: RunState, entry: e.StepReturned) -> None:
    _move(state, state.steps[entry.step], Phase.JUDGING)


@_folds(e.StepAccepted)
def _(state: RunState, entry: e.StepAccepted) -> None:
    row = state.steps[entry.step]
    _move(state, row, Phase.COMPLETED, acceptances=(*row.acceptances, entry.attempt), reason="")


@_folds(e.StepFailed)
def _(state: RunState, entry: e.StepFailed) -> None:
    _end_lease(state, entry.step)
    _move(state, state.steps[entry.step], Phase.FAILED, reason=entry.reason)


@_folds(e.StepSkipped)
def _(state: RunState, entry: e.StepSkipped) -> None:
    _move(state, state.steps[entry.step], Phase.SKIPPED, reason=entry.reason, by_branch=entry.by_branch)


@_folds(e.StepRearmed)
def _(state: RunState, entry: e.StepRearmed) -> None:
    row = state.steps[entry.step]
    _end_lease(state, row.id)
    state.conclusion = None
    state.shortfalls.pop(row.id, None)
    _move(
        state,
        row,
        Phase.DELAYED if entry.delayed else Phase.PENDING,
        rearms=(*row.rearms, Rearm(entry.why, entry.note, row.attempt)),
        fresh=row.fresh or entry.why in (Again.LEASE, Again.EXPIRY),
        messages=() if entry.why is Again.ITERATION else row.messages,
        calls=0 if entry.by_person or entry.why in (Again.ITERATION, Again.REVISION) else row.calls,
        approved=False,
        permitted=False,
        by_branch=False,
        request=None,
        reply=None,
    )


@_folds(e.StepHeld)
def _(state: RunState, entry: e.StepHeld) -> None:
    state.steps.put(state.steps[entry.step]._replace(held=entry.held))


@_folds(e.UsageSpent)
def _(state: RunState, entry: e.UsageSpent) -> None:
    row = state.steps[entry.step]
    state.steps.put(row._replace(usage=row.usage + entry.usage, calls=row.calls + 1))
    state.usage += entry.usage
    for table, key in (state.usage_by_role, row.role or row.purpose), (state.usage_by_model, entry.model):
        table[key] = table.get(key, NO_USAGE) + entry.usage


@_folds(e.Checked)
def _(state: RunState, entry: e.Checked) -> None:
    state.rounds[entry.subject] = (*state.rounds.get(entry.subject, ()), entry.round)
    state.manual_passes.pop(entry.subject, None)


@_folds(e.PassedByHand)
def _(state: RunState, entry: e.PassedByHand) -> None:
    state.manual_passes[entry.subject] = entry.round
    state.passed_by_hand = True


@_folds(e.GateOpened)
def _(state: RunState, entry: e.GateOpened) -> None:
    gate = entry.gate
    state.gates[gate.id] = GateRow(gate, state.now)
    state.open_gates[gate.id] = gate
    if gate.step and not (state.steps[gate.step].phase.over or gate.step in state.steps.running):
        _move(state, state.steps[gate.step], Phase.WAITING)


@_folds(e.GateDecided)
def _(state: RunState, entry: e.GateDecided) -> None:
    _close(state, entry.gate, entry.decision)
    if entry.decision.choice == "abort":
        state.gates_at_end += (entry.gate,)


def _close(state: RunState, gate: str, decision: Decision | None) -> None:
    del state.open_gates[gate]
    state.gates[gate] = state.gates[gate]._replace(decision=decision, closed=state.now)
    state.timers.pop(Timer(kind=TimerKind.GATE, ref=gate), None)


@_folds(e.Granted)
def _(state: RunState, entry: e.Granted) -> None:
    state.grants.add((entry.role, entry.command))


@_folds(e.BudgetExtended)
def _(state: RunState, entry: e.BudgetExtended) -> None:
    state.extensions += 1
    since = Budgeted(state.now, state.steps_run) if entry.whole else state.budgeted
    state.budgeted = since._replace(tokens=state.usage.tokens or 0, cost=state.usage.cost or 0)


@_folds(e.TimerSet)
def _(state: RunState, entry: e.TimerSet) -> None:
    state.timers[entry.timer] = entry.at


@_folds(e.TimerFired)
def _(state: RunState, entry: e.TimerFired) -> None:
    del state.timers[entry.timer]
    if entry.timer.kind is TimerKind.RETRY:
        _move(state, state.steps[entry.timer.ref], Phase.PENDING)


@_folds(e.FactNoted)
def _(state: RunState, entry: e.FactNoted) -> None:
    state.facts.append(entry.fact)


@_folds(e.FieldSet)
def _(state: RunState, entry: e.FieldSet) -> None:
    old = state.fields.get(entry.key)
    earlier = (*old.earlier, FieldValue(value=old.value, source=old.source, seq=old.seq)) if old else ()
    state.fields[entry.key] = BoardField.model_construct(
        value=entry.value, source=entry.source, seq=state.seq, earlier=earlier, conflict=entry.conflict
    )


@_folds(e.GapRaised)
def _(state: RunState, entry: e.GapRaised) -> None:
    state.gaps.append(entry.gap)
    state.gaps_of[entry.gap.step] = (*state.gaps_of.get(entry.gap.step, ()), entry.gap.id)


@_folds(e.GapSettled)
def _(state: RunState, entry: e.GapSettled) -> None:
    gap = state.gaps[entry.gap]
    state.gaps[entry.gap] = gap.but(status=entry.status, answer=entry.answer, by_person=entry.by_person)


@_folds(e.Assumed)
def _(state: RunState, entry: e.Assumed) -> None:
    state.assumptions.append(entry.assumption)


@_folds(e.Posted)
def _(state: RunState, entry: e.Posted) -> None:
    state.undelivered.append(len(state.messages))
    state.messages.append(entry.message)


@_folds(e.HandedOff)
def _(state: RunState, entry: e.HandedOff) -> None:
    state.handoffs[entry.handoff.step] = entry.handoff


@_folds(e.LedgerNoted)
def _(state: RunState, entry: e.LedgerNoted) -> None:
    state.ledger.append(entry.entry)


@_folds(e.Said)
def _(state: RunState, entry: e.Said) -> None:
    line = entry.line
    if line.step and line.kind is ChatKind.MESSAGE:
        row = state.steps[line.step]
        line = line.but(text=(row.result or row.latest).output)
        state.chat_turns += 1
    state.chat.append(line)


@_folds(e.DraftScored)
def _(state: RunState, entry: e.DraftScored) -> None:
    state.scores[entry.attempt] = entry.score


@_folds(e.FindingsChosen)
def _(state: RunState, entry: e.FindingsChosen) -> None:
    state.findings = {finding.verifier: finding for finding in entry.findings}
    state.findings_beyond_cap = entry.beyond_cap


@_folds(e.FindingJudged)
def _(state: RunState, entry: e.FindingJudged) -> None:
    findings = state.findings or {}
    findings[entry.verifier] = findings[entry.verifier].but(verdict=entry.verdict, reasons=entry.reasons)


@_folds(e.Leased)
def _(state: RunState, entry: e.Leased) -> None:
    state.leases[entry.lease.step] = entry.lease
    state.timers[Timer(kind=TimerKind.LEASE, ref=entry.lease.step)] = entry.lease.expires


def _end_lease(state: RunState, step: str) -> None:
    if state.leases.pop(step, None):
        state.timers.pop(Timer(kind=TimerKind.LEASE, ref=step), None)
