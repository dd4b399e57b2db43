"""A run's options."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic.types import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from squad_core.locales import phrase
from squad_core.model.contract import Contract, Extensible, LooseEnum, plain_name
from squad_core.model.plugins import TOPOLOGIES
from squad_core.model.roles import Mode
from squad_core.model.steps import Check
from squad_core.model.text import Language, NameList


class Durability(LooseEnum):
    STEP = "step"
    BATCH = "batch"
    EXIT = "exit"


class AdjustmentApproval(LooseEnum):
    ALWAYS = "always"
    RISKY = "risky"
    NEVER = "never"


class EntryMode(LooseEnum):
    """How a goal enters: a squad's plan with its checks, or one role in one step."""

    SQUAD = "squad"
    DIRECT = "direct"
    AUTO = "auto"


class SpecReview(LooseEnum):
    MODEL = "model"
    ALWAYS = "always"
    NEVER = "never"


class Quotas(Contract):
    think: PositiveInt
    verify: PositiveInt
    reflect: NonNegativeInt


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
            raise ValueError(phrase('give a limit such as "max_tokens", or a list under "any" or "all"'))
        return self


DEFAULT_MAX_COST = 20
DEFAULT_MAX_TOKENS = 10_000_000
"""The budget of a run that sets none. Only the tokens of calls whose price is unknown count against it."""


class Options(Limits, Extensible):
    """What every run has. A topology's own options are read with `of`."""

    model_config = ConfigDict(extra="allow")

    max_tokens: NonNegativeInt | None = None
    max_cost: NonNegativeFloat | None = None
    """Either one takes the place of the default budget, and 0 sets no limit."""
    topology: Annotated[str, AfterValidator(plain_name)] = ""
    planner: str = "rule"
    entry: EntryMode = EntryMode.SQUAD
    spec_review: SpecReview = SpecReview.MODEL
    backend: str = ""
    model: str = ""
    roles: NameList = ()
    participants: NameList | None = None
    """Those who take part, by name, each played by a role. Unset, they are the ones that the goal names."""
    hitl_mode: Mode | None = None
    language: Language | None = None
    durability: Durability = Durability.STEP
    max_parallel: PositiveInt = 16
    gate_timeout_s: PositiveFloat | None = None
    retry_delay_s: NonNegativeFloat = 1
    outage_s: PositiveFloat = 900
    """How long a step waits for a provider that is busy or down, before the run pauses."""
    repair_budget: NonNegativeInt = 2
    max_steps: PositiveInt = 100
    quotas: Quotas | None = None
    checks: tuple[Check, ...] = ()
    """On the deliverable, beside the plan's own."""
    test_command: str | None = Field(default=None, max_length=10_000, pattern=r"^[^\x00]*$")
    """Runs a project's own tests; `none` for no tests. Unset, it is the one last given for the project, or is found."""
    check_timeout_s: PositiveFloat = 600
    evolve: bool = True
    """Whether later runs may learn from this one."""
    instructions: dict[str, str] = Field(default_factory=dict)
    """By a registered role's key: its instructions for this run only."""
    project_history: NonNegativeInt = 1000
    """How many commits of the project's branch its agents can read."""
    diff: str = ""
    evaluator_role: str = ""
    adjustment_approval: AdjustmentApproval = AdjustmentApproval.ALWAYS
    stop_when: Condition | None = None
    lease_s: PositiveFloat = 60

    def extensions(self) -> Iterator[type[Contract]]:
        return filter(None, (topology.options for topology in TOPOLOGIES.each(self.topology)))

    def limits(self) -> list[Limits]:
        """Its own, and each one under `stop_when`."""
        found: list[Limits] = [self, *filter(None, [self.stop_when])]
        for each in found:
            found += (*each.any, *each.all) if isinstance(each, Condition) else ()
        return found

    @property
    def has_default_budget(self) -> bool:
        return all(each.max_tokens is None and each.max_cost is None for each in self.limits())

    @property
    def caps_cost(self) -> bool:
        return any(each.max_cost for each in self.limits())

    @property
    def quota(self) -> Quotas:
        """`max_steps` split 7:2:1. A direct run spends it all on thinking."""
        if self.quotas or self.entry is EntryMode.DIRECT:
            return self.quotas or Quotas(think=self.max_steps, verify=1, reflect=0)
        verify, reflect = max(1, self.max_steps // 5), self.max_steps // 10
        return Quotas(think=max(1, self.max_steps - verify - reflect), verify=verify, reflect=reflect)
