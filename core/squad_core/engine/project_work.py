"""What an operator does with a run's changes to a project: look at them, and apply them."""

from pathlib import Path

from squad_core.model.endings import RunStatus
from squad_core.model.entries import Record, StepDelivered
from squad_core.model.errors import Refused
from squad_core.model.projects import PATCH, Project
from squad_core.model.state import RunState
from squad_core.workspace.deliveries import hash_file
from squad_core.workspace.history import Reader
from squad_core.workspace.manifest import read_manifest

_SHOWN_BYTES = 2 * 1024 * 1024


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
    from squad_core.workspace import projects

    before = [project.start or project.base, *(snapshot for _, snapshot in snapshots)]
    spans = [(old, new) for old, (author, new) in zip(before, snapshots, strict=False) if author == step]
    spans = spans if step else [(project.base, state.snapshot)]
    return "".join(
        projects.diff(run_path, old, new, _SHOWN_BYTES // len(spans)) for old, new in spans if old != new
    )


def changes(run_path: str, state: RunState) -> tuple[str, list[tuple[str, str]]]:
    from squad_core.workspace.projects import changed_paths

    project = _changed_project(state)
    return project.path, [*changed_paths(run_path, project.base, state.snapshot)]


def _changed_project(state: RunState) -> Project:
    if state.changed_project is None:
        raise Refused(f"Run {state.id} changed no project, so there is nothing to apply.")
    return state.changed_project


def apply(run_path: str, state: RunState, branch: str) -> list[str]:
    project, patch, manifest = _changed_project(state), Path(run_path, PATCH), read_manifest(run_path)
    if state.status not in (RunStatus.COMPLETED, RunStatus.DEGRADED) or manifest is None:
        where = f" Its changes so far are in {patch}." if state.ending else ""
        raise Refused(f"Run {state.id} is {state.status}. Only a finished run's changes are applied.{where}")
    if not patch.is_file() or (PATCH, hash_file(str(patch))) not in [
        (each.path, each.sha256) for each in manifest.deliverables
    ]:
        raise Refused(
            f"{patch} is not as the run left it. Delete the run's manifest.json to have both written again."
        )
    from squad_core.workspace.projects import apply_patch

    return apply_patch(project, patch, branch)
