"""What each kind of gate shows: all that is needed to decide it."""

import shlex
from collections.abc import Iterator, Sequence
from typing import assert_never

from textual.containers import HorizontalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from squad_core.model import gates as g
from squad_core.model.outcomes import CommandRequest, QuestionRequest
from squad_core.model.roles import Role, Shell, ToolProfile
from squad_core.model.state import RunState
from squad_core.model.steps import Check, Step
from squad_tui.dialogs.command import CommandView
from squad_tui.dialogs.parts import Entry, Question, Section
from squad_tui.figures import counted, spending
from squad_tui.safe import safe
from squad_tui.themes import speaker
from squad_tui.widgets.plan_graph import PlanGraph

Body = Iterator[Widget]
_SHELL = {Shell.DENY: "no shell", Shell.ASK: "shell if you allow it", Shell.ALLOW: "shell without asking"}


class Comparison(HorizontalGroup):
    DEFAULT_CSS = """
    Comparison {
        & > Section { width: 4fr; }
        & > Section:last-child { width: 6fr; }
    }
    """


def body_of(gate: g.Gate, state: RunState) -> Body:
    context = gate.context
    # A permission's question repeats its command, which has a better place.
    if not isinstance(context, CommandRequest):
        yield Question(gate.question)
    match context:
        case g.GoalContext():
            yield Section("Goal", context.goal)
            if context.minimal:
                yield Section("The minimal roster", *_roles(context.minimal, rights=False))
        case g.PlanContext():
            yield from _plan(context)
            yield from _tasks(
                "What the high-risk steps do", [step for step in context.steps if step.high_risk]
            )
            yield from _planned_checks(context.steps)
        case g.ReviewContext():
            yield from _review(context)
        case g.StepContext():
            yield from _step(context, state)
        case g.GapContext():
            yield Section("Skipping would assume", context.fallback or "Nothing. It goes on unanswered.")
            yield from _asker(gate, context, state)
        case g.AdjustmentContext():
            yield from _adjustment(gate, context)
        case CommandRequest():
            yield from _permission(gate, context, state)
        case g.ChecksContext():
            yield from _checks(context)
        case g.LeaderContext():
            yield from _ledger(context)
            yield from _asker(gate, context, state)
        case g.BudgetContext():
            yield _budget(context, state)
        case QuestionRequest():
            if context.detail:
                yield Section(
                    f"In full · {counted(len(context.detail.splitlines()), 'line')}",
                    CommandView(context.detail),
                )
            yield from _step_named(gate, state)
        case _:
            assert_never(context)


def _plan(context: g.PlanContext | g.ReviewContext) -> Body:
    if context.risks:
        risks = [Entry("▲", risk, 2, "$warning") for risk in context.risks]
        yield Section("Why it is risky", *risks, tone="warning")
    yield Section(f"Plan · {counted(len(context.steps), 'step')}", PlanGraph(context.steps))
    if context.derived:
        yield Section("New roles", *_roles(context.derived))


def _review(context: g.ReviewContext) -> Body:
    yield Section("Goal", context.goal)
    yield from _plan(context)
    yield from _tasks("What the steps do", context.steps)
    yield from _planned_checks(context.steps, context.checks)
    if context.assumptions:
        yield Section("Assumptions", *(Entry("·", each, 2) for each in context.assumptions))


def _planned_checks(steps: Sequence[Step], final: Sequence[Check] = ()) -> Body:
    """Approving a plan lets its checks' commands run, so they are shown whole."""
    checks = [
        CommandView(shlex.join(check.command)) if check.command else Entry("·", check.name, 2)
        for check in (*(check for step in steps for check in step.checks), *final)
    ]
    if checks:
        yield Section("Checks", *checks)


def _step(context: g.StepContext, state: RunState) -> Body:
    step = context.step
    yield Section(
        "Task", step.task or step.label, tone="warning" if step.high_risk or context.cut_off else ""
    )
    role = state.roles.get(step.role)
    yield Entry("Role", safe(step.role) + safe(f"  {rights_of(role)}" if role else "", "$text-muted"))
    if step.high_risk:
        yield Entry("Risk", safe("▲ This step is marked high-risk.", "$warning"))
    if step.writes:
        yield Entry("Writes", ", ".join(step.writes))
    if context.attempt > 1:
        yield Entry("Attempt", str(context.attempt))


