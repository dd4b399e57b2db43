"""The `a2a` backend: a remote agent does the step, as one task that outlives this process."""

from typing import TYPE_CHECKING

from squad_core import extras
from squad_core.backends.contract import Assignment
from squad_core.model.outcomes import Outcome

if TYPE_CHECKING:
    from squad_core.backends.a2a.task import RemoteTask


async def run(assignment: Assignment) -> Outcome:
    return await _task(assignment).run()


async def withdraw(assignment: Assignment) -> None:
    await _task(assignment).withdraw()


def _task(assignment: Assignment) -> "RemoteTask":
    extras.require("a2a")
    from squad_core.backends.a2a.task import RemoteTask

    return RemoteTask(assignment)
