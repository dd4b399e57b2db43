"""The console: wiring only."""

import asyncio
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel
from textual.screen import Screen

from squad_core.model.errors import SquadError
from squad_tui import figures, themes
from squad_tui.dialogs.gatekeeper import Gatekeeper
from squad_tui.link import Link
from squad_tui.screens.desk import Desk
from squad_tui.visible import visible

if TYPE_CHECKING:
    from squad_core.squad import Squad
    from squad_tui.screens.first_start import FirstStart


class Tour(Protocol):
    """What the demo adds to the console."""

    async def begin(self, squad: "Squad") -> None:
        """Runs on the engine's loop once the app is up, for as long as it likes."""

    def new_run(self, link: Link) -> Screen[str | None]:
        """Takes the place of the new-run form, and dismisses with the id of the run that it started."""


class Console(App[Literal["demo"] | SquadError]):
    TITLE = "agent-squad"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+q", "quit", "quit", show=False, priority=True, id="quit.anywhere")
    ]
    CSS = """
    ToastRack { margin-bottom: 2; }
    Toast { width: auto; max-width: 64; padding: 0 1; background: $surface; border: round $primary; }
    Toast.-information { border: round $primary; }
    Toast.-warning { border: round $warning; }
    Toast.-error { border: round $error; }
    """

    def __init__(self, link: Link, run: str = "", theme: str = "", tour: Tour | None = None) -> None:
        super().__init__()
        self.link, self.tour = link, tour
        self.desk = Desk(link)
        self.gatekeeper = Gatekeeper(self, link)
        self._run, self._theme_given = run, bool(theme)
        self._themes = themes.built_in()
        self._quitting = False
        for each in self._themes:
            self.register_theme(each)
        self.theme = theme or themes.DEFAULT

    def get_default_screen(self) -> Desk:
        return self.desk

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self._serve)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown | events.Paste):
            self.gatekeeper.key_pressed()
            # Nothing ticks while nothing runs, so this is when the ages of runs catch up.
            self.desk.repaint()
        await super().on_event(event)

    def on_first_start_chosen(self, event: "FirstStart.Chosen") -> None:
        if event.way == "demo":
            self.exit("demo")
        elif event.way == "connect":
            self.desk.action_connect()
        else:
            self.desk.action_new_run()

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.notify(visible(text), severity=severity, markup=False, timeout=10 if severity == "error" else 4)

    async def action_quit(self) -> None:
        driving = self.link.squad.driving() if self.desk.live else []
        if not driving or self._quitting:
            self.exit()
            return
        from squad_tui.dialogs.prompt import Confirm

        body = (
            f"This console is driving {figures.counted(len(driving), 'run')}. Finished steps are kept."
            " Steps at work are cut off, and go on when you resume."
        )
        self._quitting = True
        self.push_screen(Confirm("Pause and quit?", body, "Pause and quit"), self._quit_if)

    async def action_next_theme(self) -> None:
        names = [each.name for each in self._themes]
        self.theme = names[(names.index(self.theme) + 1) % len(names)]
        if self.desk.live and not self.link.read_only:
            try:
                await asyncio.to_thread(self.link.squad.save_setting, ("theme",), self.theme)
            except (SquadError, OSError) as error:
                self.tell(f"The theme was not saved. {error}", "error")

    def _quit_if(self, confirmed: bool | None) -> None:
        self._quitting = False
        if confirmed:
            self.exit()

    async def _serve(self) -> None:
        try:
            await self.link.open()
            run = self._run and await asyncio.to_thread(self.link.squad.resolve, self._run)
        except SquadError as error:
            self.exit(error)
            return
        await asyncio.to_thread(import_module, "squad_tui.orders")
        from squad_tui.live import Live
        from squad_tui.orders import Orders

        await self._wear_saved_theme()
        self.desk.live = live = Live(self.desk, self.link, self.gatekeeper, run)
        self.desk.orders = Orders(self, live)
        self.desk.welcoming = not (self.tour or self.link.read_only)
        if self.tour:
            self.run_worker(self.link.call(self.tour.begin))
        await live.serve()

    async def _wear_saved_theme(self) -> None:
        try:
            saved = await asyncio.to_thread(lambda: self.link.squad.settings.theme)
        except SquadError as error:
            self.tell(str(error), "error")
            return
        names = [each.name for each in self._themes]
        if saved in names and not self._theme_given:
            self.theme = saved
        elif saved and saved not in names:
            self.tell(f"config.toml names the theme {saved!r}. There are: {', '.join(names)}.", "warning")


def open_console(data: Path | None, run: str = "", read_only: bool = False, tour: Tour | None = None) -> int:
    """Returns the exit status. Raises the SquadError of a data directory or run that cannot be opened."""
    link = Link(data, read_only=read_only)
    app = Console(link, run, tour=tour)
    try:
        outcome = app.run()
        paused = link.squad.driving() if app.desk.live and not tour else []
    finally:
        link.close()
    if isinstance(outcome, SquadError):
        raise outcome
    if paused:
        print(
            f"Paused {figures.counted(len(paused), 'run')}. In the console, p resumes one.", file=sys.stderr
        )
    if outcome == "demo":
        from squad_tui.demo import play

        return play(None)
    return app.return_code or 0
