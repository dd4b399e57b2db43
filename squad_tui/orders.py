"""What the operator can do to runs: when each order applies, what it asks first, and what it tells after."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from pydantic import JsonValue
from textual.screen import Screen

from squad_core.model.endings import RunStatus
from squad_core.model.errors import InvalidInput, SquadError
from squad_core.model.text import first_line
from squad_core.workspace.deliveries import OUTPUT
from squad_tui.field_values import field_value
from squad_tui.live import Live
from squad_tui.roster import Entry
from squad_tui.screens.keys import Order

if TYPE_CHECKING:
    from squad_tui.app import Console

_OPEN = (RunStatus.RUNNING, RunStatus.WAITING, RunStatus.PAUSED)


class Orders:
    def __init__(self, app: "Console", live: Live) -> None:
        self._app, self._link, self._live = app, app.link, live
        self._table: dict[Order, tuple[tuple[RunStatus, ...], Callable[[Entry], Awaitable[None]]]] = {
            Order.STEER: (_OPEN, self._steer),
            Order.SET_FIELD: (_OPEN, self._set_field),
            Order.PAUSE: ((RunStatus.RUNNING, RunStatus.WAITING), self._pause),
            Order.RESUME: ((RunStatus.PAUSED,), self._resume),
            Order.CANCEL: (_OPEN, self._cancel),
            Order.RETRY: ((RunStatus.FAILED, RunStatus.CANCELLED), self._retry),
            Order.DELETE: (tuple(set(RunStatus) - {RunStatus.RUNNING}), self._delete),
            Order.COPY_PATH: (tuple(set(RunStatus) - set(_OPEN)), self._copy_path),
        }

    def applies(self, order: Order) -> bool:
        entry = self._live.entry
        if not entry or (self._link.read_only and order is not Order.COPY_PATH):
            return False
        if entry.trouble:
            return order is Order.DELETE and entry.trouble == "damaged"
        return entry.status in self._table[order][0]

    def give(self, order: Order) -> None:
        """The run is fixed now, whatever moves in the list while a dialog is open."""
        if entry := self._live.entry:
            self._app.run_worker(self._carry_out(order, entry))

    def answer(self) -> None:
        """The run on screen first, then the others that need a person."""
        live = self._live
        waiting = [live.selected] if live.entry and live.entry.gates else live.listing.asking
        if waiting and live.gatekeeper:
            live.select(waiting[0])
            live.gatekeeper.open(waiting[0])

    def new_run(self) -> None:
        from squad_tui.screens.new_run import NewRun

        tour = self._app.tour
        form: Screen[str | None] = tour.new_run(self._link) if tour else NewRun(self._link)
        self._app.push_screen(form, self._started)

    def connect(self) -> None:
        from squad_tui.screens.connect import Connect

        self._app.push_screen(Connect(self._link))

    def _started(self, run_id: str | None) -> None:
        if run_id:
            self._live.filter("")
            self._live.select(run_id)

    async def _carry_out(self, order: Order, run: Entry) -> None:
        try:
            await self._table[order][1](run)
        except SquadError as error:
            self._app.tell(str(error), "error")
        self._live.heard({run.id})

    async def _compose(self, title: str, hint: str, send: Callable[[str], Awaitable[object]]) -> bool:
        """Text that is refused comes back in its dialog, with the reason."""
        from squad_tui.dialogs.prompt import Prompt

        text: str | None = ""
        while text := await self._app.push_screen_wait(Prompt(title, hint, text or "")):
            try:
                await send(text)
            except SquadError as error:
                hint = f"✖ {error}"
            else:
                return True
        return False

    async def _confirm(self, title: str, run: Entry, body: str, verb: str) -> bool:
        from squad_tui.dialogs.prompt import Confirm

        return await self._app.push_screen_wait(Confirm(title, f"{first_line(run.title)}\n\n{body}", verb))

    async def _steer(self, run: Entry) -> None:
        hint = "This enters the brief of the next working step to start. It interrupts nothing."
        if await self._compose("Steer", hint, lambda text: self._link.call(lambda s: s.steer(run.id, text))):
            self._app.tell("The next working step to start will read it.")

    async def _set_field(self, run: Entry) -> None:
        await self._compose(
            "Set a field",
            'One a line, as name = value. A value is JSON, such as 3, true or "3", or else plain text.',
            lambda text: self._link.call(lambda squad: squad.set_fields(run.id, _fields(text))),
        )

    async def _pause(self, run: Entry) -> None:
        await self._link.call(lambda squad: squad.pause(run.id))
        if run.status is RunStatus.RUNNING:
            self._app.tell("Paused. Steps at work will finish, and no more will start.")

    async def _resume(self, run: Entry) -> None:
        await self._link.call(lambda squad: squad.resume(run.id))

    async def _retry(self, run: Entry) -> None:
        await self._link.call(lambda squad: squad.retry(run.id))

    async def _cancel(self, run: Entry) -> None:
        body = "Steps at work are stopped. Finished work is kept, and a retry goes on from there."
        if await self._confirm("Cancel this run?", run, body, "Cancel the run"):
            await self._link.call(lambda squad: squad.cancel(run.id))

    async def _delete(self, run: Entry) -> None:
        body = "Its folder is removed, with its deliverable and its history. This cannot be undone."
        if not await self._confirm("Delete this run?", run, body, "Delete the run"):
            return
        order = self._live.listing.order
        at = order.index(run.id) if run.id in order else 0
        await asyncio.to_thread(self._link.squad.remove, run.id)
        self._live.forget(run.id, next(iter(order[at + 1 : at + 2] or order[:at][-1:]), ""))

    async def _copy_path(self, run: Entry) -> None:
        path = await asyncio.to_thread(self._link.squad.folder, run.id)
        if (view := self._live.view) and view.state.ending and view.state.ending.parts:
            path = f"{path}/{OUTPUT}"
        self._app.copy_to_clipboard(path)
        self._app.tell(f"Copied {path}")


def _fields(text: str) -> dict[str, JsonValue]:
    fields: dict[str, JsonValue] = {}
    for line in filter(str.strip, text.split("\n")):
        name, equals, value = (
            part.strip() for part in line.replace("＝", "=", "=" not in line).partition("=")
        )
        if not (name and equals):
            raise InvalidInput(f"{first_line(line, 40)!r} is not name = value, such as region = Europe.")
        fields[name] = field_value(value, f"The value of {name}")
    return fields
