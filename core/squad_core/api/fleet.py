"""Reads the fleet: what each agent of every run is doing, and what all runs have spent today."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from squad_core.api.reading import RunFiles
from squad_core.api.run_titles import name_of, titled
from squad_core.locales import phrase
from squad_core.model.entries import Record, TimerKind, UsageSpent
from squad_core.model.fleet import QUIET_S, Agent, AgentStatus
from squad_core.model.gates import Gate
from squad_core.model.log import LogKind, Verb
from squad_core.model.reports import lineage_of
from squad_core.model.rows import Phase, StepRow
from squad_core.model.state import RunState
from squad_core.model.text import excerpt, first_line
from squad_core.model.usage import NO_USAGE, Usage
from squad_core.storage.history import Reader
from squad_core.storage.ownership import alive
from squad_core.storage.step_log import Progress
from squad_core.storage.titles import read_title

_LOG_WINDOW = 128 * 1024
"""How much of a log is read when an agent is first seen: enough for a few turns."""
_SUBJECT_SIZE, _QUESTION_SIZE = 200, 1000
_CLOCK_SKEW_S = 60
_RANKS = {status: rank for rank, status in enumerate(AgentStatus)}
_CALLS: dict[Verb, Callable[[str], str]] = {
    Verb.READ: lambda subject: phrase("Reading {}", subject),
    Verb.LIST: lambda subject: phrase("Listing {}", subject),
    Verb.SEARCH: lambda subject: phrase("Searching for {}", subject),
    Verb.WEB_SEARCH: lambda subject: phrase("Searching for {}", subject),
    Verb.FETCH: lambda subject: phrase("Fetching {}", subject),
    Verb.WRITE: lambda subject: phrase("Writing {}", subject),
    Verb.EDIT: lambda subject: phrase("Editing {}", subject),
    Verb.RUN: lambda subject: f"$ {subject}",
}
_BACKSTAGE = {
    "planning": phrase("Planning"),
    "evaluating": phrase("Weighing the plan"),
    "checking": phrase("Checking"),
    "reflecting": phrase("Reflecting on a failure"),
    "merging": phrase("Merging changes"),
}


class FleetReader:
    """Follows the agents of several runs, whichever process drives them. One thread at a time may use it.

    It keeps its place in each journal and log, so a later look costs only what is new.
    """

    def __init__(self, files: Callable[[str], RunFiles]) -> None:
        self._files = files
        self._runs: dict[str, _FollowedRun] = {}

    def agents(self, run_ids: Iterable[str], now: float) -> list[Agent]:
        """By status, and then in the order of the runs and their steps."""
        before, self._runs, found = self._runs, {}, []
        for run_id in run_ids:
            # The run's summary says that it is damaged or gone.
            with suppress(Exception):
                run = before.get(run_id) or _FollowedRun(run_id, self._files(run_id))
                found += run.agents(now)
                self._runs[run_id] = run
        return sorted(found, key=lambda agent: _RANKS[agent.status])


class _FollowedRun:
    def __init__(self, run_id: str, files: RunFiles) -> None:
        self._id, self._files, self._reader = run_id, files, Reader(files.path)
        self._logs: dict[object, Progress] = {}

    def agents(self, now: float) -> list[Agent]:
        if (journal := self._files.journal.stamp()) is None or journal.size != self._reader.size:
            self._reader.refresh()
        state, path = self._reader.state, self._files.path
        title = titled(name_of(state.goal, read_title(path)), lineage_of(state), state.created.revision)
        gates = {gate.step or "": gate for gate in reversed(state.open_gates.values())}
        before, self._logs = self._logs, {}
        agents = [self._agent(title, None, None, gates[""], now)] if "" in gates else []
        steps = {*filter(None, gates), *state.leases, *(self._at_work(state) if alive(path) else ())}
        for row in sorted((state.steps[step] for step in steps), key=lambda row: row.number):
            log = None
            if row.phase is Phase.RUNNING and row.id not in gates:
                files = self._files.attempt(row)
                key = files.identity(), row.attempt
                log = self._logs[key] = before.get(key) or Progress(files.path, _LOG_WINDOW)
                log.refresh()
            agents.append(self._agent(title, row, log, gates.get(row.id), now))
        return agents

    @staticmethod
    def _at_work(state: RunState) -> Iterator[str]:
        yield from state.steps.running
        if not state.pause:
            yield from (timer.ref for timer in state.timers if timer.kind is TimerKind.RETRY)

    def _agent(
        self, title: str, row: StepRow | None, log: Progress | None, gate: Gate | None, now: float
    ) -> Agent:
        state = self._reader.state
        moved = state.gates[gate.id].opened if gate else row.marks[-1][0] if row and row.marks else state.now
        # A step can write into its own log, and so claim any time.
        if log and log.last and log.last.ts < now + _CLOCK_SKEW_S:
            moved = max(moved, log.last.ts)
        if gate or not row:
            asked = gate.question if gate else ""
            status, doing = (
                AgentStatus.WAITING,
                asked if len(asked) <= _QUESTION_SIZE else excerpt(asked, _QUESTION_SIZE),
            )
        else:
            status, doing = _standing(state, row, log, now - moved)
        role = state.roles.get(row.role) if row else None
        # Other backends report the sum of many calls, once they stop.
        metered = row and (log or (role and role.traits.converses))
        return Agent(
            run_id=self._id,
            title=title,
            project=state.created.project.path if state.created.project else "",
            step=row.id if row else "",
            task=row.spec.label if row and not row.backstage else "",
            role=row.role if row else "",
            role_name=state.role_name(row.role) if row else "",
            status=status,
            doing=doing,
            said=" ".join(log.said.split()) if log else "",
            activity=log.latest if log and not log.said else None,
            calling=bool(log and log.calling),
            moved=moved,
            context_tokens=row.last_call_tokens if row and metered else None,
            usage=row.usage if row else NO_USAGE,
        )


def _standing(
    state: RunState, row: StepRow, log: Progress | None, silent_s: float
) -> tuple[AgentStatus, str]:
    if lease := state.leases.get(row.id):
        return AgentStatus.WORKING, phrase("Leased to {worker}", worker=lease.worker)
    if wait := state.provider_waits.get(row.id):
        return AgentStatus.DELAYED, phrase("Waiting out {provider}", provider=wait.provider)
    if not log:
        return AgentStatus.DELAYED, phrase("Waiting to try again")
    status = AgentStatus.QUIET if silent_s >= QUIET_S else AgentStatus.WORKING
    return AgentStatus.LOOPING if log.looping else status, _doing(state, row, log)


def _doing(state: RunState, row: StepRow, log: Progress) -> str:
    if call := log.calling:
        activity = call.call.activity if call.call else None
        if activity and activity.verb in _CALLS:
            return _CALLS[activity.verb](first_line(activity.subject, _SUBJECT_SIZE))
        return phrase("Calling {tool}", tool=first_line(call.name, _SUBJECT_SIZE))
    if row.traits.backstage in _BACKSTAGE:
        return _BACKSTAGE[row.traits.backstage]
    kind = log.last.kind if log.last else None
    if kind is LogKind.TEXT:
        return phrase("Replying")
    thinks = kind is LogKind.REASONING or (row.role and state.roles[row.role].traits.converses)
    return phrase("Thinking") if thinks else phrase("Working")


class Spender(Protocol):
    """What today's total needs of a run's summary."""

    @property
    def id(self) -> str: ...
    @property
    def started(self) -> float: ...
    @property
    def updated(self) -> float: ...
    @property
    def usage(self) -> Usage | None: ...


def midnight(now: float) -> float:
    """When today began, in local time."""
    return datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


class DailySpending:
    """Adds up what runs have spent today. One thread at a time may use it."""

    def __init__(self, files: Callable[[str], RunFiles]) -> None:
        self._files = files
        self._overnight: dict[tuple[str, float], _SpentSince] = {}

    def total(self, runs: Iterable[Spender], now: float) -> Usage:
        """Only a run that began before today has its journal read."""
        since, total = midnight(now), NO_USAGE
        before, self._overnight = self._overnight, {}
        for run in runs:
            if run.updated < since or not run.usage or not (run.usage.tokens or run.usage.cost):
                continue
            if run.started >= since:
                total += run.usage
                continue
            with suppress(Exception):
                spent = before.get((run.id, since)) or _SpentSince(self._files(run.id).path, since)
                spent.reader.refresh()
                self._overnight[run.id, since] = spent
                total += spent.usage
        return total


class _SpentSince:
    def __init__(self, run_path: str, since: float) -> None:
        self.usage, self._since = NO_USAGE, since
        self.reader = Reader(run_path, self._add)

    def _add(self, _: RunState, record: Record) -> None:
        if record.ts >= self._since:
            self.usage = sum((e.usage for e in record.entries if isinstance(e, UsageSpent)), self.usage)
