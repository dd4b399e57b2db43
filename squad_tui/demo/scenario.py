"""The demo's scenarios: read from their files, paced, and started as runs."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from pydantic import Field
from rich.cells import cell_len

from squad_core.model.contract import parse
from squad_core.model.gate_terms import GateKind
from squad_core.model.gates import Decision
from squad_core.model.options import Options
from squad_core.model.plans import Plan, PlanRequest, Proposal
from squad_core.model.roles import Mode, Reply
from squad_core.model.usage import Usage

if TYPE_CHECKING:
    from squad_core import Squad

_CELLS_A_SECOND = 40
_CELLS_A_TOKEN = 4
_BRIEF_TOKENS = 900


class Scenario(Plan):
    """A plan whose roles are all scripted. A reply with no `delay_s` streams at reading speed."""

    key: str
    title: str
    about: str
    goal: str
    start_s: float
    """When it starts, after the console has opened."""
    question: str = ""
    """What the planner asks before it hands over the plan."""
    options: Options = Field(default_factory=Options)
    decisions: dict[GateKind, Decision] = Field(default_factory=dict)
    """What the demo decides at each gate when nobody is watching."""

    def offer_planner(self, squad: "Squad", pace: float = 1) -> None:
        """The plan carries its own roles, so the registries are neither written nor cast from."""
        roles = tuple(
            role.but(backend="scripted", replies=tuple(_played(reply, pace) for reply in role.replies))
            for role in self.roles
        )
        plan = Plan(steps=self.steps, roles=roles, officers=self.officers, risks=self.risks)

        async def propose(request: PlanRequest) -> Proposal:
            asks = self.question and not request.round
            return Proposal(question=self.question) if asks else Proposal(plan=plan)

        squad.add_planner(self._planner, propose)

    async def start(self, squad: "Squad", pace: float = 1) -> str:
        """`pace` scales every delay."""
        self.offer_planner(squad, pace)
        # Every option is given, so that none comes from config.toml or from a blueprint that fits the goal.
        options = self.options.but(planner=self._planner, hitl_mode=Mode.INTERACTIVE)
        return await squad.start(self.goal, **options.model_dump(mode="json"))

    @property
    def _planner(self) -> str:
        return f"demo-{self.key}"


@cache
def scenarios() -> tuple[Scenario, ...]:
    """All scenarios, in the order in which they start."""
    found = []
    for file in (files(__package__) / "scenarios").iterdir():
        if file.name.endswith(".toml"):
            fields = {"key": file.name.removesuffix(".toml"), **tomllib.loads(file.read_text("utf-8"))}
            found.append(parse(Scenario, fields, file.name))
    return tuple(sorted(found, key=lambda scenario: scenario.start_s))


def _played(reply: Reply, pace: float) -> Reply:
    cells = cell_len(reply.output)
    return reply.but(
        delay_s=(reply.delay_s or 0.5 + cells / _CELLS_A_SECOND) * pace,
        usage=Usage(input_tokens=_BRIEF_TOKENS + cells, output_tokens=cells // _CELLS_A_TOKEN),
        otherwise=reply.otherwise and _played(reply.otherwise, pace),
    )
