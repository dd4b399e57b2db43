"""How a run ends."""

from squad_core.model import entries as e
from squad_core.model.endings import Ending, RunStatus
from squad_core.model.projects import PATCH
from squad_core.model.reports import stand_ins, steps_with
from squad_core.model.rows import StepStatus
from squad_core.model.state import DELIVERABLE, RunState
from squad_core.topologies import TOPOLOGIES
from squad_core.topologies.graph import Moves

RETRY = "Mend the cause, then retry the run (no finished step runs again) or start a new one."


def conclude(state: RunState) -> Moves:
    """With no step left and no gate open, the topology says what the run came to."""
    if state.open_gates:
        return
    ending = TOPOLOGIES[state.options.topology].conclude(state)
    shortfalls = [*state.shortfalls.values(), *_cut_short(state), *_undone(state)]
    if shortfalls and ending.parts:
        others = [ending.reason] if ending.status is RunStatus.DEGRADED else []
        ending = ending.but(status=RunStatus.DEGRADED, reason=" ".join([*shortfalls, *others]))
    yield e.RunConcluded(ending=with_its_project(state, ending)) if ending.parts else end(state, ending)


def with_its_project(state: RunState, ending: Ending) -> Ending:
    """The changes that ship, and that the checks see, are those of the draft that ships."""
    for part in ending.parts if state.created.project else ():
        row = state.steps[part.step] if part.step else None
        if row and part.attempt != row.accepted and (delivery := row.delivery(part.attempt)):
            return ending.but(snapshot=delivery.snapshot)
    return ending


def _cut_short(state: RunState) -> list[str]:
    """Steps whose thinking ran out, unless a check shows that their work is good all the same."""
    if state.checks_on(DELIVERABLE) or not state.usage_by_role:
        return []
    rows = (row for row in state.steps.shown() if row.result and row.result.cut_short and not row.spec.checks)
    return [f"Step {row.id} ran out of model calls before it finished. Raise max_steps." for row in rows]


def _undone(state: RunState) -> list[str]:
    return [result.undone for row in state.steps.all() if (result := row.result) and result.undone]


def stop_if_critical(state: RunState, cause: e.StepFailed) -> Moves:
    row = state.steps[cause.step]
    if row.spec.critical:
        what = row.spec.label if row.backstage else f"Step {row.id} ({row.role})"
        yield fail(state, f"{what} failed: {cause.reason.rstrip('.')}. {RETRY}")


def fail(state: RunState, reason: str) -> e.RunEnded:
    return end(state, Ending(status=RunStatus.FAILED, reason=reason))


def cancel(state: RunState, reason: str) -> e.RunEnded:
    return end(
        state, Ending(status=RunStatus.CANCELLED, reason=f"{reason} Retry the run to go on from there.")
    )


def end(state: RunState, ending: Ending) -> e.RunEnded:
    """Adds what an operator should know about any result."""
    notes = [ending.reason]
    if ending.parts:
        skipped = steps_with(state, StepStatus.SKIPPED) if not state.chat else ()
        if skipped:
            notes.append(f"Skipped: {', '.join(skipped[:10])}{', …' if len(skipped) > 10 else ''}.")
        if "stub" in stand_ins(state):
            notes.append("The stub backend wrote placeholders, not real work.")
        notes.append("The deliverable is output.md.")
        if state.changed_project:
            notes.append(
                f"Its changes to the project are in {PATCH}, and reach your tree only when you apply them."
            )
    if (
        state.usage_by_role
        and state.options.caps_cost
        and (state.usage.cost is None or state.unpriced_tokens)
    ):
        notes.append("max_cost could not count the calls whose cost is unknown.")
    if state.undelivered:
        notes.append(f"Steering or mail that reached no step: {len(state.undelivered)}.")
    return e.RunEnded(ending=ending.but(reason=" ".join(notes)))
