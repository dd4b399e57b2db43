"""Learns from the runs that are due, in the background, so that no result waits for it."""

import asyncio
import fcntl
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from squad_core.learning import due_runs
from squad_core.locales import phrase
from squad_core.model.errors import DamagedRun, NotFound, Notice, SquadError, StorageError
from squad_core.model.state import RunState
from squad_core.resources import Resources
from squad_core.storage.catalog import Catalog
from squad_core.storage.directory import Directory

if TYPE_CHECKING:
    from squad_core.learning.from_runs import Learning
    from squad_core.model.pitfalls import Pitfall

GRACE_S = 0.5


class Learner:
    """A marker goes only once its work is done, and doing that work twice counts nothing twice."""

    def __init__(
        self, resources: Resources, directory: Directory, catalog: Catalog, clock: Callable[[], float]
    ) -> None:
        self._resources, self._directory, self._catalog, self._clock = resources, directory, catalog, clock
        self._recording: asyncio.Task[None] | None = None
        self._advising: dict[Path, asyncio.Task[None]] = {}
        self._one_call = asyncio.Lock()
        self._again = self._closed = False

    def ending(self, state: RunState) -> None:
        """Called before the line that ends the run is written, so that no kill falls between the two."""
        if due_runs.is_due(state, self._resources.settings.success_sample_rate):
            # A run's result matters more than its lesson.
            with suppress(OSError):
                due_runs.mark(self._resources.data, state)

    def wake(self) -> None:
        if not self._closed and due_runs.markers(self._resources.data):
            self._again = True
            if not self._recording or self._recording.done():
                self._recording = asyncio.create_task(self._record_all())

    async def catch_up(self, patience_s: float | None = None) -> None:
        """Waits for the rules, and then for a model's advice for as long as its patience lasts."""
        self.wake()
        if self._recording:
            await asyncio.shield(self._recording)
        if self._advising:
            await asyncio.wait(self._advising.values(), timeout=patience_s)

    async def close(self) -> None:
        """What is not done in a moment stays due, for the next process."""
        self._closed = True
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_S):
                await self.catch_up()
        tasks = [task for task in (self._recording, *self._advising.values()) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def remove_run(self, run_id: str) -> None:
        """With what was learned from it alone."""
        self._catalog.remove(run_id)
        if (self._resources.data / due_runs.DATABASE).exists():
            try:
                self.learning().forget(run_id, lambda run: os.path.isdir(self._directory.path(run)))
            except StorageError as error:
                warnings.warn(
                    phrase("The run is removed, but not its pitfalls. {error}", error=error),
                    Notice,
                    stacklevel=1,
                )

    def learning(self) -> "Learning":
        from squad_core.learning.from_runs import Learning

        resources = self._resources
        settings = resources.refresh_settings()
        return Learning(resources.data, settings, resources.redactor, resources.roles, self._clock())

    async def _record_all(self) -> None:
        while self._again:
            self._again = False
            for marker in due_runs.markers(self._resources.data):
                # A store or a disk that cannot be used now leaves the run due.
                with suppress(SquadError, OSError):
                    if marker not in self._advising and (
                        left := await asyncio.to_thread(self._record, marker)
                    ):
                        self._advising[marker] = asyncio.create_task(self._advise(marker, *left))

    def _record(self, marker: Path) -> "tuple[RunState, list[Pitfall]] | None":
        """Returns what is left for a model to do, if anything is."""
        summary = self._catalog.summary(marker.stem)
        if summary and not summary.status.ended:
            return None
        with suppress(NotFound, DamagedRun):
            state, pitfalls = self.learning().record(self._directory.path(marker.stem))
            if not state.ending:
                return None
            if pitfalls:
                return state, pitfalls
        marker.unlink(missing_ok=True)
        return None

    async def _advise(self, marker: Path, state: RunState, pitfalls: "list[Pitfall]") -> None:
        try:
            async with self._one_call:
                with suppress(SquadError, OSError), marker.open("rb") as held:
                    # Another process that holds it is asking already.
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    for pitfall in pitfalls:
                        await self.learning().advise(state, pitfall)
                    marker.unlink()
        finally:
            del self._advising[marker]
