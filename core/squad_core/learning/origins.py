"""Where a run's private text comes from: its project and its materials. A pitfall stays with those."""

import os
from collections.abc import Iterable
from pathlib import Path

from squad_core.files.user_files import shown
from squad_core.model.entries import RunCreated
from squad_core.model.errors import SquadError
from squad_core.model.pitfalls import UNKNOWN_ORIGIN
from squad_core.model.plans import RunRequest
from squad_core.storage.history import Reader


def of_request(request: RunRequest) -> tuple[str, ...]:
    paths: list[Path] = [*request.materials, *filter(None, [request.project])]
    return _listed(os.path.realpath(os.path.expanduser(each)) for each in paths)


def of_run(created: RunCreated) -> tuple[str, ...]:
    """The paths of the run's project and materials. Runs of the first release did not record the latter."""
    project = [created.project.path] if created.project else []
    return _listed([*project, *(each.origin or UNKNOWN_ORIGIN for each in created.materials)])


def of_stored_run(data: Path, run: str) -> tuple[str, ...] | None:
    """As `of_run`, from the run's journal. None if the run is gone or cannot be read."""
    try:
        return of_run(Reader(str(data / "runs" / run)).state.created)
    except (SquadError, OSError):
        return None


def _listed(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(shown, paths))))
