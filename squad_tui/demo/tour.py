"""The demo in the console: starts the scenarios one after another, and offers them again."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.widgets import Static

from squad_core.model.errors import SquadError
from squad_tui.console.dialogs.choices import ChoiceRow, Choices
from squad_tui.console.dialogs.frame import Dialog
from squad_tui.console.launch import open_console
from squad_tui.console.link import EngineLink
from squad_tui.console.widgets.text import safe
from squad_tui.demo.scenario import scenarios

if TYPE_CHECKING:
    from squad_core import Squad


def open_demo(data: Path) -> int:
    return open_console(data, tour=Demo()) or 0


class Demo:
    """Starts the demo's scenarios in the console."""

    def __init__(self, pace: float = 1) -> None:
        self._pace = pace

    async def begin(self, squad: "Squad") -> None:
        # A run that an earlier demo left in this directory may still need its planner.
        for scenario in scenarios():
            scenario.offer_planner(squad, self._pace)
        elapsed = 0.0
        for scenario in scenarios():
            await asyncio.sleep((scenario.start_s - elapsed) * self._pace)
            elapsed = scenario.start_s
            await scenario.start(squad, self._pace)

    def new_run(self, link: EngineLink) -> "ScenarioPicker":
        return ScenarioPicker(link, self._pace)


class ScenarioPicker(Dialog[str | None]):
    AUTO_FOCUS = "Choices"

    def __init__(self, link: EngineLink, pace: float) -> None:
        super().__init__("Play a scenario", "scripted")
        self._link, self._pace = link, pace

    def compose_body(self) -> ComposeResult:
        intro = "No model is called and no command runs. Decide differently, and the run goes differently."
        yield Static(safe(intro))

    def compose_foot(self) -> ComposeResult:
        choices = [ChoiceRow(each.key, each.title, each.about) for each in scenarios()]
        yield Choices(choices, {"esc": "go back"})

    async def on_choices_confirmed(self, event: Choices.Confirmed) -> None:
        scenario = next(each for each in scenarios() if each.key == event.key)
        try:
            self.leave(await self._link.call(lambda squad: scenario.start(squad, self._pace)))
        except SquadError as error:
            self.complain(str(error))
