"""How a run ends."""

from squad_core.model import entries as e
from squad_core.model.endings import Ending, RunStatus
from squad_core.model.reports import stand_ins, steps_with
from squad_core.model.rows import StepStatus
from squad_core.model.state import RunState
from squad_core.topologies import TOPOLOGIES
from squad_core.topologies.graph import Moves

RETRY = "Once the cause is mended, retry the run; finished steps do not run again."


def conclude(state: RunState) -> Moves:
    """With no step left and no gate open, the topology says what the run came to."""
    if state.open_gates:
        return
    ending = TOPOLOGIES[state.options.topology].conclude(state)
    if state.shortfalls and ending.parts:
        others = [ending.reason] if ending.status is RunStatus.DEGRADED else []
        ending = ending.but(status=RunStatus.DEGRADED, reason=" ".join([*state.shortfalls, *others]))
    yield e.RunConcluded(ending=ending) if ending.parts else end(state, ending)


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
    if state.undelivered:
        notes.append(f"Steering or mail that reached no step: {len(state.undelivered)}.")
    return e.RunEnded(ending=ending.but(reason=" ".join(notes)))
