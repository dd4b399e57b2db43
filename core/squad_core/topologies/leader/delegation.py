"""A leader's decision, read from delegation.json or from its output."""

from collections.abc import Collection

from pydantic import ConfigDict, field_validator

from squad_core.model.contract import Contract, LooseEnum, parse
from squad_core.model.errors import InvalidInput
from squad_core.model.json_text import json_in, match_name
from squad_core.model.outcomes import Delivery

FORMAT = """Reply with exactly one JSON object, or write it to `delegation.json`. It is one of:

- `{"action": "delegate", "role": "a member's key", "task": "all that they need to know"}`
- `{"action": "replan", "plan": "the new plan", "reason": "why"}`
- `{"action": "escalate", "question": "for the operator"}`; add `"wait_run_id"` or `"wait_field"` if that would answer it
- `{"action": "close", "summary": "what was delivered"}`
- `{"action": "failed", "reason": "why the goal cannot be met"}`"""


class Action(LooseEnum):
    DELEGATE = "delegate"
    REPLAN = "replan"
    ESCALATE = "escalate"
    CLOSE = "close"
    FAILED = "failed"


_NEEDS = {
    Action.DELEGATE: ("role", "task"),
    Action.REPLAN: ("plan",),
    Action.ESCALATE: ("question",),
    Action.CLOSE: ("summary",),
    Action.FAILED: ("reason",),
}


class Delegation(Contract):
    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    action: Action
    role: str = ""
    task: str = ""
    plan: str = ""
    reason: str = ""
    question: str = ""
    summary: str = ""
    wait_run_id: str = ""
    wait_field: str = ""

    @field_validator("*", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """Models give null for what does not apply, and a plan as a list."""
        return (
            "\n".join(f"- {item}" for item in value)
            if isinstance(value, list)
            else ""
            if value is None
            else value
        )


def read_delegation(delivery: Delivery, leader: str, members: Collection[str]) -> Delegation:
    decision = parse(Delegation, json_in(delivery.decision or delivery.as_answer(), dict), "The decision")
    if missing := [name for name in _NEEDS[decision.action] if not dict(decision)[name]]:
        raise InvalidInput(f'The action "{decision.action}" needs "{missing[0]}".')
    if decision.action is not Action.DELEGATE:
        return decision
    role = match_name(decision.role, [leader, *members])
    if role is None or role == leader:
        problem = "The leader cannot delegate to itself" if role else f"There is no member {decision.role!r}"
        raise InvalidInput(f"{problem}. The members are: {', '.join(members)}.")
    return decision.but(role=role)
