"""leader: one role hands out the work turn by turn, and keeps a ledger of it."""

import json
from collections.abc import Iterable
from types import MappingProxyType

from squad_core.model import entries as e
from squad_core.model.boards import LedgerEntry, LedgerKind
from squad_core.model.endings import Ending, Part, RunStatus
from squad_core.model.errors import InvalidInput
from squad_core.model.gate_contexts import LeaderContext
from squad_core.model.options import Options
from squad_core.model.plans import Duty, Plan, Sketch
from squad_core.model.reasons import Why, clause
from squad_core.model.rows import Phase, StepRow
from squad_core.model.state import RunState
from squad_core.model.steps import Origin, Purpose, Step
from squad_core.model.text import Language, excerpt, first_line
from squad_core.topologies import duties
from squad_core.topologies.asking import ask
from squad_core.topologies.capabilities import capabilities, means_of
from squad_core.topologies.graph import (
    Briefing,
    Moves,
    Topology,
    ending_with,
    officer,
    plan_of,
)
from squad_core.topologies.leader.delegation import FORMAT, Action, Delegation, read_delegation
from squad_core.topologies.leader.ledger import LeaderOptions, Ledger, LedgerNoted
from squad_core.topologies.step_order import check_graph, check_roles

LEADER = "leader"
_INBOX, _SHOWN, _LEDGER_LINES = 8, 3, 60
_RULES = (
    "You lead, and do none of the work yourself. Give one task to one member a turn, matched by skill. Members"
    " see only the goal, the blackboard, your task and the latest deliveries. Work that nobody fits goes to the"
    " operator: escalate. Close once the goal is met, and report only work that was delivered."
)


