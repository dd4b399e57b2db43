"""What a pane is given, and what it gives back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from squad_tui.console.widgets.pane_content import Sheet

if TYPE_CHECKING:
    from squad_core.api.reading import RunFiles, RunHistory
    from squad_core.model.state import RunState
    from squad_core.squad import Squad


@dataclass(frozen=True)
class RunView:
    """A run at one moment, and what the operator has selected in it."""

    files: "RunFiles"
    state: "RunState"
    """Nothing folds into it any more, so any thread may read it."""
    now: float
    step: str | None = None
    """The selected step."""
    attempt: int = 0
    """Which of its attempts, or 0 for the latest."""
    page: int = 0
    """Which of the pane's pages."""
    halted: str = ""
    """Why nothing drives the run, though its journal says that it is running."""
    past: bool = False
    marked_findings: frozenset[int] = frozenset()
    """By their numbers."""
    history: "RunHistory | None" = None
    squad: "Squad | None" = None
    """The box of tabs adds this and what follows. A pane uses only its methods that read."""
    read_only: bool = False
    query: str = ""
    """What the operator searches the pane for."""

    @property
    def folder(self) -> str:
        return self.files.path

    @property
    def run(self) -> str:
        """The run's id, by its folder: a copied folder holds a run of another name."""
        return self.folder.rpartition("/")[2]

    @property
    def moving(self) -> bool:
        """Whether steps are at work right now. Those of a paused run may still be finishing."""
        return bool(self.state.steps.running) and not (self.halted or self.past)


@dataclass(frozen=True)
class Absent:
    """Why there is no run to show."""

    title: str = ""
    text: str = ""
    style: str = "$text-muted"


class Pane(Protocol):
    """Made anew for each run, so what it keeps is about that run."""

    def draw(self, view: RunView, width: int) -> Sheet:
        """Runs off the interface's thread, one call at a time, and so may wait for `view.files`."""
        ...
