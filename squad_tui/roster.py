"""The list of all runs, read off the interface's thread: the newest first, then the rest."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from squad_core.model.endings import RunStatus
from squad_core.model.gates import GateKind
from squad_core.model.reports import RunSummary
from squad_core.model.text import first_line
from squad_core.workspace.journal import JOURNAL
from squad_core.workspace.watching import EVERY_RUN
from squad_tui.panes.documents import stamp

if TYPE_CHECKING:
    from squad_core.squad import Squad

FIRST_BATCH, BATCH = 40, 400


class Entry(NamedTuple):
    """The little of a summary that the list shows, since there may be many thousands."""

    id: str
    title: str
    status: RunStatus
    reason: str = ""
    started: float = 0
    done: int = 0
    total: int = 0
    gates: tuple[GateKind, ...] = ()
    tags: tuple[str, ...] = ()
    trouble: str = ""
    """"damaged" or "deleted"."""

    def matches(self, words: list[str]) -> bool:
        text = " ".join(
            [self.title, self.id, self.trouble or self.status, *self.gates, *self.tags]
        ).casefold()
        return all(word in text for word in words)


def entry_of(summary: RunSummary) -> Entry:
    return Entry(
        summary.id,
        first_line(summary.goal, 160),
        summary.status,
        "" if summary.status is RunStatus.COMPLETED else first_line(summary.reason, 160),
        summary.started,
        summary.progress.done,
        summary.progress.total,
        summary.gates,
        tuple(filter(None, (summary.topology, *summary.stand_ins))),
        "damaged" if summary.damaged else "",
    )


class Listing(NamedTuple):
    order: list[str]
    """Those that pass the filter: first those that need a person, then those that run, then by age."""
    entries: Mapping[str, Entry]
    asking: list[str]
    running: list[str]
    unread: int


NOTHING = Listing([], {}, [], [], 0)


class Roster:
    """One thread at a time may use it. What it returns is never changed again."""

    def __init__(self, squad: "Squad") -> None:
        self._squad = squad
        self._entries: dict[str, Entry] = {}
        self._unread: list[str] = []
        self._damaged: dict[str, object] = {}

    def update(self, changed: set[str], overrides: Iterable[Entry], query: str) -> Listing:
        """Reads the runs that changed, and one more batch of those not read yet."""
        size = BATCH if self._entries else FIRST_BATCH
        if EVERY_RUN in changed:
            on_disk = self._squad.run_ids()
            self._unread = [run_id for run_id in on_disk if run_id not in self._entries]
            unended = {run_id for run_id, entry in self._entries.items() if not entry.status.ended}
            changed = changed | unended | (self._entries.keys() - set(on_disk))
        batch, self._unread = self._unread[:size], self._unread[size:]
        for run_id in (*changed, *batch):
            if run_id and not run_id.startswith("."):
                self._read(run_id)
        entries = self._entries | {entry.id: entry for entry in overrides}
        newest = sorted(entries, reverse=True)
        asking = [run_id for run_id in newest if entries[run_id].gates]
        running = [run_id for run_id in newest if entries[run_id].status is RunStatus.RUNNING]
        order = list(dict.fromkeys([*asking, *running, *newest]))
        if words := query.casefold().split():
            order = [run_id for run_id in order if entries[run_id].matches(words)]
        return Listing(order, entries, asking, running, len(self._unread))

    def _read(self, run_id: str) -> None:
        # Reading a damaged run tries to mend it, which is itself a change: without this, it would never end.
        if run_id in self._damaged and self._damaged[run_id] == self._journal_stamp(run_id):
            return
        try:
            summary = self._squad.summary(run_id)
            entry = entry_of(summary) if summary else None
        except Exception as error:
            entry = Entry(run_id, run_id, RunStatus.FAILED, str(error), trouble="damaged")
        self._damaged.pop(run_id, None)
        if entry is None:
            self._entries.pop(run_id, None)
            return
        self._entries[run_id] = entry
        if entry.trouble:
            self._damaged[run_id] = self._journal_stamp(run_id)

    def _journal_stamp(self, run_id: str) -> object:
        return stamp(f"{self._squad.data}/runs/{run_id}/{JOURNAL}")
