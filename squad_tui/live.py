"""Keeps the desk current: which runs there are, which one is on screen, and what it is doing."""

import asyncio
from dataclasses import replace

from squad_core.model.endings import RunStatus
from squad_core.model.errors import SquadError
from squad_core.model.reports import summary_of
from squad_core.model.state import RunState
from squad_core.squad import Squad
from squad_core.workspace.watching import EVERY_RUN
from squad_tui.coalesced import Coalesced
from squad_tui.dialogs.gatekeeper import Gatekeeper
from squad_tui.follower import Follower, Lost, Present, step_to_watch
from squad_tui.link import Link
from squad_tui.panes import headlines
from squad_tui.panes.contract import Absent, RunView
from squad_tui.panes.runs import runs_sheet
from squad_tui.panes.table import RESULT, STEP
from squad_tui.roster import NOTHING, Entry, Roster, entry_of
from squad_tui.screens.desk import Desk

PROBE_S = 1.0
"""A killed owner reports nothing, so runs that show as running are looked at this often."""
_LIST_GAP_S = 0.05


class Live:
    def __init__(self, desk: Desk, link: Link, gatekeeper: Gatekeeper, run: str) -> None:
        self.listing = NOTHING
        self.selected = run
        self.view: RunView | None = None
        self.query = ""
        self.gatekeeper = None if link.read_only else gatekeeper
        self._desk, self._link = desk, link
        self._roster = Roster(link.squad)
        self._changed = {EVERY_RUN, run}
        self._follower: Follower | None = None
        self._seen: Entry | None = None
        """The run on screen as its journal has it, which is ahead of its summary."""
        self._pinned = False
        self._lister = Coalesced(self._list, _LIST_GAP_S)
        self._reader = Coalesced(self._follow)
        desk.runs.picked = self.select
        for deck in desk.decks.values():
            deck.picked = self.pick_step

    @property
    def entry(self) -> Entry | None:
        return self._seen or self.listing.entries.get(self.selected)

    @property
    def settled(self) -> bool:
        """Whether the screen shows all that has been heard of."""
        jobs = [self._lister, self._reader, *(deck.drawing for deck in self._desk.decks.values())]
        return all(job.settled for job in jobs) and not self.listing.unread

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()

        async def listen(squad: Squad) -> None:
            loop.call_soon_threadsafe(self.heard, {EVERY_RUN})
            if not self._link.read_only:
                await squad.attend()
            async for run_ids in squad.changes():
                loop.call_soon_threadsafe(self.heard, run_ids)

        self.heard(set())
        self._reader.ask()
        await asyncio.gather(self._lister.serve(), self._reader.serve(), self._link.call(listen))

    def heard(self, run_ids: set[str]) -> None:
        self._changed |= run_ids
        self._lister.ask()
        if run_ids & {self.selected, EVERY_RUN}:
            self._reader.ask()

    def select(self, run_id: str) -> None:
        if run_id == self.selected:
            return
        left, self.selected = self.selected, run_id
        self._seen, self._pinned, self.view = None, False, None
        if self.gatekeeper:
            self.gatekeeper.showing(None, None)
        if not run_id:
            self._desk.look_at(Absent())
        self.heard({run_id, left} - {""})
        self.paint()

    def forget(self, run_id: str, neighbor: str) -> None:
        """The operator deleted it."""
        self.listing = self.listing._replace(order=[each for each in self.listing.order if each != run_id])
        if run_id == self.selected:
            self.select(neighbor)

    def filter(self, query: str) -> None:
        self.query = query.strip()
        self._lister.ask()

    def pick_step(self, step: str | None) -> None:
        """With None, the selection follows the action again."""
        self._pinned = step is not None
        if self.view:
            self._look(replace(self.view, step=step or step_to_watch(self.view.state, None), attempt=0))
            if step and (not self._desk.stacked or self._desk.in_front(RESULT)):
                self._desk.bring(STEP)

    def turn_attempt(self, by: int) -> None:
        if (view := self.view) and view.step and view.step in view.state.steps:
            latest = view.state.steps[view.step].attempt
            attempt = min(max((view.attempt or latest) + by, 1), latest)
            self._pinned = True
            self._look(replace(view, attempt=attempt if attempt < latest else 0))
            self._desk.bring(STEP)

    def paint(self) -> None:
        desk, state = self._desk, self.view.state if self.view else None
        desk.show_runs(
            runs_sheet(self.listing, self.query, self._link.clock(), desk.runs.columns), self.selected
        )
        desk.announce(
            headlines.counts(self.listing), headlines.spent(state), headlines.banner(state, self.listing)
        )

    async def _list(self) -> float | None:
        changed, self._changed = self._changed, set()
        # Summaries lag their journals, so those of running runs are always read again.
        changed.update(self.listing.running)
        selected, query = self.selected, self.query
        try:
            self.listing = listing = await asyncio.to_thread(
                self._roster.update, changed, [self._seen] if self._seen else [], query
            )
        except (SquadError, OSError) as error:
            self._desk.look_at(Absent("The runs cannot be listed", str(error), "$error"))
            return None
        unlisted = query and selected not in listing.order
        if listing.order and selected == self.selected and (not selected or unlisted):
            self.select(listing.order[0])
        await self._desk.welcome(not (listing.entries or listing.unread or self.selected))
        self.paint()
        return 0 if listing.unread else PROBE_S if listing.running else None

    async def _follow(self) -> float | None:
        if not (run_id := self.selected):
            return None
        if not self._follower or self._follower.run_id != run_id:
            self._follower = Follower(self._link.squad, run_id)
        found = await asyncio.to_thread(self._follower.read)
        if run_id != self.selected:
            return None
        seen = self._lose(found) if isinstance(found, Lost) else self._find(found)
        if seen != self._seen:
            self._seen = seen
            self._lister.ask()
        if self.gatekeeper:
            self.gatekeeper.showing(run_id, self.view.state if self.view else None)
        self.paint()
        return PROBE_S if seen.status is RunStatus.RUNNING or (self.view and self.view.moving) else None

    def _lose(self, lost: Lost) -> Entry:
        self.view = None
        self._desk.look_at(Absent(f"This run is {lost.trouble}", lost.reason, "$error"))
        known = self.entry or Entry(self.selected, self.selected, RunStatus.FAILED)
        return known._replace(status=RunStatus.FAILED, gates=(), trouble=lost.trouble)

    def _find(self, present: Present) -> Entry:
        before, state = self.view, present.state
        if not before or (before.state, before.halted) != (state, present.halted):
            step = before.step if before else None
            step = step if self._pinned else step_to_watch(state, step)
            attempt = before.attempt if before and step == before.step else 0
            self._bring_forward(before.state if before else None, state)
            self._look(
                RunView(present.folder, state, self._link.clock(), step, attempt, halted=present.halted)
            )
        # A copied folder holds a run of another name.
        return entry_of(summary_of(state, alive=not present.halted))._replace(id=self.selected)

    def _bring_forward(self, before: RunState | None, state: RunState) -> None:
        if before and bool(before.ending) == bool(state.ending):
            return
        self._desk.bring_forward(state.options.topology, bool(state.ending))

    def _look(self, view: RunView) -> None:
        self.view = view
        self._desk.look_at(view)
