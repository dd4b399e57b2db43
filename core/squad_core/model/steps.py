"""Steps as people and planners write them."""

from pydantic import JsonValue, PositiveFloat, PositiveInt
from pydantic.fields import Field

from squad_core.model.contract import Contract, Key, Word
from squad_core.model.text import first_line


class Check(Contract):
    contains: str = Field(min_length=1)


class Loop(Contract):
    max_iterations: PositiveInt = 3
    until_field: str = "done"
    until_equals: JsonValue = True


class When(Contract):
    field: str
    equals: JsonValue


class Branch(Contract):
    when: When | None = None
    then: tuple[str, ...]


class Step(Contract):
    id: Key
    role: str = ""
    task: str = ""
    title: str = ""
    needs: tuple[str, ...] | None = None
    parallel: bool = False
    writes: tuple[str, ...] = ()
    critical: bool = True
    requires_approval: bool = False
    high_risk: bool = False
    timeout_s: PositiveFloat = 1800
    checks: tuple[Check, ...] = ()
    loop: Loop | None = None
    branches: tuple[Branch, ...] = ()
    handoff: str = ""

    @property
    def label(self) -> str:
        return self.title or first_line(self.task) or self.id


class Purpose(Word):
    """Why a step exists. All work is a step, so gates, retries and resume cover every kind."""

    WORK = "work"
    LEAD = "lead"
    SPEAK = "speak"
    MODERATE = "moderate"
    FIND = "find"
    VERIFY = "verify"
    PLAN = "plan"
    EVALUATE = "evaluate"
    CHECK = "check"


BACKSTAGE = frozenset({Purpose.PLAN, Purpose.EVALUATE, Purpose.CHECK})
"""Kept out of a run's list of steps, its progress and its deliverables."""

STEERABLE = frozenset({Purpose.WORK, Purpose.LEAD, Purpose.SPEAK, Purpose.FIND})
"""Steps that receive steering and mail. Those that judge others' work do not."""


class Origin(Word):
    PLAN = "plan"
    ADJUSTMENT = "adjustment"
    HANDOFF = "handoff"
    TOPOLOGY = "topology"
