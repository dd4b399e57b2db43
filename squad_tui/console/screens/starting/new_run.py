"""The form that starts a run: from a goal, a starter or a workflow."""

import asyncio
import os
from functools import partial
from typing import Any, ClassVar

from pydantic import JsonValue
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Button, Select, Static, TextArea

from squad_core.model.errors import InvalidInput, NoModel, SquadError
from squad_core.model.gate_descriptions import rights_of
from squad_core.model.plans import Blueprint
from squad_core.model.plugins import BUILT_IN_AGENT
from squad_core.model.roles import Role, Shell, WebAccess
from squad_core.model.settings import Settings
from squad_core.model.steps import deliverable_checks
from squad_core.model.suites import NO_TESTS
from squad_core.model.text import excerpt, language_of
from squad_tui.console import starters
from squad_tui.console.dialogs.fields import MODES, Field, PathBox, Picker, TextBox, field_of
from squad_tui.console.dialogs.form import Form, blaming, draft_of, wrong
from squad_tui.console.dialogs.frame import DialogButton
from squad_tui.console.dialogs.materials import MaterialsField
from squad_tui.console.link import AWAITED, EngineLink, start_worker
from squad_tui.console.screens.starting.connect import Connect
from squad_tui.console.screens.starting.new_run_fields import (
    BudgetFields,
    TestsField,
    WorkflowInputs,
)
from squad_tui.console.screens.starting.providers import destination
from squad_tui.console.themes import speaker
from squad_tui.console.widgets.text import safe

_HINT = "What should the squad do, and what should it deliver?"
_ANY_BLUEPRINT = ("", "Automatic", "one that matches the goal, or a new plan")
_PLANNERS = [
    ("rule", "rule", "a blueprint, or four stages"),
    ("llm", "llm", "a model writes the plan, and you review it"),
]
_ENTRIES = [
    ("squad", "squad", "a plan, with checks and repairs"),
    ("direct", "direct", "one role, one step, unchecked"),
    ("auto", "auto", "direct if the goal is simple"),
]
_CITATIONS = [
    ("", "Automatic", "checked if the plan says so"),
    ("checked", "Checked", "each quote is looked up in its source"),
]
_DEFAULT = ("", "Default", "as config.toml says")
_FOR_A_GOAL = (
    "materials",
    "project",
    "test_command",
    "checks",
    "citations",
    "blueprint",
    "topology",
    "planner",
    "entry",
)
_MISSING = {
    "materials": "Name the files or folders to report on.",
    "project": "Name the repository. A dot is this folder.",
    "test_command": "No tests were found. Give the command that runs them.",
    "diff": "Give a range, such as main...HEAD.",
}


