"""Planners, which turn a goal into a plan. `model/plugins.py` lists them."""

from collections.abc import Awaitable, Callable

from squad_core.model.plans import PlanRequest, Proposal

Planner = Callable[[PlanRequest], Awaitable[Proposal]]
