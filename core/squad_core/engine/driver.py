"""Drives one run while this process owns it: record, then act."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from squad_core.engine.resources import Resources
from squad_core.engine.rules import orders, wakeups
from squad_core.engine.rules.advance import advance
from squad_core.engine.rules.scheduler import Capacity
from squad_core.engine.runner import Runner
from squad_core.model import entries as e
from squad_core.model.commands import Command
from squad_core.model.endings import RunStatus
from squad_core.model.entries import Entry, Record
from squad_core.model.errors import SquadError, StorageError
from squad_core.model.fold import begin
from squad_core.model.options import Durability
from squad_core.model.state import RunState
from squad_core.workspace.journal import Appender
from squad_core.workspace.mailslot import Mailslot
from squad_core.workspace.ownership import Ownership
from squad_core.workspace.views import Views

VIEWS_EVERY_S = 0.25
Reply = Callable[[SquadError | None], None]
_ALWAYS_SYNCED = frozenset({e.GateOpened, e.GateDecided, e.RunEnded, e.RunPaused})
"""These are also in the views before anyone is told of them."""


class Host(Capacity, Protocol):
    resources: Resources

    def clock(self) -> float: ...

    def ended(self, run_id: str) -> RunStatus | None: ...

    def moved(self, driver: "Driver", notable: Sequence[Record]) -> None: ...

    def released(self, driver: "Driver") -> None: ...


class _Cause(NamedTuple):
    entries: Callable[[RunState], Iterable[Entry]]
    command: str = ""
    reply: Reply | None = None
    first: bool = False
    """It takes over the run, so it comes even before timers that are due."""


class Driver:
    def __init__(self, host: Host, ownership: Ownership, state: RunState, views: Views, size: int) -> None:
        self.state = state
        self.error: SquadError | None = None
        """Why it stopped, if the journal could not be written."""
        self.done = asyncio.Event()
        self._host = host
        self._ownership = ownership
        self._views = views
        self._loop = asyncio.get_running_loop()
        self._journal = Appender(ownership.path, size)
        self._runner = Runner(host.resources, ownership.path, state, self._note, host.clock)
        self._causes: list[_Cause] = []
        self._inherited: list[Record] = []
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._ending_tasks: dict[str, asyncio.Task[None]] = {}
        self._mail_in_hand: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._views_every = VIEWS_EVERY_S
        self._turn_due = False
        self._leaving = False
        ownership.show_life()

    def record(
        self, entries: Callable[[RunState], Iterable[Entry]], reply: Reply | None = None, first: bool = False
    ) -> None:
        self._queue(_Cause(entries, reply=reply, first=first))

    def inherit(self, past: Sequence[Record]) -> None:
        """They are written with the first line of its own, so that no crash leaves a fork with live grants."""
        self._inherited = list(past)

    def obey(self, command_id: str, command: Command, reply: Reply) -> None:
        self._queue(_Cause(partial(orders.obey, command=command), command_id, reply))

    def read_mailslot(self) -> None:
        """Takes the commands of other processes."""
        slot = Mailslot(self._ownership.path)

        def reply(command_id: str, error: SquadError | None) -> None:
            self._mail_in_hand.discard(command_id)
            # If the journal could not be written, the command stays for its sender or the next owner.
            if not self.error:
                slot.reply(command_id, error)

        for command_id, command in slot.waiting() if not (self._leaving or self.done.is_set()) else ():
            if command_id not in self._mail_in_hand:
                self._mail_in_hand.add(command_id)
                self.obey(command_id, command, partial(reply, command_id))

    def leave(self) -> None:
        """Cuts off the running steps, so that the process can exit and another can resume the run."""
        self._leaving = True
        self.record(orders.left_behind)

    def look_again(self) -> None:
        """Something outside the run changed: a role's slot is free, or an awaited run ended."""
        if not self._turn_due and not self.done.is_set():
            self._turn_due = True
            self._loop.call_soon(self._guarded, self._turn)

    def _queue(self, cause: _Cause) -> None:
        self._causes.append(cause)
        self.look_again()

    def _note(self, entry: Entry) -> None:
        """A question from a step that has been cut off meanwhile is dropped. What it spent still counts."""
        self.record(
            lambda state: (
                [] if type(entry) is e.StepAsked and entry.step not in state.steps.running else [entry]
            )
        )

    def _turn(self) -> None:
        """Every cause that is ready becomes a line, and all those lines share one write and one sync."""
        self._turn_due = False
        if self.error:
            self._stop(self.error)
            return
        records: list[Record] = []
        replies: list[tuple[Reply, SquadError | None]] = []
        causes = self._causes
        for cause in self._with_due_timers(causes):
            try:
                self._add_line(cause, records)
                refusal = None
            except _Refusal as refused:
                refusal = refused.error
            if cause.reply:
                replies.append((cause.reply, refusal))
        if records:
            self._commit(records, acknowledged=bool(replies))
        self._causes = []
        for reply, refusal in replies:
            reply(refusal)
        self._act(records)

    def _with_due_timers(self, causes: Sequence[_Cause]) -> Iterable[_Cause]:
        """Timers come before commands: an expired gate or lease takes no late answer."""
        state = self.state
        if causes and causes[0].first:
            yield causes[0]
            causes = causes[1:]
        if state.timers:
            for timer, at in sorted(state.timers.items(), key=lambda item: item[1]):
                if at <= self._host.clock() and timer in state.timers:
                    yield _Cause(partial(_just, e.TimerFired(timer=timer)))
        yield from causes or [_Cause(lambda _: ())]
        if state.open_gates:
            yield _Cause(partial(wakeups.on_runs, ended=self._host.ended))

    def _add_line(self, cause: _Cause, records: list[Record]) -> None:
        state = self.state
        if cause.command in state.commands:
            return
        last = state.seq, state.now
        begin(state, state.seq + 1, round(self._host.clock(), 4), "")
        try:
            entries = list(cause.entries(state))
        except SquadError as error:
            begin(state, *last, "")
            raise _Refusal(error) from None
        if not (line := advance(state, entries, self._host)):
            begin(state, *last, "")
            return
        begin(state, state.seq, state.now, cause.command)
        records.append(Record(state.seq, state.now, tuple(line), cause.command))
        self._views.feed.observe(state, records[-1])
        for step in (
            list(self._tasks) if state.ending else [x.step for x in line if type(x) is e.StepInterrupted]
        ):
            self._cancel(step)

    def _commit(self, records: list[Record], acknowledged: bool) -> None:
        if self._inherited:
            self._journal.begin_with([*self._inherited, *records])
            self._inherited = []
        else:
            self._journal.append(records)
        kinds = {type(entry) for record in records for entry in record.entries}
        notable = not kinds.isdisjoint(_ALWAYS_SYNCED)
        durability = self.state.options.durability
        due = durability is Durability.STEP and kinds != {e.UsageSpent}
        if due or notable or acknowledged or (e.StepStarted in kinds and self._acts_on_approval()):
            self._journal.sync()
        elif durability is not Durability.EXIT:
            self._later("sync", 1, self._journal.sync)
        if notable:
            self._write_views()
        else:
            self._later("views", self._views_every, self._write_views)
        self._ownership.pulse()
        self._host.moved(self, records if notable else ())

    def _acts_on_approval(self) -> bool:
        rows = (self.state.steps[step] for step in self.state.steps.running)
        return bool(self.state.grants) or any(row.approved or row.permitted or row.reply for row in rows)

    def _act(self, records: list[Record]) -> None:
        state = self.state
        for entry in (entry for record in records for entry in record.entries):
            if type(entry) is e.StepAnswered:
                self._runner.hear(entry)
            elif (
                type(entry) is e.StepStarted
                and entry.step in state.steps.running
                and entry.step not in self._tasks
            ):
                self._tasks[entry.step] = self._loop.create_task(self._perform(entry.step))
        if timer := self._timers.pop("timer", None):
            timer.cancel()
        if state.timers:
            # At most a second, since the wall clock may jump.
            self._later("timer", min(1, min(state.timers.values()) - self._host.clock()), self.look_again)
        if not (self._tasks or self._ending_tasks or self._causes or state.status is RunStatus.RUNNING):
            self._journal.sync()
            self._write_views()
            self._release()

    async def _perform(self, step: str) -> None:
        if earlier := self._ending_tasks.get(step):
            await asyncio.wait([earlier])
        task = asyncio.current_task()
        entries = await self._runner.perform(self.state.steps[step])

        def outcome(state: RunState) -> list[Entry]:
            """The outcome of a start that was cut off meanwhile does not count."""
            if self._tasks.get(step) is not task:
                return []
            del self._tasks[step]
            return entries

        self.record(outcome)

    def _cancel(self, step: str) -> None:
        if (task := self._tasks.pop(step, None)) and task.cancel():
            earlier = self._ending_tasks.get(step)
            self._ending_tasks[step] = self._loop.create_task(self._see_out(step, task, earlier))

    async def _see_out(self, step: str, *tasks: asyncio.Task[None] | None) -> None:
        await asyncio.wait([task for task in tasks if task])
        if self._ending_tasks[step] is asyncio.current_task():
            del self._ending_tasks[step]
        self.look_again()

    def _write_views(self) -> None:
        """Large views are written less often, so that their share of the time stays the same."""
        if timer := self._timers.pop("views", None):
            timer.cancel()
        started = time.perf_counter()
        self._views.write(self.state, self._journal.size)
        self._views_every = max(VIEWS_EVERY_S, (time.perf_counter() - started) * 30)
        self._ownership.pulse()

    def _later(self, name: str, delay: float, action: Callable[[], None]) -> None:
        def due() -> None:
            del self._timers[name]
            self._guarded(action)

        if name not in self._timers:
            self._timers[name] = self._loop.call_later(delay, due)

    def _guarded(self, action: Callable[[], None]) -> None:
        """The state may now be ahead of the journal, so nothing more may follow from it."""
        if self.done.is_set():
            return
        try:
            action()
        except OSError as error:
            cause = f"{error.strerror or error} ({error.filename or self._ownership.path})"
            self._stop(StorageError(f"Run {self.state.id} stopped: {cause}. Mend that, then resume it."))
        except Exception as error:
            self._stop(SquadError(f"Run {self.state.id} stopped on an internal error: {error!r}."))

    def _stop(self, error: SquadError) -> None:
        self.error = error
        for step in list(self._tasks):
            self._cancel(step)
        for timer in self._timers.values():
            timer.cancel()
        causes, self._causes = self._causes, []
        for cause in causes:
            if cause.reply:
                cause.reply(error)
        if not self._ending_tasks:
            self._release()

    def _release(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        self.done.set()
        self._journal.close()
        try:
            self._host.released(self)
        finally:
            self._ownership.release()


class _Refusal(Exception):
    """A command was refused before anything was applied. Any other error leaves the state unusable."""

    def __init__(self, error: SquadError) -> None:
        self.error = error


def _just(entry: Entry, state: RunState) -> list[Entry]:
    return [entry]
