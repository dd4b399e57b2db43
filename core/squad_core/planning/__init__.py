"""Planners, which turn a goal into a plan. Each is imported only when a run uses it."""

BUILT_IN: dict[str, str] = {"rule": "squad_core.planning.rule:plan", "llm": "squad_core.planning.llm:plan"}
