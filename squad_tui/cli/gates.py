"""A gate as text, with all that it is about, and a typed line as a decision."""

import re
import shlex
import time
from collections.abc import Sequence
from typing import assert_never

from squad_core.api.operator_input import read_plan
from squad_core.model import gates as g
from squad_core.model.errors import InvalidInput
from squad_core.model.gates import Decision, Gate
from squad_core.model.outcomes import CommandRequest, QuestionRequest
from squad_core.model.roles import Role
from squad_core.model.steps import Step
from squad_tui.cli.printer import Printer, Style, Styled, faint, strong
from squad_tui.words import gate_name

EDIT = "edit"
_WITH_TEXT = ("reject", "repair", EDIT, "abort", "fail", "stop")
"""The choices that text may follow. Any other lets something go ahead, so it counts only alone on its line."""
_SHOWN_APART = {"id", "role", "task", "title", "needs", "requires_approval", "high_risk"}


def print_gate(out: Printer, gate: Gate) -> None:
    out.line()
    where = f" at step {gate.step}" if gate.step else ""
    out.line(Styled(f"Gate {gate.id}: {gate_name(gate.kind)}{where}", Style.NOTICE))
    out.block(gate.question, 2, Style.STRONG)
    out.line()
    _print_context(out, gate.context)
    out.line()
    out.line(Styled("Choices", Style.NOTICE))
    options = {choice: gate.meaning(choice) for choice in gate.choices}
    if gate.takes_answer:
        options["(text)"] = "anything else is your answer"
    if gate.kind is g.GateKind.SPEC_REVIEW:
        options[EDIT] += ': edit @FILE, or edit {"steps": […]}'
    width = max(map(len, options)) + 2
    for choice, meaning in options.items():
        out.line("  ", strong(choice.ljust(width)), meaning)


def read_decision(gate: Gate, line: str) -> Decision:
    """Where free text is an answer, only a bare choice picks it: "skip the appendix" skips nothing."""
    line = line.strip()
    if choice := _choice(gate, line):
        return Decision(choice=choice)
    if line and gate.takes_answer:
        return Decision(answer=line)
    first, *note = re.split(r"\s*[:：]\s*|\s+", line, maxsplit=1)
    if choice := _choice(gate, first):
        own_options = gate.context.options if isinstance(gate.context, QuestionRequest) else ()
        if choice not in _WITH_TEXT or choice in own_options:
            raise InvalidInput(
                f"That decides nothing: {choice} counts only alone on its line."
                f" Type one of: {', '.join(gate.choices)}."
            )
        return Decision(choice=choice, answer=answer_for(choice, "".join(note)))
    more = ", or your answer" if gate.takes_answer else ""
    raise InvalidInput(f"That decides nothing. Type one of: {', '.join(gate.choices)}{more}.")


def answer_for(choice: str, text: str) -> str:
    """An edited plan may be given as @FILE. Any other answer is the text itself."""
    if choice.strip().casefold() != EDIT or not text.startswith("@"):
        return text
    return read_plan(text[1:])


def _choice(gate: Gate, typed: str) -> str:
    """A step's own options may have capitals, and may differ in nothing else."""
    alike = [each for each in gate.choices if each.casefold() == typed.casefold()]
    return typed if typed in alike else alike[0] if len(alike) == 1 else ""


def _print_context(out: Printer, context: g.GateContext) -> None:
    match context:
        case g.GoalContext():
            out.field("Goal", context.goal)
            _print_roles(out, "Roles on offer", context.minimal)
        case g.PlanContext():
            _print_steps(out, "Plan", context.steps)
            _print_roles(out, "New roles", context.derived)
            for risk in context.risks:
                out.field("Risk", risk)
        case g.ReviewContext():
            _print_review(out, context)
        case QuestionRequest():
            out.field("Detail", context.detail)
            if context.expires:
                out.field("Expires", time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(context.expires)))
        case g.StepContext():
            _print_steps(out, f"Attempt {context.attempt} at", [context.step])
        case g.GapContext():
            _print_waiting(out, context)
            out.field("Fallback", context.fallback or "none given")
        case g.AdjustmentContext():
            out.field("Reason", context.reason)
            marks = {step.id: "added" for step in context.add} | dict.fromkeys(context.skip, "skipped")
            _print_steps(out, "The plan, if changed", context.after, marks)
        case CommandRequest():
            out.field("Command", context.command)
            out.field("Role", context.role)
            out.field("Folder", context.folder)
            out.field("Sandbox", "yes" if context.sandboxed else "none; it has all your rights")
        case g.ChecksContext():
            out.field("Checked", f"step {context.subject}" if context.subject else "the run's deliverable")
            out.field("Output", context.deliverable)
            for number, repair in enumerate(context.repairs, 1):
                out.field(f"Repair {number}", repair)
            for check in context.failed:
                out.field("Failed", f"{check.name}\n{check.output}".strip())
        case g.LeaderContext():
            _print_waiting(out, context)
            for entry in context.ledger:
                said = "\n".join(filter(None, [entry.text, entry.reason]))
                out.field(f"Turn {entry.turn}, {entry.kind} {entry.role}".strip(), said)
        case g.BudgetContext():
            out.field("Reached", context.condition)
        case _:
            assert_never(context)


def _print_review(out: Printer, context: g.ReviewContext) -> None:
    out.field("Goal", context.goal)
    _print_steps(out, "Plan", context.steps)
    _print_roles(out, "New roles", context.derived)
    out.field("Roles to choose from", ", ".join(context.roles))
    checks = [check.name for check in context.checks]
    for name, texts in ("Check", checks), ("Risk", context.risks), ("Assumes", context.assumptions):
        for text in texts:
            out.field(name, text)


def _print_waiting(out: Printer, context: g.Waiting) -> None:
    out.field("Asked by", context.role)
    out.field("Clears when this run ends", context.wait_run_id)
    out.field("Clears when this field is set", context.wait_field)


def _print_steps(
    out: Printer, title: str, steps: Sequence[Step], marks: dict[str, str] | None = None
) -> None:
    out.line(faint(f"  {title}:"))
    for step in steps:
        after = f", after {', '.join(step.needs)}" if step.needs else ""
        flags = [
            (marks or {}).get(step.id, ""),
            "high risk" if step.high_risk else "",
            "asks before it starts" if step.requires_approval else "",
        ]
        flagged = Styled("".join(f" [{flag}]" for flag in flags if flag), Style.NOTICE)
        out.line("    ", strong(step.id), faint(f" ({step.role or 'any role'}{after})"), flagged)
        if text := "\n".join(filter(None, [step.title, step.task])):
            out.block(text, 6)
        if (rest := step.model_dump_json(exclude_defaults=True, exclude=_SHOWN_APART)) != "{}":
            out.field("With", rest, 6)


def _print_roles(out: Printer, title: str, roles: Sequence[Role]) -> None:
    if roles:
        out.line(faint(f"  {title}:"))
    for role in roles:
        traits = [
            role.base_role and f"from {role.base_role}",
            role.backend,
            role.model,
            f"files: {role.tool_profile}",
            f"shell: {role.bash_permission}",
        ]
        out.line("    ", strong(role.key), faint(f" ({', '.join(filter(None, traits))})"))
        if text := "\n".join(filter(None, [role.description, role.instructions])):
            out.block(text, 6)
        out.field("Command", shlex.join(role.command), 6)
