"""The actions that change runs: when each applies, what it asks first, and what it tells after."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from pydantic import JsonValue

from squad_core.api.operator_input import field_value
from squad_core.model.endings import RunStatus
from squad_core.model.errors import InvalidInput, SquadError
from squad_core.model.text import first_line
from squad_core.squad import Squad
from squad_tui.console.dialogs.form import draft_of
from squad_tui.console.dialogs.prompt import Confirm, Prompt
from squad_tui.console.keys import ActionHandler, Toast
from squad_tui.console.link import AWAITED, start_worker
from squad_tui.console.screens.chooser import Chooser, Option
from squad_tui.console.screens.live_updates import Live
from squad_tui.console.watching.listing import RunEntry
from squad_tui.console.widgets.text import fit, safe
from squad_tui.figures import counted

_NAMED, _TITLE_CELLS = 6, 58
Runs = Sequence[RunEntry]


class _RunAction(NamedTuple):
    suits: Callable[[RunEntry], bool]
    do: Callable[[Runs], Awaitable[None]]
    for_marked: bool = False


class RunActions:
    """Carries out the actions that change runs: steer, pause, cancel and the like."""

    def __init__(self, live: Live, tell: Toast) -> None:
        self._app, self._link, self._live, self._tell = live.main.app, live.link, live, tell
        self._table = {
            "run.steer": _RunAction(_is_open, self._steer, for_marked=True),
            "run.pause": _RunAction(
                lambda run: _is_open(run) and not _is_paused(run), self._pause, for_marked=True
            ),
            "run.resume": _RunAction(_is_paused, self._resume, for_marked=True),
            "run.cancel": _RunAction(_is_open, self._cancel, for_marked=True),
            "run.retry": _RunAction(lambda run: run.retryable, self._retry, for_marked=True),
            "run.mail": _RunAction(_is_open, self._mail),
            "run.set_field": _RunAction(_is_open, self._set_field),
            "run.delete": _RunAction(lambda run: run.status != RunStatus.RUNNING, self._delete),
        }

    def handlers(self) -> dict[str, ActionHandler]:
        return {id: ActionHandler(partial(self.start, id), partial(self._targets, id)) for id in self._table}

    def start(self, id: str, runs: Runs = ()) -> None:
        """The runs are fixed now, whatever moves in the list while a dialog is open."""
        start_worker(
            self._live.main,
            partial(self._carry_out, self._table[id], runs or self._targets(id)),
            group=AWAITED,
        )

    def _targets(self, id: str) -> Runs:
        """Of the marked runs, or else of the one on screen, those that can take the action."""
        action, live = self._table[id], self._live
        marked = action.for_marked and live.marked
        runs = map(live.listing.entries.get, sorted(live.marked, reverse=True)) if marked else [live.entry]
        troubles = ("", "damaged") if id == "run.delete" else ("",)
        return [run for run in runs if run and run.trouble in troubles and action.suits(run)]

    async def _carry_out(self, action: _RunAction, runs: Runs) -> None:
        try:
            await action.do(runs)
        except SquadError as error:
            self._tell(str(error), "error")
        self._live.heard({run.id for run in runs})

    async def _each(self, runs: Runs, command: Callable[[Squad, str], Awaitable[bool]], done: str) -> None:
        """One that refuses does not hold back the others. If all do, that is the error."""

        async def send(run: RunEntry) -> SquadError | None:
            try:
                await self._link.call(lambda squad: command(squad, run.id))
            except SquadError as error:
                return error
            return None

        errors = list(filter(None, await asyncio.gather(*map(send, runs))))
        if len(errors) == len(runs):
            raise errors[0]
        if errors:
            self._tell(f"{counted(len(errors), 'run')} refused. {errors[0]}", "error")
        self._tell(done.format(counted(len(runs) - len(errors), "run")))

    async def _compose(
        self, runs: Runs, title: str, hint: str, send: Callable[[str], Awaitable[object]]
    ) -> bool:
        """Text that is refused comes back in its dialog, with the reason."""
        draft = draft_of(self._link, title, *(run.id for run in runs))
        text: str | None = draft.pop("text", "")
        while text := await self._app.push_screen_wait(prompt := Prompt(title, hint, text or "")):
            try:
                await send(text)
            except SquadError as error:
                hint = f"✖ {error}"
            else:
                return True
        draft["text"] = prompt.draft
        return False

    async def _confirm(self, verb: str, runs: Runs, body: str) -> bool:
        titles = [f"· {fit(safe(run.title, one_line=True), _TITLE_CELLS).plain}" for run in runs[:_NAMED]]
        if len(runs) > _NAMED:
            titles.append(f"  and {len(runs) - _NAMED:,} more")
        these, the = ("this run", "the run") if len(runs) == 1 else [counted(len(runs), "run")] * 2
        dialog = Confirm(f"{verb} {these}?", "\n".join([*titles, "", body]), f"{verb} {the}")
        return await self._app.push_screen_wait(dialog)

    async def _steer(self, runs: Runs) -> None:
        done = "Steered {}. Every step that starts from now on will read it."
        await self._compose(
            runs,
            f"Steer · {first_line(runs[0].title, 50) if len(runs) == 1 else counted(len(runs), 'run')}",
            "This enters the brief of every step that starts from now on. It interrupts nothing.",
            lambda text: self._each(runs, lambda squad, run: squad.steer(run, text), done),
        )

    async def _mail(self, runs: Runs) -> None:
        if not (roles := list(self._live.state.roles if self._live.state else ())):
            self._tell("This run has no roles yet. Steering reaches whichever starts first.")
            return
        chooser = Chooser("Mail a role", "Type a role", [Option(role, role) for role in roles])
        if (to := await self._app.push_screen_wait(chooser)) and await self._compose(
            runs,
            f"Mail to {to}",
            "This enters the briefs of that role's later steps. It interrupts nothing.",
            lambda text: self._link.call(lambda squad: squad.mail(runs[0].id, to, text)),
        ):
            self._tell(f"{to} will read it in its next step.")

    async def _set_field(self, runs: Runs) -> None:
        await self._compose(
            runs,
            "Set a field",
            'One a line, as name = value. A value is JSON, such as 3, true or "3", or else plain text.',
            lambda text: self._link.call(lambda squad: squad.set_fields(runs[0].id, _fields(text))),
        )

    async def _pause(self, runs: Runs) -> None:
        await self._each(runs, Squad.pause, "Paused {}. Steps at work will finish, and no more will start.")

    async def _resume(self, runs: Runs) -> None:
        await self._each(runs, Squad.resume, "Resumed {}.")

    async def _retry(self, runs: Runs) -> None:
        await self._each(runs, Squad.retry, "Retrying {}.")

    async def _cancel(self, runs: Runs) -> None:
        body = "Steps at work are stopped. Finished work is kept, and a retry goes on from there."
        if await self._confirm("Cancel", runs, body):
            await self._each(runs, Squad.cancel, "Cancelled {}.")

    async def _delete(self, runs: Runs) -> None:
        body = "Its folder is removed, with its deliverable and its history. This cannot be undone."
        if not await self._confirm("Delete", runs, body):
            return
        order, run = self._live.listing.order, runs[0]
        at = order.index(run.id) if run.id in order else 0
        await asyncio.to_thread(self._link.squad.remove, run.id)
        self._live.forget(run.id, next(iter(order[at + 1 : at + 2] or order[:at][-1:]), ""))


def _is_open(run: RunEntry) -> bool:
    return not run.ended


def _is_paused(run: RunEntry) -> bool:
    return run.status == RunStatus.PAUSED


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