class NewRunForm(Form[str]):
    """The form that starts a run. Dismisses with the new run's id."""

    AUTO_FOCUS = "#goal"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+t", "starters", "Starters"),
        Binding("ctrl+o", "connect", "Connect a model"),
        Binding("ctrl+r", "this_repository", "Use this repository"),
    ]
    KEYS: ClassVar[dict[str, str]] = {"ctrl+t": "starters", "ctrl+o": "connect"}
    DEFAULT_CSS = """
    NewRunForm {
        #body #goal { min-height: 2; max-height: 8; }
        &.-tall .budget { margin-top: 1; }
        &.-tall #body #goal { min-height: 4; }
    }
    """

    def __init__(self, link: EngineLink) -> None:
        super().__init__("New run", "Start")
        self._link = link
        self._settings = Settings()
        self._roles: tuple[Role, ...] = ()
        self._blueprints: dict[str, Blueprint] = {}
        self._workflows: dict[str, WorkflowInputs] = {}
        self._sandboxed: bool | None = None
        squad = link.squad
        self._draft = draft = draft_of(link, "new run")
        ready = [(key, starters.starter(key).name, starters.starter(key).summary) for key in starters.KEYS]
        self._beginnings = [("", "Your goal", "or a starter: a report, a review, a fix"), *ready]
        self._from = Picker("from", self._beginnings)
        self._inputs = VerticalGroup()
        self._materials = MaterialsField(link, draft.get("materials", ""))
        self._goal = TextBox(draft.get("goal", ""), _HINT, "goal")
        offer = link.repository and f"ctrl+r takes the repository that you are in: {link.repository.name}"
        self._project = PathBox(
            draft.get("project", ""), offer or "A repository, worked on in a copy", "project"
        )
        self._tests = TestsField(link)
        self._tests.box.text = draft.get("test_command", "")
        self._texts = {
            "goal": self._goal,
            "materials": self._materials.box,
            "project": self._project,
            "test_command": self._tests.box,
            "diff": TextBox(draft.get("diff", "main...HEAD"), "BASE...HEAD", "diff"),
            "checks": TextBox(
                draft.get("checks", ""), "A command that must exit 0, such as pytest -q", "checks"
            ),
        }
        topologies = [(name, name, summary) for name, summary in squad.topologies().items() if name]
        backends = [(each, each, "") for each in squad.backends()]
        options = {
            "blueprint": [_ANY_BLUEPRINT],
            "topology": [("", "Automatic", "the blueprint's, or a step graph"), *topologies],
            "planner": [_DEFAULT, *_PLANNERS],
            "entry": [_DEFAULT, *_ENTRIES],
            "hitl_mode": [("", "Default", "as config.toml and each role say"), *MODES],
            "backend": [("", "Automatic", "each role's own"), *backends],
            "citations": _CITATIONS,
        }
        self._pickers = {name: Picker(name, each) for name, each in options.items()}
        self._budget = BudgetFields()
        self._model, self._cast = Static(id="model", classes="said"), Static(classes="said")

    def compose_body(self) -> ComposeResult:
        yield Field("From", self._from).add_class("spaced")
        yield Field("Goal", self._goal).add_class("spaced")
        yield self._inputs
        with VerticalGroup(classes="spaced"):
            yield self._materials
            yield Field("Project", self._project)
            yield Field("Range", self._texts["diff"])
            yield self._tests
            yield Field("Check", self._texts["checks"])
        yield Field("Roles", self._cast).add_class("spaced")
        for name, picker in self._pickers.items():
            yield Field("Mode" if name == "hitl_mode" else name.capitalize(), picker)
        yield self._budget
        yield Field("Model", self._model, DialogButton("Connect…", "connect"))

    def on_mount(self) -> None:
        self._arrange()
        self._follow_project()
        self._reload()

    @on(TextArea.Changed, "#project")
    def _follow_project(self) -> None:
        self._tests.follow(self._project.path if self._project.text.strip() else None)
        if self._tests.display != bool(self._given("project")):
            self._arrange()

    def _reload(self, saved: bool | None = None) -> None:
        start_worker(self, self._load, group=AWAITED)

    async def _load(self) -> None:
        squad = self._link.squad
        try:
            roles, blueprints, workflows, self._settings = await asyncio.to_thread(
                lambda: (squad.roles.list(), squad.blueprints.list(), squad.workflows.list(), squad.settings)
            )
        except SquadError as error:
            self.complain(f"✖ {error}")
            return
        self._roles, self._blueprints = roles.items, {each.key: each for each in blueprints.items}
        listed = [(each.key, each.name or each.key, each.description) for each in blueprints.items]
        self._pickers["blueprint"].offer([_ANY_BLUEPRINT, *listed])
        for each in workflows.items:
            if (key := f"workflow/{each.key}") not in self._workflows:
                self._workflows[key] = WorkflowInputs(each)
                about = f"workflow · {each.description}".rstrip(" ·")
                self._beginnings.append((key, each.name or each.key, about))
                await self._inputs.mount(self._workflows[key])
        self._from.offer(self._beginnings)
        problems = (*blueprints.problems, *roles.problems, *workflows.problems)
        broken = [f"▲ {problem.removeprefix(f'{squad.data}/')}" for problem in problems]
        field_of(self._pickers["blueprint"]).say("\n".join(broken), "$warning")
        self._arrange()

    @property
    def _starter(self) -> starters.Starter | None:
        key = self._from.picked
        return starters.starter(key, language_of(self._goal.text)) if key in starters.KEYS else None

    @on(Select.Changed, "#from")
    def _go_on_to_goal(self) -> None:
        if self._starter:
            self._goal.focus()

    @on(Select.Changed)
    def _arrange(self) -> None:
        """Shows the fields that this beginning uses, and what it will send where."""
        starter, inputs = self._starter, self._workflows.get(self._from.picked)
        used = (*starter.needs, *starter.offers) if starter else _FOR_A_GOAL[:3] if inputs else _FOR_A_GOAL
        for name in (*_FOR_A_GOAL, "diff"):
            field_of(self.query_one(f"#{name}")).display = name in used
        self._tests.display = "test_command" in used and bool(self._given("project"))
        for each in self._workflows.values():
            each.display = each is inputs
        if starter and "project" in starter.needs and not self._project.text:
            self.action_this_repository()
        hint = "A title for the run (optional)" if inputs else _HINT
        self._goal.placeholder = starter.hint if starter else hint
        field_of(self._cast).display = bool(starter)
        if starter:
            start_worker(self, partial(self._show_rights, starter), group="rights", exclusive=True)
        blueprint = self._blueprints.get(self._given("blueprint"))
        plan = self._plan_of(starter) if starter else blueprint
        planned = plan.options.model_dump(exclude_unset=True) if plan else {}
        self._budget.inherit(self._settings.options | planned)
        own = inputs.workflow.roles if inputs else blueprint.roles if blueprint else ()
        model, roles = blueprint.options.model if blueprint else "", () if starter else (*self._roles, *own)
        backend, planner = self._given("backend"), self._given("planner")
        line, remarks = destination(self._settings, roles, backend, model, planner)
        self._model.update(line)
        field_of(self._model).say(remarks)

    async def _show_rights(self, starter: starters.Starter) -> None:
        if self._sandboxed is None:
            self._cast.update("…")
            self._sandboxed = not await self._link.call(lambda squad: squad.sandbox_problem())
        lines = []
        for role in self._plan_of(starter).roles:
            shell = role.bash_permission is not Shell.DENY
            where = "" if not shell else ", sandboxed" if self._confined else ", not sandboxed"
            rights = rights_of(role.but(backend=self._given("backend") or role.backend), where=where)
            style = "$warning" if shell or role.web_permission is WebAccess.ALLOW else "$text-muted"
            lines.append(safe(f"{role.key:10} ", speaker(role.key)) + safe(rights, style))
        self._cast.update(Content("\n").join(lines))

    def _plan_of(self, starter: starters.Starter) -> Blueprint:
        return starter.cast([role.key for role in self._roles], self._confined)

    @property
    def _confined(self) -> bool:
        """Not until the sandbox has been tried and the rights shown, and only for the built-in agent."""
        backend = self._given("backend") or self._settings.options.get("backend", "")
        return bool(self._sandboxed) and backend in ("", BUILT_IN_AGENT)

    def _given(self, name: str) -> str:
        """A hidden field gives nothing."""
        control = self._pickers[name] if name in self._pickers else self._texts[name]
        text = control.picked if isinstance(control, Picker) else control.text.strip()
        return text if field_of(control).display else ""

    def action_this_repository(self) -> None:
        if self._link.repository and field_of(self._project).display:
            self._project.text = str(self._link.repository)

    def action_starters(self) -> None:
        self._from.focus()
        self._from.expanded = True

    @on(Button.Pressed, "#connect")
    def action_connect(self) -> None:
        self.app.push_screen(Connect(self._link), self._reload)

    async def submit(self) -> str:
        starter, inputs = self._starter, self._workflows.get(self._from.picked)
        goal = self._given("goal") or (starter.goal if starter else "")
        if not (goal or inputs):
            raise wrong("goal", "Write a goal first.")
        needs = starter.needs if starter else ()
        if missing := [name for name in needs if name != "test_command" and not self._given(name)]:
            raise InvalidInput("Some fields are empty.", {name: _MISSING[name] for name in missing})
        options, key = self._options(), self._given("blueprint")
        paths, project = self._materials.box.paths, self._project.path if self._given("project") else None
        if project and not await asyncio.to_thread(os.path.isdir, project):
            raise wrong("project", "There is no such folder. Check the path.")
        if project and self._tests.display and self._tests.typed is not None:
            options["test_command"] = self._tests.typed
        if project and "test_command" in needs and "checks" not in options:
            # These tests have to pass, which is more than that nothing regresses.
            tests = self._tests.typed or await asyncio.to_thread(self._link.squad.test_command, project)
            if tests.casefold() in ("", NO_TESTS):
                raise wrong("test_command", _MISSING["test_command"])
            options["checks"] = deliverable_checks([tests])
        with blaming("materials"):
            await asyncio.to_thread(self._link.squad.preview_materials, paths, lambda: True)
        self._roles = (await asyncio.to_thread(self._link.squad.roles.list)).items
        given: dict[str, Any] = {"goal": goal, "materials": paths, "project": project, **options}
        if inputs:
            workflow, values = inputs.workflow.key, inputs.values
            run_id = await self._link.call(lambda squad: squad.start_workflow(workflow, values, **given))
        else:
            plan = self._plan_of(starter) if starter else None
            run_id = await self._link.call(lambda squad: squad.start(task_key=key, blueprint=plan, **given))
        self._draft.clear()
        if project:
            await self._tell_of_withheld(run_id)
        if problems := await asyncio.to_thread(self._link.squad.skill_problems, run_id):
            self.app.notify(safe(excerpt("\n".join(problems), 600)).plain, severity="warning", markup=False)
        return run_id

    async def _tell_of_withheld(self, run_id: str) -> None:
        project = (await asyncio.to_thread(self._link.squad.state, run_id)).created.project
        if project and project.withheld:
            names = safe(excerpt(", ".join(project.withheld), 300), one_line=True).plain
            warning = f"Withheld from the project, as they may hold secrets: {names}"
            self.app.notify(warning, severity="warning", markup=False)

    def _options(self) -> dict[str, JsonValue]:
        named = (name for name in (*self._pickers, "diff") if name not in ("blueprint", "citations"))
        options: dict[str, JsonValue] = {name: text for name in named if (text := self._given(name))}
        commands = [line.strip() for line in self._given("checks").split("\n") if line.strip()]
        if checks := deliverable_checks(commands, bool(self._given("citations"))):
            options["checks"] = checks
        return options | self._budget.typed()

    def place(self, error: SquadError) -> None:
        inputs = self._workflows.get(self._from.picked)
        if isinstance(error, NoModel):
            self.refuse(self.query_one("#connect"), "This run needs a model. Connect one, or pick a backend.")
        elif inputs and isinstance(error, InvalidInput):
            controls = {f"inputs.{name}": each for name, each in inputs.controls.items()}
            for path in reversed(mine := [each for each in error.problems if each in controls]):
                self.refuse(controls[path], error.problems[path])
            if not mine:
                super().place(error)
        else:
            super().place(error)

    def action_back(self) -> None:
        self._draft |= {name: box.text for name, box in self._texts.items()}
        self._draft["test_command"] = self._tests.typed or ""
        super().action_back()
