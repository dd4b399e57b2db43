"""The work of a merge step: makes its subject's changes in the run's snapshot as that now stands."""

from functools import partial

from squad_core import projects
from squad_core.backstage.contract import BackstageTask
from squad_core.model.outcomes import Delivery
from squad_core.model.projects import Merged, Side
from squad_core.processes.threads import finish_even_if_cancelled


async def run(task: BackstageTask) -> Delivery:
    author, project = task.state.steps[task.row.subject], task.state.created.project
    assert project is not None
    keep = author.conflict_decided.keep if author.conflict_decided else None
    merging = partial(_merge, task.run_path, author.latest, keep, task.state.snapshot, project.base)
    return Delivery(merged=await finish_even_if_cancelled(merging))


def _merge(run_path: str, work: Delivery, keep: Side | None, onto: str, first: str) -> Merged:
    """Conflicts that are known are settled first, so that no mark is ever merged."""
    snapshot = (
        projects.keep_side(run_path, work.base, work.snapshot, work.conflicts, keep)
        if keep
        else work.snapshot
    )
    if left := projects.conflicts_left(run_path, work.base, snapshot, work.conflicts):
        return Merged(base=work.base, snapshot=snapshot, conflicts=left)
    merged = projects.merge(run_path, work.base, onto, snapshot)
    projects.prepare_patch(run_path, first, merged.snapshot)
    return merged
