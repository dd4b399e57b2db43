"""Keeps a run's copy of its project in step with the journal: it holds the last snapshot, and unfinished work."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from squad_core.files.paths import covered
from squad_core.model.entries import CopySeen, Entry
from squad_core.model.errors import SquadError
from squad_core.model.rows import Phase, StepRow
from squad_core.model.state import RunState
from squad_core.processes.threads import finish_even_if_cancelled
from squad_core.storage.checkpoints import Checkpoint


class ProjectCopy:
    """Without a project, it does nothing."""

    def __init__(self, run_path: str, state: RunState, note: Callable[[Entry], None]) -> None:
        self._path, self._state, self._note = run_path, state, note
        self._alone = asyncio.Lock()
        self._begun: set[tuple[str, int]] = set()
        self._refilled = False
        self._holds = ""
        """The snapshot that the copy is known to equal."""

    async def ready_for(self, row: StepRow, resuming: bool = False) -> None:
        """Takes out what a failed or cut-off start left there."""
        if not self._state.created.project:
            return
        async with self._alone:
            if not self._refilled:
                from squad_core.projects import refill

                await finish_even_if_cancelled(partial(refill, self._path))
                self._refilled = True
            if not (self._holds == self._state.snapshot or resuming):
                await self._put_back(row)
            if self._reach(row):
                self._begun.add((row.id, row.attempt))
                self._holds = ""

    async def snapshot(self, row: StepRow) -> str:
        """Empty for a step that may not write. One at a time, so that the journal's last is the newest."""
        if not (self._state.created.project and self._state.writes(row)):
            return ""
        async with self._alone:
            return await finish_even_if_cancelled(self._snapshot_with_patch)

    def _snapshot_with_patch(self) -> str:
        """The patch is written now, while a full disk can still pause the run."""
        from squad_core.projects import prepare_patch, snapshot

        assert self._state.created.project
        prepare_patch(self._path, self._state.created.project.base, taken := snapshot(self._path))
        return taken

    async def seen_after(self, row: StepRow) -> list[CopySeen]:
        """For a start that did not deliver: the copy as it left it, by which the operator's edits are told apart."""
        if not self._state.works_in_copy(row):
            return []
        from squad_core.projects import snapshot

        with suppress(SquadError, OSError):
            async with self._alone:
                return [CopySeen(snapshot=await finish_even_if_cancelled(partial(snapshot, self._path)))]
        return []

    async def _put_back(self, row: StepRow) -> None:
        """Beside other unfinished work, only the step's own paths are known to be nobody else's."""
        from squad_core.projects import put_back

        state, snapshot = self._state, self._state.snapshot
        open_rows = [each for each in state.steps.all() if not each.fresh and each.id != row.id]
        theirs = [glob for each in open_rows if self._holds_work(each) for glob in self._reach(each)]
        own = self._reach(row)
        if theirs and (not own or "**" in theirs):
            return

        def wanted(path: str) -> bool:
            return not theirs or (covered(path, row.spec.writes) and not covered(path, theirs))

        if patches := await finish_even_if_cancelled(partial(put_back, self._path, snapshot, wanted)):
            for patch in patches:
                self._note(patch)
            if not (theirs or state.works_in_copy(row)):
                self._note(CopySeen(snapshot=snapshot))
            for each in open_rows:
                if each.phase is Phase.FAILED and self._reach(each) and not self._holds_work(each):
                    # Its conversation tells of changes that are gone, so a retry starts it over.
                    self._checkpoint(each).replace(())
        self._holds = "" if theirs else snapshot

    def _reach(self, row: StepRow) -> tuple[str, ...]:
        return self._state.writes(row) if row.role and self._state.works_in_copy(row) else ()

    def _holds_work(self, row: StepRow) -> bool:
        """Whether it is at work, or will go on from where it was."""
        if row.phase is Phase.RUNNING and (row.id, row.attempt) in self._begun:
            return True
        given_up = row.phase is Phase.SKIPPED or (row.phase is Phase.FAILED and not row.spec.critical)
        return not given_up and (
            bool(row.request or row.reply or row.finished) or self._checkpoint(row).exists()
        )

    def _checkpoint(self, row: StepRow) -> Checkpoint:
        return Checkpoint(self._path, row.number, row.attempt)
