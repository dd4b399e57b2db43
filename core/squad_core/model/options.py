"""A run's options, and the request that starts it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from squad_core.model.contract import Contract, Word, plain_name
from squad_core.model.roles import Mode
from squad_core.model.text import Language, Words


class Durability(Word):
    STEP = "step"
    BATCH = "batch"
    EXIT = "exit"


class AdjustmentApproval(Word):
    ALWAYS = "always"
    RISKY = "risky"
    NEVER = "never"


class ChatPolicy(Word):
    ROTATE = "rotate"
    MODERATOR = "moderator"


class Limits(Contract):
    deadline_s: PositiveFloat | None = None
    max_total_steps: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    max_cost: PositiveFloat | None = None


class Condition(Limits):
    """Holds when one of its limits is reached, one of `any` holds, or all of `all` hold."""

    any: "tuple[Condition, ...]" = ()
    all: "tuple[Condition, ...]" = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_dump(exclude_defaults=True):
            raise ValueError('give a limit such as "max_tokens", or a list under "any" or "all"')
        return self


class Options(Limits):
    topology: Annotated[str, AfterValidator(plain_name)] = ""
    planner: str = "rule"
    backend: str = ""
    model: str = ""
    roles: Words = ()
    hitl_mode: Mode | None = None
    language: Language | None = None
    durability: Durability = Durability.STEP
    max_parallel: PositiveInt = 16
    gate_timeout_s: PositiveFloat | None = None
    retry_delay_s: NonNegativeFloat = 1
    repair_budget: NonNegativeInt = 2
    max_steps: PositiveInt = 100
    evaluator_role: str = ""
    adjustment_approval: AdjustmentApproval = AdjustmentApproval.ALWAYS
    stop_when: Condition | None = None

    min_score: float = Field(default=0.8, ge=0, le=1)
    max_rounds: PositiveInt = 3
    leader_role: str = ""
    max_leader_turns: PositiveInt = 8
    max_replans: NonNegativeInt = 2
    stuck_turns: PositiveInt = 2
    group_chat_policy: ChatPolicy | None = None
    moderator: str = ""
    max_turns: PositiveInt = 8
    review_target: str = ""
    review_verify_role: str = ""
    max_findings: PositiveInt = 10
    lease_s: PositiveFloat = 60


class RunRequest(Contract):
    """What an operator asks for. `options` override the blueprint's, which override config.toml's."""

    goal: str
    task_key: str = ""
    materials: tuple[Path, ...] = ()
    project: Path | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)
