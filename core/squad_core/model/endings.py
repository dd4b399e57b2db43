"""A run's statuses, and what it hands over when it ends."""

from squad_core.model.contract import Contract, LooseEnum
from squad_core.model.outcomes import CheckResult
from squad_core.model.reasons import ReasonText


class RunStatus(LooseEnum):
    RUNNING = "running"
    WAITING = "waiting"
    PAUSED = "paused"
    COMPLETED = "completed"
    DEGRADED = "degraded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (RunStatus.RUNNING, RunStatus.WAITING, RunStatus.PAUSED)


class Part(Contract):
    """A piece of the deliverable: an attempt's output, text that the topology wrote, or the chat."""

    title: str = ""
    step: str = ""
    attempt: int = 0
    text: str = ""
    transcript: bool = False


class Shortfall(Contract):
    """One way in which a run is less than complete."""

    text: ReasonText
    step: str = ""


class Ending(Contract):
    status: RunStatus
    reason: ReasonText
    parts: tuple[Part, ...] = ()
    author: str = ""
    """The step that can repair the deliverable, if any can."""
    shortfalls: tuple[Shortfall, ...] = ()
    by_budget: bool = False
    snapshot: str = ""
    """The project as the delivered attempt left it, when later attempts are passed over."""

    @property
    def cut_off(self) -> bool:
        """Whether the run was stopped with work still to do."""
        return self.by_budget or self.status in (RunStatus.FAILED, RunStatus.CANCELLED)


class CheckRound(Contract):
    """One round of checks, on a step's attempt or on the deliverable of a proposed ending."""

    results: tuple[CheckResult, ...]
    attempt: int = 0
    ending: Ending | None = None

    @property
    def failed(self) -> tuple[CheckResult, ...]:
        return tuple(result for result in self.results if not result.passed)
