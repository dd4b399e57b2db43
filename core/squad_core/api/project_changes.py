"""A run's changes to its project, as diffs to read."""

from squad_core.model.entries import Record, StepDelivered
from squad_core.model.errors import Refused
from squad_core.model.state import RunState
from squad_core.storage.history import Reader

FILE_BYTES = 16 * 1024 * 1024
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
    from squad_core import projects

    before = [project.start or project.base, *(snapshot for _, snapshot in snapshots)]
    spans = [(old, new) for old, (author, new) in zip(before, snapshots, strict=False) if author == step]
    spans = spans if step else [(project.base, state.snapshot)]
    return "".join(
        projects.diff(run_path, old, new, _SHOWN_BYTES // len(spans)) for old, new in spans if old != new
    )


def revision_diff(run_path: str, state: RunState) -> str:
    """What a revision changed since the result that it took over."""
    if not state.created.revises:
        raise Refused(f"Run {state.id} revises no other run. Ask for its whole diff.")
    if not (project := state.created.project):
        return ""
    from squad_core import projects

    return projects.diff(run_path, project.start or project.base, state.snapshot, _SHOWN_BYTES)


def file(run_path: str, snapshot: str, path: str) -> bytes | None:
    """The start of a file, by its path from the top of the project. None unless the snapshot has it."""
    from squad_core.projects.patches import file_in

    if {"", ".", ".."} & set(path.split("/")) or "\0" in path:
        return None
    return file_in(run_path, snapshot, path, FILE_BYTES)
