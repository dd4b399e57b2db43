"""What each kind of gate shows: all that is needed to decide it."""

import shlex
from collections.abc import Iterator, Sequence
from typing import assert_never

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from squad_core.model import gates as g
from squad_core.model.outcomes import CommandRequest, QuestionRequest
from squad_core.model.roles import Role, Shell
from squad_core.model.state import RunState
from squad_core.model.steps import Check, Step
from squad_tui.console.dialogs.gates.command import CommandView
from squad_tui.console.dialogs.parts import Comparison, Entry, Question, Section
from squad_tui.console.dialogs.rights import rights_of
from squad_tui.console.themes import speaker
from squad_tui.console.widgets.plan_graph import PlanGraph
from squad_tui.console.widgets.text import safe
from squad_tui.figures import spending
from squad_tui.words import Words

Body = Iterator[Widget]


def body_of(say: Words, gate: g.Gate, state: RunState) -> Body:
    context = gate.context
    # A permission's question repeats its command, which has a better place.
    if not isinstance(context, CommandRequest):
        yield Question(gate.question)
    match context:
        case g.GoalContext():
            yield Section(say("Goal"), context.goal)
            if context.minimal:
                yield Section(say("The minimal roster"), *_roles(say, context.minimal, rights=False))
        case g.PlanContext():
            yield from _plan(say, context)
            yield from _tasks(
                say, "What the high-risk steps do", [step for step in context.steps if step.high_risk]
            )
            yield from _planned_checks(say, context.steps)
        case g.ReviewContext():
            yield from _review(say, context)
        case g.StepContext():
            yield from _step(say, context, state)
        case g.GapContext():
            yield Section(
                say("Skipping would assume"), context.fallback or say("Nothing. It goes on unanswered.")
            )
            yield from _asker(say, gate, context, state)
        case g.AdjustmentContext():
            yield from _adjustment(say, gate, context)
        case CommandRequest():
            yield from _permission(say, gate, context, state)
        case g.ChecksContext():
            yield from _checks(say, context)
        case g.LeaderContext():
            yield from _ledger(say, context)
            yield from _asker(say, gate, context, state)
        case g.BudgetContext():
            yield _budget(say, context, state)
        case QuestionRequest():
            if context.detail:
                yield Section(
                    f"{say('In full')} · {say.counted(len(context.detail.splitlines()), 'line')}",
                    CommandView(context.detail),
                )
            yield from _step_named(say, gate, state)
        case _:
            assert_never(context)


def _plan(say: Words, context: g.PlanContext | g.ReviewContext) -> Body:
    if context.risks:
        risks = [Entry("▲", risk, 2, "$warning") for risk in context.risks]
        yield Section(say("Why it is risky"), *risks, tone="warning")
    yield Section(f"{say('Plan')} · {say.counted(len(context.steps), 'step')}", PlanGraph(context.steps, say))
    if context.derived:
        yield Section(say("New roles"), *_roles(say, context.derived))


def _review(say: Words, context: g.ReviewContext) -> Body:
    yield Section(say("Goal"), context.goal)
    yield from _plan(say, context)
    yield from _tasks(say, "What the steps do", context.steps)
    yield from _planned_checks(say, context.steps, context.checks)
    if context.assumptions:
        yield Section(say("Assumptions"), *(Entry("·", each, 2) for each in context.assumptions))


def _planned_checks(say: Words, steps: Sequence[Step], final: Sequence[Check] = ()) -> Body:
    """Approving a plan lets its checks' commands run, so they are shown whole."""
    checks = [
        CommandView(shlex.join(check.command)) if check.command else Entry("·", check.name, 2)
        for check in (*(check for step in steps for check in step.checks), *final)
    ]
    if checks:
        yield Section(say("Checks"), *checks)


def _step(say: Words, context: g.StepContext, state: RunState) -> Body:
    step = context.step
    yield Section(
        say("Task"), step.task or step.label, tone="warning" if step.high_risk or context.cut_off else ""
    )
    role = state.roles.get(step.role)
    yield Entry(
        say("Role"), safe(step.role) + safe(f"  {rights_of(role, say)}" if role else "", "$text-muted")
    )
    if step.high_risk:
        yield Entry(say("Risk"), safe(say("▲ This step is marked high-risk."), "$warning"))
    if step.writes:
        yield Entry(say("Writes"), ", ".join(step.writes))
    if context.attempt > 1:
        yield Entry(say("Attempt"), str(context.attempt))


def _adjustment(say: Words, gate: g.Gate, context: g.AdjustmentContext) -> Body:
    after = PlanGraph(context.after, say, added=tuple(step.id for step in context.add), skipped=context.skip)
    skipped = [step.label for step in context.before if step.id in context.skip]
    # Where the two plans are stacked, the change itself is out of view at first.
    for label, names in (("Adds", [step.label for step in context.add]), ("Skips", skipped)):
        if names:
            yield Entry(say(label), ", ".join(names), 7)
    yield Comparison(Section(say("Before"), PlanGraph(context.before, say)), Section(say("After"), after))
    if context.reason.strip() not in gate.question:
        yield Section(say("Reason"), context.reason)
    yield from _tasks(say, "What the added steps do", context.add)
    yield from _planned_checks(say, context.add)


