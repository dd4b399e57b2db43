"""The `external` backend: the step is a card that waits for an outside worker."""

from squad_core.backends.contract import Assignment
from squad_core.model.outcomes import Done, Outcome, Suspended, WorkerRequest


async def run(assignment: Assignment) -> Outcome:
    if assignment.reply is None:
        return Suspended(request=WorkerRequest(about="worker"))
    return Done(output=assignment.reply.answer)