class Leader(Topology):
    summary = "A leader assigns work turn by turn, and replans when it stalls."
    options = LeaderOptions
    offices = MappingProxyType({LEADER: "leader_role"})
    evaluated = False

    def sketch(self, options: Options, language: Language) -> Sketch:
        leader = Duty(
            key=LEADER,
            description=language.say("Assigns the work and decides when it is done."),
            instructions="",
            keywords=("lead", "manager", "coordinate", "领导", "负责人", "协调"),
            role=options.of(LeaderOptions).leader_role,
            office=True,
        )
        return Sketch(duties=(leader, *duties.team(options, language, needed=1, most=12)), steps=())

    def check(self, plan: Plan, options: Options) -> None:
        self.check_offices(plan)
        check_graph(self.arrange(plan.steps))
        check_roles(plan.steps, [role.key for role in plan.roles], role_optional=True)
        if len(plan.roles) < 2:
            raise InvalidInput(
                "A leader needs at least one member. Name some with --roles, or register them."
            )

    def decide(self, state: RunState, cause: e.Entry) -> Moves:
        if isinstance(cause, e.PlanAdopted):
            if steps := plan_of(state).steps:
                yield _note(
                    state, LedgerKind.PLAN, "\n".join(f"- {s.role}: {s.task or s.label}" for s in steps)
                )
            yield from _next_turn(state, ())
        elif isinstance(cause, e.GateDecided):
            gate = state.gates[cause.gate].gate
            if cause.decision.answer:
                yield _note(state, LedgerKind.ANSWER, cause.decision.answer, role=cause.decision.actor)
                yield from _next_turn(state, (gate.step or "",))
        elif isinstance(cause, e.StepAccepted | e.StepFailed | e.StepSkipped):
            row = state.steps[cause.step]
            if row.purpose is Purpose.LEAD and row.phase is Phase.COMPLETED:
                yield from _act(state, row, _decision(state, row))
            elif row.purpose is Purpose.WORK:
                yield _progress(state, row)
                yield from _next_turn(state, (row.id,))

    def vet(self, state: RunState, row: StepRow) -> None:
        if row.purpose is Purpose.LEAD:
            decision, now = _decision(state, row), state.part(Ledger)
            stuck = (
                decision.action is Action.DELEGATE
                and now.stalls >= state.options.of(LeaderOptions).stuck_turns
            )
            if stuck and not row.times(e.Again.CORRECTION):
                raise InvalidInput(_stuck(state))

    def corrections(self, row: StepRow) -> int:
        return 1

    def brief(self, state: RunState, row: StepRow) -> Briefing:
        """Nobody can see a member's folder, so the latest deliveries are copied in."""
        delivered = _delivered(state)[-_INBOX:]
        inbox = [each.id for each in delivered]
        inputs = [
            (
                f"Output of {each.id} ({each.role}), whole in inbox/{each.id}/",
                (each.result or each.latest).output,
            )
            for each in delivered[-_SHOWN:]
        ]
        if row.purpose is not Purpose.LEAD:
            return Briefing(inputs, inbox=inbox, sees_needs=False, writes_deliverable=False)
        shown = {(LedgerKind.PROGRESS, each.id) for each in delivered[-_SHOWN:]}
        lines = (
            (each.but(text="Its output is above.") if (each.kind, each.step) in shown else each).line
            for each in state.part(Ledger).entries[-_LEDGER_LINES:]
        )
        ledger = "\n".join(lines) or "Nothing has been done yet."
        members = capabilities((state.roles[key] for key in _members(state)), means_of(state), "Members")
        inputs = [*members, *inputs, ("Ledger", ledger)]
        if state.template:
            inputs.append(
                ("Headings that your summary and the members' work must have between them", state.template)
            )
        inputs.append(("Where you stand", _where_it_stands(state)))
        done = {"action": "close", "summary": "A placeholder summary.\n\n" + state.template}
        first = {"action": "delegate", "role": _members(state)[0], "task": first_line(state.goal, 200)}
        placeholder = {"output.md": json.dumps(done if delivered else first, ensure_ascii=False)}
        return Briefing(inputs, FORMAT, placeholder, inbox, sees_needs=False, writes_deliverable=False)

    def parts(self, state: RunState) -> tuple[Part, ...]:
        work = [
            Part(title=f"{row.spec.label} ({row.role})", step=row.id, attempt=row.accepted)
            for row in _delivered(state)
        ]
        last = state.part(Ledger).entries[-1] if state.part(Ledger).entries else None
        return (Part(text=last.text), *work) if last and last.kind is LedgerKind.CLOSE else tuple(work)

    def counts(self, state: RunState, failed: StepRow) -> bool:
        """A member's failure is made up for by later work of the same role, or on the same task."""
        return failed.purpose is Purpose.WORK and not any(
            row.number > failed.number and (row.role == failed.role or row.spec.task == failed.spec.task)
            for row in _delivered(state)
        )

    def built_on(self, state: RunState, row: StepRow) -> Iterable[StepRow]:
        """The leader gets a new turn when a member's step ends."""
        return ()

    def conclude(self, state: RunState) -> Ending:
        last = state.part(Ledger).entries[-1]
        if last.kind is LedgerKind.CLOSE:
            shortfalls = [] if _delivered(state) else [Why.CLOSED_EMPTY()]
            return ending_with(self.parts(state), shortfalls, last.step, Why.LEADER_CLOSED())
        if last.kind is LedgerKind.ESCALATE:
            return ending_with(self.parts(state), [Why.LEADER_UNANSWERED(question=last.text)])
        ending = ending_with(self.parts(state), [last.text])
        return ending if last.kind is LedgerKind.CAPPED else ending.but(status=RunStatus.FAILED, parts=())


def _members(state: RunState) -> list[str]:
    return [key for key in state.roles if key != officer(state, LEADER)]


def _decision(state: RunState, row: StepRow) -> Delegation:
    return read_delegation(row.latest, row.role, _members(state))


def _delivered(state: RunState) -> list[StepRow]:
    """The members' work, without what only repeated earlier work."""
    outcomes = (LedgerKind.STALL, LedgerKind.PROGRESS)
    latest = {entry.step: entry.kind for entry in state.part(Ledger).entries if entry.kind in outcomes}
    return [
        row
        for row in state.steps.all()
        if row.purpose is Purpose.WORK and row.accepted and latest.get(row.id) is not LedgerKind.STALL
    ]


def _where_it_stands(state: RunState) -> str:
    now, options = state.part(Ledger), state.options.of(LeaderOptions)
    turns, replans = options.max_leader_turns - now.turns, options.max_replans - now.replans
    warnings = [
        _stuck(state) if now.stalls >= options.stuck_turns else "",
        "This is your last turn: anything but closing leaves the run cut short." if turns <= 1 else "",
    ]
    return " ".join(
        [f"Turns left, with this one: {turns}. Replans left: {replans}.", *filter(None, warnings)]
    )


def _stuck(state: RunState) -> str:
    return (
        f"{state.part(Ledger).stalls} turns in a row made no progress. You must replan before you delegate."
    )


