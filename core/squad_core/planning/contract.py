"""What a planner is."""

from collections.abc import Awaitable, Callable

from squad_core.model.plans import PlanRequest, Proposal

Planner = Callable[[PlanRequest], Awaitable[Proposal]]
