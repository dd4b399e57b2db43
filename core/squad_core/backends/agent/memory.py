"""What stands in for a conversation that has filled the model's context, or was cut short."""

import asyncio
from contextlib import suppress
from pathlib import Path

from squad_core import projects
from squad_core.backends.agent.conversation import Conversation
from squad_core.backends.contract import Assignment
from squad_core.backends.tools import todo
from squad_core.backends.tools.scope import Scope
from squad_core.model.errors import SquadError
from squad_core.model.outcomes import Done
from squad_core.model.text import excerpt, first_line

ASSUMED_CONTEXT = 64_000
ASK_FOR_SUMMARY = (
    "Your context is nearly full, and this conversation will be replaced by what you write now. Call no tool."
    " In at most {words} words, write what you need to go on: what is done, what you found (with exact names,"
    " paths and values), what failed, and the next steps. Your task, the operator's words and the list of"
    " changed files are kept for you."
)
NOT_NOW = "Not run. Your context is nearly full: write the summary now, and call no tool."
_MOST_FILES = 300


async def summary(
    conversation: Conversation,
    assignment: Assignment,
    notes: str = "",
    calls: int = 20,
    up_to_date: bool = True,
) -> str:
    """The model's own `notes`, where there was room to ask for them, with what the records have exactly."""
    recent = conversation.history[-calls:]
    checklists = (
        call.arguments for call, _ in reversed(conversation.history) if call.name == todo.TOOL.schema.name
    )
    checklist = excerpt(next(checklists, ""), 100 * calls)
    lines = [
        "You began this task in an earlier conversation, now archived. Go on; do not redo finished work.",
        f"Your notes{'' if up_to_date else ', which lack your latest work'}: {notes}" if notes else "",
        f"Your latest checklist: {checklist}" if checklist else "",
        f"Files changed so far: {_listed(await asyncio.to_thread(_changed_files, assignment))}",
        f"Your last {len(recent)} of {len(conversation.history)} tool calls:",
        *(f"- {call.name} {first_line(call.arguments, 120)} -> {first_line(text)}" for call, text in recent),
        f"Your latest words: {excerpt(conversation.said, 50 * calls)}"
        if conversation.said and not (notes and up_to_date)
        else "",
    ]
    return "\n".join(filter(None, lines))


async def cut_short(conversation: Conversation, assignment: Assignment) -> Done:
    """Changed files are work to deliver. With no words beside them, the deliverable would be refused as empty."""
    names = await asyncio.to_thread(_changed_files, assignment, own_only=True)
    note = assignment.language.say("Stopped before it finished. Files changed: {names}", names=_listed(names))
    output = note if names and not Scope(assignment).has_output() else None
    return Done(output=output, cut_short=await summary(conversation, assignment))


def _changed_files(assignment: Assignment, own_only: bool = False) -> list[str]:
    """Git is asked, since a command may have changed any file of the project. Earlier steps' count, unless `own_only`."""
    names = Scope(assignment).written()
    if project := assignment.project:
        with suppress(SquadError):
            tree = projects.Tree(assignment.run_path, Path(assignment.tree_place))
            since = (own_only and tree.holds) or project.base
            changes = projects.changed_paths(assignment.run_path, since, tree.snapshot())
            names += [each.path for each in changes]
    return names


def _listed(names: list[str]) -> str:
    more = f", and {len(names) - _MOST_FILES} more" if len(names) > _MOST_FILES else ""
    return ", ".join(names[:_MOST_FILES]) + more or "none"
