"""Proposes new instructions for a role, from its confident pitfalls."""

from squad_core.learning.store import Store
from squad_core.model.pitfalls import PromptProposal, ProposalStatus
from squad_core.model.roles import Role
from squad_core.model.text import language_of

_MOST_LESSONS = 5
_DECIDED = (ProposalStatus.ACCEPTED, ProposalStatus.REJECTED, ProposalStatus.REVERTED)


def propose(store: Store, role: Role, min_examples: int, now: float) -> None:
    """An example is a run behind a confident pitfall. What the operator has decided on is not raised again.

    A role has one open proposal, which is superseded when its pitfalls or the role's instructions change.
    A role works on every project, so a pitfall that stays with one is never proposed.
    """
    earlier = [each for each in store.proposals() if each.role == role.key]
    still_open = next((each for each in earlier if each.status is ProposalStatus.PROPOSED), None)
    if still_open and role.instructions == still_open.after:
        return
    decided = {pitfall for each in earlier if each.status in _DECIDED for pitfall in each.pitfalls}
    pitfalls = [each for each in store.confident_of(role.key) if each.id not in decided and not each.local]
    enough = sum(each.seen for each in pitfalls) >= min_examples
    pitfalls = pitfalls[:_MOST_LESSONS] if enough else []
    if still_open:
        if still_open.before == role.instructions and {*still_open.pitfalls} == {p.id for p in pitfalls}:
            return
        store.put_proposal(still_open.but(status=ProposalStatus.SUPERSEDED, updated=now))
    if not pitfalls:
        return
    heading = language_of(role.instructions or pitfalls[0].goals[0]).say(
        "These went wrong in earlier runs. Avoid them where they apply:"
    )
    lessons = "\n".join([heading, *(f"- {each.lesson}" for each in pitfalls)])
    version = max((each.version for each in earlier), default=0) + 1
    store.put_proposal(
        PromptProposal(
            id=f"{role.key}@{version}",
            role=role.key,
            version=version,
            before=role.instructions,
            after="\n\n".join(filter(None, [role.instructions, lessons])),
            pitfalls=tuple(each.id for each in pitfalls),
            updated=now,
        )
    )
