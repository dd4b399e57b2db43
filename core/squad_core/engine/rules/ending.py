"""How a run ends. Every ending passes through `end`, which alone decides whether it is `completed`."""

from collections.abc import Iterator, Sequence

from squad_core.model import entries as e
from squad_core.model.endings import Ending, RunStatus, Shortfall
from squad_core.model.outcomes import CheckResult
from squad_core.model.projects import PATCH
from squad_core.model.reports import steps_with
from squad_core.model.rows import Phase, StepRow, StepStatus
from squad_core.model.state import RunState
from squad_core.model.steps import Purpose
from squad_core.model.text import first_line
from squad_core.topologies.graph import Moves, topology_of

RETRY = "Mend the cause, then retry the run (no finished step runs again) or start a new one."
_QUOTED = 5
"""How many shortfalls a reason gives in full. Of the rest it gives the steps."""


def conclude(state: RunState) -> Moves:
    """With no step left and no gate open, the topology says what there is to deliver, and the checks follow."""
    if state.open_gates:
        return
    ending = topology_of(state.options).conclude(state)
    yield e.RunConcluded(ending=with_its_project(state, ending)) if ending.parts else end(state, ending)


def with_its_project(state: RunState, ending: Ending) -> Ending:
    """The changes that ship, and that the checks see, are those of the draft that ships."""
    for part in ending.parts if state.created.project else ():
        row = state.steps[part.step] if part.step else None
        if row and part.attempt != row.accepted and (delivery := row.delivery(part.attempt)):
            return ending.but(snapshot=delivery.snapshot)
    return ending


def stop_if_critical(state: RunState, cause: e.StepFailed) -> Moves:
    row = state.steps[cause.step]
    if row.spec.critical:
        named = Shortfall(text=f"{_failure_of(row)}: {cause.reason.rstrip('.')}.", step=row.id)
        yield end(state, Ending(status=RunStatus.FAILED, reason=f"{named.text} {RETRY}", shortfalls=(named,)))


def fail(state: RunState, reason: str) -> e.RunEnded:
    return end(state, Ending(status=RunStatus.FAILED, reason=reason))


def cancel(state: RunState, reason: str) -> e.RunEnded:
    return end(
        state, Ending(status=RunStatus.CANCELLED, reason=f"{reason} Retry the run to go on from there.")
    )


def end(state: RunState, proposed: Ending, checks: Sequence[CheckResult] = ()) -> e.RunEnded:
    """`checks` are the deliverable's. A deliverable with any shortfall is `degraded`."""
    own = proposed.shortfalls
    if proposed.status is RunStatus.DEGRADED and not own:
        own = (Shortfall(text=proposed.reason),)
    found = (
        *state.shortfalls.values(),
        *_of_steps(state),
        *(Shortfall(text=each.shortfall) for each in checks if each.shortfall),
    )
    named = {each.step for each in own if each.step}
    more = [each for each in found if each.step not in named and each.text not in proposed.reason]
    status = RunStatus.DEGRADED if proposed.status is RunStatus.COMPLETED and more else proposed.status
    summary = proposed.reason or ("The work is done." if status is RunStatus.COMPLETED else "")
    said = [*_quoted(more), summary] if proposed.parts else [summary, *_quoted(more)]
    reason = " ".join(filter(None, [*said, *(each.notice for each in checks), *_notes(state, proposed)]))
    return e.RunEnded(ending=proposed.but(status=status, reason=reason, shortfalls=(*own, *more)))


def _of_steps(state: RunState) -> Iterator[Shortfall]:
    """A reflection that fails costs only its advice. A step's own checks can vouch for work that was cut short."""
    topology = topology_of(state.options)
    for row in state.steps.all():
        if row.phase is Phase.FAILED:
            if row.purpose is not Purpose.REFLECT and (row.backstage or topology.counts(state, row)):
                yield Shortfall(
                    text=f"{_failure_of(row)}: {first_line(row.reason, 300).rstrip('.')}.", step=row.id
                )
        elif result := row.result:
            if row.left_nothing(result) and row.id not in state.manual_passes and topology.counts(state, row):
                yield Shortfall(text=f"Step {row.id} delivered nothing.", step=row.id)
            elif result.cut_short and not row.spec.checks:
                text = f"Step {row.id} ran out of model calls before it finished. Raise max_steps."
                yield Shortfall(text=text, step=row.id)
            if result.undone:
                yield Shortfall(text=result.undone, step=row.id)


def _failure_of(row: StepRow) -> str:
    if row.purpose in (Purpose.CHECK, Purpose.CRITIC):
        return "A check could not be made" + (f" by {row.role}" if row.role else "")
    return f"{row.spec.label} failed" if row.backstage else f"Step {row.id} ({row.role}) failed"


def _quoted(shortfalls: Sequence[Shortfall]) -> Iterator[str]:
    of_steps = [each for each in shortfalls if each.step]
    yield from (each.text for each in of_steps[:_QUOTED])
    if rest := of_steps[_QUOTED:]:
        yield f"These steps fell short too: {_some([each.step for each in rest], 100)}."
    yield from (each.text for each in shortfalls if not each.step)


def _notes(state: RunState, ending: Ending) -> Iterator[str]:
    """What an operator should know about any result."""
    if ending.parts:
        if state.passed_by_hand:
            yield "A person passed work whose checks had failed."
        if state.edits:
            edited = (
                each.step if isinstance(each, e.OutputEdited) else "the project" for each in state.edits
            )
            yield f"The operator edited by hand: {_some(list(dict.fromkeys(edited)), 10)}."
        if not state.chat and (skipped := steps_with(state, StepStatus.SKIPPED)):
            yield f"Skipped: {_some(skipped, 10)}."
        for backend in {role.backend for role in state.roles.values() if role.traits.placeholder}:
            yield f"The {backend} backend wrote placeholders, not real work."
        yield "The deliverable is output.md."
        if state.changed_project:
            yield f"Its changes to the project are in {PATCH}, and reach your tree only when you apply them."
        elif any(state.writes(row) for row in state.steps.shown()) and state.created.project:
            yield "It changed nothing in the project."
    if (
        state.usage_by_role
        and state.options.caps_cost
        and (state.usage.cost is None or state.unpriced_tokens)
    ):
        yield "max_cost could not count the calls whose cost is unknown."
    if state.undelivered:
        yield f"Steering or mail that reached no step: {len(state.undelivered)}."


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")
