"""Planners, which turn a goal into a plan. Each is imported only when a run uses it."""

from collections.abc import Awaitable, Callable

from squad_core.model.plans import PlanRequest, Proposal

BUILT_IN: dict[str, str] = {"rule": "squad_core.planning.rule:plan", "llm": "squad_core.planning.llm:plan"}


Planner = Callable[[PlanRequest], Awaitable[Proposal]]
