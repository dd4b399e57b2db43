"""The `a2a` backend: a remote agent does the step, as one task that outlives this process."""

from squad_core import extras
from squad_core.backends.contract import Assignment
from squad_core.model.outcomes import Outcome


async def run(assignment: Assignment) -> Outcome:
    extras.require("a2a")
    from squad_core.backends.remote.task import RemoteTask

    return await RemoteTask(assignment).run()
