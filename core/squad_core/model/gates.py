"""Gates, where a run waits for a person, and the decisions that close them."""

from typing import Annotated, Literal

from pydantic import Field

from squad_core.model.boards import LedgerEntry
from squad_core.model.contract import Contract, Word
from squad_core.model.outcomes import CheckResult, CommandRequest, QuestionRequest
from squad_core.model.plans import Adjustment
from squad_core.model.roles import Role
from squad_core.model.steps import Check, Step


class GateKind(Word):
    CLARIFICATION = "clarification"
    CONFIRMATION = "confirmation"
    GAP = "gap"
    ADJUSTMENT = "adjustment"
    PERMISSION = "permission"
    QUALITY_REVIEW = "quality_review"
    ESCALATION = "escalation"
    SPEC_REVIEW = "spec_review"


class Severity(Word):
    ACTION_REQUIRED = "action_required"
    ATTENTION = "attention"


class Actor(Word):
    HUMAN = "human"
    SYSTEM = "system"
    AGENT = "agent"


class GoalContext(Contract):
    about: Literal["goal"]
    goal: str
    minimal: tuple[Role, ...] = ()


class PlanContext(Contract):
    about: Literal["plan"]
    steps: tuple[Step, ...]
    derived: tuple[Role, ...] = ()
    risks: tuple[str, ...] = ()


class ReviewContext(Contract):
    """A plan to confirm, reject or edit. An edit's answer is JSON: `{"steps": […], "checks": […]}`."""

    about: Literal["review"]
    goal: str
    steps: tuple[Step, ...]
    checks: tuple[Check, ...]
    roles: tuple[str, ...]
    """The keys that an edited step may name."""
    derived: tuple[Role, ...] = ()
    risks: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()


class StepContext(Contract):
    about: Literal["step"]
    step: Step
    attempt: int
    cut_off: bool = False


class Waiting(Contract):
    """A question that another run's end, or a field being set, can settle."""

    role: str
    wait_run_id: str = ""
    wait_field: str = ""


class GapContext(Waiting):
    about: Literal["gap"]
    gap: int
    fallback: str = ""


class AdjustmentContext(Adjustment):
    about: Literal["adjustment"]
    before: tuple[Step, ...]
    after: tuple[Step, ...]
    """With the added steps in place. Those in `skip` are still listed."""


class ChecksContext(Contract):
    about: Literal["checks"]
    subject: str
    """The checked step, or empty for the run's deliverable."""
    round: int
    """Which of the subject's rounds of checks went best, from 0."""
    failed: tuple[CheckResult, ...]
    deliverable: str
    repairs: tuple[str, ...]
    """What each repair was told to mend."""


class LeaderContext(Waiting):
    about: Literal["leader"]
    ledger: tuple[LedgerEntry, ...]


class BudgetContext(Contract):
    about: Literal["budget"]
    condition: str


GateContext = Annotated[
    GoalContext
    | PlanContext
    | ReviewContext
    | StepContext
    | GapContext
    | AdjustmentContext
    | CommandRequest
    | QuestionRequest
    | ChecksContext
    | LeaderContext
    | BudgetContext,
    Field(discriminator="about"),
]


class Gate(Contract):
    id: str
    kind: GateKind
    severity: Severity
    step: str | None
    """A gate without a step holds the whole run."""
    question: str
    choices: tuple[str, ...]
    context: GateContext

    @property
    def takes_answer(self) -> bool:
        """Whether text alone settles it. Elsewhere text is only a note beside a choice."""
        if isinstance(self.context, QuestionRequest):
            return self.kind is not GateKind.CONFIRMATION and not self.context.options
        return isinstance(self.context, GoalContext | Waiting)

    def open_to_agents(self, choice: str = "") -> bool:
        """Whether anyone but a person may make this decision. They can answer, and never grant."""
        asks = self.kind in (GateKind.CLARIFICATION, GateKind.GAP, GateKind.ESCALATION)
        return asks and choice not in ("minimal", "extend")

    def meaning(self, choice: str) -> str:
        """What a choice does, in a few words, for every face to show."""
        if choice == "reject" and isinstance(self.context, CommandRequest) and self.context.whole_step:
            return "do not start it; the step fails"
        if choice == "approve" and isinstance(self.context, CommandRequest) and self.context.server:
            return "allow this role any tool of this server for the rest of this run"
        if isinstance(self.context, QuestionRequest) and choice in (*self.context.options, "skip"):
            return "" if choice in self.context.options else "let it go on without an answer"
        return "cancel the run" if choice == "abort" else _MEANINGS[self.kind][choice]


_MEANINGS = {
    GateKind.CLARIFICATION: {"minimal": "register four general roles and plan with them"},
    GateKind.CONFIRMATION: {"approve": "go ahead as shown"},
    GateKind.GAP: {"skip": "keep the output and record the fallback as an assumption"},
    GateKind.ADJUSTMENT: {"approve": "change the plan as shown", "reject": "keep the plan as it is"},
    GateKind.PERMISSION: {
        "once": "allow it this one time",
        "same": "allow this exact command for the rest of this run",
        "approve": "allow this role any command for the rest of this run",
        "reject": "refuse it; a note tells the agent why",
    },
    GateKind.QUALITY_REVIEW: {
        "approve": "accept it as it is, recorded as a manual pass",
        "repair": "try once more; a note guides the repair",
        "fail": "fail it",
    },
    GateKind.SPEC_REVIEW: {
        "confirm": "run this plan",
        "reject": "plan again; a note guides the new plan",
        "edit": "run the plan as you have changed it",
    },
    GateKind.ESCALATION: {
        "extend": "grant the same budget again",
        "stop": "end the run and keep what is done",
    },
}


class Decision(Contract):
    choice: str = ""
    answer: str = ""
    actor: Actor = Actor.HUMAN
    by: str = ""
    """The account that decided."""

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [self.choice, self.answer and repr(self.answer)]))
