"""What an operator does with a run's changes to a project: look at them, and apply them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from squad_core.model.endings import RunStatus
from squad_core.model.entries import Record, StepDelivered
from squad_core.model.errors import Refused, SquadError
from squad_core.model.projects import PATCH, Project
from squad_core.model.state import RunState
from squad_core.storage import applied
from squad_core.storage.deliveries import hash_file
from squad_core.storage.history import Reader
from squad_core.storage.manifest import read_manifest

_SHOWN_BYTES = 2 * 1024 * 1024
_REVISION = "revision.patch"


def diff(run_path: str, step: str, at: int | None = None) -> str:
    """A step's diff is each of its attempts' in turn. Steps that wrote at the same time may share changes."""
    snapshots: list[tuple[str, str]] = []

    def observe(state: RunState, record: Record) -> None:
        if at is not None and record.seq > at:
            return
        delivered = (entry for entry in record.entries if isinstance(entry, StepDelivered))
        snapshots.extend(
            (entry.step, entry.delivery.snapshot) for entry in delivered if entry.delivery.snapshot
        )

    state = Reader(run_path, observe).state
    if not (project := state.created.project):
        return ""
    from squad_core import projects

    before = [project.start or project.base, *(snapshot for _, snapshot in snapshots)]
    spans = [(old, new) for old, (author, new) in zip(before, snapshots, strict=False) if author == step]
    spans = spans if step else [(project.base, state.snapshot)]
    return "".join(
        projects.diff(run_path, old, new, _SHOWN_BYTES // len(spans)) for old, new in spans if old != new
    )


def changes(run_path: str, state: RunState) -> tuple[str, list[tuple[str, str]]]:
    from squad_core.projects import changed_paths

    project, since = _to_apply(run_path, state, "")
    return project.path, [*changed_paths(run_path, since, state.snapshot)]


def apply(run_path: str, state: RunState, branch: str) -> list[str]:
    from squad_core.projects import apply_patch, write_patch

    project, since = _to_apply(run_path, state, branch)
    patch, manifest = Path(run_path, PATCH), read_manifest(run_path)
    if state.status not in (RunStatus.COMPLETED, RunStatus.DEGRADED) or manifest is None:
        where = f" Its changes so far are in {patch}." if state.ending else ""
        raise Refused(f"Run {state.id} is {state.status}. Only a finished run's changes are applied.{where}")
    if since != project.base:
        write_patch(run_path, since, state.snapshot, str(patch := Path(run_path, _REVISION)))
    elif not patch.is_file() or (PATCH, hash_file(str(patch))) not in [
        (each.path, each.sha256) for each in manifest.deliverables
    ]:
        raise Refused(
            f"{patch} is not as the run left it. Delete the run's manifest.json to have both written again."
        )
    paths = apply_patch(project, patch, branch)
    applied.record(run_path, applied.Application(time.time(), project.path, branch, paths, whole=True))
    return paths


def _to_apply(run_path: str, state: RunState, branch: str) -> tuple[Project, str]:
    """The project, and the snapshot that the operator has already applied."""
    from squad_core.projects import is_applied, write_patch

    if project := state.created.project:
        with TemporaryDirectory() as scratch:
            for start in _revised(run_path, state):
                if start in (state.snapshot, project.base):
                    continue
                write_patch(run_path, project.base, start, patch := f"{scratch}/{PATCH}")
                if is_applied(project, Path(patch), branch):
                    return project, start
        if state.snapshot != project.base:
            return project, project.base
    raise Refused(f"Run {state.id} changed no project, so there is nothing to apply.")


def _revised(run_path: str, state: RunState) -> Iterator[str]:
    """The results that this run builds on, newest first, as far back as their runs can be read."""
    with suppress(SquadError, OSError):
        while (project := state.created.project) and project.start:
            yield project.start
            state = Reader(str(Path(run_path).with_name(state.created.revises))).state
