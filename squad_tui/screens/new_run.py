"""The form that starts a run."""

import asyncio
from typing import ClassVar
from weakref import WeakKeyDictionary

from pydantic import JsonValue
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Input, Select, Static, TextArea

from squad_core.model.errors import InvalidInput, NoModel, NotFound, SquadError
from squad_core.model.plans import Blueprint
from squad_core.model.roles import NATIVE, Mode, Role
from squad_core.model.settings import Settings
from squad_tui.dialogs.fields import Field, Line, Picker, TextBox, field_of
from squad_tui.dialogs.frame import SUBMIT, Action, Dialog, KeyBar
from squad_tui.dialogs.paths import PathsBox
from squad_tui.figures import counted
from squad_tui.link import Link
from squad_tui.safe import safe
from squad_tui.screens.amounts import BUDGETS
from squad_tui.screens.connection import connected

_MODES = {
    Mode.INTERACTIVE: "gates wait for you",
    Mode.AUTO: "unattended, and never approves anything",
    Mode.DISABLED: "reaching a gate fails the run",
}
_ANY_BLUEPRINT = ("", "Automatic", "one that matches the goal, or a new plan")
_TYPING_PAUSE_S = 0.25
_PROBLEMS_SHOWN = 3
_drafts: WeakKeyDictionary[Link, tuple[str, str]] = WeakKeyDictionary()
"""The goal and materials of a form that was closed without starting."""


