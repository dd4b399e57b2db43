"""The list of all runs, read off the interface's thread: the newest first, then the rest."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

from squad_core.api.spending import DailySpending
from squad_core.model.endings import RunStatus
from squad_core.model.reports import EVERY_RUN, RunSummary
from squad_tui.console.watching import listing
from squad_tui.console.watching.listing import DAMAGED, RunEntry, RunListing

if TYPE_CHECKING:
    from squad_core.squad import Squad

BATCH = 400


def entry_of(summary: RunSummary) -> RunEntry:
    wait = summary.awaiting if summary.status is RunStatus.RUNNING else None
    return RunEntry(
        summary.id,
        "",
        summary.status,
        "" if summary.status is RunStatus.COMPLETED else summary.reason,
        summary.started,
        summary.progress.done,
        summary.progress.total,
        summary.gates,
        tuple(filter(None, (summary.topology, *summary.stand_ins))),
        DAMAGED if summary.damaged else "",
        summary.updated,
        summary.usage,
        summary.orphaned,
        summary.retryable,
        wait.provider if wait else "",
        wait.next_try if wait else 0,
        summary.pausing,
        summary.project,
        summary.unapplied,
        summary.lineage,
        summary.original,
        summary.revision,
    ).named(summary.goal, summary.title)


class RunListReader:
    """Reads the summaries of all runs, in batches.

    One thread at a time may use it. What it returns is never changed again.
    """

    def __init__(self, squad: "Squad") -> None:
        self._squad = squad
        self._entries: dict[str, RunEntry] = {}
        self._unread: list[str] = []
        self._damaged: dict[str, object] = {}
        self._spending = DailySpending(squad.files)

    def update(
        self, changed: set[str], overrides: Iterable[RunEntry], query: str, project: str = ""
    ) -> RunListing:
        """Reads the runs that changed, and one more batch of those not read yet."""
        size = BATCH if self._entries else listing.FIRST_BATCH
        if EVERY_RUN in changed:
            on_disk = self._squad.run_ids()
            self._unread = [run_id for run_id in on_disk if run_id not in self._entries]
            unended = {run_id for run_id, entry in self._entries.items() if not entry.ended}
            changed = changed | unended | (self._entries.keys() - set(on_disk))
        batch, self._unread = self._unread[:size], self._unread[size:]
        for run_id in (*changed, *batch):
            if run_id and not run_id.startswith("."):
                self._read(run_id)
        entries = self._entries.copy()
        for each in overrides:
            # They come from journals, which hold no title, and do not say whether a patch was applied.
            known = entries.get(each.id, each)
            entries[each.id] = each._replace(
                unapplied=each.ended and known.unapplied,
                name=known.name,
                renamed=known.renamed,
                opening=known.opening,
            )
        today = self._spending.total(entries.values(), self._squad.clock())
        return listing.listing_of(entries, len(self._unread), query, project)._replace(today=today)

    def _read(self, run_id: str) -> None:
        # Reading a damaged run tries to mend it, which is itself a change: without this, it would never end.
        if run_id in self._damaged and self._damaged[run_id] == self._squad.files(run_id).journal.stamp():
            return
        try:
            summary = self._squad.summary(run_id)
            entry = entry_of(summary) if summary else None
        except Exception as error:
            logging.getLogger("squad_tui").exception("A run could not be read.")
            entry = RunEntry(run_id, run_id, RunStatus.FAILED, str(error), trouble=DAMAGED)
        self._damaged.pop(run_id, None)
        if entry is None:
            self._entries.pop(run_id, None)
            return
        self._entries[run_id] = entry
        if entry.trouble:
            self._damaged[run_id] = self._squad.files(run_id).journal.stamp()
