"""Where a unit is done: all that differs between a run and a repository on its own."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from squad_core.backends.coding_cli.stream import Tell
from squad_core.model.settings import Settings
from squad_core.model.usage import Usage


@dataclass(frozen=True)
class Site:
    project: str
    """The operator's tree."""
    target: str
    """The tree that an accepted change goes into."""
    copy: Callable[[str], str]
    """Makes a workspace in an empty folder, and returns the snapshot at which it stands. It blocks."""
    workspaces: Path
    data: Path
    settings: Settings
    tell: Tell
    may_run_unconfined: Callable[[str, Path], Awaitable[bool]]
    """Asked, where there is no sandbox, about the verification command and its folder."""
    step: str = "exec"
    readable: tuple[Path, ...] = ()
    """What the worker may read in the data directory."""
    withheld: Callable[[], Sequence[str]] = tuple
    """The files with secrets that the last workspace was made without."""
    lock: Path | None = None
    starting: Callable[[Path], None] = lambda workspace: None
    spend: Callable[[str, Usage], None] = lambda model, usage: None
