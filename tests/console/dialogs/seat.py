"""A console whose gate presenter runs on a clock that the test moves."""

from contextlib import asynccontextmanager

from textual import events

from squad_tui.console.dialogs.gates.gate import GateDialog
from tests.console.dialogs.scenes import open_gate
from tests.console.harness import opened, sees
from tests.gate_runs import reach
from tests.runs import Clock, until

SMALL = (80, 24)


class Seat:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press
        self.squad = self.app.link.squad
        self.presenter = self.app.gate_presenter
        self.presenter.clock = self.clock = Clock(0.0)
        self.presenter.key_pressed()

    @property
    def dialog(self):
        return self.app.screen if isinstance(self.app.screen, GateDialog) else None

    async def reach(self, kind):
        return (await self.app.link.call(lambda squad: reach(squad, kind))).id

    async def open(self, kind):
        run_id = await self.reach(kind)
        await open_gate(self.pilot, run_id)
        return run_id

    async def after(self, seconds):
        self.clock.now += seconds
        self.presenter.review()
        await self.pilot.pause()

    async def type(self, text):
        await self.press(*("enter" if each == "\n" else each for each in text))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def push(self, screen):
        """Gives the list that its result will be put in."""
        results = []
        # No key opens it, so its first key could pass for the rest of a text whose dialog has just closed.
        self.app.typeahead._box = None
        await self.app.push_screen(screen, results.append)
        await self.pilot.pause()
        return results

    async def focus(self, name):
        self.app.screen.query_one(f"#{name}").focus()
        await self.pilot.pause()

    async def write(self, **texts):
        """Pastes each text into the field with that id."""
        for name, text in texts.items():
            await self.focus(name)
            await self.paste(text)

    async def sees(self, *texts):
        await sees(self.pilot, *texts)

    async def closed(self):
        await until(lambda: not self.dialog and not self.presenter.dialog)

    async def ended(self, run_id):
        await until(lambda: self.squad.history(run_id).state.ending)
        return self.squad.history(run_id).state.status

    def decisions(self, run_id):
        rows = self.squad.history(run_id).state.gates.values()
        return [(row.decision.choice, row.decision.answer) for row in rows if row.decision]

    async def told(self, text):
        await until(lambda: any(text in each.message for each in self.app._notifications))


@asynccontextmanager
async def seat_at(data, size=SMALL, **options):
    async with opened(data, size, **options) as pilot:
        yield Seat(pilot)
