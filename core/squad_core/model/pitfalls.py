"""What earlier runs taught: pitfalls, and the changes to a role's instructions that they suggest."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt, StringConstraints

from squad_core.locales import phrase
from squad_core.model.contract import Contract, LooseEnum
from squad_core.model.usage import Usage

FIRST_CONFIDENCE = 0.4
RECURRENCE = 0.2
CONFIDENT = 0.6
UNKNOWN_ORIGIN = "(unknown)"
"""Of an old pitfall whose runs do not say where it came from."""


class FailureKind(LooseEnum):
    """Whether a check failed, a step broke down, or the run fell short in another way."""

    CHECK = "check"
    BREAKDOWN = "breakdown"
    SHORTFALL = "shortfall"


class Pitfall(Contract):
    """A failure that a role has had in earlier runs, with advice on avoiding it."""

    id: str = ""
    role: str = ""
    skills: tuple[str, ...] = ()
    """That role's skills."""
    kind: FailureKind = FailureKind.CHECK
    check: str = ""
    """The name of the check that failed."""
    failure: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    advice: str = ""
    by_model: bool = False
    """Whether a model wrote the advice."""
    advice_usage: Usage | None = None
    """Of the calls for advice, which are made after a run has ended and so are in no run's usage."""
    goals: tuple[str, ...] = Field(min_length=1)
    """The goals under which it happened. A run with a like goal is given it."""
    confidence: float = Field(default=FIRST_CONFIDENCE, ge=0, le=1)
    seen: PositiveInt = 1
    """In how many runs."""
    runs: tuple[str, ...] = ()
    """The latest of those runs."""
    updated: NonNegativeFloat = 0
    imported: bool = False
    origins: tuple[str, ...] = ()
    """The paths of the project and the materials that its runs had, and which it may quote."""
    shared: bool = False
    """Whether the operator lets every run have it."""

    @property
    def local(self) -> bool:
        return bool(self.origins) and not self.shared

    def may_reach(self, origins: Collection[str]) -> bool:
        """Whether a run with this project and these materials may be given it."""
        return not self.local or all(each in origins and each != UNKNOWN_ORIGIN for each in self.origins)

    @property
    def confident(self) -> bool:
        return self.confidence >= CONFIDENT

    def use(self, observe_only: bool) -> str:
        """Which runs are given it, as a phrase."""
        if observe_only:
            return phrase("observe-only")
        return phrase("used") if self.confident else phrase("same goal only")

    @property
    def lesson(self) -> str:
        """One line for an agent to read."""
        what = f"The check ({self.check}) failed: {self.failure}" if self.check else self.failure
        return " ".join(f"{what} {self.advice and 'Advice:'} {self.advice}".split())


class Imported(Contract):
    added: int
    known: int
    """Those that were like a stored pitfall."""


class ProposalStatus(LooseEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    REVERTED = "reverted"
    SUPERSEDED = "superseded"


class PromptProposal(Contract):
    """New instructions for a role, which take effect once they are accepted."""

    id: str
    """The role and the version, such as `writer@2`."""
    role: str
    version: PositiveInt
    before: str
    after: str
    """The role's whole instructions, as is `before`."""
    pitfalls: tuple[str, ...]
    status: ProposalStatus = ProposalStatus.PROPOSED
    by: str = ""
    """Who last decided on it: the operator, or an evaluation."""
    updated: float = 0
