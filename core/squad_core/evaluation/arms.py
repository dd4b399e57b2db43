"""The comparisons that can be made."""

from typing import TYPE_CHECKING

from squad_core.evaluation.results import Arm, Comparison
from squad_core.model.errors import Refused
from squad_core.model.pitfalls import ProposalStatus

if TYPE_CHECKING:
    from squad_core.squad import Squad


def entries() -> Comparison:
    a, b = (Arm(name=entry, options={"entry": entry}) for entry in ("direct", "squad"))
    return Comparison(a=a, b=b)


def blueprints(squad: "Squad", current: str, candidate: str) -> Comparison:
    a, b = (Arm(name=key, blueprint=squad.blueprints.get(key)) for key in (current, candidate))
    return Comparison(a=a, b=b)


def models(current: str, candidate: str) -> Comparison:
    a, b = (Arm(name=model, options={"model": model}) for model in (current, candidate))
    return Comparison(a=a, b=b)


def prompts(squad: "Squad", name: str) -> Comparison:
    """A role's instructions before a proposal, against the proposed ones."""
    proposal = squad.proposals.get(name)
    current = squad.roles.get(proposal.role).instructions
    if current != (proposal.after if proposal.status is ProposalStatus.ACCEPTED else proposal.before):
        raise Refused(
            f"The instructions of {proposal.role} have changed since {proposal.id}, so it could not take effect."
            " `agent-squad pitfalls proposals` shows the latest."
        )
    return Comparison(
        a=Arm(name=f"before {proposal.id}", options={"instructions": {proposal.role: proposal.before}}),
        b=Arm(name=proposal.id, options={"instructions": {proposal.role: proposal.after}}),
        proposal=proposal.id,
    )
