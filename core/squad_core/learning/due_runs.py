"""Which ended runs have still to be learned from: one empty file each."""

import os
from pathlib import Path
from zlib import crc32

from squad_core.files.disk import sync_file
from squad_core.model.endings import RunStatus
from squad_core.model.entries import Again
from squad_core.model.options import EntryMode
from squad_core.model.state import RunState

DATABASE = "pitfalls/pitfalls.db"
_DUE = "pitfalls/due"


def is_due(state: RunState, success_sample_rate: float) -> bool:
    """Whether to learn from the run. A success teaches only what its repairs fixed, so it needs to have had some."""
    if state.options.entry is EntryMode.DIRECT or not state.options.evolve:
        return False
    if state.status is not RunStatus.COMPLETED:
        return state.status in (RunStatus.FAILED, RunStatus.DEGRADED)
    return crc32(state.id.encode()) < success_sample_rate * 2**32 and (
        any(each.failed for rounds in state.rounds.values() for each in rounds)
        or any(row.times(Again.BREAKDOWN) for row in state.steps.all())
    )


def mark(data: Path, state: RunState) -> None:
    """Marks the run as due. The marker names the journal line, so that working off one ending never drops a later one."""
    folder = data / _DUE
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / f"{state.id}.{state.seq}").touch(0o600)
    sync_file(str(folder))


def markers(data: Path) -> list[Path]:
    """The markers of the runs that are due, oldest first. A marker's stem is its run's id."""
    try:
        return [data / _DUE / name for name in sorted(os.listdir(f"{data}/{_DUE}")) if name[0] != "."]
    except OSError:
        return []