def _permission(say: Words, gate: g.Gate, context: CommandRequest, state: RunState) -> Body:
    wants = (
        "{} wants to start a step that runs this" if context.whole_step else "{} wants to run this command"
    )
    yield Question(say(wants, context.role))
    if context.cut_off:
        warning = "It was approved before and was cut off, so it may have partly run."
        yield Entry("▲", safe(say(warning), "$warning"), 2, "$warning")
    lines = context.command.count("\n") + 1
    # A long command pushes the entries out of view, so its title carries what matters most.
    title = [
        say("Command"),
        say.counted(lines, "line") if lines > 1 else "",
        "" if context.sandboxed else say("not sandboxed"),
    ]
    yield Section(" · ".join(filter(None, title)), CommandView(context.command))
    unconfined = safe(say("▲ No. It runs with all your rights."), "$warning")
    yield Entry(say("Sandbox"), safe(say("✔ Yes"), "$success") if context.sandboxed else unconfined)
    yield Entry(say("Folder"), context.folder)
    yield from _step_named(say, gate, state)


def _checks(say: Words, context: g.ChecksContext) -> Body:
    failed = [
        Entry(
            "✖",
            Content("\n").join(filter(None, [safe(each.name, "bold"), safe(each.output.strip())])),
            2,
            "$error",
        )
        for each in context.failed
    ]
    yield Section(say.counted(len(failed), "failed check"), *failed, tone="error")
    yield Section(say("Deliverable"), context.deliverable.strip() or say("It is empty."))
    repairs = [Entry(f"{number}", text, 3) for number, text in enumerate(context.repairs, 1)]
    yield (
        Section(say("{} tried", say.counted(len(repairs), "repair")), *repairs)
        if repairs
        else Entry(say("Repairs"), say("None tried"))
    )


def _ledger(say: Words, context: g.LeaderContext) -> Body:
    turns = [
        Entry(
            f"{each.turn:>2} {say(each.kind)}",
            safe(f"{each.role}  " if each.role else "", speaker(each.role))
            + safe(each.text)
            + safe(f"  {each.reason}" if each.reason else "", "$text-muted"),
            14,
        )
        for each in reversed(context.ledger)
    ]
    if turns:
        yield Section(say("Ledger, newest first"), *turns)


def _budget(say: Words, context: g.BudgetContext, state: RunState) -> Widget:
    steps = list(state.steps.shown())
    return Section(
        say("Budget"),
        Entry(say("Limit"), context.condition, 10),
        Entry(say("Spent"), spending(state.usage), 10),
        Entry(
            say("Done"),
            say("{} of {}", sum(row.phase.over for row in steps), say.counted(len(steps), "step")),
            10,
        ),
        Entry(
            say("Extended"), say.counted(state.extensions, "time") if state.extensions else say("Not yet"), 10
        ),
    )


def _asker(say: Words, gate: g.Gate, context: g.Waiting, state: RunState) -> Body:
    waits = [
        say("run {} ends", context.wait_run_id) if context.wait_run_id else "",
        say("the field {} is set", context.wait_field) if context.wait_field else "",
    ]
    entries = [Entry(say("Asked by"), context.role, 10), *_step_named(say, gate, state, 10)]
    if any(waits):
        entries.append(
            Entry(
                say("Waits"), say("It goes on by itself when {}.", say(" or ").join(filter(None, waits))), 10
            )
        )
    yield from entries


def _step_named(say: Words, gate: g.Gate, state: RunState, width: int = 9) -> Body:
    if gate.step and gate.step in state.steps:
        yield Entry(say("Step"), state.steps[gate.step].spec.label, width)


def _tasks(say: Words, title: str, steps: Sequence[Step]) -> Body:
    """The graph has room for a step's name only."""
    told = [
        safe(step.label, "bold") + safe(f"\n{step.task}")
        for step in steps
        if step.task and step.task != step.label
    ]
    if told:
        yield Section(say(title), Static(Content("\n").join(told)))


def _roles(say: Words, roles: Sequence[Role], rights: bool = True) -> Body:
    width = min(22, max(safe(role.key, one_line=True).cell_length for role in roles) + 2)
    for role in roles:
        text = safe(role.description or role.name)
        if rights:
            origin = say("from {}", role.base_role) + " · " if role.base_role else ""
            style = "$warning" if role.bash_permission is Shell.ALLOW else "$text-muted"
            text = Content("\n").join(filter(None, [text, safe(origin + rights_of(role, say), style)]))
        yield Entry(role.key, text, width, speaker(role.key))