def _note(state: RunState, kind: LedgerKind, text: str, **more: str) -> LedgerNoted:
    turn = sum(row.purpose is Purpose.LEAD for row in state.steps.all())
    return LedgerNoted(entry=LedgerEntry(turn=turn, kind=kind, text=text, **more))


def _next_turn(state: RunState, needs: tuple[str, ...]) -> Moves:
    now, options = state.part(Ledger), state.options.of(LeaderOptions)
    if now.turns >= options.max_leader_turns:
        yield _capped(state, f"The leader was not done after max_leader_turns = {options.max_leader_turns}.")
        return
    if now.stalls >= options.stuck_turns and now.replans >= options.max_replans:
        yield _capped(state, f"The squad stalled again, and max_replans = {options.max_replans} is used up.")
        return
    turn = sum(row.purpose is Purpose.LEAD for row in state.steps.all()) + 1
    title = state.language.say("Leader's turn {turn}", turn=turn)
    step = Step(
        id=state.steps.free_id(f"lead-{turn}"),
        role=officer(state, LEADER),
        title=title,
        task=_RULES,
        needs=needs,
    )
    yield e.StepsAdded(steps=(step,), purpose=Purpose.LEAD, origin=Origin.TOPOLOGY)


def _capped(state: RunState, why: str) -> LedgerNoted:
    return _note(state, LedgerKind.CAPPED, f"{why} Raise it, or narrow the goal.")


def _act(state: RunState, row: StepRow, decision: Delegation) -> Moves:
    now, options = state.part(Ledger), state.options.of(LeaderOptions)
    if decision.action is Action.CLOSE:
        yield _note(state, LedgerKind.CLOSE, decision.summary, step=row.id)
    elif decision.action is Action.FAILED:
        yield _note(state, LedgerKind.FAILED, decision.reason, step=row.id)
        yield e.StepFailed(step=row.id, reason=Why.LEADER_GAVE_UP(cause=clause(decision.reason)))
    elif decision.action is Action.REPLAN and now.replans >= options.max_replans:
        yield _capped(
            state, f"The leader wanted to replan, and max_replans = {options.max_replans} is used up."
        )
    elif decision.action is Action.REPLAN:
        yield _note(state, LedgerKind.REPLAN, decision.plan, reason=decision.reason)
        yield from _next_turn(state, (row.id,))
    elif decision.action is Action.ESCALATE:
        yield _note(state, LedgerKind.ESCALATE, decision.question)
        waits = {"wait_run_id": decision.wait_run_id, "wait_field": decision.wait_field}
        ledger = state.part(Ledger).entries[-30:]
        context = LeaderContext(about="leader", role=row.role, ledger=ledger, **waits)
        yield ask(state, row.id, decision.question, context)
    elif now.stalls >= options.stuck_turns:
        yield _note(state, LedgerKind.CAPPED, "The squad stalled, and the leader would not replan.")
    else:
        step = _members_step(state, row, decision)
        yield _note(state, LedgerKind.DELEGATE, decision.task, role=decision.role, step=step.id)
        yield e.StepsAdded(steps=(step,), origin=Origin.TOPOLOGY, subject=row.id)


def _members_step(state: RunState, turn: StepRow, decision: Delegation) -> Step:
    return Step(
        id=state.steps.free_id(f"task-{state.part(Ledger).turns + 1}"),
        role=decision.role,
        task=decision.task,
        needs=(turn.id,),
        critical=False,
    )


def _progress(state: RunState, row: StepRow) -> LedgerNoted:
    result = row.result
    if result is None:
        return _note(state, LedgerKind.STALL, f"It failed: {row.reason}", role=row.role, step=row.id)
    earlier = [each.result or each.latest for each in _delivered(state) if each.id != row.id]
    output = result.output.split()
    new = (
        (output and all(output != each.output.split() for each in earlier))
        or any(all(file not in each.files for each in earlier) for file in result.files)
        or any(sum(fact.text == stated.text for fact in state.facts) == 1 for stated in result.facts)
        or any(_changed(state, key) for key in result.fields)
    )
    text = excerpt(result.output.strip(), 400) if new else "It brought no new output, fact or field."
    return _note(state, LedgerKind.PROGRESS if new else LedgerKind.STALL, text, role=row.role, step=row.id)


def _changed(state: RunState, key: str) -> bool:
    field = state.fields[key]
    return not field.earlier or field.earlier[-1].value != field.value


TOPOLOGY = Leader()