class NewRun(Dialog[str | None]):
    """Dismisses with the new run's id."""

    AUTO_FOCUS = "#goal"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(SUBMIT, "start", "Start"),
        Binding("ctrl+o", "connect", "Connect a model"),
    ]
    DEFAULT_CSS = """
    NewRun {
        #body #goal { min-height: 4; max-height: 8; }
        &.-tall Field, &.-short .spaced { margin-bottom: 1; }
        &.-tall Field:last-child { margin-bottom: 0; }
        .unit { width: auto; padding: 0 1 0 2; color: $text-muted; }
        .unit:first-child { padding: 0 1; }
        #model { width: 1fr; padding: 0 1; }
    }
    """

    def __init__(self, link: Link) -> None:
        super().__init__("New run")
        self._link = link
        self._settings = Settings()
        self._roles: tuple[Role, ...] = ()
        self._blueprints: dict[str, Blueprint] = {}
        self._starting = False
        squad = link.squad
        goal, materials = _drafts.get(link, ("", ""))
        self._goal = TextBox(goal, "What should the squad do, and what should it deliver?", "goal")
        self._materials = PathsBox(materials, "Files or folders, one a line. Tab completes.", "materials")
        self._blueprint = Picker("blueprint", [_ANY_BLUEPRINT])
        topologies = [(name, name, summary) for name, summary in squad.topologies().items() if name]
        modes = [(mode.value, mode.value, meaning) for mode, meaning in _MODES.items()]
        backends = [(name, name, "") for name in squad.backends()]
        self._backend = Picker("backend", [("", "Automatic", "each role's own"), *backends])
        self._pickers = {
            "Topology": Picker(
                "topology", [("", "Automatic", "the blueprint's, or a step graph"), *topologies]
            ),
            "Mode": Picker("hitl_mode", [("", "Default", "as config.toml and each role say"), *modes]),
            "Backend": self._backend,
        }
        self._budgets = [(each, Line(each.option, f"e.g. {each.example}")) for each in BUDGETS]
        self._model = Static(id="model")

    def compose_body(self) -> ComposeResult:
        yield Field("Goal", self._goal).add_class("spaced")
        yield Field("Materials", self._materials).add_class("spaced")
        yield Field("Blueprint", self._blueprint)
        for label, picker in self._pickers.items():
            yield Field(label, picker).set_class(picker is self._backend, "spaced")
        budgets: list[Widget] = []
        for amount, line in self._budgets:
            budgets += [Static(amount.label, classes="unit"), line]
        yield Field("Budget", *budgets).add_class("spaced")
        yield Field("Model", self._model, Action("Connect…", "connect"))

    def compose_foot(self) -> ComposeResult:
        keys = {"ctrl+s": "start", "tab": "next field", "ctrl+o": "connect", "esc": "close"}
        yield KeyBar(keys, Action("Start", "start", main=True))

    def on_mount(self) -> None:
        self.run_worker(self._load())
        self._preview_soon()

    async def _load(self) -> None:
        squad = self._link.squad
        try:
            roles, blueprints, self._settings = await asyncio.to_thread(
                lambda: (squad.roles.list(), squad.blueprints.list(), squad.settings)
            )
        except SquadError as error:
            self.complain(f"✖ {error}")
            return
        self._roles, self._blueprints = roles.items, {each.key: each for each in blueprints.items}
        picked = self._blueprint.picked
        listed = [(each.key, each.name or each.key, each.description) for each in blueprints.items]
        self._blueprint.set_options(Picker.labelled([_ANY_BLUEPRINT, *listed]))
        self._blueprint.value = picked if picked in self._blueprints else ""
        problems = (*blueprints.problems, *roles.problems)
        broken = [f"▲ {problem.removeprefix(f'{squad.data}/')}" for problem in problems]
        field_of(self._blueprint).say("\n".join(broken), "$warning")
        self._name_destination()

    @on(Select.Changed)
    def _name_destination(self) -> None:
        """Where the goal and the materials go: a role may name a model or a backend of its own."""
        blueprint = self._blueprints.get(self._blueprint.picked)
        roles = (*self._roles, *(blueprint.roles if blueprint else ()))
        backend = self._backend.picked
        if backend not in ("", NATIVE):
            self._model.update(safe(f"The goal and materials go to the {backend} backend.", "$text-muted"))
            planner = connected(self._settings) if self._settings.options.get("planner") == "llm" else ""
            field_of(self._model).say(planner and f"Planning sends them to {planner}.")
            return
        usual = blueprint.options.model if blueprint else ""
        first = connected(self._settings, usual)
        others = {connected(self._settings, role.model) for role in roles if role.model} - {"", first}
        line = safe("● ", "$success") + safe(first) if first else safe("▲ No model is connected.", "$warning")
        self._model.update(line)
        remarks = ["The goal and materials are sent there."] if first else []
        remarks += [f"Some roles send them to {other}." for other in sorted(others)]
        field_of(self._model).say("\n".join(remarks))

    @on(TextArea.Changed, "#materials")
    def _preview_soon(self) -> None:
        self.run_worker(self._preview(), group="preview", exclusive=True)

    async def _preview(self) -> None:
        field, paths = field_of(self._materials), self._materials.paths
        if not paths:
            field.say()
            return
        await asyncio.sleep(_TYPING_PAUSE_S)
        field.say("Reading…")
        try:
            materials = await asyncio.to_thread(self._link.squad.preview_materials, paths)
        except SquadError as error:
            # A path that is half typed is not yet a mistake.
            field.say("Tab completes the name." if self._materials.suggestion else f"▲ {error}", "$warning")
            return
        unread = [each for each in materials if not each.text_path]
        count = f"{len(materials) - len(unread):,} of {counted(len(materials), 'file')} can be read"
        lines = [
            safe(f"▲ {count}", "$warning") if unread or not materials else safe(f"✔ {count}", "$success")
        ]
        lines += [safe(f"  {each.path}: {each.problem}", "$text-muted") for each in unread[:_PROBLEMS_SHOWN]]
        if len(unread) > _PROBLEMS_SHOWN:
            lines.append(safe(f"  and {len(unread) - _PROBLEMS_SHOWN:,} more", "$text-muted"))
        field.say(Content("\n").join(lines))

    @on(TextArea.Changed, "#goal")
    @on(Input.Changed)
    def _withdraw_complaint(self, event: TextArea.Changed | Input.Changed) -> None:
        field_of(event.control).say()

    def on_text_box_left_downward(self) -> None:
        self.focus_next()

    def on_input_submitted(self) -> None:
        self.focus_next()

    @on(Button.Pressed, "#connect")
    def action_connect(self) -> None:
        from squad_tui.screens.connect import Connect

        self.app.push_screen(Connect(self._link), self._reload)

    def _reload(self, saved: bool | None) -> None:
        self.run_worker(self._load())

    @on(Button.Pressed, "#start")
    def action_start(self) -> None:
        self.complain("")
        if not self._goal.text.strip():
            self._refuse(self._goal, "Write a goal first.")
            return
        options: dict[str, JsonValue] = {
            str(each.id): each.picked for each in self._pickers.values() if each.picked
        }
        for amount, line in self._budgets:
            try:
                options |= {amount.option: amount.read(line.value)} if line.value.strip() else {}
            except InvalidInput as error:
                self._refuse(line, str(error))
                return
        if not self._starting:
            self._starting = True
            self.run_worker(self._start(options))

    async def _start(self, options: dict[str, JsonValue]) -> None:
        goal, key, paths = self._goal.text, self._blueprint.picked, self._materials.paths
        button = self.query_one("#start", Action)
        button.label = "Starting…"
        try:
            run_id = await self._link.call(
                lambda squad: squad.start(
                    goal, task_key=key, blueprint=None, materials=paths, project=None, **options
                )
            )
        except SquadError as error:
            self._starting, button.label = False, "Start"
            await self._place(error)
        else:
            _drafts.pop(self._link, None)
            self.leave(run_id)

    async def _place(self, error: SquadError) -> None:
        """Puts an error beside the field that can mend it."""
        if isinstance(error, NoModel):
            self._refuse(
                self.query_one("#connect"), "This run needs a model. Connect one, or pick a backend."
            )
            return
        if isinstance(error, NotFound):
            self._refuse(self._blueprint, str(error))
            return
        for control in (*self._pickers.values(), *(line for _, line in self._budgets)):
            if isinstance(error, InvalidInput) and control.id in error.problems:
                self._refuse(control, error.problems[control.id])
                return
        try:
            await asyncio.to_thread(self._link.squad.preview_materials, self._materials.paths)
        except SquadError as about_materials:
            self.workers.cancel_group(self, "preview")
            self._refuse(self._materials, str(about_materials))
        else:
            self.complain(f"✖ {error}")

    def _refuse(self, control: Widget, problem: str) -> None:
        field_of(control).complain(problem)
        control.focus()

    def action_back(self) -> None:
        if not self._starting:
            _drafts[self._link] = self._goal.text, self._materials.text
            self.leave(None)
