"""Which backends leave work going on elsewhere when a pause or a crash cuts their step off."""

from collections.abc import Awaitable, Callable

from squad_core.backends import a2a, temporal
from squad_core.backends.contract import Assignment
from squad_core.model.roles import Role
from squad_core.model.settings import Settings


def withdrawal(role: Role, settings: Settings) -> Callable[[Assignment], Awaitable[None]] | None:
    """What ends that work, for a run that ends before the step starts again."""
    if temporal.task_queue(role, settings):
        return temporal.withdraw
    return a2a.withdraw if role.backend == "a2a" else None
