"""Steps on other machines: which roles go to a worker, and the backend that takes them there."""

import asyncio
from importlib import import_module

from squad_core import extras
from squad_core.backends.contract import Assignment
from squad_core.model.outcomes import Outcome
from squad_core.model.roles import Role
from squad_core.model.settings import Settings

LOCAL = "local"
"""As a role's `task_queue`, it keeps the role with the coordinator."""


def task_queue(role: Role, settings: Settings) -> str:
    """Where the role's steps go; empty if they stay."""
    if not settings.temporal or role.task_queue == LOCAL or role.traits.travels is False:
        return ""
    return role.task_queue or (settings.temporal.task_queue if role.traits.travels else "")


async def run(assignment: Assignment) -> Outcome:
    await _load()
    from squad_core.backends.temporal.dispatch import dispatch

    return await dispatch(assignment, task_queue(assignment.role, assignment.settings))


async def withdraw(assignment: Assignment) -> None:
    await _load()
    from squad_core.backends.temporal import dispatch

    await dispatch.withdraw(assignment, task_queue(assignment.role, assignment.settings))


async def _load() -> None:
    extras.require("temporal")
    # The SDK is slow to import, which would hold up every other step.
    await asyncio.to_thread(import_module, "temporalio.client")
