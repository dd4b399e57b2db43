"""The list of runs as the main screen shows it. It loads nothing of the engine, so the first paint has it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from squad_core.api.project_names import project_name
from squad_core.api.startup_reads import DataDirectory
from squad_core.locales import gate_label

FIRST_BATCH = 40
TITLE_SIZE = 160
UNAPPLIED = "unapplied"


class RunEntry(NamedTuple):
    """The little of a summary that the list shows, since there may be many thousands."""

    id: str
    title: str
    status: str
    reason: str = ""
    started: float = 0
    done: int = 0
    total: int = 0
    gates: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    trouble: str = ""
    """"damaged" or "deleted"."""
    updated: float = 0
    tokens: str = ""
    cost: float | None = None
    orphaned: bool = False
    retryable: bool = False
    awaited: str = ""
    """The provider that a running run is waiting out."""
    next_try: float = 0
    pausing: bool = False
    project: str = ""
    """Its path."""
    unapplied: bool = False

    @property
    def project_name(self) -> str:
        return project_name(self.project)

    @property
    def ended(self) -> bool:
        return self.status not in ("running", "waiting", "paused")

    def matches(self, words: list[str]) -> bool:
        gates = *self.gates, *map(gate_label, self.gates)
        about = self.project_name, UNAPPLIED * self.unapplied, *self.tags
        text = " ".join([self.title, self.id, self.trouble or self.status, *gates, *about]).casefold()
        return all(word in text for word in words)


class RunListing(NamedTuple):
    """All runs in the order of the list."""

    order: list[str]
    """Those that pass the filter: first those that need a person, then those that run, then by age."""
    entries: Mapping[str, RunEntry]
    asking: list[str]
    running: list[str]
    unread: int
    has_projects: bool = False


def listing_of(
    entries: Mapping[str, RunEntry], unread: int, query: str = "", project: str = ""
) -> RunListing:
    newest = sorted(entries, reverse=True)
    asking = [run_id for run_id in newest if entries[run_id].gates]
    running = [run_id for run_id in newest if entries[run_id].status == "running"]
    order = list(dict.fromkeys([*asking, *running, *newest]))
    if project:
        order = [run_id for run_id in order if entries[run_id].project == project]
    if words := query.casefold().split():
        order = [run_id for run_id in order if entries[run_id].matches(words)]
    return RunListing(order, entries, asking, running, unread, any(each.project for each in entries.values()))


def titled(goal: str, lineage: str) -> str:
    """A fork or a revision has its original's goal, and must not be taken for it."""
    return f"{lineage.capitalize()}: {goal.lstrip()}" if lineage in ("fork", "revision") else goal.lstrip()


def first_listing(data: DataDirectory) -> RunListing:
    """The newest runs as their summaries have them, unchecked, to show until the engine has loaded."""
    entries, run_ids = {}, data.run_ids()
    for run_id, summary in data.summaries(run_ids[:FIRST_BATCH]):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            entries[run_id] = RunEntry(
                run_id,
                titled(str(summary["goal"]), str(summary.get("lineage", ""))).partition("\n")[0][:TITLE_SIZE],
                str(summary["status"]),
                str(summary["reason"])[:TITLE_SIZE],
                float(summary["started"]),
                int(summary["progress"]["done"]),
                int(summary["progress"]["total"]),
                tuple(map(str, summary["gates"])),
                tuple(str(tag) for tag in (summary["topology"], *summary["stand_ins"]) if tag),
                project=str(summary.get("project", "")),
            )
    return listing_of(entries, len(run_ids) - len(entries))