def _adjustment(gate: g.Gate, context: g.AdjustmentContext) -> Body:
    after = PlanGraph(context.after, added=tuple(step.id for step in context.add), skipped=context.skip)
    skipped = [step.label for step in context.before if step.id in context.skip]
    # Where the two plans are stacked, the change itself is out of view at first.
    for label, names in (("Adds", [step.label for step in context.add]), ("Skips", skipped)):
        if names:
            yield Entry(label, ", ".join(names), 7)
    yield Comparison(Section("Before", PlanGraph(context.before)), Section("After", after))
    if context.reason.strip() not in gate.question:
        yield Section("Reason", context.reason)
    yield from _tasks("What the added steps do", context.add)
    yield from _planned_checks(context.add)


def _permission(gate: g.Gate, context: CommandRequest, state: RunState) -> Body:
    wants = "start a step that runs this" if context.whole_step else "run this command"
    yield Question(f"{context.role} wants to {wants}")
    if context.cut_off:
        warning = "It was approved before and was cut off, so it may have partly run."
        yield Entry("▲", safe(warning, "$warning"), 2, "$warning")
    lines = context.command.count("\n") + 1
    # A long command pushes the entries out of view, so its title carries what matters most.
    title = ["Command", f"{lines:,} lines" if lines > 1 else "", "" if context.sandboxed else "not sandboxed"]
    yield Section(" · ".join(filter(None, title)), CommandView(context.command))
    unconfined = safe("▲ No. It runs with all your rights.", "$warning")
    yield Entry("Sandbox", safe("✔ Yes", "$success") if context.sandboxed else unconfined)
    yield Entry("Folder", context.folder)
    yield from _step_named(gate, state)


def _checks(context: g.ChecksContext) -> Body:
    failed = [
        Entry(
            "✖",
            Content("\n").join(filter(None, [safe(each.name, "bold"), safe(each.output.strip())])),
            2,
            "$error",
        )
        for each in context.failed
    ]
    yield Section(counted(len(failed), "failed check"), *failed, tone="error")
    yield Section("Deliverable", context.deliverable.strip() or "It is empty.")
    repairs = [Entry(f"{number}", text, 3) for number, text in enumerate(context.repairs, 1)]
    yield (
        Section(f"{counted(len(repairs), 'repair')} tried", *repairs)
        if repairs
        else Entry("Repairs", "None tried")
    )


def _ledger(context: g.LeaderContext) -> Body:
    turns = [
        Entry(
            f"{each.turn:>2} {each.kind}",
            safe(f"{each.role}  " if each.role else "", speaker(each.role))
            + safe(each.text)
            + safe(f"  {each.reason}" if each.reason else "", "$text-muted"),
            14,
        )
        for each in reversed(context.ledger)
    ]
    if turns:
        yield Section("Ledger, newest first", *turns)


def _budget(context: g.BudgetContext, state: RunState) -> Widget:
    steps = list(state.steps.shown())
    return Section(
        "Budget",
        Entry("Limit", context.condition, 10),
        Entry("Spent", spending(state.usage), 10),
        Entry("Done", f"{sum(row.phase.over for row in steps)} of {counted(len(steps), 'step')}", 10),
        Entry("Extended", counted(state.extensions, "time") if state.extensions else "Not yet", 10),
    )


def _asker(gate: g.Gate, context: g.Waiting, state: RunState) -> Body:
    waits = [
        f"run {context.wait_run_id} ends" if context.wait_run_id else "",
        f"the field {context.wait_field} is set" if context.wait_field else "",
    ]
    entries = [Entry("Asked by", context.role, 10), *_step_named(gate, state, 10)]
    if any(waits):
        entries.append(Entry("Waits", f"It goes on by itself when {' or '.join(filter(None, waits))}.", 10))
    yield from entries


def _step_named(gate: g.Gate, state: RunState, width: int = 9) -> Body:
    if gate.step and gate.step in state.steps:
        yield Entry("Step", state.steps[gate.step].spec.label, width)


def _tasks(title: str, steps: Sequence[Step]) -> Body:
    """The graph has room for a step's name only."""
    told = [
        safe(step.label, "bold") + safe(f"\n{step.task}")
        for step in steps
        if step.task and step.task != step.label
    ]
    if told:
        yield Section(title, Static(Content("\n").join(told)))


def _roles(roles: Sequence[Role], rights: bool = True) -> Body:
    width = min(22, max(safe(role.key, one_line=True).cell_length for role in roles) + 2)
    for role in roles:
        text = safe(role.description or role.name)
        if rights:
            origin = f"from {role.base_role} · " if role.base_role else ""
            style = "$warning" if role.bash_permission is Shell.ALLOW else "$text-muted"
            text = Content("\n").join(filter(None, [text, safe(origin + rights_of(role), style)]))
        yield Entry(role.key, text, width, speaker(role.key))


def rights_of(role: Role) -> str:
    files = "reads files" if role.tool_profile is ToolProfile.READ else "writes files"
    return f"{role.backend} · {files} · {_SHELL[role.bash_permission]}"
