"""How a rule opens a gate."""

from squad_core.model import gates as g
from squad_core.model.entries import GateOpened
from squad_core.model.gates import Gate, GateContext, GateKind, Severity
from squad_core.model.outcomes import CommandRequest, QuestionRequest
from squad_core.model.roles import Mode
from squad_core.model.state import RunState

_KINDS: dict[type, tuple[GateKind, tuple[str, ...]]] = {
    g.GoalContext: (GateKind.CLARIFICATION, ("abort",)),
    g.PlanContext: (GateKind.CONFIRMATION, ("approve", "abort")),
    g.ReviewContext: (GateKind.SPEC_REVIEW, ("confirm", "reject", "edit", "abort")),
    g.StepContext: (GateKind.CONFIRMATION, ("approve", "abort")),
    g.GapContext: (GateKind.GAP, ("skip", "abort")),
    g.AdjustmentContext: (GateKind.ADJUSTMENT, ("approve", "reject", "abort")),
    CommandRequest: (GateKind.PERMISSION, ("once", "same", "approve", "reject", "abort")),
    g.ChecksContext: (GateKind.QUALITY_REVIEW, ("approve", "repair", "fail")),
    g.LeaderContext: (GateKind.ESCALATION, ("abort",)),
    g.BudgetContext: (GateKind.ESCALATION, ("extend", "stop", "abort")),
}


def ask(
    state: RunState, step: str | None, question: str, context: GateContext, choices: tuple[str, ...] = ()
) -> GateOpened:
    """The context decides the gate's kind, and its choices unless they are given."""
    kind, usual = _of_question(context) if isinstance(context, QuestionRequest) else _KINDS[type(context)]
    may_clear_itself = isinstance(context, g.Waiting) and bool(context.wait_run_id or context.wait_field)
    gate = Gate(
        id=f"g{len(state.gates) + 1}",
        kind=kind,
        severity=Severity.ATTENTION if may_clear_itself else Severity.ACTION_REQUIRED,
        step=step,
        question=question,
        choices=choices or usual,
        context=context,
    )
    return GateOpened(gate=gate, unattended=mode_at(state, step) is not Mode.INTERACTIVE)


def _of_question(request: QuestionRequest) -> tuple[GateKind, tuple[str, ...]]:
    own = {"clarification": request.options, "confirmation": ("approve",), "gap": ("skip",)}[request.kind]
    return GateKind(request.kind), (*own, "abort")


def mode_at(state: RunState, step: str | None) -> Mode:
    return state.mode(state.steps[step].role if step else "")
